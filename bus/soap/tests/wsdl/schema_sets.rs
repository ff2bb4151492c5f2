//! The liberties that real contracts take with XML Schema.

use wsmb_soap::wsdl::Validator;

use crate::support::*;

const COUNT: &str = "<xs:simpleType name='Count'><xs:restriction base='xs:int'/></xs:simpleType>";

async fn judge(content: &str) -> Judge {
    Judge::of(&load(&with_schema(content)).await)
}

#[track_caller]
fn assert_counts(judge: &Judge) {
    assert_eq!((&*judge.order("1"), &*judge.order("one"), judge.0.warnings()), ("valid", "datatype", &[][..]));
}

#[tokio::test]
async fn sibling_schemas_see_each_other_with_or_without_an_import() {
    for import in ["", "<xs:import namespace='urn:o'/>"] {
        let own = schema("urn:t", &format!("{import}<xs:element name='order' type='o:Count'/>"));
        let wsdl = with_types(&(own + &schema("urn:o", COUNT))).replace("<types>", "<types xmlns:o='urn:o'>");
        assert_counts(&Judge::of(&load(&wsdl).await));
    }
}

#[tokio::test]
async fn documents_of_one_namespace_merge_and_repeats_count_once() {
    let imports =
        ["a.xsd", "b.xsd", "copy.xsd"].map(|file| format!("<xs:import namespace='urn:t' schemaLocation='{file}'/>"));
    let (wsdl, count) = (with_types(&schema("urn:o", &imports.concat())), schema("urn:t", COUNT));
    let order = schema("urn:t", "<xs:element name='order' type='t:Count'/>");
    let files = [("main.wsdl", &*wsdl), ("a.xsd", &order), ("b.xsd", &count), ("copy.xsd", &count)];
    assert_counts(&Judge::of(&load_files(&files).await.unwrap()));
}

#[tokio::test]
async fn a_schema_without_a_namespace_takes_that_of_each_includer() {
    let include = "<xs:include schemaLocation='any.xsd'/>";
    let wsdl = with_types(&(schema("urn:o", include) + &schema("urn:t", include)));
    let chameleon = format!("<xs:schema {XS}><xs:element name='order' type='Count'/>{COUNT}</xs:schema>");
    assert_counts(&Judge::of(&load_files(&[("main.wsdl", &wsdl), ("any.xsd", &chameleon)]).await.unwrap()));
}

#[tokio::test]
async fn a_redefinition_is_in_force_for_validation_and_samples() {
    let wsdl = with_schema(
        "<xs:redefine schemaLocation='old.xsd'><xs:simpleType name='Count'><xs:restriction base='t:Count'>\
         <xs:minInclusive value='7'/></xs:restriction></xs:simpleType></xs:redefine>",
    );
    let old = schema("urn:t", &format!("<xs:element name='order' type='t:Count'/>{COUNT}"));
    let contract = load_files(&[("main.wsdl", &wsdl), ("old.xsd", &old)]).await.unwrap();
    assert_eq!(Judge::of(&contract).order("1"), "min-inclusive");
    assert_has(contract.sample(&contract.operations()[0]).unwrap(), ">7<");
}

#[tokio::test]
async fn every_built_in_schema_compiles() {
    let imports = [
        "http://www.w3.org/XML/1998/namespace",
        "http://schemas.xmlsoap.org/wsdl/",
        "http://schemas.xmlsoap.org/soap/envelope/",
        "http://schemas.xmlsoap.org/soap/encoding/",
        "http://www.w3.org/2003/05/soap-envelope",
        "http://www.w3.org/2003/05/soap-encoding",
        "http://www.w3.org/2005/05/xmlmime",
        "http://www.w3.org/2004/11/xmlmime",
        "http://www.w3.org/2004/08/xop/include",
        "http://ws-i.org/profiles/basic/1.1/xsd",
        "http://www.w3.org/2005/08/addressing",
        "http://schemas.xmlsoap.org/ws/2004/08/addressing",
        "http://www.w3.org/2000/09/xmldsig#",
        "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd",
        "http://www.w3.org/1999/xlink",
    ];
    let imports = imports.map(|namespace| format!("<xs:import namespace='{namespace}'/>")).concat();
    let contract = load(&with_schema(&format!("{imports}<xs:element name='order' type='xs:int'/>"))).await;
    assert_eq!(contract.publish("wsdl", "", &|_| String::new()).unwrap().matches("?xsd=").count(), 15);
    assert_counts(&Judge::of(&contract));
}

#[tokio::test]
async fn only_the_competing_particles_of_an_ambiguous_type_are_loosened() {
    let element = |name: &str, occurs: &str| format!("<xs:element name='{name}' type='xs:int' {occurs}/>");
    let optional = "minOccurs='0' maxOccurs='unbounded'";
    let content =
        [element("id", ""), element("a", optional), element("b", optional), element("a", optional), element("end", "")];
    let types =
        format!("\n<xs:complexType name='Odd'><xs:sequence>{}</xs:sequence></xs:complexType>", content.concat());
    let judge = judge(&format!("<xs:element name='order' type='t:Odd'/>{types}")).await;
    assert_has(&judge.0.warnings()[0], "main.wsdl, line 2: the type {urn:t}Odd has an ambiguous content model");
    assert_eq!(judge.order("<id>1</id><b>1</b><a>1</a><end>1</end>"), "valid");
    assert_eq!(judge.order("<id>1</id><end>1</end>"), "valid");
    assert_eq!(judge.order("<id>1</id><a>x</a><end>1</end>"), "datatype");
    assert_eq!(judge.order("<id>1</id><a>1</a>"), "missing-element");
    assert_eq!(judge.order("<a>1</a><end>1</end>"), "unexpected-element");
}

