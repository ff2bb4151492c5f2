//! An `amqp://` or `amqps://` URL. No error here repeats any of it, since it can hold a password.

use std::fmt;

use lapin::types::ShortString;
use lapin::uri::AMQPUri;
use percent_encoding::percent_decode_str;
use url::{Position, Url};
use wsmb_pipeline::options::nearest;

const OWN: [&str; 4] = ["queue", "exchange", "key", "replies"];
/// These are lapin's to read.
const OF_THE_CONNECTION: [&str; 4] = ["heartbeat", "frame_max", "channel_max", "auth_mechanism"];
/// In seconds. A broker that has vanished is noticed after two of these.
const HEARTBEAT: u16 = 15;

#[derive(Clone)]
pub struct Address {
    pub(crate) uri: AMQPUri,
    pub(crate) queue: Option<ShortString>,
    pub(crate) exchange: Option<ShortString>,
    pub(crate) key: ShortString,
    /// The queue for the replies to this bus's requests.
    pub(crate) replies: Option<ShortString>,
    /// The broker and its virtual host, without credentials.
    pub broker: String,
    /// The part of the query that names the queue or the exchange.
    place: String,
}

impl Address {
    pub fn is_one(url: &str) -> bool {
        url.split_once("://")
            .is_some_and(|(scheme, _)| ["amqp", "amqps"].iter().any(|own| own.eq_ignore_ascii_case(scheme)))
    }

    pub fn of_destination(text: &str) -> Result<Self, String> {
        let address = Self::parse(text)?;
        match address.queue.is_some() == address.exchange.is_some() {
            true => Err("an AMQP destination needs either ?queue=NAME or ?exchange=NAME&key=KEY".into()),
            false => Ok(address),
        }
    }

    pub fn of_entrance(text: &str) -> Result<Self, String> {
        match Self::parse(text)? {
            Self { queue: None, .. } => {
                Err("an AMQP entrance needs ?queue=NAME; add &exchange=NAME&key=KEY to bind it".into())
            }
            Self { replies: Some(_), .. } => {
                Err("`replies` belongs to a destination; an entrance answers to each `reply_to`".into())
            }
            address => Ok(address),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let escape = "in a name or a password, write / ? # @ as %2f %3f %23 %40";
        let url = Url::parse(text).map_err(|error| {
            format!("expected a URL such as amqp://user:password@host/%2f?queue=orders ({error}); {escape}")
        })?;
        if url.fragment().is_some() || url[Position::BeforePath..].contains('@') {
            return Err(format!("the URL has a # or a misplaced @; {escape}"));
        }
        if url.host_str().is_none_or(str::is_empty) {
            return Err("the URL needs the broker's host".into());
        }
        let (mut values, mut place) = ([const { None }; OWN.len()], Vec::new());
        for pair in url.query().unwrap_or("").split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let Some(index) = OWN.iter().position(|own| *own == name) else {
                if OF_THE_CONNECTION.contains(&name) {
                    continue;
                }
                return Err(format!(
                    "the URL has an unknown parameter; {}",
                    nearest(name, OWN.into_iter().chain(OF_THE_CONNECTION))
                ));
            };
            let value = percent_decode_str(value).decode_utf8().ok().filter(|value| !value.is_empty() || name == "key");
            let unfit = || format!("`{name}` must be from 1 to 255 bytes of UTF-8");
            if values[index].replace(value.and_then(|value| crate::names::short(&value)).ok_or_else(unfit)?).is_some() {
                return Err(format!("the URL has `{name}` twice"));
            }
            place.extend((name != "replies").then_some(pair));
        }
        let [queue, exchange, key, replies] = values;
        if key.is_some() && exchange.is_none() {
            return Err("a `key` needs an `exchange`".into());
        }
        if replies.is_some() && replies == queue {
            return Err("`replies` must name another queue than the one that requests go to".into());
        }
        let mut uri: AMQPUri = url
            .as_str()
            .parse()
            .map_err(|_| "the virtual host, the credentials or a connection parameter cannot be used")?;
        // By the URI scheme a final slash names the virtual host "", which nobody has.
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT);
        let path = if url.path().len() > 1 { url.path() } else { "/%2f" };
        let broker = format!("{}://{}{path}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
        Ok(Self { uri, queue, exchange, key: key.unwrap_or_default(), replies, broker, place: place.join("&") })
    }

    pub fn is_secure(&self) -> bool {
        self.broker.starts_with("amqps:")
    }

    /// The exchange and the routing key to publish with.
    pub(crate) fn route(&self) -> (ShortString, ShortString) {
        (self.exchange.clone().unwrap_or_default(), self.queue.as_ref().unwrap_or(&self.key).clone())
    }
}

/// Without credentials.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}?{}", self.broker, self.place)
    }
}
