//! The connections to one broker, made when they are needed and again whenever they are lost.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::types::{FieldTable, ShortString};
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ErrorKind, ExchangeKind};
use prometheus::{GaugeVec, IntCounterVec};
use rustls::ClientConfig;
use tokio::time::{Instant, timeout};
use wsmb_pipeline::headers::Speller;
use wsmb_pipeline::{Keeper, Metrics};

use crate::replies::Replies;
use crate::{Address, socket};

/// How long the broker has for anything but a confirm.
const PATIENCE: Duration = Duration::from_secs(10);
/// Those who come this soon after a failure are given it too, rather than each trying by itself.
pub(crate) const FAILURE_STANDS: Duration = Duration::from_millis(200);

/// All the brokers of a configuration. Entrances and destinations with the same login share one.
pub struct Brokers {
    speller: Speller,
    connected: GaugeVec,
    deliveries: IntCounterVec,
    consuming: GaugeVec,
}

pub struct Broker {
    uri: AMQPUri,
    tls: Option<Arc<ClientConfig>>,
    /// Without credentials.
    pub(crate) name: String,
    pub(crate) speller: Speller,
    /// A broker that is short of memory or disk stops reading from whoever publishes, and would not see their acks.
    publishing: Kept<Connection>,
    consuming: Kept<Connection>,
    /// For the destinations that name no queue for theirs.
    replies: Arc<Replies>,
    is_away: AtomicBool,
    connected: GaugeVec,
    pub(crate) deliveries: IntCounterVec,
    pub(crate) consumers: GaugeVec,
}

/// Something that is made by whoever first finds it missing or broken.
pub(crate) struct Kept<T>(tokio::sync::Mutex<Option<Result<Arc<T>, Failed>>>);

/// When, and why.
type Failed = (Instant, String);

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(None.into())
    }
}

impl<T> Kept<T> {
    pub async fn get<F: Future<Output = Result<T, String>>>(
        &self,
        works: impl FnOnce(&T) -> bool,
        make: impl FnOnce() -> F,
    ) -> Result<Arc<T>, String> {
        let mut kept = self.0.lock().await;
        match &*kept {
            Some(Ok(value)) if works(value) => return Ok(value.clone()),
            Some(Err((at, cause))) if at.elapsed() < FAILURE_STANDS => return Err(cause.clone()),
            _ => {}
        }
        let made = Box::pin(make()).await.map(Arc::new);
        *kept = Some(made.clone().map_err(|cause| (Instant::now(), cause)));
        made
    }
}

impl Brokers {
    pub fn new(metrics: &Metrics, speller: Speller) -> Self {
        Self {
            speller,
            connected: metrics.gauge(
                "wsmb_broker_connected",
                "Whether a broker took the last connection.",
                &["broker"],
            ),
            deliveries: metrics.counter(
                "wsmb_broker_deliveries_total",
                "A broker's deliveries, by what became of them.",
                &["service", "entrance", "result"],
            ),
            consuming: metrics.gauge(
                "wsmb_broker_consuming",
                "Whether an entrance takes deliveries now.",
                &["service", "entrance"],
            ),
        }
    }

    /// Nothing connects yet, and a broker that the configuration before has too stays connected. Without `tls`,
    /// `amqps://` trusts the system's authorities. `tls_key` tells one `tls` from another.
    pub fn at(&self, address: &Address, tls: Option<Arc<ClientConfig>>, tls_key: &str, keeper: &Keeper) -> Arc<Broker> {
        let uri = &address.uri;
        keeper.keep(&format!("{uri:?} {:?} {tls_key}", uri.authority.userinfo.password), || Broker {
            uri: uri.clone(),
            tls,
            name: address.broker.clone(),
            speller: self.speller,
            publishing: Kept::default(),
            consuming: Kept::default(),
            replies: Arc::new(Replies::new(None)),
            is_away: AtomicBool::new(false),
            connected: self.connected.clone(),
            deliveries: self.deliveries.clone(),
            consumers: self.consuming.clone(),
        })
    }
}

/// Bounds the wait for the broker's answer.
pub(crate) async fn promptly<T>(call: impl Future<Output = lapin::Result<T>>) -> lapin::Result<T> {
    let late = || std::io::Error::new(std::io::ErrorKind::TimedOut, "the broker did not answer in time").into();
    timeout(PATIENCE, call).await.unwrap_or_else(|_| Err(late()))
}

