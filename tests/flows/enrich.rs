use crate::harness::*;

fn enriching(backend: &Backend, crm: &Backend, list: &str, options: &str) -> Bus {
    let step = format!("{{to: {{url: '{}', idempotent: true, timeout: 2s}}, {options}}}", crm.url());
    start(backend, &format!("services: {{s: {{to: BACKEND, {list}: {{enrich: {step}}}}}}}"))
}

fn crm() -> Backend {
    Backend::answering(Http::ok(envelope("<found xmlns:c='urn:c'><c:rating>AA</c:rating></found>")))
}

#[test]
fn the_reply_is_merged_with_its_namespaces_and_credentials_go_only_where_wanted() {
    for (options, forwarded) in [("", None), ("forward_credentials: true", Some("Bearer abcd"))] {
        let (backend, crm) = (Backend::ok(), crm());
        let bus = enriching(&backend, &crm, "request", &format!("select: //found/*, replace: //k, {options}"));
        bus.send(item(1).with("Authorization", "Bearer abcd")).expect_status(200);
        assert_bytes(backend.last().body, envelope("<op><c:rating xmlns:c=\"urn:c\">AA</c:rating><n>1</n></op>"));
        assert_eq!(crm.last().header("Authorization"), forwarded);
        assert_eq!(backend.last().header("Authorization"), Some("Bearer abcd"));
    }
}

#[test]
fn a_failure_stops_the_message_unless_the_step_is_optional() {
    let (backend, crm) = (Backend::ok(), Backend::answering(fault("Client", "no table CUSTOMERS")));
    let bus = enriching(&backend, &crm, "request", "into: //op");
    assert_lacks(bus.send(item(1)).expect_fault(500, "step-failed").expect_sent("no").text(), "CUSTOMERS");
    crm.script(|_| Act::Hang);
    bus.send(item(1)).expect_fault(504, "destination-timeout").expect_sent("no");
    assert_eq!(backend.count(), 0);
    enriching(&backend, &Backend::down(), "request", "into: //op, optional: true").send(item(1)).expect_status(200);
    assert_bytes(backend.last().body, item(1).body);
}

#[test]
fn a_reply_is_enriched_and_a_failure_there_says_that_the_request_was_sent() {
    let (backend, mut crm) = (Backend::done(), crm());
    let bus = enriching(&backend, &crm, "response", "into: //done");
    assert_has(bus.send(item(1)).expect_status(200).text(), "<n>1</n><found");
    crm.stop();
    bus.send(item(2)).expect_status(500).expect_sent("yes");
}

#[test]
fn a_header_block_with_a_credential_in_any_form_is_not_shown() {
    let (backend, crm) = (Backend::ok(), crm());
    let bus = enriching(&backend, &crm, "request", "into: //op");
    let header = "<A token='hush-1'/><B><Pwd>hush-2</Pwd></B><C><Password>hush-3<x/></Password></C><Shop>north</Shop>";
    bus.send(post(envelope_with(header, "<op/>"))).expect_status(200);
    assert_lacks(crm.last().text(), "hush");
    assert_has(crm.last().text(), "north");
}
