//! The Java program that a container runs: its class path from the command line, and its jars from the image.

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::java::{self, ClassPath, MAX_JAR_BYTES, Manifest, Unreadable};
use crate::analysis::program::Program;
use crate::image::{Error, File, Files, Launch, Process};

/// The start script of fabric8's and Red Hat's base images. It is too clever to follow, but its variables are known.
pub const RUN_JAVA: &str = "run-java.sh";
/// The options of `java` whose value is the next word.
const VALUED: [&str; 9] = [
    "--add-exports",
    "--add-modules",
    "--add-opens",
    "--add-reads",
    "--enable-native-access",
    "--limit-modules",
    "--patch-module",
    "--source",
    "--upgrade-module-path",
];
const PATH_OPTIONS: [&str; 5] = ["-cp", "-classpath", "--class-path", "-p", "--module-path"];
const MAX_ENTRIES: usize = 10_000;

/// How `java` is started. Its paths are absolute.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Start {
    /// That of `-jar`, whose manifest says the rest.
    jar: Option<String>,
    main: Option<String>,
    entries: Vec<Entry>,
}

#[derive(Debug, PartialEq, Serialize)]
enum Entry {
    /// A jar, or a folder of classes.
    Path(String),
    /// `FOLDER/*`.
    JarsIn(String),
    /// At any depth.
    JarsBelow(String),
}

impl Start {
    /// `words` follow `java`, with its argument files filled in. The error is a clause.
    pub fn of_command(words: &[String], process: &Process) -> Result<Self, String> {
        let mut class_path = process.env.get("CLASSPATH").map_or(".", String::as_str).to_owned();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (option, attached) =
                word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
            let main = match option {
                "-jar" => return Self::of_jar(words.next(), process),
                "-m" | "--module" => {
                    attached.or_else(|| words.next()).and_then(|it| Some(it.split_once('/')?.1))
                }
                _ if PATH_OPTIONS.contains(&option) => {
                    class_path = attached.or_else(|| words.next()).unwrap_or_default().into();
                    // A module path names folders of jars.
                    if option == "-p" || option == "--module-path" {
                        class_path = class_path
                            .split(':')
                            .map(|it| if it.ends_with(".jar") { it.into() } else { format!("{it}/*") })
                            .join(":");
                    }
                    continue;
                }
                _ if VALUED.contains(&word) => words.next().and(None),
                // Any other word is an option, or a variable that holds some.
                _ => Some(word).filter(|word| is_class_name(word)),
            };
            if let Some(main) = main {
                return Ok(Self {
                    jar: None,
                    main: Some(main.into()),
                    entries: entries(&class_path, process)?,
                });
            }
        }
        Err("its command line shows neither a main class nor a jar".into())
    }

    pub fn of_run_java(process: &Process) -> Result<Self, String> {
        let variable =
            |name: &str| process.env.get(name).map(String::as_str).filter(|value| !value.is_empty());
        let folder = variable("JAVA_APP_DIR").unwrap_or("/deployments");
        let Some(main) = variable("JAVA_MAIN_CLASS").filter(|name| is_class_name(name)) else {
            return match variable("JAVA_APP_JAR") {
                Some(jar) if jar.starts_with('/') => Self::of_jar(Some(jar), process),
                Some(jar) => Self::of_jar(Some(&format!("{folder}/{jar}")), process),
                None => {
                    Ok(Self { entries: vec![Entry::JarsBelow(process.absolute(folder))], ..Self::default() })
                }
            };
        };
        let class_path = variable("JAVA_CLASSPATH").map_or_else(|| format!("{folder}/*"), String::from);
        Ok(Self { jar: None, main: Some(main.into()), entries: entries(&class_path, process)? })
    }

    fn of_jar(jar: Option<&str>, process: &Process) -> Result<Self, String> {
        let jar =
            jar.filter(|jar| !jar.contains('$')).ok_or("its start-up script works out which jar it runs")?;
        Ok(Self { jar: Some(process.absolute(jar)), ..Self::default() })
    }

    /// Whether a volume hides or adds some of its classes.
    pub fn is_mounted(&self, launch: &Launch) -> bool {
        let paths = self
            .entries
            .iter()
            .map(|(Entry::Path(path) | Entry::JarsIn(path) | Entry::JarsBelow(path))| path);
        self.jar.iter().chain(paths).any(|path| launch.is_mounted(path))
    }

    /// The inner error says why the program is not read. That is an answer too, so that it is not fetched again.
    pub fn read(&self, files: &mut Files) -> Result<Result<Program, String>, Error> {
        let (mut main, mut wanted) = (self.main.clone(), Vec::new());
        let mut from_manifest = Vec::new();
        if let Some(path) = &self.jar {
            let Some(jar) = files.file(path)? else {
                return Ok(Err("the jar that it runs is not in it".into()));
            };
            let manifest = match Manifest::of(&jar.path, &files.read(&jar, MAX_JAR_BYTES)?) {
                Ok(manifest) => manifest,
                Err(cause) => return Ok(Err(cause.to_string())),
            };
            let folder = jar.path.rsplit_once('/').map_or("", |(folder, _)| folder);
            for entry in manifest.entries().into_iter().take(MAX_ENTRIES) {
                let path = if entry.starts_with('/') { entry.into() } else { format!("{folder}/{entry}") };
                from_manifest.extend(entry.ends_with('/').then(|| Entry::JarsBelow(path.clone())));
                from_manifest.push(Entry::Path(path));
            }
            wanted.push((jar, None));
            main = manifest.main;
        }
        for entry in self.entries.iter().chain(&from_manifest) {
            wanted.extend(entry.files(files)?);
        }
        let (wanted, names): (Vec<File>, Vec<_>) = wanted.into_iter().unzip();
        let (mut class_path, mut failure) = (ClassPath::new(main.as_deref()), Ok(()));
        files.read_each(&wanted, MAX_JAR_BYTES, |rank, bytes| {
            if failure.is_ok() {
                failure = match &names[rank] {
                    Some(name) => class_path.add_file(name, bytes, rank),
                    None => class_path.add_jar(&wanted[rank].path, bytes, rank),
                };
            }
            Ok(())
        })?;
        Ok(failure.and_then(|()| java::read(&class_path, main.as_deref())).map_err(|cause| match cause {
            // A variable may have filled in the name.
            Unreadable::NoMain(_) => "its main class is not on its class path".into(),
            cause => cause.to_string(),
        }))
    }
}

