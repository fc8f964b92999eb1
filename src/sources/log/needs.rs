//! From a message to what was refused, and to what the client will ask for next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::clues;
use super::wording::Message;
use crate::model::{
    Access, Basis, Finding, FindingCode, Need, NeedScope, Omission, OmissionKind, Origin, PolicyRule,
    Provenance, RBAC_GROUP, Requirement, Resource, ResourceName, Scope, SourceKind, Subject,
};
use crate::sources::extract::Extract;
use crate::sources::names::{can_be_lock, is_sample_name};
use crate::sources::need_set::NeedSet;

/// The most Kinds and locks that are remembered.
const MAX_REMEMBERED: usize = 2_000;

pub struct Collector {
    file: Arc<str>,
    need_set: NeedSet,
    other_causes: BTreeSet<&'static str>,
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
            need_set: NeedSet::new(file),
            other_causes: BTreeSet::new(),
            locks: BTreeMap::new(),
            sources: BTreeMap::new(),
            groups: BTreeSet::new(),
        }
    }

    /// Returns whether the same message about another object could add anything.
    pub fn add(&mut self, message: Message, record: &[u8], line: u64) -> bool {
        let provenance = self.provenance(line);
        match message {
            Message::Refusal { user, access, scope } => {
                return self.refusal(&Subject::from_username(&user), &access, &scope, record, provenance);
            }
            Message::Kubelet { user, verb, subresources } => {
                self.kubelet(&user, &verb, &subresources, provenance)
            }
            Message::Unexplained { verb, resource } => {
                let access = Access::new(verb, resource);
                self.need_set.request(None, &access, &NeedScope::Watched, provenance.clone());
                self.informer(None, &access, &NeedScope::Watched, record, &provenance);
            }
            Message::Escalation { user, object, rules } => {
                self.escalation(user, &object, rules, record, provenance)
            }
            Message::Lacks { access, why: reason } => {
                let name = access.resource().map_or("", |resource| &resource.name);
                // The create of an apply is authorized by name, unlike one that is merely stated.
                let basis = if access.verb == "create" { Basis::Observed } else { Basis::Stated };
                let provenance = Provenance {
                    basis,
                    name_is_sample: is_sample_name(&access),
                    ..provenance.because(reason)
                };
                self.need_set.request(
                    None,
                    &access,
                    &scope_in(record, name).unwrap_or(NeedScope::Watched),
                    provenance,
                );
            }
            Message::OwnerFinalizers => self.owner(record, provenance),
            Message::NotRbac { resource, cause } => self.not_rbac(resource, cause, provenance),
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
                } else if !self.sources.contains_key(&kind) {
                    let message = format!(
                        "{} starts informers for more than the limit of {MAX_REMEMBERED} kinds. Split it.",
                        self.file
                    );
                    self.need_set.omit(Omission::new(OmissionKind::LimitReached, message));
                }
            }
            Message::Election { namespace, name } => self.remember_lock(&namespace, &name),
            Message::Garbled => {
                let message = format!(
                    "{}:{line} has a refusal that is cut short or redacted. Give the whole line, or its request with --need.",
                    self.file
                );
                self.need_set
                    .omit(Omission::new(OmissionKind::UnreadableLine, message).at(provenance.origin));
            }
        }
        true
    }

    pub fn is_full(&self) -> bool {
        self.need_set.is_full()
    }

    pub fn close(mut self) -> Extract {
        for (mut kind, line) in std::mem::take(&mut self.sources).into_iter().sorted_by_key(|(_, line)| *line)
        {
            let mut provenance = self.provenance(line).because("an informer is started for it");
            let groups: Vec<_> = self.groups.iter().filter(|(known, _)| *known == kind.name).collect();
            match groups[..] {
                _ if kind.group.is_some() => {}
                [] => {}
                [(_, group)] => kind.group = Some(group.clone()),
                _ => {
                    provenance = provenance
                        .optional()
                        .because("an informer is started for this Kind, in one of several groups")
                }
            }
            self.need_set.need(
                None,
                Need::new(Requirement::verbs(kind, &["list", "watch"]), NeedScope::Watched, provenance),
            );
        }
        self.need_set.close()
    }

    fn provenance(&self, line: u64) -> Provenance {
        Provenance {
            origin: Some(Origin { file: self.file.clone(), line }),
            ..Provenance::new(SourceKind::Log, "log", Basis::Observed)
        }
    }

    fn refusal(
        &mut self,
        subject: &Subject,
        access: &Access,
        scope: &Scope,
        record: &[u8],
        provenance: Provenance,
    ) -> bool {
        let need_scope = NeedScope::from(scope);
        let lock = access.resource().filter(|resource| {
            can_be_lock(resource)
                && ["get", "create", "update"].contains(&access.verb.as_str())
                && (resource.plural == "leases" || clues::is_election(record))
        });
        let seen =
            Provenance { name_is_sample: lock.is_none() && is_sample_name(access), ..provenance.clone() };
        let has_room = self.need_set.request(Some(subject), access, &need_scope, seen);
        if let Some((lock, namespace)) = lock.zip(scope.namespace()) {
            self.lock(subject, lock, namespace, &provenance);
        } else if ["list", "watch"].contains(&access.verb.as_str()) && clues::is_informer(record) {
            self.informer(Some(subject), access, &need_scope, record, &provenance);
        }
        has_room
    }

    fn informer(
        &mut self,
        subject: Option<&Subject>,
        refused: &Access,
        need_scope: &NeedScope,
        record: &[u8],
        provenance: &Provenance,
    ) {
        let verb = if refused.verb == "list" { "watch" } else { "list" };
        let other = Access { verb: verb.into(), ..refused.clone() };
        self.need_set.request(
            subject,
            &other,
            need_scope,
            implied(provenance, "an informer both lists and watches"),
        );
        if let Some((kind, resource)) = clues::listed_kind(record).zip(refused.resource()) {
            self.learn_group(&kind, &resource.group);
        }
    }

    fn lock(&mut self, subject: &Subject, lock: &Resource, namespace: &str, provenance: &Provenance) {
        self.remember_lock(namespace, &lock.name);
        let name = match self.locks.get(namespace) {
            Some(earlier) if lock.name.is_empty() => earlier,
            _ => &lock.name,
        };
        let (named, need_scope) = (lock.clone().named(name), NeedScope::Namespaces(vec![namespace.into()]));
        let provenance = implied(provenance, "leader election gets, creates and updates its lock");
        self.need_set.request(
            Some(subject),
            &Access::new("create", lock.clone().named("")),
            &need_scope,
            provenance.clone(),
        );
        // Most roles grant these by name, so without the name a refusal would prove nothing.
        let provenance = if named.name.is_empty() { provenance.optional() } else { provenance };
        for verb in ["get", "update"] {
            self.need_set.request(
                Some(subject),
                &Access::new(verb, named.clone()),
                &need_scope,
                provenance.clone(),
            );
        }
    }

    fn kubelet(&mut self, user: &str, verb: &str, subresources: &[String], provenance: Provenance) {
        let need = |subresource: &String| {
            let nodes = ResourceName::exact("", &format!("nodes/{subresource}"));
            Need::new(Requirement::verbs(nodes, &[verb]), NeedScope::Cluster, provenance.clone())
        };
        let need = match subresources {
            [only] => need(only),
            _ => {
                let sets = subresources.iter().map(|subresource| vec![need(subresource)]);
                Need::new(Requirement::AnyOf(sets.collect()), NeedScope::Cluster, provenance.clone())
            }
        };
        self.need_set.need(Some(&Subject::from_username(user)), need);
    }

    fn escalation(
        &mut self,
        user: Option<String>,
        object: &Resource,
        rules: Vec<PolicyRule>,
        record: &[u8],
        provenance: Provenance,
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
        let need_scope =
            if is_cluster_wide { Some(NeedScope::Cluster) } else { scope_in(record, &object.name) };
        let provenance = provenance.because(match need_scope {
            Some(_) => "it grants this to others",
            None => "it grants this to others, in a namespace that the log does not name; its own is assumed",
        });
        for plural in roles {
            let unless = Some(Access::new(verb, Resource::new(RBAC_GROUP, plural)));
            let requirement = Requirement::Hold { rules: rules.clone(), unless };
            self.need_set.need(
                subject.as_ref(),
                Need::new(requirement, need_scope.clone().unwrap_or(NeedScope::Own), provenance.clone()),
            );
        }
    }

    /// The message names no owner, but a controller's children are owned by what it reconciles.
    fn owner(&mut self, record: &[u8], provenance: Provenance) {
        let Some(owner) = clues::reconciled(record).or_else(|| clues::controller(record)) else {
            let message = format!(
                "{} shows that an owner reference was refused, but not the owner. The operator needs update on \
                 that resource's finalizers: check it with --need update:RESOURCE/finalizers.",
                self.file
            );
            return self
                .need_set
                .omit(Omission::new(OmissionKind::UnresolvedKind, message).at(provenance.origin));
        };
        let mut provenance =
            implied(&provenance, "it sets this owner on its children, with blockOwnerDeletion");
        if owner.group.is_none() {
            // A controller's name may be no resource at all, which is then an omission and not a gap.
            provenance.basis = Basis::Observed;
        }
        let requirement =
            Requirement::verbs(ResourceName { subresource: "finalizers".into(), ..owner }, &["update"]);
        self.need_set.need(
            None,
            Need::new(requirement, scope_in(record, "").unwrap_or(NeedScope::Watched), provenance),
        );
    }

    /// Nothing is quoted but the resource, as a webhook's reason may hold any part of the object.
    fn not_rbac(&mut self, resource: Option<String>, cause: &'static str, provenance: Provenance) {
        if self.other_causes.insert(cause) {
            let request = resource.map_or("A request".into(), |resource| format!("A request for {resource}"));
            let message =
                format!("{request} was refused because of {cause}. That is not RBAC, so no grant will help.");
            self.need_set.finding(None, Finding::new(FindingCode::NotRbac, message).at(provenance.origin));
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

fn implied(provenance: &Provenance, reason: &str) -> Provenance {
    Provenance { basis: Basis::Stated, ..provenance.clone().because(reason) }
}

fn scope_in(record: &[u8], name: &str) -> Option<NeedScope> {
    clues::namespace(record, name).map(|namespace| NeedScope::Namespaces(vec![namespace]))
}
