//! One run: the parties, the kills, and the draining.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant, SystemTime};

use super::ledger::Ledger;
use super::{CONCURRENCY, Plan, SENDERS, backend, operator, senders, verdict};
use crate::api::{self, TOKEN};
use crate::support::{Backend, Bus, Client, Http, PATIENCE, eventually};

#[derive(Clone, Copy)]
pub struct Ports {
    pub service: SocketAddr,
    pub admin: SocketAddr,
}

/// What the parties share.
pub struct World {
    pub plan: Plan,
    pub sending: AtomicBool,
    pub operating: AtomicBool,
    ledger: Mutex<Ledger>,
    /// The operator keeps away while this is held.
    pub hands_off: Mutex<()>,
    /// By node. Taken away before a kill, since a dead bus's port may be given to anyone.
    ports: RwLock<BTreeMap<usize, Ports>>,
}

impl World {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        wsmb_pipeline::lock(&self.ledger)
    }

    pub fn connect(&self, port: impl Fn(Ports) -> SocketAddr) -> Option<Client> {
        let ports = self.ports.read().unwrap();
        Client::try_connect(port(fastrand::choice(ports.values().copied())?)).ok()
    }

    /// A node may say that its database is away.
    pub fn is_excused(&self, reply: &Http) -> bool {
        self.plan.postgres.is_some() && (reply.status() == 503 || reply.text().contains("store-unavailable"))
    }

    pub fn announce(&self, node: usize, bus: Option<&Bus>) {
        let mut ports = self.ports.write().unwrap();
        ports.remove(&node);
        ports.extend(bus.map(|bus| (node, Ports { service: bus.address, admin: bus.admin })));
    }
}

/// Ends the other threads however the run ends, so that a failure does not hang.
struct Curtain<'a>(&'a World);

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        self.0.sending.store(false, SeqCst);
        self.0.operating.store(false, SeqCst);
    }
}

pub fn run(plan: Plan) {
    let store = plan.postgres.clone().unwrap_or("wsmb-data".to_owned());
    run_on(plan, &[store], |world, nodes, backend| kill_again_and_again(world, &mut nodes[0], backend));
}

/// With a node for each of `stores`.
pub fn run_on(plan: Plan, stores: &[String], trouble: impl FnOnce(&World, &mut [Bus], &Backend)) {
    let (sending, operating, began) = (true.into(), (!plan.idempotent).into(), Instant::now());
    let (ledger, hands_off, ports) = Default::default();
    let world = Arc::new(World { plan, sending, operating, ledger, hands_off, ports });
    let backend = backend::start(world.clone());
    let mut nodes: Vec<_> = stores.iter().map(|store| Bus::start(config(&world.plan, store, &backend))).collect();
    let world = &*world;
    nodes.iter().enumerate().for_each(|(node, bus)| world.announce(node, Some(bus)));
    thread::scope(|scope| {
        let _curtain = Curtain(world);
        let senders: Vec<_> = (0..SENDERS).map(|name| scope.spawn(move || senders::run(world, name))).collect();
        scope.spawn(|| operator::run(world));
        trouble(world, &mut nodes, &backend);
        // Most hangs are ended by a kill. These run into the timeout.
        world.ledger().hangs_owed = 4;
        eventually("the back end has hung", || world.ledger().hangs_owed == 0);
        world.sending.store(false, SeqCst);
        senders.into_iter().for_each(|sender| sender.join().expect("each request is accepted in the end"));
        drain(&nodes[0]);
    });
    let ledger = world.ledger();
    println!("{} in {:.1?}", verdict::figures(&world.plan, &ledger), began.elapsed());
    verdict::check(&world.plan, &ledger);
}

fn config(plan: &Plan, store: &str, backend: &Backend) -> String {
    let (url, idempotent) = (backend.url(), plan.idempotent);
    let (steps, sequence) = if plan.numbered_batches { ("[split: //order]", ", sequence: //n") } else { ("[]", "") };
    // The timeout is long enough that a busy machine does not pass for a hang.
    format!(
        "
admin: {{token: {TOKEN}}}
store: '{store}'
services:
  s:
    request: {steps}
    to:
      url: {url}
      timeout: 2s
      idempotent: {idempotent}
      concurrency: {CONCURRENCY}
      breaker: {{pause: 20ms, max_pause: 100ms}}
    reliability:
      dedupe: {{}}
      order: {{key: //key{sequence}}}
      queue: {{wait: 0s, backoff: 10ms, max_backoff: 100ms}}
"
    )
}

fn kill_again_and_again(world: &World, bus: &mut Bus, backend: &Backend) {
    let mut chance = world.plan.chance("kills");
    let note_kill = || {
        backend::catch_up(backend);
        world.ledger().note_kill(SystemTime::now());
    };
    for _ in 0..world.plan.kills {
        sleep(Duration::from_millis(chance.u64(..400)));
        assert!(bus.process.is_running(), "the bus ended by itself");
        world.announce(0, None);
        bus.kill();
        note_kill();
        // On top of the plan's kills, some hit a bus that is still recovering.
        if chance.u8(..5) == 0 {
            let mut starting = bus.folder.spawn(&["run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]);
            sleep(Duration::from_millis(chance.u64(..60)));
            assert!(starting.is_running(), "the bus does not start");
            starting.kill();
            note_kill();
        }
        bus.restart();
        world.announce(0, Some(bus));
    }
}

/// Waits for as long as the backlog keeps shrinking.
fn drain(bus: &Bus) {
    let (mut fewest, mut since) = (u64::MAX, Instant::now());
    while fewest > 0 {
        let left = api::count(bus, &[]);
        if left < fewest {
            (fewest, since) = (left, Instant::now());
        }
        assert!(since.elapsed() < PATIENCE, "the queue is stuck: {:#}", api::call(bus, "GET", "summary"));
        sleep(Duration::from_millis(50));
    }
}
