//! A bus that serves a queue or a topic at `/m`, and the calls of its producers and consumers.

pub use crate::harness::*;

pub const MESSAGING: &str = "urn:wsmb:messaging";
/// Longer than any test waits, so an answer proves that something ended the wait.
pub const LONG: &str = "<w:waitSeconds>60</w:waitSeconds>";

/// `queue:q` with these settings. `/s` puts whole envelopes into it.
pub fn queue_config(settings: &str) -> String {
    format!(
        "{{queues: {{q: {{visibility: 1h, {settings}}}}}, services: {{m: {{serves: 'queue:q'}}, s: {{to: 'queue:q'}}}}}}"
    )
}

pub fn queue(settings: &str) -> Bus {
    Bus::start(queue_config(settings))
}

/// `topic:t` with these keys, in which `BACKEND` is the back end's URL. `/s` puts whole envelopes into it.
pub fn topic_config(keys: &str) -> String {
    format!("{{topics: {{t: {{{keys}}}}}, services: {{m: {{serves: 'topic:t'}}, s: {{to: 'topic:t'}}}}}}")
}

pub fn topic_on(backend: &Backend, keys: &str) -> Bus {
    start(backend, &topic_config(keys))
}

pub fn topic(keys: &str) -> Bus {
    Bus::start(topic_config(keys))
}

pub fn field(name: &str, value: impl ToString) -> String {
    format!("<w:{name}>{}</w:{name}>", value.to_string())
}

pub fn selector(test: &str) -> String {
    field("selector", test.replace('<', "&lt;"))
}

pub fn of(subscription: &str) -> String {
    field("subscription", subscription)
}

pub fn element(operation: &str, fields: &str) -> String {
    format!("<w:{operation} xmlns:w='{MESSAGING}'>{fields}</w:{operation}>")
}

pub fn request(operation: &str, fields: &str) -> Http {
    Http::post("/m", envelope(&element(operation, fields)))
}

/// The fields that send a message with the number `//n`.
pub fn numbered(number: u32) -> String {
    field("content", format!("<op><n>{number}</n></op>"))
}

impl Http {
    /// The `//n` of each message in an answer.
    pub fn numbers(&self) -> Vec<u32> {
        texts(&self.text(), "n").iter().map(|number| number.parse().unwrap()).collect()
    }

    /// The fields that acknowledge all in an answer.
    pub fn receipts(&self) -> String {
        texts(&self.text(), "m:receipt").iter().map(|receipt| field("receipt", receipt)).collect()
    }
}

impl Bus {
    #[track_caller]
    pub fn try_to(&self, operation: &str, fields: &str) -> Http {
        self.send(request(operation, fields))
    }

    #[track_caller]
    pub fn call(&self, operation: &str, fields: &str) -> Http {
        self.try_to(operation, fields).expect_status(200)
    }

    #[track_caller]
    pub fn put(&self, numbers: impl IntoIterator<Item = u32>) {
        let mut client = self.client();
        numbers.into_iter().for_each(|number| drop(client.send(request("send", &numbered(number))).expect_status(200)));
    }

    /// Receives and acknowledges all that is to be had.
    #[track_caller]
    pub fn take(&self, fields: &str) -> Vec<u32> {
        let answer = self.call("receive", &format!("{fields}{}", field("max", 1000)));
        if !answer.receipts().is_empty() {
            self.call("acknowledge", &answer.receipts());
        }
        answer.numbers()
    }

    #[track_caller]
    pub fn subscribe(&self, fields: &str) -> String {
        self.call("subscribe", fields).element("m:subscription").unwrap()
    }

    /// Starts a long poll, and gives the bus time to make it wait. A test must hold even if that was not enough.
    #[track_caller]
    pub fn wait_for(&self, operation: &str, fields: &str) -> Client {
        let mut client = self.client();
        client.begin(request(operation, &format!("{fields}{LONG}")));
        std::thread::sleep(std::time::Duration::from_millis(200));
        client
    }
}
