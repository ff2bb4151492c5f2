//! Binding one message to an offer, and sending it there.

use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use wsmb_pipeline::guard::{Health, Line};
use wsmb_pipeline::{Call, Code, Destination, Failure, Message, Outcome, Sent, now, time_until};

use super::capacity::{Capacity, Place};
use super::choosing::{Pick, Question};
use super::market::Stand;
use super::offer::{Offer, Way};
use super::semantic::Found;
use super::session::Tie;
use super::trader::Wish;
use super::{Market, Registry, assignment};
use crate::errors::is_error;
use crate::failover::{Failover, Sending, was_sent};

/// One message does not try every one of thousands of offers.
const MOST_ATTEMPTS: usize = 8;

pub(super) struct Binding<'b> {
    pub registry: &'b Registry,
    pub market: &'b Market,
    pub stand: &'b Stand,
    pub wish: &'b Wish,
}

/// What came of a message, and the last offer that it was given to.
pub(super) type Bound = (Sending, Option<Arc<Offer>>);

impl<'b> Binding<'b> {
    pub fn new(registry: &'b Registry, market: &'b Market, kind: &str, wish: &'b Wish) -> Self {
        Self { registry, market, stand: &market.stands[kind], wish }
    }

    pub async fn send(&self, message: Message, call: &Call<'_>) -> Sending {
        message.refuse_connection_auth("a request goes to a trader")?;
        let call = &call.detached();
        let spare = self.registry.version().map(|version| (version, message.spare()));
        let mut bound = self.bind(message, call).await;
        if let Some((version, message)) = spare.filter(|_| is_unknown(&bound))
            && self.registry.confirms(|| self.registry.version() > Some(version)).await
        {
            bound = Box::pin(self.bind(message, call)).await;
        }
        self.counted(bound)
    }

    async fn bind(&self, message: Message, call: &Call<'_>) -> Result<Bound, Failure> {
        match (&self.wish.reservation, &self.wish.offer) {
            (Some(id), _) => Box::pin(self.reserved(id, message, call)).await,
            (None, Some(name)) => Box::pin(self.named(name, message, call)).await,
            (None, None) => self.traded(message, call).await,
        }
    }

    pub fn counted(&self, bound: Result<Bound, Failure>) -> Sending {
        let (mut result, offer) = bound.unwrap_or_else(|failure| (Err(failure), None));
        if let (Ok(Outcome::Reply(reply)), Some(offer), Some(_)) = (&mut result, &offer, &self.wish.avoid) {
            assignment::note_offer(reply, &offer.name);
        }
        let offer = offer.filter(|_| was_sent(&result));
        offer.iter().for_each(|offer| _ = offer.live.bindings.fetch_add(1, Relaxed));
        self.stand.bindings[offer.map_or(2, |offer| usize::from(matches!(offer.way, Way::Link(_))))].inc();
        result
    }

    /// To the offer that the message prefers, and on to the next if that one does not take it.
    pub async fn chosen(
        &self,
        mut message: Message,
        mut tie: Option<&mut Tie<'_>>,
        call: &Call<'_>,
    ) -> Result<Bound, Failure> {
        let (found, mut tried) = self.field().await?;
        let (most, mut failover) = (tried.len() + MOST_ATTEMPTS, Failover::default());
        while tried.len() < most {
            let Pick { offer, permit } = match self.next(&message, found.as_deref(), &tried, tie.as_deref_mut()).await {
                Ok(Some(pick)) => pick,
                Ok(None) => break,
                Err(failure) => {
                    failover.refused(Err(failure));
                    break;
                }
            };
            let spare = message.spare();
            let result = self.attempt(&offer, permit, replace(&mut message, spare), tie.as_deref(), call).await;
            let is_idempotent = message.context.idempotent || offer.is_idempotent();
            let last = match result {
                // A bridge or a link that leads nowhere is like an instance that is down.
                Err(Failure { code: Code::Forbidden | Code::Loop, sent: Sent::No, .. }) => failover.refused(result),
                result => failover.after(result, &offer.name, is_idempotent),
            };
            if let Some(result) = last {
                return Ok((result, Some(offer)));
            }
            tried.push(offer);
        }
        Ok((failover.end().unwrap_or_else(|| Err(self.unserved(&message, call))), tried.pop()))
    }

