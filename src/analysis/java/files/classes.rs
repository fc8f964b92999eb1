//! The classes of a class path and how they descend from each other. Each is decoded when it is first asked for.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::class::{Class, Method};
use super::class_path::ClassPath;
use super::decode::decode;
use super::jar::Unpacker;
use super::names::{ClassId, Names, Origin};
use super::signature::{Argument, arguments_of};
use super::unreadable::Unreadable;

const MAX_ANCESTORS: usize = 200;
/// A decoded class takes about ten times the room of its file.
const MAX_DECODED_BYTES: u64 = 96 << 20;

/// A class, and a position among its methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MethodId(pub ClassId, u32);

pub struct Classes<'a> {
    pub path: &'a ClassPath,
    names: Names,
    decoded: FxHashMap<ClassId, Option<Rc<Class>>>,
    lineages: FxHashMap<ClassId, Rc<[ClassId]>>,
    unpacker: Unpacker,
    decoded_bytes: u64,
    /// The first class that was asked for and could not be decoded.
    pub failure: Option<Unreadable>,
}

impl<'a> Classes<'a> {
    pub fn new(path: &'a ClassPath) -> Self {
        let (names, decoded, lineages, unpacker) = Default::default();
        Self { path, names, decoded, lineages, unpacker, decoded_bytes: 0, failure: None }
    }

    pub fn id(&mut self, name: &str) -> ClassId {
        self.names.id(name)
    }

    pub fn name(&self, class: ClassId) -> Rc<str> {
        self.names.name(class).clone()
    }

    pub fn origin(&self, class: ClassId) -> Origin {
        self.names.origin(class)
    }

    /// Whether its code is interpreted.
    pub fn is_followed(&self, class: ClassId) -> bool {
        self.origin(class) == Origin::Other && self.path.get(self.names.name(class)).is_some()
    }

    /// Whether it, or a class that it inherits from, names a Kubernetes client.
    pub fn mentions_client(&mut self, class: ClassId) -> bool {
        let mentions =
            |this: &Self, class| this.path.get(this.names.name(class)).is_some_and(|it| it.mentions_client);
        self.lineage(class).iter().any(|above| mentions(self, *above))
    }

    pub fn followed_that_mention_client(&mut self) -> Vec<ClassId> {
        let path = self.path;
        self.followed(|name| path.get(name).is_some_and(|it| it.mentions_client))
    }

    pub fn all_followed(&mut self) -> Vec<ClassId> {
        self.followed(|_| true)
    }

