use crate::harness::*;

const ANSWER: &str = "{respond: {when: //a = 'bus', body: '<n>0</n>'}}";

#[test]
fn values_stay_text_and_the_reply_is_addressed_in_the_callers_version() {
    let config = r#"services: {s: {request: {respond: '<r xmlns="urn:t" a="{{ //a }}"><v>{{ //a }}</v></r>'}}}"#;
    let request = envelope12_with(&wsa("MessageID", "urn:m:1"), "<a>\"/&gt;&lt;x&gt;&amp;{{ 1 }}</a>");
    let reply = Bus::start(config).send(post(request)).expect_status(200).text();
    let document = roxmltree::Document::parse(&reply).unwrap();
    let find = |name: &str| document.descendants().find(|node| node.tag_name().name() == name).unwrap();
    assert_eq!([find("r").attribute("a"), find("v").text()], [Some("\"/><x>&{{ 1 }}"); 2]);
    assert_eq!((find("RelatesTo").text(), find("Body").tag_name().namespace()), (Some("urn:m:1"), Some(SOAP12)));
}

#[test]
fn a_fault_has_the_callers_version_however_it_is_written() {
    for fault in [
        "<faultcode>soap:Client</faultcode><faultstring>no</faultstring>",
        r#"<soap:Code><soap:Value>soap:Sender</soap:Value></soap:Code><soap:Reason><soap:Text xml:lang="en">no</soap:Text></soap:Reason>"#,
    ] {
        let bus = Bus::start(format!("services: {{s: {{request: {{respond: '<soap:Fault>{fault}</soap:Fault>'}}}}}}"));
        assert_eq!(values(&bus.send(call("<a/>")).expect_status(500), "faultstring"), ["no"]);
        assert_eq!(values(&bus.send(post(envelope12_with("", "<a/>"))).expect_status(400), "Text"), ["no"]);
    }
}

#[test]
fn answers_to_parts_are_gathered_in_order_with_the_replies() {
    let backend = counting();
    let bus = service(&backend, &format!("request: [{{split: //a}}, {ANSWER}]"));
    let reply = bus.send(call("<o><a>bus</a><a/><a>bus</a><a/><a>bus</a></o>"));
    assert_eq!(values(&reply, "n"), ["0", "1", "0", "2", "0"]);
}

#[test]
fn an_answer_is_given_at_once_under_dedupe_and_a_queue() {
    for reliability in ["{dedupe: {}}", "{queue: {}}"] {
        let backend = counting();
        let bus = service(&backend, &format!("request: [{ANSWER}], reliability: {reliability}"));
        let ask = |id: &str, who: &str| number(bus.send(call(&format!("<a>{who}</a>")).with("Idempotency-Key", id)));
        assert_eq!([ask("1", "bus"), ask("1", "bus"), ask("2", "back end")], [0, 0, 1]);
    }
}

#[test]
fn check_refuses_what_could_not_be_answered() {
    for (keys, expected) in [
        (format!("request: [{{split: //a}}, {ANSWER}], reliability: {{queue: {{}}}}"), "cannot store such answers"),
        (format!("response: [{ANSWER}]"), "in `request` only"),
        ("request: {respond: '<a><![CDATA[{{ 1 }}]]></a>'}".into(), "not in CDATA"),
        ("request: {respond: '<{{ //a }}/>'}".into(), "not well-formed"),
    ] {
        assert_has(mistakes(folder(), &keys), expected);
    }
}
