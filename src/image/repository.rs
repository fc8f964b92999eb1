//! Requests to one repository, with whichever credentials the registry takes.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use oci_client::RegistryOperation;
use oci_client::secrets::RegistryAuth;
use reqwest::{Response, StatusCode};
use secrecy::ExposeSecret;

use super::challenge::TokenService;
use super::credentials::{self, Credential};
use super::error::Error;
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
            let service = TokenService::named_by(&response);
            if service.as_ref().is_some_and(|service| !self.registry.may_refer_to(&service.realm)) {
                return Err(self.registry.unusable("it asks to sign in over plain HTTP"));
            }
            response = self.sign_in(path, service.as_ref())?;
        }
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(self.registry.refusal(status.as_u16())),
        }
    }

    /// Tries each credential, and then none, as a stale login must not hide a public image.
    fn sign_in(&mut self, path: &str, service: Option<&TokenService>) -> Result<Response, Error> {
        let stored = credentials::stored(&self.image);
        let mut credentials = self.pull_secrets.matching(&self.image);
        credentials.extend(stored.iter().flatten().cloned());
        let mut not_found = None;
        for credential in credentials.iter().map(Some).chain([None]) {
            self.auth = match self.authenticate(credential, service) {
                Err(Error::Denied { .. }) => continue,
                auth => auth?,
            };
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

    fn authenticate(
        &self,
        credential: Option<&Credential>,
        service: Option<&TokenService>,
    ) -> Result<RegistryAuth, Error> {
        let login = match credential {
            None => RegistryAuth::Anonymous,
            Some(Credential { user: Some(user), secret, .. }) => {
                RegistryAuth::Basic(user.clone(), secret.expose_secret().into())
            }
            Some(Credential { user: None, secret, .. }) => {
                let service = service.ok_or_else(|| self.registry.refusal(401))?;
                let token =
                    service.exchange(&self.registry, self.image.repository(), secret.expose_secret())?;
                return Ok(RegistryAuth::Bearer(token));
            }
        };
        let client = self.registry.oci_client()?;
        let token = self.registry.wait(client.auth(&self.image, &login, RegistryOperation::Pull))?;
        Ok(token.map_err(|error| self.registry.client_failed(error))?.map_or(login, RegistryAuth::Bearer))
    }

    fn request(&self, path: &str) -> Result<Response, Error> {
        self.registry.get(&format!("{}/{path}", self.image.repository()), |request| match &self.auth {
            RegistryAuth::Bearer(token) => request.bearer_auth(token),
            RegistryAuth::Basic(user, password) => request.basic_auth(user, Some(password)),
            RegistryAuth::Anonymous => request,
        })
    }
}
