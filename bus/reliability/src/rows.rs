//! What is stored for a request: a row for each part and destination, with its priority and its place in the order.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use wsmb_pipeline::{Code, Delivery, Failure, Message, Prepared};
use wsmb_store::{Key, NewMessage, NewRequest, Order, QueueName, Sequence};
use wsmb_xml::WHITESPACE;

use crate::Reliable;
use crate::dedupe::Digest;
use crate::follow_up::{CALLBACK, REPORT};
use crate::outcome::Caller;
use crate::placement::is_intake;
use crate::placement::relay::Relay;
use crate::record::Origin;

/// An order key is stored and shown up to this length. All of it counts.
const SHOWN_KEY: usize = 200;

impl Reliable {
    pub(crate) fn new_request(
        &self,
        prepared: &Prepared,
        key: Option<Key>,
        caller: &Caller<'_>,
    ) -> Result<NewRequest, Failure> {
        let (context, way, queue) = (caller.context, caller.way, &self.policy.queue);
        let mut origin = Origin::new(context);
        (origin.split, origin.reply_to, origin.fault_to) = (prepared.split, way.reply_to.clone(), way.fault_to.clone());
        origin.answer_to.clone_from(&way.answer_to);
        origin.link = Relay::of(caller.call, context).map(|relay| relay.link.clone());
        origin.responded = prepared.deliveries.first().is_some_and(|only| is_intake(&only.endpoint.id));
        let wants = [
            (way.calls_back() || way.answer_to.is_some(), CALLBACK),
            (prepared.split && !queue.report.is_empty(), REPORT),
        ];
        let messages = prepared.deliveries.iter().map(|delivery| self.new_message(delivery, way.queued));
        Ok(NewRequest {
            key,
            wants: wants.into_iter().filter_map(|(wanted, bit)| wanted.then_some(bit)).sum(),
            capacity: if way.queued { queue.capacity } else { Default::default() },
            ..origin.request(self.policy.retention, messages.collect::<Result<_, _>>()?)
        })
    }

    fn new_message(&self, delivery: &Delivery, queued: bool) -> Result<NewMessage, Failure> {
        let (message, context) = (&delivery.message, &delivery.message.context);
        let service = context.service.clone().unwrap_or_default();
        let is_at_door = is_intake(&delivery.endpoint.id);
        let priority = self.policy.queue.priority.as_ref().map_or(Ok(context.priority), |own| own.priority(message));
        Ok(NewMessage {
            order: if is_at_door { self.order_at_door(delivery, &service)? } else { self.order(delivery, &service)? },
            queue: QueueName { service, operation: self.scope.clone(), destination: delivery.endpoint.id.clone() },
            name: context.id.to_string(),
            operation: context.operation_name().unwrap_or("").to_owned(),
            body: self.layer.encode(message),
            // What it reads may be there only after the steps.
            priority: if is_at_door { priority.unwrap_or(context.priority) } else { priority? },
            expires_at: context.expires_at,
            direct: !queued,
        })
    }

    pub(crate) fn order(
        &self,
        Delivery { message, endpoint, copies }: &Delivery,
        service: &str,
    ) -> Result<Option<Order>, Failure> {
        let Some(order) = &self.policy.order else { return Ok(None) };
        let key = order.key.as_ref().map_or(Ok(String::new()), |key| key.text(message))?;
        let key = key.trim_matches(WHITESPACE);
        if let Some(wanted) = order.key.as_ref().filter(|_| key.is_empty()) {
            return Err(Failure::new(
                Code::MissingKey,
                format!("the request needs a value at {}, by which it is kept in order", wanted.shown()),
            ));
        }
        let sequence = order.sequence.as_ref().map(|sequence| {
            let number = sequence
                .text(message)?
                .trim_matches(WHITESPACE)
                .parse()
                .ok()
                .filter(|number| (0..i64::MAX).contains(number));
            let unfit =
                || Failure::new(Code::BadSequence, format!("the request needs a whole number at {}", sequence.shown()));
            let (first, skip_gap_after, forget_after) = (order.first, order.skip_gap_after, order.forget_after);
            Ok::<_, Failure>(Sequence { number: number.ok_or_else(unfit)?, first, skip_gap_after, forget_after })
        });
        let mut route = copies
            .iter()
            .map(|target| Ok(&*target.endpoint(message.context.port)?.id))
            .collect::<Result<Vec<_>, Failure>>()?;
        route.sort_unstable();
        // Masked values are not learnt until a step or a destination is about to get the message.
        let secrets = message.context.secrets.as_ref().filter(|_| !key.is_empty());
        secrets.inspect(|secrets| self.layer.lookout.masks().learn(message, secrets));
        Ok(Some(Order {
            key: shown_key(key, message),
            lane: Digest::of(&[service, key]).number(),
            route: Digest::of(&route).number(),
            track: Digest::of(&[&route[..], &[&endpoint.id]].concat()).number().max(i64::MIN + 1),
            sequence: sequence.transpose()?,
        }))
    }
}

/// What operators know an order key by. One that holds a masked value gets an alias that tells nothing about it, and
/// that is the same for as long as the bus runs.
pub(crate) fn shown_key(key: &str, message: &Message) -> String {
    static ALIASES: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let secrets = message.context.secrets.as_ref().filter(|_| !key.is_empty());
    match secrets.is_some_and(|secrets| secrets.show_in(key)) {
        true => format!("masked-{:012x}", ALIASES.hash_one(key) >> 16),
        false => key[..key.floor_char_boundary(SHOWN_KEY)].to_owned(),
    }
}
