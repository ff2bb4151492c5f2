//! Parts of messages that wait to be claimed.

use bytes::Bytes;

use super::holdings::Holding;
use crate::sql::{SqlExt, params};
use crate::{Error, Store};

/// A request is stored just after its parts are parked, so its messages are sought among the next so many numbers.
/// An index of their names would cost every other message a write.
const REACH: i64 = 50_000;

#[derive(Debug, Clone)]
pub struct Parking {
    pub shelf: String,
    pub caller: String,
    /// The `$id` of the whole request.
    pub request: String,
    /// In milliseconds.
    pub keep: i64,
    /// The most that the shelf may hold.
    pub most_bytes: i64,
    /// Each by a hash of its ticket.
    pub parts: Vec<([u8; 16], Bytes)>,
}

impl Store {
    /// Keeps all the parts, or none if there is no room. Tells which.
    pub async fn park(&self, parking: Parking) -> Result<bool, Error> {
        let Parking { shelf, caller, request, keep, most_bytes, parts } = parking;
        self.write(move |transaction| {
            let size = parts.iter().map(|(_, bytes)| bytes.len() as i64).sum();
            if !transaction.can_hold(Holding::Parked, &shelf, size, most_bytes)? {
                return Ok(false);
            }
            let (place, until) = (transaction.new_id()?, transaction.now + keep);
            for (hash, bytes) in &parts {
                transaction.execute(
                    "INSERT INTO parked VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                    params![&hash[..], &shelf, &caller, until, bytes.len() as i64, &request, place, keep, &bytes[..]],
                )?;
            }
            transaction.count_held(Holding::Parked, &shelf, parts.len() as i64, size).map(|()| true)
        })
        .await
    }

    /// A part, with the caller that parked it.
    pub async fn parked(&self, hash: [u8; 16]) -> Result<Option<(String, Bytes)>, Error> {
        let find = "SELECT caller, bytes FROM parked WHERE hash = ?1";
        self.read(move |sql| sql.one(find, params![&hash[..]], |row| Ok((row.get()?, row.get()?)))).await
    }

    /// Forgets parts whose time is over, but renews those whose request is still unresolved. Gives how many of both.
    pub async fn forget_parked(&self, most: usize) -> Result<usize, Error> {
        let over = self.parked_past_their_time(most).await?;
        if over.is_empty() {
            return Ok(0);
        }
        self.write(move |transaction| {
            for (hash, is_needed) in &over {
                // Another node may have seen to it.
                let find = "SELECT shelf, size FROM parked WHERE hash = ?1 AND until <= ?2";
                let now = transaction.now;
                let found: Option<(String, i64)> =
                    transaction.sql.one(find, params![&hash[..], now], |row| Ok((row.get()?, row.get()?)))?;
                let Some((shelf, size)) = found else { continue };
                if *is_needed {
                    transaction
                        .execute("UPDATE parked SET until = keep + ?2 WHERE hash = ?1", params![&hash[..], now])?;
                } else {
                    transaction.execute("DELETE FROM parked WHERE hash = ?1", params![&hash[..]])?;
                    transaction.count_held(Holding::Parked, &shelf, -1, -size)?;
                }
            }
            Ok(over.len())
        })
        .await
    }

    /// Each by its hash, with whether a message of its request is unresolved.
    async fn parked_past_their_time(&self, most: usize) -> Result<Vec<(Bytes, bool)>, Error> {
        let over = "SELECT hash, request, place FROM parked WHERE until <= ?1 ORDER BY until LIMIT ?2";
        let occupied = "SELECT queue, state FROM depths WHERE state < 9 AND messages > 0";
        let waiting = "SELECT id FROM messages WHERE queue = ?1 AND state = ?2 AND state + 0 < 9
            AND id + 0 > ?3 AND id + 0 <= ?4 AND substr(name || '#', 1, length(CAST(?5 AS TEXT))) = ?5 LIMIT 1";
        let now = self.now();
        self.read(move |sql| {
            let over: Vec<(Bytes, String, i64)> =
                sql.all(over, params![now, most as i64], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
            if over.is_empty() {
                return Ok(Vec::new());
            }
            let occupied: Vec<(i64, i64)> = sql.all(occupied, params![], |row| Ok((row.get()?, row.get()?)))?;
            let judge = |(hash, request, place): (Bytes, String, i64)| {
                let family = format!("{request}#");
                for &(queue, state) in &occupied {
                    if sql.number(waiting, params![queue, state, place, place + REACH, &family])?.is_some() {
                        return Ok((hash, true));
                    }
                }
                Ok((hash, false))
            };
            over.into_iter().map(judge).collect()
        })
        .await
    }
}
