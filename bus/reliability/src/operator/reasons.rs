//! Telling faults apart by their words. Those can quote a request, so the error and cause that are stored and logged
//! have none of them, and they are read from the stored replies, masked.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use wsmb_store::{Cause, Entry, Filter};

use super::contents::SMALL;
use super::{Error, Operator, Selection};

/// Of the messages with one error, the summary reads the faults of so many.
const SAMPLE: usize = 5000;
/// It names so many kinds among them, each by so many characters.
const KINDS: usize = 8;
const SHOWN: usize = 120;
/// Replies that are read at once.
const READS: usize = 4;

fn met_a_fault(entry: &Entry) -> bool {
    entry.error.as_ref().is_some_and(|error| error.ends_with("-fault"))
}

fn first_line(reason: &str) -> String {
    reason.trim().lines().next().unwrap_or("").chars().take(SHOWN).collect()
}

/// The words of a reason without those that hold a digit, which tend to be the message's own.
fn kind(reason: &str) -> String {
    first_line(reason).split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

impl Operator<'_> {
    /// The entries whose last fault's reason holds the selection's `reason`, in any case, and is of the kind of its `like`.
    pub(super) async fn with_reason(&self, entries: Vec<Entry>, selection: &Selection) -> Result<Vec<Entry>, Error> {
        let (text, like) =
            (selection.reason.as_deref().unwrap_or("").to_lowercase(), selection.like.as_deref().map(kind));
        let fits = |reason: &str| {
            reason.to_lowercase().contains(&text) && like.as_ref().is_none_or(|like| *like == kind(reason))
        };
        Ok(self
            .reasons(entries)
            .await?
            .into_iter()
            .filter(|(_, reason)| fits(reason))
            .map(|(entry, _)| entry)
            .collect())
    }

    /// Divides a cause among the commonest kinds of fault, each with its example's reason. The rest has no reason.
    pub(super) async fn by_reason(&self, cause: Cause) -> Result<Vec<(Cause, Option<String>)>, Error> {
        if !met_a_fault(&cause.example) {
            return Ok(vec![(cause, None)]);
        }
        let Entry { queue, state, error, .. } = cause.example.clone();
        let filter = Filter { states: vec![state], queues: Some(vec![queue]), error, ..Filter::default() };
        let sample = self.0.store().list(filter, cause.example.id - 1, None, SAMPLE).await?.entries;
        let mut kinds = HashMap::new();
        for (example, reason) in self.reasons(sample).await? {
            let line = first_line(&reason);
            kinds.entry(kind(&line)).or_insert((Cause { messages: 0, example }, Some(line))).0.messages += 1;
        }
        let mut kinds: Vec<_> = kinds.into_values().collect();
        kinds.sort_by_key(|(kind, _)| (-kind.messages, kind.example.id));
        let example = kinds.get(KINDS).map_or(cause.example, |(unnamed, _)| unnamed.example.clone());
        kinds.truncate(KINDS);
        let messages = cause.messages - kinds.iter().map(|(kind, _)| kind.messages).sum::<i64>();
        kinds.extend((messages > 0).then_some((Cause { messages, example }, None)));
        Ok(kinds)
    }

    /// Leaves out the entries that last met no fault.
    async fn reasons(&self, entries: Vec<Entry>) -> Result<Vec<(Entry, String)>, Error> {
        let read = |entry: Entry| async move {
            // A reply is stored with the masked values that it quotes, but a mask can be newer than the reply.
            let (body, ending) = if entry.size <= SMALL && !self.0.lookout.masks().is_empty() {
                self.0.store().details(entry.id).await.map(|details| (details.body, details.ending))?
            } else {
                (None, self.0.store().ending(entry.id).await?)
            };
            let contents = self.contents(body, ending).ok();
            let reason = contents.and_then(|all| all.veil().fault_reason(all.ending.as_ref()?.as_ref().ok()?));
            Ok::<_, Error>(reason.map(|reason| (entry, reason)))
        };
        let reads: Vec<_> = entries.into_iter().filter(met_a_fault).map(read).collect();
        let found: Vec<_> = stream::iter(reads).buffered(READS).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }
}
