//! How instances are started, and how their end is told.

use crate::harness::*;

fn with_service(keys: &str, service: &str) -> String {
    config(keys).replace("s: {to: 'procedure:p'}", &format!("s: {{{service}}}"))
}

#[test]
fn a_duplicate_gets_the_first_outcome_through_the_response_steps() {
    let backend = Backend::counting();
    let keys = format!("reply: '<r><n>{{{{ $n }}}}</n><by/></r>', steps: {}", task("a", "save: {n: //call}"));
    let service = "to: 'procedure:p', reliability: {dedupe: {}}, response: [set: {node: //by, text: step}]";
    let bus = start(&backend, &with_service(&keys, service));
    for answer in together(&bus, (0..4).map(|_| go().with("Idempotency-Key", "once"))) {
        assert_has(answer.expect_status(200).text(), "<n>1</n><by>step</by>");
    }
    assert_eq!(backend.count(), 1);
}

#[test]
fn the_initiator_is_called_back_with_the_reply_or_the_fault() {
    let (backend, home) = (Backend::refusing(&["1"]), Backend::ok());
    let keys = "reply: <fine/>, steps: {task: a, to: b, request: '<do>{{ //n }}</do>'}";
    let bus = start(
        &backend,
        &with_service(keys, &format!("to: 'procedure:p', reliability: {{queue: {{callbacks: '{}'}}}}", home.url())),
    );
    for (number, part) in [(0, "<fine/>"), (1, "<code>compensated</code>")] {
        let reply_to = wsa("ReplyTo", &format!("<a:Address>{}/back</a:Address>", home.url()));
        bus.accept(post(envelope_with(
            &(wsa("MessageID", &format!("urn:{number}")) + &reply_to),
            &format!("<n>{number}</n>"),
        )));
        let callback = home.wait_for(number + 1).remove(number).text();
        assert!(
            callback.contains(part) && callback.matches(&format!(">urn:{number}</wsa:RelatesTo>")).count() == 1,
            "{callback}"
        );
    }
}

#[test]
fn a_notice_tells_how_each_instance_has_ended() {
    let (backend, home) = (Backend::refusing(&["a"]), Backend::ok());
    let bus = procedure(&backend, &format!("notify: '{}', steps: {}", home.url(), task("a", "")));
    bus.accept(go_and_leave());
    let notice = "<compensated xmlns=\"urn:wsmb:procedure\" procedure=\"p\" id=\"it\" reason=\"its task `a` failed\"/>";
    assert_has(home.wait_for(1)[0].text(), notice);
}

#[test]
fn each_part_of_a_split_starts_an_instance_and_their_replies_are_gathered() {
    let backend = Backend::ok();
    let keys = format!("reply: '<r>{{{{ //n }}}}</r>', steps: {}", task("a", ""));
    let bus = start(&backend, &with_service(&keys, "request: [split: //n], to: 'procedure:p'"));
    assert_eq!(texts(&bus.send(batch("all", &[3, 1, 2])).expect_status(200).text(), "r"), ["3", "1", "2"]);
}

#[test]
fn only_the_operations_that_lead_to_a_procedure_get_a_queue() {
    let backend = Backend::ok();
    let keys = format!("steps: {}", task("a", ""));
    for service in [
        "to: 'procedure:p', operations: {op: {to: b}, go: {}}",
        "to: b, operations: {op: {}, go: {request: [route: [{when: //n, to: 'procedure:p'}]]}}",
    ] {
        let bus = start(&backend, &with_service(&keys, service));
        bus.send(item(1).with("Prefer", "respond-async")).expect_status(200);
        assert_has(bus.outcome(&bus.accept(go_and_leave())).text(), "<completed");
    }
}

#[test]
fn a_copy_starts_an_instance_whose_outcome_is_not_the_callers() {
    let backend = Backend::ok();
    let service = "request: [wire_tap: {to: 'procedure:p'}], to: b, reliability: {queue: {}}";
    let bus = start(&backend, &with_service("steps: [fail: always]", service));
    assert_has(bus.send(go()).expect_status(200).text(), "<done/>");
    bus.instance_is("compensated");
}
