//! Which namespaces an operator watches, by its probe's `watch` or by convention.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;

use super::condition::Condition;
use super::facts::{Context, Facts};
use super::format::{Fallback, Watch};
use super::load::Probe;
use super::truth::applies;
use crate::model::text::list;
use crate::model::{Selector, WatchBasis, WatchScope, Watching};

/// How operators without a probe are confined.
#[derive(Deserialize)]
struct Conventions {
    usual: Vec<Watch>,
    weak: Vec<Watch>,
}

static CONVENTIONS: LazyLock<Conventions> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../probes/conventions/watch.yaml"))
        .expect("a test reads this file")
});

/// The watched namespaces, before a selector is matched with the cluster's.
#[derive(Clone, Debug, PartialEq)]
pub enum WatchRequest {
    Known(Watching),
    Selected(Selector),
}

#[derive(Clone, Debug)]
pub struct Watched {
    pub request: WatchRequest,
    /// How it is known: `WATCH_NAMESPACE is empty`.
    pub source: String,
    /// With this setting as it is, the operator refuses to start.
    pub exits: bool,
    /// The operator also watches its own namespace, whatever list it is given.
    pub adds_own: bool,
    pub basis: WatchBasis,
    /// It holds for the needs of its own source, even where another source is surer.
    pub is_of_one_program: bool,
    /// The variable or flag that takes the namespaces to watch.
    pub setting: Option<String>,
}

impl Watched {
    pub fn new(request: WatchRequest, basis: WatchBasis, source: impl Into<String>) -> Self {
        Self {
            request,
            source: source.into(),
            exits: false,
            adds_own: false,
            basis,
            is_of_one_program: basis == WatchBasis::Stated,
            setting: None,
        }
    }

    pub fn assumed() -> Self {
        let source = "only assumed; if it does not, pass --watch-namespaces";
        Self::new(WatchRequest::Known(Watching::All), WatchBasis::Assumed, source)
    }

    fn known(watching: Watching, source: impl Into<String>) -> Self {
        Self::new(WatchRequest::Known(watching), WatchBasis::Stated, source)
    }

    fn unknown(why_unknown: &str) -> Self {
        let why_unknown =
            format!("{why_unknown}, or say what is watched with --watch-namespaces or --cluster-wide");
        Self::known(Watching::Unknown(why_unknown), "not known")
    }
}

impl Probe {
    /// `None` when neither the probe nor a usual setting says.
    pub(crate) fn watched_by(&self, facts: &Facts) -> Option<Watched> {
        let undecided = Watching::Unknown("`watch` depends on itself".into());
        let context = Context { probe: &self.file, facts, watching: &undecided };
        if self.file.watch.is_empty() {
            return by_convention(&context);
        }
        // Every entry that may apply is read. If they agree, it does not matter which one applies.
        let (mut candidates, mut why_unknown, mut is_settled) = (Vec::new(), None, false);
        for entry in &self.file.watch {
            let holds = applies(&entry.when, &context);
            if holds != Ok(false) {
                candidates.push(read(entry, &context, &self.deciding_settings()));
            }
            is_settled = holds == Ok(true);
            why_unknown = holds.err().or(why_unknown);
            if is_settled {
                break;
            }
        }
        if why_unknown.is_some() && !is_settled {
            candidates.push(Watched::known(Watching::All, "assumed"));
        }
        match why_unknown {
            Some(why_unknown) if !candidates.iter().map(|c| &c.request).all_equal() => {
                Some(Watched::unknown(&why_unknown))
            }
            _ => candidates.into_iter().min_by_key(|candidate| candidate.exits),
        }
    }

    /// The setting that confines the operator to a list of namespaces.
    pub(crate) fn watch_setting(&self, facts: &Facts) -> Option<&str> {
        let context = Context { probe: &self.file, facts, watching: &Watching::All };
        if self.file.watch.is_empty() {
            let mut plain = conventions_in_use(&context)
                .into_iter()
                .filter(|entry| entry.when.is_none() && !entry.plus_own);
            return plain.find_map(|entry| entry.from.as_deref());
        }
        self.watch_entry(facts)?.from.as_deref()
    }

    /// Whether the operator watches its own namespace besides those that it is given.
    pub(crate) fn adds_own(&self, facts: &Facts) -> bool {
        self.watch_entry(facts).is_some_and(|entry| entry.plus_own)
    }

    /// The settings on which it depends which entry of `watch` applies.
    fn deciding_settings(&self) -> Vec<&str> {
        self.file.watch.iter().flat_map(|entry| settings_of(entry)).unique().collect()
    }

