//! A delivery's properties, as a message's headers and context.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, is_claim, is_hop_by_hop, note_hop};
use wsmb_pipeline::{
    Bounds, Call, Code, Context, Direction, Failure, Lease, Message, Received, ReplyQueue, Spelling, decompress, now,
};
use wsmb_soap::{Class, MediaType, Payload, Version, quote_action, unquote_action, version_hint};

use crate::names::{self, as_text, is_reserved};

/// As many as an HTTP request may have.
const MOST_HEADERS: usize = 90;

/// What a broker delivered, before it is checked.
#[derive(Clone)]
pub(crate) struct Arrived {
    headers: HeaderMap,
    spelling: Spelling,
    body: Bytes,
    pub context: Context,
    /// The headers were more than a message can have.
    is_cut: bool,
    /// Some property is not as its sender wrote it, so a reply might not find its way.
    pub is_garbled: bool,
}

fn header(properties: &BasicProperties, name: &str) -> Option<String> {
    let all = properties.headers().as_ref()?.inner();
    let (_, value) = all.iter().find(|(own, _)| own.as_str().eq_ignore_ascii_case(name))?;
    String::from_utf8(as_text(value)?).ok().filter(|text| !text.is_empty())
}

/// What the reply to a request is known by.
pub(crate) fn correlation(request: &BasicProperties) -> Option<&ShortString> {
    request.correlation_id().as_ref().or(request.message_id().as_ref())
}

pub(crate) fn as_header(name: &ShortString, value: &AMQPValue) -> Option<(HeaderName, HeaderValue)> {
    name.as_str().parse().ok().zip(HeaderValue::from_bytes(&as_text(value)?).ok())
}

/// The status that a reply would have over HTTP.
pub(crate) fn usual_status(reply: &Message) -> StatusCode {
    match reply.class() {
        Class::Empty => StatusCode::ACCEPTED,
        Class::Fault => reply.fault_status().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        Class::Envelope | Class::NotSoap => StatusCode::OK,
    }
}

impl Arrived {
    /// `is_request` says that what is not labelled as XML is still taken for it.
    fn new(properties: &BasicProperties, body: Bytes, context: Context, is_request: bool) -> Self {
        let (headers, spelling, is_cut, is_garbled) = Default::default();
        let mut arrived = Self { headers, spelling, body, context, is_cut, is_garbled };
        let mut typed = FieldTable::default();
        for (name, value) in properties.headers().iter().flat_map(FieldTable::inner) {
            let lower = name.as_str().to_ascii_lowercase();
            let fit = as_header(name, value);
            // A publisher is no trusted proxy.
            if is_reserved(&lower) || is_claim(&lower) || fit.as_ref().is_some_and(|(name, _)| is_hop_by_hop(name)) {
                continue;
            }
            if (fit.is_none() || !matches!(value, AMQPValue::LongString(_))) && names::short(name.as_str()).is_some() {
                typed.insert(name.clone(), value.clone());
            }
            if let Some((key, value)) = fit {
                arrived.is_cut |= arrived.headers.len() == MOST_HEADERS;
                if !arrived.is_cut {
                    arrived.headers.append(key, value);
                    arrived.spelling.0.push(name.to_string());
                }
            }
        }
        if is_request && !typed.inner().is_empty() {
            arrived.context.carried = names::pack(&typed);
        }
        arrived.label(properties, is_request);
        arrived
    }

    /// Gives it the Content-Type and Content-Encoding that it would have over HTTP.
    fn label(&mut self, properties: &BasicProperties, is_request: bool) {
        let given =
            header(properties, names::CONTENT_TYPE).or(properties.content_type().as_ref().map(ToString::to_string));
        let mut payload = Payload { content_type: given.unwrap_or_default(), bytes: self.body.clone() };
        // AMQP libraries label whatever they are given as text/plain or application/octet-stream.
        let is_labelled = payload.media().is_xml() || payload.media().is_multipart();
        if !is_labelled && (is_request || matches!(Class::of(&payload, 0), Class::Envelope | Class::Fault)) {
            payload.content_type = payload.media().with_essence(version_hint(&payload).media_type());
        }
        // Spring names the charset here, after the compression if there is one: "gzip:UTF-8".
        for coding in properties.content_encoding().iter().flat_map(|all| all.as_str().split([':', ','])).map(str::trim)
        {
            if !wsmb_xml::Charset::is_known(coding) {
                let is_plain = ["", "identity", "binary", "8bit", "7bit"].contains(&coding);
                self.headers.extend(coding.parse().ok().filter(|_| !is_plain).map(|coding| (CONTENT_ENCODING, coding)));
            } else if payload.media().is_xml() && payload.media().get("charset").is_none() {
                payload.content_type = payload.media().with("charset", Some(coding));
            }
        }
        if is_request {
            let action =
                header(properties, names::ACTION).or_else(|| header(properties, "SOAPAction")).unwrap_or_default();
            let (action, media) = (unquote_action(&action), MediaType(&payload.content_type));
            if version_hint(&payload) == Version::V11 {
                self.add("SOAPAction", &quote_action(&action));
            } else if !action.is_empty() && !media.0.contains("action=") {
                payload.content_type = media.with("action", Some(&action));
            }
        }
        let content_type = HeaderValue::from_bytes(payload.content_type.as_bytes()).ok();
        self.headers.extend(content_type.filter(|value| !value.is_empty()).map(|value| (CONTENT_TYPE, value)));
    }

