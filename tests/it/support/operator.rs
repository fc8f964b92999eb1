//! The Go programs of `tests/operators`, each compiled when it is first asked for.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::Mutex;

/// The path of a binary. `build` holds the arguments of `scripts/build-operator`.
pub fn operator(build: &str) -> String {
    static BUILT: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let mut command = Command::new(super::root("scripts/build-operator"));
        let output = command.args(build.split(' ')).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{build} does not compile");
        String::from_utf8(output.stdout).unwrap().trim().into()
    };
    BUILT.lock().unwrap().entry(build.into()).or_insert_with(compile).clone()
}
