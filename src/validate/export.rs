//! A job as launch dumps for upstream's RTL harness, with a job file that runs them and expects our results.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::exec::{IMAGE, LOCAL_WINDOW, Memory};
use crate::launch::{ARGUMENTS_NAME, Array, Dump, METADATA_NAME, PAGE, PRIVATE_NAME, Step};
use crate::{Error, Job, Options, Outcome, files};

/// Results beyond this go to files of their own, so that the job file stays within its limit and quick to read.
const MAX_INLINE_BYTES: usize = 1 << 20;
const WORDS_IN_A_LINE: usize = 8;

/// A chain of dumps, each with the number of times that it runs. Each holds what the host writes before its launch, so
/// a later one relies on what the hardware itself left.
#[derive(Debug)]
pub struct Export {
    stem: PathBuf,
    dumps: Vec<(Dump, u32)>,
}

struct Expected {
    name: String,
    address: u32,
    bytes: Vec<u8>,
    /// Where it goes if it is too large for the job file.
    file: Option<PathBuf>,
}

impl Export {
    pub fn new(job: &Job, options: &Options, stem: &Path) -> Result<Self, Error> {
        if stem.file_name().is_none() || stem.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::in_file(stem, "names a folder; add the stem of the files' names"));
        }
        let mut dumps = Vec::new();
        for (step, repeats) in &job.steps {
            let first = u32::from(dumps.is_empty());
            if first == 1 {
                dumps.push((dump_of(job, step, options, &job.initial_memory()?)?, 1));
            }
            if *repeats > first {
                dumps.push((dump_of(job, step, options, &Memory::default())?, repeats - first));
            }
        }
        let export = Self { stem: stem.to_owned(), dumps };
        export.paths().iter().try_for_each(|path| files::check_writable(path))?;
        Ok(export)
    }

    /// The dumps' files, then the job file.
    pub fn paths(&self) -> Vec<PathBuf> {
        let dumps = (0..self.dumps.len()).flat_map(|index| ["metadata", "data"].map(|end| self.dump_path(index, end)));
        dumps.chain([self.path(".toml")]).collect()
    }

    /// `outcome` is that of the job, and `comment` heads the job file. Returns what it wrote.
    pub fn write(&self, outcome: &Outcome, comment: &str) -> Result<Vec<PathBuf>, Error> {
        let expected = self.expected(outcome)?;
        let mut paths = self.paths();
        for (index, (dump, _)) in self.dumps.iter().enumerate() {
            files::write_whole(&self.dump_path(index, "metadata"), |file| dump.write_metadata(file))?;
            files::write_whole(&self.dump_path(index, "data"), |file| dump.write_data(file))?;
        }
        for Expected { bytes, file, .. } in &expected {
            file.iter().try_for_each(|path| Array::untyped(bytes.clone()).write(path))?;
            paths.extend(file.clone());
        }
        files::write_whole(&self.path(".toml"), |file| self.write_job(file, comment, &expected))?;
        Ok(paths)
    }

    fn path(&self, ending: &str) -> PathBuf {
        let mut name = self.stem.clone().into_os_string();
        name.push(ending);
        name.into()
    }

    fn dump_path(&self, index: usize, extension: &str) -> PathBuf {
        self.path(&if index == 0 { format!(".{extension}") } else { format!("_{index}.{extension}") })
    }

    /// Every buffer of data, as far as the host or a kernel has filled it.
    fn expected(&self, outcome: &Outcome) -> Result<Vec<Expected>, Error> {
        let mut by_address = BTreeMap::new();
        for buffer in self.dumps.iter().flat_map(|(dump, _)| &dump.buffers) {
            // A later launch may use the place of an earlier one's buffer for something else.
            by_address.insert(buffer.base, buffer);
        }
        by_address.retain(|base, buffer| {
            !(IMAGE.contains(&u64::from(*base))
                || LOCAL_WINDOW.contains(base)
                || [ARGUMENTS_NAME, METADATA_NAME, PRIVATE_NAME].contains(&buffer.name.as_str()))
        });
        let (mut expected, mut inline_bytes) = (Vec::new(), 0);
        for (address, buffer) in by_address {
            let size = outcome.size_at(address).unwrap_or(0);
            let mut bytes = outcome.read(address, size)?;
            let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            bytes.resize(used.max(buffer.held.len()).next_multiple_of(4), 0);
            let fits = inline_bytes + bytes.len() <= MAX_INLINE_BYTES;
            inline_bytes += if fits { bytes.len() } else { 0 };
            let file = (!fits).then(|| self.path(&format!(".{address:08x}.expected")));
            expected.extend((!bytes.is_empty()).then(|| Expected { name: buffer.name.clone(), address, bytes, file }));
        }
        Ok(expected)
    }

    fn write_job(&self, file: &mut dyn Write, comment: &str, expected: &[Expected]) -> io::Result<()> {
        let beside = |path: &Path| toml::Value::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
        comment.lines().try_for_each(|line| writeln!(file, "# {}", line.replace(char::is_control, " ")))?;
        writeln!(file, "format = 1")?;
        for (index, (_, repeats)) in self.dumps.iter().enumerate() {
            writeln!(file, "\n[[launch]]\ndump = {}", beside(&self.dump_path(index, "metadata")))?;
            if *repeats > 1 {
                writeln!(file, "repeat = {repeats}")?;
            }
        }
        for Expected { name, address, bytes, file: own_file } in expected {
            writeln!(file, "\n[[expect]] # {}\naddress = {address:#010x}", name.replace(char::is_control, " "))?;
            if let Some(path) = own_file {
                writeln!(file, "file = {}", beside(path))?;
                continue;
            }
            writeln!(file, "type = \"u32\"\nvalues = [")?;
            for line in bytes.as_chunks().0.chunks(WORDS_IN_A_LINE) {
                let words: String = line.iter().map(|word| format!(" {:#010x},", u32::from_le_bytes(*word))).collect();
                writeln!(file, "   {words}")?;
            }
            writeln!(file, "]")?;
        }
        Ok(())
    }
}

/// The launch of `step`, after the buffers of `first`.
fn dump_of(job: &Job, step: &Step, options: &Options, first: &Memory) -> Result<Dump, Error> {
    let (mut launch, mut loaded) = (step.plan(&options.machine), Memory::default());
    job.load(step, &mut launch, &mut loaded)?;
    let mut dump = Dump::new(launch);
    push_buffers(&mut dump, first)?;
    if let Step::Dump(original) = step {
        for buffer in &original.buffers {
            dump.push(&buffer.name, buffer.base, buffer.reserved, original.bytes(buffer))?;
        }
        return Ok(dump);
    }
    push_buffers(&mut dump, &loaded)?;
    if !loaded.holds(dump.launch.private_base, 1) {
        // The pool was too large to reserve, but the harness indexes it by group all the same.
        dump.launch.private_base = dump.launch.metadata.wrapping_add(2 * PAGE as u32);
    }
    Ok(dump)
}

/// Zeros are written out too, because the harness does not clear its pages.
fn push_buffers(dump: &mut Dump, memory: &Memory) -> Result<(), Error> {
    memory.buffers().iter().try_for_each(|buffer| {
        let held = if buffer.name == PRIVATE_NAME { 0 } else { buffer.size };
        dump.push(&buffer.name, buffer.base, buffer.size.into(), &memory.read(buffer.base, held.into())?)
    })
}
