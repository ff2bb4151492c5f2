//! The validator is fed from our tree, not by libxml2's parser. These are the cases in which the two could differ.

use wsmb_xml::xsd::Schema;
use wsmb_xml::{Document, Limits};

const SCHEMA: &str = "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:t='urn:t' targetNamespace='urn:t'>
  <xs:element name='r'>
    <xs:complexType><xs:choice minOccurs='0' maxOccurs='unbounded'>
      <xs:element name='int' type='xs:int' nillable='true'/>
      <xs:element name='three' type='t:Three'/>
      <xs:element name='qname' type='xs:QName'/>
      <xs:element name='base' type='t:Base'/>
      <xs:element name='defaulted' type='xs:int' default='1'/>
      <xs:element name='empty'><xs:complexType>
        <xs:attribute name='three' type='t:Three'/><xs:attribute name='qname' type='xs:QName'/>
        <xs:attribute name='key' type='xs:int'/><xs:attribute name='ref' type='xs:int'/>
      </xs:complexType></xs:element>
      <xs:element name='skip'><xs:complexType><xs:sequence>
        <xs:any processContents='skip' maxOccurs='unbounded'/>
      </xs:sequence></xs:complexType></xs:element>
      <xs:element name='any'/>
    </xs:choice></xs:complexType>
    <xs:unique name='key'><xs:selector xpath='empty'/><xs:field xpath='@key'/></xs:unique>
    <xs:keyref name='ref' refer='t:key'><xs:selector xpath='empty'/><xs:field xpath='@ref'/></xs:keyref>
    <xs:unique name='text'><xs:selector xpath='.//three'/><xs:field xpath='.'/></xs:unique>
  </xs:element>
  <xs:simpleType name='Three'><xs:restriction base='xs:string'><xs:length value='3'/></xs:restriction></xs:simpleType>
  <xs:complexType name='Base'/>
  <xs:complexType name='Derived'><xs:complexContent><xs:extension base='t:Base'>
    <xs:sequence><xs:element name='more'/></xs:sequence>
  </xs:extension></xs:complexContent></xs:complexType>
</xs:schema>";

const VALID: &str = "";

/// Each case is the content of `t:r` and the rule that it breaks.
fn assert_verdicts(cases: &[(&str, &str)]) {
    let schema = Schema::compile("urn:schema", &[("urn:schema".into(), SCHEMA.into())].into()).unwrap();
    for (content, rule) in cases {
        let text = format!("<t:r xmlns:t='urn:t' xmlns:i='http://www.w3.org/2001/XMLSchema-instance'>{content}</t:r>");
        let document = Document::parse(text.into(), Limits::default()).unwrap();
        let invalid = schema.validate(document.element(), &|_| None).err();
        assert_eq!(invalid.as_ref().map_or(VALID, |invalid| &invalid.rule), *rule, "{content}: {invalid:?}");
    }
}

#[test]
fn identity_constraints_are_enforced() {
    assert_verdicts(&[
        ("<empty ref='02'/><empty key='1'/><empty key='2'/>", VALID),
        ("<empty key='1'/><int>1</int><empty key='01'/>", "identity-constraint"),
        ("<empty key='1'/><empty ref='2'/>", "identity-constraint"),
        ("<empty key='1' ref='1'/><three>abc</three><any><three>abd<x/></three></any>", "identity-constraint"),
        ("<empty key='1' ref='1'/><three>abc</three><three><x/></three>", "unexpected-element"),
        ("<three>abc</three><three>abd</three>", VALID),
        ("<three>abc</three><three>a<![CDATA[bc]]></three>", "identity-constraint"),
    ]);
}

#[test]
fn prefixes_in_values_resolve_in_the_scope_of_their_element() {
    assert_verdicts(&[
        ("<base i:type='t:Derived'><more/></base>", VALID),
        ("<base xmlns:p='urn:t' i:type='p:Derived'/>", "missing-element"),
        ("<base xmlns:t='urn:other' i:type='t:Derived'><more/></base>", "xsi-type"),
        ("<base i:type='t:Three'>abc</base>", "xsi-type"),
        ("<any><x xmlns='urn:t' i:type='Three'>abc</x></any>", VALID),
        ("<any><x xmlns='urn:t'><y xmlns='' i:type='Three'>abc</y></x></any>", "xsi-type"),
        ("<qname>t:a</qname><qname xmlns:p='urn:p'>p:a</qname><empty xmlns:q='urn:q' qname='q:a'/>", VALID),
        ("<qname xmlns:p='urn:p'>a</qname><qname>p:a</qname>", "datatype"),
    ]);
}

#[test]
fn nil_and_empty_elements_hold_no_text() {
    assert_verdicts(&[
        ("<int i:nil='true'/><int i:nil='1'><!--none--></int><defaulted/><empty><?pi?></empty>", VALID),
        ("<int i:nil='true'>1</int>", "nil"),
        ("<int i:nil='true'> </int>", "nil"),
        ("<three i:nil='true'/>", "nil"),
        ("<int/>", "datatype"),
        ("<empty> </empty>", "not-empty"),
    ]);
}

#[test]
fn attribute_values_are_unescaped_exactly_once() {
    assert_verdicts(&[
        ("<empty three='a&amp;b'/><empty three='&#38;&lt;&#10;'/><empty three='é€😀'/>", VALID),
        ("<empty three='a&amp;#38;b'/>", "length"),
        ("<empty three='a&amp;amp;b'/>", "length"),
        ("<empty three=''/>", "length"),
    ]);
}

#[test]
fn text_is_whole_across_comments_cdata_and_references() {
    assert_verdicts(&[
        ("<three>a<!--x-->b<?pi?>c</three><three><![CDATA[<&]]>&#65;</three><three>a\r\nb</three>", VALID),
        ("<three>abc<!--x-->d</three>", "length"),
        ("<int>1<!--x--> <!--x-->2</int>", "datatype"),
        (" <!--x-->\n&#32;", VALID),
        ("<![CDATA[text]]>", "unexpected-text"),
    ]);
}

#[test]
fn validation_resumes_after_skipped_content() {
    assert_verdicts(&[
        ("<skip><int a='b'>x<y>z</y></int><other/></skip><int>1</int>", VALID),
        ("<skip><int>x</int></skip><int>x</int>", "datatype"),
    ]);
}

#[test]
fn what_libxml2_alone_would_wrongly_refuse_is_valid() {
    assert_verdicts(&[
        ("<![CDATA[ ]]><int>1</int>", VALID),
        ("<empty><![CDATA[]]></empty>", VALID),
        ("<qname>xml:lang</qname>", VALID),
    ]);
}
