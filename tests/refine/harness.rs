use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::fixtures::{GET_STATUS, folder};
use crate::support::*;

pub const QUEUE: &str = "message-oriented-middleware";
pub const DEDUPE: &str = "idempotent-receiver";
pub const BREAKER: &str = "circuit-breaker";

/// A folder with `config` as wsmb.yaml, the shop's contract, and a probe.
pub fn holding(config: impl AsRef<[u8]>) -> Folder {
    folder().file("ping.xml", envelope(GET_STATUS)).file("wsmb.yaml", config)
}

impl Folder {
    /// Runs `wsmb refine` with these words.
    #[track_caller]
    pub fn refine(&self, words: &str) -> Output {
        self.run(&Vec::from_iter(["refine"].into_iter().chain(words.split_whitespace())))
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn git_apply(&self, diff: &str) {
        let mut git = Command::new("git");
        git.args(["apply", "--whitespace=nowarn"]).env("GIT_DIR", self.path("no-repository"));
        let mut child = git.current_dir(self.path("")).stdin(Stdio::piped()).spawn().expect("git is installed");
        child.stdin.take().unwrap().write_all(diff.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "{diff}");
    }

    /// Gives `file` after the refinement, having seen that the diff makes the same of it as `--write`, and that a
    /// second time changes nothing.
    #[track_caller]
    pub fn refined(&self, words: &str, file: &str) -> String {
        let (before, diff) = (self.bytes(file), self.refine(words).success());
        assert_bytes(self.bytes(file), &before);
        self.git_apply(&diff);
        let patched = self.read(file);
        self.write(file, before);
        for expected in [&*diff, ""] {
            assert_eq!(self.refine(&format!("{words} --write")).success(), expected);
            assert_eq!(self.read(file), patched);
        }
        patched
    }
}

#[track_caller]
pub fn refined(words: &str, config: &str) -> String {
    let files = holding(config);
    let text = files.refined(words, "wsmb.yaml");
    files.run(&["check"]).success();
    text
}

/// Why a refinement is refused.
#[track_caller]
pub fn refusal(words: &str, config: &str) -> String {
    let files = holding(config);
    let cause = files.refine(&format!("{words} --write")).failure();
    assert_eq!(files.read("wsmb.yaml"), config);
    cause
}
