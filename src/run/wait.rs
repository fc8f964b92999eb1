//! `--wait`: tries again until the run passes or the time is up.

use std::time::Duration;

use tokio::time::Instant;

use super::started::Started;
use crate::model::{Outcome, Report, RunError};

const BETWEEN_TRIES: Duration = Duration::from_millis(700);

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
            if Instant::now() >= end || report.outcome() == Outcome::Pass {
                return Ok(report);
            }
            on_retry(&report);
            earlier = Some(report);
            tokio::select! {
                () = tokio::time::sleep_until(end.min(Instant::now() + BETWEEN_TRIES)) => {}
                _ = stop.stopped() => {}
            }
        }
    }

    fn failed(&self, cause: String) -> Report {
        Report { omissions: self.given.omissions.clone(), ..Report::failed(cause) }
    }
}
