//! The API server's own sentences. They are parsed by hand, since they are what people paste, broken
//! anywhere and with their quotes changed.

use std::ops::Range;

use super::cursor::{Cursor, is_blank, is_naming, is_quote, joined};
use super::message::Message;
use crate::model::{Access, PolicyRule, Resource, STANDARD_VERBS, Scope, is_namespace_name};

/// Every sentence holds one of these, however it is escaped. A refusal holds three, so that one is
/// left whole wherever a line is wrapped.
pub const TRIGGERS: [&str; 8] = [
    "forbidden",
    "\" cannot ",
    "in API group",
    "attempting to grant",
    "extra privileges",
    "blockOwnerDeletion if",
    "an ownerRef on",
    "denied the request",
];

const SPECIAL_VERBS: [&str; 12] = [
    "impersonate",
    "escalate",
    "bind",
    "approve",
    "sign",
    "attest",
    "use",
    "proxy",
    "post",
    "put",
    "head",
    "options",
];

/// How a reason starts, and what it is called in a finding.
const OTHER_CAUSES: [(&[&str], &str); 8] = [
    (
        &["exceeded quota", "failed quota", "insufficient quota", "status unknown for quota"],
        "a ResourceQuota",
    ),
    (&["violates PodSecurity"], "Pod Security admission"),
    (&["unable to validate against any security context"], "a SecurityContextConstraint"),
    (&["unable to validate against any pod security", "PodSecurityPolicy"], "a PodSecurityPolicy"),
    (&["error looking up service account"], "a missing ServiceAccount"),
    (&["unable to create new content in namespace"], "a namespace that is being deleted"),
    (&["ValidatingAdmissionPolicy"], "a ValidatingAdmissionPolicy"),
    (&["maximum", "minimum"], "a LimitRange"),
];
const WEBHOOK: &str = "an admission webhook";
/// How much of another authorizer's reason is kept.
const REASON_BYTES: usize = 200;
/// More than a timestamp and a pod's name between two rules of an escalation.
const RULE_GAP: usize = 256;

/// The messages that touch `focus`, each with its extent.
pub fn messages(text: &[u8], focus: &Range<usize>) -> Vec<(Message, Range<usize>)> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < focus.end {
        let mut cursor = Cursor { text, at };
        let mut start = at;
        let message = match text[at] {
            b'f' if cursor.eat("forbidden:") => {
                let object = object_before(&text[..at]);
                start = object.as_ref().map_or(at, |(_, start)| *start);
                forbidden(&mut cursor, object.map(|(object, _)| object))
            }
            b'U' => refusal(&mut cursor, ""),
            b'u' if cursor.eat("user") => escalation(&mut cursor, Resource::default()),
            b'c' if cursor.eat("cannot set blockOwnerDeletion if") => owner(&mut cursor),
            b'a' if cursor.eat("admission webhook") => webhook(&mut cursor, None),
            _ => None,
        };
        at += 1;
        if let Some(message) = message {
            at = cursor.at.max(at);
            if at > focus.start {
                let denial = denial(cursor).filter(|_| matches!(message, Message::Refusal { .. }));
                found.push((message, start..at));
                found.extend(denial.map(|denial| (denial, start..at)));
            }
        }
    }
    found
}

