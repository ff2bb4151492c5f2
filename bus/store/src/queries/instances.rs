//! Instances of procedures, with what has become of their tasks.

use bytes::Bytes;

use super::blob;
use crate::sql::{Row, Sql, SqlExt, params};
use crate::transaction::SELECT_ENTRY;
use crate::{Entry, Error, Store, Time};

const SELECT: &str = "SELECT id, kind, name, caller, stage, revision, started_at, changed_at, size, request, position, state FROM instances";

#[derive(Debug, Clone)]
pub struct Instance {
    pub id: i64,
    pub procedure: String,
    /// The `$id` of the message that started it.
    pub name: String,
    pub caller: String,
    pub stage: String,
    pub revision: i64,
    pub started_at: Time,
    pub changed_at: Time,
    pub size: i64,
    pub initiator: Option<(i64, i64)>,
    pub state: Bytes,
}

/// All that a move is worked out from, as it was at one moment.
#[derive(Debug, Clone)]
pub struct Dossier {
    pub instance: Instance,
    /// Once it has ended, only its drawing.
    pub plan: Bytes,
    /// `None` once it has ended.
    pub message: Option<Bytes>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub number: i64,
    /// The bus is still working on it, or on the instance that it has started.
    pub is_open: bool,
    /// Its latest message.
    pub entry: Entry,
    /// What that met, unless it is open.
    pub ending: Option<Bytes>,
}

fn read(row: &mut Row<'_>) -> Result<Instance, Error> {
    Ok(Instance {
        id: row.get()?,
        procedure: row.get()?,
        name: row.get()?,
        caller: row.get()?,
        stage: row.get()?,
        revision: row.get()?,
        started_at: row.get()?,
        changed_at: row.get()?,
        size: row.get()?,
        initiator: row.get::<Option<i64>>()?.zip(row.get::<Option<i64>>()?),
        state: row.get()?,
    })
}

fn dossier(sql: &mut dyn Sql, id: i64) -> Result<Option<Dossier>, Error> {
    let Some(instance) = sql.one(&format!("{SELECT} WHERE id = ?1"), params![id], read)? else { return Ok(None) };
    let start = "SELECT plan, message FROM instance_starts WHERE id = ?1";
    let (plan, message) = sql.one(start, params![id], |row| Ok((row.get()?, row.get()?)))?.unwrap_or_default();
    let awaited =
        "SELECT id, number, (SELECT open FROM requests WHERE requests.id = tasks.id) FROM tasks WHERE instance = ?1";
    let awaited: Vec<(i64, i64, bool)> =
        sql.all(awaited, params![id], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
    let mut tasks = Vec::new();
    for (request, number, is_open) in awaited {
        let entries = sql.all(&format!("{} WHERE request = ?1", *SELECT_ENTRY), params![request], Entry::read)?;
        let entry =
            entries.into_iter().max_by_key(|entry| entry.id).ok_or_else(|| Error::new("a task has no message"))?;
        let ending = if is_open { None } else { blob(sql, "SELECT bytes FROM endings WHERE id = ?1", entry.id)? };
        tasks.push(Task { number, is_open, entry, ending });
    }
    Ok(Some(Dossier { instance, plan, message, tasks }))
}

impl Store {
    pub async fn dossier(&self, instance: i64) -> Result<Option<Dossier>, Error> {
        self.read(move |sql| dossier(sql, instance)).await
    }

    /// That of the instance which waits for a request.
    pub async fn dossier_of_task(&self, request: i64) -> Result<Option<Dossier>, Error> {
        self.read(move |sql| {
            let instance = sql.number("SELECT instance FROM tasks WHERE id = ?1", params![request])?;
            instance.map_or(Ok(None), |instance| dossier(sql, instance))
        })
        .await
    }

    /// The instances whose time to be moved has come.
    pub async fn due_instances(&self, most: usize) -> Result<Vec<i64>, Error> {
        let (due, now) =
            ("SELECT id FROM instances WHERE due IS NOT NULL AND due <= ?1 ORDER BY due LIMIT ?2", self.now());
        self.read(move |sql| sql.all(due, params![now, most as i64], |row| row.get())).await
    }

    /// Each procedure and stage that has ever had an instance, with how many it has now.
    pub async fn instance_counts(&self) -> Result<Vec<(String, String, i64)>, Error> {
        let all = "SELECT kind, stage, items FROM instance_counts";
        self.read(move |sql| sql.all(all, params![], |row| Ok((row.get()?, row.get()?, row.get()?)))).await
    }

    /// The newest instances below an id, of these procedures in these stages.
    pub async fn instances(
        &self,
        among: Vec<(String, String)>,
        before: i64,
        most: usize,
    ) -> Result<Vec<Instance>, Error> {
        self.read(move |sql| {
            let page =
                "SELECT id FROM instances WHERE kind = ?1 AND stage = ?2 AND id + 0 < ?3 ORDER BY id + 0 DESC LIMIT ?4";
            let mut ids: Vec<i64> = Vec::new();
            for (procedure, stage) in &among {
                ids.extend(sql.all(page, params![procedure, stage, before, most as i64], |row| row.get::<i64>())?);
            }
            ids.sort_unstable();
            let each =
                ids.iter().rev().take(most).map(|id| sql.one(&format!("{SELECT} WHERE id = ?1"), params![*id], read));
            each.filter_map(Result::transpose).collect()
        })
        .await
    }

    /// Likewise for those that messages with this `$id` have started.
    pub async fn instances_named(&self, name: String, before: i64, most: usize) -> Result<Vec<Instance>, Error> {
        let page = format!("{SELECT} WHERE name = ?1 AND id + 0 < ?2 ORDER BY id + 0 DESC LIMIT ?3");
        self.read(move |sql| sql.all(&page, params![&name, before, most as i64], read)).await
    }
}
