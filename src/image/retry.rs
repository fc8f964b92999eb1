//! Asks a registry again after a fault that may pass, and leaves it alone for as long as it asks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::error::Error;
use super::limits::{self, Deadline};

/// Before each further try, unless `Retry-After` asks for more.
const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

/// Shared by all that is pulled from one registry.
#[derive(Default)]
pub struct Retries {
    /// Until when the registry wants no request, and the refusal that said so.
    throttled: Mutex<Option<(Instant, Error)>>,
    successes: AtomicU64,
}

impl Retries {
    pub fn run<T>(
        &self,
        deadline: Deadline,
        mut request: impl FnMut() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut failures = 0;
        let mut successes = self.successes.load(Relaxed);
        loop {
            self.wait_while_throttled(deadline)?;
            let error = match request() {
                Ok(answer) => {
                    self.successes.fetch_add(1, Relaxed);
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let asked = match error {
                Error::RateLimited { retry_after, .. } => {
                    self.throttle(retry_after, &error);
                    // While other images get through, this one is only waiting for its turn.
                    if std::mem::replace(&mut successes, self.successes.load(Relaxed)) != successes {
                        failures = 0;
                    }
                    retry_after
                }
                Error::Status { retry_after, .. } if error.is_temporary() => retry_after,
                Error::Dropped { .. } => None,
                _ => return Err(error),
            };
            let Some(least) = PAUSES.get(failures) else { return Err(error) };
            failures += 1;
            pause(asked.unwrap_or_default().max(*least), error, deadline)?;
        }
    }

    fn throttle(&self, retry_after: Option<Duration>, refusal: &Error) {
        let Some(end) = retry_after.and_then(|pause| Instant::now().checked_add(pause)) else { return };
        let mut throttled = self.throttled.lock().unwrap_or_else(PoisonError::into_inner);
        if throttled.as_ref().is_none_or(|(earlier, _)| *earlier < end) {
            *throttled = Some((end, refusal.clone()));
        }
    }

    fn wait_while_throttled(&self, deadline: Deadline) -> Result<(), Error> {
        let throttled = self.throttled.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match throttled {
            Some((end, refusal)) if end > Instant::now() => pause(end - Instant::now(), refusal, deadline),
            _ => Ok(()),
        }
    }
}

/// Fails with its cause at once, if it is too long to wait for.
fn pause(length: Duration, cause: Error, deadline: Deadline) -> Result<(), Error> {
    if length > limits::PAUSE_TIME || !deadline.check().is_ok_and(|left| length < left) {
        return Err(cause);
    }
    tracing::debug!("{cause}; asking again in {length:.1?}");
    std::thread::sleep(length);
    Ok(())
}
