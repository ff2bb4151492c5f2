//! What becomes of a message for each thing that an attempt can meet.

use crate::harness::*;

const JUDGED: &str = "url: BACKEND, STEADY, failed_when: //failed, retry_when: //busy";

fn judged(backend: &Backend, destination: &str, reliability: &str) -> Bus {
    start(backend, &format!("services: {{s: {{to: {{{JUDGED}, {destination}}}, reliability: {{{reliability}}}}}}}"))
}

/// Meets the first attempt on the number `n` with the act at that index, and later ones with success.
fn first_attempts(acts: &'static [fn() -> Act]) -> Backend {
    let seen = std::sync::Mutex::new(std::collections::HashSet::new());
    Backend::start(move |request| match seen.lock().unwrap().insert(number(request)) {
        true => acts[number(request) as usize](),
        false => done(request).into(),
    })
}

const NOT_SENT: &[fn() -> Act] =
    &[|| Http::reply(429).into(), || page(503).into(), || Http::ok(envelope("<busy/>")).into()];
const REFUSALS: &[fn() -> Act] = &[
    || fault("Client", "wrong").into(),
    || fault("Server", "broken").into(),
    || page(400).into(),
    || page(500).into(),
    || Http::ok(envelope("<failed/>")).into(),
];
const DOUBTS: &[fn() -> Act] =
    &[|| Act::Reset, || Act::Close, || page(502).into(), || page(504).into(), || page(200).into()];

fn items(acts: &[fn() -> Act]) -> impl Iterator<Item = Http> {
    (0..acts.len() as u32).map(|number| item(number).with("Idempotency-Key", number))
}

#[test]
fn a_queue_retries_what_was_not_sent() {
    let backend = first_attempts(NOT_SENT);
    let bus = judged(&backend, "", "queue: {SOON}");
    items(NOT_SENT).for_each(|request| assert_bytes(bus.send(request.clone()).body, done(&request).body));
    assert_eq!(backend.numbers(), [0, 0, 1, 1, 2, 2]);
}

#[test]
fn a_queue_delivers_once_a_back_end_takes_connections_again() {
    let mut backend = Backend::down();
    let bus = reliable(&backend, "ASYNC");
    let accepted = bus.accept(item(1));
    eventually("it was tried twice", || bus.metric("wsmb_queue_attempts_total", &[("result", "retry")]) >= 2.0);
    backend.resume();
    bus.outcome(&accepted).expect_status(200);
    assert_eq!((backend.count(), bus.column("list --state delivered", "state").len()), (1, 1));
}

#[test]
fn without_a_queue_what_was_not_sent_is_a_fault_that_invites_a_resend() {
    let backend = first_attempts(NOT_SENT);
    let bus = judged(&backend, "", "dedupe: {}");
    for request in items(NOT_SENT) {
        bus.send(request.clone()).expect_fault(503, "destination-busy").expect_sent("no");
        bus.send(request).expect_status(200);
    }
    let down = Backend::down();
    reliable(&down, "dedupe: {key: //k}").send(item(1)).expect_fault(503, "destination-unreachable");
}

#[test]
fn a_refusal_is_a_dead_letter_that_is_neither_retried_nor_taken_for_success() {
    let backend = first_attempts(REFUSALS);
    let bus = judged(&backend, "", "ASYNC");
    let statuses: Vec<_> = items(REFUSALS).map(|request| bus.outcome(&bus.accept(request)).status()).collect();
    assert_eq!(statuses, [500, 500, 400, 500, 200]);
    let errors = ["sender-fault", "receiver-fault", "http-400", "http-500", "failed-when"];
    assert_eq!(bus.column("list --state dead", "error"), errors);
    assert_eq!(backend.count(), REFUSALS.len());
}

#[test]
fn a_refusal_is_relayed_unchanged_to_a_waiting_caller_and_leaves_no_dead_letter() {
    for reliability in ["dedupe: {}", "queue: {}"] {
        let backend = first_attempts(REFUSALS);
        let bus = judged(&backend, "", reliability);
        for (request, act) in items(REFUSALS).zip(REFUSALS) {
            let Act::Reply(expected) = act() else { unreachable!("a refusal is a reply") };
            assert_bytes(bus.send(request).expect_status(expected.status()).body, expected.body);
        }
        bus.drain();
    }
}

#[test]
fn what_was_possibly_sent_is_in_doubt_and_its_caller_is_told_so() {
    for reliability in ["dedupe: {}", "queue: {SOON}"] {
        let backend = first_attempts(DOUBTS);
        let bus = judged(&backend, "", reliability);
        items(DOUBTS).for_each(|request| assert_ne!(bus.send(request).expect_sent("maybe").status(), 503));
        bus.wait_until(DOUBTS.len(), "in-doubt");
        assert_eq!(backend.count(), DOUBTS.len());
    }
}

#[test]
fn a_timeout_is_a_doubt() {
    let backend = Backend::start(|_| Act::Hang);
    let bus = judged(&backend, "timeout: 500ms", "queue: {SOON}");
    bus.send(item(1)).expect_fault(504, "destination-timeout").expect_sent("maybe");
    assert_eq!(bus.column("list", "state"), ["in-doubt"]);
}

#[test]
fn a_doubt_is_retried_at_an_idempotent_destination() {
    let backend = first_attempts(DOUBTS);
    let bus = judged(&backend, "idempotent: true", "queue: {SOON}");
    items(DOUBTS).for_each(|request| assert_bytes(bus.send(request.clone()).body, done(&request).body));
    bus.drain();
}

#[test]
fn a_crash_during_an_attempt_is_a_doubt_unless_the_service_is_idempotent() {
    for (keys, state, calls) in [("", "in-doubt", 1), ("idempotent: true", "delivered", 2)] {
        let backend = Backend::start(|_| Act::Hang);
        let mut bus = reliable_with(&backend, "ASYNC", keys);
        let accepted = bus.accept(item(1).with("Idempotency-Key", "A"));
        backend.wait_for(1);
        bus.kill();
        backend.script(done);
        bus.restart();
        bus.outcome(&accepted);
        assert_eq!((bus.column("list A", "state"), backend.count()), (vec![state.to_owned()], calls));
    }
}

#[test]
fn a_retry_after_a_500_sends_the_original_request_and_not_the_response() {
    let backend = first_attempts(&REFUSALS[1..]);
    let bus = reliable(&backend, "ASYNC");
    bus.outcome(&bus.accept(item(0))).expect_status(500);
    bus.queue("retry");
    let requests = backend.wait_for(2);
    assert_bytes(&requests[1].raw, &requests[0].raw);
    assert_bytes(&requests[1].body, item(0).body);
}
