//! `/api/queue/`: stored messages, for `wsmb queue` and other tools.

use std::collections::HashMap;

use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::Value;
use wsmb_config::Bus;
use wsmb_http::Reply;
use wsmb_reliability::operator::{Action, Error, Operator, Selection};

use super::audit::Detail;
use super::{NO_SUCH_RESOURCE, call, error, json_reply};

pub async fn handle(bus: &Bus, request: Request<Incoming>) -> Reply {
    match answer(bus, request).await {
        Ok(Some(value)) => {
            let mut reply = json_reply(StatusCode::OK, &value);
            if let Some(messages) = value["messages"].as_array() {
                reply.extensions_mut().insert(Detail(format!("messages: {}", messages.len())));
            }
            reply
        }
        Ok(None) => error(StatusCode::NOT_FOUND, NO_SUCH_RESOURCE),
        Err(cause @ Error::Invalid(_)) => error(StatusCode::BAD_REQUEST, &cause.to_string()),
        Err(cause @ Error::NoStore) => error(StatusCode::CONFLICT, &cause.to_string()),
        Err(cause @ Error::Store(_)) => error(StatusCode::SERVICE_UNAVAILABLE, &cause.to_string()),
    }
}

/// The parameters of a call. Those that are not taken out select messages.
struct Query(HashMap<String, String>);

impl Query {
    fn flag(&mut self, name: &str) -> Result<bool, Error> {
        self.0
            .remove(name)
            .map_or(Ok(false), |value| value.parse().map_err(|_| Error::Invalid(format!("`{name}` is true or false"))))
    }

    fn only<const N: usize>(mut self, names: &[&str; N]) -> Result<[Option<String>; N], Error> {
        let values = names.map(|name| self.0.remove(name));
        self.0.keys().next().map_or(Ok(values), |name| Err(Error::Invalid(format!("unknown parameter `{name}`"))))
    }

    /// An unknown parameter is refused: a misspelt filter would select everything.
    fn selection(self) -> Result<Selection, Error> {
        let query = serde_urlencoded::to_string(self.0).expect("texts can be encoded");
        serde_urlencoded::from_str(&query).map_err(|cause| Error::Invalid(cause.to_string()))
    }
}

async fn answer(bus: &Bus, request: Request<Incoming>) -> Result<Option<Value>, Error> {
    let (head, body) = request.into_parts();
    let mut query =
        Query(url::form_urlencoded::parse(head.uri.query().unwrap_or("").as_bytes()).into_owned().collect());
    let (operator, resource) = (Operator::of(&bus.layer)?, head.uri.path().trim_start_matches("/api/queue/"));
    let action = match (&head.method, resource) {
        (&Method::GET, "summary") => return operator.summary(&query.selection()?).await.map(Some),
        (&Method::GET, "messages") => {
            let contents = query.flag("contents")?;
            return operator.list(&query.selection()?, contents).await.map(Some);
        }
        (&Method::POST, "pause" | "resume") => {
            return operator.set_paused(&query.selection()?, resource == "pause").await.map(Some);
        }
        (&Method::GET, "subscriptions") => {
            return operator.subscriptions(query.only(&["topic"])?[0].as_deref()).await.map(Some);
        }
        (&Method::POST, "unsubscribe") => {
            let [topic, name] = query.only(&["topic", "name"])?;
            let (topic, name) = topic.zip(name).ok_or_else(|| Error::Invalid("give `topic` and `name`".into()))?;
            return operator.unsubscribe(&topic, &name).await.map(Some);
        }
        (&Method::POST, "skip") => return operator.skip_gap(&query.selection()?).await.map(Some),
        (&Method::POST, "retry") => {
            let body = call::body(bus, body)
                .await
                .ok_or_else(|| Error::Invalid("the corrected body is too large, or did not arrive".into()))?;
            Action::Retry {
                in_doubt: query.flag("in_doubt")?,
                to: query.0.remove("to"),
                body: Some(body).filter(|body| !body.is_empty()),
            }
        }
        (&Method::POST, "resolve") => match query.0.remove("as").as_deref() {
            Some(verdict @ ("delivered" | "not-delivered")) => Action::Resolve { delivered: verdict == "delivered" },
            _ => return Err(Error::Invalid("`as` is delivered or not-delivered".into())),
        },
        (&Method::POST, "drop") => Action::Drop,
        _ => return Ok(None),
    };
    let dry_run = query.flag("dry_run")?;
    operator.act(&action, &query.selection()?, dry_run).await.map(Some)
}
