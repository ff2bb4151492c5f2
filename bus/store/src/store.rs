//! The handle to a store, and the threads behind it: one that commits commands in groups, and a few that read.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::oneshot;
use wsmb_pipeline::lock;

use crate::foresight::Need;
use crate::nodes::Presence;
use crate::sql::Sql;
use crate::sql::postgres::heartbeat::Heartbeat;
use crate::sql::postgres::{Address, Postgres};
use crate::sql::sqlite::{self, Sqlite};
use crate::transaction::Transaction;
use crate::writer::{Answer, Command, Run, Writer};
use crate::{Error, OpenError, Time, schema};

pub(crate) const READERS: usize = 3;
/// A command that has not had its turn on a shared store by then is withdrawn. A frozen node is taken over sooner.
const LONGEST_WAIT: Duration = Duration::from_secs(8);

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    Postgres(String),
}

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

/// Lends the bus's store to a part that does not own it.
pub trait Lender: Send + Sync {
    /// `None` until it is open.
    fn store(&self) -> Option<&Store>;

    /// Likewise, if other nodes can change it.
    fn shared(&self) -> Option<&Store> {
        self.store().filter(|store| store.is_shared())
    }
}

type Query = Box<dyn FnOnce(Result<&mut dyn Sql, Error>) + Send>;
type Connect = Arc<dyn Fn() -> Result<Box<dyn Sql>, Error> + Send + Sync>;

pub struct Store {
    /// `None` tells a thread to stop.
    commands: Sender<Option<Command>>,
    /// On a shared store, claims have a thread of their own.
    claims: Option<Sender<Option<Command>>>,
    queries: Sender<Option<Query>>,
    threads: Mutex<Threads>,
    clock: Clock,
    pub(crate) presence: Arc<Presence>,
}

#[derive(Default)]
struct Threads {
    readers: Vec<JoinHandle<()>>,
    writers: Vec<JoinHandle<()>>,
    heartbeat: Option<JoinHandle<()>>,
    _lock: Option<File>,
}

impl Location {
    /// Whether there may be something stored here.
    pub fn exists(&self) -> bool {
        match self {
            Self::Folder(folder) => Path::exists(&folder.join(sqlite::FILE)),
            Self::Postgres(_) => true,
        }
    }

    /// A connection that is no node's.
    pub(crate) fn connect(&self, writes: bool) -> Result<Box<dyn Sql>, Error> {
        Ok(match self {
            Self::Folder(folder) => Box::new(Sqlite::connect(folder, writes)?),
            Self::Postgres(url) => Box::new(Postgres::new(Address::new(url)?)),
        })
    }
}

impl Store {
    /// Opens the store, making or migrating it as needed. It blocks.
    pub fn open(location: &Location, clock: Clock) -> Result<Self, OpenError> {
        // PostgreSQL's client cannot block on a thread that runs tasks.
        let opened = std::thread::scope(|scope| scope.spawn(|| Self::start(location, clock)).join());
        opened.unwrap_or_else(|_| Err(bug().into()))
    }

    fn start(location: &Location, clock: Clock) -> Result<Self, OpenError> {
        let mut threads = Threads::default();
        if let Location::Folder(folder) = location {
            threads._lock = Some(sqlite::hold(folder, schema::MIGRATIONS.len())?);
        }
        let mut sql = location.connect(true)?;
        schema::migrate(&mut *sql, &schema::MIGRATIONS)?;

        let (presence, place) = (Arc::new(Presence::new(clock())), location.clone());
        let mut writer = |sql, claims| {
            let (commands, inbox) = channel();
            let writer = Writer { sql, claims, inbox, presence: presence.clone(), clock: clock.clone() };
            threads.writers.push(spawn("store-writer", move || writer.run())?);
            Ok::<_, Error>(commands)
        };
        let (connect, commands, claims): (Connect, _, _) = match location {
            Location::Folder(_) => (Arc::new(move || place.connect(false)), writer(sql, false)?, None),
            Location::Postgres(url) => {
                let (address, id, standing) = (Address::new(url)?, presence.id, presence.standing.subscribe());
                let heartbeat = Heartbeat::join(address.clone(), presence.clone())?;
                let connect: Connect =
                    Arc::new(move || Ok(Box::new(Postgres::of_node(address.clone(), id, standing.clone()))));
                let (commands, claims) = (writer(connect()?, false)?, writer(connect()?, true)?);
                threads.heartbeat = Some(spawn("store-heartbeat", move || heartbeat.run())?);
                (connect, commands, Some(claims))
            }
        };
        let (queries, inbox) = channel();
        let inbox = Arc::new(Mutex::new(inbox));
        for _ in 0..READERS {
            let (connect, inbox) = (connect.clone(), inbox.clone());
            threads.readers.push(spawn("store-reader", move || read(&connect, &inbox))?);
        }
        Ok(Self { commands, claims, queries, threads: threads.into(), clock, presence })
    }

