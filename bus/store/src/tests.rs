//! What cannot be reached from outside the crate: the writer's groups, and migrations that do not exist yet.

#[path = "../../../tests/support/postgres.rs"]
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::channel;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tempfile::TempDir;

use crate::schema::{MIGRATIONS, migrate, version};
use crate::sql::{Sql, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Error, Location, OpenError, Store};

/// One store on each database. The clock ticks at each reading, and so tells transactions apart.
pub(crate) fn stores() -> (TempDir, [(Location, Store); 2]) {
    let folder = tempfile::tempdir().unwrap();
    let stores =
        [Location::Folder(folder.path().into()), Location::Postgres(server::fresh_database())].map(|location| {
            let time = AtomicI64::new(0);
            let store = Store::open(&location, Arc::new(move || time.fetch_add(1, Ordering::Relaxed))).unwrap();
            (location, store)
        });
    (folder, stores)
}

fn pause(transaction: &mut Transaction<'_>, service: &str) -> Result<(), Error> {
    transaction.execute("INSERT INTO pauses VALUES (?1, '')", params![service])
}

#[tokio::test]
async fn commands_that_wait_together_share_one_transaction() {
    for (_, store) in &stores().1 {
        let (release, gate) = channel::<()>();
        let mut busy = Box::pin(store.write(move |_| Ok(gate.recv())));
        assert!((&mut busy).now_or_never().is_none());
        let mut waiting: Vec<_> = (0..100).map(|_| Box::pin(store.write(|transaction| Ok(transaction.now)))).collect();
        assert!(waiting.iter_mut().all(|command| command.now_or_never().is_none()));
        drop(release);
        let times = join_all(waiting).await;
        assert!(times[0].is_ok() && times.iter().all(|time| *time == times[0]));
    }
}

#[tokio::test]
async fn no_command_is_answered_before_its_group_has_committed_and_a_failure_undoes_them_all() {
    for (_, store) in &stores().1 {
        let ((release, gate), (reached, second_runs), (fail, last_gate)) =
            (channel::<()>(), channel(), channel::<()>());
        let mut first = Box::pin(store.write(move |transaction| gate.recv().or(Ok(())).and(pause(transaction, "a"))));
        let mut second = Box::pin(store.write(move |transaction| {
            let _ = (reached.send(()), last_gate.recv());
            pause(transaction, "a")
        }));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        drop(release);
        second_runs.recv().unwrap();
        assert!((&mut first).now_or_never().is_none());
        drop(fail);
        assert!(!first.await.unwrap_err().uncertain && !second.await.unwrap_err().uncertain);
        assert_eq!(store.pauses().await.unwrap(), []);
    }
}

#[tokio::test]
async fn a_panic_changes_nothing_and_stops_no_thread() {
    for (_, store) in &stores().1 {
        let written = store.write::<()>(|transaction| pause(transaction, "lost").map(|()| panic!("a bug"))).await;
        assert!(!written.unwrap_err().uncertain);
        for _ in 0..5 {
            assert!(store.read::<()>(|_| panic!("a bug")).await.is_err());
        }
        store.write(|transaction| pause(transaction, "kept")).await.unwrap();
        assert_eq!(store.pauses().await.unwrap(), [("kept".into(), String::new())]);
    }
}

fn on_closed_stores(test: impl Fn(&mut dyn Sql)) {
    for (location, store) in &stores().1 {
        store.close();
        test(&mut *location.connect(true).unwrap());
    }
}

fn after_the_last(migration: &str) -> Vec<&str> {
    MIGRATIONS.into_iter().chain([migration]).collect()
}

#[test]
fn a_further_migration_runs_once_and_shuts_out_the_older_bus() {
    on_closed_stores(|sql| {
        let newer = after_the_last("CREATE TABLE drafts (id ID, bytes BYTES); INSERT INTO drafts VALUES (7, NULL)");
        assert_eq!((migrate(sql, &newer), migrate(sql, &newer)), (Ok(()), Ok(())));
        let known = MIGRATIONS.len() as i64;
        assert_eq!(migrate(sql, &MIGRATIONS), Err(OpenError::Newer { found: known + 1, known }));
        sql.begin_reading().unwrap();
        assert_eq!(sql.number("SELECT id FROM drafts", params![]), Ok(Some(7)));
    });
}

#[test]
fn a_failing_migration_changes_nothing() {
    on_closed_stores(|sql| {
        let broken = after_the_last("DROP TABLE bodies; CREATE TABLE drafts (id ID, bytes BYTES); NONSENSE");
        assert!(matches!(migrate(sql, &broken), Err(OpenError::Unavailable(_))));
        sql.begin_reading().unwrap();
        assert_eq!(version(sql, broken.len()), Ok(MIGRATIONS.len()));
        assert!(!sql.tables().unwrap().contains(&"drafts".into()));
    });
}
