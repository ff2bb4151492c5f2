//! A store in PostgreSQL, in the schema `wsmb`, which several nodes can share.

use std::collections::HashMap;
use std::time::Duration;

use bytes::BytesMut;
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Statement};

use super::{EachRow, Room, Row, Sql, SqlExt, Value, params};
use crate::Error;

/// Writers take turns under this advisory lock, as they do in SQLite, so that a command sees no change but its own.
/// Node ids, which are locks too, are positive. A stricter isolation would read from before the lock was granted.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(-2004053346)";

/// Tables go from empty to large and back faster than statistics follow, and each statement has its index. A node that
/// freezes or vanishes must give up its locks, since every other writer waits for them.
const SETTINGS: &str = "
    SET search_path = wsmb; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
    SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Listings make up statements without end, and each that is kept takes memory in the server.
const KEPT_STATEMENTS: usize = 128;

pub(crate) struct Postgres {
    config: Config,
    /// For the connection that writes: the node whose life it stands for.
    node: Option<i64>,
    session: Option<Session>,
}

struct Session {
    client: Client,
    statements: HashMap<String, Statement>,
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        // The server's detail can quote a row, so only its message is kept.
        match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(refusal), _) => Self::new(refusal.message()),
            (None, Some(source)) => Self::new(format!("{error}: {source}")),
            (None, None) => Self::new(error),
        }
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match *self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *kind == Type::INT4 => i32::try_from(number)?.to_sql(kind, out),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.replace('\0', "\u{FFFD}").to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl Postgres {
    /// Connects at first use, and again after the connection is lost.
    pub fn new(url: &str, node: Option<i64>) -> Result<Self, Error> {
        let mut config: Config = url.parse()?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        config
            .application_name("wsmb")
            .keepalives_idle(Duration::from_secs(10))
            .tcp_user_timeout(Duration::from_secs(30));
        Ok(Self { config, node, session: None })
    }

    /// Starts a transaction, on a new connection if the last one has ended since it was used.
    fn start(&mut self, statement: &str) -> Result<(), Error> {
        if self.session.as_mut().is_some_and(|session| session.client.batch_execute(statement).is_ok()) {
            return Ok(());
        }
        self.session = None;
        let mut client = self.config.connect(NoTls)?;
        client.batch_execute(SETTINGS)?;
        if let Some(node) = self.node {
            client.execute("SELECT pg_advisory_lock_shared($1)", &[&node])?;
        }
        client.batch_execute(statement)?;
        self.session = Some(Session { client, statements: HashMap::new() });
        Ok(())
    }

    fn session(&mut self) -> Result<&mut Session, Error> {
        self.session.as_mut().ok_or_else(|| Error::new("the connection to the database is lost"))
    }
}

impl Drop for Postgres {
    /// The server lets go of a closed connection's locks only some time later, and until then the node seems alive.
    fn drop(&mut self) {
        if let (Some(session), Some(_)) = (&mut self.session, self.node) {
            let _ = session.client.batch_execute("SELECT pg_advisory_unlock_all()");
        }
    }
}

impl Sql for Postgres {
    fn begin(&mut self) -> Result<(), Error> {
        self.start(BEGIN)
    }

    fn begin_reading(&mut self) -> Result<(), Error> {
        self.start("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.session()?.client.batch_execute("COMMIT").map_err(|error| Error { uncertain: true, ..error.into() })
    }

    fn rollback(&mut self) {
        self.session.take_if(|session| session.client.batch_execute("ROLLBACK").is_err());
    }

    fn query(&mut self, statement: &str, params: &[Value<'_>], each: EachRow<'_>) -> Result<(), Error> {
        let Session { client, statements } = self.session()?;
        if !statements.contains_key(statement) {
            if statements.len() == KEPT_STATEMENTS {
                statements.clear();
            }
            statements.insert(statement.to_owned(), client.prepare(&statement.replace('?', "$"))?);
        }
        let params: Vec<&(dyn ToSql + Sync)> = params.iter().map(|value| value as _).collect();
        for row in client.query(&statements[statement], &params)? {
            let cell = |index: usize| {
                Ok(match *row.columns()[index].type_() {
                    Type::TEXT | Type::NAME => row.try_get::<_, Option<&str>>(index)?.into(),
                    Type::BYTEA => row.try_get::<_, Option<&[u8]>>(index)?.into(),
                    Type::BOOL => row.try_get::<_, Option<bool>>(index)?.into(),
                    _ => row.try_get::<_, Option<i64>>(index)?.into(),
                })
            };
            each(&mut Row { cell: &cell, next: 0 })?;
        }
        Ok(())
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        // Even IF NOT EXISTS needs the right to create, which a user who was given the schema may lack.
        if self.number("SELECT count(*) FROM pg_namespace WHERE nspname = 'wsmb'", params![])? == Some(0) {
            self.session()?.client.batch_execute("CREATE SCHEMA wsmb")?;
        }
        Ok(self
            .session()?
            .client
            .batch_execute(&script.replace(" ID,", " BIGINT PRIMARY KEY,").replace(" BYTES", " BYTEA"))?)
    }

    fn tables(&mut self) -> Result<Vec<String>, Error> {
        self.all("SELECT tablename FROM pg_tables WHERE schemaname = 'wsmb'", params![], |row| row.get())
    }

    fn is_alive(&mut self, node: i64) -> Result<bool, Error> {
        Ok(self.one("SELECT pg_try_advisory_xact_lock(?1)", params![node], |row| row.get())? == Some(false))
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
