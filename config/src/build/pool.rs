//! A destination that is one of several.

use std::sync::Arc;

use wsmb_pipeline::Endpoint;
use wsmb_pipeline::guard::Breaker;
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_registry::pool::{HealthCheck, Member, Pool};
use wsmb_reliability::Slot;

use super::Builder;
use super::destination::{Position, names};
use crate::options::{DestinationOptions, To};

impl Builder<'_> {
    pub(super) fn pool(
        &mut self,
        (slot, others): Position<'_>,
        written: &Located<To>,
        options: &DestinationOptions,
    ) -> Result<Arc<Endpoint>, Problem> {
        if options.url.is_some() {
            return Err(written.place.problem("`pool` stands in place of `url`"));
        }
        let mut members = Vec::new();
        for own in written.0.iter() {
            let built = self.member(own, options, &own.place);
            members.extend(self.note(built));
        }
        let mut labels: Vec<&str> = members.iter().map(|member| &*member.endpoint.name).collect();
        let shown = format!("pool({})", labels.join(", "));
        if written.0.is_empty() {
            return Err(written.place.problem("a pool needs at least one member"));
        }
        labels.sort_unstable();
        if let Some([twice, _]) = labels.array_windows().find(|[one, next]| one == next) {
            return Err(written.place.problem(format!(
                "two members go by the name {twice}; give one a `weight`, or name them under `destinations`"
            )));
        }
        let id = slot.id(others, &format!("pool({})", labels.join(", ")));
        for ids in [&mut self.before_queue, &mut self.before_gate] {
            if members.iter().any(|member| ids.contains(&member.endpoint.id)) {
                ids.insert(id.clone());
            }
        }
        let (name, description) = names(slot, &shown);
        let key = self.key(slot, &name);
        let idempotent = members.iter().all(|member| member.endpoint.idempotent);
        let sticky = self.optional(options.sticky.as_ref());
        self.metrics.claim(&[("pool", &name)]);
        members.iter().for_each(|own| self.metrics.claim(&[("pool", &name), ("destination", &own.endpoint.name)]));
        // An unnamed pool's name changes with its members. Without a check, nothing would bring back one that is out.
        let owner = if matches!(slot, Slot::Named(_)) { key.clone() } else { self.own_key("pool") };
        let standing = format!("{owner} {}", options.health.is_some());
        let pool = Arc::new(Pool::new(
            &name,
            (self.keeper, &standing),
            members,
            options.choose.unwrap_or_default(),
            sticky,
            &self.registry,
        ));
        if let Some(health) = &options.health {
            let expect = self.optional(health.expect.as_ref());
            self.placing.note_upkeep(self.background.len(), &id);
            self.background.push(Arc::new(HealthCheck::new(pool.clone(), health, expect, self.bounds)?));
        }
        let line = self.line(options, &name, &key);
        let breaker = Breaker::kept(self.keeper, &key, &id, &name, None, self.metrics.circuit(&name));
        Ok(Arc::new(Endpoint {
            description,
            idempotent,
            line,
            breaker,
            ..Endpoint::plain(id, &name, pool, self.metrics)
        }))
    }

    fn member(
        &mut self,
        own: &DestinationOptions,
        pool: &DestinationOptions,
        place: &Place,
    ) -> Result<Member, Problem> {
        own.check_role(true, place)?;
        let endpoint = match (own.reference()?, &own.url) {
            _ if own.pool.is_some() => {
                return Err(place.problem("name a pool under `destinations` to make it a member of another"));
            }
            (Some(name), _) if pool.has_keys_for_members() => {
                return Err(name
                    .place
                    .problem("a named destination keeps its own options, so the pool's would not hold for it"));
            }
            (Some(name), _) => self.named_destination(name)?,
            // Where it is written plays no part in its id, so that keys stick to it wherever it is moved.
            (None, Some(url)) => self.endpoint((Slot::Member, &[]), url, &own.within(pool), place)?,
            (None, None) => return Err(place.problem("a member needs a `url`")),
        };
        Ok(Member { endpoint, weight: own.weight.map_or(1, u32::from), tier: own.tier.unwrap_or(1) })
    }
}
