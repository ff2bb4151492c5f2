//! An operator who resolves doubts from the back end's record and retries dead letters, while the kills go on.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::Value;

use super::ledger::Ledger;
use super::run::World;
use crate::api;
use crate::support::texts;

pub fn run(world: &World) {
    let mut seen = HashSet::new();
    while world.operating.load(SeqCst) {
        // A kill can cut a round short anywhere. The next one sees what is left to do.
        let turn = world.hands_off.lock();
        round(world, &mut seen);
        drop(turn);
        std::thread::sleep(Duration::from_millis(30));
    }
}

fn round(world: &World, seen: &mut HashSet<String>) -> Option<()> {
    let mut client = world.connect(|ports| ports.admin)?;
    let mut call = |method, resource: &str| {
        let reply = client.try_send(api::request(method, resource)).ok().filter(|reply| !world.is_excused(reply));
        reply.map(|reply| reply.expect_status(200).json())
    };
    let stuck = call("GET", "messages?state=dead,in-doubt&contents=true")?;
    for message in stuck["messages"].as_array().unwrap() {
        let (reference, state) = (message["ref"].as_str().unwrap(), message["state"].as_str().unwrap());
        // A sender's resend can have it delivered, and its body erased, while the page is being made.
        let Some(body) = message["request"]["body"].as_str() else { continue };
        let (id, mut ledger) = (&texts(body, "id")[0], world.ledger());
        if seen.insert(format!("{reference} {} {}", message["attempts"], message["changed_at"])) {
            note(&mut ledger, id, message);
        }
        let action = match (state, ledger.order(id).processed) {
            ("dead", _) => "retry?",
            (_, 0) => "resolve?as=not-delivered&",
            _ => "resolve?as=delivered&",
        };
        drop(ledger);
        call("POST", &format!("{action}id={reference}&state={state}"))?;
    }
    Some(())
}

fn note(ledger: &mut Ledger, id: &str, message: &Value) {
    if message["state"] == "dead" {
        ledger.order(id).deaths += 1;
    } else if message["error"] == "interrupted" {
        ledger.interrupted_but_processed += ledger.order(id).processed.min(1);
        let noticed = humantime::parse_rfc3339(message["changed_at"].as_str().unwrap()).unwrap();
        // The bus cuts its times down to the millisecond.
        let kill = ledger.kills.iter_mut().rfind(|kill| kill.at < noticed + Duration::from_millis(1));
        kill.unwrap_or_else(|| panic!("interrupted before any kill: {message}")).doubts += 1;
    } else {
        ledger.order(id).doubts += 1;
    }
}
