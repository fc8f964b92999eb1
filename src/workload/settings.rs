//! An operator's flags, environment and configuration files, resolved as the kubelet would.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::pod::{ConfigMaps, Container, EnvSource, PodTemplate, Reference, Startup, VolumeMount};
use super::read::SettingsRead;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unset,
    Set(String),
    /// Holds the reason, such as `it comes from Secret token`.
    Unknown(String),
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// From `--set`, by name without dashes.
    overrides: BTreeMap<String, String>,
    pub read: SettingsRead,
    env: BTreeMap<String, Value>,
    /// The prefixes of variables that an unreadable `envFrom` may set, each with the reason.
    hidden_env: Vec<(String, String)>,
    /// Each with the reason if a `$(VAR)` in it could not be resolved.
    args: Vec<(String, Option<String>)>,
    /// The files of mounted ConfigMaps, by path.
    files: BTreeMap<String, Arc<File>>,
    /// The paths of mounts whose files are not known, such as those of Secrets.
    unread_mounts: Vec<String>,
    /// Set when a shell builds the command line, so that no flag can be read.
    is_scripted: bool,
    /// Set when the image's start-up script may add flags.
    has_scripted_flags: bool,
}

#[derive(Debug)]
struct File {
    text: String,
    /// Parsed when the first setting is looked up in it. `None` if it is not YAML or JSON.
    document: OnceLock<Option<serde_json::Value>>,
}

impl File {
    fn document(&self) -> Option<&serde_json::Value> {
        self.document.get_or_init(|| serde_saphyr::from_str(&self.text).ok()).as_ref()
    }
}

impl Settings {
    pub fn of(namespace: &str, pod: &PodTemplate, container: &Container, maps: &ConfigMaps) -> Self {
        let mut settings = Self::default();
        for from in &container.env_from {
            let data = match (&from.config_map_ref, &from.secret_ref) {
                (Some(reference), _) => config_map(maps, reference),
                (_, Some(secret)) => Err(format!("it may come from Secret {}", secret.name)),
                _ => Ok(None),
            };
            match data {
                Ok(data) => settings.env.extend(
                    data.into_iter()
                        .flatten()
                        .map(|(key, value)| (format!("{}{key}", from.prefix), Value::Set(value.clone()))),
                ),
                Err(reason) => {
                    // A later source wins, so it may also replace what an earlier one set.
                    settings.env.retain(|name, _| !name.starts_with(&from.prefix));
                    settings.hidden_env.push((from.prefix.clone(), reason));
                }
            }
        }
        for var in &container.env {
            let value = match &var.value_from {
                Some(source) => from_source(source, namespace, pod, maps),
                None => to_value(settings.expand(&var.value)),
            };
            if value != Value::Unset {
                settings.env.insert(var.name.clone(), value);
            }
        }
        let given = [&container.command[..], &container.args].concat();
        let words = || container.startup.as_ref().map_or(&given, |startup| &startup.words).iter();
        let is_shell =
            |word: &str| ["sh", "bash", "ash", "dash"].contains(&word.rsplit('/').next().unwrap_or(word));
        // It may stand behind a wrapper, such as env or tini.
        settings.is_scripted = words().tuple_windows().any(|(word, _)| is_shell(word));
        settings.args = words().map(|word| settings.expand(word)).collect();
        settings.add_mounts(pod, container, maps);
        if let Some(startup) = &container.startup {
            settings.add_startup(startup);
        }
        settings
    }

    fn add_mounts(&mut self, pod: &PodTemplate, container: &Container, maps: &ConfigMaps) {
        for mount in &container.volume_mounts {
            let volume = pod.spec.volumes.iter().find(|volume| volume.name == mount.name);
            let reference = volume.and_then(|volume| volume.config_map.as_ref());
            match reference.map(|reference| (reference, config_map(maps, reference))) {
                Some((reference, Ok(Some(data)))) => self.files.extend(mounted_files(mount, reference, data)),
                Some((_, Ok(None))) => {}
                _ => self.unread_mounts.push(mount.mount_path.clone()),
            }
        }
    }

