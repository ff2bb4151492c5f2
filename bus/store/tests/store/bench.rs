//! A store with a clock that only the test moves, and short ways to say what is done to it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tempfile::TempDir;
use wsmb_store::*;

pub const START: Time = 1_000_000;
pub const RETENTION: i64 = 60_000;

pub struct Bench {
    store: Store,
    pub location: Location,
    time: Arc<AtomicI64>,
    folder: Option<Arc<TempDir>>,
}

impl Deref for Bench {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Bench {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::open(Location::Folder(folder.path().to_owned()), Arc::new(START.into()), Some(Arc::new(folder)))
    }

    pub fn postgres() -> Self {
        Self::at(crate::server::fresh_database())
    }

    pub fn at(url: String) -> Self {
        Self::open(Location::Postgres(url), Arc::new(START.into()), None)
    }

    fn open(location: Location, time: Arc<AtomicI64>, folder: Option<Arc<TempDir>>) -> Self {
        let clock = time.clone();
        let store = Store::open(&location, Arc::new(move || clock.load(Ordering::SeqCst))).unwrap();
        Self { store, location, time, folder }
    }

    /// A further node on the same store and clock.
    pub fn another_node(&self) -> Self {
        Self::open(self.location.clone(), self.time.clone(), self.folder.clone())
    }

    pub fn restart(&self) -> Self {
        self.close();
        self.another_node()
    }

    pub fn folder(&self) -> &Path {
        self.folder.as_ref().unwrap().path()
    }

    pub fn pass(&self, milliseconds: i64) {
        self.time.fetch_add(milliseconds, Ordering::SeqCst);
    }

    /// Accepts a request that must be new, and gives its first message.
    pub async fn add(&self, request: impl Into<Draft>) -> Entry {
        self.add_all(request).await.remove(0)
    }

    pub async fn add_all(&self, request: impl Into<Draft>) -> Vec<Entry> {
        match self.offer(request).await {
            Acceptance::New(_, entries) => entries,
            other => panic!("not accepted: {other:?}"),
        }
    }

    pub async fn offer(&self, request: impl Into<Draft>) -> Acceptance {
        self.accept(request.into().0).await.unwrap()
    }

    /// Claims all that can be sent, queue by queue.
    pub async fn take(&self) -> Vec<Entry> {
        let mut taken = Vec::new();
        for (queue, _) in self.queues().await.unwrap() {
            taken.extend(self.claim(queue, 1000, fence()).await.unwrap().0.into_iter().map(|claim| claim.entry));
        }
        taken
    }

    /// Claims all that can be sent, which must be the message of this name alone.
    pub async fn take_only(&self, name: &str) -> Entry {
        let mut taken = self.take().await;
        assert_eq!(names(&taken), [name]);
        taken.remove(0)
    }

    /// Settles a claim, and gives the message as it then is.
    pub async fn end(&self, claimed: &Entry, then: Then) -> Entry {
        assert!(self.settle(claimed, settlement(then)).await.unwrap());
        self.current(claimed).await
    }

    /// Delivers until nothing can be sent, and gives the names in that order.
    pub async fn drain(&self) -> Vec<String> {
        let mut delivered = Vec::new();
        while let taken @ [_, ..] = &self.take().await[..] {
            for entry in taken {
                assert!(self.settle(entry, settlement(DELIVERED)).await.unwrap());
                delivered.push(entry.name.clone());
            }
        }
        delivered
    }

    pub async fn current(&self, entry: &Entry) -> Entry {
        self.find(Filter { id: Some(entry.id), ..any() }).await.remove(0)
    }

    pub async fn request_of(&self, entry: &Entry) -> Request {
        self.request(entry.request, true).await.unwrap().unwrap()
    }

    pub async fn find(&self, filter: Filter) -> Vec<Entry> {
        self.list(filter, 0, None, 100_000).await.unwrap().entries
    }
}

pub const DELIVERED: Then = Then::End(State::Delivered);

pub fn any() -> Filter {
    Filter { states: State::ALL.to_vec(), ..Filter::default() }
}

pub fn fence() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn names(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| &*entry.name).collect()
}

pub fn settlement(then: Then) -> Settlement {
    let error = (then != DELIVERED).then(|| ("http-500".into(), "it broke".into()));
    Settlement { then, error, ending: Some("reply".into()), reached: true, repeatable: false }
}

/// A message for the destination `erp`, whose body is its name.
pub fn message(name: &str) -> NewMessage {
    NewMessage {
        queue: QueueName { service: "orders".into(), operation: "".into(), destination: "erp".into() },
        name: name.into(),
        operation: "Place".into(),
        body: name.to_owned().into(),
        ..NewMessage::default()
    }
}

pub fn to(destination: &str, mut message: NewMessage) -> NewMessage {
    message.queue.destination = destination.into();
    message
}

pub fn expiring(after: i64, message: NewMessage) -> NewMessage {
    NewMessage { expires_at: Some(START + after), ..message }
}

pub fn direct(name: &str) -> NewMessage {
    NewMessage { direct: true, ..message(name) }
}

pub fn ordered(name: &str, key: &str) -> NewMessage {
    copies(name, key, &["erp"]).remove(0)
}

/// One part of a key, for each of a list of destinations.
pub fn copies(name: &str, key: &str, route: &[&str]) -> Vec<NewMessage> {
    let copy = |destination: &&str| {
        let (lane, route, track) = (hash(key), hash(route), hash((route, destination)));
        let order = Order { key: key.into(), lane, route, track, sequence: None };
        NewMessage { order: Some(order), ..to(destination, message(name)) }
    };
    route.iter().map(copy).collect()
}

/// A message of the key `k` that is named for its number.
pub fn numbered(number: i64) -> NewMessage {
    sequenced(Sequence { number, first: 1, skip_gap_after: None, forget_after: None })
}

pub fn sequenced(sequence: Sequence) -> NewMessage {
    let mut message = ordered(&sequence.number.to_string(), "k");
    message.order.as_mut().unwrap().sequence = Some(sequence);
    message
}

fn hash(value: impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() as i64
}

/// A request in the making.
pub struct Draft(pub NewRequest);

impl From<Vec<NewMessage>> for Draft {
    fn from(messages: Vec<NewMessage>) -> Self {
        Self(NewRequest { caller: "shop".into(), retention: RETENTION, messages, ..NewRequest::default() })
    }
}

impl From<NewMessage> for Draft {
    fn from(message: NewMessage) -> Self {
        vec![message].into()
    }
}

/// A request with something other than the usual.
pub fn with(messages: impl Into<Draft>, change: impl FnOnce(&mut NewRequest)) -> Draft {
    let mut draft = messages.into();
    change(&mut draft.0);
    draft
}

/// A key that holds for a second.
pub fn key(byte: u8) -> Key {
    Key { hash: [byte; 16], fingerprint: [!byte; 16], until: START + 1000, take_from: None, takes_over: false }
}

pub fn keyed(messages: impl Into<Draft>, key: Key) -> Draft {
    with(messages, |request| request.key = Some(key))
}
