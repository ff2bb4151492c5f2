//! Remembering what must be recognised if it comes again.

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Error, Store, Time};

#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub hash: [u8; 16],
    /// It is kept at least until then.
    pub until: Time,
}

impl Store {
    /// Keeps a mark, and tells whether it is new.
    pub async fn mark(&self, mark: Mark) -> Result<bool, Error> {
        self.write(
            move |transaction| {
                if transaction.is_marked(&mark)? { Ok(false) } else { transaction.add_mark(&mark).map(|()| true) }
            },
        )
        .await
    }

    /// Forgets marks whose time is over, and gives how many.
    pub async fn forget_marks(&self, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let over = "SELECT hash FROM marks WHERE until <= ?1 ORDER BY until LIMIT ?2";
            let hashes: Vec<bytes::Bytes> =
                transaction.sql.all(over, params![transaction.now, most as i64], |row| row.get())?;
            for hash in &hashes {
                transaction.put("DELETE FROM marks WHERE hash = ?1", params![&hash[..]])?;
            }
            Ok(hashes.len())
        })
        .await
    }
}

impl Transaction<'_> {
    pub(super) fn is_marked(&mut self, mark: &Mark) -> Result<bool, Error> {
        Ok(self.sql.number("SELECT until FROM marks WHERE hash = ?1", params![&mark.hash[..]])?.is_some())
    }

    pub(super) fn add_mark(&mut self, mark: &Mark) -> Result<(), Error> {
        self.execute("INSERT INTO marks VALUES (?1, ?2)", params![&mark.hash[..], mark.until])
    }
}
