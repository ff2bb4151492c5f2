//! Order within a key.
//!
//! The unfinished messages of a key form a lane, and those for one destination a track. Only the head of a track can
//! be sent. The tracks of one route (the copies for a list of destinations) move by themselves, so that a destination
//! that is down holds up no other; a message on another route waits for all that came before it.

use std::collections::BTreeSet;

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, State};

const HEAD: i64 = 0;

struct First {
    id: i64,
    route: i64,
    track: i64,
    place: i64,
}

impl Transaction<'_> {
    /// Gives an unsaved entry its place: its old turn if it has had one, or else the last. Unless that makes it the
    /// head, it is left `Blocked`, and its lane must be advanced once it is saved.
    pub(crate) fn join_lane(&mut self, entry: &mut Entry) -> Result<(), Error> {
        let turn = entry.turn.map_or_else(|| self.new_id(), Ok)?;
        let alone = self.is_lane_empty(entry.lane)?;
        (entry.turn, entry.place) = (Some(turn), Some(if alone { HEAD } else { turn }));
        entry.state = if alone { self.free_state(entry) } else { State::Blocked };
        Ok(())
    }

    pub(crate) fn is_lane_empty(&mut self, lane: Option<i64>) -> Result<bool, Error> {
        let any = "SELECT track FROM messages WHERE lane = ?1 AND place IS NOT NULL ORDER BY track LIMIT 1";
        Ok(self.sql.number(any, params![lane])?.is_none())
    }

    /// The state of a pending message that nothing holds back.
    pub(crate) fn free_state(&self, entry: &Entry) -> State {
        if entry.due > self.now { State::Delayed } else { State::Ready }
    }

    /// Makes a saved entry pending, back in its key's order if it had left it.
    pub(crate) fn requeue(&mut self, entry: &mut Entry) -> Result<(), Error> {
        let to = match entry.place {
            _ if entry.lane.is_none() => self.free_state(entry),
            Some(HEAD) => self.free_state(entry),
            Some(_) => State::Blocked,
            None => {
                let saved = entry.state;
                self.join_lane(entry)?;
                std::mem::replace(&mut entry.state, saved)
            }
        };
        self.shift(entry, to)?;
        self.advance_lanes([&*entry].into_iter().filter(|entry| entry.state == State::Blocked))
    }

    /// Saves an entry in the state `to`, outside its lane, and lets the next one go.
    pub(crate) fn leave(&mut self, entry: &mut Entry, to: State) -> Result<(), Error> {
        let was_in_lane = entry.place.take().is_some();
        self.shift(entry, to)?;
        self.advance_lanes([&*entry].into_iter().filter(|_| was_in_lane))
    }

    pub(crate) fn advance_lanes<'e>(&mut self, entries: impl Iterator<Item = &'e Entry>) -> Result<(), Error> {
        entries
            .filter_map(|entry| entry.lane)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|lane| self.advance(lane))
    }

    fn advance(&mut self, lane: i64) -> Result<(), Error> {
        let mut firsts: Vec<First> = Vec::new();
        while let Some(first) = self.sql.one(
            "SELECT id, route, track, place FROM messages WHERE lane = ?1 AND track > ?2 AND place IS NOT NULL
             ORDER BY track, place LIMIT 1",
            params![lane, firsts.last().map_or(i64::MIN, |last| last.track)],
            |row| Ok(First { id: row.get()?, route: row.get()?, track: row.get()?, place: row.get()? }),
        )? {
            firsts.push(first);
        }
        for first in firsts.iter().filter(|first| first.place != HEAD) {
            if firsts.iter().all(|other| other.route == first.route || other.place > first.place)
                && let Some(mut entry) = self.entry(first.id)?
            {
                entry.place = Some(HEAD);
                let to = self.free_state(&entry);
                self.shift(&mut entry, to)?;
            }
        }
        Ok(())
    }
}
