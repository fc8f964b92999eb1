//! The flags of the standard library, pflag and viper, and what every other parser's model declares a flag with.

use super::prelude::*;
use crate::analysis::program::{Flag, FlagKind, Measure, View};

const PFLAG: &str = "github.com/spf13/pflag";
const VIPER: &str = "github.com/spf13/viper";
/// The ways to declare a flag, which all end in `Var`.
const DECLARATIONS: &str = "Bool* String* Int* Uint* Float* Duration* Var* new* \
    FlagSet.Bool* FlagSet.String* FlagSet.Int* FlagSet.Uint* FlagSet.Float* FlagSet.Duration*";
const GETTERS: &str = "*.GetBool *.GetString *.GetStringSlice *.GetStringArray";

pub const MODEL: Model = Model {
    functions: &[
        Function::new("flag", "FlagSet.Var", "value:interface name:string", Replace(var)),
        Function::new(PFLAG, "FlagSet.Var", "value:interface name:string", Replace(var)),
        Function::new(
            PFLAG,
            "FlagSet.VarP FlagSet.VarPF",
            "value:interface name:string shorthand:string",
            Replace(var),
        ),
        Function::new(PFLAG, GETTERS, "name:string", Replace(get)),
        Function::new(VIPER, GETTERS, "name:string", Replace(get)),
    ],
    followed: &[
        Pattern("flag", DECLARATIONS),
        Pattern(PFLAG, DECLARATIONS),
        Pattern("k8s.io/component-base/config/options", "*"),
    ],
    tracked: &[PFLAG],
    conclude,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
pub struct Declared {
    pub name: String,
    pub kind: FlagKind,
    /// The first word of a string, a list, or a boolean or a number itself.
    pub default: Value,
    pub aliases: Vec<String>,
    pub variables: Vec<String>,
}

impl Declared {
    pub fn new(name: String, kind: FlagKind) -> Self {
        Self { name, kind, default: Value::UNKNOWN, aliases: Vec::new(), variables: Vec::new() }
    }
}

pub fn kind_of(ty: Type) -> FlagKind {
    match (ty.kind(), ty.element().map(Type::kind)) {
        (Kind::Bool, _) => FlagKind::Bool,
        (Kind::String, _) => FlagKind::Text,
        (Kind::Slice, Some(Kind::String)) => FlagKind::List,
        (Kind::Integer, _) if ty.size() == 8 && !ty.name().to_lowercase().starts_with("duration") => {
            FlagKind::Number
        }
        _ => FlagKind::Other,
    }
}

/// The words of a variable that holds a setting.
pub fn words_of(machine: &mut Machine, kind: FlagKind, setting: Setting) -> Vec<Value> {
    match kind {
        FlagKind::Bool => vec![machine.setting_bool(setting)],
        FlagKind::Text => machine.setting_string(View::whole(setting)).into(),
        FlagKind::List => [&machine.setting_list(View::whole(setting))[..], &[Value::UNKNOWN]].concat(),
        FlagKind::Number => {
            let view = machine.view_id(View::whole(setting));
            vec![machine.measure(view, Measure::Number)]
        }
        FlagKind::Other => Vec::new(),
    }
}

/// Puts words in a variable, and gives the first that it held before.
pub fn bind(machine: &mut Machine, variable: Value, kind: FlagKind, words: &[Value]) -> Value {
    let width = if kind == FlagKind::Bool { 1 } else { 8 };
    let mut before = Vec::new();
    for (index, word) in words.iter().enumerate() {
        before.push(machine.bind(variable, 8 * index as i64, *word, width));
    }
    before.first().copied().unwrap_or(Value::UNKNOWN)
}

/// Binds a flag to its variable, and gives what the variable held before.
pub fn bind_flag(machine: &mut Machine, variable: Value, flag: &Declared) -> Value {
    let words = words_of(machine, flag.kind, Setting::Flag(flag.name.clone()));
    bind(machine, variable, flag.kind, &words)
}

/// `FlagSet.Var(value, name, ...)`, which every other way to declare a flag comes down to.
fn var(machine: &mut Machine, call: &Call) -> Option<Words> {
    let name = machine.only_text(call.word("name"))?;
    let ty = machine.concrete_types(call.word("value")).first()?.0.pointee();
    let mut variable = call.second_word("value");
    let kind = match (ty.package(), ty.name()) {
        (PFLAG, "stringSliceValue" | "stringArrayValue") => {
            variable = machine.load(variable, 0);
            FlagKind::List
        }
        ("flag" | PFLAG, _) => kind_of(ty),
        // A string type of the program's own only checks its value.
        _ if ty.kind() == Kind::String => FlagKind::Text,
        _ => FlagKind::Other,
    };
    let mut flag = Declared::new(name, kind);
    flag.default = bind_flag(machine, variable, &flag);
    if call.symbol.name != "Var" {
        flag.aliases.extend(machine.only_text(call.word("shorthand")).filter(|letter| !letter.is_empty()));
    }
    machine.note(flag);
    // A value of any other type is set by its own method, or by the library.
    (kind != FlagKind::Other).then(Words::default)
}

/// `GetBool(name)` and its kin.
fn get(machine: &mut Machine, call: &Call) -> Option<Words> {
    let setting = Setting::Flag(machine.only_text(call.word("name"))?);
    let kind = match call.symbol.name {
        "GetBool" => FlagKind::Bool,
        "GetString" => FlagKind::Text,
        _ => FlagKind::List,
    };
    Some(Words::of(&words_of(machine, kind, setting)))
}

fn conclude(summary: &mut Summary) {
    for (at, Declared { name, kind, default, aliases, variables }) in summary.notes() {
        let default = default_of(summary, at, kind, default);
        let known = summary.program.flags.entry(name).or_insert(Flag {
            kind,
            default: default.clone(),
            aliases,
            variables,
        });
        // Two subcommands may each have a flag of one name.
        if known.default != default {
            known.default = Text::Unknown;
        }
    }
}

fn default_of(summary: &mut Summary, at: At, kind: FlagKind, default: Value) -> Text {
    let machine = &mut *summary.machine;
    match (kind, machine.values.single(default).or(machine.values.exact(default))) {
        (FlagKind::Bool, _)
            if !machine.values.any(default, |atom| matches!(atom, Atom::Text(_) | Atom::Static(_))) =>
        {
            let outcome = machine.is_set(default);
            let words = ["true", "false"].map(|text| machine.constant(text));
            let default = machine.values.either([outcome.yes, outcome.no], words);
            summary.text(at, default)
        }
        (FlagKind::Number, Some(Atom::Int(number))) => Text::Constant(number.to_string()),
        (FlagKind::List, Some(Atom::Heap(..) | Atom::Static(_))) if machine.only_text(default).is_none() => {
            let elements = machine.elements(default, 16);
            let items = elements.into_iter().map(|element| {
                let item = machine.stored(element, 0, 8);
                machine.only_text(item)
            });
            items.collect::<Option<Vec<_>>>().map_or(Text::Unknown, |items| Text::Constant(items.join(",")))
        }
        _ => summary.text(at, default),
    }
}
