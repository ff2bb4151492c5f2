//! A store in PostgreSQL, in the schema `wsmb`, which several nodes can share.

mod address;
mod batch;
mod dial;
pub(crate) mod heartbeat;
mod session;

use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_postgres::types::Type;

pub use self::address::Address;
pub(crate) use self::batch::Owned;
use self::batch::{Batch, Columns, owned, query_for_all};
use self::session::{Patience, Session, lost};
use super::{EachRow, EachRun, Locking, Room, Row, Sql, SqlExt, Value, params};
use crate::Error;
use crate::nodes::Standing;

/// Writers take turns under this advisory lock, as they do in SQLite. Node ids, which are locks too, are positive.
pub(crate) const WRITERS: i64 = -2004053346;
/// What the connections of a node are called, before its id.
const NODE: &str = "wsmb node ";
/// How long the server waits for the next statement of a transaction. A node that freezes while it has the writers' lock
/// must lose that soon, but the time in which a large message is on its way counts too.
const SHORT_PAUSE: &str = "'3s'";
const LONG_PAUSE: &str = "'60s'";
const LARGE: usize = 256 << 10;
const CHANNEL: &str = "wsmb";

/// Tables go from empty to large and back faster than statistics follow, and each statement has its index. The default
/// compression would take longer than all else that is done for a large message.
const SETTINGS: &str = "
    SET search_path = wsmb; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
    SELECT set_config(name, 'lz4', false) FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Postgres {
    address: Address,
    node: Option<i64>,
    patience: Patience,
    session: Option<Session>,
    batch: Batch,
    /// The bytes that may yet be moved before the transaction is allowed long pauses.
    until_large: Option<usize>,
}

impl Postgres {
    /// For a migration or a tool, which may take its time. It connects at first use, and again after a loss.
    pub fn new(address: Address) -> Self {
        Self {
            address,
            node: None,
            patience: Patience::default(),
            session: None,
            batch: Batch::default(),
            until_large: None,
        }
    }

    pub fn of_node(address: Address, node: i64, standing: watch::Receiver<Standing>) -> Self {
        let patience = Patience { time: Some(Duration::from_secs(60)), standing: Some(standing) };
        Self { node: Some(node), patience, ..Self::new(address) }
    }

    /// Runs a script, on a new connection if the last one has ended since it was used.
    fn start(&mut self, script: &str) -> Result<(), Error> {
        if let Some(barred) = self.patience.standing.as_ref().and_then(|standing| standing.borrow().barred.clone()) {
            return Err(barred);
        }
        let began = Instant::now();
        if let Some(mut session) = self.session.take() {
            match session.script(script) {
                Ok(()) => {
                    self.session = Some(session);
                    return Ok(());
                }
                // It was waited for in vain, and so would a new one be.
                Err(error) if began.elapsed() > Duration::from_secs(2) => return Err(certain(error)),
                Err(_) => {}
            }
        }
        // A migration or a tool may wait for as long as it takes.
        let (name, wait) = self.node.map_or(("wsmb".to_owned(), 0), |node| (format!("{NODE}{node}"), 30));
        let mut session = Session::open(&self.address, &name, self.patience.clone())?;
        let limits = format!("SET lock_timeout = '{wait}s'; SET idle_in_transaction_session_timeout = {LONG_PAUSE}");
        session.script(&format!("{limits}; {SETTINGS}")).map_err(certain)?;
        session.script(script).map_err(certain)?;
        self.session = Some(session);
        Ok(())
    }

    /// A stricter isolation would read from before the lock was granted.
    fn start_under(&mut self, lock: i64) -> Result<(), Error> {
        self.until_large = (lock == WRITERS && self.node.is_some()).then_some(LARGE);
        let pause = if self.until_large.is_some() { SHORT_PAUSE } else { LONG_PAUSE };
        self.start(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = {pause};
             SELECT pg_advisory_xact_lock({lock})"
        ))
    }

    /// Does something that must come after the changes in the batch.
    fn after_batch<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T, Error>) -> Result<T, Error> {
        let session = self.session.as_mut().ok_or_else(lost)?;
        std::mem::take(&mut self.batch).send(session).and_then(|()| work(session)).map_err(certain)
    }
}

/// Only a commit can be in doubt.
fn certain(error: Error) -> Error {
    Error { uncertain: false, ..error }
}

/// A migration, in PostgreSQL's words.
pub(crate) fn dialect(script: &str) -> String {
    script.replace(" ID,", " BIGINT PRIMARY KEY,").replace(" BYTES", " BYTEA").replace("-- PostgreSQL: ", "")
}

