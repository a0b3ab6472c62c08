//! The folder through which `exec` and the processes of its program talk.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ventus_base::output::unwritable;
use ventus_base::{Error, files};

use crate::record::Record;
use crate::settings::Settings;

const SETTINGS: &str = "settings.json";
/// It has a line of JSON for each record.
const JOURNAL: &str = "journal";
const COUNTER: &str = "counter";

pub struct Channel {
    folder: PathBuf,
    pub settings: Settings,
    /// The journal as this process has opened it, with the device and the inode that it had then.
    open_journal: Mutex<Option<(File, (u64, u64))>>,
}

impl Channel {
    /// The environment variable that holds the folder's path.
    pub const VARIABLE: &str = "VENTUS_EMU_EXEC";

    /// The folder must be empty, and its path absolute.
    pub fn create(folder: &Path, settings: Settings) -> Result<Self, Error> {
        let json = serde_json::to_vec(&settings).map_err(Error::new)?;
        for (name, contents) in [(SETTINGS, &json[..]), (JOURNAL, &[]), (COUNTER, &0u64.to_ne_bytes())] {
            let path = folder.join(name);
            fs::write(&path, contents).map_err(|cause| unwritable(&path, &cause))?;
        }
        Ok(Self { folder: folder.to_owned(), settings, open_journal: Mutex::default() })
    }

    /// There is none unless the process runs under `exec`.
    pub fn from_environment() -> Result<Option<Self>, Error> {
        let Some(folder) = std::env::var_os(Self::VARIABLE).map(PathBuf::from) else { return Ok(None) };
        let path = folder.join(SETTINGS);
        let settings = serde_json::from_str(&files::read_text(&path)?).map_err(|cause| Error::in_file(&path, cause))?;
        Ok(Some(Self { folder, settings, open_journal: Mutex::default() }))
    }

    /// The file holds one `u64`, the number of launches that have begun. Each process maps it, and adds to it.
    pub fn counter(&self) -> PathBuf {
        self.folder.join(COUNTER)
    }

    pub(crate) fn launches_begun(&self) -> Result<usize, Error> {
        let bytes = files::read_bytes(&self.counter(), size_of::<u64>() as u64)?;
        Ok(bytes.first_chunk().map_or(0, |word| u64::from_ne_bytes(*word) as usize))
    }

    /// One write takes all the records, so those of several processes never mix.
    pub fn write(&self, records: &[Record]) -> Result<(), Error> {
        let mut lines = Vec::with_capacity(512);
        for record in records {
            // The line end comes first, in case the write before was cut short.
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, record).map_err(Error::new)?;
        }
        self.append(&lines).map_err(|cause| unwritable(&self.folder.join(JOURNAL), &cause))
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let identity_of = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
        let mut open = self.open_journal.lock().unwrap_or_else(PoisonError::into_inner);
        // A program may close descriptors that it does not know, and then use their numbers for files of its own.
        std::mem::forget(open.take_if(|(file, identity)| identity_of(file).ok() != Some(*identity)));
        let (file, _) = match &mut *open {
            Some(journal) => journal,
            none => {
                let file = File::options().append(true).open(self.folder.join(JOURNAL))?;
                let identity = identity_of(&file)?;
                none.insert((file, identity))
            }
        };
        file.write_all(bytes)
    }

    pub(crate) fn journal_bytes(&self) -> io::Result<u64> {
        Ok(self.folder.join(JOURNAL).metadata()?.len())
    }

    /// Reads the first `bytes` of the journal. A record that a crash or a full disk has cut short is left out.
    pub(crate) fn read(&self, bytes: u64) -> io::Result<impl Iterator<Item = io::Result<Record>> + use<>> {
        let lines = BufReader::new(File::open(self.folder.join(JOURNAL))?.take(bytes)).split(b'\n');
        Ok(lines.filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose()))
    }
}
