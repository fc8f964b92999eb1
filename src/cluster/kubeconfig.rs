//! kubectl's connection flags and kubeconfig files, resolved as kubectl resolves them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::proxy;
use crate::model::text::suggestion;
use crate::model::{ClusterName, RunError};
use crate::yaml;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// kubectl's connection flags.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Connection, as in kubectl")]
pub struct ConnectOptions {
    /// The namespace of the workload, and of manifests that name none
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The kubeconfig file
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig cluster
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub cluster: Option<String>,
    /// The kubeconfig user
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub user: Option<String>,
    /// The API server's address
    #[arg(short, long, value_name = "URL", hide_short_help = true)]
    pub server: Option<String>,
    /// A bearer token for the caller
    #[arg(long, hide_short_help = true)]
    pub token: Option<String>,
    /// Make the caller this user. To say who is checked, use --sa
    #[arg(long = "as", value_name = "USER", hide_short_help = true)]
    pub as_user: Option<String>,
    /// A group for --as
    #[arg(long, value_name = "GROUP", hide_short_help = true)]
    pub as_group: Vec<String>,
    /// The UID for --as
    #[arg(long, value_name = "UID", hide_short_help = true)]
    pub as_uid: Option<String>,
    /// An extra field for --as
    #[arg(long, value_name = "KEY=VALUE", hide_short_help = true)]
    pub as_user_extra: Vec<String>,
    /// The certificate of the server's authority
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub certificate_authority: Option<String>,
    /// The caller's certificate
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub client_certificate: Option<String>,
    /// The caller's key
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub client_key: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_short_help = true)]
    pub insecure_skip_tls_verify: Option<bool>,
    /// The name to expect in the server's certificate
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub tls_server_name: Option<String>,
    /// The time limit of one request; 0 means the default of 15s
    #[arg(long, value_name = "DURATION", value_parser = crate::model::text::duration, hide_short_help = true)]
    pub request_timeout: Option<Duration>,
    /// Do not ask for compressed answers
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_short_help = true)]
    pub disable_compression: Option<bool>,
    /// Accepted and unused: nothing is cached
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    pub cache_dir: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub username: Option<String>,
    #[arg(long, hide = true)]
    pub password: Option<String>,
}

/// A server, and how to authenticate to it.
#[derive(Clone)]
pub struct Endpoint {
    pub config: Config,
    pub request_timeout: Duration,
    /// `--as` was given, so that user's rights count and not those of the credentials.
    pub is_caller_replaced: bool,
    pub name: ClusterName,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("no cluster is configured: set KUBECONFIG or pass --kubeconfig, or check files with --manifests")]
    Unconfigured,
    /// The kubeconfig or a flag is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NoCredentials(String),
}

impl From<ConnectError> for RunError {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Invalid(cause) => Self::Invalid(cause),
            error => Self::Unanswered(error.to_string()),
        }
    }
}

/// The other flags may hold secrets.
impl std::fmt::Debug for ConnectOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("ConnectOptions")
            .field("namespace", &self.namespace)
            .field("kubeconfig", &self.kubeconfig)
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}

impl From<String> for ConnectError {
    fn from(cause: String) -> Self {
        Self::Invalid(cause)
    }
}

