//! What must come of an exchange: the reply, and the effects that may take a while.

use std::collections::HashMap;

use http::StatusCode;
use wsmb_pipeline::options::{Located, Place, Problem, Short};
use wsmb_pipeline::{Code, Message};
use wsmb_reliability::State;
use wsmb_soap::{FAULT_NAMESPACE, Fault, Version, own_detail};

use super::answer::{soap_code, status};
use super::likeness::Likeness;
use super::mocks::{Attempt, Reach, Selector};
use super::plan::Planner;
use crate::options::test::{ExpectOptions, SentList, SentOptions};

const NO_FAULT: &str = "none";

pub(super) struct Expect {
    place: Place,
    status: Option<Located<StatusCode>>,
    fault: Option<Located<WantedFault>>,
    /// Nothing says that the reply may be a fault.
    forbids_fault: bool,
    reply: Likeness,
    sent: Option<Located<Vec<Sent>>>,
    stored: Vec<(Located<String>, u32)>,
    metrics: Vec<(Located<String>, u32)>,
}

struct WantedFault {
    code: Option<String>,
    reason: Option<String>,
}

struct Sent {
    place: Place,
    to: Selector,
    /// Each with the number of messages that it stands for.
    messages: Vec<(usize, Likeness)>,
}

/// What the bus has done so far.
pub(super) struct Effects {
    pub attempts: Vec<Attempt>,
    /// Otherwise, more attempts may follow.
    pub is_at_rest: bool,
    /// The state of each stored message.
    pub stored: Vec<State>,
    /// In Prometheus' text format.
    pub metrics: String,
    /// The names of each metric's labels.
    pub labels: HashMap<String, Vec<String>>,
}

impl Planner<'_> {
    pub fn expect(&mut self, options: &Located<ExpectOptions>, has_request: bool) -> Expect {
        let ExpectOptions { sent, status: own_status, fault, values, xml, ignore, stored, metrics } = &options.value;
        let allows_fault = own_status.is_some() || fault.is_some() || xml.is_some();
        let is_about_reply = allows_fault || !values.0.is_empty();
        if is_about_reply && !has_request {
            self.refuse(&options.place, "without a `request` there is no reply; use `sent`, `stored` or `metrics`");
        }
        if !is_about_reply && sent.is_none() && stored.0.is_empty() && metrics.0.is_empty() {
            let keys = "`sent`, `status`, `fault`, `values`, `xml`, `stored` or `metrics`";
            self.refuse(&options.place, &format!("this asserts nothing; give it {keys}"));
        }
        let states = || std::collections::BTreeSet::from(State::ALL.map(State::name));
        for (state, _) in stored.0.iter().filter(|(state, _)| !states().contains(state.as_str())) {
            self.problems.insert(state.place.unknown("state", state, states()));
        }
        for (series, _) in metrics.0.iter().filter(|(series, _)| parts(series).is_none()) {
            self.refuse(&series.place, "expected a metric such as wsmb_faults_total{code=\"rejected\"}");
        }
        Expect {
            place: options.place.clone(),
            status: own_status
                .as_ref()
                .and_then(|own| self.note(status(own)).map(|value| Located { value, place: own.place.clone() })),
            fault: fault.as_ref().map(|own| Located {
                value: WantedFault { code: own.code.clone(), reason: own.reason.clone() },
                place: own.place.clone(),
            }),
            forbids_fault: !allows_fault,
            reply: self.likeness(values, xml.as_ref(), ignore),
            sent: sent.as_ref().map(|all| Located {
                value: all.0.iter().filter_map(|(to, messages)| self.sent(to, messages)).collect(),
                place: all.place.clone(),
            }),
            stored: stored.0.clone(),
            metrics: metrics.0.clone(),
        }
    }

    fn sent(&mut self, to: &Located<String>, messages: &SentList) -> Option<Sent> {
        if messages.is_empty() {
            self.refuse(&to.place, "say how many messages it gets, or what they hold");
        }
        let each = |own: &Located<Short<SentOptions>>| {
            (own.times.unwrap_or(1) as usize, self.likeness(&own.values, own.xml.as_ref(), &own.ignore))
        };
        let messages = messages.iter().map(each).collect();
        Some(Sent { place: to.place.clone(), to: self.note(self.stage.mocks.selector(to))?, messages })
    }
}

