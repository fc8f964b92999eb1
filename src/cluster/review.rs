//! Access reviews and rules reviews, for one subject by one method.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use k8s_openapi::api::authorization::v1::{
    NonResourceAttributes, ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
    SelfSubjectRulesReview, SelfSubjectRulesReviewSpec, SubjectAccessReview, SubjectAccessReviewSpec,
};
use serde::Deserialize;

use super::client::{Call, Cluster};
use super::error::ApiError;
use crate::model::{Access, AllowedBy, Method, PolicyRule, Scope, Subject, Target, Verdict};

const OWN_ACCESS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const ANY_ACCESS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const OWN_RULES: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
/// A rules review needs a namespace. One that cannot exist gets the cluster-wide rules alone.
const NO_NAMESPACE: &str = "rbac-probe:cluster-scope";

#[derive(Clone, Copy)]
pub struct Reviewer<'a> {
    pub cluster: &'a Cluster,
    pub subject: &'a Subject,
    pub method: Method,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RulesReview {
    /// Sorted.
    pub rules: Vec<PolicyRule>,
    /// Otherwise an authorizer could not list its rules, and these prove neither yes nor no.
    pub is_complete: bool,
    /// It names the bound roles that do not exist.
    pub error: String,
}

#[derive(Deserialize)]
struct Answer<T> {
    status: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessStatus {
    allowed: bool,
    #[serde(default)]
    denied: bool,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    evaluation_error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RulesStatus {
    resource_rules: Option<Vec<PolicyRule>>,
    non_resource_rules: Option<Vec<PolicyRule>>,
    incomplete: bool,
    #[serde(default)]
    evaluation_error: String,
}

impl<'a> Reviewer<'a> {
    /// `version` matters only to a webhook authorizer, which otherwise sees `*`.
    pub async fn access(&self, access: &Access, scope: &Scope, version: Option<&str>) -> Verdict {
        let verdict = self.try_access(access, scope, version).await;
        self.cluster.control.progress.answered.fetch_add(1, Relaxed);
        verdict.unwrap_or_else(|error| Verdict::Unknown(error.to_string().into()))
    }

    pub(super) async fn try_access(
        &self,
        access: &Access,
        scope: &Scope,
        version: Option<&str>,
    ) -> Result<Verdict, ApiError> {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let verb = given(&access.verb);
        let (resource_attributes, non_resource_attributes) = match &access.target {
            Target::Url(path) => (None, Some(NonResourceAttributes { verb, path: given(path) })),
            Target::Resource(resource) => {
                let attributes = ResourceAttributes {
                    verb,
                    group: given(&resource.group),
                    version: version.map(Into::into),
                    resource: given(&resource.plural),
                    subresource: given(&resource.subresource),
                    name: given(&resource.name),
                    namespace: scope.namespace().map(Into::into),
                    ..Default::default()
                };
                (Some(attributes), None)
            }
        };
        let call = if self.method == Method::Sar {
            let (user, groups) = (Some(self.subject.username()), Some(self.subject.groups()));
            let spec = SubjectAccessReviewSpec {
                user,
                groups,
                resource_attributes,
                non_resource_attributes,
                ..Default::default()
            };
            Call::post(ANY_ACCESS, &SubjectAccessReview { spec, ..Default::default() })
        } else {
            let spec = SelfSubjectAccessReviewSpec { resource_attributes, non_resource_attributes };
            Call::post(OWN_ACCESS, &SelfSubjectAccessReview { spec, ..Default::default() })
        };
        let answer: Answer<AccessStatus> =
            self.cluster.json(Call { impersonate: self.impersonated(), ..call }).await?;
        Ok(answer.status.into())
    }

    /// Whether requests can be sent as the subject, which rules reviews and dry runs need.
    pub fn acts_as_subject(&self) -> bool {
        self.method != Method::Sar
    }

    /// `None` when the method has no rules review, or the review failed.
    pub async fn rules(&self, scope: &Scope) -> Option<RulesReview> {
        if !self.acts_as_subject() {
            return None;
        }
        let spec =
            SelfSubjectRulesReviewSpec { namespace: Some(scope.namespace().unwrap_or(NO_NAMESPACE).into()) };
        let call = Call::post(OWN_RULES, &SelfSubjectRulesReview { spec, ..Default::default() });
        let answer =
            self.cluster.json::<Answer<RulesStatus>>(Call { impersonate: self.impersonated(), ..call }).await;
        self.cluster.control.progress.answered.fetch_add(1, Relaxed);
        let status = answer.ok()?.status;
        let mut rules: Vec<PolicyRule> =
            [status.resource_rules, status.non_resource_rules].into_iter().flatten().flatten().collect();
        // Their order varies, and equal lists are shared.
        rules.sort();
        rules.dedup();
        Some(RulesReview { rules, is_complete: !status.incomplete, error: status.evaluation_error })
    }

    pub(super) fn impersonated(&self) -> Option<&'a Subject> {
        (self.method == Method::Impersonate).then_some(self.subject)
    }
}

impl From<AccessStatus> for Verdict {
    /// An evaluation error can accompany a yes. Beside a no, the real request would get a 500.
    fn from(status: AccessStatus) -> Self {
        let reason: Arc<str> = Arc::from(status.reason);
        match (status.allowed, status.denied, status.evaluation_error.as_str()) {
            // A review does not say which authorizer answered, but RBAC signs its reasons.
            (true, ..) if reason.starts_with("RBAC:") => Self::Allowed(AllowedBy::Rbac, reason),
            (true, ..) => Self::Allowed(AllowedBy::Other, reason),
            (false, true, "") => Self::Denied(reason),
            (false, false, "") => Self::Forbidden(reason),
            (false, _, error) => Self::Unknown(format!("an authorizer failed: {error}").into()),
        }
    }
}
