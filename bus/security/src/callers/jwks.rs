//! An issuer's public keys, and the tokens that they have been found to sign.

use std::ops::DerefMut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header, Validation};
use serde_json::Value;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Code, Failure, Keeper, Metrics, lock, wall_clock};

use crate::cache::Cache;
use crate::remote::Remote;
use crate::tls::ClientTlsOptions;

const REFRESH: Duration = Duration::from_secs(300);
/// Tokens that name an unknown key cannot make the bus ask more often than this.
const PAUSE: Duration = Duration::from_secs(2);
/// In seconds, for the difference between clocks.
const LEEWAY: u64 = 30;

pub(super) struct KeySet {
    /// Where the keys come from, unless that is a file.
    remote: Option<Remote>,
    current: Mutex<Option<Arc<Keys>>>,
    asked: Arc<tokio::sync::Mutex<Asked>>,
    /// The last fetch failed. Unlike `asked`, this can be read during the next.
    is_away: AtomicBool,
}

/// When the keys were last asked for, and why that failed.
type Asked = Option<(Instant, Option<String>)>;

struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    read_at: Instant,
    /// The `exp` of tokens that these keys signed, by their hash. A key that is withdrawn takes them with it.
    signed: Cache<f64>,
}

impl Keys {
    fn read(json: &[u8]) -> Result<Arc<Self>, String> {
        let text = encoding_rs::UTF_8.decode(json).0;
        let set: Value = serde_json::from_str(&text).map_err(|error| format!("it is no JSON: {error}"))?;
        let usable = |key: &Value| {
            let jwk: Jwk = serde_json::from_value(key.clone()).ok()?;
            // A secret that is published is none.
            let signs = !matches!(jwk.algorithm, AlgorithmParameters::OctetKey(_))
                && jwk.common.public_key_use != Some(PublicKeyUse::Encryption);
            DecodingKey::from_jwk(&jwk).ok().filter(|_| signs).map(|key| (jwk, key))
        };
        match set["keys"].as_array().map(|keys| keys.iter().filter_map(usable).collect()) {
            Some(keys) => Ok(Arc::new(Self { keys, read_at: Instant::now(), signed: Cache::default() })),
            None => Err("it is no key set, since it has no list of `keys`".into()),
        }
    }

    fn candidates<'k>(&'k self, header: &'k Header) -> impl Iterator<Item = &'k DecodingKey> {
        let fits = |(jwk, key): &&(Jwk, DecodingKey)| {
            key.family() == header.alg.family()
                && jwk.common.key_algorithm.is_none_or(|own| own.to_string().parse() == Ok(header.alg))
                && (header.kid.is_none() || jwk.common.key_id.is_none() || jwk.common.key_id == header.kid)
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }
}

impl KeySet {
    pub fn new(
        source: &Located<String>,
        tls: Option<&Located<ClientTlsOptions>>,
        metrics: &Metrics,
    ) -> Result<Self, Problem> {
        let (remote, keys) =
            if source.contains("://") {
                (Some(Remote::new(source, tls, metrics)?), None)
            } else {
                let read =
                    std::fs::read(source.path()).map_err(|error| error.to_string()).and_then(|json| Keys::read(&json));
                let signing = |keys: Arc<Keys>| {
                    if keys.keys.is_empty() { Err("it has no public key for signatures".into()) } else { Ok(keys) }
                };
                (
                    None,
                    Some(read.and_then(signing).map_err(|why: String| {
                        source.place.problem(format!("{} cannot be used: {why}", source.value))
                    })?),
                )
            };
        Ok(Self { remote, current: Mutex::new(keys), asked: Arc::default(), is_away: false.into() })
    }

    /// Keys that were fetched outlast a reload, which may come while their issuer is away.
    pub fn kept(self, keeper: &Keeper) -> Arc<Self> {
        match self.remote.as_ref().map(|remote| remote.key.clone()) {
            Some(key) => keeper.keep(&key, || self),
            None => Arc::new(self),
        }
    }

