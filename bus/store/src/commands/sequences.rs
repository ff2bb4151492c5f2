//! Resequencing: a numbered message joins its key's order only once every lower number has.

use std::collections::BTreeMap;

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, NewMessage, Order, Refusal, Sequence, State, Store};

impl Store {
    /// Whether others are waiting for this number. Nothing is stored.
    pub async fn fills_gap(&self, order: Order) -> Result<bool, Error> {
        let Some(sequence) = order.sequence else { return Ok(false) };
        self.write(move |transaction| Ok(matches!(transaction.check_number(&order, &sequence, false)?, Ok(true)))).await
    }
}

impl Transaction<'_> {
    /// Refuses a request with a number that has been seen. Otherwise tells whether others are waiting for one of them.
    pub(crate) fn check_numbers(&mut self, messages: &[NewMessage]) -> Result<Result<bool, Refusal>, Error> {
        let (mut fills_gap, mut parts) = (false, BTreeMap::new());
        for message in messages {
            let Some(order @ Order { sequence: Some(sequence), .. }) = &message.order else { continue };
            // The copies of a part share its number; another part may not.
            let part = *parts.entry((order.lane, order.track, sequence.number)).or_insert(&message.name);
            match self.check_number(order, sequence, *part != message.name)? {
                Ok(fills) => fills_gap |= fills,
                refused => return Ok(refused),
            }
        }
        Ok(Ok(fills_gap))
    }

    fn check_number(
        &mut self,
        order: &Order,
        sequence: &Sequence,
        repeated: bool,
    ) -> Result<Result<bool, Refusal>, Error> {
        let Sequence { number, first, .. } = *sequence;
        let counter = "SELECT next, gap_since IS NOT NULL FROM sequences WHERE id = ?1";
        let (awaited, has_gap) =
            self.sql.one(counter, params![order.lane], |row| Ok((row.get()?, row.get()?)))?.unwrap_or((first, false));
        let waiting = "SELECT message FROM early WHERE lane = ?1 AND number = ?2 LIMIT 1";
        if repeated || number < awaited || (has_gap && self.sql.number(waiting, params![order.lane, number])?.is_some())
        {
            return Ok(Err(Refusal::NumberTaken { number, awaited }));
        }
        Ok(Ok(has_gap && number == awaited))
    }

    /// Registers the numbered ones among a request's new entries, and releases what they make contiguous.
    pub(crate) fn admit_numbers(&mut self, messages: &[NewMessage], entries: &[Entry]) -> Result<(), Error> {
        let mut lanes = BTreeMap::new();
        for (message, entry) in messages.iter().zip(entries) {
            if let Some(order @ Order { sequence: Some(sequence), .. }) = &message.order {
                self.execute("INSERT INTO early VALUES (?1, ?2, ?3)", params![order.lane, sequence.number, entry.id])?;
                lanes.insert(order.lane, (&*message.queue.service, &order.key, sequence));
            }
        }
        for (lane, (service, key, sequence)) in lanes {
            let Sequence { first, skip_gap_after, forget_after, .. } = *sequence;
            let forget_at = forget_after.map(|after| self.now.saturating_add(after));
            let next = self.sql.number(
                "INSERT INTO sequences (id, service, order_key, next, patience, memory, forget_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT (id) DO UPDATE SET patience = ?5, memory = ?6, forget_at = ?7 RETURNING next",
                params![lane, service, key, first, skip_gap_after, forget_after, forget_at],
            )?;
            self.release(lane, next.unwrap_or(first), false)?;
        }
        Ok(())
    }

    /// Lets the early messages go from `next` on, up to the first gap; with `skip`, up to the second.
    pub(crate) fn release(&mut self, lane: i64, mut next: i64, mut skip: bool) -> Result<(), Error> {
        let awaited = next;
        let has_gap = loop {
            match self.sql.number("SELECT min(number) FROM early WHERE lane = ?1", params![lane])? {
                Some(number) if number <= next || skip => (next, skip) = (number, false),
                lowest => break lowest.is_some(),
            }
            let arrived = "SELECT message FROM early WHERE lane = ?1 AND number = ?2 ORDER BY message";
            for id in self.sql.all(arrived, params![lane, next], |row| row.get())? {
                // One that expired or was dropped meanwhile has still used its number, and keeps a turn for a retry.
                let Some(mut entry) = self.entry(id)?.filter(|entry| !entry.state.is_resolved()) else { continue };
                entry.turn = Some(self.new_id()?);
                match entry.state {
                    State::Early => self.requeue(&mut entry)?,
                    other => self.shift(&mut entry, other)?,
                }
            }
            self.execute("DELETE FROM early WHERE lane = ?1 AND number = ?2", params![lane, next])?;
            next = next.saturating_add(1);
        };
        // A gap's clock runs on for as long as the same number is awaited.
        let since = self.sql.number("SELECT gap_since FROM sequences WHERE id = ?1", params![lane])?;
        let since = has_gap.then(|| since.filter(|_| next == awaited).unwrap_or(self.now));
        self.execute(
            "UPDATE sequences SET next = ?2, gap_since = ?3, skip_at = patience + ?3 WHERE id = ?1",
            params![lane, next, since],
        )
    }
}
