//! Exporting, changing, renewing and withdrawing offers.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_pipeline::now;
use wsmb_pipeline::options::Span;

use super::{Refusal, Visit, conflict, forbidden, missing, time};
use crate::trade::offer::{Offer, Way};
use crate::trade::records::{Exported, Reserved, Sort, View};
use crate::trade::reservation::peak;
use crate::trade::{Terms, is_name};

const LEASE: Duration = Duration::from_secs(3600);
const LARGEST_PAGE: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(rename = "type")]
    kind: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
}

impl Visit<'_> {
    pub(super) fn offers(&self) -> Result<Value, Refusal> {
        let Page { kind, after, limit } = self.request.parameters()?;
        kind.as_ref().map(|kind| self.market.rules.kind(kind)).transpose()?;
        let (limit, now) = (limit.unwrap_or(LARGEST_PAGE).clamp(1, LARGEST_PAGE), now());
        let mut page: Vec<_> = {
            let state = self.market.state();
            let rest =
                state.offers.range::<str, _>((Bound::Excluded(after.as_deref().unwrap_or("")), Bound::Unbounded));
            let fits = |offer: &Offer| offer.is_leased(now) && kind.as_ref().is_none_or(|kind| offer.kind.is_a(kind));
            rest.map(|(_, offer)| offer).filter(|offer| fits(offer)).take(limit + 1).cloned().collect()
        };
        let after = (page.len() > limit).then(|| page[limit - 1].name.clone());
        page.truncate(limit);
        Ok(json!({ "offers": page.iter().map(|offer| self.described(offer)).collect::<Vec<_>>(), "after": after }))
    }

    pub(super) fn offer(&self, name: &str) -> Result<Value, Refusal> {
        self.market.offer(name).map(|offer| self.described(&offer)).ok_or_else(|| unknown(name))
    }

    /// Other members are not shown the address, or they could go round the federation's steps.
    fn described(&self, offer: &Offer) -> Value {
        let (terms, vitals) = (&offer.terms, &offer.live.vitals);
        json!({
            "name": offer.name,
            "type": terms.kind,
            "url": offer.shown_address().filter(|_| self.owns(terms.member.as_deref())),
            "bridge": terms.bridge,
            "member": terms.member,
            "operations": terms.operations,
            "properties": terms.properties,
            "capacity": terms.capacity,
            "configured": offer.is_listed(),
            "until": (!offer.is_listed()).then(|| time(offer.until.load(Relaxed))),
            "healthy": offer.is_healthy(),
            "latency": vitals.latency(),
            "in_flight": vitals.in_flight(),
            "error_rate": vitals.error_rate(),
            "bindings": offer.live.bindings.load(Relaxed),
        })
    }

    pub(super) async fn export(&self, name: &str) -> Result<Value, Refusal> {
        is_name(name)?;
        let terms: Terms = self.request.json()?;
        self.put(name, |_| Ok((terms.clone(), None))).await
    }

    /// A JSON merge patch. The lease runs on, unless the patch names one.
    pub(super) async fn amend(&self, name: &str) -> Result<Value, Refusal> {
        let patch: BTreeMap<String, Value> = self.request.json()?;
        self.put(name, |known| {
            let (known, until) = known.ok_or_else(|| unknown(name))?;
            let mut terms = json!(known);
            for (key, value) in &patch {
                match (terms[key].as_object_mut(), value.as_object()) {
                    (Some(properties), Some(changes)) => {
                        properties.extend(changes.clone());
                        properties.retain(|_, value| !value.is_null());
                    }
                    (Some(properties), None) if value.is_null() => properties.clear(),
                    _ => terms[key] = value.clone(),
                }
            }
            let terms =
                serde_json::from_value(terms).map_err(|error| format!("bad change: {:.500}", error.to_string()))?;
            Ok((terms, Some(until).filter(|_| !patch.contains_key("lease"))))
        })
        .await
    }

    pub(super) async fn renew(&self, name: &str) -> Result<Value, Refusal> {
        self.put(name, |known| Ok((known.ok_or_else(|| unknown(name))?.0.clone(), None))).await
    }

    pub(super) async fn withdraw(&self, name: &str) -> Result<Value, Refusal> {
        let withdrawn = self.registry.change(&self.market, |records| {
            self.exported(name, records)?.ok_or_else(|| unknown(name))?;
            Ok::<_, Refusal>((vec![records.remove(Sort::Offer, name)], ()))
        });
        withdrawn.await?;
        tracing::info!(federation = &*self.market.rules.name, offer = name, by = self.member, "an offer is withdrawn");
        Ok(json!({ "withdrawn": name }))
    }

    /// The stored offer of a name that the visitor may touch.
    fn exported(&self, name: &str, records: View<'_>) -> Result<Option<(Exported, i64)>, Refusal> {
        match records.get::<Exported>(Sort::Offer, name) {
            _ if self.market.is_listed(name) => {
                Err(conflict(format!("the offer {name} is in the configuration; change it there")))
            }
            Some((known, _)) if !self.owns(known.terms.member.as_deref()) => {
                Err(forbidden(format!("the offer {name} is another's")))
            }
            known => Ok(known),
        }
    }

    /// `wanted` is given the offer as it stands. It gives the new terms, and the end of the lease unless one begins.
    async fn put(
        &self,
        name: &str,
        wanted: impl Fn(Option<(&Terms, i64)>) -> Result<(Terms, Option<i64>), Refusal>,
    ) -> Result<Value, Refusal> {
        let (rules, longest) = (&self.market.rules, self.market.rules.bounds.lease);
        let changed = self.registry.change(&self.market, |records| {
            let known = self.exported(name, records)?;
            let (mut terms, until) = wanted(known.as_ref().map(|(known, until)| (&known.terms, *until)))?;
            terms.member = terms.member.or(self.member.map(str::to_owned));
            let former = known.as_ref().map(|(known, _)| &known.terms);
            self.check(name, &mut terms, former)?;
            self.check_standing(terms.member.as_deref(), records)?;
            let lease = terms.lease.unwrap_or(Span(LEASE.min(longest.0)));
            if lease.0 > longest.0 {
                return Err(format!("the longest lease is {longest}").into());
            }
            let (mut reserved, _) = records.get::<Vec<Reserved>>(Sort::Reservations, name).unwrap_or_default();
            reserved.retain(|own| self.market.honours(own, &terms));
            let (reserved, is_resized) =
                (peak(&reserved, now(), i64::MAX), former.is_none_or(|own| own.capacity != terms.capacity));
            if is_resized && terms.capacity.map_or(0, usize::from) < reserved {
                return Err(conflict(format!("{reserved} of its capacity are reserved")));
            }
            let news = match former {
                None => Some("an offer is exported"),
                Some(own)
                    if (&own.url, &own.bridge, &own.operations) != (&terms.url, &terms.bridge, &terms.operations) =>
                {
                    Some("an offer is changed")
                }
                Some(_) => None,
            };
            let is_routine = news.is_none() && !is_resized && former.is_some_and(|own| own.member == terms.member);
            let exported_at = || UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64);
            let exported = Exported { terms, since: known.as_ref().map_or_else(exported_at, |(known, _)| known.since) };
            let until = until.unwrap_or(now() + lease.0.as_millis() as i64);
            let fence = (!is_routine).then(|| records.fence());
            Ok::<_, Refusal>((
                fence.into_iter().chain([records.put(Sort::Offer, name, &exported, until)]).collect(),
                news,
            ))
        });
        if let Some(news) = changed.await? {
            tracing::info!(federation = &*rules.name, offer = name, by = self.member, "{news}");
        }
        // A reload may have come between.
        let offer = self.registry.market(&rules.name).and_then(|market| market.offer(name));
        offer.map(|offer| self.described(&offer)).ok_or_else(|| unknown(name))
    }

    fn check(&self, name: &str, terms: &mut Terms, former: Option<&Terms>) -> Result<(), Refusal> {
        // The one that is in force has the offers as they now are.
        let (market, rules) =
            (self.registry.market(&self.market.rules.name).unwrap_or(self.market.clone()), &self.market.rules);
        if !self.owns(terms.member.as_deref()) {
            return Err(forbidden("a member exports only in its own name"));
        }
        rules.check(terms)?;
        let (way, member) = (rules.way(name, terms, false)?, terms.member.as_deref());
        if let Way::Bridge(other) = &way {
            let other = self.registry.market(other).filter(|other| member.is_some_and(|own| other.is_member(own)));
            let other = other.ok_or_else(|| forbidden("only a member of both federations can bridge them"))?;
            other
                .rules
                .kind(&terms.kind)
                .map_err(|cause| format!("in the federation {}: {cause}", other.rules.name))?;
        }
        let Some(member) = self.member else { return Ok(()) };
        if former.is_none() && market.state().counts.get(&terms.member).unwrap_or(&0) >= &rules.bounds.offers {
            return Err(conflict(format!("a member can have at most {} offers", rules.bounds.offers)));
        }
        // Or a member could export those operations of another's service which that one keeps to itself.
        let ground = way.grounds().pop().filter(|_| former.is_none_or(|former| former.url != terms.url));
        match ground
            .is_some_and(|ground| self.registry.markets().iter().any(|own| own.state().is_anothers(&ground, member)))
        {
            true => Err(forbidden("another's offer is at that address, or above or below it")),
            false => Ok(()),
        }
    }
}

fn unknown(name: &str) -> Refusal {
    missing(format!("there is no offer `{name:.100}`; its lease may have lapsed"))
}
