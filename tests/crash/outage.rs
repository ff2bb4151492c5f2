//! A backlog through an outage, and through the changes that follow it.
//!
//! `CRASH_OUTAGE=SECONDS` runs it for that long with the default breaker, rather than scaled down.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::api::{self, TOKEN, order};
use crate::setting;
use crate::support::{Backend, Bus, Http, envelope, eventually};

const CONCURRENCY: u64 = 4;
/// The breaker's default `failures`.
const FAILURES: u64 = 3;
const EACH: u64 = 100;
const KEYS: u64 = 25;
/// The service that is called, the order's region, and the path at which the back end must get it in the end.
const FLOWS: [(&str, &str, &str); 5] = [
    ("/orders", "eu", "/eu"),
    ("/orders", "us", "/us"),
    ("/orders", "other", "/rest"),
    ("/billing", "any", "/billing"),
    ("/legacy", "any", "/legacy"),
];

struct Outage {
    length: Duration,
    pause: Duration,
    max_pause: Duration,
    /// What a destination needs to have those pauses.
    breaker: String,
}

impl Outage {
    fn chosen() -> Self {
        let seconds = Duration::from_secs;
        if let Some(length) = setting("CRASH_OUTAGE") {
            return Self { length: seconds(length), pause: seconds(1), max_pause: seconds(30), breaker: String::new() };
        }
        let (pause, max_pause) = (seconds(1) / 20, seconds(30) / 20);
        let breaker = format!(", breaker: {{pause: {pause:?}, max_pause: {}ms}}", max_pause.as_millis());
        Self { length: seconds(60) / 20, pause, max_pause, breaker }
    }

    /// Of one destination: those that open the breaker, the others in flight then, and one for each probe.
    fn most_casualties(&self, elapsed: Duration) -> u64 {
        let pauses = std::iter::successors(Some(self.pause), |last| Some((*last * 2).min(self.max_pause)));
        let probes = pauses.scan(elapsed, |left, pause| left.checked_sub(pause).map(|rest| *left = rest));
        FAILURES + CONCURRENCY - 1 + probes.count() as u64
    }

    fn config(&self, backend: &Backend, regions: [&str; 2], billing: &str, with_legacy: bool) -> String {
        let to =
            |path: &str| format!("{{url: '{}/{path}', concurrency: {CONCURRENCY}{}}}", backend.url(), self.breaker);
        let service = |name: &str, path: &str, more: &str| {
            let reliability = "{dedupe: {}, order: {key: //key}, queue: {wait: 0s}}";
            format!("  {name}: {{to: {}, reliability: {reliability}{more}}}\n", to(path))
        };
        let rules = regions.map(|region| format!("{{when: \"//region = '{region}'\", to: {}}}", to(region)));
        let orders = service("orders", "rest", &format!(", request: [{{route: [{}]}}]", rules.join(", ")));
        let legacy = if with_legacy { service("legacy", "legacy", "") } else { String::new() };
        format!("admin: {{token: {TOKEN}}}\nservices:\n{orders}{}{legacy}", service("billing", billing, ""))
    }
}

/// The ids that came for each path and key, in order.
type Arrivals = BTreeMap<(String, String), Vec<String>>;

fn fill(bus: &Bus) -> Arrivals {
    let (mut expected, mut client) = (Arrivals::new(), bus.client());
    for number in 0..EACH {
        for (service, region, path) in FLOWS {
            let (id, key) = (format!("{path}/{number}"), format!("{region}-{}", number % KEYS));
            client.send(order(service, &id, &format!("<key>{key}</key><region>{region}</region>"))).expect_status(202);
            expected.entry((path.to_owned(), key)).or_default().push(id);
        }
    }
    expected
}

fn arrivals(requests: &[Http]) -> Arrivals {
    let mut found = Arrivals::new();
    for request in requests {
        let place = (request.target().to_owned(), request.element("key").unwrap());
        found.entry(place).or_default().push(request.element("id").unwrap());
    }
    found
}

/// The answers take turns, so that even a few probes meet them all.
fn broken_backend() -> Backend {
    let turn = AtomicUsize::new(0);
    Backend::start(move |_| {
        let status = [404, 500, 502][turn.fetch_add(1, SeqCst) % 3];
        Http::reply(status).with("Content-Type", "text/html").with_body("<html><body>Sorry<br></body></html>")
    })
}

/// The broken back end processed nothing, so every doubt has the same answer.
fn mend(bus: &Bus, service: &str) {
    let shell = bus.folder.clone().env("WSMB_ADMIN", format!("http://{}", bus.admin)).env("WSMB_TOKEN", TOKEN);
    shell.run(&["queue", "retry", "--service", service]).success();
    shell.run(&["queue", "resolve", "--service", service, "--as", "not-delivered"]).success();
}

#[test]
fn a_backlog_survives_an_outage_and_a_restart_with_a_changed_configuration() {
    let (outage, backend, total) = (Outage::chosen(), broken_backend(), EACH * FLOWS.len() as u64);
    let mut bus = Bus::start(outage.config(&backend, ["eu", "us"], "biling", true));
    api::call(&bus, "POST", "pause");
    let expected = fill(&bus);

    let began = Instant::now();
    api::call(&bus, "POST", "resume");
    std::thread::sleep(outage.length);
    backend.wait_for(FLOWS.len() * FAILURES as usize);
    assert!(bus.terminate().success());
    let (elapsed, attempts) = (began.elapsed(), backend.count());

    backend.answer(Http::ok(envelope("<done/>")));
    bus.folder.write("wsmb.yaml", outage.config(&backend, ["us", "eu"], "billing", false));
    bus.restart();
    let (dead, in_doubt) = (api::count(&bus, &["dead"]), api::count(&bus, &["in-doubt"]));
    let most = outage.most_casualties(elapsed) * FLOWS.len() as u64;
    println!(
        "outage of {elapsed:.1?}: of {total} messages for {} destinations, {dead} ended dead and {in_doubt} in doubt \
         (at most {most} may)",
        FLOWS.len()
    );
    assert_eq!(dead + in_doubt, attempts as u64, "each attempt leaves one message for the operator");
    assert!(dead > 0 && in_doubt > 0 && dead + in_doubt <= most);

    mend(&bus, "orders");
    mend(&bus, "billing");
    eventually("only the removed service's messages are left", || api::count(&bus, &[]) == EACH);
    let waiting = &api::call(&bus, "GET", "summary")["queues"][0];
    assert_eq!((&waiting["service"], &waiting["halted"]), (&"legacy".into(), &"unknown-service".into()));
    let mut without_legacy = expected.clone();
    without_legacy.retain(|(path, _), _| path != "/legacy");
    assert_eq!(arrivals(&backend.requests()[attempts..]), without_legacy);

    bus.folder.write("wsmb.yaml", outage.config(&backend, ["us", "eu"], "billing", true));
    bus.restart();
    mend(&bus, "legacy");
    api::wait_until_drained(&bus);
    assert_eq!(arrivals(&backend.requests()[attempts..]), expected);
}
