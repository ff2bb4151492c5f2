//! Everything that only reads the store.

mod listing;
mod overview;
mod request;

use bytes::Bytes;

pub use listing::{Attempt, Details, Filter, Page};
pub use overview::{Cause, Depth, Gap, Hold, Trouble};
pub use request::Request;

use crate::Error;
use crate::sql::{Sql, SqlExt, params};

pub(crate) fn blob(sql: &mut dyn Sql, statement: &str, id: i64) -> Result<Option<Bytes>, Error> {
    sql.one(statement, params![id], |row| row.get())
}
