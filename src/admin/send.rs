//! `/api/sample` and `/api/send`: trying a service. The request enters it like any caller's, and can name no address.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use http::Request;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_config::Bus;
use wsmb_pipeline::headers::IDEMPOTENCY_KEY;
use wsmb_pipeline::mask::Veil;
use wsmb_pipeline::{Call, Context, Message, is_hop_by_hop};
use wsmb_soap::{Payload, Version, version_hint};
use wsmb_xml::relabel_as_utf8;

use super::call::{Refusal, body, invalid, parameters, served, unknown};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    service: String,
    operation: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    body: String,
    #[serde(default)]
    action: String,
    #[serde(default)]
    headers: Vec<(String, String)>,
}

pub fn sample(bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
    let Wanted { service, operation } = parameters(request)?;
    let name = operation.ok_or_else(|| invalid("name the `operation`"))?;
    let contract = served(bus, &service)?.service.admission.contract.as_ref();
    let contract = contract.ok_or_else(|| invalid("the service has no contract to make a sample from"))?;
    let operation = contract.operations().iter().find(|operation| operation.name == name);
    let operation = operation.ok_or_else(|| unknown("operation", &name, contract.operation_names()))?;
    let body = tokio::task::block_in_place(|| contract.sample(operation)).map_err(invalid)?;
    Ok(json!({ "action": operation.action, "body": body }))
}

pub async fn send(bus: &Bus, request: Request<Incoming>) -> Result<Value, Refusal> {
    let served = served(bus, &parameters::<Wanted>(&request)?.service)?;
    // An internal service may rely on the checks of those before it.
    if served.paths.is_empty() {
        return Err(invalid("the service has no path, so no caller can reach it by HTTP; send to one that has"));
    }
    let bytes = body(bus, request.into_body()).await;
    let bytes = bytes.ok_or_else(|| invalid("the request is larger than `limits.message`, or did not arrive"))?;
    let request = message(serde_json::from_slice(&bytes).map_err(invalid)?, bus)?;

    let (heavy, started, sent) = (AtomicBool::new(false), Instant::now(), request.clone());
    let call = Call::new(None, None, &heavy);
    let work = async {
        call.expect_work(bytes.len()).await;
        served.service.serve(request, &call).await
    };
    let reply = call.drive(work).await;
    let took = started.elapsed();
    Ok(tokio::task::block_in_place(|| {
        let masks = bus.site.metrics.lookout().masks();
        let mut veil = Veil::new(&masks);
        [&sent, &reply].into_iter().for_each(|message| veil.learn(message));
        // What could not be masked in the request must not show in a fault that quotes it.
        veil.show(&sent);
        json!({ "id": reply.context.id, "ms": took.as_secs_f64() * 1e3, "reply": veil.show(&reply) })
    }))
}

fn message(Draft { body, action, headers }: Draft, bus: &Bus) -> Result<Message, Refusal> {
    let text = relabel_as_utf8(body.trim_start_matches('\u{feff}').trim_start().into()).to_string();
    let version = version_hint(&Payload::new(Version::V11, text.clone()));
    let key = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(IDEMPOTENCY_KEY.as_str()));
    let context = Context::new(key.map(|(_, value)| value.as_str()));
    // With somewhere to note them, the service follows masked values through its steps.
    let context = Context { secrets: Some(Default::default()), ..context };
    let mut request = Message::own_request(Payload::new(version, text), context, &action, &bus.site.bounds);
    for (name, value) in &headers {
        let header = http::HeaderName::try_from(name).map_err(|_| invalid("a header's name is not valid"))?;
        if is_hop_by_hop(&header) || header == http::header::HOST || header.as_str().starts_with("content-") {
            return Err(invalid(format!("{name} follows from the message and its destination; leave it out")));
        }
        request.set_header(name, value).map_err(|failure| invalid(failure.reason))?;
    }
    Ok(request)
}
