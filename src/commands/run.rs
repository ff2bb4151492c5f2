use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use wsmb_config::{Address, LogFormat, LogLevel, Purpose};

use super::{DEFAULT_FILE, build, existing, print};
use crate::logging;
use crate::reload::{Launch, Origin};
use crate::running::Running;

#[derive(clap::Args)]
pub struct Options {
    /// The configuration
    #[arg(default_value = DEFAULT_FILE, conflicts_with = "wsdl")]
    file: PathBuf,
    /// Proxy this contract, a file or a URL, on every path and with no configuration file
    #[arg(long, value_name = "SRC")]
    wsdl: Option<String>,
    /// Send to this URL rather than to the addresses in the contract
    #[arg(long, value_name = "URL", requires = "wsdl")]
    to: Option<String>,
    /// Where callers reach the bus; may be repeated [default: the configuration's, else 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Vec<Address>,
    /// Where the console, the API, health and metrics are served [default: the configuration's, else 127.0.0.1:9464]
    #[arg(long, value_name = "ADDR")]
    admin: Option<Address>,
    /// This node's name in a cluster [default: the host's]
    #[arg(long, env = "WSMB_NODE", value_name = "NAME")]
    node: Option<String>,
    /// Run the services that have this `place`. Repeat it, or part several labels with commas
    #[arg(long = "label", env = "WSMB_LABELS", value_name = "LABEL", value_delimiter = ',', value_parser = label)]
    labels: Vec<String>,
    /// Reload when the configuration changes, or a file that it names
    #[arg(long)]
    watch: bool,
    /// `debug` logs every message [default: the configuration's, else info]
    #[arg(long, env = "WSMB_LOG", value_name = "LEVEL", value_parser = named::<LogLevel>(&["error", "warn", "info", "debug"]))]
    log_level: Option<LogLevel>,
    /// How log lines are written [default: the configuration's, else text]
    #[arg(long, env = "WSMB_LOG_FORMAT", value_name = "FORMAT", value_parser = named::<LogFormat>(&["text", "json"]))]
    log_format: Option<LogFormat>,
}

/// Reads a flag as the configuration's option of the same name is read.
fn named<T: serde::de::DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// An empty one, as from a variable that is set to nothing, stands for none.
fn label(text: &str) -> Result<String, &'static str> {
    let label = Some(text.trim()).filter(|label| label.is_empty() || wsmb_config::is_label(label));
    label.map(str::to_owned).ok_or("a label has only letters, digits, `-`, `_` and `.`")
}

pub fn run(options: Options) -> Result<()> {
    // Large messages pass the work from thread to thread, and a spare one holds its heap for as long as it lives.
    let runtime = Builder::new_multi_thread().enable_all().thread_keep_alive(Duration::from_secs(1)).build()?;
    // Before anything that takes time, or a reload that is asked for meanwhile would end the process.
    let hangup = runtime.block_on(async { signal(SignalKind::hangup()) })?;
    let origin = match options.wsdl {
        Some(wsdl) => Origin::Contract { wsdl, to: options.to },
        None => Origin::File(existing(&options.file)?.to_owned()),
    };
    let launch = Launch {
        listen: options.listen.iter().map(|address| address.0).collect(),
        admin: options.admin.map(|address| address.0),
        log_level: options.log_level,
        log_format: options.log_format,
        watch: options.watch,
        node: options.node.unwrap_or_default(),
        labels: options.labels.into_iter().filter(|label| !label.is_empty()).collect(),
        origin,
    };
    let config = launch.read();
    logging::start(launch.log(config.log()));

    let bus = build(config, Purpose::Run, &runtime)?;
    launch.open_store(&bus)?;
    runtime.block_on(async {
        let running = Running::start(bus, launch, Some(hangup)).await?;
        print(running.overview())?;
        running.finish().await;
        anyhow::Ok(())
    })?;
    runtime.shutdown_background();
    Ok(())
}
