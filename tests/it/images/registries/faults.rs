//! Registries that fail, throttle or crawl.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::Value;

use super::{PUBLIC, assert_not_read, assert_read, check, nobody, operators, registry};
use crate::images::install::{Install, WATCHES_OWN, plane};
use crate::support::image::digest;
use crate::support::{Answer, Image, Relay, deployment};

fn top_layer() -> String {
    digest(Image::helm("Service").blobs.last().unwrap())
}

/// The first request whose path has `part` meets this fault.
fn failing_once(part: String, fault: Answer) -> Relay {
    let is_first = AtomicBool::new(true);
    registry().relay(move |it| match it.path.contains(&part) && is_first.swap(false, Relaxed) {
        true => fault.clone(),
        false => Answer::Pass,
    })
}

fn image(host: &str, name: &str) -> String {
    format!("image: '{host}/{name}'")
}

/// The manifest of [`PUBLIC`], with another size for its top layer.
fn stating(size: u64) -> Answer {
    let mut manifest: Value = serde_json::from_slice(&Image::helm("Service").manifests[0].1).unwrap();
    manifest["layers"][1]["size"] = size.into();
    Answer::Status(200, manifest.to_string())
}

#[test]
fn each_fault_is_named_and_nothing_of_it_is_cached() {
    let layer = top_layer();
    let faults = [
        ("/manifests/", Answer::Status(404, String::new()), "does not have it"),
        ("/manifests/", Answer::Header(429, "retry-after: 3600".into()), "limiting the rate"),
        ("/manifests/", Answer::Status(200, "<html>".into()), "its manifest is not"),
        ("/manifests/", Answer::Endless, "limit of 4 MiB"),
        ("/manifests/", Answer::Alter, "does not match its digest"),
        (layer.as_str(), Answer::Alter, "does not match its digest"),
        (layer.as_str(), Answer::Endless, "does not match its digest"),
        (layer.as_str(), Answer::Truncate, "cannot be reached"),
    ];
    let home = nobody();
    for (part, fault, cause) in faults {
        let part = part.to_owned();
        let relay = registry()
            .relay(move |request| if request.path.contains(&part) { fault.clone() } else { Answer::Pass });
        assert_not_read(check(&relay.host, PUBLIC, &home), cause);
    }
    assert_read(check(&registry().host, PUBLIC, &home));
}

#[test]
fn a_passing_fault_gets_another_try() {
    for fault in [Answer::Status(503, String::new()), Answer::Status(408, String::new()), Answer::Truncate] {
        assert_read(check(&failing_once("/manifests/".into(), fault).host, PUBLIC, &nobody()));
    }
}

#[test]
fn a_broken_download_is_resumed_whether_or_not_the_registry_knows_ranges() {
    let relay = failing_once(top_layer(), Answer::Truncate);
    assert_read(check(&relay.host, PUBLIC, &nobody()));
    assert_eq!(relay.count(|request| !request.range.is_empty()), 1);

    let [config, ..] = &Image::helm("Service").blobs[..] else { unreachable!() };
    let (path, config, tries) =
        (digest(config), String::from_utf8(config.clone()).unwrap(), AtomicUsize::new(0));
    let without_ranges = registry().relay(move |it| match it.path.contains(&path) {
        true if tries.fetch_add(1, Relaxed) == 0 => Answer::Status(200, config[..20].into()),
        true => Answer::Status(200, config.clone()),
        false => Answer::Pass,
    });
    assert_read(check(&without_ranges.host, PUBLIC, &nobody()));
}

#[test]
fn retry_after_is_waited_for() {
    let (relay, start) =
        (failing_once("/manifests/".into(), Answer::Header(429, "retry-after: 3".into())), Instant::now());
    assert_read(check(&relay.host, PUBLIC, &nobody()));
    assert!(start.elapsed() >= Duration::from_secs(3));
}

