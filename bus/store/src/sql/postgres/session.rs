//! One connection, as a blocking client that sends changes without waiting for each.

use std::collections::{HashMap, VecDeque};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use super::Address;
use super::dial::Messages;
use crate::Error;
use crate::nodes::Standing;

/// Listings make up statements without end, and each that is kept takes memory in the server.
const KEPT_STATEMENTS: usize = 256;
/// So many changes can be on their way before the next waits for them.
const MOST_SENT: usize = 1024;

/// Enough to pass over a few hosts that are down.
const LONGEST_DIAL: Duration = Duration::from_secs(20);

/// When waiting for the server is given up.
#[derive(Clone, Default)]
pub(super) struct Patience {
    pub time: Option<Duration>,
    /// It says when the node's heartbeat has found that the server does not answer.
    pub standing: Option<watch::Receiver<Standing>>,
}

pub(super) struct Session {
    client: Arc<Client>,
    statements: HashMap<String, Statement>,
    /// Changes that have yet to be answered, in their order.
    sent: VecDeque<BoxFuture<'static, Result<u64, tokio_postgres::Error>>>,
    /// The payloads of notifications.
    heard: Vec<String>,
    patience: Patience,
    /// Last, so that it is dropped last.
    wire: Wire,
}

struct Wire {
    /// `None` once the connection has ended, or an answer is overdue.
    messages: Option<Messages>,
    runtime: Runtime,
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's detail can quote a row, so only its message is kept.
        match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(refusal), _) => Self::new(refusal.message()),
            (None, Some(source)) => Self::new(format!("{error}: {source}")),
            (None, None) => Self::new(error),
        }
    }
}

pub(super) fn lost() -> Error {
    Error::new("the connection to the database is lost")
}

impl Patience {
    async fn ends(&mut self) -> Error {
        let (time, standing) = (self.time, self.standing.as_mut());
        let overdue = async {
            let Some(time) = time else { return pending().await };
            tokio::time::sleep(time).await;
            Error::new(format!("the database has not answered for {} s", time.as_secs()))
        };
        let given_up = async {
            let Some(standing) = standing else { return pending().await };
            let barred = standing.wait_for(|standing| standing.barred.is_some()).await;
            barred.ok().and_then(|standing| standing.barred.clone()).unwrap_or_else(lost)
        };
        tokio::select! {
            error = overdue => error,
            error = given_up => error,
        }
    }
}

impl Session {
    pub fn open(address: &Address, name: &str, mut patience: Patience) -> Result<Self, Error> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
        let dialled = runtime.block_on(async {
            tokio::select! {
                biased;
                error = patience.ends() => Err(error),
                dialled = address.dial(name) => dialled,
                () = tokio::time::sleep(LONGEST_DIAL) => Err(Error::new("the database does not answer")),
            }
        });
        let (client, messages) = match dialled {
            Ok((client, messages)) => (Arc::new(client), Some(messages)),
            Err(error) => {
                // Dropping it would wait for a name that is still being looked up.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let (statements, sent, heard) = Default::default();
        Ok(Self { client, statements, sent, heard, patience, wire: Wire { messages, runtime } })
    }

    /// Runs statements that have no parameters. A failure is `uncertain` unless the server refused something before.
    pub fn script(&mut self, script: &str) -> Result<(), Error> {
        let client = self.client.clone();
        self.wait(client.batch_execute(script))
    }

    pub fn prepare(&mut self, statement: &str) -> Result<Statement, Error> {
        if let Some(known) = self.statements.get(statement) {
            return Ok(known.clone());
        }
        if self.statements.len() == KEPT_STATEMENTS {
            self.statements.clear();
        }
        let client = self.client.clone();
        let prepared = self.wait(client.prepare(&statement.replace('?', "$")))?;
        self.statements.insert(statement.to_owned(), prepared.clone());
        Ok(prepared)
    }

    /// Sends a change. If the server refuses it, the next call that waits fails.
    pub fn send<P: ToSql + Send + Sync + 'static>(&mut self, statement: &str, params: Vec<P>) -> Result<(), Error> {
        let (statement, client) = (self.prepare(statement)?, self.client.clone());
        let mut change = async move { client.execute_raw(&statement, params).await }.boxed();
        // The first poll gives it its place. One that fails there is not sent at all, so the server would not know.
        match (&mut change).now_or_never() {
            Some(result) => drop(result?),
            None => self.sent.push_back(change),
        }
        if self.sent.len() < MOST_SENT { Ok(()) } else { self.settle() }
    }

    /// Waits until all that was sent has been answered.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.wait(async { Ok(()) })
    }

    pub fn query<P: ToSql + Sync>(&mut self, statement: &str, params: &[P]) -> Result<Vec<Row>, Error> {
        let (statement, client) = (self.prepare(statement)?, self.client.clone());
        self.wait(async { client.query_raw(&statement, params).await?.try_collect().await })
    }

    /// Forgets the changes whose answers are still to come.
    pub fn abandon(&mut self) {
        self.sent.clear();
    }

    /// The notifications that have come, after waiting up to `time` for the first.
    pub fn listen(&mut self, time: Duration) -> Result<Vec<String>, Error> {
        let Self { wire: Wire { messages, runtime }, heard, .. } = self;
        if heard.is_empty() {
            let next = runtime.block_on(async { tokio::time::timeout(time, hear(messages, heard)).await });
            next.unwrap_or(Ok(()))?;
        }
        Ok(std::mem::take(heard))
    }

    fn wait<T>(&mut self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Error> {
        let Self { wire: Wire { messages, runtime }, sent, heard, patience, .. } = self;
        if messages.is_none() {
            return Err(lost());
        }
        let doubt = |error: Error| Error { uncertain: true, ..error };
        let earlier = async {
            while let Some(change) = sent.pop_front() {
                // The answers to the rest are dropped unread.
                change.await.inspect_err(|_| sent.clear())?;
            }
            Ok::<_, tokio_postgres::Error>(())
        };
        let traffic = async {
            while hear(messages, heard).await.is_ok() {}
            // With the connection gone, each answer comes at once: the server's last words, or that it has closed.
            pending::<Error>().await
        };
        let answered = runtime.block_on(async {
            tokio::select! {
                biased;
                answers = join(earlier, answer) => Ok(answers),
                error = traffic => Err(error),
                error = patience.ends() => Err(error),
            }
        });
        match answered.inspect_err(|_| *messages = None).map_err(doubt)? {
            (Err(refusal), _) if refusal.as_db_error().is_some() => Err(refusal.into()),
            (earlier, answer) => earlier.and(answer).map_err(|error| doubt(error.into())),
        }
    }
}

/// Moves the connection's bytes until the server says something by itself.
async fn hear(messages: &mut Option<Messages>, heard: &mut Vec<String>) -> Result<(), Error> {
    match messages.as_mut().ok_or_else(lost)?.next().await {
        Some(Ok(AsyncMessage::Notification(notification))) => heard.push(notification.payload().to_owned()),
        Some(Ok(_)) => {}
        ended => {
            *messages = None;
            return Err(ended.and_then(Result::err).map_or_else(lost, Error::from));
        }
    }
    Ok(())
}

impl Drop for Wire {
    /// The client is gone by now, so the connection says goodbye. Otherwise the server would log it as broken.
    fn drop(&mut self) {
        if let Some(messages) = &mut self.messages {
            let ended = messages.try_for_each(async |_| Ok(()));
            let _ = self.runtime.block_on(async { tokio::time::timeout(Duration::from_millis(200), ended).await });
        }
    }
}
