//! Turns the paths that the compiler recorded into those of a checkout.
//!
//! A path starts with a folder of the machine that built the program or, under `-trimpath`, with a module's name.

use rustc_hash::FxHashMap;

use crate::analysis::go::executable::Executable;
use crate::analysis::program::Place;

pub struct Places {
    /// What the paths of the program's own files start with, up to a slash.
    root: String,
    libraries: Vec<String>,
    known: FxHashMap<String, Place>,
}

impl Places {
    pub fn of(executable: &Executable) -> Self {
        let libraries = executable.build.dependencies.iter().map(|module| module.path.clone()).collect();
        Self { root: root_of(executable).unwrap_or_default(), libraries, known: FxHashMap::default() }
    }

    pub fn place(&mut self, file: &str, line: u32) -> Place {
        if !self.known.contains_key(file) {
            self.known.insert(file.into(), self.find(file));
        }
        Place { line, ..self.known[file].clone() }
    }

    fn find(&self, path: &str) -> Place {
        let own = path.strip_prefix(&self.root).filter(|_| !self.root.is_empty());
        if let Some(file) = own.filter(|file| !file.starts_with("vendor/") && !file.contains('@')) {
            return Place { file: file.into(), line: 0, library: None };
        }
        let candidates = self.libraries.iter().filter_map(|library| Some((library, file_in(library, path)?)));
        match candidates.max_by_key(|(library, _)| library.len()) {
            Some((library, file)) => Place { file, line: 0, library: Some(library.clone()) },
            None => Place { file: path.into(), line: 0, library: None },
        }
    }
}

/// The folder of a package of the main module, less the package's own part of it.
fn root_of(executable: &Executable) -> Option<String> {
    let module = executable.build.own_module().map_or("", |module| &module.path);
    let folder_of = |id| {
        let function = executable.function(id);
        Some((function.symbol().package, function.line(function.entry()).0.rsplit_once('/')?.0))
    };
    let root = |(package, folder): (&str, &str)| {
        let package = if package == "main" { &executable.build.main_package } else { package };
        let inner =
            package.strip_prefix(module).filter(|inner| inner.is_empty() || inner.starts_with('/'))?;
        Some(format!("{}/", folder.strip_suffix(inner)?))
    };
    let main = folder_of(executable.function_named("main.main")?)?;
    // `go build cmd/main.go` does not record which package `main` is.
    let own = executable.functions().filter(|id| executable.function(*id).name().starts_with(module));
    let mut others = own.filter(|_| !module.is_empty()).filter_map(folder_of);
    let holds_main = |root: &String| format!("{}/", main.1).starts_with(root);
    root(main).or_else(|| others.find_map(|it| root(it).filter(holds_main))).or(Some(format!("{}/", main.1)))
}

/// The module cache writes `LIBRARY@VERSION/FILE`, with `!x` for each capital, and a vendor folder `LIBRARY/FILE`.
fn file_in(library: &str, path: &str) -> Option<String> {
    let plain = path.replace('!', "");
    let start = plain.to_ascii_lowercase().rfind(&library.to_ascii_lowercase())?;
    let (version, file) = plain[start + library.len()..].split_once('/')?;
    (version.is_empty() || version.starts_with('@')).then(|| file.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_the_program_s_own_or_a_library_s() {
        let libraries = ["example.com/Lib", "example.com/Lib/v2"].map(String::from).into();
        let mut places = Places { root: "/build/".into(), libraries, known: FxHashMap::default() };
        for (path, shown) in [
            ("/build/internal/a.go", "internal/a.go:1"),
            ("/build/vendor/example.com/Lib/x/a.go", "x/a.go:1 of the library example.com/Lib"),
            ("/go/pkg/mod/example.com/!lib/v2@v2.0.1/a.go", "a.go:1 of the library example.com/Lib/v2"),
            ("example.com/Lib@v1.0.0/a.go", "a.go:1 of the library example.com/Lib"),
            ("sync/once.go", "sync/once.go:1"),
        ] {
            assert_eq!(places.place(path, 1).to_string(), shown);
        }
    }
}
