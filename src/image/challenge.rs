//! What a registry's 401 asks for, and the exchange of an identity token, which the OCI client lacks.

use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;

use super::error::Error;
use super::limits;
use super::registry::Registry;

/// Where a registry sends its clients for a token.
pub struct TokenService {
    pub realm: Url,
    service: String,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
}

impl TokenService {
    /// `None` if the registry asks for the password itself.
    pub fn named_by(response: &Response) -> Option<Self> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter().flat_map(|value| value.to_str());
        let mut challenges = headers.flat_map(http_auth::ChallengeParser::new).flatten();
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let (_, value) = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        Some(Self {
            realm: parameter("realm")?.parse().ok()?,
            service: parameter("service").unwrap_or_default(),
        })
    }

    /// OAuth's refresh, which gives a token for pulling from one repository.
    pub fn exchange(&self, registry: &Registry, repository: &str, identity: &str) -> Result<String, Error> {
        let form = [
            ("grant_type", "refresh_token"),
            ("refresh_token", identity),
            ("client_id", "rbac-probe"),
            ("service", &self.service),
            ("scope", &format!("repository:{repository}:pull")),
        ];
        let mut response = registry.post(&self.realm, &form)?;
        match response.status() {
            StatusCode::OK => {}
            // OAuth's answer to a token that has expired.
            StatusCode::BAD_REQUEST => return Err(registry.refusal(401)),
            status => return Err(registry.refusal(status.as_u16())),
        }
        let mut body = Vec::new();
        while let Some(chunk) = registry.chunk(&mut response)? {
            body.extend(chunk);
            if body.len() as u64 > limits::DOCUMENT_BYTES {
                return Err(limits::too_large("its token", limits::DOCUMENT_BYTES));
            }
        }
        let granted: Granted = serde_json::from_slice(&body)
            .map_err(|_| registry.unusable("its token service gives no token"))?;
        Ok(granted.access_token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bearer_challenge_names_a_token_service() {
        let named = |header: &str| {
            let response = http::Response::builder().header(WWW_AUTHENTICATE, header).body("").unwrap();
            TokenService::named_by(&response.into()).map(|it| format!("{} {}", it.realm, it.service))
        };
        assert_eq!(
            named(r#"Bearer service="a,b",realm="http://auth.test/t""#).unwrap(),
            "http://auth.test/t a,b"
        );
        assert_eq!(named(r#"Basic realm="http://only.a.label.test""#), None);
    }
}