#[tokio::test]
async fn other_ambiguities_still_accept_what_the_schema_means() {
    let many = "minOccurs='0' maxOccurs='unbounded'";
    let (a, b) = (format!("<xs:element name='a' type='xs:int' {many}/>"), "<xs:element name='b' type='xs:int'/>");
    let sequence = |content: String| format!("<xs:sequence>{content}</xs:sequence>");
    let extension = format!(
        "<xs:complexContent><xs:extension base='t:Base'>{}</xs:extension></xs:complexContent>",
        sequence(format!("{a}{b}"))
    );
    let base = |content: &str| format!("<xs:complexType name='Base'>{}</xs:complexType>", sequence(content.into()));
    let any = format!("<xs:any processContents='lax' {many}/>");
    for schema in [
        order(&format!(
            "<xs:choice>{}{}</xs:choice>",
            sequence(format!("{a}{b}")),
            sequence(format!("{a}<xs:element name='c'/>"))
        )),
        order(&sequence(format!("{a}{any}"))),
        order(&sequence(format!("<xs:group ref='t:G'/>{a}{b}")))
            + &format!("<xs:group name='G'>{}</xs:group>", sequence(a.clone())),
        order(&extension) + &base(&a),
        order(&extension) + &base(&any),
    ] {
        let judge = judge(&schema).await;
        assert_eq!(judge.order("<a>1</a><a>2</a><b>3</b>"), "valid", "{schema}");
        assert_eq!(judge.order("text"), "unexpected-text", "{schema}");
    }
}

#[tokio::test]
async fn a_broken_component_matters_only_where_a_literal_operation_needs_it() {
    let broken = "\n\n<xs:complexType name='Broken'><xs:attribute name='a' type='t:Gone'/></xs:complexType>\
                  <xs:element name='user' type='t:Broken'/>";
    let judge = judge(&format!("<xs:element name='order' type='xs:int'/>{broken}")).await;
    assert_eq!(judge.order("one"), "datatype");
    assert_has(&judge.0.warnings()[0], "components left out: 2");

    let needed = load(&with_schema(&format!("<xs:element name='order' type='t:Broken'/>{broken}"))).await;
    let error = Validator::for_contract(&needed).unwrap_err();
    assert_has(&error, "main.wsdl, line 3: ");
    assert_has(error, "{urn:t}Gone");
}

#[tokio::test]
async fn an_undeclared_part_is_a_warning_unless_an_import_is_missing() {
    let judge = judge("").await;
    assert_has(&judge.0.warnings()[0], "no schema declares the element {urn:t}order");
    assert_eq!((&*judge.order("anything"), &*judge.body("<t:other/>")), ("valid", "unexpected-element"));
    assert_has(Validator::for_contract(&load(&including("gone.xsd")).await).unwrap_err(), "gone.xsd");
}

#[tokio::test]
async fn a_dot_net_data_set_is_accepted() {
    let import = "<xs:import namespace='http://www.w3.org/2001/XMLSchema'/>";
    let judge =
        judge(&(import.to_owned() + &order("<xs:sequence><xs:element ref='xs:schema'/><xs:any/></xs:sequence>"))).await;
    assert_eq!(judge.order("<xs:schema><xs:element name='Row'/></xs:schema><o:diffgram><Row/></o:diffgram>"), "valid");
}

#[tokio::test]
async fn facets_that_libxml2_cannot_read_do_not_stop_the_others() {
    let restricted = |base: &str, facets: &str| {
        format!(
            "<xs:element name='order'><xs:simpleType><xs:restriction base='xs:{base}'>{facets}</xs:restriction>\
             </xs:simpleType></xs:element>"
        )
    };
    let dialect = judge(&restricted("string", "<xs:pattern value='(?i)a+?'/><xs:maxLength value='2'/>")).await;
    assert_has(&dialect.0.warnings()[0], "is not checked");
    assert_eq!((&*dialect.order("A"), &*dialect.order("AAA")), ("valid", "max-length"));
    let long = judge(&restricted("decimal", "<xs:maxInclusive value='9999999999999999999999.999999'/>")).await;
    assert_eq!(
        (&*long.order("9999999999999999999999.99"), &*long.order("10000000000000000000000")),
        ("valid", "max-inclusive")
    );
}

#[tokio::test]
async fn an_error_beyond_libxml2s_line_count_keeps_its_line() {
    let filler: String = (0..70_000).map(|n| format!("<xs:attribute name='a{n}'/>\n")).collect();
    let contract = load(&with_schema(&format!("{filler}<xs:element name='order' type='t:Gone'/>"))).await;
    assert_eq!(Validator::for_contract(&contract).unwrap_err().line, Some(70_001));
}
