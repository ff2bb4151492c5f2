//! 1,000 instances of the example, with the bus killed at random. They are judged by what the back ends saw.

mod office;

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::*;
use office::Office;

const ORDERS: usize = 1000;
/// The example has six destinations with a `concurrency` of 8.
const IN_FLIGHT: usize = 48;
const EXAMPLE: &str = include_str!("../../../config/examples/procedures/order.yaml");

#[test]
fn on_sqlite_every_instance_ends_and_no_task_runs_twice() {
    run("wsmb-data", 1, 12);
}

#[test]
fn on_two_nodes_every_instance_ends_and_no_task_runs_twice() {
    run(&postgres::fresh_database(), 2, 8);
}

fn order(number: usize) -> Http {
    let body =
        format!("<PlaceOrder xmlns=\"urn:shop:orders\"><orderId>{number}</orderId><line>tea</line></PlaceOrder>");
    Http::post("/orders", envelope(&body)).with("Prefer", "respond-async").with("Idempotency-Key", number)
}

fn run(store: &str, nodes: usize, kills: usize) {
    let seed = std::env::var("WSMB_SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("WSMB_SEED={seed}");
    let (mut chance, office, began) = (fastrand::Rng::with_seed(seed), Office::open(), Instant::now());
    let config = format!("store: '{store}'\n{}", EXAMPLE.split("\ntests:").next().unwrap());
    let mut nodes: Vec<_> = (0..nodes).map(|_| Folder::new().env("OFFICE", office.url()).start(&config)).collect();
    let (unsent, accepted) = (Mutex::new(Vec::new()), Mutex::new(HashMap::new()));
    for round in 0..=kills {
        unsent.lock().unwrap().extend(round * ORDERS / (kills + 1)..(round + 1) * ORDERS / (kills + 1));
        let (victim, goal) =
            (chance.usize(..nodes.len()), office.requests() + chance.usize(1..2 * ORDERS / (kills + 1)));
        thread::scope(|scope| {
            // A sender ends with its connection, and leaves its order to be sent again.
            for mut client in nodes.iter().cycle().take(8).map(Bus::client) {
                let (unsent, accepted) = (&unsent, &accepted);
                let next = || unsent.lock().unwrap().pop();
                scope.spawn(move || {
                    while let Some(number) = next() {
                        let Ok(answer) = client.try_send(order(number)) else {
                            return unsent.lock().unwrap().push(number);
                        };
                        accepted.lock().unwrap().insert(number, answer.expect_status(202));
                    }
                });
            }
            if round < kills {
                eventually("the office has had more requests", || office.requests() >= goal);
                thread::sleep(Duration::from_micros(chance.u64(..3000)));
                nodes[victim].restart();
            }
        });
    }

    let doubts = operate(&nodes, &office);
    let (accepted, bus) = (accepted.into_inner().unwrap(), &nodes[0]);
    let completed = (0..ORDERS).filter(|number| office.judge(*number, &bus.ask(&accepted[number]))).count();
    let states = &bus.api(Http::get("/api/procedures"))["procedures"][0]["states"];
    println!(
        "{completed} completed, {kills} kills, {doubts} doubts, {} requests, {:.1?}",
        office.requests(),
        began.elapsed()
    );
    assert_eq!(
        (&states["completed"], &states["compensated"]),
        (&json!(completed), &json!(ORDERS - completed)),
        "{states}"
    );
    assert!((1..=kills * IN_FLIGHT).contains(&doubts), "{doubts} doubts");
    assert!(office.substitutions() > 0);
    bus.drain();
}

/// Resolves doubts by the office's books until every instance has ended, and gives their number.
fn operate(nodes: &[Bus], office: &Office) -> usize {
    let (mut doubts, mut progress) = (0, (0, Instant::now()));
    for bus in nodes.iter().cycle() {
        for message in bus.api(Http::get("/api/queue/messages?state=in-doubt"))["messages"].as_array().unwrap() {
            assert_eq!(
                (&message["service"], &message["error"]),
                (&json!("procedure:order"), &json!("interrupted")),
                "{message}"
            );
            let verdict = if office.has_done(message["id"].as_str().unwrap()) { "delivered" } else { "not-delivered" };
            bus.api(Http::request(
                "POST",
                &format!("/api/queue/resolve?id={}&as={verdict}", message["ref"].as_str().unwrap()),
            ));
            doubts += 1;
        }
        for listed in bus.api(Http::get("/api/procedures/instances?state=stopped"))["instances"].as_array().unwrap() {
            let given = listed["needs"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
            let set: HashMap<_, _> =
                given.map(|name| (name, office.look_up(listed["id"].as_str().unwrap(), name))).collect();
            let resume = Http::request("POST", &format!("/api/procedures/instances/{}/resume", listed["instance"]));
            bus.api(resume.with_body(json!({ "set": set }).to_string()));
        }
        let summary = bus.api(Http::get("/api/procedures"))["procedures"][0]["states"].take();
        let ended =
            ["completed", "compensated"].map(|state| summary[state].as_u64().unwrap() as usize).iter().sum::<usize>();
        if ended >= ORDERS {
            break;
        }
        if ended + office.requests() > progress.0 {
            progress = (ended + office.requests(), Instant::now());
        }
        assert!(progress.1.elapsed() < PATIENCE, "stuck: {summary}\n{}", bus.procedures("list"));
        thread::sleep(Duration::from_millis(200));
    }
    doubts
}
