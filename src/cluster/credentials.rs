//! Bearer tokens and client certificates: fixed, from a file, or from an exec plugin.
//!
//! kube runs a plugin three times per client, with no time limit, and never again after a 401.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderValue;
use k8s_openapi::jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::kubeconfig::{ConnectError, load};
use super::tls::Identity;

/// A plugin may wait for a login in a browser.
const PLUGIN_TIME_LIMIT: Duration = Duration::from_secs(120);
/// A burst of 401s runs a plugin once.
const SHORTEST_LIFE: Duration = Duration::from_millis(100);

pub struct Bearer {
    source: Source,
    current: Mutex<Token>,
}

enum Source {
    Fixed,
    File(String),
    Plugin(Box<ExecConfig>),
}

struct Token {
    header: HeaderValue,
    obtained: Instant,
    expires: Option<Timestamp>,
    is_refused: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Issued {
    token: String,
    expiration_timestamp: Option<String>,
    client_certificate_data: String,
    client_key_data: String,
}

pub async fn obtain(user: &AuthInfo) -> Result<(Option<Bearer>, Option<Identity>), ConnectError> {
    let certificate = load(
        "client-certificate",
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    )?;
    let key = load(
        "client-key",
        user.client_key_data.as_ref().map(ExposeSecret::expose_secret),
        user.client_key.as_deref(),
    )?;
    let mut identity = match (certificate, key) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
        (None, None) => None,
        _ => {
            return Err(ConnectError::Invalid("client-certificate and client-key must come together".into()));
        }
    };
    let fixed = user.token.as_ref().map(ExposeSecret::expose_secret).filter(|token| !token.is_empty());
    let file = user.token_file.as_ref().filter(|path| !path.is_empty());
    let (source, issued) = match (file, fixed, &user.exec) {
        (Some(path), ..) if fixed.is_none() || read_file(path).is_ok() => {
            (Source::File(path.clone()), read_file(path)?)
        }
        (_, Some(token), _) => (Source::Fixed, Issued { token: token.into(), ..Issued::default() }),
        // As in kubectl, a client certificate makes the plugin unnecessary.
        (_, _, Some(exec)) if identity.is_none() => {
            (Source::Plugin(Box::new(exec.clone())), run(exec).await.map_err(ConnectError::NoCredentials)?)
        }
        _ => match oidc_token_as_it_is(user)? {
            Some(token) => (Source::Fixed, Issued { token, ..Issued::default() }),
            None => return Ok((None, identity)),
        },
    };
    if !issued.client_certificate_data.is_empty() {
        let (certificate, key) = (issued.client_certificate_data.clone(), issued.client_key_data.clone());
        identity = Some(Identity { certificate: certificate.into(), key: key.into() });
    }
    let token = (!issued.token.is_empty()).then(|| Token::new(&issued)).transpose()?;
    Ok((token.map(|token| Bearer { source, current: Mutex::new(token) }), identity))
}

/// kube renews an OIDC token only with a client secret, and only from a provider with a public certificate.
fn oidc_token_as_it_is(user: &AuthInfo) -> Result<Option<String>, ConnectError> {
    let Some(provider) = user.auth_provider.as_ref().filter(|provider| provider.name == "oidc") else {
        return Ok(None);
    };
    let has = |key: &str| provider.config.get(key).is_some_and(|value| !value.is_empty());
    if has("client-secret") && !has("idp-certificate-authority") && !has("idp-certificate-authority-data") {
        return Ok(None);
    }
    match provider.config.get("id-token") {
        Some(token) if expiry(token).is_some_and(|expiry| expiry > Timestamp::now().as_second()) => Ok(Some(token.clone())),
        _ => Err(ConnectError::NoCredentials(
            "the kubeconfig's OIDC token has expired. Run any kubectl command, which renews it, and try again".into(),
        )),
    }
}

fn expiry(jwt: &str) -> Option<i64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<serde_json::Value>(&claims).ok()?["exp"].as_i64()
}

impl Bearer {
    pub fn can_refresh(&self) -> bool {
        !matches!(self.source, Source::Fixed)
    }

    pub async fn header(&self) -> Result<HeaderValue, String> {
        let mut token = self.current.lock().await;
        let is_stale = token.is_refused || token.expires.is_some_and(|expires| expires <= Timestamp::now());
        if is_stale && token.obtained.elapsed() > SHORTEST_LIFE {
            // A plugin that fails is not run again for each waiting request.
            token.obtained = Instant::now() + Duration::from_secs(5);
            *token = match &self.source {
                Source::Fixed => return Ok(token.header.clone()),
                Source::File(path) => Token::new(&read_file(path)?)?,
                Source::Plugin(exec) => Token::new(&run(exec).await?)?,
            };
        }
        Ok(token.header.clone())
    }

    /// The server answered 401 to this header.
    pub async fn refused(&self, header: &HeaderValue) {
        let mut token = self.current.lock().await;
        token.is_refused |= token.header == header;
    }
}

impl Token {
    fn new(issued: &Issued) -> Result<Self, String> {
        let header = HeaderValue::try_from(format!("Bearer {}", issued.token.trim()));
        let mut header = header.map_err(|_| "the token has characters that a token cannot have")?;
        header.set_sensitive(true);
        let expires = issued.expiration_timestamp.as_ref().and_then(|text| text.parse().ok());
        Ok(Self { header, obtained: Instant::now(), expires, is_refused: false })
    }
}

fn read_file(path: &str) -> Result<Issued, String> {
    let token = std::fs::read_to_string(path).map_err(|error| format!("tokenFile {path}: {error}"))?;
    Ok(Issued { token, ..Issued::default() })
}

async fn run(exec: &ExecConfig) -> Result<Issued, String> {
    #[derive(Deserialize)]
    struct ExecCredential {
        status: Issued,
    }
    let program = exec.command.as_deref().ok_or("the kubeconfig's exec plugin has no command")?;
    let failed = |cause: String| format!("the credential plugin {program} {cause}");
    // Piped input is a manifest or a log, and is ours.
    let interactive =
        exec.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    let mut info = json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &exec.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    // Like kubectl, and unlike `Command`, this finds a `.cmd` on Windows.
    let child = tokio::process::Command::new(which::which(program).unwrap_or(program.into()))
        .args(exec.args.iter().flatten())
        .envs(exec.env.iter().flatten().filter_map(|var| Some((var.get("name")?, var.get("value")?))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            failed(format!("cannot be run: {error}. {}", exec.install_hint.as_deref().unwrap_or_default()))
        })?;
    let output = tokio::time::timeout(PLUGIN_TIME_LIMIT, child.wait_with_output()).await;
    let output =
        output.map_err(|_| failed(format!("did not end within {} seconds", PLUGIN_TIME_LIMIT.as_secs())))?;
    let output = output.map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(format!("failed with {}", output.status)));
    }
    // Its output is a secret, so no error may quote it.
    let issued =
        serde_saphyr::from_slice::<ExecCredential>(&output.stdout).map(|credential| credential.status);
    let issued =
        issued.ok().filter(|issued| !issued.token.is_empty() || !issued.client_certificate_data.is_empty());
    issued.ok_or_else(|| failed("printed no ExecCredential".into()))
}
