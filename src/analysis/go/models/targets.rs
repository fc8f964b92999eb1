//! Turns what a request is about into groups and kinds.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::metadata::{Meta, is_typed_object, kind_of};
use super::packages::{KIND_OF, UNSTRUCTURED, is_under, is_version};
use super::request::About;
use crate::analysis::go::executable::{Type, TypeId};
use crate::analysis::go::flow::{Atom, Guard, Label, Machine, Value};
use crate::analysis::program::{Name, Target};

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

/// One kind that a request may be about.
#[derive(Clone)]
pub struct Candidate {
    /// `None` is any kind.
    pub target: Option<Target>,
    /// The Go type that shows it, if one does.
    pub ty: Option<TypeId>,
    pub guard: Guard,
    /// The manager's client does not cache such an object, unless it is told to.
    pub is_unstructured: bool,
}

/// What the program says about its Go types.
#[derive(Default)]
pub struct Kinds<'a> {
    /// The group of each package whose types it adds to a scheme.
    pub groups: FxHashMap<&'a str, BTreeSet<String>>,
    /// The kinds that are not named as their types are.
    pub names: FxHashMap<TypeId, String>,
    /// The plurals in generated clients.
    pub plurals: FxHashMap<TypeId, String>,
}

impl<'a> Kinds<'a> {
    pub fn target(&self, machine: &Machine, ty: Type) -> Target {
        let built_in = BUILT_IN.iter().find_map(|root| ty.package().strip_prefix(root)?.split('/').next());
        let groups = match built_in {
            Some(folder) => match GROUPS.iter().find(|(known, _)| *known == folder) {
                Some((_, group)) => vec![group.to_string()],
                None => vec![format!("{folder}.k8s.io")],
            },
            None => self.groups.get(ty.package()).into_iter().flatten().cloned().collect(),
        };
        let item = item_of(ty);
        let name = ty.name().trim_end_matches("ApplyConfiguration");
        let name = if ty.field("Items").is_some() { name.strip_suffix("List").unwrap_or(name) } else { name };
        let kind = self.names.get(&item.id).cloned().unwrap_or(name.into());
        let is_own =
            machine.executable.build.own_module().is_some_and(|module| is_under(ty.package(), &module.path));
        Target { name: Name::Kind(kind, self.plurals.get(&item.id).cloned()), groups, is_own }
    }

    pub fn candidates(&self, machine: &mut Machine<'a>, about: About) -> Vec<Candidate> {
        let known = |target| Candidate { target, ty: None, guard: Guard::ALWAYS, is_unstructured: false };
        match about {
            About::Object(itab, data) => self.of_objects(machine, itab, data),
            About::Type(ty) => vec![self.of_type(machine, ty, Guard::ALWAYS)],
            About::Kind { group, kind } => {
                let groups = groups_in(machine, group, Value::NOTHING);
                self.of_names(machine, kind, &groups, |kind| Name::Kind(kind, None))
            }
            About::Resource { group, resource } => {
                let groups = match machine.concrete_types(group).first() {
                    Some((sibling, _)) => self.target(machine, *sibling).groups,
                    None => groups_in(machine, group, Value::NOTHING),
                };
                self.of_names(machine, resource, &groups, |plural| Name::Resource(plural.to_lowercase()))
            }
            About::Known(group, plural) => vec![known(Some(Target::resource(group, plural)))],
            About::Anything => vec![known(None)],
        }
    }

    fn of_type(&self, machine: &Machine, ty: TypeId, guard: Guard) -> Candidate {
        let ty = machine.types.get(ty);
        Candidate {
            target: Some(self.target(machine, ty)),
            ty: Some(item_of(ty).id),
            guard,
            is_unstructured: false,
        }
    }

