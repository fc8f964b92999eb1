//! The Helm and Ansible operators of the Operator SDK.
//!
//! `watches` reads an image: into steps with `ansible`, or into a `chart`, whose steps `helm` works out for the
//! `values` of its `releases`. Both find `objects` in the lines that `template` leaves of a file, within one
//! `budget`. `needs` turns the steps into needs.

mod ansible;
mod budget;
mod chart;
mod definitions;
mod expression;
mod helm;
mod loops;
mod modules;
mod needs;
mod objects;
mod operator;
mod place;
mod releases;
mod step;
mod tasks;
mod template;
mod text;
mod values;
mod watches;

pub use operator::{Base, Operator, Watch};
pub use watches::read;