    fn watch_entry(&self, facts: &Facts) -> Option<&Watch> {
        let context = Context { probe: &self.file, facts, watching: &Watching::All };
        self.file
            .watch
            .iter()
            .map(|entry| &entry.value)
            .find(|entry| applies(&entry.when, &context) != Ok(false))
    }
}

fn settings_of(entry: &Watch) -> impl Iterator<Item = &str> {
    entry.when.iter().flat_map(Condition::parts).flat_map(Condition::settings)
}

fn conventions_in_use(context: &Context) -> Vec<&'static Watch> {
    let setting = |entry: &Watch| match (&entry.when, &entry.from) {
        (None, Some(name)) => context.setting(name, false).map(|value| value.is_some()),
        _ => applies(&entry.when, context),
    };
    let is_given = |entry: &&Watch| {
        let mut names = settings_of(entry).chain(entry.from.as_deref());
        names.any(|name| context.facts.settings.overridden(name).is_some()) && setting(entry) == Ok(true)
    };
    let (usual, weak) = (CONVENTIONS.usual.iter(), CONVENTIONS.weak.iter());
    // `--set` outranks the workload, and a setting that is known outranks one that a Secret may hold.
    let ranks = [
        usual.clone().chain(weak.clone()).filter(is_given).collect_vec(),
        usual.clone().filter(|entry| setting(entry) == Ok(true)).collect(),
        Vec::from_iter(weak.clone().find(|entry| setting(entry) == Ok(true))),
        Vec::from_iter(usual.chain(weak).find(|entry| entry.when.is_none() && setting(entry).is_err())),
    ];
    ranks.into_iter().find(|entries| !entries.is_empty()).unwrap_or_default()
}

fn by_convention(context: &Context) -> Option<Watched> {
    let scopes = conventions_in_use(context).into_iter().map(|entry| {
        let usual = Watch { trim: true, all: vec!["*".into()], ..entry.clone() };
        let deciding = settings_of(entry).collect_vec();
        let Watched { request: WatchRequest::Known(watching), source, .. } = read(&usual, context, &deciding)
        else {
            unreachable!("no convention is a selector")
        };
        WatchScope { watching, basis: WatchBasis::Convention, source }
    });
    let scope = scopes.reduce(WatchScope::union)?;
    Some(Watched::new(WatchRequest::Known(scope.watching), scope.basis, scope.source))
}

/// `deciding` are the settings that made this entry apply.
fn read(entry: &Watch, context: &Context, deciding: &[&str]) -> Watched {
    let own = context.facts.own;
    let fall_back = |fallback, source: String| match fallback {
        Fallback::Own => Watched::known(Watching::Listed(vec![own.into()]), source),
        Fallback::All => Watched::known(Watching::All, source),
        Fallback::Exit => Watched { exits: true, ..Watched::known(Watching::All, source) },
    };
    let Some(name) = entry.from.as_ref().or(entry.selector.as_ref()) else {
        let source = if deciding.is_empty() { "always".into() } else { format!("by {}", list(deciding, 2)) };
        return fall_back(entry.is.unwrap_or_default(), source);
    };
    let value = match context.setting(name, false) {
        Err(why_unknown) => return Watched::unknown(&why_unknown),
        Ok(None) if entry.unset == Fallback::Own && !deciding.is_empty() => {
            return fall_back(entry.unset, format!("by {}, as {name} is not set", list(deciding, 2)));
        }
        Ok(None) => return fall_back(entry.unset, format!("{name} is not set")),
        Ok(Some(value)) => value,
    };
    if value.is_empty() {
        return fall_back(entry.empty, format!("{name} is empty"));
    }
    if entry.selector.is_some() {
        return match value.parse() {
            Ok(selector) => Watched::new(WatchRequest::Selected(selector), WatchBasis::Stated, name),
            Err(error) => Watched::unknown(&format!("{name} is invalid: {error}. Correct it")),
        };
    }
    let mut names: Vec<&str> = match entry.separator.as_deref().unwrap_or(",") {
        "" => vec![&value],
        separator => value.split(separator).collect(),
    };
    if entry.trim {
        names = names.into_iter().map(str::trim).filter(|name| !name.is_empty()).collect();
    }
    // To a client, the empty namespace is all of them.
    if names.is_empty() || names.iter().any(|name| name.is_empty() || entry.all.iter().any(|all| all == name))
    {
        return Watched::known(Watching::All, format!("{name} is {value:?}"));
    }
    names.extend(entry.plus_own.then_some(own));
    Watched::known(Watching::Listed(names.into_iter().unique().map(Into::into).collect()), name)
}
