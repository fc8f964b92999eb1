//! Which types implement which interfaces. The binary lists only the pairs that the code converts outright.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::go::executable::{Kind, Type, TypeIndex};

pub struct Interfaces<'a> {
    index: Rc<TypeIndex<'a>>,
    /// The interfaces that libraries assert values to, by the name of their first method.
    asserted: OnceCell<FxHashMap<&'a str, Vec<Type<'a>>>>,
    /// The named types and the pointers to them, by the name of each of their methods.
    concrete: OnceCell<FxHashMap<&'a str, Vec<Type<'a>>>>,
}

impl<'a> Interfaces<'a> {
    pub fn new(index: Rc<TypeIndex<'a>>) -> Self {
        Self { index, asserted: OnceCell::new(), concrete: OnceCell::new() }
    }

    /// Only Kubernetes' libraries and the standard one look for more in what they are handed.
    pub fn asserted_of(&self, concrete: Type) -> Vec<Type<'a>> {
        let asserted = self.asserted.get_or_init(|| {
            let mut by_method: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for ty in self.index.all().filter(|ty| ty.kind() == Kind::Interface) {
                let is_asserted =
                    ty.package().contains("k8s.io/") || matches!(ty.package(), "io" | "net/http" | "flag");
                if let Some(first) = ty.interface_method(0).filter(|_| is_asserted) {
                    by_method.entry(first.name).or_default().push(ty);
                }
            }
            by_method
        });
        let named = concrete.method_names().filter_map(|name| asserted.get(name));
        named.flatten().copied().filter(|interface| concrete.implements(*interface)).collect()
    }

    pub fn implementers(&self, interface: Type) -> Vec<Type<'a>> {
        let concrete = self.concrete.get_or_init(|| {
            let mut by_method: FxHashMap<_, Vec<_>> = FxHashMap::default();
            // A pointer has the methods of what it points to as well.
            for ty in self
                .index
                .all()
                .filter(|ty| ty.kind() != Kind::Interface)
                .map(|ty| ty.pointer().unwrap_or(ty))
            {
                ty.method_names().for_each(|name| by_method.entry(name).or_default().push(ty));
            }
            by_method
        });
        let by_method = interface
            .interface_methods()
            .map(|method| concrete.get(method.name).map_or(&[][..], Vec::as_slice));
        let rarest = by_method.min_by_key(|types| types.len()).unwrap_or_default();
        rarest.iter().copied().filter(|ty| ty.implements(interface)).collect()
    }
}
