//! Who a run is about.

use itertools::Itertools;

use super::Error;
use super::request::{Request, WorkloadRef};
use super::snapshot::Snapshot;
use crate::manifests::{Kind, Object};
use crate::model::text::{list, suggestion};
use crate::model::{Assessment, Basis, Method, Profile, Subject};
use crate::olm::Csv;
use crate::probe::catalogue;
use crate::rbac::Grants;
use crate::sources;
use crate::workload::Workload;

/// A subject, and the workload that runs as it if one is known.
pub struct Operator {
    pub subject: Subject,
    pub workload: Option<Workload>,
    pub named_by: NamedBy,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    /// The arguments or the manifests.
    User,
    /// Nothing named a subject, so it is the caller.
    Nothing,
    /// A source that names no other.
    Source,
    /// A source that names several, so that a line without a subject may be anybody's.
    SharedSource,
}

pub enum Found {
    Operator(Box<Operator>),
    Csv(Box<Csv>),
}

impl Operator {
    pub fn new(subject: Subject, workload: Option<Workload>, named_by: NamedBy) -> Self {
        Self { subject, workload, named_by, notes: Vec::new() }
    }

    fn running(workload: Workload) -> Result<Self, String> {
        Ok(Self::new(workload.subject()?, Some(workload), NamedBy::User))
    }
}

pub async fn find(snapshot: &Snapshot<'_>, request: &Request) -> Result<Vec<Found>, Error> {
    let mut csvs = request.csvs.clone();
    let operators = match (&request.workload, &request.subject) {
        (Some(WorkloadRef { kind: Kind::ServiceAccount, name }), _) => {
            of_subject(snapshot, request, Subject::service_account(&request.namespace, name)?).await?
        }
        (Some(named @ WorkloadRef { kind: Kind::ClusterServiceVersion, .. }), _) => {
            let csv = fetch(snapshot, named, &request.namespace).await?;
            // OLM leaves a copy in every target namespace, which points at the real one.
            csvs.push(match csv.labels.get("olm.copiedFrom") {
                Some(home) => fetch(snapshot, named, home).await?,
                None => csv,
            });
            Vec::new()
        }
        (Some(named), subject) => {
            let workload = Workload::of(&fetch(snapshot, named, &request.namespace).await?)?;
            let subject = subject.clone().map_or_else(|| workload.subject(), Ok)?;
            vec![Operator::new(subject, Some(workload), NamedBy::User)]
        }
        (None, _) if !csvs.is_empty() => Vec::new(),
        (None, Some(subject)) => of_subject(snapshot, request, subject.clone()).await?,
        (None, None) => {
            let mut operators = in_sources(request);
            if operators.is_empty() {
                csvs.extend(
                    snapshot
                        .manifests
                        .all(Kind::ClusterServiceVersion)
                        .filter(|csv| !csv.labels.contains_key("olm.copiedFrom"))
                        .cloned(),
                );
                operators = in_manifests(snapshot, request, !csvs.is_empty())?;
            }
            if operators.is_empty() && csvs.is_empty() {
                operators.push(unnamed(snapshot, request).await?);
            }
            operators
        }
    };
    let csvs: Vec<Found> =
        csvs.into_iter().map(|csv| Csv::of(csv).map(|csv| Found::Csv(csv.into()))).try_collect()?;
    Ok(operators.into_iter().map(|operator| Found::Operator(operator.into())).chain(csvs).collect())
}

async fn fetch(snapshot: &Snapshot<'_>, named: &WorkloadRef, namespace: &str) -> Result<Object, Error> {
    let found = snapshot.get(named.kind, namespace, &named.name).await.map_err(|error| {
        match error.is_forbidden() {
            true => Error::Unanswered(format!(
                "{error}. Without that right, name the account with --sa and the needs with -p"
            )),
            false => error.into(),
        }
    })?;
    if let Some(object) = found {
        return Ok(object);
    }
    let all = match snapshot.list(named.kind, "").await {
        Ok(all) => all,
        Err(_) => snapshot.list(named.kind, namespace).await.unwrap_or_default(),
    };
    let hint = match all.iter().find(|object| object.name == named.name) {
        Some(elsewhere) => format!("; did you mean -n {}?", elsewhere.namespace),
        None => {
            suggestion(&named.name, all.iter().filter(|o| o.namespace == namespace).map(|o| o.name.as_str()))
        }
    };
    let within = if snapshot.cluster.is_some() { "" } else { " of the manifests" };
    Err(Error::NotFound(format!("there is no {named} in the namespace {namespace}{within}{hint}")))
}

/// With no needs given, an account is checked through the workloads that run as it.
async fn of_subject(
    snapshot: &Snapshot<'_>,
    request: &Request,
    subject: Subject,
) -> Result<Vec<Operator>, Error> {
    let mut operators = Vec::new();
    if let Some(namespace) = subject.namespace().filter(|_| !request.states_needs()) {
        let workloads = match controllers(snapshot, namespace).await {
            Err(error) if error.is_forbidden() => Vec::new(),
            objects => objects?,
        };
        let running =
            workloads.iter().filter_map(|object| Operator::running(Workload::of(object).ok()?).ok());
        operators.extend(running.filter(|operator| operator.subject == subject));
    }
    Ok(if operators.is_empty() { vec![Operator::new(subject, None, NamedBy::User)] } else { operators })
}

fn in_sources(request: &Request) -> Vec<Operator> {
    let declared_roles = sources::roles::read(&request.declared_roles, None);
    let of_needs = request.collected.needs.iter().chain(&declared_roles.needs).map(|(subject, _)| subject);
    let subjects: Vec<&Subject> = of_needs
        .chain(request.collected.findings.iter().map(|(s, _)| s))
        .flatten()
        .sorted()
        .dedup()
        .collect();
    let named_by = if subjects.len() == 1 { NamedBy::Source } else { NamedBy::SharedSource };
    subjects.into_iter().map(|subject| Operator::new(subject.clone(), None, named_by)).collect()
}

