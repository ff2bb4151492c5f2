//! How a connection to a database is made.

use std::pin::Pin;

use futures_util::Stream;
use futures_util::stream::poll_fn;
use tokio_postgres::{AsyncMessage, Client};
use tokio_postgres_rustls::MakeRustlsConnect;
use wsmb_security::tls::explain_to_client;

use super::address::{ADVICE, Address};
use crate::Error;

/// What the server says by itself. Polling it is what moves a connection's bytes.
pub(crate) type Messages = Pin<Box<dyn Stream<Item = Result<AsyncMessage, tokio_postgres::Error>> + Send>>;

impl Address {
    /// The server lists the connection under `name`. Certificates are read each time, so renewed ones need no restart.
    pub(crate) async fn dial(&self, name: &str) -> Result<(Client, Messages), Error> {
        let mut tls = self.tls.config(&ADVICE).map_err(Error::new)?;
        // `sslnegotiation=direct` needs it.
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        let dialled = self.config.clone().application_name(name).connect(MakeRustlsConnect::new(tls)).await;
        let (client, mut connection) = dialled.map_err(|error| self.explain(error))?;
        Ok((client, Box::pin(poll_fn(move |task| connection.poll_message(task)))))
    }

    fn explain(&self, error: tokio_postgres::Error) -> Error {
        let Some(source) = std::error::Error::source(&error) else { return error.into() };
        // The library's errors have no kinds that can be matched.
        if source.to_string() == "server does not support TLS" {
            let why = if self.has_mode { "`sslmode` demands" } else { "is the default here" };
            return Error::new(format!(
                "the server offers no TLS, which {why}; turn its `ssl` on, or on a network that you trust write `sslmode=disable`"
            ));
        }
        match source.downcast_ref().and_then(|cause| explain_to_client(cause, &ADVICE)) {
            Some(cause) => Error::new(format!("TLS: {cause}")),
            None => error.into(),
        }
    }
}
