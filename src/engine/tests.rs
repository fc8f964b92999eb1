//! Each test checks the account `ops:widgets` against manifests, with no cluster.

use futures::executor::block_on;
use serde_json::{Value, json};

use super::{How, check};
use crate::gather::{Credentials, Gathered, SubjectNeeds};
use crate::manifests::Manifests;
use crate::model::Blocker::*;
use crate::model::{
    Basis, CauseCode, FindingCode, Need, NeedScope, Omission, OmissionKind, Outcome, Provenance, Report,
    SourceKind, Watching,
};
use crate::rbac::fixtures::*;
use crate::snapshot::Snapshot;
use crate::sources::WhatIf;
use crate::workload::Token;

fn account(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": "widgets"}})
}

/// The account, which may list Pods in its own namespace.
fn install() -> Vec<Value> {
    vec![account("ops"), role("ops/r", "list pods"), binding("ops", "ops/r")]
}

fn stated() -> Provenance {
    Provenance::new(SourceKind::Probe, "test", Basis::Stated)
}

fn inferred() -> Provenance {
    Provenance::new(SourceKind::Inference, "inferred", Basis::Inferred).optional()
}

/// Each is needed in the one namespace that is watched, which is the account's own.
fn needing(needs: &[(&str, Provenance)]) -> SubjectNeeds {
    let need = |(text, provenance): &(&str, Provenance)| {
        Need::new((&access(text)).into(), NeedScope::Watched, provenance.clone())
    };
    SubjectNeeds {
        needs: needs.iter().map(need).collect(),
        watching: Watching::Listed(vec!["ops".into()]),
        ..SubjectNeeds::new(operator(), "ops")
    }
}

fn healthy() -> SubjectNeeds {
    needing(&[("list pods", stated())])
}

fn report_of(objects: &[Value], gathered: Gathered, how: &How) -> Report {
    let mut manifests = Manifests::default();
    manifests.apply(objects.iter().map(parsed), "ops");
    let snapshot = block_on(Snapshot::read(None, &manifests, "ops", None)).unwrap();
    block_on(check(&snapshot, gathered, how)).unwrap()
}

fn only(subject: SubjectNeeds) -> Gathered {
    Gathered { subjects: vec![subject], ..Gathered::default() }
}

fn report(subject: SubjectNeeds) -> Report {
    report_of(&install(), only(subject), &How::default())
}

fn strict(subject: SubjectNeeds) -> Report {
    report_of(&install(), only(subject), &How { strict: true, ..How::default() })
}

