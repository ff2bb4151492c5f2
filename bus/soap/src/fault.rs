//! Faults, in a form that belongs to neither SOAP version.

use std::borrow::Cow;
use std::iter::successors;

use wsmb_xml::{Node, QName, WHITESPACE, XML_NAMESPACE, escape_attribute, escape_text};

use crate::{Addressing, Version};

/// The namespace of the codes and details that the bus adds to faults.
pub const FAULT_NAMESPACE: &str = "urn:wsmb:fault";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultCode {
    Sender,
    Receiver,
    VersionMismatch,
    MustUnderstand,
}

impl FaultCode {
    pub fn name(self, version: Version) -> &'static str {
        match (self, version) {
            (Self::Sender, Version::V11) => "Client",
            (Self::Sender, Version::V12) => "Sender",
            (Self::Receiver, Version::V11) => "Server",
            (Self::Receiver, Version::V12) => "Receiver",
            (Self::VersionMismatch, _) => "VersionMismatch",
            (Self::MustUnderstand, _) => "MustUnderstand",
        }
    }

    /// The HTTP status of such a fault (SOAP 1.1 §6.2; SOAP 1.2 Part 2 §7.5.2.2).
    pub fn status(self, version: Version) -> u16 {
        if (self, version) == (Self::Sender, Version::V12) { 400 } else { 500 }
    }

    fn named(local: &str) -> Option<Self> {
        match local {
            "Client" | "Sender" | "DataEncodingUnknown" => Some(Self::Sender),
            "Server" | "Receiver" => Some(Self::Receiver),
            "VersionMismatch" => Some(Self::VersionMismatch),
            "MustUnderstand" => Some(Self::MustUnderstand),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub code: FaultCode,
    pub subcodes: Vec<QName>,
    pub reason: String,
    pub language: Option<String>,
    /// The node that raised it: `faultactor`, or `Node` and `Role`.
    pub actor: Option<String>,
    /// Markup, with its own namespace declarations.
    pub detail: Option<String>,
}

impl Fault {
    /// Reads a Fault element of either version. Whatever it lacks is left empty.
    pub fn read(fault: Node<'_>) -> Self {
        fn child<'d>(parent: Node<'d>, names: &[&str]) -> Option<Node<'d>> {
            names.iter().find_map(|name| parent.elements().find(|child| child.name().local == *name))
        }
        let levels = successors(child(fault, &["Code"]), |code| child(*code, &["Subcode"]));
        let values = child(fault, &["faultcode"]).into_iter().chain(levels.filter_map(|code| child(code, &["Value"])));
        let mut subcodes: Vec<QName> = values.filter_map(qualified_text).collect();
        let code = take_code(&mut subcodes);
        let reason = child(fault, &["faultstring"]).or_else(|| child(child(fault, &["Reason"])?, &["Text"]));
        // Prefixes of the envelope's namespace are left to the envelope that the detail is written into.
        let mut around = fault.parent().map(|body| body.namespaces()).unwrap_or_default();
        around.retain(|(prefix, namespace)| !prefix.is_empty() && *namespace == fault.name().namespace);
        Self {
            code,
            subcodes,
            reason: reason.map(|reason| reason.text().into_owned()).unwrap_or_default(),
            language: reason.and_then(|reason| reason.attribute_in(XML_NAMESPACE, "lang")).map(str::to_owned),
            actor: child(fault, &["faultactor", "Node", "Role"]).map(|actor| actor.text().into_owned()),
            detail: child(fault, &["detail", "Detail"])
                .map(|all| all.children().map(|one| one.lift(&around)).collect()),
        }
    }

    /// A whole envelope around this fault. `header` is markup.
    pub fn envelope(&self, version: Version, header: &str) -> String {
        let header = if header.is_empty() { String::new() } else { format!("<soap:Header>{header}</soap:Header>") };
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<soap:Envelope xmlns:soap=\"{}\">{header}<soap:Body>\
             <soap:Fault>{}</soap:Fault></soap:Body></soap:Envelope>\n",
            version.namespace(),
            self.content(version, "soap"),
        )
    }

    /// What stands inside a Fault element where `soap` is the envelope's prefix and there is no default namespace.
    pub(crate) fn content(&self, version: Version, soap: &str) -> String {
        let code = format!("{soap}:{}", self.code.name(version));
        let reason = escape_text(&self.reason);
        let actor = self.actor.as_deref().map(escape_text);
        let optional =
            |tag: &str, content: Option<&str>| content.map_or(String::new(), |c| format!("<{tag}>{c}</{tag}>"));
        if version == Version::V11 {
            // SOAP 1.1 has no subcodes. WS-Addressing and WS-Security put theirs in place of the code; others
            // go to the detail, unless they are the bus's own, which stand there already.
            let mut subcodes = self.subcodes.iter().filter(|code| code.namespace != FAULT_NAMESPACE).peekable();
            let code = match subcodes.next_if(|first| replaces_code(first)) {
                Some(first) => name_element("faultcode", "", first),
                None => format!("<faultcode>{code}</faultcode>"),
            };
            let declaration = format!(" xmlns:wsmb=\"{FAULT_NAMESPACE}\"");
            let rest = subcodes.map(|code| name_element("wsmb:subcode", &declaration, code));
            let detail = self.detail.clone().into_iter().chain(rest).reduce(|all, more| all + &more);
            let (actor, detail) = (optional("faultactor", actor.as_deref()), optional("detail", detail.as_deref()));
            return format!("{code}<faultstring>{reason}</faultstring>{actor}{detail}");
        }
        let subcodes = self.subcodes.iter().rev().fold(String::new(), |inner, subcode| {
            format!("<{soap}:Subcode>{}{inner}</{soap}:Subcode>", name_element(&format!("{soap}:Value"), "", subcode))
        });
        format!(
            "<{soap}:Code><{soap}:Value>{code}</{soap}:Value>{subcodes}</{soap}:Code>\
             <{soap}:Reason><{soap}:Text xml:lang=\"{}\">{reason}</{soap}:Text></{soap}:Reason>{}{}",
            escape_attribute(self.language.as_deref().unwrap_or("en")),
            optional(&format!("{soap}:Node"), actor.as_deref()),
            optional(&format!("{soap}:Detail"), self.detail.as_deref()),
        )
    }
}