    /// It comes last, since `$(VAR)` does not see an image's variables.
    fn add_startup(&mut self, startup: &Startup) {
        for (name, value) in startup.defaults.iter().rev() {
            if self.env(name) == Value::Unset {
                self.env.insert(name.clone(), Value::Set(value.clone()));
            }
        }
        for name in &startup.scripted_variables {
            self.env.insert(name.clone(), Value::Unknown("its start-up command sets it".into()));
        }
        if startup.clears_variables {
            self.env.clear();
            self.hidden_env = vec![(String::new(), "its start-up command replaces the environment".into())];
        }
        self.has_scripted_flags = startup.has_scripted_flags;
    }

    /// Lays `--set NAME=VALUE` over what the workload says.
    pub fn set(&mut self, name: &str, value: &str) {
        self.overrides.insert(name.trim_start_matches('-').into(), value.into());
    }

    pub fn overridden(&self, name: &str) -> Option<&str> {
        let name = name.trim_start_matches('-');
        self.read.add(name);
        self.overrides.get(name).map(String::as_str)
    }

    /// Whether `--set` gives a setting beneath this one.
    pub fn overrides_beneath(&self, section: &str) -> bool {
        let beneath = self.overrides.keys().filter(|name| is_beneath(name, section));
        beneath.inspect(|name| self.read.add(name)).count() > 0
    }

    /// Whether a flag or a variable beneath this one is given.
    pub fn has_beneath(&self, section: &str) -> bool {
        match section.starts_with('-') {
            true => self.flag_words().any(|word| is_beneath(word, section)),
            false => self.env.keys().any(|name| is_beneath(name, section)),
        }
    }

    pub fn has_flags(&self) -> bool {
        self.flag_words().next().is_some()
    }

    fn flag_words(&self) -> impl Iterator<Item = &str> {
        self.args.iter().map(|(word, _)| word.as_str()).filter(|word| word.starts_with('-'))
    }

    pub fn env_names(&self) -> impl Iterator<Item = &str> {
        self.env.keys().map(String::as_str)
    }

    pub fn env(&self, name: &str) -> Value {
        if let Some(value) = self.env.get(name) {
            return value.clone();
        }
        match self.hidden_env.iter().find(|(prefix, _)| name.starts_with(prefix)) {
            Some((_, reason)) => Value::Unknown(reason.clone()),
            None => Value::Unset,
        }
    }

    /// Each occurrence of a flag, with one dash or two. A boolean flag never takes the next word.
    pub fn flag(&self, name: &str, is_boolean: bool) -> Vec<Value> {
        if self.is_scripted {
            return vec![Value::Unknown("a shell script builds the command line".into())];
        }
        let name = name.trim_start_matches('-');
        let mut values = Vec::new();
        // A `--` ends the flags of a wrapper, and those of the operator follow.
        let mut words = self.args.iter().peekable();
        while let Some((word, why_unknown)) = words.next() {
            let Some(flag) = word.strip_prefix("--").or_else(|| word.strip_prefix('-')) else {
                continue;
            };
            let (given, inline) = flag.split_once('=').map_or((flag, None), |(n, v)| (n, Some(v)));
            if !given.eq_ignore_ascii_case(name) {
                continue;
            }
            values.push(match inline {
                Some(value) => to_value((value.into(), why_unknown.clone())),
                None => words
                    .next_if(|(next, _)| !is_boolean && !next.starts_with('-'))
                    .map_or(Value::Set("true".into()), |next| to_value(next.clone())),
            });
        }
        if values.is_empty() {
            values.extend(self.hidden_flag().map(Value::Unknown));
        }
        values
    }

    /// Why a word that could not be resolved, and is no flag's value, may be any flag.
    fn hidden_flag(&self) -> Option<String> {
        if self.has_scripted_flags {
            return Some("its image's start-up script may add it".into());
        }
        let before = std::iter::once("").chain(self.args.iter().map(|(word, _)| word.as_str()));
        self.args.iter().zip(before).find_map(|((word, why_unknown), before)| {
            let is_value = before.starts_with('-') && !before.contains('=');
            if word.starts_with('$') && !is_value { why_unknown.clone() } else { None }
        })
    }

    /// `true` if the command line has this word, as it has the name of a subcommand.
    pub fn has_word(&self, word: &str) -> Value {
        if self.is_scripted {
            return Value::Unknown("a shell script builds the command line".into());
        }
        match self.args.iter().any(|(given, _)| given == word) {
            true => Value::Set("true".into()),
            false => Value::Unset,
        }
    }

