use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use wsmb_store::*;

use crate::bench::*;
use crate::invariants::inspect;
use crate::server::{fresh_database, psql};

fn open(location: &Location) -> Result<Store, OpenError> {
    Store::open(location, Arc::new(|| START))
}

/// The index of the log is shared memory, which every reader writes.
fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let kept = names.filter(|name| !name.ends_with("-shm"));
    kept.map(|name| (name.clone(), std::fs::read(folder.join(name)).unwrap())).collect()
}

/// Why the folder is refused, having checked that it is left as it was.
fn refusal(folder: &Path) -> String {
    let before = files(folder);
    let error = open(&Location::Folder(folder.to_owned())).err().expect("the store is refused");
    assert!(before == files(folder), "the files were changed: {error}");
    error.to_string()
}

async fn closed_store() -> Bench {
    let bench = Bench::sqlite();
    bench.add(vec![NewMessage { body: vec![7; 1000].into(), ..message("a") }; 200]).await;
    bench.close();
    bench
}

#[test]
fn a_new_store_is_for_its_owner_alone_and_opens_again() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("odd ?#% name");
    let location = Location::Folder(folder.clone());
    assert!(!location.exists());
    drop(open(&location).unwrap());
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((location.exists(), mode(&folder), mode(&folder.join("wsmb.db"))), (true, 0o700, 0o600));
    assert!(open(&location).is_ok());
}

#[tokio::test]
async fn a_held_folder_is_refused_and_its_holder_goes_on() {
    let bench = Bench::sqlite();
    assert_eq!(open(&bench.location).err(), Some(OpenError::Held));
    bench.add(message("a")).await;
    assert_eq!(bench.restart().drain().await, ["a"]);
}

#[tokio::test]
async fn a_newer_file_is_refused_untouched() {
    let bench = closed_store().await;
    inspect(&bench, |inspector| inspector.run("UPDATE wsmb SET version = 99; DROP TABLE depths")).await;
    assert!(refusal(bench.folder()).starts_with("a newer wsmb wrote it (format 99;"));
}

#[tokio::test]
async fn a_newer_store_that_crashed_is_refused_with_its_log_untouched() {
    let (bench, copy) = (closed_store().await, tempfile::tempdir().unwrap());
    let newer = rusqlite::Connection::open(bench.folder().join("wsmb.db")).unwrap();
    newer.execute_batch("UPDATE wsmb SET version = 99").unwrap();
    files(bench.folder()).iter().for_each(|(name, bytes)| std::fs::write(copy.path().join(name), bytes).unwrap());
    assert!(refusal(copy.path()).starts_with("a newer wsmb"));

    std::fs::remove_file(copy.path().join("wsmb.db")).unwrap();
    assert!(refusal(copy.path()).contains("missing, but its log is there"));
}

#[tokio::test]
async fn a_damaged_file_is_refused_untouched() {
    let bench = closed_store().await;
    let path = bench.folder().join("wsmb.db");
    let sound = std::fs::read(&path).unwrap();
    let overwritten = |from: usize| [&sound[..from], &[0x55; 16384], &sound[from + 16384..]].concat();
    for (damage, bytes) in [
        ("garbage", b"not a database ".repeat(1000)),
        ("one byte", sound[..1].to_vec()),
        ("cut in half", sound[..sound.len() / 2].to_vec()),
        ("cut by a little", sound[..sound.len() - 100].to_vec()),
        ("overwritten at the start", overwritten(100)),
        ("overwritten in the middle", overwritten(sound.len() / 2)),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let refusal = refusal(bench.folder());
        assert!(refusal.starts_with("it is damaged"), "{damage}: {refusal}");
    }
}

#[tokio::test]
async fn a_store_without_one_of_its_tables_is_refused_untouched() {
    let bench = closed_store().await;
    inspect(&bench, |inspector| inspector.run("DROP TABLE bodies")).await;
    assert!(refusal(bench.folder()).contains("the table bodies is missing"));
}

#[test]
fn the_file_of_another_program_is_refused_whatever_its_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wsmb.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    assert!(refusal(folder.path()).contains("not those of a wsmb store"));
    std::fs::File::options().write(true).open(&path).unwrap().set_len(65 << 20).unwrap();
    assert!(refusal(folder.path()).contains("not those of a wsmb store"));
}

#[test]
fn a_newer_or_foreign_schema_in_postgres_is_refused_untouched() {
    let url = fresh_database();
    let location = Location::Postgres(url.clone());
    psql(&url, "CREATE SCHEMA wsmb; CREATE TABLE wsmb.recipes (name TEXT)");
    assert!(matches!(open(&location), Err(OpenError::Damaged(_))));
    assert_eq!(psql(&url, "SELECT tablename FROM pg_tables WHERE schemaname = 'wsmb'"), "recipes");

    psql(&url, "DROP TABLE wsmb.recipes");
    drop(open(&location).unwrap());
    psql(&url, "UPDATE wsmb.wsmb SET version = 99");
    assert!(matches!(open(&location), Err(OpenError::Newer { found: 99, .. })));
    assert_eq!(psql(&url, "SELECT version FROM wsmb.wsmb"), "99");
}

#[test]
fn a_missing_database_is_named_and_the_password_is_not() {
    let url = fresh_database().replace("wsmb@", "wsmb:hunter2@") + "_missing";
    let error = open(&Location::Postgres(url)).err().unwrap().to_string();
    assert!(error.contains("_missing\" does not exist") && !error.contains("hunter2"), "{error}");
}
