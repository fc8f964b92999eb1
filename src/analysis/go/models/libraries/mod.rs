//! The models, one file for each library.

mod apiserver;
mod builder;
mod cache;
mod cert_controller;
mod client;
mod cobra;
mod control;
mod dynamic;
mod election;
mod events;
mod fallbacks;
mod flags;
mod gates;
mod informers;
mod kingpin;
mod manager;
mod objects;
mod outside;
mod owners;
mod reflection;
mod rest;
mod roles;
mod servers;
mod strings;
mod tags;
mod typed;
mod urfave;
mod wrangler;

use super::model::Model;

/// A method goes to the first model that knows it. They also conclude in this order, so those that say what kinds
/// are and where they are cached come before those that turn requests into calls.
pub const MODELS: &[Model] = &[
    servers::MODEL,
    objects::MODEL,
    reflection::MODEL,
    strings::MODEL,
    control::MODEL,
    // Settings.
    flags::MODEL,
    cobra::MODEL,
    kingpin::MODEL,
    urfave::MODEL,
    tags::MODEL,
    gates::MODEL,
    // client-go, and what is generated for it.
    wrangler::MODEL,
    dynamic::MODEL,
    informers::MODEL,
    typed::MODEL,
    rest::MODEL,
    // controller-runtime.
    manager::MODEL,
    cache::MODEL,
    client::MODEL,
    builder::MODEL,
    // What both have, and what is built on them.
    events::MODEL,
    election::MODEL,
    owners::MODEL,
    apiserver::MODEL,
    cert_controller::MODEL,
    fallbacks::MODEL,
    outside::MODEL,
    roles::MODEL,
];

/// What every model needs.
mod prelude {
    pub use crate::analysis::go::executable::{Kind, Type};
    pub use crate::analysis::go::flow::{Atom, Guard, Holder, Machine, Value, Words};
    pub use crate::analysis::go::models::model::Action::{Amend, Observe, Replace};
    pub use crate::analysis::go::models::model::{
        Call, Function, Invocation, Model, Pattern, group_and_name, interface,
    };
    pub use crate::analysis::go::models::request::{About, Request};
    pub use crate::analysis::go::models::summary::{At, Finding, Summary, UsesServer};
    pub(super) use crate::analysis::go::models::{metadata, packages};
    pub use crate::analysis::program::{Doubt, Operation, Setting, Text};
}
