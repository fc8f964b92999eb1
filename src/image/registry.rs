//! One registry: how to reach it, how long to wait for it, and what its failures mean.
//!
//! The OCI client answers challenges and gets tokens. Manifests and blobs are fetched beside it, for
//! it reads a manifest of any size, follows redirects to plain HTTP, and sends the credentials to a
//! storage host that redirects to itself.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs};

use bytes::Bytes;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{RequestBuilder, Response, StatusCode, Url, redirect};

use super::error::Error;
use super::limits;
use super::manifest::MEDIA_TYPES;
use super::reference::Reference;

const USER_AGENT: &str = concat!("rbac-probe/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 10;

pub struct Registry {
    /// As an image's name has it.
    pub name: String,
    host: String,
    http: reqwest::Client,
    /// Each in PEM.
    authorities: Vec<Vec<u8>>,
    is_local: bool,
    /// Only on loopback, and only until the registry turns out to speak TLS.
    is_plain: AtomicBool,
    has_answered: AtomicBool,
    /// What would fail every further request, so that it costs its time once.
    failure: OnceLock<Error>,
}

impl Registry {
    pub fn of(image: &Reference) -> Result<Self, Error> {
        // It fails if a program that uses the library has chosen a provider, which then serves.
        #[allow(deprecated, reason = "ring is what kube uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (name, host) = (image.registry().to_owned(), image.resolve_registry().to_owned());
        let is_local = Url::parse(&format!("https://{host}/")).is_ok_and(|url| is_loopback(&url));
        let authorities = private_authorities(&name);
        let http = http_client(&authorities, is_local).map_err(|error| unreachable(&name, &error))?;
        Ok(Self {
            name,
            host,
            http,
            authorities,
            is_local,
            is_plain: is_local.into(),
            has_answered: false.into(),
            failure: OnceLock::new(),
        })
    }

    pub fn oci_client(&self) -> Result<oci_client::Client, Error> {
        let certificate =
            |pem: &Vec<u8>| Certificate { encoding: CertificateEncoding::Pem, data: pem.clone() };
        let mut config = ClientConfig {
            protocol: if self.is_plain.load(Relaxed) { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: self.authorities.iter().map(certificate).collect(),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        };
        if self.is_local {
            // Naming a proxy that nothing uses is the only way to turn off the environment's.
            config.http_proxy = Some(format!("http://{}", self.host));
            config.no_proxy = Some("*,0.0.0.0/0,::/0".into());
        }
        config.try_into().map_err(|error| self.client_failed(error))
    }

    /// A GET of a path below `/v2/`. `prepare` adds to each request that goes to the registry itself.
    pub fn get(
        &self,
        path: &str,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let get = |scheme: &str| {
            let url = format!("{scheme}://{}/v2/{path}", self.host);
            let response = self.follow(url.parse().map_err(|_| Error::Reference)?, &prepare)?;
            tracing::debug!("GET {url}: {}", response.status());
            Ok(response)
        };
        if !self.is_plain.load(Relaxed) {
            return get("https");
        }
        let plain = get("http");
        // A TLS server answers plain HTTP with a 400, or hangs up.
        if plain.as_ref().is_ok_and(|response| response.status() != StatusCode::BAD_REQUEST) {
            return plain;
        }
        match get("https") {
            Err(Error::Unreachable { .. }) => plain,
            secure => {
                self.is_plain.store(false, Relaxed);
                secure
            }
        }
    }

    fn follow(
        &self,
        mut url: Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.http.get(url.clone()).header(ACCEPT, MEDIA_TYPES.join(", "));
            if self.is_at(&url) {
                request = prepare(request);
            }
            let response = self.send(request)?;
            let location = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            match location {
                Some(next) if response.status().is_redirection() => url = next,
                _ => return Ok(response),
            }
            if !self.may_refer_to(&url) {
                return Err(self.unusable("it redirects to plain HTTP"));
            }
        }
        Err(self.unusable("it redirects without end"))
    }

    /// A form for its token service. No redirect is followed.
    pub fn post(&self, url: &Url, form: &[(&str, &str)]) -> Result<Response, Error> {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.send(
            self.http.post(url.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body),
        )
    }

    fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = self.wait(async { request.send().await })?.map_err(|error| self.failed(&error))?;
        self.has_answered.store(true, Relaxed);
        Ok(response)
    }

    /// The next part of a body.
    pub fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Error> {
        self.wait(response.chunk())?.map_err(|error| self.failed(&error))
    }

    /// Blocks, since layers are read by blocking decoders. It is for a runtime's blocking threads.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        let limit = if self.has_answered.load(Relaxed) { limits::STALL_TIME } else { limits::ANSWER_TIME };
        let done =
            tokio::runtime::Handle::current().block_on(async { tokio::time::timeout(limit, work).await });
        done.map_err(|_| self.give_up(self.unusable(&format!("no answer in {} s", limit.as_secs()))))
    }

    /// Whether a request, after any redirects, is still with the registry.
    pub fn is_at(&self, url: &Url) -> bool {
        Url::parse(&format!("{}://{}/", url.scheme(), self.host))
            .is_ok_and(|own| own.origin() == url.origin())
    }

    /// Whether the registry may send us there.
    pub fn may_refer_to(&self, url: &Url) -> bool {
        is_safe(url, self.is_local)
    }

    pub fn unusable(&self, cause: &str) -> Error {
        Error::Unreachable { host: self.name.clone(), cause: cause.into() }
    }

    pub fn refusal(&self, status: u16) -> Error {
        let host = self.name.clone();
        match status {
            401 | 403 => Error::Denied { host, tried: format!("with HTTP status {status}") },
            404 => Error::NotFound { host },
            429 => self.give_up(Error::RateLimited { host }),
            _ => Error::Status { host, status },
        }
    }

    fn failed(&self, error: &reqwest::Error) -> Error {
        // Its storage or its token service may be what failed.
        let elsewhere = error.url().filter(|url| !self.is_at(url)).and_then(Url::host_str);
        let failure = unreachable(elsewhere.unwrap_or(&self.name), error);
        // On loopback it fails at once, and may have been a mere try of TLS.
        if error.is_connect() && !self.is_local { self.give_up(failure) } else { failure }
    }

    /// The client's own messages quote URLs and bodies, either of which can hold a credential.
    pub fn client_failed(&self, error: OciDistributionError) -> Error {
        match error {
            OciDistributionError::RequestError(error) => self.failed(&error),
            OciDistributionError::AuthenticationFailure(body) => {
                self.refusal(if body.to_uppercase().contains("TOOMANYREQUESTS") { 429 } else { 401 })
            }
            _ => self.unusable("it does not answer as a registry does"),
        }
    }

    fn give_up(&self, failure: Error) -> Error {
        self.failure.get_or_init(|| failure).clone()
    }
}

