//! How many requests are in flight, when to slow down, and when to give up on a server.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::error::ApiError;

const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Without this, a dead server would cost each of 100,000 checks its own retries.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Throttle {
    concurrency: usize,
    turns: Semaphore,
    state: Mutex<State>,
}

struct State {
    /// Turns that throttling has taken away, and those still to take as they come back.
    withheld: usize,
    owed: usize,
    paused_until: Option<Instant>,
    was_answered: bool,
    /// The last answer, or the start.
    quiet_since: Instant,
    given_up: Option<String>,
}

impl Throttle {
    pub fn new(concurrency: usize) -> Self {
        let state = State {
            withheld: 0,
            owed: 0,
            paused_until: None,
            was_answered: false,
            quiet_since: Instant::now(),
            given_up: None,
        };
        Self { concurrency, turns: Semaphore::new(concurrency), state: Mutex::new(state) }
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub async fn turn(&self) -> SemaphorePermit<'_> {
        loop {
            let turn = self.turns.acquire().await.expect("the semaphore is never closed");
            let paused_until = {
                let mut state = self.state();
                if state.owed > 0 {
                    state.owed -= 1;
                    turn.forget();
                    continue;
                }
                state.paused_until
            };
            if let Some(end) = paused_until.filter(|end| *end > Instant::now()) {
                tokio::time::sleep_until(end).await;
            }
            return turn;
        }
    }

    /// Impersonated reviews queue with the operator's own requests, so a 429 pauses every request
    /// and halves their number for the rest of the run.
    pub fn slow_down(&self, retry_after: Option<Duration>) {
        let (mut state, now) = (self.state(), Instant::now());
        // The refusals of one burst count once.
        if state.paused_until.is_none_or(|end| end <= now) {
            let half = (self.concurrency - state.withheld) / 2;
            state.withheld += half;
            state.owed += half;
        }
        let end = now + retry_after.unwrap_or(Duration::from_millis(200)).min(LONGEST_PAUSE);
        state.paused_until = state.paused_until.max(Some(end));
    }

    pub fn answered(&self) {
        let mut state = self.state();
        (state.was_answered, state.quiet_since) = (true, Instant::now());
    }

    pub fn was_answered(&self) -> bool {
        self.state().was_answered
    }

    /// A request has used up its tries.
    pub fn failed(&self, error: &ApiError) {
        let mut state = self.state();
        if state.quiet_since.elapsed() > PATIENCE || error.is(http::StatusCode::UNAUTHORIZED) {
            state.given_up.get_or_insert_with(|| format!("gave up on the API server: {error}"));
        }
    }

    pub fn given_up(&self) -> Option<String> {
        self.state().given_up.clone()
    }

    pub fn resume(&self) {
        let mut state = self.state();
        (state.given_up, state.quiet_since) = (None, Instant::now());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder of the lock panics")
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_burst_of_refusals_halves_the_turns_once() {
        let throttle = Throttle::new(8);
        for _ in 0..5 {
            throttle.slow_down(Some(Duration::from_millis(200)));
        }
        assert!(throttle.turn().now_or_never().is_none(), "paused");
        tokio::time::sleep(Duration::from_millis(210)).await;
        let turns: Vec<_> = (0..8).map_while(|_| throttle.turn().now_or_never()).collect();
        assert_eq!(turns.len(), 4);
    }
}
