mod entry;
mod key;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use hashlink::LinkedHashMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;
use wsmb_pipeline::options::{List, Located, Shorthand, Size, Span};
use wsmb_pipeline::{Call, Context, Failure, Flow, Habits, Listener, Message, Outcome, Step, lock};

use crate::{Built, Contracts, Setup, Site};
use entry::Entry;
use key::{Key, Keys};

const SIZE: usize = 32 << 20;

/// Answers a request with the successful reply that the same caller got to the same request a short while ago. Give
/// it only to operations that change nothing. Short form: `cache: TTL`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "cache")]
pub struct Options {
    /// How long a reply is used.
    ttl: Span,
    /// How much it holds; 32MiB by default. The replies that were used longest ago make room.
    size: Option<Size>,
    /// XPaths for what differs between requests without changing the reply, such as a request's number.
    #[serde(default)]
    ignore: List<Located<String>>,
    /// Likewise for transport headers, beside the usual ids of requests and traces.
    #[serde(default)]
    ignore_headers: List<Located<String>>,
}

impl Shorthand for Options {
    const KEY: &[&str; 1] = &["ttl"];
}

struct Cache(Arc<Shared>);

struct Shared {
    ttl: Duration,
    size: usize,
    keys: Keys,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
struct Shelf {
    /// The one that was used longest ago comes first.
    entries: LinkedHashMap<Key, Arc<Entry>>,
    bytes: usize,
    /// Requests that are on their way. Each channel closes as its request ends.
    awaited: HashMap<Key, watch::Receiver<()>>,
}

/// A request that was not answered from the cache.
struct Miss {
    cache: Arc<Shared>,
    key: Key,
    context: Context,
    /// Present if equal requests wait for this one.
    awaited: Option<watch::Sender<()>>,
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "cache")?;
    if let Contracts::One(contract) = site.contract {
        let mut names = contract.operations().iter().map(|own| own.name.as_str()).filter(|name| (site.serves)(name));
        if let Some(first) = names.next()
            && let Some(other) = names.find(|name| *name != first)
        {
            return Err(site.place.problem(format!(
                "this `cache` would answer for both {first} and {other}, and a request that it answers is not carried \
                 out; write it under `operations`, for each one that changes nothing"
            )));
        }
    }
    let keys = Keys::new(&options.ignore, &options.ignore_headers, setup)?;
    let size = options.size.map_or(SIZE, |size| size.0);
    Ok(Box::new(Cache(Arc::new(Shared { ttl: options.ttl.0, size, keys, shelf: Mutex::default() }))))
}

#[async_trait]
impl Step for Cache {
    fn habits(&self) -> Habits {
        Habits { listens: true, ..Habits::default() }
    }

    async fn run(&self, request: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        request.refuse_connection_auth("replies are cached")?;
        let Some(key) = self.0.keys.of(&request, call)? else { return Ok(Flow::Next(request)) };
        let mut has_waited = false;
        let entry = loop {
            let mut first = {
                let mut shelf = lock(&self.0.shelf);
                if let Some(entry) = shelf.entries.to_back(&key).filter(|entry| entry.age() < self.0.ttl) {
                    break entry.clone();
                }
                match shelf.awaited.get(&key).cloned() {
                    // It waits once only, or a failing back end would be tried by one caller at a time.
                    Some(first) if !has_waited => first,
                    first => {
                        let awaited = first.is_none().then(|| watch::Sender::new(()));
                        shelf.awaited.extend(awaited.as_ref().map(|sender| (key, sender.subscribe())));
                        let miss = Miss { cache: self.0.clone(), key, context: request.context.clone(), awaited };
                        return Ok(Flow::Listen(request, Arc::new(miss)));
                    }
                }
            };
            has_waited = first.changed().await.is_err();
        };
        entry.reply_to(&request).map(|reply| Flow::Done(Outcome::Reply(reply)))
    }
}

impl Listener for Miss {
    fn hear(&self, result: &Result<Outcome, Failure>) {
        let Ok(Outcome::Reply(reply)) = result else { return };
        let Shared { ttl, size, keys, shelf } = &*self.cache;
        if reply.payload().bytes.len() > *size {
            return;
        }
        let Some(entry) = Entry::of(reply, &self.context, keys).filter(|entry| entry.size <= *size) else { return };
        let shelf = &mut *lock(shelf);
        shelf.bytes += entry.size;
        shelf.bytes -= shelf.entries.insert(self.key, Arc::new(entry)).map_or(0, |old| old.size);
        while shelf.entries.front().is_some_and(|(_, oldest)| shelf.bytes > *size || oldest.age() >= *ttl) {
            shelf.bytes -= shelf.entries.pop_front().map_or(0, |(_, oldest)| oldest.size);
        }
    }
}

impl Drop for Miss {
    fn drop(&mut self) {
        if self.awaited.is_some() {
            lock(&self.cache.shelf).awaited.remove(&self.key);
        }
    }
}
