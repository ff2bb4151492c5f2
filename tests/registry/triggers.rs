//! What a trigger does during an episode, and whom it tells.

use std::thread::sleep;
use std::time::Duration;

use crate::instances::*;

pub fn is_firing(bus: &Bus) -> bool {
    bus.metric("wsmb_trigger_firing", &[]) == 1.0
}

pub fn states(alerts: &Backend) -> Vec<String> {
    alerts.requests().iter().map(|alert| alert.element("state").unwrap()).collect()
}

/// Calls until an episode begins.
pub fn provoke(bus: &Bus) {
    eventually("the trigger fires", || {
        (0..5).for_each(|_| drop(bus.send(item(1))));
        is_firing(bus)
    });
}

#[test]
fn each_episode_makes_one_alert_and_one_at_its_end() {
    let all = [Backend::done(), Backend::ok()];
    let bus = before(&all, "to: @0, triggers: {'busy & <hot>': {rate: 2/s, window: 1s, alert: @1}}");
    for episode in 1..=2 {
        provoke(&bus);
        send_all(&bus, 30);
        all[1].wait_for(2 * episode);
    }
    assert_eq!(states(&all[1]), ["firing", "resolved", "firing", "resolved"]);
    let [first, end, second, _] = all[1].requests().try_into().unwrap();
    assert_eq!(
        ["service", "trigger", "measure", "threshold"].map(|name| first.element(name).unwrap()),
        ["s", "busy &amp; &lt;hot&gt;", "rate", "2.0/s"]
    );
    assert_eq!(first.element("episode"), end.element("episode"));
    assert_ne!(first.element("episode"), second.element("episode"));
}

#[test]
fn alerts_wait_in_order_for_a_destination_that_is_down_and_delay_no_other() {
    let mut all = [Backend::done(), Backend::down(), Backend::ok()];
    let bus = before(&all, "to: @0, triggers: {busy: {rate: 2/s, window: 300ms, alert: [@1, @2]}}");
    provoke(&bus);
    all[2].wait_for(2);
    all[1].resume();
    all[1].wait_for(2);
    assert_eq!(states(&all[1])[..2], ["firing", "resolved"]);
}

#[test]
fn an_alert_that_may_have_arrived_is_not_repeated() {
    let all = [Backend::done(), Backend::start(|_| Act::Reset)];
    let bus = before(&all, "to: @0, triggers: {busy: {rate: 2/s, window: 1s, alert: @1}}");
    provoke(&bus);
    eventually("both have failed", || bus.metric("wsmb_alerts_total", &[("result", "failed")]) == 2.0);
    assert_eq!(states(&all[1]), ["firing", "resolved"]);
}

#[test]
fn the_excess_over_a_rate_is_shed_but_never_what_only_spares() {
    let all = instances::<1>();
    let bus = before(&all, "to: @0, triggers: {busy: {rate: 1/m, window: 10s, shed: true, only: //n < 100}}");
    provoke(&bus);
    bus.send(item(100)).expect_status(200);
    let before = all[0].count();
    let shed = bus.send(item(1)).expect_fault(503, "shed").expect_sent("no");
    assert_eq!(shed.header("Retry-After"), Some("1"));
    bus.send(item(100)).expect_status(200);
    assert_eq!(all[0].count(), before + 1);
}

#[test]
fn errors_redirect_until_the_trickle_finds_the_service_mended() {
    let all = [Backend::answering(fault("Server", "broken")), Backend::done(), Backend::ok()];
    let bus = before(&all, "to: @0, triggers: {failing: {errors: 50%, window: 2s, redirect: @1, alert: @2}}");
    provoke(&bus);
    eventually("it redirects", || bus.send(item(1)).status() == 200);
    all[0].script(done);
    eventually("the episode ends", || bus.send(item(1)).status() == 200 && all[2].count() == 2);
    let redirected = all[1].count();
    send_all(&bus, 5);
    assert_eq!((all[1].count(), states(&all[2])), (redirected, vec!["firing".to_owned(), "resolved".to_owned()]));
}

#[test]
fn callers_mistakes_and_other_operations_fire_nothing() {
    let all =
        [Backend::start(|request| fault(if request.element("op").is_some() { "Client" } else { "Server" }, "no"))];
    let bus = before(
        &all,
        "to: @0, operations: {op: {}, other: {}}, triggers: {failing: {errors: 10%, window: 2s, operations: op}}",
    );
    (0..10).for_each(|_| drop([bus.send(item(1)), bus.send(call("<other/>"))]));
    sleep(Duration::from_millis(600));
    assert!(!is_firing(&bus));
    all[0].answer(fault("Server", "no"));
    provoke(&bus);
}

