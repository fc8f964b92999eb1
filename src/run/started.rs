//! A run whose inputs have been read. It offers each command.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use itertools::Itertools;
use tokio::sync::OnceCell;

use super::options::{GrantInput, Limits, Run, SourceInput, WhoInput};
use super::{files, manifest_files};
use crate::cluster::{Cluster, ConnectError, Control, Endpoint};
use crate::engine::{self, How};
use crate::gather::{Automatic, Gathered, Gatherer, Pulling, Several, Who};
use crate::image::{Downloads, Event};
use crate::manifests::{Focus, Manifests};
use crate::model::{
    Circumstances, Discovery, GrantSource, Need, Outcome, Report, RunError, Severity, Subject, Watching,
    check_namespace_name, is_dns_subdomain,
};
use crate::probe::{WatchRequest, Watched};
use crate::remedy::{self, ExcessReport, FixOptions, GenerateOptions, Proposal};
use crate::report;
use crate::snapshot::Snapshot;
use crate::sources::image::Fetcher;
use crate::sources::{Found, Given, OWNERS_ENFORCED, Overrides};
use crate::team::Team;

pub struct Started {
    pub who: Who,
    pub overrides: Overrides,
    pub(super) given: Given,
    pub(super) limits: Limits,
    pub(super) control: Control,
    automatic: Automatic,
    pulling: Pulling,
    fetcher: Fetcher,
    how: How,
    team: Team,
    manifests: Manifests,
    /// `None` when no cluster is to be asked.
    endpoint: Option<Result<Endpoint, ConnectError>>,
    cluster: OnceCell<Arc<Cluster>>,
}

impl Run {
    /// Reads every file. No request is sent yet.
    pub(crate) fn start(self, control: Control) -> Result<Started, RunError> {
        self.open(control).map_err(|error| RunError::Invalid(format!("{error:#}")))
    }

    fn open(mut self, control: Control) -> anyhow::Result<Started> {
        self.validate().map_err(anyhow::Error::msg)?;
        let endpoint = match self.grants {
            GrantInput::Offline(..) => None,
            GrantInput::Live(_) => match self.connect.resolve() {
                Err(ConnectError::Invalid(cause)) => anyhow::bail!(cause),
                endpoint => Some(endpoint),
            },
        };
        let namespace = match (&endpoint, self.connect.namespace.as_deref()) {
            (Some(Ok(endpoint)), _) => endpoint.config.default_namespace.as_str(),
            (_, None | Some("")) => "default",
            (_, Some(name)) => name,
        };
        self.how.enforces_owners = self.settings.features.iter().any(|feature| feature == OWNERS_ENFORCED);
        let is_scan = self.who.is_scan;
        let who = self.who.resolve(namespace).map_err(anyhow::Error::msg)?;
        let team = self.config.as_deref().map(|path| files::team(path, &self.settings)).transpose()?;
        let team = team.unwrap_or_default();
        let (automatic, mut pulling, announce) =
            (self.sources.automatic, self.sources.pulling.clone(), self.sources.announce);
        // Of mirrors for the same source the first is taken, so the flags win.
        pulling.mirrors.extend(team.mirrors.iter().cloned());
        let mut given = self.sources.read(namespace)?;
        if is_scan || who.several.is_some() || who.all_namespaces {
            given.match_probes_by_image();
        }
        // A CSV brings namespaces of its own, and an upgrade is told by all of its objects.
        let needs_all = !given.csvs.is_empty() || matches!(self.grants, GrantInput::Live(_));
        let focus = if needs_all { Focus::default() } else { who.focus(is_scan, automatic.other_users) };
        let mut manifests = manifest_files::read(&self.grants, namespace, focus)?;
        manifests.without = self.without;
        Ok(Started {
            who,
            automatic,
            fetcher: Fetcher::new(downloads(&control, announce), pulling.mirrors.clone()),
            pulling,
            given,
            manifests,
            overrides: self.settings,
            how: self.how,
            team,
            limits: self.limits,
            control,
            endpoint,
            cluster: OnceCell::new(),
        })
    }

    fn validate(&self) -> Result<(), String> {
        let paths = self.sources.from.iter().chain(self.grants.manifests()).map(AsRef::as_ref);
        let paths = paths.chain(self.sources.probe_names.iter().map(AsRef::as_ref));
        if paths.filter(|path| files::is_stdin(path)).count() > 1 {
            return Err("only one input can be read from standard input".into());
        }
        if let Some(Watched { request: WatchRequest::Known(Watching::Listed(names)), .. }) =
            &self.settings.watch
        {
            if names.is_empty() {
                return Err(
                    "the list of watched namespaces is empty; leave it out to read it from the workload"
                        .into(),
                );
            }
            for name in names {
                check_namespace_name(name)?;
            }
        }
        Ok(())
    }
}

