//! A hundred reloads under direct, queued and AMQP traffic.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;

use crate::harness::*;

const WARM_UP: u32 = 20;
const RELOADS: u32 = 100;
/// Each sender keeps at most so many messages ahead of the reloads.
const PACE: u32 = 6;

/// Each generation has another stylesheet, cap and prefetch, and a service and a destination of its own.
fn config(generation: u32) -> String {
    let (cap, prefetch) = (2 + generation % 3, 8 + generation / 10);
    format!(
        "destinations:
  erp: {{url: BACKEND/queued, concurrency: {cap}}}
registry: {{types: {{T: {{}}}}, offers: {{only: {{type: T, url: BACKEND/waited}}}}}}
services:
  direct:
    history: 1h
    wsdl: t.wsdl
    request: [validate, {{xslt: mark.xsl}}]
    to: {{pool: [BACKEND/direct, BACKEND/direct2], health: {{request: ping.xml, timeout: 20s}}}}
    triggers: {{busy: {{rate: 100000/s, shed: true}}}}
  queued: {{to: {{use: erp}}, reliability: {{dedupe: {{key: //n}}, order: {{key: //k}}, queue: {{wait: 0s}}}}}}
  waited: {{to: 'trader:T', reliability: {{queue: {{}}}}}}
  consumed: {{from: {{url: 'MQ?queue=~in', prefetch: {prefetch}}}, to: BACKEND/consumed, reliability: {{order: {{key: //k}}}}}}
  asking: {{to: 'MQ?queue=~asked'}}
  answering: {{from: 'MQ?queue=~asked', to: BACKEND/asking}}
  passing{generation}: {{to: BACKEND/passing{generation}}}
"
    )
}

/// It makes each leaked copy of the stylesheet or of the contract take more than a megabyte.
fn ballast() -> String {
    "x".repeat(600_000)
}

fn marking(generation: u32) -> String {
    let unused = format!("<xsl:template match='unused'>{}</xsl:template>", ballast());
    stylesheet(&format!("{unused}<xsl:template match='k'><k>{generation}</k></xsl:template>"))
}

fn contract() -> String {
    let fields = "<xs:element name='k' type='xs:string'/><xs:element name='n' type='xs:int'/>";
    let unused = format!("<xs:element name='unused' type='xs:string' fixed='{}'/>", ballast());
    Wsdl::simple(&schema(&(element("op", fields) + &unused)))
}

#[derive(Debug)]
struct Footprint {
    megabytes: f64,
    descriptors: f64,
    series: usize,
}

fn footprint(bus: &Bus) -> Footprint {
    bus.drain();
    bus.wait_until_drained();
    let (bytes, descriptors) = (bus.metric("process_resident_memory_bytes", &[]), bus.metric("process_open_fds", &[]));
    Footprint { megabytes: bytes / 1e6, descriptors, series: bus.metrics().lines().count() }
}

struct Load<'a> {
    bus: &'a Bus,
    /// The number that each sender may go up to.
    allowed: AtomicU32,
    is_over: AtomicBool,
    sent: [AtomicU32; 5],
}

impl Load<'_> {
    fn keep_sending(&self, sender: usize, mut send: impl FnMut(u32)) {
        let sent = &self.sent[sender];
        while poll(|| (self.is_over.load(SeqCst) || sent.load(SeqCst) < self.allowed.load(SeqCst)).then_some(()))
            .is_some()
            && !self.is_over.load(SeqCst)
        {
            send(sent.load(SeqCst) + 1);
            sent.fetch_add(1, SeqCst);
            // Spreads them over the build and the swap.
            thread::sleep(std::time::Duration::from_millis(fastrand::u64(..20)));
        }
    }

    /// All on one connection.
    fn keep_calling(&self, sender: usize, path: &str, status: u16) {
        let mut client = self.bus.client();
        self.keep_sending(sender, |n| {
            let reply =
                client.send(Http::post(path, envelope(&op(&format!("<k>a</k><n>{n}</n>"))))).expect_status(status);
            assert!(status == 202 || number(&reply) == n, "{reply:?}");
        });
    }

    fn wait_until_sent(&self, count: u32) {
        eventually("the senders have caught up", || self.sent.iter().all(|sent| sent.load(SeqCst) >= count));
    }
}

#[test]
fn a_hundred_reloads_under_load_fail_no_request_lose_no_message_and_leak_nothing() {
    let (mq, backend) = (mq(), Backend::done());
    mq.declare("in", &[]);
    let files = folder().file("t.wsdl", contract()).file("mark.xsl", marking(0)).file("ping.xml", item(0).body);
    let bus = files.start(mq.expand(&mq.url, &backend, &config(0))).when_consuming();
    let load = Load { bus: &bus, allowed: 0.into(), is_over: false.into(), sent: Default::default() };
    let reload = |generation: u32| {
        bus.folder.write("mark.xsl", marking(generation));
        bus.folder.write("wsmb.yaml", mq.expand(&mq.url, &backend, &config(generation)));
        load.wait_until_sent((generation - 1) * PACE);
        load.allowed.store((generation + 1) * PACE, SeqCst);
        bus.reload();
    };
    let rest = |generation: u32| {
        let count = (generation + 1) * PACE;
        load.wait_until_sent(count);
        eventually("the broker's are through", || backend.numbers_at("/consumed").len() >= count as usize);
        footprint(&bus)
    };
    let (before, after) = thread::scope(|scope| {
        for (sender, (path, status)) in
            [("/direct", 200), ("/queued", 202), ("/waited", 200), ("/asking", 200)].into_iter().enumerate()
        {
            let load = &load;
            scope.spawn(move || load.keep_calling(sender, path, status));
        }
        scope.spawn(|| load.keep_sending(4, |n| mq.publish("in", Letter::item(n))));
        (1..=WARM_UP).for_each(reload);
        let before = rest(WARM_UP);
        (WARM_UP + 1..=WARM_UP + RELOADS).for_each(reload);
        let after = rest(WARM_UP + RELOADS);
        load.is_over.store(true, SeqCst);
        (before, after)
    });

    let all = Vec::from_iter(1..=(WARM_UP + RELOADS + 1) * PACE);
    for path in ["/queued", "/waited", "/consumed", "/asking"] {
        assert!(backend.numbers_at(path) == all, "{path} got {:?}", backend.numbers_at(path));
    }
    let direct: Vec<_> =
        backend.requests().into_iter().filter(|own| own.target().starts_with("/direct") && number(own) > 0).collect();
    let marks: Vec<u32> = direct.iter().map(|request| request.element("k").unwrap().parse().unwrap()).collect();
    assert!(marks.len() == all.len() && marks.is_sorted() && marks[marks.len() - 1] >= RELOADS, "{marks:?}");
    assert_eq!(bus.metric("wsmb_messages_total", &[("service", "direct")]), all.len() as f64);
    assert_eq!(bus.metric("wsmb_faults_total", &[]), 0.0);
    assert_lacks(bus.log(), "WARN");

    println!("before: {before:?}, after: {after:?}");
    assert!(after.megabytes < before.megabytes + 40.0, "{before:?} {after:?}");
    assert!(after.descriptors < before.descriptors + 20.0 && after.series <= before.series + 5, "{before:?} {after:?}");
}
