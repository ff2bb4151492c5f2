//! The queue API, and the orders that these tests send.

use serde_json::Value;

use crate::support::{Bus, Http, envelope, eventually};

/// The `admin.token` of every configuration here.
pub const TOKEN: &str = "a-token-for-the-crash-tests";

pub fn request(method: &str, resource: &str) -> Http {
    Http::request(method, &format!("/api/queue/{resource}")).with("Authorization", format!("Bearer {TOKEN}"))
}

#[track_caller]
pub fn call(bus: &Bus, method: &str, resource: &str) -> Value {
    bus.ask_admin(request(method, resource)).expect_status(200).json()
}

/// How many messages are unresolved, in any of `states` or else in all.
#[track_caller]
pub fn count(bus: &Bus, states: &[&str]) -> u64 {
    let summary = call(bus, "GET", "summary");
    let counts = summary["queues"].as_array().unwrap().iter().flat_map(|queue| queue["messages"].as_object().unwrap());
    let wanted = counts.filter(|(state, _)| states.is_empty() || states.contains(&state.as_str()));
    wanted.map(|(_, count)| count.as_u64().unwrap()).sum()
}

#[track_caller]
pub fn wait_until_drained(bus: &Bus) {
    eventually("no message is unresolved", || count(bus, &[]) == 0);
}

/// An order whose dedupe key is its `id`.
pub fn order(path: &str, id: &str, more: &str) -> Http {
    Http::post(path, envelope(&format!("<order><id>{id}</id>{more}</order>"))).with("Idempotency-Key", id)
}

pub fn ids(requests: &[Http]) -> Vec<String> {
    requests.iter().map(|request| request.element("id").expect("an order has an id")).collect()
}
