//! The value that a workload gives each setting of its program.

use super::scopes::Settled;
use super::startup::Startup;
use crate::analysis::program::{FlagKind, Setting, SettingValue, words_of_name};
use crate::workload::Value;

/// The kubelet and the container runtime set these, though no manifest shows them. Programs ask only whether they
/// are set, so each has a stand-in for its value.
const OF_EVERY_CONTAINER: [(&str, &str); 7] = [
    ("KUBERNETES_SERVICE_HOST", "kubernetes.default.svc"),
    ("KUBERNETES_SERVICE_PORT", "443"),
    ("KUBERNETES_SERVICE_PORT_HTTPS", "443"),
    ("KUBERNETES_PORT", "tcp://kubernetes.default.svc:443"),
    ("HOSTNAME", "pod"),
    ("HOME", "/"),
    ("PATH", "/usr/bin"),
];

impl Startup<'_> {
    /// What the workload says, and otherwise the program's default.
    pub fn value(&self, setting: &Setting) -> SettingValue {
        match self.given(setting) {
            Value::Set(value) => SettingValue::Set(value),
            Value::Unknown(_) => SettingValue::Unknown,
            Value::Unset => self.default(setting),
        }
    }

    /// What the workload or `--set` says.
    pub(super) fn given(&self, setting: &Setting) -> Value {
        if let Some(value) = self.settings.overridden(setting.name()) {
            return Value::Set(value.into());
        }
        match setting {
            Setting::Flag(name) => self.flag(name),
            Setting::Variable(name) => self.settings.env(name),
            Setting::Property(key) => self.settings.property(key),
            Setting::Gate(name) => self.gate(name),
            Setting::Command(name) => self.settings.has_word(name),
            Setting::Field { owner, name, key } => self.field(owner, name, key),
            Setting::Hidden(_) => Value::Unset,
        }
    }

    fn default(&self, setting: &Setting) -> SettingValue {
        let default = match setting {
            Setting::Variable(name)
                if let Some((_, value)) = OF_EVERY_CONTAINER.iter().find(|(it, _)| it == name) =>
            {
                Some(value.to_string())
            }
            Setting::Variable(_) | Setting::Property(_) | Setting::Command(_) => return SettingValue::Unset,
            Setting::Field { owner, .. } if self.shows_configuration(owner) => return SettingValue::Unset,
            // Many programs take their flags and gates from a file too.
            _ if self.settings.files_mention(setting.name()) => None,
            Setting::Flag(name) if self.may_be_in_environment(name) => None,
            Setting::Flag(name) => self.default_of_flag(name),
            Setting::Gate(name) => self.program.gates.get(name).map(|gate| gate.default.to_string()),
            Setting::Field { .. } | Setting::Hidden(_) => None,
        };
        default.map_or(SettingValue::Unknown, SettingValue::Set)
    }

    /// A default may be another setting, and through that the flag itself.
    fn default_of_flag(&self, name: &str) -> Option<String> {
        let default = &self.program.flags.get(name)?.default;
        if !self.asked_defaults.borrow_mut().insert(name.into()) {
            return None;
        }
        let settled = self.settle(default);
        self.asked_defaults.borrow_mut().remove(name);
        match settled.only()? {
            Settled::Value(value, _) => Some(value.clone()),
            Settled::OwnNamespace => Some(self.own.clone()),
            _ => None,
        }
    }

    /// Libraries such as viper fill `--watch-pods` from `$WATCH_PODS` or `$PREFIX_WATCH_PODS`.
    fn may_be_in_environment(&self, flag: &str) -> bool {
        let ending = flag.replace(['-', '.'], "_").to_uppercase();
        let is_declared =
            |name: &str| self.program.flags.values().any(|flag| flag.variables.iter().any(|it| it == name));
        self.settings.env_names().any(|name| {
            let fits = name == ending || name.ends_with(&format!("_{ending}"));
            fits && !self.program.variables.contains(name) && !is_declared(name)
        })
    }

    fn flag(&self, name: &str) -> Value {
        let declared = self.program.flags.get(name);
        let kind = declared.map_or(FlagKind::Other, |flag| flag.kind);
        let aliases = declared.into_iter().flat_map(|flag| &flag.aliases).map(String::as_str);
        let mut value = Value::Unset;
        for later in aliases.chain([name]).flat_map(|name| self.settings.flag(name, kind == FlagKind::Bool)) {
            value = match (value, later) {
                (Value::Set(earlier), Value::Set(later))
                    if matches!(kind, FlagKind::List | FlagKind::Other) =>
                {
                    Value::Set(format!("{earlier},{later}"))
                }
                (_, later) => later,
            };
        }
        // kingpin's way to turn a boolean off.
        if kind == FlagKind::Bool
            && value == Value::Unset
            && !self.settings.flag(&format!("no-{name}"), true).is_empty()
        {
            return Value::Set("false".into());
        }
        let variables = declared.into_iter().flat_map(|flag| &flag.variables);
        first_given([value].into_iter().chain(variables.map(|name| self.settings.env(name))))
    }

    /// The last word on a gate in lists such as `--feature-gates=Name=true,AllAlpha=false`.
    fn gate(&self, name: &str) -> Value {
        let mut lists = self.settings.flag("feature-gates", false);
        for setting in &self.program.gate_lists {
            lists.push(match setting {
                Setting::Hidden(words) => Value::Unknown(format!("{words} was not read")),
                _ => self.given(setting),
            });
        }
        let group = self.program.gates.get(name).and_then(|gate| gate.group.as_deref());
        let (mut own, mut of_group) = (Value::Unset, Value::Unset);
        for list in lists.into_iter().filter(|list| *list != Value::Unset) {
            let Value::Set(list) = list else { return list };
            for (gate, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
                if gate.trim() == name {
                    own = Value::Set(value.trim().into());
                } else if Some(gate.trim()) == group {
                    of_group = Value::Set(value.trim().into());
                }
            }
        }
        first_given([own, self.settings.key_in_files(&["featureGates"], name), of_group])
    }

    /// A parser fills such a field by reflection, from the flag, the variable or the key that is named like it.
    fn field(&self, owner: &str, name: &str, key: &str) -> Value {
        let words = words_of_name(name);
        let flag = words.join("-");
        let values = [
            self.flag(&flag),
            self.flag(flag.trim_end_matches('s')),
            self.settings.dotted_flag(key),
            self.settings.env(&words.join("_").to_uppercase()),
            self.settings.key_in_files(&self.sections_of(owner), key),
        ];
        values.into_iter().find(|value| matches!(value, Value::Set(_))).unwrap_or(Value::Unset)
    }

    /// The keys under which a file has a struct. That of the whole configuration is empty.
    fn sections_of(&self, owner: &str) -> Vec<&str> {
        let sections = self.program.configurations.get(owner).map(|it| &it.sections);
        sections.into_iter().flatten().map(String::as_str).collect()
    }

    /// Whether the workload shows where a struct is filled from, so that a field which is not there is not set.
    /// It does if a mounted file, or flags such as `--providers.file`, have keys of the whole configuration.
    fn shows_configuration(&self, owner: &str) -> bool {
        let configurations = &self.program.configurations;
        let roots = configurations.get(owner).into_iter().flat_map(|it| &it.roots);
        let mut keys = roots.filter_map(|root| configurations.get(root)).flat_map(|whole| &whole.keys);
        let in_file = keys.clone().any(|key| matches!(self.settings.key_in_files(&[""], key), Value::Set(_)));
        let in_flags = keys.any(|key| self.settings.has_beneath(&format!("--{key}")));
        in_file || in_flags && !self.settings.has_files()
    }
}

fn first_given(values: impl IntoIterator<Item = Value>) -> Value {
    values.into_iter().find(|value| *value != Value::Unset).unwrap_or(Value::Unset)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::program::Program;

    #[test]
    fn a_program_that_asks_whether_it_runs_in_a_cluster_does() {
        let program = Program::default();
        let startup = Startup::new(&program, Default::default(), true, "ops");
        let is_set = |name: &str| startup.value(&Setting::Variable(name.into())) != SettingValue::Unset;
        assert_eq!(["KUBERNETES_SERVICE_HOST", "HOSTNAME", "KUBECONFIG"].map(is_set), [true, true, false]);
    }
}
