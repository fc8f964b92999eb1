//! The Go programs of `tests/operators`, each compiled when it is first asked for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

/// The path of a binary. `build` holds the arguments of `scripts/build-operator`.
pub fn operator(build: &str) -> String {
    built("scripts/build-operator", build)
}

/// The folder with the Java operator's jar and its libraries.
pub fn java_operator() -> PathBuf {
    built("scripts/build-java-operator", "5").into()
}

fn built(script: &str, build: &str) -> String {
    static BUILT: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let mut command = Command::new(super::root(script));
        let output = command.args(build.split(' ')).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{build} does not compile");
        String::from_utf8(output.stdout).unwrap().trim().into()
    };
    BUILT.lock().unwrap().entry(build.into()).or_insert_with(compile).clone()
}
