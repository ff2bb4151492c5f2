//! A private PostgreSQL on loopback. It needs only `std`, so any test can include it with `#[path]`.
//!
//! A shell owns the server and reads orders from a pipe. The pipe closes however the test process ends, and the shell
//! then stops the server and removes its files.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

/// Answers each order with one line: `ok`, or the end of the log.
const KEEPER: &str = r#"
bin=$1
trap '' PIPE
folder=$(mktemp -d /tmp/wsmb-postgres.XXXXXX) || exit
trap '"$bin/pg_ctl" stop -D "$folder/data" -m immediate >/dev/null 2>&1; rm -rf "$folder"' EXIT
trap exit HUP INT TERM
cd "$folder"
while read -r order port file text; do
    case $order in
        init) "$bin/initdb" -D data -U wsmb -A trust -E UTF8 --locale=C --no-sync ;;
        start) "$bin/pg_ctl" start -D data -l log -t 120 -o "-p $port -h 127.0.0.1 -k '' -F -N 300 -B 32MB" ;;
        put) (umask 077 && printf %b "$text" >"data/$file") ;;
        stop) "$bin/pg_ctl" stop -D data -t 120 -m fast ;;
    esac </dev/null >>log 2>&1 && echo ok || echo $(tail -n 8 log)
done
"#;

/// The URL of an empty database, on a server that the tests of this process share.
pub fn fresh_database() -> String {
    static SHARED: LazyLock<Server> = LazyLock::new(Server::new);
    SHARED.fresh_database()
}

/// It prints rows and nothing else.
pub fn psql_command() -> Command {
    let mut psql = Command::new(programs().join("psql"));
    psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1"]);
    psql
}

/// Runs SQL in a database, and gives the rows as lines with `|` between the columns.
pub fn psql(url: &str, sql: &str) -> String {
    let output = psql_command().args(["-c", sql, url]).output().expect("psql starts");
    assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// A server for a test that takes it away. It is stopped and removed when dropped.
pub struct Server {
    keeper: Mutex<Child>,
    port: u16,
    databases: AtomicUsize,
}

impl Server {
    /// Makes a server, and starts it.
    #[allow(clippy::new_without_default, reason = "starting a server is no default value")]
    pub fn new() -> Self {
        let mut shell = Command::new("sh");
        // In a group of its own, the shell outlives a Ctrl-C for long enough to clean up.
        shell.args(["-c", KEEPER, "sh"]).arg(programs()).current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        if id(&["-u"]) == Some(0) {
            let account = |name| id(&["-u", name]).zip(id(&["-g", name]));
            let (user, group) = account("postgres")
                .or_else(|| account("nobody"))
                .expect("PostgreSQL does not run as root, and there is no user `postgres` or `nobody`");
            shell.uid(user).gid(group);
        }
        let keeper = Mutex::new(shell.spawn().expect("sh starts"));
        let mut server = Self { keeper, port: 0, databases: AtomicUsize::new(0) };
        server.order("init").expect("initdb succeeds");
        // Another process can take the port before the server does.
        for tries_left in (0..3).rev() {
            server.port = free_port();
            match server.order("start") {
                Ok(()) => break,
                Err(log) => assert!(tries_left > 0, "PostgreSQL does not start: {log}"),
            }
        }
        server
    }

    /// The URL of a new, empty database.
    pub fn fresh_database(&self) -> String {
        let url = |name: &str| format!("postgres://wsmb@127.0.0.1:{}/{name}", self.port);
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        psql(&url("postgres"), &format!("CREATE DATABASE {name}"));
        url(&name)
    }

    /// Ends every connection, and returns once the server is down.
    pub fn stop(&self) {
        self.order("stop").expect("PostgreSQL stops");
    }

    /// Starts a stopped server again, with its data and on its port.
    pub fn start(&self) {
        self.order("start").expect("PostgreSQL starts again");
    }

    /// Writes files, such as `pg_hba.conf` or `server.key`, into the data folder, and restarts the server.
    pub fn configure(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let line = text.replace('\\', r"\\").replace('\n', r"\n");
            self.order_with("put", &format!("{name} {line}")).expect("the file is written");
        }
        self.stop();
        self.start();
    }

    fn order(&self, order: &str) -> Result<(), String> {
        self.order_with(order, "")
    }

    fn order_with(&self, order: &str, rest: &str) -> Result<(), String> {
        let mut keeper = self.keeper.lock().unwrap();
        writeln!(keeper.stdin.as_mut().unwrap(), "{order} {} {rest}", self.port).map_err(|error| error.to_string())?;
        let mut answer = String::new();
        BufReader::new(keeper.stdout.as_mut().unwrap()).read_line(&mut answer).map_err(|error| error.to_string())?;
        if answer == "ok\n" { Ok(()) } else { Err(answer) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.keeper.get_mut().map(Child::wait);
    }
}

/// The folder with `initdb` and its fellows.
fn programs() -> PathBuf {
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let mut packaged: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    packaged.sort();
    let has_all = |folder: &PathBuf| ["initdb", "pg_ctl", "psql"].iter().all(|name| folder.join(name).exists());
    on_path.into_iter().chain(packaged.into_iter().rev()).find(has_all).expect(
        "these tests need PostgreSQL: install it (apt-get install postgresql), or put initdb, pg_ctl and psql on PATH",
    )
}

fn id(arguments: &[&str]) -> Option<u32> {
    String::from_utf8(Command::new("id").args(arguments).output().ok()?.stdout).ok()?.trim().parse().ok()
}

/// Below the range that the system gives out by itself, so that it is still free when a stopped server returns.
fn free_port() -> u16 {
    let ports = (0..1000).map(|round| 15_000 + (RandomState::new().hash_one(round) % 10_000) as u16);
    ports.into_iter().find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a port is free")
}
