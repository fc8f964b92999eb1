//! Gives a run a thread of its own, so that no computation and no blocked read can hold up the
//! deadline or Ctrl-C.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::options::Run;
use super::started::Started;
use crate::cluster::Control;
use crate::model::RunError;

const TICK: Duration = Duration::from_millis(50);
/// How long a run that was stopped may take to report the answers that it has.
const GRACE: Duration = Duration::from_secs(3);
/// As much as a main thread gets, for deeply nested input.
const STACK_BYTES: usize = 8 << 20;

impl Run {
    /// Starts the run and does `work` on it, while this thread keeps the deadline and calls `on_tick`.
    ///
    /// Stopping a run ends its requests, so that it soon reports what it has learnt. One that has
    /// nothing to report, or is too slow about it, is left behind.
    pub(crate) fn execute<T: Send + 'static>(
        self,
        control: &Control,
        mut on_tick: impl FnMut(),
        work: impl AsyncFnOnce(&Started) -> Result<T, RunError> + Send + 'static,
    ) -> Result<T, RunError> {
        let limit = self.limits.timeout + self.limits.wait;
        let deadline = Instant::now() + limit;
        let (sender, results) = mpsc::channel();
        let shared = control.clone();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let worker =
            thread.spawn(move || self.work_to_the_end(shared, work, &sender)).map_err(cannot_start)?;
        let mut stopped_at = None;
        loop {
            match results.recv_timeout(TICK) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => on_tick(),
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(worker.join().expect_err("only a panic leaves no result"))
                }
            }
            if Instant::now() >= deadline {
                let limit = humantime::format_duration(limit);
                control.stop.stop(format!("the run reached its deadline of {limit}; see --timeout"));
            }
            if let Some(reason) = control.stop.reason() {
                let has_answers = control.progress.answered.load(Relaxed) > 0;
                if !has_answers || stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE {
                    return Err(RunError::Unanswered(reason));
                }
            }
        }
    }

    /// Sends the result before the inputs are freed, which takes a while for large ones.
    fn work_to_the_end<T>(
        self,
        control: Control,
        work: impl AsyncFnOnce(&Started) -> Result<T, RunError>,
        sender: &Sender<Result<T, RunError>>,
    ) {
        // The API server is the limit, so one thread is enough for the requests.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .map_err(cannot_start);
        // Sending fails only if the run was left behind.
        match (runtime, self.start(control)) {
            (Ok(runtime), Ok(started)) => {
                _ = sender.send(runtime.block_on(work(&started)));
                runtime.shutdown_background();
            }
            (Err(error), _) | (_, Err(error)) => _ = sender.send(Err(error)),
        }
    }
}

fn cannot_start(error: std::io::Error) -> RunError {
    RunError::Unanswered(format!("cannot start the run: {error}"))
}
