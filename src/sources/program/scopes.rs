//! Where a call goes, and which namespaces the program watches.

use itertools::Itertools;

use super::resources;
use super::startup::{Reached, Startup};
use crate::analysis::java;
use crate::analysis::program::{Operation, Setting, SettingValue, Text};
use crate::model::text::list;
use crate::model::{Discovery, WatchBasis, Watching, is_namespace_name};
use crate::probe::{WatchRequest, Watched};

/// One thing that a string of the program may be, in one installation.
#[derive(Clone, Debug, PartialEq)]
pub enum Settled<'a> {
    /// With the setting that it comes from.
    Value(String, Option<&'a Setting>),
    OwnNamespace,
    Watched,
    /// A setting that could not be read. Holds the reason, and the way out.
    Unreadable(String),
    Unknown,
}

/// All that a string may be.
#[derive(Default)]
pub struct Choices<'a> {
    pub all: Vec<Settled<'a>>,
    /// The program may take only some of them.
    pub is_open: bool,
}

impl<'a> Choices<'a> {
    pub fn only(&self) -> Option<&Settled<'a>> {
        self.all.iter().exactly_one().ok()
    }

    pub fn constant(&self) -> Option<&str> {
        if let Settled::Value(value, _) = self.only()? { Some(value) } else { None }
    }
}

impl Startup<'_> {
    pub fn settle<'t>(&self, text: &'t Text) -> Choices<'t> {
        let settled = match text {
            Text::Constant(value) => Settled::Value(value.clone(), None),
            Text::OwnNamespace => Settled::OwnNamespace,
            Text::Watched => Settled::Watched,
            Text::Unknown => Settled::Unknown,
            Text::Unreadable(reason) => Settled::Unreadable(reason.clone()),
            Text::Setting(setting) | Text::Items(setting) => match self.value(setting) {
                SettingValue::Set(value) => Settled::Value(value, Some(setting)),
                SettingValue::Unset => Settled::Value(String::new(), Some(setting)),
                SettingValue::Unknown => {
                    self.why_unreadable(setting).map_or(Settled::Unknown, Settled::Unreadable)
                }
            },
            Text::Joined(parts) => {
                let joined = parts.iter().map(|part| self.settle(part).constant().map(String::from));
                joined.collect::<Option<String>>().map_or(Settled::Unknown, |text| Settled::Value(text, None))
            }
            Text::OneOf(_) | Text::Each(_) => return self.settle_cases(text),
        };
        Choices { all: vec![settled], is_open: false }
    }

    fn settle_cases<'t>(&self, text: &'t Text) -> Choices<'t> {
        let (Text::OneOf(cases) | Text::Each(cases)) = text else { return Choices::default() };
        let (mut choices, mut reached) = (Choices::default(), 0);
        for (when, case) in cases {
            let answer = self.reaches(when);
            if answer == Reached::No {
                continue;
            }
            let mut more = self.settle(case);
            if let Some(reason) = when.settings().into_iter().find_map(|it| self.why_unreadable(it))
                && answer != Reached::Yes
            {
                more.all = vec![Settled::Unreadable(reason)];
            }
            // A list without items gives a cache no namespace, which is not the same as giving it the empty one.
            let has_no_items = matches!(case, Text::Items(_)) && more.constant() == Some("");
            more.all.retain(|new| !has_no_items && !choices.all.iter().any(|known| self.is_same(known, new)));
            reached += usize::from(!more.all.is_empty());
            choices.is_open |= more.is_open || matches!(text, Text::Each(_)) && answer != Reached::Yes;
            choices.all.extend(more.all);
        }
        choices.is_open |= matches!(text, Text::OneOf(_)) && reached > 1;
        if choices.all.is_empty() {
            choices.all.push(if matches!(text, Text::Each(_)) {
                Settled::Value(String::new(), None)
            } else {
                Settled::Unknown
            });
        }
        choices
    }

    fn is_same(&self, one: &Settled, other: &Settled) -> bool {
        one == other || one.namespaces(&self.own).is_some_and(|it| Some(it) == other.namespaces(&self.own))
    }
}

impl Settled<'_> {
    /// The namespaces that it names. To a client, the empty one is all of them.
    pub fn namespaces(&self, own: &str) -> Option<Watching> {
        match self {
            Self::OwnNamespace => Some(Watching::Listed(vec![own.into()])),
            // The Java Operator SDK has words for two.
            Self::Value(value, _) if value == java::CURRENT_NAMESPACE => {
                Some(Watching::Listed(vec![own.into()]))
            }
            Self::Value(value, _) if matches!(value.trim(), "" | "*" | java::ALL_NAMESPACES) => {
                Some(Watching::All)
            }
            Self::Value(value, _) => {
                let names = value.split(',').map(str::trim).filter(|name| !name.is_empty());
                let names = names.unique().map(String::from).collect_vec();
                names.iter().all(|name| is_namespace_name(name)).then_some(Watching::Listed(names))
            }
            Self::Unreadable(reason) => Some(Watching::Unknown(reason.clone())),
            Self::Watched | Self::Unknown => None,
        }
    }
}

