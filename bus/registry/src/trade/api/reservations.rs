//! Reserving capacity, and giving it back.

use std::num::NonZeroUsize;
use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_pipeline::now;
use wsmb_pipeline::options::Span;

use super::{Refusal, Visit, conflict, missing, time};
use crate::trade::Inquiry;
use crate::trade::choosing::Question;
use crate::trade::records::{Reserved, Sort};
use crate::trade::reservation::peak;

const MOST_PER_OFFER: usize = 1000;
const MOST_PER_MEMBER: usize = 1000;
const MOST_SLOTS: usize = 1000;
const FURTHEST: i64 = 366 * 24 * 3600 * 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "where")]
    test: Option<String>,
    by: Option<String>,
    offer: Option<String>,
    operation: Option<String>,
    slots: Option<NonZeroUsize>,
    /// A time, or how long until then.
    from: Option<String>,
    #[serde(rename = "for")]
    length: Span,
}

fn described(offer: &str, Reserved { id, member, slots, from, until, .. }: &Reserved) -> Value {
    json!({ "id": id, "offer": offer, "member": member, "slots": slots, "from": time(*from), "until": time(*until) })
}

fn start(text: &str) -> Result<i64, String> {
    let at =
        || humantime::parse_rfc3339_weak(text).ok()?.duration_since(UNIX_EPOCH).ok().map(|at| at.as_millis() as i64);
    let after = || Span::try_from(text.to_owned()).ok().map(|span| now() + span.0.as_millis() as i64);
    let expected = "`from` is a time in UTC within a year, as in YYYY-MM-DDT08:00:00Z, or a delay such as 10m";
    at().or_else(after).filter(|at| *at < now() + FURTHEST).ok_or_else(|| expected.to_owned())
}

impl Visit<'_> {
    pub(super) fn reservations(&self) -> Value {
        let mut all: Vec<_> = self.market.state().book.0.values().cloned().collect();
        all.retain(|entry| self.has_a_say(&entry.reserved) && now() < entry.reserved.until);
        all.sort_by_key(|entry| entry.reserved.from);
        json!({ "reservations": all.iter().map(|entry| described(&entry.offer, &entry.reserved)).collect::<Vec<_>>() })
    }

    /// Whoever made a reservation, and whoever's offer it is of.
    fn has_a_say(&self, reserved: &Reserved) -> bool {
        self.owns(reserved.member.as_deref()) || self.owns(reserved.owner.as_deref())
    }

    /// At the first offer, or the best, that fits and has the slots free for all of the time.
    pub(super) async fn reserve(&self) -> Result<Value, Refusal> {
        let wanted: Wanted = self.request.json()?;
        let (stand, longest) = (self.market.stand(&wanted.kind)?, self.market.rules.bounds.lease);
        let from = wanted.from.as_deref().map_or(Ok(now()), start)?;
        let (until, slots) = (from + wanted.length.0.as_millis() as i64, wanted.slots.unwrap_or(NonZeroUsize::MIN));
        if wanted.length.0 > longest.0 || until <= now() || slots.get() > MOST_SLOTS {
            return Err(format!(
                "a reservation has at most {MOST_SLOTS} slots for at most {longest}, and ends in the future"
            )
            .into());
        }
        let is_own = |own: &Reserved| self.member.is_some() && own.member.as_deref() == self.member;
        if self.market.state().book.0.values().filter(|entry| is_own(&entry.reserved)).count() >= MOST_PER_MEMBER {
            return Err(conflict(format!("a member can have at most {MOST_PER_MEMBER} reservations")));
        }
        let inquiry = Inquiry::of_caller(&stand.kind, wanted.test.as_deref(), None, wanted.by.as_deref())?;
        let question = Question { operation: wanted.operation.as_deref(), ..Question::new(&stand.kind, &inquiry) };
        let weigh = || {
            question.judging(|judge| {
                let named = stand
                    .own
                    .all()
                    .into_iter()
                    .filter(|own| wanted.offer.as_ref().is_none_or(|name| *name == *own.name));
                let fitting = named.filter(|own| {
                    own.is_leased(judge.now) && own.is_healthy() && judge.is_exported(own) && judge.passes(own)
                });
                fitting.filter_map(|own| Some((judge.score(&own), own.terms.capacity?, own))).collect()
            })
        };
        let mut offers: Vec<_> = inquiry.over(|| stand.own.len(), weigh).await?;
        offers.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.2.since.cmp(&b.2.since)));
        let id = uuid::Uuid::new_v4().simple().to_string();
        let reserved = Reserved { id, member: self.member.map(str::to_owned), owner: None, slots, from, until };
        let made = self.change(|records| {
            let free = offers.iter().find_map(|(_, capacity, offer)| {
                let (mut all, _) = records.get::<Vec<Reserved>>(Sort::Reservations, &offer.name).unwrap_or_default();
                all.retain(|own| now() < own.until);
                all.push(Reserved { owner: offer.terms.member.clone(), ..reserved.clone() });
                let mut counted = all.clone();
                counted.retain(|own| self.market.honours(own, &offer.terms));
                let fits = all.len() <= MOST_PER_OFFER && peak(&counted, from, until) <= capacity.get();
                // No member shuts the others out of what is not its own.
                counted.retain(|own| own.member.is_some() && own.member != own.owner);
                (fits && peak(&counted, from, until) <= capacity.get().div_ceil(2)).then_some((offer, all))
            });
            let (offer, all) = free.ok_or_else(|| match offers.len() {
                0 => conflict("no healthy offer that has a `capacity` fits"),
                _ => conflict(format!("no offer that fits has {slots} of its capacity free for that time; of another's offer, members get half")),
            })?;
            let last = all.iter().map(|own| own.until).max().unwrap_or(until);
            Ok((vec![records.put(Sort::Reservations, &offer.name, &all, last)], described(&offer.name, &reserved)))
        });
        made.await
    }

    pub(super) async fn release(&self, id: &str) -> Result<Value, Refusal> {
        let entry = self.market.state().book.0.get(id).cloned().filter(|own| self.has_a_say(&own.reserved));
        let offer = entry.ok_or_else(|| missing("there is no such reservation"))?.offer;
        let released = self.change(|records| {
            let (mut all, until) = records.get::<Vec<Reserved>>(Sort::Reservations, &offer).unwrap_or_default();
            all.retain(|own| own.id != id);
            Ok((vec![records.put(Sort::Reservations, &offer, &all, until)], json!({ "released": id })))
        });
        released.await
    }
}