fn downloads(control: &Control, announce: Option<fn(&str)>) -> Downloads {
    let progress = control.progress.clone();
    Downloads::new(move |event| match event {
        Event::Contacting(image) => {
            if let Some(announce) = announce {
                let (registry, repository) = (image.registry(), image.repository());
                announce(&format!(
                    "Contacting {registry} for the image {repository} (--pull never prevents this)."
                ));
            }
        }
        Event::Expecting(bytes) => _ = progress.bytes_expected.fetch_add(bytes, Relaxed),
        Event::Received(bytes) => _ = progress.bytes_received.fetch_add(bytes, Relaxed),
    })
}

impl WhoInput {
    fn resolve(self, namespace: &str) -> Result<Who, String> {
        check_namespace_name(namespace)?;
        let account = |flag: &str, text: Option<String>| match text {
            Some(text) => {
                Subject::parse_account(&text, namespace).map(Some).map_err(|cause| format!("{flag}: {cause}"))
            }
            None => Ok(None),
        };
        let release = self.workload.as_deref().and_then(Several::release);
        let (workload, name) = match self.workload {
            Some(name) if is_dns_subdomain(&name) => (None, Some(name)),
            Some(text) if release.is_none() => (Some(text.parse()?), None),
            _ => (None, None),
        };
        if release.is_some() && (self.account.is_some() || self.user.is_some()) {
            return Err(
                "a release is checked as its own accounts, so leave out --sa and --subject-user".into()
            );
        }
        Ok(Who {
            workload,
            name,
            several: release.or(self.selector.map(Several::Labelled)),
            all_namespaces: self.all_namespaces,
            subject: account("--sa", self.account)?.or(self.user),
            installer: account("--installer", self.installer)?,
            default_subject: self.default_subject,
            namespace: namespace.into(),
        })
    }
}

impl SourceInput {
    fn read(self, namespace: &str) -> anyhow::Result<Given> {
        let mut found = Found { probes: self.probes, ..Found::default() };
        for name in self.probe_names.iter().unique() {
            found.probes.push(files::probe(name)?);
        }
        for path in &self.from {
            found.extend(files::evidence(path)?);
        }
        let names = self.from.iter().map(|path| files::label(path)).collect();
        Given::new(self.needs, names, found, namespace).map_err(anyhow::Error::msg)
    }
}

impl Started {
    pub async fn check(&self, baseline: Option<&report::Report>) -> Result<Report, RunError> {
        let mut report = self.check_in(&self.snapshot().await?).await?;
        if let Some(baseline) = baseline {
            report::diff::apply_baseline(&mut report, baseline);
        }
        Ok(report)
    }

    /// Checks every workload that looks like an operator, or that the baseline judged.
    pub async fn scan(&self, baseline: Option<&report::Report>) -> Result<Report, RunError> {
        let snapshot = self.snapshot().await?;
        let judged = baseline.map(report::sight::judged_workloads).unwrap_or_default();
        let gathered = self.gatherer(&snapshot).scanned(&judged).await?;
        let mut report = engine::check(&snapshot, gathered, &self.how).await?;
        self.conclude(&mut report, &snapshot);
        if let Some(baseline) = baseline {
            report::diff::apply_baseline(&mut report, baseline);
        }
        if !self.how.strict {
            report.excuse_accepted();
            if let Some(baseline) = baseline {
                report::sight::excuse_as_unjudged_before(&mut report, baseline);
            }
        }
        Ok(report)
    }

    pub async fn fix(
        &self,
        baseline: Option<&report::Report>,
        options: FixOptions,
    ) -> Result<(Proposal, Outcome), RunError> {
        let snapshot = self.snapshot().await?;
        let mut report = self.check_in(&snapshot).await?;
        if let Some(baseline) = baseline {
            report::diff::apply_baseline(&mut report, baseline);
        }
        let unmet = report.checks().filter(|check| check.is_unmet());
        let namespaces = unmet.filter_map(|check| check.scope.namespace()).unique().collect_vec();
        let closed = snapshot.closed_namespaces(&namespaces).await;
        Ok(remedy::fix(report, snapshot.visible_policy(), &closed, options))
    }

