//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgGroup, Args, ValueEnum};
use itertools::Itertools;
use semver::Version;

use super::images::Images;
use super::progress;
use crate::authorizer::Asking;
use crate::cluster::ConnectOptions;
use crate::engine;
use crate::gather::{Automatic, Several};
use crate::manifests::{BindingRef, KNOWN_MINORS};
use crate::model::text::duration;
use crate::model::{
    Method, OmissionKind, Selector, Subject, WatchBasis, Watching, is_dns_subdomain, is_namespace_name,
};
use crate::probe::{Phase, TypedNeed, WatchRequest, Watched};
use crate::run::{GrantInput, Limits, Offline, Run, SourceInput, WhoInput};
use crate::sources::Overrides;
use crate::team;
use crate::workload::{WorkloadRef, parse_version};

/// The inputs that check, fix, generate, excess and learn share.
#[derive(Args, Default)]
pub struct RunArgs {
    #[command(flatten)]
    pub who: Who,
    #[command(flatten)]
    pub needs: Needs,
    #[command(flatten)]
    pub images: Images,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub watch: Watch,
    #[command(flatten)]
    pub grants: Grants,
    #[command(flatten)]
    pub how: How,
    #[command(flatten)]
    pub connect: ConnectOptions,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Who is checked (by default, the caller)")]
pub struct Who {
    /// NAME, or deploy/NAME, sts/, ds/, job/, cronjob/, pod/, csv/, sa/, or a Helm release/NAME
    #[arg(value_parser = workload, display_order = 0, conflicts_with_all = ["selector", "all_namespaces"])]
    pub workload: Option<String>,
    /// The workloads with these labels
    #[arg(short = 'l', long, value_name = "LABELS", conflicts_with_all = ["sa", "subject_user"])]
    pub selector: Option<Selector>,
    /// Look in every namespace: for those of -l, or else for every operator
    #[arg(short = 'A', long, conflicts_with_all = ["sa", "subject_user"])]
    pub all_namespaces: bool,
    /// A ServiceAccount
    #[arg(long, value_name = "[NAMESPACE:]NAME")]
    pub sa: Option<String>,
    /// A user
    #[arg(long, value_name = "NAME", conflicts_with = "sa", value_parser = clap::builder::NonEmptyStringValueParser::new(), hide_short_help = true)]
    pub subject_user: Option<String>,
    /// A group of that user
    #[arg(long, value_name = "NAME", requires = "subject_user", hide_short_help = true)]
    pub subject_group: Vec<String>,
    /// The account that installs a ClusterServiceVersion, in place of OLM's
    #[arg(long, value_name = "[NAMESPACE:]NAME", hide_short_help = true)]
    pub installer: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "What it needs (these add to its image or its built-in probe)")]
pub struct Needs {
    /// A built-in probe or a probe file
    #[arg(short, long, value_name = "NAME|FILE")]
    pub probe: Vec<String>,
    /// A log, an audit log, a Go program, jars, an image archive, Role manifests, a ClusterServiceVersion or a folder of Go source
    #[arg(long, value_name = "PATH|-")]
    pub from: Vec<PathBuf>,
    /// One access, such as list,watch:secrets or get:/metrics
    #[arg(long, value_name = "VERBS:RESOURCE[:NAME]")]
    pub need: Vec<TypedNeed>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Its settings (read from the workload)")]
pub struct Settings {
    /// Its version
    #[arg(long, value_name = "VERSION", value_parser = version)]
    pub operator_version: Option<Version>,
    /// One of its environment variables or flags
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, allow_hyphen_values = true)]
    pub set: Vec<(String, String)>,
    /// Also check the needs of a feature that its probe describes
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_short_help = true)]
    pub feature: Vec<String>,
    /// Require the needs of an upgrade or uninstall, which are otherwise optional
    #[arg(long, value_delimiter = ',', hide_short_help = true)]
    pub phase: Vec<Phase>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Where it watches (read from the workload)")]
pub struct Watch {
    /// These namespaces
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = namespace, group = "watched")]
    pub watch_namespaces: Vec<String>,
    /// The namespaces with these labels
    #[arg(long, value_name = "LABELS", group = "watched", hide_short_help = true)]
    pub watch_selector: Option<Selector>,
    /// All namespaces
    #[arg(long, group = "watched")]
    pub cluster_wide: bool,
    /// More columns, for comparison
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = namespace, hide_short_help = true)]
    pub show_namespaces: Vec<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "What is granted (by default, what the live cluster says)", group = ArgGroup::new("offline").multiple(true))]
pub struct Grants {
    /// Manifests, with no cluster at all
    #[arg(short = 'f', long, value_name = "PATH|-", group = "offline")]
    pub manifests: Vec<PathBuf>,
    /// The same for what kubectl kustomize renders
    #[arg(short, long, value_name = "DIR", group = "offline")]
    pub kustomize: Option<PathBuf>,
    /// The release of Kubernetes that --manifests are for [default: 1.34]
    #[arg(long, value_name = "VERSION", value_parser = minor_version, requires = "offline")]
    pub kube_version: Option<u32>,
    /// Manifests laid over the live RBAC, as a what-if
    #[arg(long, value_name = "PATH|-", conflicts_with = "offline")]
    pub with: Vec<PathBuf>,
    /// A binding to leave out, as a what-if: clusterrolebinding/NAME or rolebinding/NAMESPACE/NAME
    #[arg(long, value_name = "BINDING", conflicts_with = "dry_run_roles", hide_short_help = true)]
    pub without: Vec<BindingRef>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "How to ask")]
