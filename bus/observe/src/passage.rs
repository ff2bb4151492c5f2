//! A passage as operators see it: masked. This is the format of the API, and that of the history in the store, so a field
//! may be added with a default, and none may change its name or meaning.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, StatusCode};
use serde::{Deserialize, Serialize};
use wsmb_pipeline::mask::{Masks, Shown, Veil};
use wsmb_pipeline::options::Size;
use wsmb_pipeline::{Context, Message, Point, Start, logged_id};

use crate::record::{LARGEST, Record, at_rest};

#[derive(Debug, Serialize, Deserialize)]
pub struct Passage {
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<i64>,
    pub(crate) id: String,
    kind: Start,
    pub(crate) service: String,
    pub(crate) operation: Option<String>,
    pub(crate) caller: Option<String>,
    pub(crate) at: String,
    ms: f64,
    pub(crate) outcome: String,
    code: Option<String>,
    trace: Option<String>,
    /// Stops that were left out, since the passage had too many.
    omitted: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stops: Option<Vec<Stop>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stop {
    point: Point,
    label: String,
    ms: f64,
    part: Option<(usize, usize)>,
    /// The message is just as the stop before shows it.
    unchanged: bool,
    pub message: Option<Shown>,
    pub failure: Option<Failed>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failed {
    pub code: String,
    pub reason: String,
    /// What the log says, where that is something else.
    pub cause: Option<String>,
}

fn ms(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Passage {
    pub(crate) fn of(record: &Record, masks: &Masks) -> Self {
        let (context, mut veil, mut messages) = (&record.context, Veil::new(masks), Vec::new());
        for copied in record.stops.iter().flat_map(|stop| &stop.seen) {
            let mut message = copied.message(messages.last());
            // A mask may ask for these, which are not yet known on arrival.
            let own = &mut message.context;
            (own.operation, own.element) = (context.operation.clone(), context.element.clone());
            own.caller.clone_from(&context.caller);
            veil.learn(&message);
            messages.push(message);
        }
        let (mut messages, mut stops) = (messages.iter(), Vec::<Stop>::new());
        for stop in &record.stops {
            let (message, failure) = match &stop.seen {
                Ok(copied) => {
                    let mut shown = veil.show(messages.next().expect("each copy has its message"));
                    if let Some(bytes) = copied.too_large {
                        let note = format!("the body is not shown, since it is larger than {}", Size(LARGEST));
                        shown = Shown { body: String::new(), bytes, note: Some(note), ..shown };
                    }
                    (Some(shown), None)
                }
                Err(failure) => {
                    let reason = veil.reason(failure);
                    let cause = failure.cause.as_deref().map(|cause| veil.text(cause)).filter(|cause| *cause != reason);
                    (None, Some(Failed { code: failure.code.as_str().to_owned(), reason, cause }))
                }
            };
            let before = stops.iter().rev().find(|stop| !stop.unchanged).and_then(|stop| stop.message.as_ref());
            let unchanged = before.is_some() && before == message.as_ref();
            let (point, label, ms) = (stop.point, stop.label.clone(), ms(stop.after));
            let part = stop.seen.as_ref().ok().and_then(|copied| copied.context.part);
            stops.push(Stop { point, label, ms, part, unchanged, message: message.filter(|_| !unchanged), failure });
        }
        Self {
            reference: None,
            id: context.logged_id().to_owned(),
            kind: record.start,
            service: record.service.to_string(),
            operation: context.operation_name().map(|name| logged_id(name).to_owned()),
            caller: context.caller.as_deref().map(str::to_owned),
            at: jiff::Timestamp::from_millisecond(record.at).map_or(String::new(), |at| format!("{at:.3}")),
            ms: ms(record.took),
            outcome: record.outcome.to_owned(),
            code: record.code.map(|code| code.as_str().to_owned()),
            trace: context.trace_id(),
            omitted: record.omitted,
            stops: Some(stops),
        }
    }

    /// Its messages, made again from what is shown of them. Whatever looks at these cannot learn a masked value.
    pub(crate) fn messages(&self) -> impl Iterator<Item = Message> {
        let stops = self.stops.iter().flatten();
        stops.filter_map(|stop| Some((stop.message.as_ref()?, stop.part))).map(|(shown, part)| {
            let header = |(name, value): &(String, String)| {
                HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok())
            };
            let mut headers: http::HeaderMap = shown.headers.iter().filter_map(header).collect();
            // Of a package, only the envelope is shown.
            if headers
                .get(CONTENT_TYPE)
                .is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(b"multipart/"))
            {
                headers.remove(CONTENT_TYPE);
            }
            let context = Context {
                id: self.id.as_str().into(),
                service: Some(self.service.as_str().into()),
                operation: self.operation.as_deref().map(Into::into),
                caller: self.caller.as_deref().map(Into::into),
                part,
                ..Context::default()
            };
            let status = shown.status.and_then(|status| StatusCode::from_u16(status).ok());
            at_rest(status, headers, shown.body.clone().into(), Some("utf-8".into()), context)
        })
    }

    /// Applies masks that may have been added since it was kept.
    pub(crate) fn mask_again(&mut self, masks: &Masks) {
        if masks.is_empty() {
            return;
        }
        let (messages, mut veil): (Vec<_>, _) = (self.messages().collect(), Veil::new(masks));
        messages.iter().for_each(|message| veil.learn(message));
        let mut messages = messages.iter();
        for stop in self.stops.iter_mut().flatten() {
            if let Some(shown) = &mut stop.message {
                let again = veil.show(messages.next().expect("each that is shown has its message"));
                (shown.body, shown.note) = (again.body, again.note.or(shown.note.take()));
                shown.headers.iter_mut().for_each(|(name, value)| *value = veil.header(name, value));
            }
            stop.failure.iter_mut().for_each(|failed| failed.reason = veil.text(&failed.reason));
        }
    }
}
