//! The image archives and OCI layouts that `--from` names.

use std::cell::RefCell;
use std::collections::HashMap;

use super::contents::{self, Reading, catching_panics};
use crate::image::{Archive, Error, Launch};
use crate::model::text::list;

#[derive(Default)]
pub struct Archives(Vec<GivenArchive>);

struct GivenArchive {
    /// Of its input.
    name: String,
    archive: Archive,
    /// So that `--wait` does not read it again on each try.
    readings: RefCell<HashMap<Use, Reading>>,
}

/// An image by its place in the archive, the architectures of its nodes, and how it is started.
type Use = (usize, Vec<String>, Launch);

/// One image of an archive.
#[derive(Clone, Copy)]
pub struct Archived<'a> {
    given: &'a GivenArchive,
    index: usize,
}

impl Archives {
    pub fn of(name: &str, archive: Archive) -> Self {
        Self(vec![GivenArchive { name: name.into(), archive, readings: RefCell::default() }])
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, image: &str) -> Option<Archived<'_>> {
        self.0.iter().find_map(|given| Some(Archived { given, index: given.archive.find(image)? }))
    }

    /// The image, if there is only one, that has none of these names.
    pub fn only_other(&self, images: &[&str]) -> Option<Archived<'_>> {
        let is_other = |given: &&GivenArchive| images.iter().all(|image| given.archive.find(image).is_none());
        match self.0.iter().filter(is_other).collect::<Vec<_>>()[..] {
            [given] if given.archive.names().len() == 1 => Some(Archived { given, index: 0 }),
            _ => None,
        }
    }

    /// A pass must not seem to be about an archive that played no part.
    pub fn refuse_unread(&self) -> Result<(), String> {
        let Some(given) = self.0.iter().find(|given| given.readings.borrow().is_empty()) else {
            return Ok(());
        };
        let names = list(given.archive.names(), 4);
        Err(format!("{} holds {names}; say with --image which is the operator's", given.name))
    }
}

impl Archived<'_> {
    pub fn name(&self) -> &str {
        &self.given.name
    }

    /// A damaged archive is an unreadable input, and so an error.
    pub fn read(&self, launch: Launch, architectures: Vec<String>) -> Result<Reading, String> {
        let read = |(index, architectures, launch): &Use| {
            catching_panics(|| contents::read(&mut self.given.archive.open(*index, architectures)?, launch))
        };
        let mut readings = self.given.readings.borrow_mut();
        match readings.entry((self.index, architectures, launch)).or_insert_with_key(read) {
            Err(error @ (Error::Damaged(_) | Error::Limit(_) | Error::TooSlow { .. })) => {
                Err(format!("{}: {error}", self.name()))
            }
            reading => Ok(reading.clone()),
        }
    }
}
