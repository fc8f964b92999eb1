//! The structs that hold a program's configuration, which a parser fills by reflection.
//!
//! They are known by their names, such as `Config`, and by being the tagged fields of such a struct. A part of an
//! API object is none, whatever its name: its values are a custom resource's. Nor is an element of a list or a
//! map, since one setting cannot stand for several.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::packages::is_object;
use crate::analysis::go::executable::{Kind, Type, TypeId};
use crate::analysis::program::Configuration;

const ENDINGS: [&str; 6] = ["config", "configuration", "settings", "features", "flags", "gates"];
/// A package with more such structs writes another program's configuration.
const MOST_IN_PACKAGE: usize = 12;

#[derive(Default)]
pub struct Configurations<'a> {
    /// Each with the structs that have it as a field, and its key there.
    holders: FxHashMap<TypeId, (Type<'a>, Vec<Holder<'a>>)>,
    data: FxHashSet<TypeId>,
}

type Holder<'a> = (Type<'a>, &'a str);

pub fn is_named_so(ty: Type) -> bool {
    ty.kind() == Kind::Struct && ENDINGS.iter().any(|end| ty.name().to_lowercase().ends_with(end))
}

/// The struct that a field holds, itself or through pointers, slices and maps.
fn struct_in(ty: Type) -> Option<Type> {
    std::iter::successors(Some(ty), |ty| ty.element()).take(4).find(|ty| ty.kind() == Kind::Struct)
}

impl<'a> Configurations<'a> {
    /// `types` are those of the program's main module.
    pub fn find(types: &[Type<'a>]) -> Self {
        let mut found = Self::default();
        let mut open = Vec::from_iter(types.iter().copied().filter(|ty| is_object(*ty)));
        let fields = types.iter().flat_map(|ty| ty.fields()).filter(|field| field.key().is_some());
        let collections = fields.filter(|field| matches!(field.ty.kind(), Kind::Map | Kind::Slice));
        open.extend(collections.filter_map(|field| struct_in(field.ty)));
        while let Some(ty) = open.pop() {
            if found.data.insert(ty.id) {
                open.extend(ty.fields().filter_map(|field| struct_in(field.ty)));
            }
        }
        let mut named: FxHashMap<&str, Vec<Type>> = FxHashMap::default();
        for ty in types.iter().filter(|ty| is_named_so(**ty) && !found.data.contains(&ty.id)) {
            named.entry(ty.package()).or_default().push(*ty);
        }
        open.extend(named.into_values().filter(|types| types.len() <= MOST_IN_PACKAGE).flatten());
        found.holders.extend(open.iter().map(|ty| (ty.id, (*ty, Vec::new()))));
        while let Some(holder) = open.pop() {
            for field in holder.fields().filter(|field| field.is_exported) {
                let (part, key) = (field.ty.pointee(), field.key());
                let is_part = part.kind() == Kind::Struct && (key.is_some() || is_named_so(part));
                if !is_part || part.name() == "TypeMeta" || found.data.contains(&part.id) {
                    continue;
                }
                let (_, holders) = found.holders.entry(part.id).or_insert_with(|| {
                    open.push(part);
                    (part, Vec::new())
                });
                // The fields of an embedded struct lie beside those of its holder.
                let is_embedded = field.name == part.name() && key.is_none_or(str::is_empty);
                holders.push((
                    holder,
                    if is_embedded { "" } else { key.filter(|it| !it.is_empty()).unwrap_or(field.name) },
                ));
            }
        }
        found
    }

    pub fn contains(&self, ty: Type) -> bool {
        self.holders.contains_key(&ty.id)
    }

    pub fn is_data(&self, ty: Type) -> bool {
        self.data.contains(&ty.id)
    }

    pub fn describe(&self) -> BTreeMap<String, Configuration> {
        let mut all: BTreeMap<String, Configuration> = BTreeMap::new();
        let mut types = Vec::from_iter(self.holders.values().map(|(ty, _)| *ty));
        types.sort_by_key(|ty| (ty.package(), ty.name()));
        for ty in types {
            let described = all.entry(ty.name().into()).or_default();
            let (mut open, mut seen) = (vec![(ty, "")], FxHashSet::default());
            // Upwards, with the first key that was met on the way.
            while let Some((at, section)) = open.pop() {
                let holders = self.holders[&at.id].1.iter().filter(|(holder, _)| is_tagged(*holder));
                if holders.clone().next().is_none() {
                    described.roots.insert(at.name().into());
                    described.sections.insert(section.into());
                } else if seen.insert((at.id, section)) {
                    open.extend(
                        holders
                            .map(|(holder, key)| (*holder, if section.is_empty() { *key } else { section })),
                    );
                }
            }
            let keys = ty.fields().filter_map(|field| field.key()).filter(|key| !key.is_empty());
            described.keys.extend(keys.map(String::from));
        }
        all
    }
}

/// Whether a file or flags are decoded into a struct. One without tags only passes its parts around.
fn is_tagged(ty: Type) -> bool {
    ty.fields().any(|field| field.key().is_some())
}
