//! The offers that can fit one question, best first.
//!
//! A pick looks only at the front. What it finds there unfit for now is set aside, and what has got worse is moved
//! back. What has got better is noticed at the next review, which comes so rarely that it takes about a hundredth of
//! the time: before nearly every pick among a few offers, and seven times a second among 10,000.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use wsmb_pipeline::guard::Permit;

use super::Judge;
use crate::pool::Choose;
use crate::trade::offer::{Offer, next_turn};

const REVIEW_PER_OFFER: Duration = Duration::from_micros(15);
/// An offer that lost by its measurements gets no traffic to better them. So one pick in this many pays for
/// forgetting those of one offer, which is then tried like a new one.
const PICKS_PER_TRIAL: usize = 10;
/// Measurements are not forgotten while they are younger.
const STALE: Duration = Duration::from_secs(2);
/// `$latency` grows while an offer hangs, so two could overtake each other for ever.
const MOST_MOVES: usize = 64;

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
    pub permit: Option<Permit>,
}

pub(super) struct Ranking {
    order: BTreeMap<Rank, Arc<Offer>>,
    /// Unfit until the next review.
    aside: Vec<Arc<Offer>>,
    reviewed: Instant,
    /// Picks that have not paid for a trial yet.
    picks: usize,
    /// For `random`, each offer draws a time of arrival. This is the time of the last that arrived.
    clock: f64,
}

impl Ranking {
    pub fn new() -> Self {
        Self { order: BTreeMap::new(), aside: Vec::new(), reviewed: Instant::now(), picks: 0, clock: 0.0 }
    }

    pub fn len(&self) -> usize {
        self.order.len() + self.aside.len()
    }

    pub fn add(&mut self, offer: Arc<Offer>, judge: &Judge<'_>) {
        let may_pass = || judge.question.inquiry.test_is_measured || judge.passes(&offer);
        if !offer.is_gone() && judge.is_exported(&offer) && judge.is_found(&offer) && may_pass() {
            self.place(offer, judge);
        }
    }

    fn place(&mut self, offer: Arc<Offer>, judge: &Judge<'_>) {
        let score = match judge.question.inquiry.choose {
            Choose::Random => self.clock - (1.0 - fastrand::f64()).ln(),
            _ => judge.score(&offer),
        };
        self.order.insert(Rank::of(&offer, score), offer);
    }

    pub fn pick(&mut self, judge: &Judge<'_>, tried: &[Arc<Offer>]) -> Option<Pick> {
        self.picks += 1;
        if self.reviewed.elapsed() >= REVIEW_PER_OFFER * self.len() as u32 {
            self.review(judge);
        }
        let (rank, pick) = self.first(judge, tried, true).or_else(|| {
            self.picks = self.picks.max(PICKS_PER_TRIAL);
            self.review(judge);
            self.first(judge, tried, true).or_else(|| {
                self.review(judge);
                self.first(judge, tried, false)
            })
        })?;
        self.clock = rank.0;
        pick.offer.live.turn.store(next_turn(), Relaxed);
        match judge.question.inquiry.choose {
            Choose::Best => drop(self.order.insert(Rank::of(&pick.offer, rank.0), pick.offer.clone())),
            _ => self.place(pick.offer.clone(), judge),
        }
        Some(pick)
    }

    /// Takes the first that fits now out of the order.
    fn first(&mut self, judge: &Judge<'_>, tried: &[Arc<Offer>], needs_room: bool) -> Option<(Rank, Pick)> {
        let (inquiry, mut moves) = (judge.question.inquiry, 0);
        while let Some((mut rank, offer)) = self.order.pop_first() {
            if offer.is_gone() {
                continue;
            }
            let fits = offer.is_leased(judge.now)
                && offer.is_healthy()
                && !tried.iter().any(|own| Arc::ptr_eq(&own.live, &offer.live))
                && (!inquiry.test_is_measured || judge.passes(&offer));
            if fits && inquiry.score_is_measured {
                rank.0 = judge.score(&offer);
                if moves < MOST_MOVES && self.order.first_key_value().is_some_and(|(next, _)| *next < rank) {
                    moves += 1;
                    self.order.insert(rank, offer);
                    continue;
                }
            }
            let permit = || offer.line().map_or(Some(Permit::default()), |line| line.try_enter());
            match fits.then(permit) {
                // Another request may just have been made the breaker's probe.
                Some(permit) if (permit.is_some() || !needs_room) && offer.live.breaker.probe() => {
                    return Some((rank, Pick { offer, permit }));
                }
                _ => self.aside.push(offer),
            }
        }
        None
    }

    fn review(&mut self, judge: &Judge<'_>) {
        let (inquiry, mut offers) = (judge.question.inquiry, take(&mut self.aside));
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
        offers.into_iter().for_each(|offer| self.place(offer, judge));
        self.reviewed = Instant::now();
    }
}
