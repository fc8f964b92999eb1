//! A ClusterServiceVersion: what OLM makes of it, and what that asks of the installer.

use itertools::Itertools;
use semver::Version;
use serde::Deserialize;
use serde_json::{Value, json};

use super::labels::OWNER;
use crate::manifests::{Kind, Object};
use crate::model::{
    Access, ApiResource, Basis, Level, Need, NeedScope, PolicyRule, Provenance, Requirement, Resource,
    ResourceName, RoleKind, RoleWrite, STANDARD_VERBS, SourceKind, WatchBasis, WatchScope, Watching,
};
use crate::workload::parse_version;

/// OLM copies it to the CSV and its pod templates. Empty means all namespaces.
const TARGETS_ANNOTATION: &str = "olm.targetNamespaces";

pub struct Csv {
    pub object: Object,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    install: Install,
    install_modes: Vec<InstallMode>,
    customresourcedefinitions: Definitions,
    apiservicedefinitions: Definitions,
    webhookdefinitions: Vec<Webhook>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Install {
    spec: Strategy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    deployments: Vec<Value>,
    permissions: Vec<Permission>,
    cluster_permissions: Vec<Permission>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permission {
    service_account_name: String,
    rules: Vec<PolicyRule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InstallMode {
    r#type: String,
    supported: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definitions {
    owned: Vec<Owned>,
}

/// A CRD's name is `plural.group`; an APIService has its plural and its group apart.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Owned {
    name: String,
    group: String,
    version: String,
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Webhook {
    r#type: String,
    #[serde(rename = "conversionCRDs")]
    conversion_crds: Vec<String>,
}

/// A role that OLM makes from the CSV, bound to one of its accounts.
pub struct Granted<'a> {
    pub account: &'a str,
    pub rules: Vec<PolicyRule>,
    /// Empty for cluster-wide.
    pub namespaces: Vec<String>,
    /// The CSV's field that it comes from.
    pub field: &'static str,
    /// OLM itself widens `permissions` to the targets, after the install plan has run.
    pub is_copy: bool,
}

impl Csv {
    pub fn of(object: Object) -> Result<Self, String> {
        Ok(Self { spec: object.part("/spec")?, object })
    }

    /// The targets that the CSV itself shows: those that OLM wrote on it, or its widest mode.
    pub fn own_targets(&self) -> WatchScope {
        if let Some(list) = self.object.body["metadata"]["annotations"][TARGETS_ANNOTATION].as_str() {
            let watching = match list {
                "" => Watching::All,
                list => Watching::Listed(list.split(',').map(Into::into).collect()),
            };
            return WatchScope { watching, basis: WatchBasis::Stated, source: "by its OperatorGroup".into() };
        }
        let supports_all = self.unsupported_mode(&Watching::All).is_none();
        let own = Watching::Listed(vec![self.object.namespace.clone()]);
        WatchScope {
            watching: if supports_all { Watching::All } else { own },
            basis: WatchBasis::Assumed,
            source: "assumed, as no OperatorGroup was found".into(),
        }
    }

    /// The install mode that these targets take, if the CSV lists modes and that is not among them.
    pub fn unsupported_mode(&self, targets: &Watching) -> Option<&'static str> {
        let own = &self.object.namespace;
        let needed: &[&str] = match targets {
            Watching::Listed(names) if names.len() > 1 && names.contains(own) => {
                &["MultiNamespace", "OwnNamespace"]
            }
            Watching::Listed(names) if names.len() > 1 => &["MultiNamespace"],
            Watching::Listed(names) if names.contains(own) => &["OwnNamespace"],
            Watching::Listed(_) => &["SingleNamespace"],
            Watching::All | Watching::Unknown(_) => &["AllNamespaces"],
        };
        let modes = &self.spec.install_modes;
        let is_supported =
            |name: &str| modes.is_empty() || modes.iter().any(|mode| mode.r#type == name && mode.supported);
        needed.iter().copied().find(|name| !is_supported(name))
    }

    pub fn version(&self) -> Option<Version> {
        parse_version(self.object.text("/spec/version"))
    }

    /// The name of the CSV that an install of this one deletes, with all that it owns.
    pub fn replaces(&self) -> &str {
        self.object.text("/spec/replaces")
    }

    /// Its Deployments, as OLM would create them.
    pub fn deployments(&self, targets: &Watching) -> Vec<Object> {
        let annotation = match targets {
            Watching::Listed(namespaces) => namespaces.iter().sorted().join(","),
            _ => String::new(),
        };
        let deployments = self.spec.install.spec.deployments.iter().map(|entry| {
            let mut template = entry["spec"]["template"].as_object().cloned().unwrap_or_default();
            let metadata = template.get("metadata").unwrap_or(&Value::Null);
            let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
            annotations
                .extend(self.object.body["metadata"]["annotations"].as_object().cloned().unwrap_or_default());
            annotations.insert("olm.operatorNamespace".into(), self.object.namespace.as_str().into());
            annotations.insert(TARGETS_ANNOTATION.into(), annotation.as_str().into());
            template
                .insert("metadata".into(), json!({"labels": metadata["labels"], "annotations": annotations}));
            let spec = json!({"selector": entry["spec"]["selector"], "template": template});
            self.make(
                Kind::Deployment,
                &self.object.namespace,
                entry["name"].as_str().unwrap_or_default(),
                json!({"spec": spec}),
            )
        });
        deployments.collect()
    }

    pub fn granted(&self, targets: &Watching) -> Vec<Granted<'_>> {
        let Strategy { permissions, cluster_permissions, .. } = &self.spec.install.spec;
        let own = &self.object.namespace;
        let mut all = Vec::new();
        for Permission { service_account_name: account, rules } in cluster_permissions {
            all.push(Granted {
                account,
                rules: rules.clone(),
                namespaces: Vec::new(),
                field: "clusterPermissions",
                is_copy: false,
            });
        }
        for Permission { service_account_name: account, rules } in permissions {
            let grant = |rules, namespaces, is_copy| Granted {
                account,
                rules,
                namespaces,
                field: "permissions",
                is_copy,
            };
            all.push(grant(rules.clone(), vec![own.clone()], false));
            match targets {
                Watching::Listed(namespaces) => {
                    let others: Vec<String> =
                        namespaces.iter().filter(|namespace| *namespace != own).cloned().collect();
                    all.extend((!others.is_empty()).then(|| grant(rules.clone(), others, true)));
                }
                _ => all.push(grant(rules.clone(), Vec::new(), true)),
            }
        }
        all
    }

    /// What OLM really writes. Watching all namespaces, it lifts `permissions` to the cluster and adds
    /// the right to read Namespaces, unless the accounts hold them all there already.
    fn written(&self, targets: &Watching, holds: &dyn Fn(&str, &Access) -> bool) -> Vec<Granted<'_>> {
        let is_lifted = |granted: &Granted| granted.is_copy && granted.namespaces.is_empty();
        let (mut lifted, mut written): (Vec<_>, Vec<_>) =
            self.granted(targets).into_iter().partition(is_lifted);
        let is_held = |account: &str, access: &Access| {
            let wide = written.iter().filter(|it| it.account == account && it.namespaces.is_empty());
            wide.flat_map(|it| &it.rules).any(|rule| rule.allows(access)) || holds(account, access)
        };
        if lifted.iter().all(|it| {
            it.rules.iter().flat_map(PolicyRule::breakdown).all(|access| is_held(it.account, &access))
        }) {
            return written;
        }
        for granted in &mut lifted {
            granted.rules.push(rule("", "namespaces", "", &["get", "list", "watch"]));
        }
        written.extend(lifted);
        written
    }

    /// The accounts, roles and bindings that an install would leave. `holds` says whether an account
    /// has an access cluster-wide without it.
    pub fn installed(&self, targets: &Watching, holds: &dyn Fn(&str, &Access) -> bool) -> Vec<Object> {
        let own = &self.object.namespace;
        let mut objects = Vec::new();
        let mut written = self.written(targets, holds);
        for account in written.iter().map(|granted| granted.account).unique().collect_vec() {
            let rules = vec![rule(
                "operators.coreos.com",
                "operatorconditions",
                &self.object.name,
                &["get", "update", "patch"],
            )];
            written.push(Granted {
                account,
                rules,
                namespaces: vec![own.clone()],
                field: "condition",
                is_copy: true,
            });
        }
        for (granted, number) in written.iter().zip(1..) {
            let name = format!("{}-{}-{number}", self.object.name, granted.field);
            let (role, binding, namespaces) = match granted.namespaces.as_slice() {
                [] => (Kind::ClusterRole, Kind::ClusterRoleBinding, &[String::new()][..]),
                namespaces => (Kind::Role, Kind::RoleBinding, namespaces),
            };
            let subjects = json!([{"kind": "ServiceAccount", "name": granted.account, "namespace": own}]);
            objects.push(self.make(Kind::ServiceAccount, own, granted.account, json!({})));
            for namespace in namespaces {
                objects.push(self.make(role, namespace, &name, json!({"rules": granted.rules})));
                let body = json!({"roleRef": {"kind": role.to_string(), "name": name}, "subjects": subjects});
                objects.push(self.make(binding, namespace, &name, body));
            }
        }
        objects
    }

    fn make(&self, kind: Kind, namespace: &str, name: &str, mut body: Value) -> Object {
        body["metadata"] = json!({"name": name, "namespace": namespace, "labels": {OWNER: self.object.name}});
        Object { origin: self.object.origin.clone(), ..Object::new(kind, body) }
    }

    /// Its CRDs, for when the input has only the CSV. A CSV gives neither scope nor subresources.
    pub fn owned_resources(&self) -> impl Iterator<Item = ApiResource> {
        let verbs = || STANDARD_VERBS.map(String::from).to_vec();
        self.owned_crds().map(move |(owned, resource)| ApiResource {
            group: resource.group,
            plural: resource.plural,
            kind: owned.kind.clone(),
            namespaced: true,
            versions: vec![owned.version.clone()],
            verbs: verbs(),
            subresources: ["status", "scale"].map(|name| (name.into(), verbs())).into(),
            ..ApiResource::default()
        })
    }

    fn owned_crds(&self) -> impl Iterator<Item = (&Owned, Resource)> {
        self.spec.customresourcedefinitions.owned.iter().filter_map(|owned| {
            let (plural, group) = owned.name.split_once('.')?;
            Some((owned, Resource::new(group, plural)))
        })
    }

    /// What the installer's probe may ask about this CSV.
    pub fn settings(&self) -> [(&'static str, String); 5] {
        let (webhooks, services) = (&self.spec.webhookdefinitions, &self.spec.apiservicedefinitions.owned);
        [
            ("OWNED_CRDS", self.owned_crds().map(|(owned, _)| &owned.name).unique().join(",")),
            (
                "CONVERTED_CRDS",
                webhooks.iter().flat_map(|webhook| &webhook.conversion_crds).unique().join(","),
            ),
            ("WEBHOOKS", webhooks.iter().map(|webhook| &webhook.r#type).join(",")),
            (
                "API_SERVICES",
                services.iter().map(|api| format!("{}.{}", api.version, api.group)).unique().join(","),
            ),
            ("CLUSTER_PERMISSIONS", (!self.spec.install.spec.cluster_permissions.is_empty()).to_string()),
        ]
    }

    /// The roles that the install writes. Those marked `true` are written by OLM's own account,
    /// even under a scoped one.
    pub fn role_writes(&self, targets: &Watching) -> Vec<(bool, Need)> {
        let write = |rules, namespaces: Vec<String>, bound, by: &str| {
            let kind = if namespaces.is_empty() { RoleKind::ClusterRole } else { RoleKind::Role };
            let role = RoleWrite {
                kind,
                name: String::new(),
                verbs: vec!["create".into()],
                rules,
                copies: None,
                aggregation_rule: false,
                bound,
            };
            Need::new(
                Requirement::Role(role),
                NeedScope::Namespaces(namespaces),
                self.provenance(by, Basis::Stated),
            )
        };
        let granted = self.written(targets, &|_, _| false).into_iter();
        let mut writes: Vec<_> =
            granted.map(|g| (g.is_copy, write(g.rules, g.namespaces, true, g.field))).collect();
        // Each owned API gets ClusterRoles that aggregate into admin, edit and view.
        let services =
            self.spec.apiservicedefinitions.owned.iter().map(|api| Resource::new(&api.group, &api.name));
        let apis = self.owned_crds().map(|(_, resource)| resource).chain(services);
        let apis = apis.map(|api| rule(&api.group, &api.plural, "", &["*"]));
        let crds = self
            .owned_crds()
            .map(|(crd, _)| rule("apiextensions.k8s.io", "customresourcedefinitions", &crd.name, &["get"]));
        let rules: Vec<PolicyRule> = apis.chain(crds).collect();
        writes.extend((!rules.is_empty()).then(|| (true, write(rules, Vec::new(), false, "owned APIs"))));
        writes
    }

    /// Before it replaces a CRD, OLM validates the objects that exist.
    pub fn upgrade_needs(&self, level: Level) -> impl Iterator<Item = Need> {
        self.owned_crds().map(move |(_, resource)| {
            let provenance = Provenance { level, ..self.provenance("upgrade", Basis::Declared) };
            Need::new(
                Requirement::verbs(ResourceName::exact(&resource.group, &resource.plural), &["list"]),
                NeedScope::Cluster,
                provenance,
            )
        })
    }

    pub fn provenance(&self, by: &str, basis: Basis) -> Provenance {
        Provenance { origin: self.object.origin.clone(), ..Provenance::new(SourceKind::Roles, by, basis) }
    }
}

fn rule(group: &str, plural: &str, name: &str, verbs: &[&str]) -> PolicyRule {
    let verbs = verbs.iter().map(|verb| verb.to_string()).collect();
    PolicyRule { verbs, ..PolicyRule::from(&Access::new("", Resource::new(group, plural).named(name))) }
}
