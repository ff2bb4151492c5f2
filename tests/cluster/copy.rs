//! `wsmb store`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use crate::harness::*;
use crate::postgres::{fresh_database, psql, psql_command};

const ORDERED: &str = "reliability: {dedupe: {key: //n}, order: {key: //k}, ASYNC}";

fn config(store: &str, backend: &Backend) -> String {
    expand(backend, &format!("{{store: '{store}', admin: {{token: t}}, services: {{s: {{to: BACKEND, {ORDERED}}}}}}}"))
}

fn bus_on(folder: &Folder, store: &str, backend: &Backend) -> Bus {
    folder.clone().start(config(store, backend))
}

/// Leaves a store that has delivered the number 1, and is paused with 2 and 3. Gives the first acceptance.
fn fill(folder: &Folder, store: &str, backend: &Backend) -> Http {
    let mut bus = bus_on(folder, store, backend);
    let first = bus.accept(item(1));
    bus.outcome(&first);
    bus.queue("pause --service s");
    [2, 3].into_iter().for_each(|number| drop(bus.accept(item(number))));
    assert!(bus.terminate().success());
    first
}

fn copy(folder: &Folder, from: &str, to: &str) -> Output {
    folder.run(&["store", "copy", from, to])
}

/// The index of SQLite's log is shared memory, which every reader writes.
fn files(folder: &Folder, store: &str) -> BTreeMap<String, Vec<u8>> {
    let names = folder.path(store).read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let read = |name: &str| std::fs::read(folder.path(store).join(name)).unwrap();
    names.filter(|name| !name.ends_with("-shm")).map(|name| (name.clone(), read(&name))).collect()
}

fn tables(database: &str) -> String {
    psql(database, "SELECT count(*) FROM pg_tables WHERE schemaname = 'wsmb'")
}

/// Holds a lock until it is dropped, so that a copy stops at a known point.
struct Obstacle(Child);

impl Obstacle {
    fn new(database: &str, statement: &str) -> Self {
        let mut child = psql_command().arg(database).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "BEGIN; {statement}; SELECT 1;").unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }

    /// Stops a copy to this database once it has surveyed its source, as it is about to write `bodies`.
    fn before_bodies(database: &str) -> Self {
        psql(
            database,
            "CREATE FUNCTION public.wait() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END'",
        );
        on_bodies(database, "BEFORE INSERT ON wsmb.bodies EXECUTE FUNCTION public.wait()");
        Self::new(database, "SELECT pg_advisory_xact_lock(7)")
    }

    fn await_waiter(database: &str) {
        let waiting =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("something waits for a lock", || psql(database, waiting) != "0");
    }
}

impl Drop for Obstacle {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// Gives the table `bodies` a trigger as soon as it is made.
fn on_bodies(database: &str, trigger: &str) {
    psql(
        database,
        &format!(
            "CREATE FUNCTION public.attach() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'wsmb.bodies') THEN
                     CREATE TRIGGER own {trigger};
                 END IF;
             END $$;
             CREATE EVENT TRIGGER attach ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION public.attach()"
        ),
    );
}

#[test]
fn a_store_keeps_its_backlog_keys_replies_and_pauses_through_every_kind_of_copy() {
    let (folder, backend) = (Folder::new(), Backend::done());
    let first = fill(&folder, "old", &backend);
    let before = files(&folder, "old");
    for pair in ["old", &fresh_database(), &fresh_database(), "back", "new"].windows(2) {
        let output = copy(&folder, pair[0], pair[1]);
        assert_has(&output.stderr, "Checking ");
        assert_has(output.success(), "Messages: 2 pending, 0 in flight");
    }
    assert!(before == files(&folder, "old"), "the source was changed");
    assert_eq!(files(&folder, "new").keys().collect::<Vec<_>>(), ["wsmb.db"]);

    let bus = bus_on(&folder, "new", &backend);
    assert_eq!(number(&bus.outcome(&first)), 1);
    [1, 3, 4].into_iter().for_each(|number| drop(bus.accept(item(number))));
    assert_eq!(backend.numbers(), [1]);
    bus.queue("resume");
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2, 3, 4]);
}

