//! What a procedure asks of the trader: to choose ahead of time, to reserve, and to say which offer did a task.
//!
//! It travels in variables, since those are stored with a message. No expression or caller can name these.

use std::time::Duration;

use http::{HeaderMap, Method};
use serde_json::{Value, json};
use wsmb_pipeline::options::Span;
use wsmb_pipeline::{Failure, Message};
use wsmb_xml::xpath::Scalar;

use super::Trader;
use super::api::Request;
use super::binding::Binding;
use super::trader::{RESERVATION, Wish};

const OFFER: &str = "(offer)";
const AVOID: &str = "(avoid)";
const SERVED_BY: &str = "(served by)";
/// So many offers are asked for a reservation.
const MOST_ASKED: usize = 8;

/// The offers that a task may go to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Assignment<'a> {
    pub offer: Option<&'a str>,
    pub reservation: Option<&'a str>,
    pub avoid: &'a [String],
}

impl Assignment<'_> {
    pub fn write(self, request: &mut Message) {
        let mut set = |name: &str, text: String| request.context.set_variable(&name.into(), Scalar::Text(text));
        self.offer.into_iter().for_each(|offer| set(OFFER, offer.to_owned()));
        // No offer's name has a space.
        set(AVOID, self.avoid.join(" "));
        request.headers.extend(self.reservation.and_then(|id| id.parse().ok()).map(|id| (RESERVATION.clone(), id)));
    }

    /// The offer that gave the reply to a request with an assignment.
    pub fn served_by(reply: &Message) -> Option<String> {
        reply.context.variables.iter().find(|(name, _)| **name == *SERVED_BY).map(|(_, offer)| offer.to_string())
    }
}

/// The one offer that will do, and those that will not. A trader further on is not bound by them.
pub(super) fn take(request: &mut Message) -> (Option<String>, Option<Vec<String>>) {
    let variables = &mut request.context.variables;
    let [offer, avoid] = [OFFER, AVOID]
        .map(|wanted| variables.extract_if(.., |(name, _)| **name == *wanted).next().map(|(_, own)| own.to_string()));
    (offer, avoid.map(|names| names.split_whitespace().map(str::to_owned).collect()))
}

pub(super) fn note_offer(reply: &mut Message, offer: &str) {
    reply.context.set_variable(&SERVED_BY.into(), Scalar::Text(offer.to_owned()));
}

impl Trader {
    /// The name of the offer that `message` would go to now. Nothing is sent.
    pub async fn choose(&self, message: &Message, avoid: &[String]) -> Result<String, Failure> {
        let market = self.registry.trading(&self.federation, &self.kind).await?;
        let wish = Wish { avoid: Some(avoid.to_vec()), ..self.wish(&mut message.clone())? };
        let offer = Binding::new(&self.registry, &market, &self.kind, &wish).foresee(message).await?;
        Ok(offer.name.to_string())
    }

    /// Reserves a slot from now on: at `only`, or else at the best offer for `message` that has one free. Gives the
    /// offer and the reservation's id, or why there is none.
    pub async fn reserve(
        &self,
        message: &Message,
        only: Option<&str>,
        length: Duration,
    ) -> Result<(String, String), String> {
        let (mut asked, mut refusal) = (Vec::new(), None);
        while asked.len() < if only.is_some() { 1 } else { MOST_ASKED } {
            let offer = match only {
                Some(offer) => offer.to_owned(),
                None => self.choose(message, &asked).await.map_err(|failure| refusal.unwrap_or(failure.reason))?,
            };
            let wanted = json!({ "type": self.kind, "offer": offer, "for": Span(length) });
            let answer = self.ask(Method::POST, "reservations", wanted.to_string()).await;
            match answer["id"].as_str() {
                Some(id) => return Ok((offer, id.to_owned())),
                None => refusal = answer["error"].as_str().map(str::to_owned),
            }
            asked.push(offer);
        }
        Err(refusal.unwrap_or_default())
    }

    /// One that cannot be released now ends by itself.
    pub async fn release(&self, reservation: &str) {
        self.ask(Method::DELETE, &format!("reservations/{reservation}"), String::new()).await;
    }

    async fn ask(&self, method: Method, resource: &str, body: String) -> Value {
        let path = match &*self.federation {
            "" => resource.to_owned(),
            federation => format!("federations/{federation}/{resource}"),
        };
        let request =
            Request { method: &method, path: &path, query: "", headers: &HeaderMap::new(), body: &body.into() };
        serde_json::from_slice(&self.registry.answer(request).await.body).unwrap_or_default()
    }
}
