//! Turns what a request is about into groups and kinds.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::client_go::{DYNAMIC_GROUP, DYNAMIC_RESOURCE};
use super::facts::{About, Fact, Models};
use super::objects::Note;
use super::packages::{is_object, is_under, is_version};
use crate::gobinary::executable::Type;
use crate::gobinary::flow::{Atom, Machine, Tracking, Value};
use crate::gobinary::program::{Name, Target};

/// The folders whose group is not their name with `.k8s.io`.
const GROUPS: [(&str, &str); 10] = [
    ("core", ""),
    ("apps", "apps"),
    ("autoscaling", "autoscaling"),
    ("batch", "batch"),
    ("extensions", "extensions"),
    ("policy", "policy"),
    ("rbac", "rbac.authorization.k8s.io"),
    ("flowcontrol", "flowcontrol.apiserver.k8s.io"),
    ("apiserverinternal", "internal.apiserver.k8s.io"),
    ("custom_metrics", "custom.metrics.k8s.io"),
];

/// The folders that hold Kubernetes' own API types, each as `group/version`.
const BUILT_IN: [&str; 6] = [
    "k8s.io/api/",
    "k8s.io/client-go/applyconfigurations/",
    "k8s.io/apiextensions-apiserver/pkg/apis/",
    "k8s.io/apiextensions-apiserver/pkg/client/applyconfiguration/",
    "k8s.io/kube-aggregator/pkg/apis/",
    "k8s.io/metrics/pkg/apis/",
];

#[derive(Clone, Default)]
pub struct Found {
    pub targets: BTreeSet<(Target, Form)>,
    /// Some object's kind could not be told.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Typed,
    /// The manager's client does not cache these.
    Unstructured,
    /// Named by strings, but read as a typed object is.
    Named,
}

pub struct Groups<'a> {
    /// The group of each package whose types the program adds to a scheme.
    by_package: FxHashMap<&'a str, BTreeSet<String>>,
    main_module: &'a str,
}

impl<'a> Groups<'a> {
    pub fn registered(models: &Models, machine: &mut Machine<'a>) -> Self {
        let mut groups: FxHashMap<_, BTreeSet<_>> = FxHashMap::default();
        for (_, fact) in models.facts.values().flatten() {
            let Fact::Registration { group, objects } = fact else { continue };
            let Some(group) = machine.only_text(*group) else { continue };
            for element in machine.elements(*objects, 16) {
                let itab = machine.load(element, 0);
                for ty in machine.concrete_types(itab) {
                    groups.entry(ty.pointee().package()).or_default().insert(group.clone());
                }
            }
        }
        Self { by_package: groups, main_module: &machine.executable.build.main.path }
    }

    fn target(&self, ty: Type) -> Target {
        let built_in = BUILT_IN.iter().find_map(|root| ty.package().strip_prefix(root)?.split('/').next());
        let groups = match built_in {
            Some(folder) => match GROUPS.iter().find(|(known, _)| *known == folder) {
                Some((_, group)) => vec![group.to_string()],
                None => vec![format!("{folder}.k8s.io")],
            },
            None => self.by_package.get(ty.package()).into_iter().flatten().cloned().collect(),
        };
        let name = ty.name().trim_end_matches("ApplyConfiguration");
        let kind = if ty.field("Items").is_some() { name.strip_suffix("List").unwrap_or(name) } else { name };
        Target { name: Name::Kind(kind.into()), groups, is_own: is_under(ty.package(), self.main_module) }
    }

    pub fn find(&self, machine: &mut Machine<'a>, about: About) -> Found {
        let mut found = Found::default();
        match about {
            About::Object(itab, data) => self.find_objects(machine, itab, data, &mut found),
            About::Stored(word) => self.find_objects(machine, word, word, &mut found),
            About::Type(ty) => _ = found.targets.insert((self.target(machine.types.get(ty)), Form::Typed)),
            About::Kind { group, kind } => {
                found.add_named(machine.texts(kind), Name::Kind, machine.texts(group), Form::Named)
            }
            About::Resource { group, resource } => found.add_resources(machine, group, resource),
            About::DynamicClient(clients) => {
                for client in machine.values.atoms(clients).iter() {
                    let client = machine.values.one(*client);
                    let group = machine.load(client, DYNAMIC_GROUP);
                    let resource = machine.load(client, DYNAMIC_RESOURCE);
                    found.add_resources(machine, group, resource);
                }
            }
            About::Nothing | About::RestRequest(_) => {}
        }
        found.is_partial |= found.targets.is_empty();
        found
    }

