use super::super::step::lines;
use super::*;
use crate::image::Image;

const SERVICE: &str = "apiVersion: v1\nkind: Service";

/// The steps of the chart at `/c`, rollbacks aside. The variable `ON` is set, and `HIDDEN` is not known.
fn for_object(entry: Value, spec: Value, entries: &[&str]) -> Vec<String> {
    let mut image = Image::of(json!({}), &[&["c/Chart.yaml=name: c"], entries].concat());
    let budget = &mut Budget::default();
    let chart = image.remember(&(), |files| Chart::load(&entry, "/c".into(), files, budget)).unwrap();
    let variable = |name: &str| (name != "HIDDEN").then(|| if name == "ON" { "yes" } else { "" }.to_owned());
    let mut steps = steps(&chart, &spec, &overrides(&chart, variable), budget).unwrap();
    steps.retain(|step| !matches!(step.action, Action::Rollback(_)));
    lines(&steps)
}

fn read(entry: Value, entries: &[&str]) -> Vec<String> {
    for_object(entry, Value::Null, entries)
}

fn unwatched(entries: &[&str]) -> Vec<String> {
    read(json!({"watchDependentResources": false}), entries)
}

#[test]
fn what_a_chart_deploys_is_written_and_watched() {
    let steps = read(json!({}), &[&format!("c/templates/a.yaml={SERVICE}"), "c/templates/NOTES.txt=Hello"]);
    assert_eq!(steps, ["get,create,patch,delete Service", "informer Service"]);
}

#[test]
fn the_watches_file_overrides_the_default_values() {
    let template = format!("c/templates/a.yaml={{{{ if .Values.a.b }}}}\n{SERVICE}\n{{{{ end }}}}");
    let entries = [template.as_str(), "c/values.yaml=a: {b: true}"];
    assert_eq!(read(json!({}), &entries)[1], "informer Service");
    for (value, certainty) in
        [("false", ""), ("", " Off"), ("$ON", ""), ("${UNSET}", " Off"), ("$HIDDEN", " Unknown")]
    {
        let entry = json!({"overrideValues": {"a.b": value}});
        assert_eq!(
            for_object(entry, json!({"a": {"b": 1}}), &entries)[1],
            format!("informer Service{certainty}")
        );
    }
    assert_eq!(for_object(json!({}), json!({"a": {"b": null}}), &entries)[1], "informer Service Off");
}

