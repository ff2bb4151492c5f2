//! What a federation lets a linked bus see and call.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;
use wsmb_pipeline::{Call, Code, Failure, Message, Outcome, now};

use super::link::{Answer, Shared};
use super::{Asking, Link};
use crate::trade::binding::{Binding, Bound, not_exported};
use crate::trade::choosing::Question;
use crate::trade::market::Stand;
use crate::trade::offer::{Offer, Way};
use crate::trade::{Inquiry, Market, Registry, Terms};

pub struct Share {
    /// By type, the test for the offers that are shared.
    pub types: Vec<(Arc<str>, Inquiry)>,
    /// `None` for all that an offer exports.
    pub operations: Option<BTreeSet<String>>,
    /// The offers of this bus's own links are shared too.
    pub onward: bool,
}

impl Share {
    pub(in crate::trade) fn has(&self, kind: &str) -> bool {
        self.types.iter().any(|(name, _)| **name == *kind)
    }

    fn inquiry(&self, stand: &Stand) -> Option<&Inquiry> {
        self.types.iter().find(|(name, _)| *name == stand.kind.name).map(|(_, inquiry)| inquiry)
    }

    fn among(&self, stand: &Stand, mut offers: Vec<Arc<Offer>>) -> Result<Vec<Arc<Offer>>, Failure> {
        let Some(inquiry) = self.inquiry(stand) else { return Ok(Vec::new()) };
        Question::new(&stand.kind, inquiry)
            .judging(|judge| offers.retain(|own| own.is_leased(judge.now) && judge.passes(own)))?;
        Ok(offers)
    }

    fn onward<'m>(&self, market: &'m Market, stand: &Stand) -> impl Iterator<Item = &'m Arc<Link>> {
        let is_shared = self.onward && self.has(&stand.kind.name);
        market.rules.links.iter().filter(move |link| is_shared && link.types.contains(&*stand.kind.name))
    }

    /// Answers a linked bus that asks for the offers of a type.
    pub(in crate::trade) async fn answer(
        &self,
        registry: &Registry,
        market: &Market,
        kind: &str,
        asking: Asking,
    ) -> Result<Answer, Failure> {
        let mut via = asking.via.split(',').map(str::to_owned).collect();
        // A question that has come round has been answered already.
        let (Ok(stand), Ok(())) = (market.stand(kind), registry.pass(market, &mut via)) else {
            return Ok(Answer { offers: Vec::new() });
        };
        let mut own = self.among(stand, stand.own.all())?;
        own.sort_unstable_by_key(|offer| offer.since);
        let shared = |offer: &Arc<Offer>| {
            let Terms { member, operations, properties, .. } = offer.terms.clone();
            let owner = blake3::hash(member.unwrap_or_default().as_bytes()).to_hex()[..16].to_owned();
            Shared { name: offer.name.to_string(), owner, healthy: offer.is_healthy(), operations, properties }
        };
        let mut offers: Vec<Shared> = own.iter().map(shared).collect();
        // Some of the time is kept for the way back.
        let onward = Asking { hops: asking.hops.saturating_sub(1), within: asking.within / 4 * 3, via: via.join(",") };
        let links = self.onward(market, stand).filter(|_| onward.hops > 0);
        offers.extend(join_all(links.map(|link| link.ask(kind, onward.clone()))).await.into_iter().flatten().flatten());
        if let Some(allowed) = &self.operations {
            offers
                .iter_mut()
                .flat_map(|own| &mut own.operations)
                .for_each(|all| all.retain(|own| allowed.contains(own)));
        }
        Ok(Answer { offers })
    }
}

impl Binding<'_> {
    /// Serves a linked bus, which names the offer that it has chosen.
    pub(in crate::trade) async fn share(
        &self,
        share: &Share,
        message: Message,
        call: &Call<'_>,
    ) -> Result<Outcome, Failure> {
        self.counted(self.shared(share, message, &call.detached()).await)
    }

    async fn shared(&self, share: &Share, message: Message, call: &Call<'_>) -> Result<Bound, Failure> {
        let unnamed =
            || Failure::new(Code::Forbidden, "a linked bus is no member, and can call only the `offer` that it names");
        let name = self.wish.offer.as_deref().ok_or_else(unnamed)?;
        if share.operations.as_ref().is_some_and(|all| !all.contains(message.context.operation_label())) {
            return Err(not_exported(&message));
        }
        let offer = match name.split_once('/') {
            None => {
                self.registry.confirms(|| self.stand.own.get(name).is_some()).await;
                share.among(self.stand, self.stand.own.get(name).into_iter().collect())?.pop()
            }
            Some((first, rest)) => {
                let leads_there = |link: &&Arc<Link>| *link.name == *first && rest.split('/').count() <= link.hops;
                share.onward(self.market, self.stand).find(leads_there).map(|link| {
                    let way = Way::Link(link.clone());
                    Arc::new(Offer::new(name.into(), self.stand.kind.clone(), Terms::default(), way, now(), None))
                })
            }
        };
        self.only(offer.ok_or_else(|| self.no_offer("none of that name is shared"))?, None, message, None, call).await
    }
}
