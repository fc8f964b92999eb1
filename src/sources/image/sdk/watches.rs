//! Reads a Helm or Ansible operator. Its program is the same for all, so `watches.yaml` says what it does.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::budget::Budget;
use super::chart::Chart;
use super::operator::{Base, Operator, Watch};
use super::step::{Action, Certainty, Kind, Step, is_literal};
use super::{ansible, helm, text};
use crate::analysis::go;
use crate::image::{Error, Files, Image, Launch, Process, limits};
use crate::sources::image::contents::READER;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Za-z0-9_]+)").unwrap());

/// `None` if the image has no watches file.
pub fn read(
    base: Base,
    image: &mut Image,
    launch: &Launch,
    process: &Process,
) -> Result<Option<Operator>, Error> {
    let path = process.absolute(process.flag("--watches-file").unwrap_or("watches.yaml"));
    if launch.is_mounted(&path) {
        // A variable may have filled in the path.
        return Err(Error::Unsuitable("a volume replaces its watches file, which says what it does".into()));
    }
    let found =
        image.remember(&("text", &path), |files| Ok(files.small(&path)?.as_deref().map(text::decoded)))?;
    let Some(written): Option<String> = found else { return Ok(None) };
    let content =
        if base == Base::Ansible { with_variables(&written, &path, process)? } else { written.clone() };
    let process = &with_folder_flags(process);
    let folders =
        ["PWD", "HOME", "ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_PATH"].map(|name| process.env.get(name));
    let question = ("watches", READER, base, &path, &content, folders);
    let read = |files: &mut Files| {
        let found = watches(base, &content, &path, process, files)?;
        Ok(if content == written { found } else { without_missing_names(found, &path) })
    };
    let mut watches: Vec<Watch> = image.remember(&question, read)?;
    for watch in &mut watches {
        if watch.paths.iter().any(|path| launch.is_mounted(path) || launch.mounts_within(path)) {
            let hidden =
                Action::Unread(format!("a volume replaces files of what it runs for a {}", watch.kind.name));
            watch.steps.push(Step::new(hidden, Certainty::On, &path));
        }
    }
    Ok(Some(Operator { base, watches: watches.into(), default_lock: default_lock(image, process)? }))
}

/// Two flags of the Ansible operator do nothing but set a variable.
fn with_folder_flags(process: &Process) -> Process {
    let mut with_flags = process.clone();
    for (flag, name) in [
        ("--ansible-roles-path", "ANSIBLE_ROLES_PATH"),
        ("--ansible-collections-path", "ANSIBLE_COLLECTIONS_PATH"),
    ] {
        with_flags.env.values.extend(process.flag(flag).map(|folders| (name.into(), folders.into())));
    }
    with_flags
}

/// The lock of the base's release. It moved on whenever client-go dropped the one that it had: with SDK 1.22
/// and 1.34. The base is large, so it is fetched only if it may elect a leader.
fn default_lock(image: &mut Image, process: &Process) -> Result<&'static str, Error> {
    let may_elect = !process.is_exact || process.texts().any(|word| word.contains("leader-elect"));
    let paths = if may_elect { process.candidates() } else { return Ok("leases") };
    let client_go: Option<u32> = image.remember(&("client-go", READER, &paths), |files| {
        for path in &paths {
            if let Some(file) = files.file(path)? {
                return Ok(go::client_go_minor(&files.read(&file, limits::PROGRAM_BYTES)?));
            }
        }
        Ok(None)
    })?;
    Ok(match client_go {
        Some(..24) => "configmaps",
        Some(24..28) => "configmapsleases",
        _ => "leases",
    })
}

/// The name of a role that is missing may be a variable's value, which is neither shown nor cached.
fn without_missing_names(mut watches: Vec<Watch>, path: &str) -> Vec<Watch> {
    for step in watches.iter_mut().flat_map(|watch| &mut watch.steps) {
        if step.file == path && matches!(step.action, Action::Unread(_)) {
            step.action = Action::Unread("a role or playbook that it names is not in the image".into());
        }
    }
    watches
}

fn with_variables(content: &str, path: &str, process: &Process) -> Result<String, Error> {
    let mut substituted = 0;
    let content = VARIABLE.replace_all(content, |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let Some(value) = process.env.get(name) else { return found[0].to_owned() };
        substituted += value.len() as u64;
        if substituted > limits::SUBSTITUTED_BYTES { String::new() } else { value.clone() }
    });
    if substituted > limits::SUBSTITUTED_BYTES {
        return Err(limits::too_large(&format!("what {path} fills in"), limits::SUBSTITUTED_BYTES));
    }
    Ok(content.into())
}