/// The `plural[.group] ["name"] is` that the text ends with, and where it starts.
fn object_before(text: &[u8]) -> Option<(Resource, usize)> {
    let tail = |text: &[u8], test: &dyn Fn(u8) -> bool| {
        text.iter().rev().take(600).take_while(|b| test(**b)).count()
    };
    let mut rest =
        text.trim_ascii_end().strip_suffix(b"s")?.trim_ascii_end().strip_suffix(b"i")?.trim_ascii_end();
    let mut name = String::new();
    if let Some(&quote) = rest.last().filter(|byte| is_quote(**byte)) {
        let quotes = |text: &[u8]| tail(text, &|byte| byte == quote || byte == b'\n');
        rest = &rest[..rest.len() - quotes(rest)];
        // After an empty name, both quotes are gone already.
        if !rest.ends_with(b" ") {
            let start = rest.len() - tail(rest, &|byte| byte != quote && byte != b' ');
            name = joined(&rest[start..]);
            rest = &rest[..start];
            rest = &rest[..rest.len() - Some(quotes(rest)).filter(|count| *count > 0)?];
        }
        rest = rest.trim_ascii_end();
    }
    let start = rest.len() - tail(rest, &|byte| is_naming(byte) || byte == b'\n');
    // A break here is taken for a space, except in RBAC's own resources, which are told by their end.
    let word = &rest[start..];
    let last = word.rsplit(|byte| *byte == b'\n').next().unwrap_or(word);
    let is_split = joined(word).ends_with(".rbac.authorization.k8s.io") && !last.starts_with(b"clusterrole");
    let word = if is_split { word } else { last };
    Some((resource(&joined(word)).unwrap_or_default().named(&name), rest.len() - word.len()))
}

/// What follows `forbidden:`.
fn forbidden(cursor: &mut Cursor, object: Option<Resource>) -> Option<Message> {
    let start = *cursor;
    if cursor.sees("User") {
        let name = object.as_ref().map_or("", |object| &object.name);
        return refusal(cursor, name).or_else(|| {
            *cursor = start;
            object.map(|_| Message::Garbled)
        });
    }
    let object = object?;
    let lacks = |verb, resource, why| Some(Message::lacks(Access::new(verb, resource), why));
    if cursor.eat("attempt to grant extra privileges:") {
        let rules = rules(cursor);
        let user = cursor.eat("] user=&{").then(|| cursor.take(|byte| !is_blank(byte))).flatten();
        return Some(if rules.is_empty() {
            Message::Garbled
        } else {
            Message::Escalation { user, object, rules }
        });
    } else if cursor.eat("user not permitted to") {
        let verb = verb(cursor)?;
        cursor.seek(&["signerName"], 40)?;
        let signer = Resource::new("certificates.k8s.io", "signers").named(&cursor.value()?);
        return lacks(&verb, signer, "the API server asks this of whoever uses the signer");
    } else if cursor.eat("user") {
        return escalation(cursor, object).or(Some(Message::Garbled));
    } else if cursor.eat("cannot set blockOwnerDeletion if") {
        return owner(cursor);
    } else if object.plural.is_empty() {
        return None;
    } else if cursor.eat("cannot set an ownerRef on") {
        return lacks("delete", object, "changing an object's owner takes the right to delete it");
    } else if cursor.eat("must have cluster-admin privileges to use the aggregationRule") {
        return lacks("escalate", object.named(""), "it writes a ClusterRole with an aggregationRule");
    }
    let resource = Some(object.qualified());
    cursor.eat("[");
    if let Some((_, cause)) =
        OTHER_CAUSES.iter().find(|(starts, _)| starts.iter().any(|start| cursor.eat(start)))
    {
        return Some(Message::NotRbac { resource, cause });
    } else if cursor.eat("admission webhook") {
        return webhook(cursor, resource);
    }
    // Prose can say that something "is forbidden:" too, but without a plural and a quoted name.
    if object.name.is_empty() || !object.plural.ends_with('s') {
        return None;
    }
    *cursor = start;
    cursor.skip(|byte| byte == b' ');
    let is_wrapped = cursor.text.get(cursor.at + 1).is_some_and(u8::is_ascii_lowercase);
    match cursor.peek() {
        Some(b'"') | None => {}
        Some(b'\n') if !is_wrapped => {}
        _ => return Some(Message::NotRbac { resource, cause: "an admission check" }),
    }
    Some(Message::NoReason(object))
}

