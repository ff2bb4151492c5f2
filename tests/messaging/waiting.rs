//! Long polls.

use crate::desk::*;

#[test]
fn a_long_poll_ends_with_the_first_message_that_it_wants() {
    let bus = queue("");
    let mut picky = bus.wait_for("receive", &selector("//n = 2"));
    let mut reader = bus.wait_for("read", &selector("//n = 1"));
    bus.put(1..=2);
    assert_eq!((picky.read().numbers(), reader.read().numbers(), bus.take("")), (vec![2], vec![1], vec![1]));
}

#[test]
fn each_of_many_waiting_consumers_gets_one_message() {
    let bus = queue("");
    for ask in [String::new(), selector("//n")] {
        let mut consumers: Vec<_> = (0..40).map(|_| bus.client()).collect();
        consumers.iter_mut().for_each(|consumer| consumer.begin(request("receive", &format!("{ask}{LONG}"))));
        bus.put(1..=40);
        let mut taken: Vec<_> = consumers.iter_mut().flat_map(|consumer| consumer.read().numbers()).collect();
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(1..=40));
    }
}

#[test]
fn a_long_poll_that_meets_nothing_gets_an_empty_answer() {
    let answer = queue("").call("receive", &field("waitSeconds", 1));
    assert_has(answer.text(), "receiveResponse");
    assert_lacks(answer.text(), "<m:message>");
}

#[test]
fn a_consumer_that_has_hung_up_takes_nothing() {
    let bus = queue("");
    drop(bus.wait_for("receive", ""));
    eventually("the poll has ended", || bus.metric("wsmb_messages_total", &[("operation", "receive")]) == 1.0);
    bus.put([1]);
    assert_eq!(bus.take(""), [1]);
}

#[test]
fn a_stop_ends_long_polls_with_empty_answers() {
    let mut bus = queue("");
    let mut consumers = [bus.client(), bus.client()];
    for consumer in &mut consumers {
        // The second request is in the bus's hands by the time that the first is answered.
        let [at_once, long] = ["", LONG].map(|fields| request("receive", fields).with("Host", "bus").bytes());
        consumer.write([at_once, long].concat());
        consumer.read();
    }
    bus.call("read", &field("waitSeconds", 1));
    assert!(bus.terminate().success());
    consumers.iter_mut().for_each(|consumer| assert_has(consumer.read().expect_status(200).text(), "receiveResponse"));
}
