//! controller-runtime's manager: the client and the cache that it makes, its leader election and its metrics.

use super::cache::{self, MANAGER_CACHE};
use super::client::{self, CLIENT, MANAGER_CLIENT};
use super::election::Lock;
use super::prelude::*;
use super::servers;
use crate::analysis::go::flow::{Argument, Made, RESULTS};
use crate::analysis::program::{Manager, Test};

const MANAGER: &str = "sigs.k8s.io/controller-runtime/pkg/manager";
const METRICS_FILTER: &str =
    "sigs.k8s.io/controller-runtime/pkg/metrics/filters.WithAuthenticationAndAuthorization";
/// Attached to the manager's client if the program makes that itself.
const HAS_HOOK: &str = "is made by the program";

pub const MODEL: Model = Model {
    functions: &[Function::new(
        MANAGER,
        "New",
        "config:word options:sigs.k8s.io/controller-runtime/pkg/manager.Options",
        Replace(new),
    )],
    method,
    conclude,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
struct Created {
    /// The address of the metrics endpoint.
    metrics: Value,
}

fn option<'a>(machine: &mut Machine<'a>, options: &Argument<'a>, path: &str) -> Value {
    machine.part(options, path).map_or(Value::ZERO, |part| part.word(0))
}

fn new<'a>(machine: &mut Machine<'a>, call: &Call<'a>) -> Option<Words> {
    if servers::is_other_config(machine, call.word("config")) {
        let other = servers::other(machine);
        return Some(interface(machine, MANAGER, "Manager", other));
    }
    let options = call.argument("options");
    let is_on = option(machine, options, "LeaderElection");
    let [kind, namespace, name] = ["ResourceLock", "Namespace", "ID"]
        .map(|end| option(machine, options, &format!("LeaderElection{end}")));
    // A lock that the program gives the manager is noted where it is made.
    if option(machine, options, "LeaderElectionResourceLockInterface").is_zero() {
        let default =
            machine.constant(default_lock(machine.executable.build.version_of(packages::CONTROLLER_RUNTIME)));
        machine.note(Lock { kind, default, namespace, name, is_on });
    }
    let metrics = option(machine, options, "Metrics.BindAddress");
    machine.note(Created { metrics });
    make_cache(machine, options);
    make_client(machine, options);

    // The hooks have been given their arguments. Any other closure, such as the metrics filter, is the library's.
    for field in options
        .ty
        .into_iter()
        .flat_map(Type::fields)
        .filter(|it| !matches!(it.name, "NewCache" | "NewClient" | "Cache" | "Client"))
    {
        let part = machine.part(options, field.name)?;
        machine.escape(&part.words, Holder::Library);
    }
    Some(interface(machine, MANAGER, "Manager", Value::UNKNOWN))
}

/// The lock that a release of controller-runtime takes unless it is told otherwise.
fn default_lock(version: Option<&str>) -> &'static str {
    match version.and_then(|version| version.strip_prefix("v0.")?.split('.').next()?.parse().ok()) {
        Some(0..=6) => "configmaps",
        Some(7..=11) => "configmapsleases",
        _ => "leases",
    }
}

/// The program's own closures in an option that is a function, with its signature.
fn hook<'a>(machine: &mut Machine<'a>, options: &Argument<'a>, name: &str) -> Option<(Value, Type<'a>)> {
    let part = machine.part(options, name)?;
    let is_own =
        |machine: &mut Machine, id| machine.policy.is_own(machine.executable.function(id).symbol().package);
    let functions = machine.functions_of(part.word(0));
    functions.into_iter().any(|id| is_own(machine, id)).then_some((part.word(0), part.ty?))
}

fn make_cache<'a>(machine: &mut Machine<'a>, options: &Argument<'a>) {
    let (handle, given) = (machine.only_handle(MANAGER_CACHE, None), machine.part(options, "Cache"));
    let mut settings = given.as_ref().map(|given| cache::Settings::of(machine, given)).unwrap_or_default();
    settings.namespace = option(machine, options, "Namespace");
    settings.maker = option(machine, options, "NewCache");
    if let Some((closures, signature)) = hook(machine, options, "NewCache") {
        let arguments = machine.lay_out(signature, &[None, given.as_ref()]);
        machine.call_back(closures, &arguments, handle);
    }
    machine.note(cache::Made { handle, settings });
}

