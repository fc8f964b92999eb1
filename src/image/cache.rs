//! What was learnt from images, kept between runs. It is only ever a shortcut: an entry that is
//! missing or damaged is worked out again, and one that cannot be written is not.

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

#[derive(Clone, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn of_user() -> Self {
        let base = etcetera::choose_base_strategy().ok();
        Self { folder: base.map(|base| base.cache_dir().join("rbac-probe").join("images")) }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        let text = fs::read_to_string(self.path(key)?).ok()?;
        // Damage that leaves valid JSON could drop a need, so each entry starts with its digest.
        let (digest, json) = text.split_once('\n')?;
        Digest::parse(digest)?.verify(json.as_bytes()).ok()?;
        serde_json::from_str(json).ok()
    }

    pub fn put(&self, key: &impl Serialize, value: &impl Serialize) {
        let (Some(folder), Some(path)) = (&self.folder, self.path(key)) else { return };
        if let Err(error) = write(folder, &path, value) {
            tracing::debug!("not cached in {}: {error}", folder.display());
        }
    }

    pub fn remove_old_entries(&self) {
        for entry in self.folder.iter().flat_map(fs::read_dir).flatten().flatten() {
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path(&self, key: &impl Serialize) -> Option<PathBuf> {
        let key = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), key)).ok()?;
        Some(self.folder.as_ref()?.join(Digest::of(&key).hex()))
    }
}

/// By renaming, so that a parallel run sees a whole entry or none. Only the user may read it.
fn write(folder: &Path, path: &Path, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write!(file, "{}\n{json}", Digest::of(json.as_bytes()))?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache() -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().join("new")) };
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
        let (_folder, cache) = cache();
        let path = cache.path(&"key").unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("[1,2]", "[1,3]")).unwrap();
        assert_eq!(cache.get::<[u8; 2]>(&"key"), None);
    }

    #[test]
    fn only_old_entries_are_removed() {
        let (_folder, cache) = cache();
        cache.put(&"old", &1);
        let file = fs::File::options().write(true).open(cache.path(&"old").unwrap()).unwrap();
        file.set_modified(std::time::SystemTime::now() - MAX_AGE * 2).unwrap();
        cache.remove_old_entries();
        assert_eq!((cache.get::<u8>(&"old"), cache.get(&"key")), (None, Some([1, 2])));
    }
}
