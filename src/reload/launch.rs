//! What the command line has said, which holds for every configuration.

use std::net::SocketAddr;
use std::path::PathBuf;

use wsmb_config::{Bus, Config, LogFormat, LogLevel, LogOptions};
use wsmb_reliability::{Location, Profile};

#[derive(Clone)]
pub enum Origin {
    File(PathBuf),
    Contract { wsdl: String, to: Option<String> },
}

#[derive(Clone)]
pub struct Launch {
    pub origin: Origin,
    /// In place of the configuration's, unless it is empty.
    pub listen: Vec<SocketAddr>,
    pub admin: Option<SocketAddr>,
    pub log_level: Option<LogLevel>,
    pub log_format: Option<LogFormat>,
    pub watch: bool,
    /// Empty for the host's name.
    pub node: String,
    pub labels: Vec<String>,
}

impl Launch {
    pub fn new(origin: Origin) -> Self {
        let (listen, node, labels) = Default::default();
        Self { origin, listen, admin: None, log_level: None, log_format: None, watch: false, node, labels }
    }

    /// In a form that means the same in any folder.
    pub fn file(&self) -> Option<String> {
        let Origin::File(file) = &self.origin else { return None };
        Some(std::path::absolute(file).ok()?.display().to_string())
    }

    pub fn read(&self) -> Config {
        match &self.origin {
            Origin::File(file) => Config::read(file, false),
            Origin::Contract { wsdl, to } => Config::for_contract(wsdl, to.as_deref()),
        }
    }

    pub fn overrule(&self, bus: &mut Bus) -> anyhow::Result<()> {
        if !self.listen.is_empty() {
            bus.listen_at(&self.listen).map_err(anyhow::Error::msg)?;
        }
        bus.admin = self.admin.unwrap_or(bus.admin);
        bus.log = self.log(bus.log);
        Ok(())
    }

    pub fn log(&self, written: LogOptions) -> LogOptions {
        LogOptions { level: self.log_level.unwrap_or(written.level), format: self.log_format.unwrap_or(written.format) }
    }

    /// A node that has its store to itself runs every service, whatever its labels.
    pub fn confine(&self, bus: &Bus) {
        if matches!(bus.store, Location::Postgres(_)) {
            bus.layer.confine_to(&self.labels);
        }
    }

    pub fn profile(&self, admin: SocketAddr) -> Profile {
        let (name, labels) = (self.node.clone(), self.labels.clone());
        Profile { name, labels, version: env!("CARGO_PKG_VERSION").into(), admin: admin.to_string() }
    }

    pub fn open_store(&self, bus: &Bus) -> anyhow::Result<()> {
        match self.origin {
            Origin::File(_) => crate::commands::open_store(bus),
            // Without a configuration, whatever is stored in this folder is another bus's.
            Origin::Contract { .. } => Ok(()),
        }
    }
}
