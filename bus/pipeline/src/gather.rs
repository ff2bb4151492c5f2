//! One answer for a request that went out as several.

use std::fmt::Write;
use std::sync::Arc;

use wsmb_soap::Fault;
use wsmb_xml::escape_text;

use crate::{Call, Code, Failure, Message, Outcome, Sent, Verdict};

pub(crate) struct Attempt {
    pub index: usize,
    pub id: Arc<str>,
    pub result: Result<Outcome, Failure>,
}

/// The replies in one Body, or, if any part failed, a failure that lists what became of each.
pub(crate) async fn gather(attempts: Vec<Attempt>, call: &Call<'_>) -> Result<Outcome, Failure> {
    if attempts.iter().any(|attempt| !attempt.succeeded()) {
        return Err(report(&attempts));
    }
    let replies = attempts.into_iter().filter_map(|attempt| match attempt.result {
        Ok(Outcome::Reply(reply)) => Some(reply),
        _ => None,
    });
    let (mut soap, others): (Vec<_>, Vec<_>) = replies.partition(Message::is_soap);
    if soap.len() < 2 {
        return Ok(soap.pop().or(others.into_iter().next()).map_or(Outcome::Dropped, Outcome::Reply));
    }
    call.expect_work(soap.iter().map(|reply| reply.payload().bytes.len()).sum()).await;
    merge(&soap).map(Outcome::Reply).map_err(Failure::in_reply)
}

fn merge(replies: &[Message]) -> Result<Message, Failure> {
    let envelopes = replies.iter().map(Message::envelope).collect::<Result<Vec<_>, _>>()?;
    let (frame, payload) = wsmb_soap::gather(&envelopes);
    replies[frame].rewritten(payload)
}

impl Attempt {
    fn succeeded(&self) -> bool {
        match &self.result {
            Ok(Outcome::Reply(reply)) => Verdict::of(reply) == Verdict::Success,
            Ok(Outcome::Dropped) => true,
            Err(_) => false,
        }
    }

    /// The outcome's name, how far the part got, and the reason for anything but a success.
    fn describe(&self) -> (&'static str, Sent, Option<String>) {
        match &self.result {
            Err(failure) => (failure.code.as_str(), failure.sent, Some(failure.reason.clone())),
            Ok(Outcome::Dropped) => ("dropped", Sent::No, None),
            Ok(Outcome::Reply(reply)) => match (Verdict::of(reply), reply.status) {
                (Verdict::Success, _) => ("success", Sent::Yes, None),
                (Verdict::Fault, _) => {
                    let fault = reply.envelope().ok().and_then(|envelope| envelope.fault()).map(Fault::read);
                    ("fault", Sent::Yes, Some(fault.map(|fault| fault.reason).unwrap_or_default()))
                }
                (Verdict::Error, Some(status)) if !status.is_success() => {
                    ("error", Sent::Yes, Some(format!("the service answered with status {}", status.as_u16())))
                }
                (Verdict::Error, _) => ("error", Sent::Yes, Some("the service reported a failure".to_owned())),
            },
        }
    }
}

fn report(attempts: &[Attempt]) -> Failure {
    let (mut detail, mut failed, mut sent) = (String::new(), Vec::new(), Sent::No);
    for attempt in attempts {
        let (outcome, how_far, reason) = attempt.describe();
        let (position, id) = (attempt.index + 1, escape_text(&attempt.id));
        let how_far_text = how_far.as_str();
        let _ =
            write!(detail, "<part position=\"{position}\" outcome=\"{outcome}\" sent=\"{how_far_text}\"><id>{id}</id>");
        if let Some(reason) = reason {
            let _ = write!(detail, "<reason>{}</reason>", escape_text(&reason));
            let cause = attempt.result.as_ref().err().map_or(outcome, Failure::for_log);
            failed.push((position, reason, cause));
        }
        detail.push_str("</part>");
        if how_far != Sent::No {
            sent = Sent::Partly;
        }
    }
    let summary = format!("{} of {} parts failed", failed.len(), attempts.len());
    let (position, reason, cause) = &failed[0];
    let failure = Failure::new(Code::PartsFailed, format!("{summary}; the first is part {position}: {reason}"));
    Failure { detail, ..failure.because(format!("{summary}; the first is part {position}: {cause}")).sent(sent) }
}
