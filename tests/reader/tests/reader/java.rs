//! The reader of Java on `tests/operators/java`, whose lines state their own results.
//!
//! `// want: Get Pod, Watch Pod?` lists all that is found on a line, with `?` for a doubt. A namespace is named
//! where the code shows one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Write};
use std::sync::LazyLock;

use rawzip::{ZipArchive, ZipArchiveWriter};
use reader::analysis::java::{self, ClassPath, Unreadable};
use reader::analysis::program::{Entry, Program, Text};
use reader::show;

use super::{root, script};

type Jars = Vec<(String, Vec<u8>)>;
type Files = Vec<(String, Vec<u8>)>;

static BY_RELEASE: LazyLock<[Jars; 2]> = LazyLock::new(|| {
    ["4", "5"].map(|release| {
        let jars =
            script("build-java-operator", release).read_dir().unwrap().map(|entry| entry.unwrap().path());
        let jars = BTreeSet::from_iter(jars).into_iter();
        jars.map(|path| (path.file_name().unwrap().display().to_string(), std::fs::read(path).unwrap()))
            .collect()
    })
});

fn read(jars: &[(String, Vec<u8>)], main: &str) -> Result<Program, Unreadable> {
    let mut class_path = ClassPath::new(Some(main));
    for (rank, (name, bytes)) in jars.iter().enumerate() {
        class_path.add_jar(name, bytes, rank)?;
    }
    java::read(&class_path, Some(main))
}

fn unpacked(jar: &[u8]) -> Files {
    let archive = ZipArchive::from_slice(jar).unwrap();
    let (mut entries, mut files) = (archive.entries(), Vec::new());
    while let Some(header) = entries.next_entry().unwrap() {
        let (data, mut bytes) = (archive.get_entry(header.wayfinder()).unwrap().data(), Vec::new());
        let name = String::from_utf8(header.file_path().as_bytes().into()).unwrap();
        if name.ends_with(".class") {
            std::io::copy(&mut flate2::read::DeflateDecoder::new(data), &mut bytes).unwrap();
            files.push((name, bytes));
        }
    }
    files
}

fn packed(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn jar(start: &str) -> &'static [u8] {
    &BY_RELEASE[1].iter().find(|(name, _)| name.starts_with(start)).unwrap().1
}

fn found(program: &Program) -> BTreeMap<String, BTreeSet<String>> {
    let calls = program.calls.iter().map(|call| {
        let namespace =
            if call.namespace == Text::Unknown { String::new() } else { format!(" in {}", call.namespace) };
        (
            &call.source,
            format!(
                "{}{}{namespace}",
                show::request(call),
                if call.source.doubt.is_some() { "?" } else { "" }
            ),
        )
    });
    let grants =
        program.grants.iter().map(|it| (&it.source, format!("Grant {}", show::granted(&it.granted))));
    let elections = program.elections.iter().map(|it| (&it.source, "Elect".into()));
    let losses = program.losses.iter().map(|it| (&it.source, "Loss".into()));
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for (source, what) in calls.chain(grants).chain(elections).chain(losses) {
        found.entry(show::short(&source.place)).or_default().insert(what);
    }
    found
}

fn wanted(files: &[String]) -> BTreeMap<String, BTreeSet<String>> {
    let mut wanted = BTreeMap::new();
    for path in files.iter().map(|file| root("tests/operators/java").join(file)) {
        for (line, number) in std::fs::read_to_string(&path).unwrap().lines().zip(1..) {
            if let Some((_, wants)) = line.split_once("// want: ") {
                let place = format!("{}:{number}", path.file_name().unwrap().display());
                wanted.insert(place, wants.split(", ").map(String::from).collect());
            }
        }
    }
    wanted
}

#[track_caller]
fn assert_wants(program: &Program, files: &[String]) {
    let (found, wanted) = (found(program), wanted(files));
    let differs = |place: &&String| found.get(*place) != wanted.get(*place);
    let places = BTreeSet::from_iter(found.keys().chain(wanted.keys()).filter(differs));
    let lines = Vec::from_iter(
        places.iter().map(|place| format!("{place}: {:?}, not {:?}", found.get(*place), wanted.get(*place))),
    );
    assert!(lines.is_empty(), "{}", lines.join("\n"));
}

fn common(class: &str) -> String {
    format!("src/example/widgets/{class}.java")
}

#[test]
fn each_construct_gives_what_its_line_wants_with_either_fabric8() {
    for jars in BY_RELEASE.iter() {
        assert_wants(&read(jars, "example.widgets.Constructs").unwrap(), &[common("Constructs")]);
    }
}

#[test]
fn the_sdk_asks_for_what_is_declared_in_either_release() {
    for (jars, release) in BY_RELEASE.iter().zip([4, 5]) {
        let program = read(jars, "example.widgets.Main").unwrap();
        assert_wants(
            &program,
            &[common("Main"), common("Dependents"), format!("sdk{release}/WidgetReconciler.java")],
        );
        assert_eq!(program.managers[0].namespaces.to_string(), "$SCOPE");
        let status = program.calls.iter().find(|call| call.subresource.as_deref() == Some("status")).unwrap();
        assert_eq!(status.source.entry, Entry::Reconcile(Some("Widget".into())));
        assert_eq!(program.path(status.source.frame)[0].function, "example.widgets.Main.main");
    }
}

