//! The offers that can fit one question, best first.
//!
//! A pick looks only at the front. What it finds there unfit for now is set aside, and what has got worse is moved
//! back. What has got better is noticed at the next review, which comes so rarely that it takes under a hundredth of
//! the time: before nearly every pick among a few offers, and once a second among 10,000.

use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Judge;
use crate::pool::Choose;
use crate::trade::capacity::Place;
use crate::trade::offer::{Offer, next_turn};

const REVIEW_PER_OFFER: Duration = Duration::from_micros(100);
/// An offer that lost by its measurements gets no traffic to better them. So one pick in this many pays for
/// forgetting those of one offer, which is then tried like a new one.
const PICKS_PER_TRIAL: usize = 10;
/// Measurements are not forgotten while they are younger.
const STALE: Duration = Duration::from_secs(2);
/// So many offers can be looked at for one message. It also ends the race of two that hang, whose `$latency` grows.
pub(super) const FEW: usize = 64;

/// A score, and among equals the turn in which the offer was last chosen. The last tells it from its former self.
#[derive(Clone, Copy)]
struct Rank(f64, u64, usize);

impl Rank {
    fn of(offer: &Arc<Offer>, score: f64) -> Self {
        Self(score, offer.live.turn.load(Relaxed), Arc::as_ptr(offer).addr())
    }
}

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0).then((self.1, self.2).cmp(&(other.1, other.2)))
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank {}

pub struct Pick {
    pub offer: Arc<Offer>,
    /// `None` if it is at its capacity, as all that fit are.
    pub permit: Option<Place>,
}

/// Whether a ranking holds only the offers for which `where` can hold, or serves messages that differ in that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filter {
    Tested,
    Untested,
}

pub(super) struct Ranking {
    filter: Filter,
    order: BTreeMap<Rank, Arc<Offer>>,
    /// Unfit until the next review.
    aside: Vec<Arc<Offer>>,
    /// Likewise, but only for being at their capacity.
    full: VecDeque<Arc<Offer>>,
    reviewed: Instant,
    /// Picks that have not paid for a trial yet.
    picks: usize,
    /// For `random`, each offer draws a time of arrival. This is the time of the last that arrived.
    clock: f64,
}

impl Ranking {
    pub fn new(filter: Filter) -> Self {
        let (order, aside, full) = Default::default();
        Self { filter, order, aside, full, reviewed: Instant::now(), picks: 0, clock: 0.0 }
    }

    pub fn len(&self) -> usize {
        self.order.len() + self.aside.len() + self.full.len()
    }

    pub fn add(&mut self, offer: Arc<Offer>, judge: &Judge<'_>) {
        let may_pass =
            || self.filter == Filter::Untested || judge.question.inquiry.test_is_measured || judge.passes(&offer);
        if !offer.is_gone() && judge.is_exported(&offer) && judge.is_found(&offer) && may_pass() {
            self.order.insert(Rank::of(&offer, self.score(&offer, judge)), offer);
        }
    }

    fn score(&self, offer: &Arc<Offer>, judge: &Judge<'_>) -> f64 {
        match judge.question.inquiry.choose {
            Choose::Random => self.clock - (1.0 - fastrand::f64()).ln(),
            _ => judge.score(offer),
        }
    }

    /// Puts back one that has had its turn, behind its equals.
    fn put_back(&mut self, Rank(score, _, id): Rank, offer: Arc<Offer>, judge: &Judge<'_>) -> u64 {
        self.clock = score;
        let score = if judge.question.inquiry.choose == Choose::Random { self.score(&offer, judge) } else { score };
        let turn = next_turn();
        self.order.insert(Rank(score, turn, id), offer);
        turn
    }

    pub fn pick(&mut self, judge: &Judge<'_>, tried: &[Arc<Offer>]) -> Option<Pick> {
        self.picks += 1;
        if self.reviewed.elapsed() >= REVIEW_PER_OFFER * self.len() as u32 {
            self.review(judge);
        }
        let mut pick = self.first(judge, tried);
        if pick.is_none() && self.filter == Filter::Tested {
            self.picks = self.picks.max(PICKS_PER_TRIAL);
            if self.len() <= FEW {
                self.review(judge);
            }
            pick = self.first(judge, tried).or_else(|| self.next_full(judge, tried));
        }
        pick
    }

