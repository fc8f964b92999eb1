//! A jar, or a folder of jars, as an input of `--from`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::source::Binary;
use crate::analysis::java::{self, ClassPath, MAX_JAR_BYTES, Manifest};
use crate::sources::input::{Format, Found, Input};

pub const JAR_FORMAT: Format = Format { recognises: |head| java::is_jar(&head.bytes), read };

/// A jar brings along those that its manifest names, as with `java -jar`.
fn read(input: Input) -> anyhow::Result<Found> {
    let (name, path) = (input.name, input.path);
    let bytes = whole(input.bytes, 0)?;
    let manifest = Manifest::of(name, &bytes)?;
    let mut class_path = ClassPath::new(manifest.main.as_deref());
    class_path.add_jar(name, &bytes, 0)?;
    drop(bytes);
    let mut others = Vec::new();
    for entry in
        path.iter().flat_map(|path| manifest.entries().into_iter().map(|entry| path.with_file_name(entry)))
    {
        let files = walkdir::WalkDir::new(entry).sort_by_file_name().into_iter().flatten();
        others.extend(
            files
                .map(walkdir::DirEntry::into_path)
                .filter(|file| file.extension().is_some_and(|it| it == "jar")),
        );
    }
    found(name, class_path, &others, manifest.main.as_deref())
}

/// The jars of a folder are one program.
pub fn read_jars(name: &str, jars: &[PathBuf]) -> anyhow::Result<Found> {
    found(name, ClassPath::new(None), jars, None)
}

fn found(
    name: &str,
    mut class_path: ClassPath,
    jars: &[PathBuf],
    main: Option<&str>,
) -> anyhow::Result<Found> {
    for (jar, rank) in jars.iter().zip(1..) {
        let label = jar.display().to_string();
        class_path.add_jar(&label, &of_file(jar).with_context(|| label.clone())?, rank)?;
    }
    let binary = Binary { name: name.into(), program: java::read(&class_path, main)?.into() };
    Ok(Found { sources: vec![Box::new(binary)], ..Found::recognised() })
}

fn of_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    whole(std::fs::File::open(path)?, path.metadata()?.len())
}

fn whole(reader: impl Read, size: u64) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size.min(MAX_JAR_BYTES) as usize);
    if size > MAX_JAR_BYTES || reader.take(MAX_JAR_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_JAR_BYTES
    {
        bail!("it is larger than the limit of 512 MiB for a jar");
    }
    Ok(bytes)
}
