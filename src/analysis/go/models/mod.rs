//! What calls into libraries mean.
//!
//! A library's code is not followed. Its [model](model::Model), one file of `libraries/`, stands in for it while
//! the program is interpreted, and leaves notes. Once the heap has settled, the [summary](summary::Summary) reads
//! the notes that the program gets to, and turns them into a [`Program`].

mod configuration;
mod dispatch;
mod interfaces;
mod libraries;
mod metadata;
mod model;
mod packages;
mod paths;
mod places;
mod policy;
mod request;
mod summary;
mod targets;

use std::rc::Rc;

use super::executable::{Executable, TypeIndex};
use super::flow::{Graph, Interpreter, Machine, Reach};
use super::unreadable::Unreadable;
use crate::analysis::program::Program;

use configuration::Configurations;
use dispatch::Models;
use libraries::MODELS;
use packages::is_in_main_module;
use policy::Packages;
use summary::Summary;

/// A program that has been interpreted until nothing changes any more.
pub struct Analysis<'a> {
    pub interpreter: Interpreter<'a>,
    pub graph: Graph,
    pub reach: Reach,
    configurations: Rc<Configurations<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn run(executable: &'a Executable<'a>) -> Result<Self, Unreadable> {
        // An obfuscator renames the program's own functions, and must leave the runtime's.
        executable.function_named("main.main").ok_or(Unreadable::Obfuscated)?;
        let index = Rc::new(TypeIndex::new(executable.types()));
        let own = Vec::from_iter(index.all().filter(|ty| is_in_main_module(executable, ty.package())));
        let configurations = Rc::new(Configurations::find(&own));
        let mut packages = Packages::new(executable, index.clone(), configurations.clone(), MODELS);
        let starts = packages.starts();
        let machine = Machine::new(executable, index, Box::new(packages));

        let mut interpreter = Interpreter::new(machine, Box::new(Models::new(MODELS)));
        let roots = interpreter.explore(&starts);
        for model in MODELS {
            (model.settled)(&mut interpreter.machine);
        }
        let graph = interpreter.graph(roots);
        let reach = graph.reach(&mut interpreter.machine);
        Ok(Self { interpreter, graph, reach, configurations })
    }

    pub fn summarise(&mut self) -> Program {
        let tolerated = MODELS.iter().flat_map(|model| model.tolerated).copied().collect();
        let mut summary = Summary::new(&mut self.interpreter.machine, &self.graph, &self.reach, tolerated);
        for model in MODELS {
            (model.conclude)(&mut summary);
        }
        Program { configurations: self.configurations.describe(), ..summary.into_program() }
    }
}
