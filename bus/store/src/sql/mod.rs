//! The little that the commands need from a database.

pub(crate) mod postgres;
pub(crate) mod sqlite;

use crate::Error;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::sql::Value::from($value)),*] };
}
pub(crate) use params;

macro_rules! value_from {
    ($($type:ty => |$it:ident| $value:expr,)*) => {
        $(impl<'a> From<$type> for Value<'a> {
            fn from($it: $type) -> Self { $value }
        })*
    };
}

value_from! {
    i64 => |it| Self::Int(it),
    bool => |it| Self::Int(it.into()),
    crate::State => |it| Self::Int(it as i64),
    &'a str => |it| Self::Text(it),
    &'a String => |it| Self::Text(it),
    &'a [u8] => |it| Self::Bytes(it),
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The columns of one row, read from left to right.
pub(crate) struct Row<'r> {
    cell: &'r dyn Fn(usize) -> Result<Value<'r>, Error>,
    next: usize,
}

/// What a column can be read as.
pub(crate) trait Column: Sized {
    fn of(value: Value<'_>) -> Option<Self>;
}

impl Row<'_> {
    pub fn get<T: Column>(&mut self) -> Result<T, Error> {
        self.next += 1;
        T::of((self.cell)(self.next - 1)?).ok_or_else(|| Error::new("the store holds a value of the wrong kind"))
    }
}

macro_rules! column {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {
        $(impl Column for $type {
            fn of(value: Value<'_>) -> Option<Self> {
                if let $pattern = value { Some($value) } else { None }
            }
        })*
    };
}

column! {
    i64: Value::Int(it) => it,
    bool: Value::Int(it) => it != 0,
    crate::State: Value::Int(it) => crate::State::from_number(it).ok()?,
    String: Value::Text(it) => it.to_owned(),
    bytes::Bytes: Value::Bytes(it) => bytes::Bytes::copy_from_slice(it),
}

impl<T: Column> Column for Option<T> {
    fn of(value: Value<'_>) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::of(value).map(Some) }
    }
}

/// What the disk still has room for. New messages stop first, and attempts while their outcomes can still be
/// recorded, so that a store never fills up beyond what operators and retention can undo.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Room {
    Upkeep,
    Attempts,
    Messages,
}

pub(crate) type EachRow<'a> = &'a mut dyn FnMut(&mut Row<'_>) -> Result<(), Error>;

/// One connection. Statements are in the SQL that both databases share, with parameters written `?1`.
pub(crate) trait Sql: Send {
    /// Starts a transaction that no other writer, in any process, overlaps.
    fn begin(&mut self) -> Result<(), Error>;
    /// Starts a transaction that only reads, and sees one moment throughout.
    fn begin_reading(&mut self) -> Result<(), Error>;
    /// Returns once the transaction is on disk.
    fn commit(&mut self) -> Result<(), Error>;
    fn rollback(&mut self);
    fn query(&mut self, statement: &str, params: &[Value<'_>], each: EachRow<'_>) -> Result<(), Error>;
    /// Runs a migration.
    fn define(&mut self, script: &str) -> Result<(), Error>;
    fn tables(&mut self) -> Result<Vec<String>, Error>;
    /// Whether a node other than this one is still connected.
    fn is_alive(&mut self, node: i64) -> Result<bool, Error>;
    fn room(&mut self) -> Room;
    /// Outside a transaction: gives free space back, and wipes what was deleted from logs. Tells whether there is
    /// more of that to do.
    fn tidy(&mut self) -> Result<bool, Error>;
}

pub(crate) trait SqlExt: Sql {
    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.query(statement, params, &mut |_| Ok(()))
    }

    fn all<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        mut read: impl FnMut(&mut Row<'_>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut rows = Vec::new();
        self.query(statement, params, &mut |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    fn one<T>(
        &mut self,
        statement: &str,
        params: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        Ok(self.all(statement, params, read)?.pop())
    }

    /// The first column of the only row, unless it is null or there is no row.
    fn number(&mut self, statement: &str, params: &[Value<'_>]) -> Result<Option<i64>, Error> {
        Ok(self.one(statement, params, |row| row.get())?.flatten())
    }
}

impl<S: Sql + ?Sized> SqlExt for S {}
