//! How much is kept outside the queues.

use crate::Error;
use crate::sql::{Room, SqlExt, params};
use crate::transaction::Transaction;

#[derive(Debug, Clone, Copy)]
pub(super) enum Holding {
    Aggregates = 0,
    Parked = 1,
}

impl Transaction<'_> {
    /// Whether the disk, and a limit of `most` bytes, leave room for `bytes` more.
    pub(super) fn can_hold(&mut self, kind: Holding, name: &str, bytes: i64, most: i64) -> Result<bool, Error> {
        let held = "SELECT bytes FROM holdings WHERE kind = ?1 AND name = ?2";
        let held = self.sql.number(held, params![kind as i64, name])?.unwrap_or(0);
        Ok(held + bytes <= most && self.room() >= Room::Messages)
    }

    pub(super) fn count_held(&mut self, kind: Holding, name: &str, items: i64, bytes: i64) -> Result<(), Error> {
        self.execute(
            "INSERT INTO holdings VALUES (?1, ?2, ?3, ?4) ON CONFLICT (kind, name)
             DO UPDATE SET items = holdings.items + ?3, bytes = holdings.bytes + ?4",
            params![kind as i64, name, items, bytes],
        )
    }
}
