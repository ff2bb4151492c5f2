//! Senders that repeat a request until it is accepted, and now and then after that.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::ledger::{Order, order_xml};
use super::run::World;
use crate::support::{Client, Http, PATIENCE, envelope};

/// The senders share them, so that the order within a key is the bus's to keep.
const KEYS: u64 = 24;

struct Batch {
    key: String,
    /// Each ends in its number.
    ids: Vec<String>,
}

struct Sender<'a> {
    world: &'a World,
    name: u64,
    client: Option<Client>,
    chance: fastrand::Rng,
    last_number: u64,
}

pub fn run(world: &World, name: u64) {
    let mut sender = Sender { world, name, client: None, chance: world.plan.chance(name), last_number: 0 };
    let mut accepted = Vec::new();
    while world.sending.load(SeqCst) {
        for batch in sender.next_batches() {
            sender.send_new(&batch);
            sleep(Duration::from_millis(sender.chance.u64(..=2 * world.plan.pace) * batch.ids.len() as u64));
            accepted.push(batch);
        }
        if sender.chance.u8(..10) == 0 {
            world.ledger().resends += 1;
            let old = &accepted[sender.chance.usize(..accepted.len())];
            sender.send_until_accepted(old);
        }
    }
}

impl Sender<'_> {
    fn next_batches(&mut self) -> Vec<Batch> {
        if !self.world.plan.numbered_batches {
            let key = format!("key-{}", self.chance.u64(..KEYS));
            return vec![self.batch(key, 1)];
        }
        let sizes = [(); 3].map(|()| self.chance.u64(1..=4));
        let mut batches = Vec::from(sizes.map(|size| self.batch(format!("key-{}", self.name), size)));
        self.chance.shuffle(&mut batches);
        batches
    }

    fn batch(&mut self, key: String, size: u64) -> Batch {
        let numbers = self.last_number + 1..=self.last_number + size;
        self.last_number += size;
        Batch { key, ids: numbers.map(|number| format!("s{}.{number}", self.name)).collect() }
    }

    /// Without numbers, an order takes its place at some time between its first sending and its 202.
    fn send_new(&mut self, batch: &Batch) {
        let world = self.world;
        let place = |id: &str| match world.plan.numbered_batches {
            true => id.rsplit('.').next().unwrap().parse().unwrap(),
            false => world.ledger().tick(),
        };
        for id in &batch.ids {
            let order = Order { key: batch.key.clone(), earliest: place(id), ..Order::default() };
            world.ledger().orders.insert(id.clone(), order);
        }
        self.send_until_accepted(batch);
        for id in &batch.ids {
            let latest = place(id);
            world.ledger().order(id).latest = latest;
        }
    }

    fn send_until_accepted(&mut self, batch: &Batch) {
        let orders: String = batch.ids.iter().map(|id| order_xml(id, &batch.key)).collect();
        let request = Http::post("/s", envelope(&format!("<orders>{orders}</orders>")));
        let (request, deadline) = (request.with("Idempotency-Key", &batch.ids[0]), Instant::now() + PATIENCE);
        loop {
            if let Some(mut client) = self.client.take().or_else(|| self.world.connect(|ports| ports.service)) {
                if let Some(reply) = client.try_send(request.clone()).ok().filter(|own| !self.world.is_excused(own)) {
                    reply.expect_status(202);
                    // Now and then it goes to another node.
                    self.client = Some(client).filter(|_| fastrand::u8(..10) > 0);
                    return;
                }
                self.world.ledger().resends += 1;
            }
            assert!(Instant::now() < deadline, "no bus accepts {}", batch.ids[0]);
            sleep(Duration::from_millis(5));
        }
    }
}
