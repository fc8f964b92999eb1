//! What one container runs of its image.

use std::sync::Arc;

use super::sdk::{self, Base, Watch};
use crate::image::{Digest, Error, Image, Launch, Process, Program};
use crate::workload::{Container, Startup};

/// Interpreters, each without the version that may end its name, and their languages.
const INTERPRETERS: [(&str, &str); 9] = [
    ("python", "Python"),
    ("java", "Java"),
    ("node", "JavaScript"),
    ("deno", "JavaScript"),
    ("ruby", "Ruby"),
    ("bundle", "Ruby"),
    ("dotnet", ".NET"),
    ("perl", "Perl"),
    ("php", "PHP"),
];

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
    Sdk(Base, Vec<Watch>),
    /// It never calls the API server.
    Chores,
    /// Why it is not read, as a clause.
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

pub fn read(image: &mut Image, launch: &Launch) -> Reading {
    let is_known = |name: &str| Base::of_program(name).is_some() || language(name).is_some();
    let (process, program) = launch.follow(image, is_known)?;
    let is_followed = !matches!(program, Program::Unknown(_) | Program::Chores);
    let code = match code(image, launch, &process, program) {
        Err(Error::Unsuitable(cause)) => Code::Unread(cause),
        code => code?,
    };
    let given = launch.process(&image.config);
    let changed = process.env.iter().filter(|(name, value)| given.env.get(*name) != Some(value));
    let startup = Startup {
        defaults: image.config.variables().map(|(name, value)| (name.into(), value.into())).collect(),
        scripted_variables: changed.map(|(name, _)| name.clone()).collect(),
        has_scripted_flags: !process.is_exact,
        words: if is_followed && process.is_exact { process.words } else { given.words },
    };
    let (digest, stands_in_for) = (image.digest.clone(), image.stands_in_for.clone());
    Ok(Arc::new(Contents { digest, stands_in_for, startup, code, also_runs: process.also_runs }))
}

fn code(image: &mut Image, launch: &Launch, process: &Process, program: Program) -> Result<Code, Error> {
    Ok(match program {
        Program::Named(name) => match Base::of_program(&name) {
            Some(base) => match sdk::read(base, image, launch, process)? {
                Some(watches) => Code::Sdk(base, watches),
                None => Code::Unread(format!("it runs {name}, but has no watches file")),
            },
            None => Code::Unread(format!("its language, {}, is not read", language(&name).unwrap_or(&name))),
        },
        Program::File(path) => Code::Unread(format!("{path} is not read")),
        Program::Chores => Code::Chores,
        Program::ClusterTool(name) => Code::Unread(format!("it runs {name}, whose commands are not read")),
        Program::Unknown(cause) => Code::Unread(cause),
    })
}

fn language(program: &str) -> Option<&'static str> {
    let name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.iter().find(|(interpreter, _)| *interpreter == name).map(|(_, language)| *language)
}
