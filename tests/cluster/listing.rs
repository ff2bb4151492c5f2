//! `wsmb nodes`.

use serde_json::Value;

use crate::harness::*;
use crate::postgres::Server;

fn node(name: &str, labels: &str, config: &str) -> Bus {
    Folder::new().env("WSMB_NODE", name).env("WSMB_LABELS", labels).start(config)
}

fn ask(bus: &Bus, words: &[&str]) -> Output {
    bus.folder.clone().env("WSMB_ADMIN", bus.admin).run(&[&["nodes"], words].concat())
}

/// Of each node: its name, state, labels, attempts in flight, and whether it is the one that was asked.
fn listed(bus: &Bus) -> Vec<String> {
    let nodes: Vec<Value> = serde_json::from_str(&ask(bus, &["--json"]).success()).unwrap();
    let line = |node: &Value| ["name", "state", "labels", "sending", "own"].map(|key| node[key].to_string()).join(" ");
    nodes.iter().map(|node| line(node).replace('"', "")).collect()
}

#[test]
fn the_nodes_are_listed_with_their_labels_and_work_and_also_while_the_database_is_away() {
    let (backend, server) = (Backend::start(|_| Act::Hang), Server::new());
    let service = format!("s: {{to: '{}', reliability: {{dedupe: {{key: //n}}}}}}", backend.url());
    let config = format!("{{store: '{}', services: {{{service}}}}}", server.fresh_database());
    let (west, east) = (node("west", "eu,fast", &config), node("east", "asia", &config));
    let mut client = west.client();
    client.begin(item(1));
    backend.wait_for(1);
    eventually("both are listed", || listed(&east) == ["east alive [asia] 0 true", "west alive [eu,fast] 1 false"]);
    let table = ask(&east, &[]).success();
    ["east (this)  alive  asia", "eu,fast", &west.admin.to_string()]
        .into_iter()
        .for_each(|part| assert_has(&table, part));

    server.stop();
    assert_has(ask(&east, &[]).stderr, "as they were last seen");
    assert!(listed(&east)[1].ends_with("[eu,fast] null false"));
    assert_eq!(east.ask_admin(Http::get("/api/nodes")).status(), 401);
}

#[test]
fn a_bus_without_a_database_says_that_it_is_on_its_own() {
    let backend = Backend::done();
    for (bus, count) in [(Bus::proxy(&backend), 0), (reliable(&backend, "ASYNC"), 1)] {
        assert_has(ask(&bus, &[]).success(), "This bus is on its own.");
        assert_eq!(listed(&bus).len(), count);
    }
}
