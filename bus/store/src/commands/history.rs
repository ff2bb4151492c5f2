//! The history of messages.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;

use crate::queries::blob;
use crate::sql::{Room, SqlExt, Value, params};
use crate::transaction::Transaction;
use crate::{Error, Store, Time};

/// About what a passage's rows and index entries take beyond its own bytes.
const OVERHEAD: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HistoryLimits {
    /// In milliseconds.
    pub keep: i64,
    pub bytes: i64,
}

#[derive(Debug, Clone)]
pub struct NewPassage {
    pub service: Arc<str>,
    pub family: String,
    pub head: Bytes,
    pub stops: Bytes,
    pub limits: HistoryLimits,
}

#[derive(Debug, Clone)]
pub struct KeptPassage {
    pub id: i64,
    /// When it was stored.
    pub at: Time,
    pub head: Bytes,
}

impl Store {
    /// Tells whether they were kept, which they are not on a disk that has no room for messages. As many old ones as
    /// they displace go in the same transaction.
    pub async fn add_history(&self, passages: Vec<NewPassage>) -> Result<bool, Error> {
        self.write(move |transaction| {
            if transaction.room() < Room::Messages {
                return Ok(false);
            }
            let mut added = HashMap::<_, (i64, _)>::new();
            for NewPassage { service, family, head, stops, limits } in &passages {
                let (id, size) = (transaction.new_id()?, (head.len() + stops.len() + OVERHEAD) as i64);
                transaction.put(
                    "INSERT INTO history VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                    params![id, &**service, family, transaction.now, size, &head[..]],
                )?;
                transaction.put("INSERT INTO history_stops VALUES (?1, ?2)", params![id, &stops[..]])?;
                added.entry(&**service).or_insert((0, *limits)).0 += size;
            }
            for (service, (size, limits)) in added {
                transaction.execute(
                    "INSERT INTO histories VALUES (?1, ?2, ?3, ?4) ON CONFLICT (service)
                     DO UPDATE SET bytes = histories.bytes + ?2, keep = ?3, most_bytes = ?4",
                    params![service, size, limits.keep, limits.bytes],
                )?;
                transaction.trim_history(service, limits, size as usize / OVERHEAD)?;
            }
            Ok(true)
        })
        .await
    }

    /// Removes up to `most` passages that are past their service's limits, and gives how many. A service that is not in
    /// `limits` keeps those that it last had. On a full disk the history gives way to messages.
    pub async fn trim_history(&self, limits: HashMap<Arc<str>, HistoryLimits>, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let all = "SELECT service, keep, most_bytes FROM histories";
            let all: Vec<(String, _)> = transaction
                .sql
                .all(all, params![], |row| Ok((row.get()?, HistoryLimits { keep: row.get()?, bytes: row.get()? })))?;
            let mut done = 0;
            for (service, last) in all {
                let own = limits.get(service.as_str()).copied().unwrap_or(last);
                if own != last {
                    let change = "UPDATE histories SET keep = ?2, most_bytes = ?3 WHERE service = ?1";
                    transaction.execute(change, params![&service, own.keep, own.bytes])?;
                }
                let bytes = if transaction.room() < Room::Messages { 0 } else { own.bytes };
                done += transaction.trim_history(&service, HistoryLimits { bytes, ..own }, most - done)?;
            }
            Ok(done)
        })
        .await
    }

    /// The services that have passages.
    pub async fn histories(&self) -> Result<Vec<String>, Error> {
        self.read(|sql| sql.all("SELECT service FROM histories", params![], |row| row.get())).await
    }

    /// Up to `most` passages with ids below `before`, newest first: those of a family, else of a service, else all.
    pub async fn history(
        &self,
        service: Option<String>,
        family: Option<String>,
        before: i64,
        most: usize,
    ) -> Result<Vec<KeptPassage>, Error> {
        self.read(move |sql| {
            let (condition, name) = match (&family, &service) {
                (Some(family), _) => ("AND family = ?3", Some(family)),
                (None, Some(service)) => ("AND service = ?3", Some(service)),
                (None, None) => ("", None),
            };
            let values: Vec<Value<'_>> =
                [before.into(), (most as i64).into()].into_iter().chain(name.map(Value::from)).collect();
            let statement =
                format!("SELECT id, at, head FROM history WHERE id < ?1 {condition} ORDER BY id DESC LIMIT ?2");
            sql.all(&statement, &values, |row| Ok(KeptPassage { id: row.get()?, at: row.get()?, head: row.get()? }))
        })
        .await
    }

    pub async fn history_stops(&self, id: i64) -> Result<Option<Bytes>, Error> {
        self.read(move |sql| blob(sql, "SELECT bytes FROM history_stops WHERE id = ?1", id)).await
    }
}

impl Transaction<'_> {
    fn trim_history(&mut self, service: &str, limits: HistoryLimits, most: usize) -> Result<usize, Error> {
        let held = self.sql.number("SELECT bytes FROM histories WHERE service = ?1", params![service])?.unwrap_or(0);
        let oldest = "SELECT id, at, size FROM history WHERE service = ?1 AND id > ?2 ORDER BY id LIMIT 1";
        let (mut bytes, mut after, mut done) = (held, 0, 0);
        while done < most
            && let Some((id, at, size)) = self.sql.one(oldest, params![service, after], |row| {
                Ok((row.get::<i64>()?, row.get::<Time>()?, row.get::<i64>()?))
            })?
            && (bytes > limits.bytes || at + limits.keep <= self.now)
        {
            self.execute("DELETE FROM history WHERE id = ?1", params![id])?;
            self.execute("DELETE FROM history_stops WHERE id = ?1", params![id])?;
            (bytes, after, done) = (bytes - size, id, done + 1);
        }
        match bytes {
            0 => self.execute("DELETE FROM histories WHERE service = ?1", params![service])?,
            _ if done > 0 => {
                self.execute("UPDATE histories SET bytes = ?2 WHERE service = ?1", params![service, bytes])?
            }
            _ => {}
        }
        Ok(done)
    }
}
