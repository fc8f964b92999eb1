//! From a message to what was refused, and to what the client will ask for next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::clues;
use super::wording::Message;
use crate::model::{
    Access, Basis, Demand, Finding, FindingCode, Need, Origin, Place, RBAC_GROUP, Resource, ResourceName,
    Rule, Scope, Subject, Why,
};
use crate::sources::ledger::Ledger;
use crate::sources::{Gathered, can_be_lock, is_sample_name};

/// The most Kinds and locks that are remembered.
const MAX_REMEMBERED: usize = 2_000;

pub struct Collector {
    file: Arc<str>,
    ledger: Ledger,
    obstacles: BTreeSet<&'static str>,
    /// The lock that was last tried in each namespace. A refused `create` does not name it.
    locks: BTreeMap<String, String>,
    /// Informers, with their first line. They wait for the end, when most is known of their groups.
    sources: BTreeMap<ResourceName, u64>,
    /// Each Kind with a group that the log has shown it in.
    groups: BTreeSet<(String, String)>,
}

impl Collector {
    pub fn new(file: &str) -> Self {
        Self {
            file: file.into(),
            ledger: Ledger::default(),
            obstacles: BTreeSet::new(),
            locks: BTreeMap::new(),
            sources: BTreeMap::new(),
            groups: BTreeSet::new(),
        }
    }

    /// Returns whether the same message about another object could add anything.
    pub fn add(&mut self, message: Message, record: &[u8], line: u64) -> bool {
        let why = self.why(line);
        match message {
            Message::Refusal { user, access, scope } => {
                return self.refusal(&Subject::from_username(&user), &access, &scope, record, why);
            }
            Message::Kubelet { user, verb, subresources } => self.kubelet(&user, &verb, &subresources, why),
            Message::Unexplained { verb, resource } => {
                let access = Access::new(verb, resource);
                self.ledger.request(None, &access, &Place::Watched, why.clone());
                self.informer(None, &access, &Place::Watched, record, &why);
            }
            Message::Escalation { user, object, rules } => self.escalation(user, &object, rules, record, why),
            Message::Lacks { access, why: reason } => {
                let name = access.resource().map_or("", |resource| &resource.name);
                // The create of an apply is authorized by name, unlike one that is merely stated.
                let basis = if access.verb == "create" { Basis::Observed } else { Basis::Stated };
                let why = Why { basis, name_is_sample: is_sample_name(&access), ..why.because(reason) };
                self.ledger.request(None, &access, &place_in(record, name).unwrap_or(Place::Watched), why);
            }
            Message::OwnerFinalizers => self.owner(record, why),
            Message::NotRbac { resource, obstacle } => self.not_rbac(resource, obstacle, why),
            Message::Source(mut kind) => {
                let reconciled = clues::reconciled(record).filter(|reconciled| reconciled.group.is_some());
                if let Some(reconciled) = reconciled {
                    self.learn_group(&reconciled.name, reconciled.group.as_deref().unwrap_or_default());
                    if kind.group.is_none() && kind.name == reconciled.name {
                        kind = reconciled;
                    }
                }
                if self.sources.len() < MAX_REMEMBERED {
                    self.sources.entry(kind).or_insert(line);
                }
            }
            Message::Election { namespace, name } => self.remember_lock(&namespace, &name),
            Message::Garbled => self.ledger.note(format!(
                "{}:{line} has a refusal that is cut short or redacted, so it is not checked.",
                self.file
            )),
        }
        true
    }

    pub fn is_full(&self) -> bool {
        self.ledger.is_full()
    }

    pub fn close(mut self) -> Gathered {
        for (mut kind, line) in std::mem::take(&mut self.sources).into_iter().sorted_by_key(|(_, line)| *line)
        {
            let mut why = self.why(line).because("an informer is started for it");
            let groups: Vec<_> = self.groups.iter().filter(|(known, _)| *known == kind.name).collect();
            match groups[..] {
                _ if kind.group.is_some() => {}
                [] => {}
                [(_, group)] => kind.group = Some(group.clone()),
                _ => {
                    why = why
                        .optional()
                        .because("an informer is started for this Kind, in one of several groups")
                }
            }
            self.ledger.need(None, Need::new(Demand::verbs(kind, &["list", "watch"]), Place::Watched, why));
        }
        self.ledger.close(&self.file)
    }

    fn why(&self, line: u64) -> Why {
        Why { origin: Some(Origin { file: self.file.clone(), line }), ..Why::new("log", Basis::Observed) }
    }

    fn refusal(
        &mut self,
        subject: &Subject,
        access: &Access,
        scope: &Scope,
        record: &[u8],
        why: Why,
    ) -> bool {
        let place = scope.namespace().map_or(Place::Cluster, |name| Place::Namespaces(vec![name.into()]));
        let lock = access.resource().filter(|resource| {
            can_be_lock(resource)
                && ["get", "create", "update"].contains(&access.verb.as_str())
                && (resource.plural == "leases" || clues::is_election(record))
        });
        let seen = Why { name_is_sample: lock.is_none() && is_sample_name(access), ..why.clone() };
        let has_room = self.ledger.request(Some(subject), access, &place, seen);
        if let Some((lock, namespace)) = lock.zip(scope.namespace()) {
            self.lock(subject, lock, namespace, &why);
        } else if ["list", "watch"].contains(&access.verb.as_str()) && clues::is_informer(record) {
            self.informer(Some(subject), access, &place, record, &why);
        }
        has_room
    }

