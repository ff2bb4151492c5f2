//! Configurations, contracts and messages that several topics share.

use std::io::Write;

use crate::support::*;

pub const ORDERS_WSDL: &str = include_str!("../../config/examples/shop/orders.wsdl");
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub const DSIG: &str = "http://www.w3.org/2000/09/xmldsig#";

/// A folder with `orders.wsdl`, and with `copy.xsl`, which changes nothing.
pub fn folder() -> Folder {
    Folder::new().file("orders.wsdl", ORDERS_WSDL).file("copy.xsl", stylesheet(""))
}

impl Folder {
    /// Runs `config`, in which `BACKEND` stands for the back end's URL and the usual prefixes are bound.
    #[track_caller]
    pub fn bus(self, backend: &Backend, config: &str) -> Bus {
        let namespaces = format!("namespaces: {{o: 'urn:shop:orders', t: 'urn:t', ds: '{DSIG}'}}");
        self.start(format!("{namespaces}\n{}", config.replace("BACKEND", &backend.url())))
    }

    /// Runs a service at `/s` that sends to the back end and has these further keys.
    #[track_caller]
    pub fn service(self, backend: &Backend, keys: &str) -> Bus {
        self.bus(backend, &format!("services: {{s: {{to: BACKEND, {keys}}}}}"))
    }
}

#[track_caller]
pub fn service(backend: &Backend, keys: &str) -> Bus {
    folder().service(backend, keys)
}

/// Runs a service at `/s` whose destination has these further keys.
#[track_caller]
pub fn destination(backend: &Backend, keys: &str) -> Bus {
    folder().bus(backend, &format!("services: {{s: {{to: {{url: BACKEND, {keys}}}}}}}"))
}

/// What the back end gets when `request` passes through these request steps.
#[track_caller]
pub fn through(steps: &str, request: Http) -> Http {
    let backend = Backend::ok();
    service(&backend, &format!("request: [{steps}]")).send(request).expect_status(200);
    backend.last()
}

/// The answer to a request that these request steps must keep from the back end.
#[track_caller]
pub fn stopped_by(steps: &str, request: Http) -> Http {
    let backend = Backend::ok();
    let reply = service(&backend, &format!("request: [{steps}]")).send(request);
    assert_eq!(backend.count(), 0, "{:?}", backend.last());
    reply
}

pub fn post(body: impl AsRef<[u8]>) -> Http {
    Http::post("/s", body)
}

/// A POST of a SOAP 1.1 envelope around `content`.
pub fn call(content: &str) -> Http {
    post(envelope(content))
}

/// A PlaceOrder element with a line for each price.
pub fn order(prices: &[&str]) -> String {
    let line = |price| format!("<line><sku>tea</sku><quantity>1</quantity><price>{price}</price></line>");
    let lines: String = prices.iter().map(line).collect();
    format!("<PlaceOrder xmlns=\"urn:shop:orders\"><orderId>A-1</orderId><customer>C</customer>{lines}</PlaceOrder>")
}

pub const GET_STATUS: &str = "<GetStatus xmlns=\"urn:shop:orders\"><orderId>A-1</orderId></GetStatus>";
pub const STATUS: &str =
    "<GetStatusResponse xmlns=\"urn:shop:orders\"><orderId>A-1</orderId><status>sent</status></GetStatusResponse>";

/// The identity transform, with more top-level elements.
pub fn stylesheet(more: &str) -> String {
    format!(
        r#"<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">{more}
<xsl:template match="@*|node()" priority="-1"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>
</xsl:stylesheet>"#
    )
}