/// Takes SOAP's own code off the front. What follows a dot in `Client.Authentication` stays, as a subcode.
fn take_code(codes: &mut Vec<QName>) -> FaultCode {
    let Some(first) = codes.first() else { return FaultCode::Receiver };
    let (head, tail) = first.local.split_once('.').unwrap_or((&first.local, ""));
    let is_soap = first.namespace.is_empty() || Version::of_namespace(&first.namespace).is_some();
    match FaultCode::named(head).filter(|_| is_soap) {
        Some(code) if tail.is_empty() => {
            codes.remove(0);
            code
        }
        Some(code) => {
            codes[0] = QName::new("", tail);
            code
        }
        None if replaces_code(first) => FaultCode::Sender,
        None => FaultCode::Receiver,
    }
}

fn replaces_code(code: &QName) -> bool {
    Addressing::NAMESPACES.contains(&code.namespace.as_str()) || code.namespace.contains("wss-wssecurity")
}

fn qualified_text(element: Node<'_>) -> Option<QName> {
    let text = element.text();
    let text = text.trim_matches(WHITESPACE);
    let undeclared = || QName::new("", text.rsplit(':').next().unwrap_or(text));
    (!text.is_empty()).then(|| element.resolve(text).map_or_else(undeclared, QName::from))
}

fn name_element(tag: &str, declaration: &str, name: &QName) -> String {
    // Codes such as `404` are common in the field, but a SOAP 1.2 client refuses a subcode that is not a name.
    let mut local = name.local.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-' | '_'), "_");
    if !local.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        local.insert(0, '_');
    }
    match name.namespace.as_str() {
        "" => format!("<{tag}{declaration}>{local}</{tag}>"),
        XML_NAMESPACE => format!("<{tag}{declaration}>xml:{local}</{tag}>"),
        namespace => {
            let prefix = if tag.starts_with("code:") { "subcode" } else { "code" };
            format!("<{tag}{declaration} xmlns:{prefix}=\"{}\">{prefix}:{local}</{tag}>", escape_attribute(namespace))
        }
    }
}

/// One of the details that the bus adds to its own faults, such as `code` or `sent`.
pub fn own_detail<'d>(fault: Node<'d>, name: &str) -> Option<Cow<'d, str>> {
    fault.descendants().find(|node| node.is(FAULT_NAMESPACE, name)).map(|node| node.text())
}
