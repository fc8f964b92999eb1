//! Which program a container runs, behind init processes, shells and scripts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::expansion::Environment;
use super::files::Files;
use super::layer::{base_name, normal};
use super::limits;
use super::manifest::Config;
use super::opened::Image;
use super::process::{Process, Step};
use super::shell::{self, absolute};

const MAX_WRAPPERS: usize = 10;

/// What a Pod's spec says of how a container starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub working_dir: Option<String>,
    /// A value that the kubelet works out is `$(NAME)`, which is passed on as it is.
    pub env: BTreeMap<String, String>,
    /// Where volumes hide the image's files.
    pub mounts: Vec<String>,
}

/// What a container's command comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Program {
    /// The caller knew it by its name, so it was not looked for.
    Named(String),
    /// A file that is not a shell script, by its path without links.
    File(String),
    /// Utilities such as `cp` and `sleep`, which never call the API server.
    Chores,
    /// A tool such as `kubectl`, whose requests depend on its arguments.
    ClusterTool(String),
    /// Why it is not known, as a clause. It holds no variable's value.
    Unknown(String),
}

/// What a command's first word leads to.
#[derive(Deserialize, Serialize)]
enum Target {
    Missing,
    /// Its path and its text.
    Script(String, String),
    File(String),
}

impl Launch {
    /// The container runtime's rule: `command` replaces both Entrypoint and Cmd, and `args` only Cmd.
    pub fn process(&self, config: &Config) -> Process {
        let mut entrypoint = config.entrypoint.clone().unwrap_or_default();
        if entrypoint == [""] {
            entrypoint.clear();
        }
        let words = match (&self.command[..], &self.args[..]) {
            ([], []) => [entrypoint, config.cmd.clone().unwrap_or_default()].concat(),
            ([], args) => [&entrypoint, args].concat(),
            (command, args) => [command, args].concat(),
        };
        let mut env: BTreeMap<_, _> =
            config.variables().map(|(name, value)| (name.into(), value.into())).collect();
        env.extend(self.env.clone());
        let folder = self.working_dir.as_ref().or(config.working_dir.as_ref());
        env.insert("PWD".into(), absolute("/", folder.map_or("", String::as_str)));
        let (words, env) = (
            words.into_iter().map(Into::into).collect(),
            Environment { values: env, ..Environment::default() },
        );
        Process { words, env, script: None, is_exact: true, also_runs: None }
    }

    pub fn is_mounted(&self, path: &str) -> bool {
        let path = normal(path);
        self.mounts.iter().any(|mount| format!("{path}/").starts_with(&format!("{}/", normal(mount))))
    }

    pub fn mounts_within(&self, folder: &str) -> bool {
        let folder = format!("{}/", normal(folder));
        self.mounts.iter().any(|mount| normal(mount).starts_with(&folder))
    }

    /// The process that a launcher starts, if its arguments name an executable of the image. A launcher is a
    /// program that prepares something, such as secrets, and then runs the rest of its command line.
    pub fn launched(&self, launcher: &Process, image: &mut Image) -> Result<Option<Process>, Error> {
        let words = launcher.texts().collect::<Vec<_>>();
        let is_operand = |at: &usize| !words[*at].starts_with('-') && !words[*at].contains(['=', ':']);
        let may_be_command = |at: &usize| {
            *at == 1 || ["--", "exec", "run"].contains(&words[at - 1]) || words[*at].contains('/')
        };
        for at in (1..words.len()).filter(is_operand).filter(may_be_command).take(MAX_WRAPPERS) {
            let process = Process { words: launcher.words[at..].to_vec(), ..launcher.clone() };
            let paths = process.candidates();
            let is_executable = |files: &mut Files| {
                for path in paths.iter().filter(|path| !self.is_mounted(path)) {
                    if files.file(path)?.is_some_and(|file| file.is_executable) {
                        return Ok(true);
                    }
                }
                Ok(false)
            };
            if image.remember(&("executable", &paths, &self.mounts), is_executable)? {
                return Ok(Some(process));
            }
        }
        Ok(None)
    }

