//! The `wsu:Timestamp`.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::{Code, Failure, wall_clock};
use wsmb_xml::Node;

use super::WSU;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum TimestampRule {
    #[default]
    Required,
    Optional,
    Ignored,
}

pub struct Freshness {
    pub rule: TimestampRule,
    pub max_age: Duration,
    /// How far ahead the sender's clock may be.
    pub clock_skew: Duration,
}

/// The times of a Timestamp that is fresh, as [`now`] counts them.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub expires: Option<i64>,
    /// From then on it is refused.
    pub stale: i64,
}

impl Freshness {
    /// The header's Timestamp, if it has one that counts.
    pub(super) fn find<'d>(&self, security: Node<'d>) -> Result<Option<Node<'d>>, Failure> {
        let mut stamps = security.elements().filter(|child| child.is(WSU, "Timestamp"));
        match (stamps.next(), stamps.next()) {
            (_, Some(_)) => Err(bad("the Security header has more than one Timestamp")),
            (None, _) if self.rule == TimestampRule::Required => Err(bad("the Security header has no Timestamp")),
            (stamp, _) => Ok(stamp.filter(|_| self.rule != TimestampRule::Ignored)),
        }
    }

    pub(super) fn check(&self, stamp: Node<'_>) -> Result<Stamp, Failure> {
        let created = time(stamp, "Created")?.ok_or_else(|| bad("the Timestamp has no Created"))?;
        let (expires, now) = (time(stamp, "Expires")?, wall_clock());
        let too_old = created + milliseconds(self.max_age);
        let problem = match expires {
            _ if created > now + milliseconds(self.clock_skew) => "was created in the future",
            Some(expires) if expires <= now => "has expired",
            _ if too_old <= now => "is too old",
            _ => return Ok(Stamp { expires, stale: expires.map_or(too_old, |expires| expires.min(too_old)) }),
        };
        Err(bad(&format!("the {} {problem}; the time here is {}", stamp.name().local, written(now))))
    }
}

pub(super) fn time(stamp: Node<'_>, name: &str) -> Result<Option<i64>, Failure> {
    let Some(text) = stamp.child(WSU, name).map(|node| node.text()) else { return Ok(None) };
    // WS-Security requires UTC, but some senders leave out the Z.
    let time = text.trim().parse::<Timestamp>().or_else(|_| format!("{}Z", text.trim()).parse());
    time.map(|time| Some(time.as_millisecond())).map_err(|_| bad(&format!("wsu:{name} is not a date and time")))
}

/// A Timestamp that starts now.
pub(super) fn markup(id: &str, lifetime: Duration) -> String {
    let now = wall_clock();
    format!(
        "<wsu:Timestamp xmlns:wsu=\"{WSU}\" wsu:Id=\"{id}\"><wsu:Created>{}</wsu:Created>\
         <wsu:Expires>{}</wsu:Expires></wsu:Timestamp>",
        written(now),
        written(now + milliseconds(lifetime))
    )
}

pub(super) fn written(time: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(time).unwrap_or(Timestamp::MAX))
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

fn bad(reason: &str) -> Failure {
    Failure::new(Code::BadTimestamp, reason)
}
