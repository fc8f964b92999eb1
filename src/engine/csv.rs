//! The cases of a ClusterServiceVersion: each account of the operator, then whoever installs it.

use itertools::Itertools;

use super::case::{self, SubjectNeeds};
use super::operators::{NamedBy, Operator};
use super::request::Request;
use super::snapshot::Snapshot;
use super::{Error, logs_and_events};
use crate::manifests::{Kind, Manifests, Object};
use crate::model::{Basis, Level, Need, NeedScope, Profile, Provenance, Selector, Subject, Watching};
use crate::olm::Csv;
use crate::probe::{Facts, Phase, Probe};
use crate::workload::{OLM_OWNER, Settings, Workload, parse_version};

/// The built-in probe that holds what an install takes.
const INSTALL_PROBE: &str = "olm-install";

/// What the CSV's OperatorGroup says.
pub struct Group {
    pub targets: Watching,
    source: String,
    scoped_account: Option<String>,
}

/// Whether a CSV in the manifests is still to be installed, and not part of a cluster dump.
pub fn is_pending(csv: &Object, manifests: &Manifests) -> bool {
    let mut rbac = Kind::RBAC.into_iter().flat_map(|kind| manifests.all(kind));
    !csv.labels.contains_key("olm.copiedFrom")
        && !rbac.any(|object| object.labels.get(OLM_OWNER) == Some(&csv.name))
}

pub async fn group(snapshot: &Snapshot<'_>, request: &Request, csv: &Csv) -> Result<Group, Error> {
    let found = match snapshot.list(Kind::OperatorGroup, &csv.object.namespace).await {
        Err(error) if error.is_forbidden() => None,
        groups => groups?.into_iter().next(),
    };
    let scoped_account = found.as_ref().map(|group| group.text("/spec/serviceAccountName").to_owned());
    let (targets, source) = match (&request.watch, &found) {
        (Some((watch, flag)), _) => (snapshot.watching(watch), flag.to_string()),
        (None, Some(group)) => {
            let listed: Vec<String> = group.part("/spec/targetNamespaces")?;
            let selector =
                group.part::<Option<Selector>>("/spec/selector")?.filter(|s| !s.to_string().is_empty());
            let targets = match (listed.as_slice(), selector) {
                ([], Some(selector)) => snapshot.selected(&selector),
                _ if listed.iter().all(String::is_empty) => Watching::All,
                _ => Watching::Listed(listed),
            };
            (targets, format!("OperatorGroup {}", group.name))
        }
        (None, None) => {
            let (targets, source) = csv.own_targets();
            (targets, source.into())
        }
    };
    if let Watching::Unknown(why_unknown) = targets {
        return Err(Error::Unanswered(why_unknown));
    }
    Ok(Group { targets, source, scoped_account: scoped_account.filter(|name| !name.is_empty()) })
}

pub async fn cases(
    snapshot: &Snapshot<'_>,
    request: &Request,
    csv: &Csv,
) -> Result<Vec<SubjectNeeds>, Error> {
    let group = group(snapshot, request, csv).await?;
    let mut cases = operator_cases(snapshot, request, csv, &group).await?;
    cases.extend(installer_cases(snapshot, request, csv, &group).await?);
    let status = if request.reads_logs { logs_and_events::of_csv(&csv.object) } else { Default::default() };
    for case in &mut cases {
        case.profile.workload.get_or_insert_with(|| csv.object.workload_id());
        case.take_from(&status, false);
        if case.profile.is_installer() {
            case.take_from(&request.collected, false);
        }
    }
    Ok(cases)
}

