//! The offers and members of one federation, or the offers outside all: its rules, with the records applied.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use prometheus::{Gauge, IntCounter};
use wsmb_pipeline::{Code, Failure, lock, now};

use super::choosing::Shelf;
use super::linking::Feed;
use super::offer::{Offer, Way};
use super::records::{Exported, Sort, Standing, View};
use super::reservation::Book;
use super::semantic::Knowledge;
use super::{Rules, Terms, Type};
use crate::Meters;

pub(super) struct Market {
    pub rules: Rules,
    /// By type.
    pub stands: HashMap<Arc<str>, Stand>,
    pub knowledge: Knowledge,
    pub loops: IntCounter,
    /// The places in `rules.offers`.
    listed: HashMap<Arc<str>, usize>,
    state: Mutex<State>,
}

/// Where one type is traded.
pub(super) struct Stand {
    pub kind: Arc<Type>,
    pub own: Shelf,
    pub linked: Arc<Shelf>,
    /// What fills `linked`.
    pub feeds: Vec<Arc<Feed>>,
    /// Local, linked and failed.
    pub bindings: [IntCounter; 3],
    pub offers: Gauge,
}

pub(super) const RESULTS: [&str; 3] = ["local", "linked", "failed"];

#[derive(Default)]
pub(super) struct State {
    pub offers: BTreeMap<Arc<str>, Arc<Offer>>,
    pub members: HashSet<String>,
    /// How many offers each member has, by where they are. The operator's member is `None`.
    pub grounds: BTreeMap<(String, Option<String>), usize>,
    pub counts: BTreeMap<Option<String>, usize>,
    pub book: Book,
}

