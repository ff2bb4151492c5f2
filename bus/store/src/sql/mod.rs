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

impl Value<'_> {
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Int(_) => 8,
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }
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
/// It is given the index of the run too.
pub(crate) type EachRun<'a> = &'a mut dyn FnMut(usize, &mut Row<'_>) -> Result<(), Error>;

/// What a query for messages does about those that a claim has in hand.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Locking {
    Wait,
    Skip,
}

/// One connection. Statements are in the SQL that both databases share, with parameters written `?1`.
pub(crate) trait Sql: Send {
    /// Starts a transaction that no other writer, in any process, overlaps, claims apart.
    fn begin(&mut self) -> Result<(), Error>;
    /// Starts one that changes only messages which it has locked, and their depths, so others can go on beside it.
    fn begin_claiming(&mut self) -> Result<(), Error> {
        self.begin()
    }
    /// Starts a transaction that only reads, and sees one moment throughout.
    fn begin_reading(&mut self) -> Result<(), Error>;
    /// Returns once the transaction is on disk.
    fn commit(&mut self) -> Result<(), Error>;
    fn rollback(&mut self);
    fn query(&mut self, statement: &str, params: &[Value<'_>], each: EachRow<'_>) -> Result<(), Error>;
    /// Runs a change. Its failure may show only in a later call, and at the commit at the latest.
    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.query(statement, params, &mut |_| Ok(()))
    }
    /// Likewise, for a change that reads and writes only rows whose key is `?1`, so that many can be made at once. It
    /// is `INSERT ... VALUES (...)` without further brackets among the values, or has `WHERE column = ?1` first.
    fn put(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.execute(statement, params)
    }
    /// Runs a query once for each set of parameters.
    fn query_each(&mut self, statement: &str, runs: &[&[Value<'_>]], each: EachRun<'_>) -> Result<(), Error> {
        runs.iter().enumerate().try_for_each(|(run, params)| self.query(statement, params, &mut |row| each(run, row)))
    }
    /// Announces that so many bytes are about to be read.
    fn expect_bytes(&mut self, _bytes: usize) -> Result<(), Error> {
        Ok(())
    }
    /// What ends a query whose rows no claim may take before the commit.
    fn locking(&self, _: Locking) -> &'static str {
        ""
    }
    /// Tells the other nodes, at the commit.
    fn notify(&mut self, _payload: &str) -> Result<(), Error> {
        Ok(())
    }
    /// Runs a migration.
    fn define(&mut self, script: &str) -> Result<(), Error>;
    fn tables(&mut self) -> Result<Vec<String>, Error>;
    /// The nodes that have a connection to a shared store.
    fn connected_nodes(&mut self) -> Result<Vec<i64>, Error> {
        Ok(Vec::new())
    }
    fn room(&mut self) -> Room;
    /// Outside a transaction: gives free space back, and wipes what was deleted from logs. Tells whether there is
    /// more of that to do.
    fn tidy(&mut self) -> Result<bool, Error>;
}

pub(crate) trait SqlExt: Sql {
    /// The only row, if any, for each set of parameters.
    fn each<'v, T, const N: usize>(
        &mut self,
        statement: &str,
        runs: impl Iterator<Item = [Value<'v>; N]>,
        mut read: impl FnMut(&mut Row<'_>) -> Result<T, Error>,
    ) -> Result<Vec<Option<T>>, Error> {
        let runs: Vec<_> = runs.collect();
        let (runs, mut rows): (Vec<_>, Vec<_>) = runs.iter().map(|params| (&params[..], None)).unzip();
        self.query_each(statement, &runs, &mut |run, row| read(row).map(|value| rows[run] = Some(value)))?;
        Ok(rows)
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
