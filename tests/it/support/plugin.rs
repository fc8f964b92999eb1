//! Runs the executable, away from the user's own kubeconfig.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubectl-rbac_probe");

/// A report says when it was made. With that fixed, two can be compared.
static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z").unwrap());

pub struct Plugin(Command);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// With no cluster configured. `arguments` are split as a shell would.
pub fn plugin(arguments: &str) -> Plugin {
    Plugin::of(BINARY, arguments)
}

impl Plugin {
    /// Any program, with the plugin and nothing of the user's on its PATH and in its HOME.
    pub fn of(program: impl AsRef<OsStr>, arguments: &str) -> Self {
        let mut command = Command::new(program);
        let path =
            format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.args(shlex::split(arguments).unwrap()).current_dir(super::root("")).env_clear();
        command
            .env("PATH", path)
            .env("HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("KUBECONFIG", "/dev/null")
            // Manifests name real registries. See `pulling`.
            .env("RBAC_PROBE_PULL", "never")
            .env("LANG", "C.UTF-8");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(command)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// With the default of `--pull`, and this home for credentials and the cache. Every image that
    /// the run can meet must be on loopback.
    pub fn pulling(mut self, home: impl AsRef<Path>) -> Self {
        self.0.env_remove("RBAC_PROBE_PULL").env("HOME", home.as_ref());
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.0.current_dir(dir);
        self
    }

    pub fn stdin(mut self, content: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(content.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.0.stdin(file);
        self
    }

    pub fn spawn(mut self) -> Child {
        self.0.spawn().unwrap()
    }

    pub fn run(self) -> Output {
        Output::of(self.spawn())
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let line = format!("{:?}", self.0.get_args().collect_vec());
        let output = self.run();
        assert_eq!(output.code, code, "{line:.500}\n{:.6000}\n{}", output.stdout, output.stderr);
        output
    }
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: TIME.replace_all(&text(&output.stdout), "2027-01-05T02:00:00Z").into_owned(),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The checks of a JSON report that are not context and have this result, each as
    /// `VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAME] @[NAMESPACE]`.
    #[track_caller]
    pub fn checks(&self, result: &str) -> Vec<String> {
        self.lines(|check| check["level"] != "context" && check["result"] == result, false)
    }

    /// The required checks that are forbidden, each followed by its cause.
    #[track_caller]
    pub fn gaps(&self) -> Vec<String> {
        self.lines(|check| check["level"] == "required" && check["result"] == "forbidden", true)
    }

    fn lines(&self, is_wanted: impl Fn(&Value) -> bool, with_cause: bool) -> Vec<String> {
        let line = |check: &Value| {
            let part = |lead: &str, value: &Value| {
                value.as_str().filter(|text| !text.is_empty()).map(|text| format!("{lead}{text}"))
            };
            let access = [
                ("", "verb"),
                (" ", "resource"),
                (".", "group"),
                ("/", "subresource"),
                (" ", "name"),
                (" ", "path"),
            ];
            let access: String = access.iter().filter_map(|(lead, key)| part(lead, &check[key])).collect();
            let cause = part(" ", &check["cause"]["code"]).filter(|_| with_cause);
            format!("{access} @{}{}", check["namespace"].as_str().unwrap(), cause.unwrap_or_default())
        };
        self.json()["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| is_wanted(check))
            .map(line)
            .sorted()
            .collect()
    }

    /// The codes of a JSON report's findings.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["code"].as_str().unwrap().into())
            .collect()
    }

    /// The kinds of a JSON report's omissions.
    #[track_caller]
    pub fn omissions(&self) -> Vec<String> {
        let report = self.json();
        report["omissions"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap().into()).collect()
    }

    /// Asserts that stdout or stderr has this text, wherever its lines are wrapped.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let all = [&self.stdout, &self.stderr].iter().flat_map(|stream| stream.split_whitespace()).join(" ");
        assert!(all.contains(text), "no {text:?} in\n{:.6000}\n{}", self.stdout, self.stderr);
        self
    }
}
