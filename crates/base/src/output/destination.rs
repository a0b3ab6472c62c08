//! Where the path of an output leads, through any links.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::files::folder_of;

/// Linux follows no more links than this in one path.
const MAX_LINKS: usize = 40;
const STANDARD_ERROR: RawFd = 2;

pub(super) enum Destination {
    /// An open descriptor of this process, such as `/dev/stdout`. It may well lead to a regular file.
    Descriptor(RawFd),
    /// A device or a named pipe.
    Device,
    /// A regular file or a free name, by a path that has no links.
    File(PathBuf),
}

/// What two paths share exactly if they lead to one regular file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = dash_as_stream(path).to_owned();
        for _ in 0..MAX_LINKS {
            let ends_in_separator = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
            if path.is_dir() {
                return Err(io::Error::other("it is a folder"));
            }
            let Some(name) = path.file_name().filter(|_| !ends_in_separator) else {
                return Err(io::Error::other("the file's name is missing"));
            };
            let folder = real_folder_of(&path)?;
            if lists_own_descriptors(&folder) {
                let descriptor = name.to_str().and_then(|name| name.parse().ok()).filter(|_| path.exists());
                return descriptor.map(Self::Descriptor).ok_or_else(not_open);
            }
            let place = folder.join(name);
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&place)?),
                Ok(found) if !found.is_file() => return Ok(Self::Device),
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                _ => return Ok(Self::File(place)),
            }
        }
        Err(io::Error::other("its symbolic links go in a circle"))
    }
}

/// As for most programs, an output called `-` is standard output.
pub(super) fn dash_as_stream(path: &Path) -> &Path {
    if path.as_os_str() == "-" { Path::new("/dev/stdout") } else { path }
}

fn real_folder_of(path: &Path) -> io::Result<PathBuf> {
    let folder = folder_of(path);
    folder.canonicalize().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => io::Error::other(format!("the folder {} does not exist", folder.display())),
        _ => cause,
    })
}

fn lists_own_descriptors(folder: &Path) -> bool {
    let lists = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];
    lists.iter().any(|list| fs::canonicalize(list).is_ok_and(|list| list == folder))
}

fn not_open() -> io::Error {
    io::Error::other("no such descriptor is open")
}

/// Shares the descriptor's position. Opening its path anew would not, and later writes to it would land on ours.
#[allow(unsafe_code)]
pub(super) fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: `Destination::of` has just seen the descriptor open, and it is borrowed only to be duplicated.
    let file = File::from(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?);
    // A number that the shell left free may have gone to a socket of this process, such as the one for signals.
    if descriptor > STANDARD_ERROR && file.metadata()?.file_type().is_socket() {
        return Err(not_open());
    }
    Ok(file)
}

impl Identity {
    /// `None` unless the path leads to a regular file.
    pub fn of_existing(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok().filter(Metadata::is_file)?;
        Some(Self::Existing { device: found.dev(), inode: found.ino() })
    }

    /// Also for a file that is yet to be made.
    pub fn of(path: &Path) -> Option<Self> {
        Self::of_existing(path).or_else(|| match Destination::of(path) {
            Ok(Destination::File(place)) => Some(Self::Future(place)),
            _ => None,
        })
    }
}

/// Whether both lead to one regular file, by whatever symbolic or hard links.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    Identity::of(first).is_some_and(|identity| Some(identity) == Identity::of(second))
}

/// Whether the path leads to something that is written to, and never replaced.
pub fn is_stream(path: &Path) -> bool {
    matches!(Destination::of(path), Ok(Destination::Descriptor(_) | Destination::Device))
}
