//! `wsmb offers agent`: it runs beside a service, and vouches for it.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use http::Method;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::{MissedTickBehavior, interval, timeout};
use url::Url;
use wsmb_pipeline::options::Span;
use wsmb_soap::web;

use super::terms::Terms;
use super::{Desk, assignment};
use crate::commands::client::Refused;
use crate::running::Signals;

const LEASE: &str = "30s";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    terms: Terms,
    /// The service is healthy while a GET of this URL succeeds [default: while its --url accepts connections]
    #[arg(long, value_name = "URL")]
    health: Option<Url>,
    /// A shell command that must succeed too. Each line that it prints, as NAME=VALUE, sets a property
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// How often to check and renew [default: a third of the lease]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    every: Option<Span>,
}

pub fn run(desk: &Desk, options: &Options) -> Result<()> {
    let lease = options.terms.lease.clone().unwrap_or(LEASE.into());
    let length = Span::try_from(lease.clone()).map_err(|cause| anyhow!("--lease: {cause}"))?.0;
    let every = options.every.map_or(length / 3, |span| span.0);
    ensure!(!every.is_zero(), "the lease is too short to be renewed");
    ensure!(every < length, "--every must be shorter than the lease");
    let url = Url::parse(options.terms.url.as_deref().unwrap_or("")).context("--url is no URL")?;
    let mut terms = options.terms.to_json();
    terms["lease"] = lease.into();
    let agent = Agent { desk, options, url, terms, every };
    desk.client.block_on(async {
        let mut signals = Signals::watch()?;
        tokio::select! {
            result = agent.vouch() => return result,
            () = signals.next() => {}
        }
        agent.tell(Method::DELETE, &Value::Null).await?;
        eprintln!("{} is withdrawn", options.terms.name);
        Ok(())
    })
}

struct Agent<'a> {
    desk: &'a Desk,
    options: &'a Options,
    url: Url,
    terms: Value,
    every: Duration,
}

impl Agent<'_> {
    /// Ends only if the bus refuses the first export. Later it outlasts whatever the bus or the service does.
    async fn vouch(&self) -> Result<()> {
        let (mut ticks, mut last, mut has_exported) = (interval(self.every), String::new(), false);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let checked = timeout(self.every, self.check()).await.unwrap_or_else(|_| Err(anyhow!("no answer in time")));
            let state = match checked {
                Ok(terms) => match self.tell(Method::PUT, &terms).await {
                    Ok(()) => {
                        has_exported = true;
                        "is exported".to_owned()
                    }
                    Err(error) if !has_exported && error.downcast_ref::<Refused>().is_some_and(Refused::is_lasting) => {
                        return Err(error);
                    }
                    Err(error) => format!("cannot be renewed: {error:#}"),
                },
                Err(error) => {
                    // It gets no more traffic at once, and keeps its sessions until the lease lapses.
                    let _ = self.tell(Method::PATCH, &json!({ "healthy": false })).await;
                    format!("is not healthy: {error:#}")
                }
            };
            if state != last {
                eprintln!("{} {state}", self.options.terms.name);
                last = state;
            }
        }
    }

    async fn tell(&self, method: Method, body: &Value) -> Result<()> {
        let (resource, parameters, is_export) = (self.options.terms.resource(), Vec::new(), method == Method::PUT);
        let told = self.desk.client.ask(method, &resource, &parameters, body.to_string().into());
        match timeout(self.every.max(Duration::from_secs(5)), told).await.context("the bus does not answer")? {
            // Its lease has lapsed already.
            Err(error) if !is_export && error.downcast_ref::<Refused>().is_some_and(|own| own.status == 404) => Ok(()),
            other => other.map(drop),
        }
    }

    /// Gives the terms to export, if the service is healthy.
    async fn check(&self) -> Result<Value> {
        match &self.options.health {
            Some(url) => {
                let asked = web::client(url, None).map_err(|cause| anyhow!(cause))?.get(url.clone()).send().await;
                let status = asked.map_err(|error| anyhow!(web::explain(error)))?.status();
                ensure!(status.is_success(), "its health URL answers {status}");
            }
            None => {
                let host = self.url.host_str().unwrap_or("").trim_matches(['[', ']']);
                let port = self.url.port_or_known_default().unwrap_or(0);
                tokio::net::TcpStream::connect((host, port)).await.context("cannot connect")?;
            }
        }
        let mut terms = self.terms.clone();
        let Some(command) = &self.options.check else { return Ok(terms) };
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        let output = shell.spawn()?.wait_with_output().await?;
        ensure!(output.status.success(), "its check ended with {}", output.status);
        for line in encoding_rs::UTF_8.decode(&output.stdout).0.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (name, value) =
                assignment(line).map_err(|_| anyhow!("its check printed a line that is not NAME=VALUE"))?;
            terms["properties"][name] = value.trim().into();
        }
        Ok(terms)
    }
}
