use wsmb_soap::wsdl::Contract;

use crate::server::Server;
use crate::support::*;

fn publish(contract: &Contract, query: &str) -> Option<String> {
    contract.publish(query, "https://bus/o", &|port| format!("https://bus/{port:?}"))
}

#[tokio::test]
async fn only_the_address_changes_in_a_self_contained_contract() {
    let wsdl = with_types(&order_schema());
    let contract = load(&wsdl).await;
    for query in ["wsdl", "WSDL", "singleWsdl"] {
        assert_eq!(publish(&contract, query).unwrap(), wsdl.replace(BACK_END, "https://bus/Some(0)"));
    }
    assert_eq!((publish(&contract, "xsd=1"), publish(&contract, "")), (None, None));
}

#[tokio::test]
async fn documents_keep_their_whole_query_and_name_only_the_bus() {
    let server = Server::start().await;
    let service = format!("{}/svc", server.origin);
    server.page("/svc?wsdl", definitions(&format!("<import location='{service}?wsdl=wsdl0'/>")));
    server.page("/svc?wsdl=wsdl0", including(&format!("{service}?xsd=xsd0")));
    server.page("/svc?xsd=xsd0", schema("urn:t", &format!("<xs:redefine schemaLocation='?xsd={service}'/>")));
    server.page(&format!("/svc?xsd={service}"), order_schema());
    let contract = load_url(&format!("{service}?wsdl")).await.unwrap();
    assert_has(publish(&contract, "wsdl").unwrap(), "location='https://bus/o?wsdl=wsdl0'");
    assert_has(publish(&contract, "wsdl=wsdl0").unwrap(), "schemaLocation='https://bus/o?xsd=xsd0'");
    assert_has(publish(&contract, "xsd=xsd0").unwrap(), "schemaLocation='https://bus/o?xsd=svc'");
    assert_eq!(publish(&contract, "xsd=svc"), Some(order_schema()));
}

#[tokio::test]
async fn files_of_one_name_get_different_queries_and_a_missing_one_is_not_found() {
    let includes = ["a/t.xsd", "b/t.xsd", "gone.xsd"].map(|file| format!("<xs:include schemaLocation='{file}'/>"));
    let (wsdl, a, b) = (with_schema(&includes.concat()), order_schema(), schema("urn:t", ""));
    let contract = load_files(&[("main.wsdl", &wsdl), ("a/t.xsd", &a), ("b/t.xsd", &b)]).await.unwrap();
    assert_has(publish(&contract, "wsdl").unwrap(), "'https://bus/o?xsd=gone.xsd'");
    assert_eq!(
        ["xsd=t.xsd", "xsd=2-t.xsd", "xsd=gone.xsd"].map(|own| publish(&contract, own)),
        [Some(a), Some(b), None]
    );
}

#[tokio::test]
async fn no_pointer_to_the_back_end_remains() {
    let server = Server::start().await;
    let origin = &server.origin;
    let more = format!(
        "<a:EndpointReference xmlns:a='http://www.w3.org/2005/08/addressing'><a:Address>{origin}</a:Address>\
         </a:EndpointReference>\
         <p:PolicyReference xmlns:p='http://www.w3.org/ns/ws-policy' URI='{origin}/policy#secure'/></port>\
         <port name='Get' binding='t:Get' xmlns:i='http://www.w3.org/2001/XMLSchema-instance' \
         i:schemaLocation='urn:x {origin}/x'>\
         <http:address location='{origin}'/></port></service><binding name='Get' type='t:Type'><http:binding/>\
         </binding>"
    );
    let prolog = format!("<?xml-stylesheet href='{origin}/s.xsl'?><!DOCTYPE definitions SYSTEM '{origin}/d.dtd'>");
    server.page("/", prolog + &with_types("").replace("</port></service>", &more).replace(BACK_END, origin));
    server.page("/policy", "<Policy xmlns='http://www.w3.org/ns/ws-policy'/>");
    let contract = load_url(origin).await.unwrap();
    let published = publish(&contract, "wsdl").unwrap();
    assert!(!published.contains("127.0.0.1"), "{published}");
    assert_has(&published, "<a:Address>https://bus/Some(0)</a:Address>");
    assert_has(&published, "<http:address location='https://bus/None'/>");
    assert_has(&published, "URI='https://bus/o?xsd=policy#secure'");
    assert_has(publish(&contract, "xsd=policy").unwrap(), "<Policy");
}

