//! A probe file as it is written. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use semver::VersionReq;
use serde::Deserialize;

use super::condition::Condition;
use super::scalars::{Located, OneOrMany, Parsed};
use crate::model::{Effect, OmissionKind, PolicyRule, ResourceName};

/// What one operator's code asks of the Kubernetes API server.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "rbac-probe probe file")]
pub struct ProbeFile {
    #[serde(rename = "apiVersion")]
    _api_version: ApiVersion,
    #[serde(rename = "kind")]
    _kind: Kind,
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub operator: Operator,
    #[serde(default)]
    pub established: Established,
    /// The needs are known to be incomplete.
    #[serde(default)]
    pub partial: bool,
    /// What could not be read when the probe was learnt. Each stops a pass.
    #[serde(default)]
    pub omissions: Vec<Located<OmissionEntry>>,
    /// Flags (`--name`) and environment variables that need more than their name.
    #[serde(default)]
    pub settings: BTreeMap<String, Setting>,
    /// The operator reads only its file if it has one, else only its flags, else its variables.
    #[serde(default)]
    pub exclusive_settings: bool,
    /// Where the watched namespaces come from. The first entry whose `when` holds applies.
    #[serde(default)]
    pub watch: Vec<Located<Watch>>,
    /// Uses of the operator whose needs are off unless `--feature` names them, each described.
    #[serde(default)]
    pub features: BTreeMap<String, String>,
    #[serde(default)]
    pub informers: Vec<Located<Informer>>,
    #[serde(default)]
    pub reconcilers: Vec<Located<Reconciler>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub enum ApiVersion {
    #[serde(rename = "rbac-probe/v1")]
    V1,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
enum Kind {
    Probe,
}

/// How to recognise the operator.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Operator {
    /// Repository paths, matched on any registry host.
    pub images: Vec<String>,
    /// The Go module, without a major version. It settles the match where the image was read.
    pub module: Option<String>,
    /// The program or subcommand, for an image that holds several.
    pub command: Option<String>,
    /// The image's programs or subcommands that are not this operator.
    pub not_commands: Vec<String>,
    /// It runs beside another program, as a proxy does, and says nothing of that one's needs.
    pub sidecar: bool,
    /// It is one of the lesser workloads of a product, such as its webhook.
    pub auxiliary: bool,
    /// The container to read when no image matches.
    pub container: Option<String>,
    /// The account to check when nothing else names one.
    pub service_account: Option<String>,
    /// The releases covered, such as `>=1.2.0, <2.0.0`.
    pub versions: Option<Parsed<VersionReq>>,
    /// The upstream source.
    pub repository: Option<String>,
}

/// Something that may hide a need.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Omission")]
pub struct OmissionEntry {
    pub kind: OmissionKind,
    pub message: String,
}

/// How the needs were found.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Established {
    /// The releases whose source was read.
    pub read: Vec<String>,
    /// The releases that were recorded while running.
    pub recorded: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// The value when it is not given.
    #[schemars(with = "Option<serde_json::Value>")]
    pub default: Option<String>,
    /// Repeats of the flag add up; otherwise the last wins.
    pub repeatable: bool,
    /// Other flags and variables, tried in order.
    pub aliases: Vec<String>,
    /// A key of a mounted YAML or JSON file, tried last.
    pub file: Option<SettingFile>,
    /// Paths in the container. When the setting is not given, it is the first that is mounted.
    pub mounted: Vec<String>,
    /// It is true when any setting beneath it is given: `--name.option` or `NAME_OPTION`.
    pub section: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingFile {
    /// The path in the container. It may be `$(SETTING)`.
    pub path: String,
    /// A dotted path.
    pub key: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Watch {
    pub when: Option<Condition>,
    /// The setting that names the namespaces.
    pub from: Option<String>,
    /// The setting that holds a label selector.
    pub selector: Option<String>,
    /// What is watched, whatever the settings.
    pub is: Option<Fallback>,
    /// `,` by default; empty where the operator takes one name.
    pub separator: Option<String>,
    /// Spaces around names and blank names are dropped.
    pub trim: bool,
    /// Values that mean all namespaces.
    pub all: Vec<String>,
    pub unset: Fallback,
    pub empty: Fallback,
    /// The operator adds its own namespace to the list.
    pub plus_own: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fallback {
    #[default]
    All,
    Own,
    /// The operator refuses to start.
    Exit,
}

/// Declares a struct with the keys that informers, reconcilers and needs share. `serde(flatten)`
/// would do, but it can neither refuse unknown keys nor keep line numbers.
macro_rules! qualified {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        $(#[$meta])*
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            pub scope: Option<ScopeName>,
            /// Fixed namespaces, in place of `scope`.
            #[serde(default)]
            pub namespaces: Vec<String>,
            /// The namespaces with these labels, in place of `scope`.
            pub namespace_selector: Option<String>,
            pub when: Option<Condition>,
            /// A refusal fails a run only under `--strict`.
            pub optional: Option<bool>,
            /// Why it is not known whether this is needed. A refusal is then inconclusive.
            pub undecided: Option<String>,
            /// Optional unless `--phase` names it.
            pub phase: Option<Phase>,
            pub effect: Option<Effect>,
            /// Why it is needed, in a few words.
            pub reason: Option<String>,
            /// The upstream file that shows it.
            pub source: Option<String>,
        }

        impl $name {
            pub fn qualifiers(&self) -> Qualifiers<'_> {
                Qualifiers {
                    scope: self.scope,
                    namespaces: &self.namespaces,
                    namespace_selector: self.namespace_selector.as_deref(),
                    when: self.when.iter().collect(),
                    optional: self.optional,
                    undecided: self.undecided.as_deref(),
                    phase: self.phase,
                    effect: self.effect,
                    reason: self.reason.as_deref(),
                    source: self.source.as_deref(),
                }
            }
        }
    };
}

/// The shared keys of one entry, or of an entry together with those around it.
#[derive(Clone, Default)]
pub struct Qualifiers<'a> {
    pub scope: Option<ScopeName>,
    pub namespaces: &'a [String],
    pub namespace_selector: Option<&'a str>,
    pub when: Vec<&'a Condition>,
    pub optional: Option<bool>,
    pub undecided: Option<&'a str>,
    pub phase: Option<Phase>,
    pub effect: Option<Effect>,
    pub reason: Option<&'a str>,
    pub source: Option<&'a str>,
}