pub(crate) fn cell(row: &tokio_postgres::Row, index: usize) -> Result<Value<'_>, Error> {
    Ok(match *row.columns()[index].type_() {
        Type::TEXT | Type::NAME => row.try_get::<_, Option<&str>>(index)?.into(),
        Type::BYTEA => row.try_get::<_, Option<&[u8]>>(index)?.into(),
        Type::BOOL => row.try_get::<_, Option<bool>>(index)?.into(),
        _ => row.try_get::<_, Option<i64>>(index)?.into(),
    })
}

fn read(row: &tokio_postgres::Row, each: EachRow<'_>) -> Result<(), Error> {
    each(&mut Row { cell: &|index| cell(row, index), next: 0 })
}

impl Sql for Postgres {
    fn begin(&mut self) -> Result<(), Error> {
        self.start_under(WRITERS)
    }

    /// The node's own lock makes it wait for a commit that a lost connection has left running.
    fn begin_claiming(&mut self) -> Result<(), Error> {
        self.start_under(self.node.unwrap_or(WRITERS))
    }

    fn begin_reading(&mut self) -> Result<(), Error> {
        self.start("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.after_batch(|session| Ok(session.script("COMMIT")))?
    }

    fn rollback(&mut self) {
        self.batch = Batch::default();
        self.session.take_if(|session| {
            session.abandon();
            session.script("ROLLBACK").is_err()
        });
    }

    fn query(&mut self, statement: &str, params: &[Value<'_>], each: EachRow<'_>) -> Result<(), Error> {
        self.after_batch(|session| session.query(statement, &owned(params)))?.iter().try_for_each(|row| read(row, each))
    }

    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.expect_bytes(params.iter().map(Value::size).sum())?;
        self.after_batch(|session| session.send(statement, owned(params)))
    }

    fn put(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.expect_bytes(params.iter().map(Value::size).sum())?;
        if self.batch.add(statement, params) { self.after_batch(Session::settle) } else { Ok(()) }
    }

    fn query_each(&mut self, statement: &str, runs: &[&[Value<'_>]], each: EachRun<'_>) -> Result<(), Error> {
        let mut columns = Columns::default();
        match runs {
            [] => return Ok(()),
            [params] => return self.query(statement, params, &mut |row| each(0, row)),
            _ => runs.iter().for_each(|params| columns.push(params)),
        }
        let rows = self.after_batch(|session| {
            let whole = query_for_all(statement, session.prepare(statement)?.params());
            session.query(&whole, &columns.0)
        })?;
        rows.iter().try_for_each(|row| read(row, &mut |row| each(row.get::<i64>()? as usize - 1, row)))
    }

    fn expect_bytes(&mut self, bytes: usize) -> Result<(), Error> {
        let Some(left) = self.until_large else { return Ok(()) };
        self.until_large = left.checked_sub(bytes);
        match (self.until_large, &mut self.session) {
            (None, Some(session)) => session
                .script(&format!("SET LOCAL idle_in_transaction_session_timeout = {LONG_PAUSE}"))
                .map_err(certain),
            _ => Ok(()),
        }
    }

    fn locking(&self, locking: Locking) -> &'static str {
        match locking {
            Locking::Wait => " FOR UPDATE",
            Locking::Skip => " FOR UPDATE SKIP LOCKED",
        }
    }

    fn notify(&mut self, payload: &str) -> Result<(), Error> {
        self.execute("SELECT pg_notify(?1, ?2)", params![CHANNEL, payload])
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        // Even IF NOT EXISTS needs the right to create, which a user who was given the schema may lack.
        if self.number("SELECT count(*) FROM pg_namespace WHERE nspname = 'wsmb'", params![])? == Some(0) {
            self.after_batch(|session| session.script("CREATE SCHEMA wsmb"))?;
        }
        self.after_batch(|session| session.script(&dialect(script)))
    }

    fn tables(&mut self) -> Result<Vec<String>, Error> {
        self.all("SELECT tablename FROM pg_tables WHERE schemaname = 'wsmb'", params![], |row| row.get())
    }

    fn connected_nodes(&mut self) -> Result<Vec<i64>, Error> {
        // Within a transaction, the server would go on giving its first answer.
        self.execute("SELECT pg_stat_clear_snapshot()", params![])?;
        let all = "SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database()";
        let names = self.all(all, params![], |row| row.get::<Option<String>>())?;
        Ok(names.iter().filter_map(|name| name.as_ref()?.strip_prefix(NODE)?.parse().ok()).collect())
    }

    /// The server's disk cannot be seen from here. When it is full, commands fail.
    fn room(&mut self) -> Room {
        Room::Messages
    }

    /// Autovacuum does it.
    fn tidy(&mut self) -> Result<bool, Error> {
        Ok(false)
    }
}
