use wsmb_soap::Version::{self, V11, V12};
use wsmb_soap::wsdl::{Contract, Identity, Request};
use wsmb_xml::Name;

use crate::support::*;

/// Operations as (name, element, action), on ports given as (prefix of the SOAP version, address).
async fn contract(operations: &[(&str, &str, &str)], ports: &[(&str, &str)]) -> Contract {
    let (mut text, mut declared, mut service) = (String::new(), String::new(), String::new());
    for (name, element, _) in operations {
        let part = if element.is_empty() { String::new() } else { format!("<part name='p' element='t:{element}'/>") };
        text += &format!("<message name='{name}'>{part}</message>");
        declared +=
            &format!("<operation name='{name}'><input message='t:{name}' wsam:Action='wsa:{name}'/></operation>");
    }
    for (n, (soap, address)) in ports.iter().enumerate() {
        text += &format!("<binding name='B{n}' type='t:T'><{soap}:binding/>");
        for (name, _, action) in operations {
            text += &format!("<operation name='{name}'><{soap}:operation soapAction='{action}'/></operation>");
        }
        text += "</binding>";
        service += &format!("<port name='P{n}' binding='t:B{n}'><{soap}:address location='{address}'/></port>");
    }
    load(&definitions(&format!("{text}<portType name='T'>{declared}</portType><service name='S'>{service}</service>")))
        .await
}

fn identify(contract: &Contract, version: Version, element: &str, actions: &[&str], port: Option<usize>) -> String {
    let element = (!element.is_empty()).then_some(Name::new("urn:t", element));
    match contract.identify(&Request { version, element, actions, port }) {
        Identity::Known(found) => format!("{}@{}", found.name, found.port),
        Identity::Unknown => "unknown".into(),
        Identity::Ambiguous(found) => found.iter().map(|own| &*own.name).collect::<Vec<_>>().join(" or "),
        Identity::ActionConflict { body, action } => format!("{} against {}", body.name, action.name),
    }
}

const ONE_PORT: &[(&str, &str)] = &[("soap", BACK_END)];

#[tokio::test]
async fn the_body_decides_and_an_action_may_only_agree_or_mean_nothing() {
    let contract = contract(&[("Get", "get", "a:get"), ("Pay", "pay", "a:pay"), ("Ping", "", "")], ONE_PORT).await;
    for (element, actions, expected) in [
        ("get", &[][..], "Get@0"),
        ("get", &["a:get", "wsa:Get"], "Get@0"),
        ("get", &["nonsense"], "Get@0"),
        ("get", &["a:pay"], "Get against Pay"),
        ("get", &["a:get", "wsa:Pay"], "Get against Pay"),
        ("", &[], "Ping@0"),
        ("other", &["a:pay"], "unknown"),
    ] {
        assert_eq!(identify(&contract, V11, element, actions, None), expected, "{element} {actions:?}");
    }
    assert!(
        contract.starts_operation(Name::new("urn:t", "pay")) && !contract.starts_operation(Name::new("urn:o", "pay"))
    );
    assert_eq!((contract.port_of_action("a:pay"), contract.port_of_action("")), (Some(0), None));
}

#[tokio::test]
async fn the_action_breaks_a_tie() {
    let contract = contract(&[("Add", "item", "a:add"), ("Drop", "item", "a:drop")], ONE_PORT).await;
    assert_eq!(identify(&contract, V11, "item", &["a:drop"], None), "Drop@0");
    assert_eq!(identify(&contract, V11, "item", &[], None), "Add or Drop");
    assert_eq!(identify(&contract, V11, "item", &["a:add", "a:drop"], None), "Add against Drop");
}

#[tokio::test]
async fn an_action_that_all_operations_share_is_no_conflict() {
    let contract = contract(&[("Get", "get", "same"), ("Pay", "pay", "same")], ONE_PORT).await;
    assert_eq!(identify(&contract, V11, "pay", &["same"], None), "Pay@0");
}

#[tokio::test]
async fn among_ports_the_preferred_one_wins_and_then_the_first_http_port_of_the_version() {
    let ports = [("soap12", "net.tcp://a/"), ("soap", "http://a/"), ("soap12", "http://a/12"), ("soap", "http://b/")];
    let contract = contract(&[("Get", "get", "a:get")], &ports).await;
    assert_eq!(identify(&contract, V11, "get", &[], None), "Get@1");
    assert_eq!(identify(&contract, V12, "get", &[], None), "Get@2");
    assert_eq!(identify(&contract, V11, "get", &[], Some(3)), "Get@3");
    assert_eq!([1, 2, 3].map(|port| contract.needs_own_path(port)), [false, false, true]);
}

#[tokio::test]
async fn an_operation_is_known_in_a_version_that_no_port_has() {
    assert_eq!(identify(&contract(&[("Get", "get", "")], ONE_PORT).await, V12, "get", &[], None), "Get@0");
}
