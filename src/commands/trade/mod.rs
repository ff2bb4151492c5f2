//! `wsmb offers` and `wsmb federation`, for the operator and for members.

mod agent;
pub mod federation;
pub mod offers;
mod terms;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use serde_json::Value;
use wsmb_registry::trade::is_name;

use super::client::{Client, Login, Target};
use super::print;
use super::terminal::harmless_json;

#[derive(Args)]
pub struct Reach {
    /// The federation [default: the offers outside federations]
    #[arg(long, short, global = true, env = "WSMB_FEDERATION", value_name = "NAME", value_parser = name)]
    federation: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Call as a member, at the bus's traffic port. The credentials are WSMB_KEY (an API key or a JWT), or WSMB_USER
    /// and WSMB_PASSWORD, or --identity
    #[arg(long, global = true, env = "WSMB_BUS", value_name = "URL", help_heading = "Reaching the bus")]
    bus: Option<String>,
    /// A PEM file with the member's client certificate and its key
    #[arg(long, global = true, env = "WSMB_IDENTITY", value_name = "FILE", help_heading = "Reaching the bus")]
    identity: Option<PathBuf>,
    #[command(flatten)]
    admin: Target,
}

/// It becomes part of a path.
fn name(text: &str) -> Result<String, String> {
    is_name(text).map(|()| text.to_owned())
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

/// A file, or standard input for `-`.
fn read(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match file == Path::new("-") {
        true => std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map(|_| bytes),
        false => std::fs::read(file),
    };
    read.with_context(|| format!("cannot read {}", file.display()))
}

struct Desk {
    client: Client,
    json: bool,
}

impl Reach {
    fn open(&self) -> Result<Desk> {
        let client = match (&self.bus, &self.federation) {
            (None, None) => Client::new(&self.admin, "registry/")?,
            (None, Some(federation)) => Client::new(&self.admin, &format!("registry/federations/{federation}/"))?,
            (Some(_), None) => bail!("a member calls one federation; name it with --federation"),
            (Some(bus), Some(federation)) => {
                let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
                let login = match (set("WSMB_KEY"), set("WSMB_USER")) {
                    (Some(key), _) => Login::Key(key),
                    (None, Some(user)) => Login::Password(user, set("WSMB_PASSWORD").unwrap_or_default()),
                    (None, None) if self.identity.is_some() => Login::Certificate,
                    (None, None) => bail!("a member needs credentials: set WSMB_KEY, or WSMB_USER and WSMB_PASSWORD"),
                };
                let identity = self.identity.as_deref().map(read).transpose()?;
                Client::at(bus, &format!("federations/{federation}/api/"), login, identity)?
            }
        };
        Ok(Desk { client, json: self.json })
    }
}

impl Desk {
    fn call(&self, method: Method, resource: &str, body: Option<Value>) -> Result<Value> {
        self.client.call(method, resource, &Vec::new(), body.map(|body| body.to_string().into()).unwrap_or_default())
    }

    fn show(&self, answer: &Value, as_text: impl FnOnce(&Value) -> String) -> Result<()> {
        print(if self.json { harmless_json(&format!("{answer:#}\n")) } else { as_text(answer) })
    }
}
