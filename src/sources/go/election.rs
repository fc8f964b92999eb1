//! The leader election of controller-runtime's manager, and the flag that turns it on.

use tree_sitter::Node;

use super::file::{File, children, descendants};
use crate::analysis::program::is_true;
use crate::model::{Basis, Effect, Need, NeedScope, Origin, Provenance, SourceKind, Watching};
use crate::sources::framework;
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source};
use crate::workload::Value;

pub struct Election {
    origin: Origin,
    /// The Lease's name, if it is a literal.
    name: Option<String>,
    switch: Switch,
}

enum Switch {
    On,
    Flag { name: String, default: String },
    Unknown,
}

/// Each `LeaderElection:` among the options of a manager.
pub fn find(file: &File, root: Node) -> Vec<Election> {
    let mut elections = Vec::new();
    if !file.text.contains("LeaderElection:") {
        return elections;
    }
    for literal in descendants(root).filter(|node| node.kind() == "composite_literal") {
        let is_options = file.field(literal, "type").is_some_and(|ty| ty.ends_with(".Options"));
        let switch = match option(file, literal, "LeaderElection").filter(|_| is_options) {
            None | Some("false") => continue,
            Some("true") => Switch::On,
            Some(variable) => flag_of(file, root, variable).unwrap_or(Switch::Unknown),
        };
        let name = option(file, literal, "LeaderElectionID").and_then(unquoted);
        elections.push(Election { origin: file.origin(literal), name, switch });
    }
    elections
}

/// The expression that a struct's literal gives for a field.
fn option<'a>(file: &File<'a>, literal: Node, name: &str) -> Option<&'a str> {
    let mut elements = children(literal.child_by_field_name("body")?);
    let element =
        elements.find(|element| element.named_child(0).is_some_and(|key| file.source(key) == name))?;
    Some(file.source(children(element).next_back()?))
}

/// `flag.BoolVar(&variable, "name", default, usage)`
fn flag_of(file: &File, root: Node, variable: &str) -> Option<Switch> {
    descendants(root).find_map(|call| {
        file.field(call, "function").filter(|function| function.ends_with(".BoolVar"))?;
        let arguments = children(call.child_by_field_name("arguments")?).map(|node| file.source(node));
        match arguments.collect::<Vec<_>>()[..] {
            [pointer, name, default @ ("true" | "false"), _]
                if pointer.strip_prefix('&') == Some(variable) =>
            {
                Some(Switch::Flag { name: unquoted(name)?, default: default.into() })
            }
            _ => None,
        }
    })
}

fn unquoted(expression: &str) -> Option<String> {
    let text = expression.strip_prefix('"')?.strip_suffix('"')?;
    (!text.contains('"')).then(|| text.into())
}

impl Election {
    /// `None` if nothing shows it.
    fn is_on(&self, installation: &Installation) -> Option<bool> {
        let (name, default) = match &self.switch {
            Switch::On => return Some(true),
            Switch::Unknown => return None,
            Switch::Flag { name, default } => (name, default),
        };
        let settings = installation.settings(installation.default_container());
        let overridden = settings.overridden(name).map(|value| Value::Set(value.into()));
        let value = match overridden.or_else(|| settings.flag(name, true).pop()) {
            Some(Value::Set(value)) => value,
            None if installation.workload.is_some() => default.clone(),
            _ => return None,
        };
        Some(is_true(&value))
    }
}

impl Source for Election {
    fn collect(&self, installation: &Installation, _: &Watching) -> Collected {
        let mut provenance = Provenance {
            origin: Some(self.origin.clone()),
            effect: Some(Effect::Hangs),
            ..Provenance::new(SourceKind::GoSource, "leader election", Basis::Stated)
        };
        match self.is_on(installation) {
            Some(true) => {}
            Some(false) => return Collected::default(),
            None => provenance = provenance.optional().because("only if leader election is on"),
        }
        let lock = framework::lock(framework::leases(), self.name.clone());
        let events = framework::election_events(NeedScope::Own, &provenance);
        Collected { needs: vec![Need::new(lock, NeedScope::Own, provenance), events], ..Collected::default() }
    }
}
