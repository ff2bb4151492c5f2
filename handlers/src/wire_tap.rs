use async_trait::async_trait;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::mask::{MASK, Masks, Veil};
use wsmb_pipeline::options::Located;
use wsmb_pipeline::{Call, Destination, Expression, Failure, Flow, Habits, Message, Step, Target};

use crate::flows::{Copies, Room, is_success, one_target, side_request};
use crate::setup::optional;
use crate::{Built, Setup, Site};

/// [Sends a copy](flows.md#wire-tap) of the message, without its credentials, and goes on at once. A copy is tried once,
/// and is dropped if too many are under way. Nothing that becomes of it reaches the caller.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "wire_tap")]
pub struct Options<To> {
    /// Where the copies go: one destination. Its reply is thrown away.
    to: Located<To>,
    /// An XPath test. Default: every message is copied.
    when: Option<Located<String>>,
}

struct WireTap {
    to: Option<Target>,
    when: Option<Expression>,
    room: Room,
    copies: Copies,
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.in_request_or_response("wire_tap")?;
    Ok(Box::new(WireTap {
        to: one_target(&options.to, "wire_tap", site, setup)?,
        when: optional(options.when.as_ref(), setup)?,
        room: Room::new("wire_tap", 256, setup),
        copies: Copies::new("wire_tap", &["sent", "failed", "dropped"], setup),
    }))
}

#[async_trait]
impl Step for WireTap {
    fn habits(&self) -> Habits {
        Habits { has_effects: true, ..Habits::default() }
    }

    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        let is_wanted = self.when.as_ref().is_none_or(|when| when.holds(&message).unwrap_or(false));
        if let Some(to) = self.to.as_ref().filter(|_| is_wanted) {
            let (to, copy, copies) = (to.clone(), message.clone(), self.copies.clone());
            let started = self.room.start(&message, message.payload().bytes.len(), move |call| {
                async move {
                    let result = send(&to, &copy, call).await;
                    if let Err(failure) = &result {
                        let (id, cause) = (copy.context.logged_id(), failure.for_log());
                        tracing::debug!(id, cause, "a wire tap's copy was not delivered");
                    }
                    copies.count(if result.unwrap_or(false) { "sent" } else { "failed" });
                }
                .boxed()
            });
            if started.is_none() {
                self.copies.count("dropped");
            }
        }
        Ok(Flow::Next(message))
    }
}

/// Tells whether the destination took it.
async fn send(to: &Target, message: &Message, call: &Call<'_>) -> Result<bool, Failure> {
    let mut copy = side_request(message, false)?;
    // What is left of credentials is in the Body, where an element cannot simply go.
    let covered = Veil::new(&Masks::default()).show(&copy).body;
    if covered.contains(MASK) {
        copy = copy.recast(copy.envelope()?.replaced(covered.into(), "utf-8"))?;
    }
    copy.context.one_way = true;
    to.endpoint(copy.context.port)?.send(copy, call).await.map(|outcome| is_success(&outcome))
}
