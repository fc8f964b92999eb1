//! Everything that the analysis knows, and how words get their meaning.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::cells::Cells;
use super::context::{Context, ContextId, Mention, Site};
use super::guard::{Guard, Guards};
use super::interner::Interner;
use super::scope::Scope;
use super::value::{Atom, Choice, ObjectId, SettingId, Value, Values};
use crate::gobinary::executable::{Executable, FunctionId, Type, TypeId, Types};
use crate::gobinary::when::{Measure, Part, Question, Setting, Test};

pub struct Machine<'a> {
    pub executable: &'a Executable<'a>,
    pub types: Types<'a>,
    pub scope: Box<dyn Scope + 'a>,
    pub values: Values,
    pub guards: Guards,
    /// The instruction that is being interpreted.
    pub site: Site,
    /// Closures that run only under a condition, such as a subcommand's.
    pub conditions: FxHashMap<FunctionId, Guard>,

    /// The function that is being interpreted.
    pub(super) body: Option<Rc<Body>>,
    pub(super) contexts: Vec<Context>,
    pub(super) queue: BTreeSet<ContextId>,
    /// Each mention, in the order in which they were first made.
    pub(super) mentions: Interner<Mention>,
    pub(super) objects: Vec<Object>,
    pub(super) origins: FxHashMap<Origin, ObjectId>,
    /// The objects of each type.
    pub(super) instances: FxHashMap<TypeId, Vec<ObjectId>>,
    pub(super) packed: Interner<Cells>,
    pub(super) choices: Interner<Choice>,
    pub(super) texts: Interner<String>,
    /// The lengths of the strings and slices in the file. The linker gives each its own address.
    pub(super) lengths: FxHashMap<u64, u32>,
    pub(super) settings: Interner<(Setting, Part)>,
    pub(super) typed_fields: FxHashMap<(TypeId, i32), (Value, Value)>,
    addresses: FxHashMap<u64, (Value, Option<Mention>)>,
    /// The work that may still be done, in rough operations.
    pub(super) fuel: i64,
}

/// Memory that is not a running function's frame. An array has one element that stands for all.
pub(super) struct Object {
    pub ty: Option<TypeId>,
    pub role: Role,
    /// Offsets wrap around at this size, if it is not 0.
    pub stride: i32,
    pub cells: Cells,
    /// What the fields that flags are bound to held before. The flag accounts for that.
    pub defaults: Cells,
    /// Who must run again when it changes, each with a bit for the words that it read.
    pub readers: FxHashMap<ContextId, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Instance,
    /// Stands for any object of its type, and holds what was stored in each.
    Any,
    /// Stands for any object of its type, and holds nothing.
    Inert,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Allocation {
        context: ContextId,
        pc: u64,
        ty: Option<TypeId>,
    },
    /// A variable on the stack whose address got out.
    Local {
        context: ContextId,
        start: i32,
    },
    Any(TypeId),
    /// A stretch of the package-level variables.
    Page(u64),
    /// A map's value for a constant key, or for all other keys.
    Entry {
        map: ObjectId,
        key: Option<u32>,
    },
    Keys(ObjectId),
    /// What a library's model adds to an object, such as the items of a list.
    Part(ObjectId),
    Items(SettingId),
}

/// Real operators use under a tenth of this.
const FUEL_PER_BYTE: i64 = 4;
const MAX_FUEL: i64 = 600_000_000;
const MAX_TEXT: u32 = 4096;

