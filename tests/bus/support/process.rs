//! The `wsmb` binary, run in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use tempfile::{NamedTempFile, TempDir};

use super::stores::Database;
use super::{Bus, is_on_postgres, poll};

/// A working directory and an environment. It is removed when its last clone is dropped.
#[derive(Clone)]
pub struct Folder {
    dir: Arc<TempDir>,
    env: Vec<(String, String)>,
    pub(super) database: Arc<Database>,
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self { dir: Arc::new(TempDir::new().unwrap()), env: Vec::new(), database: Arc::default() }
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let config = str::from_utf8(content.as_ref()).ok().filter(|_| name == "wsmb.yaml" && is_on_postgres());
        let config = config.map(|config| self.database.named_in(config));
        fs::write(self.path(name), config.as_ref().map_or(content.as_ref(), String::as_bytes)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Writes `config` to wsmb.yaml and runs it on free ports.
    #[track_caller]
    pub fn start(self, config: impl AsRef<[u8]>) -> Bus {
        Bus::launch(self.file("wsmb.yaml", config), &["run"])
    }

    /// Runs a command to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        let mut process = self.spawn(args);
        Output { code: process.wait().code(), stdout: process.stdout(), stderr: process.stderr() }
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        // Files, unlike pipes, never fill up, and hold a line as soon as it is written.
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_wsmb"));
        command.args(args).current_dir(self.dir.path()).env_clear().env("TMPDIR", self.dir.path());
        command.envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH")).envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Process { child: command.spawn().expect("wsmb starts"), stdout, stderr, _folder: self.clone() }
    }
}

impl Output {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Standard error, of a command that must have failed without a crash.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)), "{self:?}");
        self.stderr
    }
}

/// It is killed when it is dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    _folder: Folder,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stdout.path()).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    /// Waits for a line of standard output that holds `marker`, and gives the word that follows the marker.
    #[track_caller]
    pub fn word_after(&mut self, marker: &str) -> String {
        let found = poll(|| {
            let (ended, stdout) = (!self.is_running(), self.stdout());
            let line = stdout.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            let word = line.map(|(line, _)| line.split(' ').next().unwrap().to_owned());
            (ended || word.is_some()).then_some(word)
        });
        let Some(word) = found.flatten() else {
            panic!("no `{marker}` from wsmb:\n{}{}", self.stdout(), self.stderr())
        };
        word
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends a signal such as `TERM`, and does not wait.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert!(self.is_running(), "wsmb has ended:\n{}", self.stderr());
        assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.id())]).status().unwrap().success());
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let Some(status) = poll(|| self.child.try_wait().unwrap()) else { panic!("wsmb runs on:\n{}", self.stderr()) };
        status
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- the log of wsmb ---\n{}", self.stderr());
        }
    }
}