    /// `Ok(Err(_))` says why the token is refused. The outer failure is for keys that cannot be had.
    pub async fn verify(self: &Arc<Self>, token: &str) -> Result<Result<(), &'static str>, Failure> {
        let hash = blake3::hash(token.as_bytes());
        let mut keys = self.keys().await?;
        if keys.signed.get(hash.as_bytes()).is_some_and(|expires| expires > wall_clock() as f64 / 1000.0) {
            return Ok(Ok(()));
        }
        let Ok(header) = jsonwebtoken::decode_header(token) else {
            return Ok(Err("is not signed in a way that is allowed"));
        };
        if keys.candidates(&header).next().is_none() && self.remote.is_some() {
            keys = self.fetch(self.asked.lock().await).await?;
        }
        let mut rules = Validation::new(header.alg);
        (rules.validate_aud, rules.validate_nbf, rules.leeway) = (false, true, LEEWAY);
        for key in keys.candidates(&header) {
            let problem = match jsonwebtoken::decode::<Value>(token, key, &rules).map_err(|error| error.into_kind()) {
                Ok(data) => {
                    keys.signed.keep(hash.as_bytes(), data.claims["exp"].as_f64().unwrap_or(0.0));
                    return Ok(Ok(()));
                }
                Err(ErrorKind::ExpiredSignature) => "has expired",
                Err(ErrorKind::ImmatureSignature) => "is not valid yet",
                Err(ErrorKind::MissingRequiredClaim(_)) => "has no `exp`",
                Err(_) => continue,
            };
            return Ok(Err(problem));
        }
        Ok(Err("is not signed by a key of its issuer"))
    }

    /// Old keys are renewed in the background, and serve on while the issuer is away. After a long quiet time they
    /// are renewed first, since one may have been withdrawn days ago.
    async fn keys(self: &Arc<Self>) -> Result<Arc<Keys>, Failure> {
        let may_serve = |keys: &Arc<Keys>| {
            self.remote.is_none() || keys.read_at.elapsed() < 2 * REFRESH || self.is_away.load(Relaxed)
        };
        let Some(keys) = lock(&self.current).clone().filter(may_serve) else {
            return self.fetch(self.asked.lock().await).await;
        };
        if keys.read_at.elapsed() > REFRESH
            && let (Some(_), Ok(asked)) = (&self.remote, self.asked.clone().try_lock_owned())
        {
            let own = self.clone();
            tokio::spawn(async move { own.fetch(asked).await.is_ok() });
        }
        Ok(keys)
    }

    async fn fetch(&self, mut asked: impl DerefMut<Target = Asked>) -> Result<Arc<Keys>, Failure> {
        if let Some(remote) = self.remote.as_ref().filter(|_| asked.as_ref().is_none_or(|(at, _)| at.elapsed() > PAUSE))
        {
            let keys =
                Box::pin(remote.ask(|client, url| client.get(url))).await.and_then(|(status, json)| {
                    match status.is_success() {
                        true => Keys::read(&json),
                        false => Err(format!("the server answered {status}")),
                    }
                });
            if let (Err(cause), false) = (&keys, self.is_away.swap(keys.is_err(), Relaxed)) {
                tracing::warn!(cause, "an issuer's keys cannot be fetched from `jwks`");
            }
            *asked = Some((Instant::now(), keys.map(|keys| *lock(&self.current) = Some(keys)).err()));
        }
        lock(&self.current).clone().ok_or_else(|| {
            let cause = asked.as_ref().and_then(|(_, cause)| cause.as_deref()).unwrap_or("");
            let failure = Failure::new(Code::KeysUnavailable, "the bus cannot check tokens now; nothing was done");
            failure.because(format!("`jwks` cannot be fetched: {cause}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use wsmb_pipeline::Bounds;
    use wsmb_pipeline::options::Place;

    use super::*;

    #[tokio::test]
    async fn after_a_quiet_time_the_keys_are_renewed_before_they_serve() {
        let issuer = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Located { value: format!("http://{}/", issuer.local_addr().unwrap()), place: Place::default() };
        let set = Arc::new(KeySet::new(&url, None, &Metrics::new(&Bounds::new(Default::default()))).unwrap());
        std::thread::spawn(move || {
            let mut stream = issuer.accept().unwrap().0;
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n{\"keys\":[]}").unwrap();
        });
        let old = Arc::new(Keys { keys: Vec::new(), read_at: Instant::now() - 3 * REFRESH, signed: Cache::default() });
        *lock(&set.current) = Some(old.clone());
        assert!(!Arc::ptr_eq(&set.keys().await.unwrap(), &old));
    }
}
