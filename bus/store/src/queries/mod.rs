//! Everything that only reads the store.

mod held;
mod instances;
mod listing;
mod overview;
mod request;

use bytes::Bytes;

pub use held::{Pending, Waiting};
pub use instances::{Dossier, Instance, Task};
pub use listing::{Attempt, Details, Filter, Page};
pub use overview::{Cause, Depth, Gap, Hold, Trouble};
pub use request::Request;

use crate::Error;
use crate::sql::{Sql, SqlExt, params};

pub(crate) const BODY: &str = "SELECT bytes FROM bodies WHERE id = ?1";

/// The body of a message that is not resolved: its own, or the one that it shares with the others of its request.
pub(crate) fn body(sql: &mut dyn Sql, message: i64) -> Result<Option<Bytes>, Error> {
    let shared = "SELECT bytes FROM bodies WHERE id = (SELECT request FROM messages WHERE id = ?1 AND state + 0 < 9)";
    blob(sql, BODY, message)?.map_or_else(|| blob(sql, shared, message), |own| Ok(Some(own)))
}

pub(crate) fn blob(sql: &mut dyn Sql, statement: &str, id: i64) -> Result<Option<Bytes>, Error> {
    sql.one(statement, params![id], |row| row.get())
}
