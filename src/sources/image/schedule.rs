//! When each image is started. A few run at a time, but one that is slow holds up no other for long.
//!
//! Each has a share of the time, so short that all are started while half of it is left. An image that
//! outlasts its share goes on, but no longer counts: the next one starts beside it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::image::limits::AT_ONCE;

const LONGEST_SHARE: Duration = Duration::from_secs(10);
/// Even an image that only waits has a thread, a connection and the lists of its layers.
const MOST_UNDER_WAY: usize = 64;

/// A registry, and a repository in it.
pub type Repository = (String, String);

/// Images are known by their place in the list that it was made from.
pub struct Schedule {
    repositories: Vec<Repository>,
    waiting: Vec<usize>,
    /// When the share of each ends.
    under_way: HashMap<usize, Instant>,
    share: Duration,
}

impl Schedule {
    pub fn new(repositories: Vec<Repository>, time: Duration) -> Self {
        let most_of_one = repositories.iter().counts().into_values().max().unwrap_or(1);
        let rounds = (repositories.len() / AT_ONCE + most_of_one) as u32;
        let share = (time / 2 / rounds).min(LONGEST_SHARE);
        Self { waiting: (0..repositories.len()).collect(), repositories, under_way: HashMap::new(), share }
    }

    /// An image to start now, if it is time for one.
    pub fn start_next(&mut self, now: Instant) -> Option<usize> {
        let counted = self.under_way.iter().filter(|(_, end)| **end > now);
        let counted = counted.map(|(image, _)| &self.repositories[*image]).collect_vec();
        if counted.len() >= AT_ONCE || self.under_way.len() >= MOST_UNDER_WAY {
            return None;
        }
        // Two tags may lead to one digest, and only in turn does the second find the first in the cache.
        let ready = self.waiting.iter().filter(|image| !counted.contains(&&self.repositories[**image]));
        let image = *ready.min_by_key(|image| self.load(**image))?;
        self.waiting.retain(|other| *other != image);
        self.under_way.insert(image, now + self.share);
        Some(image)
    }

    pub fn finish(&mut self, image: usize) {
        self.under_way.remove(&image);
    }

    /// When [`Self::start_next`] may give another, even if none has finished.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        self.under_way.values().copied().filter(|end| *end > now).min()
    }

    pub fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.under_way.is_empty()
    }

    /// How many are under way from the same registry, and from the same repository. Slow ones pile up
    /// there, so the others go first.
    fn load(&self, image: usize) -> (usize, usize) {
        let own = &self.repositories[image];
        let others = || self.under_way.keys().map(|other| &self.repositories[*other]);
        (others().filter(|other| other.0 == own.0).count(), others().filter(|other| *other == own).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIME: Duration = Duration::from_secs(10);

    fn schedule(names: &[String]) -> Schedule {
        let split = |name: &String| name.split_once('/').map(|(host, path)| (host.into(), path.into()));
        Schedule::new(names.iter().flat_map(split).collect(), TIME)
    }

    /// When each is started, if none ever finishes.
    fn starts(names: &[String]) -> HashMap<usize, Duration> {
        let (mut schedule, mut starts, zero) = (schedule(names), HashMap::new(), Instant::now());
        let mut next = Some(zero);
        while let Some(now) = next {
            while let Some(image) = schedule.start_next(now) {
                starts.insert(image, now - zero);
            }
            next = schedule.next_change(now);
        }
        starts
    }

    #[test]
    fn three_start_at_once_and_the_tags_of_a_repository_in_turn() {
        let mut schedule = schedule(&["r/a", "r/a", "r/b", "r/c", "r/d"].map(Into::into));
        let now = Instant::now();
        assert_eq!([(); 4].map(|()| schedule.start_next(now)), [Some(0), Some(2), Some(3), None]);
        schedule.finish(0);
        assert_eq!(schedule.start_next(now), Some(1));
    }

    #[test]
    fn all_start_within_half_the_time_however_slow_the_others_are() {
        for repositories in [1, 2, 7, 30] {
            let starts = starts(&(0..30).map(|number| format!("r/{}", number % repositories)).collect_vec());
            assert_eq!(starts.len(), 30);
            assert!(starts.values().all(|start| *start <= TIME / 2), "{repositories}: {starts:?}");
        }
    }

    #[test]
    fn a_slow_registry_does_not_fill_every_place() {
        let mut names = (0..100).map(|number| format!("slow/{number}")).collect_vec();
        names.push("other/a".into());
        let starts = starts(&names);
        assert_eq!((starts.len(), starts[&100]), (MOST_UNDER_WAY, Duration::ZERO));
    }
}
