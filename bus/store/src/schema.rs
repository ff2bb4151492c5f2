//! The tables, as a list of migrations. A store's version is the number of them that it has had.
//!
//! A released migration is never edited: a change is a new one at the end.

use crate::sql::{Sql, SqlExt, params};
use crate::{Error, OpenError};

/// `ID` is a row's own number, and `BYTES` is binary; each database has its word for them. What follows
/// `-- PostgreSQL:` runs only there.
pub(crate) const MIGRATIONS: [&str; 8] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
    include_str!("migrations/6.sql"),
    include_str!("migrations/7.sql"),
    include_str!("migrations/8.sql"),
];

/// The tables that a store of this version has.
pub(crate) fn expected_tables(version: usize) -> impl Iterator<Item = &'static str> {
    let statements = MIGRATIONS.into_iter().take(version).flat_map(|script| script.split("CREATE TABLE ").skip(1));
    statements.filter_map(|rest| rest.split(' ').next())
}

/// The store's version, 0 if it is empty. It writes nothing.
pub(crate) fn version(sql: &mut dyn Sql, known: usize) -> Result<usize, OpenError> {
    judge(&sql.tables()?, |statement| sql.number(statement, params![]), known)
}

/// Likewise, from its tables and a way to ask it for a number.
pub(crate) fn judge(
    tables: &[String],
    number: impl FnOnce(&str) -> Result<Option<i64>, Error>,
    known: usize,
) -> Result<usize, OpenError> {
    let missing = |table: &&str| !tables.iter().any(|own| own == table);
    if tables.is_empty() {
        return Ok(0);
    }
    if missing(&"wsmb") {
        return Err(OpenError::Damaged("it holds tables, but not those of a wsmb store".into()));
    }
    let found = number("SELECT version FROM wsmb")?.unwrap_or(0);
    match (usize::try_from(found), expected_tables(found as usize).find(missing)) {
        (Ok(version), _) if version > known => Err(OpenError::Newer { found, known: known as i64 }),
        (Ok(1..), Some(table)) => Err(OpenError::Damaged(format!("the table {table} is missing"))),
        (Ok(version @ 1..), None) => Ok(version),
        _ => Err(OpenError::Damaged("it has no version".into())),
    }
}

/// Brings the store up to date, in one transaction that excludes other nodes.
pub(crate) fn migrate(sql: &mut dyn Sql, migrations: &[&str]) -> Result<(), OpenError> {
    // Most starts have nothing to migrate, and need not hold up the nodes that are writing.
    sql.begin_reading()?;
    let is_current = version(sql, migrations.len()).is_ok_and(|version| version == migrations.len());
    sql.rollback();
    if is_current {
        return Ok(());
    }
    sql.begin()?;
    let migrated = version(sql, migrations.len()).and_then(|version| {
        if (1..migrations.len()).contains(&version) && !sql.connected_nodes()?.is_empty() {
            return Err(OpenError::InUse { known: migrations.len() as i64 });
        }
        for migration in &migrations[version..] {
            sql.define(migration)?;
        }
        if version < migrations.len() {
            sql.execute("UPDATE wsmb SET version = ?1", params![migrations.len() as i64])?;
        }
        Ok(sql.commit()?)
    });
    migrated.inspect_err(|_| sql.rollback())
}
