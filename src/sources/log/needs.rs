//! From a message to what was refused, and to what the client will ask for next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::clues;
use super::meanings::NO_REQUEST;
use super::message::{Credentials, Message, Right, Where};
use crate::model::{
    Access, Basis, Finding, FindingCode, Need, NeedScope, Omission, OmissionKind, Origin, PolicyRule,
    Provenance, RBAC_GROUP, Requirement, Resource, ResourceName, Scope, Severity, SourceKind, Subject,
};
use crate::sources::attributes::alternative;
use crate::sources::extract::Extract;
use crate::sources::names::{can_be_lock, is_lock, is_sample_name};
use crate::sources::need_set::NeedSet;

/// The most Kinds and locks that are remembered.
const MAX_REMEMBERED: usize = 2_000;

const ANONYMOUS: &str = "system:anonymous";
const CUT_SHORT: &str =
    "a refusal that is cut short or redacted. Give the whole line, or its request with --need";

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
            Message::Refusal { user, .. } | Message::Unscoped { user, .. } if user == ANONYMOUS => {
                self.unauthenticated(Credentials::NotSent, provenance)
            }
            Message::Refusal { user, access, scope } => {
                return self.refusal(&Subject::from_username(&user), &access, &scope, record, provenance);
            }
            Message::Unscoped { user, access } => {
                self.unscoped(&Subject::from_username(&user), access, record, provenance)
            }
            Message::Refused { access, scope } => self.refused(None, &access, &scope, record, provenance),
            Message::Guessed { access, writes, scope } => {
                self.guessed(&access, writes, &scope, record, provenance)
            }
            Message::Unexplained => self.need_set.omit(unreadable(NO_REQUEST, &provenance)),
            Message::Denial(reason) => self.denial(&reason, provenance),
            Message::SelfReview { access, scope } => {
                let provenance = implied(&provenance, "it asks whether it may do this");
                let provenance =
                    if clues::is_only_a_warning(record) { provenance.optional() } else { provenance };
                self.need_set.request(None, &access, &scope, provenance);
            }
            Message::Escalation { user, object, rules } => {
                self.escalation(user, &object, rules, record, provenance)
            }
            Message::Lacks(rights) => {
                for right in rights {
                    self.right(right, record, &provenance);
                }
            }
            Message::NoReason(object) => self.no_reason(object, record, provenance),
            Message::Unauthenticated(credentials) => self.unauthenticated(credentials, provenance),
            Message::Unclear(what) => self.need_set.omit(unreadable(what, &provenance)),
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
            Message::Garbled => self.need_set.omit(unreadable(CUT_SHORT, &provenance)),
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
        if let Some(rest) = access.verb.strip_prefix("impersonate-on:") {
            self.impersonation(subject, rest, provenance);
            return true;
        }
        if let Some(other) = alternative(access) {
            self.need_set.any_of(Some(subject), &[access.clone(), other], &need_scope, provenance);
            return true;
        }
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
        self.apply(Some(subject), access, &need_scope, record, &provenance);
        has_room
    }

    /// A server-side apply is authorized as a patch, and then as a create if its object is new.
    fn apply(
        &mut self,
        subject: Option<&Subject>,
        access: &Access,
        scope: &NeedScope,
        record: &[u8],
        provenance: &Provenance,
    ) {
        let is_of_whole = access.resource().is_some_and(|resource| resource.subresource.is_empty());
        if access.verb == "patch" && is_of_whole && clues::is_apply(record) {
            let create = Access { verb: "create".into(), ..access.clone() };
            let provenance = implied(provenance, "an apply creates what does not exist");
            self.need_set.request(
                subject,
                &create,
                scope,
                Provenance { name_is_sample: is_sample_name(access), ..provenance },
            );
        }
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

    fn refused(
        &mut self,
        subject: Option<&Subject>,
        access: &Access,
        scope: &NeedScope,
        record: &[u8],
        provenance: Provenance,
    ) {
        let seen = Provenance { name_is_sample: is_sample_name(access), ..provenance.clone() };
        self.need_set.request(subject, access, scope, seen);
        if ["list", "watch"].contains(&access.verb.as_str()) && clues::is_informer(record) {
            self.informer(subject, access, scope, record, &provenance);
        }
        self.apply(subject, access, scope, record, &provenance);
        let is_write = ["create", "update", "patch"].contains(&access.verb.as_str());
        if is_write && let Some(object) = access.resource().filter(|it| it.group == RBAC_GROUP) {
            let what = "a refused role or binding, but not why. It may grant more than the account holds: give a \
                log with the server's sentence";
            for bypass in bypasses(object) {
                self.omit_unless(subject, bypass, scope, what, &provenance);
            }
        }
    }

    /// Most such requests are reads. But that the read is allowed does not explain the refusal.
    fn guessed(
        &mut self,
        read: &Access,
        writes: Vec<Access>,
        scope: &NeedScope,
        record: &[u8],
        provenance: Provenance,
    ) {
        if clues::is_informer(record) {
            return self.refused(None, read, scope, record, provenance);
        }
        let assumed = provenance.clone().because("the line names no method, so a read is assumed");
        self.refused(None, read, scope, record, assumed);
        let what =
            "a 403 without its method, so it may have been a write. Give the audit log, or a newer log";
        for write in writes {
            self.omit_unless(None, write, scope, what, &provenance);
        }
    }

    /// The line stays unexplained, unless this reading of it is allowed too.
    fn omit_unless(
        &mut self,
        subject: Option<&Subject>,
        access: Access,
        scope: &NeedScope,
        what: &str,
        provenance: &Provenance,
    ) {
        let requirement = Requirement::OmittedUnless { access, omission: unreadable(what, provenance) };
        self.need_set.need(subject, Need::new(requirement, scope.clone(), provenance.clone()));
    }

    fn denial(&mut self, reason: &str, provenance: Provenance) {
        if self.other_causes.insert("another authorizer") {
            let message =
                format!("Another authorizer denied a request, so no grant will help. It said: {reason}");
            self.need_set
                .finding(None, Finding::new(FindingCode::NotRbac, message).at(provenance.origin.clone()));
            let what = "a request that another authorizer denied. Once that is repaired, use a newer log";
            self.need_set.omit(unreadable(what, &provenance));
        }
    }

    /// It is checked where it most likely was. Only a cluster-wide grant proves that nothing is missed.
    fn unscoped(&mut self, subject: &Subject, access: Access, record: &[u8], provenance: Provenance) {
        let scope = if access.resource().is_some_and(is_lock) { NeedScope::Own } else { NeedScope::Watched };
        let assumed = provenance.clone().because("the line ends before its namespace");
        self.refused(Some(subject), &access, &scope, record, assumed);
        self.omit_unless(Some(subject), access, &NeedScope::Cluster, CUT_SHORT, &provenance);
    }

    /// From 1.36 a refused impersonation names a mode and the request, but not who was impersonated.
    fn impersonation(&mut self, subject: &Subject, mode_and_verb: &str, provenance: Provenance) {
        let plural = if mode_and_verb.starts_with("serviceaccount:") { "serviceaccounts" } else { "users" };
        let what = format!(
            "a refused impersonation, but not of whom. It needs impersonate on that one of the {plural}, or the \
             pair of constrained verbs: state it in a probe"
        );
        let access = Access::new("impersonate", Resource::new("", plural));
        self.omit_unless(Some(subject), access, &NeedScope::Cluster, &what, &provenance);
    }

    fn right(&mut self, right: Right, record: &[u8], provenance: &Provenance) {
        if right.user.as_deref() == Some(ANONYMOUS) {
            return self.unauthenticated(Credentials::NotSent, provenance.clone());
        }
        let name = right.any_of[0].resource().map_or("", |resource| &resource.name);
        let scope = match right.scope {
            Where::Known(scope) => scope,
            Where::NearbyOr(scope) => scope_in(record, name).unwrap_or(scope),
        };
        let subject = right.user.as_deref().map(Subject::from_username);
        let provenance =
            Provenance { name_is_sample: is_sample_name(&right.any_of[0]), ..implied(provenance, right.why) };
        self.need_set.any_of(subject.as_ref(), &right.any_of, &scope, provenance);
    }

    /// Two checks refuse without a reason: from 1.35 a WebSocket to a pod, and on older servers an
    /// apply or update that may not create.
    fn no_reason(&mut self, mut object: Resource, record: &[u8], provenance: Provenance) {
        let scope = scope_in(record, &object.name).unwrap_or(NeedScope::Watched);
        let mut why = "older API servers give no reason when an apply or update may not create";
        if object.is("", "pods") {
            let Some(stream) = clues::stream(record) else {
                let what = "a refusal for a pod with no reason, which from Kubernetes 1.35 is an exec, attach or \
                    port-forward without create. Check it with --need create:pods/exec";
                return self.need_set.omit(unreadable(what, &provenance));
            };
            (object.subresource, why) = (stream, "from Kubernetes 1.35 a WebSocket needs create too");
        }
        let access = Access::new("create", object);
        let provenance = Provenance { name_is_sample: is_sample_name(&access), ..provenance.because(why) };
        self.need_set.request(None, &access, &scope, provenance);
    }

    fn unauthenticated(&mut self, credentials: Credentials, provenance: Provenance) {
        let (code, cause) = match credentials {
            Credentials::NoTokenFile => (FindingCode::NoToken, "The operator found no token file"),
            Credentials::NotSent => {
                (FindingCode::NotRbac, "A request came without credentials, as system:anonymous")
            }
            Credentials::Rejected => {
                (FindingCode::NotRbac, "The API server rejected a request's credentials (401)")
            }
        };
        if !self.other_causes.insert(cause) {
            return;
        }
        let message =
            format!("{cause}. That is not RBAC, so no grant will help: check the token that it sends.");
        let finding = Finding { severity: Severity::Warning, ..Finding::new(code, message) };
        self.need_set.finding(None, finding.at(provenance.origin.clone()));
        let what = "a request that was not authenticated, so RBAC was never asked. Once that is repaired, use a newer log";
        self.need_set
            .omit(Omission { kind: OmissionKind::NotAuthenticated, ..unreadable(what, &provenance) });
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
        let need_scope =
            if is_cluster_wide(object) { Some(NeedScope::Cluster) } else { scope_in(record, &object.name) };
        let provenance = provenance.because(match need_scope {
            Some(_) => "writes a role or a binding",
            None => "writes a role or a binding, in a namespace that the log does not name",
        });
        // Operators write roles for what they manage, which is wherever they watch.
        let need_scope = need_scope.unwrap_or(NeedScope::Watched);
        for bypass in bypasses(object) {
            let requirement = Requirement::Hold { rules: rules.clone(), unless: Some(bypass) };
            self.need_set
                .need(subject.as_ref(), Need::new(requirement, need_scope.clone(), provenance.clone()));
        }
    }

    /// The message names no owner, but a controller's children are mostly owned by what it reconciles.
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
        let scope = scope_in(record, "").unwrap_or(NeedScope::Watched);
        let what = "a refused owner reference, but not the owner, which may be another kind than it reconciles. \
            Once the operator runs again, use a newer log";
        let any_owner = Access::new("update", Resource::new("*", "*/finalizers"));
        self.omit_unless(None, any_owner, &scope, what, &provenance);
        let mut provenance =
            implied(&provenance, "it sets this owner on its children, with blockOwnerDeletion");
        if owner.group.is_none() {
            // A controller's name may be no resource at all, which is then an omission and not a gap.
            provenance.basis = Basis::Observed;
        }
        let requirement =
            Requirement::verbs(ResourceName { subresource: "finalizers".into(), ..owner }, &["update"]);
        self.need_set.need(None, Need::new(requirement, scope, provenance));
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

fn is_cluster_wide(object: &Resource) -> bool {
    ["clusterroles", "clusterrolebindings"].iter().any(|kind| object.plural.ends_with(kind))
}

/// The rights with all of which an account may write this role or binding, whatever it grants.
fn bypasses(object: &Resource) -> Vec<Access> {
    let (verb, roles): (_, &[&str]) = match (object.plural.ends_with("bindings"), is_cluster_wide(object)) {
        (false, false) => ("escalate", &["roles"]),
        (false, true) => ("escalate", &["clusterroles"]),
        // A message does not say which role is bound, so only leave to bind any is sure to do.
        (true, false) => ("bind", &["roles", "clusterroles"]),
        (true, true) => ("bind", &["clusterroles"]),
    };
    roles.iter().map(|plural| Access::new(verb, Resource::new(RBAC_GROUP, plural))).collect()
}

fn unreadable(what: &str, provenance: &Provenance) -> Omission {
    let line = provenance.origin.as_ref().map(ToString::to_string).unwrap_or_default();
    Omission::new(OmissionKind::UnreadableLine, format!("{line} shows {what}.")).at(provenance.origin.clone())
}

fn implied(provenance: &Provenance, reason: &str) -> Provenance {
    Provenance { basis: Basis::Stated, ..provenance.clone().because(reason) }
}

fn scope_in(record: &[u8], name: &str) -> Option<NeedScope> {
    clues::namespace(record, name).map(|namespace| NeedScope::Namespaces(vec![namespace]))
}