async fn operator_cases(
    snapshot: &Snapshot<'_>,
    request: &Request,
    csv: &Csv,
    group: &Group,
) -> Result<Vec<SubjectNeeds>, Error> {
    let (own, is_from_file) = (&csv.object.namespace, csv.object.origin.is_some());
    let mut cases = Vec::new();
    for deployment in csv.deployments(&group.targets) {
        // A Subscription can change the Deployment's settings, so the live one counts.
        let live =
            if is_from_file { Ok(None) } else { snapshot.get(Kind::Deployment, own, &deployment.name).await };
        let unseen = "The caller may not get its Deployment, so a Subscription's settings are not seen.";
        let (live, notes) = match live {
            Err(error) if error.is_forbidden() => (None, vec![unseen.into()]),
            live => (live?, Vec::new()),
        };
        let mut workload = Workload::of(live.as_ref().unwrap_or(&deployment))?;
        workload.packaged_version = parse_version(csv.object.text("/spec/version"));
        let operator =
            Operator { notes, ..Operator::new(workload.subject()?, Some(workload), NamedBy::User) };
        cases.extend(case::of(snapshot, request, &operator).await);
    }
    // Where the grants were made from this very CSV, its promises hold trivially and prove nothing.
    let is_circular = snapshot
        .manifests
        .get(csv.object.kind, own, &csv.object.name)
        .is_some_and(|csv| is_pending(csv, snapshot.manifests));
    let level = if is_circular { Level::Optional } else { Level::Required };
    for granted in csv.granted(&group.targets) {
        let subject = Subject::service_account(own, granted.account)
            .map_err(|cause| format!("{}: {cause}", csv.object))?;
        let at = cases.iter().position(|case: &SubjectNeeds| case.profile.subject == subject).unwrap_or_else(
            || {
                cases.push(SubjectNeeds::new(subject, own));
                cases.len() - 1
            },
        );
        let need_scope = if granted.namespaces.is_empty() {
            NeedScope::Cluster
        } else {
            NeedScope::Namespaces(granted.namespaces)
        };
        let provenance = Provenance { level, ..csv.provenance(granted.field, Basis::Declared) };
        cases[at].needs.extend(Need::from_rules(&granted.rules, &need_scope, &provenance));
    }
    for case in &mut cases {
        case.inference = None;
        case.profile.role.get_or_insert_with(|| "operator".into());
        if case.profile.probes.is_empty() {
            case.watching = group.targets.clone();
            case.notes
                .push("No probe knows this operator, so only what its CSV promises was checked.".into());
        }
        if case.watching == group.targets {
            case.profile.watching = Some((case.watching.clone(), group.source.clone()));
        }
    }
    Ok(cases)
}

async fn installer_cases(
    snapshot: &Snapshot<'_>,
    request: &Request,
    csv: &Csv,
    group: &Group,
) -> Result<Vec<SubjectNeeds>, Error> {
    let own = &csv.object.namespace;
    let probe = Probe::built_in(INSTALL_PROBE).expect("the probe is embedded");
    let scoped = group.scoped_account.as_deref().filter(|_| request.installer.is_none());
    let mut settings = Settings::default();
    csv.settings().iter().for_each(|(name, value)| settings.set(name, value));
    settings.set("SCOPED_ACCOUNT", scoped.unwrap_or_default());
    let version = Err("OLM's version is not known".into());
    let facts = Facts {
        version,
        settings,
        own,
        discovery: &snapshot.discovery,
        features: &[],
        phases: &request.phases,
    };
    let watching = Watching::Listed(vec![own.clone()]);
    let needs = probe.needs(&facts, &watching);
    let upgrade = if request.phases.contains(&Phase::Upgrade) { Level::Required } else { Level::Optional };
    let (olm_writes, step_writes): (Vec<_>, Vec<_>) =
        csv.role_writes(&group.targets).into_iter().partition(|(by_olm, _)| *by_olm);
    let of_steps: Vec<Need> =
        needs.own.into_iter().chain(step_writes.into_iter().map(|(_, need)| need)).collect();
    let of_olm = needs
        .others
        .into_iter()
        .flat_map(|(.., needs)| needs)
        .chain(olm_writes.into_iter().map(|(_, need)| need));
    let of_olm: Vec<Need> = of_olm.chain(csv.upgrade_needs(upgrade)).collect();

    let installer = |subject, needs| {
        let mut case = SubjectNeeds { needs, watching: watching.clone(), ..SubjectNeeds::new(subject, own) };
        (case.profile.role, case.profile.probes) =
            (Some(Profile::INSTALLER.into()), vec![probe.provenance()]);
        case
    };
    let olm = request.installer.clone().unwrap_or_else(|| olm_account(snapshot, &probe));
    let is_absent = matches!(
        snapshot.get(Kind::ServiceAccount, olm.namespace().unwrap_or_default(), olm.name()).await,
        Ok(None)
    );
    let mut cases = match scoped {
        Some(name) => vec![installer(Subject::service_account(own, name)?, of_steps), installer(olm, of_olm)],
        None => vec![installer(olm, [of_steps, of_olm].concat())],
    };
    if let Some(case) = cases.last_mut().filter(|_| is_absent && request.installer.is_none()) {
        case.is_hypothetical = true;
        let subject = &case.profile.subject;
        case.notes.push(format!("OLM's account {subject} was not found, so the install was not checked. Name the account with --installer."));
    }
    Ok(cases)
}

/// Distributions keep the account's name and move its namespace.
fn olm_account(snapshot: &Snapshot, probe: &Probe) -> Subject {
    let usual =
        probe.file.operator.service_account.as_deref().and_then(|name| Subject::parse_account(name, "").ok());
    let usual = usual.expect("the probe names the account");
    let bound =
        snapshot.policy.iter().flat_map(|policy| policy.bindings()).flat_map(|binding| &binding.subjects);
    let namesakes =
        bound.filter_map(|named| named.subject()).filter(|subject| subject.name() == usual.name());
    namesakes.find_or_first(|subject| *subject == usual).unwrap_or(usual)
}
