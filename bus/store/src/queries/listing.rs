//! Finding messages for an operator.

use std::collections::HashSet;

use bytes::Bytes;

use super::{blob, body};
use crate::sql::{Sql, SqlExt, Value, params};
use crate::transaction::SELECT_ENTRY;
use crate::{Entry, Error, State, Store, Time};

/// All that is given must hold.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub states: Vec<State>,
    pub queues: Option<Vec<i64>>,
    pub id: Option<i64>,
    /// A message's `$id`, or that of the request which it is a part of.
    pub name: Option<String>,
    pub operation: Option<String>,
    pub error: Option<String>,
    pub key: Option<String>,
    pub accepted_before: Option<Time>,
    pub accepted_after: Option<Time>,
}

#[derive(Debug, Clone)]
pub struct Page {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// The `after` for the next page, if there may be one. A page can be empty and still have a next.
    pub next: Option<i64>,
    /// The `until` for the next page, so that what arrives meanwhile is left out.
    pub until: i64,
}

#[derive(Debug, Clone)]
pub struct Details {
    /// Gone once the message is resolved.
    pub body: Option<Bytes>,
    pub ending: Option<Bytes>,
    /// Those that did not succeed.
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attempt {
    pub number: i64,
    pub at: Time,
    pub error: String,
    pub cause: String,
}

/// The span of ids that one page looks at, so that no search keeps a reader for long.
const WINDOW: i64 = 200_000;
/// If more queues and states than this have messages in a window, it is read from the table.
const MOST_SOURCES: usize = 16;

impl Store {
    /// Up to `most` matches with ids above `after` and below `until`.
    pub async fn list(&self, filter: Filter, after: i64, until: Option<i64>, most: usize) -> Result<Page, Error> {
        self.read(move |sql| {
            let until = until
                .map_or_else(|| sql.number("SELECT next_id FROM wsmb", params![]).map(|id| id.unwrap_or(0)), Ok)?;
            let mut page = Page { entries: Vec::new(), next: None, until };
            let mut sources = sources(sql, &filter, after)?;
            let Some(first) = sources.iter().map(|(first, _)| *first).min() else { return Ok(page) };
            let end = until.min(first + WINDOW);
            sources.retain(|(first, _)| *first < end);
            // Each source is read for a whole page, so with many of them most rows would be read for every page.
            let walks = walks_the_table(&filter) || sources.len() > MOST_SOURCES;
            if sources.len() > MOST_SOURCES {
                sources = vec![(first, "TRUE".into())];
            }
            let id = if walks { "id" } else { "id + 0" };
            let (conditions, values) = conditions(&filter, walks, &[first - 1, end, most as i64]);
            for (_, source) in &sources {
                let statement = format!(
                    "{} WHERE {source} AND {id} > ?1 AND {id} < ?2{conditions} ORDER BY {id} LIMIT ?3",
                    *SELECT_ENTRY
                );
                page.entries.extend(sql.all(&statement, &values, Entry::read)?);
            }
            page.entries.sort_unstable_by_key(|entry| entry.id);
            page.entries.truncate(most);
            page.next = page
                .entries
                .last()
                .filter(|_| page.entries.len() == most)
                .map(|last| last.id)
                .or((end < until).then_some(end - 1));
            Ok(page)
        })
        .await
    }

    pub async fn details(&self, id: i64) -> Result<Details, Error> {
        self.read(move |sql| {
            let attempts = "SELECT number, at, error, cause FROM attempts WHERE message = ?1 ORDER BY number";
            Ok(Details {
                body: body(sql, id)?,
                ending: blob(sql, "SELECT bytes FROM endings WHERE id = ?1", id)?,
                attempts: sql.all(attempts, params![id], |row| {
                    Ok(Attempt { number: row.get()?, at: row.get()?, error: row.get()?, cause: row.get()? })
                })?,
            })
        })
        .await
    }
}

fn walks_the_table(filter: &Filter) -> bool {
    filter.id.is_some() || filter.states.iter().any(|state| state.is_resolved())
}

/// Conditions that each have an index in id order: one per queue and state, or, for resolved messages, the table.
/// Each comes with its first id above `after`, and is left out if it has none.
fn sources(sql: &mut dyn Sql, filter: &Filter, after: i64) -> Result<Vec<(i64, String)>, Error> {
    if walks_the_table(filter) {
        let source = filter.id.map_or("TRUE".into(), |id| format!("id = {id}"));
        let first = format!("SELECT id FROM messages WHERE {source} AND id > ?1 ORDER BY id LIMIT 1");
        return Ok(Vec::from_iter(sql.number(&first, params![after])?.map(|first| (first, source))));
    }
    let firsts = "SELECT queue, state,
            (SELECT id FROM messages WHERE queue = depths.queue AND state = depths.state AND state + 0 < 9
               AND id + 0 > ?1 ORDER BY id + 0 LIMIT 1)
         FROM depths WHERE messages > 0";
    let occupied: Vec<(i64, State, Option<i64>)> =
        sql.all(firsts, params![after], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
    let queues = filter.queues.as_ref().map(HashSet::<_>::from_iter);
    let wanted = occupied.into_iter().filter(|(queue, state, _)| {
        filter.states.contains(state) && queues.as_ref().is_none_or(|queues| queues.contains(queue))
    });
    let source = |queue, state: State| format!("queue = {queue} AND state = {} AND state + 0 < 9", state as i64);
    Ok(wanted.filter_map(|(queue, state, first)| Some((first?, source(queue, state)))).collect())
}

/// The rest of the filter as SQL, with its parameters after `leading`.
fn conditions<'f>(filter: &'f Filter, walks: bool, leading: &[i64]) -> (String, Vec<Value<'f>>) {
    let (mut text, mut values): (_, Vec<Value<'f>>) =
        (String::new(), leading.iter().map(|number| (*number).into()).collect());
    if walks {
        // Adding 0 keeps the planner on the primary key.
        text += &among("state + 0", filter.states.iter().map(|state| *state as i64));
        text.extend(filter.queues.iter().map(|queues| among("queue + 0", queues.iter().copied())));
    }
    for (condition, value) in [
        ("(name = ? OR substr(name, 1, length(?) + 1) = ? || '#')", Value::from(filter.name.as_ref())),
        ("operation = ?", filter.operation.as_ref().into()),
        ("error = ?", filter.error.as_ref().into()),
        ("order_key = ?", filter.key.as_ref().into()),
        ("accepted_at <= ?", filter.accepted_before.into()),
        ("accepted_at >= ?", filter.accepted_after.into()),
    ] {
        if !matches!(value, Value::Null) {
            values.push(value);
            text += &format!(" AND {}", condition.replace('?', &format!("?{}", values.len())));
        }
    }
    (text, values)
}

/// A list in SQL cannot be empty, so it ends with a number that nothing has.
fn among(column: &str, numbers: impl Iterator<Item = i64>) -> String {
    format!(" AND {column} IN ({}-1)", numbers.map(|number| format!("{number}, ")).collect::<String>())
}
