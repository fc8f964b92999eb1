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
        self.caller.get_or_try_init(|| self.who_am_i()).await.map(Option::as_ref)
    }

    async fn who_am_i(&self) -> Result<Option<Caller>, ApiError> {
        for version in ["v1", "v1beta1"] {
            let body = json!({"apiVersion": format!("authentication.k8s.io/{version}"), "kind": "SelfSubjectReview"});
            let path = format!("/apis/authentication.k8s.io/{version}/selfsubjectreviews");
            let name = match self.json::<SelfSubjectReview>(Call::post(&path, &body)).await {
                Ok(SelfSubjectReview { status: Status { user_info: UserInfo { username, groups } } }) => {
                    let subject = Subject::with_groups(&username, groups.clone());
                    return Ok(Some(Caller { subject, groups: Some(groups.into_iter().collect()) }));
                }
                Err(error) if error.is(StatusCode::NOT_FOUND) => continue,
                // An older server authorizes the path before it finds it absent, and names who asked.
                Err(error) if error.is_forbidden() => named_in(&error.to_string()),
                Err(error) => return Err(error),
            };
            let subject = self.transport.acting_as.clone().or(name);
            return Ok(subject.map(|subject| Caller { subject, groups: None }));
        }
        // Whoever got past that holds a wildcard, and RBAC's reason names the binding's subject.
        let nobody = Subject::from_username("");
        let reviewer = Reviewer { cluster: self, subject: &nobody, method: Method::Caller };
        let name = named_in(reviewer.try_access(&canary(), &Scope::Cluster, None).await?.reason());
        Ok(self.transport.acting_as.clone().or(name).map(|subject| Caller { subject, groups: None }))
    }

    /// The first of these methods that works, and whether the subject is allowed everything by
    /// something other than RBAC. `is_caller` says that the subject was taken from the caller.
    pub async fn reviewer<'a>(
        &'a self,
        subject: &'a Subject,
        methods: &[Method],
        is_caller: bool,
    ) -> Result<(Reviewer<'a>, bool), Failure> {
        let unanswered = |error: ApiError| Failure::new(Blocker::Unanswered, error.to_string());
        let mut refusals = Vec::new();
        for &method in methods {
            let reviewer = Reviewer { cluster: self, subject, method };
            let refusal = match method {
                Method::Impersonate if self.transport.is_caller_replaced => {
                    self.impersonation_refusal(subject).await
                }
                Method::Caller if !is_caller => self.difference_from_caller(subject).await,
                _ => Ok(None),
            };
            if let Some(refusal) = refusal.map_err(unanswered)? {
                refusals.push(format!("{method}: {refusal}"));
                continue;
            }
            match reviewer.try_access(&canary(), &Scope::Cluster, None).await {
                Ok(verdict) => {
                    let is_superuser = subject.groups().iter().any(|group| group == "system:masters");
                    let is_unconditional = matches!(verdict, Verdict::Allowed(AllowedBy::Other, _));
                    return Ok((reviewer, is_unconditional && !is_superuser));
                }
                Err(error) if error.is_forbidden() => refusals.push(format!("{method}: {error}")),
                Err(error) => return Err(unanswered(error)),
            }
        }
        let message = format!(
            "the caller may not ask about {subject}.\n  {}\n{}",
            refusals.join("\n  "),
            smallest_grant(subject, methods)
        );
        Err(Failure::new(Blocker::NotPermitted, message))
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

    async fn difference_from_caller(&self, subject: &Subject) -> Result<Option<String>, ApiError> {
        let Some(caller) = self.caller_in_full().await? else {
            return Ok(Some("the server does not say who the caller is".into()));
        };
        let has_same_groups = match &caller.groups {
            Some(groups) => *groups == subject.groups().into_iter().collect(),
            None => subject.namespace().is_some() && caller.subject == *subject,
        };
        Ok(if caller.subject.username() == subject.username() {
            (!has_same_groups).then(|| "the caller has that name, but other groups".into())
        } else {
            Some(format!("the caller is {}, not {subject}", caller.subject))
        })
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