#[test]
fn a_hanging_back_end_fires_latency_and_callers_then_wait_by_value() {
    let gate = Gate::default();
    let all = [gate.backend()];
    let bus = before(
        &all,
        "to: @0, triggers: {slow: {latency: 100ms, window: 2s, queue: {concurrency: 1, length: 2, priority: //n}}}",
    );
    let join = |number, waiting| {
        let mut client = bus.client();
        client.begin(item(number));
        eventually("it has arrived", || bus.metric("wsmb_destination_waiting", &[]) == waiting);
        client
    };
    let early = join(1, 0.0);
    eventually("the trigger fires", || is_firing(&bus));
    let admitted = join(2, 0.0);
    all[0].wait_for(2);
    let (mut cheap, dear) = (join(3, 1.0), join(50, 2.0));
    let dearest = join(900, 2.0);
    cheap.read().expect_fault(503, "shed");
    gate.open();
    [early, admitted, dear, dearest].into_iter().for_each(|mut client| drop(client.read().expect_status(200)));
    assert_eq!(all[0].numbers(), [1, 2, 900, 50]);
}

#[test]
fn depth_counts_the_services_own_queue_and_redirects_into_another() {
    let mut all = [Backend::down(), Backend::done()];
    let bus = before(&all, "to: @0, reliability: {ASYNC}, triggers: {deep: {depth: 3, window: 500ms, redirect: @1}}");
    (1..=5).for_each(|number| drop(bus.accept(item(number))));
    eventually("the trigger fires", || is_firing(&bus));
    bus.accept(item(6));
    assert_eq!(number(&all[1].wait_for(1)[0]), 6);
    all[0].resume();
    eventually("the episode ends", || !is_firing(&bus));
    bus.drain();
    assert_eq!(counts(&all), [5, 1]);
}

#[test]
fn depth_counts_a_held_queue() {
    let config = "services: {s: {to: 'queue:jobs', triggers: {deep: {depth: 2, window: 500ms, shed: true}}}, jobs: {serves: 'queue:jobs'}}";
    let bus = Bus::start(config);
    (1..=3).for_each(|number| drop(bus.accept(item(number))));
    eventually("the trigger fires", || is_firing(&bus));
    bus.send(item(4)).expect_fault(503, "shed");
}

#[test]
fn depth_counts_the_held_queues_in_a_pool() {
    let bus = Bus::start(
        "services:
           s: {to: {pool: ['queue:a', 'queue:b']}, triggers: {deep: {depth: 3, window: 500ms, shed: true}}}
           a: {serves: 'queue:a'}
           b: {serves: 'queue:b'}",
    );
    (1..=4).for_each(|number| drop(bus.accept(item(number))));
    eventually("the trigger fires", || is_firing(&bus));
    bus.send(item(5)).expect_fault(503, "shed");
}

#[test]
fn a_redirected_resend_is_still_a_duplicate() {
    let all = instances::<2>();
    let bus = before(
        &all,
        "to: @0, reliability: {dedupe: {key: //n}}, triggers: {busy: {rate: 1/m, window: 10s, redirect: @1}}",
    );
    provoke(&bus);
    send_all(&bus, 3);
    assert_eq!(counts(&all).iter().sum::<usize>(), 3);
    assert_eq!(all[1].numbers().last(), Some(&3));
}

#[test]
fn a_redirected_message_does_not_overtake_its_key() {
    let mut all = [Backend::down(), Backend::done()];
    let bus = before(
        &all,
        "to: @0, reliability: {ASYNC, order: {key: //k}}, triggers: {deep: {depth: 1, window: 500ms, redirect: @1}}",
    );
    (1..=3).for_each(|number| drop(bus.accept(item(number))));
    eventually("the trigger fires", || is_firing(&bus));
    bus.accept(item(4));
    bus.accept(keyed("b", 5));
    assert_eq!(number(&all[1].wait_for(1)[0]), 5);
    all[0].resume();
    bus.drain();
    assert_eq!(all.each_ref().map(Backend::numbers), [vec![1, 2, 3], vec![5, 4]]);
}
