//! Finds the calls to the API server in the jars of a Java program. It needs no JVM.
//!
//! | Folder | Its one job |
//! |---|---|
//! | `files/` | Keep the classes that matter of a class path, and decode each when it is asked for |
//! | `flow/` | Work out what each variable may hold at each call |
//! | `libraries/` | Say what calls into fabric8 and the Java Operator SDK mean |
//!
//! docs/maintainers/java-reader.md explains the method.

mod files;
mod flow;
mod libraries;

pub use files::{ClassPath, MAX_JAR_BYTES, Manifest, Unreadable, is_jar};
pub use libraries::{ALL_NAMESPACES, CURRENT_NAMESPACE};

use super::program::Program;

/// Without a main class, each one that the program has is a start.
pub fn read(class_path: &ClassPath, main: Option<&str>) -> Result<Program, Unreadable> {
    if let Some(cause) = class_path.without_fabric8() {
        return Err(cause);
    }
    let mut machine = flow::Machine::new(files::Classes::new(class_path), libraries::MODELS);
    machine.run(main.map(|name| name.replace('.', "/")).as_deref())?;
    Ok(libraries::summarise(&mut machine))
}
