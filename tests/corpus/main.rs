//! Real contracts and messages through the binary, from the folder that `WSMB_CORPUS` names.
//!
//! The contracts name real hosts, so every service here has a `to` on loopback.

mod contracts;
mod messages;
#[allow(dead_code)]
#[path = "../wss/pki.rs"]
mod pki;
mod reading;
#[path = "../json/round_trip.rs"]
mod round_trip;
mod signatures;
#[path = "../bus/support/mod.rs"]
mod support;
#[allow(dead_code)]
#[path = "../wss/xmlsec.rs"]
mod xmlsec;

use std::fs;
use std::path::{Path, PathBuf};

fn corpus() -> PathBuf {
    let folder = std::env::var_os("WSMB_CORPUS").expect("WSMB_CORPUS names the corpus folder");
    fs::canonicalize(folder).expect("the corpus folder exists")
}

fn table(path: &Path) -> Vec<Vec<String>> {
    fs::read_to_string(path).unwrap().lines().map(|row| row.split('\t').map(String::from).collect()).collect()
}

/// The rows of one of the corpus's tables, less its heading.
fn rows(name: &str) -> Vec<Vec<String>> {
    table(&corpus().join(name)).split_off(1)
}
