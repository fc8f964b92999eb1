//! The files of an image archive, which is a folder or a tar.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::digest::Digest;
use super::error::Error;
use super::layer::{self, Usage, normal};
use super::limits::{self, Deadline};

pub enum Store {
    Folder(PathBuf),
    /// With the offset and size of each member.
    Tar(File, HashMap<String, (u64, u64)>),
}

/// Whether the first bytes of a file, once decompressed, are those of a tar.
pub fn is_tar(head: &[u8]) -> bool {
    let mut block = Vec::new();
    // The head ends in the middle of any compressed stream, which is no fault.
    let _ = layer::decompressed(head).and_then(|input| input.take(512).read_to_end(&mut block));
    block.get(257..262) == Some(b"ustar")
}

pub fn blob_path(digest: &Digest) -> String {
    format!("blobs/{}", digest.as_str().replace(':', "/"))
}

impl Store {
    pub fn of_file(mut file: File) -> Result<Self, Error> {
        let mut head = Vec::new();
        file.by_ref().take(262).read_to_end(&mut head)?;
        file.rewind()?;
        if head.ends_with(b"ustar") { Self::of_tar(file) } else { Self::of_stream(file) }
    }

    /// A pipe or a compressed tar is copied to a temporary file, as its table of contents comes last.
    pub fn of_stream(input: impl Read) -> Result<Self, Error> {
        let no_room = |error| Error::Unsuitable(format!("it cannot be copied to a temporary file: {error}"));
        let mut spool = tempfile::tempfile().map_err(no_room)?;
        let mut input = layer::decompressed(input)?.take(limits::EXPANDED_BYTES + 1);
        if io::copy(&mut input, &mut spool)? > limits::EXPANDED_BYTES {
            return Err(limits::too_large("it", limits::EXPANDED_BYTES));
        }
        spool.rewind()?;
        Self::of_tar(spool)
    }

    fn of_tar(file: File) -> Result<Self, Error> {
        let length = file.metadata()?.len();
        let mut members = HashMap::new();
        let mut links = Vec::new();
        let (usage, allowance) = (Usage::new(Deadline::start()), Cell::new(limits::HEADER_BYTES));
        for entry in tar::Archive::new(Headers { file: &file, allowance: &allowance }).entries_with_seek()? {
            let entry = entry?;
            allowance.set(limits::HEADER_BYTES);
            if entry.raw_file_position().saturating_add(entry.size()) > length {
                return Err(Error::Damaged("it is cut short".into()));
            }
            let path = normal(&String::from_utf8_lossy(&entry.path_bytes()));
            let target = entry.link_name_bytes().map(|target| String::from_utf8_lossy(&target).into_owned());
            usage.count_entry(&path, target.as_deref().unwrap_or_default())?;
            // A layer that is used twice is stored once.
            match target {
                Some(target) if entry.header().entry_type().is_symlink() => {
                    links.push((normal(&format!("{path}/../{target}")), path));
                }
                Some(target) => links.push((normal(&target), path)),
                None => drop(members.insert(path, (entry.raw_file_position(), entry.size()))),
            }
        }
        for (target, path) in links {
            if let Some(&member) = members.get(&target) {
                members.insert(path, member);
            }
        }
        Ok(Self::Tar(file, members))
    }

    pub fn member(&self, name: &str) -> Result<Option<io::Take<File>>, Error> {
        let name = normal(name);
        match self {
            Self::Folder(folder) => {
                let path = folder.join(name.trim_start_matches('/'));
                Ok(if path.is_file() { Some(File::open(path)?.take(u64::MAX)) } else { None })
            }
            Self::Tar(file, members) => {
                let Some(&(offset, size)) = members.get(&name) else { return Ok(None) };
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(offset))?;
                Ok(Some(file.take(size)))
            }
        }
    }

    pub fn document(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(member) = self.member(name)? else { return Ok(None) };
        let mut bytes = Vec::new();
        if member.take(limits::DOCUMENT_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::DOCUMENT_BYTES {
            return Err(limits::too_large(name, limits::DOCUMENT_BYTES));
        }
        Ok(Some(bytes))
    }

    pub fn blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>, Error> {
        let Some(bytes) = self.document(&blob_path(digest))? else { return Ok(None) };
        digest.verify(&bytes)?;
        Ok(Some(bytes))
    }
}

/// A tar whose contents are skipped, so that all that is read of it is headers.
struct Headers<'a> {
    file: &'a File,
    allowance: &'a Cell<u64>,
}

impl Read for Headers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        layer::spend(self.allowance, count)?;
        Ok(count)
    }
}

impl Seek for Headers<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

#[cfg(test)]
mod tests {
    use super::super::files::tests::tar;
    use super::*;

    #[test]
    fn an_archives_own_names_are_limited_as_a_layers_are() {
        for (length, count, limit) in [(5 << 10, 1, "4 KiB"), (2 << 20, 1, "1 MiB"), (4000, 17_000, "64 MiB")]
        {
            let entry = format!("{}=", "a".repeat(length));
            let error = Store::of_stream(&tar(&vec![entry.as_str(); count])[..]).err().unwrap();
            assert!(error.to_string().contains(&format!("limit of {limit}")), "{error}");
        }
    }
}
