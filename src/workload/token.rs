//! Whether a pod gets its account's token. Without it, no grant reaches the operator.

use super::pod::{Container, PodTemplate, Volume};

/// Where every client looks for it. `/var/run` is a link to `/run`.
const TOKEN_PATH: &str = "/run/secrets/kubernetes.io/serviceaccount/token";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Mounted,
    /// It is mounted unless the ServiceAccount turns that off.
    UpToAccount,
    Absent,
}

impl PodTemplate {
    /// For the operator's container, or for any if that is not known.
    pub fn token(&self, operator: Option<&Container>) -> Token {
        let containers = operator.map_or(&self.spec.containers[..], std::slice::from_ref);
        if containers.iter().any(|container| self.mounts_token(container)) {
            return Token::Mounted;
        }
        match self.spec.automount_service_account_token.as_deref() {
            None => Token::UpToAccount,
            Some("false") => Token::Absent,
            Some(_) => Token::Mounted,
        }
    }

    fn mounts_token(&self, container: &Container) -> bool {
        container.volume_mounts.iter().any(|mount| {
            let Some(volume) = self.spec.volumes.iter().find(|volume| volume.name == mount.name) else {
                return false;
            };
            let path = mount.mount_path.strip_prefix("/var").unwrap_or(&mount.mount_path);
            let is_usual_place =
                path.starts_with("/run/secrets") && std::path::Path::new(TOKEN_PATH).starts_with(path);
            holds_token(volume, is_usual_place)
        })
    }
}

fn holds_token(volume: &Volume, is_usual_place: bool) -> bool {
    let Some(projected) = &volume.projected else { return is_usual_place && volume.config_map.is_none() };
    let mut sources = projected["sources"].as_array().into_iter().flatten();
    sources.any(|source| match source.get("serviceAccountToken") {
        // Elsewhere, a token with an audience is one for a cloud or a vault.
        Some(token) => is_usual_place || token["audience"].as_str().is_none_or(str::is_empty),
        None => is_usual_place && source.get("secret").is_some(),
    })
}

impl Container {
    /// Whether it is given credentials of its own, and so need not act as its pod's account.
    pub fn has_kubeconfig(&self) -> bool {
        let is_flag = |word: &String| {
            let flag = word.trim_start_matches('-');
            word.starts_with('-')
                && (flag == "kubeconfig"
                    || flag.strip_prefix("kubeconfig=").is_some_and(|path| !path.is_empty()))
        };
        self.command.iter().chain(&self.args).any(is_flag)
            || self.env.iter().any(|var| var.name == "KUBECONFIG" && !var.value.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(automount: &str, volume: &str, path: &str) -> Token {
        let pod = format!(
            "spec: {{automountServiceAccountToken: {automount}, volumes: [{{name: v, {volume}}}],
                containers: [{{volumeMounts: [{{name: v, mountPath: {path}}}]}}]}}"
        );
        serde_saphyr::from_str::<PodTemplate>(&pod).unwrap().token(None)
    }

    #[test]
    fn the_pod_outranks_its_account() {
        let tokens = ["null", "'true'", "'false'"].map(|automount| token(automount, "emptyDir: {}", "/tmp"));
        assert_eq!(tokens, [Token::UpToAccount, Token::Mounted, Token::Absent]);
    }

    #[test]
    fn a_token_may_be_mounted_by_hand() {
        let usual = "/var/run/secrets/kubernetes.io/serviceaccount/";
        assert_eq!(token("'false'", "secret: {secretName: token}", usual), Token::Mounted);
        assert_eq!(
            token("'false'", "projected: {sources: [{serviceAccountToken: {path: t}}]}", "/auth"),
            Token::Mounted
        );
        assert_eq!(token("'false'", "projected: {sources: [{configMap: {name: ca}}]}", usual), Token::Absent);
    }

    #[test]
    fn a_token_for_another_audience_is_none_for_the_api_server() {
        let volume = "projected: {sources: [{serviceAccountToken: {audience: sts, path: t}}]}";
        assert_eq!(token("'false'", volume, "/var/run/secrets/cloud/serviceaccount"), Token::Absent);
    }
}
