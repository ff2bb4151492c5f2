//! `/federations/F/api/`: where members and linked buses come with their own credentials.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::{CACHE_CONTROL, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Method};
use serde_json::json;
use wsmb_pipeline::{Call, Failure, Gate, Message, Office};
use wsmb_soap::Payload;

use super::{Answer, Refusal, Request, Visit, forbidden, no_resource};
use crate::trade::Registry;

pub struct Counter {
    pub registry: Arc<Registry>,
    pub callers: Arc<dyn Gate>,
}

/// The federation, and the path below its API.
fn split(path: &str) -> Option<(&str, &str)> {
    let (federation, rest) = path.strip_prefix("/federations/")?.split_once('/')?;
    Some((federation, rest.strip_prefix("api/")?)).filter(|_| !federation.is_empty())
}

#[async_trait]
impl Office for Counter {
    fn takes(&self, path: &str) -> bool {
        split(path).is_some()
    }

    async fn answer(&self, method: &Method, path: &str, request: Message, call: &Call<'_>) -> Message {
        let (bounds, context) = (request.bounds().clone(), request.context.clone());
        let (Answer { status, media_type, body }, headers) = match self.identify(request, call).await {
            Ok((caller, request)) => {
                (self.serve(&caller, method, path, &request).await.unwrap_or_else(Answer::from), None)
            }
            Err(mut failure) => {
                tracing::info!(
                    code = failure.code.as_str(),
                    cause = failure.for_log(),
                    "refused at a federation's API"
                );
                let headers = failure.headers.take();
                (Refusal::from(failure).into(), headers)
            }
        };
        let mut reply = Message::made(status, Payload { content_type: media_type, bytes: body }, context, &bounds);
        reply.headers.extend(*headers.unwrap_or_default());
        reply.headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        reply.headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        reply
    }
}

impl Counter {
    async fn identify(&self, request: Message, call: &Call<'_>) -> Result<(Arc<str>, Message), Failure> {
        let request = self.callers.identify(request, call).await?;
        request.refuse_replay()?;
        let caller = request.context.caller.clone().ok_or_else(|| self.callers.challenge())?;
        self.callers.limit_of(&caller).map_or(Ok(()), |limit| limit.admit(None))?;
        Ok((caller, request))
    }

    async fn serve(&self, caller: &str, method: &Method, path: &str, message: &Message) -> Result<Answer, Refusal> {
        // A browser adds a member's saved password to what any page has it send.
        if message.headers.contains_key(ORIGIN) {
            return Err(forbidden("this API takes no calls from web pages"));
        }
        let (federation, path) = split(path).ok_or_else(no_resource)?;
        let query = message.context.query.as_deref().unwrap_or("");
        let request = &Request { method, path, query, headers: &message.headers, body: &message.payload().bytes };
        // The same words whether or not there is such a federation.
        let stranger = || forbidden(format!("this caller is no member of the federation {federation:.100}"));
        let market = self.registry.open_afresh(federation).await?.ok_or_else(stranger)?;
        let visit = Visit { registry: &self.registry, market: market.clone(), member: Some(caller), request };
        let segments = request.segments();
        let answer = match (method.as_str(), &segments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
            ("POST", ["shared", kind]) => {
                let share = market.rules.shares.get(caller);
                let share = share.ok_or_else(|| forbidden("the federation `shares` nothing with this caller"))?;
                return Ok(json!(share.answer(&self.registry, &market, kind, request.parameters()?).await?).into());
            }
            (method @ ("PUT" | "DELETE"), ["membership"]) if market.rules.admits.contains(caller) => {
                visit.seat(caller, method == "PUT").await.map(Answer::from)
            }
            (_, path) if market.is_member(caller) => visit.answer(path).await,
            _ => Err(stranger()),
        };
        let (path, status) =
            (format!("{path:.300}"), answer.as_ref().map_or_else(|own| own.0, |own| own.status).as_u16());
        // An agent renews its offer every few seconds, and a reservation's path is its secret.
        let path = if path.starts_with("reservations/") { "reservations" } else { &path };
        match method.as_str() {
            "PUT" | "PATCH" | "POST" if status == 200 && path.starts_with("offers/") => {}
            "GET" => {}
            method => tracing::info!(federation, caller, method, path, status, "a member's call"),
        }
        answer
    }
}
