//! `pool:` sends each request to one of several destinations, and to the next if that one did not take it.

mod choice;
mod health;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use prometheus::{GaugeVec, IntCounter};
use wsmb_pipeline::guard::{Circuit, Permit};
use wsmb_pipeline::{Call, Destination, Endpoint, Expression, Failure, Keeper, Message, Outcome, Sender};

pub use choice::Choose;
pub use health::{HealthCheck, HealthOptions};

use crate::Meters;
use crate::failover::Failover;
use crate::vitals::Vitals;

pub struct Member {
    pub endpoint: Arc<Endpoint>,
    pub weight: u32,
    /// A member gets requests only while none of a lower tier can take them.
    pub tier: u32,
}

pub struct Pool {
    name: String,
    seats: Vec<Seat>,
    choose: Choose,
    sticky: Option<Expression>,
    /// What each member is owed under round robin.
    credits: Mutex<Vec<i64>>,
    failovers: IntCounter,
    healthy: GaugeVec,
}

struct Seat {
    member: Member,
    /// For sticky keys.
    seed: u64,
    standing: Arc<Standing>,
}

/// What is known of a member. It outlives a configuration.
struct Standing {
    vitals: Vitals,
    is_healthy: AtomicBool,
    /// Health checks in a row.
    failed: AtomicU32,
}

impl Pool {
    /// Members go on as they stood in the pool that had this `key` before.
    pub fn new(
        name: &str,
        (keeper, key): (&Keeper, &str),
        members: Vec<Member>,
        choose: Choose,
        sticky: Option<Expression>,
        meters: &Meters,
    ) -> Self {
        let seat = |member: Member| {
            let new = || Standing { vitals: Vitals::new(), is_healthy: true.into(), failed: 0.into() };
            let standing = keeper.keep(&format!("{key} {}", member.endpoint.id), new);
            let (gauges, kept, labels) =
                (meters.members.clone(), standing.clone(), [name.to_owned(), member.endpoint.name.clone()]);
            keeper.at_swap(move || gauges.with_label_values(&labels).set(kept.is_healthy.load(Relaxed).into()));
            Seat { seed: choice::hash(&member.endpoint.id), member, standing }
        };
        let (credits, failovers) = (Mutex::new(vec![0; members.len()]), meters.failovers.with_label_values(&[name]));
        Self {
            name: name.to_owned(),
            seats: members.into_iter().map(seat).collect(),
            choose,
            sticky,
            credits,
            failovers,
            healthy: meters.members.clone(),
        }
    }

    /// Takes the next member to try out of `untried`, with leave to send to it unless that has to be waited for.
    fn next(&self, untried: &mut Vec<usize>, key: Option<u64>) -> Option<(&Seat, Option<Permit>)> {
        loop {
            untried.retain(|index| self.seats[*index].is_usable());
            let tier = untried.iter().map(|index| self.seats[*index].member.tier).min()?;
            let mut among: Vec<usize> =
                untried.iter().copied().filter(|index| self.seats[*index].member.tier == tier).collect();
            // A key stays with its member even if it has to wait there.
            if key.is_none() && among.iter().any(|index| self.seats[*index].has_room()) {
                among.retain(|index| self.seats[*index].has_room());
            }
            let Some(chosen) = self.pick(&among, key) else { continue };
            untried.retain(|index| *index != chosen);
            let (seat, endpoint) = (&self.seats[chosen], &self.seats[chosen].member.endpoint);
            // Another request may just have been made the probe.
            if endpoint.breaker.probe() {
                return Some((seat, endpoint.line.as_ref().and_then(|(line, _)| line.try_enter())));
            }
        }
    }
}

impl Seat {
    fn is_usable(&self) -> bool {
        self.standing.is_healthy.load(Relaxed)
            && !matches!(self.member.endpoint.breaker.circuit(), Circuit::OpenUntil(_))
    }

    fn has_room(&self) -> bool {
        self.member.endpoint.line.as_ref().is_none_or(|(line, _)| line.has_room())
    }

    async fn send(&self, message: Message, permit: Option<Permit>, call: &Call<'_>) -> Result<Outcome, Failure> {
        let (endpoint, _flight) = (&self.member.endpoint, self.standing.vitals.begin());
        let _permit = if let Some(permit) = permit { permit } else { endpoint.wait_in_line(&message).await? };
        endpoint.attempt(message, call, Sender::Pool).await
    }
}

#[async_trait]
impl Destination for Pool {
    fn members(&self) -> Vec<Arc<Endpoint>> {
        self.seats.iter().map(|seat| seat.member.endpoint.clone()).collect()
    }

    async fn send(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        message.refuse_connection_auth("a request goes to a pool")?;
        let key = self.sticky.as_ref().map_or(Ok(String::new()), |key| key.text(&message))?;
        let key = Some(key.trim()).filter(|key| !key.is_empty()).map(choice::hash);
        let (call, mut untried) = (call.detached(), (0..self.seats.len()).collect());
        let mut failover = Failover::default();
        while let Some((seat, permit)) = self.next(&mut untried, key) {
            if failover.has_begun() {
                self.failovers.inc();
            }
            let (endpoint, spare) = (&seat.member.endpoint, message.spare());
            let result = seat.send(std::mem::replace(&mut message, spare), permit, &call).await;
            if let Some(last) =
                failover.after(result, &endpoint.name, endpoint.idempotent || message.context.idempotent)
            {
                return last;
            }
        }
        failover.end().unwrap_or_else(|| {
            Err(Failure::circuit_open("each member fails its health check, or has its breaker open"))
        })
    }
}
