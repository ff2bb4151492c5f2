//! A request with what has become of its messages.

use bytes::Bytes;

use super::blob;
use crate::commands::KEY_HOLDER;
use crate::sql::{SqlExt, params};
use crate::transaction::SELECT_ENTRY;
use crate::{Entry, Error, Store};

#[derive(Debug, Clone)]
pub struct Request {
    pub id: i64,
    /// Goes up whenever a message of it ends, is resolved, or starts anew.
    pub revision: i64,
    pub secret: Bytes,
    pub caller: String,
    pub context: Bytes,
    pub fingerprint: Option<Bytes>,
    /// The bus is still working on some of its messages.
    pub open: bool,
    pub owes: i64,
    /// By position, without those that were replaced. Left empty while it is open, unless asked for.
    pub messages: Vec<Entry>,
}

impl Store {
    pub async fn request(&self, id: i64, with_open_messages: bool) -> Result<Option<Request>, Error> {
        self.read(move |sql| {
            let found = "SELECT revision, secret, caller, context, fingerprint, open, owes FROM requests WHERE id = ?1";
            let mut request = sql.one(found, params![id], |row| {
                let (revision, secret, caller, context) = (row.get()?, row.get()?, row.get()?, row.get()?);
                Ok(Request {
                    id,
                    revision,
                    secret,
                    caller,
                    context,
                    fingerprint: row.get()?,
                    open: row.get()?,
                    owes: row.get()?,
                    messages: Vec::new(),
                })
            })?;
            if let Some(request) = request.as_mut().filter(|request| with_open_messages || !request.open) {
                request.messages =
                    sql.all(&format!("{} WHERE request = ?1", *SELECT_ENTRY), params![id], Entry::read)?;
                request.messages.sort_unstable_by_key(|entry| (entry.position, -entry.id));
                request.messages.dedup_by_key(|entry| entry.position);
            }
            Ok(request)
        })
        .await
    }

    /// The reply or the failure that a message last met.
    pub async fn ending(&self, message: i64) -> Result<Option<Bytes>, Error> {
        self.read(move |sql| blob(sql, "SELECT bytes FROM endings WHERE id = ?1", message)).await
    }

    /// The request that holds a dedupe key.
    pub async fn holder(&self, hash: [u8; 16]) -> Result<Option<i64>, Error> {
        let now = self.now();
        let found = self.read(move |sql| {
            sql.one(KEY_HOLDER, params![&hash[..], now], |row| Ok((row.get()?, row.get::<i64>()?, row.get::<bool>()?)))
        });
        Ok(found.await?.and_then(|(id, _, in_force)| in_force.then_some(id)))
    }

    /// Requests above `after` whose messages have all ended and that want something done then; see [`Store::pay`].
    pub async fn owing(&self, after: i64, most: usize) -> Result<Vec<i64>, Error> {
        let owing = "SELECT id FROM requests WHERE owes <> 0 AND id > ?1 ORDER BY id LIMIT ?2";
        self.read(move |sql| sql.all(owing, params![after, most as i64], |row| row.get())).await
    }
}