    pub async fn generate(&self, options: GenerateOptions) -> Result<(Proposal, Outcome), RunError> {
        // With nothing to read from it, the built-in resources stand in for a missing cluster.
        let is_missing = matches!(self.endpoint, Some(Err(_)));
        let snapshot = if is_missing && !self.who.names_workloads() && self.manifests.is_empty() {
            Snapshot::read(None, &self.manifests, &self.who.namespace, None).await?
        } else {
            self.snapshot().await?
        };
        let gathered = self.gatherer(&snapshot).named().await?;
        let mut report = engine::least_privilege(&snapshot, gathered, &self.how).await?;
        self.conclude(&mut report, &snapshot);
        remedy::generate(report, snapshot.visible_policy(), self.who.installer.is_some(), options)
    }

    pub async fn excess(&self) -> Result<ExcessReport, RunError> {
        let snapshot = self.snapshot().await?;
        let gathered = self.gatherer(&snapshot).named().await?;
        let mut found = remedy::excess(&snapshot, gathered, &self.how).await?;
        self.conclude(&mut found.report, &snapshot);
        Ok(found)
    }

    /// Each account's needs, before any planning.
    pub async fn needs(&self) -> Result<(Gathered, Discovery), RunError> {
        let snapshot = self.snapshot().await?;
        let gathered = self.gatherer(&snapshot).named().await?;
        Ok((gathered, snapshot.discovery))
    }

    /// Checks these needs, and no others.
    pub async fn check_needs(&self, snapshot: &Snapshot<'_>, needs: Vec<Need>) -> Result<Report, RunError> {
        let gathered = Gatherer { given: &Given::only(needs), ..self.gatherer(snapshot) }.named().await?;
        engine::check(snapshot, gathered, &self.how).await
    }

    /// The cluster or the manifests as they are now.
    pub async fn snapshot(&self) -> Result<Snapshot<'_>, RunError> {
        let cluster = self.cluster().await?.map(|cluster| &**cluster);
        if let Some(cluster) = cluster {
            cluster.resume();
        }
        // No check starts until the images are read, so they get only part of the time.
        self.fetcher.start_try(Instant::now() + self.limits.timeout * 2 / 3);
        Snapshot::read(cluster, &self.manifests, &self.who.namespace, self.overrides.watch.as_ref()).await
    }

    /// Connects on first use. `None` when no cluster is to be asked.
    pub async fn cluster(&self) -> Result<Option<&Arc<Cluster>>, RunError> {
        let Some(endpoint) = self.endpoint.clone() else { return Ok(None) };
        let connecting = Cluster::connect(endpoint?, self.limits.concurrency, self.control.clone());
        tokio::select! {
            cluster = self.cluster.get_or_try_init(|| async { connecting.await.map(Arc::new) }) => Ok(Some(cluster?)),
            reason = self.control.stop.stopped() => Err(RunError::Unanswered(reason)),
        }
    }

    async fn check_in(&self, snapshot: &Snapshot<'_>) -> Result<Report, RunError> {
        // The snapshot remembers how a subject can be asked about, so that is found out meanwhile.
        let try_methods = async {
            if let Some(subject) = &self.who.subject
                && let Some(cluster) = snapshot.cluster
            {
                _ = snapshot.method_for(cluster, subject, &self.how.asking.methods(false), false).await;
            }
        };
        let gatherer = self.gatherer(snapshot);
        let (gathered, ()) = tokio::join!(gatherer.named(), try_methods);
        let mut report = engine::check(snapshot, gathered?, &self.how).await?;
        self.conclude(&mut report, snapshot);
        Ok(report)
    }

    /// What every command does to its report: the team's decisions count, and it says where it comes from.
    fn conclude(&self, report: &mut Report, snapshot: &Snapshot) {
        let severity = if self.how.strict { Severity::Error } else { Severity::Warning };
        self.team.accept(report, &snapshot.discovery, SystemTime::now(), severity);
        report.circumstances = self.circumstances();
    }

    pub fn circumstances(&self) -> Circumstances {
        Circumstances {
            grants: match self.endpoint {
                None => GrantSource::Manifests,
                Some(_) if self.manifests.is_empty() => GrantSource::Cluster,
                Some(_) => GrantSource::WhatIf,
            },
            cluster: self.endpoint.iter().flatten().next().map(|endpoint| endpoint.name.clone()),
            time: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            config: self.team.path.clone(),
        }
    }

    fn gatherer<'a>(&'a self, snapshot: &'a Snapshot<'a>) -> Gatherer<'a> {
        Gatherer {
            snapshot,
            who: &self.who,
            given: &self.given,
            overrides: &self.overrides,
            team: &self.team,
            automatic: self.automatic,
            pulling: &self.pulling,
            fetcher: &self.fetcher,
            asking: self.how.asking,
        }
    }
}
