//! Reading for a whole group at once what its commands would each ask for. On PostgreSQL, each question is a round trip
//! during which no other node writes.

use std::collections::{HashMap, HashSet};

use crate::commands::{ANY_IN_LANE, KEY_HOLDER, REVISION};
use crate::sql::{Locking, SqlExt};
use crate::transaction::{SELECT_ENTRY, Transaction};
use crate::{Entry, Error};

/// What a command will read. It works without saying so, only more slowly.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Need {
    Key([u8; 16]),
    Lane(i64),
    Entry(i64),
    /// That of a procedure's instance.
    Revision(i64),
}

/// Each piece is dropped or corrected by whatever changes its row.
#[derive(Default)]
pub(crate) struct Foreseen {
    /// Dedupe keys that no request has.
    pub free_keys: HashSet<[u8; 16]>,
    /// Whether each is empty.
    pub lanes: HashMap<i64, bool>,
    pub entries: HashMap<i64, Entry>,
    pub revisions: HashMap<i64, Option<i64>>,
}

impl Transaction<'_> {
    pub fn foresee<'n>(&mut self, needs: impl Iterator<Item = &'n Need>) -> Result<(), Error> {
        let (mut keys, mut lanes, mut entries, mut instances) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for need in needs {
            match *need {
                Need::Key(hash) => keys.push(hash),
                Need::Lane(lane) => lanes.push(lane),
                Need::Entry(id) => entries.push(id),
                Need::Revision(id) => instances.push(id),
            }
        }
        let now = self.now;
        let holders = self.sql.each(KEY_HOLDER, keys.iter().map(|hash| [hash[..].into(), now.into()]), |_| Ok(()))?;
        self.foreseen.free_keys.extend(keys.iter().zip(holders).filter(|(_, own)| own.is_none()).map(|(hash, _)| hash));
        let members = self.sql.each(ANY_IN_LANE, lanes.iter().map(|lane| [(*lane).into()]), |_| Ok(()))?;
        self.foreseen.lanes.extend(lanes.into_iter().zip(members).map(|(lane, member)| (lane, member.is_none())));
        let revisions = self.sql.each(REVISION, instances.iter().map(|id| [(*id).into()]), |row| row.get())?;
        self.foreseen.revisions.extend(instances.into_iter().zip(revisions));
        self.foresee_entries(&entries)
    }

    pub fn foresee_entries(&mut self, ids: &[i64]) -> Result<(), Error> {
        if !ids.is_empty() {
            let by_id = format!("{} WHERE id = ?1{}", *SELECT_ENTRY, self.sql.locking(Locking::Wait));
            let found = self.sql.each(&by_id, ids.iter().map(|id| [(*id).into()]), Entry::read)?;
            self.foreseen.entries.extend(found.into_iter().flatten().map(|entry| (entry.id, entry)));
        }
        Ok(())
    }
}
