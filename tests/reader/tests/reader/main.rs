//! The reader on the programs of `tests/operators`, which state their own results.

mod audits;
mod damaged;
mod java;
mod wants;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

fn root(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The bytes of a binary. `build` holds the arguments of `scripts/build-operator`.
fn compile(build: &str) -> Vec<u8> {
    std::fs::read(script("build-operator", build)).unwrap()
}

/// The path that a script prints.
fn script(name: &str, arguments: &str) -> PathBuf {
    // Two tests may ask for one file, and a compiler is installed on first use.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let output = Command::new(root("scripts").join(name)).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Each line of a build's own source, with its place such as `main.go:12`.
fn source_lines(build: &str) -> Vec<(String, String)> {
    let folder = root("tests/operators").join(build.split(' ').next().unwrap());
    let mut lines = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "go") {
            let (name, text) = (path.file_name().unwrap().display(), std::fs::read_to_string(&path).unwrap());
            lines.extend(
                text.lines().zip(1..).map(|(line, number)| (format!("{name}:{number}"), line.into())),
            );
        }
    }
    lines
}
