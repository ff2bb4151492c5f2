//! What makes two requests the same to a cache. A credential can stand anywhere, so everything counts that is not
//! known to be harmless.

use blake3::Hasher;
use http::HeaderName;
use http::header::AUTHORIZATION;
use wsmb_pipeline::headers::is_credential;
use wsmb_pipeline::mask::header_credentials;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Call, Expression, Failure, Message};
use wsmb_xml::xpath::Item;

use crate::{Setup, setup};

pub type Key = [u8; 32];

/// Headers that name one request or its trace, or say only how its bytes travel. `Idempotency-Key` is not among
/// them: a new one asks for the work to be done again.
const PASSING: [&str; 13] = [
    "accept-encoding",
    "content-encoding",
    "content-length",
    "date",
    "request-id",
    "traceparent",
    "tracestate",
    "x-amzn-trace-id",
    "x-b3-parentspanid",
    "x-b3-spanid",
    "x-b3-traceid",
    "x-correlation-id",
    "x-request-id",
];

pub struct Keys {
    nodes: Vec<Expression>,
    headers: Vec<HeaderName>,
}

impl Keys {
    pub fn new<To>(
        nodes: &[Located<String>],
        headers: &[Located<String>],
        setup: &mut dyn Setup<To>,
    ) -> Result<Self, Problem> {
        let header = |name: &Located<String>| match setup::header(name)? {
            header if is_credential(&header) => {
                Err(name.place.problem(format!("{} may tell callers apart, so a cache cannot ignore it", name.value)))
            }
            header => Ok(header),
        };
        Ok(Self {
            nodes: nodes.iter().map(|source| setup::nodes(source, setup)).collect::<Result<_, _>>()?,
            headers: headers.iter().map(header).collect::<Result<_, _>>()?,
        })
    }

    pub fn ignores(&self, header: &HeaderName) -> bool {
        PASSING.contains(&header.as_str()) || self.headers.contains(header)
    }

    /// `None` for a request with a proof that is good once only: the back end must judge whether it is a replay.
    pub fn of(&self, request: &Message, call: &Call<'_>) -> Result<Option<Key>, Failure> {
        let (envelope, context) = (request.envelope()?, &request.context);
        let in_header = || envelope.header().into_iter().flat_map(|header| header.descendants());
        if in_header().any(|node| matches!(node.name().local, "Nonce" | "Signature")) || has_proof_in_http(request) {
            return Ok(None);
        }
        let mut hasher = Hasher::new();
        let mut add = |kind: u8, field: &[u8]| {
            hasher.update(&[kind]).update(&field.len().to_le_bytes()).update(field);
        };
        for name in [&context.service, &context.operation, &context.caller, &context.query] {
            add(u8::from(name.is_some()), name.as_deref().unwrap_or("").as_bytes());
        }
        add(b's', context.proof.signer.as_deref().unwrap_or_default());
        // A service that the request goes on to may know its callers by this.
        add(b'x', call.entrance.and_then(|entrance| entrance.certificate()).unwrap_or_default());
        add(b'v', format!("{:?}", (context.port, context.version, context.addressing, &context.variables)).as_bytes());
        let mut headers: Vec<_> = request.headers.iter().filter(|(name, _)| !self.ignores(name)).collect();
        headers.sort_by_key(|(name, _)| name.as_str());
        for (name, value) in headers {
            add(b'h', name.as_ref());
            add(b'=', value.as_bytes());
        }
        for (id, content) in envelope.attachment_contents() {
            add(b'i', id.unwrap_or("").as_bytes());
            add(b'a', &content);
        }
        // These count even where `ignore` selects them.
        envelope.header().into_iter().flat_map(header_credentials).for_each(|node| add(b'c', node.text().as_bytes()));

        let stamps = in_header().filter(|node| {
            node.name().local == "Timestamp" && node.parent().is_some_and(|parent| parent.name().local == "Security")
        });
        let mut gaps: Vec<_> = stamps.chain(envelope.addressing().message_id).map(|node| node.range()).collect();
        for nodes in &self.nodes {
            gaps.extend(nodes.select(request)?.iter().filter_map(Item::range));
        }
        gaps.sort_by_key(|gap| gap.start);
        let (text, mut from) = (envelope.document().text().as_bytes(), 0);
        for gap in gaps {
            add(b't', &text[from..gap.start.max(from)]);
            from = gap.end.max(from);
        }
        add(b't', &text[from..]);
        Ok(Some(hasher.finalize().into()))
    }
}

/// Digest authentication, a signed HTTP message or a DPoP proof.
fn has_proof_in_http(request: &Message) -> bool {
    let is_digest = |value: &[u8]| value.get(..7).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"digest "));
    request.headers.get_all(AUTHORIZATION).iter().any(|value| is_digest(value.as_bytes()))
        || ["signature", "dpop"].into_iter().any(|name| request.headers.contains_key(name))
}