impl<'a> Qualifiers<'a> {
    /// Conditions add up. For the rest the inner entry wins, with its place taken as a whole.
    pub fn within(self, outer: &Self) -> Self {
        let has_place =
            self.scope.is_some() || !self.namespaces.is_empty() || self.namespace_selector.is_some();
        let place = if has_place { &self } else { outer };
        Self {
            scope: place.scope.or(outer.scope),
            namespaces: place.namespaces,
            namespace_selector: place.namespace_selector,
            when: [outer.when.as_slice(), &self.when].concat(),
            optional: self.optional.or(outer.optional),
            undecided: self.undecided.or(outer.undecided),
            phase: self.phase.or(outer.phase),
            effect: self.effect.or(outer.effect),
            reason: self.reason.or(outer.reason),
            source: self.source.or(outer.source),
        }
    }
}

qualified! {
    /// Needs `list` and `watch`.
    pub struct Informer {
        pub resource: OneOrMany<Parsed<ResourceName>>,
        /// Only for an informer with a `metadata.name` field selector.
        #[serde(default)]
        pub names: Vec<String>,
        /// Nobody declared it: a cached read starts it.
        #[serde(default)]
        pub lazy: bool,
    }
}

qualified! {
    /// A named group of needs, which inherit its keys.
    pub struct Reconciler {
        pub name: String,
        pub needs: Vec<Located<NeedEntry>>,
        /// A second account that has these needs, as `[NAMESPACE:]NAME`.
        pub service_account: Option<String>,
    }
}

