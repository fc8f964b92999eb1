//! `--wait`: tries again until the run passes or the time is up.

use std::time::Duration;

use tokio::time::Instant;

use super::started::Started;
use crate::model::{Outcome, Report, RunError};

const BETWEEN_TRIES: Duration = Duration::from_millis(700);
/// After a failed try, a pass must last this long. Two controllers may be fighting over a binding.
const STEADY: Duration = Duration::from_secs(4);

impl Started {
    /// A try that gets no answer is a report too. `on_retry` sees each one that is not the last.
    pub async fn until_it_passes(
        &self,
        attempt: impl AsyncFn() -> Result<Report, RunError>,
        mut on_retry: impl FnMut(&Report),
    ) -> Result<Report, RunError> {
        let (stop, wait) = (&self.control.stop, self.limits.wait);
        let end = Instant::now() + wait;
        let mut earlier: Option<Report> = None;
        let mut passing_since: Option<Instant> = None;
        loop {
            let report = match attempt().await {
                Ok(report) => report,
                Err(RunError::Unanswered(cause)) => self.failed(cause),
                Err(RunError::NotFound(cause)) if !wait.is_zero() => self.failed(cause),
                Err(error) => return Err(error),
            };
            if let Some(reason) = stop.reason() {
                // A try that was cut short says less than the one before it.
                return Ok(Report { failure: Some(reason), ..earlier.unwrap_or(report) });
            }
            let now = Instant::now();
            let mut next_try = now + BETWEEN_TRIES;
            if report.outcome() == Outcome::Pass {
                // A pass that comes at the very end is still watched, past the time to wait.
                if earlier.is_none() || now >= *passing_since.get_or_insert(now) + STEADY {
                    return Ok(report);
                }
            } else if now >= end {
                return Ok(report);
            } else {
                on_retry(&report);
                (earlier, passing_since, next_try) = (Some(report), None, next_try.min(end));
            }
            tokio::select! {
            () = tokio::time::sleep_until(next_try) => {}
            _ = stop.stopped() => {}
                    }
        }
    }

    fn failed(&self, cause: String) -> Report {
        let (omissions, circumstances) = (self.given.omissions.clone(), self.circumstances());
        Report { omissions, circumstances, ..Report::failed(cause) }
    }
}
