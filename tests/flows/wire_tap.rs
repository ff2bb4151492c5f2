use crate::harness::*;

fn tapped(backend: &Backend, tap: &Backend, list: &str) -> Bus {
    start(backend, &format!("services: {{s: {{to: BACKEND, {list}: {{wire_tap: {{to: '{}'}}}}}}}}", tap.url()))
}

#[test]
fn a_copy_has_no_credential_and_no_address_to_call_back() {
    let (backend, tap) = (Backend::ok(), Backend::ok());
    let security = "<w:Security xmlns:w='urn:w'><w:Assertion>hush-1</w:Assertion></w:Security>";
    let others = "<t:SessionId xmlns:t='urn:t'>hush-2</t:SessionId><t:Shop xmlns:t='urn:t'>north</t:Shop>";
    let header = format!("{security}{others}{}", wsa("ReplyTo", "hush-3"));
    let body = envelope_with(&header, "<op><n>1</n><password>hush-4</password></op>");
    let request = Http::post("/s?key=hush-5", &body).with("Authorization", "Bearer hush-6").with("Cookie", "a=hush-7");
    let bus = tapped(&backend, &tap, "request");
    bus.send(request).expect_status(200);
    assert_bytes(backend.last().body, body);
    let copy = tap.wait_for(1).remove(0);
    assert_lacks(copy.head() + &copy.text(), "hush");
    assert_eq!((number(&copy), copy.text().contains("north")), (1, true));
}

#[test]
fn a_reply_is_copied_as_a_request_without_its_cookie() {
    let (backend, tap) = (Backend::counting(), Backend::ok());
    let bus = tapped(&backend, &tap, "response");
    bus.send(item(1)).expect_status(200);
    let copy = tap.wait_for(1).remove(0);
    assert_eq!((copy.element("call").as_deref(), copy.header("Set-Cookie")), (Some("1"), None));
}

#[test]
fn a_tap_that_hangs_delays_nobody_and_holds_a_bounded_number_of_copies() {
    let (backend, gate) = (Backend::ok(), Gate::default());
    let tap = gate.backend();
    let bus = tapped(&backend, &tap, "request");
    let mut client = bus.client();
    (0..300).for_each(|number| drop(client.send(item(number)).expect_status(200)));
    assert_eq!((bus.copies("dropped"), bus.copies("sent")), (44, 0));
    gate.open();
    eventually("the rest arrive", || bus.copies("sent") == 256);
}
