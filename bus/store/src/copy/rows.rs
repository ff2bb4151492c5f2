//! The rows of any table: moved in batches, and compared by a sum that does not depend on their order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::sync_channel;
use std::thread::{self, ScopedJoinHandle};

use super::{CopyError, End};
use crate::Error;
pub(super) use crate::sql::postgres::Owned as Cell;
use crate::sql::{Column, Value};

/// A batch ends with the row that takes it past this. Three are in memory at most.
const BATCH_BYTES: usize = 1 << 20;
/// Progress is reported after so many rows.
const STEP: u64 = 64;

impl Column for Cell {
    fn of(value: Value<'_>) -> Option<Self> {
        Some(Self::exactly(value))
    }
}

impl Cell {
    pub fn exactly(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(number) => Self::Int(number),
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_owned()),
        }
    }

    /// As the bus stores it in PostgreSQL, which has no NUL in a text.
    pub fn without_nul(self) -> Self {
        if matches!(&self, Self::Text(text) if text.contains('\0')) { Self::from(&self.value()) } else { self }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

#[derive(PartialEq)]
pub(super) struct Table {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Default, PartialEq)]
struct Digest {
    rows: u64,
    sum: u64,
}

pub(super) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Table {
    pub fn quoted(&self) -> String {
        quote(&self.name)
    }

    pub fn list(&self) -> String {
        self.columns.iter().map(|column| quote(column)).collect::<Vec<_>>().join(", ")
    }

    pub fn select(&self) -> String {
        format!("SELECT {} FROM {}", self.list(), self.quoted())
    }

    fn blame(&self, error: Error) -> Error {
        Error::new(format!("in the table `{}`: {error}", self.name))
    }

    /// Reads on one thread while it writes on another. Gives the number of rows.
    pub fn transfer(
        &self,
        source: &mut dyn End,
        target: &mut dyn End,
        report: &mut dyn FnMut(u64),
    ) -> Result<u64, CopyError> {
        let (sender, batches) = sync_channel(1);
        thread::scope(|scope| {
            let reader = scope.spawn(move || {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                source.read(self, &mut |row| {
                    bytes += row.iter().map(|cell| size_of::<Cell>() + cell.value().size()).sum::<usize>();
                    batch.push(row);
                    if bytes >= BATCH_BYTES {
                        bytes = 0;
                        sender.send(std::mem::take(&mut batch)).map_err(Error::new)?;
                    }
                    Ok(())
                })?;
                sender.send(batch).map_err(Error::new)
            });
            let mut done = 0;
            let mut rows = batches.into_iter().flat_map(|batch| {
                report(done);
                done += batch.len() as u64;
                batch
            });
            let written = target.write(self, &mut rows);
            // This ends a reader whose rows are no longer wanted, and its error then says nothing.
            drop(rows);
            written.map_err(|error| CopyError::Target(self.blame(error)))?;
            joined(reader).map_err(|error| CopyError::Source(self.blame(error)))?;
            Ok(done)
        })
    }

    /// Reads both again, at the same time. Gives the number of rows.
    pub fn compare(
        &self,
        source: &mut dyn End,
        target: &mut dyn End,
        report: &mut dyn FnMut(u64),
    ) -> Result<u64, CopyError> {
        let (original, copy) = thread::scope(|scope| {
            let original = scope.spawn(|| self.digest(source, &mut |_| {}));
            let copy = self.digest(target, report);
            (joined(original), copy)
        });
        let (original, copy) = (original.map_err(CopyError::Source)?, copy.map_err(CopyError::Target)?);
        if original != copy {
            let difference = format!("the {} rows of the copy differ from the source's {}", copy.rows, original.rows);
            return Err(CopyError::Target(self.blame(Error::new(difference))));
        }
        Ok(copy.rows)
    }

    fn digest(&self, end: &mut dyn End, report: &mut dyn FnMut(u64)) -> Result<Digest, Error> {
        let mut digest = Digest::default();
        let read = end.read(self, &mut |row| {
            let mut hasher = DefaultHasher::new();
            if digest.rows % STEP == 0 {
                report(digest.rows);
            }
            row.into_iter().for_each(|cell| cell.without_nul().hash(&mut hasher));
            digest = Digest { rows: digest.rows + 1, sum: digest.sum.wrapping_add(hasher.finish()) };
            Ok(())
        });
        read.map(|()| digest).map_err(|error| self.blame(error))
    }
}