#[test]
fn a_fat_jar_with_shaded_libraries_reads_the_same() {
    let is_needed = |name: &str| ["widgets", "kubernetes-"].iter().any(|start| name.starts_with(start));
    let mut files = Files::new();
    for (name, bytes) in
        BY_RELEASE[1].iter().filter(|(name, _)| is_needed(name)).flat_map(|(_, jar)| unpacked(jar))
    {
        files.push((name.replace("io/fabric8/", "x/io/fabric8/"), shaded(&bytes)));
    }
    let program = read(&[("fat.jar".into(), packed(&files))], "example.widgets.Constructs").unwrap();
    assert_wants(&program, &[common("Constructs")]);
}

/// A class file with a prefix before fabric8's package in each text of its constant pool.
fn shaded(class: &[u8]) -> Vec<u8> {
    let number = |at: usize| usize::from(u16::from_be_bytes([class[at], class[at + 1]]));
    let (mut out, mut at, mut index) = (class[..10].to_vec(), 10, 1);
    while index < number(8) {
        let length = match class[at] {
            1 => 3 + number(at + 1),
            5 | 6 => 9,
            7 | 8 | 16 | 19 | 20 => 3,
            15 => 4,
            _ => 5,
        };
        match str::from_utf8(&class[at + 3..at + length.max(3)]) {
            Ok(text) if class[at] == 1 => {
                let text = text.replace("io/fabric8/", "x/io/fabric8/");
                out.extend([&[1][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat());
            }
            _ => out.extend(&class[at..at + length]),
        }
        (index, at) = (index + 1 + usize::from(length == 9 && class[at] != 1), at + length);
    }
    [&out, &class[at..]].concat()
}

#[test]
fn spring_boot_has_one_level_of_jars_and_no_more() {
    let libraries = BY_RELEASE[1].iter().filter(|(name, _)| name.starts_with("kubernetes-"));
    let mut files =
        Files::from_iter(libraries.map(|(name, bytes)| (format!("BOOT-INF/lib/{name}"), bytes.clone())));
    files.extend(
        unpacked(jar("widgets")).into_iter().map(|(name, bytes)| (format!("BOOT-INF/classes/{name}"), bytes)),
    );
    let boot = packed(&files);
    assert_wants(
        &read(&[("boot.jar".into(), boot.clone())], "example.widgets.Constructs").unwrap(),
        &[common("Constructs")],
    );
    let nested = packed(&[("BOOT-INF/lib/boot.jar".into(), boot)]);
    assert_eq!(
        read(&[("a.jar".into(), nested)], "a").unwrap_err(),
        Unreadable::Limit("one level of jars within a jar")
    );
}

#[test]
fn what_cannot_be_read_says_why() {
    let error = |jar: Vec<u8>| read(&[("a.jar".into(), jar)], "a.Main").unwrap_err().to_string();
    let class = |name: &str, size| packed(&[(format!("{name}.class"), vec![0; size])]);
    assert_eq!(error(jar("widgets")[..900].to_vec()), "a.jar is damaged: it is no whole zip file");
    assert!(error(class("a/Main", 9 << 20)).contains("limit of 8 MiB"));
    assert!(error(class("io/kubernetes/client/ApiClient", 1)).contains("official Java client"));
    assert!(error(class("a/Main", 1)).contains("no fabric8"));
    assert_eq!(read(&BY_RELEASE[1], "a.Main").unwrap_err(), Unreadable::NoMain("a.Main".into()));
}

/// `ROUNDS=100000` makes a fuzzer of it.
#[test]
fn no_damage_to_a_class_or_a_jar_panics() {
    let rounds = std::env::var("ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let is_needed =
        |name: &str| !name.contains("Fluent") && !name.contains("Builder") && !name.contains("/internal/");
    let libraries = ["kubernetes-client-api", "kubernetes-model-core", "operator-framework-core"].map(jar);
    let mut library = Files::from_iter(libraries.into_iter().flat_map(unpacked));
    library.retain(|(name, _)| is_needed(name));
    let (library, own) = (packed(&library), unpacked(jar("widgets")));
    let mut outcomes = BTreeSet::new();
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut files, main) =
            (own.clone(), ["example.widgets.Main", "example.widgets.Constructs"][rng.usize(..2)]);
        let mut damage = |bytes: &mut Vec<u8>| {
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
            }
        };
        damage(&mut files[seed as usize % own.len()].1);
        let mut jar = packed(&files);
        if seed % 5 == 0 {
            damage(&mut jar);
        }
        outcomes
            .insert(read(&[("own.jar".into(), jar), ("library.jar".into(), library.clone())], main).is_ok());
    }
    assert_eq!(outcomes.len(), 2, "some damage is harmless, and some is refused");
}
