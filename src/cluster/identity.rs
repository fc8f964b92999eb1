//! Who the caller is, and by which method it may ask about a subject.

use std::sync::LazyLock;

use http::StatusCode;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::client::{Call, Caller, Cluster};
use super::error::ApiError;
use super::review::Reviewer;
use crate::model::{Access, AllowedBy, Blocker, Failure, Method, Resource, Scope, Subject, Verdict};

static NAMED_USER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"User "([^"]+)"|to ServiceAccount "([^"/]+)/([^"]+)""#).expect("the pattern is valid")
});

const GATEWAY: &str = "something on the way drops or replaces impersonation";

/// A way to ask about one subject.
#[derive(Clone)]
pub struct Chosen {
    pub method: Method,
    /// Something other than RBAC allows the subject everything.
    pub allows_everything: bool,
    /// Why impersonation was not used, although the caller may use it.
    pub misdirected: Option<String>,
}

/// What came of trying a method.
enum Trial {
    /// With the verdict on the canary.
    Works(Verdict),
    Refused(String),
    /// It gets answers, but they are not known to be about the subject.
    Misdirected(String),
}

#[derive(Deserialize)]
struct SelfSubjectReview {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    user_info: UserInfo,
}

#[derive(Deserialize)]
struct UserInfo {
    username: String,
    #[serde(default)]
    groups: Vec<String>,
}

/// Nothing serves this, so only a wildcard or an authorizer that allows everything says yes.
fn canary() -> Access {
    Access::new("rbac-probe-canary", Resource::new("rbac-probe.invalid", "canaries"))
}

impl Cluster {
    /// `None` when the server is too old to say, and nothing else gives it away.
    pub async fn caller(&self) -> Result<Option<&Subject>, ApiError> {
        Ok(self.caller_in_full().await?.map(|caller| &caller.subject))
    }

    async fn caller_in_full(&self) -> Result<Option<&Caller>, ApiError> {
        self.caller.get_or_try_init(|| self.identify_caller()).await.map(Option::as_ref)
    }

    async fn identify_caller(&self) -> Result<Option<Caller>, ApiError> {
        match (self.who_am_i(None).await?, &self.transport.acting_as) {
            (Some(caller), Some(wanted)) if caller.subject.username() != wanted.username() => {
                Err(ApiError::Transport(format!(
                    "--as names {wanted}, but the server answers for {}: {GATEWAY}. Name the subject with --sa or --subject-user",
                    caller.subject
                )))
            }
            (Some(caller), _) if caller.groups.is_some() => Ok(Some(caller)),
            (_, Some(wanted)) => Ok(Some(Caller { subject: wanted.clone(), groups: None })),
            (caller, None) => Ok(caller),
        }
    }

    /// Who the server takes a request for that impersonates this subject, or nobody.
    async fn who_am_i(&self, impersonate: Option<&Subject>) -> Result<Option<Caller>, ApiError> {
        let by_name = |text: &str| named_in(text).map(|subject| Caller { subject, groups: None });
        for version in ["v1", "v1beta1"] {
            let body = json!({"apiVersion": format!("authentication.k8s.io/{version}"), "kind": "SelfSubjectReview"});
            let call =
                Call::post(&format!("/apis/authentication.k8s.io/{version}/selfsubjectreviews"), &body);
            match self.json::<SelfSubjectReview>(Call { impersonate, ..call }).await {
                Ok(SelfSubjectReview { status: Status { user_info: UserInfo { username, groups } } }) => {
                    let subject = Subject::with_groups(&username, groups.clone());
                    return Ok(Some(Caller { subject, groups: Some(groups.into_iter().collect()) }));
                }
                Err(error) if error.is(StatusCode::NOT_FOUND) => {}
                // An older server authorizes the path before it finds it absent, and names who asked.
                Err(error) if error.is_forbidden() => return Ok(by_name(&error.to_string())),
                Err(error) => return Err(error),
            }
        }
        // Whoever got past that holds a wildcard, and RBAC's reason names the binding's subject.
        let nobody = Subject::from_username("");
        let method = if impersonate.is_some() { Method::Impersonate } else { Method::Caller };
        let reviewer = Reviewer { cluster: self, subject: impersonate.unwrap_or(&nobody), method };
        Ok(by_name(reviewer.try_access(&canary(), &Scope::Cluster, None).await?.reason()))
    }

    /// The first of these methods that gets answers about this very subject. `is_caller` says that the
    /// subject was taken from the caller.
    pub async fn choose_method(
        &self,
        subject: &Subject,
        methods: &[Method],
        is_caller: bool,
    ) -> Result<Chosen, Failure> {
        let (mut refusals, mut misdirected) = (Vec::new(), None);
        for &method in methods {
            let reviewer = Reviewer { cluster: self, subject, method };
            match self.try_method(reviewer, is_caller).await {
                Ok(Trial::Works(verdict)) => {
                    let is_superuser = subject.groups().iter().any(|group| group == "system:masters");
                    let allows_everything =
                        matches!(verdict, Verdict::Allowed(AllowedBy::Other, _)) && !is_superuser;
                    return Ok(Chosen { method, allows_everything, misdirected });
                }
                Ok(Trial::Refused(cause)) => refusals.push(format!("{method}: {cause}")),
                Ok(Trial::Misdirected(cause)) => {
                    refusals.push(format!("{method}: {cause}"));
                    misdirected = Some(cause);
                }
                Err(error) if error.is_forbidden() => refusals.push(format!("{method}: {error}")),
                Err(error) => return Err(Failure::new(Blocker::Unanswered, error.to_string())),
            }
        }
        let grant = smallest_grant(subject, if misdirected.is_some() { &[Method::Sar] } else { methods });
        let message =
            format!("the caller may not ask about {subject}.\n  {}\n{grant}", refusals.join("\n  "));
        Err(Failure::new(Blocker::NotPermitted, message))
    }

