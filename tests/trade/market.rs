//! A bus with a registry. Offers are paths of one back end, which answers with the path that was called.

pub use serde_json::{Value, json};

pub use crate::harness::*;

pub const TYPES: &str = "types: {
    Printer: {properties: {price: number, region: text, duplex: boolean}},
    ColourPrinter: {extends: Printer, properties: {inks: number}},
    Orders: {wsdl: orders.wsdl, properties: {region: text}}}";

/// Each one's key is its name.
const CALLERS: [&str; 6] = ["ann", "bob", "cyd", "dee", "east", "west"];

pub fn naming(request: &Http) -> Http {
    Http::ok(envelope(&format!("<by>{}</by>", request.target().trim_start_matches('/').replace('&', "&amp;"))))
}

pub fn instances() -> Backend {
    Backend::start(naming)
}

/// `BACKEND` is the back end's URL. `more` are further keys at the top.
pub fn config(backend: &Backend, registry: &str, more: &str) -> String {
    let callers = CALLERS.map(|name| format!("{name}: {{api_key: {name}}}")).join(", ");
    expand(backend, &format!("{{callers: {{{callers}}}, registry: {{{TYPES}, {registry}}}, {more}}}"))
}

/// A service at `/s` that asks the trader for a printer, with these keys.
pub fn printing(keys: &str) -> String {
    format!("services: {{s: {{to: {{url: 'trader:Printer', {keys}}}}}}}")
}

/// Printers of the configuration, each with a name and properties.
pub fn printers(offers: &[(&str, &str)]) -> String {
    let offer =
        |(name, own): &(&str, &str)| format!("{name}: {{type: Printer, url: BACKEND/{name}, properties: {{{own}}}}}");
    format!("offers: {{{}}}", offers.iter().map(offer).collect::<Vec<_>>().join(", "))
}

#[track_caller]
pub fn trading(backend: &Backend, registry: &str, keys: &str) -> Bus {
    folder().start(config(backend, registry, &printing(keys)))
}

/// The federation `f` of ann and bob, which cyd may join.
pub fn federation(keys: &str) -> String {
    format!("f: {{members: [ann, bob], admits: cyd, addresses: BACKEND, {keys}}}")
}

#[track_caller]
pub fn federated(backend: &Backend, keys: &str) -> Bus {
    folder().start(config(backend, &format!("federations: {{{}}}", federation(keys)), ""))
}

/// The terms of an order service at a path of the back end.
pub fn orders(backend: &Backend, path: &str, operations: &[&str]) -> Value {
    json!({ "type": "Orders", "url": format!("{}/{path}", backend.url()), "operations": operations })
}

pub fn printer(backend: &Backend, path: &str, properties: Value) -> Value {
    json!({ "type": "Printer", "url": format!("{}/{path}", backend.url()), "properties": properties })
}

/// `terms`, with more.
pub fn with(mut terms: Value, more: Value) -> Value {
    terms.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    terms
}

#[track_caller]
pub fn served_by(reply: Http) -> String {
    reply.expect_status(200).element("by").unwrap()
}

#[track_caller]
pub fn refused(reply: Http, status: u16, part: &str) {
    assert_has(reply.expect_status(status).json()["error"].as_str().unwrap(), part);
}

fn request(line: &str, root: &str, body: &Value) -> Http {
    let (method, path) = line.split_once(' ').unwrap();
    let body = match body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Http::request(method, &format!("{root}{path}")).with_body(body)
}

pub fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

impl Bus {
    /// The offers that serve so many requests to `/s`, one after another.
    #[track_caller]
    pub fn turns(&self, count: u32) -> Vec<String> {
        let mut client = self.client();
        (0..count).map(|number| served_by(client.send(item(number)))).collect()
    }

    /// As the operator. `line` is a method and a resource.
    #[track_caller]
    pub fn operate(&self, line: &str, body: Value) -> Http {
        self.ask_api(request(line, "/api/registry/", &body))
    }

    #[track_caller]
    pub fn export(&self, name: &str, terms: Value) {
        self.operate(&format!("PUT offers/{name}"), terms).expect_status(200);
    }

    /// Runs `wsmb WORDS` as the operator.
    pub fn command(&self, words: &[&str]) -> Output {
        self.folder.run(&[words, &["--admin", &self.admin.to_string()]].concat())
    }

    /// A caller at the federation `f`.
    pub fn member<'b>(&'b self, name: &'b str) -> Member<'b> {
        Member { bus: self, name, federation: "f" }
    }
}

#[derive(Clone, Copy)]
pub struct Member<'b> {
    bus: &'b Bus,
    name: &'b str,
    federation: &'b str,
}

impl<'b> Member<'b> {
    pub fn at(self, federation: &'b str) -> Self {
        Self { federation, ..self }
    }

    #[track_caller]
    pub fn send(&self, request: Http) -> Http {
        self.bus.send(request.with("X-Api-Key", self.name))
    }

    #[track_caller]
    pub fn api(&self, line: &str, body: Value) -> Http {
        self.send(request(line, &format!("/federations/{}/api/", self.federation), &body))
    }

    #[track_caller]
    pub fn does(&self, line: &str, body: Value) -> Value {
        self.api(line, body).expect_status(200).json()
    }

    /// Calls GetStatus, with a query that is empty or starts with `?`.
    #[track_caller]
    pub fn status(&self, query: &str) -> Http {
        self.send(Http::post(&format!("/federations/{}/Orders{query}", self.federation), envelope(GET_STATUS)))
    }

    #[track_caller]
    pub fn place_order(&self) -> Http {
        self.send(Http::post(&format!("/federations/{}/Orders", self.federation), envelope(&order(&["1"]))))
    }

    /// A folder from which `wsmb` calls as this member.
    pub fn folder(&self) -> Folder {
        Folder::new().env("WSMB_BUS", self.bus.url()).env("WSMB_KEY", self.name).env("WSMB_FEDERATION", self.federation)
    }
}
