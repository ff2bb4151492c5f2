//! `wsmb offers agent`.

use crate::market::*;

fn agent(bus: &Bus, url: &str, more: &[&str]) -> Process {
    let words = ["offers", "agent", "a", "--type", "Printer", "--url", url, "--admin", &bus.admin.to_string()];
    bus.folder.spawn(&[&words[..], more].concat())
}

fn offer(bus: &Bus) -> Value {
    bus.operate("GET offers/a", Value::Null).json()
}

#[test]
fn an_agent_renews_while_its_service_is_healthy_and_withdraws_when_it_stops() {
    let mut backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "");
    let mut agent = agent(&bus, &format!("{}/a", backend.url()), &["--lease", "3s"]);
    let first = poll(|| offer(&bus)["until"].as_str().map(str::to_owned)).unwrap();
    eventually("it is renewed", || offer(&bus)["until"].as_str().is_some_and(|until| *until > *first));
    backend.stop();
    eventually("it is reported", || offer(&bus)["healthy"] == false);
    eventually("its lease lapses", || offer(&bus)["error"].is_string());
    backend.resume();
    eventually("it is back", || bus.send(item(1)).status() == 200);
    agent.signal("TERM");
    assert!(agent.wait().success());
    assert_has(agent.stderr(), "a is not healthy: cannot connect");
    bus.send(item(1)).expect_fault(503, "no-offer");
}

#[test]
fn an_agent_pushes_what_its_check_prints() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "");
    bus.folder.write("state", "\u{feff}price=4\r\n\r\nregion = eu\r\n");
    let _agent = agent(&bus, &backend.url(), &["--check", "cat state", "--every", "1s", "-p", "duplex=true"]);
    eventually("it is exported", || offer(&bus)["properties"] == json!({ "duplex": true, "price": 4, "region": "eu" }));
    bus.folder.write("state", "price=6");
    eventually("it is changed", || offer(&bus)["properties"]["price"] == 6);
    std::fs::remove_file(bus.folder.path("state")).unwrap();
    eventually("it is unhealthy", || offer(&bus)["healthy"] == false);
}

#[test]
fn an_agent_whose_offer_is_refused_says_why_and_ends() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND/print", "");
    let mut agent = agent(&bus, &backend.url(), &[]);
    assert!(!agent.wait().success());
    assert_has(agent.stderr(), "not one that `addresses` allows");
}
