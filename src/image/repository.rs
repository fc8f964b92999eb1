//! Requests to one repository, with whichever credentials the registry takes.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, RANGE};
use reqwest::{StatusCode, Url};

use super::challenge::Challenge;
use super::client::{Answer, Message};
use super::credentials;
use super::error::Error;
use super::limits::Deadline;
use super::manifest::MEDIA_TYPES;
use super::mirror::Location;
use super::pull_secrets::PullSecrets;
use super::registry::Registry;

/// How many hosts may ask one request to sign in: the registry, and those that it redirects to.
const MAX_CHALLENGES: usize = 3;

pub struct Repository {
    pub registry: Arc<Registry>,
    location: Location,
    /// They are tried before what the user has stored.
    pull_secrets: PullSecrets,
    deadline: Deadline,
    /// By origin, the answer to its last challenge, which goes to no other. A token expires, and is
    /// then asked for again.
    authorizations: HashMap<String, HeaderValue>,
}

/// What is asked for.
#[derive(Clone, Copy)]
struct Part<'a> {
    path: &'a str,
    offset: u64,
}

impl Repository {
    pub fn new(
        registry: Arc<Registry>,
        location: Location,
        pull_secrets: PullSecrets,
        deadline: Deadline,
    ) -> Self {
        Self { registry, location, pull_secrets, deadline, authorizations: HashMap::new() }
    }

    /// One try for `manifests/TAG`, `manifests/DIGEST` or `blobs/DIGEST`. The answer is the part from
    /// `offset` on, or else the whole.
    pub fn get(&mut self, path: &str, offset: u64) -> Result<Answer, Error> {
        let part = Part { path, offset };
        let mut answer = self.request(part)?;
        let mut challengers = Vec::new();
        while answer.status() == StatusCode::UNAUTHORIZED
            && challengers.len() < MAX_CHALLENGES
            && !challengers.contains(&origin(&answer.from.url))
        {
            challengers.push(origin(&answer.from.url));
            answer = self.sign_in(part, answer)?;
        }
        match answer.status() {
            StatusCode::OK => Ok(answer),
            StatusCode::PARTIAL_CONTENT if offset > 0 => Ok(answer),
            _ => Err(self.registry.client.refusal(&answer)),
        }
    }

    /// Tries each credential, and then none, as a stale login must not hide a public image.
    fn sign_in(&mut self, part: Part, refusal: Answer) -> Result<Answer, Error> {
        let (image, challenger) = (&self.location.image, origin(&refusal.from.url));
        let challenge = Challenge::of(&refusal, image.repository(), &self.registry.client, self.deadline)?;
        // A host that the registry redirects to gets no login: not the registry's, and not its own,
        // which the registry could otherwise have used on any path there.
        if !self.registry.is_at(&refusal.from.url) {
            return match challenge.authorization(None, &self.registry.client, self.deadline)? {
                Some(authorization) => self.request_with(part, &challenger, authorization),
                None => Ok(refusal),
            };
        }
        let stored = credentials::stored(image);
        let mut credentials = self.pull_secrets.matching(image);
        credentials.extend(stored.iter().flatten().cloned());
        let mut not_found = None;
        for credential in credentials.iter().map(Some).chain([None]) {
            let authorization = challenge.authorization(credential, &self.registry.client, self.deadline)?;
            let Some(authorization) = authorization else { continue };
            let answer = self.request_with(part, &challenger, authorization)?;
            match answer.status() {
                StatusCode::UNAUTHORIZED if origin(&answer.from.url) != challenger => return Ok(answer),
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {}
                // Some registries say this of what a user may not see.
                StatusCode::NOT_FOUND => not_found = Some(answer),
                _ => return Ok(answer),
            }
        }
        let origins = credentials.iter().map(|credential| &credential.origin).unique().join(" and ");
        let mut tried = if origins.is_empty() {
            "without credentials".into()
        } else {
            format!("with the credentials in {origins}")
        };
        if let Some(cause) = self.pull_secrets.trouble.clone().or(stored.err()) {
            tried += &format!(" ({cause})");
        }
        not_found.ok_or(Error::Denied { host: self.location.image.registry().into(), tried })
    }

    fn request_with(
        &mut self,
        part: Part,
        origin: &str,
        authorization: HeaderValue,
    ) -> Result<Answer, Error> {
        self.authorizations.insert(origin.into(), authorization);
        self.request(part)
    }

    fn request(&self, part: Part) -> Result<Answer, Error> {
        let mut path = format!("{}/{}", self.location.image.repository(), part.path);
        if let Some(upstream) = &self.location.upstream {
            path += "?ns=";
            path.extend(form_urlencoded::byte_serialize(upstream.as_bytes()));
        }
        let header = |text: String| HeaderValue::try_from(text).expect("it is ASCII");
        let mut common = HeaderMap::from_iter([(ACCEPT, header(MEDIA_TYPES.join(", ")))]);
        if part.offset > 0 {
            common.insert(RANGE, header(format!("bytes={}-", part.offset)));
        }
        let message_for = |url: &Url| {
            let mut headers = common.clone();
            if let Some(authorization) = self.authorizations.get(&origin(url)) {
                headers.insert(AUTHORIZATION, authorization.clone());
            }
            Message { headers, form: None }
        };
        self.registry.get(&path, message_for, self.deadline)
    }
}

/// The scheme, host and port.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
