//! A program's named types, by package and name.

use rustc_hash::FxHashMap;

use super::types::{Type, Types};

pub struct TypeIndex<'a> {
    by_package: FxHashMap<&'a str, Vec<Type<'a>>>,
    by_name: FxHashMap<(&'a str, &'a str), Type<'a>>,
}

impl<'a> TypeIndex<'a> {
    pub fn new(types: Types<'a>) -> Self {
        let mut by_package: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut by_name = FxHashMap::default();
        for ty in types.named() {
            by_name.entry((ty.package(), ty.name())).or_insert(ty);
            by_package.entry(ty.package()).or_default().push(ty);
        }
        Self { by_package, by_name }
    }

    pub fn all(&self) -> impl Iterator<Item = Type<'a>> {
        self.by_package.values().flatten().copied()
    }

    pub fn types_in(&self, package: &str) -> impl Iterator<Item = Type<'a>> {
        self.by_package.get(&*unescaped(package)).into_iter().flatten().copied()
    }

    pub fn get(&self, package: &str, name: &str) -> Option<Type<'a>> {
        if name.is_empty() {
            return None;
        }
        self.by_name.get(&(&*unescaped(package), name)).copied()
    }
}

/// Function names escape the dots in a path's last part, and types do not.
fn unescaped(package: &str) -> String {
    package.replace("%2e", ".")
}
