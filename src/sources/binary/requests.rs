//! The requests that a program's calls come to, in one installation.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::resources::{self, Named, Presence};
use super::scopes::{Settled, settle, watched};
use super::startup::{Reached, Startup};
use crate::gobinary::{Call, Doubt, Election, Lock, Manager, Operation, Place, Route, Target, When};
use crate::model::text::list;
use crate::model::{
    Basis, Effect, Need, NeedScope, NeededBy, Omission, OmissionKind, OmissionStatus, Origin, Provenance,
    RBAC_GROUP, Requirement, ResourceName, STANDARD_VERBS, SourceKind, Watching,
};
use crate::sources::framework;
use crate::sources::installation::Installation;

/// One verb on one resource, from one place in the code.
#[derive(Clone)]
pub struct Request {
    pub verb: &'static str,
    pub resource: ResourceName,
    pub name: Option<String>,
    pub scope: NeedScope,
    /// The code does not show the namespace, so `scope` is the widest that it could be.
    pub may_be_elsewhere: bool,
    /// It may be for objects of fixed names, which the code does not show.
    pub may_be_named: bool,
    pub certainty: Certainty,
    pub provenance: Provenance,
}

/// Each but the first holds the reason.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Sure,
    Undecided(String),
    /// The operator's roles may show that it is made.
    Doubtful(String),
    /// Nothing shows that it is made.
    Optional(String),
}

pub struct Requests<'a> {
    startup: &'a Startup<'a>,
    installation: &'a Installation<'a>,
    managers: Vec<&'a Manager>,
    /// It has no manager, and its informers do not show their namespaces.
    hides_what_it_watches: bool,
    pub all: Vec<Request>,
    /// Events, owner references and the like, which no role can make more certain.
    pub framework: Vec<Need>,
    /// The calls that `framework` has the needs of, each with the kind that it is about.
    framework_calls: BTreeSet<(Operation, Option<ResourceName>)>,
    /// The calls whose kind is not known, each with whether it is surely made.
    unresolved: Vec<(&'a Call, bool)>,
    /// The kinds whose group is not known, and that no group serves.
    unknown_kinds: BTreeSet<&'a Target>,
    unreached: BTreeSet<&'a When>,
}

impl<'a> Requests<'a> {
    pub fn of(startup: &'a Startup<'a>, installation: &'a Installation<'a>) -> Self {
        let mut requests = Self {
            startup,
            installation,
            managers: startup.managers(),
            hides_what_it_watches: startup.managers().is_empty()
                && watched(startup, installation.discovery).is_none(),
            all: Vec::new(),
            framework: Vec::new(),
            framework_calls: BTreeSet::new(),
            unresolved: Vec::new(),
            unknown_kinds: BTreeSet::new(),
            unreached: BTreeSet::new(),
        };
        for call in &startup.program.calls {
            if let Some(certainty) = requests.certainty(&call.when) {
                requests.add_call(call, certainty.max(doubt_of(call)));
            }
        }
        for election in &startup.program.elections {
            if let Some(certainty) = requests.certainty(&election.when) {
                requests.add_election(election, &certainty);
            }
        }
        requests
    }

    fn certainty(&mut self, when: &'a When) -> Option<Certainty> {
        match self.startup.reaches(when) {
            Reached::Yes => Some(Certainty::Sure),
            Reached::Perhaps(reason) => Some(Certainty::Doubtful(reason)),
            Reached::Undecided(reason) => Some(Certainty::Undecided(reason)),
            Reached::No => {
                self.unreached.insert(when);
                None
            }
        }
    }