    /// Whether a mounted file has this key, at any depth.
    pub fn files_mention(&self, key: &str) -> bool {
        let is_key = |line: &str| {
            line.split([':', '=']).next().is_some_and(|start| start.trim().trim_matches('"') == key)
        };
        self.files.values().any(|file| file.text.lines().any(is_key))
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// A key of a mounted YAML or JSON file, in a mapping that has one of these keys. The empty one is the top.
    pub fn key_in_files(&self, sections: &[&str], key: &str) -> Value {
        let mut open = Vec::from_iter(self.files.values().filter_map(|file| Some(("", file.document()?))));
        while let Some((section, mapping)) = open.pop() {
            let is_wanted = sections.iter().any(|wanted| wanted.eq_ignore_ascii_case(section));
            for (name, value) in mapping.as_object().into_iter().flatten() {
                if is_wanted && name.eq_ignore_ascii_case(key) && !value.is_null() {
                    return Value::Set(flatten(value));
                }
                open.push((name, value));
            }
        }
        Value::Unset
    }

    /// A setting of a Java program: a variable if it is spelled like one. Otherwise a system property, a variable
    /// that is named after it, or a line of a mounted file. The program may put a prefix before a dotted key.
    pub fn property(&self, key: &str) -> Value {
        if !key.contains('.') {
            return self.env(key);
        }
        let is_key = |name: &str| {
            name.strip_suffix(key).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
        };
        let of_line = |line: &str| {
            let (name, value) = line.split_once(['=', ':'])?;
            is_key(name.trim()).then(|| Value::Set(value.trim().trim_matches(['"', '\'']).into()))
        };
        let options = self
            .env
            .values()
            .filter_map(|value| if let Value::Set(text) = value { Some(text) } else { None });
        let words = self.flag_words().chain(options.flat_map(|text| text.split_whitespace()));
        let in_options = words.filter_map(|word| of_line(word.strip_prefix("-D")?)).last();
        let in_variable = || self.env.get(&key.replace(['.', '-'], "_").to_uppercase()).cloned();
        let in_lines = || {
            self.files
                .values()
                .flat_map(|file| file.text.lines())
                .filter(|it| !it.starts_with('#'))
                .find_map(of_line)
        };
        let (sections, last) = key.rsplit_once('.').unwrap_or_default();
        match in_options.or_else(in_variable).or_else(in_lines) {
            Some(value) => value,
            None if self.has_files() => {
                self.key_in_files(&[sections.rsplit('.').next().unwrap_or_default()], last)
            }
            None => Value::Unknown("no variable or mounted file has it, and its image may".into()),
        }
    }

    /// The value of a flag such as `--a.KEY`, and `true` for one such as `--a.KEY.b`.
    pub fn dotted_flag(&self, key: &str) -> Value {
        for word in self.flag_words() {
            let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
            let parts = name.split('.').collect_vec();
            match parts.iter().position(|part| part.eq_ignore_ascii_case(key)) {
                Some(at) if at + 1 < parts.len() => return Value::Set("true".into()),
                Some(1..) => return self.flag(name, false).pop().unwrap_or(Value::Unset),
                _ => {}
            }
        }
        Value::Unset
    }

    /// The path itself, if a file is mounted there.
    pub fn mounted(&self, path: &str) -> Value {
        if self.files.contains_key(path) {
            return Value::Set(path.into());
        }
        match self.unread_mounts.iter().find(|mount| Path::new(path).starts_with(mount)) {
            Some(mount) => Value::Unknown(format!("{mount} is not a ConfigMap that could be read")),
            None => Value::Unset,
        }
    }

    /// A dotted key of a mounted YAML or JSON file.
    pub fn file_key(&self, path: &str, key: &str) -> Value {
        let Some(file) = self.files.get(path) else {
            return Value::Unknown(format!("{path} is not in a ConfigMap that could be read"));
        };
        let document = match file.document() {
            Some(document @ (serde_json::Value::Object(_) | serde_json::Value::Null)) => document,
            _ => return Value::Unknown(format!("{path} is not YAML or JSON")),
        };
        let found = key.split('.').try_fold(document, |parent, part| {
            let (_, child) = parent.as_object()?.iter().find(|(k, _)| k.eq_ignore_ascii_case(part))?;
            Some(child)
        });
        found.map_or(Value::Unset, |value| Value::Set(flatten(value)))
    }

    /// Replaces each `$(VAR)` that is defined. `$$` is a dollar sign.
    fn expand(&self, text: &str) -> (String, Option<String>) {
        let (mut expanded, mut why_unknown, mut rest) = (String::new(), None, text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
            match reference.map(|(name, tail)| (self.env(name), tail)) {
                Some((Value::Set(value), tail)) => {
                    expanded.push_str(&value);
                    rest = tail;
                }
                other => {
                    if let Some((Value::Unknown(reason), _)) = other {
                        why_unknown = Some(reason);
                    }
                    expanded.push('$');
                    rest = after.strip_prefix('$').unwrap_or(after);
                }
            }
        }
        (expanded + rest, why_unknown)
    }
}

/// `--a.b` is beneath `--a`, and `A_B` beneath `A`.
fn is_beneath(name: &str, section: &str) -> bool {
    let [name, section] = [name, section].map(|it| it.trim_start_matches('-').to_lowercase());
    name.strip_prefix(&section).is_some_and(|rest| rest.starts_with(['.', '_']))
}

fn to_value((text, why_unknown): (String, Option<String>)) -> Value {
    why_unknown.map_or(Value::Set(text), Value::Unknown)
}

fn flatten(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Array(items) => items.iter().map(flatten).collect::<Vec<_>>().join(","),
        serde_json::Value::Object(_) => "true".into(),
        serde_json::Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn config_map<'a>(
    maps: &'a ConfigMaps,
    reference: &Reference,
) -> Result<Option<&'a BTreeMap<String, String>>, String> {
    let name = &reference.name;
    match maps.get(name) {
        Some(Ok(Some(data))) => Ok(Some(data)),
        Some(Err(error)) => Err(format!("ConfigMap {name} cannot be read: {error}")),
        _ if reference.optional => Ok(None),
        _ => Err(format!("ConfigMap {name} was not found")),
    }
}

