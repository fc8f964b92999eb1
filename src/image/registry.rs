//! One registry: where it is, and whether it speaks TLS.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use reqwest::{StatusCode, Url};

use super::address::{Network, Scheme, Target};
use super::client::{Answer, Client, Message};
use super::error::Error;
use super::limits::Deadline;
use super::reference::DOCKER_HUB;
use super::retry::Retries;

pub struct Registry {
    pub client: Client,
    pub retries: Retries,
    /// With its port.
    host: String,
    /// A mirror's may be given. Otherwise it is known with the first answer.
    scheme: OnceLock<Scheme>,
    contact: Mutex<Contact>,
}

#[derive(Clone)]
enum Contact {
    Untried,
    Made(Network),
    /// It would fail every further request, so it costs its time once.
    Failed(Error),
}

impl Registry {
    /// `name` is as an image's name has it.
    pub fn new(name: &str, scheme: Option<Scheme>) -> Result<Self, Error> {
        Ok(Self {
            client: Client::new(name)?,
            retries: Retries::default(),
            host: if name == DOCKER_HUB { "registry-1.docker.io" } else { name }.into(),
            scheme: scheme.map(OnceLock::from).unwrap_or_default(),
            contact: Mutex::new(Contact::Untried),
        })
    }

    pub fn forget_failure(&self) {
        let mut contact = self.contact();
        if matches!(*contact, Contact::Failed(_)) {
            *contact = Contact::Untried;
        }
    }

    /// Whether a request, after any redirects, is with the registry itself.
    pub fn is_at(&self, url: &Url) -> bool {
        self.scheme
            .get()
            .is_some_and(|scheme| self.url(*scheme, "").is_ok_and(|own| own.origin() == url.origin()))
    }

    /// A GET of a path below `/v2/`. `message_for` says what each URL on the way is sent.
    pub fn get(
        &self,
        path: &str,
        message_for: impl Fn(&Url) -> Message,
        deadline: Deadline,
    ) -> Result<Answer, Error> {
        let contact = self.contact().clone();
        let network = match contact {
            Contact::Failed(failure) => return Err(failure),
            Contact::Made(network) => network,
            Contact::Untried => {
                let scheme = self.scheme.get().copied().unwrap_or(Scheme::Https);
                self.client.network_of(&self.url(scheme, "")?, deadline)?
            }
        };
        let send = |scheme: Scheme| {
            let url = self.url(scheme, path)?;
            let message = message_for(&url);
            let answer = self.client.send(Target { url, network }, message, deadline)?;
            tracing::debug!("GET {}: {}", answer.from.url, answer.status());
            Ok(answer)
        };
        let first = match self.scheme.get() {
            Some(scheme) => send(*scheme),
            None if network == Network::Loopback => plain_or_secure(send),
            None => send(Scheme::Https),
        };
        self.note(&first);
        self.client.follow(first?, message_for, deadline)
    }

    fn note(&self, first: &Result<Answer, Error>) {
        let mut contact = self.contact();
        match first {
            // That may be a TLS server's answer to plain HTTP, which settles nothing.
            Ok(answer) if answer.status() == StatusCode::BAD_REQUEST => {}
            Ok(Answer { from, .. }) => {
                self.scheme
                    .get_or_init(|| if from.url.scheme() == "http" { Scheme::Http } else { Scheme::Https });
                *contact = Contact::Made(from.network);
            }
            Err(failure @ Error::Unreachable { .. }) if matches!(*contact, Contact::Untried) => {
                *contact = Contact::Failed(failure.clone());
            }
            Err(_) => {}
        }
    }

    fn url(&self, scheme: Scheme, path: &str) -> Result<Url, Error> {
        format!("{}://{}/v2/{path}", scheme.as_str(), self.host).parse().map_err(|_| Error::Reference)
    }

    fn contact(&self) -> MutexGuard<'_, Contact> {
        self.contact.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A registry on loopback may speak either. No login is sent before it is known which.
fn plain_or_secure(send: impl Fn(Scheme) -> Result<Answer, Error>) -> Result<Answer, Error> {
    let plain = send(Scheme::Http);
    // A TLS server answers plain HTTP with a 400, or hangs up. Without a port, the two have their own.
    let may_be_secure = match &plain {
        Ok(answer) => answer.status() == StatusCode::BAD_REQUEST,
        Err(error) => matches!(error, Error::Dropped { .. } | Error::Unreachable { .. }),
    };
    if !may_be_secure {
        return plain;
    }
    match send(Scheme::Https) {
        Err(Error::NoTls { .. } | Error::Dropped { .. } | Error::Unreachable { .. }) => plain,
        secure => secure,
    }
}
