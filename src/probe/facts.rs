//! What is known about one installation, and how a probe's settings are looked up in it.

use semver::Version;

use super::format::{Phase, ProbeFile};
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
        let given = names().map(|name| {
            if name.starts_with('-') {
                combine(settings.flag(name, is_boolean), declared.repeatable)
            } else {
                settings.env(name)
            }
        });
        let mut value = given.into_iter().find(|value| *value != Value::Unset);
        if value.is_none()
            && let Some(file) = &declared.file
            && let Some(path) = self.expand(&file.path)?.first()
        {
            value = Some(settings.file_key(path, &file.key));
        }
        match value {
            Some(Value::Set(value)) => Ok(Some(value)),
            Some(Value::Unknown(reason)) => Err(format!(
                "{name} is not known, because {reason}. Pass --set {}=VALUE",
                name.trim_start_matches('-')
            )),
            Some(Value::Unset) | None => Ok(declared.default),
        }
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
        Ok(["true", "t", "1"].contains(&value.as_str()))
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
            _ => {
                let value = self.setting(name, false)?.unwrap_or_default();
                value.split(',').map(str::trim).filter(|v| !v.is_empty()).map(Into::into).collect()
            }
        };
        let tails = self.expand(after)?;
        Ok(itertools::iproduct!(&values, &tails).map(|(v, tail)| format!("{before}{v}{tail}")).collect())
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
