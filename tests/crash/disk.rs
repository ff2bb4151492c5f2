//! A bus on a disk that a test can stall, break and fill. disk.c does the work.

use std::fs;
use std::process::Command;

use crate::api::TOKEN;
use crate::support::{Backend, Bus, Folder, eventually};

pub struct Disk(Folder);

impl Disk {
    /// Starts a bus whose service `/s` has this `reliability`.
    pub fn start(backend: &Backend, reliability: &str) -> (Self, Bus) {
        let folder = Folder::new().file("disk.c", include_str!("disk.c"));
        let library = folder.path("disk.so");
        let mut compiler = Command::new(std::env::var("CC").unwrap_or_else(|_| "cc".to_owned()));
        compiler.args(["-shared", "-fPIC", "-Wall", "-o"]).arg(&library).arg(folder.path("disk.c")).arg("-ldl");
        assert!(compiler.status().expect("there is a C compiler").success(), "disk.c does not compile");
        let folder = folder.env("LD_PRELOAD", library.display());
        let service = format!("{{to: '{}', reliability: {reliability}}}", backend.url());
        (Self(folder.clone()), folder.start(format!("{{admin: {{token: {TOKEN}}}, services: {{s: {service}}}}}")))
    }

    /// Stalls the sync that follows a write of `text`, and lets any other go on.
    pub fn hold_sync_of(&self, text: &str) {
        // Renamed into place, so that there is no moment without a hold.
        self.0.write("next-hold", text);
        fs::rename(self.0.path("next-hold"), self.0.path("hold")).unwrap();
    }

    #[track_caller]
    pub fn wait_until_syncing(&self, text: &str) {
        let held = || fs::read_to_string(self.0.path("held")).is_ok_and(|held| held == text);
        eventually(&format!("`{text}` is written, and its file is being synced"), held);
    }

    pub fn fail_held_syncs(&self) {
        self.0.write("fail", "");
    }

    pub fn release_syncs(&self) {
        fs::remove_file(self.0.path("hold")).unwrap();
    }

    pub fn fill(&self) {
        self.0.write("full", "");
    }

    pub fn make_room(&self) {
        fs::remove_file(self.0.path("full")).unwrap();
    }
}
