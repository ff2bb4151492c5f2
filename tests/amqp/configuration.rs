//! Mistakes in a configuration, the advertised port, and where a password must not show.

use crate::harness::*;

#[test]
fn each_mistake_is_reported_at_its_place_without_the_password() {
    let to = |url: &str| format!("to: '{url}'");
    let from = |entrance: &str| format!("to: 'http://127.0.0.1:1'\n    from: [{entrance}]");
    let cases = [
        (to("MQ"), "either ?queue=NAME or ?exchange=NAME"),
        (to("MQ?queue=a&exchange=b"), "either ?queue=NAME or ?exchange=NAME"),
        (to("MQ?qeue=a"), "`queue`"),
        (to("MQ?queue=a&queue=b"), "`queue` twice"),
        (to("MQ?queue="), "from 1 to 255 bytes"),
        (to(&format!("MQ?queue={}", "q".repeat(256))), "from 1 to 255 bytes"),
        (to("MQ?queue=a%00"), "from 1 to 255 bytes"),
        (to("MQ?queue=a&key=k"), "needs an `exchange`"),
        (to("MQ?exchange=x&key=eu.#"), "%23"),
        (to("MQ?queue=a&heartbeat=often"), "connection parameter"),
        (to("MQ?queue=a&replies=a"), "another queue"),
        (to("amqp://u:SECRET/x@127.0.0.1:1?queue=a"), "%2f"),
        (to("amqp://u:1?SECRET@127.0.0.1:1?queue=a"), "%3f"),
        (to("amqp:///?queue=a"), "host"),
        (to("ampq://u:SECRET@127.0.0.1:1?queue=a"), "`amqp`"),
        ("to: {url: 'MQ?queue=a', keep_alive: false}".into(), "no meaning for an AMQP destination"),
        ("to: {url: 'http://127.0.0.1:1', one_way: true}".into(), "no meaning for an HTTP destination"),
        (from("'MQ?exchange=x'"), "needs ?queue=NAME"),
        (from("'MQ?queue=a&replies=b'"), "belongs to a destination"),
        (from("'ampq://u:SECRET@127.0.0.1:1?queue=a'"), "amqp:// URL"),
        (from("{url: 'MQ?queue=a', prefetch: 0}"), "nonzero"),
        (from("{url: 'MQ?queue=a', advertise: true}"), "needs a `wsdl`"),
        (from("{url: /s, prefetch: 5}"), "amqp:// entrance"),
    ];
    for (keys, expected) in cases {
        let config = format!("services:\n  s:\n    {}\n", keys.replace("MQ", "amqp://u:SECRET@127.0.0.1:1/%2f"));
        let error = Folder::new().file("wsmb.yaml", &config).run(&["check"]).failure();
        assert_has(&error, expected);
        assert_has(&error, &format!("wsmb.yaml:{}:", config.lines().count()));
        assert_lacks(&error, "SECRET");
    }
}

#[test]
fn an_advertised_entrance_is_a_further_port_of_the_contract() {
    let (mq, backend) = (mq(), Backend::ok());
    let from = "[/s, {url: 'MQ?queue=~in&heartbeat=30', advertise: true}, 'MQ?queue=~private']";
    let bus = mq.start(&backend, &format!("services: {{s: {{wsdl: orders.wsdl, from: {from}, to: BACKEND}}}}"));
    let wsdl = bus.get("/s?wsdl").text();
    let wsdl = roxmltree::Document::parse(&wsdl).unwrap();
    let addresses = wsdl.descendants().filter(|node| node.tag_name().name() == "address");
    let queue = format!("amqp://127.0.0.1:{}/%2f?queue={}", SHARED.server.port, mq.name("in"));
    let locations: Vec<_> = addresses.filter_map(|address| address.attribute("location")).collect();
    assert_eq!(locations, [format!("{}/s", bus.url()), queue.clone()]);

    bus.wait_until_consuming(true);
    mq.declare("in", &[]);
    mq.call(Letter::new(envelope_with(&wsa("To", &queue), GET_STATUS)));
    assert_has(backend.last().text(), &format!(">{}/</a:To>", backend.url()));
}

#[test]
fn a_password_shows_nowhere() {
    let (mq, backend) = (mq(), Backend::ok());
    let config = "services:
  s: {wsdl: orders.wsdl, from: [/s, {url: 'MQ?queue=~in', advertise: true}], to: {url: TO_QUEUE, one_way: true}}
  stuck: {to: 'MQ?exchange=~none', reliability: {ASYNC}}
  denied: {from: [/denied, 'WRONG?queue=a'], to: 'WRONG?queue=b'}";
    let config = mq.expand(&mq.url, &backend, config).replace("WRONG", &mq.url.replace("wsmb:", "nobody:"));
    let mut bus = folder().env("WSMB_LOG", "debug").start(config).when_consuming();
    mq.publish("in", Letter::new("junk"));
    mq.publish("in", mq.asking("gone", Letter::new(envelope(GET_STATUS))));
    let accepted = bus.post("/stuck", item(1).body).expect_status(202);
    bus.wait_until(2, "dead");
    ["to be retried", "ACCESS_REFUSED"].into_iter().for_each(|part| drop(bus.log_line(part)));

    let api = |path| bus.ask_api(Http::get(path)).expect_status(200);
    let replies = [
        bus.post("/denied", item(1).body).expect_status(503),
        bus.ask(&accepted),
        bus.get("/s?wsdl"),
        bus.get("/"),
        api("/api/queue/summary"),
        api("/api/queue/messages?contents=true"),
    ];
    let mut seen: Vec<_> = replies.iter().map(|reply| format!("{}{}", reply.head(), reply.text())).collect();
    seen.extend(["summary", "list", "export"].map(|words| bus.queue(words)));
    seen.extend([bus.metrics(), bus.folder.run(&["check"]).success(), format!("{:?}", mq.take("out").properties)]);
    bus.kill();
    seen.extend([bus.log(), bus.process.stdout()]);
    seen.push(bus.stored());
    assert!(seen.iter().filter(|text| text.contains("amqp://127.0.0.1")).count() >= 8);
    seen.iter().for_each(|text| assert_lacks(text, PASSWORD));
}

#[test]
fn stored_messages_and_owed_replies_outlast_a_change_of_login() {
    let mq = mq();
    ["clerk.in", "out", "back"].into_iter().for_each(|queue| mq.declare(queue, &[]));
    let config = "services: {s: {from: [/s, 'MQ?queue=~clerk.inTUNING'], to: {url: TO_QUEUE, one_way: true}}}";
    let backend = Backend::down();
    let mut bus = mq.start(&backend, &config.replace("TUNING", "")).when_consuming();
    bus.queue("pause");
    mq.publish("clerk.in", mq.asking("back", Letter::item(1)));
    bus.settled(1, "stored");
    let changed = mq.expand(&mq.url.replace("wsmb:", "clerk:"), &backend, &config.replace("TUNING", "&heartbeat=30"));
    bus.reconfigure(&backend, &changed);
    bus.queue("resume");
    assert_eq!((mq.take("out").number(), mq.take("back").body.len()), (1, 0));
}