    /// What the wish's query finds, and the offers that it rules out.
    async fn field(&self) -> Result<(Option<Arc<Found>>, Vec<Arc<Offer>>), Failure> {
        let found = match &self.wish.lookup {
            Some((query, with)) => Some(Box::pin(self.market.look_up(self.registry, query, with)).await?),
            None => None,
        };
        let mut avoided = Vec::new();
        for name in self.wish.avoid.iter().flatten() {
            avoided.extend(self.find(name).await?);
        }
        Ok((found, avoided))
    }

    /// The offer that a message would go to now.
    pub async fn foresee(&self, message: &Message) -> Result<Arc<Offer>, Failure> {
        let (found, avoided) = self.field().await?;
        let pick = self.next(message, found.as_deref(), &avoided, None).await?;
        let offer = pick.ok_or_else(|| self.no_offer("none that is healthy fits"))?.offer;
        // The choice may have used up the probe of its breaker, and sends nothing.
        offer.breaker.hasten();
        Ok(offer)
    }

    /// The next offer to try, with the session bound to it. Linked buses are asked only when none of this one fits.
    async fn next(
        &self,
        message: &Message,
        found: Option<&Found>,
        tried: &[Arc<Offer>],
        tie: Option<&mut Tie<'_>>,
    ) -> Result<Option<Pick>, Failure> {
        let (Stand { kind, own, linked, feeds, .. }, operation) = (self.stand, self.operation(message));
        let question = Question { kind, inquiry: &self.wish.inquiry, message: Some(message), operation, found };
        let mut pick = own.pick(question, tried).await?;
        // Theirs are in no graph of ours, so no query finds them.
        if pick.is_none() && !feeds.is_empty() && found.is_none() {
            pick = Box::pin(self.among_linked(|| linked.pick(question, tried))).await?;
        }
        if let Some((pick, tie)) = pick.as_ref().zip(tie)
            && !Box::pin(tie.bind(pick.offer.identity())).await?
        {
            return Err(self.no_offer("another node has just bound the session"));
        }
        Ok(pick)
    }

