//! Why each operation has lately gone wrong, for the console. Like the log, it holds no value from a message.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Serialize;
use wsmb_soap::{Fault, FaultCode};

use crate::{Context, Judgement, Message, lock, logged_id, now};

/// An operation keeps so many causes, and forgets the one that it met longest ago.
const KEPT: usize = 25;
const LONGEST_TEXT: usize = 400;
/// A larger fault is not read for the names in it.
const LARGEST_FAULT: usize = 64 << 10;

/// What a request, or an attempt on a stored message, ran into.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trouble {
    /// `rejected` or `failed` for the bus's own faults, `reply` for a destination's, and `attempt` for a queue.
    pub source: &'static str,
    pub code: String,
    pub cause: String,
}

/// What a `validate` step found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Flaw {
    pub stage: &'static str,
    pub mode: &'static str,
    pub element: String,
    pub rule: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Tally<C> {
    #[serde(flatten)]
    pub cause: C,
    pub count: u64,
    /// In milliseconds since 1970.
    pub first: i64,
    pub last: i64,
    /// The id of the last message that met it.
    pub example: String,
}

/// By service and operation. Both are labels, so the configuration bounds their number.
pub type Tallies<C> = BTreeMap<(String, String), Vec<Tally<C>>>;

#[derive(Default)]
pub struct Causes {
    troubles: Mutex<Tallies<Trouble>>,
    flaws: Mutex<Tallies<Flaw>>,
    failed_attempts: Mutex<BTreeMap<(String, String), u64>>,
}

impl Causes {
    pub fn note(&self, service: &str, operation: &str, id: &str, trouble: Trouble) {
        let key = (service.to_owned(), operation.to_owned());
        if trouble.source == "attempt" {
            *lock(&self.failed_attempts).entry(key.clone()).or_default() += 1;
        }
        count(lock(&self.troubles).entry(key).or_default(), trouble, id);
    }

    pub fn note_flaw(&self, context: &Context, flaw: Flaw) {
        let key = (context.service.as_deref().unwrap_or("").to_owned(), context.operation_label().to_owned());
        count(lock(&self.flaws).entry(key).or_default(), flaw, &context.id);
    }

    /// Each operation's, the latest first. Failing messages wait while `read` runs.
    pub fn troubles<T>(&self, read: impl FnOnce(&Tallies<Trouble>) -> T) -> T {
        read(&lock(&self.troubles))
    }

    pub fn flaws(&self) -> Tallies<Flaw> {
        lock(&self.flaws).clone()
    }

    /// How many attempts on stored messages have failed. A caller who got 202 is counted as no failure.
    pub fn failed_attempts(&self) -> BTreeMap<(String, String), u64> {
        lock(&self.failed_attempts).clone()
    }
}

fn count<C: PartialEq>(tallies: &mut Vec<Tally<C>>, cause: C, id: &str) {
    let (last, example) = (now(), logged_id(id).to_owned());
    let known = tallies.iter().position(|tally| tally.cause == cause).map(|index| tallies.remove(index));
    let (count, first) = known.map_or((1, last), |known| (known.count + 1, known.first));
    tallies.truncate(KEPT - 1);
    tallies.insert(0, Tally { cause, count, first, last, example });
}

impl Trouble {
    /// `cause` is as it is logged.
    pub fn new(source: &'static str, code: &str, cause: &str) -> Self {
        Self {
            source,
            code: code.to_owned(),
            cause: without_positions(&cause[..cause.floor_char_boundary(LONGEST_TEXT)]),
        }
    }

    /// A name to group by, and a cause, for a reply that is no success.
    pub fn in_reply(reply: &Message) -> (String, String) {
        let status = reply.status.map_or(0, u16::from);
        let fault = reply.envelope().ok().and_then(|envelope| envelope.fault()).map(|fault| Fault::read(fault).code);
        match (reply.context.judgement, fault) {
            (Some(Judgement::RetryWhen), _) => ("retry-when".into(), "the reply matched `retry_when`".into()),
            (Some(Judgement::FailedWhen), _) => ("failed-when".into(), "the reply matched `failed_when`".into()),
            (None, Some(FaultCode::Receiver)) => {
                ("receiver-fault".into(), format!("a Receiver fault, with status {status}"))
            }
            (None, Some(_)) => ("sender-fault".into(), format!("a Sender fault, with status {status}")),
            (None, None) => (format!("http-{status}"), format!("status {status}, with no SOAP fault")),
        }
    }

    /// A fault's reason can quote the request, so it is told by the name of its detail, which contracts declare.
    pub(crate) fn relayed(reply: &Message) -> Self {
        if reply.payload().bytes.len() > LARGEST_FAULT {
            let status = reply.status.map_or(0, u16::from);
            return Self::new("reply", &format!("http-{status}"), &format!("a large reply, with status {status}"));
        }
        let (code, cause) = Self::in_reply(reply);
        let name = reply.envelope().ok().and_then(|envelope| {
            let detail = envelope.fault()?.elements().find(|own| own.name().local.eq_ignore_ascii_case("detail"))?;
            Some(format!(": {}", detail.elements().next()?.name().local))
        });
        Self::new("reply", &code, &(cause + name.as_deref().unwrap_or("")))
    }
}

/// The same mistake on another line is the same cause.
fn without_positions(cause: &str) -> String {
    [" at line ", ", column "].into_iter().fold(cause.to_owned(), |cause, mark| match cause.split_once(mark) {
        Some((before, after)) => before.to_owned() + after.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => cause,
    })
}
