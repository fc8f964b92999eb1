//! What it takes to find the subjects of a run and their needs, and what comes of it.

use std::sync::LazyLock;

use super::pulling::Pulling;
use super::who::Who;
use crate::authorizer::Asking;
use crate::manifests::Object;
use crate::model::{Assessment, Finding, Labels, Need, Omission, Profile, Subject, Watching, WorkloadId};
use crate::olm;
use crate::probe::Probe;
use crate::snapshot::Snapshot;
use crate::sources::image::{Fetcher, Images};
use crate::sources::{ChosenBy, Collected, Given, Installation, NamedBy, Overrides, WhatIf};
use crate::team::Team;
use crate::workload::{ConfigMaps, Container, Token, Workload};

/// Requests have their own bound. This one only limits memory.
pub const WORKLOADS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Gatherer<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub who: &'a Who,
    pub given: &'a Given,
    pub overrides: &'a Overrides,
    pub team: &'a Team,
    pub automatic: Automatic,
    pub pulling: &'a Pulling,
    pub fetcher: &'a Fetcher,
    pub asking: Asking,
}

/// Which sources are read unasked.
#[derive(Clone, Copy, Debug)]
pub struct Automatic {
    /// A workload's logs and events.
    pub logs: bool,
    /// Guesses from an account's own roles, where nothing else says what it needs.
    pub inference: bool,
    /// The workloads that run as an account, when only the account is named.
    pub workloads: bool,
    /// The other workloads that run as the account of one that is named.
    pub other_users: bool,
}

/// What an account is granted beyond what all are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rights {
    None,
    Some,
    /// It may `watch` something, as every operator does.
    Watch,
}

/// A subject, and the workload that runs as it if one is known.
pub struct Operator {
    pub subject: Subject,
    pub workload: Option<Workload>,
    pub named_by: NamedBy,
    /// It came along with the one that was asked about, as another user of its account or another workload
    /// of its chart. So the needs and settings that the arguments give are not its own.
    pub came_along: bool,
    /// What its account is granted, once that has been looked up.
    pub rights: Option<Rights>,
    /// The given probes that are for it although they name none of its images.
    pub probes: Vec<(Probe, ChosenBy)>,
    pub images: Images,
    pub is_one_of_several: bool,
    /// It is one of several, is granted nothing, and shows no sign of using the API server.
    pub may_be_idle: bool,
    /// The baseline of a scan has required checks of it, so it is an operator whatever it looks like now.
    pub was_judged: bool,
    /// What came up while it was looked for.
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
}

/// Every subject of a run.
#[derive(Default)]
pub struct Gathered {
    pub subjects: Vec<SubjectNeeds>,
    /// Workloads that may be operators, but that cannot be read.
    pub unreadable: Vec<Assessment>,
    /// For a scan, the workloads that show no sign of being operators.
    pub passed_over: Option<Vec<WorkloadId>>,
    /// These concern every subject.
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
}

/// One subject with all of its needs.
pub struct SubjectNeeds {
    pub profile: Profile,
    pub needs: Vec<Need>,
    pub watching: Watching,
    /// The variable or flag by which its program takes the namespaces to watch.
    pub watch_setting: Option<String>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub notes: Vec<String>,
    /// Of its workload, to tell which roles were meant for it.
    pub labels: Vec<Labels>,
    /// The one that is taken for the operator.
    pub container: Option<Container>,
    /// `None` unless the subject is the account of a known workload.
    pub credentials: Option<Credentials>,
    pub is_caller: bool,
    /// OwnerReferencesPermissionEnforcement is known to be on.
    pub enforces_owners: bool,
    /// The account is not there, so its needs are only listed.
    pub is_hypothetical: bool,
    pub what_ifs: Vec<WhatIf>,
    /// Those that its probes know.
    pub features: Vec<String>,
}

/// How an operator's pod authenticates.
#[derive(Clone, Copy)]
pub struct Credentials {
    pub token: Token,
    pub has_kubeconfig: bool,
}

