//! The keys of an Ansible task that are known not to reach the API server. Any other is read, or is an omission.

use serde_json::Value;

use super::loops::is_loop;

/// The keys of a task that name no module.
const KEYWORDS: &str = "always any_errors_fatal args async become become_exe become_flags become_method become_user \
    block changed_when check_mode collections connection debugger delay delegate_facts delegate_to diff environment \
    failed_when ignore_errors ignore_unreachable listen loop loop_control module_defaults name no_log notify poll port \
    register remote_user rescue retries run_once tags throttle timeout until vars when";

const LOCAL_MODULES: &str = "add_host archive assemble assert async_status blockinfile copy debug fail fetch file find \
    gather_facts get_url getent git group_by helm_plugin helm_pull helm_repository helm_template htpasswd ini_file \
    java_cert java_keystore k8s_cluster_info known_hosts lineinfile meta openssh_keypair pause ping pip replace \
    requeue_after set_stats setup slurp stat tempfile unarchive validate_argument_spec wait_for xml";
/// Those for certificates and databases.
const LOCAL_FAMILIES: [&str; 5] = ["openssl_", "x509_", "postgresql_", "mysql_", "mongodb_"];

pub fn is_keyword(key: &str) -> bool {
    key.starts_with("with_") || is_loop(key) || KEYWORDS.split(' ').any(|keyword| keyword == key)
}

pub fn is_local(module: &str) -> bool {
    LOCAL_MODULES.split(' ').any(|local| local == module)
        || LOCAL_FAMILIES.iter().any(|start| module.starts_with(start))
}

/// The modules that a task names: one, if it is valid.
pub fn of(task: &Value) -> impl Iterator<Item = &str> {
    let keys = task.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.filter(|key| !is_keyword(key)).map(|key| module_name(key))
}

/// A module's name without its collection.
pub fn module_name(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}
