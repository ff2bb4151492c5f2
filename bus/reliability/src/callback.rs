//! The message that takes an outcome to the caller's `wsa:ReplyTo` or `wsa:FaultTo`.

use std::sync::Arc;

use url::{Position, Url};
use wsmb_pipeline::{Call, Code, Context, Failure, Message, Outcome, Sent, Service, Verdict, fault_reply};
use wsmb_soap::{Addressing, Class};
use wsmb_store::Error;
use wsmb_xml::{Edits, escape_text};

use crate::Layer;
use crate::calling::Address;
use crate::follow_up::outgoing;
use crate::outcome::unless_overloaded;
use crate::record::Origin;

/// The id of the destination and the message for it, unless there is nothing to say or nowhere to say it.
pub(crate) async fn make(
    layer: &Layer,
    result: Result<Outcome, Failure>,
    origin: &Origin,
    call: &Call<'_>,
) -> Result<Option<(Arc<str>, Message)>, Error> {
    let Some((service, result, context)) = layer.hand_out(result, origin.context(), call).await? else {
        return Ok(None);
    };
    let failure = match result {
        Ok(Outcome::Reply(reply)) if reply.is_soap() => {
            match unless_overloaded(address(layer, &service, reply, origin, call).await)? {
                Ok(made) => return Ok(made),
                Err(failure) => failure.in_reply(),
            }
        }
        Ok(Outcome::Reply(reply)) if Verdict::of(&reply) != Verdict::Success => {
            let status = reply.status.map_or(0, u16::from);
            Failure::new(Code::BadReply, format!("the service answered with status {status} and no SOAP message"))
                .sent(Sent::of(&reply))
        }
        Ok(_) => return Ok(None),
        Err(failure) => failure,
    };
    let made = address(layer, &service, fault_reply(&failure, context, &layer.bounds()), origin, call).await;
    Ok(unless_overloaded(made)?.ok().flatten())
}

async fn address(
    layer: &Layer,
    service: &Service,
    reply: Message,
    origin: &Origin,
    call: &Call<'_>,
) -> Result<Option<(Arc<str>, Message)>, Failure> {
    let to = if reply.class() == Class::Fault {
        origin.fault_to.as_ref().or(origin.reply_to.as_ref())
    } else {
        origin.reply_to.as_ref()
    };
    let Some(Address::Callback { url, destination, parameters }) = to else { return Ok(None) };
    let context = reply.context.clone();
    let wsa = context.addressing.unwrap_or(Addressing::NAMESPACES[0]);
    let (envelope, mut edits) = (reply.envelope()?, Edits::default());
    let old = envelope.addressing();
    let action = old
        .actions
        .first()
        .map_or_else(|| default_action(service, &reply, &context, wsa), |action| action.text().trim().to_owned());

    old.to
        .iter()
        .chain(&old.message_id)
        .chain(&old.actions)
        .chain(&old.relates_to)
        .for_each(|block| edits.remove(*block));
    let blocks = [
        ("To", url.as_str()),
        ("Action", &action),
        ("MessageID", &uuid::Uuid::new_v4().urn().to_string()),
        ("RelatesTo", &context.id),
    ]
    .map(|(name, text)| format!("<wsa:{name} xmlns:wsa=\"{wsa}\">{}</wsa:{name}>", escape_text(text)));
    envelope.add_header_blocks(&mut edits, &(blocks.concat() + parameters));
    let Outcome::Reply(reply) = service.leave(reply.edited(edits)?, call).await? else { return Ok(None) };

    let mut message = outgoing(layer, reply.payload().clone(), &context, &action);
    message.context.target = Url::parse(url).ok().map(|url| url[Position::BeforePath..Position::AfterQuery].into());
    Ok(Some((destination.clone(), message)))
}

/// The contract's action for the reply, else one made from the Body as most stacks do.
fn default_action(service: &Service, reply: &Message, context: &Context, wsa: &str) -> String {
    if reply.class() == Class::Fault {
        return Addressing::fault_action(wsa);
    }
    let operations = service.admission.contract.iter().flat_map(|contract| contract.operations());
    let operation =
        operations.into_iter().find(|operation| Some(operation.name.as_str()) == context.operation.as_deref());
    let declared = operation.and_then(|operation| operation.output.as_ref()?.addressing_action.clone());
    let from_request = || {
        operation
            .filter(|operation| !operation.action.is_empty())
            .map(|operation| format!("{}Response", operation.action))
    };
    let from_body = || {
        let first = reply.envelope().ok()?.body().elements().next()?.name();
        Some(format!("{}/{}", first.namespace.trim_end_matches('/'), first.local))
    };
    declared.or_else(from_request).or_else(from_body).unwrap_or_else(|| format!("{wsa}/reply"))
}