/// The fault that a reply is, with the bus's own code as its first subcode in either SOAP version.
fn fault_of(reply: &Message) -> Option<Fault> {
    let element = reply.envelope().ok()?.fault()?;
    let mut fault = Fault::read(element);
    let own = own_detail(element, "code");
    fault.subcodes.splice(0..0, own.map(|code| wsmb_xml::QName::new(FAULT_NAMESPACE, code)));
    Some(fault)
}

/// A reply in a few words.
pub(super) fn summary(reply: &Message) -> String {
    let status = reply.status.map_or(0, u16::from);
    match fault_of(reply) {
        Some(Fault { code, subcodes, reason, .. }) => {
            let code = subcodes.first().map_or(code.name(Version::V12), |own| &own.local);
            format!("status {status}, with the fault {code}: {reason}")
        }
        None if reply.payload().bytes.is_empty() => format!("status {status}, with no body"),
        None => format!("status {status}, with no fault"),
    }
}

impl Expect {
    /// For an exchange that has no `expect`.
    pub fn no_fault(place: &Place) -> Self {
        Self {
            place: place.clone(),
            status: None,
            fault: None,
            forbids_fault: true,
            reply: Likeness::default(),
            sent: None,
            stored: Vec::new(),
            metrics: Vec::new(),
        }
    }

    pub fn looks_at_metrics(&self) -> bool {
        !self.metrics.is_empty()
    }

    pub fn looks_at_store(&self) -> bool {
        !self.stored.is_empty()
    }

    pub fn check_reply(&self, reply: &Message) -> Vec<Problem> {
        let (fault, mut problems) = (fault_of(reply), Vec::new());
        if let Some(status) = self.status.as_ref().filter(|status| reply.status != Some(status.value)) {
            problems.push(status.place.problem(format!("expected status {}", status.as_u16())));
        }
        if self.forbids_fault && fault.is_some() {
            problems.push(self.place.problem("the reply is a fault, and no `fault` is expected"));
        }
        if self.status.is_none() && fault.is_none() && reply.status.is_some_and(|status| !status.is_success()) {
            problems.push(self.place.problem("the reply's status is no success, and no `status` is expected"));
        }
        problems
            .extend(self.fault.as_ref().and_then(|wanted| Some(wanted.place.problem(wanted.unmet(fault.as_ref())?))));
        problems.extend(self.reply.check(reply, "the reply"));
        problems
    }

    pub fn check_effects(&self, effects: &Effects) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Some(all) = &self.sent {
            let arrived = || effects.attempts.iter().filter(|attempt| attempt.has_arrived);
            for sent in all.iter() {
                let own = arrived().filter(|attempt| sent.to.fits(&attempt.to));
                problems.extend(sent.check(&own.map(|attempt| &attempt.message).collect::<Vec<_>>()));
            }
            if !effects.is_at_rest {
                problems.push(all.place.problem("the bus was still sending when `within` ran out, so more may follow"));
            }
            let is_stray =
                |attempt: &&Attempt| attempt.to.reach != Reach::Hop && !all.iter().any(|own| own.to.fits(&attempt.to));
            let strays = std::collections::BTreeSet::from_iter(arrived().filter(is_stray).map(|own| own.to.label()));
            problems
                .extend(strays.iter().map(|to| all.place.problem(format!("{to} got a message, and is not listed"))));
        }
        for (state, wanted) in &self.stored {
            let found = effects.stored.iter().filter(|own| own.name() == state.value).count();
            let message = || format!("the store has {} as {}; expected {wanted}", messages(found), state.value);
            problems.extend((found != *wanted as usize).then(|| state.place.problem(message())));
        }
        for (series, wanted) in &self.metrics {
            let message = match sum(&effects.metrics, series) {
                None if !effects.could_have(series) => {
                    format!("there is no series {}, and no metric has that name with those labels", series.value)
                }
                found if found.unwrap_or(0.0) == f64::from(*wanted) => continue,
                Some(found) => format!("{} is {found}; expected {wanted}", series.value),
                None => format!("there is no series {}; expected {wanted}", series.value),
            };
            problems.push(series.place.problem(message));
        }
        problems
    }
}

