//! What a Subscription changes in the Deployments of the ClusterServiceVersion that it installs.

use serde_json::Value;

use crate::manifests::Object;

/// Before an install, only the names tie a Subscription to its CSV: `widgets` has `widgets.v1.0.0`.
pub fn is_for(subscription: &Object, csv: &Object) -> bool {
    let is_of_package = csv.name.split('.').next() == Some(subscription.text("/spec/name"));
    is_of_package
        || ["/status/installedCSV", "/spec/startingCSV"]
            .iter()
            .any(|pointer| subscription.text(pointer) == csv.name)
}

/// Gives every container the Subscription's variables, in place of its own of the same name.
pub fn configure(deployment: &mut Object, subscription: &Object) {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let config = &subscription.body["spec"]["config"];
    let containers =
        deployment.body.pointer_mut("/spec/template/spec/containers").and_then(Value::as_array_mut);
    for container in containers.into_iter().flatten().filter(|container| container.is_object()) {
        let mut env = list(&container["env"]);
        for variable in list(&config["env"]) {
            match env.iter_mut().find(|known| known["name"] == variable["name"]) {
                Some(known) => *known = variable,
                None => env.push(variable),
            }
        }
        container["env"] = env.into();
        container["envFrom"] = [list(&container["envFrom"]), list(&config["envFrom"])].concat().into();
    }
}