    fn add_call(&mut self, call: &'a Call, certainty: Certainty) {
        let Installation { discovery, policy, .. } = *self.installation;
        let named =
            call.target.as_ref().map(|target| resources::name(target, discovery, policy)).unwrap_or_default();
        if self.add_framework_call(call, &named) {
            return;
        }
        let (Some(target), Some(subresource), false) =
            (&call.target, &call.subresource, call.operation == Operation::Unknown)
        else {
            return self
                .unresolved
                .push((call, matches!(certainty, Certainty::Sure | Certainty::Undecided(_))));
        };
        if named.is_empty() {
            self.unknown_kinds.insert(target);
        }
        for Named { resource, presence, is_namespaced } in named {
            let presence = match presence {
                Presence::Served => Certainty::Sure,
                Presence::Ambiguous => Certainty::Doubtful("several groups have this kind".into()),
                // Its own CRD ships with it, so the manifests merely leave it out, or the cluster wrongly lacks it.
                Presence::Absent if target.is_own && discovery.built_in_groups.is_some() => Certainty::Sure,
                Presence::Absent if target.is_own && call.operation == Operation::Inform => Certainty::Sure,
                Presence::Absent => Certainty::Optional("only where that API is served".into()),
            };
            let is_event = resource.name == "events" && call.operation.is_write();
            let presence =
                if is_event { Certainty::Optional("only an event is lost".into()) } else { presence };
            let resource = ResourceName { subresource: subresource.clone(), ..resource };
            self.add_requests(call, target, &resource, is_namespaced, &certainty.clone().max(presence));
        }
    }

    /// Says whether the call is one of those that are no plain request.
    fn add_framework_call(&mut self, call: &Call, named: &[Named]) -> bool {
        let about =
            named.iter().find(|named| named.presence == Presence::Served).map(|named| named.resource.clone());
        let key = (call.operation, about.clone());
        let provenance = |by: &str, what: &str| provenance(by.into(), what, &call.place);
        let needs = match call.operation {
            Operation::RecordEvent | Operation::RecordNewEvent => {
                let group = if call.operation == Operation::RecordEvent { "" } else { "events.k8s.io" };
                vec![framework::events(
                    group,
                    about,
                    NeedScope::Watched,
                    &provenance("events", "event recorded"),
                )]
            }
            Operation::ReviewScrapes => {
                framework::metrics_reviews(&provenance("metrics", "review of each scrape")).into()
            }
            Operation::Own => {
                let owner = about.map(|owner| Requirement::Owner { owner, adopts: Vec::new() });
                let provenance = provenance("owner", "owner reference set");
                Vec::from_iter(owner.map(|owner| Need::new(owner, NeedScope::Watched, provenance)))
            }
            _ => return false,
        };
        if self.framework_calls.insert(key) {
            self.framework.extend(needs);
        }
        true
    }

    fn add_requests(
        &mut self,
        call: &Call,
        target: &Target,
        resource: &ResourceName,
        is_namespaced: bool,
        certainty: &Certainty,
    ) {
        let kind = target.name.as_str();
        let (cached, direct) = match self.is_cached(call, target) {
            Reached::Yes => (Some(certainty.clone()), None),
            Reached::No => (None, Some(certainty.clone())),
            Reached::Perhaps(reason) | Reached::Undecided(reason) => {
                // The two are alternatives, so a grant of one must not raise the other.
                let doubt =
                    |way| certainty.clone().max(Certainty::Doubtful(format!("if it is {way}: {reason}")));
                (Some(doubt("cached")), Some(doubt("not cached")))
            }
        };
        if let Some(certainty) = cached {
            let (by, what) = match call.operation {
                Operation::Inform => (NeededBy::Informer, format!("informer on {kind}")),
                _ => (NeededBy::CachedRead, format!("cached read of {kind}")),
            };
            let is_apart = |manager: &&Manager| manager.cached_apart.contains(target);
            let scope = match call.route {
                Route::Direct => self.scope_of(call),
                _ if call.route == Route::OtherCache || self.managers.iter().any(is_apart) => None,
                _ => Some(NeedScope::Watched),
            };
            // An informer that can list but not watch syncs, then goes stale between relists.
            for (verb, effect) in [("list", Effect::Hangs), ("watch", Effect::Degrades)] {
                self.all.push(Request {
                    verb,
                    resource: resource.clone(),
                    name: None,
                    may_be_elsewhere: scope.is_none() && is_namespaced,
                    may_be_named: scope.is_none() || call.route == Route::Direct,
                    scope: scope.clone().unwrap_or(NeedScope::Watched),
                    certainty: certainty.clone(),
                    provenance: Provenance {
                        effect: Some(effect),
                        ..provenance(by.clone(), &what, &call.place)
                    },
                });
            }
        }
        let Some(certainty) = direct else { return };
        let scope = self.scope_of(call);
        let part = if resource.subresource.is_empty() {
            String::new()
        } else {
            format!("the {} of ", resource.subresource)
        };
        for &verb in verbs_of(call.operation) {
            if verb == "create" && call.operation == Operation::Apply && !resource.subresource.is_empty() {
                continue;
            }
            let what = format!(
                "{} of {part}{kind}",
                if call.operation == Operation::Apply { "apply" } else { verb }
            );
            self.all.push(Request {
                verb,
                resource: resource.clone(),
                name: None,
                may_be_elsewhere: scope.is_none() && is_namespaced,
                may_be_named: scope != Some(NeedScope::Watched) || !is_namespaced && !target.is_own,
                scope: scope.clone().unwrap_or(NeedScope::Watched),
                certainty: match (call.operation, verb) {
                    (Operation::Apply, "create") => {
                        certainty.clone().max(Certainty::Doubtful("if the object is new".into()))
                    }
                    _ => certainty.clone(),
                },
                provenance: Provenance {
                    effect: Some(Effect::Degrades),
                    ..provenance(file_of(&call.place).into(), &what, &call.place)
                },
            });
        }
    }

