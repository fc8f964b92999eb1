//! The Helm and Ansible operators of the Operator SDK.
//!
//! `watches` reads an image into steps, with `helm` or `ansible`. Both find `objects` in the lines
//! that `template` leaves of a file, within one `budget`. `needs` turns the steps into needs.

mod ansible;
mod budget;
mod expression;
mod helm;
mod loops;
mod needs;
mod objects;
mod place;
mod step;
mod tasks;
mod template;
mod text;
mod watches;

pub use needs::Operator;
pub use step::Watch;
pub use watches::{Base, read};
