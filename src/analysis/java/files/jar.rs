//! The entries of one jar.

use flate2::{Crc, Decompress, FlushDecompress};
use rawzip::{CompressionMethod, ZipArchive, ZipSliceArchive};

use super::unreadable::Unreadable;

/// A jar is in memory while it is read.
pub const MAX_JAR_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 1_000_000;

pub struct Jar<'a> {
    pub name: &'a str,
    archive: ZipSliceArchive<&'a [u8]>,
}

/// A file of a jar, as it is stored there.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub path: &'a str,
    pub data: &'a [u8],
    pub packing: Packing,
}

#[derive(Clone, Copy)]
pub struct Packing {
    is_deflated: bool,
    pub size: u64,
    crc: Option<u32>,
}

/// Unpacks one entry after another, with the same buffers.
pub struct Unpacker {
    inflater: Decompress,
    buffer: Vec<u8>,
}

/// What `java -jar` goes by.
#[derive(Debug, Default, PartialEq)]
pub struct Manifest {
    pub main: Option<String>,
    class_path: Vec<String>,
}

pub fn is_jar(head: &[u8]) -> bool {
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    head.starts_with(b"PK\x03\x04") && (has("META-INF/") || has(".class"))
}

impl<'a> Jar<'a> {
    pub fn open(name: &'a str, bytes: &'a [u8]) -> Result<Self, Unreadable> {
        let archive = ZipArchive::from_slice(bytes)
            .map_err(|_| Unreadable::damaged(name, "it is no whole zip file"))?;
        Ok(Self { name, archive })
    }

    pub fn entries(&self) -> Result<Vec<Entry<'_>>, Unreadable> {
        let damaged = |cause: rawzip::Error| Unreadable::damaged(self.name, cause);
        let (mut entries, mut headers) = (Vec::new(), self.archive.entries());
        while let Some(header) = headers.next_entry().map_err(damaged)? {
            if entries.len() == MAX_ENTRIES {
                return Err(Unreadable::Limit("1000000 files in a jar"));
            }
            let Ok(path) = str::from_utf8(header.file_path().as_bytes()) else { continue };
            let data = self.archive.get_entry(header.wayfinder()).map_err(damaged)?.data();
            let is_deflated = header.compression_method() != CompressionMethod::STORE;
            let packing =
                Packing { is_deflated, size: header.uncompressed_size_hint(), crc: Some(header.crc32()) };
            entries.push(Entry { path, data, packing });
        }
        Ok(entries)
    }
}

impl Packing {
    /// That of a file which is in no jar.
    pub fn none(data: &[u8]) -> Self {
        Self { is_deflated: false, size: data.len() as u64, crc: None }
    }
}

impl Default for Unpacker {
    fn default() -> Self {
        Self { inflater: Decompress::new(false), buffer: Vec::new() }
    }
}

impl Unpacker {
    /// The caller bounds the size that the entry claims. It is never unpacked beyond that.
    pub fn unpack<'a>(&'a mut self, entry: Entry<'a>) -> Result<&'a [u8], Unreadable> {
        let mut bytes = entry.data;
        if entry.packing.is_deflated {
            let size = entry.packing.size as usize;
            self.buffer.resize(self.buffer.len().max(size), 0);
            self.inflater.reset(false);
            let status =
                self.inflater.decompress(entry.data, &mut self.buffer[..size], FlushDecompress::Finish);
            status.map_err(|_| Unreadable::damaged(entry.path, "it cannot be decompressed"))?;
            bytes = &self.buffer[..self.inflater.total_out() as usize];
        }
        let mut crc = Crc::new();
        crc.update(bytes);
        if bytes.len() as u64 != entry.packing.size || entry.packing.crc.is_some_and(|it| it != crc.sum()) {
            return Err(Unreadable::damaged(entry.path, "its checksum does not match"));
        }
        Ok(bytes)
    }
}

impl Manifest {
    const MAX_BYTES: u64 = 1 << 20;

    pub fn of(name: &str, bytes: &[u8]) -> Result<Self, Unreadable> {
        let jar = Jar::open(name, bytes)?;
        let is_manifest =
            |entry: &Entry| entry.path == "META-INF/MANIFEST.MF" && entry.packing.size <= Self::MAX_BYTES;
        let Some(entry) = jar.entries()?.into_iter().find(is_manifest) else { return Ok(Self::default()) };
        Ok(Self::parse(&String::from_utf8_lossy(Unpacker::default().unpack(entry)?)))
    }

    /// The jars, and the folders of jars, that are loaded besides, from the jar's own folder.
    pub fn entries(&self) -> Vec<&str> {
        // Quarkus's fast-jar has a class loader of its own. The classes that it has rewritten come first.
        if self.main.as_ref().is_some_and(|main| main.starts_with("io.quarkus.bootstrap.runner.")) {
            return vec!["quarkus/transformed-bytecode.jar", "app/", "lib/"];
        }
        self.class_path.iter().map(String::as_str).collect()
    }

    fn parse(text: &str) -> Self {
        // A line that starts with a space continues the one before.
        let text = text.replace("\r\n", "\n").replace("\n ", "");
        let value = |key: &str| text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim()));
        Self {
            // Spring Boot's launcher names the program's own class apart.
            main: value("Start-Class:").or(value("Main-Class:")).map(String::from),
            class_path: value("Class-Path:")
                .unwrap_or_default()
                .split_whitespace()
                .map(String::from)
                .collect(),
        }
    }
}