qualified! {
    /// Has one of `resource`, `path`, `leaderElection`, `events`, `metricsAuth`, `owner`,
    /// `anyOf`, `role`, `clusterRole`, `roleBinding` and `clusterRoleBinding`.
    #[schemars(rename = "Need")]
    pub struct NeedEntry {
        /// `plural[.group][/subresource]`.
        pub resource: Option<OneOrMany<Parsed<ResourceName>>>,
        /// A non-resource URL.
        pub path: Option<String>,
        #[serde(default)]
        pub verbs: Vec<String>,
        #[serde(default)]
        pub names: Vec<String>,
        pub leader_election: Option<LeaderElection>,
        /// The API that an event recorder uses.
        pub events: Option<EventsApi>,
        /// The resource that the events are about.
        pub about: Option<Parsed<ResourceName>>,
        /// The metrics endpoint authenticates and authorizes its callers.
        #[serde(default)]
        pub metrics_auth: bool,
        /// The resource that is set as an owner, with `blockOwnerDeletion`.
        pub owner: Option<OneOrMany<Parsed<ResourceName>>>,
        /// Children that get this owner after they exist.
        #[serde(default)]
        pub adopts: Vec<Parsed<ResourceName>>,
        /// Sets of needs, one of which is enough.
        pub any_of: Option<Vec<Vec<Located<NeedEntry>>>>,
        pub role: Option<RoleEntry>,
        pub cluster_role: Option<RoleEntry>,
        pub role_binding: Option<BindingEntry>,
        pub cluster_role_binding: Option<BindingEntry>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Scope")]
pub enum ScopeName {
    Watched,
    Own,
    Cluster,
}

/// A part of an operator's life that a plain run does not reach.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Install,
    Upgrade,
    Uninstall,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaderElection {
    #[serde(default)]
    pub lock: Lock,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lock {
    #[default]
    Lease,
    Configmap,
    ConfigmapAndLease,
    /// The ConfigMap of operator-sdk before 1.0, which the leader's pod owns.
    LeaderForLife,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum EventsApi {
    #[serde(rename = "core")]
    Core,
    #[serde(rename = "events.k8s.io")]
    Events,
}

/// A role that the operator writes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RoleEntry {
    pub name: String,
    pub rules: Vec<PolicyRule>,
    /// A ClusterRole whose rules are added, after aggregation.
    pub copies: Option<String>,
    /// It has an `aggregationRule`.
    pub aggregation_rule: bool,
    /// The operator also binds it.
    pub bound: bool,
}

/// A binding that the operator writes, to an existing role.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct BindingEntry {
    pub role: Option<String>,
    pub cluster_role: Option<String>,
}

impl ProbeFile {
    /// The shared keys of every entry, with the entry's line.
    pub fn entries(&self) -> Vec<(u64, Qualifiers<'_>)> {
        let informers = self.informers.iter().map(|entry| (entry.line, entry.qualifiers()));
        let reconcilers = self.reconcilers.iter().map(|entry| (entry.line, entry.qualifiers()));
        let needs = self.needs().into_iter().map(|entry| (entry.line, entry.qualifiers()));
        informers.chain(reconcilers).chain(needs).collect()
    }

    /// Every need, those inside an `anyOf` included.
    pub fn needs(&self) -> Vec<&Located<NeedEntry>> {
        let mut needs: Vec<_> = self.reconcilers.iter().flat_map(|group| &group.needs).collect();
        let mut next = 0;
        while let Some(need) = needs.get(next) {
            needs.extend(need.any_of.iter().flatten().flatten());
            next += 1;
        }
        needs
    }

    /// Every condition and each of its parts, with the line of its entry.
    pub fn conditions(&self) -> Vec<(u64, &Condition)> {
        let watch = self.watch.iter().map(|entry| (entry.line, entry.when.iter().collect()));
        let entries = self.entries().into_iter().map(|(line, entry)| (line, entry.when));
        watch
            .chain(entries)
            .flat_map(|(line, when): (u64, Vec<_>)| {
                when.into_iter().flat_map(Condition::parts).map(move |part| (line, part))
            })
            .collect()
    }
}
