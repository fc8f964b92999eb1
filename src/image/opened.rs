//! An image whose config is known, from a registry or an archive.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::Cache;
use super::digest::Digest;
use super::error::Error;
use super::files::Files;
use super::manifest::Config;

pub struct Image<'a> {
    /// Of its index or manifest; for an archive, of its config.
    pub digest: Digest,
    pub config: Config,
    /// What the Pods run, if that could not be had and this is what the tag names instead.
    pub stands_in_for: Option<Digest>,
    pub(super) files: Files<'a>,
    /// Tells this platform's image from the others of an index.
    pub(super) config_digest: Digest,
    pub(super) cache: Cache,
}

impl Image<'_> {
    /// What `read` finds in the files. No layer is fetched if an earlier run has answered the same
    /// `question`, which must therefore hold all else that the answer depends on.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &mut self,
        question: &impl Serialize,
        read: impl FnOnce(&mut Files) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let key = (&self.digest, &self.config_digest, question);
        if let Some(answer) = self.cache.get(&key) {
            return Ok(answer);
        }
        let answer = read(&mut self.files)?;
        self.cache.put(&key, &answer);
        Ok(answer)
    }
}

#[cfg(test)]
impl Image<'static> {
    /// See [`super::files::tests::tar`] for the entries.
    pub fn of(config: serde_json::Value, entries: &[&str]) -> Self {
        Self {
            digest: Digest::of(b""),
            config: serde_json::from_value(config).unwrap(),
            stands_in_for: None,
            files: super::files::tests::files(&[entries]),
            config_digest: Digest::of(b""),
            cache: Cache::default(),
        }
    }
}
