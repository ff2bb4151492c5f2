//! Numbered messages, a back end that tells them apart, and the operator's view of a bus.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use serde_json::Value;

pub use crate::fixtures::*;
pub use crate::support::*;

/// Runs a service at `/s` with these keys under `reliability`.
#[track_caller]
pub fn reliable(backend: &Backend, reliability: &str) -> Bus {
    reliable_with(backend, reliability, "")
}

/// Like `reliable`, with further keys for the service.
#[track_caller]
pub fn reliable_with(backend: &Backend, reliability: &str, keys: &str) -> Bus {
    start(
        backend,
        &format!("services: {{s: {{to: {{url: BACKEND, STEADY}}, reliability: {{{reliability}}}, {keys}}}}}"),
    )
}

#[track_caller]
pub fn start(backend: &Backend, config: &str) -> Bus {
    folder().start(expand(backend, config))
}

/// In a configuration, `BACKEND` is the back end's URL, `STEADY` a breaker that never opens, and `SOON` a short
/// backoff. `ASYNC` is a queue with that backoff whose callers do not wait.
pub fn expand(backend: &Backend, config: &str) -> String {
    config
        .replace("BACKEND", &backend.url())
        .replace("STEADY", "breaker: {failures: 1000000}")
        .replace("ASYNC", "queue: {wait: 0s, SOON}")
        .replace("SOON", "backoff: 20ms, max_backoff: 80ms")
}

/// A request with the key `//k` and the number `//n`.
pub fn keyed(key: &str, number: u32) -> Http {
    call(&format!("<op><k>{key}</k><n>{number}</n></op>"))
}

pub fn item(number: u32) -> Http {
    keyed("a", number)
}

/// A request with a `//n` for each number, to be split there.
pub fn batch(id: &str, numbers: &[u32]) -> Http {
    let parts: String = numbers.iter().map(|number| format!("<n>{number}</n>")).collect();
    call(&format!("<op><k>a</k>{parts}</op>")).with("Idempotency-Key", id)
}

pub fn number(message: &Http) -> u32 {
    message.element("n").unwrap_or_else(|| panic!("no number in {message:?}")).parse().unwrap()
}

pub fn done(request: &Http) -> Http {
    Http::ok(envelope(&format!("<done><n>{}</n></done>", number(request))))
}

pub fn page(status: u16) -> Http {
    Http::reply(status).with("Content-Type", "text/html").with_body("<html>oops</html>")
}

/// Sends each request on a thread of its own.
pub fn together(bus: &Bus, requests: impl IntoIterator<Item = Http>) -> Vec<Http> {
    let mut clients: Vec<_> = requests.into_iter().map(|request| (bus.client(), request)).collect();
    thread::scope(|scope| {
        let calls = clients.iter_mut().map(|(client, request)| scope.spawn(|| client.send(request.clone())));
        calls.collect::<Vec<_>>().into_iter().map(|call| call.join().unwrap()).collect()
    })
}

impl Backend {
    /// Answers with the request's number.
    pub fn done() -> Self {
        Self::start(done)
    }

    /// Answers like `done`, except to the number `bad`.
    pub fn failing(bad: u32, act: fn() -> Act) -> Self {
        Self::start(move |request| if number(request) == bad { act() } else { done(request).into() })
    }

    /// No two of its replies are alike, and each sets a cookie.
    pub fn counting() -> Self {
        let calls = AtomicUsize::new(1);
        Self::start(move |_| {
            let call = calls.fetch_add(1, SeqCst);
            Http::ok(envelope(&format!("<call>{call}</call>"))).with("Set-Cookie", format!("session={call}"))
        })
    }

    /// The numbers of the requests so far, in order of arrival.
    pub fn numbers(&self) -> Vec<u32> {
        self.requests().iter().map(number).collect()
    }

    pub fn numbers_at(&self, target: &str) -> Vec<u32> {
        self.requests().iter().filter(|request| request.target() == target).map(number).collect()
    }
}

impl Bus {
    #[track_caller]
    pub fn accept(&self, request: Http) -> Http {
        self.send(request).expect_status(202)
    }

    /// Asks once at the Location that `accepted` gave. The port changes with a restart, so only its path is used.
    #[track_caller]
    pub fn ask(&self, accepted: &Http) -> Http {
        let location = accepted.header("Location").unwrap_or_else(|| panic!("no Location in {accepted:?}"));
        self.get(&format!("/{}", location.splitn(4, '/').last().unwrap()))
    }

    #[track_caller]
    pub fn outcome(&self, accepted: &Http) -> Http {
        poll(|| Some(self.ask(accepted)).filter(|reply| reply.status() != 202)).expect("the request ends")
    }

    /// Runs `wsmb queue` with these words, beside the bus's configuration.
    #[track_caller]
    pub fn try_queue(&self, words: &str) -> Output {
        let args: Vec<_> = ["queue"].into_iter().chain(words.split_whitespace()).collect();
        self.folder.clone().env("WSMB_ADMIN", self.admin).run(&args)
    }

    #[track_caller]
    pub fn queue(&self, words: &str) -> String {
        self.try_queue(words).success()
    }

    #[track_caller]
    pub fn queue_json(&self, words: &str) -> Value {
        serde_json::from_str(&self.queue(&format!("{words} --json"))).unwrap()
    }

    /// One field of each message that `wsmb queue WORDS --json` prints.
    #[track_caller]
    pub fn column(&self, words: &str, field: &str) -> Vec<String> {
        let messages = self.queue_json(words);
        messages.as_array().unwrap().iter().map(|message| message[field].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn depth(&self, state: &str) -> usize {
        self.metric("wsmb_queue_messages", &[("state", state)]) as usize
    }

    #[track_caller]
    pub fn wait_until(&self, count: usize, state: &str) {
        eventually(&format!("{count} messages are {state}"), || self.depth(state) == count);
    }

    /// Waits until every stored message is resolved.
    #[track_caller]
    pub fn drain(&self) {
        eventually("the queues are empty", || self.metric("wsmb_queue_messages", &[]) == 0.0);
    }

    /// Stops in good order, and starts again with another configuration.
    #[track_caller]
    pub fn reconfigure(&mut self, backend: &Backend, config: &str) {
        assert!(self.terminate().success());
        self.folder.write("wsmb.yaml", expand(backend, config));
        self.restart();
    }
}
