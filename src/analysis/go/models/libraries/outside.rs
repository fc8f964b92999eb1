//! Ways in which a program uses its account without a client: child processes, and transports of its own.

use super::prelude::*;
use crate::analysis::program::Why;

/// Programs whose every use is a request.
const CLUSTER_TOOLS: [&str; 4] = ["kubectl", "oc", "helm", "flux"];
const HTTP_CLIENT: &str = "HTTP client with the account's credentials";

pub const MODEL: Model = Model {
    functions: &[
        Function::new("os/exec", "Command", "name:string", Observe(start)),
        Function::new("os/exec", "CommandContext", "context:interface name:string", Observe(start)),
        Function::new("os", "StartProcess", "name:string", Observe(start)),
        Function::new("syscall", "Exec", "name:string", Observe(start)),
        Function::new(
            packages::REST,
            "TransportFor HTTPWrappersForConfig",
            "config:word",
            Observe(make_transport),
        ),
        Function::new("k8s.io/client-go/transport", "New", "config:word", Observe(make_transport)),
        // Most such clients are only handed on to a clientset.
        Function::new(packages::REST, "HTTPClientFor", "config:word", Amend(make_client)),
        Function::new("net/http", "Client.*", "", Observe(send)),
    ],
    ..Model::NONE
};

fn start(machine: &mut Machine, call: &Call) {
    let names = machine.texts(call.word("name"));
    let tool =
        names.iter().filter_map(|path| path.rsplit('/').next()).find(|name| CLUSTER_TOOLS.contains(name));
    machine.note(tool.map_or(Why::ChildProcess, |tool| Why::ClusterTool(tool.into())));
}

fn make_transport(machine: &mut Machine, call: &Call) {
    if !super::servers::is_other_config(machine, call.word("config")) {
        machine.note(Why::OwnTransport);
    }
}

fn make_client(machine: &mut Machine, call: &Call, results: &mut Words) {
    if !super::servers::is_other_config(machine, call.word("config")) {
        results.set(0, machine.only_handle(HTTP_CLIENT, None));
    }
}

fn send(machine: &mut Machine, call: &Call) {
    if machine.handles(call.receiver, HTTP_CLIENT) != Value::NOTHING {
        machine.note(Why::OwnTransport);
    }
}
