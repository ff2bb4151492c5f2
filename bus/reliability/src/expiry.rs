//! When a message is too old to be sent.

use wsmb_pipeline::{Code, Failure, Message, now, wall_clock};

use crate::policy::Expiry;

impl Expiry {
    /// Gives a request its deadline, or refuses it if it is stale already.
    pub fn apply(&self, request: &mut Message) -> Result<(), Failure> {
        let (now, stamp) =
            (now(), request.context.proof.stamp_expires.map_or_else(|| expires(request), |at| Ok(Some(at)))?);
        if stamp.is_some_and(|at| at <= wall_clock()) {
            return Err(Failure::new(Code::Expired, "the request's wsu:Expires has passed; check the sender's clock"));
        }
        let deadlines =
            [request.context.expires_at, self.ttl.map(|ttl| now + ttl), stamp.filter(|_| self.from_timestamp)];
        request.context.expires_at = deadlines.into_iter().flatten().min();
        Ok(())
    }
}

/// The `wsu:Expires` of a WS-Security timestamp.
fn expires(request: &Message) -> Result<Option<i64>, Failure> {
    const UTILITY: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";
    let blocks = request.envelope()?.header().into_iter().flat_map(|header| header.descendants());
    let Some(expires) =
        blocks.filter(|node| node.is(UTILITY, "Timestamp")).find_map(|stamp| stamp.child(UTILITY, "Expires"))
    else {
        return Ok(None);
    };
    // WS-Security requires UTC, but some senders leave out the Z.
    let text = expires.text();
    let time = text.trim().parse::<jiff::Timestamp>().or_else(|_| format!("{}Z", text.trim()).parse());
    time.map(|at| Some(at.as_millisecond()))
        .map_err(|_| Failure::new(Code::InvalidMessage, "wsu:Expires is not a date and time"))
}
