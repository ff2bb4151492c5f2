//! `/api/tap` and `/api/history`.

use std::time::Duration;

use http::{Method, StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wsmb_http::Reply;
use wsmb_observe::{Error, Observatory};

use super::{NO_SUCH_RESOURCE, error, json_reply};

const NO_SUCH: Error = Error::NotFound(NO_SUCH_RESOURCE);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Poll {
    wait: Option<String>,
}

pub fn owns(path: &str) -> bool {
    matches!(path.split('/').nth(2), Some("tap" | "history"))
}

pub async fn handle(observatory: &Observatory, method: &Method, uri: &Uri) -> Reply {
    let cause = match answer(observatory, method, uri).await {
        Ok(value) => {
            return json_reply(if method == Method::POST { StatusCode::CREATED } else { StatusCode::OK }, &value);
        }
        Err(cause) => cause,
    };
    let status = match cause {
        Error::Invalid(_) => StatusCode::BAD_REQUEST,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::NoHistory(_) => StatusCode::CONFLICT,
        Error::TooManyTaps => StatusCode::TOO_MANY_REQUESTS,
        Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
    };
    error(status, &cause.to_string())
}

fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Error> {
    serde_urlencoded::from_str(uri.query().unwrap_or("")).map_err(|cause| Error::Invalid(cause.to_string()))
}

async fn answer(observatory: &Observatory, method: &Method, uri: &Uri) -> Result<Value, Error> {
    match (method, &uri.path().split('/').skip(2).collect::<Vec<_>>()[..]) {
        (&Method::POST, ["tap"]) => {
            observatory.open_tap(query(uri)?).map(|(tap, note)| json!({ "tap": tap, "note": note }))
        }
        (&Method::GET, ["tap", id]) => {
            let wait =
                query::<Poll>(uri)?.wait.map_or(Ok(Duration::from_secs(20)), |wait| humantime::parse_duration(&wait));
            let wait = wait.map_err(|_| Error::Invalid("`wait` is a time with its unit, such as 10s".into()))?;
            let (passages, skipped) = observatory.poll_tap(id, wait).await?;
            Ok(json!({ "passages": passages, "skipped": skipped }))
        }
        (&Method::DELETE, ["tap", id]) => {
            observatory.close_tap(id);
            Ok(json!({}))
        }
        (&Method::GET, ["history"]) => {
            let search = query(uri)?;
            let (passages, before) = observatory.search(&search).await?;
            let note =
                if passages.is_empty() && before.is_none() { observatory.explain_nothing(&search)? } else { None };
            Ok(json!({ "passages": passages, "before": before, "note": note }))
        }
        (&Method::GET, ["history", reference]) => {
            Ok(json!(observatory.passage(reference.parse().map_err(|_| NO_SUCH)?).await?))
        }
        _ => Err(NO_SUCH),
    }
}
