//! Requests that are built by hand on client-go's REST client, and the streams that are opened from their URLs.

use packages::REST;

use super::prelude::*;
use super::servers;
use super::typed::{KIND, of_handles};
use crate::analysis::program::{Name, Target};

/// What a request's setters attach to it.
const PARTS: [(&str, &str); 4] =
    [("Namespace", "namespace"), ("Resource", "resource"), ("Name", "name"), ("SubResource", "subresource")];
const PATH: &str = "path";
const IS_FOR_OTHER_SERVER: &str = "is for another server";
const REMOTE_COMMAND: &str = "k8s.io/client-go/tools/remotecommand";
/// What every account may get.
const PUBLIC: [&str; 8] = ["", "api", "apis", "openapi", "version", "healthz", "livez", "readyz"];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(REST, "Request.*", "first:slice", Replace(build)),
        Function::new(
            REST,
            "RESTClient.*",
            "verb:string",
            Replace(|machine, call| {
                Some(Words::of(&[start(machine, call.symbol.name, call.receiver, call.word("verb"))?]))
            }),
        ),
        Function::new(
            REST,
            "NewRequest",
            "client:word",
            Replace(|machine, call| {
                Some(Words::of(&[start(machine, "Verb", call.word("client"), Value::ZERO)?]))
            }),
        ),
        Function::new(
            REMOTE_COMMAND,
            "NewWebSocketExecutor*",
            "",
            Observe(|machine, _| machine.note(Executor::WebSocket)),
        ),
        Function::new(
            REMOTE_COMMAND,
            "NewSPDYExecutor*",
            "",
            Observe(|machine, _| machine.note(Executor::Spdy)),
        ),
    ],
    method: |machine, call| {
        let gives_request = call.result().is_some_and(|ty| ty.pointee().is(REST, "Request"));
        let verb = call.string(0).unwrap_or(Value::UNKNOWN);
        gives_request
            .then(|| start(machine, call.method.name, call.receiver, verb))?
            .map(|request| Words::of(&[request]))
    },
    conclude,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
struct Sent {
    requests: Value,
    is_watch: bool,
}

#[derive(Clone, PartialEq)]
enum Executor {
    WebSocket,
    Spdy,
}

/// The compiler inlines `Verb`, so the verb is kept in the struct's own field.
fn start(machine: &mut Machine, method: &str, client: Value, verb: Value) -> Option<Value> {
    let verb = match method {
        "Get" | "Post" | "Put" | "Patch" | "Delete" => machine.constant(&method.to_uppercase()),
        "Verb" => verb,
        _ => return None,
    };
    let request = machine.allocate(machine.index.get(REST, "Request"));
    set_verb(machine, request, verb);
    let group = of_handles(machine, client, KIND);
    machine.attach(request, KIND, group);
    if servers::is_other(machine, client) {
        machine.attach(request, IS_FOR_OTHER_SERVER, Value::ONE);
    }
    Some(request)
}

fn set_verb(machine: &mut Machine, request: Value, verb: Value) {
    if let Some(field) = machine.index.get(REST, "Request").and_then(|ty| ty.field("verb")) {
        machine.store(request, field.offset as i64, verb);
    }
}

fn build(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (request, first) = (call.receiver, call.word("first"));
    match call.symbol.name {
        method @ ("Do" | "DoRaw" | "Stream" | "URL" | "Watch") => {
            machine.note(UsesServer);
            machine.note(Sent { requests: request, is_watch: method == "Watch" });
            return Some(Words::default());
        }
        "Verb" => set_verb(machine, request, first),
        "RequestURI" => machine.attach(request, PATH, first),
        "AbsPath" => {
            let path = join(machine, first);
            machine.attach(request, PATH, path);
        }
        "NamespaceIfScoped" => machine.attach(request, "namespace", first),
        method => {
            if let Some((_, key)) = PARTS.into_iter().find(|(setter, _)| *setter == method) {
                let value = if method == "SubResource" { machine.load(first, 0) } else { first };
                machine.attach(request, key, value);
            }
        }
    }
    Some(Words::of(&[request]))
}

/// The segments of a path as one string, with `*` for each that is not a constant.
fn join(machine: &mut Machine, segments: Value) -> Value {
    let mut texts = Vec::new();
    for element in machine.elements(segments, 16) {
        let segment = machine.stored(element, 0, 8);
        texts.push(machine.only_text(segment).unwrap_or("*".into()));
    }
    if texts.first().is_none_or(|first| first == "*") {
        Value::UNKNOWN
    } else {
        machine.constant(&texts.join("/"))
    }
}

