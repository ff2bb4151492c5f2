//! Many runs of a statement as one, over arrays of its parameters. The server then sets up its work once for all rows.

use std::collections::HashMap;

use bytes::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::session::Session;
use crate::Error;
use crate::sql::Value;

/// Changes are sent once so many bytes of them have gathered.
const MOST_BYTES: usize = 1 << 20;

/// A parameter that outlives its statement's call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Owned {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&Value<'_>> for Owned {
    fn from(value: &Value<'_>) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Int(number) => Self::Int(number),
            Value::Text(text) => Self::Text(text.replace('\0', "\u{FFFD}")),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
        }
    }
}

impl ToSql for Owned {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *kind == Type::INT4 => i32::try_from(*number)?.to_sql(kind, out),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

pub(super) fn owned(params: &[Value<'_>]) -> Vec<Owned> {
    params.iter().map(Owned::from).collect()
}

/// The parameters of many runs, one array for each.
#[derive(Default)]
pub(super) struct Columns(pub Vec<Vec<Owned>>);

impl Columns {
    pub fn push(&mut self, params: &[Value<'_>]) {
        self.0.resize_with(params.len(), Vec::new);
        self.0.iter_mut().zip(params).for_each(|(column, value)| column.push(value.into()));
    }
}

/// Changes that wait to be sent. Those to one key keep their order, by being in successive waves.
#[derive(Default)]
pub(super) struct Batch {
    waves: Vec<Vec<(String, Columns)>>,
    next_wave: HashMap<Owned, usize>,
    bytes: usize,
}

impl Batch {
    /// Tells whether it is time to send.
    pub fn add(&mut self, statement: &str, params: &[Value<'_>]) -> bool {
        let next = self.next_wave.entry((&params[0]).into()).or_default();
        if *next == self.waves.len() {
            self.waves.push(Vec::new());
        }
        let wave = &mut self.waves[*next];
        *next += 1;
        let index = wave.iter().position(|(own, _)| own == statement).unwrap_or_else(|| {
            wave.push((statement.to_owned(), Columns::default()));
            wave.len() - 1
        });
        wave[index].1.push(params);
        self.bytes += params.iter().map(Value::size).sum::<usize>();
        self.bytes > MOST_BYTES
    }

    pub fn send(self, session: &mut Session) -> Result<(), Error> {
        for (statement, Columns(columns)) in self.waves.into_iter().flatten() {
            if columns[0].len() == 1 {
                session.send(&statement, columns.into_iter().flatten().collect())?;
            } else {
                let whole = change_for_all(&statement, session.prepare(&statement)?.params())?;
                session.send(&whole, columns)?;
            }
        }
        Ok(())
    }
}

/// The arrays as a table whose columns are `p1`, `p2` and so on, and `run`, which counts from 1.
fn runs(types: &[Type]) -> String {
    let (arrays, names): (Vec<_>, Vec<_>) =
        types.iter().zip(1..).map(|(kind, number)| (format!("?{number}::{kind}[]"), format!("p{number}"))).unzip();
    format!("unnest({}) WITH ORDINALITY AS runs({}, run)", arrays.join(", "), names.join(", "))
}

/// Its rows start with the number of their run. `OFFSET 0` keeps the plan that the query has by itself.
pub(super) fn query_for_all(statement: &str, types: &[Type]) -> String {
    format!("SELECT run, found.* FROM {}, LATERAL ({} OFFSET 0) AS found", runs(types), statement.replace('?', "p"))
}

fn change_for_all(statement: &str, types: &[Type]) -> Result<String, Error> {
    let (statement, runs) = (statement.replace('?', "p"), runs(types));
    let inserting = || {
        let (into, rest) = statement.split_once(" VALUES (")?;
        let (values, conflict) = rest.split_once(')')?;
        Some(format!("{into} SELECT {values} FROM {runs}{conflict}"))
    };
    let finding = || {
        let (change, condition) = statement.split_once("WHERE ")?;
        let (key, rest) = condition.split_once(" = p1")?;
        let word = if change.starts_with("DELETE") { "USING" } else { "FROM" };
        // For a plain equality, a planner that saw the table empty would walk all of it for ever after.
        Some(format!("{change}{word} {runs} WHERE {key} = ANY(ARRAY[p1]){rest}"))
    };
    inserting().or_else(finding).ok_or_else(|| Error::new("the store met a statement that cannot be batched"))
}
