//! Who a request comes from. There is one identity, `$caller`, however it was proved.

mod build;
mod claims;
mod jwks;
mod options;
mod password;
mod subject;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderName, HeaderValue};
use serde_json::Value;
use wsmb_pipeline::{Call, Code, Failure, Gate, Message, RateLimit, Replays, wall_clock};
use wsmb_xml::Edits;

pub use options::CallerOptions;
pub use password::hash_password;

use crate::cache::Cache;
use crate::keys::Certificate;
use crate::wss::username_token::{self, Presented};
use claims::{Claim, Claims};
use subject::Subject;

/// A request has one or two. Each can cost a slow hash or a signature.
const MOST_CLAIMS: usize = 4;

/// The tables hold indexes into `callers`.
#[derive(Default)]
pub struct Callers {
    callers: Vec<Caller>,
    by_name: HashMap<Arc<str>, usize>,
    by_username: HashMap<String, usize>,
    by_api_key: HashMap<blake3::Hash, usize>,
    key_headers: Vec<HeaderName>,
    by_certificate: HashMap<Bytes, usize>,
    by_subject: Vec<(Subject, Vec<Certificate>, usize)>,
    /// Whose each certificate that was shown is, and its last second.
    shown: Cache<Option<(usize, i64)>>,
    by_issuer: HashMap<String, Vec<TokenRule>>,
    nonces: Option<Arc<dyn Replays>>,
}

struct Caller {
    name: Arc<str>,
    passwords: Vec<password::Password>,
    key_header: HeaderName,
    rate_limit: Option<Arc<RateLimit>>,
}

struct TokenRule {
    keys: Arc<jwks::KeySet>,
    audience: String,
    claims: Vec<(String, String)>,
    caller: usize,
}

#[async_trait]
impl Gate for Callers {
    async fn identify(&self, request: Message, call: &Call<'_>) -> Result<Message, Failure> {
        let Claims { all, headers, tokens } = self.claims(&request);
        if all.len() > MOST_CLAIMS {
            return Err(self.refusal("the request has too many credentials"));
        }
        let certificates =
            [call.entrance.and_then(|entrance| entrance.certificate()), request.context.proof.signer.as_deref()];
        let mut proved: Vec<&Caller> =
            certificates.into_iter().flatten().filter_map(|der| self.holder_of(der)).collect();
        let mut replayed = false;
        for claim in &all {
            proved.push(match claim {
                Claim::ApiKey(caller) => caller,
                Claim::Password(caller, presented) => {
                    replayed |= !self.check_password(caller, presented).await?;
                    caller
                }
                Claim::Jwt(token, claims) => self.bearer_of(token, claims).await?,
            });
        }
        let Some(&caller) = proved.first() else { return Ok(request) };
        if let Some(other) = proved.iter().find(|other| other.name != caller.name) {
            let failure = self.refusal("the request's credentials are those of different callers");
            return Err(failure.because(format!("it has the credentials of both {} and {}", caller.name, other.name)));
        }
        let mut edits = Edits::default();
        let stamp_expires = username_token::take_out(&tokens, &mut edits)?;
        let mut request = request.pruned(edits)?;
        headers.iter().for_each(|name| drop(request.headers.remove(name)));
        let context = &mut request.context;
        context.caller = Some(caller.name.clone());
        context.proof.replayed |= replayed;
        context.proof.stamp_expires = context.proof.stamp_expires.or(stamp_expires);
        Ok(request)
    }

    fn limit_of(&self, caller: &str) -> Option<&RateLimit> {
        self.callers[*self.by_name.get(caller)?].rate_limit.as_deref()
    }

    fn challenge(&self) -> Failure {
        self.refusal("the request needs the credentials of a known caller")
    }

    fn without_credentials(&self, mut request: Message) -> Message {
        let Claims { headers, tokens, .. } = self.claims(&request);
        let mut edits = Edits::default();
        // The edits are made whatever the Timestamp says.
        let _ = username_token::take_out(&tokens, &mut edits);
        if let Some(envelope) = request.envelope().ok().filter(|_| !edits.is_empty()) {
            request = request.recast(envelope.edited(edits)).unwrap_or(request);
        }
        headers.iter().for_each(|name| drop(request.headers.remove(name)));
        request
    }

