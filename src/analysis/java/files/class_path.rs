//! The classes of a program that can bear on its requests. Jars are added one by one, and the rest of each is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::jar::{Entry, Jar, MAX_JAR_BYTES, Packing, Unpacker};
use super::names::{Origin, package_of, simple_name};
use super::unreadable::Unreadable;

const MAX_CLASS_BYTES: u64 = 8 << 20;
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const MAX_KEPT_BYTES: usize = 256 << 20;
/// A jar with more classes is taken for a bundle of many libraries.
const CLASSES_OF_ONE_PROJECT: usize = 3000;
/// Where Spring Boot and web archives have the program's classes, and its libraries.
const INNER_CLASSES: [&str; 2] = ["BOOT-INF/classes/", "WEB-INF/classes/"];
const INNER_JARS: [&str; 2] = ["BOOT-INF/lib/", "WEB-INF/lib/"];
/// Quarkus generates these around each bean. They only pass calls on.
const GENERATED: [&str; 4] = ["_Bean", "_ClientProxy", "_Subclass", "_Observer_"];

static LIBRARIES: LazyLock<[Finder; 3]> =
    LazyLock::new(|| ["io/fabric8/", "io/javaoperatorsdk/", "io/kubernetes/client/"].map(Finder::new));

#[derive(Default)]
pub struct ClassPath {
    classes: FxHashMap<Box<str>, Stored>,
    /// The names of its jars. The first is empty, and stands for every folder.
    sources: Vec<String>,
    /// The classes that a `ServiceLoader` may create.
    pub(in super::super) services: BTreeSet<String>,
    /// What `application.properties` says of the SDK's extension. A key is in lower case, without quotes.
    properties: BTreeMap<String, String>,
    /// The package of the main class, which is followed wherever it is.
    project: String,
    has_official_client: bool,
    unpacked_bytes: u64,
    kept_bytes: usize,
}

pub struct Stored {
    data: Box<[u8]>,
    packing: Packing,
    source: usize,
    /// Of two classes of one name, the JVM loads the one of the lower rank.
    rank: usize,
    /// It names a class of a Kubernetes client.
    pub mentions_client: bool,
}

impl ClassPath {
    pub fn new(main: Option<&str>) -> Self {
        let project = package_of(&main.unwrap_or_default().replace('.', "/")).into();
        Self { project, sources: vec![String::new()], ..Self::default() }
    }

    /// `rank` is its place on the class path.
    pub fn add_jar(&mut self, name: &str, bytes: &[u8], rank: usize) -> Result<(), Unreadable> {
        let jar = Jar::open(name, bytes)?;
        let (entries, mut unpacker) = (jar.entries()?, Unpacker::default());
        self.add_entries(name, &entries, rank)?;
        for entry in entries.iter().filter(|entry| is_inner_jar(entry)) {
            self.count(entry, MAX_JAR_BYTES, "512 MiB for a jar")?;
            let inner = Jar::open(entry.path, unpacker.unpack(*entry)?)?;
            let inner_entries = inner.entries()?;
            if inner_entries.iter().any(is_inner_jar) {
                return Err(Unreadable::Limit("one level of jars within a jar"));
            }
            self.add_entries(inner.name, &inner_entries, rank)?;
        }
        Ok(())
    }

    /// A file of a folder on the class path, by its path from there.
    pub fn add_file(&mut self, path: &str, data: &[u8], rank: usize) -> Result<(), Unreadable> {
        let entry = Entry { path, data, packing: Packing::none(data) };
        if let Some(class) = class_name(path) {
            self.count_class(&entry)?;
            return self.keep(class, &entry, (0, rank), mentions_client(data));
        }
        self.add_resource(&entry)
    }

    /// Whether a file of a folder on the class path is read.
    pub fn is_read(path: &str) -> bool {
        path.ends_with(".class") || path == "application.properties" || path.starts_with("META-INF/services/")
    }

    fn add_entries(&mut self, source: &str, entries: &[Entry], rank: usize) -> Result<(), Unreadable> {
        self.sources.push(simple_name(source).trim_end_matches(".jar").into());
        let place = (self.sources.len() - 1, rank);
        let (mut others, mut packages, mut unpacker) =
            (Vec::new(), FxHashSet::default(), Unpacker::default());
        for entry in entries {
            let Some(class) = class_name(entry.path) else {
                self.add_resource(entry)?;
                continue;
            };
            match Origin::of(class) {
                // Only the names of builders matter, and they are most of fabric8.
                Origin::Fabric8
                    if is_fluent(class) || class.contains("/model/") && class.ends_with("Builder") => {}
                Origin::Fabric8 | Origin::Sdk => {
                    self.count_class(entry)?;
                    self.keep(class, entry, place, true)?;
                }
                Origin::OfficialClient => self.has_official_client = true,
                Origin::Other if !is_passed_over(class) => {
                    self.count_class(entry)?;
                    let bytes = unpacker.unpack(*entry)?;
                    if class.ends_with("Builder")
                        && memchr::memmem::find(bytes, b"/api/builder/VisitableBuilder").is_some()
                    {
                        continue;
                    }
                    let mentions = mentions_client(bytes);
                    if mentions || !self.project.is_empty() && class.starts_with(&self.project) {
                        packages.insert(package_of(class));
                    }
                    others.push((class, entry, mentions));
                }
                _ => {}
            }
        }
        // Code that never names a client may still lie between two parts that do.
        let is_whole = !packages.is_empty() && others.len() <= CLASSES_OF_ONE_PROJECT;
        for (class, entry, mentions) in others {
            if is_whole || packages.contains(package_of(class)) {
                self.keep(class, entry, place, mentions)?;
            }
        }
        Ok(())
    }

