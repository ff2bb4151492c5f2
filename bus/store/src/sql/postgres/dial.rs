//! Where a database is, and how a connection to it is made.

use std::pin::Pin;
use std::time::Duration;

use futures_util::Stream;
use futures_util::stream::poll_fn;
use tokio_postgres::{AsyncMessage, Client, Config, NoTls};

use crate::Error;

/// What the server says by itself. Polling it is what moves a connection's bytes.
pub(super) type Messages = Pin<Box<dyn Stream<Item = Result<AsyncMessage, tokio_postgres::Error>> + Send>>;

#[derive(Clone)]
pub(crate) struct Address {
    config: Config,
}

impl Address {
    pub fn new(url: &str) -> Result<Self, Error> {
        let mut config: Config = url.parse()?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        config.keepalives_idle(Duration::from_secs(10)).tcp_user_timeout(Duration::from_secs(30));
        Ok(Self { config })
    }

    /// The server lists the connection under `name`.
    pub(super) async fn dial(&self, name: &str) -> Result<(Client, Messages), Error> {
        let (client, mut connection) = self.config.clone().application_name(name).connect(NoTls).await?;
        Ok((client, Box::pin(poll_fn(move |task| connection.poll_message(task)))))
    }
}
