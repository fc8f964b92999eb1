//! One subject with all of its needs, from probes, arguments, sources and the cluster.

use futures::future::join_all;
use itertools::Itertools;

use super::logs_and_events;
use super::operators::{NamedBy, Operator};
use super::request::Request;
use super::snapshot::Snapshot;
use crate::manifests::Kind;
use crate::model::text::{count, list};
use crate::model::{
    Basis, Discovery, Finding, FindingCode, Labels, Need, NeedScope, Profile, Subject, Watching,
};
use crate::probe::{Facts, Probe, WatchRequest, Watched, catalogue};
use crate::rbac::{Grants, Policy};
use crate::sources::{self, Collected};
use crate::workload::{ConfigMaps, Settings, Workload};

pub struct SubjectNeeds {
    pub profile: Profile,
    pub needs: Vec<Need>,
    pub watching: Watching,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// Of its workload, to tell which roles were meant for it.
    pub labels: Vec<Labels>,
    pub is_caller: bool,
    /// The account is not there, so its needs are only listed.
    pub is_hypothetical: bool,
    /// Set until its needs have been inferred from its roles.
    pub inference: Option<Settings>,
    pub what_ifs: Vec<WhatIf>,
    /// Those that its probes know.
    pub features: Vec<String>,
}

/// One probe's needs after one change to the installation.
pub struct WhatIf {
    pub change: String,
    pub needs: Vec<Need>,
    pub watching: Watching,
    /// The probe's path.
    pub replaces: std::sync::Arc<str>,
}

impl SubjectNeeds {
    pub fn new(subject: Subject, own: &str) -> Self {
        Self {
            profile: Profile::new(subject, own),
            needs: Vec::new(),
            watching: Watching::All,
            findings: Vec::new(),
            notes: Vec::new(),
            labels: Vec::new(),
            is_caller: false,
            is_hypothetical: false,
            inference: None,
            what_ifs: Vec::new(),
            features: Vec::new(),
        }
    }

    pub fn infer(&mut self, policy: &Policy, discovery: &Discovery) {
        if let Some(settings) = self.inference.take() {
            self.needs.extend(sources::infer::needs(
                &Grants::of(policy, &self.profile.subject),
                &settings,
                discovery,
            ));
        }
    }

    /// Adds the needs of another workload of the same account.
    pub fn absorb(&mut self, other: Self) {
        let watched = match other.watching {
            Watching::Listed(namespaces) => NeedScope::Namespaces(namespaces),
            Watching::All | Watching::Unknown(_) => NeedScope::Cluster,
        };
        let placed = other.needs.into_iter().map(|need| Need {
            scope: if need.scope == NeedScope::Watched { watched.clone() } else { need.scope },
            ..need
        });
        self.needs.extend(placed);
        self.profile.probes.extend(other.profile.probes);
        self.notes
            .extend(other.profile.workload.map(|id| format!("The needs of {} count too.", id.reference())));
    }

    /// Takes what a source says of this subject, and with `unnamed` what it says of nobody.
    pub fn take_from(&mut self, collected: &Collected, unnamed: bool) {
        let username = self.profile.subject.username();
        let is_ours =
            |subject: &Option<Subject>| subject.as_ref().map_or(unnamed, |s| s.username() == username);
        self.needs.extend(collected.needs.iter().filter(|(s, _)| is_ours(s)).map(|(_, need)| need.clone()));
        self.findings.extend(
            collected.findings.iter().filter(|(s, _)| is_ours(s)).map(|(_, finding)| finding.clone()),
        );
    }

    fn note_others(&mut self, collected: &Collected, source: &str) {
        let username = self.profile.subject.username();
        let others =
            collected.needs.iter().flat_map(|(subject, _)| subject).filter(|s| s.username() != username);
        let others = list(others.sorted().dedup(), 3);
        if !others.is_empty() {
            self.notes.push(format!("{source} also names {others}, which was not checked."));
        }
    }
}