fn in_manifests(snapshot: &Snapshot, request: &Request, has_csv: bool) -> Result<Vec<Operator>, Error> {
    let of_kinds =
        |kinds: &[Kind]| kinds.iter().flat_map(|kind| snapshot.manifests.all(*kind)).collect::<Vec<_>>();
    let objects = Some(of_kinds(&Kind::CONTROLLERS))
        .filter(|all| !all.is_empty())
        .unwrap_or_else(|| of_kinds(&[Kind::Pod]));
    // A CSV stands for the Deployments that it made.
    let objects = objects
        .into_iter()
        .filter(|object| !has_csv || !object.labels.contains_key(crate::workload::OLM_OWNER));
    let all: Vec<Operator> = objects.map(|object| Operator::running(Workload::of(object)?)).try_collect()?;
    let workload =
        |operator: &Operator, test: &dyn Fn(&Workload) -> bool| operator.workload.as_ref().is_some_and(test);
    let has_probe = |operator: &Operator| {
        workload(operator, &|workload| match request.probes.as_slice() {
            [] => !catalogue::matching(&workload.pod).is_empty(),
            probes => probes.iter().any(|probe| probe.container_by_image(&workload.pod).is_some()),
        })
    };
    let has_any_probe = all.iter().any(has_probe);
    let is_only = all.len() == 1 && !has_csv;
    let (mut chosen, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|operator| match has_any_probe {
        true => has_probe(operator),
        false => is_only || looks_like_operator(snapshot, operator),
    });
    let names = |operators: &[Operator]| {
        list(operators.iter().flat_map(|o| &o.workload).map(|w| w.id.reference()), 6)
    };
    if !has_csv
        && !has_any_probe
        && (chosen.is_empty() && !others.is_empty() || chosen.len() > 1 && request.states_needs())
    {
        chosen.extend(others);
        return Err(Error::Invalid(format!(
            "name the workload to check; the manifests have {}",
            names(&chosen)
        )));
    }
    if let Some(first) = chosen.first_mut().filter(|_| !others.is_empty()) {
        first.notes.push(format!("Also in the manifests, and not checked: {}.", names(&others)));
    }
    Ok(chosen)
}

async fn unnamed(snapshot: &Snapshot<'_>, request: &Request) -> Result<Operator, Error> {
    if let Some(subject) = &request.default_subject {
        return Ok(Operator::new(subject.clone(), None, NamedBy::User));
    }
    let Some(cluster) = snapshot.cluster else {
        let account = request.probes.iter().find_map(|probe| probe.file.operator.service_account.as_deref());
        let account = account.ok_or("nothing says who is checked: name the account with --sa".to_owned())?;
        return Ok(Operator::new(Subject::parse_account(account, &request.namespace)?, None, NamedBy::User));
    };
    // An operator's log, checked against the person who reads it, would pass for any admin.
    let is_from_log = |(_, need): &(_, crate::model::Need)| {
        need.provenance.basis == Basis::Observed || need.provenance.by == "log"
    };
    if request.method != Some(Method::Caller) && request.collected.needs.iter().any(is_from_log) {
        return Err(Error::Unanswered(
            "the input does not say whose requests these are: name the workload, or the account with --sa"
                .into(),
        ));
    }
    let caller = cluster.caller().await?.cloned().unwrap_or_else(|| Subject::from_username("(the caller)"));
    Ok(Operator::new(caller, None, NamedBy::Nothing))
}

/// What a scan finds.
#[derive(Default)]
pub struct Survey {
    pub operators: Vec<Operator>,
    /// Those that cannot be read, and so may be operators.
    pub unreadable: Vec<Assessment>,
    pub passed_over: usize,
}

pub async fn survey(snapshot: &Snapshot<'_>, namespace: &str) -> Result<Survey, Error> {
    let mut survey = Survey::default();
    for object in controllers(snapshot, namespace).await? {
        match Workload::of(&object).and_then(Operator::running) {
            Ok(operator) if looks_like_operator(snapshot, &operator) => survey.operators.push(operator),
            Ok(_) => survey.passed_over += 1,
            Err(cause) => {
                let nobody = Profile::new(Subject::from_username("(not known)"), &object.namespace);
                let profile = Profile { workload: Some(object.workload_id()), ..nobody };
                survey
                    .unreadable
                    .push(Assessment { failure: Some(format!("{cause}.")), ..Assessment::new(profile) });
            }
        }
    }
    survey.operators.sort_by_key(|operator| operator.workload.as_ref().map(|workload| workload.id.clone()));
    Ok(survey)
}

async fn controllers(
    snapshot: &Snapshot<'_>,
    namespace: &str,
) -> Result<Vec<Object>, crate::cluster::ApiError> {
    Ok(futures::future::try_join_all(Kind::CONTROLLERS.map(|kind| snapshot.list(kind, namespace)))
        .await?
        .concat())
}

fn looks_like_operator(snapshot: &Snapshot, operator: &Operator) -> bool {
    let may_watch = || {
        snapshot.policy.iter().any(|policy| {
            let grants = Grants::of(policy, &operator.subject);
            let mut rules =
                grants.all().filter(|grant| !grant.is_for_everyone).flat_map(|grant| grant.rules());
            rules.any(|rule| rule.matches_verb("watch"))
        })
    };
    operator
        .workload
        .iter()
        .any(|workload| workload.presents_as_operator() || !catalogue::matching(&workload.pod).is_empty())
        || may_watch()
}
