//! Copying a whole store, and pausing one, while no bus uses it.
//!
//! The target is made in the source's format, filled, compared with the source and only then migrated. So no table is
//! known here by its columns. Nothing of the target can be seen until all that has succeeded.

mod postgres;
mod rows;
mod sqlite;

use crate::schema::{self, MIGRATIONS};
use crate::{Error, Location, OpenError};
use rows::{Cell, Table};

/// They tell which nodes are running and what each holds, and a copy has no nodes.
const NOT_DATA: [&str; 3] = ["nodes", "shares", "turns"];
const PAUSE: &str = "INSERT INTO pauses VALUES ('', '') ON CONFLICT DO NOTHING";
const IN_USE: &str = "a bus or another `wsmb store` is using it; stop that first";
const MISSING: &str = "there is no store there";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CopyError {
    #[error("{0}")]
    Source(Error),
    #[error("{0}")]
    Target(Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Copying,
    Checking,
}

/// Of all the rows of the store.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    pub total: u64,
}

#[derive(Debug, Clone)]
pub struct Copied {
    pub rows: u64,
    /// The formats before and after, if they differ.
    pub migrated: Option<(usize, usize)>,
    /// Tables of the source that are not wsmb's.
    pub left_out: Vec<String>,
    pub pending: u64,
    /// Their bus ended before it knew the outcome.
    pub in_flight: u64,
    /// Dead, expired or in doubt.
    pub stuck: u64,
    /// Whether all delivery is paused in the source, and in the copy.
    pub paused: (bool, bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It exists, and is only read.
    Source,
    /// It exists, and is changed in place.
    Changed,
    /// It is made or replaced.
    Target,
}

/// A store that no bus can use for as long as this lives. Changes are undone unless it is committed.
trait End: Send {
    /// In the order in which they were made.
    fn tables(&mut self) -> Result<Vec<String>, Error>;
    fn columns(&mut self, table: &str) -> Result<Vec<String>, Error>;
    fn number(&mut self, statement: &str) -> Result<Option<i64>, Error>;
    fn run(&mut self, statement: &str) -> Result<(), Error>;
    /// Runs a migration.
    fn define(&mut self, script: &str) -> Result<(), Error>;
    /// Hands over each row as it arrives.
    fn read(&mut self, table: &Table, each: &mut dyn FnMut(Vec<Cell>) -> Result<(), Error>) -> Result<(), Error>;
    fn write(&mut self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Cell>>) -> Result<(), Error>;
    /// Starts afresh, without tables.
    fn clear(&mut self) -> Result<(), Error>;
    /// Fails if a bus is waiting to use it.
    fn ensure_unused(&mut self) -> Result<(), Error>;
    fn commit(&mut self) -> Result<(), Error>;
}

impl dyn End {
    /// With its format, which is 0 only for a target that has no tables yet.
    fn open(location: &Location, role: Role) -> Result<(Box<Self>, usize), Error> {
        let mut end: Box<Self> = match location {
            Location::Folder(folder) => Box::new(sqlite::Folder::open(folder, role)?),
            Location::Postgres(url) => Box::new(postgres::Database::open(url, role)?),
        };
        let tables = end.tables()?;
        match schema::judge(&tables, |statement| end.number(statement), MIGRATIONS.len()).map_err(unusable)? {
            0 if role != Role::Target => Err(Error::new(MISSING)),
            version => Ok((end, version)),
        }
    }

    fn count(&mut self, rows: &str) -> Result<u64, Error> {
        Ok(self.number(&format!("SELECT count(*) FROM {rows}"))?.unwrap_or(0) as u64)
    }

    fn data(&mut self) -> Result<Vec<Table>, Error> {
        let names = self.tables()?.into_iter().filter(|name| !NOT_DATA.contains(&name.as_str()));
        names.map(|name| Ok(Table { columns: self.columns(&name)?, name })).collect()
    }

    /// A store that a bus has only been started on is as good as none.
    fn ensure_empty(&mut self) -> Result<(), Error> {
        for table in self.data()?.iter().filter(|table| table.name != "wsmb") {
            if self.count(&format!("(SELECT 1 FROM {} LIMIT 1) AS first", table.quoted()))? > 0 {
                let name = &table.name;
                return Err(Error::new(format!("it holds data already (in `{name}`); name a new folder or database")));
            }
        }
        Ok(())
    }

