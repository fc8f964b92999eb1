//! Where a call goes, and which namespaces the program watches.

use itertools::Itertools;

use super::resources;
use super::startup::{Reached, Startup};
use crate::gobinary::{Given, Operation, Route, Setting, Text};
use crate::model::text::list;
use crate::model::{Discovery, WatchBasis, Watching, is_namespace_name};
use crate::probe::{WatchRequest, Watched};

/// What a string of the program is, in one installation.
#[derive(Clone, Debug, PartialEq)]
pub enum Settled<'a> {
    /// With the setting that it comes from.
    Value(String, Option<&'a Setting>),
    OwnNamespace,
    ObjectNamespace,
    /// A setting that could not be read. Holds the reason, and the way out.
    Unreadable(String),
    Unknown,
}

pub fn settle<'a>(text: &'a Text, startup: &Startup) -> Settled<'a> {
    match text {
        Text::Constant(value) => Settled::Value(value.clone(), None),
        Text::OwnNamespace => Settled::OwnNamespace,
        Text::ObjectNamespace => Settled::ObjectNamespace,
        Text::Unknown => Settled::Unknown,
        Text::Setting(setting) => match startup.given(setting) {
            Given::Value(value) => Settled::Value(value, Some(setting)),
            Given::Unset => Settled::Value(String::new(), Some(setting)),
            Given::Unknown => startup.why_unreadable(setting).map_or(Settled::Unknown, Settled::Unreadable),
        },
        Text::Either(when, sides) => match startup.reaches_by_default(when) {
            Reached::Yes => settle(&sides[0], startup),
            Reached::No => settle(&sides[1], startup),
            Reached::Undecided(reason) => Settled::Unreadable(reason),
            Reached::Perhaps(_) => Settled::Unknown,
        },
    }
}

impl Settled<'_> {
    /// The namespaces that it names. To a client, the empty one is all of them.
    pub fn namespaces(&self, own: &str) -> Option<Watching> {
        match self {
            Self::OwnNamespace => Some(Watching::Listed(vec![own.into()])),
            Self::Value(value, _) if matches!(value.trim(), "" | "*") => Some(Watching::All),
            Self::Value(value, _) => {
                let names = value.split(',').map(str::trim).filter(|name| !name.is_empty());
                let names = names.unique().map(String::from).collect_vec();
                names.iter().all(|name| is_namespace_name(name)).then_some(Watching::Listed(names))
            }
            Self::Unreadable(reason) => Some(Watching::Unknown(reason.clone())),
            Self::ObjectNamespace | Self::Unknown => None,
        }
    }
}

/// What the manager's cache covers or, without a manager, the informers. `None` if the code does not show it.
pub fn watched(startup: &Startup, discovery: &Discovery) -> Option<Watched> {
    let managers = startup.managers();
    let mut texts = managers
        .iter()
        .flat_map(|manager| &manager.namespaces)
        .map(|(text, when)| (text, when))
        .collect_vec();
    if managers.is_empty() {
        for call in &startup.program.calls {
            let named = call.target.iter().flat_map(|target| resources::name(target, discovery, None));
            let is_informer = (call.operation, call.route) == (Operation::Inform, Route::Direct);
            if is_informer && named.into_iter().any(|named| named.is_namespaced) {
                texts.push((&call.namespace, &call.when));
            }
        }
    }
    let (mut all, mut names, mut settings) = (false, Vec::new(), Vec::new());
    for (text, when) in texts {
        let settled = match startup.reaches_by_default(when) {
            Reached::No => continue,
            Reached::Yes => settle(text, startup),
            Reached::Undecided(reason) => Settled::Unreadable(reason),
            Reached::Perhaps(_) => return None,
        };
        if let Settled::Value(_, Some(setting)) = settled {
            settings.push(setting);
        }
        match settled.namespaces(&startup.own)? {
            Watching::All => all = true,
            Watching::Listed(more) => names.extend(more),
            unknown => {
                return Some(Watched::new(WatchRequest::Known(unknown), WatchBasis::Stated, "not known"));
            }
        }
    }
    let watching = if all || names.is_empty() {
        Watching::All
    } else {
        Watching::Listed(names.into_iter().unique().collect())
    };
    if watching == Watching::All && (!startup.has_container || !all && managers.is_empty()) {
        return None;
    }
    let source = match list(settings.into_iter().unique(), 3) {
        settings if settings.is_empty() => "by its code".into(),
        settings if all => format!("{settings} is empty"),
        settings => settings,
    };
    Some(Watched::new(WatchRequest::Known(watching), WatchBasis::Stated, source))
}