impl<'a> Gatherer<'a> {
    pub fn own_namespace(&self, operator: &'a Operator) -> &'a str {
        match &operator.workload {
            Some(workload) => &workload.id.namespace,
            None => operator.subject.namespace().unwrap_or(&self.who.namespace),
        }
    }

    pub fn installation(&self, operator: &'a Operator, config_maps: &'a ConfigMaps) -> Installation<'a> {
        static NO_OVERRIDES: LazyLock<Overrides> = LazyLock::new(Overrides::default);
        Installation {
            subject: &operator.subject,
            named_by: operator.named_by,
            own: self.own_namespace(operator),
            workload: operator.workload.as_ref(),
            container: None,
            config_maps,
            specs: None,
            overrides: match (self.team.entry(operator.id()), operator.came_along) {
                (Some(entry), true) => &entry.overrides,
                (Some(entry), false) => &entry.under_flags,
                (None, true) => &NO_OVERRIDES,
                (None, false) => self.overrides,
            },
            discovery: &self.snapshot.discovery,
            policy: self.snapshot.policy.as_ref(),
            visible_policy: self.snapshot.visible_policy(),
        }
    }
}

impl Default for Automatic {
    fn default() -> Self {
        Self { logs: true, inference: true, workloads: true, other_users: false }
    }
}

impl Operator {
    pub fn new(subject: Subject, workload: Option<Workload>, named_by: NamedBy) -> Self {
        Self {
            subject,
            workload,
            named_by,
            came_along: false,
            rights: None,
            probes: Vec::new(),
            images: Images::default(),
            is_one_of_several: false,
            may_be_idle: false,
            was_judged: false,
            omissions: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The workload of this object, with the account that it runs as.
    pub fn running(object: &Object) -> Result<Self, String> {
        let workload = read_workload(object)?;
        Ok(Self::new(workload.subject()?, Some(workload), NamedBy::User))
    }

    /// The same for one that a search came upon.
    pub fn found(object: &Object) -> Result<Self, String> {
        Ok(Self { named_by: NamedBy::Search, ..Self::running(object)? })
    }

    pub fn id(&self) -> Option<&WorkloadId> {
        self.workload.as_ref().map(|workload| &workload.id)
    }
}

pub fn read_workload(object: &Object) -> Result<Workload, String> {
    Ok(Workload { packaged_version: olm::packaged_version(&object.labels), ..Workload::of(object)? })
}

impl SubjectNeeds {
    pub fn new(subject: Subject, own: &str) -> Self {
        Self {
            profile: Profile::new(subject, own),
            needs: Vec::new(),
            watching: Watching::All,
            watch_setting: None,
            findings: Vec::new(),
            omissions: Vec::new(),
            notes: Vec::new(),
            labels: Vec::new(),
            container: None,
            credentials: None,
            is_caller: false,
            enforces_owners: false,
            is_hypothetical: false,
            what_ifs: Vec::new(),
            features: Vec::new(),
        }
    }

    /// Takes all but the needs of second accounts.
    pub fn add(&mut self, collected: Collected) {
        self.needs.extend(collected.needs);
        self.findings.extend(collected.findings);
        self.omissions.extend(collected.omissions);
        self.notes.extend(collected.notes);
        self.what_ifs.extend(collected.what_ifs);
        self.features.extend(collected.features);
        self.profile.probes.extend(collected.probes);
        self.profile.version = self.profile.version.take().or(collected.version);
    }

    /// Adds the needs of another workload of the same account.
    pub fn absorb(&mut self, other: Self) {
        self.needs.extend(other.needs.into_iter().map(|need| need.pinned(&other.watching)));
        self.omissions.extend(other.omissions);
        self.profile.probes.extend(other.profile.probes);
        self.profile.coverage = self.profile.coverage.min(other.profile.coverage);
        if let (Some(ours), Some(theirs)) = (self.profile.watch.take(), other.profile.watch) {
            self.profile.watch = Some(ours.union(theirs));
        }
        if let Some(workload) = other.profile.workload {
            self.notes.push(format!("The needs of {} count too.", workload.reference()));
        }
    }
}
