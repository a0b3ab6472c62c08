//! A job as launch dumps for upstream's RTL harness, with a job file that runs them and expects our results.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::chain::{chain_of, data_buffers};
use crate::launch::{Array, Dump};
use crate::{Error, Job, Options, Outcome, files};

/// Results beyond this go to files of their own, so that the job file stays within its limit and quick to read.
const MAX_INLINE_BYTES: usize = 1 << 20;
const WORDS_IN_A_LINE: usize = 8;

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
        let export = Self { stem: stem.to_owned(), dumps: chain_of(job, options)? };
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

    fn expected(&self, outcome: &Outcome) -> Result<Vec<Expected>, Error> {
        let (mut expected, mut inline_bytes) = (Vec::new(), 0);
        for (buffer, bytes) in data_buffers(&self.dumps, outcome)? {
            let (name, address) = (buffer.name.clone(), buffer.base);
            let fits = inline_bytes + bytes.len() <= MAX_INLINE_BYTES;
            inline_bytes += if fits { bytes.len() } else { 0 };
            let file = (!fits).then(|| self.path(&format!(".{address:08x}.expected")));
            expected.push(Expected { name, address, bytes, file });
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