    fn is_fit(offer: &Arc<Offer>, judge: &Judge<'_>) -> bool {
        offer.is_leased(judge.now)
            && offer.is_healthy()
            && (!judge.question.inquiry.test_is_measured || judge.passes(offer))
    }

    /// The first that fits now, and has room.
    fn first(&mut self, judge: &Judge<'_>, tried: &[Arc<Offer>]) -> Option<Pick> {
        let (mut skipped, mut pick, mut moves) = (Vec::new(), None, 0);
        while pick.is_none()
            && skipped.len() < FEW
            && let Some((mut rank, offer)) = self.order.pop_first()
        {
            if offer.is_gone() {
                continue;
            }
            if is_among(&offer, tried) || (self.filter == Filter::Untested && !judge.passes(&offer)) {
                skipped.push((rank, offer));
                continue;
            }
            if !Self::is_fit(&offer, judge) {
                self.aside.push(offer);
                continue;
            }
            if judge.question.inquiry.score_is_measured {
                rank.0 = judge.score(&offer);
                if moves < FEW && self.order.first_key_value().is_some_and(|(next, _)| *next < rank) {
                    moves += 1;
                    self.order.insert(rank, offer);
                    continue;
                }
            }
            match offer.capacity().map_or(Some(Place::default()), |own| own.try_enter()) {
                None => self.full.push_back(offer),
                // Another request may just have been made the breaker's probe.
                Some(_) if !offer.breaker.probe() => self.aside.push(offer),
                permit => pick = Some((rank, Pick { offer, permit })),
            }
        }
        skipped.into_iter().for_each(|(rank, offer)| _ = self.put_back(rank, offer, judge));
        let (rank, pick) = pick?;
        pick.offer.live.turn.store(self.put_back(rank, pick.offer.clone(), judge), Relaxed);
        Some(pick)
    }

    /// Those who have to wait are spread over all that are full.
    fn next_full(&mut self, judge: &Judge<'_>, tried: &[Arc<Offer>]) -> Option<Pick> {
        let waits = |own: &Arc<Offer>| {
            !own.is_gone() && !is_among(own, tried) && Self::is_fit(own, judge) && own.breaker.probe()
        };
        let offer = self.full.remove(self.full.iter().position(waits)?)?;
        self.full.push_back(offer.clone());
        offer.live.turn.store(next_turn(), Relaxed);
        Some(Pick { permit: offer.capacity().and_then(|own| own.try_enter()), offer })
    }

    fn review(&mut self, judge: &Judge<'_>) {
        let (inquiry, mut offers) = (judge.question.inquiry, take(&mut self.aside));
        offers.extend(self.full.drain(..));
        if inquiry.score_is_measured {
            offers.extend(take(&mut self.order).into_values());
        }
        offers.retain(|offer| !offer.is_gone());
        if (inquiry.score_is_measured || inquiry.test_is_measured) && self.picks >= PICKS_PER_TRIAL {
            let idle = offers.iter().filter_map(|offer| Some((offer.live.vitals.idle_for()?, offer)));
            let mut stale: Vec<_> = idle.filter(|(idle, _)| *idle >= STALE).collect();
            stale.sort_unstable_by_key(|(idle, _)| std::cmp::Reverse(*idle));
            stale.truncate(self.picks / PICKS_PER_TRIAL);
            stale.iter().for_each(|(_, offer)| offer.live.vitals.forget());
            // Trials are not saved up.
            self.picks = if stale.is_empty() { PICKS_PER_TRIAL } else { 0 };
        }
        let ranked: Vec<_> =
            offers.into_iter().map(|offer| (Rank::of(&offer, self.score(&offer, judge)), offer)).collect();
        // A new map is built in one go, which is much quicker.
        if self.order.is_empty() {
            self.order = ranked.into_iter().collect()
        } else {
            self.order.extend(ranked)
        }
        self.reviewed = Instant::now();
    }
}

fn is_among(offer: &Offer, others: &[Arc<Offer>]) -> bool {
    others.iter().any(|own| Arc::ptr_eq(&own.live, &offer.live))
}
