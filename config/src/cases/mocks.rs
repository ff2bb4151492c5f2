//! What stands in for channels in a case: it answers as the case says, and notes what was sent.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use http::header::AUTHORIZATION;
use tokio::sync::watch;
use url::Url;
use wsmb_amqp::Address;
use wsmb_http::display_url;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Call, Context, Destination, Failure, Message, Outcome, Verdict, header_text, lock};

use super::answer::{Answer, Kind};

/// Where a channel leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Out of the bus, so a case never uses the real one.
    Outside,
    /// Likewise, and it gives no replies.
    Mailbox,
    /// To a queue or topic of the bus, which is real unless it is mocked.
    Held,
    /// To more of the bus, which is real unless it is mocked, and need not be listed under `sent`.
    Hop,
}

/// A channel, as cases know it.
#[derive(Debug, Clone)]
pub(crate) struct Known {
    /// Without credentials.
    pub url: String,
    /// Its own name, and those of its pools.
    pub names: Vec<String>,
    pub reach: Reach,
    pub timeout: Duration,
    pub charset: Option<Arc<str>>,
}

/// How a case names one destination, or several that share a URL or a pool.
#[derive(Debug, Clone)]
pub(super) struct Selector(String);

#[derive(Clone)]
pub(super) struct Attempt {
    pub to: Arc<Known>,
    pub message: Message,
    /// What it met, for the report.
    pub met: String,
    pub has_arrived: bool,
    is_success: bool,
    /// The destination is unreachable, and will stay so.
    is_futile: bool,
}

/// It does nothing, unless it was made for a case.
#[derive(Clone, Default)]
pub(crate) struct Mocks(Option<Arc<Shared>>);

#[derive(Default)]
struct Shared {
    script: Mutex<Script>,
    is_over: watch::Sender<bool>,
}

#[derive(Default)]
struct Script {
    known: Vec<Arc<Known>>,
    /// The first that fits answers. Each has its answers, and how many it has given.
    mocks: Vec<(Selector, Arc<[Answer]>, usize)>,
    attempts: Vec<Attempt>,
}

struct StandIn {
    known: Arc<Known>,
    real: Arc<dyn Destination>,
    shared: Arc<Shared>,
}

impl fmt::Debug for Mocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mocks").field(&self.0.is_some()).finish()
    }
}

impl Known {
    pub fn label(&self) -> String {
        self.names.first().map_or_else(|| self.url.clone(), |name| format!("{name} ({})", self.url))
    }
}

impl Selector {
    pub fn fits(&self, known: &Known) -> bool {
        known.names.contains(&self.0) || known.url == self.0 || (self.is_ending() && known.url.ends_with(&self.0))
    }

