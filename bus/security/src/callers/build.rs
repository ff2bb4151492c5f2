//! From the `callers` of a configuration to tables that find one by its credential.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use http::HeaderName;
use http::header::AUTHORIZATION;
use wsmb_pipeline::options::{Located, Map, Place, Problem};
use wsmb_pipeline::{Keeper, Metrics, RateLimit, Replays};

use super::jwks::KeySet;
use super::password::Password;
use super::subject::Subject;
use super::{Caller, CallerOptions, Callers, TokenRule};
use crate::keys::read_certificates;
use crate::tls::read_all;

impl Callers {
    /// What stands in a list of callers for all of them, and for everybody else too.
    pub const KNOWN: &str = "known";
    pub const ANYONE: &str = "anyone";

    /// Goes on after a caller with a mistake, so that all are reported. `replays` is asked for only if it is needed.
    pub fn new(
        options: &Map<CallerOptions>,
        metrics: &Metrics,
        keeper: &Keeper,
        replays: impl FnOnce() -> Arc<dyn Replays>,
    ) -> (Self, Vec<Problem>) {
        let (mut callers, mut key_sets) = (Self::default(), HashMap::new());
        let problems = options
            .0
            .iter()
            .filter_map(|(name, own)| callers.add(name, own, &mut key_sets, metrics, keeper).err())
            .collect();
        callers.nonces = options.0.iter().any(|(_, own)| !own.password.is_empty()).then(replays);
        (callers, problems)
    }

    fn add(
        &mut self,
        name: &Located<String>,
        options: &CallerOptions,
        key_sets: &mut HashMap<String, Arc<KeySet>>,
        metrics: &Metrics,
        keeper: &Keeper,
    ) -> Result<(), Problem> {
        let CallerOptions { password, password_hash, api_key, certificate, subject, issued_by, jwt, .. } = options;
        if name.is_empty() || [Self::KNOWN, Self::ANYONE].contains(&name.as_str()) {
            return Err(name.place.problem("a caller needs a name, other than `known` and `anyone`"));
        }
        if let Some(empty) = password.iter().chain(api_key.iter()).find(|secret| secret.0.trim().is_empty()) {
            return Err(empty.place.problem("the secret is empty"));
        }
        let key_header =
            options.api_key_header.as_ref().map_or(Ok(HeaderName::from_static("x-api-key")), |header| {
                let parsed = header.parse().ok().filter(|parsed| *parsed != AUTHORIZATION);
                parsed.ok_or_else(|| {
                    header.place.problem("expected a header's name; `Authorization: Bearer KEY` always works")
                })
            })?;
        let hashed = password_hash.iter().map(Password::hashed);
        let index = self.callers.len();
        self.by_name.insert(name.as_str().into(), index);
        self.callers.push(Caller {
            name: name.as_str().into(),
            passwords: password.iter().map(|own| Ok(Password::plain(own))).chain(hashed).collect::<Result<_, _>>()?,
            key_header: key_header.clone(),
            rate_limit: options
                .rate_limit
                .as_deref()
                .map(|limit| RateLimit::kept(keeper, &format!("caller {}", name.value), limit)),
        });

        let taken = |what: &str, place: &Place, other: usize| {
            place.problem(format!("the caller `{}` has this {what} too", self.callers[other].name))
        };
        if password.len() + password_hash.len() > 0 {
            let username = options.username.as_ref().unwrap_or(name);
            claim(&mut self.by_username, username.value.clone(), index)
                .map_err(|other| taken("username", &username.place, other))?;
        }
        for key in api_key.iter() {
            claim(&mut self.by_api_key, blake3::hash(key.0.trim().as_bytes()), index)
                .map_err(|other| taken("key", &key.place, other))?;
            if !self.key_headers.contains(&key_header) {
                self.key_headers.push(key_header.clone());
            }
        }
        for file in certificate.iter() {
            let own = read_certificates(file, metrics)?.swap_remove(0);
            claim(&mut self.by_certificate, own.der().clone(), index)
                .map_err(|other| taken("certificate", &file.place, other))?;
        }
        match (subject, issued_by.first()) {
            (Some(subject), Some(_)) => {
                let unreadable =
                    || subject.place.problem("expected a subject as `openssl x509 -noout -subject` prints it");
                self.by_subject.push((
                    Subject::read(subject).ok_or_else(unreadable)?,
                    read_all(issued_by, metrics)?,
                    index,
                ))
            }
            (Some(Located { place, .. }), None) | (None, Some(Located { place, .. })) => {
                return Err(
                    place.problem("`subject` and `issued_by` go together, since any authority can write any subject")
                );
            }
            (None, None) => {}
        }
        for rule in jwt.iter() {
            let source = if rule.jwks.contains("://") {
                rule.jwks.value.clone()
            } else {
                rule.jwks.path().display().to_string()
            };
            let keys = match key_sets.get(&source).filter(|_| rule.tls.is_none()) {
                Some(shared) => shared.clone(),
                None => KeySet::new(&rule.jwks, rule.tls.as_ref(), metrics)?.kept(keeper),
            };
            key_sets.insert(source, keys.clone());
            let claims = rule.claims.0.iter().map(|(name, value)| (name.value.clone(), value.clone()));
            let claims = claims.chain(rule.subject.clone().map(|subject| ("sub".to_owned(), subject))).collect();
            let own = TokenRule { keys, audience: rule.audience.clone(), claims, caller: index };
            self.by_issuer.entry(rule.issuer.clone()).or_default().push(own);
        }
        let ways =
            password.len() + password_hash.len() + api_key.len() + certificate.len() + issued_by.len() + jwt.len();
        (ways > 0).then_some(()).ok_or_else(|| {
            name.place
                .problem("the caller needs a `password`, `password_hash`, `api_key`, `certificate`, `subject` or `jwt`")
        })
    }
}

/// Fails with the caller who has the key already.
fn claim<K: Eq + Hash>(table: &mut HashMap<K, usize>, key: K, caller: usize) -> Result<(), usize> {
    let holder = *table.entry(key).or_insert(caller);
    if holder == caller { Ok(()) } else { Err(holder) }
}