/// `User "U" cannot ...`, in the wording since 1.12, the one before, and that of OpenShift 3.
fn refusal(cursor: &mut Cursor, name: &str) -> Option<Message> {
    cursor.expect("User")?;
    let user = cursor.value()?;
    cursor.expect("cannot")?;
    let verb = verb(cursor)?;
    let is_keyword = |cursor: &mut Cursor, word| {
        let mut ahead = *cursor;
        let is_found = ahead.eat(word) && (ahead.peek() == Some(b' ') || { ahead }.skip_quotes());
        *cursor = if is_found { ahead } else { *cursor };
        is_found
    };
    if is_keyword(cursor, "path") {
        let path = cursor.value().filter(|path| path.starts_with('/'))?;
        return Some(Message::Refusal { user, access: Access::url(&verb, &path), scope: Scope::Cluster });
    }
    let resource = if is_keyword(cursor, "resource") {
        let path =
            cursor.value().filter(|path| path.bytes().all(|b| is_naming(b) || b"/*_%".contains(&b)))?;
        cursor.expect("in API group")?;
        cursor.skip_quotes();
        let group = word_before_scope(cursor).filter(|group| !group.contains('/'))?;
        Resource::new(&group, &path)
    } else {
        is_keyword(cursor, "all");
        resource(&word_before_scope(cursor)?)?
    };
    let scope = if cursor.eat("at the cluster scope") || cursor.eat("in the cluster") {
        Scope::Cluster
    } else {
        (cursor.eat("in the namespace") || cursor.eat("in project")).then_some(())?;
        Scope::from_namespace(&cursor.value().filter(|name| is_namespace_name(name))?)
    };
    Some(Message::Refusal { user, access: Access::new(&verb, resource.named(name)), scope })
}

/// Each authorizer's reason follows a refusal. Most only say that they grant nothing either, which a Role mends.
fn denial(mut cursor: Cursor) -> Option<Message> {
    cursor.expect(":")?;
    let line = cursor.text[cursor.at..].split(|byte| *byte == b'\n').next()?;
    let line = String::from_utf8_lossy(&line[..line.len().min(REASON_BYTES)]);
    // A structured log goes on with its next field.
    let reason = line.split("\",\"").next()?.trim();
    let denies = ["denied", "denies", "deny"].iter().any(|word| reason.to_lowercase().contains(word));
    (denies && !reason.starts_with("RBAC")).then(|| Message::Denial(reason.into()))
}

/// Older servers go on to quote the authorizer, which names the owner and so leaves nothing to guess.
fn owner(cursor: &mut Cursor) -> Option<Message> {
    let mut ahead = *cursor;
    let explained = ahead.seek(&["finalizers on:"], 100).and_then(|_| refusal(&mut ahead, ""));
    if explained.is_some() {
        *cursor = ahead;
    }
    explained.or(Some(Message::OwnerFinalizers))
}

/// Known verbs are matched first, so that they may be split by a line break.
fn verb(cursor: &mut Cursor) -> Option<String> {
    let known = STANDARD_VERBS.into_iter().rev().chain(SPECIAL_VERBS).find(|verb| {
        let mut ahead = *cursor;
        let is_found = ahead.eat(verb) && ahead.skip_blank();
        *cursor = if is_found { ahead } else { *cursor };
        is_found
    });
    cursor.skip_blank();
    known.map(Into::into).or_else(|| cursor.take(|byte| is_naming(byte) || b":*_".contains(&byte)))
}

/// A group or resource, which may be empty. Only the phrase after it shows where it ends.
fn word_before_scope(cursor: &mut Cursor) -> Option<String> {
    let mut word = String::new();
    loop {
        let mut ahead = *cursor;
        ahead.skip_quotes();
        let is_boundary = ahead.at > cursor.at || word.is_empty();
        if is_boundary
            && ["at the cluster", "in the cluster", "in the namespace", "in project"]
                .iter()
                .any(|end| ahead.sees(end))
        {
            *cursor = ahead;
            return Some(word);
        }
        cursor.skip(|byte| byte == b'\n' || byte == b' ' && word.is_empty());
        if word.len() >= 320 {
            return None;
        }
        word += &cursor.take(|byte| is_naming(byte) || b"/*".contains(&byte))?;
    }
}