/// The operator's own case, then one for each second account that its probes name.
pub async fn of(snapshot: &Snapshot<'_>, request: &Request, operator: &Operator) -> Vec<SubjectNeeds> {
    let workload = operator.workload.as_ref();
    let own = workload
        .map(|w| w.id.namespace.as_str())
        .or(operator.subject.namespace())
        .unwrap_or(&request.namespace);
    let mut case = SubjectNeeds::new(operator.subject.clone(), own);
    case.is_caller = operator.named_by == NamedBy::Nothing;
    case.notes.clone_from(&operator.notes);
    case.profile.workload = workload.map(|workload| workload.id.clone());
    case.labels = workload.iter().flat_map(|w| [w.labels.clone(), w.pod.metadata.labels.clone()]).collect();
    case.needs.clone_from(&request.needs);

    // A probe that is given takes the place of the built-in one of its name.
    let built_in = workload.iter().flat_map(|workload| catalogue::matching(&workload.pod));
    let built_in = built_in.filter(|probe| request.probes.iter().all(|given| given.name() != probe.name()));
    let probes: Vec<Probe> = request.probes.iter().cloned().chain(built_in).collect();
    let maps = config_maps(snapshot, workload).await;
    let blank = [Probe::blank()];
    let readings = if probes.is_empty() { &blank[..] } else { &probes };
    let readings = &readings
        .iter()
        .map(|probe| (probe, facts(snapshot, request, probe, workload, &maps, own)))
        .collect_vec();

    decide_watching(&mut case, snapshot, request, readings, workload.is_some());
    let mut others = Vec::new();
    for (probe, facts) in readings {
        others.extend(apply_probe(&mut case, probe, facts, workload.is_some(), !probes.is_empty()));
    }
    if probes.is_empty() && request.infers && !request.states_needs() {
        case.inference = Some(readings[0].1.settings.clone());
    }
    add_sources(&mut case, request, operator.named_by);
    if let Some(workload) = workload.filter(|_| request.reads_logs) {
        let container = readings[0].0.container(&workload.pod).map_or("", |container| &container.name);
        let seen = logs_and_events::of(snapshot, workload, container).await;
        case.take_from(&seen, true);
        case.note_others(&seen, "What the cluster shows of it");
        case.notes.extend(seen.notes);
    }
    let others = second_accounts(&mut case, others);
    std::iter::once(case).chain(others).collect()
}

async fn config_maps(snapshot: &Snapshot<'_>, workload: Option<&Workload>) -> ConfigMaps {
    let Some(workload) = workload else { return ConfigMaps::new() };
    let reads = workload.pod.config_map_names().into_iter().map(|name| async move {
        let data = match snapshot.get(Kind::ConfigMap, &workload.id.namespace, name).await {
            // serde's own message would quote the value.
            Ok(found) => {
                found.map(|map| map.part("/data").map_err(|_| "a value is not a string".into())).transpose()
            }
            Err(error) if error.is_forbidden() => Err("the caller may not get it".into()),
            Err(error) => Err(error.to_string()),
        };
        (name.to_owned(), data)
    });
    join_all(reads).await.into_iter().collect()
}

fn facts<'a>(
    snapshot: &'a Snapshot,
    request: &'a Request,
    probe: &Probe,
    workload: Option<&Workload>,
    maps: &ConfigMaps,
    own: &'a str,
) -> Facts<'a> {
    let running = workload.and_then(|workload| Some((workload, probe.container(&workload.pod)?)));
    let mut settings = running
        .map(|(workload, container)| Settings::of(own, &workload.pod, container, maps))
        .unwrap_or_default();
    request.settings.iter().for_each(|(name, value)| settings.set(name, value));
    let version = request
        .version
        .clone()
        .or_else(|| running.and_then(|(workload, container)| workload.version(container)));
    let because = if running.is_some() { ", because its image has none in its tag" } else { "" };
    Facts {
        version: version
            .ok_or_else(|| format!("the operator's version is not known{because}. Pass --operator-version")),
        settings,
        own,
        discovery: &snapshot.discovery,
        features: &request.features,
        phases: &request.phases,
    }
}

fn decide_watching(
    case: &mut SubjectNeeds,
    snapshot: &Snapshot,
    request: &Request,
    readings: &[(&Probe, Facts)],
    has_workload: bool,
) {
    // A probe that says where to look outranks one that goes by convention.
    let mut best_first = readings.iter().sorted_by_key(|(probe, _)| probe.file.watch.is_empty());
    let from_settings = best_first.find_map(|(probe, facts)| {
        let watched = probe.watched(facts)?;
        // Without a workload, a setting that is not set merely was not seen.
        let is_unseen =
            || probe.watch_setting(facts).is_some_and(|name| facts.settings.overridden(name).is_none());
        let is_default = watched.request == WatchRequest::Known(Watching::All);
        Some(watched).filter(|_| has_workload || !is_default || !is_unseen())
    });
    let given =
        request.watch.clone().map(|(request, flag)| Watched { request, source: flag.into(), exits: false });
    let assumed = || Watched::known(Watching::All, "assumed; --watch-namespaces says otherwise");
    let Watched { request: watch, source, exits } = given.or(from_settings).unwrap_or_else(assumed);
    if exits {
        case.findings.push(Finding::new(
            FindingCode::InvalidSetting,
            format!("The operator refuses to start, because {source}."),
        ));
    }
    let adds_own = readings.iter().any(|(probe, facts)| probe.adds_own(facts));
    case.watching = match watch {
        WatchRequest::Known(Watching::Listed(names)) if adds_own => {
            Watching::Listed(names.into_iter().chain([case.profile.own.clone()]).unique().collect())
        }
        WatchRequest::Known(watching) => watching,
        WatchRequest::Selected(selector) => {
            let watching = snapshot.selected(&selector);
            if watching == Watching::Listed(Vec::new()) {
                case.findings.push(Finding::new(
                    FindingCode::MissingNamespace,
                    format!("No namespace has the labels {selector}."),
                ));
            }
            watching
        }
    };
    case.profile.watching = Some((case.watching.clone(), source));
}

