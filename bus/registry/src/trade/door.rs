//! `/federations/F/TYPE`: the one way to a federation's offers, so that its steps see all its traffic.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::COOKIE;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use wsmb_pipeline::options::{Span, nearest};
use wsmb_pipeline::{Call, Code, Destination, Failure, Gate, Message, Outcome, RateLimit};

use super::binding::Binding;
use super::trader::{Wish, take_reservation};
use super::{Inquiry, Market, Registry, SESSION_LEASE, Type};
use crate::pool::Choose;

const PARAMETERS: [&str; 9] = ["where", "choose", "by", "session", "lease", "reservation", "lookup", "offer", "via"];

/// The `to` of a federation's service for one type.
pub struct Door {
    pub registry: Arc<Registry>,
    pub federation: Arc<str>,
    pub kind: Arc<str>,
}

/// A wish from within the bus, and the federation that it is meant for.
#[derive(Clone)]
struct Errand(Arc<str>, Wish);

impl Market {
    /// Sends a message in through the door, for a trader or a bridge.
    pub(super) async fn enter(
        &self,
        registry: &Registry,
        kind: &str,
        wish: Wish,
        mut message: Message,
        call: &Call<'_>,
    ) -> Result<Outcome, Failure> {
        // One that has proved no caller yet does so at the door.
        if !registry.confirms(|| message.context.caller.as_ref().is_none_or(|caller| self.is_member(caller))).await {
            return Err(self.stranger());
        }
        message.extensions.insert(Errand(self.rules.name.clone(), wish));
        self.rules.doors[kind].send(message, call).await
    }
}

#[async_trait]
impl Destination for Door {
    async fn send(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let market = self.registry.trading(&self.federation, &self.kind).await?;
        // It is the bus's own, and no offer's business.
        let query = message.context.query.take();
        let mut wish = match message.extensions.remove::<Errand>() {
            Some(Errand(federation, wish)) if federation == self.federation => wish,
            _ => {
                let (kind, longest) = (&market.stands[&self.kind].kind, market.rules.bounds.lease);
                let wish = read_wish(kind, query.as_deref().unwrap_or(""), longest);
                let wish = wish.map_err(|reason| Failure::new(Code::BadInquiry, reason).because("a bad inquiry"))?;
                Wish { reservation: take_reservation(&mut message).or(wish.reservation.clone()), ..wish }
            }
        };
        // A client sends one offer's cookies to whichever serves this URL next, and that can be another member's.
        if wish.session.is_none() && wish.offer.is_none() && wish.reservation.is_none() {
            message.headers.remove(COOKIE);
        }
        self.registry.pass(&market, &mut wish.via)?;
        let (caller, binding) =
            (message.context.caller.clone(), Binding::new(&self.registry, &market, &self.kind, &wish));
        match caller.as_deref() {
            Some(member) if market.is_member(member) => binding.send(message, call).await,
            Some(bus) if let Some(share) = market.rules.shares.get(bus) => binding.share(share, message, call).await,
            _ => Err(market.stranger()),
        }
    }
}

fn read_wish(kind: &Type, query: &str, longest: Span) -> Result<Wish, String> {
    let (mut given, mut with) = (PARAMETERS.map(|_| None), Vec::new());
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        match (PARAMETERS.iter().position(|own| *own == name), name.strip_prefix("with.")) {
            (Some(index), _) if given[index].is_some() => return Err(format!("`{name}` is given twice")),
            (Some(index), _) => given[index] = Some(value.into_owned()),
            (None, Some(column)) => with.push((column.to_owned(), value.into_owned())),
            (None, None) => return Err(format!("unknown parameter `{name:.100}`; {}", nearest(&name, PARAMETERS))),
        }
    }
    let [test, choose, by, session, lease, reservation, lookup, offer, via] = given;
    let choose = choose.map(|word| Choose::deserialize(word.into_deserializer()));
    let choose = choose.transpose().map_err(|error: serde::de::value::Error| format!("`choose`: {error}"))?;
    let lease = lease.map(Span::try_from).transpose().map_err(|cause| format!("`lease`: {cause}"))?;
    if lookup.is_none() && !with.is_empty() {
        return Err("`with.` needs a `lookup`".into());
    }
    let lease = lease.map_or(SESSION_LEASE, |span| span.0).min(longest.0);
    Ok(Wish {
        inquiry: Arc::new(Inquiry::of_caller(kind, test.as_deref(), choose, by.as_deref())?),
        session: session.filter(|key| !key.is_empty()).map(|key| (key, lease)),
        reservation,
        lookup: lookup.map(|query| (query, with)),
        offer,
        avoid: None,
        via: via.iter().flat_map(|all| all.split(',')).map(str::to_owned).collect(),
        timeout: None,
    })
}

/// Recognises callers as the bus does, and lets in only a federation's members and the buses that it shares a type with.
pub struct MembersOnly {
    pub callers: Arc<dyn Gate>,
    pub door: Door,
}

#[async_trait]
impl Gate for MembersOnly {
    async fn identify(&self, request: Message, call: &Call<'_>) -> Result<Message, Failure> {
        let request = self.callers.identify(request, call).await?;
        let market = self.door.registry.open(&self.door.federation).await?;
        let shares =
            |market: &Market, bus: &str| market.rules.shares.get(bus).is_some_and(|share| share.has(&self.door.kind));
        match (request.context.caller.as_deref(), market) {
            (None, _) | (_, None) => Err(self.challenge()),
            (Some(caller), Some(market)) => {
                match self.door.registry.confirms(|| market.is_member(caller) || shares(&market, caller)).await {
                    true => Ok(request),
                    false => Err(market.stranger().because(format!("{caller} is no member"))),
                }
            }
        }
    }

    fn limit_of(&self, caller: &str) -> Option<&RateLimit> {
        self.callers.limit_of(caller)
    }

    fn challenge(&self) -> Failure {
        self.callers.challenge()
    }

    fn without_credentials(&self, request: Message) -> Message {
        self.callers.without_credentials(request)
    }

    fn stamped(&self, reply: Message) -> Message {
        self.callers.stamped(reply)
    }

    fn hides_contract(&self) -> bool {
        true
    }
}
