//! Hashes all that decides what the compiler writes, so that the build cache never serves another compiler's output.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};

/// The built-in library is hashed when the program runs, because a debug build reads it from its folder then.
const LIBRARY: &str = "crt0/opencl";
const OWN_PARTS: [&str; 3] = ["src", "crt0", "ldscripts"];
/// They give the encodings, and the faults of the RTL that code keeps clear of. A published crate is without them, and
/// its version then stands for them.
const NEIGHBOURS: [&str; 2] = ["../isa", "../machine/src"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for part in OWN_PARTS.into_iter().chain(NEIGHBOURS.into_iter().filter(|crate_| Path::new(crate_).exists())) {
        hash_tree(Path::new(part), &mut hasher)?;
    }
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed={LIBRARY}");
    }
    println!("cargo::rustc-env=COMPILER_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read(path)?.hash(hasher);
    } else if path != Path::new(LIBRARY) {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        for entry in entries {
            hash_tree(&entry, hasher)?;
        }
    }
    Ok(())
}
