//! Writes and reads JSON reports piece by piece, because that of a long job can be larger than the host's memory.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::marker::PhantomData;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};
use serde_json::{Map, Value};
use ventus_base::{Error, files};
use ventus_report::Report;

use crate::launch::LaunchProfile;

const LAUNCHES_KEY: &str = "launches";

/// Writes a profile's JSON report while the job runs. The text is that of a report which is printed all at once.
pub struct JsonEncoder {
    /// The formatter knows how deeply the next value is nested.
    formatter: PrettyFormatter<'static>,
    has_launches: bool,
    /// Each piece is put together here, so that it reaches the output in one write.
    piece: Vec<u8>,
}

impl JsonEncoder {
    /// Writes the fields that come before the launches. `report` is that of the job before its first launch.
    pub fn begin(report: &Report, output: &mut dyn Write) -> io::Result<Self> {
        let mut encoder = Self { formatter: PrettyFormatter::new(), has_launches: false, piece: Vec::new() };
        encoder.formatter.begin_object(&mut encoder.piece)?;
        for (index, (key, value)) in fields_of(report)?.iter().enumerate() {
            encoder.add_key(key, index == 0)?;
            if key == LAUNCHES_KEY {
                break;
            }
            encoder.add_value(value)?;
        }
        encoder.formatter.begin_array(&mut encoder.piece)?;
        encoder.write_piece(output)?;
        Ok(encoder)
    }

    pub fn add_launch(&mut self, launch: &LaunchProfile, output: &mut dyn Write) -> io::Result<()> {
        self.formatter.begin_array_value(&mut self.piece, !self.has_launches)?;
        self.has_launches = true;
        self.add_value(launch)?;
        self.formatter.end_array_value(&mut self.piece)?;
        self.write_piece(output)
    }

    /// Writes the fields that come after the launches. `report` is that of the finished job.
    pub fn end(mut self, report: &mut Report, output: &mut dyn Write) -> io::Result<()> {
        self.formatter.end_array(&mut self.piece)?;
        // The launches have been written, and are set aside so that they are not copied with the other fields.
        let launches = std::mem::take(&mut report.launches);
        let fields = fields_of(report);
        report.launches = launches;
        for (key, value) in fields?.iter().skip_while(|(key, _)| *key != LAUNCHES_KEY).skip(1) {
            self.add_key(key, false)?;
            self.add_value(value)?;
        }
        self.formatter.end_object_value(&mut self.piece)?;
        self.formatter.end_object(&mut self.piece)?;
        self.piece.push(b'\n');
        self.write_piece(output)
    }

    fn add_key(&mut self, key: &str, is_first: bool) -> io::Result<()> {
        self.formatter.begin_object_key(&mut self.piece, is_first)?;
        self.add_value(&key)?;
        self.formatter.begin_object_value(&mut self.piece)
    }

    fn add_value(&mut self, value: &impl Serialize) -> io::Result<()> {
        Ok(value.serialize(&mut Serializer::with_formatter(&mut self.piece, self.formatter.clone()))?)
    }

    fn write_piece(&mut self, output: &mut dyn Write) -> io::Result<()> {
        output.write_all(&self.piece)?;
        self.piece.clear();
        Ok(())
    }
}

/// The fields of a report, in their order.
fn fields_of(report: &Report) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_value(serde_json::to_value(report)?)
}

/// Opens a report of any size as a stream of UTF-8.
pub fn open_report(path: &Path) -> Result<BufReader<impl Read + use<>>, Error> {
    files::checked_size(path, u64::MAX)?;
    let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
    Ok(BufReader::new(DecodeReaderBytes::new(file)))
}

/// Reads an array, and hands each element to `take` without keeping it.
pub fn for_each_element<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    array: D,
    take: impl FnMut(T) -> io::Result<()>,
) -> Result<(), D::Error> {
    array.deserialize_seq(ElementVisitor { take, element: PhantomData })
}

struct ElementVisitor<T, F> {
    take: F,
    element: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>, F: FnMut(T) -> io::Result<()>> Visitor<'de> for ElementVisitor<T, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        while let Some(element) = array.next_element()? {
            (self.take)(element).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
