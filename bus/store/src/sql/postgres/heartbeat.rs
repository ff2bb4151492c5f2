//! A node's own connection to the cluster. It renews the node's lease, watches the others', and hears their news.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::session::{Patience, lost};
use super::{Address, CHANNEL, NODE, Postgres};
use crate::nodes::{Presence, read_nodes};
use crate::schema::MIGRATIONS;
use crate::sql::{Sql, SqlExt, params};
use crate::{Error, News, Node, OpenError, Time};

const BEAT: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(100);
/// A node is silent if it has no connection, or has not renewed its lease for this many milliseconds.
const LEASE: Time = 4000;
/// It is put out once another has seen it silent, and had no trouble itself, for this long. After an outage, that is
/// the time which all have to come back.
const WATCHED: Duration = Duration::from_secs(3);
/// The server counts as away if a beat takes this long.
const PATIENCE: Duration = Duration::from_secs(3);

const CLOCK: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

pub(crate) struct Heartbeat {
    sql: Postgres,
    presence: Arc<Presence>,
    /// The silent nodes: when each was last seen, and since when that has been watched.
    silent: HashMap<i64, (Time, Instant)>,
    /// Those that are connected without being of the cluster, each with the time at which that is ended.
    strays: HashMap<i64, Instant>,
    last: Option<Instant>,
}

impl Heartbeat {
    /// Makes this node one of the cluster.
    pub fn join(address: Address, presence: Arc<Presence>) -> Result<Self, Error> {
        let patience = Patience { time: Some(PATIENCE), standing: None };
        let sql = Postgres { node: Some(presence.id), patience, ..Postgres::new(address) };
        let mut heartbeat = Self { sql, presence, silent: HashMap::new(), strays: HashMap::new(), last: None };
        heartbeat.beat().map(|()| heartbeat)
    }

    /// Runs until the store closes, and then leaves the cluster.
    pub fn run(mut self) {
        let mut was_away = false;
        while !self.presence.is_leaving() {
            let began = Instant::now();
            match self.beat() {
                Ok(()) => {
                    if std::mem::take(&mut was_away) {
                        tracing::info!("the database is back");
                    }
                    // The next beat finds out what is wrong.
                    let _ = self.listen(began + BEAT);
                }
                Err(error) => {
                    if !std::mem::replace(&mut was_away, true) {
                        tracing::error!(%error, "the database is away; services that need it answer 503");
                    }
                    self.silent.clear();
                    // A server that refuses connections makes each command fail at once. One that hangs does not.
                    if began.elapsed() >= PATIENCE {
                        self.presence.standing.send_modify(|standing| standing.barred = Some(error));
                    }
                    std::thread::sleep(RETRY);
                }
            }
        }
        let _ = self.remove(self.presence.id, None);
    }

    fn beat(&mut self) -> Result<(), Error> {
        // A lease that a crash takes back has nobody to mislead, so it need not wait for the disk.
        self.sql.start(&format!("SET synchronous_commit = off; LISTEN {CHANNEL}"))?;
        let (began, clock) = (Instant::now(), format!("SELECT ({CLOCK}), version FROM wsmb"));
        let (now, found) = self.sql.one(&clock, params![], |row| Ok((row.get()?, row.get()?)))?.ok_or_else(lost)?;
        let (read, known) = (Instant::now(), MIGRATIONS.len() as i64);
        if found != known {
            let error = Error::new(OpenError::Newer { found, known });
            self.presence.standing.send_modify(|standing| standing.barred = Some(error.clone()));
            return Err(error);
        }
        self.renew(now)?;

        if self.last.replace(began).is_some_and(|last| began - last > WATCHED / 2) {
            self.silent.clear();
        }
        let (connected, mut nodes) = (self.sql.connected_nodes()?, read_nodes(&mut self.sql, self.presence.id)?);
        nodes.iter_mut().for_each(|node| node.is_silent = node.seen + LEASE < now || !connected.contains(&node.id));
        self.watch(&mut nodes)?;
        self.disconnect(connected.into_iter().filter(|id| nodes.iter().all(|node| node.id != *id)).collect());
        self.presence.standing.send_modify(|standing| {
            standing.set_clock(now, began, read);
            (standing.sure_until, standing.barred, standing.nodes) = (Some(began + WATCHED), None, nodes.into());
        });
        Ok(())
    }