    /// Whether an informer serves the call.
    fn is_cached(&self, call: &Call, target: &Target) -> Reached {
        match (call.operation, call.route) {
            (Operation::Inform, _) => return Reached::Yes,
            (Operation::Get | Operation::List, Route::Cache | Route::OtherCache) => return Reached::Yes,
            (Operation::Get | Operation::List, Route::Client) => {}
            (Operation::Get | Operation::List, Route::Unstructured)
                if self.managers.iter().any(|it| it.caches_unstructured) => {}
            (Operation::Get | Operation::List, Route::Unknown) if !self.managers.is_empty() => {
                return Reached::Perhaps("its client was not traced".into());
            }
            _ => return Reached::No,
        }
        let mut answer = Reached::Yes;
        for (_, when) in self.managers.iter().flat_map(|manager| &manager.uncached).filter(|(kind, _)| {
            kind.name == target.name && kind.groups.iter().all(|group| target.groups.contains(group))
        }) {
            match self.startup.reaches_by_default(when) {
                Reached::Yes => return Reached::No,
                Reached::No => {}
                open => answer = open,
            }
        }
        answer
    }

    /// `None` if the code does not show it.
    fn scope_of(&self, call: &Call) -> Option<NeedScope> {
        let settled = settle(&call.namespace, self.startup);
        let can_span = matches!(call.operation, Operation::List | Operation::Watch | Operation::Inform);
        match (&settled, settled.namespaces(&self.startup.own)) {
            (Settled::ObjectNamespace, _) if self.hides_what_it_watches => None,
            (Settled::ObjectNamespace, _) => Some(NeedScope::Watched),
            // A flag of this run that says what is watched outranks the workload's settings.
            _ if can_span && self.installation.overrides.watch.is_some() && !call.namespace.is_fixed() => {
                None
            }
            (Settled::OwnNamespace, _) => Some(NeedScope::Own),
            (_, Some(Watching::Listed(names))) => Some(NeedScope::Namespaces(names)),
            (_, Some(Watching::All)) if can_span => Some(NeedScope::Cluster),
            _ => None,
        }
    }

    fn add_election(&mut self, election: &Election, certainty: &Certainty) {
        let name = match settle(&election.name, self.startup) {
            Settled::Value(name, _) if !name.is_empty() => Some(name),
            _ => None,
        };
        let scope = match settle(&election.namespace, self.startup).namespaces(&self.startup.own) {
            Some(Watching::Listed(names)) => Some(NeedScope::Namespaces(names)),
            Some(Watching::All) => Some(NeedScope::Own),
            _ => None,
        };
        let provenance = provenance("leader election".into(), "leader election", &election.place);
        self.framework.push(framework::election_events(scope.clone().unwrap_or(NeedScope::Own), &provenance));
        for lock in &election.locks {
            self.all.extend(framework::LOCK_VERBS.map(|verb| Request {
                verb,
                resource: match lock {
                    Lock::Lease => framework::leases(),
                    Lock::ConfigMap => ResourceName::exact("", "configmaps"),
                    Lock::Endpoints => ResourceName::exact("", "endpoints"),
                },
                name: name.clone(),
                scope: scope.clone().unwrap_or(NeedScope::Own),
                may_be_elsewhere: scope.is_none(),
                may_be_named: name.is_none(),
                certainty: certainty.clone(),
                provenance: Provenance { effect: Some(Effect::Hangs), ..provenance.clone() },
            }));
        }
    }