pub struct How {
    /// The team's file, with settings and accepted gaps [default: .rbac-probe.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How to ask the API server [default: auto]
    #[arg(long, hide_short_help = true)]
    pub method: Option<MethodArg>,
    /// Treat optional checks as required, and warnings as errors
    #[arg(long)]
    pub strict: bool,
    /// Ignore what could not be read, by the kind that the report names: unavailable, unresolved-call, ...
    #[arg(long, value_name = "KIND", value_delimiter = ',', hide_possible_values = true)]
    pub accept: Vec<OmissionKind>,
    /// Send an access review for every check, even in a large run
    #[arg(long, hide_short_help = true)]
    pub exact: bool,
    /// Confirm the roles that the operator writes by a dry run, which calls admission webhooks
    #[arg(long, conflicts_with_all = ["offline", "with"], hide_short_help = true)]
    pub dry_run_roles: bool,
    /// Do not read the workload's logs and events
    #[arg(long, hide_short_help = true)]
    pub no_logs: bool,
    /// The most requests in flight [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000), hide_short_help = true)]
    pub concurrency: Option<u16>,
    /// The deadline of the run, on top of any --wait [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MethodArg {
    /// The first of the others that the caller is allowed
    Auto,
    /// Impersonate the subject
    Impersonate,
    /// Name the subject in SubjectAccessReviews
    Sar,
    /// The caller is the subject
    #[value(name = "self")]
    Caller,
}

/// The formats of a result that is not a report.
#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Table,
    Json,
    Yaml,
}

/// Leaves out of a command's help the shared flags that change nothing of its result.
pub fn hide_if_in(ids: &'static [&str]) -> impl FnMut(Arg) -> Arg {
    move |arg| if ids.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }
}

impl From<RunArgs> for Run {
    fn from(args: RunArgs) -> Self {
        let RunArgs { who, needs, images, settings, watch, grants, how, connect } = args;
        let mut limits = Limits::default();
        if let Some(concurrency) = how.concurrency {
            limits.concurrency = concurrency.into();
        }
        // As in kubectl, zero stands for the default.
        if let Some(timeout) = how.timeout
            && !timeout.is_zero()
        {
            limits.timeout = timeout;
        }
        Self {
            who: WhoInput {
                workload: who.workload,
                selector: who.selector,
                all_namespaces: who.all_namespaces,
                is_scan: false,
                account: who.sa,
                user: who.subject_user.map(|name| Subject::with_groups(&name, who.subject_group)),
                installer: who.installer,
                default_subject: None,
            },
            sources: SourceInput {
                needs: needs.need.iter().map(|typed| typed.need("--need")).collect(),
                probes: Vec::new(),
                probe_names: needs.probe,
                from: needs.from,
                automatic: Automatic { logs: !how.no_logs, ..Automatic::default() },
                pulling: images.into(),
                announce: Some(progress::say),
            },
            settings: Overrides {
                version: settings.operator_version,
                settings: settings.set,
                features: settings.feature,
                phases: settings.phase,
                watch: watch.watched(),
                ..Overrides::default()
            },
            grants: if grants.manifests.is_empty() && grants.kustomize.is_none() {
                GrantInput::Live(grants.with)
            } else {
                GrantInput::Offline(Offline {
                    paths: grants.manifests,
                    kustomization: grants.kustomize,
                    minor: grants.kube_version,
                })
            },
            how: engine::How {
                asking: Asking { method: how.method.and_then(MethodArg::method), is_exact: how.exact },
                strict: how.strict,
                accept: how.accept,
                dry_run_roles: how.dry_run_roles,
                shown: watch.show_namespaces,
                ..engine::How::default()
            },
            limits,
            connect,
            config: how.config.or(Some(PathBuf::from(team::DEFAULT_PATH)).filter(|path| path.exists())),
            without: grants.without,
        }
    }
}

impl Watch {
    fn watched(&self) -> Option<Watched> {
        let (request, flag) = if self.cluster_wide {
            (WatchRequest::Known(Watching::All), "--cluster-wide")
        } else if let Some(selector) = &self.watch_selector {
            (WatchRequest::Selected(selector.clone()), "--watch-selector")
        } else if !self.watch_namespaces.is_empty() {
            let names = self.watch_namespaces.iter().unique().cloned().collect();
            (WatchRequest::Known(Watching::Listed(names)), "--watch-namespaces")
        } else {
            return None;
        };
        Some(Watched::new(request, WatchBasis::Given, flag))
    }
}

impl MethodArg {
    fn method(self) -> Option<Method> {
        match self {
            Self::Auto => None,
            Self::Impersonate => Some(Method::Impersonate),
            Self::Sar => Some(Method::Sar),
            Self::Caller => Some(Method::Caller),
        }
    }
}

fn workload(text: &str) -> Result<String, String> {
    if Several::release(text).is_none() && !is_dns_subdomain(text) {
        text.parse::<WorkloadRef>()?;
    }
    Ok(text.into())
}

pub fn version(text: &str) -> Result<Version, &'static str> {
    parse_version(text).ok_or("write a version such as 1.2.3")
}

fn minor_version(text: &str) -> Result<u32, String> {
    let oldest = *KNOWN_MINORS.start();
    match parse_version(text) {
        Some(version) if version.major == 1 && version.minor >= oldest.into() => {
            version.minor.try_into().map_err(|_| "that is no release of Kubernetes".into())
        }
        _ => Err(format!("write a release of Kubernetes from 1.{oldest} on, such as 1.36")),
    }
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn namespace(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        name if is_namespace_name(name) => Ok(name.into()),
        "" | "*" => Err("that is not a namespace's name; for all namespaces use --cluster-wide"),
        _ => Err("a namespace's name has lower-case letters, digits and '-'"),
    }
}
