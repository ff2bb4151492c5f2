//! Order within a key.
//!
//! The unfinished messages of a key form a lane, and those for one destination a track. Only the head of a track can
//! be sent. The tracks of one route (the copies for a list of destinations) move by themselves, so that a destination
//! that is down holds up no other; a message on another route waits for all that came before it.

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, State};

const HEAD: i64 = 0;

pub(crate) const ANY_IN_LANE: &str =
    "SELECT track FROM messages WHERE lane = ?1 AND place IS NOT NULL ORDER BY track LIMIT 1";

struct First {
    id: i64,
    route: i64,
    track: i64,
    place: i64,
}

impl Transaction<'_> {
    /// Gives an unsaved entry its place: its old turn if it has had one, or else the last. Unless that makes it the
    /// head, it is left `Blocked`, and its lane is advanced before the commit.
    pub(crate) fn join_lane(&mut self, entry: &mut Entry) -> Result<(), Error> {
        let turn = entry.turn.map_or_else(|| self.new_id(), Ok)?;
        let alone = self.is_lane_empty(entry.lane)?;
        (entry.turn, entry.place) = (Some(turn), Some(if alone { HEAD } else { turn }));
        entry.state = if alone { self.free_state(entry) } else { State::Blocked };
        self.stirred_lanes.extend(entry.lane.filter(|_| !alone));
        Ok(())
    }

    pub(crate) fn is_lane_empty(&mut self, lane: Option<i64>) -> Result<bool, Error> {
        match lane.and_then(|lane| self.foreseen.lanes.get(&lane)) {
            Some(is_empty) => Ok(*is_empty),
            None => Ok(self.sql.number(ANY_IN_LANE, params![lane])?.is_none()),
        }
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
        self.stirred_lanes.extend(entry.lane.filter(|_| to == State::Blocked));
        self.shift(entry, to)
    }

    /// Saves an entry in the state `to`, outside its lane, and lets the next one go.
    pub(crate) fn leave(&mut self, entry: &mut Entry, to: State) -> Result<(), Error> {
        self.stirred_lanes.extend(entry.place.take().and(entry.lane));
        self.shift(entry, to)
    }

    /// Gives a head to each track of the stirred lanes that may have one. All lanes are read together, track by track.
    pub(crate) fn advance_lanes(&mut self) -> Result<(), Error> {
        let next = "SELECT id, route, track, place FROM messages WHERE lane = ?1 AND track > ?2 AND place IS NOT NULL
                    ORDER BY track, place LIMIT 1";
        let stirred = std::mem::take(&mut self.stirred_lanes);
        let mut lanes: Vec<(i64, Vec<First>)> = stirred.into_iter().map(|lane| (lane, Vec::new())).collect();
        let mut heads = Vec::new();
        while !lanes.is_empty() {
            let runs = lanes
                .iter()
                .map(|(lane, firsts)| [*lane, firsts.last().map_or(i64::MIN, |last| last.track)].map(Into::into));
            let found = self.sql.each(next, runs, |row| {
                Ok(First { id: row.get()?, route: row.get()?, track: row.get()?, place: row.get()? })
            })?;
            for ((lane, mut firsts), first) in std::mem::take(&mut lanes).into_iter().zip(found) {
                match first {
                    Some(first) => {
                        firsts.push(first);
                        lanes.push((lane, firsts));
                    }
                    None => heads.extend(new_heads(&firsts)),
                }
            }
        }
        self.foresee_entries(&heads)?;
        for id in heads {
            if let Some(mut entry) = self.entry(id)? {
                entry.place = Some(HEAD);
                let to = self.free_state(&entry);
                self.shift(&mut entry, to)?;
            }
        }
        Ok(())
    }
}

/// Among the first messages of a lane's tracks, those that nothing on another route comes before.
fn new_heads(firsts: &[First]) -> impl Iterator<Item = i64> {
    let is_free = |first: &&First| firsts.iter().all(|other| other.route == first.route || other.place > first.place);
    firsts.iter().filter(|first| first.place != HEAD).filter(is_free).map(|first| first.id)
}
