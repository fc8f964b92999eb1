//! What a pod template says about an operator: its account, its version and its settings.

mod image;
mod nodes;
mod object;
mod pod;
mod read;
mod reference;
mod settings;
mod token;

pub use image::{GoModule, Image, parse_version};
pub use object::{JOB_LABEL, Workload};
pub use pod::{ConfigMaps, Container, PodTemplate, Reference, Startup};
pub use read::SettingsRead;
pub use reference::WorkloadRef;
pub use settings::{Settings, Value};
pub use token::Token;
