//! One request to the server, authenticated, with no retry.
//!
//! kube's own client is built by hand here, to add HTTP/2 and the certificates of `tls`.

use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{HttpConnector, capture_connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use itertools::Itertools;
use kube::Config;
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use super::credentials::{self, Bearer};
use super::kubeconfig::{ConnectError, Endpoint};
use super::tls;
use crate::model::Subject;

const USER_AGENT: &str = concat!("rbac-probe/", env!("CARGO_PKG_VERSION"));
const WAIT_FOR_FIRST: Duration = Duration::from_millis(100);

type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;
type Sender = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, BoxError>;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// HTTP/2 where the server has it.
    Negotiated,
    /// It has upgrades, and no limit on open watches.
    Http1,
}

pub struct Transport {
    negotiated: Sender,
    http1: Sender,
    /// Held by the first request until it is connected. Until that shows whether the server has
    /// HTTP/2, every other would open a connection of its own.
    first: Semaphore,
    /// `host:port`, for messages.
    server: String,
    /// What may be why it cannot be reached.
    hint: String,
    bearer: Option<Bearer>,
    /// From `--as` or the kubeconfig.
    caller_headers: HeaderMap,
    pub(super) acting_as: Option<Subject>,
    pub(super) is_caller_replaced: bool,
}

impl Transport {
    pub async fn new(endpoint: Endpoint) -> Result<Self, ConnectError> {
        let Endpoint { mut config, is_caller_replaced, .. } = endpoint;
        let user = std::mem::take(&mut config.auth_info);
        // As in kubectl, credentials never travel in the clear.
        let is_secure = config.cluster_url.scheme_str() == Some("https");
        let (bearer, identity) = if is_secure { credentials::obtain(&user).await? } else { (None, None) };
        if is_secure && bearer.is_none() {
            // What is left to kube: OIDC, GCP and basic authentication.
            config.auth_info = AuthInfo { exec: None, token: None, token_file: None, ..user.clone() };
        }
        let (url, tls) = (&config.cluster_url, tls::client_config(&config, identity.as_ref())?);
        let groups = user.impersonate_groups.clone().unwrap_or_default();
        Ok(Self {
            server: url
                .host()
                .into_iter()
                .map(String::from)
                .chain(url.port().map(|port| port.to_string()))
                .join(":"),
            negotiated: sender(&config, tls.clone(), Protocol::Negotiated)?,
            http1: sender(&config, tls, Protocol::Http1)?,
            first: Semaphore::new(1),
            hint: tls::hint(&config).map(|hint| format!("; {hint}")).unwrap_or_default(),
            bearer,
            caller_headers: caller_headers(&user)
                .ok_or("a name to impersonate cannot be sent in a header".to_owned())?,
            acting_as: user.impersonate.map(|name| Subject::with_groups(&name, groups)),
            is_caller_replaced,
        })
    }

    pub fn can_refresh(&self) -> bool {
        self.bearer.as_ref().is_some_and(Bearer::can_refresh)
    }

    /// `impersonate` takes the place of any `--as`, because of two such headers the first wins.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
        impersonate: Option<&Subject>,
        protocol: Protocol,
    ) -> Result<Response<Incoming>, String> {
        let headers = request.headers_mut();
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        match impersonate {
            Some(subject) => headers
                .extend(subject_headers(subject).ok_or("the subject's name cannot be sent in a header")?),
            None if headers.contains_key("impersonate-user") => {}
            None => headers.extend(self.caller_headers.clone()),
        }
        if let Some(bearer) = &self.bearer {
            headers.insert(header::AUTHORIZATION, bearer.header().await?);
        }
        let sent = headers.get(header::AUTHORIZATION).cloned();
        let sender = if protocol == Protocol::Http1 { &self.http1 } else { &self.negotiated };
        let response = if self.first.is_closed() {
            sender.clone().oneshot(request).await
        } else {
            self.send_among_first(sender, request).await
        };
        let response = response.map_err(|error| {
            let cause =
                std::iter::successors(Some(&*error as &dyn std::error::Error), |error| error.source()).last();
            format!(
                "cannot reach {}: {}{}",
                self.server,
                cause.map(ToString::to_string).unwrap_or_default(),
                self.hint
            )
        })?;
        if let (StatusCode::UNAUTHORIZED, Some(bearer), Some(sent)) = (response.status(), &self.bearer, sent)
        {
            bearer.refused(&sent).await;
        }
        Ok(response)
    }

    async fn send_among_first(
        &self,
        sender: &Sender,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, BoxError> {
        let _first = tokio::time::timeout(WAIT_FOR_FIRST, self.first.acquire()).await;
        let mut connection = capture_connection(&mut request);
        let open_gate = async {
            drop(connection.wait_for_connection_metadata().await);
            self.first.close();
            std::future::pending().await
        };
        let response = tokio::select! {
            response = sender.clone().oneshot(request) => response,
            never = open_gate => never,
        };
        self.first.close();
        response
    }
}

