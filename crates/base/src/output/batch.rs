//! Files that are written under temporary names, and then take their own names together.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use super::destination::{Destination, duplicate};
use super::failure::unwritable;
use super::unnamed;
use crate::files::folder_of;
use crate::{Error, temporary};

/// An output that is being written. A stream gets its bytes at once, and a file when its [`Batch`] is committed.
pub struct Draft {
    pub writer: BufWriter<File>,
    path: PathBuf,
    /// A stream has none.
    target: Option<Target>,
}

/// The file that a draft is to become.
struct Target {
    place: PathBuf,
    replaces: bool,
    /// An [`unnamed`] file gets this only when it is complete.
    temporary_name: Option<temporary::Name>,
}

#[derive(Debug)]
struct Renaming {
    from: temporary::Name,
    to: PathBuf,
    replaces: bool,
}

/// The finished outputs of one run. If it is dropped without a commit, every file stays as it was.
#[derive(Debug, Default)]
pub struct Batch {
    renamings: Vec<Renaming>,
    outdated: Vec<PathBuf>,
}

impl Draft {
    pub fn new(path: &Path) -> Result<Self, Error> {
        let (file, target) = open(path).map_err(|cause| unwritable(path, &cause))?;
        Ok(Self { writer: BufWriter::new(file), path: path.to_owned(), target })
    }

    /// Hands the file to `batch`. `written` is how the writes went.
    pub fn finish(mut self, written: io::Result<()>, batch: &mut Batch) -> Result<(), Error> {
        let renaming = written.and_then(|()| self.complete()).map_err(|cause| unwritable(&self.path, &cause))?;
        batch.renamings.extend(renaming);
        Ok(())
    }

    fn complete(&mut self) -> io::Result<Option<Renaming>> {
        self.writer.flush()?;
        let Some(Target { place, replaces, temporary_name }) = self.target.take() else { return Ok(None) };
        let file = self.writer.get_ref();
        // A network file system may report a full disk only now, and the old file must outlive that.
        if replaces {
            file.sync_data()?;
        }
        let from = match temporary_name {
            Some(name) => name,
            None => temporary::Name::made_in(folder_of(&place), |name| unnamed::link(file, name))?.1,
        };
        Ok(Some(Renaming { from, to: place, replaces }))
    }
}

fn open(path: &Path) -> io::Result<(File, Option<Target>)> {
    let place = match Destination::of(path)? {
        Destination::Descriptor(descriptor) => return Ok((duplicate(descriptor)?, None)),
        Destination::Device => return Ok((File::options().append(true).open(path)?, None)),
        Destination::File(place) => place,
    };
    let (file, temporary_name) = match unnamed::create_in(folder_of(&place)) {
        Some(file) => (file, None),
        None => {
            let (file, name) = temporary::Name::of_new_file(folder_of(&place))?;
            (file, Some(name))
        }
    };
    let old = fs::metadata(&place).ok();
    if let Some(old) = &old {
        take_over_permissions(&file, old)?;
    }
    Ok((file, Some(Target { place, replaces: old.is_some(), temporary_name })))
}

fn take_over_permissions(file: &File, old: &Metadata) -> io::Result<()> {
    // Only a member may give a file to a group, and only root to another user, so either may be refused.
    let _ = fchown(file, None, Some(old.gid()));
    let _ = fchown(file, Some(old.uid()), None);
    if file.metadata()?.permissions() == old.permissions() {
        return Ok(());
    }
    file.set_permissions(old.permissions())
}

impl Batch {
    /// Adds a file with what `fill` writes.
    pub fn write(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let mut draft = Draft::new(path)?;
        let written = fill(&mut draft.writer);
        draft.finish(written, self)
    }

    /// Adds an output of an earlier run that has no successor, and would be taken for one of this run.
    pub fn remove(&mut self, path: &Path) {
        self.outdated.push(path.to_owned());
    }

    /// Gives every file its name. A signal that comes meanwhile waits until all have theirs.
    pub fn commit(mut self) -> Result<(), Error> {
        // Only a new name can need room on the disk, and it can be taken back, so the new names go first.
        self.renamings.sort_by_key(|renaming| renaming.replaces);
        let _no_signals = temporary::lock();
        for (index, renaming) in self.renamings.iter().enumerate() {
            if let Err(cause) = fs::rename(renaming.from.path(), &renaming.to) {
                for done in self.renamings[..index].iter().filter(|done| !done.replaces) {
                    let _ = fs::remove_file(&done.to);
                }
                return Err(unwritable(&renaming.to, &cause));
            }
        }
        for path in &self.outdated {
            if let Err(cause) = fs::remove_file(path)
                && cause.kind() != ErrorKind::NotFound
            {
                return Err(Error::in_file(
                    path,
                    format!("is left from an earlier run, and cannot be removed: {cause}"),
                ));
            }
        }
        Ok(())
    }
}
