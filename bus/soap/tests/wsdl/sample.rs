use wsmb_soap::wsdl::{LoadError, Validator};

use crate::support::*;

/// The sample of a contract's first operation, once its validator has accepted it.
async fn valid_sample(wsdl: &str) -> String {
    let contract = load(wsdl).await;
    let (operation, validator) = (&contract.operations()[0], Validator::for_contract(&contract).unwrap());
    let sample = contract.sample(operation).unwrap();
    assert_eq!(validator.warnings(), [""; 0]);
    assert_eq!(check(&validator, Some(&operation.input), &sample), Ok(()), "{sample}\n{wsdl}");
    sample
}

fn sequence(content: &str) -> String {
    order(&format!("<xs:sequence>{content}</xs:sequence>"))
}

/// Facets are written as `kind=value`, with `;` between them.
fn restriction(base: &str, facets: &str) -> String {
    let facets = facets.split(';').filter_map(|facet| facet.split_once('='));
    let facets: String = facets.map(|(kind, value)| format!("<xs:{kind} value='{value}'/>")).collect();
    format!("<xs:simpleType><xs:restriction base='xs:{base}'>{facets}</xs:restriction></xs:simpleType>")
}

#[tokio::test]
async fn a_sample_is_an_indented_envelope_with_headers_and_optional_elements() {
    let elements = sequence("<xs:element name='note' type='xs:string' minOccurs='0' form='unqualified'/>")
        + "<xs:element name='session' type='xs:int'/>";
    let parts = "<part name='b' element='t:order'/><part name='h' element='t:session'/>";
    let wsdl =
        operation(&schema("urn:t", &elements), parts, "document", "<soap:body/><soap:header message='t:In' part='h'/>");
    let expected = r#"<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope"
    xmlns:ns1="urn:t">
  <soap:Header>
    <ns1:session>1</ns1:session>
  </soap:Header>
  <soap:Body>
    <ns1:order>
      <note>string</note>
    </ns1:order>
  </soap:Body>
</soap:Envelope>
"#;
    assert_eq!(valid_sample(&wsdl.replace("soap:", "soap12:")).await, expected);
}

#[tokio::test]
async fn every_built_in_type_has_a_value() {
    let types = "string boolean float double decimal duration dateTime time date gYearMonth gYear gMonthDay gDay \
                 gMonth hexBinary base64Binary anyURI QName token language Name NMTOKEN NMTOKENS NCName ID IDREF \
                 integer byte nonPositiveInteger negativeInteger nonNegativeInteger unsignedByte positiveInteger \
                 anyType anySimpleType";
    let elements: String =
        types.split(' ').map(|name| format!("<xs:element name='{name}' type='xs:{name}'/>")).collect();
    assert_has(valid_sample(&with_schema(&sequence(&elements))).await, "<ns1:date>2025-01-31<");
}

#[tokio::test]
async fn values_meet_their_facets() {
    let list = format!("<xs:simpleType><xs:list>{}</xs:list></xs:simpleType>", restriction("int", "minInclusive=5"));
    let restricted = [
        ("string", "length=40"),
        ("string", "maxLength=0"),
        ("string", "enumeration=a>b;enumeration=c"),
        ("string", r"pattern=[A-Z]{2}\d{2}[A-Z0-9]{1,30};minLength=15"),
        ("string", r"pattern=(\+|00)[1-9]\d*(-\d+)?;length=12"),
        ("string", r"pattern=[^\s@a-z]+@\p{Ll}+\.[a-z-[a-x]]{2,}"),
        ("string", r"pattern=\i\c*/\P{L}\W[\-\]]\p{IsCyrillic}"),
        ("token", r"pattern=a{3}|b{5}|c{9};minLength=4;maxLength=6"),
        ("int", r"pattern=\d{4};minInclusive=5000"),
        ("int", "minExclusive=100;maxExclusive=102"),
        ("long", "maxExclusive=-9000000000000000000"),
        ("decimal", "minExclusive=0;maxExclusive=0.01;fractionDigits=3"),
        ("decimal", "totalDigits=1;fractionDigits=0"),
        ("double", "minExclusive=1E10"),
        ("date", "minExclusive=2090-12-31"),
        ("dateTime", r"pattern=\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+\-]\d\d:\d\d"),
        ("date", r"pattern=.+Z"),
        ("time", "maxExclusive=08:00:00"),
        ("duration", "maxInclusive=PT1H"),
        ("boolean", "pattern=0|1"),
        ("hexBinary", "length=5"),
        ("base64Binary", "minLength=100"),
        ("QName", "enumeration=t:name"),
    ];
    for definition in restricted.map(|(base, facets)| restriction(base, facets)).into_iter().chain([
        format!("<xs:simpleType><xs:restriction>{list}<xs:length value='3'/></xs:restriction></xs:simpleType>"),
        format!("<xs:simpleType><xs:union>{}{list}</xs:union></xs:simpleType>", restriction("string", "pattern=x+")),
    ]) {
        assert_has(
            valid_sample(&with_schema(&format!("<xs:element name='order'>{definition}</xs:element>"))).await,
            "</ns1:order>",
        );
    }
}