/// An account gets no group header: with one, the server drops the account's own groups.
fn subject_headers(subject: &Subject) -> Option<HeaderMap> {
    let groups = match subject {
        Subject::ServiceAccount { .. } => None,
        Subject::User { groups, .. } => Some(groups.clone()),
    };
    caller_headers(&AuthInfo {
        impersonate: Some(subject.username()),
        impersonate_groups: groups,
        ..AuthInfo::default()
    })
}

fn caller_headers(user: &AuthInfo) -> Option<HeaderMap> {
    let Some(name) = &user.impersonate else { return Some(HeaderMap::new()) };
    let extras = user.impersonate_user_extra.iter().flatten().flat_map(|(key, values)| {
        values
            .iter()
            .map(move |value| (format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)), value))
    });
    std::iter::once(("user".to_owned(), name))
        .chain(user.impersonate_groups.iter().flatten().map(|group| ("group".into(), group)))
        .chain(user.impersonate_uid.iter().map(|uid| ("uid".into(), uid)))
        .chain(extras)
        .map(|(key, value)| {
            Some((
                HeaderName::try_from(format!("impersonate-{key}")).ok()?,
                HeaderValue::from_bytes(value.as_bytes()).ok()?,
            ))
        })
        .collect()
}

/// The way to the server's port: directly, or through the proxy.
fn connector(config: &Config, tls: &ClientConfig) -> Result<Connector, String> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = config.proxy_url.clone() else {
        return Ok(Connector::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    let login =
        proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned())
        });
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy, tcp);
            if let Some([user, password]) = login {
                socks = socks.with_auth(user, password);
            }
            Ok(Connector::new(socks.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)))
        }
        Some("http" | "https") => {
            let to_proxy =
                HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            let mut tunnel = Tunnel::new(proxy, to_proxy.wrap_connector(tcp));
            let basic = login
                .map(|login| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login.join(":"))));
            if let Some(basic) = basic.and_then(|value| HeaderValue::try_from(value).ok()) {
                tunnel = tunnel.with_auth(basic);
            }
            Ok(Connector::new(tunnel.map_err(BoxError::from)))
        }
        _ => Err("the proxy's scheme is not http, https or socks5".into()),
    }
}

fn sender(config: &Config, tls: ClientConfig, protocol: Protocol) -> Result<Sender, String> {
    let connector = connector(config, &tls)?;
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().map_err(|error| format!("tls-server-name: {error}"))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    // client-go's own switch, for middleboxes that mangle HTTP/2.
    let is_http1 = protocol == Protocol::Http1
        || std::env::var_os("DISABLE_HTTP2").is_some_and(|value| !value.is_empty());
    let https = if is_http1 {
        https.enable_http1().wrap_connector(connector)
    } else {
        https.enable_all_versions().wrap_connector(connector)
    };
    // Pings find a dead connection, which every retry would otherwise reuse.
    let client = Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .http2_keep_alive_interval(Duration::from_secs(5))
        .http2_keep_alive_timeout(Duration::from_secs(5))
        .build(https);
    let auth = config
        .auth_layer()
        .map_err(|_| "the kubeconfig's auth-provider cannot be used; replace it with an exec plugin")?;
    let layers = ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(auth);
    Ok(Sender::new(layers.map_err(BoxError::from).service(client)))
}
