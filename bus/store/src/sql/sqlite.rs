//! The default store: one SQLite file in a folder that one bus holds.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::{EachRow, Room, Row, Sql, SqlExt, Value, params};
use crate::{Error, OpenError, schema};

pub(crate) const FILE: &str = "wsmb.db";

/// Up to this size every page is checked at each start, which takes well under a second.
const CHECKED_WHOLLY: u64 = 64 << 20;
const SMALLEST_PAGE: u64 = 512;
/// Kept free of new messages, or a quarter of a disk that is smaller than four times this.
const RESERVE: u64 = 128 << 20;
const PAGE: u64 = 4096;

pub(crate) struct Sqlite {
    connection: Connection,
    path: PathBuf,
    /// As last found.
    room: Room,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error)
    }
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, place: Assign<'_>) -> rusqlite::Result<()> {
        match *self {
            Self::Null => place.assign_null(),
            Self::Int(number) => place.assign_int(number),
            Self::Text(text) => place.assign_transient_text(text),
            Self::Bytes(bytes) => place.assign_transient_blob(bytes),
        }
    }
}

/// Takes the folder for this process, for as long as the file stays open, and checks the store in it.
pub(crate) fn hold(folder: &Path, known: usize) -> Result<File, OpenError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::new)?;
    let lock = File::open(folder).map_err(Error::new)?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => OpenError::Held,
        TryLockError::Error(error) => Error::new(error).into(),
    })?;
    let path = folder.join(FILE);
    match (size(&path), log_size(folder)) {
        (0, 0) => {
            OpenOptions::new().create(true).append(true).mode(0o600).open(&path).map_err(Error::new)?;
            lock.sync_all().map_err(Error::new)?;
        }
        (0, _) => return Err(OpenError::Damaged(format!("{FILE} is empty or missing, but its log is there"))),
        // SQLite would fill the rest of the page with zeros, and take a single byte for an empty store.
        (bytes, 0) if bytes % SMALLEST_PAGE != 0 => {
            return Err(OpenError::Damaged(format!("{FILE} ends in the middle of a page")));
        }
        (bytes, _) => inspect(folder, bytes, known)?,
    }
    Ok(lock)
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

fn log_size(folder: &Path) -> u64 {
    size(&folder.join(format!("{FILE}-wal")))
}

fn inspect(folder: &Path, bytes: u64, known: usize) -> Result<(), OpenError> {
    let mut sqlite = Sqlite::untouched(folder)?;
    let judge = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => OpenError::Damaged(error.to_string()),
        _ => Error::from(error).into(),
    };
    let check = |connection: &Connection, scope: &str| {
        let verdict = connection.query_row(&format!("PRAGMA quick_check({scope})"), [], |row| row.get::<_, String>(0));
        match verdict.map_err(judge)? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(OpenError::Damaged(verdict.replace('\n', " "))),
        }
    };
    check(&sqlite.connection, if bytes <= CHECKED_WHOLLY { "1" } else { "sqlite_schema" })?;
    let version = schema::version(&mut sqlite, known)?;
    if version > 0 {
        check(&sqlite.connection, "depths")?;
        // The two ends of each table find a file that was cut short or overwritten, however large it is.
        for table in schema::expected_tables(version) {
            let ends = format!("SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})");
            sqlite.connection.query_row(&ends, [], |_| Ok(())).map_err(judge)?;
        }
    }
    Ok(())
}

impl Sqlite {
    /// For reading a folder that is held, without changing it.
    pub fn untouched(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        // Even a reader makes files beside the database, unless it is told that nothing changes.
        let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let uri = format!("file:{}?immutable={}", escaped.replace("//", "/"), u8::from(log_size(folder) == 0));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Ok(Self::new(Connection::open_with_flags(uri, flags)?, &path))
    }

