//! Reads images from their registries: each once in a run, and a few at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use indexmap::IndexMap;

use super::contents::{self, Reading};
use crate::image::{self, Downloads, Launch, Mirror, PullSecrets, Reference, Running, parse_reference};

/// Each may hold a program of [`image::limits::SMALL_PROGRAM_BYTES`] in memory.
const IMAGES_AT_ONCE: usize = 3;

/// One container's image, and how it is started.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    /// As the Pod's spec has it.
    pub name: String,
    pub running: Option<Running>,
    /// Those of the nodes that it may run on. Empty if it may run on any.
    pub architectures: Vec<String>,
    pub launch: Launch,
}

pub struct Fetcher {
    downloads: Arc<Downloads>,
    mirrors: Vec<Mirror>,
    readings: RefCell<HashMap<Wanted, Reading>>,
}

/// What is wanted of one repository, by image. Two names may lead to one digest, and only if they are
/// read in turn does the second find the first in the cache.
type Batch = IndexMap<(Reference, Option<Running>), Uses>;

#[derive(Default)]
struct Uses {
    wanted: Vec<Wanted>,
    secrets: PullSecrets,
}

impl Fetcher {
    pub fn new(downloads: Downloads, mirrors: Vec<Mirror>) -> Self {
        Self { downloads: Arc::new(downloads), mirrors, readings: RefCell::default() }
    }

    /// Starts one try of the run, whose images must be read by `_until`. What failed before is asked for again.
    pub fn start_try(&self, _until: Instant) {
        self.readings.borrow_mut().retain(|_, reading| reading.is_ok());
    }

    pub async fn fetch(&self, all: &[(&Wanted, &PullSecrets)]) {
        let mut batches: IndexMap<(String, String), Batch> = IndexMap::new();
        for &(wanted, secrets) in all {
            if self.readings.borrow().contains_key(wanted) {
                continue;
            }
            let name = match parse_reference(&wanted.name) {
                Ok(name) => Mirror::apply(&self.mirrors, name),
                Err(error) => {
                    self.readings.borrow_mut().insert(wanted.clone(), Err(error));
                    continue;
                }
            };
            let batch = batches.entry((name.registry().into(), name.repository().into())).or_default();
            let uses = batch.entry((name, wanted.running.clone())).or_default();
            if !uses.wanted.contains(wanted) {
                uses.wanted.push(wanted.clone());
            }
            uses.secrets.extend(secrets);
        }
        let start = |batch: Batch| {
            let downloads = self.downloads.clone();
            tokio::task::spawn_blocking(move || read_batch(&downloads, batch))
        };
        let mut finished = stream::iter(batches.into_values()).map(start).buffer_unordered(IMAGES_AT_ONCE);
        while let Some(readings) = finished.next().await {
            let readings = readings.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            self.readings.borrow_mut().extend(readings);
        }
    }

    /// Of an image that was fetched.
    pub fn reading(&self, wanted: &Wanted) -> Reading {
        self.readings.borrow()[wanted].clone()
    }
}

fn read_batch(downloads: &Downloads, batch: Batch) -> Vec<(Wanted, Reading)> {
    let mut readings = Vec::new();
    for ((name, running), uses) in batch {
        let mut image = image::pull(downloads, &name, running.as_ref(), &uses.secrets);
        for wanted in uses.wanted {
            let reading = match &mut image {
                Ok(image) => contents::read(image, &wanted.launch),
                Err(error) => Err(error.clone()),
            };
            readings.push((wanted, reading));
        }
    }
    readings
}
