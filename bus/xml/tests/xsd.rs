//! Compiling schemas, and what a caller learns from a validation.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::TcpListener;

use wsmb_xml::xsd::{CompileError, Invalid, Schema};
use wsmb_xml::{Document, Limits, Name};

const XSI: &str = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'";
const ORDER: &str = "
    <xs:element name='order' type='t:Order'/>
    <xs:complexType name='Order'><xs:sequence>
      <xs:element name='count' type='xs:int'/>
      <xs:element name='scan' minOccurs='0'><xs:simpleType>
        <xs:restriction base='xs:base64Binary'><xs:minLength value='3'/></xs:restriction>
      </xs:simpleType></xs:element>
    </xs:sequence></xs:complexType>";

fn schema_in(namespace: &str, content: &str) -> String {
    format!(
        "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:t='urn:t' xmlns:u='urn:u' \
         targetNamespace='{namespace}' elementFormDefault='qualified'>{content}</xs:schema>"
    )
}

fn compile_all(documents: &[(&str, String)]) -> Result<Schema, CompileError> {
    let map: BTreeMap<_, _> = documents.iter().map(|(uri, text)| (uri.to_string(), text.clone())).collect();
    Schema::compile(documents[0].0, &map)
}

fn compile(content: &str) -> Result<Schema, CompileError> {
    compile_all(&[("file:///main.xsd", schema_in("urn:t", content))])
}

fn parse(text: &str) -> Document {
    Document::parse(text.into(), Limits::default()).unwrap()
}

fn validate(schema: &Schema, text: &str) -> Result<(), Invalid> {
    schema.validate(parse(text).element(), &|_| None)
}

#[test]
fn an_error_names_the_element_its_line_in_the_message_and_a_rule_without_content() {
    let message = parse("<Envelope>\n<order xmlns='urn:t'>\n<count>secret\n</count></order></Envelope>");
    let order = message.element().elements().next().unwrap();
    let invalid = compile(ORDER).unwrap().validate(order, &|_| None).unwrap_err();
    assert_eq!((&*invalid.element, invalid.line, &*invalid.rule), ("{urn:t}count", 3, "datatype"));
    assert!(invalid.reason.starts_with("'secret"), "{invalid}");
}

#[test]
fn each_kind_of_mistake_is_blamed_on_its_element() {
    let schema = compile(ORDER).unwrap();
    for (content, element, rule) in [
        ("", "order", "missing-element"),
        ("<other/>", "other", "unexpected-element"),
        ("text<count>1</count>", "order", "unexpected-text"),
        ("<count><inner/></count>", "count", "unexpected-element"),
        ("<count unit='kg'>1</count>", "count", "unexpected-attribute"),
        ("<count>1</count><scan>AA==</scan>", "scan", "min-length"),
    ] {
        let invalid = validate(&schema, &format!("<order xmlns='urn:t'>{content}</order>")).unwrap_err();
        assert_eq!((invalid.element, &*invalid.rule), (format!("{{urn:t}}{element}"), rule));
        assert!(!invalid.reason.starts_with("Element '"), "{}", invalid.reason);
    }
    assert_eq!(validate(&schema, "<order/>").unwrap_err().rule, "undeclared-element");
}

#[test]
fn a_prefix_declared_on_the_envelope_serves_an_xsi_type() {
    let message = parse(&format!(
        "<Envelope xmlns:p='urn:t' {XSI}><p:order xsi:type='p:Order'><p:count>1</p:count></p:order></Envelope>"
    ));
    assert_eq!(compile(ORDER).unwrap().validate(message.element().first_child().unwrap(), &|_| None), Ok(()));
}

#[test]
fn an_xop_include_is_validated_as_its_attachment() {
    let schema = compile(ORDER).unwrap();
    let message = parse(
        "<order xmlns='urn:t'><count>1</count>
           <scan> <Include xmlns='http://www.w3.org/2004/08/xop/include' href='cid:a'/> </scan></order>",
    );
    let with = |text: Option<&str>| {
        schema.validate(message.element(), &|href| text.filter(|_| href == "cid:a").map(Into::into))
    };
    assert_eq!(with(Some("AAAA")), Ok(()));
    assert_eq!(with(Some("AA==")).unwrap_err().rule, "min-length");
    let missing = with(None).unwrap_err();
    assert_eq!((&*missing.element, &*missing.reason), ("{urn:t}scan", "The attachment 'cid:a' is missing."));
}

#[test]
fn an_element_validated_under_another_name_keeps_its_own_in_errors() {
    let schema = compile(ORDER).unwrap();
    let check = |text| schema.validate_without(parse(text).element(), Name::new("urn:t", "order"), &[], &|_| None);
    assert_eq!(check("<part><count xmlns='urn:t'>1</count></part>"), Ok(()));
    let invalid = check("<part/>").unwrap_err();
    assert_eq!(invalid.element, "part");
    assert!(invalid.reason.starts_with("Missing child"), "{invalid}");
}

