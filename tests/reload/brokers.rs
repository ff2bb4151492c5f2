//! Consumers and connections to a real RabbitMQ.

use crate::harness::*;

fn consuming(keys: &str, path: &str) -> String {
    format!("services: {{s: {{from: [/s, {{url: 'MQ?queue=~in', {keys}}}], to: {{url: 'BACKEND{path}', STEADY}}}}}}")
}

impl Bus {
    fn change_on(&self, mq: &Peer, broker: &str, backend: &Backend, config: &str) {
        self.folder.write("wsmb.yaml", mq.expand(broker, backend, config));
        self.reload();
    }
}

#[test]
fn a_consumer_hands_its_deliveries_to_the_new_service_and_ends_with_its_entrance() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.start(&backend, &sending_to(""));
    for (number, (keys, path)) in (1..).zip([("", "/first"), ("", "/second"), ("prefetch: 1", "/third")]) {
        bus.change_on(&mq, &mq.url, &backend, &consuming(keys, path));
        bus.wait_until_drained();
        bus.wait_until_consuming(true);
        assert_eq!(mq.call(Letter::item(number)).number(), number);
        assert_eq!((backend.numbers_at(path), mq.look("in").unwrap().consumer_count()), (vec![number], 1));
    }
    bus.change(&backend, &sending_to(""));
    eventually("it has let go of the queue", || mq.look("in").unwrap().consumer_count() == 0);
    bus.wait_until_drained();
    assert_lacks(bus.metrics(), "wsmb_broker_");
}

#[test]
fn a_reply_finds_its_request_although_the_connection_is_replaced() {
    let (mq, backend) = (mq(), Backend::down());
    mq.declare("out", &[]);
    let config = |more| format!("services: {{s: {{to: 'MQ?queue=~out&replies=~replies{more}'}}}}");
    let bus = mq.start(&backend, &config(""));
    let mut clients = [bus.client(), bus.client()];
    clients[0].begin(item(1));
    let first = mq.take("out");
    bus.change_on(&mq, &mq.url, &backend, &config("&heartbeat=20"));
    clients[1].begin(item(2));
    for request in [mq.take("out"), first] {
        mq.answer(&request, Letter::new(done(&request.content()).body));
    }
    assert_eq!(clients.map(|mut client| number(&client.read())), [1, 2]);
    bus.change(&backend, &sending_to(""));
    eventually("nothing reads replies any more", || mq.look("replies").unwrap().consumer_count() == 0);
}

#[test]
fn a_renewed_client_certificate_is_shown_to_the_broker() {
    let (mq, backend) = (mq(), Backend::done());
    let identity = |issuer: &Authority| <[_; 2]>::from(issuer.issue("bus")).concat();
    let files = folder().file("ca.pem", SHARED.authority.pem()).file("bus.pem", identity(&Authority::new()));
    let broker = url(SHARED.tls_port).replace("amqp:", "amqps:");
    let bus = files.start(mq.expand(&broker, &backend, &consuming("tls: {ca: ca.pem, key: bus.pem}", "")));
    bus.log_line("not consuming");
    bus.folder.write("bus.pem", identity(&SHARED.authority));
    bus.reload();
    bus.wait_until_consuming(true);
    assert_eq!(mq.call(Letter::item(1)).number(), 1);
}

#[test]
fn a_consumer_whose_broker_has_another_name_waits_for_the_one_before() {
    let (mq, gate) = (mq(), Gate::default());
    let backend = gate.backend();
    let config = "services: {s: {from: [/s, 'MQ?queue=~in'], to: BACKEND, idempotent: true}}";
    let bus = mq.start(&backend, config).when_consuming();
    mq.publish("in", Letter::item(1));
    backend.wait_for(1);
    let alias = mq.url.replace("127.0.0.1", "localhost");
    assert_ne!(alias, mq.url);
    bus.change_on(&mq, &alias, &backend, config);
    eventually("the old one takes no more", || mq.look("in").unwrap().consumer_count() == 0);
    mq.publish("in", Letter::item(2));
    mq.wait_until_ready("in", 1);
    assert_eq!((backend.count(), mq.look("in").unwrap().consumer_count()), (1, 0));
    gate.open();
    backend.wait_for(2);
}
