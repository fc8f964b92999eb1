//! Clients for other servers, whose requests are not made as the operator's account.
//!
//! A `rest.Config` is another server's if it is parsed from a kubeconfig's bytes, or is a literal with a host of
//! its own. Every client that is made from it is then one handle, and so is all that is got from that. A config of
//! any other origin is the operator's own, so no need is hidden.

use super::prelude::*;

const OTHER_SERVER: &str = "other server";
const CLIENTCMD: &str = "k8s.io/client-go/tools/clientcmd";
/// Attached to the handle if the program reads what only the config of its own server needs.
const BUILDS_OWN: &str = "builds its own config";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            CLIENTCMD,
            "RESTConfigFromKubeConfig",
            "",
            Replace(|machine, _| Some(Words::of(&[other(machine)]))),
        ),
        Function::new(
            CLIENTCMD,
            "NewClientConfigFromBytes",
            "",
            Amend(|machine, _, results| results.set(1, other(machine))),
        ),
        Function::new(packages::REST, "CopyConfig AddUserAgent", "config:word", Amend(derive)),
        Function::new(
            "*",
            "NewForConfig NewForConfigOrDie NewForConfigAndClient RESTClientFor*",
            "config:word",
            Amend(derive),
        ),
        Function::new("sigs.k8s.io/controller-runtime/pkg/cluster", "New", "config:word", Amend(derive)),
        Function::new("os", "Getenv LookupEnv ReadFile", "name:string", Observe(look_for_own_server)),
    ],
    method: |machine, call| {
        let handle = other(machine);
        is_other(machine, call.receiver).then(|| call.returning(machine, handle))
    },
    ..Model::NONE
};

pub fn other(machine: &mut Machine) -> Value {
    machine.only_handle(OTHER_SERVER, None)
}

/// Whether a client is for another server on every path.
pub fn is_other(machine: &mut Machine, client: Value) -> bool {
    machine.values.single(client).and_then(|atom| machine.tag_of(atom)) == Some(OTHER_SERVER)
}

pub fn is_other_config(machine: &mut Machine, config: Value) -> bool {
    let atoms =
        Vec::from_iter(machine.values.atoms(config).filter(|atom| !atom.is_zero() && !atom.is_filler()));
    !atoms.is_empty()
        && atoms
            .into_iter()
            .all(|atom| machine.tag_of(atom) == Some(OTHER_SERVER) || has_own_host(machine, atom))
}

fn has_own_host(machine: &mut Machine, config: Atom) -> bool {
    if !machine.is_instance(config) {
        return false;
    }
    let (ty, pointer, handle) =
        (machine.index.get(packages::REST, "Config"), machine.values.one(config), other(machine));
    let [host, token_file] = ["Host", "BearerTokenFile"].map(|name| machine.field(pointer, ty, name));
    let is_own_host = machine.values.any(host, |atom| atom == Atom::Label(packages::OWN_SERVER))
        || machine.texts(host).iter().any(|host| host.contains("kubernetes"));
    !host.is_zero()
        && !is_own_host
        && token_file.is_zero()
        && machine.attached(handle, BUILDS_OWN) == Value::NOTHING
}

fn derive(machine: &mut Machine, call: &Call, results: &mut Words) {
    if !machine.policy.is_own(call.symbol.package) && is_other_config(machine, call.word("config")) {
        let is_interface = machine.values.any(results.word(0), |atom| matches!(atom, Atom::Itab { .. }));
        results.set(is_interface.into(), other(machine));
    }
}

fn look_for_own_server(machine: &mut Machine, call: &Call) {
    let is_telling = |name: &String| {
        name == "KUBERNETES_SERVICE_HOST" || name.ends_with("kubernetes.io/serviceaccount/token")
    };
    if machine.texts(call.word("name")).iter().any(is_telling) {
        let handle = other(machine);
        machine.attach(handle, BUILDS_OWN, Value::ONE);
    }
}
