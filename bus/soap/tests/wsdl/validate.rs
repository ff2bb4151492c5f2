use wsmb_soap::wsdl::{Source, Validator};

use crate::support::*;

const ELEMENTS: &str = "<xs:element name='order' type='xs:int'/><xs:element name='session' type='xs:int'/>";
const WSU: &str = "xmlns:u='http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd'";

async fn with_header(elements: &str) -> Judge {
    let parts = "<part name='b' element='t:order'/><part name='h' element='t:session'/>";
    let input = "<soap:body/><soap:header message='t:In' part='h'/>";
    Judge::of(&load(&operation(&schema("urn:t", elements), parts, "document", input)).await)
}

#[tokio::test]
async fn the_body_holds_exactly_the_operations_parts() {
    let judge = with_header(ELEMENTS).await;
    for (body, verdict) in [
        (" <t:order>1</t:order> <!-- fine --> ", "valid"),
        ("<t:order>one</t:order>", "datatype"),
        ("", "missing-element"),
        ("<t:session>1</t:session>", "unexpected-element"),
        ("<t:order>1</t:order><t:order>2</t:order>", "unexpected-element"),
        ("<t:order>1</t:order>stray", "unexpected-text"),
        ("<t:order xsi:type='xs:short'>1</t:order>", "valid"),
        (&format!("<t:order s:encodingStyle='' u:Id='a' {WSU}>1</t:order>"), "valid"),
        ("<t:order s:mustUnderstand='1'>1</t:order>", "unexpected-attribute"),
    ] {
        assert_eq!(judge.body(body), verdict, "{body}");
    }
}

#[tokio::test]
async fn declared_headers_are_checked_without_soaps_own_attributes() {
    let judge = with_header(ELEMENTS).await;
    for (header, verdict) in [
        (&*format!("<t:session s:mustUnderstand='1' s:actor='a' u:Id='a' {WSU}>1</t:session>"), "valid"),
        ("<t:session>1</t:session><t:session>one</t:session>", "datatype"),
        ("<t:session other='1'>1</t:session>", "unexpected-attribute"),
        ("<o:anything/><t:order>not a header of the operation</t:order>", "valid"),
    ] {
        assert_eq!(judge.envelope(header, "<t:order>1</t:order>"), verdict, "{header}");
    }
}

#[tokio::test]
async fn a_header_may_require_must_understand() {
    let judge = with_header(
        "<xs:element name='order'/><xs:element name='session' xmlns:s='http://schemas.xmlsoap.org/soap/envelope/'>\
         <xs:complexType><xs:attribute ref='s:mustUnderstand' use='required'/></xs:complexType></xs:element>",
    );
    let judge = judge.await;
    assert_eq!(judge.envelope("<t:session s:mustUnderstand='1' s:actor='a'/>", "<t:order/>"), "valid");
    assert_eq!(judge.envelope("<t:session/>", "<t:order/>"), "missing-attribute");
}

#[tokio::test]
async fn rpc_parts_are_checked_inside_their_wrapper() {
    let code = "<xs:simpleType name='Code'><xs:restriction base='xs:string'><xs:length value='2'/></xs:restriction>\
     </xs:simpleType>";
    let parts = "<part name='n' type='xs:int'/><part name='code' type='t:Code'/>";
    let judge =
        Judge::of(&load(&operation(&schema("urn:t", code), parts, "rpc", "<soap:body namespace='urn:o'/>")).await);
    for (content, verdict) in [
        ("<n>1</n><code>ab</code>", "valid"),
        ("<n>1</n><code>abc</code>", "length"),
        ("<n>1</n>", "missing-element"),
        ("<o:n>1</o:n><code>ab</code>", "unexpected-element"),
    ] {
        assert_eq!(judge.body(&format!("<o:Place>{content}</o:Place>")), verdict, "{content}");
    }
}

#[tokio::test]
async fn an_error_in_a_part_given_by_type_names_the_senders_element() {
    let contract = load(&operation("", "<part name='count' type='xs:int'/>", "document", "<soap:body/>")).await;
    let validator = Validator::for_contract(&contract).unwrap();
    let invalid =
        check(&validator, Some(&contract.operations()[0].input), &envelope("", "\n<count>x</count>")).unwrap_err();
    assert_eq!((&*invalid.element, invalid.line, &*invalid.rule), ("count", 2, "datatype"));
}

#[tokio::test]
async fn an_attachment_counts_as_its_content_even_where_the_schema_spells_out_xop() {
    let xop = "xmlns:x='http://www.w3.org/2004/08/xop/include'";
    let spelt_out = order(&format!("<xs:sequence><xs:element ref='x:Include' {xop}/></xs:sequence>"));
    for declaration in ["<xs:element name='order' type='xs:base64Binary'/>", &spelt_out] {
        let judge = Judge::of(&load(&with_schema(declaration)).await);
        assert_eq!(judge.order(&format!("<x:Include {xop} href='cid:known'/>")), "valid");
        assert_eq!(judge.order(&format!("<x:Include {xop} href='cid:other'/>")), "missing-attachment");
    }
}

#[tokio::test]
async fn declared_fault_details_are_checked() {
    let validator = with_header(ELEMENTS).await.0;
    for (detail, is_valid) in [("<t:session>1</t:session><stack/>", true), ("<t:session>one</t:session>", false)] {
        let fault = parse(&format!("<Fault xmlns:t='urn:t'><detail>{detail}</detail></Fault>"));
        assert_eq!(validator.check_fault(None, fault.element(), &|_| None).is_ok(), is_valid);
    }
}

#[tokio::test]
async fn plain_schema_files_check_whatever_they_declare() {
    let folder = tempfile::tempdir().unwrap();
    let other = schema("urn:o", "<xs:import namespace='urn:t' schemaLocation='t.xsd'/><xs:element name='ping'/>");
    write(folder.path(), &[("t.xsd", &schema("urn:t", ELEMENTS)), ("o.xsd", &other)]);
    let sources = ["t.xsd", "o.xsd"].map(|file| Source::parse(file, folder.path()).unwrap());
    let validator = Validator::for_schemas(&sources, None).await.unwrap();
    for (header, body, rule) in [
        ("<o:unknown/>", "<t:order>1</t:order><o:ping/>", None),
        ("<t:session>one</t:session>", "<o:ping/>", Some("datatype")),
        ("", "<o:ping/><o:unknown/>", Some("undeclared-element")),
        ("", "", Some("missing-element")),
    ] {
        assert_eq!(
            check(&validator, None, &envelope(header, body)).err().map(|own| own.rule).as_deref(),
            rule,
            "{body}"
        );
    }
}