    /// In the order of their names.
    fn followed(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<ClassId> {
        let mut names: Vec<&str> =
            self.path.names().filter(|name| Origin::of(name) == Origin::Other && is_wanted(name)).collect();
        names.sort_unstable();
        names.into_iter().map(|name| self.names.id(name)).collect()
    }

    /// The name of the jar that it is in.
    pub fn source(&self, class: ClassId) -> &str {
        self.path.get(self.names.name(class)).map_or("", |stored| self.path.source_of(stored))
    }

    /// `None` for one that was not kept.
    pub fn get(&mut self, class: ClassId) -> Option<Rc<Class>> {
        if let Some(known) = self.decoded.get(&class) {
            return known.clone();
        }
        let decoded = self.decode(class).unwrap_or_else(|failure| {
            self.failure.get_or_insert(failure);
            None
        });
        self.decoded.entry(class).or_insert(decoded).clone()
    }

    fn decode(&mut self, class: ClassId) -> Result<Option<Rc<Class>>, Unreadable> {
        let (name, with_code) = (self.name(class), self.is_followed(class));
        let Some(stored) = self.path.get(&name) else { return Ok(None) };
        let entry = stored.entry(&name);
        self.decoded_bytes += entry.packing.size;
        if self.decoded_bytes > MAX_DECODED_BYTES {
            return Err(Unreadable::Limit("96 MiB of classes that are read"));
        }
        let decoded = decode(class, self.unpacker.unpack(entry)?, &mut self.names, with_code);
        Ok(Some(
            decoded.map_err(|invalid| Unreadable::damaged(&format!("the class {name}"), invalid.0))?.into(),
        ))
    }

    pub fn method(&mut self, MethodId(class, at): MethodId) -> Rc<Method> {
        self.get(class).expect("a method's class is decoded").methods[at as usize].clone()
    }

    pub fn methods(&mut self, class: ClassId) -> Vec<(MethodId, Rc<Method>)> {
        let methods = self.get(class).map(|it| it.methods.clone()).unwrap_or_default();
        methods.into_iter().zip(0..).map(|(method, at)| (MethodId(class, at), method)).collect()
    }

    /// Its `static` block.
    pub fn initialiser(&mut self, class: ClassId) -> Option<MethodId> {
        let decoded = Some(class).filter(|it| self.is_followed(*it)).and_then(|it| self.get(it))?;
        Some(MethodId(class, decoded.methods.iter().rposition(|method| &*method.name == "<clinit>")? as u32))
    }

    /// A class, its superclasses from the nearest, and then its interfaces, as far as they are known.
    pub fn lineage(&mut self, class: ClassId) -> Rc<[ClassId]> {
        if let Some(known) = self.lineages.get(&class) {
            return known.clone();
        }
        let mut lineage = IndexSet::from([class]);
        while lineage.len() < MAX_ANCESTORS
            && let Some(superclass) =
                self.get(lineage[lineage.len() - 1]).and_then(|it| it.parents.first().copied())
            && lineage.insert(superclass)
        {}
        for at in 0..MAX_ANCESTORS {
            let Some(&above) = lineage.get_index(at) else { break };
            lineage.extend(self.get(above).iter().flat_map(|it| it.parents.iter().take(MAX_ANCESTORS)));
        }
        self.lineages.entry(class).or_insert(lineage.into_iter().take(MAX_ANCESTORS).collect()).clone()
    }

    pub fn descends(&mut self, class: ClassId, ancestor: ClassId) -> bool {
        class == ancestor || ancestor == ClassId::OBJECT || self.lineage(class).contains(&ancestor)
    }

    /// The ancestor from a modelled library whose name ends so, such as `/HasMetadata`.
    pub fn library_ancestor(&mut self, class: ClassId, ending: &str) -> Option<ClassId> {
        let lineage = self.lineage(class);
        lineage
            .iter()
            .copied()
            .find(|above| self.origin(*above).is_modelled() && self.names.name(*above).ends_with(ending))
    }

    pub fn is_a(&mut self, class: ClassId, ending: &str) -> bool {
        self.library_ancestor(class, ending).is_some()
    }

    /// The method that a call on this class runs, or else its declaration.
    pub fn resolve(&mut self, class: ClassId, name: &str, descriptor: &str) -> Option<MethodId> {
        let mut declared = None;
        for above in self.lineage(class).iter() {
            let Some(decoded) = self.get(*above) else { continue };
            let Some(at) =
                decoded.methods.iter().position(|it| *it.name == *name && *it.descriptor == *descriptor)
            else {
                continue;
            };
            // A library's class has its code too, though that is not kept. An interface mostly has none.
            let is_in_superclass =
                !self.is_followed(*above) && decoded.parents.first() != Some(&ClassId::OBJECT);
            if decoded.methods[at].code.is_some() || is_in_superclass {
                return Some(MethodId(*above, at as u32));
            }
            declared = declared.or(Some(MethodId(*above, at as u32)));
        }
        declared
    }

    /// The class that declares a field, and the field's generic signature.
    pub fn field(&mut self, class: ClassId, name: &str) -> Option<(ClassId, Rc<str>)> {
        self.lineage(class).iter().find_map(|above| {
            let decoded = self.get(*above)?;
            Some((*above, decoded.fields.iter().find(|(it, _)| **it == *name)?.1.clone()))
        })
    }

    /// The class that `class` gives to a type parameter of an ancestor, through all that lie between them.
    pub fn type_argument(&mut self, class: ClassId, ancestor: ClassId, position: usize) -> Option<ClassId> {
        let (lineage, mut parent, mut position) = (self.lineage(class), ancestor, position);
        for _ in 0..lineage.len() {
            let child =
                lineage.iter().find_map(|it| self.get(*it).filter(|it| it.parents.contains(&parent)))?;
            match *arguments_of(&child.signature, &self.name(parent)).get(position)? {
                Argument::Class(name) => return Some(self.id(name)),
                Argument::Parameter(own) => (parent, position) = (child.id, own),
                Argument::Other => break,
            }
        }
        None
    }
}
