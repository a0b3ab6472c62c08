//! Temporary files, folders and child processes. Each goes when it is dropped, and all are listed for a process that a
//! signal ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Error;

const PREFIX: &str = ".tmp-ventus-";
/// A tool that is still running may add a file to a folder while that is being emptied.
const REMOVAL_ATTEMPTS: usize = 8;

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// The children, by a number of their own: the system reuses a process id once its child has been waited for.
static CHILDREN: Mutex<BTreeMap<u64, Child>> = Mutex::new(BTreeMap::new());

fn children() -> MutexGuard<'static, BTreeMap<u64, Child>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this is held, no other thread makes or removes a temporary file, and [`remove_all_and`] waits.
pub(crate) fn lock() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends every child, removes every temporary file and folder, and calls `exit` before any thread can make another.
pub fn remove_all_and(exit: impl FnOnce()) {
    let mut children = children();
    children.values_mut().for_each(end);
    let live = lock();
    for path in live.iter() {
        remove(path);
    }
    exit();
}

fn end(child: &mut Child) {
    // Killing a child that has been waited for does nothing.
    let _ = child.kill().and_then(|()| child.wait());
}

fn remove(path: &Path) {
    for _ in 0..REMOVAL_ATTEMPTS {
        let removal = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        if removal.is_ok() || !path.exists() {
            return;
        }
    }
}

/// The name of a temporary file or folder.
#[derive(Debug)]
pub(crate) struct Name(PathBuf);

impl Name {
    /// Makes an empty file in `folder`, with the permissions of any new file.
    pub fn of_new_file(folder: &Path) -> io::Result<(fs::File, Self)> {
        Self::made_in(folder, |name| fs::File::create_new(name))
    }

    /// `make` puts a file at the path that it is given, unless there is one already.
    pub fn made_in<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let mut live = lock();
        let (made, path) = tempfile::Builder::new().prefix(PREFIX).make_in(folder, make)?.keep()?;
        live.insert(path.clone());
        Ok((made, Self(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        let mut live = lock();
        remove(&self.0);
        live.remove(&self.0);
    }
}

/// A folder in the system's place for temporary files.
#[derive(Debug)]
pub struct Folder(Name);

impl Folder {
    pub fn new() -> Result<Self, Error> {
        let mut live = lock();
        let made = tempfile::Builder::new().prefix(PREFIX).tempdir();
        let path = made.map_err(|cause| Error::new(format!("cannot make a temporary folder: {cause}")))?.keep();
        live.insert(path.clone());
        Ok(Self(Name(path)))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// A child process, which is killed if it still runs when this is dropped.
#[derive(Debug)]
pub struct Process(u64);

impl Process {
    /// Also returns the child's standard input, if that is a pipe.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Option<ChildStdin>)> {
        let mut children = children();
        let mut child = command.spawn()?;
        let (number, input) = (children.last_key_value().map_or(0, |(last, _)| last + 1), child.stdin.take());
        children.insert(number, child);
        Ok((Self(number), input))
    }

    /// How it ended, if it has.
    pub fn try_wait(&self) -> io::Result<Option<ExitStatus>> {
        children().get_mut(&self.0).map_or(Ok(None), Child::try_wait)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = children().remove(&self.0);
        if let Some(mut child) = child {
            end(&mut child);
        }
    }
}