    fn stamped(&self, reply: Message) -> Message {
        username_token::stamped(&reply).unwrap_or(reply)
    }
}

impl Callers {
    /// Some clients send a password only when they are asked for one.
    fn refusal(&self, reason: &str) -> Failure {
        let offers = [
            (!self.by_username.is_empty(), "Basic realm=\"wsmb\", charset=\"UTF-8\""),
            (self.by_issuer.len() + self.by_api_key.len() > 0, "Bearer realm=\"wsmb\""),
        ];
        let offers =
            offers.into_iter().filter_map(|(is_offered, offer)| is_offered.then_some(HeaderValue::from_static(offer)));
        offers.fold(Failure::new(Code::Unauthenticated, reason), |failure, offer| {
            failure.with_header(WWW_AUTHENTICATE, offer)
        })
    }

    /// Tells whether it is presented for the first time, as far as that can be known.
    async fn check_password(&self, caller: &Caller, presented: &Presented) -> Result<bool, Failure> {
        // The same words as for an unknown name, so that names cannot be tried out.
        let wrong = |why: &str| self.challenge().because(format!("{}: {why}", caller.name));
        match presented {
            Presented::Text(given) if caller.passwords.iter().any(|own| own.is_known_to_be(given) == Some(true)) => {
                Ok(true)
            }
            Presented::Text(given) => {
                for own in &caller.passwords {
                    if own.is(given).await {
                        return Ok(true);
                    }
                }
                Err(wrong("the password is wrong"))
            }
            Presented::Digest(digest) => {
                let passwords: Vec<&str> = caller.passwords.iter().filter_map(password::Password::text).collect();
                let Some(nonces) = self.nonces.as_ref().filter(|_| !passwords.is_empty()) else {
                    return Err(wrong("a digest cannot be checked against a `password_hash`"));
                };
                if !passwords.iter().any(|password| digest.is_of(password)) {
                    return Err(wrong("the password digest is wrong"));
                }
                digest.is_new(&**nonces).await
            }
        }
    }

    async fn bearer_of(&self, token: &str, claims: &Value) -> Result<&Caller, Failure> {
        let rules = self.by_issuer.get(claims["iss"].as_str().unwrap_or("")).into_iter().flatten();
        let for_us: Vec<_> = rules.filter(|rule| holds(claims, "aud", &rule.audience)).collect();
        let mut problem = if for_us.is_empty() { "is for another audience" } else { "stands for no known caller" };
        for rule in for_us.iter().filter(|rule| rule.claims.iter().all(|(name, wanted)| holds(claims, name, wanted))) {
            match rule.keys.verify(token).await? {
                Ok(()) => return Ok(&self.callers[rule.caller]),
                Err(why) => problem = why,
            }
        }
        Err(self.refusal(&format!("the token {problem}")))
    }

    /// For a certificate whose key the request has proved to have, by TLS or by a signature.
    fn holder_of(&self, der: &[u8]) -> Option<&Caller> {
        let found = self.shown.get(der).unwrap_or_else(|| {
            let found = Certificate::from_der(der).and_then(|certificate| {
                let subject = Subject::read(&certificate.subject());
                let fits = |(own, issuers, _): &&(Subject, Vec<Certificate>, usize)| {
                    subject.as_ref().is_some_and(|subject| own.is(subject))
                        && issuers.iter().any(|issuer| issuer.has_signed(&certificate))
                };
                let index =
                    self.by_certificate.get(der).or_else(|| self.by_subject.iter().find(fits).map(|(.., index)| index));
                index.map(|index| (*index, certificate.validity().1))
            });
            self.shown.keep(der, found);
            found
        });
        // A connection can outlast the certificate that it began with.
        found.filter(|(_, until)| wall_clock() / 1000 <= *until).map(|(index, _)| &self.callers[index])
    }
}

fn holds(claims: &Value, name: &str, wanted: &str) -> bool {
    match &claims[name] {
        Value::String(words) if matches!(name, "scope" | "scp") => words.split(' ').any(|word| word == wanted),
        Value::String(text) => text == wanted,
        Value::Array(items) => items.iter().any(|item| item == wanted),
        Value::Null | Value::Object(_) => false,
        other => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
    }
}
