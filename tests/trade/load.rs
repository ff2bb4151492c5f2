//! Instances that die or turn slow under load.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::{Duration, Instant};

use crate::market::*;

/// Runs `test` while eight callers send. Gives the numbers of the requests that failed.
pub fn under_load(bus: &Bus, test: impl FnOnce()) -> Vec<u32> {
    struct Over<'o>(&'o AtomicBool);
    impl Drop for Over<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let (is_over, numbers) = (AtomicBool::new(false), AtomicU32::new(1));
    thread::scope(|scope| {
        let caller = || {
            let (mut client, mut failed) = (bus.client(), Vec::new());
            while !is_over.load(SeqCst) {
                let number = numbers.fetch_add(1, SeqCst);
                failed.extend((client.send(item(number)).status() != 200).then_some(number));
                thread::sleep(Duration::from_millis(5));
            }
            failed
        };
        let (callers, over): (Vec<_>, _) = ((0..8).map(|_| scope.spawn(caller)).collect(), Over(&is_over));
        test();
        drop(over);
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    })
}

fn three(backends: &[Backend; 3], to: &str) -> Bus {
    let offer = |(index, own): (usize, &Backend)| format!("p{index}: {{type: Printer, url: '{}'}}", own.url());
    let offers: Vec<_> = backends.iter().enumerate().map(offer).collect();
    let pool = backends.iter().map(Backend::url).collect::<Vec<_>>().join(", ");
    let services = format!("services: {{s: {{to: {{{}}}}}}}", to.replace("POOL", &pool));
    folder().start(config(&backends[0], &format!("offers: {{{}}}", offers.join(", ")), &services))
}

#[test]
fn when_one_of_three_instances_is_killed_only_the_calls_in_flight_on_it_fail() {
    let (mut backends, gate) = ([instances(), instances(), instances()], Gate::default());
    let bus = three(&backends, "url: 'trader:Printer'");
    let mut in_flight = Vec::new();
    let mut failed = under_load(&bus, || {
        backends[0].wait_for(20);
        let (held, seen) = (gate.clone(), Arc::new(std::sync::Mutex::new(Vec::new())));
        let noted = seen.clone();
        backends[0].script(move |request| {
            noted.lock().unwrap().push(number(request));
            held.wait();
            Act::Close
        });
        eventually("every caller is in flight on it", || seen.lock().unwrap().len() == 8);
        backends[0].stop();
        gate.open();
        in_flight = seen.lock().unwrap().clone();
        backends[1].wait_for(backends[1].count() + 100);
    });
    failed.sort_unstable();
    in_flight.sort_unstable();
    assert_eq!(failed, in_flight);
}

/// The first instance is the quickest until it takes a second for each request, and then again.
fn a_slow_instance_loses_its_traffic_and_regains_it(to: &str) {
    let taking = |milliseconds| {
        move |request: &Http| {
            thread::sleep(Duration::from_millis(milliseconds));
            naming(request)
        }
    };
    let backends = [0, 100, 100].map(|milliseconds| Backend::start(taking(milliseconds)));
    let bus = three(&backends, to);
    // In the next 50 requests.
    let share = || {
        let counts = || (backends[0].count(), backends.iter().map(Backend::count).sum::<usize>());
        let before = counts();
        eventually("50 more are sent", || counts().1 >= before.1 + 50);
        let after = counts();
        (after.0 - before.0) as f64 / (after.1 - before.1) as f64
    };
    let failed = under_load(&bus, || {
        eventually("the quickest has most", || share() > 0.5);
        backends[0].script(taking(1000));
        let turned = Instant::now();
        eventually("it has lost its traffic", || share() < 0.1);
        assert!(turned.elapsed() < Duration::from_secs(5), "{:?}", turned.elapsed());
        let later: f64 = (0..6).map(|_| share()).sum();
        assert!(later / 6.0 < 0.1, "{later}");
        backends[0].script(taking(0));
        eventually("it has regained its traffic", || share() > 0.5);
    });
    assert_eq!(failed, [0; 0]);
}

#[test]
fn a_slow_offer_loses_its_traffic_within_five_seconds_and_regains_it() {
    a_slow_instance_loses_its_traffic_and_regains_it("url: 'trader:Printer', choose: best, by: $latency");
}

#[test]
fn so_does_a_slow_member_of_a_pool() {
    a_slow_instance_loses_its_traffic_and_regains_it("pool: [POOL], choose: least_loaded");
}

#[test]
fn an_offer_that_a_measurement_rules_out_is_tried_again() {
    let backends = [Backend::answering(fault("Server", "out of paper")), instances(), instances()];
    let bus = three(&backends, "url: 'trader:Printer', where: $error_rate < 0.5");
    let statuses: Vec<_> = (0..9).map(|number| bus.send(item(number)).status()).collect();
    assert_eq!(statuses[..4], [500, 200, 200, 200]);
    backends[0].script(naming);
    eventually("it has its share again", || bus.send(item(1)).status() == 200 && backends[0].count() > 10);
}

#[test]
fn an_offer_that_keeps_failing_is_left_out_until_a_probe_gets_through() {
    let mut backends = [Backend::down(), instances(), instances()];
    let bus = three(&backends, "url: 'trader:Printer'");
    bus.turns(12);
    assert_has(bus.command(&["offers", "explain", "Printer"]).success() + &bus.log(), "keeps failing");
    backends[0].script(naming);
    backends[0].resume();
    eventually("it is back", || bus.send(item(1)).status() == 200 && backends[0].count() > 3);
}

#[test]
fn no_request_fails_while_the_only_offer_keeps_being_changed_and_the_bus_reloaded() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "where: $price < 1000, by: $price");
    bus.export("a", printer(&backend, "a", json!({ "price": 0 })));
    let failed = under_load(&bus, || {
        for price in 1..200 {
            bus.operate("PATCH offers/a", json!({ "properties": { "price": price } })).expect_status(200);
            if price % 40 == 0 {
                bus.command(&["reload"]).success();
            }
        }
    });
    assert_eq!(failed, [0; 0]);
}
