//! The handle to a store, and the threads behind it: one that commits commands in groups, and a few that read.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::sql::Sql;
use crate::sql::postgres::Postgres;
use crate::sql::sqlite::{self, Sqlite};
use crate::transaction::Transaction;
use crate::{Error, OpenError, Time, schema};

const LARGEST_GROUP: usize = 512;
pub(crate) const READERS: usize = 3;
/// After this long without a change, free space is given back and the log is emptied.
const QUIET: Duration = Duration::from_millis(500);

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
}

/// Runs in a transaction, or is told why there is none. It gives what to do once the commit is known.
type Command = Box<dyn FnOnce(Result<&mut Transaction<'_>, &Error>) -> Result<Answer, (Error, Answer)> + Send>;
type Answer = Box<dyn FnOnce(Result<(), &Error>)>;
type Query = Box<dyn FnOnce(Result<&mut dyn Sql, Error>) + Send>;

pub struct Store {
    /// `None` tells a thread to stop.
    commands: Sender<Option<Command>>,
    queries: Sender<Option<Query>>,
    threads: Mutex<Option<Threads>>,
    clock: Clock,
    is_shared: bool,
}

struct Threads {
    readers: Vec<JoinHandle<()>>,
    writer: JoinHandle<()>,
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

    /// `node` is given for the connection that writes.
    pub(crate) fn connect(&self, node: Option<i64>) -> Result<Box<dyn Sql>, Error> {
        Ok(match self {
            Self::Folder(folder) => Box::new(Sqlite::connect(folder, node.is_some())?),
            Self::Postgres(url) => Box::new(Postgres::new(url, node)?),
        })
    }
}

impl Store {
    /// Opens the store, making or migrating it as needed. It blocks.
    pub fn open(location: &Location, clock: Clock) -> Result<Self, OpenError> {
        let lock = match location {
            Location::Folder(folder) => Some(sqlite::hold(folder, schema::MIGRATIONS.len())?),
            Location::Postgres(_) => None,
        };
        let ((commands, inbox), (opened, outcome)) = (channel(), channel());
        let (place, time, node) = (location.clone(), clock.clone(), fastrand::i64(1..));
        let writer = spawn("store-writer", move || {
            let sql = place.connect(Some(node)).map_err(OpenError::from);
            match sql.and_then(|mut sql| schema::migrate(&mut *sql, &schema::MIGRATIONS).map(|()| sql)) {
                Ok(mut sql) => {
                    let _ = opened.send(Ok(()));
                    write(&mut *sql, &inbox, node, &time);
                }
                Err(error) => drop(opened.send(Err(error))),
            }
        })?;
        outcome.recv().map_err(Error::new)??;

        let (queries, inbox) = channel();
        let inbox = Arc::new(Mutex::new(inbox));
        let readers = (0..READERS).map(|_| {
            let (location, inbox) = (location.clone(), inbox.clone());
            spawn("store-reader", move || read(&location, &inbox))
        });
        let readers = readers.collect::<Result<_, _>>()?;
        let (is_shared, threads) = (lock.is_none(), Mutex::new(Some(Threads { readers, writer, _lock: lock })));
        Ok(Self { commands, queries, threads, clock, is_shared })
    }

    /// Finishes the commands in hand, and lets go of the store. It blocks.
    pub fn close(&self) {
        let Some(Threads { readers, writer, _lock }) =
            self.threads.lock().unwrap_or_else(PoisonError::into_inner).take()
        else {
            return;
        };
        readers.iter().for_each(|_| drop(self.queries.send(None)));
        readers.into_iter().for_each(|reader| drop(reader.join()));
        // The writer closes last, since the last connection is the one that empties SQLite's log.
        drop(self.commands.send(None));
        drop(writer.join());
    }

    /// Whether other nodes can change it.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// An error undoes the whole group, so a command that refuses something must decide that before it writes.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = oneshot::channel();
        let command: Command = Box::new(move |transaction| {
            let value = transaction.map_err(Error::clone).and_then(|transaction| guarded(|| command(transaction)));
            let error = value.as_ref().err().cloned();
            let answer: Answer = Box::new(move |commit| drop(sender.send(commit.map_err(Error::clone).and(value))));
            match error {
                Some(error) => Err((error, answer)),
                None => Ok(answer),
            }
        });
        self.commands.send(Some(command)).map_err(|_| stopped())?;
        result.await.map_err(|_| Error { uncertain: true, ..stopped() })?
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

fn stopped() -> Error {
    Error::new("the store has stopped")
}

/// Makes an error of a panic. The transaction is then undone like any other that fails, and the thread lives on.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::new("the store met a bug in wsmb")))
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    std::thread::Builder::new().name(name.to_owned()).spawn(work).map_err(Error::new)
}

fn write(sql: &mut dyn Sql, inbox: &Receiver<Option<Command>>, node: i64, clock: &Clock) {
    let mut last_change = std::time::Instant::now();
    let (mut untidy, mut failing, mut open) = (true, false, true);
    while open {
        match inbox.recv_timeout(QUIET) {
            Ok(Some(first)) => {
                // Whatever arrives while one group is being synced forms the next.
                let group = std::iter::once(first)
                    .chain(inbox.try_iter().map_while(|next| {
                        next.or_else(|| {
                            open = false;
                            None
                        })
                    }))
                    .take(LARGEST_GROUP);
                match commit(sql, group, node, clock()) {
                    Ok(false) => {}
                    Ok(true) => {
                        (last_change, untidy) = (std::time::Instant::now(), true);
                        if std::mem::take(&mut failing) {
                            tracing::info!("the store works again");
                        }
                    }
                    Err(error) if !std::mem::replace(&mut failing, true) => {
                        tracing::error!(%error, "the store cannot be written")
                    }
                    Err(_) => {}
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
        }
        if untidy && last_change.elapsed() >= QUIET {
            untidy = sql.tidy().unwrap_or(true);
            last_change = std::time::Instant::now();
        }
    }
}

/// Runs commands in one transaction, and answers them once it is on disk. Tells whether anything changed.
fn commit(sql: &mut dyn Sql, mut group: impl Iterator<Item = Command>, node: i64, now: Time) -> Result<bool, Error> {
    let mut answers = Vec::new();
    let result = sql.begin().and_then(|()| {
        let mut transaction = Transaction::new(sql, node, now);
        for command in group.by_ref() {
            let (error, answer) = command(Ok(&mut transaction))
                .map_or_else(|(error, answer)| (Some(error), answer), |answer| (None, answer));
            answers.push(answer);
            error.map_or(Ok(()), Err)?;
        }
        transaction.commit()
    });
    if let Err(error) = &result {
        sql.rollback();
        if answers.is_empty() {
            answers.extend(group.map(|command| command(Err(error)).unwrap_or_else(|(_, answer)| answer)));
        }
    }
    answers.into_iter().for_each(|answer| answer(result.as_ref().map(drop)));
    result
}

fn read(location: &Location, inbox: &Mutex<Receiver<Option<Query>>>) {
    let mut connection = None;
    let next = || inbox.lock().unwrap_or_else(PoisonError::into_inner).recv();
    while let Ok(Some(query)) = next() {
        let sql = connection.take().map_or_else(|| location.connect(None), Ok);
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
