//! What becomes of a message after an attempt.

use http::header::RETRY_AFTER;
use wsmb_pipeline::{Blame, Code, Failure, Judgement, Message, Outcome, Sent, Trouble, Verdict, now, wall_clock};
use wsmb_soap::{Fault, FaultCode};
use wsmb_store::{Entry, Settlement, State, Then};

use crate::{Policy, record};

/// A Retry-After is obeyed up to this, in milliseconds.
const LONGEST_RETRY_AFTER: i64 = 3_600_000;

/// The rows of the table in docs/reliability.md.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Met {
    Success,
    NotSent,
    /// Repeating it would meet the same. If it had no effect, the caller may send it again, mended.
    Refusal {
        without_effect: bool,
    },
    Doubt,
}

pub(crate) struct Judged {
    pub settlement: Settlement,
    /// What a caller is to be told.
    pub result: Result<Outcome, Failure>,
}

pub(crate) fn judge(result: Result<Outcome, Failure>, entry: &Entry, policy: &Policy, idempotent: bool) -> Judged {
    // Consumers of a broker expect a publish to be repeated until it is confirmed.
    let idempotent = idempotent || result.as_ref().is_err_and(|failure| failure.code == Code::Unconfirmed);
    let (met, error) = classify(&result, idempotent);
    let asked_delay = if let Ok(Outcome::Reply(reply)) = &result { retry_after(reply) } else { 0 };
    let result = for_caller(result, met);
    let stop = |state| {
        if policy.order.as_ref().is_none_or(|order| order.holds) { Then::Hold(state) } else { Then::End(state) }
    };
    let can_repeat = met == Met::NotSent || (met == Met::Doubt && idempotent);
    let then = match met {
        Met::Success => Then::End(State::Delivered),
        Met::Doubt if !idempotent => stop(State::InDoubt),
        // Without a queue the caller has the outcome, and it is for the caller to send again.
        _ if entry.direct => Then::End(if result.is_ok() && !can_repeat { State::Delivered } else { State::Dropped }),
        _ if can_repeat && policy.queue.max_attempts.is_none_or(|most| entry.attempts < most) => {
            Then::RetryAt(now() + backoff(policy, entry.attempts).max(asked_delay))
        }
        _ => stop(State::Dead),
    };
    let settlement = Settlement {
        then,
        error,
        ending: Some(record::encode_outcome(&result)),
        reached: met != Met::NotSent && !matches!(&result, Err(Failure { sent: Sent::No, .. })),
        repeatable: can_repeat || met == Met::Refusal { without_effect: true },
    };
    Judged { settlement, result }
}

/// Also gives a name to group by, and a cause, for anything but a success. Neither quotes a message.
fn classify(result: &Result<Outcome, Failure>, idempotent: bool) -> (Met, Option<(String, String)>) {
    let reply = match result {
        Ok(Outcome::Reply(reply)) if Verdict::of(reply) != Verdict::Success => reply,
        Ok(_) => return (Met::Success, None),
        Err(failure) => {
            let met = match failure.sent {
                Sent::No if failure.is_passing() || failure.code == Code::PartsFailed => Met::NotSent,
                Sent::No => Met::Refusal { without_effect: true },
                Sent::Queued => return (Met::Success, None),
                Sent::Partly | Sent::Yes if idempotent => Met::Refusal { without_effect: true },
                Sent::Maybe | Sent::Partly | Sent::Yes => Met::Doubt,
            };
            return (met, Some((failure.code.as_str().to_owned(), failure.for_log().to_owned())));
        }
    };
    let status = reply.status.map_or(0, u16::from);
    let fault = reply.envelope().ok().and_then(|envelope| envelope.fault()).map(|fault| Fault::read(fault).code);
    let met = match Sent::of(reply) {
        Sent::No => Met::NotSent,
        Sent::Maybe => Met::Doubt,
        _ => Met::Refusal {
            without_effect: fault
                .map_or((300..500).contains(&status) && !reply.is_soap(), |code| code != FaultCode::Receiver),
        },
    };
    (met, Some(Trouble::in_reply(reply)))
}

/// A page from a gateway, or a reply that only says "busy", becomes a fault that says how far the request got.
fn for_caller(result: Result<Outcome, Failure>, met: Met) -> Result<Outcome, Failure> {
    let status = match &result {
        Ok(Outcome::Reply(reply)) if !reply.is_soap() || reply.context.judgement == Some(Judgement::RetryWhen) => {
            reply.status.map_or(0, u16::from)
        }
        _ => return result,
    };
    match met {
        Met::NotSent => Err(Failure::busy()),
        Met::Doubt => Err(in_doubt(&format!("it answered with status {status} and no SOAP message"))),
        Met::Success | Met::Refusal { .. } => result,
    }
}

pub(crate) fn in_doubt(why: &str) -> Failure {
    Failure::new(Code::InDoubt, format!("the service behind the bus may or may not have processed the request: {why}"))
        .sent(Sent::Maybe)
}

pub(crate) fn expired(entry: &Entry) -> Failure {
    let failure =
        Failure::new(Code::Expired, "the message expired before it could be delivered").blaming(Blame::Receiver);
    failure.sent(if entry.reached { Sent::Maybe } else { Sent::No })
}

/// Jitter keeps the messages of one outage from all coming back at once.
pub(crate) fn backoff(policy: &Policy, attempts: i64) -> i64 {
    let full = policy.queue.backoff.saturating_mul(1 << (attempts - 1).clamp(0, 30)).min(policy.queue.max_backoff);
    fastrand::i64(full / 2..=full)
}

fn retry_after(reply: &Message) -> i64 {
    let text = reply.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()).unwrap_or("").trim();
    let until = || jiff::fmt::rfc2822::parse(text).ok().map(|at| at.timestamp().as_millisecond() - wall_clock());
    text.parse::<i64>()
        .ok()
        .map(|seconds| seconds.saturating_mul(1000))
        .or_else(until)
        .unwrap_or(0)
        .min(LONGEST_RETRY_AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_its_limit_and_is_shortened_at_random_by_up_to_half() {
        for (attempts, full) in [(1, 500), (2, 1000), (6, 16_000), (7, 30_000), (i64::MAX, 30_000)] {
            let waits: Vec<_> = (0..100).map(|_| backoff(&Policy::default(), attempts)).collect();
            assert!(waits.iter().all(|wait| (full / 2..=full).contains(wait)), "{attempts}: {waits:?}");
            assert!(waits.iter().any(|wait| *wait != waits[0]));
        }
    }
}
