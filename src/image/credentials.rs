//! Who to sign in as: what the files and helpers of Docker and Podman hold.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{env, iter, thread};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use secrecy::{ExposeSecret, SecretString};

use super::limits;
use super::reference::{DOCKER_HUB, Reference};

#[derive(Clone, Debug)]
pub struct Credential {
    /// `None` if the secret is an identity token, and no password.
    pub user: Option<String>,
    pub secret: SecretString,
    /// Where it was found, for messages.
    pub origin: String,
}

impl Credential {
    pub fn new(found: DockerCredential, origin: String) -> Self {
        let (user, secret) = match found {
            DockerCredential::UsernamePassword(user, password) => (Some(user), password),
            DockerCredential::IdentityToken(token) => (None, token),
        };
        Self { user, secret: secret.into(), origin }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.user == other.user && self.secret.expose_secret() == other.secret.expose_secret()
    }
}

/// What `docker login` or `podman login` stored for the image. An error says why it is not known.
pub fn stored(image: &Reference) -> Result<Option<Credential>, String> {
    // A helper may wait for a person, and the crate that runs it has no time limit.
    let (sender, receiver) = mpsc::channel();
    let image = image.clone();
    thread::spawn(move || sender.send(search_files(&image)));
    let late = || format!("a credential helper did not answer in {} s", limits::HELPER_TIME.as_secs());
    receiver.recv_timeout(limits::HELPER_TIME).unwrap_or_else(|_| Err(late()))
}

fn search_files(image: &Reference) -> Result<Option<Credential>, String> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home = |path: &str| env::home_dir().map(|home| home.join(path));
    let docker_key =
        if image.registry() == DOCKER_HUB { "https://index.docker.io/v1/" } else { image.registry() };
    let docker_keys = [docker_key];
    // Podman's keys may name a repository or any folder above it, and the longest wins.
    let name = format!("{}/{}", image.registry(), image.repository());
    let prefixes =
        iter::successors(Some(name.as_str()), |key| key.rsplit_once('/').map(|(parent, _)| parent));
    let podman_keys: Vec<&str> = prefixes.chain(docker_keys).collect();

    let docker = variable("DOCKER_CONFIG").or_else(|| in_home(".docker"));
    let config = variable("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
    let files = [
        (variable("REGISTRY_AUTH_FILE"), &podman_keys[..]),
        (docker.map(|folder| folder.join("config.json")), &docker_keys[..]),
        (variable("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json")), &podman_keys[..]),
        (config.map(|folder| folder.join("containers/auth.json")), &podman_keys[..]),
    ];
    let mut trouble = None;
    for (path, keys) in files {
        let Some(path) = path else { continue };
        match search_file(&path, keys) {
            Ok(Some(credential)) => return Ok(Some(credential)),
            Ok(None) => {}
            Err(cause) => trouble = trouble.or(Some(cause)),
        }
    }
    trouble.map_or(Ok(None), Err)
}

fn search_file(path: &Path, keys: &[&str]) -> Result<Option<Credential>, String> {
    use CredentialRetrievalError::*;
    let origin = path.display().to_string();
    for key in keys {
        let Ok(file) = File::open(path) else { break };
        match docker_credential::get_credential_from_reader(BufReader::new(file), key) {
            Ok(found) => return Ok(Some(Credential::new(found, origin))),
            Err(NoCredentialConfigured) => {}
            Err(HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {}
            // What the helper printed is left out, as it may be secret.
            Err(HelperFailure { helper, .. }) => return Err(format!("{helper} failed")),
            Err(HelperCommunicationError | MalformedHelperResponse) => {
                return Err(format!("the credential helper that {origin} names does not work"));
            }
            Err(_) => return Err(format!("{origin} is malformed")),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn podmans_longest_key_wins() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry = |user: &str| json!({"username": user, "password": "p"});
        std::fs::write(
            &file,
            json!({"auths": {"a.test": entry("host"), "a.test/b": entry("path")}}).to_string(),
        )
        .unwrap();
        let found = search_file(file.path(), &["a.test/b/c", "a.test/b", "a.test"]).unwrap().unwrap();
        assert_eq!(found.user.unwrap(), "path");
    }
}
