//! Reads images from their registries: each once in a run, and a few at a time.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexMap;
use tokio::task::JoinSet;

use super::contents::{self, Reading, catching_panics};
use super::schedule::Schedule;
use crate::image::limits::{self, Deadline};
use crate::image::{self, Downloads, Error, Launch, Mirror, PullSecrets, Request, Running};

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
    /// When the images of this try must be read.
    until: Cell<Instant>,
}

/// The containers that run one image.
#[derive(Clone, Default)]
struct Uses {
    wanted: Vec<Wanted>,
    secrets: PullSecrets,
}

impl Fetcher {
    pub fn new(downloads: Downloads, mirrors: Vec<Mirror>) -> Self {
        let until = Cell::new(Instant::now() + limits::IMAGE_TIME);
        Self { downloads: Arc::new(downloads), mirrors, readings: RefCell::default(), until }
    }

    /// Starts one try of the run, whose images must be read by `until`. What failed before is asked for again.
    pub fn start_try(&self, until: Instant) {
        self.until.set(until);
        self.downloads.forget_failures();
        self.readings.borrow_mut().retain(|_, reading| reading.is_ok());
    }

    pub async fn fetch(&self, all: &[(&Wanted, &PullSecrets)]) {
        let downloads = self.downloads.clone();
        let read = move |request: &Request, uses: &Uses, deadline| read(&downloads, request, uses, deadline);
        self.fetch_with(all, Arc::new(read)).await;
    }

    /// Of an image that was fetched.
    pub fn reading(&self, wanted: &Wanted) -> Reading {
        self.readings.borrow()[wanted].clone()
    }

    /// `read` gives a reading for each use of an image. It runs on a thread of its own, which is left
    /// behind if the time runs out.
    async fn fetch_with<F>(&self, all: &[(&Wanted, &PullSecrets)], read: Arc<F>)
    where
        F: Fn(&Request, &Uses, Deadline) -> Result<Vec<Reading>, Error> + Send + Sync + 'static,
    {
        let images = self.unread(all);
        // A scan fetches twice, and a slow image of the first time must leave something for the second.
        let time = self.until.get().saturating_duration_since(Instant::now()) * 4 / 5;
        let end = Instant::now() + time;
        let names = images.iter().map(|(request, _)| &request.location.image);
        let repositories = names.map(|name| (name.registry().into(), name.repository().into()));
        let mut schedule = Schedule::new(repositories.collect(), time);
        let mut threads = JoinSet::new();
        while !schedule.is_done() && Instant::now() < end {
            let now = Instant::now();
            while let Some(index) = schedule.start_next(now) {
                let ((request, uses), read) = (images[index].clone(), read.clone());
                let deadline = Deadline::start().at_most(end);
                threads.spawn_blocking(move || (index, catching_panics(|| read(&request, &uses, deadline))));
            }
            let wake = schedule.next_change(now).map_or(end, |change| change.min(end));
            if let Ok(Some(Ok((index, readings)))) =
                tokio::time::timeout_at(wake.into(), threads.join_next()).await
            {
                schedule.finish(index);
                let wanted = &images[index].1.wanted;
                let readings = readings.unwrap_or_else(|error| vec![Err(error); wanted.len()]);
                self.readings.borrow_mut().extend(wanted.iter().cloned().zip(readings));
            }
        }
        for wanted in images.into_iter().flat_map(|(_, uses)| uses.wanted) {
            self.readings.borrow_mut().entry(wanted).or_insert(Err(Error::OutOfTime));
        }
    }

    /// The images that are still to be read, each once. One whose name is no reference is settled here.
    fn unread(&self, all: &[(&Wanted, &PullSecrets)]) -> Vec<(Request, Uses)> {
        let mut readings = self.readings.borrow_mut();
        let mut images: IndexMap<Request, Uses> = IndexMap::new();
        for &(wanted, secrets) in all {
            if readings.contains_key(wanted) {
                continue;
            }
            match Request::new(
                &wanted.name,
                wanted.running.clone(),
                wanted.architectures.clone(),
                &self.mirrors,
            ) {
                Ok(request) => {
                    let uses = images.entry(request).or_default();
                    if !uses.wanted.contains(wanted) {
                        uses.wanted.push(wanted.clone());
                    }
                    uses.secrets.extend(secrets);
                }
                Err(error) => _ = readings.insert(wanted.clone(), Err(error)),
            }
        }
        images.into_iter().collect()
    }
}

fn read(
    downloads: &Downloads,
    request: &Request,
    uses: &Uses,
    deadline: Deadline,
) -> Result<Vec<Reading>, Error> {
    let mut image = image::pull(downloads, request, &uses.secrets, deadline)?;
    Ok(uses.wanted.iter().map(|wanted| contents::read(&mut image, &wanted.launch)).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// What comes of each image. No registry is asked: its name says how the reading goes.
    async fn errors(fetcher: &Fetcher, names: &[&str]) -> Vec<Error> {
        let wanted = |name: &&str| Wanted {
            name: name.to_string(),
            running: None,
            architectures: Vec::new(),
            launch: Launch::default(),
        };
        let (wanted, secrets) = (names.iter().map(wanted).collect::<Vec<_>>(), PullSecrets::default());
        let read = |_: &Request, uses: &Uses, _| {
            match uses.wanted[0].name.as_str() {
                "panics" => panic!("as the test asks"),
                "computes" => std::thread::sleep(Duration::from_secs(3)),
                _ => {}
            }
            Err(Error::Unsuitable("read".into()))
        };
        fetcher.fetch_with(&wanted.iter().map(|it| (it, &secrets)).collect::<Vec<_>>(), Arc::new(read)).await;
        wanted.iter().map(|it| fetcher.reading(it).err().unwrap()).collect()
    }

    #[tokio::test]
    async fn an_image_that_panics_or_computes_too_long_costs_no_other() {
        let (fetcher, read) =
            (Fetcher::new(Downloads::new(|_| ()), Vec::new()), Error::Unsuitable("read".into()));
        fetcher.start_try(Instant::now() + Duration::from_secs(2));
        let first = errors(&fetcher, &["panics", "computes", "sound"]).await;
        assert_eq!(first, [Error::Panicked, Error::OutOfTime, read.clone()]);
        assert_eq!(errors(&fetcher, &["later"]).await, [read]);
    }
}
