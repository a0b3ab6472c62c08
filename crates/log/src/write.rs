//! Writes a log while a job runs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use ventus_base::output::{self, Batch, Draft};
use ventus_base::{Error, files};
use ventus_exec::{Executed, Flow, Launch, Memory, Observer, Warp, WarpId};
use ventus_report::LogFormat;

use crate::{rtl, spike};

const CHUNK_BYTES: usize = 64 << 10;

pub struct LogWriter {
    format: LogFormat,
    draft: Draft,
    output: Output,
    text: Vec<u8>,
    sequencer: Sequencer,
    written: io::Result<()>,
}

enum Output {
    Plain(BufWriter<File>),
    Compressed(BufWriter<GzEncoder<File>>),
}

impl Output {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(writer) => writer,
            Self::Compressed(writer) => writer,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(mut writer) => writer.flush(),
            Self::Compressed(writer) => writer.into_inner()?.finish().map(drop),
        }
    }
}

impl LogWriter {
    pub fn create(path: &Path, format: LogFormat) -> Result<Self, Error> {
        let draft = Draft::new(path)?;
        let file = draft.writer.get_ref().try_clone().map_err(|cause| output::unwritable(path, &cause))?;
        let output = if files::extension(path) == "gz" {
            Output::Compressed(BufWriter::with_capacity(CHUNK_BYTES, GzEncoder::new(file, Compression::fast())))
        } else {
            Output::Plain(BufWriter::with_capacity(CHUNK_BYTES, file))
        };
        Ok(Self { format, draft, output, text: Vec::new(), sequencer: Sequencer::default(), written: Ok(()) })
    }

    /// Completes a log that is the only output of its run.
    pub fn finish(self) -> Result<(), Error> {
        let mut batch = Batch::default();
        self.finish_into(&mut batch)?;
        batch.commit()
    }

    pub fn finish_into(mut self, batch: &mut Batch) -> Result<(), Error> {
        let written = self.written.and_then(|()| self.sequencer.release_all(self.output.writer()));
        self.draft.finish(written.and_then(|()| self.output.finish()), batch)
    }

    fn write(&mut self, executed: &Executed, warp: &Warp) -> io::Result<()> {
        self.text.clear();
        if self.format == LogFormat::Rtl {
            rtl::print(&mut self.text, executed, warp)?;
            return self.output.writer().write_all(&self.text);
        }
        spike::print(&mut self.text, executed, warp)?;
        self.sequencer.write(warp, &self.text, executed.flow == Flow::End, self.output.writer())
    }
}

impl Observer for LogWriter {
    fn launch_started(&mut self, _: &Launch, _: &Memory) {
        self.sequencer.current = 0;
    }

    fn executed(&mut self, _: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()> {
        self.written = self.write(executed, warp);
        if self.written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Spike's lines do not name their group, so groups must follow one another. In timed mode they overlap, and the text
/// of those that are ahead of their turn waits on disk.
#[derive(Default)]
struct Sequencer {
    current: u32,
    groups: BTreeMap<u32, PendingGroup>,
    spill: Option<File>,
}

#[derive(Default)]
struct PendingGroup {
    spilled: Vec<Range<u64>>,
    text: Vec<u8>,
    live_warps: u32,
}

impl Sequencer {
    fn write(&mut self, warp: &Warp, text: &[u8], ends: bool, output: &mut dyn Write) -> io::Result<()> {
        let (index, [x, y, z]) = (warp.place.group_index, warp.place.group);
        let pending = self.groups.entry(index).or_insert_with(|| PendingGroup {
            text: format!("group ({x}, {y}, {z})\n").into_bytes(),
            live_warps: warp.place.warps,
            ..PendingGroup::default()
        });
        pending.text.extend_from_slice(text);
        pending.live_warps -= u32::from(ends);
        if index != self.current && (pending.text.len() >= CHUNK_BYTES || pending.live_warps == 0) {
            let spill = match &mut self.spill {
                Some(spill) => spill,
                none => none.insert(tempfile::tempfile()?),
            };
            let start = spill.seek(SeekFrom::End(0))?;
            spill.write_all(&pending.text)?;
            pending.spilled.push(start..start + std::mem::take(&mut pending.text).len() as u64);
        }
        while let Some(pending) = self.groups.get_mut(&self.current) {
            pending.release(&mut self.spill, output)?;
            if pending.live_warps > 0 {
                break;
            }
            self.groups.remove(&self.current);
            self.current += 1;
        }
        if self.groups.is_empty() {
            self.spill = None;
        }
        Ok(())
    }

    fn release_all(&mut self, output: &mut dyn Write) -> io::Result<()> {
        self.groups.values_mut().try_for_each(|pending| pending.release(&mut self.spill, output))
    }
}

impl PendingGroup {
    fn release(&mut self, spill: &mut Option<File>, output: &mut dyn Write) -> io::Result<()> {
        if let Some(spill) = spill {
            for range in self.spilled.drain(..) {
                spill.seek(SeekFrom::Start(range.start))?;
                io::copy(&mut spill.take(range.end - range.start), output)?;
            }
        }
        output.write_all(&self.text)?;
        self.text.clear();
        Ok(())
    }
}