/// Returns the needs of second accounts.
fn apply_probe(
    case: &mut SubjectNeeds,
    probe: &Probe,
    facts: &Facts,
    has_workload: bool,
    is_real: bool,
) -> Vec<(String, String, Vec<Need>)> {
    case.what_ifs.extend(probe.what_ifs(facts, &case.watching).into_iter().map(|what_if| WhatIf {
        needs: probe.needs(&what_if.facts, &what_if.watching).own,
        change: what_if.change,
        watching: what_if.watching,
        replaces: probe.path.clone(),
    }));
    case.profile.version =
        case.profile.version.take().or(facts.version.as_ref().ok().map(ToString::to_string));
    if !is_real {
        return Vec::new();
    }
    let (file, name) = (&probe.file, probe.name());
    case.profile.probes.push(probe.provenance());
    if let (Ok(version), Some(range)) = (&facts.version, &file.operator.versions)
        && !range.matches(version)
    {
        let range = range.to_string();
        let message = format!(
            "The probe {name} covers {range}, and this is {version}. It may need more or less than is checked."
        );
        case.findings.push(Finding::new(FindingCode::UncoveredVersion, message));
    }
    case.features.extend(file.features.keys().cloned());
    let off = list(file.features.keys().filter(|feature| !facts.features.contains(feature)), 8);
    if !off.is_empty() {
        case.notes.push(format!("Not checked unless --feature names it: {off}."));
    }
    let reads_settings = file.conditions().iter().any(|(_, condition)| condition.reads_settings());
    if !has_workload && reads_settings {
        case.notes.push(
            "No workload was read, so the operator's settings are its defaults, but for those of --set."
                .into(),
        );
    }
    let needs = probe.needs(facts, &case.watching);
    case.needs.extend(needs.own);
    needs.others
}

fn add_sources(case: &mut SubjectNeeds, request: &Request, named_by: NamedBy) {
    let is_named = matches!(named_by, NamedBy::User | NamedBy::Nothing);
    let declared_roles = sources::roles::read(&request.declared_roles, Some(&case.profile.subject));
    case.take_from(&declared_roles, true);
    case.notes.extend(declared_roles.notes);
    case.take_from(&request.collected, named_by != NamedBy::SharedSource);
    let unnamed = request.collected.needs.iter().filter(|(subject, _)| subject.is_none()).count();
    if is_named {
        case.note_others(&request.collected, "The input");
    } else if named_by == NamedBy::SharedSource {
        case.findings.extend(
            request
                .collected
                .findings
                .iter()
                .filter(|(s, _)| s.is_none())
                .map(|(_, finding)| finding.clone()),
        );
        case.notes.extend((unnamed > 0).then(|| {
            format!("The input has {} of no named subject. Pass --sa to check them.", count(unnamed, "need"))
        }));
    }
    if !is_named
        && case.profile.subject.namespace().is_none()
        && case.needs.iter().any(|need| need.provenance.basis == Basis::Observed)
    {
        case.notes.push(
            "The input does not give this user's groups. Pass them with --subject-user and --subject-group."
                .into(),
        );
    }
}

fn second_accounts(first: &mut SubjectNeeds, groups: Vec<(String, String, Vec<Need>)>) -> Vec<SubjectNeeds> {
    let mut cases: Vec<SubjectNeeds> = Vec::new();
    for (account, role, needs) in groups {
        let subject = Subject::parse_account(&account, &first.profile.own)
            .unwrap_or_else(|_| Subject::from_username(&account));
        match std::iter::once(&mut *first).chain(&mut cases).find(|case| case.profile.subject == subject) {
            Some(case) => case.needs.extend(needs),
            None => {
                let profile = Profile { subject: subject.clone(), role: Some(role), ..first.profile.clone() };
                cases.push(SubjectNeeds {
                    profile,
                    needs,
                    watching: first.watching.clone(),
                    ..SubjectNeeds::new(subject, "")
                });
            }
        }
    }
    cases
}