/// The manager calls `client.New`, or the program's function in its place, with its cache as the reader.
fn make_client<'a>(machine: &mut Machine<'a>, options: &Argument<'a>) {
    let (handle, cache) =
        (machine.only_handle(MANAGER_CLIENT, None), machine.only_handle(MANAGER_CACHE, None));
    let ty = machine.index.get(CLIENT, "CacheOptions");
    let (given, fresh) = (option(machine, options, "Client.Cache"), machine.allocate(ty));
    let reading = machine
        .flat_map(given, |machine, atom| if atom.is_zero() { fresh } else { machine.values.one(atom) });
    let uncached = option(machine, options, "ClientDisableCacheFor");
    machine.note(client::Made { handle, options: reading, reader: cache, uncached });

    let Some((closures, signature)) = hook(machine, options, "NewClient") else { return };
    if let Some(reader) = ty.and_then(|ty| ty.field("Reader")) {
        let itab = machine.typed(reader.ty);
        machine.store(reading, reader.offset as i64, itab);
        machine.store(reading, reader.offset as i64 + 8, cache);
    }
    let mut arguments = Vec::new();
    for ty in signature.parameters() {
        let mut argument = machine.unknown_argument(ty, false);
        match ty.name() {
            "Options" => _ = machine.set_part(&mut argument, "Cache", reading),
            "Cache" => argument.words = vec![machine.typed(ty), cache],
            _ => {}
        }
        arguments.push(argument);
    }
    let arguments = machine.lay_out(signature, &Vec::from_iter(arguments.iter().map(Some)));
    machine.call_back(closures, &arguments, handle);
    machine.attach(handle, HAS_HOOK, Value::ONE);
}

/// What a manager or a cluster gives out.
fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    call.result().filter(|ty| ty.package().starts_with(packages::CONTROLLER_RUNTIME))?;
    let tag = match call.method.name {
        "GetClient" => MANAGER_CLIENT,
        "GetAPIReader" => client::DIRECT,
        "GetCache" | "GetFieldIndexer" => MANAGER_CACHE,
        _ => return None,
    };
    let handle = machine.only_handle(tag, None);
    if machine.attached(handle, HAS_HOOK) != Value::NOTHING {
        return Some(Words::of(&RESULTS.map(|key| machine.attached(handle, key))));
    }
    Some(call.returning(machine, handle))
}

fn conclude(summary: &mut Summary) {
    let mut serves_metrics = Guard::NEVER;
    for (at, Created { metrics }) in summary.notes() {
        // The address `0` turns the endpoint off.
        let is_served = summary.machine.test_string(metrics, &Test::Equals("0".into())).no;
        let is_served = summary.only_if(at, is_served).guard;
        serves_metrics = summary.machine.values.guards.or(serves_metrics, is_served);
        let namespaces = cache::of_manager(summary, at);
        let manager = Manager { when: summary.when(at.guard).unwrap_or_default(), namespaces };
        if !summary.program.managers.contains(&manager) {
            summary.program.managers.push(manager);
        }
    }
    let Some(filter) =
        summary.machine.executable.function_named(METRICS_FILTER).filter(|_| serves_metrics != Guard::NEVER)
    else {
        return;
    };
    let made = summary.machine.contexts.iter().flat_map(|context| &context.trace.made);
    for (_, site) in Vec::from_iter(made.filter(|(made, _)| *made == Made::Closure(filter)).copied()) {
        let at = At { site, guard: summary.reach.guard_at(summary.machine, site) };
        let at = summary.only_if(at, serves_metrics);
        for about in super::apiserver::REVIEWS {
            summary.add_request(
                at,
                &Request { doubt: Some(Doubt::ForScrapes), ..Request::new(Operation::Create, about) },
            );
        }
    }
}