/// A schema for `urn:t`, whose local elements have no namespace.
pub fn schema(content: &str) -> String {
    format!(r#"<xs:schema xmlns:xs="{XSD}" xmlns:t="urn:t" targetNamespace="urn:t">{content}</xs:schema>"#)
}

/// The declaration of an element with this sequence.
pub fn element(name: &str, sequence: &str) -> String {
    format!(
        "<xs:element name=\"{name}\"><xs:complexType><xs:sequence>{sequence}</xs:sequence></xs:complexType></xs:element>"
    )
}

/// A document/literal WSDL for `urn:t`.
#[derive(Default)]
pub struct Wsdl {
    types: String,
    messages: String,
    ports: Vec<Port>,
}

struct Port {
    name: String,
    soap: &'static str,
    address: String,
    declared: String,
    bound: String,
}

impl Wsdl {
    pub fn new(types: &str) -> Self {
        Self { types: types.to_owned(), ..Self::default() }
    }

    /// One SOAP 1.1 port with the operation `Op`, which takes and gives `t:op`, at an address where nothing answers.
    pub fn simple(types: &str) -> String {
        Self::new(types).port("P", "soap", "http://127.0.0.1:1/op").operation("Op", "op", "urn:op").text()
    }

    /// `soap` is the binding's prefix: `soap` or `soap12`.
    pub fn port(mut self, name: &str, soap: &'static str, address: &str) -> Self {
        let (declared, bound) = Default::default();
        self.ports.push(Port { name: name.to_owned(), soap, address: address.to_owned(), declared, bound });
        self
    }

    /// Adds an operation to the latest port.
    pub fn operation(mut self, name: &str, element: &str, action: &str) -> Self {
        let Port { name: port, soap, declared, bound, .. } = self.ports.last_mut().unwrap();
        self.messages += &format!(r#"<message name="{port}{name}"><part name="p" element="t:{element}"/></message>"#);
        *declared += &format!(
            r#"<operation name="{name}"><input message="t:{port}{name}"/><output message="t:{port}{name}"/></operation>"#
        );
        *bound += &format!(
            r#"<operation name="{name}"><{soap}:operation soapAction="{action}"/>
<input><{soap}:body use="literal"/></input><output><{soap}:body use="literal"/></output></operation>"#
        );
        self
    }

    pub fn text(self) -> String {
        let Self { types, messages, ports } = self;
        let (mut bindings, mut service) = (String::new(), String::new());
        for Port { name, soap, address, declared, bound } in ports {
            bindings += &format!(
                r#"<portType name="{name}">{declared}</portType><binding name="{name}" type="t:{name}">
<{soap}:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>{bound}</binding>"#
            );
            service +=
                &format!(r#"<port name="{name}" binding="t:{name}"><{soap}:address location="{address}"/></port>"#);
        }
        format!(
            r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:t="urn:t" xmlns:xs="{XSD}" targetNamespace="urn:t"
xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/">
<types>{types}</types>{messages}{bindings}<service name="S">{service}</service></definitions>"#
        )
    }
}

/// The `t:op` element.
pub fn op(content: &str) -> String {
    format!("<t:op xmlns:t=\"urn:t\">{content}</t:op>")
}

pub const MTOM: &str =
    r#"multipart/related; type="application/xop+xml"; boundary="frontier"; start="<root>"; start-info="text/xml""#;

/// The body that goes with `MTOM`. Attachments are given by Content-ID.
pub fn package(envelope: &str, attachments: &[(&str, &[u8])]) -> Vec<u8> {
    let root = "Content-Type: application/xop+xml; charset=UTF-8; type=\"text/xml\"\r\nContent-ID: <root>";
    let mut bytes = format!("--frontier\r\n{root}\r\n\r\n{envelope}\r\n").into_bytes();
    for (id, content) in attachments {
        bytes.extend([format!("--frontier\r\nContent-ID: <{id}>\r\n\r\n").as_bytes(), content, b"\r\n"].concat());
    }
    [&bytes[..], b"--frontier--\r\n"].concat()
}

pub fn include(id: &str) -> String {
    format!("<xop:Include xmlns:xop=\"http://www.w3.org/2004/08/xop/include\" href=\"cid:{id}\"/>")
}

/// A signature over the element with this id. The bus compares what is covered, and never checks the value.
pub fn signature(id: &str) -> String {
    let exclusive = "Algorithm=\"http://www.w3.org/2001/10/xml-exc-c14n#\"";
    format!(
        "<ds:Signature xmlns:ds=\"{DSIG}\"><ds:SignedInfo><ds:CanonicalizationMethod {exclusive}/>\
         <ds:Reference URI=\"#{id}\"><ds:Transforms><ds:Transform {exclusive}/></ds:Transforms></ds:Reference>\
         </ds:SignedInfo><ds:SignatureValue>over-{id}</ds:SignatureValue></ds:Signature>"
    )
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

/// Serves the shop's contract with its own address in it.
pub fn shop() -> Backend {
    Backend::start(|request| match request.body.is_empty() {
        true => Http::ok(ORDERS_WSDL.replace("127.0.0.1:8081", request.header("Host").unwrap())),
        false => Http::ok(envelope(STATUS)),
    })
}
