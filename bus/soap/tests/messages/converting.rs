use wsmb_soap::{Envelope, Fault, Payload, Version, convert};
use wsmb_xml::{QName, XML_NAMESPACE};

use crate::{envelope, read};

fn as_soap_12(text: String) -> Result<Envelope, &'static str> {
    let before = read(Payload::new(Version::V11, text));
    Ok(read(before.edited(convert(&before, Version::V12)?)))
}

#[test]
fn a_block_with_both_an_actor_and_a_role_is_refused() {
    let refusal = as_soap_12(envelope(Version::V11, "<h s:actor='a' s:role='r'/>", "")).unwrap_err();
    assert_eq!(refusal, "a header block has both an actor and a role");
}

#[test]
fn the_encoding_style_reaches_a_child_that_has_taken_the_envelopes_prefix() {
    let text = envelope(Version::V11, "", "<s:order xmlns:s='urn:shop'/>");
    let after = as_soap_12(text.replace("<s:Body>", "<s:Body s:encodingStyle='urn:e'>")).unwrap();
    let order = after.body().child("urn:shop", "order").unwrap();
    assert_eq!(order.attribute_in(Version::V12.namespace(), "encodingStyle"), Some("urn:e"));
}

#[test]
fn a_fault_code_keeps_its_namespace_whatever_the_prefixes_are() {
    let soap = Version::V11.namespace();
    for (code, namespace) in [("xml:Odd", XML_NAMESPACE), ("o:Odd", "urn:o")] {
        let fault =
            format!("<code:Fault xmlns:code='{soap}' xmlns:o='urn:o'><faultcode>{code}</faultcode></code:Fault>");
        let after = as_soap_12(envelope(Version::V11, "", &fault)).unwrap();
        let fault = after.fault().unwrap();
        assert_eq!(Fault::read(fault).subcodes, [QName::new(namespace, "Odd")]);
        let mut elements = fault.descendants().filter(|node| node.is_element());
        assert!(elements.all(|element| element.name().namespace == Version::V12.namespace()), "{}", fault.source());
    }
}
