//! Capacity that is set aside for a time. A reservation takes slots from what its offer has for all, and has a line for them.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::AbortHandle;
use wsmb_pipeline::guard::Line;
use wsmb_pipeline::{Call, Code, Failure, Message, now, time_until};

use super::binding::{Binding, Bound};
use super::capacity::{Capacity, line};
use super::market::State;
use super::records::{Reserved, Sort, View};
use super::{Market, Terms};

/// A market's reservations, by their ids.
#[derive(Clone, Default)]
pub(super) struct Book(pub HashMap<String, Entry>);

#[derive(Clone)]
pub(super) struct Entry {
    pub offer: String,
    pub reserved: Reserved,
    hold: Option<Arc<Hold>>,
}

struct Hold {
    /// The offer's.
    from: Arc<Capacity>,
    own: Arc<Line>,
    task: AbortHandle,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Book {
    /// Follows a change to one offer's reservations.
    pub fn note(&mut self, offer: &str, records: View<'_>) {
        let all: Vec<Reserved> = records.get(Sort::Reservations, offer).map(|(all, _)| all).unwrap_or_default();
        self.0.retain(|_, entry| entry.offer != offer || all.contains(&entry.reserved));
        for reserved in all {
            self.0.entry(reserved.id.clone()).or_insert(Entry { offer: offer.to_owned(), reserved, hold: None });
        }
    }
}

impl Entry {
    /// Where its messages wait for the offer.
    pub fn line(&self) -> Option<Arc<Line>> {
        self.hold.as_ref().map(|hold| hold.own.clone())
    }
}

impl Market {
    /// Whether a reservation is one of this offer, by someone who is still a member.
    pub fn honours(&self, reserved: &Reserved, offer: &Terms) -> bool {
        self.state().honours(reserved, offer)
    }

    /// Gives each reservation a hold on its offer as that now is, and drops those that are over.
    pub fn hold_reservations(&self) {
        let (state, now) = (&mut *self.state(), now());
        state.book.0.retain(|_, entry| now < entry.reserved.until);
        let mut book = std::mem::take(&mut state.book);
        for entry in book.0.values_mut() {
            let offer = state.offers.get(&*entry.offer).filter(|offer| state.honours(&entry.reserved, &offer.terms));
            let capacity = offer.and_then(|offer| offer.capacity());
            if capacity.map(Arc::as_ptr) != entry.hold.as_ref().map(|hold| Arc::as_ptr(&hold.from)) {
                entry.hold = capacity.map(|capacity| Arc::new(Hold::new(capacity.clone(), &entry.reserved)));
            }
        }
        state.book = book;
    }
}

impl Binding<'_> {
    pub async fn reserved(&self, id: &str, message: Message, call: &Call<'_>) -> Result<Bound, Failure> {
        let (refusal, now) = (|reason: &str| Failure::new(Code::BadReservation, reason), now());
        let entry = self.market.state().book.0.get(id).cloned().filter(|entry| {
            now < entry.reserved.until
                && entry.reserved.member.as_deref().is_none_or(|own| Some(own) == message.context.caller.as_deref())
        });
        let entry = entry.ok_or_else(|| refusal("there is no such reservation, or it is over"))?;
        if now < entry.reserved.from {
            return Err(refusal("the reservation has not begun"));
        }
        let offer = self
            .market
            .offer(&entry.offer)
            .filter(|offer| offer.terms.member == entry.reserved.owner)
            .ok_or_else(|| self.no_offer("the reserved offer has ended"))?;
        if !offer.kind.is_a(&self.stand.kind.name) {
            return Err(refusal("the reservation is for another type"));
        }
        let permit = match entry.line().zip(offer.capacity()) {
            Some((own, capacity)) => Some(self.wait(capacity, Some(&own), &offer, &message).await?),
            None => None,
        };
        self.only(offer, permit, message, None, call).await
    }
}

impl State {
    fn honours(&self, reserved: &Reserved, offer: &Terms) -> bool {
        reserved.owner == offer.member && reserved.member.as_ref().is_none_or(|member| self.members.contains(member))
    }
}

impl Hold {
    fn new(from: Arc<Capacity>, reserved: &Reserved) -> Self {
        let (Reserved { id, from: start, until, .. }, own) = (reserved.clone(), line(reserved.slots));
        let (capacity, places) = (from.clone(), own.clone());
        let reserve = move || capacity.reserve(&id, &places);
        // One that has begun is in force before it is confirmed.
        let taken = (start <= now()).then(&reserve);
        let task = tokio::spawn(async move {
            tokio::time::sleep(time_until(start)).await;
            let _taken = taken.unwrap_or_else(reserve);
            tokio::time::sleep(time_until(until)).await;
        });
        Self { from, own, task: task.abort_handle() }
    }
}

/// The most slots that are reserved at any one moment between two times.
pub(super) fn peak(all: &[Reserved], from: i64, until: i64) -> usize {
    let within = all.iter().filter(|own| own.from < until && from < own.until);
    let mut changes: Vec<(i64, i64)> =
        within.flat_map(|own| [(own.from, own.slots.get() as i64), (own.until, -(own.slots.get() as i64))]).collect();
    changes.sort_unstable();
    let levels = changes.iter().scan(0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.max().unwrap_or(0) as usize
}
