use std::sync::OnceLock;

use tracing::Level;
use tracing_subscriber::Registry;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::reload::{self, Handle};
use wsmb_config::{LogFormat, LogLevel, LogOptions};

static FILTER: OnceLock<Handle<Targets, Registry>> = OnceLock::new();

/// The events of libraries are left out: they can hold addresses and headers.
fn filter(level: LogLevel) -> Targets {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    Targets::new().with_target("wsmb", level).with_target(crate::admin::audit::TARGET, Level::INFO)
}

pub fn set_level(level: LogLevel) {
    FILTER.get().map(|handle| handle.reload(filter(level)));
}

/// Sends the bus's own events to standard error.
pub fn start(options: LogOptions) {
    let (filter, handle) = reload::Layer::new(filter(options.level));
    FILTER.get_or_init(|| handle);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let lines = match options.format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(filter).with(lines).init();
}
