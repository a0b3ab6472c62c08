//! Takes a profile's JSON report to where `--json` says, one launch at a time.

use std::io::{self, Seek, Write};

use tempfile::SpooledTempFile;
use ventus_base::Error;
use ventus_base::output::{self, Batch, Draft};
use ventus_profile::{JsonEncoder, LaunchProfile};
use ventus_report::Report;

use super::print;
use super::run::Json;

const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

pub struct JsonReport<'a> {
    option: &'a Json,
    encoder: JsonEncoder,
    store: Store,
}

/// Where the report is while the job runs.
enum Store {
    Draft(Draft),
    /// A stream gets the report only when it is whole. So an error leaves no half of one there, and the report is not
    /// mixed with another output to that stream.
    Spool(SpooledTempFile),
}

impl<'a> JsonReport<'a> {
    /// `report` is that of the job before its first launch.
    pub fn begin(option: &'a Json, report: &Report) -> Result<Self, Error> {
        let mut store = match option.file() {
            Some(path) if !output::is_stream(path) => Store::Draft(Draft::new(path)?),
            _ => Store::Spool(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)),
        };
        let encoder = store.write(option, |output| JsonEncoder::begin(report, output))?;
        Ok(Self { option, encoder, store })
    }

    pub fn add_launch(&mut self, launch: &LaunchProfile) -> Result<(), Error> {
        self.store.write(self.option, |output| self.encoder.add_launch(launch, output))
    }

    /// Ends the report, and then does as [`Json::deliver`] does.
    pub fn deliver(mut self, report: &mut Report, text: &[u8], mut unsaved: Batch) -> Result<(), Error> {
        self.store.write(self.option, |output| self.encoder.end(report, output))?;
        match self.store {
            Store::Draft(draft) => {
                draft.finish(Ok(()), &mut unsaved)?;
                unsaved.commit()?;
                print(text)
            }
            Store::Spool(mut spool) => {
                let copy = |output: &mut dyn Write| {
                    spool.rewind()?;
                    io::copy(&mut spool, output).map(drop)
                };
                self.option.deliver(copy, text, unsaved)
            }
        }
    }
}

impl Store {
    fn write<T>(&mut self, option: &Json, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T, Error> {
        match self {
            Self::Draft(draft) => fill(&mut draft.writer)
                .map_err(|cause| output::unwritable(option.file().expect("a draft is of a file"), &cause)),
            Self::Spool(spool) => fill(spool).map_err(|cause| {
                let folder = std::env::temp_dir();
                Error::new(format!("the JSON report cannot be kept in {} until it is whole: {cause}", folder.display()))
            }),
        }
    }
}
