//! What a source may know of the operator whose needs it collects.

use itertools::Itertools;
use semver::Version;

use crate::manifests::Specs;
use crate::model::text::suggestion;
use crate::model::{Discovery, Subject};
use crate::probe::{Facts, Phase, Probe, Watched};
use crate::rbac::{Grants, Policy};
use crate::workload::{ConfigMaps, Container, PodTemplate, Settings, SettingsRead, Workload};

/// The one feature that belongs to the cluster and not to a probe.
pub const OWNERS_ENFORCED: &str = "owner-references-enforced";
/// The most namespaces that advice lists in one setting.
const MOST_SUGGESTED: usize = 5;

/// The flags that say what would otherwise be read from the workload.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub version: Option<Version>,
    pub settings: Vec<(String, String)>,
    pub features: Vec<String>,
    pub phases: Vec<Phase>,
    pub watch: Option<Watched>,
    pub read: SettingsRead,
}

impl Overrides {
    /// The names among `settings` that no source has asked for, each with a suggestion.
    pub fn unread_settings(&self) -> Vec<String> {
        let read = self.read.names();
        let names = self.settings.iter().map(|(name, _)| name).unique();
        let unread = names.filter(|name| !read.contains(name.trim_start_matches('-')));
        let words = |name: &String| match suggestion(name, read.iter().map(String::as_str)) {
            hint if hint.is_empty() => {
                format!("No need depends on the setting {name}, so giving it changes nothing.")
            }
            hint => format!("No need depends on the setting {name}, so giving it changes nothing{hint}"),
        };
        unread.map(words).collect()
    }
}

/// What made a subject part of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedBy {
    /// The arguments or the manifests.
    User,
    /// A search by labels or a scan came upon its workload, which anybody may have deployed.
    Search,
    /// Nothing named a subject, so it is the caller.
    Nothing,
    /// An input that names no other.
    Input,
    /// An input that names several, so that a line without a subject may be anybody's.
    SharedInput,
}

#[derive(Clone, Copy)]
pub struct Installation<'a> {
    pub subject: &'a Subject,
    pub named_by: NamedBy,
    /// The namespace that the operator runs in.
    pub own: &'a str,
    pub workload: Option<&'a Workload>,
    /// The container that a source was read from. Otherwise a source is about the default one.
    pub container: Option<&'a Container>,
    pub config_maps: &'a ConfigMaps,
    /// Of the objects that its charts are rendered for. They are read once it is known where it watches.
    pub specs: Option<&'a Specs>,
    pub overrides: &'a Overrides,
    pub discovery: &'a Discovery,
    /// `None` when the caller may not read it.
    pub policy: Option<&'a Policy>,
    /// The same, or else that of one namespace.
    pub visible_policy: Option<&'a Policy>,
}

impl<'a> Installation<'a> {
    /// The flags and variables of one of the workload's containers, with `--set` laid over them.
    pub fn settings(&self, container: Option<&Container>) -> Settings {
        let mut settings = match (self.workload, container) {
            (Some(workload), Some(container)) => {
                Settings::of(self.own, &workload.pod, container, self.config_maps)
            }
            (None, Some(container)) => {
                Settings::of(self.own, &PodTemplate::default(), container, self.config_maps)
            }
            (_, None) => Settings::default(),
        };
        settings.read = self.overrides.read.clone();
        for (name, value) in &self.overrides.settings {
            settings.set(name, value);
        }
        settings
    }

    /// The lists of namespaces that the operator may have been meant to watch: its own, and the others in
    /// which it has a RoleBinding.
    pub fn confinements(&self) -> Vec<Vec<String>> {
        let grants = self.visible_policy.map(|policy| Grants::of(policy, self.subject));
        let bound = grants.iter().flat_map(Grants::own).filter_map(|grant| grant.binding.scope.namespace());
        let others = bound.filter(|name| *name != self.own).dedup().map(String::from).collect_vec();
        let is_short = (1..=MOST_SUGGESTED).contains(&others.len());
        is_short.then_some(others).into_iter().chain([vec![self.own.into()]]).collect()
    }

    /// Whether OwnerReferencesPermissionEnforcement is known to be on. OpenShift turns it on.
    pub fn enforces_owners(&self) -> bool {
        self.overrides.features.iter().any(|it| it == OWNERS_ENFORCED)
            || self.discovery.serves("config.openshift.io")
    }

    /// The container that is the operator, when nothing else tells it from its sidecars.
    pub fn default_container(&self) -> Option<&'a Container> {
        self.container.or_else(|| self.workload?.pod.default_container())
    }

    /// What a probe's conditions are decided on.
    pub fn facts(&self, probe: &Probe) -> Facts<'a> {
        let container = self.container.or_else(|| probe.container(&self.workload?.pod));
        // A sidecar is released apart from the operator, whose version the flag and the labels give.
        let version = if probe.file.operator.sidecar && self.workload.is_some() {
            container.and_then(Container::version)
        } else {
            let running = self.workload.zip(container).and_then(|(workload, it)| workload.version(it));
            self.overrides.version.clone().or(running)
        };
        let because = if container.is_some() { ", because its image has none in its tag" } else { "" };
        let unknown = || format!("the operator's version is not known{because}. Pass --operator-version");
        Facts {
            version: version.ok_or_else(unknown),
            settings: self.settings(container),
            own: self.own,
            discovery: self.discovery,
            features: &self.overrides.features,
            phases: &self.overrides.phases,
        }
    }
}
