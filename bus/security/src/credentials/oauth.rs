//! The OAuth 2.0 client credentials grant (RFC 6749 §4.4).

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded::{Serializer, byte_serialize};
use wsmb_pipeline::options::{Located, Map, Problem};
use wsmb_pipeline::{Failure, Keeper, Metrics};

use super::{basic, header};
use crate::keys::Secret;
use crate::remote::Remote;
use crate::tls::ClientTlsOptions;

/// For a token that does not say how long it lasts.
const USUAL_LIFE: f64 = 300.0;
/// After a failure the server is not asked again any sooner, nor because a new token was refused.
const PAUSE: Duration = Duration::from_secs(1);

/// The token is fetched at the first request, and again shortly before it expires or when the destination answers 401.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OAuth2")]
pub(super) struct OAuthOptions {
    /// The token endpoint.
    token_url: Located<String>,
    /// The client's id.
    client_id: String,
    /// The client's secret.
    client_secret: Secret,
    /// The scopes to ask for, with spaces between them.
    scope: Option<String>,
    /// Further form fields, such as `audience` or `resource`.
    #[serde(default)]
    parameters: Map<String>,
    /// Send the id and the secret as form fields, for a server that does not take them as HTTP Basic.
    #[serde(default)]
    secret_in_form: bool,
    /// For the token endpoint.
    tls: Option<Located<ClientTlsOptions>>,
}

pub(super) struct Tokens {
    server: Remote,
    form: String,
    login: Option<HeaderValue>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    /// The last failure, and until when it stands.
    failure: Option<(Failure, Instant)>,
    /// Until then, a token that is refused is not what is wrong.
    trusted_until: Option<Instant>,
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
    expires_at: Instant,
}

impl Tokens {
    pub fn new(options: &OAuthOptions, metrics: &Metrics, keeper: &Keeper) -> Result<Arc<Self>, Problem> {
        let client = [("client_id", &options.client_id), ("client_secret", &options.client_secret.0)];
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(options.scope.iter().map(|scope| ("scope", scope)));
        form.extend_pairs(options.parameters.0.iter().map(|(name, value)| (name.as_str(), value)));
        form.extend_pairs(client.into_iter().filter(|_| options.secret_in_form));
        // RFC 6749 §2.3.1 has both form-encoded before they are joined.
        let pair = client.map(|(_, text)| byte_serialize(text.as_bytes()).collect::<String>()).join(":");
        let login = (!options.secret_in_form).then(|| basic(pair.as_bytes()));
        let server = Remote::new(&options.token_url, options.tls.as_ref(), metrics)?;
        let form = form.finish();
        Ok(keeper.keep(&format!("{} {form} {pair}", server.key), || Self {
            server,
            form,
            login,
            state: Mutex::default(),
        }))
    }

    /// `refused` is a token that the destination has just answered with 401.
    pub async fn get(&self, refused: Option<&HeaderValue>) -> Result<HeaderValue, Failure> {
        let (mut state, now) = (self.state.lock().await, Instant::now());
        if state.trusted_until.is_none_or(|until| until < now)
            && state.token.take_if(|token| Some(&token.header) == refused).is_some()
        {
            state.trusted_until = Some(now + PAUSE);
        }
        if state.token.as_ref().is_none_or(|token| token.renew_at <= now)
            && state.failure.as_ref().is_none_or(|(_, until)| *until <= now)
        {
            match Box::pin(self.fetch()).await {
                Ok(token) => {
                    let header = token.header.clone();
                    (state.token, state.failure) = (Some(token), None);
                    return Ok(header);
                }
                Err(cause) => {
                    state.failure =
                        Some((Failure::unreachable(format!("no OAuth2 token: {cause}")), Instant::now() + PAUSE))
                }
            }
        }
        // While the server is away, the old token serves for as long as it lasts.
        match (state.token.as_ref().filter(|token| Instant::now() < token.expires_at), &state.failure) {
            (Some(token), _) => Ok(token.header.clone()),
            (None, failure) => Err(failure
                .as_ref()
                .map_or_else(|| Failure::unreachable("the OAuth2 token has expired"), |(failure, _)| failure.clone())),
        }
    }

    async fn fetch(&self) -> Result<Token, String> {
        let asked_at = Instant::now();
        let (status, body) = self
            .server
            .ask(|client, url| {
                let request =
                    client.post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(self.form.clone());
                request.headers(self.login.iter().map(|login| (AUTHORIZATION, login.clone())).collect())
            })
            .await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        if !status.is_success() {
            // Only the code, since a description can quote the request.
            let code = answer["error"].as_str().map_or(String::new(), |code| format!(" ({code:.60})"));
            return Err(format!("the token endpoint answered {status}{code}"));
        }
        let header = answer["access_token"].as_str().and_then(|token| header("Bearer", token));
        // Some servers write the number as text.
        let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let life =
            Duration::from_secs_f64(seconds.filter(|seconds| *seconds >= 0.0).unwrap_or(USUAL_LIFE).min(86_400.0));
        let (renew_at, expires_at) = (asked_at + life - (life / 5).min(Duration::from_secs(60)), asked_at + life);
        Ok(Token {
            header: header.ok_or("the token endpoint's answer holds no usable access_token")?,
            renew_at,
            expires_at,
        })
    }
}
