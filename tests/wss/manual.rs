//! The examples in docs/ws-security.md.

use crate::pki::*;
use crate::support::*;
use crate::{ORDER, folder, swap};

fn examples() -> Vec<&'static str> {
    fenced(include_str!("../../docs/ws-security.md"), "yaml")
}

#[test]
fn a_plain_caller_reaches_a_plain_service_through_both_examples() {
    let (examples, legacy) = (examples(), Backend::echo());
    let bank = PARTNER.save(Folder::new(), "bus").file("partners.pem", BUS.pem());
    let bank = bank.start(swap(examples[0], "http://legacy:8080/orders", &legacy.url()));
    let bus = folder().file("bank.crt", PARTNER.pem());
    let bus = bus.start(swap(examples[1], "http://bank.example/payments", &format!("{}/orders", bank.url())));
    // Like messages in the same instant must not be taken for replays, in either direction.
    for _ in 0..20 {
        let reply = bus.post("/bank", envelope(ORDER)).expect_status(200).text();
        assert_has(&reply, "<amount>1000</amount></order></s:Body>");
        assert_lacks(&reply, "Security");
    }
    legacy.answer(fault("Client", "no such order"));
    assert_has(bus.post("/bank", envelope(ORDER)).expect_status(500).text(), "no such order");
}

#[test]
fn the_example_for_addressing_headers_demands_their_signature() {
    let backend = Backend::ok();
    let service = format!("services: {{s: {{to: '{}', on_receive: {{use: strict}}}}}}", backend.url());
    let bus = folder().file("partners.pem", PARTNER.pem()).start(format!("{}{service}", examples()[2]));
    let headers = &format!("<a:Action xmlns:a=\"{WSA}\" u:Id=\"action\">urn:a</a:Action>");
    let send = |signed| bus.post("/s", crate::partner::Letter { headers, signed, ..Default::default() }.sign());
    send(&["time", "body"]).expect_fault(500, "bad-signature");
    send(&["time", "body", "action"]).expect_status(200);
}
