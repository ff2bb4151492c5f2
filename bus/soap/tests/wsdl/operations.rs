use wsmb_soap::Version;
use wsmb_soap::wsdl::Style;
use wsmb_xml::QName;

use crate::support::*;

fn names(locals: &[&str]) -> Vec<QName> {
    locals.iter().map(|local| QName::new("urn:t", *local)).collect()
}

#[tokio::test]
async fn parts_in_headers_and_attachments_are_not_in_the_body() {
    let parts = "<part name='a' element='t:a'/><part name='h' element='t:h'/><part name='b' element='t:b'/>";
    let header = "<soap:header message='t:In' part='h'/>";
    let multipart = format!(
        "<mime:multipartRelated><mime:part><soap:body/>{header}</mime:part>\
         <mime:part><mime:content part='a'/></mime:part></mime:multipartRelated>"
    );
    for (input, body) in [
        (format!("<soap:body/>{header}"), &["a", "b"][..]),
        (format!("<soap:body parts='b'/>{header}"), &["b"]),
        (format!("<soap:body parts=''/>{header}"), &[]),
        (multipart, &["b"]),
    ] {
        let contract = load(&operation("", parts, "document", &input)).await;
        let shape = &contract.operations()[0].input;
        assert_eq!((&shape.body, &shape.headers), (&names(body), &names(&["h"])), "{input}");
    }
}

#[tokio::test]
async fn rpc_wrappers_come_from_the_binding() {
    let wsdl = operation("", "<part name='n' type='xs:int'/>", "rpc", "<soap:body use='encoded' namespace='urn:rpc'/>");
    let contract =
        load(&wsdl.replace("<input message='t:In'/>", "<input message='t:In'/><output message='t:In'/>")).await;
    let place = &contract.operations()[0];
    assert_eq!((place.style, place.encoded), (Style::Rpc, true));
    assert_eq!(place.input.body, [QName::new("urn:rpc", "Place")]);
    assert_eq!(place.output.as_ref().unwrap().body, names(&["PlaceResponse"]));
}

#[tokio::test]
async fn a_binding_without_a_service_is_a_port_without_an_address() {
    let wsdl = with_types("").replace("soap:", "soap12:");
    let contract = load(&format!("{}</definitions>", wsdl.split("<service").next().unwrap())).await;
    let port = &contract.ports()[0];
    assert_eq!(
        (contract.name(), &*port.name, port.version, &port.address),
        ("service", "Binding", Version::V12, &None)
    );
    assert_eq!(contract.operations()[0].output, None);
}

#[tokio::test]
async fn an_unbound_operation_is_listed_by_name_only() {
    let contract = load(&with_types("").replace("</portType>", "<operation name='Unbound'/></portType>")).await;
    assert_eq!((contract.operation_names(), contract.operations().len()), (vec!["Place", "Unbound"], 1));
}

#[tokio::test]
async fn a_reference_with_a_forgotten_prefix_still_resolves() {
    let contract = load(&with_types("").replace("='t:", "='")).await;
    assert_eq!((contract.warnings().len(), &contract.operations()[0].input.body), (0, &names(&["order"])));
}

#[tokio::test]
async fn a_dangling_message_is_a_warning() {
    let contract = load(&with_types("").replace("message='t:In'", "message='t:Gone'")).await;
    assert_has(&contract.warnings()[0], "the message \"t:Gone\" is not defined");
    assert_has(contract.sample(&contract.operations()[0]).unwrap_err(), "does not define its input");
}