    fn is_ending(&self) -> bool {
        self.0.starts_with(['/', '?'])
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Mocks {
    pub(super) fn on() -> Self {
        Self(Some(Arc::default()))
    }

    /// What to send with in place of `real`.
    pub fn stand_in(&self, real: Arc<dyn Destination>, known: impl FnOnce() -> Known) -> Arc<dyn Destination> {
        let Some(shared) = self.0.clone() else { return real };
        let known = Arc::new(known());
        lock(&shared.script).known.push(known.clone());
        Arc::new(StandIn { known, real, shared })
    }

    fn script<T>(&self, look: impl FnOnce(&mut Script) -> T) -> T {
        look(&mut lock(&self.0.as_ref().expect("a case's bus has mocks").script))
    }

    pub(super) fn selector(&self, written: &Located<String>) -> Result<Selector, Problem> {
        let selector = Selector(match Url::parse(written) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => display_url(&url),
            _ if let Ok(address) = Address::of_destination(written) => address.to_string(),
            _ => written.value.clone(),
        });
        self.script(|Script { known, .. }| {
            let urls: BTreeSet<&str> = known.iter().filter(|own| selector.fits(own)).map(|own| &*own.url).collect();
            if urls.is_empty() {
                let names = known.iter().flat_map(|own| own.names.iter().chain([&own.url]));
                let names: BTreeSet<&str> = names.map(String::as_str).collect();
                return Err(written.place.unknown("destination", &selector.0, names));
            }
            if urls.len() > 1 && selector.is_ending() {
                let urls = Vec::from_iter(urls).join(" and ");
                return Err(written.place.problem(format!("`{selector}` is the end of {urls}; write the whole URL")));
            }
            Ok(selector)
        })
    }

    /// Starts an exchange.
    pub(super) fn begin(&self) {
        self.script(|script| script.attempts.clear())
    }

    /// These come before the earlier ones.
    pub(super) fn set(&self, mocks: &[(Selector, Arc<[Answer]>)]) {
        self.script(|script| {
            script.mocks.splice(0..0, mocks.iter().cloned().map(|(selector, answers)| (selector, answers, 0)));
            // What was unreachable until now may no longer be.
            let replaced = script.attempts.iter_mut().filter(|own| mocks.iter().any(|(to, _)| to.fits(&own.to)));
            replaced.for_each(|attempt| attempt.is_futile = false);
        })
    }

    /// Those of this exchange.
    pub(super) fn attempts(&self) -> Vec<Attempt> {
        self.script(|script| script.attempts.clone())
    }

    /// Whether all that a queue can be retrying is a destination that stays unreachable.
    pub(super) fn retries_are_futile(&self) -> bool {
        self.script(|Script { attempts, .. }| {
            let mut seen = BTreeSet::new();
            let latest = attempts.iter().rev().filter(|attempt| seen.insert(Arc::as_ptr(&attempt.to)));
            let failed: Vec<_> = latest.filter(|attempt| !attempt.is_success).collect();
            !failed.is_empty() && failed.iter().all(|attempt| attempt.is_futile)
        })
    }

    /// The passwords that were sent as HTTP Basic, in its encoding.
    pub(super) fn logins(&self) -> BTreeSet<String> {
        let attempts = self.attempts();
        let headers = attempts.iter().filter_map(|attempt| attempt.message.headers.get(AUTHORIZATION));
        headers.filter_map(|header| header_text(header).strip_prefix("Basic ").map(str::to_owned)).collect()
    }

    pub(super) fn stop_delaying(&self) {
        if let Some(shared) = &self.0 {
            shared.is_over.send_replace(true);
        }
    }
}

impl StandIn {
    /// Notes the attempt, and gives its answer if it has a mock.
    fn take_turn(&self, message: &Message) -> Option<Answer> {
        let mut script = lock(&self.shared.script);
        let mock = script.mocks.iter_mut().find(|(selector, ..)| selector.fits(&self.known));
        let turn = mock.map(|(_, answers, given)| {
            *given = answers.len().min(*given + 1);
            (answers[*given - 1].clone(), *given == answers.len())
        });
        let (answer, is_last) = turn.unzip();
        let is_unreachable = answer.as_ref().is_some_and(|answer| matches!(answer.kind, Kind::Unreachable));
        let is_success = answer.as_ref().is_none_or(
            |answer| matches!(answer.give(message, &self.known), Ok(reply) if Verdict::of(&reply) == Verdict::Success),
        );
        let met = match &answer {
            Some(answer) => answer.to_string(),
            None if self.is_real() => "it is not mocked".to_owned(),
            None => "it has no mock, so it took the message and gave no reply".to_owned(),
        };
        script.attempts.push(Attempt {
            to: self.known.clone(),
            message: message.clone(),
            met,
            has_arrived: !is_unreachable,
            is_success,
            is_futile: is_unreachable && is_last == Some(true),
        });
        answer
    }

    fn is_real(&self) -> bool {
        matches!(self.known.reach, Reach::Held | Reach::Hop)
    }
}

#[async_trait]
impl Destination for StandIn {
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let answer = match self.take_turn(&message) {
            None if self.is_real() => return self.real.send(message, call).await,
            answer => answer.unwrap_or_default(),
        };
        if !answer.delay.is_zero() {
            let (mut is_over, delay) = (self.shared.is_over.subscribe(), answer.delay.min(self.known.timeout));
            let _ = tokio::time::timeout(delay, is_over.wait_for(|is_over| *is_over)).await;
        }
        let reply = answer.give(&message, &self.known)?;
        let gives_none = self.known.reach == Reach::Mailbox || self.hands_over(&message.context);
        Ok(if gives_none && Verdict::of(&reply) == Verdict::Success {
            Outcome::Accepted(None)
        } else {
            Outcome::Reply(reply)
        })
    }

    fn hands_over(&self, request: &Context) -> bool {
        self.real.hands_over(request)
    }
}