impl<'a> Machine<'a> {
    pub fn new(executable: &'a Executable<'a>, scope: Box<dyn Scope + 'a>) -> Self {
        Self {
            executable,
            types: executable.types(),
            scope,
            values: Values::new(),
            guards: Guards::new(),
            site: Site { context: ContextId(0), pc: 0, guard: Guard::ALWAYS },
            conditions: FxHashMap::default(),
            body: None,
            contexts: Vec::new(),
            queue: BTreeSet::new(),
            mentions: Interner::default(),
            objects: Vec::new(),
            origins: FxHashMap::default(),
            instances: FxHashMap::default(),
            packed: Interner::default(),
            choices: Interner::default(),
            texts: Interner::default(),
            lengths: FxHashMap::default(),
            settings: Interner::default(),
            typed_fields: FxHashMap::default(),
            addresses: FxHashMap::default(),
            fuel: (executable.size as i64 * FUEL_PER_BYTE).min(MAX_FUEL),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.fuel < 0 || self.values.is_full()
    }

    pub fn function_of(&self, context: ContextId) -> FunctionId {
        self.contexts[context.0 as usize].function
    }

    pub(super) fn context(&mut self, id: ContextId) -> &mut Context {
        &mut self.contexts[id.0 as usize]
    }

    pub(super) fn enqueue(&mut self, id: ContextId) {
        if !std::mem::replace(&mut self.context(id).is_queued, true) {
            self.queue.insert(id);
        }
    }

    pub(super) fn mention(&mut self, mention: Mention) {
        let site = self.site;
        self.mentions.add(mention);
        let mentions = &mut self.context(site.context).mentions;
        if !mentions.iter().rev().take(8).any(|(same, at)| *same == mention && at.guard == site.guard) {
            mentions.push((mention, site));
        }
    }

    /// What an address in the file is: code, a type, an itab or plain data.
    pub(super) fn address(&mut self, address: u64) -> Value {
        let (value, mention) = match self.addresses.get(&address) {
            Some(known) => *known,
            None => {
                let classified = self.classify(address);
                *self.addresses.entry(address).or_insert(classified)
            }
        };
        if let Some(mention) = mention {
            self.mention(mention);
        }
        value
    }

    fn classify(&mut self, address: u64) -> (Value, Option<Mention>) {
        if let Some(function) = self.executable.function_at(address) {
            return (self.values.one(Atom::Code(function)), None);
        }
        let data = Atom::Static(address);
        if self.executable.is_variable(address) || !address.is_multiple_of(8) {
            return (self.values.one(data), None);
        }
        if let Some((interface, concrete)) = self.types.itab(address) {
            let (interface, concrete) = (interface.id, concrete.id);
            let value = self.values.one(Atom::Itab { interface, concrete: Some(concrete) });
            return (value, Some(Mention::Itab { interface, concrete }));
        }
        if let Some(ty) = self.types.at(address) {
            return (self.values.one(Atom::Type(ty.id)), Some(Mention::Type(ty.id)));
        }
        // A function that captures nothing has a constant closure, which is just a pointer to its code.
        let closure = self.values.one(data);
        let function = self.executable.function_at(self.executable.memory.word(address));
        (closure, function.map(|function| Mention::Closure { function, closure }))
    }

    /// The types that a type word or an itab may stand for.
    pub fn concrete_types(&self, value: Value) -> Vec<Type<'a>> {
        let concrete = |atom: &Atom| match *atom {
            Atom::Type(ty) | Atom::Itab { concrete: Some(ty), .. } => Some(self.types.get(ty)),
            _ => None,
        };
        self.values.atoms(value).iter().filter_map(concrete).collect()
    }

    /// Notes the length of a string or a slice, when a pointer and a number are seen side by side.
    pub(super) fn learn_length(&mut self, pointer: Value, length: Value) {
        if let (Some(Atom::Static(address)), Some(length @ 1..0x10000)) =
            (self.values.exact(pointer), self.values.int(length))
        {
            self.lengths.entry(address).or_insert(length as u32);
        }
    }

    pub fn text(&self, atom: Atom) -> Option<&str> {
        match atom {
            Atom::Int(0) => Some(""),
            Atom::Text(text) => Some(&self.texts[text]),
            Atom::Static(address) if !self.executable.is_variable(address) => {
                let length = self.lengths.get(&address).filter(|length| **length <= MAX_TEXT)?;
                str::from_utf8(self.executable.memory.bytes(address, (*length).into())?).ok()
            }
            _ => None,
        }
    }

    /// The constants that a string may be, given its first word.
    pub fn texts(&self, value: Value) -> Vec<String> {
        let mut texts: Vec<_> =
            self.values.atoms(value).iter().filter_map(|atom| self.text(*atom)).map(String::from).collect();
        texts.sort();
        texts.dedup();
        texts
    }

    pub fn only_text(&self, value: Value) -> Option<String> {
        self.text(self.values.single(value)?).map(String::from)
    }

    pub fn make_text(&mut self, text: &str) -> Atom {
        Atom::Text(self.texts.add(text.into()))
    }

    pub fn setting(&mut self, setting: Setting, part: Part) -> SettingId {
        SettingId(self.settings.add((setting, part)))
    }

    pub fn setting_named(&self, id: SettingId) -> &Setting {
        &self.settings[id.0].0
    }

    /// The two words of a string that holds a setting.
    pub fn setting_string(&mut self, setting: Setting) -> [Value; 2] {
        let whole = self.setting(setting, Part::Whole);
        [self.values.one(Atom::Setting(whole)), self.measure(whole, Measure::Length)]
    }

    /// The pointer and the length of a slice that holds the items of a setting.
    pub fn setting_list(&mut self, setting: Setting) -> [Value; 2] {
        let (whole, item) = (self.setting(setting.clone(), Part::Whole), self.setting(setting, Part::Item));
        let items = self.object(Origin::Items(item), None);
        self.objects[items.0 as usize].stride = 16;
        let string = [self.values.one(Atom::Setting(item)), self.measure(item, Measure::Length)];
        self.add_to_cell(items, 0, string[0]);
        self.add_to_cell(items, 8, string[1]);
        [self.values.one(Atom::Heap(items, 0)), self.measure(whole, Measure::Items)]
    }

    pub fn measure(&mut self, setting: SettingId, measure: Measure) -> Value {
        self.values.one(Atom::Measure { setting, measure, bias: 0 })
    }

    pub fn ask(&mut self, id: SettingId, test: Test) -> Guard {
        let (setting, part) = self.settings[id.0].clone();
        self.guards.ask(Question { setting, part, test })
    }

    /// The settings that a string may hold.
    pub fn settings_in(&self, value: Value) -> Vec<SettingId> {
        let setting = |atom: &Atom| if let Atom::Setting(setting) = atom { Some(*setting) } else { None };
        self.values.atoms(value).iter().filter_map(setting).collect()
    }
}