#[test]
fn text_over_ten_megabytes_is_validated_and_never_quoted_whole() {
    let schema = compile(ORDER).unwrap();
    let order =
        |end| format!("<order xmlns='urn:t'><count>1</count><scan>{}{end}</scan></order>", "AAAA".repeat(3 << 20));
    assert_eq!(validate(&schema, &order("")), Ok(()));
    assert!(validate(&schema, &order("A")).unwrap_err().reason.len() < 1000);
}

#[test]
fn threads_share_a_schema_and_each_gets_its_own_error() {
    let schema = &compile(ORDER).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                for _ in 0..300 {
                    assert_eq!(validate(schema, "<order xmlns='urn:t'><count>1</count></order>"), Ok(()));
                    let invalid = validate(schema, &format!("<order xmlns='urn:t'><count>x{thread}</count></order>"));
                    assert!(invalid.unwrap_err().reason.starts_with(&format!("'x{thread}'")));
                }
            });
        }
    });
}

#[test]
fn imports_and_includes_come_from_the_map_whatever_their_declarations_say() {
    let main = "<xs:import namespace='urn:u' schemaLocation='http://erp.invalid/a?xsd=u:1'/>
                <xs:include schemaLocation='../caf%C3%A9/part.xsd'/>";
    let part = "<xs:import namespace='urn:u'/><xs:element name='größe' type='u:Size'/>";
    let size = "<xs:simpleType name='Size'><xs:restriction base='xs:int'/></xs:simpleType>";
    let schema = compile_all(&[
        ("file:///my%20files/main/main.xsd", schema_in("urn:t", main)),
        (
            "file:///my%20files/caf%C3%A9/part.xsd",
            format!("\n<?xml version='1.0' encoding='latin1'?>{}", schema_in("urn:t", part)),
        ),
        (
            "http://erp.invalid/a?xsd=u:1",
            format!("\u{FEFF}<?xml version='1.0' encoding='UTF-16'?>{}", schema_in("urn:u", size)),
        ),
    ]);
    assert_eq!(validate(&schema.unwrap(), "<größe xmlns='urn:t'>4</größe>"), Ok(()));
}

#[test]
fn neither_a_schema_nor_a_message_reaches_a_file_or_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("u.xsd");
    std::fs::write(&file, schema_in("urn:u", "<xs:element name='e'/>")).unwrap();
    for location in [file.display().to_string(), format!("http://{}/u.xsd", listener.local_addr().unwrap())] {
        let import = format!("<xs:import namespace='urn:u' schemaLocation='{location}'/>");
        let error = compile(&format!("{import}<xs:element name='a' substitutionGroup='u:e'/>")).unwrap_err();
        assert!(error.to_string().contains("u.xsd"), "{error}");
        let hinted = format!("<e xmlns='urn:u' {XSI} xsi:schemaLocation='urn:u {location}'/>");
        assert_eq!(validate(&compile(&import).unwrap(), &hinted).unwrap_err().rule, "undeclared-element");
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_problem_names_its_document_and_line_and_whether_it_is_an_ambiguity() {
    let first_problem = |part: String| {
        let main = schema_in("urn:t", "<xs:include schemaLocation='a%20part.xsd'/>");
        let error = compile_all(&[("file:///main.xsd", main), ("file:///a%20part.xsd", part)]).unwrap_err();
        let problem = &error.problems[0];
        assert_eq!(problem.document, "file:///a%20part.xsd");
        (problem.line, problem.ambiguous)
    };
    let ambiguous = "\n<xs:complexType name='T'><xs:sequence>
        <xs:element name='a' minOccurs='0'/><xs:element name='a'/></xs:sequence></xs:complexType>";
    assert_eq!(first_problem(schema_in("urn:t", ambiguous)), (2, true));
    assert_eq!(first_problem(schema_in("urn:t", "\n\n<xs:element name='a' type='t:Gone'/>")), (3, false));
    assert_eq!(first_problem("\n<a></b>".into()), (2, false));
}

#[test]
fn a_root_that_is_no_schema_is_an_error() {
    for text in ["", "<html/>", "not XML"] {
        assert!(!compile_all(&[("urn:root", text.into())]).unwrap_err().problems.is_empty());
    }
    assert!(Schema::compile("urn:absent", &BTreeMap::new()).is_err());
}

#[test]
fn an_ignored_attribute_is_ignored_on_the_top_element_only() {
    let schema = compile(ORDER).unwrap();
    let (order, ignored) = (Name::new("urn:t", "order"), [Name::new("", "role")]);
    let check = |text| schema.validate_without(parse(text).element(), order, &ignored, &|_| None);
    assert_eq!(check("<order xmlns='urn:t' role='a'><count>1</count></order>"), Ok(()));
    let inner = check("<order xmlns='urn:t'><count role='a'>1</count></order>");
    assert_eq!(inner.unwrap_err().rule, "unexpected-attribute");
}