impl Effects {
    fn could_have(&self, series: &str) -> bool {
        let Some((name, labels)) = parts(series) else { return false };
        let histogram = ["_count", "_sum", "_bucket"].iter().find_map(|suffix| name.strip_suffix(suffix));
        let known = self.labels.get(name).or_else(|| self.labels.get(histogram?));
        let mut names = labels.iter().filter_map(|label| Some(label.split_once('=')?.0));
        let is_bound = |label: &str| label == "le" && name.ends_with("_bucket");
        known.is_some_and(|known| names.all(|label| is_bound(label) || known.iter().any(|own| own == label)))
    }
}

fn messages(count: usize) -> String {
    format!("{count} message{}", if count == 1 { "" } else { "s" })
}

impl WantedFault {
    fn unmet(&self, found: Option<&Fault>) -> Option<String> {
        let (code, reason) = (self.code.as_deref(), self.reason.as_deref());
        if code == Some(NO_FAULT) {
            return found.map(|_| "expected no fault".to_owned());
        }
        let has_code = |fault: &Fault, code: &str| {
            soap_code(code) == Some(fault.code) || fault.subcodes.iter().any(|own| own.local == code)
        };
        if found.is_some_and(|fault| {
            code.is_none_or(|code| has_code(fault, code)) && reason.is_none_or(|part| fault.reason.contains(part))
        }) {
            return None;
        }
        let is_known = |code: &&str| soap_code(code).is_some() || Code::ALL.iter().any(|own| own.as_str() == *code);
        let doubt = code.filter(|code| !is_known(code)).map_or("", |_| " (which is no code of the bus or of SOAP)");
        let reason = reason.map_or(String::new(), |part| format!(" whose reason holds {part:?}"));
        Some(format!(
            "expected {}{doubt}{reason}",
            code.map_or("a fault".to_owned(), |code| format!("the fault {code}"))
        ))
    }
}

impl Sent {
    fn check(&self, found: &[&Message]) -> Vec<Problem> {
        let (wanted, to) = (self.messages.iter().map(|(times, _)| times).sum::<usize>(), &self.to);
        if found.len() != wanted {
            return vec![self.place.problem(format!("{to} got {}; expected {wanted}", messages(found.len())))];
        }
        let (mut found, mut problems) = (found.iter().zip(1..), Vec::new());
        for (times, likeness) in &self.messages {
            let each = found.by_ref().take(*times).map(|(message, number)| match wanted {
                1 => likeness.check(message, &format!("the message to {to}")),
                _ => likeness.check(message, &format!("message {number} to {to}")),
            });
            // Of many alike, the first that fails says enough.
            problems.extend(each.fold(Vec::new(), |first, next| if first.is_empty() { next } else { first }));
        }
        problems
    }
}

/// A metric's name, and its labels as `name="value"`.
fn parts(series: &str) -> Option<(&str, Vec<String>)> {
    let (name, labels) =
        series.split_once('{').map_or(Some((series, "")), |(name, rest)| Some((name, rest.strip_suffix('}')?)))?;
    let label = |pair: &str| {
        let (name, value) = pair.split_once("=\"")?;
        Some(format!("{}=\"{}\"", name.trim(), value.trim_end().trim_end_matches('"')))
    };
    let labels = labels.split("\",").filter(|pair| !pair.trim().is_empty()).map(label).collect::<Option<_>>()?;
    (name.starts_with("wsmb_") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then_some((name, labels))
}

fn sum(metrics: &str, series: &str) -> Option<f64> {
    let (name, labels) = parts(series)?;
    let values = metrics.lines().filter_map(|line| {
        let (own, value) = line.rsplit_once(' ')?;
        let (own_name, own_labels) = parts(own)?;
        (own_name == name && labels.iter().all(|label| own_labels.contains(label))).then(|| value.parse().ok())?
    });
    values.reduce(|sum: f64, value| sum + value)
}
