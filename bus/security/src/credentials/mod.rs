//! What the bus shows to a destination. It takes the place of whatever the caller showed there.

mod oauth;

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Call, Context, Destination, Failure, Flow, Keeper, Message, Metrics, Outcome, Step};

use crate::keys::Secret;
use crate::wss::username_token;
use oauth::{OAuthOptions, Tokens};

/// Credentials toward a destination: one of `basic`, `bearer` and `oauth2`, a `username_token`, or both. They are added
/// at each attempt, and never stored.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Credentials")]
pub struct CredentialsOptions {
    /// HTTP Basic.
    basic: Option<LoginOptions>,
    /// A token that does not change, for `Authorization: Bearer`.
    bearer: Option<Secret>,
    /// A bearer token from the OAuth 2.0 client credentials grant.
    oauth2: Option<OAuthOptions>,
    /// A WS-Security UsernameToken. It is added before any `sign` or `encrypt` in `on_send`.
    username_token: Option<UsernameTokenOptions>,
}

/// A name and a password.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Login")]
struct LoginOptions {
    /// It cannot hold a colon.
    username: Located<String>,
    /// It is sent in UTF-8.
    password: Secret,
}

/// A UsernameToken.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "UsernameToken")]
struct UsernameTokenOptions {
    /// The name.
    username: String,
    /// The password.
    password: Secret,
    /// Send a digest with a fresh nonce, rather than the password itself.
    #[serde(default)]
    digest: bool,
}

enum Authorization {
    Fixed(HeaderValue),
    Granted(Arc<Tokens>),
}

/// A destination whose requests get an Authorization header.
struct Authorized {
    inner: Arc<dyn Destination>,
    authorization: Authorization,
}

fn header(scheme: &str, value: &str) -> Option<HeaderValue> {
    let mut header =
        HeaderValue::try_from(format!("{scheme} {}", value.trim())).ok().filter(|_| !value.trim().is_empty())?;
    header.set_sensitive(true);
    Some(header)
}

/// The value of an Authorization header for `name:password`.
pub fn basic(pair: &[u8]) -> HeaderValue {
    header("Basic", &BASE64_STANDARD.encode(pair)).expect("base64 fits in a header")
}

impl CredentialsOptions {
    /// Whether they go in the Authorization header.
    pub fn authorizes(&self) -> bool {
        self.basic.is_some() || self.bearer.is_some() || self.oauth2.is_some()
    }

    pub fn step(&self) -> Option<Box<dyn Step>> {
        self.username_token.clone().map(|token| Box::new(token) as _)
    }

    pub fn wrap(
        options: &Located<Self>,
        inner: Arc<dyn Destination>,
        metrics: &Metrics,
        keeper: &Keeper,
    ) -> Result<Arc<dyn Destination>, Problem> {
        let authorization = match (&options.basic, &options.bearer, &options.oauth2) {
            (None, None, None) if options.username_token.is_some() => return Ok(inner),
            (Some(LoginOptions { username, .. }), None, None) if username.contains(':') => {
                return Err(username.place.problem("HTTP Basic cannot carry a name with a colon"));
            }
            (Some(LoginOptions { username, password }), None, None) => {
                Authorization::Fixed(basic(format!("{}:{}", username.value, password.0).as_bytes()))
            }
            (None, Some(token), None) => {
                let unfit = || options.place.problem("the token is empty, or holds a character that a header cannot");
                Authorization::Fixed(header("Bearer", &token.0).ok_or_else(unfit)?)
            }
            (None, None, Some(grant)) => Authorization::Granted(Tokens::new(grant, metrics, keeper)?),
            _ => {
                return Err(options.place.problem(
                    "`credentials` takes one of `basic`, `bearer` and `oauth2`, a `username_token`, or both",
                ));
            }
        };
        Ok(Arc::new(Authorized { inner, authorization }))
    }
}

#[async_trait]
impl Step for UsernameTokenOptions {
    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        username_token::add(message, &self.username, &self.password.0, self.digest).map(Flow::Next)
    }
}

#[async_trait]
impl Destination for Authorized {
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let send = |mut message: Message, header| {
            message.headers.insert(AUTHORIZATION, header);
            self.inner.send(message, call)
        };
        let is_refusal = |outcome: &Outcome| matches!(outcome, Outcome::Reply(reply) if reply.status == Some(StatusCode::UNAUTHORIZED));
        let mut outcome = match &self.authorization {
            Authorization::Fixed(header) => send(message, header.clone()).await?,
            Authorization::Granted(tokens) => {
                let token = tokens.get(None).await?;
                let outcome = send(message.clone(), token.clone()).await?;
                // A token can be withdrawn before its time. With 401, nothing was done (RFC 9110 §15.5.2).
                match if is_refusal(&outcome) { tokens.get(Some(&token)).await? } else { token.clone() } {
                    new if new != token => send(message, new).await?,
                    _ => outcome,
                }
            }
        };
        // The challenge is to the bus. A caller who saw it might answer with a password of its own.
        if let Outcome::Reply(reply) = &mut outcome {
            reply.headers.remove(WWW_AUTHENTICATE);
        }
        Ok(outcome)
    }

    fn hands_over(&self, request: &Context) -> bool {
        self.inner.hands_over(request)
    }
}