impl Market {
    /// `former` is the same market under the last configuration.
    pub fn new(rules: Rules, records: View<'_>, former: Option<&Self>, meters: &Meters) -> Self {
        let stand = |kind: &Arc<Type>| {
            let (linked, labels) = (Arc::new(Shelf::default()), [&*rules.name, &*kind.name]);
            let links = rules.links.iter().filter(|link| link.types.contains(&*kind.name));
            Stand {
                kind: kind.clone(),
                own: Shelf::default(),
                feeds: links.map(|link| Arc::new(Feed::new(link, kind, &linked))).collect(),
                linked,
                bindings: RESULTS.map(|result| meters.bindings.with_label_values(&[labels[0], labels[1], result])),
                offers: meters.offers.with_label_values(&labels),
            }
        };
        let market = Self {
            stands: rules.types.iter().map(|(name, kind)| (name.clone(), stand(kind))).collect(),
            knowledge: Knowledge::default(),
            loops: meters.loops.with_label_values(&[&*rules.name]),
            listed: rules.offers.iter().enumerate().map(|(index, listed)| (listed.name.clone(), index)).collect(),
            state: Mutex::default(),
            rules,
        };
        market.rules.links.iter().for_each(|link| link.up.set(1.0));
        market.stands.values().for_each(|stand| stand.offers.set(0.0));
        let members = market.rules.admits.iter().filter(|name| market.standing(name, records) == Standing::Member);
        market.state().members = members.cloned().collect();
        let listed = market.rules.offers.iter().map(|listed| &*listed.name);
        for name in listed.chain(records.names(Sort::Offer).map(|(name, _)| name)) {
            let former = former.and_then(|former| former.offer(name));
            market.renew(name, records, former);
        }
        market.state().book = former.map(|former| former.state().book.clone()).unwrap_or_default();
        market
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn offer(&self, name: &str) -> Option<Arc<Offer>> {
        self.state().offers.get(name).filter(|offer| offer.is_leased(now())).cloned()
    }

    pub fn is_listed(&self, name: &str) -> bool {
        self.listed.contains_key(name)
    }

    pub fn stand(&self, kind: &str) -> Result<&Stand, String> {
        self.rules.kind(kind).map(|kind| &self.stands[&kind.name])
    }

    pub fn is_member(&self, caller: &str) -> bool {
        self.state().members.contains(caller)
    }

    pub fn stranger(&self) -> Failure {
        Failure::new(Code::Forbidden, format!("this caller is no member of the federation {}", self.rules.name))
    }

    /// For one who may be a member.
    pub fn standing(&self, caller: &str, records: View<'_>) -> Standing {
        let usual = if self.rules.founders.contains(caller) { Standing::Member } else { Standing::Outside };
        records.get(Sort::Member, caller).map_or(usual, |(standing, _)| standing)
    }

    /// Follows a change to one record.
    pub fn follow(&self, sort: Sort, name: &str, records: View<'_>) {
        match sort {
            Sort::Offer => self.renew(name, records, self.offer(name)),
            Sort::Member => {
                let is_member = self.rules.admits.contains(name) && self.standing(name, records) == Standing::Member;
                let has_changed = match is_member {
                    true => self.state().members.insert(name.to_owned()),
                    false => self.state().members.remove(name),
                };
                if has_changed {
                    for offer in self.offers_of(name) {
                        self.renew(&offer, records, self.offer(&offer));
                    }
                    self.knowledge.note_change();
                }
            }
            Sort::Reservations => self.state().book.note(name, records),
            Sort::Statements => self.knowledge.note_change(),
            Sort::Query => self.knowledge.forget(name),
        }
    }

    /// The names of a member's offers: those in force, and those of the configuration.
    fn offers_of(&self, member: &str) -> BTreeSet<Arc<str>> {
        let (is_theirs, state) = (|terms: &Terms| terms.member.as_deref() == Some(member), self.state());
        let listed = self.rules.offers.iter().filter(|own| is_theirs(&own.terms)).map(|own| &own.name);
        listed.chain(state.offers.values().filter(|own| is_theirs(&own.terms)).map(|own| &own.name)).cloned().collect()
    }

    /// Puts the offer of this name in force as it now stands, or ends it.
    fn renew(&self, name: &str, records: View<'_>, former: Option<Arc<Offer>>) {
        let listed = self.listed.get(name).map(|index| (&self.rules.offers[*index], *index as i64));
        let wanted = match listed {
            Some((listed, since)) => Some((Exported { terms: listed.terms.clone(), since }, i64::MAX)),
            None => records.get(Sort::Offer, name),
        };
        let wanted = wanted.filter(|(own, _)| own.terms.member.as_ref().is_none_or(|member| self.is_member(member)));
        let Some((Exported { mut terms, since }, until)) = wanted else { return self.replace(name, None) };
        if let Some(same) = self.offer(name).filter(|known| known.terms == terms && known.since == since) {
            return same.until.store(until, Relaxed);
        }
        let built = self.rules.check(&mut terms).and_then(|kind| {
            let endpoint = listed.and_then(|(listed, _)| listed.endpoint.clone());
            let way =
                endpoint.map_or_else(|| self.rules.way(name, &terms, listed.is_some()), |own| Ok(Way::Endpoint(own)));
            let offer = Offer::new(name.into(), kind, terms, way?, since, former.as_deref());
            offer.until.store(until, Relaxed);
            offer.cap(&self.rules);
            Ok(Arc::new(offer))
        });
        if let Err(cause) = &built {
            let federation = &*self.rules.name;
            tracing::warn!(federation, offer = name, cause, "an offer does not fit the configuration, and is not used");
        }
        self.replace(name, built.ok());
    }

    fn replace(&self, name: &str, new: Option<Arc<Offer>>) {
        let mut state = self.state();
        let old = match &new {
            Some(offer) => state.offers.insert(offer.name.clone(), offer.clone()),
            None => state.offers.remove(name),
        };
        let stands = |offer: &Offer| offer.kind.lineage().filter_map(|own| self.stands.get(own)).collect::<Vec<_>>();
        // The new one comes first, so that no message finds neither.
        if let Some(offer) = &new {
            stands(offer).iter().for_each(|stand| stand.own.put(offer));
            state.count(offer, 1);
        }
        if let Some(offer) = &old {
            offer.end();
            stands(offer).iter().for_each(|stand| stand.own.remove(offer));
            state.count(offer, -1);
        }
        for stand in new.iter().chain(&old).flat_map(|offer| stands(offer)) {
            stand.offers.set(stand.own.len() as f64);
        }
        match (old, new) {
            (None, None) => {}
            (Some(old), Some(new))
                if (&old.terms.kind, &old.terms.operations) == (&new.terms.kind, &new.terms.operations) =>
            {
                self.knowledge.note_new_values()
            }
            _ => self.knowledge.note_change(),
        }
    }
}

impl State {
    fn count(&mut self, offer: &Offer, change: isize) {
        fn add<K: Ord + Clone>(counts: &mut BTreeMap<K, usize>, key: K, change: isize) {
            match counts.get(&key).unwrap_or(&0).saturating_add_signed(change) {
                0 => counts.remove(&key),
                count => counts.insert(key, count),
            };
        }
        add(&mut self.counts, offer.terms.member.clone(), change);
        for ground in offer.way.grounds() {
            add(&mut self.grounds, (ground, offer.terms.member.clone()), change);
        }
    }

    /// Whether an offer of anyone but `member` is at, above or below a ground.
    pub fn is_anothers(&self, ground: &str, member: &str) -> bool {
        let from = |start: &str| self.grounds.range((start.to_owned(), None)..).map(|(key, _)| key);
        let above = ground.match_indices('/').map(|(end, _)| &ground[..=end]);
        let above = above.flat_map(|start| from(start).take_while(move |(own, _)| own == start));
        let below = from(ground).take_while(|(own, _)| own.starts_with(ground));
        above.chain(below).any(|(_, owner)| owner.as_deref() != Some(member))
    }
}
