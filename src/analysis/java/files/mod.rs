//! Jars and class files, as the plain data that the rest of the reader works on.

mod class;
mod class_path;
mod classes;
mod code;
mod decode;
mod jar;
mod names;
mod signature;
mod unreadable;

pub use class::{Annotation, Method};
pub use class_path::ClassPath;
pub use classes::{Classes, MethodId};
pub use code::{Call, Code, Dispatch, Field, Op};
pub use jar::{MAX_JAR_BYTES, Manifest, is_jar};
pub use names::{ClassId, Origin, Type, package_of, simple_name};
pub use signature::classes_in;
pub use unreadable::Unreadable;
