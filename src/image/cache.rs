//! What was learnt from images, kept between runs. It is only ever a shortcut: an entry that is
//! missing, damaged or another user's is worked out again, and one that cannot be written is not.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::digest::Digest;

/// Older entries are removed, as no release of an operator runs for ever.
const MAX_AGE: Duration = Duration::from_secs(90 * 24 * 3600);

#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// The entries that could not be written, so that at least this run does their work once.
    unwritten: HashMap<Digest, String>,
}

impl Cache {
    pub fn of_user() -> Self {
        let base = etcetera::choose_base_strategy().ok();
        let folder = base.map(|base| base.cache_dir().join("rbac-probe").join("images"));
        Self { folder, ..Self::default() }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        let name = name(key);
        if let Some(json) = self.unwritten.get(&name) {
            return serde_json::from_str(json).ok();
        }
        let text = io::read_to_string(open_own(&self.folder.as_ref()?.join(name.hex()))?).ok()?;
        let (stated, json) = text.split_once('\n')?;
        if stated != checksum(&name, json).as_str() {
            return None;
        }
        serde_json::from_str(json).ok()
    }

    pub fn put(&mut self, key: &impl Serialize, value: &impl Serialize) {
        let (name, json) = (name(key), to_json(value));
        if let Some(folder) = &self.folder {
            match write(folder, &name, &json) {
                Ok(()) => return,
                Err(error) => tracing::debug!("not cached in {}: {error}", folder.display()),
            }
        }
        self.unwritten.insert(name, json);
    }

    pub fn remove_old_entries(&self) {
        for entry in self.folder.iter().flat_map(fs::read_dir).flatten().flatten() {
            // Someone else may have made the folder a link to one that holds other files.
            if Digest::parse(&format!("sha256:{}", entry.file_name().display())).is_none() {
                continue;
            }
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn name(key: &impl Serialize) -> Digest {
    Digest::of(to_json(&(env!("CARGO_PKG_VERSION"), key)).as_bytes())
}

/// Each entry starts with this. Damage that leaves valid JSON could drop a need, and so could an entry
/// that someone has renamed to another's name.
fn checksum(name: &Digest, json: &str) -> Digest {
    Digest::of(format!("{name}{json}").as_bytes())
}

/// `None` unless only this user can have written it. Others may be able to write to the folder.
#[cfg(unix)]
fn open_own(path: &Path) -> Option<File> {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{Mode, OFlags};

    // Opening a pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let metadata = file.metadata().ok()?;
    let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
    (metadata.is_file() && is_own && metadata.mode() & 0o022 == 0).then_some(file)
}

/// The folder is in the user's profile, which Windows keeps private.
#[cfg(not(unix))]
fn open_own(path: &Path) -> Option<File> {
    File::open(path).ok()
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what is cached has only strings as the keys of its maps")
}

/// By renaming, so that a parallel run sees a whole entry or none. Only the user may read it.
fn write(folder: &Path, name: &Digest, json: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write!(file, "{}\n{json}", checksum(name, json))?;
    file.persist(folder.join(name.hex()))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache() -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache { folder: Some(folder.path().join("new")), ..Cache::default() };
        cache.put(&"key", &[1, 2]);
        (folder, cache)
    }

    #[test]
    fn a_value_is_found_by_its_own_key_alone() {
        let (_folder, cache) = cache();
        assert_eq!(cache.get(&"key"), Some([1, 2]));
        assert_eq!(cache.get::<[u8; 2]>(&"other"), None);
    }

    #[test]
    fn an_altered_entry_is_a_miss() {
        let (folder, cache) = cache();
        let path = folder.path().join("new").join(name(&"key").hex());
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("[1,2]", "[1,3]")).unwrap();
        assert_eq!(cache.get::<[u8; 2]>(&"key"), None);
    }

    #[test]
    fn a_renamed_entry_is_a_miss() {
        let (folder, cache) = cache();
        let [from, to] = ["key", "other"].map(|key| folder.path().join("new").join(name(&key).hex()));
        fs::rename(from, to).unwrap();
        assert_eq!(cache.get::<[u8; 2]>(&"other"), None);
    }

    #[cfg(unix)]
    #[test]
    fn an_entry_that_someone_else_can_have_written_is_a_miss() {
        use std::os::unix::fs::{PermissionsExt, chown, symlink};

        let after = |change: &dyn Fn(&Path)| {
            let (folder, cache) = cache();
            change(&folder.path().join("new").join(name(&"key").hex()));
            cache.get::<[u8; 2]>(&"key")
        };
        assert_eq!(after(&|path| fs::set_permissions(path, PermissionsExt::from_mode(0o666)).unwrap()), None);
        let link = |path: &Path| {
            fs::rename(path, path.with_extension("real")).unwrap();
            symlink(path.with_extension("real"), path).unwrap();
        };
        assert_eq!(after(&link), None);
        // Only root can give a file away. To anyone else, root's files are another's.
        if rustix::process::geteuid().is_root() {
            assert_eq!(after(&|path| chown(path, Some(1), None).unwrap()), None);
        } else {
            assert!(open_own(Path::new("/etc/passwd")).is_none());
        }
    }

    #[test]
    fn what_cannot_be_written_lasts_for_the_run() {
        let mut cache = Cache { folder: Some("/dev/null/images".into()), ..Cache::default() };
        cache.put(&"key", &1);
        assert_eq!(cache.get(&"key"), Some(1));
    }

    #[test]
    fn only_old_entries_are_removed() {
        let (folder, mut cache) = cache();
        cache.put(&"old", &1);
        let file = File::open(folder.path().join("new").join(name(&"old").hex())).unwrap();
        file.set_modified(std::time::SystemTime::now() - MAX_AGE * 2).unwrap();
        cache.remove_old_entries();
        assert_eq!((cache.get::<u8>(&"old"), cache.get(&"key")), (None, Some([1, 2])));
    }
}
