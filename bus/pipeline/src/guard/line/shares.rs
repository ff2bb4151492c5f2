//! The lines whose places all nodes of a cluster have in common. Each node uses only its share of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::Notify;

use super::{Line, Places, Room};
use crate::lock;

#[derive(Default)]
pub struct Shares {
    rooms: Mutex<HashMap<String, Weak<Room>>>,
    in_cluster: AtomicBool,
    /// Rung when a line has run short, or has places to give back.
    pub bell: Arc<Notify>,
}

pub(super) struct Share {
    pub allowed: usize,
    /// Someone has found no room since the last [`Shares::wishes`].
    was_short: bool,
    /// That reported a shortage.
    has_asked: bool,
    bell: Arc<Notify>,
}

/// One line, as it was when the cluster was asked.
pub struct Wish {
    pub key: String,
    /// Those of the whole cluster.
    pub places: usize,
    /// The most that are in use until the answer.
    pub using: usize,
    pub wanted: usize,
    room: Arc<Room>,
}

impl Shares {
    /// `key` names the line alike on all nodes. In a cluster, a new line has no place until it is given some.
    pub fn add(&self, key: &str, line: &Line) {
        let mut rooms = lock(&self.rooms);
        if rooms.len() == rooms.capacity() {
            rooms.retain(|_, room| room.strong_count() > 0);
        }
        rooms.insert(key.to_owned(), Arc::downgrade(&line.room));
        if self.in_cluster.load(SeqCst) {
            self.bind(&line.room);
        }
    }

    pub fn join_cluster(&self) {
        self.in_cluster.store(true, SeqCst);
        lock(&self.rooms).values().filter_map(Weak::upgrade).for_each(|room| self.bind(&room));
    }

    fn bind(&self, room: &Room) {
        let new = || Share { allowed: 0, was_short: false, has_asked: false, bell: self.bell.clone() };
        lock(&room.places).share.get_or_insert_with(new);
        self.bell.notify_one();
    }

    /// A line that has been short wants every place, since it cannot tell how many would do.
    pub fn wishes(&self) -> Vec<Wish> {
        let wish = |(key, room): (&String, &Weak<Room>)| {
            let room = room.upgrade()?;
            let mut places = lock(&room.places);
            places.workers.retain(|_, worker| !worker.is_closed());
            let (all, taken, waits) = (places.all, places.taken, places.callers.len() + places.workers.len() > 0);
            let share = places.share.as_mut()?;
            share.has_asked = std::mem::take(&mut share.was_short) || waits;
            let (using, wanted) = (taken.max(share.allowed), if share.has_asked { all } else { taken.min(all) });
            drop(places);
            Some(Wish { key: key.clone(), places: all, using, wanted, room })
        };
        lock(&self.rooms).iter().filter_map(wish).collect()
    }
}

impl Wish {
    /// Requests in flight keep their places, even if there are now fewer.
    pub fn grant(self, allowed: usize) {
        self.room.change(|places| {
            let Some(share) = &mut places.share else { return };
            share.allowed = allowed;
            if allowed.max(places.taken) < self.using {
                share.bell.notify_one();
            }
        });
    }
}

impl Places {
    pub(super) fn note_shortage(&mut self) {
        if let Some(share) = &mut self.share {
            share.was_short = true;
            if !share.has_asked && share.allowed < self.all {
                share.bell.notify_one();
            }
        }
    }

    pub(super) fn leave(&mut self) {
        self.share.as_ref().filter(|share| self.taken > share.allowed).inspect(|share| share.bell.notify_one());
        self.taken -= 1;
    }
}
