//! A registry's layers. Each is kept as it came, in a nameless temporary file, in case it is read twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};

use super::error::Error;
use super::files::Layers;
use super::layer;
use super::manifest::Blob;
use super::remote::Remote;

pub struct Spooled<'a> {
    remote: Remote<'a>,
    layers: Vec<Blob>,
    /// By layer. Without room for one, a second reading is a second download.
    copies: HashMap<usize, Option<File>>,
}

impl<'a> Spooled<'a> {
    pub fn new(remote: Remote<'a>, layers: Vec<Blob>) -> Self {
        Self { remote, layers, copies: HashMap::new() }
    }
}

impl Layers for Spooled<'_> {
    fn count(&self) -> usize {
        self.layers.len()
    }

    fn open(&mut self, index: usize) -> Result<Box<dyn Read + '_>, Error> {
        let (blob, copy) = (&self.layers[index], self.copies.entry(index).or_default());
        if let Some(file) = copy
            && file.metadata()?.len() == blob.size
        {
            file.rewind()?;
            return Ok(layer::decompressed(blob.digest.verifying(file.try_clone()?))?);
        }
        *copy = tempfile::tempfile().ok();
        Ok(layer::decompressed(Copying { input: self.remote.blob(blob)?, copy })?)
    }
}

struct Copying<'a, R> {
    input: R,
    copy: &'a mut Option<File>,
}

impl<R: Read> Read for Copying<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.copy.take_if(|file| file.write_all(&buffer[..count]).is_err());
        Ok(count)
    }
}
