//! One back end that plays every task, and the operator's view of instances.

use serde_json::Value;

pub use crate::queues::*;

/// A service at `/s` that starts the procedure `p`, which has these keys. `b` names the back end.
pub fn config(keys: &str) -> String {
    format!(
        "destinations: {{b: {{url: BACKEND, STEADY}}}}\nservices: {{s: {{to: 'procedure:p'}}}}\nprocedures:\n  p: {{{keys}}}\n"
    )
}

#[track_caller]
pub fn procedure(backend: &Backend, keys: &str) -> Bus {
    start(backend, &config(keys))
}

/// A task that sends `<do>NAME</do>`, with further keys.
pub fn task(name: &str, keys: &str) -> String {
    format!("{{task: {name}, to: b, request: '<do>{name}</do>', {keys}}}")
}

/// Likewise, with the undo `<do>-NAME</do>`.
pub fn undoable(name: &str) -> String {
    task(name, &format!("undo: '<do>-{name}</do>'"))
}

pub fn asked(request: &Http) -> String {
    request.element("do").unwrap_or_else(|| panic!("no task in {request:?}"))
}

pub fn reply(content: &str) -> Http {
    Http::ok(envelope(content))
}

pub fn go() -> Http {
    call("<go><n>7</n></go>")
}

pub fn go_and_leave() -> Http {
    go().with("Prefer", "respond-async").with("Idempotency-Key", "it")
}

impl Backend {
    /// Answers these tasks with a fault, and the others with `<done/>`.
    pub fn refusing(names: &'static [&str]) -> Self {
        Self::start(|request| if names.contains(&&*asked(request)) { fault("Server", "no") } else { reply("<done/>") })
    }

    /// In order of arrival, with spaces between them.
    pub fn tasks(&self) -> String {
        self.requests().iter().map(asked).collect::<Vec<_>>().join(" ")
    }
}

impl Bus {
    #[track_caller]
    pub fn try_procedures(&self, words: &str) -> Output {
        let args: Vec<_> = ["procedures"].into_iter().chain(words.split_whitespace()).collect();
        self.folder.clone().env("WSMB_ADMIN", self.admin).run(&args)
    }

    #[track_caller]
    pub fn procedures(&self, words: &str) -> String {
        self.try_procedures(words).success()
    }

    #[track_caller]
    pub fn api(&self, request: Http) -> Value {
        self.ask_api(request).expect_status(200).json()
    }

    /// Waits until the newest instance is in this state, and gives it.
    #[track_caller]
    pub fn instance_is(&self, state: &str) -> Value {
        let newest = || self.api(Http::get("/api/procedures/instances?state=all"))["instances"][0].clone();
        poll(|| Some(newest()).filter(|own| own["state"] == state))
            .unwrap_or_else(|| panic!("not {state}: {:#}", newest()))
    }
}
