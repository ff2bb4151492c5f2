//! A back end that fails, hangs and resets, before or after it has recorded an order.

use std::sync::Arc;
use std::time::Duration;

use super::ledger::order_xml;
use super::run::World;
use crate::support::{Act, Backend, Client, Http, envelope, eventually, fault};

pub fn start(world: Arc<World>) -> Backend {
    Backend::start(
        move |request| if request.target() == "/ping" { Http::reply(200).into() } else { act(&world, request) },
    )
}

/// Waits until the back end has read all that a killed bus wrote. Before that its record cannot settle a doubt.
pub fn catch_up(backend: &Backend) {
    // Connections are taken in turn, so all of the bus's are open or done with once this one is answered.
    Client::connect(backend.address).send(Http::get("/ping"));
    eventually("the back end has finished with the killed bus", || backend.open_connections() == 0);
}

fn act(world: &World, request: &Http) -> Act {
    let (id, mut ledger) = (request.element("id").unwrap_or_default(), world.ledger());
    let is_whole = ledger.orders.get(&id).is_some_and(|order| request.text().contains(&order_xml(&id, &order.key)));
    if !is_whole {
        ledger.garbled.push(request.text());
        return Http::reply(400).into();
    }
    let mut chance = world.plan.chance((&id, ledger.note_attempt(&id)));
    let roll = if ledger.hangs_owed > 0 { 0 } else { chance.u32(..1000) };
    ledger.hangs_owed = ledger.hangs_owed.saturating_sub(1);
    let mut ambiguous = |act| {
        ledger.order(&id).ambiguous += 1;
        (act, chance.bool())
    };
    let (act, processed) = match roll {
        0..3 => ambiguous(Act::Hang),
        3..18 => ambiguous(Act::Reset),
        18..23 => ambiguous(Act::Close),
        23..28 => ambiguous(Act::WriteAndClose(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n<s:Env".to_vec())),
        28..33 => ambiguous(Http::reply(502).into()),
        33..80 => (Http::reply(503).into(), false),
        80..100 if !world.plan.idempotent => {
            ledger.order(&id).faults += 1;
            (fault(if chance.bool() { "Client" } else { "Server" }, "not now").into(), false)
        }
        _ => (Http::ok(envelope("<done/>")).into(), true),
    };
    if processed {
        ledger.note_processed(&id);
    }
    drop(ledger);
    // Keeps attempts in flight for the kills to meet.
    std::thread::sleep(Duration::from_millis(chance.u64(..15)));
    act
}
