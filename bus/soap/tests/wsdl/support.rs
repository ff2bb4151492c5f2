//! Builds small contracts in the namespace `urn:t`, whose prefix is `t`.

use std::path::Path;

use wsmb_soap::wsdl::{Contract, LoadError, Shape, Source, Validator};
use wsmb_xml::xsd::Invalid;
use wsmb_xml::{Document, Limits};

pub const BACK_END: &str = "http://legacy.test:8080/orders";
pub const XS: &str = "xmlns:xs='http://www.w3.org/2001/XMLSchema'";

pub fn definitions(content: &str) -> String {
    format!(
        "<definitions xmlns='http://schemas.xmlsoap.org/wsdl/' xmlns:soap='http://schemas.xmlsoap.org/wsdl/soap/' \
         xmlns:soap12='http://schemas.xmlsoap.org/wsdl/soap12/' xmlns:http='http://schemas.xmlsoap.org/wsdl/http/' \
         xmlns:mime='http://schemas.xmlsoap.org/wsdl/mime/' xmlns:enc='http://schemas.xmlsoap.org/soap/encoding/' \
         xmlns:wsam='http://www.w3.org/2007/05/addressing/metadata' {XS} xmlns:t='urn:t' targetNamespace='urn:t'>\
         {content}</definitions>"
    )
}

pub fn schema(namespace: &str, content: &str) -> String {
    format!(
        "<xs:schema {XS} xmlns:t='urn:t' targetNamespace='{namespace}' elementFormDefault='qualified'>\
         {content}</xs:schema>"
    )
}

/// A one-way operation `Place`, on one port.
pub fn operation(types: &str, parts: &str, style: &str, input: &str) -> String {
    definitions(&format!(
        "<types>{types}</types><message name='In'>{parts}</message>\
         <portType name='Type'><operation name='Place'><input message='t:In'/></operation></portType>\
         <binding name='Binding' type='t:Type'><soap:binding style='{style}'/>\
         <operation name='Place'><soap:operation soapAction='urn:place'/><input>{input}</input></operation></binding>\
         <service name='Orders'><port name='Port' binding='t:Binding'><soap:address location='{BACK_END}'/></port>\
         </service>"
    ))
}

/// `Place` takes the element `t:order`, which these schemas declare.
pub fn with_types(types: &str) -> String {
    operation(types, "<part name='body' element='t:order'/>", "document", "<soap:body use='literal'/>")
}

pub fn with_schema(content: &str) -> String {
    with_types(&schema("urn:t", content))
}

/// The declaration of `t:order` with this content.
pub fn order(content: &str) -> String {
    format!("<xs:element name='order'><xs:complexType>{content}</xs:complexType></xs:element>")
}

pub fn including(location: &str) -> String {
    with_schema(&format!("<xs:include schemaLocation='{location}'/>"))
}

pub fn order_schema() -> String {
    schema("urn:t", "<xs:element name='order' type='xs:int'/>")
}

pub fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
}

/// The first file is the entry.
pub async fn load_files(files: &[(&str, &str)]) -> Result<Contract, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), files);
    Contract::load(&Source::parse(files[0].0, folder.path())?, None).await
}

pub async fn load(wsdl: &str) -> Contract {
    load_files(&[("main.wsdl", wsdl)]).await.unwrap()
}

pub fn source(url: &str) -> Source {
    Source::parse(url, Path::new(".")).unwrap()
}

pub async fn load_url(url: &str) -> Result<Contract, LoadError> {
    Contract::load(&source(url), None).await
}

pub fn parse(text: &str) -> Document {
    Document::parse(text.into(), Limits::default()).unwrap()
}

pub fn envelope(header: &str, body: &str) -> String {
    format!(
        "<s:Envelope xmlns:s='http://schemas.xmlsoap.org/soap/envelope/' xmlns:t='urn:t' xmlns:o='urn:o' {XS} \
         xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'><s:Header>{header}</s:Header><s:Body>{body}</s:Body>\
         </s:Envelope>"
    )
}

/// The only attachment is `cid:known`.
pub fn check(validator: &Validator, shape: Option<&Shape>, envelope: &str) -> Result<(), Invalid> {
    let envelope = parse(envelope);
    let child = |local| envelope.element().elements().find(|child| child.name().local == local);
    validator
        .check(shape, child("Header"), child("Body").unwrap(), &|href| (href == "cid:known").then(|| "AAAA".into()))
}

/// Judges requests for a contract's first operation.
pub struct Judge(pub Validator, Shape);

impl Judge {
    pub fn of(contract: &Contract) -> Self {
        Self(Validator::for_contract(contract).unwrap(), contract.operations()[0].input.clone())
    }

    /// "valid", or the rule that is broken.
    pub fn envelope(&self, header: &str, body: &str) -> String {
        check(&self.0, Some(&self.1), &envelope(header, body)).map_or_else(|invalid| invalid.rule, |()| "valid".into())
    }

    pub fn body(&self, body: &str) -> String {
        self.envelope("", body)
    }

    pub fn order(&self, content: &str) -> String {
        self.body(&format!("<order xmlns='urn:t'>{content}</order>"))
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "{wanted:?} is not in {text}");
}
