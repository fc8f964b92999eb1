//! Rebuilds the binary when a built-in probe changes, and gives it a hash of the reader's source.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

/// The code whose results are cached: the reader of programs, and that of Helm and Ansible operators.
const READERS: [&str; 3] = ["src/analysis", "src/sources/image/java.rs", "src/sources/image/sdk"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=probes");
    let mut hasher = DefaultHasher::new();
    for folder in READERS {
        println!("cargo::rerun-if-changed={folder}");
        hash(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=READER_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        std::fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash(entry, hasher))
}
