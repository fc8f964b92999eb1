//! The needs of one start of a program, while they are gathered.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::scopes::{Settled, watches_alike};
use super::startup::{Reached, Startup};
use crate::analysis::program::{self, Doubt, Place, Source, Target, Text, When};
use crate::model::text::list;
use crate::model::{
    Basis, CallPath, CallStep, Entry, Need, NeedScope, NeededBy, Omission, Origin, Provenance, Requirement,
    SourceKind, Watching,
};
use crate::sources::certainty::Certainty;
use crate::sources::installation::Installation;
use crate::sources::source::Collected;

/// How many places in the code are kept for one need.
const MAX_PLACES: usize = 3;

pub struct Needs<'a> {
    pub startup: &'a Startup<'a>,
    pub installation: &'a Installation<'a>,
    watches_alike: bool,
    needs: Vec<Need>,
    pub omissions: Vec<Omission>,
    /// The kinds whose group is not known, and that no group serves.
    pub unknown_kinds: BTreeSet<&'a Target>,
    unreached: BTreeSet<&'a When>,
}

/// Whether something is done, and the reason if that is not sure.
#[derive(Clone)]
pub struct Chance {
    pub certainty: Certainty,
    why: String,
}

/// The scope of a request.
pub struct Whereabouts {
    pub scope: NeedScope,
    /// The code does not show the namespace, so the scope is the widest that it could be.
    pub is_open: bool,
    pub chance: Chance,
}

impl Chance {
    pub const SURE: Self = Self { certainty: Certainty::On, why: String::new() };

    pub fn undecided(why: impl Into<String>) -> Self {
        Self { certainty: Certainty::Unknown, why: why.into() }
    }

    pub fn optional(why: &str) -> Self {
        Self { certainty: Certainty::Off, why: why.into() }
    }

    /// The weaker of the two.
    pub fn and(&self, other: &Self) -> Self {
        if other.certainty < self.certainty { other.clone() } else { self.clone() }
    }

    pub fn weigh(&self, provenance: Provenance) -> Provenance {
        let reason = provenance.reason.clone().unwrap_or_default();
        match self.certainty {
            Certainty::Off => provenance.optional().because(format!("{reason} ({})", self.why)),
            certainty => certainty.weigh(provenance, &self.why),
        }
    }
}

impl<'a> Needs<'a> {
    pub fn of(startup: &'a Startup<'a>, installation: &'a Installation<'a>) -> Collected {
        let (needs, omissions, unknown_kinds, unreached) = Default::default();
        let watches_alike = watches_alike(startup, installation.discovery);
        let mut this =
            Self { startup, installation, watches_alike, needs, omissions, unknown_kinds, unreached };
        let premise = &startup.program.premise;
        if startup.reaches(premise) == Reached::No && !startup.could_reach(premise) {
            this.unreached.insert(premise);
        } else {
            this.add_calls();
            this.add_elections();
            this.add_grants();
            this.add_losses();
        }
        let notes = this.notes();
        Collected { needs: fewest(this.needs), omissions: this.omissions, notes, ..Collected::default() }
    }

    /// `None` if this start does not get there.
    pub fn chance(&mut self, source: &'a Source) -> Option<Chance> {
        let of_settings = match self.startup.reaches(&source.when) {
            Reached::Yes => Chance::SURE,
            Reached::Undecided(why) => Chance::undecided(why),
            Reached::No if self.startup.could_reach(&source.when) => {
                Chance::optional(&format!("it depends on {}", list(source.when.settings(), 3)))
            }
            Reached::No => {
                self.unreached.insert(&source.when);
                return None;
            }
        };
        let of_doubt = match source.doubt {
            None => Chance::SURE,
            Some(Doubt::GuessedType) => Chance::undecided("the type of its client is a guess"),
            Some(Doubt::NoCaller) => Chance::undecided("that code can be called, but no call of it was seen"),
            Some(Doubt::UnknownClient) => Chance::undecided("its client may or may not read from a cache"),
            Some(Doubt::Sometimes) => Chance::undecided("a library asks for it only in some cases"),
            Some(Doubt::ForScrapes) => Chance::optional("only scrapes of its metrics fail"),
            Some(Doubt::Tolerated) => Chance::optional("it goes on if that is refused"),
        };
        Some(of_settings.and(&of_doubt))
    }

