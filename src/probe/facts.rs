//! What is known about one installation, and how a probe's settings are looked up in it.

use itertools::Itertools;
use semver::Version;

use super::format::{Phase, ProbeFile, Setting};
use crate::analysis::program::is_true;
use crate::model::{Discovery, Watching};
use crate::workload::{Settings, Value};

#[derive(Clone)]
pub struct Facts<'a> {
    /// Or why it is not known, and the way out.
    pub version: Result<Version, String>,
    pub settings: Settings,
    pub own: &'a str,
    pub discovery: &'a Discovery,
    pub features: &'a [String],
    pub phases: &'a [Phase],
}

/// One probe's view of the facts.
pub struct Context<'a> {
    pub probe: &'a ProbeFile,
    pub facts: &'a Facts<'a>,
    pub watching: &'a Watching,
}

impl Context<'_> {
    /// A setting's value, `None` if it is unset, or why it cannot be told and the way out.
    pub fn setting(&self, name: &str, is_boolean: bool) -> Result<Option<String>, String> {
        let declared = self.probe.settings.get(name).cloned().unwrap_or_default();
        let settings = &self.facts.settings;
        let names = || std::iter::once(name).chain(declared.aliases.iter().map(String::as_str));
        if let Some(value) = names().find_map(|name| settings.overridden(name)) {
            return Ok(Some(value.into()));
        }
        if declared.section && names().any(|name| settings.overrides_beneath(name)) {
            return Ok(Some("true".into()));
        }
        match self.in_workload(&names().collect_vec(), &declared, is_boolean)? {
            Value::Set(value) => Ok(Some(value)),
            Value::Unknown(reason) => Err(format!(
                "{name} is not known, because {reason}. Pass --set {}=VALUE",
                name.trim_start_matches('-')
            )),
            Value::Unset => Ok(declared.default),
        }
    }

    fn in_workload(&self, names: &[&str], declared: &Setting, is_boolean: bool) -> Result<Value, String> {
        let settings = &self.facts.settings;
        let is_exclusive = self.probe.exclusive_settings;
        if is_exclusive && let Some(value) = self.in_file(declared)? {
            return Ok(value);
        }
        let reads_variables = !(is_exclusive && settings.has_flags());
        let names = || names.iter().filter(|name| name.starts_with('-') || reads_variables);
        let mut values = Vec::new();
        for name in names() {
            values.push(match name.starts_with('-') {
                true => combine(settings.flag(name, is_boolean), declared.repeatable),
                false => settings.env(name),
            });
        }
        if declared.section && names().any(|name| settings.has_beneath(name)) {
            values.push(Value::Set("true".into()));
        }
        values.extend(declared.mounted.iter().map(|path| settings.mounted(path)));
        match values.into_iter().find(|value| *value != Value::Unset) {
            Some(value) => Ok(value),
            None => Ok(self.in_file(declared)?.unwrap_or(Value::Unset)),
        }
    }

    /// `None` if the operator has no such file.
    fn in_file(&self, declared: &Setting) -> Result<Option<Value>, String> {
        let Some(file) = &declared.file else { return Ok(None) };
        Ok(self.expand(&file.path)?.first().map(|path| self.facts.settings.file_key(path, &file.key)))
    }

    /// Where discovery cannot tell, `--set API=true` or `false` does.
    pub fn is_served(&self, api: &str) -> Result<bool, String> {
        let discovery = self.facts.discovery;
        if discovery.serves(api) {
            return Ok(true);
        }
        let Some(why_unknown) = discovery.why_unknown(api) else { return Ok(false) };
        let name = api.split('/').next().unwrap_or(api);
        let group = name.split_once('.').map_or(name, |(_, group)| group);
        match [name, group].into_iter().find(|name| self.facts.settings.overridden(name).is_some()) {
            Some(name) => self.is_enabled(name),
            None => Err(why_unknown),
        }
    }

    /// True as Go's `strconv.ParseBool` has it.
    pub fn is_enabled(&self, name: &str) -> Result<bool, String> {
        let value = self.setting(name, true)?.unwrap_or_default().to_lowercase();
        Ok(is_true(&value))
    }

    /// The values of a template such as `$(--name)-lock`: none if a reference is empty, and
    /// several if one is a list.
    pub fn expand(&self, template: &str) -> Result<Vec<String>, String> {
        let Some((before, name, after)) = first_reference(template) else {
            return Ok(vec![template.into()]);
        };
        let values = match (name, self.watching) {
            ("own", _) => vec![self.facts.own.to_owned()],
            ("watched", Watching::All) => Vec::new(),
            ("watched", Watching::Listed(namespaces)) => namespaces.clone(),
            ("watched", Watching::Unknown(why_unknown)) => return Err(why_unknown.clone()),
            _ => self.items(name)?,
        };
        let tails = self.expand(after)?;
        Ok(itertools::iproduct!(&values, &tails).map(|(v, tail)| format!("{before}{v}{tail}")).collect())
    }

    /// The items of `SETTING`, or a half of each for `namespace of SETTING` and `name of SETTING`.
    fn items(&self, reference: &str) -> Result<Vec<String>, String> {
        let (half, name) = reference.split_once(" of ").unwrap_or(("", reference));
        let value = self.setting(name, false)?.unwrap_or_default();
        let items = value.split(',').map(str::trim).map(|item| {
            let (namespace, name) = item.split_once('/').unwrap_or(("", item));
            match half {
                "namespace" => namespace,
                "name" => name,
                _ => item,
            }
        });
        Ok(items.filter(|item| !item.is_empty()).map(Into::into).collect())
    }
}

/// Splits a template around its first `$(NAME)`.
pub fn first_reference(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once("$(")?;
    let (name, after) = rest.split_once(')')?;
    Some((before, name, after))
}

fn combine(occurrences: Vec<Value>, repeatable: bool) -> Value {
    let combined = occurrences.into_iter().reduce(|earlier, later| match (earlier, later) {
        (Value::Set(earlier), Value::Set(later)) if repeatable => Value::Set(format!("{earlier},{later}")),
        (unknown @ Value::Unknown(_), _) if repeatable => unknown,
        (_, later) => later,
    });
    combined.unwrap_or(Value::Unset)
}