#[tokio::test]
async fn a_client_gets_standard_schemas_from_the_bus_however_the_contract_uses_them() {
    let array = "<xs:element name='order' type='enc:Array'/>";
    let in_part = operation("", "<part name='p' type='enc:string'/>", "rpc", "<soap:body use='encoded'/>");
    for wsdl in [
        with_schema(&format!("<xs:import namespace='http://schemas.xmlsoap.org/soap/encoding/'/>{array}")),
        with_schema(array),
        in_part.replace("<types></types>", ""),
        in_part,
    ] {
        let contract = load(&wsdl).await;
        let published = parse(&publish(&contract, "wsdl").unwrap());
        let locations: Vec<_> =
            published.root().descendants().filter_map(|node| node.attribute("schemaLocation")).collect();
        assert_eq!(locations, ["https://bus/o?xsd=soap-encoding.xsd"]);
        let encoding = publish(&contract, "xsd=soap-encoding.xsd").unwrap();
        assert_has(&encoding, "name=\"Array\"");
        assert!(!encoding.contains("=\"t:"), "a reference to its own namespace sends zeep to the internet");
    }
}

#[tokio::test]
async fn the_contracts_own_copy_of_a_standard_schema_wins() {
    let namespace = "http://www.w3.org/2005/05/xmlmime";
    let imports =
        format!("<xs:import namespace='{namespace}'/><xs:import namespace='{namespace}' schemaLocation='mine.xsd'/>");
    let contract =
        load_files(&[("main.wsdl", &with_schema(&imports)), ("mine.xsd", &schema(namespace, ""))]).await.unwrap();
    assert_eq!(publish(&contract, "wsdl").unwrap().matches("?xsd=mine.xsd").count(), 2);
    assert_eq!(publish(&contract, "xsd=xmlmime.xsd"), None);
}

#[tokio::test]
async fn parts_of_two_standard_schemas_get_both_imports() {
    let parts = "<part name='p' type='enc:string'/>\
        <part name='q' type='m:base64Binary' xmlns:m='http://www.w3.org/2005/05/xmlmime'/>";
    for types in ["", "<types/>"] {
        let wsdl = operation("", parts, "rpc", "<soap:body use='encoded'/>").replace("<types></types>", types);
        let published = publish(&load(&wsdl).await, "wsdl").unwrap();
        let count = |local| parse(&published).root().descendants().filter(|node| node.name().local == local).count();
        assert_eq!((count("types"), count("import")), (1, 2), "{published}");
    }
}

#[tokio::test]
async fn a_dtd_goes_whole_whatever_its_address_holds() {
    let wsdl = with_types(&order_schema());
    let contract = load(&format!("<!DOCTYPE definitions SYSTEM 'http://[::1]/a>b.dtd'>{wsdl}")).await;
    assert!(publish(&contract, "wsdl").unwrap().starts_with("<!DOCTYPE definitions><definitions"));
}

#[tokio::test]
async fn a_broker_port_is_well_formed_whatever_its_binding_is_called() {
    for (binding, ports) in [("t:&lt;&quot;", 2), ("xml:Binding", 1)] {
        let contract = load(&with_types("").replace("t:Binding", binding)).await;
        let published = parse(&contract.publish_with("wsdl", "", &|_| String::new(), &["amqp://b".into()]).unwrap());
        assert_eq!(published.root().descendants().filter(|node| node.name().local == "port").count(), ports);
    }
}
