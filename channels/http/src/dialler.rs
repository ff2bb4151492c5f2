//! Destinations that are made at run time.

use std::collections::HashMap;
use std::sync::{Mutex, Weak};

use url::{Origin, Url};
use wsmb_pipeline::lock;

use crate::pool::Pool;
use crate::{HttpDestination, Settings};

/// Makes destinations with the same settings. Those on one server share their connections.
pub struct Dialler {
    settings: Settings,
    pools: Mutex<HashMap<Origin, Weak<Pool>>>,
}

impl Dialler {
    pub fn new(settings: Settings) -> Self {
        Self { settings, pools: Mutex::default() }
    }

    pub fn to(&self, url: &Url) -> Result<HttpDestination, &'static str> {
        let (mut destination, mut pools) = (HttpDestination::new(url, self.settings.clone())?, lock(&self.pools));
        if pools.len() == pools.capacity() {
            pools.retain(|_, pool| pool.strong_count() > 0);
        }
        let shared = pools.entry(url.origin()).or_default();
        match shared.upgrade() {
            Some(pool) => destination.pool = pool,
            None => *shared = std::sync::Arc::downgrade(&destination.pool),
        }
        Ok(destination)
    }
}