fn from_source(source: &EnvSource, namespace: &str, pod: &PodTemplate, maps: &ConfigMaps) -> Value {
    if let Some(reference) = &source.config_map_key_ref {
        return match config_map(maps, reference).map(|data| data?.get(&reference.key)) {
            Ok(Some(value)) => Value::Set(value.clone()),
            Ok(None) if reference.optional => Value::Unset,
            Ok(None) => Value::Unknown(format!("ConfigMap {} lacks {}", reference.name, reference.key)),
            Err(reason) => Value::Unknown(reason),
        };
    }
    if let Some(secret) = &source.secret_key_ref {
        return Value::Unknown(format!("it comes from Secret {}", secret.name));
    }
    let path = source.field_ref.as_ref().map_or("its resources", |field| &field.field_path);
    let entry = |map: &str| {
        let key = path.strip_prefix(map)?.strip_prefix('[')?.strip_suffix(']')?;
        Some(key.trim_matches(['\'', '"']))
    };
    // The kubelet gives an absent label or annotation as an empty value.
    let lookup = |map: &BTreeMap<String, String>, key| map.get(key).cloned().unwrap_or_default();
    match (path, entry("metadata.annotations"), entry("metadata.labels")) {
        ("metadata.namespace", ..) => Value::Set(namespace.into()),
        ("spec.serviceAccountName", ..) => Value::Set(pod.service_account().into()),
        (_, Some(key), _) => Value::Set(lookup(&pod.metadata.annotations, key)),
        (_, _, Some(key)) => Value::Set(lookup(&pod.metadata.labels, key)),
        _ => Value::Unknown(format!("each pod takes it from {path}")),
    }
}

