//! An image archive or an OCI layout as an input of `--from`.

use std::fs::File;
use std::path::Path;

use super::extract::Extract;
use super::image::Archives;
use super::input::{Format, Found, Input};
use crate::image::{self, Archive, Error};
use crate::model::{Omission, OmissionKind};

pub const FORMAT: Format = Format { recognises: |head| image::is_tar(&head.bytes), read };

fn read(input: Input) -> anyhow::Result<Found> {
    let archive = match input.path {
        Some(path) if path.is_file() => Archive::of_file(File::open(path)?),
        _ => Archive::of_stream(input.bytes),
    };
    found(input.name, archive)
}

/// `None` if the folder is no image.
pub fn read_folder(name: &str, path: &Path) -> Option<anyhow::Result<Found>> {
    image::is_layout(path).then(|| found(name, Archive::of_folder(path)))
}

fn found(name: &str, archive: Result<Archive, Error>) -> anyhow::Result<Found> {
    match archive {
        Ok(archive) => Ok(Found { archives: Archives::of(name, archive), ..Found::recognised() }),
        // It may be one file in a folder of logs, whose others still count.
        Err(Error::Unsuitable(cause)) => {
            let omission =
                Omission::new(OmissionKind::UnrecognisedInput, format!("{name} was not read: {cause}."));
            Ok(Found::of(Extract { omissions: vec![omission], ..Extract::default() }))
        }
        Err(error) => Err(error.into()),
    }
}
