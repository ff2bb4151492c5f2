//! Asking a bus to reload.

use serde_json::Value;

pub use crate::amqp::*;

/// A service at `/s` that sends to this path of the back end.
pub fn sending_to(path: &str) -> String {
    format!("services: {{s: {{to: 'BACKEND{path}'}}}}")
}

pub fn desk(operation: &str, fields: &str) -> Http {
    Http::post("/m", envelope(&format!("<{operation} xmlns='urn:wsmb:messaging'>{fields}</{operation}>")))
}

impl Bus {
    #[track_caller]
    pub fn reload_api(&self, method: &str, query: &str) -> Http {
        self.ask_api(Http::request(method, &format!("/api/reload{query}")))
    }

    #[track_caller]
    pub fn reload(&self) -> Value {
        self.reload_api("POST", "").expect_status(200).json()
    }

    #[track_caller]
    pub fn change(&self, backend: &Backend, config: &str) -> Value {
        self.folder.write("wsmb.yaml", expand(backend, config));
        self.reload()
    }

    /// Gives the report of a change that must be refused.
    #[track_caller]
    pub fn refuse(&self, backend: &Backend, config: &str) -> Value {
        self.folder.write("wsmb.yaml", expand(backend, config));
        self.reload_api("POST", "").expect_status(422).json()
    }

    #[track_caller]
    pub fn reload_command(&self, args: &[&str]) -> Output {
        self.folder.clone().env("WSMB_ADMIN", self.admin).run(&[&["reload"], args].concat())
    }

    #[track_caller]
    pub fn wait_until_drained(&self) {
        eventually("no former configuration is left", || self.metric("wsmb_config_draining", &[]) == 0.0);
    }

    /// The path at which a request to `/s` reaches the back end.
    #[track_caller]
    pub fn route(&self, backend: &Backend) -> String {
        self.send(item(1)).expect_status(200);
        backend.last().target().to_owned()
    }
}
