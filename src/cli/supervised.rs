//! Executes a run from a terminal: with Ctrl-C, and a progress bar.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::progress::Bar;
use crate::cluster::Control;
use crate::model::{Outcome, RunError};
use crate::run::{Run, Started};

const INTERRUPTED: &str = "the run was interrupted";
/// A run that is over sooner draws no bar.
const QUIET_START: Duration = Duration::from_millis(250);

/// The first Ctrl-C, or the SIGTERM of a Job that is being deleted, stops the run, which reports what
/// it has learnt. A second one, or one that comes while the result is printed, ends the process.
pub fn execute<T: Send + 'static>(
    run: Run,
    work: impl AsyncFnOnce(&Started) -> Result<T, RunError> + Send + 'static,
) -> Result<T, RunError> {
    let is_ending = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(
            signal,
            Outcome::Inconclusive.exit_code().into(),
            is_ending.clone(),
        )
        .and_then(|_| flag::register(signal, is_ending.clone()))
        .expect("these signals can be caught");
    }
    let (control, start, mut bar) = (Control::default(), Instant::now(), Bar::default());
    let on_tick = || {
        if is_ending.load(SeqCst) {
            control.stop.stop(INTERRUPTED);
        }
        if start.elapsed() > QUIET_START {
            bar.draw(&control.progress);
        }
    };
    let result = run.execute(&control, on_tick, work);
    let was_interrupted = is_ending.swap(true, SeqCst);
    if was_interrupted && control.stop.reason().is_none() {
        return Err(RunError::Unanswered(INTERRUPTED.into()));
    }
    result
}
