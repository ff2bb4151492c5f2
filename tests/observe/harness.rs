//! An operator with the admin token, and a message full of things that must not be shown.

pub use serde_json::Value;

pub use crate::reliable::*;

pub const MASK: &str = "********";
pub const CARD: &str = "4111222233334444";
/// It turns `card` into `pan`, a name that no mask knows.
pub const RENAME: &str = "<xsl:template match='card'><pan><xsl:value-of select='.'/></pan></xsl:template>";

/// Runs `config`, with `rename.xsl` beside it.
#[track_caller]
pub fn observed(backend: &Backend, config: &str) -> Bus {
    folder().file("rename.xsl", stylesheet(RENAME)).start(expand(backend, config))
}

pub fn payment(number: u32) -> Http {
    call(&format!("<pay><n>{number}</n><card>{CARD}</card></pay>"))
}

pub fn encoded(parameters: &[(&str, &str)]) -> String {
    serde_urlencoded::to_string(parameters).unwrap()
}

/// One field of each passage or stop.
pub fn each<'v>(all: impl IntoIterator<Item = &'v Value>, field: &str) -> Vec<&'v str> {
    all.into_iter().map(|own| own[field].as_str().unwrap_or("")).collect()
}

pub fn stops(passage: &Value) -> &Vec<Value> {
    passage["stops"].as_array().unwrap()
}

/// The body at the first stop of this kind, or at the stop before it that has the same.
pub fn body_at<'v>(passage: &'v Value, point: &str) -> &'v str {
    let index = stops(passage).iter().position(|stop| stop["point"] == point).unwrap_or_else(|| panic!("{passage:#}"));
    stops(passage)[..=index].iter().rev().find_map(|stop| stop["message"]["body"].as_str()).unwrap()
}

pub struct Tap<'b>(&'b Bus, pub String);

impl Bus {
    #[track_caller]
    pub fn try_tap(&self, filter: &[(&str, &str)]) -> Http {
        self.ask_api(Http::request("POST", &format!("/api/tap?{}", encoded(filter))))
    }

    #[track_caller]
    pub fn tap(&self, filter: &[(&str, &str)]) -> Tap<'_> {
        Tap(self, format!("/api/tap/{}", self.try_tap(filter).expect_status(201).json()["tap"].as_str().unwrap()))
    }

    #[track_caller]
    pub fn try_history(&self, search: &[(&str, &str)]) -> Http {
        self.ask_api(Http::get(&format!("/api/history?{}", encoded(search))))
    }

    #[track_caller]
    pub fn history(&self, search: &[(&str, &str)]) -> Vec<Value> {
        self.try_history(search).expect_status(200).json()["passages"].as_array().unwrap().clone()
    }

    /// Waits until the history has so many passages, and gives them whole, newest first.
    #[track_caller]
    pub fn kept(&self, count: usize) -> Vec<Value> {
        let all = poll(|| Some(self.history(&[("contents", "true")])).filter(|all| all.len() == count));
        all.unwrap_or_else(|| panic!("not {count}: {:#?}", self.history(&[])))
    }

    /// The bus's folder, for commands that talk to it.
    pub fn commands(&self) -> Folder {
        self.folder.clone().env("WSMB_ADMIN", self.admin)
    }
}

impl Tap<'_> {
    #[track_caller]
    pub fn poll(&self, wait: &str) -> Value {
        self.0.ask_api(Http::get(&format!("{}?wait={wait}", self.1))).expect_status(200).json()
    }

    /// Waits for just so many passages.
    #[track_caller]
    pub fn take(&self, count: usize) -> Vec<Value> {
        let mut passages = Vec::new();
        eventually(&format!("{count} passages are tapped"), || {
            passages.extend(self.poll("1s")["passages"].as_array().unwrap().clone());
            passages.len() >= count
        });
        assert_eq!(passages.len(), count, "{passages:#?}");
        passages
    }

    #[track_caller]
    pub fn next(&self) -> Value {
        self.take(1).remove(0)
    }
}