fn findings(report: &Report) -> Vec<FindingCode> {
    report.assessments[0].findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn a_run_passes_when_every_required_check_is_allowed() {
    assert_eq!(report(healthy()).outcome(), Outcome::Pass);
}

#[test]
fn a_refused_need_is_a_gap_with_a_cause_and_a_context_cell_has_none() {
    let report = report(needing(&[("watch pods", stated())]));
    let causes: Vec<_> =
        report.checks().filter_map(|check| Some((written(check), check.cause.as_ref()?.code))).collect();
    assert_eq!(
        (report.blockers(), causes),
        (vec![Gap], vec![("watch pods @ops".into(), CauseCode::MissingVerb)])
    );
}

#[test]
fn a_run_that_requires_nothing_proves_nothing() {
    assert_eq!(report(needing(&[("list pods", stated().optional())])).blockers(), [NothingRequired]);
}

#[test]
fn a_refused_optional_need_is_a_gap_only_under_strict() {
    let subject = || needing(&[("list pods", stated()), ("watch pods", stated().optional())]);
    assert_eq!((report(subject()).blockers(), strict(subject()).blockers()), (vec![], vec![Gap]));
}

#[test]
fn an_optional_need_that_may_not_apply_is_no_gap_even_under_strict() {
    let subject =
        || needing(&[("list pods", stated()), ("watch pods", stated().optional().undecided("why"))]);
    assert_eq!((report(subject()).blockers(), strict(subject()).blockers()), (vec![], vec![Undecided]));
}

#[test]
fn inferred_needs_alone_prove_no_pass_even_under_strict() {
    assert_eq!(strict(needing(&[("list pods", inferred())])).blockers(), [OnlyInferred]);
}

#[test]
fn a_refused_inferred_need_stops_a_pass_but_proves_no_gap() {
    assert_eq!(
        report(needing(&[("list pods", stated()), ("watch pods", inferred())])).blockers(),
        [InferredGap]
    );
}

#[test]
fn an_omission_stops_a_pass_until_its_own_kind_is_accepted() {
    let blockers = |accepted| {
        let omissions = vec![Omission::new(OmissionKind::LimitReached, "")];
        let how = How { accept: vec![accepted], ..How::default() };
        report_of(&install(), Gathered { omissions, ..only(healthy()) }, &how).blockers()
    };
    assert_eq!(blockers(OmissionKind::Unavailable), [Omitted]);
    assert_eq!(blockers(OmissionKind::LimitReached), []);
}

#[test]
fn a_note_never_changes_the_outcome() {
    assert_eq!(strict(SubjectNeeds { notes: vec!["assumed".into()], ..healthy() }).outcome(), Outcome::Pass);
}

#[test]
fn an_account_that_does_not_exist_fails_whatever_it_is_granted() {
    let objects = [&install()[1..], &[account("other")]].concat();
    let report = report_of(&objects, only(healthy()), &How::default());
    assert_eq!(
        (report.blockers(), findings(&report)),
        (vec![ErrorFinding], vec![FindingCode::MissingServiceAccount])
    );
}

#[test]
fn an_input_of_only_rbac_does_not_show_that_the_account_is_missing() {
    assert_eq!(report_of(&install()[1..], only(healthy()), &How::default()).outcome(), Outcome::Pass);
}

#[test]
fn a_pod_without_its_token_fails_unless_it_has_a_kubeconfig() {
    let with = |has_kubeconfig| {
        report(SubjectNeeds {
            credentials: Some(Credentials { token: Token::Absent, has_kubeconfig }),
            ..healthy()
        })
    };
    assert_eq!(
        (with(false).blockers(), findings(&with(false))),
        (vec![ErrorFinding], vec![FindingCode::NoToken])
    );
    assert_eq!((with(true).blockers(), findings(&with(true))), (vec![], vec![FindingCode::NoToken]));
}

#[test]
fn an_account_can_turn_the_token_off_unless_the_pod_turns_it_on() {
    let mut objects = install();
    objects[0]["automountServiceAccountToken"] = false.into();
    let outcome = |token| {
        let subject =
            SubjectNeeds { credentials: Some(Credentials { token, has_kubeconfig: false }), ..healthy() };
        report_of(&objects, only(subject), &How::default()).outcome()
    };
    assert_eq!([Token::UpToAccount, Token::Mounted].map(outcome), [Outcome::Fail, Outcome::Pass]);
}

#[test]
fn a_setting_is_suggested_only_if_it_removes_the_gap() {
    let what_if = |change: &str, namespace: &str| WhatIf {
        change: change.into(),
        needs: Vec::new(),
        watching: Watching::Listed(vec![namespace.into()]),
        replaces: ["".into()].into(),
    };
    let watching = Watching::Listed(vec!["a".into()]);
    let what_ifs = vec![what_if("watch ops", "ops"), what_if("watch a", "a")];
    let report = report(SubjectNeeds { watching, what_ifs, ..healthy() });
    assert_eq!(report.checks().find(|check| check.is_gap()).unwrap().avoided_by, ["watch ops".into()]);
}

#[test]
fn the_needs_of_an_account_that_is_not_there_are_only_listed() {
    let report = report(SubjectNeeds { is_hypothetical: true, ..needing(&[("list nodes", stated())]) });
    assert_eq!((report.checks().count(), report.blockers()), (1, vec![NothingRequired]));
}