#[test]
fn what_was_in_flight_at_a_crash_is_in_doubt_in_the_copy_and_is_not_sent_again() {
    for (from, to) in [("old".to_owned(), fresh_database()), (fresh_database(), "new".to_owned())] {
        let (folder, backend) = (Folder::new(), Backend::failing(1, || Act::Hang));
        let mut bus = bus_on(&folder, &from, &backend);
        let accepted = bus.accept(item(1));
        backend.wait_for(1);
        bus.kill();
        let before = (from == "old").then(|| files(&folder, "old"));
        assert_has(copy(&folder, &from, &to).success(), "1 in flight");
        assert!(before.is_none_or(|before| before == files(&folder, "old")), "the source was changed");
        bus_on(&folder, &to, &backend).outcome(&accepted).expect_fault(500, "in-doubt");
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn a_paused_original_and_a_paused_copy_deliver_nothing_until_they_are_resumed() {
    for (from, to) in [("old".to_owned(), fresh_database()), (fresh_database(), "new".to_owned())] {
        let (folder, backend) = (Folder::new(), Backend::start(|_| Http::reply(503)));
        let mut bus = bus_on(&folder, &from, &backend);
        bus.accept(item(1));
        assert!(bus.terminate().success());
        let told = copy(&folder, &from, "spare").success();
        assert_has(&told, "could deliver 1 message a second time");
        assert_has(&told, "`wsmb store pause ");
        assert_has(folder.run(&["store", "copy", "--paused", &from, &to]).success(), "until `wsmb queue resume`");
        folder.run(&["store", "pause", &from]).success();

        backend.script(done);
        for store in [&from, &to] {
            let sent = backend.count();
            let bus = bus_on(&folder, store, &backend);
            assert_has(bus.queue("summary"), "paused");
            assert_eq!((bus.depth("pending"), backend.count()), (1, sent));
            bus.queue("resume");
            bus.drain();
        }
    }
}

#[test]
fn an_older_format_is_migrated_in_the_copy_alone() {
    let (folder, backend, old) = (Folder::new(), Backend::done(), fresh_database());
    let first = include_str!("../../bus/store/src/migrations/1.sql");
    let first = first.replace(" ID,", " BIGINT PRIMARY KEY,").replace(" BYTES", " BYTEA");
    let rows = "INSERT INTO queues VALUES (1, 's', '', 'x'); UPDATE wsmb SET next_id = 500; CREATE TABLE notes (a INT)";
    psql(&old, &format!("CREATE SCHEMA wsmb; SET search_path = wsmb;\n{first}{rows}"));
    let (before, new) = (tables(&old), fresh_database());
    for to in ["new", &new] {
        let told = copy(&folder, &old, to).success();
        assert_has(&told, "migrated from format 1 to ");
        assert_has(&told, "left out: notes.");
        let bus = bus_on(&folder, to, &backend);
        bus.outcome(&bus.accept(item(1)));
        assert!(bus.column("list --state delivered", "ref")[0][1..].parse::<u32>().unwrap() >= 500);
    }
    assert_eq!(psql(&new, "SELECT destination, retries FROM wsmb.queues WHERE id = 1"), "x|0");
    assert_eq!((psql(&old, "SELECT version FROM wsmb.wsmb"), tables(&old)), ("1".to_owned(), before));

    psql(&old, "ALTER TABLE wsmb.queues ADD COLUMN note TEXT");
    assert_has(copy(&folder, &old, "other").failure(), "its table `queues` is not as wsmb made it");
    psql(&old, "UPDATE wsmb.wsmb SET version = 99");
    assert_has(copy(&folder, &old, "other").failure(), "a newer wsmb wrote it");
}

#[test]
fn many_batches_of_any_bytes_and_text_come_back_as_they_were() {
    let (folder, old, new) = (Folder::new(), fresh_database(), fresh_database());
    fill(&folder, &old, &Backend::done());
    psql(
        &old,
        r"INSERT INTO wsmb.endings SELECT -n, decode(repeat(md5(n::text), n % 50), 'hex') FROM generate_series(1, 9000) n;
          INSERT INTO wsmb.endings VALUES (-9001, decode(repeat('00ff', 2000000), 'hex'));
          INSERT INTO wsmb.records VALUES (E'''\t\n\\.é😀', -9223372036854775808, 1, NULL), ('', 0, 1, '')",
    );
    copy(&folder, &old, "between").success();
    copy(&folder, "between", &new).success();
    let all = "SELECT md5(string_agg(e::text, '' ORDER BY id)) FROM wsmb.endings e
               UNION ALL SELECT string_agg(r::text, '' ORDER BY name) FROM wsmb.records r";
    assert_eq!(psql(&old, all), psql(&new, all));
}

#[test]
fn a_store_in_use_a_missing_source_and_a_target_with_data_are_refused() {
    for [from, to, absent] in [["a", "b", "c"].map(str::to_owned), [(); 3].map(|()| fresh_database())] {
        let (folder, backend) = (Folder::new(), Backend::done());
        assert_has(copy(&folder, &absent, "unmade").failure(), "there is no store there");
        assert_has(folder.run(&["store", "pause", &absent]).failure(), "there is no store there");
        fill(&folder, &from, &backend);
        assert_has(copy(&folder, &from, &from).failure(), "the same store");
        for busy in [&from, &to] {
            let mut bus = bus_on(&folder, busy, &backend);
            assert_has(copy(&folder, &from, &to).failure(), "is using it");
            assert!(bus.terminate().success());
        }
        assert!(!folder.path("unmade").exists() && !folder.path("c").exists());
        // A bus has been started on the target, but has stored nothing.
        copy(&folder, &from, &to).success();
        assert_has(copy(&folder, &from, &to).failure(), "it holds data already");
        assert_eq!(bus_on(&folder, &to, &backend).depth("pending"), 2);
    }
}

#[test]
fn a_copy_that_is_killed_leaves_no_store_and_can_be_run_again() {
    let (folder, from, to) = (Folder::new(), fresh_database(), fresh_database());
    fill(&folder, &from, &Backend::done());
    for (target, blocked) in [(&*to, &to), ("new", &from)] {
        let obstacle = match target {
            "new" => Obstacle::new(&from, "LOCK wsmb.bodies"),
            _ => Obstacle::before_bodies(&to),
        };
        let mut copying = folder.spawn(&["store", "copy", &from, target]);
        Obstacle::await_waiter(blocked);
        copying.kill();
        drop(obstacle);
        match target {
            "new" => assert_eq!(folder.path("new/wsmb.db").metadata().map_or(0, |file| file.len()), 0),
            _ => assert_eq!(tables(&to), "0"),
        }
        assert_has(copy(&folder, &from, target).success(), "2 pending");
    }
    assert_eq!(files(&folder, "new").keys().collect::<Vec<_>>(), ["wsmb.db"]);
}

#[test]
fn a_bus_that_is_started_on_the_source_meanwhile_undoes_the_copy() {
    let (folder, from, to) = (Folder::new(), fresh_database(), fresh_database());
    fill(&folder, &from, &Backend::done());
    let obstacle = Obstacle::before_bodies(&to);
    let mut copying = folder.spawn(&["store", "copy", &from, &to]);
    Obstacle::await_waiter(&to);
    let _bus = folder.spawn(&["run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]);
    Obstacle::await_waiter(&from);
    drop(obstacle);
    assert!(!copying.wait().success());
    assert_has(copying.stderr(), "is using it");
    assert_eq!(tables(&to), "0");
}

#[test]
fn the_check_finds_one_changed_byte_and_nothing_is_kept() {
    let (folder, to) = (Folder::new(), fresh_database());
    fill(&folder, "old", &Backend::done());
    let spoil = "'BEGIN NEW.bytes = set_byte(NEW.bytes, 40, get_byte(NEW.bytes, 40) # 1); RETURN NEW; END'";
    psql(&to, &format!("CREATE FUNCTION public.spoil() RETURNS trigger LANGUAGE plpgsql AS {spoil}"));
    on_bodies(&to, "BEFORE INSERT ON wsmb.bodies FOR EACH ROW EXECUTE FUNCTION public.spoil()");
    assert_has(copy(&folder, "old", &to).failure(), "in the table `bodies`: the 2 rows of the copy differ");
    assert_eq!(tables(&to), "0");
}

#[test]
fn the_token_and_the_snapshots_follow_to_a_folder_and_are_mentioned_otherwise() {
    let folder = Folder::new().file("old/admin-token", "made").file("old/contracts/a/b.wsdl", "kept");
    fill(&folder, "old", &Backend::done());
    assert_has(copy(&folder, "old", "new").success(), "Copied admin-token and contracts too.");
    assert_eq!([folder.read("new/admin-token"), folder.read("new/contracts/a/b.wsdl")], ["made", "kept"]);
    folder.write("other/admin-token", "its own");
    copy(&folder, "old", "other").success();
    assert_eq!(folder.read("other/admin-token"), "its own");
    assert_has(copy(&folder, "old", &fresh_database()).success(), "Keep admin-token and contracts from old");
}

#[test]
fn no_password_is_printed() {
    let folder = Folder::new();
    fill(&folder, "old", &Backend::done());
    let url = fresh_database().replace("wsmb@", "wsmb:hunter2@");
    let bare = url.replace("wsmb:hunter2@", "");
    let wrong = [
        url.replace("postgres:", "postgress:"),
        url.replace("://", ":/"),
        url.replace("hunter2", "a@hunter2"),
        url.replace("/test", "/absent"),
        format!("{bare}?password=a@hunter2"),
        format!("{bare}?password=hunter2&sslmode=no"),
        format!("{bare}&password=hunter2"),
        format!("{bare}?user=wsmb;password=hunter2"),
        format!("{bare}?sslmode=disable?password=hunter2"),
        "host=127.0.0.1 password=hunter2".to_owned(),
    ];
    for to in wrong.iter().chain([&url]) {
        let output = copy(&folder, "old", to);
        assert_eq!(output.code == Some(0), *to == url, "{output:?}");
        assert_lacks(output.stdout + &output.stderr, "hunter2");
    }
    assert_lacks(copy(&folder, &url, "new").success(), "hunter2");
}
