//! Links that open the console signed in. A link ends up in a browser's history, so it holds a code that works once,
//! in place of the token.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use subtle::ConstantTimeEq;
use wsmb_pipeline::lock;

const LIFE: Duration = Duration::from_secs(3600);
const MOST: usize = 100;

struct Link {
    code: String,
    /// That of whoever asked for the link, so that it is worth nothing once the token has been changed.
    token: String,
    made: Instant,
}

#[derive(Default)]
pub struct Links(Mutex<VecDeque<Link>>);

impl Links {
    /// Gives the link, relative to the root of the admin port. A browser sends no fragment to anyone.
    pub fn make(&self, token: &str) -> String {
        let (code, mut all) = (uuid::Uuid::new_v4().simple().to_string(), lock(&self.0));
        all.truncate(MOST - 1);
        all.push_front(Link { code: code.clone(), token: token.to_owned(), made: Instant::now() });
        format!("#code={code}")
    }

    pub fn redeem(&self, code: &str) -> Option<String> {
        let mut all = lock(&self.0);
        let index = all.iter().position(|link| link.code.as_bytes().ct_eq(code.as_bytes()).into())?;
        all.remove(index).filter(|link| link.made.elapsed() < LIFE).map(|link| link.token)
    }
}
