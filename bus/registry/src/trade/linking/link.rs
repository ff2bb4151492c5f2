//! The way to a federation on another bus.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus::Gauge;
use serde::{Deserialize, Serialize};
use url::{Position, Url};
use wsmb_pipeline::{Bounds, Call, Code, Context, Destination, Endpoint, Failure, Message, Outcome, Sender, lock};
use wsmb_soap::{Payload, Version, own_detail};

use crate::trade::offer::Offer;
use crate::trade::{Market, Registry, Terms, Type, is_name};

/// The most links between a caller and an offer.
pub const MOST_HOPS: usize = 5;
/// The most markets that one message passes through, over links and bridges.
const LONGEST_WAY: usize = 8;

pub struct Link {
    pub name: Arc<str>,
    /// The federation's, as in `https://east/federations/marketing`.
    pub url: Url,
    pub endpoint: Arc<Endpoint>,
    /// What may be asked for there.
    pub types: BTreeSet<String>,
    pub hops: usize,
    pub deadline: Duration,
    pub bounds: Arc<Bounds>,
    pub up: Gauge,
    /// How it last answered, once it has been asked.
    pub state: Mutex<Option<Result<(), String>>>,
}

/// The query with which one bus asks another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Asking {
    /// How many links may lie between the asker and an offer.
    pub hops: usize,
    /// Milliseconds until the asker gives up.
    pub within: u64,
    /// The markets that have passed the question on, with commas between them.
    pub via: String,
}

/// An offer, as another bus sees it.
#[derive(Serialize, Deserialize)]
pub struct Shared {
    /// With the links that lead to it before it, as in `east/floor2`.
    pub name: String,
    /// Stands for its member.
    pub owner: String,
    pub healthy: bool,
    pub operations: Option<BTreeSet<String>>,
    pub properties: std::collections::BTreeMap<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub offers: Vec<Shared>,
}

impl Shared {
    pub fn into_terms(self, kind: &Type) -> (Arc<str>, Terms) {
        let Self { name, owner, healthy, operations, properties } = self;
        let (member, healthy) = (Some(owner), Some(healthy));
        (
            name.into(),
            Terms { kind: kind.name.to_string(), member, healthy, operations, properties, ..Terms::default() },
        )
    }
}

impl Link {
    /// The offers that the other bus shares, each with this link's name before its own.
    pub(in crate::trade) async fn ask(&self, kind: &str, mut asking: Asking) -> Result<Vec<Shared>, String> {
        let deadline = self.deadline.min(Duration::from_millis(asking.within));
        (asking.hops, asking.within) = (asking.hops.min(self.hops), deadline.as_millis() as u64);
        let late = |_| Err(format!("no answer within {}", humantime::format_duration(deadline)));
        let answer = tokio::time::timeout(deadline, self.exchange(kind, &asking)).await.unwrap_or_else(late);
        // Another bus's haste says nothing about this link.
        if answer.is_ok() || deadline == self.deadline {
            self.note(answer.as_ref().map(drop).map_err(String::clone));
        }
        let mut offers = answer?;
        offers.retain(|own| {
            own.name.split('/').count() <= asking.hops && own.name.split('/').all(|own| is_name(own).is_ok())
        });
        offers.iter_mut().for_each(|own| own.name = format!("{}/{}", self.name, own.name));
        Ok(offers)
    }

