//! The XML of a Body with gaps for values, and the replies that the bus makes from it.

use http::StatusCode;
use wsmb_soap::wsdl::Contract;
use wsmb_soap::{Payload, Version};
use wsmb_xml::{Document, Kind, Limits, escape_attribute, escape_text};

use crate::{Bounds, Failure, Message};

/// `V` is what gives a gap its value.
#[derive(Debug)]
pub struct Template<V> {
    /// Markup, and the gap that follows it.
    pieces: Vec<(String, Gap<V>)>,
    end: String,
}

#[derive(Debug)]
pub struct Gap<V> {
    pub value: V,
    /// It is written `{{{ }}}`, and takes elements rather than text.
    pub takes_markup: bool,
}

impl<'t> Template<&'t str> {
    pub fn parse(text: &'t str) -> Result<Self, String> {
        let (mut pieces, mut rest) = (Vec::new(), text.trim());
        while let Some((markup, after)) = rest.split_once("{{") {
            let (takes_markup, open, close) =
                if after.starts_with('{') { (true, "{{{", "}}}") } else { (false, "{{", "}}") };
            let gap = after[usize::from(takes_markup)..].split_once(close);
            let (value, after) = gap.ok_or_else(|| format!("a `{open}` has no `{close}`"))?;
            pieces.push((markup.to_owned(), Gap { value: value.trim(), takes_markup }));
            rest = after;
        }
        Ok(Self { pieces, end: rest.to_owned() })
    }
}

impl<V> Template<V> {
    pub fn compile<W, E>(self, mut compile: impl FnMut(Gap<V>) -> Result<W, E>) -> Result<Template<W>, E> {
        let pieces = self.pieces.into_iter().map(|(markup, gap)| {
            let takes_markup = gap.takes_markup;
            Ok((markup, Gap { value: compile(gap)?, takes_markup }))
        });
        Ok(Template { pieces: pieces.collect::<Result<_, E>>()?, end: self.end })
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gap<V>> {
        self.pieces.iter().map(|(_, gap)| gap)
    }

    /// Gives an envelope with a stand-in for each value. A character reference is read only where escaping keeps a
    /// value as text, so one is tried in each gap for text. `declarations` stand in the Body's start tag.
    pub fn check(&self, declarations: &str) -> Result<Document, String> {
        let tried = |gap: &Gap<V>| if gap.takes_markup { "<gap at=\"&#xFDD0;\"/>" } else { "&#xFDD0;" };
        let body: String = self.pieces.iter().flat_map(|(markup, gap)| [markup, tried(gap)]).collect();
        let text = envelope(Version::V11, "", declarations, &(body + self.end.as_str()));
        let document = Document::parse(text.into(), Limits::default())
            .map_err(|error| format!("the body is not well-formed: {error}"))?;
        let root = document.element();
        let attributes = root.descendants().flat_map(|node| node.attributes()).map(|own| own.value).collect::<String>();
        if (attributes + &*root.text()).matches('\u{FDD0}').count() != self.pieces.len() {
            return Err("a `{{ }}` can stand in text or in an attribute's value, and not in CDATA or a comment".into());
        }
        let mut content = root.elements().flat_map(|body| body.children());
        if content.any(|node| {
            node.name().local == "Envelope" || (node.kind() == Kind::Text && !node.text().trim().is_empty())
        }) {
            return Err("write the XML elements that stand inside the Body; the bus adds the envelope".into());
        }
        drop(content);
        Ok(document)
    }

    /// `value` gives text, which stays text, or else markup for a gap that takes it.
    pub fn fill<E: From<Failure>>(
        &self,
        bounds: &Bounds,
        mut value: impl FnMut(&Gap<V>) -> Result<String, E>,
    ) -> Result<String, E> {
        let mut body = String::new();
        for (markup, gap) in &self.pieces {
            let value = value(gap)?;
            body.extend([
                markup.into(),
                if gap.takes_markup { value.as_str().into() } else { escape_attribute(&value) },
            ]);
            bounds.check_size(body.len())?;
        }
        Ok(body + self.end.as_str())
    }
}

/// A reply to `request`, addressed if the request was. `body` is markup.
pub fn reply(
    request: &Message,
    contract: Option<&Contract>,
    version: Version,
    declarations: &str,
    body: &str,
) -> Result<Message, Failure> {
    let context = &request.context;
    let header = context.addressing.map_or(String::new(), |wsa| {
        let operations = contract.into_iter().flat_map(Contract::operations);
        let mut own = operations.filter(|own| Some(own.name.as_str()) == context.operation_name());
        let declared = own.find_map(|own| own.output.as_ref()?.addressing_action.clone());
        let action = declared.unwrap_or_else(|| request.action() + "Response");
        let (action, id) = (escape_text(&action), escape_text(&message_id(request)).into_owned());
        format!("<Action xmlns=\"{wsa}\">{action}</Action><RelatesTo xmlns=\"{wsa}\">{id}</RelatesTo>")
    });
    let payload = Payload::new(version, envelope(version, &header, declarations, body));
    let mut reply =
        Message::made(StatusCode::OK, Payload::default(), context.clone(), request.bounds()).recast(payload)?;
    reply.status = reply.fault_status().or(reply.status);
    Ok(reply)
}

/// The id that a reply relates to. That of a part has a position too, which its caller knows nothing of.
pub fn message_id(request: &Message) -> String {
    let header = request.envelope().ok().and_then(|envelope| envelope.addressing().message_id);
    header.map_or_else(|| request.context.id.to_string(), |id| id.text().trim().to_owned())
}

/// All but the version is markup. `declarations` stand in the Body's start tag, each after a space.
pub fn envelope(version: Version, header: &str, declarations: &str, body: &str) -> String {
    let header = if header.is_empty() { String::new() } else { format!("<soap:Header>{header}</soap:Header>") };
    format!(
        "<soap:Envelope xmlns:soap=\"{}\">{header}<soap:Body{declarations}>{body}</soap:Body></soap:Envelope>",
        version.namespace()
    )
}
