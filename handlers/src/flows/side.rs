//! A message made fit for a destination that its sender did not choose.

use std::collections::HashSet;

use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use wsmb_pipeline::headers::is_credential;
use wsmb_pipeline::mask::{blocks_with_credentials, header_credentials};
use wsmb_pipeline::{Call, Failure, Message, Outcome, Verdict};
use wsmb_xml::Edits;

/// A request with the content of `message`, which can be a reply. Its destination is to answer the bus alone.
pub(crate) fn side_request(message: &Message, with_credentials: bool) -> Result<Message, Failure> {
    let (mut request, is_reply) = (message.clone(), message.status.is_some());
    let unwanted = request.headers.keys().filter(|name| match is_reply {
        true => **name != CONTENT_TYPE && **name != CONTENT_ENCODING,
        false => *name == "prefer" || (!with_credentials && is_credential(name)),
    });
    for name in unwanted.cloned().collect::<Vec<_>>() {
        request.headers.remove(name);
    }
    request.refuse_connection_auth("a request is copied with its credentials")?;
    request.status = None;
    let context = &mut request.context;
    (context.judgement, context.target, context.carried, context.idempotent) = (None, None, None, false);
    context.query.take_if(|_| !with_credentials);

    let (envelope, mut edits) = (request.envelope()?, Edits::default());
    let addressing = envelope.addressing();
    let mut doomed: HashSet<_> =
        addressing.reply_to.iter().chain(&addressing.fault_to).map(|block| block.id().index()).collect();
    if let Some(header) = envelope.header() {
        let security = header.elements().filter(|block| block.name().local == "Security");
        let credentials = security.chain(blocks_with_credentials(&request, header)).chain(header_credentials(header));
        let credentials = credentials.filter(|_| !with_credentials);
        doomed.extend(credentials.flat_map(|found| found.ancestors_or_self()).map(|node| node.id().index()));
        header.elements().filter(|block| doomed.contains(&block.id().index())).for_each(|block| edits.remove(block));
    }
    let request = request.pruned(edits)?;
    if is_reply { request.with_action("", "") } else { Ok(request) }
}

/// The call for a send that is not the request's own.
pub(crate) fn side_call<'a>(call: &Call<'a>) -> Call<'a> {
    let mut side = call.detached();
    (side.stored, side.dial, side.timeout) = (None, None, None);
    side
}

pub(crate) fn is_success(outcome: &Outcome) -> bool {
    !matches!(outcome, Outcome::Reply(reply) if Verdict::of(reply) != Verdict::Success)
}