    pub fn connect(folder: &Path, writes: bool) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let connection =
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise a statement with a limit, or near a partial index, is planned anew for each set of parameters.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        let mut sqlite = Self::new(connection, &path);
        if !writes {
            return sqlite.execute("PRAGMA query_only = ON", params![]).map(|()| sqlite);
        }
        // It has to be chosen before the first table. Later it would only be a write, which a full disk refuses.
        if sqlite.number("PRAGMA page_count", params![])? == Some(0) {
            sqlite.execute("PRAGMA auto_vacuum = INCREMENTAL", params![])?;
        }
        // `secure_delete` wipes delivered credentials. A larger cache saves nothing, since a commit that has split
        // a page walks all of it.
        let log = sqlite.log_pages();
        sqlite.connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
             PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY;
             PRAGMA wal_autocheckpoint = {log}; PRAGMA journal_size_limit = {}",
            log * PAGE * 5 / 4
        ))?;
        Ok(sqlite)
    }

    fn new(connection: Connection, path: &Path) -> Self {
        Self { connection, path: path.to_owned(), room: Room::Messages }
    }

    /// The free bytes on the disk, and how many of them are the reserve.
    fn disk(&self) -> (u64, u64) {
        rustix::fs::statvfs(&self.path).map_or((u64::MAX, RESERVE), |disk| {
            (disk.f_bavail.saturating_mul(disk.f_frsize), RESERVE.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 4))
        })
    }

    /// The log, and the growth of the file when the log is emptied into it, must fit in half the reserve.
    fn log_pages(&self) -> u64 {
        (self.disk().1 / 5 / PAGE).max(16)
    }
}

impl Sql for Sqlite {
    fn begin(&mut self) -> Result<(), Error> {
        self.execute("BEGIN IMMEDIATE", params![])
    }

    fn begin_reading(&mut self) -> Result<(), Error> {
        self.execute("BEGIN", params![])
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.connection.prepare_cached("COMMIT")?.raw_execute().map(drop).map_err(|error| {
            // A failed write leaves no commit record. After any other error, the record may be on disk.
            let unwritten = matches!(
                error.sqlite_error().map(|own| own.extended_code.get()),
                Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE)
            );
            Error { uncertain: !unwritten, ..error.into() }
        })
    }

    fn rollback(&mut self) {
        // After some errors SQLite has rolled back by itself.
        let _ = self.connection.execute_batch("ROLLBACK");
    }

    fn query(&mut self, statement: &str, params: &[Value<'_>], each: EachRow<'_>) -> Result<(), Error> {
        let mut statement = self.connection.prepare_cached(statement)?;
        let mut rows = statement.query(rusqlite::params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            let cell = |index| match row.get_ref(index)? {
                ValueRef::Null | ValueRef::Real(_) => Ok(Value::Null),
                ValueRef::Integer(number) => Ok(Value::Int(number)),
                ValueRef::Text(text) => str::from_utf8(text).map(Value::Text).map_err(Error::new),
                ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes)),
            };
            each(&mut Row { cell: &cell, next: 0 })?;
        }
        Ok(())
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        Ok(self
            .connection
            .execute_batch(&script.replace(" ID,", " INTEGER PRIMARY KEY,").replace(" BYTES", " BLOB"))?)
    }

    fn tables(&mut self) -> Result<Vec<String>, Error> {
        self.all("SELECT name FROM sqlite_schema WHERE type = 'table'", params![], |row| row.get())
    }

    fn room(&mut self) -> Room {
        let room = match self.disk() {
            (free, reserve) if free >= reserve => Room::Messages,
            (free, reserve) if free >= reserve / 2 => Room::Attempts,
            _ => Room::Upkeep,
        };
        if std::mem::replace(&mut self.room, room) != room && room == Room::Upkeep {
            tracing::error!("the store's disk is full, so nothing is accepted or delivered until there is room");
        }
        room
    }

    fn tidy(&mut self) -> Result<bool, Error> {
        let (free, most) = (self.number("PRAGMA freelist_count", params![])?.unwrap_or(0), self.log_pages() as i64 / 2);
        // On a full disk this fails, and the log must be emptied all the more.
        let vacuumed = free == 0 || self.execute(&format!("PRAGMA incremental_vacuum({most})"), params![]).is_ok();
        // A long reader makes this give up rather than hold up every writer.
        self.connection.busy_timeout(Duration::from_millis(20))?;
        let busy = self.number("PRAGMA wal_checkpoint(TRUNCATE)", params![]);
        self.connection.busy_timeout(Duration::from_secs(5))?;
        Ok(busy? != Some(0) || !vacuumed || free > most)
    }
}
