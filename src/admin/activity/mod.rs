//! `/api/activity`, `/api/activity/nodes` and `/api/validation`: what has been happening, and what has gone wrong.

mod counts;
mod recorder;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use http::Request;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;
use wsmb_config::Bus;
use wsmb_config::topology::Kind;
use wsmb_pipeline::{Tally, Trouble, lock, now};

use super::call::{Refusal, invalid, parameters};
use crate::reload::Current;
use counts::Counts;
use recorder::{Recorder, SLOT, SLOTS, Subject, Track, label};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filter {
    minutes: u64,
    service: Option<String>,
    operation: Option<String>,
    /// A part of the name of the service or the operation.
    find: String,
    limit: usize,
}

impl Default for Filter {
    fn default() -> Self {
        Self { minutes: 5, service: None, operation: None, find: String::new(), limit: 100 }
    }
}

impl Filter {
    fn takes(&self, service: &str, operation: &str) -> bool {
        let fits = |wanted: &Option<String>, name| wanted.as_ref().is_none_or(|wanted| wanted == name);
        fits(&self.service, service)
            && fits(&self.operation, operation)
            && format!("{service} {operation}").to_lowercase().contains(&self.find.trim().to_lowercase())
    }

    /// The slots that it covers, of which the last is still open, and the seconds that have passed in them.
    fn span(&self, recorder: &Recorder) -> Result<(RangeInclusive<u64>, f64), Refusal> {
        let slots = Some(self.minutes.saturating_mul(60) / SLOT.as_secs()).filter(|slots| (1..=SLOTS).contains(slots));
        let first = recorder.slot.saturating_sub(slots.ok_or_else(|| invalid("`minutes` is from 1 to 15"))?);
        Ok((first..=recorder.slot, (recorder.origin.elapsed() - SLOT * first as u32).as_secs_f64()))
    }
}

pub struct Activity(Arc<Mutex<Recorder>>);

impl Activity {
    pub fn record(current: Current) -> Self {
        let recorder = Arc::new(Mutex::new(Recorder::new()));
        let (own, origin) = (recorder.clone(), lock(&recorder).origin);
        tokio::spawn(async move {
            let mut ticks = tokio::time::interval_at(origin + SLOT, SLOT);
            loop {
                ticks.tick().await;
                let (own, metrics) = (own.clone(), current.bus().site.metrics.clone());
                let _ = tokio::task::spawn_blocking(move || lock(&own).read(&metrics)).await;
            }
        });
        Self(recorder)
    }

    /// The operations that have had requests, the worst first, and their sum over time.
    pub fn operations(&self, bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
        let (filter, metrics): (Filter, _) = (parameters(request)?, &bus.site.metrics);
        block_in_place(|| {
            let mut recorder = lock(&self.0);
            recorder.read(metrics);
            let (slots, seconds) = filter.span(&recorder)?;
            let (mut rows, mut points) = (Vec::new(), vec![Counts::default(); slots.clone().count()]);
            for (subject, track) in &recorder.tracks {
                let Subject::Operation { service, operation } = subject else { continue };
                if filter.takes(service, operation) {
                    for (slot, counts) in track.within(slots.clone()) {
                        let point = &mut points[(slot - slots.start()) as usize];
                        *point = point.plus(counts);
                    }
                    rows.push(((service.clone(), operation.clone()), sum(track, &slots)));
                }
            }
            let total = points.iter().fold(Counts::default(), Counts::plus);
            points.pop();
            rows.sort_by_key(|(_, own)| Reverse((own.failed + own.undelivered, own.rejected, own.requests())));
            let more = rows.split_off(filter.limit.min(rows.len())).len();
            let began = now() - (seconds * 1e3) as i64;
            let rows = rows.iter().map(|(key, counts)| {
                let mut causes = metrics.causes.troubles(|all| all.get(key).cloned()).unwrap_or_default();
                if filter.operation.is_none() {
                    causes = chief(causes, began).into_iter().collect();
                }
                json!({ "service": key.0, "operation": key.1, "figures": counts.figures(), "causes": causes })
            });
            Ok(json!({
                "began": began,
                "seconds": seconds,
                "step": SLOT.as_secs(),
                "points": points.iter().map(Counts::figures).collect::<Vec<_>>(),
                "figures": total.figures(),
                "operations": rows.collect::<Value>(),
                "more": more,
            }))
        })
    }

    /// How each node of the topology is doing, by its id.
    pub fn nodes(&self, bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
        let filter: Filter = parameters(request)?;
        block_in_place(|| {
            let mut recorder = lock(&self.0);
            let families = recorder.read(&bus.site.metrics);
            let ((slots, seconds), mut sums) = (filter.span(&recorder)?, BTreeMap::<_, Counts>::new());
            for (subject, track) in &recorder.tracks {
                let own = sums.entry(match subject {
                    Subject::Operation { service, .. } => Kind::Service.id(service),
                    Subject::Destination(name) => Kind::Destination.id(name),
                });
                let own = own.or_default();
                *own = own.plus(&sum(track, &slots));
            }
            let mut nodes: serde_json::Map<_, _> =
                sums.into_iter().map(|(id, counts)| (id, json!({ "figures": counts.figures() }))).collect();
            for (family, series) in families.iter().flat_map(|own| own.get_metric().iter().map(move |one| (own, one))) {
                let id = || match label(series, "destination") {
                    "" => Kind::Service.id(label(series, "service")),
                    name => Kind::Destination.id(name),
                };
                let (key, value) = match (family.name(), series.get_gauge().get_value()) {
                    ("wsmb_destination_circuit_open", 1.0) => ("breaker_open", json!(true)),
                    ("wsmb_pool_member_healthy", 0.0) => ("unhealthy", json!(true)),
                    ("wsmb_destination_waiting", waiting @ 1.0..) => ("waiting", json!(waiting)),
                    ("wsmb_messages_in_flight", requests @ 1.0..) => ("in_flight", json!(requests)),
                    _ => continue,
                };
                nodes.entry(id()).or_insert_with(|| json!({ "figures": Counts::default().figures() }))[key] = value;
            }
            Ok(json!({ "seconds": seconds, "nodes": nodes }))
        })
    }
}

fn sum(track: &Track, slots: &RangeInclusive<u64>) -> Counts {
    track.within(slots.clone()).fold(Counts::default(), |sum, (_, counts)| sum.plus(counts))
}

/// The latest cause since `began`. A caller's mistake counts only where there is no other.
fn chief(causes: Vec<Tally<Trouble>>, began: i64) -> Option<Tally<Trouble>> {
    let recent = causes.into_iter().filter(|tally| tally.last >= began);
    recent.max_by_key(|tally| (tally.cause.source != "rejected", tally.last))
}

/// What `validate` steps have found since the start, the commonest first.
pub fn validation(bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
    let (filter, all): (Filter, _) = (parameters(request)?, bus.site.metrics.causes.flaws());
    let taken = all.iter().filter(|((service, operation), _)| filter.takes(service, operation));
    let mut rows: Vec<_> = taken.flat_map(|(key, tallies)| tallies.iter().map(move |tally| (key, tally))).collect();
    rows.sort_by_key(|(_, tally)| Reverse(tally.count));
    let more = rows.split_off(filter.limit.min(rows.len())).len();
    let rows = rows.into_iter().map(|((service, operation), tally)| {
        let mut row = json!(tally);
        (row["service"], row["operation"]) = (json!(service), json!(operation));
        row
    });
    Ok(json!({ "causes": rows.collect::<Value>(), "more": more }))
}