impl ConnectOptions {
    pub fn resolve(&self) -> Result<Endpoint, ConnectError> {
        let file = self.merged_files()?;
        let names_entry = self.context.is_some() || self.cluster.is_some() || self.user.is_some();
        let is_blank = file.clusters.is_empty() && file.contexts.is_empty() && file.current_context.is_none();
        // A kubeconfig that says anything at all never gives way to the pod's own cluster.
        let mut config = if !is_blank || names_entry || self.server.is_some() {
            self.config_from(&file)?
        } else if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            Config::incluster().map_err(|error| {
                ConnectError::NoCredentials(format!("the pod's own credentials cannot be used: {error}"))
            })?
        } else {
            return Err(ConnectError::Unconfigured);
        };
        self.override_user(&mut config.auth_info)?;
        if let Some(namespace) = self.namespace.clone().filter(|namespace| !namespace.is_empty()) {
            config.default_namespace = namespace;
        }
        let request_timeout =
            self.request_timeout.filter(|limit| !limit.is_zero()).unwrap_or(DEFAULT_REQUEST_TIMEOUT);
        // A URL's user, path or query may hold a credential.
        let url = &config.cluster_url;
        let host =
            url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}", url.scheme_str().unwrap_or("https"));
        let name = ClusterName { context: self.context.clone().or(file.current_context), server };
        Ok(Endpoint { config, name, request_timeout, is_caller_replaced: self.as_user.is_some() })
    }

    fn merged_files(&self) -> Result<Kubeconfig, String> {
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match (&self.kubeconfig, listed) {
            (Some(path), _) => return read(path),
            (None, Some(list)) => std::env::split_paths(&list).collect(),
            (None, None) => {
                Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube").join("config")))
            }
        };
        let mut existing = paths.iter().filter(|path| path.exists());
        existing.try_fold(Kubeconfig::default(), |merged, path| {
            merged.merge(read(path)?).map_err(|error| format!("kubeconfig {}: {error}", path.display()))
        })
    }

    fn config_from(&self, file: &Kubeconfig) -> Result<Config, String> {
        let context = match self.context.as_ref().or(file.current_context.as_ref()) {
            Some(name) => entry("context", name, file.contexts.iter().map(|c| (&c.name, &c.context)))?,
            None => Context::default(),
        };
        let mut cluster = match self.cluster.as_ref().unwrap_or(&context.cluster) {
            name if name.is_empty() => Cluster::default(),
            name => entry("cluster", name, file.clusters.iter().map(|c| (&c.name, &c.cluster)))?,
        };
        let mut user = match self.user.as_ref().or(context.user.as_ref()).filter(|name| !name.is_empty()) {
            Some(name) => entry("user", name, file.auth_infos.iter().map(|u| (&u.name, &u.auth_info)))?,
            None => AuthInfo::default(),
        };
        self.override_cluster(&mut cluster);
        let server = cluster.server.as_deref().filter(|server| !server.is_empty());
        let server = server
            .ok_or("the kubeconfig selects no cluster: pass --context, or run kubectl config use-context")?;
        let url = if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
        let mut config =
            Config::new(url.parse().map_err(|error| format!("the server's address is not a URL: {error}"))?);
        if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
            exec.cluster = Some((&cluster).try_into().map_err(|error: KubeconfigError| error.to_string())?);
        }
        let authority = load(
            "certificate-authority",
            cluster.certificate_authority_data.as_deref(),
            cluster.certificate_authority.as_deref(),
        )?;
        config.root_cert = authority.map(|pem| certificates("certificate-authority", &pem)).transpose()?;
        config.proxy_url = proxy::choose(cluster.proxy_url.as_deref(), &config.cluster_url, |name| {
            std::env::var(name).ok()
        })?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
        config.disable_compression = cluster.disable_compression.unwrap_or(false);
        config.tls_server_name = cluster.tls_server_name.filter(|name| !name.is_empty());
        config.default_namespace =
            context.namespace.filter(|name| !name.is_empty()).unwrap_or("default".into());
        config.auth_info = user;
        Ok(config)
    }

    fn override_cluster(&self, cluster: &mut Cluster) {
        if self.server.is_some() {
            (cluster.server, cluster.tls_server_name) = (self.server.clone(), None);
        }
        if self.certificate_authority.is_some() || self.insecure_skip_tls_verify == Some(true) {
            cluster.certificate_authority.clone_from(&self.certificate_authority);
            (cluster.certificate_authority_data, cluster.insecure_skip_tls_verify) = (None, None);
        }
        cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
        cluster.disable_compression = self.disable_compression.or(cluster.disable_compression);
        cluster.tls_server_name = self.tls_server_name.clone().or(cluster.tls_server_name.take());
    }

    fn override_user(&self, user: &mut AuthInfo) -> Result<(), String> {
        if let Some(token) = &self.token {
            (user.token, user.token_file) = (Some(token.as_str().into()), None);
            (user.exec, user.auth_provider) = (None, None);
        }
        if self.client_certificate.is_some() {
            (user.client_certificate, user.client_certificate_data) = (self.client_certificate.clone(), None);
        }
        if self.client_key.is_some() {
            (user.client_key, user.client_key_data) = (self.client_key.clone(), None);
        }
        user.username = self.username.clone().or(user.username.take());
        user.password = self.password.as_deref().map(Into::into).or(user.password.take());
        user.impersonate = self.as_user.clone().or(user.impersonate.take()).filter(|name| !name.is_empty());
        user.impersonate_uid = self.as_uid.clone().or(user.impersonate_uid.take());
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
        for extra in &self.as_user_extra {
            let (key, value) = extra.split_once('=').ok_or("--as-user-extra takes KEY=VALUE")?;
            user.impersonate_user_extra
                .get_or_insert_default()
                .entry(key.into())
                .or_default()
                .push(value.into());
        }
        if user.impersonate.is_none()
            && (self.as_uid.is_some() || self.as_group.len() + self.as_user_extra.len() > 0)
        {
            return Err("--as-group, --as-uid and --as-user-extra need --as".into());
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Kubeconfig, String> {
    let mut file = Kubeconfig::read_from(path).map_err(|error| match error {
        // The parser's own message quotes the file, tokens and all.
        KubeconfigError::Parse(error) => {
            let line = yaml::explain(&error).0;
            format!("kubeconfig {}: line {line} is not valid in a kubeconfig", path.display())
        }
        KubeconfigError::ReadConfig(error, _) => format!("kubeconfig {}: {error}", path.display()),
        error => format!("kubeconfig {}: {error}", path.display()),
    })?;
    // An empty one must not hide that of a later file.
    file.current_context.take_if(|name| name.is_empty());
    Ok(file)
}

fn entry<'a, T: Clone + Default + 'a>(
    kind: &str,
    name: &str,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T, String> {
    let found =
        entries.clone().find(|(known, _)| *known == name).map(|(_, entry)| entry.clone().unwrap_or_default());
    found.ok_or_else(|| {
        format!(
            "the kubeconfig has no {kind} {name:?}{}",
            suggestion(name, entries.map(|(known, _)| known.as_str()))
        )
    })
}

/// The content of a kubeconfig field that comes as `X-data` or as the path `X`.
pub(super) fn load(field: &str, data: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    match (data.filter(|data| !data.is_empty()), path.filter(|path| !path.is_empty())) {
        (Some(data), _) => {
            let decoded =
                base64::prelude::BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
            decoded.map(Some).map_err(|_| format!("{field}-data is not base64"))
        }
        (None, Some(path)) => {
            std::fs::read(path).map(Some).map_err(|error| format!("{field} {path}: {error}"))
        }
        (None, None) => Ok(None),
    }
}

pub(super) fn certificates(field: &str, pem: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(pem).flatten().map(|der| der.to_vec()).collect();
    if certificates.is_empty() { Err(format!("{field} holds no PEM certificate")) } else { Ok(certificates) }
}
