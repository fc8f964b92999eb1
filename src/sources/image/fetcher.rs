//! Reads images from their registries: each once in a run, and a few at a time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use indexmap::IndexMap;

use super::contents::{self, Reading};
use crate::image::{self, Downloads, Launch, PullSecrets, Reference, Running};

/// Each may hold a program of [`image::limits::SMALL_PROGRAM_BYTES`] in memory.
const IMAGES_AT_ONCE: usize = 3;

/// One container's image, and how it is started.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub name: Reference,
    pub running: Option<Running>,
    pub launch: Launch,
}

pub struct Fetcher {
    downloads: Arc<Downloads>,
    /// Failures too, so that `--wait` does not ask a registry again on each try.
    readings: RefCell<HashMap<Wanted, Reading>>,
}

/// What is wanted of one repository, by image. Two names may lead to one digest, and only if they are
/// read in turn does the second find the first in the cache.
type Batch = IndexMap<(Reference, Option<Running>), Uses>;

#[derive(Default)]
struct Uses {
    launches: Vec<Launch>,
    secrets: PullSecrets,
}

impl Fetcher {
    pub fn new(downloads: Downloads) -> Self {
        Self { downloads: Arc::new(downloads), readings: RefCell::default() }
    }

    pub async fn fetch(&self, all: &[(&Wanted, &PullSecrets)]) {
        let mut batches: IndexMap<(&str, &str), Batch> = IndexMap::new();
        for (wanted, secrets) in all.iter().filter(|(wanted, _)| !self.readings.borrow().contains_key(wanted))
        {
            let batch = batches.entry((wanted.name.registry(), wanted.name.repository())).or_default();
            let uses = batch.entry((wanted.name.clone(), wanted.running.clone())).or_default();
            if !uses.launches.contains(&wanted.launch) {
                uses.launches.push(wanted.launch.clone());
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
        for launch in uses.launches {
            let reading = match &mut image {
                Ok(image) => contents::read(image, &launch),
                Err(error) => Err(error.clone()),
            };
            readings.push((Wanted { name: name.clone(), running: running.clone(), launch }, reading));
        }
    }
    readings
}
