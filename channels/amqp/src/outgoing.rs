//! A message's headers and context, as AMQP properties.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, Speller, header_text, title_case};
use wsmb_pipeline::trace::{TRACEPARENT, TRACESTATE};
use wsmb_pipeline::{Message, ReplyQueue, now};

use crate::incoming::usual_status;
use crate::names::{self, as_text, is_reserved, short};

const PERSISTENT: u8 = 2;
/// In milliseconds: 49 days. A broker refuses an `expiration` beyond its timers' range.
const LONGEST_EXPIRATION: i64 = u32::MAX as i64;

fn text(bytes: impl Into<Vec<u8>>) -> AMQPValue {
    AMQPValue::LongString(bytes.into().into())
}

/// `key` is the routing key.
pub(crate) fn properties(message: &Message, key: &ShortString, speller: Speller) -> BasicProperties {
    let (context, payload) = (&message.context, message.payload());
    let mut table = passed_on(message, speller);
    let mut add = |name: &str, value| {
        table.insert(name.into(), value);
    };
    add(names::BINDING_VERSION, text("1.0"));
    add(names::REQUEST_URI, text(format!("jms:queue:{key}")));
    let content_type = match payload.content_type.as_str() {
        "" if message.is_soap() => wsmb_soap::version_hint(payload).media_type(),
        given => given,
    };
    if !content_type.is_empty() {
        add(names::CONTENT_TYPE, text(content_type));
    }
    let id = match message.status {
        None => {
            Some(message.action())
                .filter(|action| !action.is_empty())
                .inspect(|action| add(names::ACTION, text(action.as_str())));
            context.id.to_string()
        }
        Some(status) => {
            message.is_fault_reply().then(|| add(names::IS_FAULT, AMQPValue::Boolean(true)));
            (status != usual_status(message)).then(|| add(names::STATUS, AMQPValue::LongInt(status.as_u16().into())));
            format!("{}#reply", context.id)
        }
    };
    context.expires_at.inspect(|at| add(names::EXPIRES_AT, AMQPValue::LongLongInt(*at)));

    let mut properties = BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_message_id(short(&id).unwrap_or_else(|| blake3::hash(id.as_bytes()).to_hex().as_str().into()))
        .with_headers(table);
    let header = |name: &str| message.headers.get(name).and_then(|value| short(&header_text(value)));
    let time_left = context.expires_at.map(|at| at.saturating_sub(now()).max(1));
    let expiration = time_left.filter(|left| *left <= LONGEST_EXPIRATION).map(|left| left.to_string().into());
    let setters: [(_, fn(_, _) -> _); 5] = [
        // A package's type can be too long for the property; the header has it whole.
        (short(content_type).or_else(|| short(payload.media().essence())), BasicProperties::with_content_type),
        (expiration, BasicProperties::with_expiration),
        (header(ReplyQueue::CORRELATION), BasicProperties::with_correlation_id),
        (header(names::TYPE), BasicProperties::with_type),
        (header(names::APP_ID), BasicProperties::with_app_id),
    ];
    for (value, set) in
        setters.into_iter().filter_map(|(value, set)| Some((value.filter(|value| !value.is_empty())?, set)))
    {
        properties = set(properties, value);
    }
    if let Some(seconds) = header(names::TIMESTAMP).and_then(|text| text.as_str().parse().ok()) {
        properties = properties.with_timestamp(seconds);
    }
    match (context.priority / 1000).clamp(0, 255) as u8 {
        0 => properties,
        priority => properties.with_priority(priority),
    }
}

/// The headers that are the message's own. Those that came from a broker keep their types, unless a step changed them.
fn passed_on(message: &Message, speller: Speller) -> FieldTable {
    let carried = message.context.carried.as_deref();
    let is_passed = |name: &&http::HeaderName| {
        // No consumer can tell these from a publisher's forgery, and each header costs the broker time.
        !name.as_str().starts_with("x-forwarded-")
            && !is_reserved(name.as_str())
            && (**name != IDEMPOTENCY_KEY
                || message.headers[*name] != *message.context.id
                || short(&message.context.id).is_none())
    };
    let is_usual = |name: &str| matches!(name, "accept" | "user-agent" | "via");
    let passed: Vec<_> = message.headers.keys().filter(is_passed).collect();
    let spellings = if passed.iter().all(|name| is_usual(name.as_str())) { Vec::new() } else { speller(message) };
    let typed: FieldTable = carried.and_then(names::unpack).unwrap_or_default();

    let mut table = FieldTable::default();
    for name in passed {
        let values: Vec<_> = message.headers.get_all(name).iter().map(http::HeaderValue::as_bytes).collect();
        let value = values.join(if name == "cookie" { &b"; "[..] } else { b", " });
        let spelled = spellings.iter().rfind(|own| own.eq_ignore_ascii_case(name.as_str())).cloned();
        // A consumer's tracing library looks for these in lower case alone.
        let spelled = if *name == TRACEPARENT || *name == TRACESTATE { Some(name.to_string()) } else { spelled };
        let Some(name) = short(&spelled.unwrap_or_else(|| title_case(name.as_str()))) else { continue };
        let original = typed.inner().get(&name).filter(|original| as_text(original).as_ref() == Some(&value));
        table.insert(name, original.cloned().unwrap_or_else(|| text(value)));
    }
    for (name, value) in typed.inner().iter().filter(|(name, value)| crate::incoming::as_header(name, value).is_none())
    {
        table.insert(name.clone(), value.clone());
    }
    table
}
