//! Where start-up settings come from: flags, the environment, feature gates and subcommands.

use super::facts::{Fact, Models, field, labelled};
use super::packages::{COBRA, OWN_NAMESPACE, PFLAG};
use crate::gobinary::executable::{Kind, Symbol, Type};
use crate::gobinary::flow::{Atom, Guard, Machine, Value, Words};
use crate::gobinary::program::{Flag, FlagKind};
use crate::gobinary::when::{Measure, Part, Setting, Test};

/// The functions of a `cobra.Command` that run only for that command.
const COMMAND_HOOKS: [&str; 6] = ["Run", "RunE", "PreRun", "PreRunE", "PostRun", "PostRunE"];

impl<'a> Models<'a> {
    pub fn call_for_setting(
        &mut self,
        machine: &mut Machine<'a>,
        symbol: Symbol,
        arguments: &Words,
    ) -> Option<Words> {
        let word = |index| arguments.word(index);
        match (symbol.package, symbol.receiver, symbol.name) {
            ("flag", "FlagSet", "Var") | (PFLAG, "FlagSet", "Var") => {
                self.declare_flag(machine, arguments, None)
            }
            (PFLAG, "FlagSet", "VarP" | "VarPF") => {
                let shorthand = machine.only_text(word(5)).filter(|letter| !letter.is_empty());
                self.declare_flag(machine, arguments, shorthand)
            }
            (PFLAG, "FlagSet", getter) | ("github.com/spf13/viper", "Viper", getter) => {
                read_flag(machine, getter, word(1))
            }
            ("github.com/spf13/viper", "", getter) => read_flag(machine, getter, word(0)),
            ("os" | "syscall", "", "Getenv" | "LookupEnv") => {
                let name = machine.only_text(word(0))?;
                self.program.variables.insert(name.clone());
                let [text, length] = machine.setting_string(Setting::Variable(name));
                let is_set = machine.test_string(text, &Test::IsSet)?;
                Some(Words::of(&[text, length, machine.values.boolean(is_set)]))
            }
            ("os" | "io/ioutil", "", "ReadFile") => {
                let is_namespace =
                    machine.texts(word(0)).iter().any(|path| path.ends_with("serviceaccount/namespace"));
                is_namespace.then(|| labelled(machine, OWN_NAMESPACE))
            }
            ("strings" | "bytes", "", "TrimSpace" | "ToLower" | "Trim") => {
                Some(Words::of(&[word(0), word(1)]))
            }
            ("strconv" | "internal/strconv" | "strings", "", name) => {
                convert_setting(machine, name, arguments)
            }
            (COBRA, "Command", "AddCommand" | "Execute" | "ExecuteC" | "ExecuteContext") => {
                let mut children = Value::NOTHING;
                for element in
                    machine.elements(word(1), 8).into_iter().filter(|_| symbol.name == "AddCommand")
                {
                    let child = machine.load(element, 0);
                    children = machine.values.union(children, child);
                }
                // A command that is a package-level variable holds functions that no instruction names.
                let commands = machine.values.union(word(0), children);
                for hook in COMMAND_HOOKS.iter().chain(&["PersistentPreRun", "PersistentPreRunE"]) {
                    field(machine, commands, self.index.get(COBRA, "Command"), hook);
                }
                self.note(machine, Fact::Subcommands { parent: word(0), children });
                Some(Words::default())
            }
            (package, _, "Enabled") if package.contains("feature") => {
                arguments.registers.iter().take(2).find_map(|name| gate(machine, *name))
            }
            _ => None,
        }
    }

    /// `FlagSet.Var(value, name, ...)`, which every other way to declare a flag comes down to.
    fn declare_flag(
        &mut self,
        machine: &mut Machine<'a>,
        arguments: &Words,
        shorthand: Option<String>,
    ) -> Option<Words> {
        let name = machine.only_text(arguments.word(3))?;
        let ty = machine.concrete_types(arguments.word(1)).first()?.pointee();
        let mut variable = arguments.word(2);
        let kind = match (ty.package(), ty.kind()) {
            (PFLAG, _) if matches!(ty.name(), "stringSliceValue" | "stringArrayValue") => FlagKind::List,
            ("flag" | PFLAG, Kind::Bool) => FlagKind::Bool,
            ("flag" | PFLAG, Kind::String) => FlagKind::Text,
            ("flag" | PFLAG, Kind::Integer) if ty.name() != "durationValue" => FlagKind::Number,
            _ => FlagKind::Other,
        };
        if kind == FlagKind::List {
            variable = machine.load(variable, 0);
        }
        let default = default_of(machine, kind, variable);
        self.program.flags.entry(name.clone()).or_insert(Flag { kind, default, shorthand });

        let setting = Setting::Flag(name);
        let words = match kind {
            FlagKind::Bool => {
                let guard = machine.guards.is_on(setting);
                vec![machine.values.boolean(guard)]
            }
            FlagKind::Text => machine.setting_string(setting).to_vec(),
            FlagKind::List => machine.setting_list(setting).to_vec(),
            FlagKind::Number => {
                let setting = machine.setting(setting, Part::Whole);
                vec![machine.measure(setting, Measure::Number)]
            }
            FlagKind::Other => Vec::new(),
        };
        for (index, word) in words.into_iter().enumerate() {
            machine.bind(variable, 8 * index as i64, word);
        }
        Some(Words::default())
    }