fn http_client(authorities: &[Vec<u8>], is_local: bool) -> reqwest::Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder().user_agent(USER_AGENT).redirect(redirect::Policy::none());
    for pem in authorities {
        builder = builder.tls_certs_merge(reqwest::Certificate::from_pem_bundle(pem)?);
    }
    // As in Docker, loopback is never reached through a proxy.
    if is_local {
        builder = builder.no_proxy();
    }
    builder.build()
}

/// The `*.crt` files that Docker and Podman trust for one registry.
fn private_authorities(registry: &str) -> Vec<Vec<u8>> {
    let mut folders = vec![PathBuf::from("/etc/docker"), PathBuf::from("/etc/containers")];
    if let Some(home) = env::home_dir() {
        folders.extend([".docker", ".config/docker", ".config/containers"].map(|folder| home.join(folder)));
    }
    let listings = folders.iter().flat_map(|folder| fs::read_dir(folder.join("certs.d").join(registry)));
    let paths = listings.flatten().flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "crt"))
        .flat_map(fs::read)
        .collect()
}

fn is_safe(url: &Url, is_from_loopback: bool) -> bool {
    url.scheme() == "https" || is_from_loopback && is_loopback(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Only the innermost cause is told, since the outermost quotes a URL that may be a signed one.
fn unreachable(host: &str, error: &reqwest::Error) -> Error {
    let host = host.to_owned();
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let cause = causes.last().map_or("the request failed".into(), ToString::to_string);
    match cause.strip_prefix("invalid peer certificate: ") {
        Some(cause) => Error::Untrusted { host, cause: cause.into() },
        None => {
            Error::Unreachable { host, cause: cause.split(" (os error").next().unwrap_or_default().into() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_from_loopback_to_loopback() {
        let is_followed = |url: &str, is_local| is_safe(&url.parse().unwrap(), is_local);
        for host in ["127.0.0.1:5000", "localhost", "[::1]:1"] {
            assert!(is_followed(&format!("http://{host}/"), true), "{host}");
            assert!(!is_followed(&format!("http://{host}/"), false), "{host}");
        }
        for host in ["127.0.0.1.a.test", "localhost.a.test", "10.0.0.1"] {
            assert!(!is_followed(&format!("http://{host}/"), true), "{host}");
            assert!(is_followed(&format!("https://{host}/"), false), "{host}");
        }
    }
}
