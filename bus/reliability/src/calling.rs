//! How a caller wants its answer: by waiting, by polling, or by a callback.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::{Position, Url};
use wsmb_pipeline::{Call, Code, Endpoint, Failure, Message, ReplyQueue};
use wsmb_soap::Addressing;
use wsmb_xml::{Edits, Node};

use crate::policy::Queue;

/// Where a reply or a fault is to go, other than back on the caller's connection. It is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Address {
    Nowhere,
    /// An explicit wish not to be called back. It matters for faults, which otherwise follow the reply.
    Anonymous,
    Callback {
        url: String,
        /// The id of the entry of `callbacks` that allowed it.
        destination: Arc<str>,
        /// Header blocks that the caller wants to see again, as markup.
        parameters: String,
    },
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Way {
    /// Workers send its messages, rather than the call itself.
    pub queued: bool,
    /// How long the caller stays for the outcome.
    pub wait: Duration,
    pub reply_to: Option<Address>,
    pub fault_to: Option<Address>,
    pub answer_to: Option<ReplyQueue>,
}

impl Way {
    /// Reads the caller's wishes, and takes them out of the request: the back end is to answer the bus.
    pub fn take(mut request: Message, queue: &Queue, call: &Call<'_>) -> Result<(Self, Message), Failure> {
        let prefers = request
            .headers
            .get_all("prefer")
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|value| value.split(','));
        let respond_async = prefers.into_iter().any(|token| token.trim().eq_ignore_ascii_case("respond-async"));
        if respond_async {
            request.headers.remove("prefer");
        }
        let (addressing, mut edits) = (request.envelope()?.addressing(), Edits::default());
        let mut read = |blocks: &[Node<'_>]| match blocks {
            [] => Ok(None),
            [block] => address(*block, queue, &mut edits).map(Some),
            [block, ..] => Err(Failure::new(
                Code::BadReplyAddress,
                format!("the request has more than one {}", block.name().local),
            )),
        };
        let reply_to = read(&addressing.reply_to)?.filter(|address| *address != Address::Anonymous);
        let fault_to = read(&addressing.fault_to)?;
        let answer_to = call.consignment.and_then(|consignment| consignment.answer_to.clone());
        let mut way = Self { queued: true, wait: queue.wait, reply_to, fault_to, answer_to };
        if way.calls_back() && request.context.addressing.is_none() {
            return Err(Failure::new(
                Code::BadReplyAddress,
                "a callback needs the request to have a wsa:MessageID to relate to",
            ));
        }
        if call.consignment.is_some() {
            // Only a duplicate waits, since a reply is owed to the first request alone.
            way.wait = if way.answer_to.is_some() { Queue::default().wait } else { Duration::ZERO };
            request.context.one_way &= way.reply_to.is_none();
        } else if respond_async || request.context.one_way || way.reply_to.is_some() {
            way.wait = Duration::ZERO;
        }
        Ok((way, request.edited(edits)?))
    }

    pub fn calls_back(&self) -> bool {
        [&self.reply_to, &self.fault_to].into_iter().any(|address| matches!(address, Some(Address::Callback { .. })))
    }

    /// Whether faults go somewhere other than to a caller who waits.
    pub fn diverts_faults(&self) -> bool {
        self.fault_to.as_ref().is_some_and(|address| *address != Address::Anonymous)
    }
}

fn address(block: Node<'_>, queue: &Queue, edits: &mut Edits) -> Result<Address, Failure> {
    let (namespace, name) = (block.name().namespace, block.name().local);
    let text = block.child(namespace, "Address").map(|address| address.text().trim().to_owned()).unwrap_or_default();
    if Addressing::is_anonymous(&text) {
        return Ok(Address::Anonymous);
    }
    let tag = format!("{}Address", block.tag_name().trim_end_matches(name));
    edits.set_content(block, format!("<{tag}>{}</{tag}>", Addressing::anonymous(namespace)));
    if text == Addressing::NONE {
        return Ok(Address::Nowhere);
    }
    let url = Url::parse(&text).ok();
    match url
        .as_ref()
        .and_then(|url| queue.callbacks.iter().find(|allowed| allows(allowed, url)).map(|allowed| (url, allowed)))
    {
        Some((url, allowed)) => Ok(Address::Callback {
            url: url.to_string(),
            destination: allowed.id.clone(),
            parameters: Addressing::parameters(block),
        }),
        None => Err(Failure::new(
            Code::BadReplyAddress,
            format!("the address in {name} is not one that this service may call back"),
        )),
    }
}

/// The same scheme, host and port, and a path at or below the allowed one.
pub(crate) fn allows(allowed: &Endpoint, url: &Url) -> bool {
    let Some(allowed) = allowed.address.as_deref().and_then(|address| Url::parse(address).ok()) else { return false };
    url[..Position::BeforePath] == allowed[..Position::BeforePath] && wsmb_soap::web::is_below(&allowed, url)
}
