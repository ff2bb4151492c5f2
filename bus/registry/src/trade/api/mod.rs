//! The registry's JSON API. The operator has it on the admin port, and a federation's members on the traffic port.

mod counter;
mod explain;
mod knowledge;
mod members;
mod offers;
mod reservations;

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wsmb_pipeline::{Failure, lock};
use wsmb_store::Record;

pub use counter::Counter;

use super::market::RESULTS;
use super::records::{Standing, View};
use super::{Market, Registry};

/// For a body that is JSON.
const LARGEST_JSON: usize = 4 << 20;

pub struct Request<'r> {
    pub method: &'r Method,
    /// Below the API's root.
    pub path: &'r str,
    pub query: &'r str,
    pub headers: &'r HeaderMap,
    pub body: &'r Bytes,
}

pub struct Answer {
    pub status: StatusCode,
    pub media_type: String,
    pub body: Bytes,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self { status: StatusCode::OK, media_type: "application/json".into(), body: format!("{value}\n").into() }
    }
}

struct Refusal(StatusCode, String);

impl From<Refusal> for Answer {
    fn from(Refusal(status, error): Refusal) -> Self {
        Self { status, ..json!({ "error": error }).into() }
    }
}

impl From<String> for Refusal {
    fn from(mistake: String) -> Self {
        Self(StatusCode::BAD_REQUEST, mistake)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let status = failure.code.status().and_then(|status| StatusCode::from_u16(status).ok());
        Self(status.unwrap_or(StatusCode::BAD_REQUEST), failure.reason)
    }
}

fn missing(what: impl Into<String>) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, what.into())
}

fn forbidden(why: impl Into<String>) -> Refusal {
    Refusal(StatusCode::FORBIDDEN, why.into())
}

fn conflict(why: impl Into<String>) -> Refusal {
    Refusal(StatusCode::CONFLICT, why.into())
}

fn no_resource() -> Refusal {
    missing("the API has no such resource, or not for this method")
}

fn time(at: i64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(at.unsigned_abs())).to_string()
}

impl Request<'_> {
    fn segments(&self) -> Vec<String> {
        let segments = self.path.trim_end_matches('/').split('/');
        segments.map(|own| percent_decode_str(own).decode_utf8_lossy().into_owned()).collect()
    }

    fn header(&self, name: HeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("")
    }

    fn media_type(&self) -> &str {
        self.header(CONTENT_TYPE).split(';').next().unwrap_or("").trim()
    }

    fn accept(&self) -> String {
        self.header(ACCEPT).to_owned()
    }

    fn text(&self) -> Result<String, Refusal> {
        match encoding_rs::UTF_8.decode(self.body) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err("the body is not UTF-8, nor UTF-16 with a byte order mark".to_owned().into()),
        }
    }

    fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        if self.body.len() > LARGEST_JSON {
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 4 MiB".into()));
        }
        serde_json::from_str(&self.text()?).map_err(|error| format!("bad JSON body: {:.500}", error.to_string()).into())
    }

    fn parameters<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_urlencoded::from_str(self.query).map_err(|error| format!("bad query: {:.500}", error.to_string()).into())
    }
}

impl Registry {
    /// Answers the operator.
    pub async fn answer(&self, request: Request<'_>) -> Answer {
        self.operate(&request).await.unwrap_or_else(Answer::from)
    }

    async fn operate(&self, request: &Request<'_>) -> Result<Answer, Refusal> {
        let segments = request.segments();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let (federation, below) = match segments[..] {
            ["federations", name, ref below @ ..] if !name.is_empty() => (name, below),
            ref below => ("", below),
        };
        let market = self.open_afresh(federation).await?;
        let market = market.ok_or_else(|| missing(format!("there is no federation `{federation:.100}`")))?;
        match (request.method, &segments[..]) {
            (&Method::GET, ["federations"]) => Ok(self.federations().into()),
            _ => Visit { registry: self, market, member: None, request }.answer(below).await,
        }
    }

