//! One answer for a request that went out as several.

use std::fmt::Write;
use std::sync::Arc;

use http::HeaderMap;
use wsmb_soap::{Fault, Gathering};
use wsmb_xml::escape_text;

use crate::{Call, Code, Failure, Message, Outcome, Pace, Sent, Verdict};

/// What became of one part at one destination. The copies of a part follow one another.
#[derive(Clone)]
pub struct PartResult {
    pub id: Arc<str>,
    /// Its position, if the request was split.
    pub part: Option<usize>,
    pub result: Result<Outcome, Failure>,
}

/// The replies in one Body, or, if any part failed, a failure that lists what became of each.
pub async fn gather(results: Vec<PartResult>, call: &Call<'_>) -> Result<Outcome, Failure> {
    if results.iter().any(|part| !part.succeeded()) {
        return Err(failure(&results));
    }
    let (mut replies, mut without_reply) = (Vec::new(), Outcome::Dropped);
    for outcome in results.into_iter().flat_map(|part| part.result) {
        match outcome {
            Outcome::Reply(reply) => replies.push(reply),
            Outcome::Accepted(_) => without_reply = Outcome::Accepted(None),
            Outcome::Dropped => {}
        }
    }
    let (mut soap, others): (Vec<_>, Vec<_>) = replies.into_iter().partition(Message::is_soap);
    if soap.len() < 2 {
        return Ok(soap.pop().or(others.into_iter().next()).map_or(without_reply, Outcome::Reply));
    }
    merge(soap, call).await.map(Outcome::Reply).map_err(Failure::in_reply)
}

/// Only two of the replies have a tree at a time.
async fn merge(replies: Vec<Message>, call: &Call<'_>) -> Result<Message, Failure> {
    let index = Gathering::frame(replies.iter().map(Message::payload));
    let (frame, mut pace) = (replies[index].clone(), Pace::default());
    let mut gathering = Gathering::new(frame.envelope()?, index);
    for reply in replies {
        pace.before(reply.payload().bytes.len(), call).await;
        gathering.add(reply.envelope()?);
    }
    call.expect_work(gathering.size()).await;
    frame.rewritten(gathering.finish())
}

impl PartResult {
    pub fn succeeded(&self) -> bool {
        match &self.result {
            Ok(Outcome::Reply(reply)) => Verdict::of(reply) == Verdict::Success,
            Ok(Outcome::Dropped | Outcome::Accepted(_)) => true,
            Err(_) => false,
        }
    }

    /// Lets go of the tree of a SOAP reply that waits to be gathered, and of its headers if it `follows_another`.
    pub(crate) fn lighten(&mut self, follows_another: impl FnOnce() -> bool) {
        if let Ok(Outcome::Reply(reply)) = &mut self.result
            && self.part.is_some()
            && reply.is_soap()
        {
            reply.forget_tree();
            if follows_another() && !reply.payload().media().is_multipart() {
                reply.headers = HeaderMap::new().into();
            }
        }
    }

    /// The outcome's name, how far the part got, and the reason for anything but a success.
    fn describe(&self) -> (&'static str, Sent, Option<String>) {
        match &self.result {
            Err(failure) => (failure.code.as_str(), failure.sent, Some(failure.reason.clone())),
            Ok(Outcome::Dropped) => ("dropped", Sent::No, None),
            Ok(Outcome::Accepted(_)) => ("accepted", Sent::Queued, None),
            Ok(Outcome::Reply(reply)) => match (Verdict::of(reply), reply.status) {
                (Verdict::Success, _) => ("success", Sent::Yes, None),
                (Verdict::Fault, _) => {
                    let fault = reply.envelope().ok().and_then(|envelope| envelope.fault()).map(Fault::read);
                    ("fault", Sent::of(reply), Some(fault.map(|fault| fault.reason).unwrap_or_default()))
                }
                (Verdict::Error, Some(status)) if !status.is_success() => {
                    ("error", Sent::of(reply), Some(format!("the service answered with status {}", status.as_u16())))
                }
                (Verdict::Error, _) if !reply.is_soap() => {
                    ("error", Sent::of(reply), Some("the answer is no SOAP message".to_owned()))
                }
                (Verdict::Error, _) => ("error", Sent::of(reply), Some("the service reported a failure".to_owned())),
            },
        }
    }

    /// A `part` element for each result, to stand in a fault's detail or a report.
    pub fn markup(results: &[Self]) -> String {
        let mut markup = String::new();
        for (result, position, copy) in numbered(results) {
            let (outcome, sent, reason) = result.describe();
            let copy = copy.map_or(String::new(), |copy| format!(" destination=\"{copy}\""));
            let reason = reason.map_or(String::new(), |reason| format!("<reason>{}</reason>", escape_text(&reason)));
            let (sent, id) = (sent.as_str(), escape_text(&result.id));
            let _ = write!(
                markup,
                "<part position=\"{position}\"{copy} outcome=\"{outcome}\" sent=\"{sent}\"><id>{id}</id>{reason}</part>"
            );
        }
        markup
    }
}

/// Each result with its part's position, and its place in a list of destinations if there was one.
fn numbered(results: &[PartResult]) -> impl Iterator<Item = (&PartResult, usize, Option<usize>)> {
    results.chunk_by(|a, b| a.id == b.id).flat_map(|copies| {
        copies
            .iter()
            .zip(1..)
            .map(|(result, copy)| (result, result.part.unwrap_or(1), (copies.len() > 1).then_some(copy)))
    })
}

fn failure(results: &[PartResult]) -> Failure {
    let mut failed = numbered(results).filter(|(result, ..)| !result.succeeded());
    let (first, position, copy) = failed.next().expect("a part has failed");
    let which = match (first.part, copy) {
        (None, Some(copy)) => format!("destination {copy}"),
        (_, Some(copy)) => format!("part {position} at destination {copy}"),
        (_, None) => format!("part {position}"),
    };
    let summary = format!("{} of {} parts failed; the first is {which}", failed.count() + 1, results.len());
    let (outcome, _, reason) = first.describe();
    let cause = first.result.as_ref().err().map_or(outcome, Failure::for_log);
    let sent = if results.iter().all(|part| part.describe().1 == Sent::No) { Sent::No } else { Sent::Partly };
    let failure = Failure::new(Code::PartsFailed, format!("{summary}: {}", reason.unwrap_or_default()));
    Failure { detail: PartResult::markup(results), ..failure.because(format!("{summary}: {cause}")).sent(sent) }
}
