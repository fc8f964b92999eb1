//! What the pulls of one run share: a connection to each registry, and a budget.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::address::Scheme;
use super::error::Error;
use super::limits;
use super::mirror::Location;
use super::reference::Reference;
use super::registry::Registry;

/// What a person who waits should hear of.
pub enum Event<'a> {
    /// The registry of this image is about to get its first request of the run.
    Contacting(&'a Reference),
    /// A download of this many bytes starts.
    Expecting(u64),
    Received(u64),
}

/// By name, and by the scheme that a mirror was given.
type Registries = HashMap<(String, Option<Scheme>), Arc<Registry>>;

pub struct Downloads {
    pub listener: Box<dyn Fn(Event) + Send + Sync>,
    registries: Mutex<Registries>,
    /// Those that have arrived. A size that is only stated uses up nothing.
    bytes: AtomicU64,
}

impl Downloads {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Box::new(listener), registries: Mutex::default(), bytes: 0.into() }
    }

    /// Lets the registries that could not be reached be asked again.
    pub fn forget_failures(&self) {
        for registry in self.registries.lock().unwrap_or_else(PoisonError::into_inner).values() {
            registry.forget_failure();
        }
    }

    pub(super) fn registry(&self, location: &Location) -> Result<Arc<Registry>, Error> {
        let mut registries = self.registries.lock().unwrap_or_else(PoisonError::into_inner);
        let name = location.image.registry();
        match registries.entry((name.into(), location.scheme)) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(place) => {
                let registry = Arc::new(Registry::new(name, location.scheme)?);
                (self.listener)(Event::Contacting(&location.image));
                Ok(place.insert(registry).clone())
            }
        }
    }

    /// Whether a download of this size would fit what is left.
    pub(super) fn check_room(&self, bytes: u64) -> Result<(), Error> {
        if self.bytes.load(Relaxed).saturating_add(bytes) > limits::RUN_BYTES {
            return Err(Error::Budget(format!("one run downloads at most {} GiB", limits::RUN_BYTES >> 30)));
        }
        Ok(())
    }

    pub(super) fn count_received(&self, bytes: u64) -> Result<(), Error> {
        self.check_room(bytes)?;
        self.bytes.fetch_add(bytes, Relaxed);
        (self.listener)(Event::Received(bytes));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_the_budget_leaves_room_for_what_does() {
        let downloads = Downloads::new(|_| ());
        assert_eq!(downloads.count_received(limits::RUN_BYTES - 1), Ok(()));
        assert!(matches!(downloads.check_room(2), Err(Error::Budget(_))));
        assert!(matches!(downloads.count_received(2), Err(Error::Budget(_))));
        assert_eq!(downloads.count_received(1), Ok(()));
    }
}
