//! Collecting pieces by key, and exchanging a closed aggregate for a request in a queue.

use bytes::Bytes;

use super::holdings::Holding;
use crate::sql::{Row, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Acceptance, Error, Mark, NewRequest, Store, Time};

const SELECT: &str = "SELECT id, collector, label, caller, since, due, complete, pieces, wanted, bytes FROM aggregates";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Aggregate {
    pub id: i64,
    pub collector: String,
    /// Its key, as operators may see it.
    pub label: String,
    pub caller: String,
    pub since: Time,
    /// From then on it is closed.
    pub due: Time,
    /// Its count or its condition has closed it, rather than its time.
    pub complete: bool,
    pub pieces: i64,
    pub wanted: Option<i64>,
    pub bytes: i64,
}

#[derive(Debug, Clone, Default)]
pub struct Piece {
    pub collector: String,
    /// Of the key and all that keeps keys apart.
    pub hash: [u8; 16],
    pub label: String,
    pub caller: String,
    pub body: Bytes,
    /// If any of them is known, the piece has been counted before.
    pub marks: Vec<Mark>,
    /// How many pieces make the aggregate complete. Without it, what an earlier piece said stands.
    pub wanted: Option<i64>,
    pub is_last: bool,
    /// For an aggregate that this piece begins, in milliseconds.
    pub timeout: i64,
    /// The most pieces and bytes of one aggregate.
    pub largest: (i64, i64),
    /// The most bytes of all the collector's aggregates.
    pub most_bytes: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collected {
    Waiting,
    Complete,
    Duplicate,
    TooLarge,
    NoRoom,
}

fn read(row: &mut Row<'_>) -> Result<Aggregate, Error> {
    Ok(Aggregate {
        id: row.get()?,
        collector: row.get()?,
        label: row.get()?,
        caller: row.get()?,
        since: row.get()?,
        due: row.get()?,
        complete: row.get()?,
        pieces: row.get()?,
        wanted: row.get()?,
        bytes: row.get()?,
    })
}

impl Store {
    /// Adds a piece to the open aggregate of its key, or begins one.
    pub async fn collect(&self, piece: Piece) -> Result<Collected, Error> {
        self.write(move |transaction| transaction.collect(&piece)).await
    }

    /// A collector's aggregates that are closed, oldest first.
    pub async fn closed_aggregates(&self, collector: String, most: usize) -> Result<Vec<Aggregate>, Error> {
        let (closed, now) = (format!("{SELECT} WHERE collector = ?1 AND due <= ?2 ORDER BY due LIMIT ?3"), self.now());
        self.read(move |sql| sql.all(&closed, params![&collector, now, most as i64], read)).await
    }

    /// The aggregates above an id, oldest first.
    pub async fn aggregates(&self, after: i64, most: usize) -> Result<Vec<Aggregate>, Error> {
        let page = format!("{SELECT} WHERE id > ?1 ORDER BY id LIMIT ?2");
        self.read(move |sql| sql.all(&page, params![after, most as i64], read)).await
    }

    /// Each collector that has ever had a piece, with its number of aggregates.
    pub async fn collectors(&self) -> Result<Vec<(String, i64)>, Error> {
        let all = "SELECT name, items FROM holdings WHERE kind = ?1";
        self.read(move |sql| sql.all(all, params![Holding::Aggregates as i64], |row| Ok((row.get()?, row.get()?))))
            .await
    }

    /// In order of arrival.
    pub async fn pieces(&self, aggregate: i64) -> Result<Vec<Bytes>, Error> {
        let all = "SELECT bytes FROM pieces WHERE aggregate = ?1 ORDER BY id";
        self.read(move |sql| sql.all(all, params![aggregate], |row| row.get())).await
    }

    /// Accepts `request` in place of an aggregate. `None` if that has gone, or no longer has just so many `pieces`.
    pub async fn release(&self, id: i64, pieces: i64, request: NewRequest) -> Result<Option<Acceptance>, Error> {
        self.write(move |transaction| {
            let found = transaction.sql.one(&format!("{SELECT} WHERE id = ?1"), params![id], read)?;
            let Some(aggregate) = found.filter(|found| found.pieces == pieces) else { return Ok(None) };
            let acceptance = transaction.accept(&request)?;
            if matches!(acceptance, Acceptance::New(..)) {
                transaction.execute("DELETE FROM pieces WHERE aggregate = ?1", params![id])?;
                transaction.execute("DELETE FROM aggregates WHERE id = ?1", params![id])?;
                transaction.count_held(Holding::Aggregates, &aggregate.collector, -1, -aggregate.bytes)?;
            }
            Ok(Some(acceptance))
        })
        .await
    }
}

impl Transaction<'_> {
    fn collect(&mut self, piece: &Piece) -> Result<Collected, Error> {
        for mark in &piece.marks {
            if self.is_marked(mark)? {
                return Ok(Collected::Duplicate);
            }
        }
        let (size, now) = (piece.body.len() as i64, self.now);
        let found = self.sql.one(&format!("{SELECT} WHERE hash = ?1"), params![&piece.hash[..]], read)?;
        let open = found.as_ref().filter(|found| found.due > now);
        let (pieces, bytes) = open.map_or((1, size), |open| (open.pieces + 1, open.bytes + size));
        if pieces > piece.largest.0 || bytes > piece.largest.1 {
            return Ok(Collected::TooLarge);
        }
        if !self.can_hold(Holding::Aggregates, &piece.collector, size, piece.most_bytes)? {
            return Ok(Collected::NoRoom);
        }

        if let Some(overdue) = found.as_ref().filter(|_| open.is_none()) {
            self.execute("UPDATE aggregates SET hash = NULL WHERE id = ?1", params![overdue.id])?;
        }
        let wanted = piece.wanted.or(open.and_then(|open| open.wanted));
        let complete = piece.is_last || wanted.is_some_and(|wanted| pieces >= wanted);
        let due = if complete { now } else { open.map_or(now + piece.timeout, |open| open.due) };
        let hash = (!complete).then_some(&piece.hash[..]);
        let id = open.map_or_else(|| self.new_id(), |open| Ok(open.id))?;
        self.execute(
            "INSERT INTO aggregates VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (id)
             DO UPDATE SET hash = ?3, due = ?7, complete = ?8, pieces = ?9, wanted = ?10, bytes = ?11",
            params![id, &piece.collector, hash, &piece.label, &piece.caller, now, due, complete, pieces, wanted, bytes],
        )?;
        let own = self.new_id()?;
        self.execute("INSERT INTO pieces VALUES (?1, ?2, ?3)", params![own, id, &piece.body[..]])?;
        piece.marks.iter().try_for_each(|mark| self.add_mark(mark))?;
        self.count_held(Holding::Aggregates, &piece.collector, open.is_none().into(), size)?;
        Ok(if complete { Collected::Complete } else { Collected::Waiting })
    }
}
