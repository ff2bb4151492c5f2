//! Replies that go to a `wsa:ReplyTo`.

use crate::harness::*;

const WSA_2004: &str = "http://schemas.xmlsoap.org/ws/2004/08/addressing";

fn address(name: &str, url: &str) -> String {
    wsa(name, &format!("<a:Address>{url}</a:Address>"))
}

fn addressed(number: u32, headers: &str) -> String {
    envelope_with(&(wsa("MessageID", &format!("urn:m:{number}")) + headers), &format!("<op><n>{number}</n></op>"))
}

fn calling_back(backend: &Backend, partner: &Backend, more: &str) -> Bus {
    let reliability = format!("queue: {{callbacks: ['{}/replies/']}}, {more}", partner.url());
    reliable_with(backend, &reliability, "response: {set: {node: //done/n, value: //n * 2}}")
}

#[test]
fn a_reply_goes_to_the_callers_address_in_its_version_of_addressing() {
    for namespace in [WSA, WSA_2004] {
        let (backend, partner) = (Backend::done(), Backend::answering(Http::reply(202)));
        let (bus, url) = (calling_back(&backend, &partner, ""), format!("{}/replies/7?x=1", partner.url()));
        let parameters = "<a:ReferenceParameters><p:cart xmlns:p='urn:p'>42</p:cart></a:ReferenceParameters>";
        let reply_to = wsa("ReplyTo", &format!("<a:Address>{url}</a:Address>{parameters}"));
        bus.accept(post(addressed(3, &reply_to).replace(WSA, namespace)));

        let callback = partner.wait_for(1).remove(0);
        assert_eq!((callback.target(), number(&callback)), ("/replies/7?x=1", 6));
        assert_has(callback.text(), &format!("<wsa:RelatesTo xmlns:wsa=\"{namespace}\">urn:m:3<"));
        assert_has(callback.text(), &format!(">{url}</wsa:To>"));
        assert_has(callback.text(), ">42</p:cart>");
        assert_lacks(backend.last().text(), &url);
        assert_has(backend.last().text(), "anonymous");
        bus.drain();
    }
}

#[test]
fn faults_go_to_fault_to_and_so_do_the_buss_own() {
    let backend =
        Backend::start(|request| if number(request) == 1 { fault("Client", "no").into() } else { Act::Reset });
    let partner = Backend::ok();
    let bus = calling_back(&backend, &partner, "");
    let headers = ["ReplyTo", "FaultTo"].map(|name| address(name, &format!("{}/replies/{name}", partner.url())));
    for (number, expected) in [(1, "<faultstring>no<"), (2, "<sent>maybe<")] {
        bus.accept(post(addressed(number, &headers.concat())));
        let callback = partner.wait_for(number as usize).pop().unwrap();
        assert_eq!(callback.target(), "/replies/FaultTo");
        assert_has(callback.text(), expected);
        assert_eq!(callback.text().matches(&format!(">urn:m:{number}</wsa:RelatesTo>")).count(), 1);
    }
    backend.script(done);
    bus.queue("retry urn:m:1");
    assert_eq!(partner.wait_for(3)[2].target(), "/replies/ReplyTo");
}

#[test]
fn an_address_outside_the_allow_list_is_refused() {
    let (backend, partner, stranger) = (Backend::done(), Backend::ok(), Backend::ok());
    let bus = calling_back(&backend, &partner, "");
    let paths = ["/other", "/replies-not", "/replies/../other", "/replies/%2e%2e/other", "/replies/..%2fother"];
    let urls = paths.map(|path| partner.url() + path).into_iter().chain([stranger.url() + "/replies/"]);
    for (url, name) in urls.flat_map(|url| [(url.clone(), "ReplyTo"), (url, "FaultTo")]) {
        bus.send(post(addressed(1, &address(name, &url)))).expect_fault(500, "bad-reply-address");
    }
    let unrelated = envelope_with(&address("ReplyTo", &(partner.url() + "/replies/")), "<op/>");
    bus.send(post(unrelated)).expect_fault(500, "bad-reply-address");
    assert_eq!([backend.count(), partner.count(), stranger.count()], [0; 3]);
}

#[test]
fn an_anonymous_reply_to_waits_for_the_reply() {
    let (backend, partner) = (Backend::done(), Backend::ok());
    let request = post(addressed(2, &address("ReplyTo", &format!("{WSA}/anonymous"))));
    assert_eq!(number(&calling_back(&backend, &partner, "").send(request.clone())), 4);
    assert_bytes(backend.last().body, request.body);
}

#[test]
fn a_callback_survives_a_restart_and_carries_none_of_the_callers_credentials() {
    let (backend, mut partner) = (Backend::counting(), Backend::down());
    let mut bus = calling_back(&backend, &partner, "");
    let request = post(addressed(1, &address("ReplyTo", &(partner.url() + "/replies/"))));
    bus.accept(request.with("Authorization", "Basic c2VjcmV0"));
    eventually("the callback is stored", || bus.column("list", "operation") == ["(callback)"]);
    assert!(bus.terminate().success());
    partner.resume();
    bus.restart();
    bus.drain();
    assert_eq!((backend.count(), partner.count()), (1, 1));
    assert_eq!(["Authorization", "Set-Cookie"].map(|name| partner.last().header(name).is_some()), [false; 2]);
}