/// The namespaces of the manager's cache or, without a manager, of each informer.
fn namespaces_of_caches<'a>(startup: &Startup<'a>, discovery: &Discovery) -> Vec<&'a Text> {
    let mut texts = startup.managers().into_iter().map(|manager| &manager.namespaces).collect_vec();
    if texts.is_empty() {
        for call in startup
            .program
            .calls
            .iter()
            .filter(|call| matches!(call.operation, Operation::Inform | Operation::Watch))
        {
            let mut named = call.target.iter().flat_map(|target| resources::name(target, discovery));
            // An informer on one object, such as a ConfigMap with certificates, does not show what is reconciled.
            let is_of_one = matches!(&call.name, Text::Constant(name) if !name.is_empty());
            if named.any(|named| named.is_namespaced)
                && !is_of_one
                && startup.reaches(&call.source.when) != Reached::No
            {
                texts.push(&call.namespace);
            }
        }
    }
    texts.into_iter().unique().collect()
}

/// The settings that may say what the program watches.
pub fn settings_of_caches<'a>(startup: &Startup<'a>, discovery: &Discovery) -> Vec<&'a Setting> {
    let (mut open, mut settings) = (namespaces_of_caches(startup, discovery), Vec::new());
    while let Some(text) = open.pop() {
        match text {
            Text::Setting(setting) | Text::Items(setting) => settings.push(setting),
            Text::OneOf(cases) | Text::Each(cases) => open.extend(cases.iter().map(|(_, text)| text)),
            _ => {}
        }
    }
    settings
        .retain(|setting| matches!(setting, Setting::Flag(_) | Setting::Variable(_) | Setting::Property(_)));
    settings.into_iter().sorted().dedup().collect()
}

/// What each cache covers, and the setting that says so. `None` is not known.
fn caches<'a>(startup: &Startup<'a>, discovery: &Discovery) -> Vec<Option<(Watching, Option<&'a Setting>)>> {
    let mut caches = Vec::new();
    for choices in namespaces_of_caches(startup, discovery).into_iter().map(|text| startup.settle(text)) {
        for settled in &choices.all {
            let setting = if let Settled::Value(_, setting) = settled { *setting } else { None };
            let is_known = !choices.is_open || matches!(settled, Settled::Unreadable(_));
            caches.push(
                settled.namespaces(&startup.own).filter(|_| is_known).map(|watching| (watching, setting)),
            );
        }
    }
    caches
}

/// Whether an object that the program is handed may lie anywhere that it watches. Informers in different
/// namespaces hand it different objects.
pub fn watches_alike(startup: &Startup, discovery: &Discovery) -> bool {
    let caches = caches(startup, discovery);
    let has_manager = !startup.managers().is_empty();
    has_manager
        || caches
            .iter()
            .map(|cache| cache.as_ref().map(|it| &it.0))
            .all_equal_value()
            .is_ok_and(|it| it.is_some())
}

/// What the program watches. `None` if the code does not show it.
pub fn watched(startup: &Startup, discovery: &Discovery) -> Option<Watched> {
    let caches = caches(startup, discovery);
    let stated = |watching, source: String| {
        Some(Watched::new(WatchRequest::Known(watching), WatchBasis::Stated, source))
    };
    if let Some((unknown, _)) =
        caches.iter().flatten().find(|(watching, _)| matches!(watching, Watching::Unknown(_)))
    {
        return stated(unknown.clone(), "not known".into());
    }
    if let Some((_, setting)) = caches.iter().flatten().find(|(watching, _)| *watching == Watching::All) {
        let source = setting.map_or("by its code".into(), |setting| format!("{setting} is empty"));
        return stated(Watching::All, source).filter(|_| startup.has_container);
    }
    let (mut names, mut settings) = (Vec::new(), Vec::new());
    for cache in caches {
        let (Watching::Listed(more), setting) = cache? else { return None };
        names.extend(more);
        settings.extend(setting);
    }
    let source =
        if settings.is_empty() { "by its code".into() } else { list(settings.into_iter().unique(), 3) };
    (!names.is_empty()).then(|| stated(Watching::Listed(names.into_iter().unique().collect()), source))?
}
