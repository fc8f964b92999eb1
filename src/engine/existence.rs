//! What no access review looks at: whether the account, its token and the namespaces exist.

use itertools::Itertools;

use crate::cluster::ApiError;
use crate::gather::Credentials;
use crate::manifests::{Kind, Object};
use crate::model::text::{list, suggestion};
use crate::model::{
    Assessment, Blocker, Check, Failure, Finding, FindingCode, Labels, Level, Method, Scope, Severity,
    Subject,
};
use crate::snapshot::Snapshot;
use crate::workload::Token;

type AccountRead = Result<Option<Object>, ApiError>;

pub struct Existing {
    account: AccountRead,
    absent_namespaces: Vec<String>,
}

/// Apart from [`verify`], so that it can go out beside the reviews.
pub async fn read(snapshot: &Snapshot<'_>, subject: &Subject, scopes: &[Scope]) -> Existing {
    let names = scopes.iter().filter_map(Scope::namespace).collect_vec();
    let (account, absent_namespaces) =
        tokio::join!(read_account(snapshot, subject), snapshot.absent_namespaces(&names));
    Existing { account, absent_namespaces }
}

async fn read_account(snapshot: &Snapshot<'_>, subject: &Subject) -> AccountRead {
    match subject {
        Subject::ServiceAccount { namespace, name } => {
            snapshot.get(Kind::ServiceAccount, namespace, name).await
        }
        Subject::User { .. } => Ok(None),
    }
}

/// Adds the findings and notes, and returns the account's labels.
pub async fn verify(
    snapshot: &Snapshot<'_>,
    assessment: &mut Assessment,
    existing: Existing,
    credentials: Option<Credentials>,
) -> Option<Labels> {
    namespaces(snapshot, assessment, existing.absent_namespaces);
    let account = account(snapshot, assessment, existing.account).await;
    if let Some(mut finding) =
        credentials.and_then(|credentials| missing_token(credentials, account.as_ref()))
    {
        let log_shows_it =
            assessment.findings.extract_if(.., |it| it.code == FindingCode::NoToken).count() > 0;
        // A workload that is not known to need anything may well do without a token.
        match assessment.checks.iter().map(|check| check.level).max() {
            Some(Level::Required) => assessment.findings.push(finding),
            _ if log_shows_it => assessment.findings.push(finding),
            Some(Level::Optional) => {
                finding.severity = Severity::Warning;
                assessment.findings.push(finding);
            }
            _ => {}
        }
    }
    account.map(|account| account.labels)
}

fn missing_token(credentials: Credentials, account: Option<&Object>) -> Option<Finding> {
    let setter = match (credentials.token, account) {
        (Token::Absent, _) => "The pod".to_owned(),
        (Token::UpToAccount, Some(account)) if account.body["automountServiceAccountToken"] == false => {
            account.to_string()
        }
        _ => return None,
    };
    let cause = format!("{setter} sets automountServiceAccountToken: false, and no volume holds the token");
    if credentials.has_kubeconfig {
        let message = format!(
            "{cause}. The operator acts as the user of its own kubeconfig, whom this run did not check: name that user with --subject-user."
        );
        return Some(Finding { severity: Severity::Warning, ..Finding::new(FindingCode::NoToken, message) });
    }
    let message = format!(
        "{cause}, so the operator cannot authenticate and no grant will help. Set it to true in the pod's spec."
    );
    Some(Finding::new(FindingCode::NoToken, message))
}

async fn account(snapshot: &Snapshot<'_>, assessment: &mut Assessment, read: AccountRead) -> Option<Object> {
    let Subject::ServiceAccount { namespace, name } = assessment.profile.subject.clone() else { return None };
    match read {
        Ok(Some(account)) => return Some(account),
        Ok(None) if name == "default" && snapshot.cluster.is_none() => {}
        Ok(None) if snapshot.cluster.is_none() && has_only_rbac(snapshot) => {
            assessment.notes.push(format!(
                "Assumed to exist, as the input has only RBAC: ServiceAccount {namespace}/{name}."
            ));
        }
        Ok(None) => {
            let others = snapshot.list(Kind::ServiceAccount, &namespace).await.unwrap_or_default();
            let hint = suggestion(&name, others.iter().map(|account| account.name.as_str()));
            let absent = if snapshot.manifests.is_empty() {
                "does not exist"
            } else {
                "will not exist once the manifests are applied"
            };
            let end = if hint.is_empty() { "." } else { "" };
            let message = format!(
                "ServiceAccount {namespace}/{name} {absent}, so no pod can run as it, whatever it is granted{hint}{end}"
            );
            assessment.findings.insert(0, Finding::new(FindingCode::MissingServiceAccount, message));
        }
        // The server has just authenticated it.
        Err(error) if error.is_forbidden() && assessment.method == Some(Method::Caller) => {}
        Err(error) if error.is_forbidden() => {
            assessment
                .notes
                .push("That the ServiceAccount exists is unverified: the caller may not get it.".into());
        }
        Err(error) => {
            let message = format!("Could not tell whether the ServiceAccount exists: {error}.");
            assessment.failure.get_or_insert(Failure::new(Blocker::Unanswered, message));
        }
    }
    None
}

fn has_only_rbac(snapshot: &Snapshot) -> bool {
    let mut others = Kind::WORKLOADS.into_iter().chain([Kind::ServiceAccount, Kind::Namespace, Kind::Pod]);
    !others.any(|kind| snapshot.manifests.has(kind))
}

fn namespaces(snapshot: &Snapshot, assessment: &mut Assessment, mut missing: Vec<String>) {
    // The own namespace is a column in any case, and a missing account says that it is missing.
    let own = assessment.profile.own.as_str();
    let is_needed_there =
        |check: &Check| check.level != Level::Context && check.scope.namespace() == Some(own);
    missing.retain(|name| name != own || assessment.checks.iter().any(is_needed_there));
    let names = list(missing.iter().map(|name| format!("{name:?}")), 5);
    match (missing.len(), snapshot.cluster) {
        (0, _) => {}
        (_, None) => assessment
            .notes
            .push(format!("Assumed to exist, as the input has no Namespace for them: {names}.")),
        (count, Some(_)) => {
            let subject = if count == 1 {
                format!("The namespace {names} does")
            } else {
                format!("The namespaces {names} do")
            };
            let message = format!("{subject} not exist, so nothing can be created or granted there.");
            assessment.findings.push(Finding::new(FindingCode::MissingNamespace, message));
        }
    }
}
