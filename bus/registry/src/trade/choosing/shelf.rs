//! The offers that serve one type, and the rankings that recent questions have made of them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use wsmb_pipeline::{Failure, lock, now};
use wsmb_xml::xpath::Sweep;

use super::ranking::{FEW, Filter, Ranking};
use super::{Judge, Pick, Question};
use crate::trade::offer::Offer;

/// A ranking that has missed more new offers than this is made afresh.
const REMEMBERED: usize = 1024;
const MOST_RANKINGS: usize = 4096;
/// In all rankings of a shelf together.
const MOST_ENTRIES: usize = 1 << 20;

#[derive(Default)]
pub struct Shelf(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    offers: HashMap<Arc<str>, Arc<Offer>>,
    /// How many have ever been put here, and the last of them.
    arrivals: usize,
    newest: VecDeque<Arc<Offer>>,
    rankings: HashMap<blake3::Hash, Arc<Mutex<Follower>>>,
    /// About how many the rankings hold.
    entries: usize,
}

/// A ranking, and how many of the shelf's arrivals it has seen.
type Follower = Option<(Ranking, usize)>;

impl Shelf {
    pub fn put(&self, offer: &Arc<Offer>) {
        let mut stock = lock(&self.0);
        stock.offers.insert(offer.name.clone(), offer.clone());
        stock.arrivals += 1;
        if stock.newest.len() == REMEMBERED {
            stock.newest.pop_front();
        }
        stock.newest.push_back(offer.clone());
    }

    /// Rankings let go of it once they see that it has ended.
    pub fn remove(&self, offer: &Arc<Offer>) {
        let mut stock = lock(&self.0);
        if stock.offers.get(&offer.name).is_some_and(|own| Arc::ptr_eq(own, offer)) {
            stock.offers.remove(&offer.name);
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Offer>> {
        lock(&self.0).offers.get(name).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Offer>> {
        lock(&self.0).offers.values().cloned().collect()
    }

    /// Whether it has any offers, and whether one of them exports an operation.
    pub fn has(&self, operation: Option<&str>) -> [bool; 2] {
        let (stock, now) = (lock(&self.0), now());
        let leased = || stock.offers.values().filter(|offer| offer.is_leased(now));
        [leased().next().is_some(), leased().any(|offer| offer.terms.exports(operation))]
    }

    pub fn len(&self) -> usize {
        lock(&self.0).offers.len()
    }

    pub async fn pick(&self, question: Question<'_>, tried: &[Arc<Offer>]) -> Result<Option<Pick>, Failure> {
        let inquiry = question.inquiry;
        let pick = |judge: &Judge<'_>| {
            // Messages can differ without end, and each would cost a ranking. Often one of the first few offers fits.
            let varies = inquiry.test.as_ref().is_some_and(Sweep::reads_message) && !inquiry.test_is_measured;
            let key = judge.key(Filter::Tested);
            let glance = || self.pick_from(Filter::Untested, judge.key(Filter::Untested), judge, tried);
            let glanced = (varies && lock(&self.0).is_worth_a_glance(&key)).then(glance);
            glanced.flatten().or_else(|| self.pick_from(Filter::Tested, key, judge, tried))
        };
        inquiry.over(|| self.len(), || question.judging(pick)).await
    }

    fn pick_from(&self, filter: Filter, key: blake3::Hash, judge: &Judge<'_>, tried: &[Arc<Offer>]) -> Option<Pick> {
        let follower = lock(&self.0).follower(key);
        let (mut follower, mut retries) = (lock(&follower), 8);
        loop {
            let (ranking, seen) = self.bring_up_to_date(&mut follower, filter, judge);
            match (ranking.pick(judge, tried), *seen) {
                _ if judge.is_late() => break follower.take().and(None),
                // An offer that was changed during the pick has ended, and its successor is not ranked yet.
                (None, seen) if seen < lock(&self.0).arrivals && retries > 0 => retries -= 1,
                (pick, _) => break pick,
            }
        }
    }

    fn bring_up_to_date<'f>(
        &self,
        follower: &'f mut Follower,
        filter: Filter,
        judge: &Judge<'_>,
    ) -> &'f mut (Ranking, usize) {
        let (is_all, news, arrivals) = lock(&self.0).news(follower.as_ref());
        follower.take_if(|_| is_all);
        let known = follower.get_or_insert_with(|| (Ranking::new(filter), 0));
        known.1 = arrivals;
        if !news.is_empty() {
            let before = known.0.len();
            news.into_iter().for_each(|offer| known.0.add(offer, judge));
            lock(&self.0).entries += known.0.len() - before;
        }
        known
    }
}

impl Stock {
    /// A question that keeps coming gets its own ranking in the end, at a cost of one offer for each message.
    fn is_worth_a_glance(&self, key: &blake3::Hash) -> bool {
        self.offers.len() > FEW && !self.rankings.contains_key(key) && fastrand::usize(..self.offers.len()) > 0
    }

    fn follower(&mut self, key: blake3::Hash) -> Arc<Mutex<Follower>> {
        if let Some(known) = self.rankings.get(&key) {
            return known.clone();
        }
        if self.rankings.len() >= MOST_RANKINGS || self.entries >= MOST_ENTRIES {
            (self.rankings, self.entries) = Default::default();
        }
        self.rankings.entry(key).or_default().clone()
    }

    /// What a ranking has to add; or all offers, if it is new, far behind, or full of those that have ended.
    fn news(&self, follower: Option<&(Ranking, usize)>) -> (bool, Vec<Arc<Offer>>, usize) {
        let tidy = follower.filter(|(ranking, _)| ranking.len() <= 2 * self.offers.len() + 16);
        match tidy.and_then(|(_, seen)| self.newest.len().checked_sub(self.arrivals - seen)) {
            Some(start) => (false, self.newest.range(start..).cloned().collect(), self.arrivals),
            None => (true, self.offers.values().cloned().collect(), self.arrivals),
        }
    }
}
