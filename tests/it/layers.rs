//! Imports point one way, between folders and between the files of a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::root;

/// Each may import only those before it.
const LAYERS: &str = "analysis error yaml model manifests workload rbac probe olm plan cluster image snapshot \
    sources team authorizer gather engine remedy learn record report render run cli";

/// Every file of `src/` with its code, but for its tests.
fn sources() -> BTreeMap<PathBuf, String> {
    let tests = Regex::new(r"(?s)#\[cfg\(test\)\]\s*(pub )?mod \w+ \{.*").unwrap();
    let mut sources = BTreeMap::new();
    for entry in WalkDir::new(root("src")) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(root("src")).unwrap().to_owned();
        let is_test = name.with_extension("").iter().any(|part| part == "tests" || part == "fixtures");
        if path.extension().is_some_and(|it| it == "rs") && !is_test {
            sources.insert(name, tests.replace(&std::fs::read_to_string(path).unwrap(), "").into_owned());
        }
    }
    sources
}

/// The first name of each path that follows `prefix`: `a` and `C` for `super::{a::B, C}`.
fn names_after(prefix: &str, code: &str) -> Vec<String> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:\w+|\{[^;]*\})").unwrap());
    static INNER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"::(\w+|\{[^}]*\})").unwrap());
    let mut names = Vec::new();
    for (at, lead) in code.match_indices(&format!("{prefix}::")) {
        let is_whole_word = !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let Some(path) = PATH.find(&code[at + lead.len()..]).filter(|_| is_whole_word) else { continue };
        let firsts = INNER.replace_all(path.as_str(), "");
        names.extend(
            firsts.split(['{', '}', ',']).filter_map(|it| it.split_whitespace().next()).map(String::from),
        );
    }
    names
}

fn module_name(file: &Path) -> String {
    file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").into()
}

#[test]
fn a_folder_imports_only_those_before_it() {
    let rank = |name: &str| LAYERS.split_whitespace().position(|layer| layer == name);
    for (file, code) in sources() {
        let folder = module_name(&file);
        if folder == "lib" || folder == "main" {
            continue;
        }
        let own = rank(&folder).unwrap_or_else(|| panic!("{folder} is not in LAYERS"));
        for name in names_after("crate", &code) {
            assert!(rank(&name) <= Some(own), "{} imports {name}", file.display());
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let sources = sources();
    let children = Regex::new(r"mod (\w+);").unwrap();
    let mut imports: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for (file, code) in &sources {
        // A folder counts as one file among its siblings.
        let module =
            if file.ends_with("mod.rs") { file.parent().unwrap().into() } else { file.with_extension("") };
        let folder = module.parent().unwrap();
        let Some(index) = sources.get(&folder.join("mod.rs")) else { continue };

        for name in names_after("super", code) {
            let mut siblings = children.captures_iter(index).map(|found| found[1].to_owned());
            let owner =
                siblings.find(|sibling| *sibling == name || names_after(sibling, index).contains(&name));
            imports.entry(module.clone()).or_default().extend(owner.map(|owner| folder.join(owner)));
        }
    }
    assert!(imports.values().flatten().count() > 100);
    // Without a cycle, taking away those that import nothing leaves nothing.
    while let Some(leaf) =
        imports.keys().find(|file| imports[*file].iter().all(|it| !imports.contains_key(it)))
    {
        imports.remove(&leaf.clone());
    }
    assert!(imports.is_empty(), "these are in a cycle, or import one: {imports:#?}");
}
