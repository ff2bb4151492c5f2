//! A database as one end of a copy, all in one transaction.
//!
//! The connection is not a node's: those are made for short transactions, and give up on one that takes long.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use tokio::runtime::Runtime;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::{Client, Row};

use super::rows::{Cell, Table, quote};
use super::{End, IN_USE, Role};
use crate::sql::Value;
use crate::sql::postgres::{WRITERS, cell, dialect};
use crate::{Address, Error};

const SETTINGS: &str = "
    SELECT set_config(name, '0', false) FROM pg_settings
        WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout');
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET search_path = wsmb; SET tcp_keepalives_idle = 10";
const NODES: &str = "pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'wsmb%'";
/// The server takes a moment to notice that a bus has gone.
const LINGERING: Duration = Duration::from_secs(2);

pub(super) struct Database {
    client: Client,
    runtime: Runtime,
}

impl Database {
    pub fn open(url: &str, role: Role) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
        let (client, messages) = runtime.block_on(Address::new(url)?.dial("store command of wsmb"))?;
        runtime.spawn(messages.try_for_each(async |_| Ok(())));
        let mut database = Self { client, runtime };
        database.run(SETTINGS)?;
        // Each statement sees the latest state, so the check would notice a change that was made by hand meanwhile.
        let access = if role == Role::Source { "READ ONLY" } else { "" };
        database.run(&format!("BEGIN ISOLATION LEVEL READ COMMITTED {access}"))?;
        // A bus that starts from now on waits for this lock.
        let (lock, start) = (format!("SELECT pg_try_advisory_xact_lock({WRITERS})"), Instant::now());
        while database.has_nodes()? || database.number(&lock)? != Some(1) {
            if start.elapsed() > LINGERING {
                return Err(Error::new(IN_USE));
            }
            std::thread::sleep(LINGERING / 40);
        }
        Ok(database)
    }

    fn rows(&self, statement: &str) -> Result<Vec<Row>, Error> {
        Ok(self.runtime.block_on(self.client.query(statement, &[]))?)
    }

    fn has_nodes(&mut self) -> Result<bool, Error> {
        self.run("SELECT pg_stat_clear_snapshot()")?;
        Ok(self.number(&format!("SELECT count(*) FROM {NODES}"))? != Some(0))
    }
}

impl End for Database {
    fn tables(&mut self) -> Result<Vec<String>, Error> {
        let own = "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
                   WHERE nspname = 'wsmb' AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY pg_class.oid";
        self.rows(own)?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    fn columns(&mut self, table: &str) -> Result<Vec<String>, Error> {
        let all = self.runtime.block_on(self.client.prepare(&format!("SELECT * FROM {}", quote(table))))?;
        Ok(all.columns().iter().map(|column| column.name().to_owned()).collect())
    }

    fn number(&mut self, statement: &str) -> Result<Option<i64>, Error> {
        match self.rows(statement)?.first().map(|row| cell(row, 0)).transpose()? {
            Some(Value::Int(number)) => Ok(Some(number)),
            _ => Ok(None),
        }
    }

    fn run(&mut self, statement: &str) -> Result<(), Error> {
        Ok(self.runtime.block_on(self.client.batch_execute(statement))?)
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        self.run(&dialect(script))
    }

    fn read(&mut self, table: &Table, each: &mut dyn FnMut(Vec<Cell>) -> Result<(), Error>) -> Result<(), Error> {
        self.runtime.block_on(async {
            let mut rows = pin!(self.client.query_raw(&table.select(), [0_i64; 0]).await?);
            while let Some(row) = rows.try_next().await? {
                each((0..row.len()).map(|index| cell(&row, index).map(Cell::exactly)).collect::<Result<_, _>>()?)?;
            }
            Ok(())
        })
    }

    fn write(&mut self, table: &Table, rows: &mut dyn Iterator<Item = Vec<Cell>>) -> Result<(), Error> {
        self.runtime.block_on(async {
            let all = self.client.prepare(&table.select()).await?;
            let kinds: Vec<_> = all.columns().iter().map(|column| column.type_().clone()).collect();
            let copy = format!("COPY {} ({}) FROM STDIN BINARY", table.quoted(), table.list());
            let mut writer = pin!(BinaryCopyInWriter::new(self.client.copy_in(&copy).await?, &kinds));
            for row in rows {
                writer.as_mut().write_raw(row.into_iter().map(Cell::without_nul)).await?;
            }
            Ok(writer.finish().await.map(drop)?)
        })
    }

    fn clear(&mut self) -> Result<(), Error> {
        // Even IF NOT EXISTS needs the right to create, which a user who was given the schema may lack.
        if self.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'wsmb'")?.is_empty() {
            self.run("CREATE SCHEMA wsmb")?;
        }
        self.tables()?.iter().rev().try_for_each(|table| self.run(&format!("DROP TABLE {}", quote(table))))
    }

    fn ensure_unused(&mut self) -> Result<(), Error> {
        if self.has_nodes()? { Err(Error::new(IN_USE)) } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.run("COMMIT").map_err(|error| Error { uncertain: true, ..error })
    }
}
