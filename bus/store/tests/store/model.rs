//! Random commands from fixed seeds, with every invariant checked after each.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use wsmb_store::*;

use crate::bench::*;
use crate::invariants::Inspector;

const ROUTES: [&[&str]; 3] = [&["erp"], &["erp", "crm"], &["crm"]];

/// A part at a destination, whichever correction stands for it.
type Part = (i64, i64);

struct Model<'b> {
    bench: &'b Bench,
    random: Rng,
    flying: Vec<Entry>,
    /// Each part's key, route and rank in its key, for as long as it has never left that key's order.
    in_line: BTreeMap<Part, (String, usize, i64)>,
    delivered: BTreeSet<Part>,
    accepted: i64,
}

fn part(entry: &Entry) -> Part {
    (entry.request, entry.position)
}

impl Model<'_> {
    async fn step(&mut self) {
        match self.random.u8(..20) {
            0..6 => self.accept().await,
            6..9 => self.claim().await,
            9..15 => self.settle().await,
            15..19 => self.mend().await,
            _ => {
                self.bench.pass(self.random.i64(0..40));
                self.bench.expire(3).await.unwrap().iter().for_each(|entry| drop(self.in_line.remove(&part(entry))));
                self.bench.skip_gaps(3).await.unwrap();
                self.bench.purge(3).await.unwrap();
            }
        }
    }

    async fn accept(&mut self) {
        self.accepted += 1;
        let (key, route) = (self.random.choice(["a", "b", "numbered", "none"]).unwrap(), self.random.usize(..3));
        let number = self.accepted / 4 + self.random.i64(1..4);
        let sequence = Sequence { number, first: 1, skip_gap_after: Some(20), forget_after: None };
        let mut messages = copies("m", key, ROUTES[route]);
        for message in &mut messages {
            message.priority = self.random.i64(0..3);
            message.expires_at = (self.random.u8(..4) == 0).then(|| self.bench.now() + 30);
            message.order.as_mut().unwrap().sequence = (key == "numbered").then_some(sequence);
            message.order.take_if(|_| key == "none");
        }
        if let Acceptance::New(_, entries) = self.bench.offer(with(messages, |request| request.retention = 10)).await {
            let rank = if key == "numbered" { number } else { self.accepted };
            let ordered = entries.iter().filter(|_| key != "none");
            self.in_line.extend(ordered.map(|entry| (part(entry), (key.to_owned(), route, rank))));
        }
    }

    async fn claim(&mut self) {
        for Claim { entry, .. } in self.bench.claim(self.random.i64(1..3), 3, fence()).await.unwrap().0 {
            assert!(!self.delivered.contains(&part(&entry)), "sent again after delivery: {entry:?}");
            assert!(self.flying.iter().all(|other| part(other) != part(&entry)), "claimed twice: {entry:?}");
            if let Some((key, route, rank)) = self.in_line.get(&part(&entry)) {
                let overtaken = self.in_line.iter().find(|((_, position), (own_key, own_route, own_rank))| {
                    own_key == key && own_rank < rank && (own_route != route || *position == entry.position)
                });
                assert_eq!(overtaken, None, "overtaken by {entry:?}");
            }
            self.flying.push(entry);
        }
    }

    async fn settle(&mut self) {
        if self.flying.is_empty() {
            return self.claim().await;
        }
        let entry = self.flying.swap_remove(self.random.usize(..self.flying.len()));
        let later = Then::RetryAt(self.bench.now() + self.random.i64(0..20));
        let outcomes = [DELIVERED, DELIVERED, DELIVERED, later, Then::Hold(State::InDoubt), Then::End(State::Dead)];
        let then = self.random.choice(outcomes).unwrap();
        assert!(self.bench.settle(&entry, settlement(then)).await.unwrap());
        self.in_line.retain(|own, _| *own != part(&entry) || !matches!(then, Then::End(_)));
        self.delivered.extend((then == DELIVERED).then(|| part(&entry)));
    }

    async fn mend(&mut self) {
        let stuck = vec![State::Dead, State::Expired, State::InDoubt];
        let states = if self.random.u8(..3) == 0 { State::ALL[..4].to_vec() } else { stuck };
        let Some(seen) = self.random.choice(self.bench.find(Filter { states, ..any() }).await) else { return };
        let changed = match self.random.u8(..3) {
            0 => self.bench.retry(vec![seen]).await,
            1 => self.bench.replace(None, vec![(seen, message("fixed"))]).await,
            _ => {
                self.in_line.remove(&part(&seen));
                self.bench.resolve(vec![seen], State::Dropped, None).await
            }
        };
        assert_eq!(changed.unwrap().len(), 1);
    }
}

/// Whatever has happened, an operator's retries must get everything delivered.
async fn drain_all(bench: &Bench, flying: &[Entry]) {
    for entry in flying {
        bench.end(entry, DELIVERED).await;
    }
    bench.pass(1000);
    while bench.skip_gap(None, "numbered".into()).await.unwrap() > 0 {}
    bench.retry(bench.find(any()).await).await.unwrap();
    bench.drain().await;
    assert_eq!(bench.depths().await.unwrap(), []);
}

async fn play(bench: Bench, seed: u64) {
    let ((steps, inbox), (verdicts, outbox)) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let location = bench.location.clone();
    std::thread::spawn(move || {
        let mut inspector = Inspector::new(&location);
        inbox.iter().try_for_each(|()| verdicts.send(inspector.broken_rules()))
    });
    let (flying, in_line, delivered) = Default::default();
    let mut model = Model { bench: &bench, random: Rng::with_seed(seed), flying, in_line, delivered, accepted: 0 };
    for step in 0..400 {
        model.step().await;
        steps.send(()).unwrap();
        assert_eq!(outbox.recv().unwrap(), [""; 0], "seed {seed}, step {step}");
    }
    assert!(model.delivered.len() > 10, "seed {seed} proves too little");
    drain_all(&bench, &model.flying).await;
}

#[tokio::test]
async fn random_commands_keep_every_invariant_on_sqlite() {
    for seed in 1..=4 {
        play(Bench::sqlite(), seed).await;
    }
}

#[tokio::test]
async fn random_commands_keep_every_invariant_on_postgres() {
    play(Bench::postgres(), 5).await;
}