#[tokio::test]
async fn content_models_are_followed() {
    let shared = "<xs:complexType name='Shape' abstract='true'><xs:sequence><xs:element name='id' type='xs:int'/>\
     </xs:sequence>\
        <xs:attribute name='unit' use='required' fixed='mm'/></xs:complexType>\
        <xs:complexType name='Circle'><xs:complexContent><xs:extension base='t:Shape'><xs:group ref='t:Round'/>\
        </xs:extension></xs:complexContent></xs:complexType>\
        <xs:group name='Round'><xs:sequence><xs:element name='radius' type='xs:int' fixed='7'/></xs:sequence>\
        </xs:group>\
        <xs:element name='head' type='xs:int' abstract='true'/><xs:element name='member' substitutionGroup='t:head'/>\
        <xs:complexType name='Tree'><xs:choice><xs:element name='fork' type='t:Tree' minOccurs='2' maxOccurs='2'/>\
        <xs:element name='leaf'/></xs:choice></xs:complexType>\
        <xs:complexType name='Chain'><xs:all><xs:element name='next' type='t:Chain' nillable='true'/></xs:all>\
        </xs:complexType>\
        <xs:complexType name='Tagged'><xs:simpleContent><xs:extension base='xs:int'>\
        <xs:attribute name='id' type='xs:ID' use='required'/></xs:extension></xs:simpleContent></xs:complexType>";
    for (content, wanted) in [
        ("<xs:element name='shape' type='t:Shape'/>", "xsi:type=\"ns1:Circle\" unit=\"mm\""),
        ("<xs:element ref='t:head'/>", "<ns1:member>1<"),
        ("<xs:element name='tree' type='t:Tree'/>", "<ns1:leaf/>"),
        ("<xs:element name='chain' type='t:Chain'/>", "xsi:nil=\"true\""),
        ("<xs:element name='tag' type='t:Tagged' minOccurs='3' maxOccurs='3'/>", "id=\"id"),
        ("<xs:any namespace='##other' processContents='lax'/>", "anything"),
        ("<xs:any namespace='##targetNamespace'/>", "<ns1:member>"),
    ] {
        assert_has(valid_sample(&with_schema(&(sequence(content) + shared))).await, wanted);
    }
}

#[tokio::test]
async fn repeated_elements_differ_where_they_must() {
    let unique = "<xs:unique name='u'><xs:selector xpath='t:line'/><xs:field xpath='.'/></xs:unique></xs:element>";
    let lines = sequence("<xs:element name='line' type='xs:string' minOccurs='3' maxOccurs='9'/>");
    assert_has(valid_sample(&with_schema(&lines.replace("</xs:element>", unique))).await, ">string3<");
}

#[tokio::test]
async fn a_vast_schema_gives_a_short_sample() {
    let level = |n: usize| {
        let members: String =
            (0..30).map(|m| format!("<xs:element name='e{m}' type='t:T{}' minOccurs='0'/>", n + 1)).collect();
        format!("<xs:complexType name='T{n}'><xs:sequence>{members}</xs:sequence></xs:complexType>")
    };
    let types: String = (0..9).map(level).collect();
    let sample = valid_sample(&with_schema(&format!(
        "<xs:element name='order' type='t:T0'/>{types}<xs:complexType name='T9'/>"
    )))
    .await;
    assert!(sample.contains("e29") && sample.lines().count() < 300, "{sample}");
}

#[tokio::test]
async fn a_schema_without_a_finite_instance_is_an_error() {
    let contract = load(&with_schema(&sequence("<xs:element ref='t:order'/>"))).await;
    assert_has(contract.sample(&contract.operations()[0]).unwrap_err(), "cannot make a sample of Place");
}

