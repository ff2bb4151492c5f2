//! Faults as problems (RFC 9457), and problems as faults.

use std::sync::Arc;

use http::StatusCode;
use http::header::LOCATION;
use jsonschema::json::{Node as _, Object};
use serde_json::{Value, json};
use wsmb_pipeline::{Code, Failure, Lease, Message, Sent, fault_reply};
use wsmb_soap::{Class, Envelope, FAULT_NAMESPACE, Fault, FaultCode, Payload, Version};
use wsmb_xml::{Kind, Node};

use crate::input::{Json, parse};
use crate::layout::Field;
use crate::mapping::{Form, Mapping, Side};
use crate::scalar::Numbers;
use crate::wire::{json_payload, text_of, with_body};
use crate::{to_json, to_xml};

pub(crate) const PROBLEM: &str = "application/problem+json";

pub(crate) fn failure_as_problem(failure: &Failure, reply: Message) -> Message {
    tracing::warn!(id = reply.context.logged_id(), cause = failure.for_log(), "the reply has no JSON form");
    let bounds = Arc::clone(reply.bounds());
    as_problem(fault_reply(failure, reply.into_context(), &bounds), None)
}

/// The problem that tells a JSON caller about a fault, or about a reply that is no SOAP message.
pub fn as_problem(mut reply: Message, mapping: Option<&Mapping>) -> Message {
    let (lease, given) = (reply.lease(), reply.status.map_or(500, u16::from));
    // SOAP's own 400 and 500 only say that there is a fault.
    let telling = Some(given).filter(|status| *status > 400 && *status != 500);
    let envelope = Some(&reply).filter(|own| own.class() == Class::Fault).and_then(|own| own.envelope().ok());
    let mut problem = json!({"type": "", "title": "", "status": 0});
    let (status, code, detail) = match envelope.and_then(|envelope| Some((envelope, envelope.fault()?))) {
        Some((envelope, element)) => {
            let fault = Fault::read(element);
            let holders = || element.elements().filter(|own| own.name().local.eq_ignore_ascii_case("detail"));
            let entries = Vec::from_iter(holders().flat_map(|detail| detail.elements()));
            problem["detail"] = fault.reason.as_str().into();
            let own = entries.iter().find(|entry| entry.is(FAULT_NAMESPACE, "failure"));
            let code = own.map_or("service-fault".into(), |own| add_failure(*own, &mut problem));
            let usual = match (fault.code, &*code) {
                (_, "pending") => 202,
                (_, "request-timeout") => 408,
                (FaultCode::Sender, "key-reused" | "already-accepted") => 409,
                (FaultCode::Sender, _) => 400,
                (_, "service-fault" | "bad-reply" | "connection-lost" | "parts-failed" | "in-doubt") => 502,
                _ => 500,
            };
            let detail = own.is_none().then(|| {
                let subcodes = Vec::from_iter(fault.subcodes.iter().map(ToString::to_string));
                problem["fault"] = json!({"code": fault.code.name(Version::V12), "subcodes": subcodes});
                fault.actor.inspect(|actor| problem["fault"]["actor"] = actor.as_str().into());
                let texts = holders().flat_map(|detail| detail.children()).filter(|own| own.kind() == Kind::Text);
                details(&entries, &String::from_iter(texts.map(|own| own.text())), envelope, mapping, &lease)
            });
            (telling.unwrap_or(usual), code, detail)
        }
        None => {
            problem["detail"] = format!("the service behind the bus answered {given}, and not with its reply").into();
            problem["sent"] = Sent::of(&reply).as_str().into();
            let kept = telling.filter(|status| matches!(status, 401 | 403 | 413 | 429 | 503 | 504));
            (kept.unwrap_or(502), Code::BadReply.as_str().to_owned(), None)
        }
    };
    (problem["type"], problem["title"]) = (format!("{FAULT_NAMESPACE}:{code}").into(), code.replace('-', " ").into());
    (problem["status"], problem["code"]) = (status.into(), code.into());
    if problem.get("messageId").is_none() {
        problem["messageId"] = (*reply.context.id).into();
    }
    // The detail goes in as text, which keeps the digits of its numbers.
    let fault = problem.as_object_mut().and_then(|members| members.shift_remove("fault"));
    let mut text = problem.to_string();
    if let Some((fault, detail)) = fault.map(|fault| fault.to_string()).zip(detail) {
        text = format!("{},\"fault\":{},\"detail\":{detail}}}}}", &text[..text.len() - 1], &fault[..fault.len() - 1]);
    }
    reply.status = StatusCode::from_u16(status).ok();
    // A redirect names the back end. Any other Location is where to ask for the outcome.
    if matches!(given, 300..400) {
        reply.headers.remove(LOCATION);
    }
    with_body(reply, json_payload(PROBLEM, text.into()), lease)
}