    /// Follows a process to its program. It stops at a name that `is_known`, which saves
    /// downloading an interpreter only to find that it is one.
    pub fn follow(
        &self,
        mut process: Process,
        image: &mut Image,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<(Process, Program), Error> {
        for _ in 0..=MAX_WRAPPERS {
            if let Some(program) = self.advance(&mut process, image, &is_known)? {
                return Ok((process, program));
            }
        }
        Ok((
            process,
            Program::Unknown(format!(
                "its command passes through more than the limit of {MAX_WRAPPERS} shells and scripts"
            )),
        ))
    }

    /// Goes past one shell or script, or else says what the program is.
    fn advance(
        &self,
        process: &mut Process,
        image: &mut Image,
        is_known: &impl Fn(&str) -> bool,
    ) -> Result<Option<Program>, Error> {
        let unknown = |cause: String| Ok(Some(Program::Unknown(cause)));
        process.drop_wrappers();
        let Some(first) = process.words.first().cloned() else { return unknown("it has no command".into()) };
        let step = match base_name(&first.text) {
            name if is_known(name) => return Ok(Some(Program::Named(name.into()))),
            name if shell::is_cluster_tool(name) => return Ok(Some(Program::ClusterTool(name.into()))),
            _ if shell::is_chore(&first.text) => Step::Chores,
            _ if process.is_shell() => process.enter_shell()?,
            _ => {
                let paths = process.candidates();
                if paths.iter().all(|path| self.is_mounted(path)) {
                    return unknown(format!("{first} comes from a volume"));
                }
                match image.remember(&("target", &paths), |files| find(files, &paths))? {
                    Target::Missing => return unknown(format!("its command {first} is not in it")),
                    Target::File(path) if is_known(base_name(&path)) => {
                        return Ok(Some(Program::Named(base_name(&path).into())));
                    }
                    Target::File(path) => return Ok(Some(Program::File(path))),
                    Target::Script(path, text) => {
                        process.script.get_or_insert(path);
                        process.enter_script(&text)?
                    }
                }
            }
        };
        match step {
            Step::Entered => Ok(None),
            Step::Chores => Ok(Some(Program::Chores)),
            Step::Unclear => unknown(format!("{first} does not start one clear program")),
        }
    }
}

fn find(files: &mut Files, candidates: &[String]) -> Result<Target, Error> {
    for path in candidates {
        let Some(file) = files.file(path)? else { continue };
        if !file.is_executable && candidates.len() > 1 {
            continue;
        }
        if file.size <= limits::SCRIPT_BYTES {
            let bytes = files.read(&file, limits::SCRIPT_BYTES)?;
            if bytes.starts_with(b"#!") || path.ends_with(".sh") {
                return Ok(Target::Script(file.path, String::from_utf8_lossy(&bytes).into()));
            }
        }
        return Ok(Target::File(file.path));
    }
    Ok(Target::Missing)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use serde_json::json;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    /// The program and its arguments, or the error.
    fn followed(launch: Launch, entries: &[&str]) -> String {
        let config = json!({"Env": ["PATH=/first:/bin", "OPERATOR=/manager"], "WorkingDir": "/app"});
        let mut image = Image::of(config, entries);
        match launch.follow(launch.process(&image.config), &mut image, |name| name.starts_with("python")) {
            Ok((process, program)) => {
                format!("{program:?} {}", process.texts().skip(1).join(" ")).trim().into()
            }
            Err(error) => error.to_string(),
        }
    }

    fn run(command: &str, entries: &[&str]) -> String {
        followed(Launch { command: words(command), ..Launch::default() }, entries)
    }

    #[test]
    fn command_replaces_both_and_args_only_cmd() {
        let config = Config { entrypoint: Some(words("e")), cmd: Some(words("c")), ..Config::default() };
        let process = |command, args| {
            Launch { command: words(command), args: words(args), ..Launch::default() }
                .process(&config)
                .texts()
                .map(String::from)
                .collect_vec()
        };
        assert_eq!(process("", ""), ["e", "c"]);
        assert_eq!(process("", "a"), ["e", "a"]);
        assert_eq!(process("x", ""), ["x"]);
    }

    #[test]
    fn a_bare_name_is_looked_up_in_the_path_and_a_relative_one_in_the_working_folder() {
        let entries = ["bin/op=", "first/op -> /real", "real=", "app/op="];
        assert_eq!(run("op", &entries), r#"File("/real")"#);
        assert_eq!(run("./op", &entries), r#"File("/app/op")"#);
    }

    #[test]
    fn wrappers_are_passed_through() {
        for wrapper in [
            "/tini -g -p SIGTERM --",
            "dumb-init --rewrite 15:2",
            "/usr/bin/env -u A B=c",
            "gosu nobody",
            "/go-runner --log-file=/x",
            "tini -- sh -euo pipefail -c 'exec \"$0\" \"$@\"'",
        ] {
            assert_eq!(
                run(&format!("{wrapper} /manager -x"), &["manager="]),
                r#"File("/manager") -x"#,
                "{wrapper}"
            );
        }
        assert_eq!(run("dlv exec --headless -- /manager -- -x", &["manager="]), r#"File("/manager") -x"#);
    }

    #[test]
    fn a_script_leads_to_its_program() {
        let entries = ["bin/start=#!/usr/bin/env bash\nexec $OPERATOR --own \"$@\"", "manager="];
        assert_eq!(run("start -x", &entries), r#"File("/manager") --own -x"#);
        assert_eq!(run("sh /bin/start", &entries), r#"File("/manager") --own"#);
    }

    #[test]
    fn a_script_in_another_language_leads_to_its_interpreter() {
        assert_eq!(run("/kopf run", &["kopf=#!/usr/bin/env python3\n"]), r#"Named("python3") /kopf run"#);
    }

    #[test]
    fn branches_must_end_in_one_program() {
        let branches = |a: &str, b: &str| {
            run(
                "/start /manager",
                &[&format!("start=#!/bin/sh\nif x; then exec {a}; else exec {b}; fi"), "manager="],
            )
        };
        assert_eq!(branches("tini -- \"$@\"", "\"$@\""), r#"File("/manager")"#);
        assert!(branches("/manager", "/other").contains("one clear program"));
    }

    #[test]
    fn utilities_and_cluster_tools_are_not_looked_for() {
        assert_eq!(run("sleep", &[]), "Chores");
        assert_eq!(run("/app/install", &["app/install="]), r#"File("/app/install")"#);
        assert!(run("sh -c 'chown 1 /data'", &[]).starts_with("Chores"));
        assert_eq!(run("sh -c 'kubectl wait'", &[]), r#"ClusterTool("kubectl") wait"#);
    }

    #[test]
    fn a_script_that_runs_itself_ends() {
        assert!(run("/a", &["a=#!/bin/sh\nexec /a"]).contains("limit of 10 shells and scripts"));
    }

    #[test]
    fn no_message_holds_a_value() {
        let scripts = [
            "exec $V",
            "exec /opt/$V/op",
            "A=$V; exec tini -- \"$A\"",
            "exec /mnt/$V",
            "exec env A=$V",
            "/bin/$V/hook; exec /missing",
            "cd $V; exec sh start",
            "exec sh $V",
            "exec sh -c \"$V\"",
            "exec sh -c \"/x/$V; exec /missing\"",
            "exec /pass $V",
            "exec /first \"$V\"",
            "exec /missing \"$V",
        ];
        let entries = ["pass=#!/bin/sh\nexec \"$@\"", "first=#!/bin/sh\nexec $1"];
        for script in scripts {
            for value in
                ["hunter2", "it's /hunter2", "a\n/hunter2", "hunter2=x; exec $hunter2", "/hunter2/sh"]
            {
                let launch = Launch {
                    command: vec!["sh".into(), "-c".into(), script.into()],
                    env: [("V".into(), value.into())].into(),
                    mounts: vec!["/mnt".into()],
                    ..Launch::default()
                };
                let (process, program) = launch
                    .follow(launch.process(&Config::default()), &mut Image::of(json!({}), &entries), |_| {
                        false
                    })
                    .unwrap();
                let told = format!("{program:?} {}", process.also_runs.unwrap_or_default());
                assert!(!told.contains("hunter2"), "{script} with {value}: {told}");
            }
        }
        assert!(run("sh -c 'exec $OPERATOR'", &[]).contains("its command <from $OPERATOR> is not in it"));
    }

    #[test]
    fn a_volume_hides_the_images_program() {
        let launch =
            |mount: &str| Launch { command: words("/bin/op"), mounts: words(mount), ..Launch::default() };
        assert!(followed(launch("/bin/"), &["bin/op="]).contains("comes from a volume"));
        assert_eq!(followed(launch("/bi"), &["bin/op="]), r#"File("/bin/op")"#);
    }
}