    async fn try_method(&self, reviewer: Reviewer<'_>, is_caller: bool) -> Result<Trial, ApiError> {
        let Reviewer { subject, method, .. } = reviewer;
        let refusal = match method {
            Method::Impersonate if self.transport.is_caller_replaced => {
                self.impersonation_refusal(subject).await?
            }
            Method::Caller if !is_caller => self.difference_from_caller(subject).await?,
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Ok(Trial::Refused(refusal));
        }
        let canary = canary();
        let answer = reviewer.try_access(&canary, &Scope::Cluster, None);
        if method != Method::Impersonate {
            return answer.await.map(Trial::Works);
        }
        // A review does not say whom it answered for, so that is asked once beside it.
        let (answer, identity) = tokio::join!(answer, self.who_am_i(Some(subject)));
        let verdict = answer?;
        Ok(match identity? {
            None => Trial::Misdirected("the server does not say whom it answers for".into()),
            identity => match difference(identity.as_ref(), subject) {
                None => Trial::Works(verdict),
                Some(who) => Trial::Misdirected(format!("the server answers for {who}: {GATEWAY}")),
            },
        })
    }

    async fn difference_from_caller(&self, subject: &Subject) -> Result<Option<String>, ApiError> {
        let caller = self.caller_in_full().await?;
        let who = difference(caller, subject).or_else(|| {
            // An older server does not say a caller's groups, and only an account's are known without that.
            let is_sure =
                caller?.groups.is_some() || subject.namespace().is_some() && caller?.subject == *subject;
            (!is_sure).then(|| format!("{subject}, but may have other groups"))
        });
        Ok(who.map(|who| format!("the caller is {who}")))
    }

    /// Impersonation does not chain. Sending the subject in place of `--as` uses the rights of the
    /// credentials, so the right of the `--as` user is asked for first.
    async fn impersonation_refusal(&self, subject: &Subject) -> Result<Option<String>, ApiError> {
        let reviewer = Reviewer { cluster: self, subject, method: Method::Caller };
        for (access, scope) in impersonation(subject) {
            if !reviewer.try_access(&access, &scope, None).await?.is_allowed() {
                return Ok(Some(format!("the user of --as may not {access} {scope}")));
            }
        }
        Ok(None)
    }
}

/// Who somebody is, in words, if that is not exactly the subject.
fn difference(known: Option<&Caller>, subject: &Subject) -> Option<String> {
    let Some(known) = known else { return Some("somebody whom the server does not name".into()) };
    if known.subject.username() != subject.username() {
        return Some(format!("{}, not {subject}", known.subject));
    }
    match &known.groups {
        Some(groups) if *groups != subject.groups().into_iter().collect() => {
            Some(format!("{subject} with other groups"))
        }
        _ => None,
    }
}

fn named_in(text: &str) -> Option<Subject> {
    let found = NAMED_USER.captures(text)?;
    match found.get(1) {
        Some(user) => Some(Subject::from_username(user.as_str())),
        None => Subject::service_account(&found[3], &found[2]).ok(),
    }
}

fn impersonation(subject: &Subject) -> Vec<(Access, Scope)> {
    let of = |plural, name: &str| Access::new("impersonate", Resource::new("", plural).named(name));
    match subject {
        Subject::ServiceAccount { namespace, name } => {
            vec![(of("serviceaccounts", name), Scope::from_namespace(namespace))]
        }
        Subject::User { name, groups } => (std::iter::once(of("users", name))
            .chain(groups.iter().map(|group| of("groups", group))))
        .map(|access| (access, Scope::Cluster))
        .collect(),
    }
}

fn smallest_grant(subject: &Subject, methods: &[Method]) -> String {
    let rule = |access: &Access| format!("\n  - {}", crate::model::PolicyRule::from(access));
    if methods.contains(&Method::Impersonate) {
        let role =
            subject.namespace().map_or("a ClusterRole".into(), |namespace| format!("a Role in {namespace}"));
        let rules: String = impersonation(subject).iter().map(|(access, _)| rule(access)).collect();
        format!("The smallest grant that the caller needs is {role} with:{rules}")
    } else if methods.contains(&Method::Sar) {
        let review = Access::new("create", Resource::new("authorization.k8s.io", "subjectaccessreviews"));
        format!("The smallest grant that the caller needs is a ClusterRole with:{}", rule(&review))
    } else {
        "Run it with that account's own credentials, or leave out --method self.".into()
    }
}