fn conclude(summary: &mut Summary) {
    let executors = Vec::from_iter(summary.notes::<Executor>().into_iter().map(|(_, executor)| executor));
    let opens_websockets = !executors.is_empty() && !executors.contains(&Executor::Spdy);
    for (at, Sent { requests, is_watch }) in summary.notes() {
        let requests = summary.machine.without_stale(requests);
        for case in summary.machine.values.cases(requests).iter() {
            let (at, request) = (summary.only_if(at, case.guard), summary.machine.values.one(case.atom));
            match case.atom {
                // One that a typed client made, as `GetLogs` does, was counted there.
                Atom::Heap(..) if !summary.machine.is_instance(case.atom) => {}
                Atom::Heap(..)
                    if summary.machine.attached(request, IS_FOR_OTHER_SERVER) != Value::NOTHING => {}
                Atom::Heap(..) if summary.machine.tag_of(case.atom).is_some() => {}
                Atom::Heap(..) => read(summary, at, request, is_watch, opens_websockets),
                Atom::Unknown => summary.add_request(at, &Request::new(Operation::Unknown, About::Anything)),
                _ => {}
            }
        }
    }
}

/// What a request's URL is made of, each as the first word of a string.
#[derive(Clone, Copy)]
struct Url {
    group: Value,
    namespace: Value,
    resource: Value,
    name: Value,
    subresource: Value,
}

fn read(summary: &mut Summary, at: At, request: Value, is_watch: bool, opens_websockets: bool) {
    let machine = &mut *summary.machine;
    let [namespace, resource, name, subresource] = PARTS.map(|(_, key)| machine.attached(request, key));
    let (path, verbs) =
        (machine.attached(request, PATH), machine.field(request, machine.index.get(REST, "Request"), "verb"));
    let (built, verbs) = (
        Url { group: machine.attached(request, KIND), namespace, resource, name, subresource },
        machine.constants(verbs),
    );
    let paths = machine.constants(path);
    let mut urls = Vec::from_iter((path == Value::NOTHING).then_some(built));
    urls.extend(paths.other.map(|_| Url {
        group: Value::UNKNOWN,
        resource: if resource == Value::NOTHING { Value::UNKNOWN } else { resource },
        ..built
    }));
    for (path, _) in paths.known {
        let segments =
            Vec::from_iter(path.split('?').next().unwrap_or_default().split('/').filter(|it| !it.is_empty()));
        match parse(summary.machine, &segments, built) {
            Some(url) => urls.push(url),
            None if PUBLIC.contains(&segments.first().copied().unwrap_or_default()) => {}
            None => add_path(summary, at, &format!("/{}", segments.join("/")), &verbs.known),
        }
    }
    for url in urls {
        let known = verbs.known.iter().map(|(verb, _)| verb.as_str());
        for verb in known.chain(verbs.other.map(|_| "")) {
            let is_stream =
                summary.machine.texts(url.subresource).iter().any(|it| it == "exec" || it == "attach");
            let verb = if is_stream && opens_websockets { "GET" } else { verb };
            add(summary, at, url, if is_watch { "WATCH" } else { verb });
        }
    }
}

/// `/api/v1/namespaces/NS/RESOURCE/NAME/SUBRESOURCE`, as far as it goes. The request's setters give the rest.
fn parse(machine: &mut Machine, segments: &[&str], built: Url) -> Option<Url> {
    let (group, mut rest) = match segments {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => return None,
    };
    let mut word = |text: &str| if text == "*" { Value::UNKNOWN } else { machine.constant(text) };
    let mut url = Url { group: word(group), ..built };
    if let ["namespaces", namespace, more @ ..] = rest
        && (!more.is_empty() || built.resource != Value::NOTHING)
    {
        (url.namespace, rest) = (word(namespace), more);
    }
    for (part, text) in [&mut url.resource, &mut url.name, &mut url.subresource].into_iter().zip(rest) {
        *part = word(text);
    }
    (url.resource != Value::NOTHING).then_some(url)
}

fn add(summary: &mut Summary, at: At, url: Url, verb: &str) {
    let is_one = url.name != Value::NOTHING || url.subresource != Value::NOTHING;
    let operation = match verb {
        "WATCH" => Operation::Watch,
        "GET" if is_one => Operation::Get,
        "GET" => Operation::List,
        "POST" => Operation::Create,
        "PUT" => Operation::Update,
        "PATCH" => Operation::Patch,
        "DELETE" if is_one => Operation::Delete,
        "DELETE" => Operation::DeleteCollection,
        _ => Operation::Unknown,
    };
    let or = |word, otherwise| if word == Value::NOTHING { otherwise } else { word };
    let mut request = Request::new(
        operation,
        About::Resource { group: or(url.group, Value::UNKNOWN), resource: or(url.resource, Value::UNKNOWN) },
    );
    request.subresource = or(url.subresource, Value::ZERO);
    (request.namespace, request.name) =
        (Some(or(url.namespace, Value::ZERO)), Some(or(url.name, Value::UNKNOWN)));
    summary.add_request(at, &request);
    summary.built_by_hand.push((at, request));
}

fn add_path(summary: &mut Summary, at: At, path: &str, verbs: &[(String, Guard)]) {
    for (verb, _) in verbs {
        let target = Some(Target { name: Name::Path(path.into()), groups: Vec::new(), is_own: false });
        // A URL has no subresource, so that carries the method.
        let (subresource, namespace, name) = (Some(verb.to_lowercase()), Text::empty(), Text::empty());
        summary.add(
            at,
            Finding::Call { operation: Operation::Get, target, subresource, namespace, name },
            None,
        );
    }
}