    fn is_paused(&mut self) -> Result<bool, Error> {
        Ok(self.count("pauses WHERE service = '' AND destination = ''")? > 0)
    }

    fn messages(&mut self, states: &str) -> Result<u64, Error> {
        let sum = format!("SELECT CAST(sum(messages) AS BIGINT) FROM depths WHERE state {states}");
        Ok(self.number(&sum)?.unwrap_or(0) as u64)
    }
}

fn unusable(error: OpenError) -> Error {
    Error::new(if error == OpenError::Held { IN_USE.to_owned() } else { error.to_string() })
}

/// Pauses all delivery. The store keeps its format.
pub fn pause(location: &Location) -> Result<(), Error> {
    let (mut store, _) = <dyn End>::open(location, Role::Changed)?;
    store.run(PAUSE)?;
    // A restored dump lists the nodes that ran when it was made, and their work would wait for a takeover.
    for table in store.tables()?.iter().filter(|table| NOT_DATA.contains(&table.as_str())) {
        store.run(&format!("DELETE FROM {table}"))?;
    }
    store.commit()
}

/// It blocks, and changes nothing in `from`. With `paused`, the copy delivers nothing until it is resumed.
pub fn copy(
    from: &Location,
    to: &Location,
    paused: bool,
    report: &mut dyn FnMut(Progress),
) -> Result<Copied, CopyError> {
    use CopyError::{Source, Target};
    let (mut source, version) = <dyn End>::open(from, Role::Source).map_err(Source)?;
    let (mut target, _) = <dyn End>::open(to, Role::Target).map_err(Target)?;
    let tables = prepare(&mut target, version).map_err(Target)?;
    let (total, left_out) = survey(&mut source, &tables).map_err(Source)?;

    let mut done = 0;
    for table in &tables {
        let mut report = |more| report(Progress { stage: Stage::Copying, done: done + more, total });
        done += table.transfer(&mut *source, &mut *target, &mut report)?;
    }
    done = 0;
    for table in &tables {
        let mut report = |more| report(Progress { stage: Stage::Checking, done: done + more, total });
        done += table.compare(&mut *source, &mut *target, &mut report)?;
    }

    finish(&mut target, version, paused).map_err(Target)?;
    let copied = Copied {
        rows: done,
        migrated: (version < MIGRATIONS.len()).then_some((version, MIGRATIONS.len())),
        left_out,
        pending: target.messages("< 4").map_err(Target)?,
        in_flight: target.messages("IN (4, 5)").map_err(Target)?,
        stuck: target.messages("IN (6, 7, 8)").map_err(Target)?,
        paused: (source.is_paused().map_err(Source)?, target.is_paused().map_err(Target)?),
    };
    // A bus that has been started on the source meanwhile would deliver what the copy holds too.
    source.ensure_unused().map_err(Source)?;
    target.commit().map_err(Target)?;
    Ok(copied)
}

/// Gives the target the empty tables of a format.
fn prepare(target: &mut Box<dyn End>, version: usize) -> Result<Vec<Table>, Error> {
    target.ensure_empty()?;
    target.clear()?;
    MIGRATIONS[..version].iter().try_for_each(|script| target.define(script))?;
    let tables = target.data()?;
    // Migrations put in rows, and the source has its own of them.
    tables.iter().rev().try_for_each(|table| target.run(&format!("DELETE FROM {}", table.quoted())))?;
    Ok(tables)
}

/// Counts the rows that are to be copied, and names the tables that are not.
fn survey(source: &mut Box<dyn End>, tables: &[Table]) -> Result<(u64, Vec<String>), Error> {
    let (mut found, mut total) = (source.data()?, 0);
    for table in tables {
        if found.extract_if(.., |own| own == table).count() == 0 {
            return Err(Error::new(format!("its table `{}` is not as wsmb made it", table.name)));
        }
        total += source.count(&table.quoted())?;
    }
    Ok((total, found.into_iter().map(|table| table.name).collect()))
}

fn finish(target: &mut Box<dyn End>, version: usize, paused: bool) -> Result<(), Error> {
    MIGRATIONS[version..].iter().try_for_each(|script| target.define(script))?;
    target.run(&format!("UPDATE wsmb SET version = {}", MIGRATIONS.len()))?;
    if paused { target.run(PAUSE) } else { Ok(()) }
}