    /// Object by object, so that the kind of one does not meet the group of another.
    fn of_objects(&self, machine: &mut Machine<'a>, itab: Value, data: Value) -> Vec<Candidate> {
        let (mut found, data) = (Vec::new(), machine.without_stale(data));
        let declared = kind_of(machine, itab, Value::NOTHING);
        found.extend(self.of_names(machine, declared, &[], |kind| Name::Kind(kind, None)));
        for case in
            machine.values.cases(data).iter().filter(|case| !case.atom.is_filler() && !case.atom.is_zero())
        {
            let object = machine.values.one(case.atom);
            let ty = machine.pointee(case.atom);
            let is_typed = ty.is_some_and(is_typed_object);
            let kind = kind_of(machine, itab, object);
            let known = machine.values.cases(declared);
            let kind = machine.values.filter(kind, |atom| {
                let is_settled = known.iter().any(|it| it.atom == atom) || is_typed && atom == Atom::Unknown;
                !is_settled
            });
            let kind = machine.values.restrict(kind, case.guard);
            let [group, version] = [Meta::Group, Meta::ApiVersion].map(|meta| meta.get(machine, object));
            let groups = groups_in(machine, group, version);
            for mut candidate in self.of_names(machine, kind, &groups, |kind| Name::Kind(kind, None)) {
                candidate.is_unstructured = ty.is_some_and(|ty| ty.package() == UNSTRUCTURED);
                found.push(candidate);
            }
        }
        // An object of which nothing at all is known.
        let is_nil = machine.values.atoms(itab).all(|atom| atom.is_zero() || atom.is_filler())
            && itab != Value::NOTHING;
        if found.is_empty() && !is_nil {
            found = self.candidates(machine, About::Anything);
        }
        found
    }

    fn of_names(
        &self,
        machine: &mut Machine<'a>,
        names: Value,
        groups: &[String],
        name: fn(String) -> Name,
    ) -> Vec<Candidate> {
        let mut found = Vec::new();
        for case in machine.string_cases(names) {
            let mut atom = case.atom;
            // The kind of a list is often made from that of its items.
            if let Atom::Joined(joined) = atom
                && let [first, end] = machine.parts_of(joined)[..]
                && machine.only_text(end).as_deref() == Some("List")
            {
                let first = machine.values.restrict(first, case.guard);
                found.extend(self.of_names(machine, first, groups, name));
                continue;
            }
            if names == Value::UNSET {
                atom = Atom::Unknown;
            }
            let target = match (atom, machine.text(atom)) {
                (Atom::Label(Label(KIND_OF, Some(ty))), _) => {
                    found.push(self.of_type(machine, ty, case.guard));
                    continue;
                }
                // No request is made without a kind.
                (_, Some("")) => continue,
                (_, Some(text)) => {
                    let text = text.strip_suffix("List").filter(|kind| !kind.is_empty()).unwrap_or(text);
                    Some(Target { name: name(text.into()), groups: groups.into(), is_own: false })
                }
                (_, None) => None,
            };
            found.push(Candidate { target, ty: None, guard: case.guard, is_unstructured: false });
        }
        found
    }
}

/// The type of a list's items, and any other type itself.
fn item_of(ty: Type) -> Type {
    ty.field("Items").and_then(|items| items.ty.element()).map_or(ty, Type::pointee)
}

/// The groups that a kind may be in, given as such and as `group/version`. None if that may be any.
fn groups_in(machine: &mut Machine, group: Value, version: Value) -> Vec<String> {
    let mut groups = Vec::new();
    for (text, _) in machine.constants(version).known {
        match text.split_once('/') {
            Some((group, _)) => groups.push(group.to_string()),
            None if is_version(&text) => groups.push(String::new()),
            None => {}
        }
    }
    let constants = machine.constants(group);
    if constants.other.is_some() && groups.is_empty() {
        return Vec::new();
    }
    groups.extend(constants.known.into_iter().map(|(group, _)| group));
    // A store of "" is dropped, so the core group of a table shows only as a field that may be unset.
    groups.extend(machine.values.any(group, |atom| atom == Atom::Unset).then(String::new));
    groups.sort();
    groups.dedup();
    groups
}