#[test]
fn a_value_that_a_template_changes_is_not_known() {
    let template = format!("c/templates/a.yaml={{{{ if .Values.a.b }}}}\n{SERVICE}\n{{{{ end }}}}");
    for (change, certainty) in [
        (r#"$_ := set .Values.a "b" true"#, "Unknown"),
        (r#"$v := .Values }}{{ $_ := mergeOverwrite $v $other"#, "Unknown"),
        (r#"$_ := set .Values.a "c" true"#, "Off"),
    ] {
        let steps = unwatched(&[&template, &format!("c/templates/_b={{{{ {change} }}}}")]);
        assert_eq!(steps, [format!("get,create,patch,delete Service {certainty}")], "{change}");
    }
}

#[test]
fn a_namespace_comes_from_the_values_or_the_release_or_is_not_known() {
    let helper =
        r#"c/templates/_h={{ define "ns" }}{{ .Values.none | default .Release.Namespace }}{{ end }}"#;
    for (code, place) in [(".Values.to | quote", " in far"), (r#"include "ns" ."#, ""), ("$name", " in ?")] {
        let template = format!("c/templates/a.yaml={SERVICE}\nmetadata:\n  namespace: {{{{ {code} }}}}");
        let steps = unwatched(&[&template, helper, "c/values.yaml=to: far"]);
        assert_eq!(steps, [format!("get,create,patch,delete Service{place}")]);
    }
}

#[test]
fn a_definition_counts_as_certainly_as_it_is_called() {
    let helpers = "c/templates/_h={{ define \"a\" }}{{ include \"b\" . }}{{ end }}\
            {{ define \"b\" }}{{ lookup \"v1\" \"Pod\" $n $n }}{{ end }}{{ define \"c\" }}\n---\nkind: Pod\n{{ end }}";
    let after =
        |code: &str| unwatched(&[helpers, &format!("c/templates/a.yaml={SERVICE}\n{code}")]).split_off(1);
    assert_eq!(after(""), [""; 0]);
    assert_eq!(after(r#"{{ include "a" . }}"#), ["get Pod"]);
    assert_eq!(after(r#"{{ if $x }}{{ template "a" . }}{{ end }}"#), ["get Pod Unknown"]);
    assert_eq!(after(r#"{{ include "c" . }}"#), ["unread: it writes objects that are not read"]);
}

#[test]
fn what_helmignore_lists_is_not_deployed() {
    let template = format!("c/templates/old/a.yaml={SERVICE}");
    for (line, steps) in
        [("old/", 0), ("*.yaml\n!b", 1), ("templates/*/a.*", 0), ("/a.yaml", 1), ("a.yaml/", 1)]
    {
        assert_eq!(unwatched(&[&template, &format!("c/.helmignore={line}")]).len(), steps, "{line}");
    }
}

#[test]
fn a_chart_sees_the_defaults_of_its_subcharts() {
    let template = format!("c/templates/a.yaml={{{{ if .Values.db.up }}}}\n{SERVICE}\n{{{{ end }}}}");
    let entries = [&template, "c/charts/db/Chart.yaml=name: db", "c/charts/db/values.yaml=up: true"];
    assert_eq!(unwatched(&entries), ["get,create,patch,delete Service"]);
}

#[test]
fn a_test_is_not_deployed_and_another_hook_is_not_patched() {
    let hook = |name| {
        format!(
            "c/templates/a.yaml=apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations:\n    \"helm.sh/hook\": {name}"
        )
    };
    assert_eq!(read(json!({}), &[&hook("test")]), [""; 0]);
    assert_eq!(read(json!({}), &[&hook("pre-install")]), ["create,delete,list,watch Job.batch"]);
}

#[test]
fn a_subchart_follows_its_condition() {
    let entries = [
        "c/Chart.yaml=dependencies: [{name: db, condition: db.enabled}]",
        "c/charts/db/Chart.yaml=name: db",
        "c/charts/db/values.yaml=enabled: false",
        &format!("c/charts/db/templates/a.yaml={SERVICE}"),
    ];
    assert_eq!(unwatched(&entries), ["get,create,patch,delete Service Off"]);
    assert_eq!(
        unwatched(&[&entries[..], &["c/values.yaml=db: {enabled: true}"]].concat()),
        ["get,create,patch,delete Service"]
    );
}

#[test]
fn crds_and_lookups_are_requests_too() {
    let entries = [
        "c/crds/a.yaml=",
        "c/templates/a.yaml={{ $all := (lookup \"v1\" \"Node\" \"\" \"\").items }}{{ $b := lookup $v $k $n $n }}",
    ];
    let expected = [
        "create CustomResourceDefinition.apiextensions.k8s.io",
        "list Node",
        "unread: the kind of a lookup is computed",
    ];
    assert_eq!(unwatched(&entries), expected);
}

#[test]
fn lookups_past_the_limit_are_not_dropped_in_silence() {
    let template = format!("c/templates/_a={{{{ list {} }}}}", r#"(lookup "v1" "Pod" "" "a") "#.repeat(9));
    let steps = unwatched(&[&template]);
    assert_eq!(steps[7..], ["get Pod", "unread: an expression has more than the limit of 8 lookups"]);
}

#[test]
fn kinds_past_the_limit_are_not_dropped_in_silence() {
    let kinds = (0..40).map(|number| format!("kind: K{number}")).join("\n");
    let steps = unwatched(&[&format!("c/templates/a.yaml={kinds}")]);
    assert_eq!(steps[32..], ["unread: a document has more than the limit of 32 kinds"]);
}

#[test]
fn subcharts_past_the_limit_name_it() {
    let entries = (1..=9).map(|depth| format!("c/{}Chart.yaml=", "charts/a/".repeat(depth))).collect_vec();
    let entries = entries.iter().map(String::as_str).collect_vec();
    assert_eq!(unwatched(&entries[..8]), [""; 0]);
    assert_eq!(unwatched(&entries), ["unread: subcharts are nested deeper than the limit of 8"]);
}
