//! The public face of [`Run`], for a program that embeds the library.

use std::path::PathBuf;

use super::options::{GrantInput, Limits, Run, SourceInput, WhoInput};
use crate::cluster::{ConnectOptions, Control};
use crate::engine::How;
use crate::error::Error;
use crate::model::{WatchBasis, Watching};
use crate::probe::{Probe, WatchRequest, Watched};
use crate::report::Report;
use crate::sources::Overrides;

impl Run {
    /// `workload` is `deploy/NAME`, `sa/NAME` or any other form that the command takes.
    pub fn new(namespace: &str, workload: &str) -> Self {
        Self {
            who: WhoInput { workload: Some(workload.into()), ..WhoInput::default() },
            sources: SourceInput::default(),
            settings: Overrides::default(),
            grants: GrantInput::Live(Vec::new()),
            how: How::default(),
            limits: Limits::default(),
            config: None,
            without: Vec::new(),
            connect: ConnectOptions { namespace: Some(namespace.into()), ..ConnectOptions::default() },
        }
    }

    /// Adds a probe's needs, as `--probe` does.
    pub fn probe(mut self, probe: Probe) -> Self {
        self.sources.probes.push(probe);
        self
    }

    /// As `--watch-namespaces`.
    pub fn watch_namespaces(mut self, namespaces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let listed = Watching::Listed(namespaces.into_iter().map(Into::into).collect());
        self.settings.watch = Some(Watched::new(WatchRequest::Known(listed), WatchBasis::Given, "given"));
        self
    }

    /// Checks this file or folder and no cluster, as `--manifests` does.
    pub fn manifests(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants = GrantInput::offline([self.grants.manifests(), &[path.into()]].concat());
        self
    }

    /// As `--kubeconfig`.
    pub fn kubeconfig(mut self, path: impl Into<PathBuf>) -> Self {
        self.connect.kubeconfig = Some(path.into());
        self
    }

    /// As `--context`.
    pub fn context(mut self, name: &str) -> Self {
        self.connect.context = Some(name.into());
        self
    }

    /// As `--strict`.
    pub fn strict(mut self, strict: bool) -> Self {
        self.how.strict = strict;
        self
    }

    /// Blocks until the run ends, for ten minutes at most. It works on a thread of its own, so it
    /// needs no async runtime and does not disturb one.
    pub fn check(&self) -> Result<Report, Error> {
        let checked =
            self.clone().execute(&Control::default(), || (), async |started| started.check(None).await);
        let report = checked.map_err(|error| Error::new(error.to_string()))?;
        let mut published = Report::head_of(&report);
        published.checks.extend(Report::checks_of(&report));
        Ok(published)
    }
}
