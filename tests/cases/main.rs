//! `wsmb test`, as its users run it, and the tutorial.

mod asserting;
mod command;
mod examples;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod mistakes;
mod mocking;
mod offline;
mod stateful;
#[path = "../bus/support/mod.rs"]
mod support;
mod tutorial;

use support::*;

/// One service, which sends large amounts to `review` and the rest to `erp`.
const ROUTER: &str = "\
namespaces: {o: 'urn:o'}
destinations:
  erp: http://127.0.0.1:1/erp
  review: http://127.0.0.1:1/review
services:
  s:
    request: {route: {when: //o:amount > 100, to: review}}
    to: erp
";
const PAY: &str = "<pay xmlns='urn:o'><amount>5</amount></pay>";

/// A configuration with one case, `c`, whose keys are `case`.
fn with_case(config: &str, case: &str) -> String {
    let lines = case.replace("PAY", &format!("\"{PAY}\""));
    format!("{config}\ntests:\n  c:\n{}", lines.lines().map(|line| format!("    {line}\n")).collect::<String>())
}

fn run(folder: Folder, config: &str, case: &str) -> Output {
    folder.file("wsmb.yaml", with_case(config, case)).run(&["test"])
}

impl Output {
    #[track_caller]
    fn passed(self) {
        assert_eq!((self.code, &*self.stdout), (Some(0), "ok      c\n1 passed, 0 failed\n"), "{}", self.stderr);
    }

    /// The report.
    #[track_caller]
    fn failed(self) -> String {
        assert!(self.code == Some(1) && self.stdout.ends_with("0 passed, 1 failed\n"), "{self:?}");
        self.stdout
    }
}

#[track_caller]
fn passes(config: &str, case: &str) {
    run(Folder::new(), config, case).passed()
}

#[track_caller]
fn fails(config: &str, case: &str) -> String {
    run(Folder::new(), config, case).failed()
}