/// The kind of an error with which the broker closed a channel, and not the connection.
pub(crate) fn refusal(error: &lapin::Error) -> Option<AMQPSoftError> {
    match error.kind() {
        ErrorKind::ProtocolError(error) if let AMQPErrorKind::Soft(kind) = error.kind() => Some(kind.clone()),
        _ => None,
    }
}

pub(crate) fn explain(error: lapin::Error) -> String {
    match error.kind() {
        ErrorKind::ProtocolError(error) => error.get_message().to_string(),
        ErrorKind::IOError(error) => error.to_string(),
        _ => error.to_string(),
    }
}

impl Broker {
    pub(crate) async fn publishing(&self) -> Result<Arc<Connection>, String> {
        self.publishing.get(|open| open.status().connected(), || self.connect("wsmb publisher")).await
    }

    /// A channel on the connection that never publishes.
    pub(crate) async fn channel(&self) -> Result<Channel, String> {
        let connection = self.consuming.get(|open| open.status().connected(), || self.connect("wsmb consumer")).await?;
        promptly(connection.create_channel()).await.map_err(explain)
    }

    async fn connect(&self, name: &str) -> Result<Connection, String> {
        let connect = socket::connect(self.uri.clone(), self.tls.clone(), name);
        let result = promptly(connect).await.map_err(|error| format!("cannot connect: {}", explain(error)));
        self.connected.with_label_values(&[&self.name]).set(result.is_ok().into());
        match (&result, self.is_away.swap(result.is_err(), Relaxed)) {
            (Err(cause), false) => {
                tracing::warn!(broker = self.name, cause, "the broker cannot be reached; the bus keeps trying")
            }
            (Ok(_), true) => tracing::info!(broker = self.name, "the broker is back"),
            _ => {}
        }
        result
    }

    /// Makes a durable queue, unless there is one of that name, however it was declared.
    pub(crate) async fn ensure_queue(&self, name: &ShortString, arguments: FieldTable) -> Result<(), String> {
        let declare = async |options, arguments| {
            let channel = self.channel().await?;
            Ok::<_, String>(promptly(channel.queue_declare(name.clone(), options, arguments)).await.map(drop))
        };
        match declare(QueueDeclareOptions::default().passive(), FieldTable::default()).await? {
            Err(error) if refusal(&error) == Some(AMQPSoftError::NOTFOUND) => {
                declare(QueueDeclareOptions::durable(), arguments).await?.map_err(explain)
            }
            other => exists(other),
        }
    }

    /// `false` if the broker does not say.
    pub(crate) async fn has_consumers(&self, name: &ShortString) -> bool {
        let Ok(channel) = self.channel().await else { return false };
        let passive = QueueDeclareOptions::default().passive();
        let queue = promptly(channel.queue_declare(name.clone(), passive, FieldTable::default())).await;
        queue.is_ok_and(|queue| queue.consumer_count() > 0)
    }

    /// An exchange is never made, since only its owner knows its type.
    pub(crate) async fn check_exchange(&self, name: &ShortString) -> Result<(), String> {
        let (channel, passive) =
            (self.channel().await?, ExchangeDeclareOptions { passive: true, ..Default::default() });
        exists(
            promptly(channel.exchange_declare(name.clone(), ExchangeKind::Direct, passive, FieldTable::default()))
                .await,
        )
    }

    /// A queue that is named can have only one reader, also while a reload changes the login.
    pub(crate) fn replies(&self, queue: Option<&ShortString>, keeper: &Keeper) -> Arc<Replies> {
        let named = |name| keeper.keep(&format!("{} {name}", self.name), || Replies::new(queue));
        queue.map_or_else(|| self.replies.clone(), named)
    }
}

/// A user may be allowed to use what it is not allowed to ask about.
fn exists(asked: lapin::Result<()>) -> Result<(), String> {
    match asked {
        Err(error)
            if !matches!(refusal(&error), Some(AMQPSoftError::ACCESSREFUSED | AMQPSoftError::RESOURCELOCKED)) =>
        {
            Err(explain(error))
        }
        _ => Ok(()),
    }
}
