//! What one container runs of its image.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{AcquireError, Semaphore, SemaphorePermit};
use tokio::task::coop;

use super::advice::OTHER_SOURCES;
use super::java::{self, Start};
use super::sdk::{self, Base};
use crate::analysis::go::{self, Unreadable};
use crate::analysis::program;
use crate::image::{Digest, Error, Files, Image, Launch, Process, Program, limits};
use crate::workload::{Container, GoModule, Startup};

/// Interpreters, each without the version that may end its name, and their languages.
const INTERPRETERS: [(&str, &str); 10] = [
    ("python", "Python"),
    ("java", "Java"),
    (java::RUN_JAVA, "Java"),
    ("node", "JavaScript"),
    ("deno", "JavaScript"),
    ("ruby", "Ruby"),
    ("bundle", "Ruby"),
    ("dotnet", ".NET"),
    ("perl", "Perl"),
    ("php", "PHP"),
];

/// A hash of the reader's source, so that a result which an older reader left in the cache is not used.
pub(super) const READER: &str = env!("READER_HASH");

/// Small programs are analysed side by side, and a large one alone, so that together they fit in memory.
static TURNS: Semaphore = Semaphore::const_new(limits::AT_ONCE);

pub type Reading = Result<Arc<Contents>, Error>;

pub struct Contents {
    pub digest: Digest,
    /// What the Pods run, if that could not be had and this is what the tag names instead.
    pub stands_in_for: Option<Digest>,
    pub startup: Startup,
    pub code: Code,
    /// Another program that its start-up script runs.
    pub also_runs: Option<String>,
}

pub enum Code {
    Go(Arc<program::Program>),
    Java(Arc<program::Program>),
    Sdk(sdk::Operator),
    /// It never calls the API server.
    Chores,
    /// Why it is not read, and what to give instead.
    Unread(String),
}

/// How the Pod starts a container.
pub fn launch(container: &Container) -> Launch {
    let variables = container.env.iter().map(|var| match var.value_from {
        Some(_) => (var.name.clone(), format!("$({})", var.name)),
        None => (var.name.clone(), var.value.clone()),
    });
    Launch {
        command: container.command.clone(),
        args: container.args.clone(),
        working_dir: container.working_dir.clone(),
        env: variables.collect(),
        mounts: container.volume_mounts.iter().map(|mount| mount.mount_path.clone()).collect(),
    }
}

/// A fault of the plugin's own costs the image that it was reading, and not the run.
pub fn catching_panics<T>(read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or(Err(Error::Panicked))
}

pub fn read(image: &mut Image, launch: &Launch) -> Reading {
    let given = launch.process(&image.config);
    let (mut process, mut code, mut is_followed) = run(given.clone(), image, launch)?;
    if matches!(&code, Code::Go(program) if !program.makes_requests())
        && let Some(launched) = launch.launched(&process, image)?
    {
        let next = run(launched, image, launch)?;
        let is_itself = matches!((&code, &next.1), (Code::Go(one), Code::Go(other)) if one == other);
        if !is_itself && !matches!(next.1, Code::Chores) {
            (process, code, is_followed) = next;
        }
    }
    let changed = process.env.values.iter().filter(|(name, value)| given.env.get(name) != Some(value));
    let changed = changed.map(|(name, _)| name).chain(&process.env.uncertain);
    let module = match &code {
        Code::Go(program) => program.module.as_ref().map(|(path, version)| GoModule::new(path, version)),
        _ => None,
    };
    let startup = Startup {
        module,
        defaults: image.config.variables().map(|(name, value)| (name.into(), value.into())).collect(),
        scripted_variables: changed.cloned().collect(),
        clears_variables: process.env.is_cleared,
        has_scripted_flags: !process.is_exact,
        words: if is_followed && process.is_exact { &process } else { &given }
            .texts()
            .map(Into::into)
            .collect(),
    };
    let (digest, stands_in_for) = (image.digest.clone(), image.stands_in_for.clone());
    let also_runs = process.also_runs.map(|program| program.to_string());
    Ok(Arc::new(Contents { digest, stands_in_for, startup, code, also_runs }))
}

/// Follows a process to its program, and reads that. Also tells whether the way led to a program.
fn run(start: Process, image: &mut Image, launch: &Launch) -> Result<(Process, Code, bool), Error> {
    let is_interpreter = |name: &str| language(name).is_some();
    let is_known = |name: &str| is_interpreter(name) || Base::of_program(name).is_some();
    let (mut process, mut program) = launch.follow(start.clone(), image, is_known)?;
    if let Program::Named(name) = &program
        && let Some(base) = Base::of_program(name)
    {
        if let Some(code) = sdk_code(base, image, launch, &process)? {
            return Ok((process, code, true));
        }
        // Other programs have had the names of the SDK's.
        (process, program) = launch.follow(start, image, is_interpreter)?;
    }
    if matches!(&program, Program::Named(name) if language(name) == Some("Java")) {
        let code = java_code(image, launch, &process)?;
        return Ok((process, code, true));
    }
    let is_followed = !matches!(program, Program::Unknown(_) | Program::Chores);
    Ok((process, code(image, program)?, is_followed))
}

