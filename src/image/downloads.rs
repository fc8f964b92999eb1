//! What the pulls of one run share: a connection to each registry, and a budget.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::error::Error;
use super::limits;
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

pub struct Downloads {
    pub listener: Box<dyn Fn(Event) + Send + Sync>,
    registries: Mutex<HashMap<String, Result<Arc<Registry>, Error>>>,
    bytes: AtomicU64,
}

impl Downloads {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Box::new(listener), registries: Mutex::default(), bytes: 0.into() }
    }

    pub(super) fn registry(&self, image: &Reference) -> Result<Arc<Registry>, Error> {
        let mut registries = self.registries.lock().unwrap_or_else(PoisonError::into_inner);
        let connect = || {
            (self.listener)(Event::Contacting(image));
            Registry::of(image).map(Arc::new)
        };
        registries.entry(image.registry().into()).or_insert_with(connect).clone()
    }

    pub(super) fn charge(&self, bytes: u64) -> Result<(), Error> {
        let add = |total: u64| total.checked_add(bytes).filter(|total| *total <= limits::RUN_BYTES);
        match self.bytes.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(()),
            Err(_) => {
                Err(Error::Budget(format!("one run downloads at most {} GiB", limits::RUN_BYTES >> 30)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_the_budget_leaves_room_for_what_does() {
        let downloads = Downloads::new(|_| ());
        assert_eq!(downloads.charge(limits::RUN_BYTES - 1), Ok(()));
        assert!(matches!(downloads.charge(2), Err(Error::Budget(_))));
        assert_eq!(downloads.charge(1), Ok(()));
    }
}
