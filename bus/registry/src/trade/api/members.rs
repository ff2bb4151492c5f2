//! Joining and leaving a federation.

use serde_json::{Value, json};

use super::{Refusal, Visit, forbidden, missing};
use crate::trade::records::{Exported, Reserved, Sort, Standing, author};

impl Visit<'_> {
    /// A member sees only its fellows.
    pub(super) fn members(&self) -> Value {
        let records = self.registry.records();
        let all = self
            .market
            .rules
            .admits
            .iter()
            .map(|name| (name, self.market.standing(name, records.of(&self.market.rules.name))));
        let shown = all.filter(|(_, standing)| self.member.is_none() || *standing == Standing::Member);
        json!({ "members": shown.map(|(name, state)| json!({ "name": name, "state": state })).collect::<Vec<_>>() })
    }

    /// One that goes takes along its offers, reservations, statements and queries.
    pub(super) async fn seat(&self, name: &str, joins: bool) -> Result<Value, Refusal> {
        let unknown = || missing(format!("`{name:.100}` is not in the federation's `members` or `admits`"));
        let standing = match (joins, self.member) {
            (true, _) => Standing::Member,
            (false, Some(_)) => Standing::Outside,
            (false, None) => Standing::Expelled,
        };
        let changed = self.registry.change(&self.market, |records| {
            if self.member.is_some() && self.market.standing(name, records) == Standing::Expelled {
                return Err(forbidden("this caller has been expelled; only the operator can admit it again"));
            }
            let (mut changes, is_known) = (Vec::new(), self.market.rules.admits.contains(name));
            let seated = |changes| {
                ([changes, vec![records.put(Sort::Member, name, &standing, i64::MAX), records.fence()]].concat(), ())
            };
            if joins {
                return is_known.then(|| seated(changes)).ok_or_else(unknown);
            }
            // Those that the configuration does not allow now are stored too.
            let is_theirs = |(own, _): (Exported, _)| own.terms.member.as_deref() == Some(name);
            let stored =
                records.names(Sort::Offer).filter(|(own, _)| records.get(Sort::Offer, own).is_some_and(is_theirs));
            changes.extend(stored.map(|(offer, _)| records.remove(Sort::Offer, offer)));
            for sort in [Sort::Statements, Sort::Query] {
                let own = records.names(sort).filter(|(own, _)| author(own) == Some(name));
                changes.extend(own.map(|(own, _)| records.remove(sort, own)));
            }
            for (offer, _) in records.names(Sort::Reservations) {
                let (all, until) = records.get::<Vec<Reserved>>(Sort::Reservations, offer).unwrap_or_default();
                let stays =
                    |own: &&Reserved| ![&own.member, &own.owner].iter().any(|party| party.as_deref() == Some(name));
                let left: Vec<_> = all.iter().filter(stays).collect();
                changes.extend((left.len() < all.len()).then(|| records.put(Sort::Reservations, offer, &left, until)));
            }
            // One that the configuration no longer has can have left things behind.
            (is_known || !changes.is_empty()).then(|| seated(changes)).ok_or_else(unknown)
        });
        changed.await.map(|()| json!({ "name": name, "state": standing }))
    }
}
