//! A job as launch dumps for upstream's RTL harness, with a job file that runs them and expects our results.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ventus_base::output::{self, Batch, Content, Plan};
use ventus_base::{Error, files};
use ventus_device::Options;
use ventus_job::{Array, Job, Outcome};
use ventus_program::Dump;

use crate::chain::{chain_of, data_buffers, possible_data_buffers};

/// Results beyond this go to files of their own, so that the job file stays within its limit and quick to read.
const MAX_INLINE_BYTES: usize = 1 << 20;
const WORDS_IN_A_LINE: usize = 8;
/// Each launch takes a table in the job file, which must have room for the results as well.
const MAX_LAUNCHES: u64 = 3000;
/// The end of the comment on the job file's first line. It tells an export from a job that someone wrote.
const SIGNATURE: &str = "in memory on ventus-emu.";

#[derive(Debug)]
pub struct Export {
    stem: PathBuf,
    /// The dumps, each with the number of times that it runs.
    dumps: Vec<(Dump, u32)>,
}

struct Expected {
    name: String,
    address: u32,
    bytes: Vec<u8>,
    /// The file that holds the bytes, if they are too many for the job file.
    file: Option<PathBuf>,
}

impl Export {
    pub fn new(job: &Job, options: &Options, stem: &Path) -> Result<Self, Error> {
        if stem.file_name().is_none() || stem.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::in_file(stem, "names a folder; add the stem of the files' names"));
        }
        let launches: u64 = job.steps.iter().map(|(_, repeats)| u64::from(*repeats)).sum();
        if launches > MAX_LAUNCHES {
            return Err(Error::new(format!(
                "the job has {launches} launches, counting repeats, and each needs a dump; the limit is {MAX_LAUNCHES}"
            )));
        }
        Ok(Self { stem: stem.to_owned(), dumps: chain_of(job, options)? })
    }

    /// Checks every file that it may write or remove, together with the other files of the run.
    pub fn check(&self, mut plan: Plan) -> Result<(), Error> {
        let job_path = self.job_path();
        let mut paths = Vec::new();
        for (metadata, _) in self.launches() {
            paths.extend([metadata.clone(), metadata.with_extension("data")]);
        }
        paths.extend(possible_data_buffers(&self.dumps).map(|buffer| self.expected_path(buffer.base)));
        let earlier = BTreeSet::from_iter(self.earlier_files_besides(&[]));
        // The user chose the stem, but not the numbered names, which another launch's dump may have.
        let foreign = paths.iter().find(|path| self.could_write(path) && path.is_file() && !earlier.contains(*path));
        let foreign = foreign.cloned();
        paths.extend(self.earlier_files_besides(&paths));
        for path in &paths {
            plan.write(path, if files::extension(path) == "expected" { Content::Buffer } else { Content::Dump });
        }
        plan.write(&job_path, Content::Job);
        plan.check()?;
        if let JobFile::Foreign = JobFile::at(&job_path) {
            let why = "was not written by `export` or `testgen`, and would be overwritten; choose another stem";
            return Err(Error::in_file(job_path, why));
        }
        if let Some(path) = foreign {
            let why = "is no part of an earlier export to this stem, and would be overwritten; choose another stem";
            return Err(Error::in_file(path, why));
        }
        Ok(())
    }

    /// Adds its files to `batch`, and returns their paths. `outcome` is that of the job, and `subject` starts the
    /// comment that heads the job file, as in "A launch, and what it leaves".
    pub fn write(&self, outcome: &Outcome, subject: &str, batch: &mut Batch) -> Result<Vec<PathBuf>, Error> {
        let expected = self.expected(outcome)?;
        let mut paths = Vec::new();
        for (metadata, dump) in self.launches() {
            let data = metadata.with_extension("data");
            batch.write(&metadata, |file| dump.write_metadata(file))?;
            batch.write(&data, |file| dump.write_data(file))?;
            paths.extend([metadata, data]);
        }
        batch.write(&self.job_path(), |file| self.write_job(file, subject, &expected))?;
        paths.push(self.job_path());
        for Expected { bytes, file, .. } in expected {
            if let Some(path) = file {
                batch.write(&path, |file| Array::untyped(bytes).write_as(&path, file))?;
                paths.push(path);
            }
        }
        for path in self.earlier_files_besides(&paths) {
            batch.remove(&path);
        }
        Ok(paths)
    }

    /// Refuses all the dumps of an export in another order than its own, as a shell's pattern may give them.
    pub fn check_order(dumps: &[PathBuf]) -> Result<(), Error> {
        if dumps.len() < 2 {
            return Ok(());
        }
        for job_path in dumps.iter().map(|dump| dump.with_extension("toml")) {
            let JobFile::Exported { dumps: chain, .. } = JobFile::at(&job_path) else { continue };
            let mut places = Vec::new();
            for dump in dumps {
                places.extend(chain.iter().position(|own| own.file_name() == dump.file_name()));
            }
            let is_in_order = places.is_sorted();
            places.sort_unstable();
            if !is_in_order && dumps.len() == chain.len() && places.into_iter().eq(0..chain.len()) {
                let why = "lists these dumps in another order; run this file in their place";
                return Err(Error::in_file(job_path, why));
            }
        }
        Ok(())
    }

    /// Each launch's `.metadata` file and its dump. A harness knows nothing of repeats, so each has its own files.
    fn launches(&self) -> impl Iterator<Item = (PathBuf, &Dump)> {
        let count: u32 = self.dumps.iter().map(|(_, repeats)| repeats).sum();
        // Numbers of one width sort as the launches run.
        let width = (count - 1).to_string().len();
        let dumps = self.dumps.iter().flat_map(|(dump, repeats)| std::iter::repeat_n(dump, *repeats as usize));
        dumps.enumerate().map(move |(index, dump)| match index {
            0 => (self.path(".metadata"), dump),
            _ => (self.path(&format!("_{index:0width$}.metadata")), dump),
        })
    }

    /// The files of an earlier export to this stem, other than `paths`.
    fn earlier_files_besides(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let JobFile::Exported { dumps, expected } = JobFile::at(&self.job_path()) else { return Vec::new() };
        let data = dumps.iter().map(|metadata| metadata.with_extension("data"));
        let mut earlier: BTreeSet<PathBuf> = data.chain(dumps.iter().cloned()).chain(expected).collect();
        for path in paths {
            earlier.remove(path);
        }
        earlier.into_iter().filter(|path| self.could_write(path) && path.is_file()).collect()
    }

    /// Whether an export could have written this file. Someone may have edited the job file to name files of their own.
    fn could_write(&self, path: &Path) -> bool {
        let (name, stem) = (path.to_string_lossy(), self.stem.to_string_lossy());
        let Some(ending) = name.strip_prefix(&*stem) else { return false };
        let launch = ending.strip_suffix(".metadata").or(ending.strip_suffix(".data"));
        let number = launch.and_then(|launch| launch.strip_prefix('_'));
        let address = ending.strip_suffix(".expected").and_then(|address| address.strip_prefix('.'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
            || address.is_some_and(|address| address.len() == 8 && u32::from_str_radix(address, 16).is_ok())
    }

    fn path(&self, ending: &str) -> PathBuf {
        let mut name = self.stem.clone().into_os_string();
        name.push(ending);
        name.into()
    }

    pub fn job_path(&self) -> PathBuf {
        self.path(".toml")
    }

    fn expected_path(&self, address: u32) -> PathBuf {
        self.path(&format!(".{address:08x}.expected"))
    }

    fn expected(&self, outcome: &Outcome) -> Result<Vec<Expected>, Error> {
        let (mut expected, mut inline_bytes) = (Vec::new(), 0);
        for (buffer, bytes) in data_buffers(&self.dumps, outcome)? {
            let (name, address) = (buffer.name.clone(), buffer.base);
            let fits = inline_bytes + bytes.len() <= MAX_INLINE_BYTES;
            inline_bytes += if fits { bytes.len() } else { 0 };
            let file = (!fits).then(|| self.expected_path(address));
            expected.push(Expected { name, address, bytes, file });
        }
        Ok(expected)
    }

    fn write_job(&self, file: &mut dyn Write, subject: &str, expected: &[Expected]) -> io::Result<()> {
        let beside = |path: &Path| toml::Value::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
        writeln!(file, "# {subject} {SIGNATURE}\nformat = 1")?;
        for (metadata, _) in self.launches() {
            writeln!(file, "\n[[launch]]\ndump = {}", beside(&metadata))?;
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

/// What is found at `STEM.toml`.
enum JobFile {
    /// There is no file, or it has no key.
    Absent,
    /// The file was not written by an export.
    Foreign,
    Exported {
        dumps: Vec<PathBuf>,
        expected: Vec<PathBuf>,
    },
}

impl JobFile {
    fn at(path: &Path) -> Self {
        if !path.exists() || output::is_stream(path) {
            return Self::Absent;
        }
        let Ok(text) = files::read_text(path) else { return Self::Foreign };
        if !text.lines().next().is_some_and(|line| line.starts_with('#') && line.ends_with(SIGNATURE)) {
            return if text.contains('=') { Self::Foreign } else { Self::Absent };
        }
        let job: toml::Table = files::parse_toml(path, &text).unwrap_or_default();
        let named_by = |tables: &str, key: &str| {
            let tables = job.get(tables).and_then(toml::Value::as_array).into_iter().flatten();
            tables.filter_map(|table| Some(path.with_file_name(table.get(key)?.as_str()?))).collect()
        };
        Self::Exported { dumps: named_by("launch", "dump"), expected: named_by("expect", "file") }
    }
}