    fn find_objects(&self, machine: &mut Machine<'a>, itab: Value, data: Value, found: &mut Found) {
        let declared: Vec<Type> = machine.concrete_types(itab).into_iter().map(Type::pointee).collect();
        let mut data = data;
        let mut carries_kind = declared.is_empty();
        for ty in &declared {
            match machine.scope.tracking(*ty) {
                Tracking::Kind => _ = found.targets.insert((self.target(*ty), Form::Typed)),
                _ => {
                    carries_kind = true;
                    let inner = Models::unwrapped(machine, data, *ty);
                    data = machine.values.union(data, inner);
                }
            }
        }
        found.is_partial |= machine.values.any(itab, |atom| *atom == Atom::Lost);
        if !carries_kind {
            return;
        }
        let before = found.targets.len();
        for atom in machine.values.atoms(data).iter() {
            let ty = machine.pointee(*atom);
            let object = machine.values.one(*atom);
            match ty.map(|ty| (ty, machine.scope.tracking(ty))) {
                Some((ty, Tracking::Kind)) if declared.is_empty() => {
                    _ = found.targets.insert((self.target(ty), Form::Typed))
                }
                Some((ty, Tracking::Identity)) => {
                    let form = if is_object(ty) { Form::Named } else { Form::Unstructured };
                    let is_told = self.find_carried(machine, object, form, found);
                    found.is_partial |= !is_told && machine.instances_in(object) == object;
                }
                None => _ = self.find_carried(machine, object, Form::Named, found),
                _ => {}
            }
        }
        found.is_partial |= found.targets.len() == before && machine.values.exact(itab).is_some();
    }

    /// The kind that an object holds as data. Says whether there is one.
    fn find_carried(&self, machine: &mut Machine<'a>, object: Value, form: Form, found: &mut Found) -> bool {
        let [kinds, groups, versions, types] =
            [Note::Kind, Note::Group, Note::ApiVersion, Note::Type].map(|note| note.read(machine, object));
        let converted: Vec<Type> = machine
            .concrete_types(types)
            .into_iter()
            .map(Type::pointee)
            .filter(|ty| is_object(*ty))
            .collect();
        found.targets.extend(converted.iter().map(|ty| (self.target(*ty), form)));

        let mut groups = machine.texts(groups);
        for version in machine.texts(versions) {
            match version.split_once('/') {
                Some((group, _)) => groups.push(group.into()),
                None if is_version(&version) => groups.push(String::new()),
                None => {}
            }
        }
        let is_kind =
            |kind: &String| kind.starts_with(char::is_uppercase) && kind.chars().all(char::is_alphanumeric);
        let kinds = machine.texts(kinds).into_iter().filter(is_kind);
        let kinds: Vec<String> = kinds
            .map(|kind| kind.strip_suffix("List").unwrap_or(&kind).to_string())
            .filter(|kind| !kind.is_empty())
            .collect();
        let is_told = !kinds.is_empty() || !converted.is_empty();
        found.add_named(kinds, Name::Kind, groups, form);
        is_told
    }
}

impl Found {
    pub fn add_resources(&mut self, machine: &Machine, group: Value, resource: Value) {
        let resources: Vec<String> =
            machine.texts(resource).into_iter().filter(|name| !name.is_empty()).collect();
        self.is_partial |= resources.is_empty();
        self.add_named(resources, Name::Resource, machine.texts(group), Form::Named);
    }

    fn add_named(
        &mut self,
        mut names: Vec<String>,
        name: fn(String) -> Name,
        mut groups: Vec<String>,
        form: Form,
    ) {
        names.sort();
        names.dedup();
        // The core group's empty name leaves no trace beside others.
        if names.len() > 1 && !groups.is_empty() {
            groups.push(String::new());
        }
        groups.sort();
        groups.dedup();
        self.targets.extend(
            names
                .into_iter()
                .map(|text| (Target { name: name(text), groups: groups.clone(), is_own: false }, form)),
        );
    }
}
