//! The subscriptions that are made at run time.

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Error, News, QueueName, State, Store, Time};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subscription {
    pub id: i64,
    pub topic: String,
    /// The lowest number, from 1, that no other subscription to the topic had when it was made.
    pub slot: i64,
    /// The end of its lease.
    pub until: Time,
    pub terms: String,
}

impl Subscription {
    pub fn queue(&self) -> QueueName {
        let destination = format!("#{}", self.slot).into();
        QueueName { service: self.topic.as_str().into(), operation: "".into(), destination }
    }
}

impl Store {
    /// `None` if the topic has `most` subscriptions already whose lease is running.
    pub async fn subscribe(
        &self,
        topic: String,
        terms: String,
        until: Time,
        most: usize,
    ) -> Result<Option<Subscription>, Error> {
        self.write(move |transaction| {
            let taken = "SELECT slot, until > ?2 FROM subscriptions WHERE topic = ?1 ORDER BY slot";
            let taken: Vec<(i64, bool)> =
                transaction.sql.all(taken, params![&topic, transaction.now], |row| Ok((row.get()?, row.get()?)))?;
            // Those that have ended keep their slots for a while, and so are bounded too.
            if taken.iter().filter(|(_, runs)| *runs).count() >= most || taken.len() >= most.saturating_mul(10) {
                return Ok(None);
            }
            let slot = 1 + taken.iter().zip(1..).take_while(|((slot, _), wanted)| slot == wanted).count() as i64;
            let id = transaction.new_id()?;
            transaction.execute(
                "INSERT INTO subscriptions VALUES (?1, ?2, ?3, ?4, ?5)",
                params![id, &topic, slot, until, &terms],
            )?;
            transaction.note_subscription_change()?;
            Ok(Some(Subscription { id, topic, slot, until, terms }))
        })
        .await
    }

    /// Moves the end of a lease that is still running, and tells whether it was.
    pub async fn lease(&self, subscription: i64, until: Time) -> Result<bool, Error> {
        self.write(move |transaction| {
            let running = "SELECT id FROM subscriptions WHERE id = ?1 AND until > ?2";
            let runs = transaction.sql.number(running, params![subscription, transaction.now])?.is_some();
            if runs {
                transaction
                    .execute("UPDATE subscriptions SET until = ?2 WHERE id = ?1", params![subscription, until])?;
                transaction.note_subscription_change()?;
            }
            Ok(runs)
        })
        .await
    }

    /// A number that changes whenever a subscription is made, renewed, ended early or removed.
    pub async fn subscription_changes(&self) -> Result<i64, Error> {
        self.read(|sql| Ok(sql.number("SELECT subscription_changes FROM wsmb", params![])?.unwrap_or(0))).await
    }

    /// Those whose lease is over are among them, until they are cleared away.
    pub async fn subscriptions(&self) -> Result<Vec<Subscription>, Error> {
        self.read(|sql| {
            sql.all("SELECT id, topic, slot, until, terms FROM subscriptions ORDER BY id", params![], |row| {
                Ok(Subscription {
                    id: row.get()?,
                    topic: row.get()?,
                    slot: row.get()?,
                    until: row.get()?,
                    terms: row.get()?,
                })
            })
        })
        .await
    }

    /// Drops the messages of subscriptions whose lease is over, and removes those that have none left and ended
    /// `grace` milliseconds ago. Gives how many of the two, which is at most `most`.
    pub async fn clear_away(&self, grace: i64, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let ended = "SELECT id, until, (SELECT id FROM queues WHERE service = topic AND operation = ''
                                AND destination = '#' || slot
                                AND EXISTS (SELECT 1 FROM depths WHERE queue = queues.id AND messages > 0))
                         FROM subscriptions WHERE until <= ?1 ORDER BY until";
            let ended: Vec<(i64, Time, Option<i64>)> =
                transaction.sql.all(ended, params![transaction.now], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
            let mut done = 0;
            for (id, until, backlog) in ended {
                match backlog {
                    _ if done == most => break,
                    Some(queue) => done += transaction.drop_backlog(queue, most - done)?,
                    None if until + grace < transaction.now => {
                        transaction.execute("DELETE FROM subscriptions WHERE id = ?1", params![id])?;
                        transaction.note_subscription_change()?;
                        done += 1;
                    }
                    None => {}
                }
            }
            Ok(done)
        })
        .await
    }
}

impl Transaction<'_> {
    fn note_subscription_change(&mut self) -> Result<(), Error> {
        self.tell(News::Subscriptions);
        self.execute("UPDATE wsmb SET subscription_changes = subscription_changes + 1", params![])
    }

    fn drop_backlog(&mut self, queue: i64, most: usize) -> Result<usize, Error> {
        let mut dropped = 0;
        // The last go first, so that no other becomes the head of the lane just to be dropped.
        for state in [State::Blocked, State::Ready, State::Delayed, State::Dead, State::Expired, State::InDoubt] {
            let left = "queue = ?1 AND state = ?2 AND state + 0 < 9 ORDER BY id + 0 DESC LIMIT ?3";
            for mut entry in self.entries(left, params![queue, state, (most - dropped) as i64])? {
                (entry.error, entry.cause) = (Some("unsubscribed".into()), Some("its subscription has ended".into()));
                self.leave(&mut entry, State::Dropped)?;
                dropped += 1;
            }
        }
        Ok(dropped)
    }
}
