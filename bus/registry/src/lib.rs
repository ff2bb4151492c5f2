//! Choosing among the instances of a service, and keeping an overloaded one alive.

mod errors;
pub mod pool;
pub mod trigger;
mod vitals;

use prometheus::{GaugeVec, IntCounterVec};
use wsmb_pipeline::{Metrics, lock};

/// This layer's Prometheus metrics.
pub struct Meters {
    members: GaugeVec,
    failovers: IntCounterVec,
    firing: GaugeVec,
    values: GaugeVec,
    actions: IntCounterVec,
    alerts: IntCounterVec,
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
        }
    }
}
