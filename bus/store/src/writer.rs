//! A thread that commits commands in groups.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::foresight::Need;
use crate::nodes::Presence;
use crate::sql::Sql;
use crate::transaction::Transaction;
use crate::{Clock, Error};

const LARGEST_GROUP: usize = 512;
/// After this long without a change, free space is given back and the log is emptied.
const QUIET: Duration = Duration::from_millis(500);

pub(crate) struct Command {
    pub needs: Vec<Need>,
    /// Runs in a transaction, or is told why there is none. It gives what to do once the commit is known.
    pub run: Run,
}

pub(crate) type Run = Box<dyn FnOnce(Result<&mut Transaction<'_>, &Error>) -> Result<Answer, (Error, Answer)> + Send>;
pub(crate) type Answer = Box<dyn FnOnce(Result<(), &Error>)>;

pub(crate) struct Writer {
    pub sql: Box<dyn Sql>,
    /// Its commands are claims, which need not wait for other writers.
    pub claims: bool,
    /// `None` tells it to stop.
    pub inbox: Receiver<Option<Command>>,
    pub presence: Arc<Presence>,
    pub clock: Clock,
}

impl Writer {
    pub fn run(mut self) {
        let mut last_change = Instant::now();
        let (mut untidy, mut failing, mut open) = (true, false, true);
        while open {
            match self.inbox.recv_timeout(QUIET) {
                Ok(Some(first)) => match self.commit(first, &mut open) {
                    Ok(false) => {}
                    Ok(true) => {
                        (last_change, untidy) = (Instant::now(), true);
                        if std::mem::take(&mut failing) {
                            tracing::info!("the store works again");
                        }
                    }
                    Err(error) if !std::mem::replace(&mut failing, true) => {
                        tracing::error!(%error, "the store cannot be written")
                    }
                    Err(_) => {}
                },
                Err(RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
            }
            if untidy && last_change.elapsed() >= QUIET {
                untidy = self.sql.tidy().unwrap_or(true);
                last_change = Instant::now();
            }
        }
    }

    /// Runs `first` and whatever arrives meanwhile in one transaction, and answers them once it is on disk. Tells
    /// whether anything changed.
    fn commit(&mut self, first: Command, open: &mut bool) -> Result<bool, Error> {
        let Self { sql, claims, inbox, presence, clock } = self;
        let (mut first, mut room) = (Some(first), LARGEST_GROUP);
        let mut arrived = || {
            let mut commands = Vec::from_iter(first.take());
            while *open
                && commands.len() < room
                && let Ok(next) = inbox.try_recv()
            {
                *open = next.is_some();
                commands.extend(next);
            }
            room -= commands.len();
            commands
        };
        let begun = if *claims { sql.begin_claiming() } else { sql.begin() };
        let (mut waiting, mut answers) = (arrived().into_iter(), Vec::new());
        let result = begun.and_then(|()| {
            let mut transaction = Transaction::new(&mut **sql, presence.id, clock());
            while waiting.len() > 0 {
                transaction.foresee(waiting.as_slice().iter().flat_map(|command| &command.needs))?;
                for command in waiting.by_ref() {
                    let (error, answer) = (command.run)(Ok(&mut transaction))
                        .map_or_else(|(error, answer)| (Some(error), answer), |answer| (None, answer));
                    answers.push(answer);
                    error.map_or(Ok(()), Err)?;
                }
                waiting = arrived().into_iter();
            }
            transaction.commit(presence.has_company())
        });
        if let Err(error) = &result {
            sql.rollback();
            answers.extend(waiting.map(|command| (command.run)(Err(error)).unwrap_or_else(|(_, answer)| answer)));
        }
        answers.into_iter().for_each(|answer| answer(result.as_ref().map(drop)));
        result
    }
}
