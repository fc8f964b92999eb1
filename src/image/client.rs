//! HTTP for a registry, its token service and its storage. Every request goes through here, so all
//! have the same rules for redirects, time and size.

use std::error::Error as StdError;
use std::time::{Duration, SystemTime};
use std::{io, iter};

use bytes::Bytes;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode, Url, redirect};

use super::address::{Network, Target, WrongNetwork};
use super::authorities;
use super::error::Error;
use super::limits::{self, Deadline};

const USER_AGENT: &str = concat!("rbac-probe/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 10;

pub struct Client {
    /// For messages.
    registry: String,
    loopback: reqwest::Client,
    direct: reqwest::Client,
    /// It may connect to any address, since the proxy is the user's own choice.
    proxied: reqwest::Client,
    proxies: Matcher,
}

/// What one request carries. It is made anew after each redirect, so that nothing follows by itself.
#[derive(Default)]
pub struct Message {
    pub headers: HeaderMap,
    /// It makes the request a POST.
    pub form: Option<String>,
}

pub struct Answer {
    /// Who gave it.
    pub from: Target,
    pub response: Response,
}

impl Client {
    pub fn new(registry: &str) -> Result<Self, Error> {
        let unusable =
            |error: &dyn StdError| Error::Unusable { host: registry.into(), cause: error.to_string() };
        let tls = authorities::tls_config(registry).map_err(|error| unusable(&error))?;
        let build = |network: Option<Network>| {
            let mut builder = reqwest::Client::builder()
                .user_agent(USER_AGENT)
                .redirect(redirect::Policy::none())
                .connect_timeout(limits::CONNECT_TIME)
                .tls_backend_preconfigured(tls.clone());
            if let Some(network) = network {
                builder = builder.no_proxy().dns_resolver(network);
            }
            builder.build().map_err(|error| unusable(&error))
        };
        Ok(Self {
            registry: registry.into(),
            loopback: build(Some(Network::Loopback))?,
            direct: build(Some(Network::Remote))?,
            proxied: build(None)?,
            proxies: Matcher::from_system(),
        })
    }

    /// Which network a host is on. A name that goes through the proxy is for the proxy to look up.
    pub fn network_of(&self, url: &Url, deadline: Deadline) -> Result<Network, Error> {
        match Network::of_url(url) {
            Some(network) => Ok(network),
            None if self.is_proxied(url) => Ok(Network::Remote),
            None => {
                let lookup = Network::of_name(url.host_str().unwrap_or_default());
                Ok(deadline.wait(limits::CONNECT_TIME, lookup)?.unwrap_or(Network::Remote))
            }
        }
    }

    /// Where `from` sends us, if it may.
    pub fn referral(&self, from: &Target, url: Url, deadline: Deadline) -> Result<Target, Error> {
        let network = match from.network {
            network if url.host() == from.url.host() => network,
            Network::Loopback => self.network_of(&url, deadline)?,
            _ => Network::of_url(&url).unwrap_or(Network::Remote),
        };
        let next = Target { url, network };
        from.check_referral(&next).map_err(|cause| self.unusable(cause))?;
        Ok(next)
    }

    /// One request. No redirect is followed.
    pub fn send(&self, to: Target, message: Message, deadline: Deadline) -> Result<Answer, Error> {
        let http = match to.network {
            Network::LinkLocal => return Err(self.unusable("its address is link-local")),
            // As in Docker, loopback is never reached through a proxy.
            Network::Loopback => &self.loopback,
            Network::Remote if self.is_proxied(&to.url) => &self.proxied,
            Network::Remote => &self.direct,
        };
        let request = match message.form {
            Some(form) => {
                http.post(to.url.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
            None => http.get(to.url.clone()),
        };
        let sending = async { request.headers(message.headers).send().await };
        match deadline.wait(limits::ANSWER_TIME, sending)? {
            Some(Ok(response)) => Ok(Answer { from: to, response }),
            Some(Err(error)) => Err(self.failed(&to.url, &error)),
            None => {
                Err(Error::Silent { host: self.name_of(&to.url), seconds: limits::ANSWER_TIME.as_secs() })
            }
        }
    }

    /// The answer at the end of any redirects. `message_for` says what each URL on the way is sent.
    pub fn follow(
        &self,
        mut answer: Answer,
        message_for: impl Fn(&Url) -> Message,
        deadline: Deadline,
    ) -> Result<Answer, Error> {
        for _ in 0..MAX_REDIRECTS {
            let Some(url) = answer.redirect() else { return Ok(answer) };
            let message = message_for(&url);
            answer = self.send(self.referral(&answer.from, url, deadline)?, message, deadline)?;
        }
        if answer.redirect().is_some() { Err(self.unusable("it redirects without end")) } else { Ok(answer) }
    }

    /// The next part of a body.
    pub fn chunk(&self, answer: &mut Answer, deadline: Deadline) -> Result<Option<Bytes>, Error> {
        match deadline.wait(limits::STALL_TIME, answer.response.chunk())? {
            Some(chunk) => chunk.map_err(|error| self.failed(&answer.from.url, &error)),
            None => Err(self.dropped(answer, &format!("silent for {} s", limits::STALL_TIME.as_secs()))),
        }
    }

    /// A whole body, which is called `what` if it has more than `limit` bytes.
    pub fn body(
        &self,
        mut answer: Answer,
        what: &str,
        limit: u64,
        deadline: Deadline,
    ) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut answer, deadline)? {
            body.extend(chunk);
            if body.len() as u64 > limit {
                return Err(limits::too_large(what, limit));
            }
        }
        Ok(body)
    }

    /// What an answer means that does not give what was asked for.
    pub fn refusal(&self, answer: &Answer) -> Error {
        let (host, status) = (self.registry.clone(), answer.response.status().as_u16());
        let header = answer.response.headers().get(RETRY_AFTER);
        let retry_after = header.and_then(|value| retry_after(value.to_str().ok()?, SystemTime::now()));
        match status {
            401 | 403 => Error::Denied { host, tried: format!("with HTTP status {status}") },
            404 => Error::NotFound { host },
            429 => Error::RateLimited { host, retry_after },
            _ => Error::Status { host: self.name_of(&answer.from.url), status, retry_after },
        }
    }

    pub fn unusable(&self, cause: &str) -> Error {
        Error::Unusable { host: self.registry.clone(), cause: cause.into() }
    }

    pub fn dropped(&self, answer: &Answer, cause: &str) -> Error {
        Error::Dropped { host: self.name_of(&answer.from.url), cause: cause.into() }
    }

    fn is_proxied(&self, url: &Url) -> bool {
        url.origin().ascii_serialization().parse().is_ok_and(|uri| self.proxies.intercept(&uri).is_some())
    }

    /// Its storage or its token service may be what failed.
    fn name_of(&self, url: &Url) -> String {
        match (url.host_str(), url.port()) {
            (Some(host), Some(port)) => format!("{host}:{port}"),
            (host, _) => host.unwrap_or(&self.registry).into(),
        }
    }

    /// Only the innermost cause is told, since the outermost quotes a URL that may be a signed one.
    fn failed(&self, url: &Url, error: &reqwest::Error) -> Error {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let host = self.name_of(url);
        let Some(innermost) = iter::successors(error.source(), |cause| source_of(*cause)).last() else {
            return self.unusable("the request failed");
        };
        let cause = innermost.to_string().split(" (os error").next().unwrap_or_default().to_owned();
        let causes = iter::successors(error.source(), |cause| source_of(*cause));
        let mut kinds = causes.filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
        let is_reset =
            kinds.any(|kind| [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof].contains(&kind));
        match innermost.downcast_ref() {
            // It is the registry's folder in `certs.d` that counts, for its other hosts too.
            Some(rustls::Error::InvalidCertificate(cause)) => {
                Error::Untrusted { host, registry: self.registry.clone(), cause: cause.to_string() }
            }
            Some(rustls::Error::InvalidMessage(_)) if error.is_connect() => Error::NoTls { host },
            _ if innermost.is::<WrongNetwork>() => Error::Unusable { host, cause },
            _ if error.is_connect() && !is_reset => Error::Unreachable { host, cause },
            _ => Error::Dropped { host, cause },
        }
    }
}

impl Answer {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    fn redirect(&self) -> Option<Url> {
        let location = self.response.headers().get(LOCATION).filter(|_| self.status().is_redirection())?;
        self.from.url.join(location.to_str().ok()?).ok()
    }
}

/// The `source` of an `io::Error` skips the error that it wraps.
fn source_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}

/// The header has seconds or a date.
fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.parse::<u32>() {
        Ok(seconds) => Some(Duration::from_secs(seconds.into())),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let seconds = |value| retry_after(value, SystemTime::UNIX_EPOCH).map(|pause| pause.as_secs());
        assert_eq!(["7", "Thu, 01 Jan 1970 00:00:09 GMT", "soon"].map(seconds), [Some(7), Some(9), None]);
    }
}
