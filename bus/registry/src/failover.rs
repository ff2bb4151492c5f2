//! Whether a request goes on to another instance.

use wsmb_pipeline::{Failure, Outcome, Resent, Sent};

pub(crate) type Sending = Result<Outcome, Failure>;

/// What to answer if no instance is left. A doubt outweighs any later refusal.
#[derive(Default)]
pub(crate) struct Failover {
    last: Option<Sending>,
    is_in_doubt: bool,
}

impl Failover {
    pub fn has_begun(&self) -> bool {
        self.last.is_some()
    }

    /// Gives an attempt's result back if it is the request's.
    pub fn after(&mut self, mut result: Sending, instance: &str, is_idempotent: bool) -> Option<Sending> {
        if let (Ok(Outcome::Reply(reply)), true) = (&mut result, self.is_in_doubt) {
            reply.extensions.insert(Resent);
        }
        let sent = match &result {
            Ok(Outcome::Reply(reply)) if Sent::of(reply) == Sent::No => {
                let status = reply.status.map_or(0, u16::from);
                return self
                    .refused(Err(Failure::busy().because(format!("{instance}: it did nothing (status {status})"))));
            }
            Ok(Outcome::Reply(reply)) => Sent::of(reply),
            Err(failure) if failure.is_passing() || failure.sent == Sent::Maybe => failure.sent,
            // It would say that nothing was sent, of a request that an earlier instance may have carried out.
            Err(failure) if failure.sent == Sent::No && self.is_in_doubt => return self.last.take(),
            _ => return Some(result),
        };
        match sent {
            Sent::No => self.refused(result),
            Sent::Maybe if is_idempotent => {
                (self.last, self.is_in_doubt) = (Some(result), true);
                None
            }
            _ => Some(result),
        }
    }

    /// For an attempt that did nothing.
    pub fn refused(&mut self, result: Sending) -> Option<Sending> {
        if !self.is_in_doubt {
            self.last = Some(result);
        }
        None
    }

    pub fn end(self) -> Option<Sending> {
        self.last
    }
}

/// Whether an instance took the request, or may have.
pub(crate) fn was_sent(result: &Sending) -> bool {
    match result {
        Ok(Outcome::Reply(reply)) => Sent::of(reply) != Sent::No,
        Ok(_) => true,
        Err(failure) => failure.sent != Sent::No,
    }
}
