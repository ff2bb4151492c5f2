//! Choosing among the instances of a service, and keeping an overloaded one alive.

mod errors;
mod failover;
pub mod pool;
pub mod trade;
pub mod trigger;
mod vitals;

use prometheus::{Gauge, GaugeVec, IntCounterVec};
use wsmb_pipeline::Metrics;

/// This layer's Prometheus metrics.
#[derive(Clone)]
pub struct Meters {
    members: GaugeVec,
    failovers: IntCounterVec,
    firing: GaugeVec,
    values: GaugeVec,
    actions: IntCounterVec,
    alerts: IntCounterVec,
    bindings: IntCounterVec,
    offers: GaugeVec,
    links: GaugeVec,
    loops: IntCounterVec,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            members: metrics.gauge(
                "wsmb_pool_member_healthy",
                "Whether a member passes its health check.",
                &["pool", "destination"],
            ),
            failovers: metrics.counter(
                "wsmb_pool_failovers_total",
                "Requests that went on to another member.",
                &["pool"],
            ),
            firing: metrics.gauge("wsmb_trigger_firing", "1 during a trigger's episode.", &["service", "trigger"]),
            values: metrics.gauge(
                "wsmb_trigger_value",
                "What a trigger measures, in the unit of its threshold.",
                &["service", "trigger"],
            ),
            actions: metrics.counter(
                "wsmb_trigger_actions_total",
                "Requests that a trigger acted on.",
                &["service", "trigger", "action"],
            ),
            alerts: metrics.counter(
                "wsmb_alerts_total",
                "Alerts, by whether they were delivered.",
                &["service", "trigger", "result"],
            ),
            bindings: metrics.counter(
                "wsmb_trader_bindings_total",
                "Requests that asked for a type, by whose offer took them, if any did.",
                &["federation", "type", "result"],
            ),
            offers: metrics.gauge("wsmb_trader_offers", "The offers that serve a type.", &["federation", "type"]),
            links: metrics.gauge(
                "wsmb_link_up",
                "0 if a linked bus did not answer when it was last asked.",
                &["federation", "link"],
            ),
            loops: metrics.counter(
                "wsmb_link_loops_total",
                "Questions and requests that came back over links or bridges.",
                &["federation"],
            ),
        }
    }

    /// The gauge of one link, which counts as up until it has been asked.
    pub fn link(&self, metrics: &Metrics, labels: [(&str, &str); 2]) -> Gauge {
        metrics.claim(&labels);
        self.links.with_label_values(&labels.map(|(_, value)| value))
    }
}