    /// Each scope that a request may have. Only one for a collection can span all namespaces.
    pub fn whereabouts(&self, namespace: &Text, can_span: bool) -> Vec<Whereabouts> {
        let at = |scope, is_open| Whereabouts { scope, is_open, chance: Chance::SURE };
        // A flag of this run that says what is watched outranks the workload's settings.
        if can_span && self.installation.overrides.watch.is_some() && !namespace.is_fixed() {
            return vec![at(NeedScope::Watched, *namespace != Text::Watched)];
        }
        let mut choices = self.startup.settle(namespace);
        if !can_span {
            // The API server refuses a request for one object that has no namespace, so none is made.
            choices.all.retain(|settled| settled.namespaces(&self.startup.own) != Some(Watching::All));
            choices.is_open &= choices.all.len() > 1;
        }
        let mut all = Vec::new();
        for settled in &choices.all {
            all.push(match (settled, settled.namespaces(&self.startup.own)) {
                (Settled::Watched, _) => at(NeedScope::Watched, choices.is_open || !self.watches_alike),
                (Settled::OwnNamespace, _) => at(NeedScope::Own, choices.is_open),
                (_, Some(Watching::Listed(names))) => at(NeedScope::Namespaces(names), choices.is_open),
                (_, Some(Watching::All)) => at(NeedScope::Cluster, choices.is_open),
                (_, Some(Watching::Unknown(why))) => {
                    Whereabouts { chance: Chance::undecided(why), ..at(NeedScope::Cluster, true) }
                }
                (_, None) => at(NeedScope::Watched, true),
            });
        }
        if all.is_empty() {
            all.push(at(NeedScope::Watched, true));
        }
        all
    }

    /// `what` is what the code does there, such as `get of Secret`.
    pub fn provenance(&self, source: &Source, by: impl Into<NeededBy>, what: &str) -> Provenance {
        let step = |frame: &program::Frame| CallStep {
            function: frame.function.clone(),
            file: frame.place.path(),
            line: frame.place.line.into(),
        };
        let (entry, kind) = match &source.entry {
            program::Entry::Startup => (Entry::StartUp, None),
            program::Entry::Reconcile(kind) => (Entry::Reconcile, kind.clone()),
            program::Entry::Other => (Entry::Other, None),
        };
        let steps = self.startup.program.path(source.frame).into_iter().map(step).collect();
        let provenance =
            Provenance::new(SourceKind::Binary, by, Basis::Stated).at(Some(origin(&source.place)));
        let call_path = Some(Arc::new(CallPath { entry, kind, steps }));
        Provenance { call_path, ..provenance.because(format!("{what} at {}", source.place)) }
    }

    /// Adds a need for any one of some requirements.
    pub fn add(&mut self, ways: Vec<Requirement>, at: &Whereabouts, chance: &Chance, provenance: Provenance) {
        let provenance =
            chance.and(&at.chance).weigh(Provenance { namespace_is_open: at.is_open, ..provenance });
        let need = |requirement| Need::new(requirement, at.scope.clone(), provenance.clone());
        self.needs.push(match ways.into_iter().exactly_one() {
            Ok(only) => need(only),
            Err(ways) => need(Requirement::AnyOf(ways.map(|way| vec![need(way)]).collect())),
        });
    }

    pub fn push(&mut self, need: Need) {
        self.needs.push(need);
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let switches: BTreeSet<_> =
            self.unreached.iter().flat_map(|when| self.startup.switches(when)).collect();
        if !switches.is_empty() {
            notes.push(format!(
                "Some calls are not checked, as these settings turn them off: {}.",
                list(switches, 8)
            ));
        }
        let foreign = self.unknown_kinds.iter().filter(|kind| !kind.is_own);
        let kinds = list(foreign.map(|kind| kind.name.as_str()).unique(), 8);
        if !kinds.is_empty() {
            notes.push(format!("Not checked, as no served resource has that kind: {kinds}."));
        }
        if !self.startup.has_container && !self.startup.program.flags.is_empty() {
            notes.push("No workload was read, so what the operator's default settings turn off is optional. --set changes them.".into());
        }
        notes
    }
}

pub fn origin(place: &Place) -> Origin {
    Origin { file: place.path().into(), line: place.line.into() }
}

/// A program makes the same request in many places. This keeps a few of each, those at start-up first.
fn fewest(needs: Vec<Need>) -> Vec<Need> {
    let mut alike: IndexMap<_, Vec<Need>> = IndexMap::new();
    for need in needs {
        let Provenance { level, undecided, namespace_is_open, name_is_open, .. } = &need.provenance;
        let weight = (*level, undecided.is_some(), *namespace_is_open, *name_is_open);
        alike.entry((asked_by(&need.requirement), need.scope.clone(), weight)).or_default().push(need);
    }
    let entry = |need: &Need| need.provenance.call_path.as_ref().map(|path| path.entry);
    let first_places = |needs: Vec<Need>| {
        needs
            .into_iter()
            .sorted_by_key(entry)
            .unique_by(|need| need.provenance.origin.clone())
            .take(MAX_PLACES)
    };
    alike.into_values().flat_map(first_places).collect()
}

/// A requirement without the provenance of its alternatives.
fn asked_by(requirement: &Requirement) -> Vec<String> {
    match requirement {
        Requirement::AnyOf(sets) => {
            sets.iter().flatten().flat_map(|need| asked_by(&need.requirement)).collect()
        }
        other => vec![format!("{other:?}")],
    }
}
