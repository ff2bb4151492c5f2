//! Waiting, firing and forgetting, and polling.

use crate::harness::*;

const DOUBLING: &str = "response: {set: {node: //n, value: //n * 2}}";

#[test]
fn a_waiting_caller_and_its_duplicate_get_the_reply_through_the_response_steps_once() {
    for reliability in ["dedupe: {key: //k}", "dedupe: {key: //k}, queue: {}"] {
        let backend = Backend::done();
        let bus = reliable_with(&backend, reliability, DOUBLING);
        (0..2).for_each(|_| assert_eq!(number(&bus.send(item(3))), 6));
    }
}

#[test]
fn a_caller_who_has_waited_long_enough_is_told_where_to_poll() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = reliable(&backend, "queue: {wait: 100ms}");
    let pending = bus.send(item(1)).expect_fault(500, "pending").expect_sent("queued");
    assert_eq!(bus.ask(&pending).expect_status(202).header("Retry-After"), Some("1"));
    gate.open();
    assert_bytes(bus.outcome(&pending).body, envelope("<done/>"));
}

#[test]
fn each_poll_runs_the_response_steps_on_the_raw_reply_also_after_a_restart() {
    let backend = Backend::done();
    let mut bus = reliable_with(&backend, "queue: {}", DOUBLING);
    let accepted = bus.accept(item(3).with("Prefer", "respond-async"));
    assert_eq!(number(&bus.outcome(&accepted)), 6);
    bus.restart();
    assert_eq!(number(&bus.ask(&accepted)), 6);
    assert_eq!(backend.last().header("Prefer"), None);
}

#[test]
fn a_one_way_operation_is_accepted_at_once_and_its_poll_ends_with_no_content() {
    let wsdl = Wsdl::simple(&schema(&element("op", "")))
        .replace(r#"<output message="t:POp"/>"#, "")
        .replace(r#"<output><soap:body use="literal"/></output>"#, "");
    let backend = Backend::answering(Http::reply(202));
    let bus = folder().file("s.wsdl", wsdl).service(&backend, "wsdl: s.wsdl, reliability: {queue: {}}");
    bus.outcome(&bus.accept(call(&op("")))).expect_status(204);
}

#[test]
fn a_ticket_that_is_almost_right_reads_nothing() {
    let backend = Backend::done();
    let bus = reliable(&backend, "ASYNC");
    let accepted = bus.accept(item(1));
    bus.outcome(&accepted).expect_status(200);
    let location = accepted.header("Location").unwrap();
    let (most, last) = location.split_at(location.len() - 1);
    for wrong in [most.to_owned(), format!("{most}{}", if last == "0" { 1 } else { 0 })] {
        bus.ask(&Http::reply(202).with("Location", wrong)).expect_fault(404, "not-found");
    }
}

#[test]
fn a_caller_who_hangs_up_changes_nothing_about_its_message() {
    for reliability in ["dedupe: {key: //k}", "dedupe: {key: //k}, queue: {}"] {
        let gate = Gate::default();
        let backend = gate.backend();
        let bus = reliable(&backend, reliability);
        let mut client = bus.client();
        client.begin(item(1));
        backend.wait_for(1);
        drop(client);
        assert_eq!(bus.column("list", "state"), ["sending"]);
        gate.open();
        bus.drain();
        bus.send(item(1)).expect_status(200);
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn a_fault_for_a_caller_who_has_hung_up_stays_a_dead_letter() {
    let backend = Backend::answering(fault("Server", "no"));
    let bus = reliable(&backend, "queue: {}");
    bus.queue("pause");
    let mut client = bus.client();
    client.begin(item(1));
    bus.wait_until(1, "pending");
    drop(client);
    bus.queue("resume");
    eventually("the call has ended", || bus.metric("wsmb_messages_total", &[]) == 1.0);
    bus.wait_until(1, "dead");
}
