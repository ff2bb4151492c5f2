//! Choosing messages by their content.

use crate::desk::*;

const SLOW: &str = "count(//a[count(following::a[count(following::a[count(following::a) > 0]) > 0]) > 0]) < 0";

fn heavy(number: u32) -> Http {
    call(&format!("<op><n>{number}</n>{}</op>", "<a/>".repeat(2000)))
}

#[test]
fn a_message_that_no_selector_wants_blocks_nobody() {
    let bus = queue("");
    bus.put([0; 300].into_iter().chain([1, 0, 2]));
    assert_eq!((bus.take(&selector("//n = 2")), bus.take(&selector("//n > 0"))), (vec![2], vec![1]));
    bus.put([3]);
    assert_eq!((bus.take(&selector("//n > 0")), bus.depth("pending")), (vec![3], 301));
}

#[test]
fn a_queue_is_a_tuple_space() {
    let bus = queue("");
    let write = |room: &str, number: u32| {
        bus.call("send", &field("content", format!("<seat room='{room}'><n>{number}</n></seat>")));
    };
    let in_room = |room: &str| selector(&format!("//seat[@room = '{room}']"));
    let mut waiting = bus.wait_for("receive", &in_room("c"));
    [("a", 1), ("b", 2), ("a", 3)].into_iter().for_each(|(room, number)| write(room, number));
    assert_eq!(bus.call("read", &(in_room("a") + &field("max", 9))).numbers(), [1, 3]);
    assert_eq!((bus.take(&in_room("a")), bus.call("read", &in_room("a")).numbers()), (vec![1, 3], vec![]));
    write("c", 4);
    assert_eq!((waiting.read().numbers(), bus.take("")), (vec![4], vec![2]));
}

#[test]
fn matches_that_others_hold_or_have_taken_hide_none_behind_them() {
    let (bus, all) = (queue(""), selector("//n") + &field("max", 1000));
    bus.put(1..=600);
    assert_eq!(bus.call("read", &all).numbers().len(), 600);
    bus.call("acknowledge", &bus.call("receive", &field("max", 250)).receipts());
    bus.call("receive", &field("max", 340));
    assert_eq!(bus.call("read", &(selector("//n") + &field("max", 100))).numbers(), Vec::from_iter(591..=600));
    assert_eq!(bus.call("receive", &all).numbers(), Vec::from_iter(591..=600));
}

#[test]
fn a_prefix_comes_from_a_field_or_from_the_request_or_from_the_configuration() {
    let bus = Bus::start("{namespaces: {p: 'urn:1'}, services: {m: {serves: 'queue:q'}}}");
    for number in 1..=3 {
        bus.call("send", &field("content", format!("<x:op xmlns:x='urn:{number}'><n>{number}</n></x:op>")));
    }
    let in_scope = "<w:selector xmlns:p='urn:2'>/soap:Envelope/soap:Body/p:op</w:selector>";
    assert_eq!(bus.take(&selector("//p:op")), [1]);
    assert_eq!(bus.take(&format!("{in_scope}<w:namespace prefix='p' uri='urn:3'/>")), [3]);
    assert_eq!(bus.take(in_scope), [2]);
}

#[test]
fn a_selector_sees_the_id_the_action_and_the_headers_but_no_credential() {
    let bus = queue("");
    bus.accept(item(1).with("Idempotency-Key", "A").with("Region", "eu").with("Authorization", "Basic abc"));
    bus.call("send", &(numbered(2) + &field("action", "urn:print")));
    let found = |test: &str| bus.call("read", &selector(test)).numbers();
    assert_eq!(found("$id = 'A' and header('Region') = 'eu' and $service = 's'"), [1]);
    assert_eq!(found("$action = 'urn:print'"), [2]);
    assert_eq!(found("header('Authorization')"), [0; 0]);
}

#[test]
fn a_selector_that_cannot_be_used_is_refused_with_the_reason() {
    let bus = topic("subscribers: {a: {}}");
    for (test, reason) in [
        ("//n[".to_owned(), "no XPath 1.0"),
        ("//z:n".to_owned(), "prefix `z`"),
        ("$secret".to_owned(), "unknown variable $secret"),
        ("document('wsmb.yaml')".to_owned(), "no XPath 1.0"),
        ("(".repeat(2000) + "1" + &")".repeat(2000), "no XPath 1.0"),
        ("1 or ".repeat(1000) + "1", "longer than the limit"),
    ] {
        assert_has(
            bus.try_to("receive", &(of("a") + &selector(&test))).expect_fault(500, "bad-selector").text(),
            reason,
        );
        bus.try_to("subscribe", &selector(&test)).expect_fault(500, "bad-selector");
    }
}

#[test]
fn a_selector_that_is_too_slow_for_one_message_is_refused_only_while_that_is_there() {
    let (bus, slow) = (queue(""), selector(&format!("{SLOW} or //n = 2")));
    bus.accept(heavy(1));
    bus.put([2]);
    assert_has(bus.try_to("receive", &slow).expect_fault(500, "bad-selector").text(), "takes too long");
    assert_eq!((bus.take(&selector("//n = 1")), bus.take(&slow)), (vec![1], vec![2]));
}

#[test]
fn a_selector_that_is_somewhat_slow_for_each_of_many_messages_is_refused() {
    let bus = queue("");
    (0..400).for_each(|number| drop(bus.accept(call(&format!("<op><n>{number}</n>{}</op>", "<a/>".repeat(150))))));
    let cubic = "count(//a[count(following::a[count(following::a) > 0]) > 0]) < 0";
    bus.try_to("receive", &selector(cubic)).expect_fault(500, "bad-selector");
}

#[test]
fn a_selector_cannot_fill_the_memory_with_copies_of_a_message() {
    let bus = queue("");
    bus.accept(call(&format!("<op>{}</op>", "x".repeat(1 << 20))));
    let copies = format!("concat({}'') = ''", "/,".repeat(200));
    bus.try_to("read", &selector(&copies)).expect_fault(500, "bad-selector");
}

#[test]
fn a_subscription_whose_selector_is_too_slow_gets_everything_and_stops_no_sender() {
    let bus = topic("");
    let (slow, sound) = (bus.subscribe(&selector(SLOW)), bus.subscribe(&selector("//n = 2")));
    (1..=2).for_each(|number| drop(bus.accept(heavy(number))));
    assert_eq!((bus.take(&of(&slow)), bus.take(&of(&sound))), (vec![1, 2], vec![2]));
    bus.log_line("selector is too slow");
}

#[test]
fn a_message_beyond_limits_that_were_lowered_since_blocks_nobody() {
    let mut bus = queue("");
    bus.accept(call(&("<a>".repeat(30) + &"</a>".repeat(30))));
    bus.put(1..=2);
    bus.folder.write("wsmb.yaml", "{limits: {depth: 20}, services: {m: {serves: 'queue:q'}}}");
    bus.restart();
    assert_eq!((bus.take(&selector("//n = 1")), bus.take(""), bus.depth("pending")), (vec![1], vec![2], 1));
}