#[tokio::test]
async fn an_encoded_request_has_its_wrapper_types_and_arrays() {
    let array = "<xs:complexType name='Ints' xmlns:w='http://schemas.xmlsoap.org/wsdl/'><xs:complexContent>\
        <xs:restriction base='enc:Array'><xs:attribute ref='enc:arrayType' w:arrayType='xs:int[]'/></xs:restriction>\
        </xs:complexContent></xs:complexType>";
    let wsdl =
        operation(&schema("urn:t", array), "<part name='all' type='t:Ints'/>", "rpc", "<soap:body use='encoded'/>");
    let sample = valid_sample(&wsdl).await;
    assert_has(&sample, "<ns1:Place soap:encodingStyle=\"http://schemas.xmlsoap.org/soap/encoding/\">");
    assert_has(&sample, "<all xsi:type=\"ns1:Ints\" soapenc:arrayType=\"xs:int[1]\">");
    assert_has(&sample, "<item xsi:type=\"xs:int\">1</item>");
}

async fn sample_of(content: &str) -> Result<String, LoadError> {
    let contract = load(&with_schema(content)).await;
    contract.sample(&contract.operations()[0])
}

#[tokio::test]
async fn a_large_count_is_avoided_where_the_schema_allows() {
    let many = "minOccurs='4000000000' maxOccurs='unbounded'";
    let emptiable = format!("<xs:sequence {many}><xs:element name='b' minOccurs='0'/></xs:sequence>");
    let choice = format!("<xs:choice><xs:element name='a' {many}/><xs:element name='b'/></xs:choice>");
    for content in [emptiable, choice] {
        assert_eq!(sample_of(&sequence(&content)).await.unwrap().matches("<ns1:b/>").count(), 1);
    }
}

#[tokio::test]
async fn a_sample_of_gigabytes_is_an_error() {
    let long = restriction("string", "length=99999");
    let many = format!("<xs:element name='a' minOccurs='40000' maxOccurs='40000'>{long}</xs:element>");
    let list = format!(
        "<xs:element name='a'><xs:simpleType><xs:restriction><xs:simpleType><xs:list>{long}</xs:list></xs:simpleType>\
         <xs:length value='99999'/></xs:restriction></xs:simpleType></xs:element>"
    );
    for content in [many, list] {
        assert_has(sample_of(&sequence(&content)).await.unwrap_err(), "of a reasonable size");
    }
}

#[tokio::test]
async fn a_name_that_xml_does_not_allow_is_an_error() {
    assert_has(sample_of(&sequence("<xs:element name='a b'/>")).await.unwrap_err(), "is not XML");
}

#[tokio::test]
async fn definitions_that_hold_themselves_twice_come_to_an_end() {
    let twice = |kind| format!("<xs:{kind} ref='t:g'/><xs:{kind} ref='t:g'/>");
    let group = format!("<xs:group name='g'><xs:sequence>{}</xs:sequence></xs:group>", twice("group"));
    let attributes = format!("<xs:attributeGroup name='g'>{}</xs:attributeGroup>", twice("attributeGroup"));
    let union = "<xs:simpleType name='g'><xs:union memberTypes='t:g t:g'/></xs:simpleType>";
    for content in [
        sequence("<xs:group ref='t:g'/><xs:any processContents='lax'/>") + &group,
        order("<xs:attributeGroup ref='t:g'/>") + &attributes,
        format!("<xs:element name='order' type='t:g'/>{union}"),
    ] {
        let contract = load(&with_schema(&content)).await;
        assert_has(contract.sample(&contract.operations()[0]).unwrap(), "<ns1:order");
        assert_has(Validator::for_contract(&contract).unwrap_err().to_string().to_lowercase(), "circular");
    }
}

#[tokio::test]
async fn groups_that_double_at_each_step_come_to_an_end() {
    let group = |n: usize| {
        let next = format!("<xs:group ref='t:g{}'/>", n + 1);
        format!("<xs:group name='g{n}'><xs:sequence>{next}{next}</xs:sequence></xs:group>")
    };
    let groups: String = (0..30).map(group).collect();
    assert_has(sample_of(&(order("<xs:group ref='t:g0'/>") + &groups)).await.unwrap(), "<ns1:order/>");
}