fn mounted_files(
    mount: &VolumeMount,
    reference: &Reference,
    data: &BTreeMap<String, String>,
) -> BTreeMap<String, Arc<File>> {
    // Reversed, so that the first item for a key wins.
    let paths: HashMap<_, _> = reference.items.iter().rev().map(|item| (&item.key, &item.path)).collect();
    let mut files = BTreeMap::new();
    for (key, text) in data {
        let file = || Arc::new(File { text: text.clone(), document: OnceLock::new() });
        let name = match paths.get(key) {
            Some(path) => *path,
            None if reference.items.is_empty() => key,
            None => continue,
        };
        if mount.sub_path.is_empty() {
            files.insert(format!("{}/{name}", mount.mount_path.trim_end_matches('/')), file());
        } else if mount.sub_path == *name {
            files.insert(mount.mount_path.clone(), file());
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(container: &str) -> Settings {
        let pod: PodTemplate = serde_saphyr::from_str(&format!(
            "{{metadata: {{annotations: {{olm.targetNamespaces: 'a,b'}}}},
               spec: {{volumes: [{{name: v, configMap: {{name: cm}}}}], containers: [{container}]}}}}"
        ))
        .unwrap();
        let data = [("NS", "from-map"), ("op.yaml", "watch: {namespaces: [a, b]}")];
        let data = data.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let maps = ConfigMaps::from([("cm".into(), Ok(Some(data)))]);
        Settings::of("ops", &pod, &pod.spec.containers[0], &maps)
    }

    fn set(value: &str) -> Value {
        Value::Set(value.into())
    }

    #[test]
    fn a_flag_takes_the_next_word_unless_it_is_boolean() {
        let settings = settings("{args: [--ns, a, -ns=b, --elect, start]}");
        assert_eq!(settings.flag("--ns", false), [set("a"), set("b")]);
        assert_eq!(settings.flag("--elect", true), [set("true")]);
    }

    #[test]
    fn references_expand_as_in_the_kubelet() {
        let settings = settings(
            "{args: ['--a=$(NS)-x', '--b=$$(NS)', '--c=$(NOPE)'],
              env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]}",
        );
        assert_eq!(settings.flag("a", false), [set("ops-x")]);
        assert_eq!(settings.flag("b", false), [set("$(NS)")]);
        assert_eq!(settings.flag("c", false), [set("$(NOPE)")]);
    }

    #[test]
    fn the_olm_annotation_is_read() {
        let settings = settings(
            r#"{env: [{name: W, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['olm.targetNamespaces']"}}}]}"#,
        );
        assert_eq!(settings.env("W"), set("a,b"));
    }

    #[test]
    fn a_secret_makes_every_use_unknown() {
        let settings =
            settings("{args: ['--ns=$(W)'], env: [{name: W, valueFrom: {secretKeyRef: {name: s}}}]}");
        assert!(matches!(settings.flag("ns", false)[..], [Value::Unknown(_)]));
    }

    #[test]
    fn a_whole_secret_hides_only_what_env_does_not_set() {
        let settings = settings("{envFrom: [{secretRef: {name: s}}], env: [{name: A, value: a}]}");
        assert_eq!(settings.env("A"), set("a"));
        assert!(matches!(settings.env("B"), Value::Unknown(_)));
    }

    #[test]
    fn config_maps_give_variables_and_files() {
        let settings = settings(
            "{envFrom: [{prefix: P_, configMapRef: {name: cm}}], volumeMounts: [{name: v, mountPath: /conf/}]}",
        );
        assert_eq!(settings.env("P_NS"), set("from-map"));
        assert_eq!(settings.file_key("/conf/op.yaml", "watch.namespaces"), set("a,b"));
        assert_eq!(settings.file_key("/conf/op.yaml", "other"), Value::Unset);
    }

    #[test]
    fn flags_behind_a_wrapper_are_read() {
        let settings =
            settings("{command: [/tini, --, /op], args: [--ns, $(X)], envFrom: [{secretRef: {name: s}}]}");
        assert!(settings.flag("other", false).is_empty() && settings.flag("ns", false).len() == 1);
    }

    #[test]
    fn flags_behind_a_shell_or_an_unknown_word_are_unknown() {
        for container in [
            "{command: [/bin/sh, -c, 'exec op --ns=$NS']}",
            "{command: [/usr/bin/env, bash, -c, 'exec op --ns=a']}",
            "{args: [$(X)], envFrom: [{secretRef: {name: s}}]}",
        ] {
            assert!(matches!(settings(container).flag("ns", false)[..], [Value::Unknown(_)]), "{container}");
        }
    }
}