    fn add_resource(&mut self, entry: &Entry) -> Result<(), Unreadable> {
        let path = without_inner_folder(entry.path);
        if !Self::is_read(path) || path.ends_with(".class") {
            return Ok(());
        }
        self.count(entry, MAX_CLASS_BYTES, "8 MiB for a file of settings")?;
        let mut unpacker = Unpacker::default();
        let text = String::from_utf8_lossy(unpacker.unpack(*entry)?);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            self.count_kept(line.len() + 64)?;
            if path != "application.properties" {
                self.services.insert(line.replace('.', "/"));
            } else if let Some((key, value)) = line.split_once(['=', ':'])
                && key.contains("quarkus.operator-sdk.")
            {
                self.properties.insert(key.trim().replace('"', "").to_lowercase(), value.trim().into());
            }
        }
        Ok(())
    }

    fn count_class(&mut self, entry: &Entry) -> Result<(), Unreadable> {
        self.count(entry, MAX_CLASS_BYTES, "8 MiB for a class")
    }

    fn count(&mut self, entry: &Entry, most: u64, limit: &'static str) -> Result<(), Unreadable> {
        if entry.packing.size > most {
            return Err(Unreadable::Limit(limit));
        }
        // Many entries can share their data, and a stream can be long and yield nothing.
        self.unpacked_bytes += entry.packing.size.max(entry.data.len() as u64);
        if self.unpacked_bytes > MAX_UNPACKED_BYTES {
            Err(Unreadable::Limit("4 GiB of classes"))
        } else {
            Ok(())
        }
    }

    fn count_kept(&mut self, bytes: usize) -> Result<(), Unreadable> {
        self.kept_bytes += bytes;
        if self.kept_bytes > MAX_KEPT_BYTES {
            Err(Unreadable::Limit("256 MiB of classes around the client"))
        } else {
            Ok(())
        }
    }

    fn keep(
        &mut self,
        class: &str,
        entry: &Entry,
        (source, rank): (usize, usize),
        mentions_client: bool,
    ) -> Result<(), Unreadable> {
        if self.classes.get(class).is_none_or(|earlier| rank < earlier.rank) {
            self.count_kept(class.len() + entry.data.len() + 128)?;
            let stored =
                Stored { data: entry.data.into(), packing: entry.packing, source, rank, mentions_client };
            self.classes.insert(class.into(), stored);
        }
        Ok(())
    }

    /// Why the program cannot be read, if it has no fabric8.
    pub(in super::super) fn without_fabric8(&self) -> Option<Unreadable> {
        let has_fabric8 =
            self.classes.keys().any(|name| name.ends_with("/kubernetes/client/KubernetesClient"));
        (!has_fabric8).then_some(if self.has_official_client {
            Unreadable::OfficialClient
        } else {
            Unreadable::NoClient
        })
    }

    /// A property for production outranks that for every profile.
    pub(in super::super) fn property(&self, key: &str) -> Option<&str> {
        let key = key.to_lowercase();
        self.properties.get(&format!("%prod.{key}")).or(self.properties.get(&key)).map(String::as_str)
    }

    pub(super) fn get(&self, class: &str) -> Option<&Stored> {
        self.classes.get(class)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.classes.keys().map(|name| &**name)
    }

    pub(super) fn source_of(&self, stored: &Stored) -> &str {
        &self.sources[stored.source]
    }
}

impl Stored {
    pub fn entry<'a>(&'a self, path: &'a str) -> Entry<'a> {
        Entry { path, data: &self.data, packing: self.packing }
    }
}

fn mentions_client(bytes: &[u8]) -> bool {
    LIBRARIES.iter().any(|name| name.find(bytes).is_some())
}

fn without_inner_folder(path: &str) -> &str {
    INNER_CLASSES.iter().find_map(|folder| path.strip_prefix(folder)).unwrap_or(path)
}

/// The copies of a class for later releases of Java, under `META-INF/versions`, make the same requests.
fn class_name(path: &str) -> Option<&str> {
    without_inner_folder(path).strip_suffix(".class").filter(|name| !name.starts_with("META-INF/"))
}

fn is_inner_jar(entry: &Entry) -> bool {
    entry.path.ends_with(".jar") && INNER_JARS.iter().any(|folder| entry.path.starts_with(folder))
}

/// Frameworks only make the client and hand it out, and generated builders only make objects.
fn is_passed_over(class: &str) -> bool {
    let is_framework = ["io/quarkus/", "io/sundr/"].iter().any(|prefix| class.starts_with(prefix));
    is_framework || is_fluent(class) || GENERATED.iter().any(|mark| class.contains(mark))
}

fn is_fluent(class: &str) -> bool {
    let outer = class.split('$').next().unwrap_or(class);
    outer.ends_with("Fluent") || outer.ends_with("FluentImpl")
}
