//! With `dedupe`, a duplicate runs no step that has an effect.

use crate::harness::*;

fn enriching(backend: &Backend, crm: &Backend, more: &str, queue: &str) -> Bus {
    let enrich = format!("{{enrich: {{to: {{url: '{}', idempotent: true}}, into: //op}}}}", crm.url());
    reliable_with(backend, &format!("dedupe: {{key: //k}}, {queue}"), &format!("request: [{enrich}, {more}]"))
}

#[test]
fn duplicates_at_once_and_later_run_the_steps_once() {
    for queue in ["", "queue: {}"] {
        let (backend, crm) = (Backend::counting(), Backend::counting());
        let bus = enriching(&backend, &crm, "", queue);
        let mut replies = together(&bus, vec![item(1); 20]);
        replies.push(bus.send(item(1)));
        replies.into_iter().for_each(|reply| assert_bytes(reply.body, envelope("<call>1</call>")));
        bus.send(item(2)).expect_fault(500, "key-reused");
        assert_eq!((crm.count(), backend.count()), (1, 1));
    }
}

#[test]
fn a_request_that_its_steps_dropped_is_recognised_too() {
    let (backend, crm) = (Backend::ok(), Backend::counting());
    let bus = enriching(&backend, &crm, "{filter: false()}", "");
    (0..2).for_each(|_| drop(bus.accept(item(1))));
    assert_eq!((crm.count(), backend.count()), (1, 0));
}

#[test]
fn a_request_that_was_never_sent_runs_again() {
    let (mut backend, crm) = (Backend::down(), Backend::counting());
    let bus = enriching(&backend, &crm, "", "");
    bus.send(item(1)).expect_fault(503, "destination-unreachable");
    backend.resume();
    bus.send(item(1)).expect_status(200);
    assert_eq!(backend.last().element("call").as_deref(), Some("2"));
}

#[test]
fn a_fixed_answer_does_not_take_the_key() {
    let (backend, crm) = (Backend::ok(), Backend::counting());
    let bus = enriching(&backend, &crm, "{respond: {body: '<closed/>'}}", "");
    (0..2).for_each(|_| assert_has(bus.send(item(1)).text(), "<closed"));
    assert_eq!(crm.count(), 2);
}