    /// Finishes the commands in hand, and lets go of the store. It blocks.
    pub fn close(&self) {
        let Threads { readers, writers, heartbeat, _lock } = std::mem::take(&mut *lock(&self.threads));
        readers.iter().for_each(|_| drop(self.queries.send(None)));
        readers.into_iter().for_each(|reader| drop(reader.join()));
        // The writer closes after them, since the last connection is the one that empties SQLite's log.
        self.claims.iter().chain([&self.commands]).for_each(|writer| drop(writer.send(None)));
        writers.into_iter().for_each(|writer| drop(writer.join()));
        self.presence.leave();
        heartbeat.into_iter().for_each(|heartbeat| drop(heartbeat.join()));
    }

    /// Whether other nodes can change it.
    pub fn is_shared(&self) -> bool {
        self.claims.is_some()
    }

    /// Returns once every command that was in doubt has ended one way or the other, so that a query can tell which.
    pub async fn barrier(&self) -> Result<(), Error> {
        self.write(|_| Ok(())).await
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// An error undoes the whole group, so a command that refuses something must decide that before it writes.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.write_needing(Vec::new(), command).await
    }

    pub(crate) async fn write_needing<T: Send + 'static>(
        &self,
        needs: Vec<Need>,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.submit(&self.commands, needs, command).await
    }

    /// For a command that may run beside other writers; see [`Sql::begin_claiming`].
    pub(crate) async fn write_claim<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.submit(self.claims.as_ref().unwrap_or(&self.commands), Vec::new(), command).await
    }

    async fn submit<T: Send + 'static>(
        &self,
        writer: &Sender<Option<Command>>,
        needs: Vec<Need>,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let ((sender, mut result), waiting) = (oneshot::channel(), Arc::new(Mutex::new(Some(command))));
        let take = |waiting: &Mutex<Option<_>>| lock(waiting).take();
        let own = waiting.clone();
        let run: Run = Box::new(move |transaction| {
            let Some(command) = take(&waiting) else { return Ok(Box::new(|_| ())) };
            let value = transaction.map_err(Error::clone).and_then(|transaction| guarded(|| command(transaction)));
            let error = value.as_ref().err().cloned();
            let answer: Answer = Box::new(move |commit| drop(sender.send(commit.map_err(Error::clone).and(value))));
            match error {
                Some(error) => Err((error, answer)),
                None => Ok(answer),
            }
        });
        writer.send(Some(Command { needs, run })).map_err(|_| stopped())?;
        let gone = |_| Error { uncertain: true, ..stopped() };
        if self.is_shared() {
            match tokio::time::timeout(LONGEST_WAIT, &mut result).await {
                Ok(answer) => return answer.map_err(gone)?,
                Err(_) if take(&own).is_some() => return Err(Error::new("the database is not completing commits")),
                Err(_) => {}
            }
        }
        result.await.map_err(gone)?
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut dyn Sql) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = oneshot::channel();
        let query: Query = Box::new(move |sql| drop(sender.send(sql.and_then(|sql| guarded(|| query(sql))))));
        self.queries.send(Some(query)).map_err(|_| stopped())?;
        result.await.map_err(|_| stopped())?
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}

fn bug() -> Error {
    Error::new("the store met a bug in wsmb")
}

fn stopped() -> Error {
    Error::new("the store has stopped")
}

/// Makes an error of a panic. The transaction is then undone like any other that fails, and the thread lives on.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(bug()))
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    std::thread::Builder::new().name(name.to_owned()).spawn(work).map_err(Error::new)
}

fn read(connect: &Connect, inbox: &Mutex<Receiver<Option<Query>>>) {
    let mut connection = None;
    let next = || lock(inbox).recv();
    while let Ok(Some(query)) = next() {
        let sql = connection.take().map_or_else(|| connect(), Ok);
        match sql.and_then(|mut sql| sql.begin_reading().map(|()| sql)) {
            Ok(mut sql) => {
                query(Ok(&mut *sql));
                sql.rollback();
                connection = Some(sql);
            }
            Err(error) => query(Err(error)),
        }
    }
}