    /// It is an envelope, so that the link's credentials and steps work as they do for a message.
    async fn exchange(&self, kind: &str, asking: &Asking) -> Result<Vec<Shared>, String> {
        let envelope = format!("<s:Envelope xmlns:s=\"{}\"><s:Body/></s:Envelope>", Version::V11.namespace());
        let mut request =
            Message::own_request(Payload::new(Version::V11, envelope), Context::new(None), "", &self.bounds);
        let mut url = self.at(&["api", "shared", kind]);
        url.set_query(serde_urlencoded::to_string(asking).ok().as_deref());
        request.context.target = Some(url[Position::BeforePath..].into());
        request.context.idempotent = true;
        let outcome = self.endpoint.attempt(request, &Call::default(), Sender::HealthCheck).await;
        let reply = match outcome.map_err(|failure| failure.for_log().to_owned())? {
            Outcome::Reply(reply) => reply,
            _ => return Err("a step of the link dropped the question".into()),
        };
        let (status, bytes) = (reply.status.map_or(0, u16::from), &reply.payload().bytes);
        match serde_json::from_slice::<Answer>(bytes) {
            Ok(answer) if status == 200 => Ok(answer.offers),
            _ => {
                let answer: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
                let cause = answer["error"].as_str().unwrap_or("it is no federation of a bus");
                Err(format!("status {status}: {cause:.200}"))
            }
        }
    }

    fn note(&self, state: Result<(), String>) {
        self.up.set(state.is_ok().into());
        let (link, former) = (&*self.name, lock(&self.state).replace(state.clone()));
        match (former, state) {
            (Some(Err(_)), Ok(())) => tracing::info!(link, "a linked bus answers again"),
            (None | Some(Ok(())), Err(cause)) => tracing::warn!(link, cause, "a linked bus does not answer"),
            _ => {}
        }
    }

    /// Sends a message to an offer of the other bus.
    pub(in crate::trade) async fn forward(
        &self,
        kind: &Type,
        offer: &Offer,
        via: &[String],
        message: Message,
        call: &Call<'_>,
    ) -> Result<Outcome, Failure> {
        let mut url = self.at(&[&kind.name]);
        let mut message = message.readdressed(url.as_str())?;
        url.query_pairs_mut().append_pair("offer", offer.name.split_once('/').map_or("", |(_, rest)| rest));
        if !via.is_empty() {
            url.query_pairs_mut().append_pair("via", &via.join(","));
        }
        message.context.target = Some(url[Position::BeforePath..].into());
        // The other bus knows this one by the link's credentials, and would take a caller's for a second claim.
        ["authorization", "x-api-key"].into_iter().for_each(|name| drop(message.headers.remove(name)));
        match self.endpoint.send(message, call).await? {
            Outcome::Reply(reply) if let Some(code) = refusal(&reply) => {
                offer.until.store(0, Relaxed);
                let (code, cause) = (if code == Code::Loop { code } else { Code::NoOffer }, code.as_str());
                let failure = Failure::new(code, "a linked bus does not take the request; nothing was sent");
                Err(failure.because(format!("the link {} is answered with {cause}", self.name)))
            }
            outcome => Ok(outcome),
        }
    }

    fn at(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("it is an HTTP URL").pop_if_empty().extend(segments);
        url
    }
}

/// The other bus's own fault, if it is about the link rather than the message.
fn refusal(reply: &Message) -> Option<Code> {
    let fault = reply.is_fault_reply().then(|| reply.envelope().ok()?.fault())??;
    let code = own_detail(fault, "code").filter(|_| own_detail(fault, "sent").as_deref() == Some("no"))?;
    [Code::Forbidden, Code::Unauthenticated, Code::NotFound, Code::Loop].into_iter().find(|own| own.as_str() == code)
}

impl Registry {
    pub(in crate::trade) fn id_of(&self, market: &Market) -> String {
        format!("{}.{}", self.cluster_id.get().unwrap_or(&self.id), market.rules.name)
    }

    /// Adds a market to those that a message or a question has come through, unless it is among them.
    pub(in crate::trade) fn pass(&self, market: &Market, via: &mut Vec<String>) -> Result<(), Failure> {
        let own = self.id_of(market);
        if via.contains(&own) || via.len() >= LONGEST_WAY {
            market.loops.inc();
            return Err(Failure::new(
                Code::Loop,
                "the request keeps coming back over bridges or links; nothing was sent",
            ));
        }
        via.push(own);
        Ok(())
    }
}
