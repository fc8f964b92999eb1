//! Requests to one repository, with whichever credentials the registry takes.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use oci_client::RegistryOperation;
use oci_client::secrets::RegistryAuth;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode, Url};
use secrecy::ExposeSecret;

use super::credentials::{self, Credential};
use super::error::Error;
use super::limits;
use super::pull_secrets::PullSecrets;
use super::reference::Reference;
use super::registry::Registry;

const RETRY_PAUSE: Duration = Duration::from_millis(300);

pub struct Repository {
    registry: Arc<Registry>,
    image: Reference,
    /// They are tried before what the user has stored.
    pull_secrets: PullSecrets,
    /// What the registry last took. A token expires, and is then asked for again.
    auth: RegistryAuth,
}

impl Repository {
    pub fn new(registry: Arc<Registry>, image: Reference, pull_secrets: PullSecrets) -> Self {
        Self { registry, image, pull_secrets, auth: RegistryAuth::Anonymous }
    }

    /// `manifests/TAG`, `manifests/DIGEST` or `blobs/DIGEST`. A fault of the server gets one more try.
    pub fn get(&mut self, path: &str) -> Result<Response, Error> {
        match self.admitted(path) {
            Err(Error::Status { status: 500.., .. }) => {
                std::thread::sleep(RETRY_PAUSE);
                self.admitted(path)
            }
            result => result,
        }
    }

    fn admitted(&mut self, path: &str) -> Result<Response, Error> {
        let mut response = self.request(path)?;
        // A host that the registry redirects to may not ask for the registry's credentials.
        if response.status() == StatusCode::UNAUTHORIZED && self.registry.is_at(response.url()) {
            if !realms(&response).iter().all(|realm| self.registry.may_refer_to(realm)) {
                return Err(self.registry.unusable("it asks to sign in over plain HTTP"));
            }
            response = self.sign_in(path)?;
        }
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(self.registry.refusal(status.as_u16())),
        }
    }

    /// Tries each credential, and then none, as a stale login must not hide a public image.
    fn sign_in(&mut self, path: &str) -> Result<Response, Error> {
        let stored = credentials::stored(&self.image);
        let mut credentials = self.pull_secrets.matching(&self.image);
        credentials.extend(stored.iter().flatten().cloned());
        let basic =
            |it: &Credential| RegistryAuth::Basic(it.user.clone(), it.password.expose_secret().into());
        let mut not_found = None;
        for login in credentials.iter().map(basic).chain([RegistryAuth::Anonymous]) {
            match self.authenticate(login) {
                Err(Error::Denied { .. }) => continue,
                other => other?,
            }
            let response = self.request(path)?;
            match response.status() {
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {}
                // Some registries say this of what a user may not see.
                StatusCode::NOT_FOUND => not_found = Some(response),
                _ => return Ok(response),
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
        not_found.ok_or(Error::Denied { host: self.registry.name.clone(), tried })
    }

    fn authenticate(&mut self, login: RegistryAuth) -> Result<(), Error> {
        let client = self.registry.oci_client()?;
        let asked = client.auth(&self.image, &login, RegistryOperation::Pull);
        let token = self.registry.wait(limits::ANSWER_TIME, asked)?;
        self.auth =
            token.map_err(|error| self.registry.client_failed(error))?.map_or(login, RegistryAuth::Bearer);
        Ok(())
    }

    fn request(&self, path: &str) -> Result<Response, Error> {
        self.registry.get(&format!("{}/{path}", self.image.repository()), |request| match &self.auth {
            RegistryAuth::Bearer(token) => request.bearer_auth(token),
            RegistryAuth::Basic(user, password) => request.basic_auth(user, Some(password)),
            RegistryAuth::Anonymous => request,
        })
    }
}

/// The token services that a challenge names.
fn realms(response: &Response) -> Vec<Url> {
    let headers = response.headers().get_all(WWW_AUTHENTICATE).iter().flat_map(|value| value.to_str());
    let challenges = headers.flat_map(http_auth::ChallengeParser::new).flatten();
    challenges
        .filter(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
        .flat_map(|challenge| challenge.params)
        .filter(|(name, _)| name.eq_ignore_ascii_case("realm"))
        .flat_map(|(_, realm)| realm.to_unescaped().parse())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bearer_challenge_names_a_token_service() {
        let named = |header: &str| {
            let response = http::Response::builder().header(WWW_AUTHENTICATE, header).body("").unwrap();
            realms(&response.into()).iter().join(" ")
        };
        assert_eq!(named(r#"Bearer service="a,b",realm="http://auth.test/token""#), "http://auth.test/token");
        assert_eq!(named(r#"Basic realm="http://only.a.label.test""#), "");
    }
}
