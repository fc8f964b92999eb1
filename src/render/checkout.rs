//! Finds the file that an origin names, below the working directory.
//!
//! An origin may also name a built-in probe, a pipe or a pod's log. Only the disk tells those from a file.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use walkdir::WalkDir;

/// How deep the folders of charts and modules are looked for, and among how many files.
const DEPTH: usize = 5;
const MOST_ENTRIES: usize = 50_000;
const NOT_OWN: [&str; 3] = ["vendor", "node_modules", "target"];

#[derive(Default)]
pub struct Checkout(OnceCell<Vec<Root>>);

/// A folder that paths start from.
struct Root {
    /// Helm starts a template's path with the name of its chart, whatever its folder is called.
    lead: String,
    folder: PathBuf,
}

impl Checkout {
    pub fn find(&self, file: &str) -> Option<PathBuf> {
        let path = Path::new(file);
        if path.starts_with("/dev/fd") || path == "/dev/stdin" {
            return None;
        }
        if path.is_file() {
            return Some(path.into());
        }
        let roots = self.0.get_or_init(roots).iter().filter(|_| path.is_relative());
        roots
            .filter_map(|root| Some(root.folder.join(path.strip_prefix(&root.lead).ok()?)))
            .find(|it| it.is_file())
    }
}

fn roots() -> Vec<Root> {
    #[derive(Deserialize)]
    struct Chart {
        name: String,
    }
    let walk = WalkDir::new(".").max_depth(DEPTH).sort_by_file_name().into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !NOT_OWN.contains(&&*name)
    });
    let root = |entry: walkdir::DirEntry| {
        let lead = match entry.file_name().to_str()? {
            "go.mod" => String::new(),
            "Chart.yaml" => {
                serde_saphyr::from_str::<Chart>(&std::fs::read_to_string(entry.path()).ok()?).ok()?.name
            }
            _ => return None,
        };
        Some(Root { lead, folder: entry.path().parent()?.into() })
    };
    walk.take(MOST_ENTRIES).flatten().filter_map(root).collect()
}
