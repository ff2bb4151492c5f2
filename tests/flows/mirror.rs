use crate::harness::*;

fn mirrored(backend: &Backend, second: &Backend, top: &str, keys: &str) -> Bus {
    let mirror = format!("{{to: '{}', operations: op, ignore: //at}}", second.url());
    start(backend, &format!("{{services: {{s: {{to: BACKEND, mirror: {mirror}, {keys}}}}}, {top}}}"))
}

fn answering(content: &str) -> Backend {
    Backend::answering(Http::ok(envelope(&format!("<r>{content}</r>"))))
}

#[test]
fn a_difference_is_reported_masked_and_is_not_logged() {
    let real = answering("<at>1</at><total>74.30</total><card>4111111111111111</card><note>ok</note>");
    let second =
        answering("<at>2</at><total>74.31</total><card>5500000000000004</card><note>for 378282246310005</note>");
    let bus = mirrored(&real, &second, "mask: //card, log: {level: debug}", "");
    let request = call("<op><card>378282246310005</card></op>").with("Authorization", "Bearer abcd");
    assert_eq!(bus.send(request).element("total").unwrap(), "74.30");
    eventually("it is compared", || bus.copies("different") == 1);
    assert_eq!(second.last().header("Authorization"), None);
    let report = bus.command(&["mirror", "s"]);
    for line in ["-     <total>74.30</total>", "+     <total>74.31</total>", "for ********"] {
        assert_has(&report, line);
    }
    ["4111", "5500000", "378282", "<at>"].into_iter().for_each(|hidden| assert_lacks(&report, hidden));
    assert_lacks(bus.log(), "<total>");

    second.answer(Http::ok(envelope("<r><total>74.30</total><card>5500000000000004</card><note>ok</note></r>")));
    bus.send(item(1));
    eventually("it is compared", || bus.copies("different") == 2);
    bus.command(&["reload"]);
    assert_has(bus.command(&["mirror", "s"]), "masked values only");
    bus.command(&["mirror", "--clear"]);
    assert_lacks(bus.command(&["mirror", "s"]), "74.31");
}

#[test]
fn the_report_keeps_only_the_latest_findings() {
    let (real, second) = (Backend::done(), answering(&"<x>long</x>".repeat(5000)));
    let bus = mirrored(&real, &second, "", "");
    (0..25).for_each(|number| drop(bus.send(item(number))));
    eventually("all are compared", || bus.copies("different") == 25);
    let report = bus.ask_api(Http::get("/api/mirror"));
    let own = &report.json()[0]["operations"][0];
    assert_eq!((own["counts"]["different"].as_i64(), own["findings"].as_array().unwrap().len()), (Some(25), 20));
    assert!(report.body.len() < 250_000);
}

#[test]
fn only_a_listed_operation_that_was_carried_out_is_copied_and_only_once() {
    let (mut real, second) = (Backend::done(), Backend::done());
    let bus = mirrored(&real, &second, "", "reliability: {dedupe: {key: //n}}");
    bus.send(call("<order><n>9</n></order>")).expect_status(200);
    together(&bus, vec![item(1); 10]);
    real.stop();
    bus.send(item(2)).expect_status(503);
    real.resume();
    bus.send(item(2)).expect_status(200);
    eventually("both are compared", || bus.copies("same") == 2);
    let mut numbers = second.numbers();
    numbers.sort();
    assert_eq!((numbers, bus.copies("skipped")), (vec![1, 2], 1));
}

#[test]
fn the_parts_of_a_split_are_copied_and_their_replies_compared_as_one() {
    let (real, second) = (Backend::done(), Backend::done());
    let bus = mirrored(&real, &second, "", "request: {split: //n}");
    bus.send(batch("b", &[1, 2, 3])).expect_status(200);
    eventually("it is compared", || bus.copies("same") == 1);
    assert_eq!(second.numbers(), [1, 2, 3]);
}

#[test]
fn a_mirror_that_hangs_delays_nobody_and_takes_only_its_share_of_memory() {
    let (real, second) = (Backend::ok(), Backend::start(|_| Act::Hang));
    let bus = mirrored(&real, &second, "limits: {in_flight: 64MiB, message: 1MiB}", "");
    let (mut client, large) = (bus.client(), call(&format!("<op>{}</op>", "x".repeat(500_000))));
    (0..150).for_each(|_| drop(client.send(large.clone()).expect_status(200)));
    assert_eq!(bus.copies("dropped"), 148);
}

#[test]
fn a_mirror_that_quotes_its_own_credentials_does_not_put_them_in_the_report() {
    let second =
        Backend::start(|request| fault("Client", &format!("bad {}", request.header("Authorization").unwrap())));
    let to = format!("{{url: '{}', credentials: {{bearer: hush-hush-hush}}}}", second.url());
    let real = Backend::ok();
    let bus = start(&real, &format!("services: {{s: {{to: BACKEND, mirror: {{to: {to}, operations: op}}}}}}"));
    bus.send(item(1)).expect_status(200);
    eventually("it is compared", || bus.copies("different") == 1);
    let report = bus.command(&["mirror", "s"]);
    assert_has(&report, "+ status 500");
    assert_lacks(report, "hush");
}