/// Copies what one of the bus's own faults says, and gives its code.
fn add_failure(failure: Node<'_>, problem: &mut Value) -> String {
    let text = |name| failure.child(FAULT_NAMESPACE, name).map(|own| own.text().into_owned());
    if let Some(pointer) = text("pointer") {
        problem["errors"] = json!([{"pointer": pointer, "detail": text("reason")}]);
    }
    for child in failure.elements().filter(|child| !matches!(child.name().local, "code" | "pointer" | "reason")) {
        let key = child.name().local;
        if child.elements().next().is_none() && child.attributes().is_empty() && problem.get(key).is_none() {
            problem[key] = child.text().into();
        } else if let Some(more) = problem["$any"].as_array_mut() {
            more.push(child.source().into());
        } else {
            problem["$any"] = json!([child.source()]);
        }
    }
    text("code").unwrap_or_default()
}

/// The entries of a fault's detail as a JSON object: by name where the contract declares them, and else as XML.
fn details(entries: &[Node<'_>], text: &str, envelope: &Envelope, mapping: Option<&Mapping>, lease: &Lease) -> String {
    let (mut members, mut others, mut seen) = (Vec::new(), Vec::new(), std::collections::HashSet::new());
    let mut room = crate::input::Room::new(lease);
    let mut size = 0;
    for entry in entries {
        let mapped = mapping.and_then(|mapping| {
            let id = mapping
                .model()
                .global_elements
                .get(&entry.name().into())
                .filter(|_| seen.insert(entry.name().local))?;
            let writer = to_json::Writer::new(mapping, envelope, Numbers::Quoted, lease);
            String::from_utf8(writer.fragment(&Field::of_element(mapping, *id), *entry).ok()?).ok()
        });
        match mapped {
            Some(value) => members.push(format!("{}:{value}", Value::from(entry.name().local))),
            None => {
                let markup = entry.lift(&[]);
                size += markup.len();
                others.extend(room.fit(size).ok().map(|()| markup));
            }
        }
    }
    members.extend((!others.is_empty()).then(|| format!("\"$any\":{}", Value::from(others))));
    members.extend((!text.trim_ascii().is_empty()).then(|| format!("\"$text\":{}", json!([text]))));
    format!("{{{}}}", members.join(","))
}

/// The fault that tells a SOAP caller about a JSON back end's error.
pub(crate) fn as_fault(mut reply: Message, form: Form<'_>, version: Version) -> Message {
    let (mapping, home) = (form.mapping, form.operation().input.body.first().map(|name| &name.namespace));
    let (lease, status) = (reply.lease(), reply.status.map_or(500, u16::from));
    let text = text_of(reply.payload(), reply.charset().map(|label| &**label)).unwrap_or_default();
    let document = parse(text.as_bytes(), &lease).ok();
    let at = |path: &[&str]| {
        let root = document.as_ref()?.root();
        path.iter().try_fold(root, |own: Json<'_>, key| own.as_object()?.get(&(*key).to_owned()))
    };
    let reason = ["detail", "message", "title", "error"].iter().find_map(|key| at(&[key])?.as_string());
    let reason = reason.or_else(|| at(&["error", "message"])?.as_string());
    let entries = at(&["fault", "detail"]).and_then(|own| own.as_object()).into_iter().flat_map(|own| own.members());
    let declared = entries.take(16).filter_map(|(key, value)| {
        let named = mapping
            .model()
            .global_elements
            .iter()
            .filter(|(name, _)| name.local == key || (key.starts_with('{') && name.as_name().to_string() == key));
        let (_, id) = named.min_by_key(|(name, id)| (Some(&name.namespace) != home, **id))?;
        let field = Field::of_element(mapping, *id);
        to_xml::Writer::new(mapping, Side::Reply, &lease, 256).fragment(&field, value).ok()
    });
    let code = if matches!(status, 400..500) && status != 429 { FaultCode::Sender } else { FaultCode::Receiver };
    let fault = Fault {
        code,
        subcodes: Vec::new(),
        reason: reason.map_or_else(|| format!("the service answered {status}"), |text| text.into_owned()),
        language: None,
        actor: None,
        detail: Some(String::from_iter(declared)).filter(|markup| !markup.is_empty()),
    };
    // These say whether to log in or to try again, to callers and to the bus's queues alike.
    if !matches!(status, 401 | 403 | 429 | 502..=504) {
        reply.status = StatusCode::from_u16(code.status(version)).ok();
    }
    with_body(reply, Payload::new(version, fault.envelope(version, "")), lease)
}
