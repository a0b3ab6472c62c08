//! Files that have no name until they are complete. Linux frees one however its process ends, so not even SIGKILL, or a
//! signal to a program that only uses our library, leaves half a log behind.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

/// Returns `None` where the system or the folder's file system has no such files.
#[cfg(target_os = "linux")]
pub fn create_in(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    path_in_proc(&file).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
pub fn create_in(_folder: &Path) -> Option<File> {
    None
}

/// Gives such a file a name that is still free.
pub fn link(file: &File, name: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, path_in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

fn path_in_proc(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
