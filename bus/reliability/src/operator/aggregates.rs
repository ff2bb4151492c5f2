//! The aggregates that have not left yet.

use serde_json::{Value, json};
use wsmb_pipeline::now;

use super::{Error, Operator, timestamp};
use crate::aggregate::owner;

impl Operator<'_> {
    /// A page of them, oldest first, with the id that the next page comes after.
    pub async fn aggregates(&self, after: i64) -> Result<Value, Error> {
        const PAGE: usize = 500;
        let (page, directory) = (self.0.store().aggregates(after, PAGE).await?, self.0.directory());
        let shown = page.iter().map(|aggregate| {
            let (service, operation) = owner(&aggregate.collector);
            let state = match directory.collectors.iter().any(|known| known.name == aggregate.collector) {
                false => "unconfigured",
                true if aggregate.due <= now() => "closed",
                true => "collecting",
            };
            json!({
                "id": aggregate.id,
                "service": service,
                "operation": operation,
                "key": aggregate.label,
                "caller": aggregate.caller,
                "state": state,
                "pieces": aggregate.pieces,
                "wanted": aggregate.wanted,
                "bytes": aggregate.bytes,
                "since": timestamp(aggregate.since),
                "due": timestamp(aggregate.due),
            })
        });
        let next = page.last().filter(|_| page.len() == PAGE).map(|last| last.id);
        Ok(json!({ "aggregates": shown.collect::<Vec<_>>(), "after": next }))
    }
}
