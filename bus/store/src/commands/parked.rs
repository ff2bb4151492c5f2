//! Parts of messages that wait to be claimed.

use bytes::Bytes;

use super::holdings::Holding;
use crate::sql::{SqlExt, params};
use crate::{Error, Store, Time};

#[derive(Debug, Clone)]
pub struct Parking {
    pub shelf: String,
    pub caller: String,
    pub until: Time,
    /// The most that the shelf may hold.
    pub most_bytes: i64,
    /// Each by a hash of its ticket.
    pub parts: Vec<([u8; 16], Bytes)>,
}

impl Store {
    /// Keeps all the parts, or none if there is no room. Tells which.
    pub async fn park(&self, Parking { shelf, caller, until, most_bytes, parts }: Parking) -> Result<bool, Error> {
        self.write(move |transaction| {
            let size = parts.iter().map(|(_, bytes)| bytes.len() as i64).sum();
            if !transaction.can_hold(Holding::Parked, &shelf, size, most_bytes)? {
                return Ok(false);
            }
            for (hash, bytes) in &parts {
                transaction.execute(
                    "INSERT INTO parked VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                    params![&hash[..], &shelf, &caller, until, bytes.len() as i64, &bytes[..]],
                )?;
            }
            transaction.count_held(Holding::Parked, &shelf, parts.len() as i64, size).map(|()| true)
        })
        .await
    }

    /// A part whose time is not over, with the caller that parked it.
    pub async fn parked(&self, hash: [u8; 16]) -> Result<Option<(String, Bytes)>, Error> {
        let (find, now) = ("SELECT caller, bytes, until FROM parked WHERE hash = ?1", self.now());
        let found =
            self.read(move |sql| sql.one(find, params![&hash[..]], |row| Ok((row.get()?, row.get()?, row.get()?))));
        Ok(found.await?.and_then(|(caller, bytes, until): (_, _, Time)| (until > now).then_some((caller, bytes))))
    }

    /// Forgets parts whose time is over, and gives how many.
    pub async fn forget_parked(&self, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let over = "SELECT hash, shelf, size FROM parked WHERE until <= ?1 ORDER BY until LIMIT ?2";
            let over: Vec<(Bytes, String, i64)> =
                transaction
                    .sql
                    .all(over, params![transaction.now, most as i64], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
            for (hash, shelf, size) in &over {
                transaction.execute("DELETE FROM parked WHERE hash = ?1", params![&hash[..]])?;
                transaction.count_held(Holding::Parked, shelf, -1, -size)?;
            }
            Ok(over.len())
        })
        .await
    }
}
