//! One message from its pieces.

use std::sync::Arc;

use wsmb_pipeline::headers::IDEMPOTENCY_KEY;
use wsmb_pipeline::mask::Secrets;
use wsmb_pipeline::{Code, Expression, Failure, Message};
use wsmb_xml::xpath::Item;
use wsmb_xml::{Edits, Node, escape_text};

const SIGNATURES: &str = "http://www.w3.org/2000/09/xmldsig#";

/// Refuses a piece that could not be joined to others, while its sender is still there to be told.
pub(super) fn check(piece: &Message, merge: Option<&Expression>) -> Result<(), Failure> {
    let mut blocks = piece.envelope()?.header().into_iter().flat_map(|header| header.descendants());
    if blocks.any(|node| node.is(SIGNATURES, "Signature")) {
        let reason = "the message is signed, and joining it to others would break the signature";
        return Err(Failure::new(Code::SignatureWouldBreak, reason));
    }
    match merge {
        Some(merge) if items(piece, merge)?.is_empty() => Err(nothing_at(merge)),
        _ => Ok(()),
    }
}

fn nothing_at(merge: &Expression) -> Failure {
    Failure::new(Code::Rejected, format!("the request needs an element at {}, which is collected", merge.shown()))
}

/// The outermost elements in the Body that `merge` selects.
pub(super) fn items<'m>(message: &'m Message, merge: &Expression) -> Result<Vec<Node<'m>>, Failure> {
    let (body, mut items) = (message.envelope()?.body().range(), Vec::new());
    let mut from = body.start + 1;
    for item in merge.select(message)? {
        if let Item::Node(node) = item
            && node.is_element()
            && (from..body.end).contains(&node.range().start)
        {
            from = node.range().end;
            items.push(node);
        }
    }
    Ok(items)
}

/// The first piece with the Bodies of all, or with what `merge` selects in them. There must be a piece.
pub(super) fn join(pieces: &[Message], merge: Option<&Expression>) -> Result<Message, Failure> {
    let envelopes = pieces.iter().map(Message::envelope).collect::<Result<Vec<_>, _>>()?;
    let (frame, payload) = wsmb_soap::gather(&envelopes);
    let mut whole = pieces[frame].recast(payload)?;
    if let Some(merge) = merge {
        let edits = merged(&whole, pieces, merge)?;
        whole = whole.edited(edits)?;
    }
    whole.context.secrets = secrets(pieces);
    renamed(whole)
}

/// Moves the later pieces' items behind the first one's, and removes the elements that they stood in. It is done
/// after the Bodies are joined, since that keeps their attachments and their SOAP-encoded values apart.
fn merged(whole: &Message, pieces: &[Message], merge: &Expression) -> Result<Edits, Failure> {
    let mut joined = whole.envelope()?.body().elements();
    let (mut edits, mut moved, mut last) = (Edits::default(), String::new(), None::<Node<'_>>);
    for piece in pieces {
        // Selected in the piece itself, where `merge` means what it did on arrival, and then found in its copy.
        let mut items = items(piece, merge)?.into_iter().peekable();
        items.peek().ok_or_else(|| nothing_at(merge))?;
        let around = last.and_then(|last| last.parent()).map(|parent| parent.namespaces());
        for (own, copy) in piece.envelope()?.body().elements().zip(joined.by_ref()) {
            let twins = std::iter::once((own, copy)).chain(own.descendants().zip(copy.descendants()));
            let found: Vec<_> =
                twins.filter(|(own, _)| items.next_if(|item| item.id() == own.id()).is_some()).collect();
            match (&around, found.last()) {
                (_, None) => {}
                (None, Some((_, item))) => last = Some(*item),
                (Some(around), Some(_)) => {
                    moved.extend(found.iter().map(|(_, item)| item.lift(around)));
                    edits.remove(copy);
                }
            }
        }
    }
    if let Some(last) = last {
        edits.splice(last.range(), last.source().to_owned() + &moved);
    }
    Ok(edits)
}

/// The masked values of all the pieces.
fn secrets(pieces: &[Message]) -> Option<Arc<Secrets>> {
    let held = pieces.iter().filter_map(|piece| Some(piece.context.secrets.as_ref()?.held_by(piece)));
    let held = held.collect::<Option<Vec<_>>>().map(|all| all.concat());
    Some(Arc::new(Secrets::stored(held.as_deref())))
}

/// Gives the message an id of its own, or a back end might take it for a repeat of its first piece's request.
fn renamed(mut whole: Message) -> Result<Message, Failure> {
    let (id, mut edits) = (uuid::Uuid::new_v4().urn().to_string(), Edits::default());
    whole.envelope()?.addressing().message_id.inspect(|header| edits.set_content(*header, escape_text(&id)));
    if whole.headers.contains_key(&IDEMPOTENCY_KEY) {
        whole.set_header("Idempotency-Key", &id)?;
    }
    (whole.context.id, whole.context.part, whole.context.carried) = (id.into(), None, None);
    whole.context.trail.clear();
    whole.edited(edits)
}
