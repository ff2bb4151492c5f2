//! The subscriptions that callers have made at run time.

use std::collections::HashMap;

use serde_json::{Value, json};
use wsmb_pipeline::mask::{Masks, Veil};
use wsmb_pipeline::options::nearest;
use wsmb_store::Subscription;

use super::{Error, Operator, timestamp};
use crate::held::Terms;
use crate::upkeep;

fn short(topic: &str) -> &str {
    topic.strip_prefix("topic:").unwrap_or(topic)
}

impl Operator<'_> {
    /// Those whose lease is running. Their tokens are left out, since whoever has one can take the messages.
    pub async fn subscriptions(&self, topic: Option<&str>) -> Result<Value, Error> {
        let rows = self.running(topic).await?.into_iter().map(|(_, row)| row);
        Ok(json!({ "subscriptions": rows.collect::<Value>() }))
    }

    /// Ends a subscription's lease, and gives it as it was. Upkeep then drops its messages.
    pub async fn unsubscribe(&self, topic: &str, name: &str) -> Result<Value, Error> {
        let unknown = || Error::Invalid(format!("the topic has no subscription `{name}` whose lease is running"));
        let found = self.running(Some(topic)).await?.into_iter().find(|(own, _)| own.id.to_string() == name);
        let ((subscription, row), store) = (found.ok_or_else(unknown)?, self.0.store());
        store.lease(subscription.id, store.now()).await?.then_some(()).ok_or_else(unknown)?;
        self.0.read_subscriptions(None).await?;
        upkeep::wake_workers(self.0).await?;
        Ok(row)
    }

    async fn running(&self, topic: Option<&str>) -> Result<Vec<(Subscription, Value)>, Error> {
        let (store, directory) = (self.0.store(), self.0.directory());
        let (mut all, depths, queues) = (store.subscriptions().await?, store.depths().await?, store.queues().await?);
        let topics = directory.holders().map(|holder| &*holder.name).chain(all.iter().map(|own| &*own.topic));
        let topics: Vec<_> = topics.filter_map(|name| name.strip_prefix("topic:")).collect();
        if let Some(name) = topic.map(short).filter(|name| !topics.contains(name)) {
            return Err(Error::Invalid(format!("unknown topic `{name}`; {}", nearest(name, topics))));
        }
        all.retain(|own| own.until > store.now() && topic.is_none_or(|topic| short(topic) == short(&own.topic)));
        let mut totals = HashMap::<_, (i64, i64)>::new();
        for depth in depths {
            let (messages, bytes) = totals.entry(depth.queue).or_default();
            (*messages, *bytes) = (*messages + depth.messages, *bytes + depth.bytes);
        }
        let queues: HashMap<_, _> = queues.into_iter().map(|(id, name)| (name, id)).collect();
        let row = |own: Subscription| {
            let terms: Terms = serde_json::from_str(&own.terms).unwrap_or_default();
            let (messages, bytes) = queues.get(&own.queue()).and_then(|id| totals.get(id)).copied().unwrap_or_default();
            let row = json!({
                "topic": short(&own.topic),
                "name": own.id.to_string(),
                "caller": terms.caller,
                "address": terms.address.map(|address| Veil::new(&Masks::default()).address(&address)),
                "has_selector": terms.selector.is_some(),
                "messages": messages,
                "bytes": bytes,
                "expires_at": timestamp(own.until),
            });
            (own, row)
        };
        Ok(all.into_iter().map(row).collect())
    }
}
