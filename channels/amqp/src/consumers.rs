//! The consumers that run. One that a reload leaves as it is keeps its subscription, and only its service is replaced.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::AmqpEntrance;
use crate::consumer::{self, Post};

#[derive(Default)]
pub struct Consumers {
    running: Vec<Running>,
    /// Those that were told to stop, and may still have deliveries.
    leaving: Vec<Turn>,
    tasks: JoinSet<()>,
}

struct Running {
    entrance: watch::Sender<Arc<AmqpEntrance>>,
    stop: watch::Sender<bool>,
    turn: Turn,
}

#[derive(Clone)]
struct Turn {
    address: String,
    /// The service and the queue's name, which stay when the broker gets another host name.
    feed: (Arc<str>, String),
    /// It closes when the consumer has ended.
    over: watch::Receiver<()>,
}

impl Running {
    fn goes_on_as(&self, entrance: &AmqpEntrance) -> bool {
        self.turn.address == entrance.address.to_string() && self.entrance.borrow().subscribes_like(entrance)
    }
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
        let (mut before, mut new) = (std::mem::take(&mut self.running), Vec::new());
        for entrance in entrances {
            match before.iter().position(|old| old.goes_on_as(entrance)) {
                Some(index) => {
                    before[index].entrance.send_replace(entrance.clone());
                    self.running.push(before.remove(index));
                }
                None => new.push(entrance),
            }
        }
        self.leaving.retain(|turn| turn.over.has_changed().is_ok());
        self.leaving.extend(before.iter().map(|old| old.turn.clone()));
        new.into_iter().for_each(|entrance| self.start(entrance));
    }

    fn start(&mut self, entrance: &Arc<AmqpEntrance>) {
        let (lasts, over) = watch::channel(());
        let feed = (entrance.service.name.clone(), entrance.address.route().1.to_string());
        let turn = Turn { address: entrance.address.to_string(), feed, over };
        // It waits for those that it replaces, or it would overtake what they still have.
        let replaced = self.leaving.iter().filter(|old| old.address == turn.address || old.feed == turn.feed);
        let replaced: Vec<_> = replaced.map(|old| old.over.clone()).collect();
        let running = Running { entrance: watch::Sender::new(entrance.clone()), stop: watch::Sender::new(false), turn };
        let (post, mut stop) = (Post(running.entrance.subscribe()), running.stop.subscribe());
        self.tasks.spawn(async move {
            let _lasts = lasts;
            for mut over in replaced {
                tokio::select! {
                    biased;
                    _ = stop.wait_for(|stop| *stop) => return,
                    _ = over.changed() => {}
                }
            }
            consumer::run(post, stop).await;
        });
        self.running.push(running);
    }

    /// Returns when the deliveries in hand are settled.
    pub async fn close(&mut self) {
        self.running.clear();
        while self.tasks.join_next().await.is_some() {}
    }
}