    fn add(&mut self, name: &str, value: &str) {
        if let (Ok(key), Ok(value)) = (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes())) {
            self.headers.insert(key, value);
            self.spelling.0.push(name.to_owned());
        }
    }

    pub fn request(properties: &BasicProperties, routing_key: &ShortString, body: Bytes) -> Self {
        let id =
            header(properties, IDEMPOTENCY_KEY.as_str()).or(properties.message_id().as_ref().map(ToString::to_string));
        // Neither a header nor PostgreSQL can hold every character.
        let id = id.map(|id| if id.contains(char::is_control) { id.escape_default().to_string() } else { id });
        let mut context = Context::new(id.as_deref());
        let ttl = properties.expiration().as_ref().and_then(|text| text.as_str().parse::<i64>().ok());
        // With 0, the broker delivers at once or not at all, and it has delivered.
        let deadlines = [
            ttl.filter(|ttl| *ttl > 0).map(|ttl| now().saturating_add(ttl)),
            header(properties, names::EXPIRES_AT).and_then(|at| at.parse().ok()),
        ];
        context.expires_at = deadlines.into_iter().flatten().min();
        context.priority = properties.priority().map_or(0, |priority| i64::from(priority) * 1000);
        context.one_way = properties.reply_to().as_ref().is_none_or(ShortString::is_empty);

        let mut arrived = Self::new(properties, body, context, true);
        let is_unfit = |id: &ShortString| HeaderValue::from_bytes(id.as_str().as_bytes()).is_err();
        arrived.is_garbled = header(properties, names::UNREADABLE).is_some()
            || (!arrived.context.one_way && correlation(properties).is_some_and(is_unfit));
        let texts = [
            ("Idempotency-Key", id.filter(|_| !arrived.headers.contains_key(&IDEMPOTENCY_KEY))),
            (ReplyQueue::CORRELATION, properties.correlation_id().as_ref().map(ToString::to_string)),
            (names::TYPE, properties.kind().as_ref().map(ToString::to_string)),
            (names::APP_ID, properties.app_id().as_ref().map(ToString::to_string)),
            (names::USER_ID, properties.user_id().as_ref().map(ToString::to_string)),
            (names::TIMESTAMP, properties.timestamp().map(|seconds| seconds.to_string())),
            (names::ROUTING_KEY, Some(routing_key.to_string())),
        ];
        for (name, text) in texts {
            text.filter(|text| !text.is_empty()).inspect(|text| arrived.add(name, text));
        }
        arrived
    }

    /// Checks it as far as an HTTP entrance would before its service sees it.
    pub async fn into_request(
        mut self,
        charset: Option<Arc<str>>,
        bounds: &Arc<Bounds>,
        call: &Call<'_>,
    ) -> Result<Message, Failure> {
        if self.is_garbled {
            let reason = "a property or a header's name is not text, or a header is nested more than 64 deep";
            return Err(Failure::new(Code::BadRequest, reason));
        }
        if self.is_cut {
            return Err(Failure::new(Code::LimitExceeded, format!("the message has more than {MOST_HEADERS} headers")));
        }
        note_hop(&mut self.headers)?;
        self.checked(None, charset, bounds.lease(Direction::Request), call).await
    }

    /// As it came, to be kept as a dead letter.
    pub fn unchecked(self, charset: Option<Arc<str>>, bounds: &Arc<Bounds>) -> Message {
        let body = Received {
            wire: self.body.clone(),
            plain: self.body.clone(),
            charset,
            lease: bounds.lease(Direction::Request),
        };
        self.with(None, body)
    }

    async fn checked(
        mut self,
        status: Option<StatusCode>,
        charset: Option<Arc<str>>,
        lease: Lease,
        call: &Call<'_>,
    ) -> Result<Message, Failure> {
        lease.bounds().check_size(self.body.len())?;
        lease.grow(self.body.len())?;
        let plain = decompress(&self.headers, &self.body, &lease, call).await?;
        // Whoever gets it next has not said which codings it can read.
        self.headers.remove(CONTENT_ENCODING);
        Ok(self.with(status, Received { wire: plain.clone(), plain, charset, lease }))
    }

    fn with(self, status: Option<StatusCode>, body: Received) -> Message {
        let mut message = Message::received(status, self.headers, body, self.context);
        message.extensions.insert(self.spelling);
        message
    }
}

pub(crate) async fn reply(
    delivery: lapin::message::Delivery,
    context: Context,
    charset: Option<Arc<str>>,
    bounds: &Arc<Bounds>,
    call: &Call<'_>,
) -> Result<Message, Failure> {
    let arrived = Arrived::new(&delivery.properties, delivery.data.into(), context, false);
    let mut reply = arrived.checked(Some(StatusCode::OK), charset, bounds.lease(Direction::Reply), call).await?;
    let status = header(&delivery.properties, names::STATUS).and_then(|text| text.parse::<StatusCode>().ok());
    reply.status =
        Some(status.filter(|status| (200..600).contains(&status.as_u16())).unwrap_or_else(|| usual_status(&reply)));
    Ok(reply)
}
