//! Runs the real binary between a raw HTTP client and a scripted back end, all on loopback.

// Several test binaries include this module, and each uses only a part of it.
#![allow(dead_code, unused_imports)]

mod backend;
mod bus;
mod client;
mod http;
#[path = "../../support/postgres.rs"]
pub mod postgres;
mod process;
mod soap;
mod stores;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use backend::{Act, Backend, Gate};
pub use bus::Bus;
pub use client::Client;
pub use http::Http;
pub use process::{Folder, Output, Process};
pub use soap::*;
pub use stores::{again_on_postgres, is_on_postgres, with_store};

/// How long a test waits for something that should happen at once. Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Polls until `probe` gives a value, or gives up after `PATIENCE`.
pub fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            found => return found,
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(|| holds().then_some(())).is_some(), "gave up waiting until {what}");
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected `{part}` in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "did not expect `{part}` in:\n{}", text.as_ref());
}

/// Compares exactly, and shows a difference as text.
#[track_caller]
pub fn assert_bytes(found: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    let (found, expected) = (found.as_ref(), expected.as_ref());
    assert!(found == expected, "found:\n{}\nexpected:\n{}", found.escape_ascii(), expected.escape_ascii());
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The language and the content of each code block of a page.
pub fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// The contents of a page's code blocks in one language.
pub fn fenced<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    code_blocks(page).filter(|(own, _)| *own == language).map(|(_, content)| content).collect()
}