/// `None` if the image has no watches file.
fn sdk_code(
    base: Base,
    image: &mut Image,
    launch: &Launch,
    process: &Process,
) -> Result<Option<Code>, Error> {
    match sdk::read(base, image, launch, process) {
        Ok(operator) => Ok(operator.map(Code::Sdk)),
        Err(Error::Unsuitable(cause)) => Ok(Some(Code::Unread(explained(&cause)))),
        Err(error) => Err(error),
    }
}

fn java_code(image: &mut Image, launch: &Launch, process: &Process) -> Result<Code, Error> {
    let text = |path: &str| {
        image.remember(&("text", path), |files| {
            Ok(files.small(path)?.map(|it| String::from_utf8_lossy(&it).into()))
        })
    };
    let start = match process.texts().next() {
        Some(script) if script.ends_with(java::RUN_JAVA) => Start::of_run_java(process),
        _ => Start::of_command(&java::words(process, text)?, process),
    };
    let program = match start {
        Ok(start) if start.is_mounted(launch) => Err("a volume holds some of its class path".into()),
        Ok(start) => image.remember(&("java", READER, &start), |files| {
            let _turns = take_turns(true);
            start.read(files)
        })?,
        Err(cause) => Err(cause),
    };
    Ok(match program {
        // It may well call the API server in a way that is not read.
        Ok(program) if !program.makes_requests() && program.losses.is_empty() => {
            Code::Unread(explained("no call through fabric8 was found in it"))
        }
        Ok(program) => Code::Java(Arc::new(program)),
        Err(cause) => Code::Unread(explained(&format!("it runs Java, and {cause}"))),
    })
}

fn take_turns(is_large: bool) -> Result<SemaphorePermit<'static>, AcquireError> {
    let turns = TURNS.acquire_many(if is_large { limits::AT_ONCE as u32 } else { 1 });
    // An archive is read on the runtime's own thread, which cannot be yielded to from here.
    futures::executor::block_on(coop::unconstrained(turns))
}

fn code(image: &mut Image, program: Program) -> Result<Code, Error> {
    let cause = match program {
        Program::File(path) => {
            return match image.remember(&("go", READER, &path), |files| analyse(files, &path))? {
                Ok(program) => Ok(Code::Go(Arc::new(program))),
                Err(explanation) => Ok(Code::Unread(explanation)),
            };
        }
        Program::Chores => return Ok(Code::Chores),
        Program::Named(name) => format!("its language, {}, is not read", language(&name).unwrap_or(&name)),
        Program::ClusterTool(name) => format!("it runs {name}, whose commands are not read"),
        Program::Unknown(cause) => cause,
    };
    Ok(Code::Unread(explained(&cause)))
}

/// Why a file is no readable Go program is an answer too, so that it is not fetched again.
fn analyse(files: &mut Files, path: &str) -> Result<Result<program::Program, String>, Error> {
    let file = files.file(path)?.ok_or_else(|| Error::Damaged(format!("{path} is missing from it")))?;
    let is_large = file.size > limits::SMALL_PROGRAM_BYTES && file.size <= limits::PROGRAM_BYTES;
    let _turns = take_turns(is_large);
    let bytes = files.read(&file, limits::PROGRAM_BYTES)?;
    if file.size > limits::SCRIPT_BYTES && (bytes.starts_with(b"#!") || path.ends_with(".sh")) {
        return Err(limits::too_large(&format!("the script {path}"), limits::SCRIPT_BYTES));
    }
    Ok(go::read(&bytes).map_err(|error| match error {
        Unreadable::NotGo => explained(&format!("{path} is not a Go program, and its language is not read")),
        error => format!("{path}: {error}."),
    }))
}

fn explained(cause: &str) -> String {
    format!("{cause}. {OTHER_SOURCES}")
}

fn language(program: &str) -> Option<&'static str> {
    let name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.iter().find(|(interpreter, _)| *interpreter == name).map(|(_, language)| *language)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_past_the_limit_is_not_taken_for_a_program() {
        let script = format!("start=#!/bin/sh{}", "\n".repeat(limits::SCRIPT_BYTES as usize));
        let mut image = Image::of(serde_json::json!({"Entrypoint": ["/start"]}), &[&script]);
        let error = read(&mut image, &Launch::default()).err().unwrap();
        assert_eq!(error.to_string(), "the script /start is larger than the limit of 64 KiB");
    }
}
