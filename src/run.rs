//! A check, for a program that embeds the library.

use std::path::PathBuf;

use crate::cluster::{Cluster, ConnectOptions, DEFAULT_CONCURRENCY, Stop};
use crate::engine::{self, Request, Snapshot};
use crate::error::Error;
use crate::model::{Subject, Watching};
use crate::probe::WatchRequest;
use crate::report::Report;
use crate::{Probe, inputs};

/// What `kubectl rbac-probe check` does, as a call.
///
/// ```no_run
/// use rbac_probe::{Probe, Run, report::Outcome};
///
/// let report = Run::new("ops", "deploy/my-operator").probe(Probe::load("probe.yaml")?).check()?;
/// assert_eq!(report.outcome, Outcome::Pass);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    namespace: String,
    workload: String,
    probes: Vec<Probe>,
    watched: Option<Vec<String>>,
    manifests: Vec<PathBuf>,
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    strict: bool,
}

impl Run {
    /// `workload` is `deploy/NAME`, `sa/NAME` or any other form that the command takes.
    pub fn new(namespace: &str, workload: &str) -> Self {
        Self {
            namespace: namespace.into(),
            workload: workload.into(),
            probes: Vec::new(),
            watched: None,
            manifests: Vec::new(),
            kubeconfig: None,
            context: None,
            strict: false,
        }
    }

    /// Adds a probe's needs, as `--probe` does.
    pub fn probe(mut self, probe: Probe) -> Self {
        self.probes.push(probe);
        self
    }

    /// As `--watch-namespaces`.
    pub fn watch_namespaces(self, namespaces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { watched: Some(namespaces.into_iter().map(Into::into).collect()), ..self }
    }

    /// Checks this file or folder and no cluster, as `--manifests` does.
    pub fn manifests(mut self, path: impl Into<PathBuf>) -> Self {
        self.manifests.push(path.into());
        self
    }

    /// As `--kubeconfig`.
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        Self { kubeconfig: Some(path.into()), ..self }
    }

    /// As `--context`.
    pub fn context(self, name: &str) -> Self {
        Self { context: Some(name.into()), ..self }
    }

    /// As `--strict`.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Blocks until the run ends. It works on a thread of its own, so it needs no async runtime
    /// and does not disturb one.
    pub fn check(&self) -> Result<Report, Error> {
        let work =
            || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.report());
        let result = std::thread::scope(|scope| scope.spawn(work).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        result.map_err(|error| Error::new(format!("{error:#}")))
    }

    async fn report(&self) -> anyhow::Result<Report> {
        for namespace in self.watched.iter().flatten().chain([&self.namespace]) {
            Subject::service_account(namespace, "default").map_err(anyhow::Error::msg)?;
        }
        let request = Request {
            workload: Some(self.workload.parse().map_err(anyhow::Error::msg)?),
            namespace: self.namespace.clone(),
            probes: self.probes.clone(),
            watch: self.watched.clone().map(|names| (WatchRequest::Known(Watching::Listed(names)), "given")),
            reads_logs: true,
            infers: true,
            strict: self.strict,
            ..Request::default()
        };
        let manifests = inputs::manifests(&self.manifests, &self.namespace)?;
        let mut cluster = None;
        if self.manifests.is_empty() {
            let options = ConnectOptions {
                kubeconfig: self.kubeconfig.clone(),
                context: self.context.clone(),
                ..ConnectOptions::default()
            };
            cluster = Some(Cluster::connect(options.resolve()?, DEFAULT_CONCURRENCY, Stop::default()).await?);
        }
        let report =
            engine::check(&Snapshot::read(cluster.as_ref(), &manifests, &request).await?, &request).await?;
        let mut published = Report::head_of(&report);
        published.checks.extend(Report::checks_of(&report));
        Ok(published)
    }
}
