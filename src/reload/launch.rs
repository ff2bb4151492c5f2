//! What the command line has said, which holds for every configuration.

use std::net::SocketAddr;
use std::path::PathBuf;

use wsmb_config::{Bus, Config};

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
}

impl Launch {
    pub fn new(origin: Origin) -> Self {
        Self { origin, listen: Vec::new(), admin: None }
    }

    pub fn read(&self) -> Config {
        match &self.origin {
            Origin::File(file) => Config::read(file, false),
            Origin::Contract { wsdl, to } => Config::for_contract(wsdl, to.as_deref()),
        }
    }

    pub fn overrule(&self, bus: &mut Bus) {
        if !self.listen.is_empty() {
            bus.listen_at(self.listen.iter().copied());
        }
        bus.admin = self.admin.unwrap_or(bus.admin);
    }
}
