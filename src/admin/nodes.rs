//! `/api/nodes`: the nodes that share this bus's store.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use wsmb_config::Bus;
use wsmb_store::{Lender, Node, Time};

const PATIENCE: Duration = Duration::from_secs(3);

fn timestamp(time: Time) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(time.max(0) as u64)).to_string()
}

fn describe(node: &Node, is_counted: bool) -> Value {
    json!({
        "id": node.id.to_string(),
        "name": node.profile.name,
        "labels": node.profile.labels,
        "version": node.profile.version,
        "admin": node.profile.admin,
        "state": if node.is_silent { "silent" } else { "alive" },
        "own": node.is_own,
        "since": timestamp(node.since),
        "seen": timestamp(node.seen),
        "sending": is_counted.then_some(node.sending),
    })
}

/// While the store is away, it gives the nodes as they were last seen, and says why in `stale`.
pub async fn list(bus: &Bus) -> Value {
    let Some(store) = Lender::store(&*bus.layer) else { return json!({ "shared": false, "stale": null, "nodes": [] }) };
    let (mut nodes, stale) = match tokio::time::timeout(PATIENCE, store.nodes()).await {
        Ok(Ok(nodes)) => (nodes, None),
        Ok(Err(error)) => (store.peers().to_vec(), Some(error.to_string())),
        Err(_) => (store.peers().to_vec(), Some("the store does not answer".to_owned())),
    };
    nodes.sort_by_key(|node| (node.profile.name.clone(), node.since));
    let nodes: Vec<_> = nodes.iter().map(|node| describe(node, stale.is_none())).collect();
    json!({ "shared": store.is_shared(), "stale": stale, "nodes": nodes })
}
