//! Taking a message into a queue or a topic: one transaction for all its copies.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use async_trait::async_trait;
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, is_credential};
use wsmb_pipeline::mask::{blocks_with_credentials, header_credentials};
use wsmb_pipeline::{Call, Context, Destination, Endpoint, Failure, Message, Outcome, now};
use wsmb_store::{Acceptance, Key, NewMessage, NewRequest, Order};
use wsmb_xml::{Edits, Node};

use super::selector::give_way;
use super::{Filter, Holder, Subscriber, Way, handout};
use crate::accept::refused;
use crate::dedupe::Digest;
use crate::layer::not_stored;
use crate::policy::DAY;
use crate::record::Origin;

#[async_trait]
impl Destination for Holder {
    fn members(&self) -> Vec<Arc<Endpoint>> {
        let pushed = |subscriber: &Arc<Subscriber>| match &subscriber.way {
            Way::Push(endpoint, _) => Some(endpoint.clone()),
            Way::Pull | Way::Barred => None,
        };
        self.fixed.iter().filter_map(pushed).collect()
    }

    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        call.expect_work(message.payload().bytes.len()).await;
        let public = for_others(message.clone())?;
        let subscribers = self.who_wants(&message, &public).await?;
        if subscribers.is_empty() {
            return Ok(Outcome::Accepted(None));
        }
        let key = call.stored.map(|stored| self.key(stored, &message.context));
        if subscribers.iter().any(|subscriber| matches!(subscriber.way, Way::Pull)) {
            handout::check(public.envelope()?)?;
        }
        drop(message);
        let message = public;
        let (context, body) = (&message.context, self.layer.encode(&message));
        let copies = subscribers.iter().map(|subscriber| NewMessage {
            queue: subscriber.queue.clone(),
            name: context.id.to_string(),
            operation: context.operation_name().unwrap_or("").to_owned(),
            body: body.clone(),
            priority: context.priority,
            expires_at: context.expires_at.into_iter().chain(self.ttl.map(|ttl| now() + ttl)).min(),
            order: subscriber.order(),
            direct: false,
        });
        let request = Origin::new(context).request(self.policy.retention, copies.collect());
        let request = NewRequest { key, capacity: self.policy.queue.capacity, ..request };
        match self.layer.store().accept(request).await.map_err(not_stored)? {
            Acceptance::New(_, entries) => {
                for (subscriber, entry) in subscribers.iter().zip(entries) {
                    match subscriber.way {
                        Way::Pull => subscriber.announce(),
                        _ => self.layer.wake(entry.queue, &subscriber.queue),
                    }
                }
            }
            Acceptance::Duplicate(_) => {}
            Acceptance::Refused(refusal) => return Err(refused(refusal)),
        }
        Ok(Outcome::Accepted(None))
    }

    fn hands_over(&self, _: &Context) -> bool {
        true
    }
}

impl Holder {
    /// A caller's selector sees only `public`, which is what its subscription would get.
    async fn who_wants(&self, message: &Message, public: &Message) -> Result<Vec<Arc<Subscriber>>, Failure> {
        let leased = self.subscriptions().await?;
        let (mut wanting, mut since) = (Vec::new(), Instant::now());
        for subscriber in self.fixed.iter().chain(leased.iter().filter(|subscriber| subscriber.runs())) {
            let wants = match &subscriber.filter {
                Filter::Configured(test) => test.holds(message)?,
                // Too many messages are better than one too few.
                Filter::Requested(selector, is_too_slow) if !is_too_slow.load(Relaxed) => {
                    selector.holds(public)?.unwrap_or_else(|| {
                        is_too_slow.store(true, Relaxed);
                        let (topic, slot) = (&*self.name, &*subscriber.queue.destination);
                        tracing::warn!(topic, slot, "a subscription's selector is too slow, so it gets every message");
                        true
                    })
                }
                _ => true,
            };
            wanting.extend(wants.then(|| subscriber.clone()));
            give_way(&mut since).await;
        }
        Ok(wanting)
    }

    /// By it, an attempt that is made again adds nothing.
    fn key(&self, (request, position): (i64, i64), context: &Context) -> Key {
        let (stored, service) = (format!("{request} {position}"), context.service.as_deref().unwrap_or(""));
        let part = context.part.map_or("", |_| context.id.split_once('#').map_or("", |(_, part)| part));
        let hash = Digest::of(&[&self.name, &stored, service, part]).finish();
        Key { hash, fingerprint: [0; 16], until: now() + DAY, take_from: None, takes_over: false }
    }
}

impl Subscriber {
    fn order(&self) -> Option<Order> {
        (!matches!(self.way, Way::Pull)).then(|| Order {
            key: self.queue.destination.to_string(),
            lane: Digest::of(&[&self.queue.service, &self.queue.destination]).number(),
            route: 0,
            track: 0,
            sequence: None,
        })
    }
}

/// The message without what its sender told the bus alone: credentials, its URL's query, and variables.
fn for_others(mut message: Message) -> Result<Message, Failure> {
    let private = |name: &&http::HeaderName| is_credential(name) || name.as_str().starts_with("x-forwarded-");
    for name in message.headers.keys().filter(private).cloned().collect::<Vec<_>>() {
        message.headers.remove(name);
    }
    let Context {
        id,
        caller,
        version,
        addressed_to,
        service,
        operation,
        element,
        expires_at,
        priority,
        trace,
        secrets,
        ..
    } = std::mem::take(&mut message.context);
    if !message.headers.contains_key(&IDEMPOTENCY_KEY) {
        message.headers.extend(id.parse().map(|id| (IDEMPOTENCY_KEY.clone(), id)));
    }
    message.context = Context {
        id,
        caller,
        version,
        addressed_to,
        service,
        operation,
        element,
        expires_at,
        priority,
        trace,
        secrets,
        one_way: true,
        ..Context::default()
    };
    let (envelope, mut edits) = (message.envelope()?, Edits::default());
    if let Some(header) = envelope.header() {
        // A certificate is no secret, and a subscriber needs it to check a signature.
        let is_certificate = |node: &Node<'_>| node.attribute("ValueType").is_some_and(|kind| kind.contains("#X509"));
        let blocks = header_credentials(header)
            .filter(|secret| !is_certificate(secret) && !secret.text().is_empty())
            .filter_map(|secret| secret.ancestors_or_self().find(|node| node.parent() == Some(header)));
        let doomed: HashSet<_> =
            blocks.chain(blocks_with_credentials(&message, header)).map(|block| block.id().index()).collect();
        header.elements().filter(|block| doomed.contains(&block.id().index())).for_each(|block| edits.remove(block));
    }
    if edits.is_empty() { Ok(message) } else { message.recast(envelope.edited(edits)) }
}
