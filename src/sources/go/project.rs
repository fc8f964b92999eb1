//! The parsed files of a folder, and how a name in one leads to a declaration in another.
//!
//! A syntax tree takes dozens of times the size of its text, so none is kept: a file is parsed once
//! for its declarations, and again for its code.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::declarations::{self, Declaration};
use super::file::{File, parse};

/// How many folders are tried for one import.
const MAX_CANDIDATES: usize = 32;

pub struct Project<'a> {
    pub files: Vec<File<'a>>,
    /// By folder.
    packages: HashMap<String, Package<'a>>,
    /// The folders whose path ends in each way.
    endings: HashMap<String, Vec<String>>,
    /// How many folders lie above the project. Those may be called anything.
    depth: usize,
}

#[derive(Default)]
struct Package<'a> {
    /// Positions in the project.
    files: Vec<usize>,
    /// Sorted by name.
    declarations: Vec<Declaration<'a>>,
}

impl<'a> Project<'a> {
    pub fn parse(texts: impl IntoIterator<Item = &'a (String, String)>) -> Self {
        let mut project =
            Self { files: Vec::new(), packages: HashMap::new(), endings: HashMap::new(), depth: 0 };
        for (path, text) in texts {
            let tree = parse(text);
            let mut file = File::new(path, text, tree.root_node());
            file.group = declarations::group(&file, tree.root_node());
            if !project.packages.contains_key(&file.folder) {
                for ending in endings(&file.folder) {
                    project.endings.entry(ending.into()).or_default().push(file.folder.clone());
                }
            }
            let package = project.packages.entry(file.folder.clone()).or_default();
            package.files.push(project.files.len());
            package.declarations.extend(declarations::find(&file, project.files.len(), tree.root_node()));
            project.files.push(file);
        }
        for package in project.packages.values_mut() {
            package.declarations.sort_by_key(|declaration| declaration.name);
        }
        let folders = || project.packages.keys().map(|folder| folder.split('/'));
        let is_shared = |depth: &usize| folders().map(|mut names| names.nth(*depth)).all_equal();
        project.depth = (0..folders().map(Iterator::count).max().unwrap_or(0)).take_while(is_shared).count();
        project
    }

    /// The names of the folders from the project's down to a file's.
    pub fn folders_of<'f>(&self, file: &'f File) -> impl Iterator<Item = &'f str> + use<'f> {
        file.folder.split('/').skip(self.depth)
    }

    fn package(&self, folder: &str) -> impl Iterator<Item = &File<'a>> {
        self.packages.get(folder).into_iter().flat_map(|package| &package.files).map(|at| &self.files[*at])
    }

    /// Each file, and whether it is shipped. Some are run only by tests, though they are not named `_test.go`.
    pub fn files_and_shipping(&self) -> impl Iterator<Item = (&File<'a>, bool)> {
        let is_named_for_tests = |file: &File| {
            self.folders_of(file)
                .any(|name| name.starts_with("test") || ["e2e", "mocks", "hack"].contains(&name))
        };
        // Without the program's start, nothing shows that it does not import such a folder.
        let has_main = self.files.iter().any(|file| file.is_main && !is_named_for_tests(file));
        let is_surely_shipped =
            move |file: &File| !(file.uses_test_framework() || has_main && is_named_for_tests(file));

        let mut imported = HashSet::new();
        let mut importers = self.files.iter().filter(|file| is_surely_shipped(file)).collect_vec();
        while let Some(file) = importers.pop() {
            for path in file.imports.values() {
                let Some(folder) = self.folders_like(path).next() else { continue };
                if imported.insert(folder) {
                    importers.extend(self.package(folder));
                }
            }
        }
        self.files.iter().map(move |file| (file, is_surely_shipped(file) || imported.contains(&file.folder)))
    }

    /// The module's own path is not known, so these are the folders that end like an import, likest first.
    fn folders_like(&self, import: &str) -> impl Iterator<Item = &String> {
        let telling = endings(import).filter(|ending| !is_version(ending));
        telling.filter_map(|ending| self.endings.get(ending)).flatten().take(MAX_CANDIDATES)
    }

    /// The declarations of a name, in an imported package or else in that of `from`.
    pub fn lookup(&self, from: &File, import: Option<&str>, name: &str) -> &[Declaration<'a>] {
        let declared_in = |folder: &String| {
            let all = &self.packages[folder].declarations;
            &all[all.partition_point(|it| it.name < name)..all.partition_point(|it| it.name <= name)]
        };
        match import {
            None => declared_in(&from.folder),
            Some(path) => {
                self.folders_like(path).map(declared_in).find(|it| !it.is_empty()).unwrap_or_default()
            }
        }
    }

    pub fn file_of(&self, declaration: &Declaration) -> &File<'a> {
        &self.files[declaration.file]
    }
}

/// `a/b/c`, `b/c` and `c`.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}

/// Every project has a `v1`, so that alone says nothing.
fn is_version(ending: &str) -> bool {
    matches!(ending.as_bytes(), [b'v', b'0'..=b'9', ..]) && !ending.contains('/')
}
