//! From a procedure's options to its plan, with every mistake found on the way.

mod bounds;
mod flow;
mod task;

use std::sync::Arc;

use wsmb_pipeline::options::{Located, Place, Problem, Span};
use wsmb_pipeline::template::Template;
use wsmb_pipeline::{Endpoint, Expression};
use wsmb_reliability::{Layer, Slot};
use wsmb_soap::wsdl::Contract;
use wsmb_xml::xpath::XPath;
use wsmb_xml::{Document, QName};

use crate::data::ROUND;
use crate::formula::{Body, Formula, Prefixes};
use crate::options::{Formulas, StepOptions, Steps};
use crate::plan::{Assignments, Kind, Plan, Queue, Step, Test};
use crate::{Procedure, ProcedureOptions};

const DAY: i64 = 24 * 3600 * 1000;
const RESERVATION: i64 = 600_000;

/// A destination, as a task needs to know it.
pub struct Performer {
    pub endpoint: Arc<Endpoint>,
    pub contract: Option<Arc<Contract>>,
    pub is_trader: bool,
    /// The variables that its trader reads, other than those of offers.
    pub reads: Vec<String>,
    /// Those that its steps and tests read.
    pub consults: Vec<String>,
}

/// What a procedure needs from the configuration.
pub trait Setup<To> {
    fn prefixes(&self) -> &Prefixes;
    fn xpath(&mut self, source: &Located<String>) -> Result<XPath, Problem>;
    /// For one that reads the variables of a service.
    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem>;
    /// A value as it is written, without the secrets that were put into it.
    fn shown(&self, value: &str) -> String;
    /// Lets the expressions of destinations read a variable.
    fn define_variable(&mut self, name: &str);
    fn performers(&mut self, to: &Located<To>, slot: Slot<'_>) -> Result<Vec<Performer>, Problem>;
    fn procedure(&mut self, name: &Located<String>) -> Result<Arc<Procedure>, Problem>;
    fn report(&mut self, problem: Problem);
    /// Whether something below a place could not be read, and was left out.
    fn is_damaged(&self, place: &Place) -> bool;
}

struct Compiler<'c, To> {
    setup: &'c mut dyn Setup<To>,
    owner: Arc<str>,
    /// How many ids have been given out.
    steps: usize,
    endpoints: Vec<Arc<Endpoint>>,
    called: Vec<Arc<Procedure>>,
    /// A step had to be left out, so what seems to be missing is not reported.
    is_damaged: bool,
}

fn millis(span: Span) -> i64 {
    (span.0.as_millis() as i64).max(1)
}

impl Procedure {
    /// Mistakes are reported to `setup`, and the procedure is then unfit to run. The bus opens a store.
    pub fn new<To>(
        name: &Located<String>,
        options: &ProcedureOptions<To>,
        layer: &Arc<Layer>,
        setup: &mut dyn Setup<To>,
    ) -> Self {
        layer.lender();
        let (owner, (endpoints, called)) = (format!("procedure:{}", name.value).into(), Default::default());
        let mut compiler = Compiler { setup, owner, steps: 0, endpoints, called, is_damaged: false };
        let input = options.input.iter().flat_map(|input| &input.0).filter_map(|(name, source)| {
            let (name, expression) = (compiler.name(name), compiler.setup.expression(source));
            Some((name, Formula::new(source), compiler.note(expression)?))
        });
        let input: Vec<_> = input.collect();
        compiler.refuse_early_reads(options);
        let priority = options.priority.as_ref().map(|source| compiler.setup.expression(source));
        let priority = priority.and_then(|built| compiler.note(built));
        let plan = Plan {
            name: name.value.clone(),
            prefixes: compiler.setup.prefixes().clone(),
            root: compiler.sequence(&options.steps),
            reply: options.reply.as_ref().map(|source| compiler.body(source).0),
            notify: options.notify.iter().flat_map(|to| compiler.queues(to, Slot::Report)).map(|own| own.0).collect(),
            on_failure: options.on_failure.unwrap_or_default(),
            restarts: options.restarts.map_or(3, u32::from),
            retention: options.retention.map_or(DAY, millis),
            drawing: Default::default(),
        };
        let names = options.input.iter().flat_map(|input| input.names());
        // First, since following every way through a plan beyond them could take for ever.
        let (yields, problems) = match bounds::check(&plan.root) {
            Ok(()) => flow::check(&plan, names, &compiler.called),
            Err(why) => {
                compiler.setup.report(name.place.problem(why));
                Default::default()
            }
        };
        problems.into_iter().filter(|_| !compiler.is_damaged).for_each(|problem| compiler.setup.report(problem));
        Self {
            layer: Arc::downgrade(layer),
            stored: serde_json::to_vec(&plan).expect("its maps have plain keys").into(),
            plan,
            input,
            yields,
            priority,
            deadline: options.deadline.map(millis),
            most_instances: options.max_instances.map_or(100_000, |most| most.get().try_into().unwrap_or(i64::MAX)),
            endpoints: compiler.endpoints,
        }
    }
}

