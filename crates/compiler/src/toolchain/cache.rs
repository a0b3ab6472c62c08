//! Keeps the results of builds on disk, each in a file that is named after all that it was made from.
//!
//! An entry is renamed into place when it is whole, and starts with a checksum. So processes need no lock, and what a
//! kill or a crash leaves is at worst a miss. A cache that cannot be used makes builds slower, and never fails one.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use ventus_base::files;

/// Names the cache's folder, or is `off`.
const VARIABLE: &str = "VENTUS_EMU_CACHE";
/// Entries are spread over 16 folders by the first digit of their key, so that making room reads only one of them.
const MAX_SHARD_BYTES: u64 = 16 << 20;
/// A smaller entry counts as this much, which bounds the number of files.
const LEAST_ENTRY_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Key(blake3::Hasher);

impl Key {
    /// Every key depends on the compiler's own code, of which `build.rs` takes a hash.
    pub fn new() -> Self {
        Self(blake3::Hasher::new()).with(env!("CARGO_PKG_VERSION")).with(env!("COMPILER_HASH"))
    }

    #[must_use]
    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self.0.update(&part.len().to_le_bytes()).update(part);
        self
    }
}

pub struct Cache {
    folder: Option<PathBuf>,
    max_shard_bytes: u64,
}

impl Cache {
    pub fn of_user() -> Self {
        let folder = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) if value == "off" => None,
            Some(folder) => Some(folder.into()),
            None => user_caches().map(|caches| caches.join("ventus-emu")),
        };
        Self { folder, max_shard_bytes: MAX_SHARD_BYTES }
    }

    fn path_of(&self, key: &Key) -> Option<PathBuf> {
        let name = key.0.finalize().to_hex();
        Some(self.folder.as_ref()?.join(format!("builds-{}", &name[..1])).join(name.as_str()))
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path_of(key)?;
        let entry = files::read_bytes(&path, self.max_shard_bytes).ok()?;
        let (checksum, contents) = entry.split_first_chunk()?;
        if key.clone().with(contents).0.finalize() != *checksum {
            return None;
        }
        // The time of an entry is that of its last use. A cache that is read-only still serves.
        let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(contents.to_vec())
    }

    pub fn put(&self, key: &Key, contents: &[u8]) {
        let entry = [key.clone().with(contents).0.finalize().as_bytes(), contents].concat();
        if let Some(path) = self.path_of(key)
            && let Err(cause) = self.store(&path, &entry)
        {
            tracing::debug!(path = %path.display(), %cause, "the cache cannot take an entry");
        }
    }

    fn store(&self, path: &Path, entry: &[u8]) -> io::Result<()> {
        let shard = files::folder_of(path);
        let room = self.max_shard_bytes.checked_sub(weight(entry.len() as u64)).ok_or(io::ErrorKind::FileTooLarge)?;
        fs::create_dir_all(shard)?;
        shrink(shard, room)?;
        let mut draft = tempfile::NamedTempFile::new_in(shard)?;
        io::Write::write_all(&mut draft, entry)?;
        draft.persist(path)?;
        Ok(())
    }
}

fn user_caches() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(dirs::cache_dir)
}

fn weight(bytes: u64) -> u64 {
    bytes.max(LEAST_ENTRY_BYTES)
}

/// Keeps the files that were used last, as far as they fit in `room`. The drafts of killed processes go the same way.
fn shrink(shard: &Path, room: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for file in fs::read_dir(shard)?.flatten() {
        // Another process may be removing files too.
        if let Ok(metadata) = file.metadata() {
            files.push((metadata.modified()?, weight(metadata.len()), file.path()));
        }
    }
    files.sort();
    let mut total = 0;
    for (_, weight, path) in files.into_iter().rev() {
        total += weight;
        if total > room {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u32) -> Key {
        Key::new().with(number.to_le_bytes())
    }

    #[test]
    fn a_full_cache_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().to_owned()), max_shard_bytes: 3 * LEAST_ENTRY_BYTES };
        let shard_of = |number| cache.path_of(&key(number)).unwrap().parent().unwrap().to_owned();
        let neighbours: Vec<_> = (0..).filter(|&number| shard_of(number) == shard_of(0)).take(4).collect();
        for (age, &number) in [3, 2, 1].into_iter().zip(&neighbours) {
            cache.put(&key(number), b"entry");
            let file = fs::File::open(cache.path_of(&key(number)).unwrap()).unwrap();
            file.set_modified(SystemTime::now() - std::time::Duration::from_secs(age)).unwrap();
        }
        assert!(cache.get(&key(neighbours[0])).is_some());
        cache.put(&key(neighbours[3]), b"entry");
        let kept: Vec<_> = neighbours.iter().map(|&number| cache.get(&key(number)).is_some()).collect();
        assert_eq!(kept, [true, false, true, true]);

        cache.put(&key(neighbours[1]), &vec![0; 4 * LEAST_ENTRY_BYTES as usize]);
        assert!(cache.get(&key(neighbours[1])).is_none());
        assert_eq!(fs::read_dir(shard_of(0)).unwrap().count(), 3);
    }
}
