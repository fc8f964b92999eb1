//! What was learnt from images, kept between runs. It is only ever a shortcut: an entry that is
//! missing or damaged is worked out again, and one that cannot be written is not.

use std::collections::HashMap;
use std::fs;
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
        let text = fs::read_to_string(self.folder.as_ref()?.join(name.hex())).ok()?;
        // Damage that leaves valid JSON could drop a need, so each entry starts with its digest.
        let (digest, json) = text.split_once('\n')?;
        Digest::parse(digest)?.verify(json.as_bytes()).ok()?;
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

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what is cached has only strings as the keys of its maps")
}

/// By renaming, so that a parallel run sees a whole entry or none. Only the user may read it.
fn write(folder: &Path, name: &Digest, json: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write!(file, "{}\n{json}", Digest::of(json.as_bytes()))?;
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
    fn what_cannot_be_written_lasts_for_the_run() {
        let mut cache = Cache { folder: Some("/dev/null/images".into()), ..Cache::default() };
        cache.put(&"key", &1);
        assert_eq!(cache.get(&"key"), Some(1));
    }

    #[test]
    fn only_old_entries_are_removed() {
        let (folder, mut cache) = cache();
        cache.put(&"old", &1);
        let file = fs::File::open(folder.path().join("new").join(name(&"old").hex())).unwrap();
        file.set_modified(std::time::SystemTime::now() - MAX_AGE * 2).unwrap();
        cache.remove_old_entries();
        assert_eq!((cache.get::<u8>(&"old"), cache.get(&"key")), (None, Some([1, 2])));
    }
}
