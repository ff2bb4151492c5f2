//! `trader:TYPE`, as a destination.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::HeaderName;
use wsmb_pipeline::{Call, Code, Destination, Expression, Failure, Message, Outcome, header_text};

use super::binding::Binding;
use super::{Inquiry, Market, Registry, assignment};

pub(super) static RESERVATION: HeaderName = HeaderName::from_static("wsmb-reservation");

pub struct Trader {
    pub registry: Arc<Registry>,
    /// Empty outside federations.
    pub federation: Arc<str>,
    pub kind: Arc<str>,
    pub inquiry: Arc<Inquiry>,
    pub session: Option<SessionRule>,
    pub lookup: Option<Lookup>,
    pub timeout: Option<Duration>,
    pub idempotent: bool,
}

pub struct SessionRule {
    pub key: Expression,
    pub lease: Duration,
    /// Destinations that have the same share their sessions.
    pub scope: String,
}

/// A named query, and the values that its rows must have.
pub struct Lookup {
    pub query: String,
    pub with: Vec<(String, Expression)>,
}

/// What one message asks of the trader. It travels to a federation's door among the message's extensions.
#[derive(Clone, Default)]
pub(super) struct Wish {
    pub inquiry: Arc<Inquiry>,
    pub session: Option<(String, Duration)>,
    pub reservation: Option<String>,
    /// A named query, and a value for some of its columns.
    pub lookup: Option<(String, Vec<(String, String)>)>,
    /// The one offer that will do.
    pub offer: Option<String>,
    /// The offers that will not do. If it is given, the reply names the offer that gave it.
    pub avoid: Option<Vec<String>>,
    /// The markets that the message has come through.
    pub via: Vec<String>,
    pub timeout: Option<Duration>,
}

/// The header is for the bus alone.
pub(super) fn take_reservation(message: &mut Message) -> Option<String> {
    let id = message.headers.remove(&RESERVATION)?;
    Some(header_text(&id).trim().to_owned()).filter(|id| !id.is_empty())
}

impl Trader {
    pub(super) fn wish(&self, message: &mut Message) -> Result<Wish, Failure> {
        let (reservation, (offer, avoid)) = (take_reservation(message), assignment::take(message));
        let text = |source: &Expression| source.text(message).map(|text| text.trim().to_owned());
        let session = self.session.as_ref().map(|rule| text(&rule.key).map(|key| (rule, key))).transpose()?;
        let lookup = self.lookup.as_ref().map(|Lookup { query, with }| {
            let values = with.iter().map(|(column, source)| Ok((column.clone(), text(source)?)));
            Ok::<_, Failure>((query.clone(), values.collect::<Result<_, Failure>>()?))
        });
        Ok(Wish {
            inquiry: self.inquiry.clone(),
            session: session
                .filter(|(_, key)| !key.is_empty())
                .map(|(rule, key)| (format!("{}\0{key}", rule.scope), rule.lease)),
            reservation,
            lookup: lookup.transpose()?,
            offer,
            avoid,
            via: Vec::new(),
            timeout: self.timeout,
        })
    }
}

#[async_trait]
impl Destination for Trader {
    async fn send(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let market = self.registry.trading(&self.federation, &self.kind).await?;
        let wish = self.wish(&mut message)?;
        message.context.idempotent |= self.idempotent;
        match market.rules.is_federation() {
            true => Box::pin(market.enter(&self.registry, &self.kind, wish, message, call)).await,
            false => Binding::new(&self.registry, &market, &self.kind, &wish).send(message, call).await,
        }
    }
}

impl Registry {
    /// A market in which a type is traded. A reload can take it away under a request.
    pub(super) async fn trading(&self, federation: &str, kind: &str) -> Result<Arc<Market>, Failure> {
        let market = self.open(federation).await?.filter(|market| market.stands.contains_key(kind));
        market.ok_or_else(|| Failure::new(Code::NoOffer, format!("{kind} is not traded there; nothing was sent")))
    }
}
