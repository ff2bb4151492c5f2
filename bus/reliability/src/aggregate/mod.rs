//! Many requests made into one. A [`Collector`] is the destination of the pieces. Once the store has closed an
//! aggregate, `release` puts it in a queue, where it is a stored message like any other.

mod join;
pub(crate) mod release;
mod sender;

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use prometheus::IntGauge;
use wsmb_pipeline::guard::{Line, LineOptions};
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, is_credential};
use wsmb_pipeline::{
    Call, Code, Collecting, Context, Destination, Endpoint, Failure, Keeper, Message, Outcome, Targets, now,
};
use wsmb_store::{Collected, Mark, Piece};
use wsmb_xml::WHITESPACE;

use crate::Layer;
use crate::dedupe::{Digest, content};
use crate::layer::not_stored;
use crate::policy::{DAY, count};
use crate::rows::shown_key;

/// What an `aggregate` step says.
pub struct Rules {
    pub service: Arc<str>,
    /// The operation whose own steps it stands in; empty for the service's.
    pub scope: Arc<str>,
    pub collecting: Collecting,
    pub to: Targets,
}

pub struct Collector {
    /// The layer's directory holds the collector.
    layer: Weak<Layer>,
    /// Names it in the store.
    pub(crate) name: String,
    pub(crate) rules: Rules,
    /// With `until`, queues hand it one piece at a time, on all nodes together. A last piece that overtook another
    /// would have its aggregate sent without that one.
    turn: Option<Arc<Line>>,
}

/// The service and the scope in a collector's name. A service's name has no space.
pub(crate) fn owner(collector: &str) -> (&str, &str) {
    collector.split_once(' ').unwrap_or((collector, ""))
}

impl Collector {
    /// The bus then opens a store.
    pub fn new(layer: &Arc<Layer>, rules: Rules, keeper: &Keeper) -> Arc<Self> {
        layer.want_store();
        let name = format!("{} {}", rules.service, rules.scope);
        let turn = rules.collecting.until.is_some().then(|| {
            let (key, unpublished) = (format!("aggregate {name}"), IntGauge::new("turn", "turn").expect("it is valid"));
            let line = Line::kept(keeper, &key, NonZeroUsize::MIN, &LineOptions::default(), unpublished);
            let (shares, shared) = (layer.shares.clone(), line.clone());
            keeper.at_swap(move || shares.add(&key, &shared));
            line
        });
        Arc::new(Self { layer: Arc::downgrade(layer), name, rules, turn })
    }

    /// The line for queues that lead to `endpoint`, if that is this collector and it has one.
    pub(crate) fn turn_at(&self, endpoint: &Endpoint) -> Option<Arc<Line>> {
        self.turn.clone().filter(|_| std::ptr::addr_eq(self, Arc::as_ptr(&endpoint.channel)))
    }

    fn piece(&self, message: &Message, layer: &Layer, call: &Call<'_>) -> Result<Piece, Failure> {
        let Collecting { key, until, timeout, most_bytes, .. } = &self.rules.collecting;
        let text = key.as_ref().map_or(Ok(String::new()), |key| key.text(message))?;
        let text = text.trim_matches(WHITESPACE);
        if let Some(key) = key.as_ref().filter(|_| text.is_empty()) {
            let reason = format!("the request needs a value at {}, by which it is collected", key.shown());
            return Err(Failure::new(Code::MissingKey, reason));
        }
        let (hash, timeout, limits) = (self.hash(text, message)?, timeout.as_millis() as i64, &message.bounds().limits);
        let marks = marks(&hash, message, call)?.into_iter().map(|hash| Mark { hash, until: now() + timeout + DAY });
        Ok(Piece {
            collector: self.name.clone(),
            hash,
            label: shown_key(text, message),
            caller: message.context.caller.as_deref().unwrap_or("").to_owned(),
            marks: marks.collect(),
            wanted: self.wanted(message)?,
            is_last: until.as_ref().map_or(Ok(false), |until| until.holds(message))?,
            timeout,
            largest: (count(limits.split_parts), count(limits.message.0)),
            most_bytes: count(*most_bytes),
            body: layer.encode(message),
        })
    }

