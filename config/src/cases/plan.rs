//! From what a case says to what is done for it, finding every mistake before any case runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use wsmb_pipeline::Expression;
use wsmb_pipeline::options::{Located, Place, Problem};

use super::answer::Answer;
use super::expect::Expect;
use super::mocks::Selector;
use super::request::Request;
use super::stage::{Stage, Written};
use crate::options::test::CaseOptions;

const WITHIN: Duration = Duration::from_secs(10);
/// All that is sent is kept until the exchange is over.
const MOST_REPEATS: u32 = 10_000;

pub(super) struct Exchange {
    pub pause: Duration,
    pub mocks: Vec<(Selector, Arc<[Answer]>)>,
    pub request: Option<Request>,
    pub repeat: u32,
    pub expect: Expect,
    pub within: Duration,
}

pub(super) struct Planner<'a> {
    pub stage: &'a Stage,
    pub written: &'a Written,
    pub problems: BTreeSet<Problem>,
}

impl<'a> Planner<'a> {
    pub fn new(stage: &'a Stage, written: &'a Written) -> Self {
        Self { stage, written, problems: BTreeSet::new() }
    }

    pub fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.insert(problem)).ok()
    }

    pub fn refuse(&mut self, place: &Place, message: &str) {
        self.problems.insert(place.problem(message));
    }

    pub fn expression(&self, source: &Located<String>) -> Result<Expression, Problem> {
        crate::build::compile(source, &self.written.prefixes).map(Expression::new)
    }

    pub fn path(&self, source: &Located<String>) -> Result<Expression, Problem> {
        let path = Some(self.expression(source)?).filter(Expression::selects_nodes);
        path.ok_or_else(|| source.place.problem("expected a path, which selects nodes"))
    }

    pub fn case(&mut self, place: &Place, options: &CaseOptions) -> Vec<Exchange> {
        if options.request.is_none() {
            self.refuse(place, "the case needs a `request`");
        }
        if options.expect.is_none() && options.then.iter().all(|later| later.expect.is_none()) {
            self.refuse(place, "the case asserts nothing; say under `expect` what must come of it");
        }
        let mut exchanges = vec![self.exchange(place, options)];
        for later in options.then.iter() {
            if let Some(nested) = later.then.first() {
                self.refuse(&nested.place, "an entry of `then` has no `then` of its own; add this to the outer list");
            }
            exchanges.push(self.exchange(&later.place, later));
        }
        exchanges
    }

    fn exchange(&mut self, place: &Place, options: &CaseOptions) -> Exchange {
        let mut mocks = Vec::new();
        for (destination, written) in &options.mocks.0 {
            if written.is_empty() {
                self.refuse(&destination.place, "the mock has no answer; give it a `reply`, a `fault` or a `status`");
            }
            let selector = self.note(self.stage.mocks.selector(destination));
            let answers = written.iter().filter_map(|own| self.note(Answer::new(own, &own.place))).collect();
            mocks.extend(selector.map(|selector| (selector, answers)));
        }
        let repeat = options.repeat.map_or(1, u32::from);
        if repeat > MOST_REPEATS {
            self.refuse(place, &format!("`repeat` can be at most {MOST_REPEATS}"));
        }
        if options.repeat.is_some() && options.request.is_none() {
            self.refuse(place, "`repeat` needs a `request` beside it");
        }
        Exchange {
            pause: options.pause.map_or(Duration::ZERO, |span| span.0),
            mocks,
            request: options.request.as_ref().and_then(|own| self.note(self.request(own, &own.place))),
            repeat,
            expect: match &options.expect {
                Some(own) => self.expect(own, options.request.is_some()),
                None => Expect::no_fault(place),
            },
            within: options.within.map_or(WITHIN, |span| span.0),
        }
    }
}
