use crate::harness::*;

const CACHE: &str = "request: {cache: 1h}";

#[test]
fn no_caller_gets_the_reply_of_another_whatever_tells_them_apart() {
    let backend = counting();
    let bus = service(&backend, "request: {cache: {ttl: 1h, ignore: //soap:Header/t:Login}}");
    let with_header = |header: String| post(envelope_with(&header, "<a/>"));
    let ways = |who: &str| {
        let headers = ["Authorization", "Cookie", "X-Api-Key", "X-Tenant"].map(|name| call("<a/>").with(name, who));
        headers.into_iter().chain([
            with_header(format!("<Security xmlns='urn:s'><UsernameToken><Username>u</Username><Password>{who}</Password></UsernameToken></Security>")),
            with_header(format!("<Mandant xmlns='urn:t'>{who}</Mandant>")),
            with_header(format!("<Login xmlns='urn:t'><password>{who}</password></Login>")),
            call(&format!("<a><pin>{who}</pin></a>")),
            Http::post(&format!("/s?user={who}"), envelope("<a/>")),
        ])
    };
    let round = || ways("ann").chain(ways("bob")).map(|request| number(bus.send(request))).collect::<Vec<_>>();
    let expected: Vec<_> = (1..=18).collect();
    assert_eq!((round(), round()), (expected.clone(), expected));
    bus.send(call("<a/>").with("Authorization", "NTLM abcd")).expect_fault(500, "connection-auth");
}

#[test]
fn callers_whose_credentials_the_bus_has_taken_out_are_kept_apart() {
    let backend = counting();
    let callers = "callers: {a: {api_key: key-of-a-0123456789}, b: {api_key: key-of-b-0123456789}}";
    let bus = folder().bus(&backend, &format!("{callers}\nservices: {{s: {{to: BACKEND, callers: [a, b], {CACHE}}}}}"));
    let ask = |who| number(bus.send(call("<a/>").with("X-Api-Key", format!("key-of-{who}-0123456789"))));
    assert_eq!(["a", "b", "a", "b"].map(ask), [1, 2, 1, 2]);
}

#[test]
fn a_request_with_a_nonce_always_reaches_the_back_end() {
    let backend = counting();
    let bus = service(&backend, CACHE);
    let ask = || number(bus.send(post(envelope_with("<Security xmlns='urn:s'><Nonce>1</Nonce></Security>", "<a/>"))));
    assert_eq!([ask(), ask()], [1, 2]);
    let ask = || number(bus.send(call("<a/>").with("Authorization", "Digest nonce=\"1\", response=\"2\"")));
    assert_eq!([ask(), ask()], [3, 4]);
}

#[test]
fn a_new_idempotency_key_is_a_new_request() {
    let backend = counting();
    let bus = service(&backend, CACHE);
    assert_eq!(["1", "2", "1"].map(|key| number(bus.send(call("<a/>").with("Idempotency-Key", key)))), [1, 2, 1]);
}

#[test]
fn a_reply_that_does_not_fit_leaves_the_others_in_place() {
    let backend = Backend::answering(Http::ok(envelope("<n>1</n>")));
    let bus = service(&backend, "request: {cache: {ttl: 1h, size: 2000}}");
    bus.send(call("<a/>")).expect_status(200);
    backend.answer(Http::ok(envelope("<n>2</n>")).with("X-Long", "x".repeat(2000)));
    assert_eq!(["<b/>", "<a/>"].map(|content| number(bus.send(call(content)))), [2, 1]);
}

#[test]
fn check_refuses_one_cache_for_all_the_operations_of_a_contract() {
    let said = mistakes(folder().file("o.wsdl", ORDERS_WSDL), &format!("wsdl: o.wsdl, {CACHE}"));
    assert_has(said, "write it under `operations`");
}

#[test]
fn a_hit_is_addressed_afresh_and_goes_through_on_send_without_the_cookie() {
    let header = wsa("MessageID", "urn:reply") + wsa("RelatesTo", "urn:1").as_str();
    let backend = Backend::answering(Http::ok(envelope_with(&header, "<n>1</n>")).with("Set-Cookie", "session=1"));
    let bus = service(&backend, &format!("{CACHE}, on_send: {{set: {{header: X-For, value: $id}}}}"));
    let [first, second] = ["urn:1", "urn:2"].map(|id| bus.send(post(envelope_with(&wsa("MessageID", id), "<a/>"))));
    assert_eq!(
        (first.header("Set-Cookie"), second.header("Set-Cookie"), backend.count()),
        (Some("session=1"), None, 1)
    );
    assert_eq!((values(&second, "RelatesTo")[0].as_str(), second.header("X-For")), ("urn:2", Some("urn:2")));
    assert_ne!(values(&second, "MessageID"), values(&first, "MessageID"));
}

#[test]
fn only_successes_are_kept() {
    let backend = Backend::ok();
    let bus =
        folder().bus(&backend, &format!("services: {{s: {{to: {{url: BACKEND, failed_when: //bad}}, {CACHE}}}}}"));
    for reply in [fault("Server", "no"), Http::reply(503), Http::ok("<html/>"), Http::ok(envelope("<bad/>"))] {
        backend.answer(reply);
        bus.send(call("<a/>"));
    }
    backend.answer(Http::ok(envelope("<n>7</n>")));
    assert_eq!(([(); 2].map(|()| number(bus.send(call("<a/>")))), backend.count()), ([7, 7], 5));
}

#[test]
fn equal_requests_wait_for_the_first() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = service(&backend, CACHE);
    let mut clients: Vec<_> = (0..6).map(|_| bus.client()).collect();
    clients.iter_mut().for_each(|client| client.begin(call("<a/>")));
    eventually("all have arrived", || bus.metric("wsmb_messages_in_flight", &[]) == 6.0);
    gate.open();
    clients.iter_mut().for_each(|client| drop(client.read().expect_status(200)));
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_reply_goes_when_it_is_old_or_room_is_needed() {
    let backend = counting();
    let bus = service(&backend, "request: {cache: {ttl: 1h, size: 2000}}");
    let ask = |name| number(bus.send(call(&format!("<{name}/>"))));
    assert_eq!(["a", "b", "a", "c", "a", "b"].map(ask), [1, 2, 1, 3, 1, 4]);
    let bus = service(&backend, "request: {cache: 100ms}");
    let first = number(bus.send(call("<a/>")));
    eventually("the reply has expired", || number(bus.send(call("<a/>"))) > first);
}

#[test]
fn check_refuses_a_cache_that_could_not_work() {
    for (keys, expected) in [
        ("request: {cache: 1s}, reliability: {queue: {}}", "never see a reply, because of `queue`"),
        ("request: [{split: //a}, {cache: 1s}]", "cannot follow a `split`"),
        ("request: {cache: {ttl: 1s, ignore_headers: Cookie}}", "cannot ignore it"),
    ] {
        assert_has(mistakes(folder(), keys), expected);
    }
}
