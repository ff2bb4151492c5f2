//! A folder as one end of a copy. A new store is filled in a folder within it, and moved to its place when it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::rows::{Cell, Table};
use super::{End, MISSING, Role, unusable};
use crate::Error;
use crate::schema::MIGRATIONS;
use crate::sql::sqlite::{FILE, Sqlite, hold};
use crate::sql::{Sql, SqlExt, params};

const UNFINISHED: &str = "unfinished-copy";

pub(super) struct Folder {
    /// It is closed before its file is moved or removed.
    open: Option<Sqlite>,
    path: PathBuf,
    role: Role,
    lock: File,
}

fn unless_missing(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Folder {
    pub fn open(path: &Path, role: Role) -> Result<Self, Error> {
        if path.is_file() {
            return Err(Error::new(format!("it is a file; name the folder that holds {FILE}")));
        }
        if role != Role::Target {
            match path.join(FILE).metadata() {
                Ok(file) if file.len() > 0 => {}
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::new(error)),
                _ => return Err(Error::new(format!("{MISSING}: {FILE} is missing or empty"))),
            }
        }
        let lock = hold(path, MIGRATIONS.len()).map_err(unusable)?;
        let mut sql = if role == Role::Changed { Sqlite::connect(path, true)? } else { Sqlite::untouched(path)? };
        if role == Role::Changed {
            sql.begin()?;
        }
        Ok(Self { open: Some(sql), path: path.to_owned(), role, lock })
    }

    fn sql(&mut self) -> Result<&mut Sqlite, Error> {
        self.open.as_mut().ok_or_else(|| Error::new("the store is closed"))
    }

    fn move_into_place(&self) -> io::Result<()> {
        let new = self.path.join(UNFINISHED).join(FILE);
        File::open(&new)?.sync_all()?;
        // The log of the store that was here would damage the new one.
        for suffix in ["", "-wal", "-shm"] {
            unless_missing(fs::remove_file(self.path.join(format!("{FILE}{suffix}"))))?;
        }
        self.lock.sync_all()?;
        fs::rename(new, self.path.join(FILE))?;
        self.lock.sync_all()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.open = None;
        if self.role == Role::Target {
            let _ = fs::remove_dir_all(self.path.join(UNFINISHED));
            // Holding the folder has made it.
            if self.path.join(FILE).metadata().is_ok_and(|file| file.len() == 0) {
                let _ = fs::remove_file(self.path.join(FILE));
            }
        }
    }
}

impl End for Folder {
    fn tables(&mut self) -> Result<Vec<String>, Error> {
        let own = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
        self.sql()?.all(own, params![], |row| row.get())
    }

    fn columns(&mut self, table: &str) -> Result<Vec<String>, Error> {
        self.sql()?.all("SELECT name FROM pragma_table_info(?1) ORDER BY cid", params![table], |row| row.get())
    }

    fn number(&mut self, statement: &str) -> Result<Option<i64>, Error> {
        self.sql()?.number(statement, params![])
    }

    fn run(&mut self, statement: &str) -> Result<(), Error> {
        self.sql()?.execute(statement, params![])
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        self.sql()?.define(script)
    }

    fn read(&mut self, table: &Table, each: &mut dyn FnMut(Vec<Cell>) -> Result<(), Error>) -> Result<(), Error> {
        self.sql()?.query(&table.select(), params![], &mut |row| {
            each(table.columns.iter().map(|_| row.get()).collect::<Result<_, _>>()?)
        })
    }

    fn write(&mut self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Cell>>) -> Result<(), Error> {
        let places = vec!["?"; table.columns.len()].join(", ");
        let (sql, insert) =
            (self.sql()?, format!("INSERT INTO {} ({}) VALUES ({places})", table.quoted(), table.list()));
        for row in rows {
            sql.execute(&insert, &row.iter().map(Cell::value).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<(), Error> {
        let unfinished = self.path.join(UNFINISHED);
        unless_missing(fs::remove_dir_all(&unfinished)).map_err(Error::new)?;
        hold(&unfinished, MIGRATIONS.len()).map_err(unusable)?;
        self.open = Some(Sqlite::connect(&unfinished, true)?);
        // A log would write everything twice, and a file that is not finished is thrown away in any case.
        ["PRAGMA journal_mode = OFF", "PRAGMA cache_size = -65536", "BEGIN"].into_iter().try_for_each(|it| self.run(it))
    }

    /// A bus does not wait for a folder that is held.
    fn ensure_unused(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.sql()?.commit()?;
        self.open = None;
        if self.role == Role::Target { self.move_into_place().map_err(Error::new) } else { Ok(()) }
    }
}
