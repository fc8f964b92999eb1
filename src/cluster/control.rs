//! What a run shares with whoever supervises it: the order to stop, and how far it has got.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Control {
    pub stop: Stop,
    pub progress: Arc<Progress>,
}

/// Reviews and downloads so far, for a progress bar.
#[derive(Default)]
pub struct Progress {
    pub planned: AtomicU64,
    pub answered: AtomicU64,
    pub bytes_expected: AtomicU64,
    pub bytes_received: AtomicU64,
}

/// Ends every request, now and later, with a reason: Ctrl-C or the deadline.
#[derive(Clone, Default)]
pub struct Stop(watch::Sender<Option<String>>);

impl Stop {
    /// The first reason stands.
    pub fn stop(&self, reason: impl Into<String>) {
        self.0.send_modify(|current| _ = current.get_or_insert(reason.into()));
    }

    pub fn reason(&self) -> Option<String> {
        self.0.borrow().clone()
    }

    pub async fn stopped(&self) -> String {
        let mut receiver = self.0.subscribe();
        let reason = receiver.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone());
        reason.unwrap_or_default()
    }
}