impl Entry {
    /// Each jar, and each other file with its path within its folder. The JVM passes over an entry that is missing.
    fn files(&self, files: &mut Files) -> Result<Vec<(File, Option<String>)>, Error> {
        let (Self::Path(folder) | Self::JarsIn(folder) | Self::JarsBelow(folder)) = self;
        let mut found = Vec::from_iter(files.file(folder)?.map(|jar| (jar, None)));
        for name in files.list(folder)? {
            let is_jar = name.ends_with(".jar");
            let is_wanted = match self {
                Self::Path(_) => ClassPath::is_read(&name),
                Self::JarsIn(_) => is_jar && !name.contains('/'),
                Self::JarsBelow(_) => is_jar,
            };
            if is_wanted && let Some(file) = files.file(&format!("{folder}/{name}"))? {
                found.push((file, (!is_jar).then_some(name)));
            }
        }
        Ok(found)
    }
}

/// A class path that a script works out is taken to hold every jar of the script's installation.
fn entries(class_path: &str, process: &Process) -> Result<Vec<Entry>, String> {
    let entry = |text: &str| match text.strip_suffix('*') {
        _ if text.contains('$') => installation(process)
            .map(Entry::JarsBelow)
            .ok_or("its start-up script works out its class path".into()),
        Some(folder) => Ok(Entry::JarsIn(process.absolute(folder))),
        None => Ok(Entry::Path(process.absolute(text))),
    };
    class_path.split(':').filter(|text| !text.is_empty()).unique().take(MAX_ENTRIES).map(entry).collect()
}

/// `/opt/thing` of the script `/opt/thing/bin/start.sh`.
fn installation(process: &Process) -> Option<String> {
    let (folder, _) = process.script.as_ref()?.rsplit_once('/')?;
    Some(folder.trim_end_matches("/bin").to_owned())
        .filter(|folder| !["", "/usr", "/usr/local"].contains(&folder.as_str()))
}

fn is_class_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || "._$".contains(c))
}

/// The words after `java`, with those of each `@FILE` in its place.
pub fn words(
    process: &Process,
    mut read: impl FnMut(&str) -> Result<Option<String>, Error>,
) -> Result<Vec<String>, Error> {
    let mut words = Vec::new();
    for word in process.texts().skip(1) {
        match word.strip_prefix('@') {
            Some(file) => words.extend(
                read(&process.absolute(file))?.and_then(|text| shlex::split(&text)).unwrap_or_default(),
            ),
            None => words.push(word.into()),
        }
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::image::Image;

    fn start(script: &str) -> Result<Start, String> {
        let file = format!("opt/a/bin/start=#!/bin/sh\n{script}");
        let mut image = Image::of(json!({"Entrypoint": ["/opt/a/bin/start"], "WorkingDir": "/w"}), &[&file]);
        let launch = Launch::default();
        let (process, _) = launch
            .follow(launch.process(&image.config), &mut image, |name| name == "java" || name == RUN_JAVA)
            .unwrap();
        if script.contains(RUN_JAVA) {
            return Start::of_run_java(&process);
        }
        Start::of_command(&words(&process, |_| Ok(Some("-cp /from/file".into()))).unwrap(), &process)
    }

    #[test]
    fn the_class_path_and_the_main_class_are_found_among_options() {
        let of = |entries| Ok(Start { jar: None, main: Some("a.Main".into()), entries });
        let both = vec![Entry::Path("/w/x.jar".into()), Entry::JarsIn("/lib/".into())];
        assert_eq!(
            start(
                "exec java $(echo -a) --add-opens b.c/d=e -cp $UNSET:x.jar:'/lib/*' -Dx=y \"\" a.Main -jar z"
            ),
            of(both)
        );
        assert_eq!(start("exec java @options a.Main"), of(vec![Entry::Path("/from/file".into())]));
        let computed = "export JAVA_MAIN_CLASS=a.Main JAVA_CLASSPATH=$(ls); exec $(dirname $0)/run-java.sh";
        assert_eq!(start(computed), of(vec![Entry::JarsBelow("/opt/a".into())]));
        assert_eq!(start("java -Xmx1g -jar app.jar").unwrap().jar.unwrap(), "/w/app.jar");
        assert!(start("java -jar $(ls)").unwrap_err().contains("which jar"));
    }
}
