//! An XPath test that a caller wrote.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wsmb_pipeline::{Code, Expression, Failure, Message, lock};
use wsmb_xml::xpath::XPath;

const LONGEST: usize = 4096;
/// On average a selector may take a millisecond for each message, and another for so many bytes of it.
const BYTES_PER_MILLISECOND: u64 = 4096;
/// It is too slow once it is this far behind.
const MOST_DEBT: Duration = Duration::from_secs(1);
/// One message adds no more than this, since the thread may just have been kept waiting.
const MOST_AT_ONCE: Duration = Duration::from_millis(50);

/// A selector as it was asked for. It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Wording {
    pub source: String,
    pub prefixes: BTreeMap<String, String>,
}

pub(super) struct Selector {
    test: Expression,
    debt: Mutex<Duration>,
}

impl Selector {
    pub fn new(Wording { source, prefixes }: &Wording) -> Result<Self, Failure> {
        let refusal = |why| Failure::new(Code::BadSelector, why).because("the selector cannot be used");
        if source.len() > LONGEST {
            return Err(refusal(format!("the selector is longer than the limit of {LONGEST} bytes")));
        }
        let xpath = XPath::compile(source, prefixes).map_err(|error| match &error.unknown_prefix {
            Some(prefix) => {
                refusal(format!("the selector's prefix `{prefix}` is not declared; add a `namespace` for it"))
            }
            None => refusal(format!("the selector is no XPath 1.0: {error}")),
        })?;
        if let Some(unknown) = xpath.variables().find(|name| !Expression::BUILT_IN.contains(name)) {
            return Err(refusal(format!("the selector has the unknown variable ${unknown}")));
        }
        Ok(Self { test: Expression::new(xpath), debt: Mutex::default() })
    }

    /// `None` if it takes too long, for this message or for the last ones together.
    pub fn holds(&self, message: &Message) -> Result<Option<bool>, Failure> {
        message.envelope()?;
        let started = Instant::now();
        let holds = self.test.holds_in_time(message)?;
        let allowed = Duration::from_millis(1 + message.payload().bytes.len() as u64 / BYTES_PER_MILLISECOND);
        let mut debt = lock(&self.debt);
        *debt = (*debt + started.elapsed().min(allowed + MOST_AT_ONCE)).saturating_sub(allowed);
        if *debt > MOST_DEBT {
            *debt = Duration::ZERO;
            return Ok(None);
        }
        Ok(holds)
    }
}

/// Lets other calls have the thread, if a run of tests has had it for long `since` it last did.
pub(super) async fn give_way(since: &mut Instant) {
    if since.elapsed() > Duration::from_millis(2) {
        tokio::task::yield_now().await;
        *since = Instant::now();
    }
}
