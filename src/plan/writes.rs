//! The checks behind writing a role or a binding: an account may grant only what it holds.

use itertools::Itertools;

use super::checks::{Write, Written};
use super::node::Node;
use super::planner::{Planner, TooLarge, Traits};
use crate::model::text::list;
use crate::model::{
    Access, BindingWrite, Blocker, Failure, Finding, FindingCode, Level, NeedScope, PolicyRule, Provenance,
    Purpose, RBAC_GROUP, Resource, ResourceName, RoleKind, RoleWrite, Scope, Severity,
};
use crate::rbac::RoleId;

impl Planner<'_> {
    pub(super) fn hold(
        &mut self,
        rules: &[PolicyRule],
        unless: Option<&Access>,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let (scopes, provenance) = self.scopes_of(need_scope, provenance);
        let nodes = scopes.iter().map(|scope| match unless {
            Some(bypass) => Ok(Node::Any(self.held_or(rules, bypass, scope, &provenance)?.into())),
            None => self.held(rules, scope, &provenance),
        });
        nodes.collect::<Result<_, _>>().map(Node::All)
    }

    pub(super) fn role(
        &mut self,
        role: &RoleWrite,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let need_scope = if role.kind == RoleKind::ClusterRole { &NeedScope::Cluster } else { need_scope };
        let mut nodes =
            vec![self.write(role.kind.plural(), &role.verbs, &role.name, need_scope, provenance)?];
        let (rules, why_unknown) = self.rules_of(role, provenance);
        self.validate(role, &rules, provenance);
        let title = format!("{} {}", role.kind, role.name).trim_end().to_owned();
        // A POST has no name yet, so escalate cannot be limited to one.
        let name = if role.verbs.iter().any(|verb| verb == "create") { "" } else { &role.name };
        let escalate = Access::new("escalate", Resource::new(RBAC_GROUP, role.kind.plural()).named(name));
        let bind = Access::new("bind", Resource::new(RBAC_GROUP, role.kind.plural()).named(&role.name));
        if role.bound {
            let plural = if role.kind == RoleKind::Role { "rolebindings" } else { "clusterrolebindings" };
            nodes.push(self.write(plural, &role.verbs, "", need_scope, provenance)?);
        }
        let (scopes, provenance) = self.scopes_of(need_scope, provenance);
        let provenance = provenance.because(format!("writes {title}"));
        for scope in scopes {
            for bypass in [Some(&escalate), role.bound.then_some(&bind)].into_iter().flatten() {
                if let Some(why_unknown) = &why_unknown {
                    nodes.push(self.bypass(bypass, &scope, &provenance.clone().undecided(why_unknown))?);
                    continue;
                }
                let [held, around] = self.held_or(&rules, bypass, &scope, &provenance)?;
                if *bypass == escalate {
                    let object = Written::Role(RoleWrite { rules: rules.clone(), ..role.clone() });
                    self.record(object, &scope, &provenance, &held, &around);
                }
                // To aggregate without escalate takes every right there is, so that is no advice.
                nodes.push(Node::Any(if role.aggregation_rule {
                    vec![around, held]
                } else {
                    vec![held, around]
                }));
            }
        }
        Ok(Node::All(nodes))
    }

    pub(super) fn binding(
        &mut self,
        binding: &BindingWrite,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let (plural, need_scope) = if binding.cluster_wide {
            ("clusterrolebindings", &NeedScope::Cluster)
        } else {
            ("rolebindings", need_scope)
        };
        let mut nodes = vec![self.write(plural, &binding.verbs, "", need_scope, provenance)?];
        let bind =
            Access::new("bind", Resource::new(RBAC_GROUP, binding.role_kind.plural()).named(&binding.role));
        let (scopes, provenance) = self.scopes_of(need_scope, provenance);
        let provenance = provenance.because(format!("binds {} {}", binding.role_kind, binding.role));
        for scope in scopes {
            let home = if binding.role_kind == RoleKind::Role { scope.clone() } else { Scope::Cluster };
            let id = RoleId { scope: home, name: binding.role.clone() };
            // A Role of this name in every namespace cannot be looked up, any more than an unread one.
            let is_one_role = id.kind() == binding.role_kind && !id.name.is_empty();
            let policy = if is_one_role { self.layout.policy } else { None };
            nodes.push(match policy.map(|policy| policy.role(&id)) {
                Some(Some(role)) => {
                    let [held, around] = self.held_or(&role.rules, &bind, &scope, &provenance)?;
                    self.record(Written::Binding(binding.clone()), &scope, &provenance, &held, &around);
                    Node::Any(vec![held, around])
                }
                Some(None) => self.bypass(
                    &bind,
                    &scope,
                    &provenance.clone().because(format!("binds {id}, which does not exist")),
                )?,
                None => {
                    let why_unknown = unread(&format!("{} {}", binding.role_kind, binding.role));
                    self.bypass(&bind, &scope, &provenance.clone().undecided(&why_unknown))?
                }
            });
        }
        Ok(Node::All(nodes))
    }

    fn write(
        &mut self,
        plural: &str,
        verbs: &[String],
        name: &str,
        need_scope: &NeedScope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let names = Vec::from_iter((!name.is_empty() && verbs != ["create"]).then(|| name.to_owned()));
        self.resource(&ResourceName::exact(RBAC_GROUP, plural), verbs, &names, need_scope, provenance)
    }

    fn record(
        &mut self,
        object: Written,
        scope: &Scope,
        provenance: &Provenance,
        held: &Node,
        bypass: &Node,
    ) {
        let (held, bypass) = (held.checks(), bypass.checks());
        self.plan.writes.push(Write { object, scope: scope.clone(), level: provenance.level, held, bypass });
    }

    fn held_or(
        &mut self,
        rules: &[PolicyRule],
        bypass: &Access,
        scope: &Scope,
        provenance: &Provenance,
    ) -> Result<[Node; 2], TooLarge> {
        Ok([self.held(rules, scope, provenance)?, self.bypass(bypass, scope, provenance)?])
    }

    /// Rights are compared literally, in the scope of the write, whatever discovery says of them.
    fn held(
        &mut self,
        rules: &[PolicyRule],
        scope: &Scope,
        provenance: &Provenance,
    ) -> Result<Node, TooLarge> {
        let scopes = std::slice::from_ref(scope);
        let breakdown = rules.iter().flat_map(PolicyRule::breakdown);
        let nodes = breakdown
            .map(|granted| self.checks(granted, Traits::default(), Purpose::Hold, scopes, provenance));
        nodes.collect::<Result<_, _>>().map(Node::All)
    }

    fn bypass(&mut self, access: &Access, scope: &Scope, provenance: &Provenance) -> Result<Node, TooLarge> {
        self.checks(
            access.clone(),
            Traits::default(),
            Purpose::Request,
            std::slice::from_ref(scope),
            provenance,
        )
    }

    /// The rules that the role will have, and the reason if those that it copies are not known.
    fn rules_of(&mut self, role: &RoleWrite, provenance: &Provenance) -> (Vec<PolicyRule>, Option<String>) {
        let mut rules = role.rules.clone();
        if role.aggregation_rule {
            rules.push(PolicyRule::from(&Access::new("*", Resource::new("*", "*"))));
            rules.push(PolicyRule::from(&Access::url("*", "*")));
        }
        let Some(source) = role.copies.as_deref().map(RoleId::cluster) else { return (rules, None) };
        let why_unknown = match self.layout.policy.map(|policy| policy.role(&source)) {
            Some(Some(copied)) => return ([rules, copied.rules.clone()].concat(), None),
            _ if source.name.is_empty() => {
                format!(
                    "the role that it copies is not known: {}",
                    provenance.undecided.as_deref().unwrap_or("it has no name")
                )
            }
            Some(None) => format!("the operator copies {source}, which was not found"),
            None => unread(&source.to_string()),
        };
        // The copy may hold a rule that no Role can, so not even an allowed `escalate` proves a pass.
        if provenance.level == Level::Required || provenance.undecided.is_some() {
            self.plan.failure = Some(Failure::new(Blocker::Undecided, format!("{why_unknown}.")));
        }
        (rules, Some(why_unknown))
    }

    /// The API server refuses a Role with a URL rule for everybody, so no grant can help.
    fn validate(&mut self, role: &RoleWrite, rules: &[PolicyRule], provenance: &Provenance) {
        let invalid =
            rules.iter().filter(|rule| role.kind == RoleKind::Role && !rule.non_resource_urls.is_empty());
        for rule in invalid.unique() {
            let policy = self.layout.policy;
            let source = role.copies.as_deref().and_then(|name| policy?.role(&RoleId::cluster(name)));
            let contributors = source.zip(policy).map(|(source, policy)| policy.contributors(source));
            let culprits: Vec<_> =
                contributors.into_iter().flatten().filter(|from| from.rules.contains(rule)).collect();
            let text = rule.to_string();
            let target = format!("Role {}", role.name);
            let names = list(culprits.iter().map(|from| &from.id), 3);
            let (fault, repair) = match source.filter(|source| source.rules.contains(rule)) {
                None => (
                    format!("The operator writes {text} into {target}"),
                    "The operator must leave it out.".into(),
                ),
                Some(source) if culprits.is_empty() => (
                    format!("The operator copies {} into {target}, with its rule {text}", source.id),
                    format!("Move that rule out of {}.", source.id),
                ),
                Some(source) => (
                    format!(
                        "The operator copies {} into {target}, and {names} aggregates the rule {text} into it",
                        source.id
                    ),
                    format!(
                        "Remove the aggregation label from {names}, or move that rule to a ClusterRole without it."
                    ),
                ),
            };
            let message = format!(
                "{fault}. A Role cannot hold nonResourceURLs, so the API server refuses it for everyone. {repair}"
            );
            let origin = culprits
                .first()
                .copied()
                .or(source)
                .map_or(provenance.origin.clone(), |from| from.origin.clone());
            let mut finding = Finding::new(FindingCode::InvalidRoleCopy, message).at(origin);
            if provenance.level != Level::Required && provenance.undecided.is_none() {
                finding.severity = Severity::Warning;
            }
            self.plan.findings.push(finding);
        }
    }
}

fn unread(role: &str) -> String {
    format!("the rules of {role} are not known. Run as a caller who may list roles and bindings")
}
