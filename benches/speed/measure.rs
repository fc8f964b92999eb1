//! Whole processes, timed.

use std::ffi::OsStr;
use std::time::Instant;

use itertools::Itertools;

use crate::support::{BINARY, Plane, Plugin};

const ROUNDS: usize = 7;

pub struct Measured {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub megabytes: f64,
}

/// One run. Output is written in full, and thrown away.
pub fn timed(command: &str, env: &[(&str, &OsStr)], status: i32) -> Measured {
    let shell = Plugin::of("sh", r#"-c 'exec time -f "%U %S %M" "$@" >/dev/null' sh"#);
    let shell = shlex::split(command).unwrap().into_iter().fold(shell, Plugin::arg);
    let shell = env.iter().fold(shell, |shell, (name, value)| shell.env(name, value));
    let start = Instant::now();
    let stderr = shell.exits(status).stderr;
    let seconds = start.elapsed().as_secs_f64();
    let figures = stderr.lines().last().unwrap().split(' ').map(|figure| figure.parse::<f64>().unwrap());
    let [user, system, kilobytes] = figures.collect_array().unwrap();
    Measured { seconds, cpu_seconds: user + system, megabytes: kilobytes / 1024.0 }
}

pub fn run(plane: &Plane, arguments: &str, status: i32) -> Measured {
    timed(&format!("{BINARY} {arguments}"), &[("KUBECONFIG", plane.kubeconfig.as_os_str())], status)
}

/// The median of each figure. A machine's speed drifts, so a ratio is taken within each round.
pub fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds = (0..ROUNDS).map(|_| round()).collect_vec();
    std::array::from_fn(|at| {
        rounds.iter().map(|round| round[at]).sorted_by(f64::total_cmp).nth(ROUNDS / 2).unwrap()
    })
}
