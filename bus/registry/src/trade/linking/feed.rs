//! The offers of linked buses, asked for when a message needs them and remembered for a moment.

use std::collections::HashMap;
use std::future::ready;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::select_all;
use tokio::sync::watch;
use wsmb_pipeline::{Failure, lock, now};

use super::link::Shared;
use super::{Asking, Link};
use crate::trade::Type;
use crate::trade::binding::Binding;
use crate::trade::choosing::Shelf;
use crate::trade::offer::{Offer, Way};

/// While messages use an answer, the link is asked again this often, and no message waits for that.
const FRESH: Duration = Duration::from_secs(1);
/// In milliseconds: for how long an answer is used at all.
const LEASE: i64 = 5000;

/// What one link has of one type.
pub struct Feed {
    link: Arc<Link>,
    kind: Arc<Type>,
    shelf: Arc<Shelf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    offers: HashMap<Arc<str>, Arc<Offer>>,
    /// It closes when the answer is in.
    asking: Option<watch::Receiver<()>>,
    /// When it last answered or failed, and how long that took.
    last: Option<(Instant, Duration)>,
    has_failed: bool,
}

impl Feed {
    pub fn new(link: &Arc<Link>, kind: &Arc<Type>, shelf: &Arc<Shelf>) -> Self {
        Self { link: link.clone(), kind: kind.clone(), shelf: shelf.clone(), state: Mutex::default() }
    }

    /// Asks the link, unless it is being asked or has answered within `age`. Gives an answer that is worth the wait.
    fn refresh(self: &Arc<Self>, age: Duration, via: &str) -> Option<watch::Receiver<()>> {
        let mut state = lock(&self.state);
        // However many messages find nothing, the other bus is left alone for most of the time.
        let is_due = state.last.is_none_or(|(at, took)| at.elapsed() >= age.max((took * 4).min(FRESH)));
        if state.asking.is_none() && is_due {
            let ((done, asking), feed) = (watch::channel(()), self.clone());
            state.asking = Some(asking);
            let asking = Asking { hops: self.link.hops, within: u64::MAX, via: via.to_owned() };
            tokio::spawn(async move {
                let started = Instant::now();
                feed.take(feed.link.ask(&feed.kind.name, asking).await.ok(), started.elapsed());
                drop(done);
            });
        }
        let hangs = state.has_failed && state.last.is_some_and(|(_, took)| took >= self.link.deadline);
        state.asking.clone().filter(|_| !hangs)
    }

    fn take(&self, answer: Option<Vec<Shared>>, took: Duration) {
        let mut state = lock(&self.state);
        (state.asking, state.last, state.has_failed) = (None, Some((Instant::now(), took)), answer.is_none());
        let Some(answer) = answer else { return state.offers.values().for_each(|offer| offer.until.store(0, Relaxed)) };
        let mut former = std::mem::take(&mut state.offers);
        for (place, shared) in answer.into_iter().enumerate() {
            let (name, terms) = shared.into_terms(&self.kind);
            let offer = match former.get(&name) {
                Some(same) if same.terms == terms => former.remove(&name).expect("it was just found"),
                known => {
                    let way = Way::Link(self.link.clone());
                    let offer =
                        Offer::new(name.clone(), self.kind.clone(), terms, way, place as i64, known.map(Arc::as_ref));
                    let offer = Arc::new(offer);
                    self.shelf.put(&offer);
                    offer
                }
            };
            offer.until.store(now() + LEASE, Relaxed);
            state.offers.insert(name, offer).inspect(|twice| twice.end());
        }
        for ended in former.values() {
            ended.end();
            self.shelf.remove(ended);
        }
    }
}

impl Binding<'_> {
    /// Looks among the linked buses' offers: those that are known, and then again as each answer comes in.
    pub(in crate::trade) async fn among_linked<T, F: Future<Output = Result<Option<T>, Failure>>>(
        &self,
        look: impl Fn() -> F,
    ) -> Result<Option<T>, Failure> {
        let via = self.registry.id_of(self.market);
        let refresh = |age| self.stand.feeds.iter().filter_map(|feed| feed.refresh(age, &via)).collect::<Vec<_>>();
        if let Some(found) = look().await? {
            refresh(FRESH);
            return Ok(Some(found));
        }
        let answered = async |mut asking: watch::Receiver<()>| drop(asking.changed().await);
        let mut answers: Vec<_> =
            refresh(Duration::ZERO).into_iter().map(|asking| Box::pin(answered(asking))).collect();
        loop {
            match look().await? {
                None if !answers.is_empty() => answers = select_all(answers).await.2,
                found => return Ok(found),
            }
        }
    }

    /// `None` once the offer has ended, which only a bus that answers can tell.
    pub(in crate::trade) async fn find_linked(&self, link: &str, name: &str) -> Result<Option<Arc<Offer>>, Failure> {
        let found =
            self.among_linked(|| ready(Ok(self.stand.linked.get(name).filter(|offer| offer.is_leased(now()))))).await?;
        let is_down = |feed: &Arc<Feed>| {
            let state = lock(&feed.state);
            *feed.link.name == *link && (state.has_failed || state.offers.contains_key(name))
        };
        match found {
            None if self.stand.feeds.iter().any(is_down) => Err(self.no_offer("the linked bus does not answer")),
            found => Ok(found),
        }
    }
}