    fn federations(&self) -> Value {
        let described = self.markets().into_iter().filter(|market| market.rules.is_federation()).map(|market| {
            let rules = &market.rules;
            let members = rules.admits.iter().filter(|name| market.is_member(name)).count();
            let (types, offers): (Vec<_>, _) = (rules.types.keys().collect(), market.state().offers.len());
            json!({ "name": rules.name, "members": members, "offers": offers, "types": types, "links": links(&market) })
        });
        json!({ "federations": described.collect::<Vec<_>>() })
    }
}

fn links(market: &Market) -> Vec<Value> {
    let described = market.rules.links.iter().map(|link| {
        let state = lock(&link.state).clone();
        let (up, error) = (state.as_ref().map(Result::is_ok), state.and_then(Result::err));
        json!({ "name": link.name, "url": wsmb_soap::web::display_url(&link.url), "up": up, "error": error })
    });
    described.collect()
}

/// One call, in one market.
struct Visit<'v> {
    registry: &'v Registry,
    market: Arc<Market>,
    /// `None` is the operator.
    member: Option<&'v str>,
    request: &'v Request<'v>,
}

impl Visit<'_> {
    async fn answer(&self, path: &[&str]) -> Result<Answer, Refusal> {
        let method = self.request.method.as_str();
        let value = match (method, path) {
            ("GET", ["types"]) => self.types(),
            ("GET", ["links"]) if self.member.is_none() => json!({ "links": links(&self.market) }),
            ("GET", ["offers"]) => self.offers()?,
            ("GET", ["offers", name]) => self.offer(name)?,
            ("PUT", ["offers", name]) => self.export(name).await?,
            ("PATCH", ["offers", name]) => self.amend(name).await?,
            ("POST", ["offers", name, "renew"]) => self.renew(name).await?,
            ("DELETE", ["offers", name]) => self.withdraw(name).await?,
            ("POST", ["explain"]) => self.explain().await?,
            ("GET", ["reservations"]) => self.reservations(),
            ("POST", ["reservations"]) => self.reserve().await?,
            ("DELETE", ["reservations", id]) => self.release(id).await?,
            _ if !self.market.rules.is_federation() => return Err(no_resource()),
            ("GET", ["members"]) => self.members(),
            ("PUT" | "DELETE", ["members", name]) if self.member.is_none() => self.seat(name, method == "PUT").await?,
            _ => return self.knowledge(method, path).await,
        };
        Ok(value.into())
    }

    fn types(&self) -> Value {
        let described = self.market.rules.types.values().map(|kind| {
            let stand = &self.market.stands[&kind.name];
            let counts =
                RESULTS.iter().zip(&stand.bindings).map(|(result, count)| (result.to_string(), count.get().into()));
            json!({
                "name": kind.name,
                "extends": kind.above.first(),
                "properties": kind.properties,
                "operations": kind.contract.as_ref().map(|contract| contract.operation_names()),
                "offers": stand.own.len(),
                "bindings": counts.collect::<serde_json::Map<_, _>>(),
            })
        });
        json!({ "types": described.collect::<Vec<_>>() })
    }

    /// A change that relies on other records than its own, or on the visitor being a member.
    async fn change<T>(&self, decide: impl Fn(View<'_>) -> Result<(Vec<Record>, T), Refusal>) -> Result<T, Refusal> {
        let fenced = |records: View<'_>| {
            self.check_standing(self.member, records)?;
            decide(records).map(|(changes, result)| ([changes, vec![records.fence()]].concat(), result))
        };
        self.registry.change(&self.market, fenced).await
    }

    fn check_standing(&self, member: Option<&str>, records: View<'_>) -> Result<(), Refusal> {
        let outsider = member.filter(|own| self.market.standing(own, records) != Standing::Member);
        outsider.map_or(Ok(()), |own| Err(forbidden(format!("{own} is no member now"))))
    }

    /// Whether the visitor may touch what is `owner`'s.
    fn owns(&self, owner: Option<&str>) -> bool {
        self.member.is_none() || self.member == owner
    }
}
