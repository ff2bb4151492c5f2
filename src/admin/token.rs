use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use subtle::ConstantTimeEq;

pub const FILE: &str = "admin-token";

/// Without a value, nobody is admitted.
pub struct Token(Option<String>);

impl Token {
    /// The configured token, or else the one in `folder`, which is made if it is not there yet.
    pub fn new(configured: Option<&str>, folder: &Path) -> Self {
        let token = configured.map_or_else(|| kept(folder), |token| Ok(token.to_owned())).inspect_err(|error| {
            let file = folder.join(FILE).display().to_string();
            tracing::warn!(file, %error, "cannot keep an admin token, so /api/ is closed; set `admin.token` or `store`");
        });
        Self(token.ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()))
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        self.0.as_ref().is_some_and(|token| bearer(headers).as_bytes().ct_eq(token.as_bytes()).into())
    }
}

/// What a request shows as `Authorization: Bearer`, or else the empty text.
pub fn bearer(headers: &HeaderMap) -> &str {
    let given = headers.get(AUTHORIZATION).and_then(|value| str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
    given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer")).map_or("", |(_, given)| given.trim())
}

fn kept(folder: &Path) -> io::Result<String> {
    let path = folder.join(FILE);
    if !path.exists() {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // A temporary file has mode 0600, and appears under its name only when it is whole.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            Err(error) if error.error.kind() != io::ErrorKind::AlreadyExists => return Err(error.error),
            _ => {}
        }
    }
    std::fs::read_to_string(path)
}