    /// Makes each subcommand's functions depend on its name being on the command line.
    pub fn guard_subcommands(&mut self, machine: &mut Machine<'a>) {
        let ty = self.index.get(COBRA, "Command");
        let mut links: Vec<(Atom, Atom)> = Vec::new();
        for (_, fact) in self.facts.values().flatten() {
            let Fact::Subcommands { parent, children } = fact else { continue };
            for parent in machine.values.atoms(*parent).iter() {
                links.extend(machine.values.atoms(*children).iter().map(|child| (*parent, *child)));
            }
        }
        links.sort();
        links.dedup();
        links.truncate(1024);
        let is_named = |machine: &mut Machine, command: Atom| {
            let command = machine.values.one(command);
            let usage = field(machine, command, ty, "Use");
            let name =
                machine.only_text(usage).and_then(|usage| usage.split_whitespace().next().map(String::from));
            name.map(|name| machine.guards.is_on(Setting::Command(name)))
        };
        let mut commands: Vec<Atom> = links.iter().flat_map(|(parent, child)| [*parent, *child]).collect();
        commands.sort();
        commands.dedup();
        for command in commands {
            let mut guard = Guard::ALWAYS;
            let parent_of = |child: &Atom| links.iter().find(|link| link.1 == *child).map(|link| link.0);
            // The root has no parent, and its name is the program's.
            for step in std::iter::successors(Some(command), parent_of)
                .take(8)
                .filter(|step| parent_of(step).is_some())
            {
                let named = is_named(machine, step).unwrap_or(Guard::ALWAYS);
                guard = machine.guards.and(guard, named);
            }
            for (_, child) in links.iter().filter(|link| link.0 == command) {
                let named = is_named(machine, *child).unwrap_or(Guard::NEVER);
                guard = machine.guards.choose(named, Guard::NEVER, guard);
            }
            let command = machine.values.one(command);
            for hook in COMMAND_HOOKS {
                let closure = field(machine, command, ty, hook);
                machine.run_only_if(closure, guard);
            }
        }
    }

    /// The gates' defaults, from the maps that declare them.
    pub fn read_gate_defaults(&mut self, machine: &mut Machine<'a>) {
        let is_declaration = |ty: Type| ty.name() == "FeatureSpec" || ty.name() == "bool";
        for (name, entry) in machine.entries_of(is_declaration) {
            // A `FeatureSpec` starts with its default, and a `false` is never stored.
            let stored = machine.values.single(entry).and_then(|entry| machine.stored_at(entry));
            let is_on = stored.is_some_and(|stored| machine.values.any(stored, |atom| *atom == Atom::Int(1)));
            *self.program.gates.entry(name).or_default() |= is_on;
        }
    }
}

/// What a flag's variable holds when it is declared.
fn default_of(machine: &mut Machine, kind: FlagKind, variable: Value) -> Option<String> {
    let stored = machine.stored_at(machine.values.single(variable)?).unwrap_or(Value::ZERO);
    match (kind, machine.values.single(stored)?) {
        (FlagKind::Bool, Atom::Int(number)) => Some((number != 0).to_string()),
        (FlagKind::Number, Atom::Int(number)) => Some(number.to_string()),
        (FlagKind::Text, _) => machine.only_text(stored),
        (FlagKind::List, Atom::Int(0)) => Some(String::new()),
        _ => None,
    }
}

/// `GetBool(name)` and its kin.
fn read_flag(machine: &mut Machine, getter: &str, name: Value) -> Option<Words> {
    let setting = Setting::Flag(machine.only_text(name)?);
    match getter {
        "GetBool" => {
            let guard = machine.guards.is_on(setting);
            Some(Words::of(&[machine.values.boolean(guard)]))
        }
        "GetString" => Some(Words::of(&machine.setting_string(setting))),
        "GetStringSlice" => Some(Words::of(&machine.setting_list(setting))),
        _ => None,
    }
}

/// `Enabled(name)` of a feature gate.
pub fn gate(machine: &mut Machine, name: Value) -> Option<Words> {
    let name = machine.only_text(name).filter(|name| !name.is_empty())?;
    let guard = machine.guards.is_on(Setting::Gate(name));
    Some(Words::of(&[machine.values.boolean(guard)]))
}

/// The functions of `strings` and `strconv` that programs put their settings through.
fn convert_setting(machine: &mut Machine, function: &str, arguments: &Words) -> Option<Words> {
    let text = arguments.word(0);
    let setting = *machine.settings_in(text).first()?;
    let test = match function {
        "ParseBool" => Test::IsTrue,
        "EqualFold" => Test::EqualsInAnyCase(machine.only_text(arguments.word(2))?),

        "Atoi" | "ParseInt" => return Some(Words::of(&[machine.measure(setting, Measure::Number)])),
        "Split" | "genSplit" if machine.only_text(arguments.word(2)).as_deref() == Some(",") => {
            // Splitting an empty string gives one item, so the count says nothing.
            return Some(Words::of(&machine.setting_list(machine.setting_named(setting).clone())[..1]));
        }
        _ => return None,
    };
    let guard = machine.test_string(text, &test)?;
    Some(Words::of(&[machine.values.boolean(guard)]))
}
