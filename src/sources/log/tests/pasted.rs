//! However a runtime or a viewer splits a line, it needs what the whole one does.

use itertools::Itertools;

use super::{needs, refusal};
use crate::sources::Input;
use crate::sources::log::read_input;
use crate::sources::tests::lines;

fn assert_same_at_every_width(split: impl Fn(&[&str]) -> String) {
    let error = format!("Failed to list *v1.Pod: {}", refusal("list", "", "pods", "", "team"));
    let whole =
        [serde_json::json!({"error": error}).to_string(), "can't watch leases.v1.x.io: forbidden".into()];
    for (line, width) in itertools::iproduct!(&whole, 8..120) {
        let parts = line.as_bytes().chunks(width).map(|part| str::from_utf8(part).unwrap()).collect_vec();
        let log = split(&parts);
        let found = read_input(Input::open("op.log", None, log.as_bytes()).unwrap()).unwrap().extract;
        assert_eq!((lines(&found), found.omissions.len()), (needs(line), 0), "{log}");
    }
}

#[test]
fn the_parts_of_a_cri_line_are_joined_although_the_other_stream_comes_between() {
    assert_same_at_every_width(|parts| {
        let line = |(at, part)| {
            let tag = if at + 1 == parts.len() { "F" } else { "P" };
            format!("2025-01-01T00:00:00.1Z stderr {tag} {part}\n2025-01-01T00:00:00.2Z stdout F fine\n")
        };
        parts.iter().enumerate().map(line).collect()
    });
}

#[test]
fn the_parts_of_a_docker_line_are_joined() {
    assert_same_at_every_width(|parts| {
        let line = |(at, part)| {
            let end = if at + 1 == parts.len() { "\n" } else { "" };
            format!(
                "{}\n",
                serde_json::json!({"log": format!("{part}{end}"), "stream": "stderr", "time": "1"})
            )
        };
        parts.iter().enumerate().map(line).collect()
    });
}

#[test]
fn the_frame_of_k9s_is_taken_off() {
    assert_same_at_every_width(|parts| {
        parts.iter().map(|part| format!("│ {part:0$} │\r\n", parts[0].len())).collect()
    });
}
