//! k8s.io/apiserver, on which aggregated API servers and Kubernetes' own components are built.
//!
//! Such a server has the API server review its callers. The options that say how are followed, and so are their
//! flags. What each set of options then does is modelled.

use super::prelude::*;
use crate::analysis::program::Test;

const OPTIONS: &str = "k8s.io/apiserver/pkg/server/options";
const ADMISSION: &str = "admissionregistration.k8s.io";
const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io";

pub const REVIEWS: [About; 2] = [
    About::Known("authentication.k8s.io", "tokenreviews"),
    About::Known("authorization.k8s.io", "subjectaccessreviews"),
];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(OPTIONS, "DelegatingAuthenticationOptions.ApplyTo", "", Replace(authenticate)),
        Function::new(
            OPTIONS,
            "DelegatingAuthorizationOptions.ApplyTo",
            "",
            Replace(|machine, call| review(machine, call.receiver, 1)),
        ),
        Function::new(
            "k8s.io/apiserver/*",
            "DelegatingAuthenticatorConfig.New",
            "",
            Replace(|machine, _| review(machine, Value::ONE, 0)),
        ),
        Function::new(
            "k8s.io/apiserver/*",
            "DelegatingAuthorizerConfig.New",
            "",
            Replace(|machine, _| review(machine, Value::ONE, 1)),
        ),
        Function::new(OPTIONS, "FeatureOptions.ApplyTo", "", Replace(share_fairly)),
        Function::new(OPTIONS, "AdmissionOptions.ApplyTo", "", Replace(admit)),
        Function::new(
            "k8s.io/apiserver/pkg/server",
            "GenericAPIServer.InstallAPIGroup*",
            "",
            Observe(|machine, _| machine.note(ServesApi)),
        ),
    ],
    followed: &[Pattern(
        OPTIONS,
        "NewDelegating* NewFeatureOptions NewRecommendedOptions RecommendedOptions.AddFlags RecommendedOptions.ApplyTo \
         Delegating*.AddFlags FeatureOptions.AddFlags RequestHeaderAuthenticationOptions.AddFlags",
    )],
    conclude,
    ..Model::NONE
};

/// A request that is made if all of some words are set.
#[derive(Clone, PartialEq)]
struct Delegated {
    request: Request,
    only_if: Vec<Value>,
    unless: Vec<Value>,
    /// It is tolerated if this word is set.
    tolerated_if: Value,
}

/// The server has an API of its own, and not only metrics.
#[derive(Clone, PartialEq)]
struct ServesApi;

fn note(machine: &mut Machine, request: Request, only_if: &[Value]) {
    machine.note(UsesServer);
    machine.note(Delegated {
        request,
        only_if: only_if.into(),
        unless: Vec::new(),
        tolerated_if: Value::ZERO,
    });
}

/// A field of some options. It is nil or false only where that was seen.
fn option(machine: &mut Machine, call: &Call, path: &str) -> Value {
    machine.field(call.receiver, machine.index.get(OPTIONS, call.symbol.receiver), path)
}

/// Options that are nil do nothing. A pointer that may merely be unset has been set.
fn is_given(machine: &mut Machine, options: Value) -> Value {
    if options == Value::UNSET { options } else { machine.values.filter(options, |atom| !atom.is_filler()) }
}

fn review(machine: &mut Machine, options: Value, which: usize) -> Option<Words> {
    let options = is_given(machine, options);
    note(machine, Request::new(Operation::Create, REVIEWS[which]), &[options]);
    Some(Words::default())
}

/// It gets the authorities that sign its callers' certificates from a ConfigMap, and then watches that.
fn authenticate(machine: &mut Machine, call: &Call) -> Option<Words> {
    let [is_skipped, tolerated_if] =
        ["SkipInClusterLookup", "TolerateInClusterLookupFailure"].map(|name| option(machine, call, name));
    let own_authority = option(machine, call, "RequestHeader.ClientCAFile");
    let has_own_authority = machine.test_string(own_authority, &Test::Equals(String::new()));
    let has_own_authority =
        machine.values.either([has_own_authority.no, has_own_authority.yes], [Value::ONE, Value::ZERO]);
    let (namespace, name) =
        (machine.constant("kube-system"), machine.constant("extension-apiserver-authentication"));
    let only_if = vec![is_given(machine, call.receiver)];
    for operation in [Operation::Get, Operation::Inform] {
        let request = Request {
            name: Some(name),
            ..Request::new(operation, About::Known("", "configmaps")).within(namespace)
        };
        machine.note(Delegated {
            request,
            only_if: only_if.clone(),
            unless: vec![is_skipped, has_own_authority],
            tolerated_if,
        });
    }
    review(machine, call.receiver, 0)
}

fn inform(
    machine: &mut Machine,
    (group, plural): (&'static str, &'static str),
    only_if: &[Value],
    doubt: Option<Doubt>,
) {
    let request = Request {
        name: Some(Value::ZERO),
        doubt,
        ..Request::new(Operation::Inform, About::Known(group, plural))
    };
    note(machine, request.within(Value::ZERO), only_if);
}

fn share_fairly(machine: &mut Machine, call: &Call) -> Option<Words> {
    let is_on = option(machine, call, "EnablePriorityAndFairness");
    let only_if = [is_given(machine, call.receiver), is_on];
    for plural in ["flowschemas", "prioritylevelconfigurations"] {
        // A program turns it off by a store of `false`, which is not told from the field's first zero.
        let doubt = (!machine.is_setting(is_on)).then_some(Doubt::Sometimes);
        inform(machine, (FLOW_CONTROL, plural), &only_if, doubt);
    }
    Some(Words::default())
}

/// Which plugins are on is in lists that the program and its flags may change.
fn admit(machine: &mut Machine, call: &Call) -> Option<Words> {
    let only_if = [is_given(machine, call.receiver)];
    let configurations = [
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
        "validatingadmissionpolicies",
        "validatingadmissionpolicybindings",
    ];
    for resource in configurations.map(|plural| (ADMISSION, plural)).into_iter().chain([("", "namespaces")]) {
        inform(machine, resource, &only_if, Some(Doubt::Sometimes));
    }
    Some(Words::default())
}

fn conclude(summary: &mut Summary) {
    let serves_api = summary.any_note::<ServesApi>() != Guard::NEVER;
    for (mut at, Delegated { mut request, only_if, unless, tolerated_if }) in summary.notes() {
        let outcomes = [&only_if, &unless]
            .map(|words| Vec::from_iter(words.iter().map(|word| summary.machine.is_set(*word))));
        for guard in outcomes[0].iter().map(|it| it.yes).chain(outcomes[1].iter().map(|it| it.no)) {
            at = summary.only_if(at, guard);
        }
        if REVIEWS.contains(&request.about) && !serves_api {
            request.doubt = Some(Doubt::ForScrapes);
        }
        let may_be_strict = summary.machine.is_set(tolerated_if).no;
        let is_tolerated = summary.machine.values.guards.not(may_be_strict);
        let [strict, tolerant] = [may_be_strict, is_tolerated].map(|guard| summary.only_if(at, guard));
        summary.add_request(strict, &request);
        summary.add_request(tolerant, &Request { doubt: Some(Doubt::Tolerated), ..request });
    }
}