    fn renew(&mut self, now: Time) -> Result<(), Error> {
        let profile = self.presence.profile();
        let since = self.sql.number(
            "INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6) ON CONFLICT (id)
             DO UPDATE SET name = ?2, labels = ?3, version = ?4, admin = ?5, seen = ?6 RETURNING since",
            params![self.presence.id, &profile.name, &profile.labels.join("\n"), &profile.version, &profile.admin, now],
        )?;
        let before = self.presence.standing.borrow().joined();
        if since != before {
            if before.is_some() {
                tracing::warn!("this node was silent, so the others have taken over its work; it is joining again");
            }
            self.announce()?;
        }
        Ok(())
    }

    /// Puts out those that have been silent for long enough.
    fn watch(&mut self, nodes: &mut Vec<Node>) -> Result<(), Error> {
        let silent: Vec<_> = nodes.iter().filter(|node| node.is_silent && !node.is_own).cloned().collect();
        self.silent.retain(|id, (seen, _)| silent.iter().any(|node| node.id == *id && node.seen == *seen));
        for node in silent {
            let (_, since) = self.silent.entry(node.id).or_insert((node.seen, Instant::now()));
            if since.elapsed() >= WATCHED && self.remove(node.id, Some(node.seen))? {
                tracing::warn!(node = node.profile.name, "a node is silent, so its work is taken over");
                nodes.retain(|other| other.id != node.id);
                self.presence.standing.send_modify(|standing| standing.takeovers += 1);
                self.strays.insert(node.id, Instant::now());
                let _ = self.presence.news.send(News::Nodes);
            }
        }
        Ok(())
    }

    /// A node that was put out may be frozen in the middle of a statement, with locks. One that is only joining soon
    /// has its row.
    fn disconnect(&mut self, strays: Vec<i64>) {
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ?1";
        self.strays.retain(|id, _| strays.contains(id));
        for id in strays {
            if Instant::now() < *self.strays.entry(id).or_insert(Instant::now() + WATCHED) {
                continue;
            }
            if let Err(error) = self.sql.all(end, params![&format!("{NODE}{id}")], |_| Ok(())) {
                tracing::debug!(%error, "a silent node's connections cannot be ended");
            }
        }
    }

    /// With `seen`, only if it has not been heard of since.
    fn remove(&mut self, node: i64, seen: Option<Time>) -> Result<bool, Error> {
        let remove = "DELETE FROM nodes WHERE id = ?1 AND seen = coalesce(?2, seen) RETURNING id";
        let removed = self.sql.number(remove, params![node, seen])?.is_some();
        self.announce().map(|()| removed)
    }

    fn announce(&mut self) -> Result<(), Error> {
        News::write(self.presence.id, [News::Nodes]).iter().try_for_each(|payload| self.sql.notify(payload))?;
        self.sql.after_batch(super::Session::settle)
    }

    /// Passes on what the others say, until the next beat is due or the nodes have changed.
    fn listen(&mut self, until: Instant) -> Result<(), Error> {
        let mut is_due = false;
        while !is_due && !self.presence.is_leaving() && Instant::now() < until {
            let time = until.saturating_duration_since(Instant::now()).min(RETRY);
            for payload in self.sql.after_batch(|session| session.listen(time))? {
                for news in News::read(self.presence.id, &payload) {
                    is_due |= news == News::Nodes;
                    let _ = self.presence.news.send(news);
                }
            }
        }
        Ok(())
    }
}
