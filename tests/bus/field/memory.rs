//! Large messages are refused early, within the memory budget.

use crate::fixtures::*;
use crate::support::*;

fn limited(backend: &Backend, limits: &str) -> Bus {
    folder().bus(backend, &format!("limits: {{{limits}}}\nservices: {{s: {{to: BACKEND}}}}"))
}

fn sized(bytes: usize) -> Http {
    call(&format!("<a>{}</a>", "x".repeat(bytes)))
}

#[test]
fn an_announced_size_over_the_limit_is_refused_before_the_body_is_sent() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    let mut client = bus.client();
    client.write_head(post("").with("Content-Length", 1u64 << 40).with("Expect", "100-continue"));
    client.read().expect_fault(413, "too-large");
}

#[test]
fn an_upload_in_chunks_is_refused_when_it_passes_the_limit() {
    let backend = Backend::ok();
    let bus = limited(&backend, "message: 1KiB");
    let mut client = bus.client();
    client.write_head(post("").with("Transfer-Encoding", "chunked"));
    client.write(format!("800\r\n{}\r\n", "x".repeat(0x800)));
    client.read().expect_fault(413, "too-large");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_sender_who_reads_only_after_writing_still_gets_the_refusal() {
    limited(&Backend::ok(), "message: 1KiB").send(sized(8 << 20)).expect_fault(413, "too-large");
}

#[test]
fn requests_past_the_budget_get_503_until_memory_is_free_again() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = limited(&backend, "in_flight: 1MiB");
    let mut first = bus.client();
    first.begin(sized(500_000));
    backend.wait_for(1);
    let refusal = bus.send(sized(500_000)).expect_fault(503, "overloaded").expect_sent("no");
    assert!(refusal.header("Retry-After").is_some());

    gate.open();
    first.read().expect_status(200);
    eventually("all memory is given back", || bus.metric("wsmb_memory_in_flight_bytes", &[]) == 0.0);
    bus.send(sized(500_000)).expect_status(200);
}

#[test]
fn a_reply_over_the_limit_is_a_fault_that_says_the_request_was_carried_out() {
    let large = sized(5000).body;
    for reply in [Http::ok(&large), Http::ok(gzip(&large)).with("Content-Encoding", "gzip")] {
        let backend = Backend::answering(reply);
        limited(&backend, "message: 1KiB").send(call("<a/>")).expect_fault(500, "bad-reply").expect_sent("yes");
    }
}

#[test]
fn a_split_whose_parts_would_not_fit_is_refused_before_any_is_sent() {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, "limits: {in_flight: 1MiB}\nservices: {s: {to: BACKEND, request: {split: //n}}}");
    bus.send(call(&format!("<a>{}{}</a>", "x".repeat(50_000), "<n/>".repeat(100)))).expect_fault(413, "too-large");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_log_line_stays_short_however_long_the_id_and_the_names_are() {
    let backend = Backend::ok();
    let (bus, long) = (service(&backend, "wsdl: orders.wsdl, request: validate"), "x".repeat(20_000));
    bus.post("/s", envelope_with(&wsa("MessageID", &long), &GET_STATUS.replace("orderId", &long))).expect_status(500);
    assert!(bus.log_line("rejected").len() < 2000);
}

#[test]
fn the_parts_of_a_split_count_for_more_than_their_bytes() {
    let backend = Backend::ok();
    let bus = folder()
        .bus(&backend, "limits: {message: 1MiB, in_flight: 4MiB}\nservices: {s: {to: BACKEND, request: {split: //n}}}");
    bus.send(call(&format!("<a>{}</a>", "<n/>".repeat(2000)))).expect_fault(413, "too-large");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_head_is_refused_above_its_limit_even_where_a_large_body_has_made_room_for_it() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    for (length, status) in [(60_000, 200), (70_000, 431)] {
        let mut client = bus.client();
        client.begin(sized(1 << 20));
        client.read().expect_status(200);
        client.begin(call("<a/>").with("X-Long", "x".repeat(length)));
        client.read().expect_status(status);
    }
}
