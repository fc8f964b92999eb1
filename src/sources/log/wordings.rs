//! Every wording but the authorizer's own: one row each, with one test in `tests/wordings.rs`.

use super::meanings::*;
use super::message::{Credentials, Message};
use super::table::{Wording, wording};

pub static WORDINGS: [Wording; 33] = [
    // Informers and elections.
    wording(
        &["kind source: ", "synced for Kind"],
        r"(?:kind source:|synced for Kind) (?:\*\w+\.(?:Unstructured|PartialObjectMetadata)\[(?<api>[\w./-]+)\s+|(?<gv>[\w./-]+), Kind=|\*\w+\.)(?<kind>[A-Z]\w*)",
        informer,
    ),
    wording(&["Informer to sync"], r"waiting for \*\w+\.(?<kind>[A-Z]\w*?) Informer to sync", informer),
    wording(
        &["failed to sync "],
        r"failed to sync (?:\*\w+\.(?<kind>[A-Z]\w*)|(?<gv>[\w./-]+), Resource=(?<plural>[a-z0-9]+))(?: (?:after|with timeout) [\w.]+)?: (?:context deadline exceeded|timed out)",
        informer,
    ),
    wording(
        &["acquire leader lease"],
        r#"ttempting to acquire leader lease(?:.{0,8}?lock"[=:])? "(?<namespace>[a-z0-9-]+)/(?<name>[\w.-]*\w)"#,
        |found| {
            Some(Message::Election {
                namespace: found.get("namespace").into(),
                name: found.get("name").into(),
            })
        },
    ),
    // Clients that drop the server's sentence.
    wording(
        &[": unknown (get "],
        r"ailed to (?<verb>watch|list) [^:]{1,200}: unknown \(get (?<resource>[a-z0-9.-]+)\)",
        go_request,
    ),
    wording(
        &["does not allow access to"],
        r"(?:ailed to (?<verb>watch|list) [^:]{1,200}: )?the server does not allow access to the requested resource(?: \((?<method>get|post|put|patch|delete) (?<resource>[a-z0-9.-]+)(?:\s(?<name>[^\s)]+))?\))?",
        go_request,
    ),
    wording(
        &["t watch ", "t list "],
        r#"can"t (?<verb>watch|list) (?<resource>[a-z0-9.-]+): forbidden"#,
        go_request,
    ),
    wording(
        &["invalid status code "],
        r#"invalid status code "Forbidden"(?s:.{0,1500}?(?:I(?<api>[A-Z][A-Za-z]*?)V\d\w*Operations|Kubernetes)\.(?<method>List|Read|Create|Replace|Patch|DeleteCollection|Delete)(?<namespaced>Namespaced)?(?<kind>[A-Z]\w*?)(?<subresource>Status|Scale|Log)?(?<all>ForAllNamespaces)?(?:WithHttpMessages)?Async(?<watcher>.{0,1000}?k8s\.Watcher)?)?"#,
        dotnet_request,
    ),
    wording(
        &["Message: Forbidden", "403 Forbidden", "403 (Forbidden", "code 403", "status 403"],
        r#"(?:\b(?<method>GET|POST|PUT|PATCH|DELETE|Get|Post|Put|Patch|Delete) (?:at:)? ")?(?<url>https?://[^\s\x22'`]*[\w/])[\s\x22'`.:,][^\n]{0,60}?(?:Message: Forbidden|\b403\b)"#,
        url_request,
    ),
    wording(
        &["403 Client Error", "403, message", "403 Forbidden"],
        r#"\b403(?: Client Error: Forbidden for url:|, message="Forbidden", url=(?:URL\()?| Forbidden" for (?:url)?) "(?<url>https?://[^\s\x22'`]*[\w/])"#,
        url_request,
    ),
    wording(
        &["403 for URL"],
        r"response code: 403 for URL: (?<url>https?://[^\s\x22'`\]]*[\w/])",
        url_request,
    ),
    wording(
        &["code=403"],
        r"(?:\b(?<method>GET|POST|PUT|PATCH|DELETE)\b[^\n]{0,100}?)?\bcode=403,[^\n]{0,60}?\burl=(?<url>https?://[^\s\x22'`},]*[\w/])",
        url_request,
    ),
    wording(
        &["permissions to watch for resources"],
        r"Not enough permissions to watch for resources",
        kopf_definitions,
    ),
    wording(
        &[" 403", "(403", "=403", "\":403", "Forbidden"],
        r#"(?<line>[^\n]{0,200}(?:(?:[\t\x20(=\x22']|code\x22:)403\b|(?:Exception|Error|[Rr]eason|[Mm]essage)"[:=] "Forbidden\b)[^\n]{0,200})"#,
        unexplained,
    ),
    wording(
        &["\" not found"],
        r#"(?i:(?:failed to|unable to|cannot|could not|error) (?:creat|appl|ensur)\w*)[^\n]{0,200}?(?i:binding)[^\n]{0,200}?\.rbac\.authorization\.k8s\.io "[\w.:-]+" not found"#,
        |_| {
            Some(Message::Unclear(
                "a binding that was refused as not found. The API server says so if its role does not exist and the account may not bind that role: create the role first",
            ))
        },
    ),
    wording(
        &["in API group"],
        r#"(?:\x22(?<name>[^\s\x22]+)\x22 is forbidden: )?User "(?<user>[^\s\x22]+)" cannot (?<verb>[a-z]+) resource "(?<path>[\w./-]+)" in API group \x22+(?<group>[a-z0-9.-]*)\x22+(?<namespaced>\sin\b)?"#,
        unscoped,
    ),
    // Programs that ask the authorizer themselves.
    wording(
        &["Forbidden (user="],
        r"Forbidden \(user=(?<user>[^,\s]+), verb=(?<verb>[a-z]+), resource=nodes, subresource(?:\(s\))?=\[?(?<subresources>[a-z][a-z\s]*)\]?\)",
        kubelet,
    ),
    wording(
        &[" permission on resource "],
        r#"missing "(?<verb>[a-z]+)" permission on resource "(?<path>[\w./-]+)" \(group: "(?<group>[a-z0-9.-]*)"\) for (?:all namespaces|namespace "(?<namespace>[a-z0-9-]+))"#,
        self_review,
    ),
    wording(
        &["] Verbs:["],
        r#"Namespace:"(?<namespace>[a-z0-9-]*)" (?:APIGroups:\[(?<groups>[\w.,*-]*)\] Resources:\[(?<resources>[\w.,/*-]+)\](?: ResourceNames:\[(?<names>[^\]\x22]+)\])?|NonResourceURLs:\[(?<urls>/[^\]]*)\]) Verbs:\[(?<verbs>[a-z,*]+)\]"#,
        preflight,
    ),
    // Admission checks that ask the authorizer.
    wording(
        &["to set approved/denied"],
        r#"user "(?<user>[^\s\x22]+)" does not have permissions to set approved/denied conditions for issuer \{(?<name>[\w.-]+)\s(?<kind>\w*)\s(?<group>[\w.-]*)\}"#,
        issuer_approval,
    ),
    wording(
        &["does not have permissions to "],
        r#"(?<user>system:serviceaccount:[\w.:-]+) does not have permissions to "(?<verbs>[a-z]+)" resource (?<api>(?:[a-z0-9.-]+/)?v\w+)/(?<kind>\w+)/(?<subresource>[a-z]*)/(?<namespace>[a-z0-9-]*)"#,
        policy_target,
    ),
    wording(
        &[" requires permissions "],
        r"(?<user>system:serviceaccount:[\w.:-]+) requires permissions (?<verbs>[a-z,]+) for resource (?<api>(?:[a-z0-9.-]+/)?v\w+)/(?<kind>\w+)(?:/(?<subresource>[a-z]+))?(?: in namespace (?<namespace>[a-z0-9-]+))?",
        policy_target,
    ),
    wording(
        &["in clone source namespace"],
        r"User (?<user>\S+) has insufficient permissions in clone source namespace (?<namespace>[a-z0-9-]+)",
        clone_source,
    ),
    wording(
        &["not usable by user"],
        r#"unable to validate against any security context constraint: (?<providers>(?s:.){0,4000}not usable by user)"#,
        security_context_constraint,
    ),
    wording(
        &[" is not allowed"],
        r#"(?<plural>endpoints|endpointslices)(?:\.(?<group>discovery\.k8s\.io))? "(?<name>[\w.-]+)" is forbidden: endpoint (?:address|port) \S+ is not allowed"#,
        restricted_endpoints,
    ),
    wording(
        &["do not have permission to set"],
        r"you do not have permission to set (?:the host field of|certificate fields on) the route",
        custom_host,
    ),
    wording(
        &["the referenced paramKind"],
        r#"(?:user &\{(?<user>\S+)\s.{0,1000}?)?must have "get" permission on all objects of the referenced paramKind \(kind=(?<kind>\w+), apiVersion=(?<api>[\w./-]+)\)"#,
        param_kind,
    ),
    wording(&["referenced by paramRef"], r"permission on the object referenced by paramRef", |_| {
        Some(Message::Unclear(
            "that a policy binding was refused for want of a right on its paramRef. Check get and list on the policy's paramKind with --need",
        ))
    }),
    wording(
        &["denied the request"],
        r"denied the request:[^\n]{0,400}?(?i:permission|SubjectAccessReview|(?:not |un)authorized)",
        |_| {
            Some(Message::Unclear(
                "that an admission webhook refused a request for want of a right. Name that right with --need",
            ))
        },
    ),
    // Requests that never reached the authorizer.
    wording(
        &["serviceaccount/token: no such"],
        r"/kubernetes\.io/serviceaccount/token: no such file",
        |_| Some(Message::Unauthenticated(Credentials::NoTokenFile)),
    ),
    wording(
        &["to provide credentials", "must be logged in to"],
        r"the server has asked for the client to provide credentials|You must be logged in to the server",
        rejected,
    ),
    // Other services say "Unauthorized" too, so the words around it must be those of a Kubernetes client.
    wording(
        &[": Unauthorized"],
        r#"(?:ailed to (?:list|watch) \*[\w.]+|resource lock \S+|(?:server groups|API group list|server version)"(?: err=")?): Unauthorized\b"#,
        rejected,
    ),
    wording(
        &["ApiException: (401", "Unauthorized"],
        r#"ApiException: \(401\)|invalid status code "Unauthorized|Message: Unauthorized|ApiError: Unauthorized|message": "Unauthorized", "reason": "Unauthorized"#,
        rejected,
    ),
];
