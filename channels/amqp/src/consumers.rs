//! The consumers that run. One that a reload leaves as it is keeps its subscription, and only its service is replaced.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use wsmb_pipeline::Kept;

use crate::AmqpEntrance;
use crate::consumer::{self, Post};

#[derive(Default)]
pub struct Consumers {
    /// By address, numbered where several share one.
    running: HashMap<String, Running>,
    turns: Kept,
    tasks: JoinSet<()>,
}

struct Running {
    entrance: watch::Sender<Arc<AmqpEntrance>>,
    stop: watch::Sender<bool>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.send_replace(true);
    }
}

impl Consumers {
    /// Any other stops, and settles the deliveries that it has.
    pub fn adopt(&mut self, entrances: &[Arc<AmqpEntrance>]) {
        while self.tasks.try_join_next().is_some() {}
        let mut before = std::mem::take(&mut self.running);
        for entrance in entrances {
            let mut keys = (0..).map(|number| format!("{} {number}", entrance.address));
            let key = keys.find(|key| !self.running.contains_key(key)).expect("the numbers do not run out");
            let kept = before.remove(&key).filter(|old| old.entrance.borrow().subscribes_like(entrance));
            let running = kept.unwrap_or_else(|| self.start(&key, entrance));
            running.entrance.send_replace(entrance.clone());
            self.running.insert(key, running);
        }
    }

    fn start(&mut self, key: &str, entrance: &Arc<AmqpEntrance>) -> Running {
        let running = Running { entrance: watch::Sender::new(entrance.clone()), stop: watch::Sender::new(false) };
        let (post, mut stop) = (Post(running.entrance.subscribe()), running.stop.subscribe());
        // It waits for the one that it replaces, or it would overtake what that still has.
        let turn = self.turns.keep(key, Mutex::<()>::default);
        self.tasks.spawn(async move {
            let _turn = tokio::select! {
                biased;
                _ = stop.wait_for(|stop| *stop) => return,
                turn = turn.lock() => turn,
            };
            consumer::run(post, stop).await;
        });
        running
    }

    /// Returns when the deliveries in hand are settled.
    pub async fn close(&mut self) {
        self.running.clear();
        while self.tasks.join_next().await.is_some() {}
    }
}
