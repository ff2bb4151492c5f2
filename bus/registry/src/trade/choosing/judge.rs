//! Holding offers against one message's inquiry.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use wsmb_pipeline::{Bindings, Code, Failure, Message, now};
use wsmb_xml::Document;
use wsmb_xml::xpath::{Environment, Scalar, Sweep, Sweeping};

use super::Inquiry;
use super::ranking::Filter;
use crate::pool::Choose;
use crate::trade::Type;
use crate::trade::offer::Offer;
use crate::trade::semantic::Found;

static NO_MESSAGE: LazyLock<Document> =
    LazyLock::new(|| Document::read_file(&"<none/>".into(), None).expect("it is well-formed"));

/// All that decides which offers fit, and how they rank.
#[derive(Clone, Copy)]
pub struct Question<'q> {
    pub kind: &'q Type,
    pub inquiry: &'q Inquiry,
    pub message: Option<&'q Message>,
    /// What the offer must export.
    pub operation: Option<&'q str>,
    /// What a named query has selected.
    pub found: Option<&'q Found>,
}

impl<'q> Question<'q> {
    pub fn new(kind: &'q Type, inquiry: &'q Inquiry) -> Self {
        Self { kind, inquiry, message: None, operation: None, found: None }
    }

    pub fn judging<T>(self, work: impl FnOnce(&Judge<'_>) -> T) -> Result<T, Failure> {
        let message = self.message.map(Bindings::of).transpose()?;
        let root = message.as_ref().map_or_else(|| NO_MESSAGE.root(), Bindings::root);
        let bound = Bound { kind: self.kind, message, offer: RefCell::new(None) };
        let over = |sweep: &'q Option<Sweep>| sweep.as_ref().map(|sweep| sweep.over(root, &bound, self.inquiry.time));
        let (test, by) = (over(&self.inquiry.test), over(&self.inquiry.by));
        let judge = Judge { question: self, now: now(), offer: &bound.offer, test, by };
        let result = work(&judge);
        match judge.is_late() {
            true => Err(Failure::new(Code::BadInquiry, "`where` or `by` takes too long")),
            false => Ok(result),
        }
    }
}

struct Bound<'b> {
    kind: &'b Type,
    message: Option<Bindings<'b>>,
    offer: RefCell<Option<Arc<Offer>>>,
}

impl Environment for Bound<'_> {
    fn soap_namespace(&self) -> &str {
        self.message.as_ref().map_or("", Bindings::soap_namespace)
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        match self.kind.varies(name) {
            true => self.offer.borrow().as_ref()?.value(name),
            false => self.message.as_ref()?.variable(name),
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        self.message.as_ref()?.header(name)
    }
}

pub struct Judge<'j> {
    pub question: Question<'j>,
    pub now: i64,
    offer: &'j RefCell<Option<Arc<Offer>>>,
    test: Option<Sweeping<'j>>,
    by: Option<Sweeping<'j>>,
}

impl Judge<'_> {
    /// The same for all questions that have the same answers.
    pub(super) fn key(&self, filter: Filter) -> blake3::Hash {
        let Question { inquiry, operation, found, .. } = self.question;
        if operation.is_none() && found.is_none() && !inquiry.reads_message() {
            return inquiry.id;
        }
        let mut hasher = blake3::Hasher::new_keyed(inquiry.id.as_bytes());
        hasher.update(&found.map_or(0, |found| found.id).to_le_bytes());
        hasher.update(operation.unwrap_or("").as_bytes()).update(b" ");
        hasher.update(&[filter as u8]);
        for sweeping in self.test.iter().filter(|_| filter == Filter::Tested).chain(&self.by) {
            sweeping.fingerprint(&mut |bytes| _ = hasher.update(bytes));
        }
        hasher.finalize()
    }

    pub(super) fn is_late(&self) -> bool {
        self.test.iter().chain(&self.by).any(Sweeping::is_late)
    }

    pub fn is_exported(&self, offer: &Offer) -> bool {
        self.question.operation.is_none_or(|name| offer.terms.exports(Some(name)))
    }

    pub fn is_found(&self, offer: &Offer) -> bool {
        self.question.found.is_none_or(|found| found.places.contains_key(&*offer.name))
    }

    /// Whether `where` holds.
    pub fn passes(&self, offer: &Arc<Offer>) -> bool {
        self.test.as_ref().is_none_or(|test| self.on(offer, || test.boolean()))
    }

    /// The lowest wins. What is no number ranks last.
    pub fn score(&self, offer: &Arc<Offer>) -> f64 {
        let score = match (self.question.inquiry.choose, &self.by, self.question.found) {
            (_, Some(by), _) => self.on(offer, || by.number()),
            (Choose::Best, ..) => offer.live.vitals.load(),
            (Choose::First, _, Some(found)) => found.places.get(&*offer.name).map_or(f64::NAN, |place| *place as f64),
            (Choose::First, ..) => offer.since as f64,
            _ => 0.0,
        };
        // Adding 0 makes -0 rank with 0.
        if score.is_nan() { f64::INFINITY } else { score + 0.0 }
    }

    fn on<T>(&self, offer: &Arc<Offer>, evaluate: impl FnOnce() -> T) -> T {
        self.offer.replace(Some(offer.clone()));
        evaluate()
    }
}