/// `plural[.group][/subresource]`, or OpenShift 3's `plural/subresource.group`.
fn resource(word: &str) -> Option<Resource> {
    let (head, subresource) = word.split_once('/').unwrap_or((word, ""));
    let (plural, group) = head.split_once('.').unwrap_or((head, ""));
    let (subresource, group) = match subresource.split_once('.') {
        Some(group_last) if group.is_empty() => group_last,
        _ => (subresource, group),
    };
    let is_legal =
        plural.starts_with(|c: char| c.is_ascii_lowercase() || c == '*') && head == head.to_lowercase();
    is_legal.then(|| Resource { subresource: subresource.into(), ..Resource::new(group, plural) })
}

/// What follows `user` in `user "U" (groups=[...]) is attempting to grant ...`.
fn escalation(cursor: &mut Cursor, object: Resource) -> Option<Message> {
    let user = cursor.value()?;
    cursor.expect("(groups=")?;
    cursor.seek(&["is attempting to grant RBAC permissions not currently held"], 16 << 10)?;
    let rules = rules(cursor);
    (!rules.is_empty()).then_some(Message::Escalation { user: Some(user), object, rules })
}

fn rules(cursor: &mut Cursor) -> Vec<PolicyRule> {
    const STARTS: [&str; 3] = ["{APIGroups:", "{Resources:", "{NonResourceURLs:"];
    // These begin the rules that are held already, or the next message.
    const ENDS: [&str; 4] = ["] user=", "ownerrules", "forbidden", "attempting to"];
    let marks = [STARTS.as_slice(), &ENDS].concat();
    let mut rules = Vec::new();
    loop {
        let mut ahead = *cursor;
        let start = ahead.seek(&marks, RULE_GAP).and_then(|mark| mark.strip_prefix('{'));
        let Some(rule) = start.and_then(|key| rule(&mut ahead, key)) else { return rules };
        rules.push(rule);
        *cursor = ahead;
    }
}

/// The rest of `{APIGroups:[""], Resources:["a" "b"], Verbs:["get"]}`, after its first key.
fn rule(cursor: &mut Cursor, first: &str) -> Option<PolicyRule> {
    let mut rule = PolicyRule::default();
    let mut key = first;
    loop {
        cursor.expect("[")?;
        let list = cursor.take(|byte| byte != b']')?;
        cursor.expect("]")?;
        // A wrap may have taken the space between two items, so they are told apart by their quotes.
        let list = list.replace(['\'', '`'], "\"");
        let is_doubled =
            list.matches('"').count().is_multiple_of(4) && !list.replace("\"\"", "").contains('"');
        let items =
            list.split(if is_doubled { "\"\"" } else { "\"" }).skip(1).step_by(2).map(String::from).collect();
        match key {
            "APIGroups:" => rule.api_groups = items,
            "Resources:" => rule.resources = items,
            "ResourceNames:" => rule.resource_names = items,
            "NonResourceURLs:" => rule.non_resource_urls = items,
            _ => rule.verbs = items,
        }
        if cursor.eat("}") {
            return rule.defect(false).is_none().then_some(rule);
        }
        cursor.expect(",")?;
        let keys = ["APIGroups:", "Resources:", "ResourceNames:", "NonResourceURLs:", "Verbs:"];
        key = keys.into_iter().find(|key| cursor.eat(key))?;
    }
}

fn webhook(cursor: &mut Cursor, resource: Option<String>) -> Option<Message> {
    cursor.value()?;
    cursor.eat("denied the request").then_some(Message::NotRbac { resource, cause: WEBHOOK })
}
