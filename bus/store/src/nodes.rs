//! This node among those that share the store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::{broadcast, watch};

use crate::sql::{Sql, SqlExt, params};
use crate::{Error, News, Store, Time};

/// How a node describes itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Profile {
    pub name: String,
    pub labels: Vec<String>,
    pub version: String,
    /// The address of its admin port.
    pub admin: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    /// New at each start.
    pub id: i64,
    pub profile: Profile,
    pub since: Time,
    /// When it last renewed its lease.
    pub seen: Time,
    /// Unless it is heard of again, its work is about to be taken over.
    pub is_silent: bool,
    pub is_own: bool,
    /// Its attempts in flight. Only [`Store::nodes`] counts them.
    pub sending: i64,
}

/// What the heartbeat has last found.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// Until then, no other node can take over this one's work.
    pub sure_until: Option<Instant>,
    /// Why the database is not even to be tried.
    pub barred: Option<Error>,
    /// A moment, and the database's time at it.
    pub clock: Option<(Instant, Time)>,
    pub nodes: Arc<[Node]>,
    pub takeovers: u64,
}

/// What a store shares with its heartbeat.
pub(crate) struct Presence {
    pub id: i64,
    pub standing: watch::Sender<Standing>,
    pub news: broadcast::Sender<News>,
    profile: watch::Sender<Profile>,
    since: Time,
    leaving: AtomicBool,
}

/// On a shared store, this node's membership as it was before a command: the time at which that began.
pub(crate) struct Tenure(Option<Time>);

impl Standing {
    /// When this node last joined.
    pub fn joined(&self) -> Option<Time> {
        self.nodes.iter().find(|node| node.is_own).map(|own| own.since)
    }

    /// The database read `time` between two moments. The clock moves only as far as that proves it wrong, so that a
    /// slow answer does not make it jump.
    pub fn set_clock(&mut self, time: Time, from: Instant, to: Instant) {
        let reading = |(at, then): (Instant, Time), moment: Instant| then + (moment - at).as_millis() as i64;
        match self.clock {
            Some(clock) if reading(clock, from) > time + 1 => self.clock = Some((from, time)),
            Some(clock) if reading(clock, to) >= time => {}
            _ => self.clock = Some((to, time)),
        }
    }
}

impl Presence {
    pub fn new(since: Time) -> Self {
        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self {
            id: fastrand::i64(1..),
            standing: watch::Sender::default(),
            news: broadcast::Sender::new(1024),
            profile: watch::Sender::new(Profile { name, ..Profile::default() }),
            since,
            leaving: AtomicBool::new(false),
        }
    }

    pub fn profile(&self) -> Profile {
        self.profile.borrow().clone()
    }

    pub fn has_company(&self) -> bool {
        self.standing.borrow().nodes.len() > 1
    }

    pub fn leave(&self) {
        self.leaving.store(true, Relaxed);
    }

    pub fn is_leaving(&self) -> bool {
        self.leaving.load(Relaxed)
    }
}

pub(crate) fn read_nodes(sql: &mut dyn Sql, own: i64) -> Result<Vec<Node>, Error> {
    sql.all("SELECT id, name, labels, version, admin, since, seen FROM nodes ORDER BY id", params![], |row| {
        let (id, name, labels) = (row.get()?, row.get()?, row.get::<String>()?);
        let labels = labels.lines().map(str::to_owned).collect();
        let profile = Profile { name, labels, version: row.get()?, admin: row.get()? };
        Ok(Node { id, profile, since: row.get()?, seen: row.get()?, is_silent: false, is_own: id == own, sending: 0 })
    })
}

impl Store {
    /// An empty name leaves the host's. The others learn of it with the next heartbeat.
    pub fn introduce(&self, profile: Profile) {
        self.presence.profile.send_modify(|own| {
            let name = if profile.name.is_empty() { own.name.clone() } else { profile.name };
            *own = Profile { name, ..profile };
        });
    }

    /// All nodes, this one among them, as the last heartbeat found them.
    pub fn peers(&self) -> Arc<[Node]> {
        let Presence { id, since, .. } = *self.presence;
        let (profile, seen) = (self.presence.profile(), self.now());
        let own = Node { id, profile, since, seen, is_silent: false, is_own: true, sending: 0 };
        self.presence.standing.borrow().nodes.iter().filter(|node| !node.is_own).cloned().chain([own]).collect()
    }

    /// Likewise, with what each is sending, oldest first.
    pub async fn nodes(&self) -> Result<Vec<Node>, Error> {
        let sending = self.read(|sql| {
            let busy = "SELECT queue FROM depths WHERE state = 5 AND messages > 0";
            let (queues, mut owners) = (sql.all(busy, params![], |row| row.get::<i64>())?, Vec::new());
            for queue in queues {
                let all = "SELECT owner FROM messages WHERE queue = ?1 AND state = 5 AND state + 0 < 9";
                owners.extend(sql.all(all, params![queue], |row| row.get::<i64>())?);
            }
            Ok(owners)
        });
        let (owners, mut nodes) = (sending.await?, self.peers().to_vec());
        nodes.iter_mut().for_each(|node| node.sending = owners.iter().filter(|id| **id == node.id).count() as i64);
        nodes.sort_by_key(|node| node.since);
        Ok(nodes)
    }

    /// What other nodes have done.
    pub fn news(&self) -> broadcast::Receiver<News> {
        self.presence.news.subscribe()
    }

    /// A moment, and the time that a shared store's clock showed at it.
    pub fn database_clock(&self) -> Option<(Instant, Time)> {
        self.presence.standing.borrow().clock
    }

    /// How many silent nodes this one has put out.
    pub fn takeovers(&self) -> u64 {
        self.presence.standing.borrow().takeovers
    }

    /// For what a command has just taken. If the node has stood still meanwhile, that may be another's by now.
    pub(crate) async fn confirm(&self, before: Tenure) -> Result<(), Error> {
        match self.tenure().await {
            Ok(Tenure(joined)) if joined == before.0 => Ok(()),
            _ => Err(Error { cause: "this node's lease ran out during a command".into(), uncertain: true }),
        }
    }

    /// To be had before a message is taken. It waits a moment for a lease that is being renewed.
    pub(crate) async fn tenure(&self) -> Result<Tenure, Error> {
        if !self.is_shared() {
            return Ok(Tenure(None));
        }
        let mut standing = self.presence.standing.subscribe();
        let runs = standing.wait_for(|own| own.barred.is_some() || own.sure_until > Some(Instant::now()));
        match tokio::time::timeout(Duration::from_secs(1), runs).await {
            Ok(Ok(standing)) => standing.barred.clone().map_or(Ok(Tenure(standing.joined())), Err),
            _ => Err(Error::new("this node cannot renew its lease")),
        }
    }
}
