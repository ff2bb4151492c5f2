//! What happens to three nodes, and to their database.

use std::thread::sleep;
use std::time::{Duration, SystemTime};

use super::Plan;
use super::run::{World, run_on};
use crate::postgres::{Server, psql};
use crate::relay::{Cut, Relay};
use crate::support::{Backend, Bus, eventually};

pub struct Cluster<'c> {
    world: &'c World,
    nodes: &'c mut [Bus],
    /// Each node's way to the database.
    relays: &'c [Relay],
    server: &'c Server,
    chance: fastrand::Rng,
}

pub fn run(plan: Plan, trouble: fn(&mut Cluster<'_>)) {
    let server = Server::new();
    let database = server.fresh_database();
    let relays = [(); 3].map(|()| Relay::before(&database));
    let stores = relays.each_ref().map(|relay| relay.url.clone());
    run_on(Plan { postgres: Some(database), ..plan }, &stores, |world, nodes, _: &Backend| {
        trouble(&mut Cluster { world, nodes, relays: &relays, server: &server, chance: world.plan.chance("trouble") });
    });
}

pub fn break_everything(cluster: &mut Cluster<'_>) {
    // These come first, and alone, since they are allowed no doubt at all.
    (0..20).for_each(|_| cluster.cut_a_commit());
    cluster.restart_database();
    cluster.stall();
    for round in 0..cluster.world.plan.kills {
        (0..2).for_each(|_| cluster.cut_a_commit());
        match round % 8 {
            2 => cluster.stall(),
            5 => cluster.restart_database(),
            7 => cluster.freeze(),
            _ => cluster.kill(),
        }
    }
}

pub fn restart_in_turn(cluster: &mut Cluster<'_>) {
    for node in (0..3).cycle().take(cluster.world.plan.kills as usize / 2) {
        cluster.pause(600);
        // A load balancer learns of it only after the signal.
        let bus = &mut cluster.nodes[node];
        bus.process.signal("TERM");
        cluster.world.announce(node, None);
        assert!(bus.process.wait().success() && !bus.log().contains("unanswered"), "{}", bus.log());
        bus.restart();
        cluster.world.announce(node, Some(bus));
    }
}

impl Cluster<'_> {
    fn pause(&mut self, most: u64) {
        sleep(Duration::from_millis(self.chance.u64(..most)));
    }

    fn any_node(&mut self) -> usize {
        let node = self.chance.usize(..self.nodes.len());
        assert!(self.nodes[node].process.is_running(), "a node ended by itself");
        node
    }

    fn cut_a_commit(&mut self) {
        let relay = &self.relays[self.any_node()];
        relay.cut_at(b"COMMIT\0", if self.chance.bool() { Cut::Before } else { Cut::After });
        eventually("a commit is cut", || relay.has_cut());
        self.pause(150);
    }

    fn restart_database(&mut self) {
        self.server.stop();
        self.pause(1000);
        self.server.start();
        self.pause(500);
    }

    fn kill(&mut self) {
        let node = self.any_node();
        self.world.announce(node, None);
        self.nodes[node].kill();
        self.world.ledger().note_kill(SystemTime::now());
        self.pause(500);
        self.nodes[node].restart();
        self.world.announce(node, Some(&self.nodes[node]));
    }

    /// Too short for a takeover, or a timeout.
    fn stall(&mut self) {
        let node = self.any_node();
        self.nodes[node].process.signal("STOP");
        self.pause(500);
        self.nodes[node].process.signal("CONT");
    }

    /// Until its work has been taken over. It can still send what it had in hand, so the operator waits for that.
    fn freeze(&mut self) {
        let (node, _hands_off) = (self.any_node(), self.world.hands_off.lock());
        let (database, before) = (self.world.plan.postgres.as_ref().unwrap(), self.nodes[node].log().len());
        self.world.announce(node, None);
        self.nodes[node].process.signal("STOP");
        self.world.ledger().note_kill(SystemTime::now());
        // Those that were killed are put out before it.
        eventually("the frozen node is put out", || psql(database, "SELECT count(*) FROM wsmb.nodes") == "2");
        let orphans = "SELECT id FROM wsmb.messages WHERE owner NOT IN (SELECT id FROM wsmb.nodes)";
        eventually("its work is taken over", || psql(database, orphans).is_empty());
        self.nodes[node].process.signal("CONT");
        eventually("it is back", || self.nodes[node].log()[before..].contains("it is joining again"));
        // By then the longest attempt has timed out.
        sleep(Duration::from_millis(2500));
        self.world.announce(node, Some(&self.nodes[node]));
    }
}