    /// The requests that write a role or a binding.
    pub fn rbac_writes(&self) -> impl Iterator<Item = &Request> {
        self.all.iter().filter(|request| {
            request.resource.group.as_deref() == Some(RBAC_GROUP)
                && ["create", "update", "patch"].contains(&request.verb)
        })
    }

    pub fn omissions(&self) -> Vec<Omission> {
        let mut omissions = Vec::new();
        for is_sure in [true, false] {
            let calls = self
                .unresolved
                .iter()
                .filter(|(_, sure)| *sure == is_sure)
                .map(|(call, _)| *call)
                .collect_vec();
            let Some(first) = calls.first() else { continue };
            let verbs = calls.iter().flat_map(|call| match (call.operation, call.route) {
                (Operation::Get | Operation::List, route)
                    if route != Route::Direct && route != Route::Unstructured =>
                {
                    &STANDARD_VERBS[..3]
                }
                (operation, _) => verbs_of(operation),
            });
            let verbs = verbs.unique().map(ToString::to_string).collect_vec();
            let message = format!(
                "The operator {} {} objects whose kind could not be told, at {}. Give those needs with --need.",
                if is_sure { "asks to" } else { "may ask to" },
                list(&verbs, 8),
                list(calls.iter().map(|call| &call.place).unique(), 6),
            );
            let omission =
                Omission::new(OmissionKind::UnresolvedCall, message).at(Some(origin(&first.place)));
            // At most, such a call would give optional needs, and those stop no pass.
            let status = if is_sure { OmissionStatus::Open } else { OmissionStatus::Excused };
            omissions.push(Omission { may_need: verbs, status, ..omission });
        }
        let own =
            list(self.unknown_kinds.iter().filter(|kind| kind.is_own).map(|kind| kind.name.as_str()), 6);
        if !own.is_empty() {
            let message = format!(
                "No served resource has the operator's kind {own}. Install its CRD, or add it to the manifests."
            );
            omissions.push(Omission::new(OmissionKind::UnresolvedKind, message));
        }
        omissions
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let switches: BTreeSet<_> =
            self.unreached.iter().flat_map(|when| self.startup.switches(when)).collect();
        if !switches.is_empty() {
            notes.push(format!(
                "Some calls are not checked, as these settings turn them off: {}.",
                list(switches, 8)
            ));
        }
        let kinds = list(
            self.unknown_kinds.iter().filter(|kind| !kind.is_own).map(|kind| kind.name.as_str()).unique(),
            8,
        );
        if !kinds.is_empty() {
            notes.push(format!("Not checked, as no served resource has that kind: {kinds}."));
        }
        if !self.startup.has_container && !self.startup.program.flags.is_empty() {
            notes.push("No workload was read, so what the operator's default settings turn off is optional. --set changes them.".into());
        }
        notes
    }
}

fn doubt_of(call: &Call) -> Certainty {
    let reason = match call.doubt {
        None => return Certainty::Sure,
        Some(Doubt::GuessedType) => "the type of its client is a guess",
        Some(Doubt::NoCaller) => "nothing was seen to call that code",
        Some(Doubt::OneOfSeveral) => "the kind is one of several that the code can name",
        Some(Doubt::Sometimes) => "only for some objects",
    };
    Certainty::Doubtful(reason.into())
}

fn verbs_of(operation: Operation) -> &'static [&'static str] {
    match operation {
        Operation::Get => &["get"],
        Operation::List => &["list"],
        Operation::Watch => &["watch"],
        Operation::Inform => &["list", "watch"],
        Operation::Create => &["create"],
        Operation::Update => &["update"],
        Operation::Patch => &["patch"],
        Operation::Apply => &["patch", "create"],
        Operation::Delete => &["delete"],
        Operation::DeleteCollection => &["deletecollection"],
        _ => &STANDARD_VERBS,
    }
}

fn provenance(by: NeededBy, what: &str, place: &Place) -> Provenance {
    Provenance::new(SourceKind::Binary, by, Basis::Stated)
        .at(Some(origin(place)))
        .because(format!("{what} at {place}"))
}

fn origin(place: &Place) -> Origin {
    Origin { file: place.file.as_str().into(), line: place.line.into() }
}

fn file_of(place: &Place) -> &str {
    place.file.rsplit('/').next().unwrap_or_default()
}