    fn informer(
        &mut self,
        subject: Option<&Subject>,
        refused: &Access,
        place: &Place,
        record: &[u8],
        why: &Why,
    ) {
        let verb = if refused.verb == "list" { "watch" } else { "list" };
        let other = Access { verb: verb.into(), ..refused.clone() };
        self.ledger.request(subject, &other, place, implied(why, "an informer both lists and watches"));
        if let Some((kind, resource)) = clues::listed_kind(record).zip(refused.resource()) {
            self.learn_group(&kind, &resource.group);
        }
    }

    fn lock(&mut self, subject: &Subject, lock: &Resource, namespace: &str, why: &Why) {
        self.remember_lock(namespace, &lock.name);
        let name = self.locks.get(namespace).filter(|_| lock.name.is_empty()).unwrap_or(&lock.name);
        let (named, place) = (lock.clone().named(name), Place::Namespaces(vec![namespace.into()]));
        let why = implied(why, "leader election gets, creates and updates its lock");
        self.ledger.request(
            Some(subject),
            &Access::new("create", lock.clone().named("")),
            &place,
            why.clone(),
        );
        // Most roles grant these by name, so without the name a refusal would prove nothing.
        let why = if named.name.is_empty() { why.optional() } else { why };
        for verb in ["get", "update"] {
            self.ledger.request(Some(subject), &Access::new(verb, named.clone()), &place, why.clone());
        }
    }

    fn kubelet(&mut self, user: &str, verb: &str, subresources: &[String], why: Why) {
        let need = |subresource: &String| {
            let nodes = ResourceName::exact("", &format!("nodes/{subresource}"));
            Need::new(Demand::verbs(nodes, &[verb]), Place::Cluster, why.clone())
        };
        let need = match subresources {
            [only] => need(only),
            _ => {
                let sets = subresources.iter().map(|subresource| vec![need(subresource)]);
                Need::new(Demand::AnyOf(sets.collect()), Place::Cluster, why.clone())
            }
        };
        self.ledger.need(Some(&Subject::from_username(user)), need);
    }

    fn escalation(
        &mut self,
        user: Option<String>,
        object: &Resource,
        rules: Vec<Rule>,
        record: &[u8],
        why: Why,
    ) {
        let subject = user.as_deref().map(Subject::from_username);
        let is_cluster_wide =
            ["clusterroles", "clusterrolebindings"].iter().any(|kind| object.plural.ends_with(kind));
        let (verb, roles): (_, &[&str]) = match (object.plural.ends_with("bindings"), is_cluster_wide) {
            (false, false) => ("escalate", &["roles"]),
            (false, true) => ("escalate", &["clusterroles"]),
            // The message does not say which role is bound, so only leave to bind any is sure to do.
            (true, false) => ("bind", &["roles", "clusterroles"]),
            (true, true) => ("bind", &["clusterroles"]),
        };
        let place = if is_cluster_wide { Some(Place::Cluster) } else { place_in(record, &object.name) };
        let why = why.because(match place {
            Some(_) => "it grants this to others",
            None => "it grants this to others, in a namespace that the log does not name; its own is assumed",
        });
        for plural in roles {
            let unless = Some(Access::new(verb, Resource::new(RBAC_GROUP, plural)));
            let demand = Demand::Hold { rules: rules.clone(), unless };
            self.ledger
                .need(subject.as_ref(), Need::new(demand, place.clone().unwrap_or(Place::Own), why.clone()));
        }
    }

    /// The message names no owner, but a controller's children are owned by what it reconciles.
    fn owner(&mut self, record: &[u8], why: Why) {
        let Some(owner) = clues::reconciled(record).or_else(|| clues::controller(record)) else {
            return self.ledger.note(format!(
                "{} shows that an owner reference was refused, but not the owner. The operator needs update on \
                 that resource's finalizers: check it with --need update:RESOURCE/finalizers.",
                self.file
            ));
        };
        let mut why = implied(&why, "it sets this owner on its children, with blockOwnerDeletion");
        if owner.group.is_none() {
            // A controller's name may be no resource at all, which is then a note and not a gap.
            why.basis = Basis::Observed;
        }
        let demand = Demand::verbs(ResourceName { subresource: "finalizers".into(), ..owner }, &["update"]);
        self.ledger.need(None, Need::new(demand, place_in(record, "").unwrap_or(Place::Watched), why));
    }

    /// Nothing is quoted but the resource, as a webhook's reason may hold any part of the object.
    fn not_rbac(&mut self, resource: Option<String>, obstacle: &'static str, why: Why) {
        if self.obstacles.insert(obstacle) {
            let request = resource.map_or("A request".into(), |resource| format!("A request for {resource}"));
            let message = format!(
                "{request} was refused because of {obstacle}. That is not RBAC, so no grant will help."
            );
            self.ledger.finding(Finding::new(FindingCode::NotRbac, message).at(why.origin));
        }
    }

    fn remember_lock(&mut self, namespace: &str, name: &str) {
        if !name.is_empty() && self.locks.len() < MAX_REMEMBERED {
            self.locks.insert(namespace.into(), name.into());
        }
    }

    fn learn_group(&mut self, kind: &str, group: &str) {
        if self.groups.len() < MAX_REMEMBERED {
            self.groups.insert((kind.into(), group.into()));
        }
    }
}

fn implied(why: &Why, reason: &str) -> Why {
    Why { basis: Basis::Stated, ..why.clone().because(reason) }
}

fn place_in(record: &[u8], name: &str) -> Option<Place> {
    clues::namespace(record, name).map(|namespace| Place::Namespaces(vec![namespace]))
}