#[test]
fn a_scan_loses_no_image_to_one_pull_a_second() {
    let last = Mutex::new(None::<Instant>);
    let relay = registry().relay(move |it| {
        let mut last = last.lock().unwrap();
        if !it.is_for_blob() && last.is_some_and(|time| time.elapsed() < Duration::from_secs(1)) {
            return Answer::Header(429, "retry-after: 1".into());
        }
        if !it.is_for_blob() {
            *last = Some(Instant::now());
        }
        Answer::Pass
    });
    let names = (0..6).map(|number| format!("throttled-{number}/operator:1")).collect_vec();
    for name in &names {
        registry().push(name, &Image::helm("Service"));
    }
    let images = names.iter().map(|name| image(&relay.host, name)).collect_vec();
    operators("scan -A", &images, &nobody()).exits(1).says("6 failed");
}

#[test]
fn a_registry_that_asks_for_a_long_pause_is_left_alone_and_told_once() {
    let relay = Relay::start("", |_| Answer::Header(429, "retry-after: 3600".into()));
    let images = (0..9).map(|number| image(&relay.host, &format!("operator-{number}"))).collect_vec();
    let output = operators("scan -A", &images, &nobody()).exits(3);
    assert_eq!(
        (output.stdout.matches("is limiting").count(), output.stderr.matches("Contacting").count()),
        (1, 1)
    );
    assert!(relay.count(|_| true) <= 3, "as many as start at once");
}

#[test]
fn a_first_answer_may_be_slow() {
    let relay = registry().relay(|it| {
        std::thread::sleep(Duration::from_secs(if it.is_for_blob() { 0 } else { 6 }));
        Answer::Pass
    });
    assert_read(check(&relay.host, PUBLIC, &nobody()));
}

#[test]
fn an_outage_stops_a_scans_pass_and_wait_asks_again() {
    let install = Install::healthy("img-outage");
    let requests = AtomicUsize::new(0);
    // The pause is too long to be waited for within one try.
    let relay = registry().relay(move |_| match requests.fetch_add(1, Relaxed) {
        0 | 1 => Answer::Header(503, "retry-after: 3600".into()),
        _ => Answer::Pass,
    });
    let second = deployment("img-outage", &format!("{}, {WATCHES_OWN}", image(&relay.host, PUBLIC)));
    plane().apply(&second.replacen("{name: operator,", "{name: second-operator,", 1));
    install.run("scan").exits(3).says("HTTP status 503");
    install.run("deploy/second-operator --wait 30s").exits(0);
}

#[test]
fn slow_images_cost_only_themselves() {
    let relay = registry().relay(|it| match it.path.rsplit_once("/manifests/") {
        Some((_, tag)) if tag.starts_with("drips") => Answer::Drip,
        Some((_, tag)) if tag.starts_with("silent") => Answer::Silence,
        _ => Answer::Pass,
    });
    let tags = (0..4).map(|number| format!("public/operator:drips-{number}"));
    let repositories = (0..4).map(|number| format!("other-{number}:silent"));
    let images =
        tags.chain(repositories).chain([PUBLIC.into()]).map(|name| image(&relay.host, &name)).collect_vec();
    // At its deadline the run would end with no report.
    let output = operators("scan -A --timeout 12s -o json", &images, &nobody()).exits(1);
    output.says("runs the Helm operator");
    for name in ["public/operator:drips-3", "other-3:silent"] {
        output.says(&format!("{name} was not read: the time that the run has for images ran out"));
    }
}

#[test]
fn a_huge_layer_is_refused_before_it_is_fetched() {
    let relay = registry().relay(|it| if it.is_for_blob() { Answer::Pass } else { stating(3 << 30) });
    assert_not_read(check(&relay.host, PUBLIC, &nobody()), "limit of 2 GiB").says("limit-reached");
    assert_eq!(relay.count(|request| request.is_for_blob()), 1, "only the config");
}

#[test]
fn sizes_that_are_only_stated_use_up_no_budget() {
    let relay = registry().relay(|it| match it.path.contains(&top_layer()) {
        true => Answer::Status(404, String::new()),
        false if it.is_for_blob() => Answer::Pass,
        false => stating((2 << 30) - 4096),
    });
    let images = (0..4).map(|tag| image(&relay.host, &format!("public/operator:{tag}"))).collect_vec();
    operators("scan -A", &images, &nobody()).exits(3);
    assert_eq!(relay.count(|request| request.path.contains(&top_layer())), 4);
}