impl<To> Compiler<'_, To> {
    fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.setup.report(problem)).ok()
    }

    fn name(&mut self, name: &Located<String>) -> String {
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if name.value == ROUND || Expression::BUILT_IN.contains(&name.as_str()) {
            self.setup.report(name.place.problem(format!("${} is set by the bus", name.value)));
        } else if !is_name {
            self.setup.report(name.place.problem("a name is a word of letters, digits, `-` and `_`, without `$`"));
        }
        self.setup.define_variable(name);
        name.value.clone()
    }

    /// `input` and `priority` read the service's variables, among which another input would be found empty.
    fn refuse_early_reads(&mut self, options: &ProcedureOptions<To>) {
        let inputs = || options.input.iter().flat_map(|input| &input.0);
        let is_computed =
            |name: &str| inputs().any(|(own, source)| **own == name && !source.contains(&format!("${name}")));
        for source in inputs().map(|(_, source)| source).chain(&options.priority) {
            let Ok(xpath) = XPath::compile(source, self.setup.prefixes()) else { continue };
            for name in xpath.variables().filter(|name| is_computed(name)) {
                let text =
                    format!("${name} does not exist yet while `input` and `priority` are read; repeat its expression");
                self.setup.report(source.place.problem(text));
            }
        }
    }

    fn xpath(&mut self, source: &Located<String>) -> Option<XPath> {
        let built = self.setup.xpath(source);
        self.note(built)
    }

    /// For an XPath over the first message.
    fn formula(&mut self, source: &Located<String>) -> Formula {
        if self.xpath(source).is_some() && ["header(", "soap:Header"].iter().any(|word| source.contains(word)) {
            self.setup
                .report(source.place.problem("the first message's headers are not kept; read this one in `input`"));
        }
        Formula::new(source)
    }

    fn test(&mut self, source: &Located<String>) -> Test {
        Test { formula: self.formula(source), shown: self.setup.shown(source) }
    }

    fn assignments(&mut self, values: Option<&Formulas>) -> Assignments {
        values.iter().flat_map(|all| &all.0).map(|(name, source)| (self.name(name), self.formula(source))).collect()
    }

    /// Also gives the name of its first element, if that is written out.
    fn body(&mut self, source: &Located<String>) -> (Body, Option<QName>) {
        let body = Body::new(source);
        let tried = Template::parse(source).and_then(|template| {
            for gap in template.gaps() {
                self.formula(&Located { value: gap.value.to_owned(), place: source.place.clone() });
            }
            template.check(&body.declarations(self.setup.prefixes()))
        });
        let first = |tried: Document| {
            let first = tried.element().elements().next()?.elements().next()?;
            (first.attribute("at") != Some("\u{FDD0}") || first.name().local != "gap").then(|| first.name().into())
        };
        (body, self.note(tried.map_err(|why| source.place.problem(why))).and_then(first))
    }

    fn queues(&mut self, to: &Located<To>, slot: Slot<'_>) -> Vec<(Queue, Performer)> {
        let built = self.setup.performers(to, slot);
        let performers = self.note(built).unwrap_or_default();
        self.endpoints.extend(performers.iter().map(|own| own.endpoint.clone()));
        let queue =
            |own: &Endpoint| Queue { owner: self.owner.clone(), destination: own.id.clone(), label: own.name.clone() };
        performers.into_iter().map(|own| (queue(&own.endpoint), own)).collect()
    }

    fn numbered(&mut self, kind: Kind, place: &Place) -> Step {
        self.steps += 1;
        Step { id: self.steps - 1, scope: String::new(), kind, place: place.clone() }
    }

    fn list(&mut self, steps: &Steps<To>) -> Vec<Step> {
        if steps.is_empty() {
            self.note::<()>(Err(steps.place.problem("expected at least one step")));
        }
        self.is_damaged |= self.setup.is_damaged(&steps.place);
        let each = steps.iter().filter_map(|options| {
            let kind = self.kind(options).transpose().and_then(|kind| self.note(kind));
            self.is_damaged |= kind.is_none() || self.setup.is_damaged(&options.place);
            kind.map(|kind| self.numbered(kind, &options.place))
        });
        each.collect()
    }

    fn sequence(&mut self, steps: &Steps<To>) -> Step {
        let kind = Kind::Sequence(self.list(steps));
        self.numbered(kind, &steps.place)
    }

    /// `None` for a mistake that has been reported.
    fn kind(&mut self, options: &Located<StepOptions<To>>) -> Result<Option<Kind>, Problem> {
        let place = &options.place;
        let kinds: Vec<_> = options.keys().filter(|(_, kinds)| kinds.is_empty()).map(|(key, _)| key).collect();
        let kind = match kinds[..] {
            [kind] => kind,
            [one, other, ..] => {
                return Err(place.problem(format!("`{one}` and `{other}` are two steps; start each with `-`")));
            }
            [] => {
                let kinds = "task, parallel, steps, choose, repeat, call, set, wait, sync, reserve and fail";
                return Err(place.problem(format!("a step needs one of {kinds}")));
            }
        };
        if let Some((key, kinds)) = options.keys().find(|(_, kinds)| !kinds.is_empty() && !kinds.contains(&kind)) {
            return Err(place.problem(format!("`{key}` belongs to a `{}`, and not to a `{kind}`", kinds[0])));
        }
        Ok(Some(match &options.value {
            StepOptions { task: Some(name), .. } => return self.task(name, options),
            StepOptions { parallel: Some(steps), .. } => Kind::Parallel(self.list(steps)),
            StepOptions { steps: Some(steps), .. } => Kind::Sequence(self.list(steps)),
            StepOptions { choose: Some(arms), .. } => {
                let open = arms.iter().position(|arm| arm.when.is_none()).and_then(|index| arms.get(index + 1));
                if let Some(place) = open.map(|arm| &arm.place).or(arms.is_empty().then_some(&arms.place)) {
                    return Err(place.problem("`choose` takes alternatives, of which only the last may lack a `when`"));
                }
                let each =
                    arms.iter().map(|arm| (arm.when.as_ref().map(|when| self.test(when)), self.sequence(&arm.steps)));
                Kind::Choose(each.collect())
            }
            StepOptions { repeat: Some(steps), before, until, max, .. } => {
                let ((Some(test), None, Some(max)) | (None, Some(test), Some(max))) = (before, until, max) else {
                    return Err(place.problem("`repeat` needs either `while` or `until`, and a `max` of rounds"));
                };
                self.setup.define_variable(ROUND);
                let (test, body) = (self.test(test), Box::new(self.sequence(steps)));
                Kind::Repeat { test, is_until: until.is_some(), max: max.get() as usize, body }
            }
            StepOptions { call: Some(name), .. } => return self.call(name, options),
            StepOptions { wait: Some(span), .. } => Kind::Wait(millis(*span)),
            StepOptions { sync: Some(name), .. } => Kind::Sync(self.setup.shown(name)),
            StepOptions { reserve: Some(task), length, .. } => {
                Kind::Reserve { task: task.value.clone(), length: length.map_or(RESERVATION, millis) }
            }
            StepOptions { fail: Some(reason), .. } => Kind::Fail(self.setup.shown(reason)),
            StepOptions { set, .. } => Kind::Set(self.assignments(set.as_ref())),
        }))
    }

    fn call(&mut self, name: &Located<String>, options: &StepOptions<To>) -> Result<Option<Kind>, Problem> {
        let called = self.setup.procedure(name)?;
        // Its own mistake says enough, and a copy of it would double with each level of calls.
        if bounds::check(&called.plan.root).is_err() {
            return Ok(None);
        }
        let inputs = || called.input.iter().map(|(own, ..)| own.as_str());
        for (given, _) in
            options.with.iter().flat_map(|with| &with.0).filter(|(given, _)| !inputs().any(|own| own == **given))
        {
            self.setup.report(given.place.unknown("input", given, inputs()));
        }
        let mut with = self.assignments(options.with.as_ref());
        let usual =
            called.input.iter().filter(|(own, ..)| options.with.as_ref().is_none_or(|with| with.get(own).is_none()));
        for (own, formula, _) in usual {
            with.push((
                own.clone(),
                self.formula(&Located { value: formula.source.clone(), place: name.place.clone() }),
            ));
        }
        let mut body = Box::new(called.plan.root.clone());
        body.embed(self.steps, &format!("{}.{}/", name.value, self.steps));
        self.steps = body.id + 1;
        self.called.push(called.clone());
        Ok(Some(Kind::Call {
            procedure: name.value.clone(),
            with,
            save: self.assignments(options.save.as_ref()),
            body,
        }))
    }
}