    /// The operation that an offer has to export. Outside federations that matters only to those of linked buses.
    fn operation<'m>(&self, message: &'m Message) -> Option<&'m str> {
        message
            .context
            .operation
            .as_deref()
            .filter(|_| self.market.rules.is_federation() || !self.stand.feeds.is_empty())
    }

    /// An offer by its name. `None` once it has ended.
    pub async fn find(&self, name: &str) -> Result<Option<Arc<Offer>>, Failure> {
        match name.split_once('/') {
            Some((link, _)) => Box::pin(self.find_linked(link, name)).await,
            None => Ok(self.stand.own.get(name).filter(|offer| offer.is_leased(now()))),
        }
    }

    async fn named(&self, name: &str, message: Message, call: &Call<'_>) -> Result<Bound, Failure> {
        let offer = self.find(name).await?.ok_or_else(|| self.no_offer("there is none of that name"))?;
        self.only(offer, None, message, None, call).await
    }

    /// To an offer that has no substitute.
    pub async fn only(
        &self,
        offer: Arc<Offer>,
        permit: Option<Place>,
        message: Message,
        tie: Option<&Tie<'_>>,
        call: &Call<'_>,
    ) -> Result<Bound, Failure> {
        if self.market.rules.is_federation() && !offer.terms.exports(self.operation(&message)) {
            return Err(not_exported(&message));
        }
        if offer.terms.healthy == Some(false) || !offer.breaker.probe() {
            return Err(Failure::circuit_open(format!("the offer {} is not healthy", offer.name)));
        }
        Ok((self.attempt(&offer, permit, message, tie, call).await, Some(offer)))
    }

    async fn attempt(
        &self,
        offer: &Offer,
        permit: Option<Place>,
        message: Message,
        tie: Option<&Tie<'_>>,
        call: &Call<'_>,
    ) -> Sending {
        let flight = offer.live.vitals.begin();
        let _permit = match (permit, offer.capacity()) {
            (None, Some(capacity)) => Some(Box::pin(self.wait(capacity, None, offer, &message)).await?),
            (permit, _) => permit,
        };
        let result = match &offer.way {
            Way::Dialled { address, channel, url } => {
                let message = message.readdressed(url.as_str())?;
                address.endpoint.send(message, &call.dialling(&**channel, self.wish.timeout)).await
            }
            Way::Endpoint(endpoint) => endpoint.send(message, call).await,
            Way::Bridge(federation) => Box::pin(self.cross(federation, offer, message, tie, call)).await,
            Way::Link(link) => Box::pin(link.forward(&self.stand.kind, offer, &self.wish.via, message, call)).await,
        };
        Health::of(&result, call.stored.is_some()).inspect(|health| offer.breaker.record(*health));
        flight.end(is_error(&result));
        result.map_err(|failure| {
            let cause = format!("offer {}: {}", offer.name, failure.for_log());
            failure.because(cause)
        })
    }

    pub async fn wait(
        &self,
        capacity: &Capacity,
        reserved: Option<&Arc<Line>>,
        offer: &Offer,
        message: &Message,
    ) -> Result<Place, Failure> {
        let time_left = message.context.expires_at.map(time_until);
        let patience = self.wish.timeout.unwrap_or(capacity.patience()).min(time_left.unwrap_or(Duration::MAX));
        let full = || Failure::busy().because(format!("the offer {} stays at its capacity", offer.name));
        capacity.enter(reserved, message.context.priority, patience).await.ok_or_else(full)
    }

    /// Into another federation, as the member that is in both.
    async fn cross(
        &self,
        federation: &str,
        bridge: &Offer,
        mut message: Message,
        tie: Option<&Tie<'_>>,
        call: &Call<'_>,
    ) -> Sending {
        let other = self.registry.trading(federation, &bridge.kind.name).await?;
        let member = bridge.terms.member.as_deref().filter(|member| other.is_member(member));
        let member = member.ok_or_else(|| self.no_offer("the member that bridges it has left the other federation"))?;
        message.context.caller = Some(member.into());
        // Callers share the member's name over there, so their keys must not meet.
        let session = tie.zip(self.wish.session.as_ref()).map(|(tie, (_, lease))| (tie.name(), *lease));
        let wish = Wish { session, via: self.wish.via.clone(), timeout: self.wish.timeout, ..Wish::default() };
        other.enter(self.registry, &bridge.kind.name, wish, message, call).await
    }

    pub fn no_offer(&self, why: &str) -> Failure {
        Failure::new(
            Code::NoOffer,
            format!("no offer of {} can take the request: {why}; nothing was sent", self.stand.kind.name),
        )
    }

    fn unserved(&self, message: &Message, call: &Call<'_>) -> Failure {
        let [own, linked] = [&self.stand.own, &*self.stand.linked].map(|shelf| shelf.has(self.operation(message)));
        match (own[0] || linked[0], own[1] || linked[1]) {
            (false, _) => self.no_offer("there is none"),
            // A stored message waits, since the offer that did export it may only be away.
            (true, false) if self.market.rules.is_federation() && call.stored.is_none() => not_exported(message),
            _ => self.no_offer("none that is healthy fits"),
        }
    }
}

impl Offer {
    fn is_idempotent(&self) -> bool {
        match &self.way {
            Way::Dialled { address, .. } => address.endpoint.idempotent,
            Way::Endpoint(endpoint) => endpoint.idempotent,
            Way::Link(link) => link.endpoint.idempotent,
            Way::Bridge(_) => false,
        }
    }
}

/// Whether a message was given to no offer, for want of something that another node may just have added.
fn is_unknown(bound: &Result<Bound, Failure>) -> bool {
    let (Err(failure) | Ok((Err(failure), None))) = bound else { return false };
    matches!(failure.code, Code::NoOffer | Code::BadReservation | Code::BadInquiry | Code::Forbidden)
}

pub(super) fn not_exported(message: &Message) -> Failure {
    let reason = format!("the operation {} is not exported to this federation", message.context.operation_label());
    Failure::new(Code::Forbidden, reason)
}
