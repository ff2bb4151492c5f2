//! Nothing that may have been processed is sent again.

use crate::fixtures::*;
use crate::support::*;

fn connections(backend: &Backend) -> Vec<usize> {
    backend.requests().iter().map(|request| request.connection).collect()
}

/// Loses the first request, and answers the others.
fn loses_one() -> Backend {
    Backend::start(|request| if request.connection == 1 { Act::Close } else { Http::ok(envelope("<done/>")).into() })
}

#[test]
fn a_connection_is_reused_and_then_closed_before_a_back_end_would() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    eventually("a connection is reused", || {
        bus.send(call("<a/>")).expect_status(200);
        backend.last().connection < backend.count()
    });
    eventually("the idle connection is closed", || backend.open_connections() == 0);
}

#[test]
fn the_keep_alive_hint_of_a_back_end_is_honoured() {
    let backend = Backend::answering(Http::ok(envelope("<done/>")).with("Keep-Alive", "timeout=0, max=100"));
    let bus = destination(&backend, "idempotent: true");
    (0..2).for_each(|_| drop(bus.send(call("<a/>")).expect_status(200)));
    assert_eq!(connections(&backend), [1, 2]);
}

#[test]
fn reuse_can_be_turned_off() {
    let backend = Backend::ok();
    let bus = destination(&backend, "keep_alive: false");
    (0..2).for_each(|_| drop(bus.send(call("<a/>")).expect_status(200)));
    assert_eq!(connections(&backend), [1, 2]);
    assert_eq!(backend.last().header("Connection"), Some("close"));
}

#[test]
fn a_connection_that_the_back_end_closed_while_idle_loses_no_request() {
    let backend = Backend::ok();
    let bus = destination(&backend, "idempotent: true");
    for _ in 0..20 {
        bus.send(call("<a/>")).expect_status(200);
        backend.close_connections();
    }
    assert_eq!(backend.count(), 20);
}

#[test]
fn a_request_lost_on_a_pooled_connection_is_in_doubt_and_not_sent_again() {
    let backend = Backend::start(|request| match request.element("pay") {
        Some(_) => Act::Close,
        None => Http::ok(envelope("<done/>")).into(),
    });
    let bus = Bus::proxy(&backend);
    bus.send(call("<warm/>")).expect_status(200);
    bus.send(call("<pay>1</pay>")).expect_fault(500, "connection-lost").expect_sent("maybe");
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_close_a_reset_and_half_a_reply_are_each_in_doubt_and_not_sent_again() {
    let half = || Act::WriteAndClose(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<s:Env".to_vec());
    let acts: [fn() -> Act; 4] = [|| Act::Close, || Act::Reset, half, || Act::Write(b"not HTTP\r\n\r\n".to_vec())];
    for act in acts {
        let backend = Backend::start(move |_| act());
        Bus::proxy(&backend).send(call("<pay/>")).expect_fault(500, "connection-lost").expect_sent("maybe");
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn a_timeout_is_in_doubt_and_a_late_reply_reaches_nobody() {
    let gate = Gate::default();
    let held = gate.clone();
    let backend = Backend::start(move |request| {
        held.wait();
        Http::ok(&request.body)
    });
    let bus = destination(&backend, "timeout: 1s");
    bus.send(call("<n>1</n>")).expect_fault(504, "destination-timeout").expect_sent("maybe");
    gate.open();
    assert_eq!(bus.send(call("<n>2</n>")).element("n").unwrap(), "2");
    assert_eq!(connections(&backend), [1, 2]);
}

#[test]
fn an_idempotent_request_is_replayed_whole() {
    let request = call(&GET_STATUS.replace("A-1", &"x".repeat(200_000))).with("SOAPAction", "\"\"");
    for keys in [
        "to: {url: BACKEND, idempotent: true}",
        "to: BACKEND, idempotent: true",
        "to: BACKEND, wsdl: orders.wsdl, operations: {GetStatus: {idempotent: true}}",
    ] {
        let backend = loses_one();
        folder().bus(&backend, &format!("services: {{s: {{{keys}}}}}")).send(request.clone()).expect_status(200);
        let [first, second] = backend.requests().try_into().unwrap();
        assert_bytes(first.raw, second.raw);
    }
}

#[test]
fn an_operation_that_is_not_idempotent_is_not_replayed_beside_one_that_is() {
    for keys in [
        "operations: {GetStatus: {idempotent: true}}",
        "idempotent: true, operations: {PlaceOrder: {idempotent: false}}",
    ] {
        let backend = loses_one();
        service(&backend, &format!("wsdl: orders.wsdl, {keys}")).send(call(&order(&["1"]))).expect_sent("maybe");
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn an_idempotent_request_is_replayed_only_once() {
    let backend = Backend::start(|_| Act::Reset);
    destination(&backend, "idempotent: true").send(call("<a/>")).expect_sent("maybe");
    assert_eq!(backend.count(), 2);
}

#[test]
fn redirects_and_error_statuses_are_relayed_and_never_followed_or_retried() {
    let elsewhere = Backend::ok();
    for status in [307, 502, 503] {
        let backend = Backend::answering(Http::reply(status).with("Location", elsewhere.url()));
        Bus::proxy(&backend).send(call("<pay/>")).expect_status(status);
        assert_eq!((backend.count(), elsewhere.count()), (1, 0));
    }
}

#[test]
fn a_caller_who_hangs_up_does_not_cut_a_split_short() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = service(&backend, "request: {split: //o:line}");
    let mut client = bus.client();
    client.begin(call(&order(&["1", "2", "3"])));
    backend.wait_for(1);
    drop(client);
    gate.open();
    eventually("the request is counted", || bus.metric("wsmb_messages_total", &[("outcome", "success")]) == 1.0);
    assert_eq!(backend.count(), 3);
}