    /// `None` if the piece does not say.
    fn wanted(&self, message: &Message) -> Result<Option<i64>, Failure> {
        let Some(count) = &self.rules.collecting.count else { return Ok(None) };
        let unfit =
            || Failure::new(Code::MissingKey, format!("the request needs a whole number from 1 at {}", count.shown()));
        match count.text(message)?.trim_matches(WHITESPACE) {
            "" => Ok(None),
            text => text.parse().ok().filter(|count| *count >= 1).map(Some).ok_or_else(unfit),
        }
    }

    /// An aggregate leaves under its first piece's credentials, so only pieces with the very same may join it.
    fn hash(&self, key: &str, message: &Message) -> Result<[u8; 16], Failure> {
        let context = &message.context;
        let [caller, query] = [&context.caller, &context.query].map(|text| text.as_deref().unwrap_or(""));
        let mut digest = Digest::of(&[&self.name, context.operation_name().unwrap_or(""), caller, query, key]);
        // A nonce differs with each message of a sender.
        let names_sender = |name: &http::HeaderName| is_credential(name) && !name.as_str().contains("nonce");
        let mut headers: Vec<_> = message.headers.iter().filter(|(name, _)| names_sender(name)).collect();
        headers.sort_by_key(|(name, _)| name.as_str());
        for (name, value) in headers {
            digest.add(b'h', name);
            digest.add(b'v', value);
        }
        sender::add(message, self.rules.collecting.merge.as_ref(), &mut digest)?;
        context.proof.signer.iter().filter(|_| context.caller.is_none()).for_each(|signer| digest.add(b's', signer));
        Ok(digest.finish())
    }
}

/// What a repeat of this piece would have too: its place in the store, and the id that its sender gave it.
fn marks(aggregate: &[u8; 16], message: &Message, call: &Call<'_>) -> Result<Vec<[u8; 16]>, Failure> {
    let (context, mut names) = (&message.context, Vec::new());
    if let Some((request, position)) = call.stored {
        let part = context.id.split_once('#').map_or("", |(_, part)| part);
        names.push(Digest::of(&["stored", &request.to_string(), &position.to_string(), part]));
    }
    if !context.id_is_generated {
        // The parts that another bus has split share their wsa:MessageID.
        let mut digest = Digest::of(&["named", &context.id]);
        message.headers.get_all(&IDEMPOTENCY_KEY).iter().for_each(|given| digest.add(b'i', given));
        digest.add(b'c', content(message.envelope()?).to_le_bytes());
        names.push(digest);
    }
    names.iter_mut().for_each(|digest| digest.add(b'a', aggregate));
    Ok(names.into_iter().map(Digest::finish).collect())
}

#[async_trait]
impl Destination for Collector {
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let layer = self.layer.upgrade().ok_or_else(|| Failure::new(Code::StoreUnavailable, "the bus is stopping"))?;
        message.refuse_connection_auth("requests are collected")?;
        join::check(&message, self.rules.collecting.merge.as_ref())?;
        let piece = self.piece(&message, &layer, call)?;
        match layer.store().collect(piece).await.map_err(not_stored)? {
            Collected::Waiting => {}
            Collected::Complete => layer.completed.notify_one(),
            Collected::Duplicate => layer.meters.count_duplicate(&message.context),
            Collected::TooLarge => {
                let reason = "with this piece, its aggregate would be larger than a message may be";
                return Err(Failure::new(Code::TooLarge, reason));
            }
            Collected::NoRoom => {
                return Err(Failure::new(Code::QueueFull, "too much waits to be aggregated; nothing was accepted"));
            }
        }
        Ok(Outcome::Accepted(None))
    }

    fn hands_over(&self, _: &Context) -> bool {
        true
    }
}
