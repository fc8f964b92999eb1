//! What a 401 asks for, and how to get it: the password itself, or a token from the service that it names.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::address::Target;
use super::client::{Answer, Client, Message};
use super::credentials::Credential;
use super::error::Error;
use super::limits::{self, Deadline};

pub enum Challenge {
    Basic,
    Bearer(TokenService),
}

pub struct TokenService {
    realm: Target,
    service: Option<String>,
    /// Separated by spaces.
    scopes: String,
}

/// The parameters of a Bearer challenge.
#[derive(Debug, PartialEq)]
struct Bearer {
    realm: String,
    service: Option<String>,
    scope: Option<String>,
}

/// A service may give either, or both.
#[derive(Default, Deserialize)]
struct Granted {
    token: Option<String>,
    access_token: Option<String>,
}

impl Challenge {
    /// That of a 401. One that names no scope gets the scope of pulling from `repository`.
    pub fn of(answer: &Answer, repository: &str, client: &Client, deadline: Deadline) -> Result<Self, Error> {
        let Some(Bearer { realm, service, scope }) = Bearer::among(answer.response.headers()) else {
            return Ok(Self::Basic);
        };
        let realm =
            answer.from.url.join(&realm).map_err(|_| client.unusable("its token service is no URL"))?;
        Ok(Self::Bearer(TokenService {
            realm: client.referral(&answer.from, realm, deadline)?,
            service,
            scopes: scope.unwrap_or_else(|| format!("repository:{repository}:pull")),
        }))
    }

    /// The `Authorization` that answers it. `None` if the credential, or the lack of one, will not do.
    pub fn authorization(
        &self,
        credential: Option<&Credential>,
        client: &Client,
        deadline: Deadline,
    ) -> Result<Option<HeaderValue>, Error> {
        match self {
            Self::Basic => Ok(credential.and_then(basic)),
            Self::Bearer(service) => service.token(credential, client, deadline),
        }
    }
}

impl Bearer {
    fn among(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter().flat_map(|value| value.to_str());
        let mut challenges = values.flat_map(http_auth::ChallengeParser::new).flatten();
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let (_, value) = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped()).filter(|value| !value.is_empty())
        };
        Some(Self { realm: parameter("realm")?, service: parameter("service"), scope: parameter("scope") })
    }
}

impl TokenService {
    fn token(
        &self,
        credential: Option<&Credential>,
        client: &Client,
        deadline: Deadline,
    ) -> Result<Option<HeaderValue>, Error> {
        let form = credential.filter(|it| it.user.is_none()).map(|identity| self.refresh_form(identity));
        let login = credential.and_then(basic);
        // The credential is for the service that the challenge names, and for no host behind it.
        let message_for = |url: &Url| {
            if url.origin() != self.realm.url.origin() {
                return Message::default();
            }
            Message {
                headers: login.iter().map(|it| (AUTHORIZATION, it.clone())).collect(),
                form: form.clone(),
            }
        };
        let target = if form.is_some() { self.realm.clone() } else { self.with_query() };
        let first = client.send(target, message_for(&self.realm.url), deadline)?;
        let answer = client.follow(first, message_for, deadline)?;
        tracing::debug!(
            "a token from {}: {}",
            answer.from.url.host_str().unwrap_or_default(),
            answer.status()
        );
        match answer.status().as_u16() {
            200 => {}
            408 | 429 => return Err(client.refusal(&answer)),
            // Not only 401: OAuth answers 400 to an identity token that has expired, and a service
            // without OAuth 404 or 405.
            400..500 => return Ok(None),
            _ => return Err(client.refusal(&answer)),
        }
        let body = client.body(answer, "the answer of its token service", limits::TOKEN_BYTES, deadline)?;
        let granted: Granted = serde_json::from_slice(&body).unwrap_or_default();
        let token = [granted.access_token, granted.token].into_iter().flatten().find(|it| !it.is_empty());
        match token.and_then(|token| secret_header("Bearer", &token)) {
            None => Err(client.unusable("its token service gives no token")),
            header => Ok(header),
        }
    }

    fn with_query(&self) -> Target {
        let mut target = self.realm.clone();
        let service = self.service.iter().map(|service| ("service", service.as_str()));
        let scopes = self.scopes.split_whitespace().map(|scope| ("scope", scope));
        target.url.query_pairs_mut().extend_pairs(service.chain(scopes));
        target
    }

    /// OAuth's refresh, by which Docker exchanges an identity token.
    fn refresh_form(&self, identity: &Credential) -> String {
        let fields = [
            ("grant_type", "refresh_token"),
            ("refresh_token", identity.secret.expose_secret()),
            ("client_id", "rbac-probe"),
            ("service", self.service.as_deref().unwrap_or_default()),
            ("scope", &self.scopes),
        ];
        form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
    }
}

/// `None` for an identity token, which is no password.
fn basic(credential: &Credential) -> Option<HeaderValue> {
    let login = format!("{}:{}", credential.user.as_ref()?, credential.secret.expose_secret());
    secret_header("Basic", &BASE64_STANDARD.encode(login))
}

fn secret_header(scheme: &str, secret: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bearer_challenge_names_a_token_service() {
        let named = |header: &str| {
            Bearer::among(&HeaderMap::from_iter([(WWW_AUTHENTICATE, header.parse().unwrap())]))
        };
        let expected =
            Bearer { realm: "http://auth.test/t".into(), service: Some("a,b".into()), scope: None };
        assert_eq!(named(r#"Bearer service="a,b",realm="http://auth.test/t",scope="""#), Some(expected));
        assert_eq!(named(r#"Basic realm="http://only.a.label.test""#), None);
    }
}
