//! What a later stage's trouble means for the first stage's callers and keys.

use super::*;

const ORDERED: &str = "reliability: {order: {key: //k}, ASYNC}";

#[test]
fn a_dead_letter_at_the_last_stage_holds_its_key_at_the_first_until_it_is_retried() {
    let backend = Backend::failing(1, || fault("Server", "closed").into());
    let [a, _rest] = Cluster::of_stages(&backend, [ORDERED, "", ""]).nodes(["a", "b,c"]);
    let [failed, next, other] = [item(1), item(2), keyed("other", 3)].map(|request| a.accept(request));
    assert_has(a.outcome(&failed).expect_status(500).text(), "closed");
    a.outcome(&other).expect_status(200);
    assert_eq!(a.column("list --state dead", "service"), ["c"]);
    assert_has(a.queue("summary"), "Held keys: 1");
    assert_eq!(a.ask(&next).status(), 202);

    backend.script(done);
    a.queue("retry --service c");
    a.outcome(&next).expect_status(200);
    assert_eq!(signers(&a.outcome(&failed).expect_status(200)), ["b,c", "b,c", "a"]);
    assert_eq!(backend.numbers().into_iter().filter(|number| *number != 3).collect::<Vec<_>>(), [1, 1, 2]);
}

#[test]
fn a_doubt_stays_at_the_stage_that_met_it_and_its_verdict_frees_the_key() {
    let backend = Backend::failing(1, || page(502).into());
    let ordered = "reliability: {order: {key: //k}}";
    let [a, _rest] = Cluster::of_stages(&backend, [ordered, "", ""]).nodes(["a", "b,c"]);
    let doubted = a.send(item(1).with("Idempotency-Key", "one")).expect_fault(500, "in-doubt");
    let next = a.accept(asynchronous(item(2)));
    assert_eq!(a.column("list --state in-doubt", "service"), ["c"]);
    assert_eq!(backend.numbers(), [1]);

    a.queue("resolve one --as delivered");
    a.outcome(&next).expect_status(200);
    a.outcome(&doubted).expect_status(204);
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn a_fault_that_its_caller_is_given_leaves_no_dead_letter_and_the_mended_request_takes_its_key() {
    let backend = Backend::failing(1, || fault("Client", "no such number").into());
    let [a, rest] = Cluster::of_stages(&backend, ["reliability: {dedupe: {key: //k}}", "", ""]).nodes(["a", "b,c"]);
    assert_has(a.send(item(1)).expect_status(500).text(), "no such number");
    assert_eq!(rest.depth("dead"), 0);
    let mended = rest.send(item(2)).expect_status(200);
    assert_bytes(a.send(item(2)).body, mended.body);
    a.send(item(3)).expect_fault(500, "key-reused");
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn a_later_stage_recognises_its_own_duplicates() {
    let backend = Backend::done();
    let [a, _rest] = Cluster::of_stages(&backend, ["", "reliability: {dedupe: {key: //k}}", ""]).nodes(["a", "b,c"]);
    for reply in together(&a, vec![item(1); 5]) {
        assert_eq!(signers(&reply), ["b,c", "b,c", "a"]);
    }
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_step_that_refuses_or_answers_at_a_later_stage_is_heard_by_the_caller() {
    let backend = Backend::done();
    let services = "
  s: {place: a, SIGNED, to: 'service:b'}
  b:
    place: b
    request: [{filter: //n != 1}, {route: {when: //n = 2, to: 'service:c'}}]
  c: {place: b, request: {respond: <done/>}, response: {xslt: sign.xsl}}";
    let [a, _b] = Cluster::new(&backend, services).nodes(["a", "b"]);
    a.send(item(1)).expect_status(202);
    assert_eq!(signers(&a.send(item(2))), ["b", "a"]);
    a.send(item(3)).expect_fault(500, "no-route").expect_sent("no");
    a.drain();
}

#[test]
fn a_callback_is_made_once_with_the_final_reply() {
    let (backend, partner) = (Backend::done(), Backend::answering(Http::reply(202)));
    let callbacks = format!("reliability: {{queue: {{callbacks: ['{}']}}}}", partner.url());
    let [a, rest] = Cluster::of_stages(&backend, [&callbacks, "", ""]).nodes(["a", "b,c"]);
    let header = wsa("MessageID", "m1") + &wsa("ReplyTo", &format!("<a:Address>{}</a:Address>", partner.url()));
    rest.accept(post(envelope_with(&header, "<op><n>1</n></op>")));
    assert_eq!(signers(&partner.wait_for(1)[0]), ["b,c", "b,c", "a"]);
    a.drain();
    assert_eq!(partner.count(), 1);
}

#[test]
fn a_message_expires_at_whichever_stage_it_has_reached() {
    let backend = Backend::done();
    let a = Cluster::of_stages(&backend, ["reliability: {expiry: {ttl: 3s}}", "", ""]).node("a");
    a.send(item(1)).expect_fault(500, "expired").expect_sent("no");
    assert_eq!(a.column("list --state expired", "service"), ["b"]);
}

#[test]
fn a_request_that_is_refused_before_it_has_a_key_stops_no_other() {
    let backend = Backend::done();
    let service = "
  s:
    place: a
    request: [{xslt: sign.xsl}, {route: {when: //n != 1, to: BACKEND}}]
    reliability: {order: {key: //k}, ASYNC}";
    let a = Cluster::new(&backend, service).node("a");
    let [refused, other] = [item(1), keyed("other", 2)].map(|request| a.accept(request));
    a.outcome(&refused).expect_fault(500, "no-route");
    a.outcome(&other).expect_status(200);
    assert_eq!(a.column("list --state dead", "destination"), ["(request)"]);
}

#[test]
fn the_missing_number_is_let_in_when_both_queues_of_a_stage_are_full() {
    let backend = Backend::done();
    let reliability = "{order: {key: //k, sequence: //n}, queue: {max_messages: 1, wait: 0s}}";
    let cluster = Cluster::new(&backend, &format!("\n  s: {{place: a, to: BACKEND, reliability: {reliability}}}"));
    let a = cluster.node("a");
    a.accept(item(2));
    eventually("another is accepted", || a.send(item(3)).status() == 202);
    a.send(item(4)).expect_fault(503, "queue-full");
    a.accept(item(1));
    backend.wait_for(3);
    assert_eq!(backend.numbers(), [1, 2, 3]);
}

#[test]
fn waiting_for_room_at_the_next_stage_uses_up_no_attempts() {
    let backend = Backend::done();
    let keys = ["reliability: {queue: {max_attempts: 1, wait: 0s}}", "reliability: {queue: {max_messages: 1}}", ""];
    let cluster = Cluster::of_stages(&backend, keys);
    let a = cluster.node("a");
    let accepted = [1, 2].map(|number| a.accept(item(number)));
    eventually("one has met the full queue", || a.queue("summary").contains("queue-full"));
    let _rest = cluster.node("b,c");
    for accepted in &accepted {
        a.outcome(accepted).expect_status(200);
    }
}

#[test]
fn parts_that_an_empty_queue_has_no_room_for_are_refused_and_do_not_wait_for_ever() {
    let backend = Backend::done();
    let service = "\n  s: {place: a, request: {split: //n}, to: BACKEND, reliability: {queue: {max_messages: 2}}}";
    let a = Cluster::new(&backend, service).node("a");
    assert_eq!(a.send(batch("B", &[1, 2, 3])).fault_code().as_deref(), Some("too-large"));
    assert_eq!(backend.count(), 0);
}
