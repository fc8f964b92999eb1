//! Arguments resolved into a request and a connection, with Ctrl-C, the deadline and progress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::args::RunArgs;
use crate::cluster::{Cluster, ConnectError, DEFAULT_CONCURRENCY, Endpoint, Stop};
use crate::engine::{Error, Request, Snapshot};
use crate::inputs;
use crate::manifests::Manifests;
use crate::model::{Subject, Watching, is_namespace_name};
use crate::probe::WatchRequest;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Session {
    pub request: Request,
    pub stop: Stop,
    manifests: Manifests,
    /// `None` when no cluster is to be asked.
    endpoint: Option<Result<Endpoint, String>>,
    cluster: tokio::sync::OnceCell<Arc<Cluster>>,
    concurrency: usize,
    timeout: Duration,
}

impl Session {
    /// Reads every file. No request is sent yet.
    pub fn new(args: RunArgs) -> anyhow::Result<Self> {
        Self::open(args, true)
    }

    /// For a command that needs a cluster only to read a workload.
    pub fn without_cluster(args: RunArgs) -> anyhow::Result<Self> {
        Self::open(args, false)
    }

    fn open(args: RunArgs, is_live: bool) -> anyhow::Result<Self> {
        let RunArgs { who, needs, settings, watch, grants, how, connect } = args;
        let paths = || needs.from.iter().chain(&grants.manifests).chain(&grants.with);
        if paths().filter(|path| inputs::is_stdin(path)).count()
            + needs.probe.iter().filter(|name| *name == "-").count()
            > 1
        {
            bail!("only one input can be read from standard input");
        }
        let endpoint = match (is_live && grants.manifests.is_empty()).then(|| connect.resolve()) {
            Some(Err(ConnectError::Invalid(cause))) => bail!(cause),
            endpoint => endpoint.map(|endpoint| endpoint.map_err(|error| error.to_string())),
        };
        let configured =
            endpoint.iter().flatten().map(|endpoint| endpoint.config.default_namespace.clone()).next();
        let namespace =
            configured.or(connect.namespace.filter(|name| !name.is_empty())).unwrap_or("default".into());
        if !is_namespace_name(&namespace) {
            bail!("{namespace:?} is not a namespace name: use lower-case letters, digits and '-'");
        }
        let account = |flag: &str, text: Option<String>| {
            text.map(|text| {
                Subject::parse_account(&text, &namespace).map_err(|cause| anyhow!("{flag}: {cause}"))
            })
            .transpose()
        };
        let user = who.subject_user.map(|name| Subject::with_groups(&name, who.subject_group));
        let listed = Watching::Listed(watch.watch_namespaces.iter().unique().cloned().collect());
        let mut request = Request {
            workload: who.workload,
            subject: account("--sa", who.sa)?.or(user),
            installer: account("--installer", who.installer)?,
            probes: needs.probe.iter().unique().map(|name| inputs::probe(name)).try_collect()?,
            needs: needs.need,
            reads_logs: !how.no_logs,
            infers: true,
            version: settings.operator_version,
            settings: settings.set,
            features: settings.feature,
            phases: settings.phase,
            watch: (watch.cluster_wide.then_some((WatchRequest::Known(Watching::All), "--cluster-wide")))
                .or(watch
                    .watch_selector
                    .map(|selector| (WatchRequest::Selected(selector), "--watch-selector")))
                .or((!watch.watch_namespaces.is_empty())
                    .then_some((WatchRequest::Known(listed), "--watch-namespaces"))),
            shown: watch.show_namespaces,
            method: how.method.and_then(|method| method.method()),
            exact: how.exact,
            strict: how.strict,
            dry_run_roles: how.dry_run_roles,
            namespace: namespace.clone(),
            ..Request::default()
        };
        inputs::sources(&needs.from, &mut request)?;
        Ok(Self {
            request,
            stop: Stop::default(),
            manifests: inputs::manifests(&[grants.manifests, grants.with].concat(), &namespace)?,
            endpoint,
            cluster: Default::default(),
            concurrency: how.concurrency.map_or(DEFAULT_CONCURRENCY, usize::from),
            timeout: how.timeout.filter(|limit| !limit.is_zero()).unwrap_or(DEFAULT_TIMEOUT),
        })
    }

    /// Lets the built-in resources stand in for a cluster that is not configured.
    pub fn do_without_missing_cluster(&mut self) {
        self.endpoint.take_if(|endpoint| {
            endpoint.is_err() && self.request.workload.is_none() && self.manifests.is_empty()
        });
    }

    pub async fn cluster(&self) -> Result<Option<&Arc<Cluster>>, Error> {
        let Some(endpoint) = self.endpoint.clone() else { return Ok(None) };
        let connecting =
            Cluster::connect(endpoint.map_err(Error::Unanswered)?, self.concurrency, self.stop.clone());
        tokio::select! {
            cluster = self.cluster.get_or_try_init(|| async { connecting.await.map(Arc::new) }) => Ok(Some(cluster?)),
            reason = self.stop.stopped() => Err(Error::Unanswered(reason)),
        }
    }

    /// A new snapshot of the cluster or the manifests.
    pub async fn snapshot(&self) -> Result<Snapshot<'_>, Error> {
        let cluster = self.cluster().await?.map(|cluster| &**cluster);
        cluster.into_iter().for_each(Cluster::resume);
        Snapshot::read(cluster, &self.manifests, &self.request).await
    }

    /// Drives `work` to its end. Ctrl-C and the deadline end its requests, not the work itself, so
    /// that it still reports what it has learnt.
    pub async fn supervise<T>(&self, extra_time: Duration, work: impl Future<Output = T>) -> T {
        let limit = self.timeout + extra_time;
        let watchdog = async {
            tokio::select! {
                biased;
                () = interrupted() => self.stop.stop("the run was interrupted"),
                () = tokio::time::sleep(limit) => self.stop.stop(format!("the run reached its deadline of {}; see --timeout", humantime::format_duration(limit))),
                () = self.show_progress() => {}
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            result = watchdog => result,
            result = work => result,
        }
    }

    /// It draws only on a terminal, and only while there are many reviews to wait for.
    async fn show_progress(&self) {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} reviews")
            .expect("the template is valid");
        let mut bar = None;
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            let Some(progress) = self.cluster.get().map(|cluster| &cluster.progress) else { continue };
            let (planned, answered) = (progress.planned.load(Relaxed), progress.answered.load(Relaxed));
            if planned < answered + 100 && bar.is_none() || planned <= answered {
                bar = None;
                continue;
            }
            let bar: &ProgressBar =
                bar.get_or_insert_with(|| ProgressBar::new(planned).with_style(style.clone()));
            bar.set_length(planned);
            bar.set_position(answered);
        }
    }
}

/// Ctrl-C, or the SIGTERM of a Job that is being deleted.
pub async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            Ok(()) = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
