//! What calls into Kubernetes' client libraries mean. The models note facts, and the summary reads them.

mod cert_controller;
mod client_go;
mod controller_runtime;
mod dispatch;
mod facts;
mod framework;
mod namespaces;
mod objects;
mod packages;
mod settings;
mod summary;
mod targets;

use std::rc::Rc;

use super::executable::Executable;
use super::flow::{self, Machine};
use super::program::Program;
use super::unreadable::Unreadable;

use facts::Models;
use packages::{Packages, TypeIndex};
use summary::Summary;

pub fn analyse(executable: &Executable) -> Result<Program, Unreadable> {
    // An obfuscator renames the program's own functions, and must leave the runtime's.
    executable.function_named("main.main").ok_or(Unreadable::Obfuscated)?;
    let index = Rc::new(TypeIndex::new(executable));
    let mut packages = Packages::new(executable, index.clone());
    let starts = packages.starts();
    let mut machine = Machine::new(executable, Box::new(packages));
    let mut models = Models::new(index);

    let graph = flow::explore(&mut machine, &mut models, &starts);
    models.program.is_cut_short = machine.is_exhausted();
    models.guard_subcommands(&mut machine);
    models.read_gate_defaults(&mut machine);
    let reach = graph.reach(&mut machine);

    let mut program = std::mem::take(&mut models.program);
    let mut summary = Summary::new(&models, &mut machine, reach);
    summary.read_requests();
    summary.read_framework(&mut program);
    program.calls = summary.into_calls();

    Ok(program)
}
