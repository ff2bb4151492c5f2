//! The registry's records and sessions. The store does not read their bodies.

use bytes::Bytes;

use crate::sql::{Sql, SqlExt, params};
use crate::{Error, News, Store, Time};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub name: String,
    /// In a change, the version that it was made from; 0 if there was no such record, or its time was over.
    pub version: i64,
    /// It counts as removed from then on.
    pub until: Time,
    /// `None` once it is removed.
    pub body: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub offer: String,
    pub until: Time,
}

fn session(sql: &mut dyn Sql, hash: &[u8], now: Time) -> Result<Option<Session>, Error> {
    let bound = "SELECT offer, until FROM sessions WHERE hash = ?1 AND until > ?2";
    sql.one(bound, params![hash, now], |row| Ok(Session { offer: row.get()?, until: row.get()? }))
}

impl Store {
    /// Makes all the changes and gives the last new version, or none if a record has changed meanwhile.
    pub async fn put_records(&self, changes: Vec<Record>) -> Result<Option<i64>, Error> {
        self.write(move |transaction| {
            for change in &changes {
                let found = "SELECT version, until > ?2 AND body IS NOT NULL FROM records WHERE name = ?1";
                let found: Option<(i64, bool)> =
                    transaction
                        .sql
                        .one(found, params![&change.name, transaction.now], |row| Ok((row.get()?, row.get()?)))?;
                if found.is_some_and(|(version, holds)| version != change.version && (holds || change.version != 0)) {
                    return Ok(None);
                }
            }
            let mut version = 0;
            for Record { name, until, body, .. } in &changes {
                version = transaction.new_id()?;
                let until = if body.is_some() { *until } else { transaction.now };
                transaction.execute(
                    "INSERT INTO records VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT (name) DO UPDATE SET version = ?2, until = ?3, body = ?4",
                    params![name, version, until, body.as_ref()],
                )?;
            }
            transaction.tell(News::Records);
            Ok(Some(version))
        })
        .await
    }

    /// The records that have changed since a version, oldest first.
    pub async fn records_after(&self, version: i64, most: usize) -> Result<Vec<Record>, Error> {
        self.read(move |sql| {
            let changed = "SELECT name, version, until, body FROM records WHERE version > ?1 ORDER BY version LIMIT ?2";
            sql.all(changed, params![version, most as i64], |row| {
                Ok(Record { name: row.get()?, version: row.get()?, until: row.get()?, body: row.get()? })
            })
        })
        .await
    }

    /// Binds a session as `wanted`, unless it is bound to an offer other than that one or `instead_of`. Gives its binding.
    pub async fn bind_session(
        &self,
        hash: [u8; 16],
        wanted: Session,
        instead_of: Option<String>,
    ) -> Result<Session, Error> {
        self.write(move |transaction| match session(transaction.sql, &hash, transaction.now)? {
            Some(bound) if bound.offer != wanted.offer && Some(&bound.offer) != instead_of.as_ref() => Ok(bound),
            _ => {
                transaction.execute(
                    "INSERT INTO sessions VALUES (?1, ?2, ?3) ON CONFLICT (hash) DO UPDATE SET offer = ?2, until = ?3",
                    params![&hash[..], &wanted.offer, wanted.until],
                )?;
                Ok(wanted)
            }
        })
        .await
    }

    /// A session's binding, while its lease runs.
    pub async fn session(&self, hash: [u8; 16]) -> Result<Option<Session>, Error> {
        let now = self.now();
        self.read(move |sql| session(sql, &hash, now)).await
    }

    /// Forgets sessions that are over, and records that have been for `grace` milliseconds. Gives how many.
    pub async fn forget_records(&self, grace: i64, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let (now, most) = (transaction.now, most as i64);
            let over = "SELECT name FROM records WHERE until <= ?1 ORDER BY until LIMIT ?2";
            let names: Vec<String> = transaction.sql.all(over, params![now - grace, most], |row| row.get())?;
            for name in &names {
                transaction.execute("DELETE FROM records WHERE name = ?1", params![name])?;
            }
            let over = "SELECT hash FROM sessions WHERE until <= ?1 ORDER BY until LIMIT ?2";
            let hashes: Vec<Bytes> = transaction.sql.all(over, params![now, most], |row| row.get())?;
            for hash in &hashes {
                transaction.execute("DELETE FROM sessions WHERE hash = ?1", params![&hash[..]])?;
            }
            Ok(names.len() + hashes.len())
        })
        .await
    }
}
