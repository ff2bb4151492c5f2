//! Which files a configuration is made of. They are read by many parts of the bus, on several threads, and a build
//! that fails gives back none of those parts. So the list belongs to the process, which builds one at a time.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// It changes when a file is written or replaced, or when a link on the way to it leads elsewhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    /// A folder has the same as a missing file, whatever happens in it.
    pub fn of(path: &Path) -> Self {
        let file = path.metadata().ok().filter(|found| found.is_file());
        Self(file.map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec())))
    }
}

#[derive(Default)]
pub struct Noted {
    /// Whether or not they exist.
    pub files: BTreeMap<PathBuf, Stamp>,
    /// A new file that matches one of these belongs to the configuration.
    pub patterns: Vec<String>,
}

fn noted() -> MutexGuard<'static, Noted> {
    static NOTED: LazyLock<Mutex<Noted>> = LazyLock::new(Mutex::default);
    NOTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Call it before the file is read, so that no later change goes unseen.
pub fn note(path: &Path) {
    noted().files.entry(path.to_owned()).or_insert_with(|| Stamp::of(path));
}

pub fn note_pattern(pattern: &str) {
    noted().patterns.push(pattern.to_owned());
}

pub fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    note(path);
    std::fs::read(path)
}

/// What was noted since the last call.
pub fn take_noted() -> Noted {
    std::mem::take(&mut noted())
}