fn watches(
    base: Base,
    content: &str,
    path: &str,
    process: &Process,
    files: &mut Files,
) -> Result<Vec<Watch>, Error> {
    let malformed = |cause: &str| Error::Unsuitable(format!("{path} cannot be read: {cause}"));
    let mut budget = Budget::default();
    let entries = budget.parse(content.as_bytes())?.map_err(|cause| malformed(&cause))?;
    let mut watches = Vec::new();
    for entry in entries.as_array().ok_or_else(|| malformed("it is not a list"))? {
        let (group, name) =
            (entry["group"].as_str().unwrap_or_default(), entry["kind"].as_str().unwrap_or_default());
        if !is_literal(name) || !group.is_empty() && !is_literal(group) {
            return Err(malformed("an entry has no plain group and kind"));
        }
        let kind = Kind::new(group, name);
        let watch = match base {
            Base::Helm => helm_watch(entry, kind, path, process, files, &mut budget)?,
            Base::Ansible => ansible::watch(entry, kind, path, process, files, &mut budget)?,
        };
        budget.count_bound_rules(&watch.steps)?;
        watches.push(watch);
    }
    Ok(watches)
}

fn helm_watch(
    entry: &Value,
    kind: Kind,
    path: &str,
    process: &Process,
    files: &mut Files,
    budget: &mut Budget,
) -> Result<Watch, Error> {
    let folder = process.absolute(entry["chart"].as_str().unwrap_or_default());
    let mut chart = Chart::load(entry, folder.clone(), files, budget)?;
    if chart.texts.is_empty() {
        // A folder that is missing is not named, since a variable may have filled in the working folder.
        chart.folder = path.into();
    }
    // A chart that is past a limit with its default values is refused here, once.
    let by_default = helm::steps(&chart, &Value::Null, &Value::Null, budget)?;
    budget.count_bound_rules(&by_default)?;
    let steps =
        helm::own_actions(&kind, &chart).into_iter().map(|action| Step::new(action, Certainty::On, path));
    Ok(Watch { kind, steps: steps.collect(), paths: [chart.folder.clone()].into(), chart: Some(chart) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Why an image is refused whose watches all name the chart or the role `a`.
    fn refusal(base: Base, watches: usize, entries: &[&str]) -> Option<String> {
        let watches = format!("watches.yaml={}", "- {kind: K, chart: a, role: a, x: $X}\n".repeat(watches));
        let config = json!({"Env": [format!("X={}", "x".repeat(2000))]});
        let mut image = Image::of(config, &[&[watches.as_str(), "a/Chart.yaml=name: a"], entries].concat());
        let process = Launch::default().process(&image.config);
        read(base, &mut image, &Launch::default(), &process).err().map(|error| error.to_string())
    }

    #[test]
    fn the_watches_share_the_limit_of_text() {
        let notes = format!("a/notes.yaml={}", "#".repeat(3 << 20));
        assert_eq!(refusal(Base::Helm, 5, &[&notes]), None);
        assert!(refusal(Base::Helm, 6, &[&notes]).unwrap().contains("limit of 16 MiB"));
    }

    #[test]
    fn the_watches_share_the_limit_of_steps() {
        let template = format!("a/templates/a.yaml={}", "kind: A\n---\n".repeat(10_000));
        let tasks = format!("roles/a/tasks/main.yml=- loop: [{}]", "a,".repeat(26_000));
        for (base, entry) in [(Base::Helm, template), (Base::Ansible, tasks)] {
            assert_eq!(refusal(base, 1, &[&entry]), None);
            assert!(refusal(base, 2, &[&entry]).unwrap().contains("limit of 50000 tasks and requests"));
        }
    }

    #[test]
    fn a_roles_rules_count_for_each_binding() {
        let role = format!("a/templates/a.yaml=kind: Role\nrules:\n- verbs: [{}]", "x".repeat(50_000));
        let bindings = format!("a/templates/b.yaml={}", "kind: RoleBinding\n---\n".repeat(600));
        assert!(refusal(Base::Helm, 1, &[&role, &bindings]).unwrap().contains("tasks and requests"));
    }

    #[test]
    fn values_count_for_each_subchart_that_gets_a_copy() {
        let entries = [
            &format!("a/Chart.yaml=dependencies: [{}]", "{name: b},".repeat(600)),
            &format!("a/values.yaml=global: [{}]", "1,".repeat(2000)),
            "a/charts/b/Chart.yaml=name: b",
        ];
        assert!(refusal(Base::Helm, 1, &entries).unwrap().contains("limit of 1000000 YAML nodes"));
    }

    #[test]
    fn variables_cannot_multiply_the_watches_file() {
        assert!(refusal(Base::Ansible, 600, &[]).unwrap().contains("limit of 1 MiB"));
    }
}
