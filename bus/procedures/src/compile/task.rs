//! A task, held against its destination's contract.

use wsmb_pipeline::options::{Located, Problem, nearest};
use wsmb_reliability::Slot;
use wsmb_soap::Version;
use wsmb_soap::wsdl::{Contract, Operation};
use wsmb_xml::QName;

use super::{Compiler, Performer, millis};
use crate::formula::Formula;
use crate::options::{Bind, Formulas, StepOptions};
use crate::plan::{Assignments, Errand, Kind, Queue, Task};

/// The keys that a task and its undo have in common.
struct Wording<'w> {
    request: Option<&'w Located<String>>,
    operation: Option<&'w Located<String>>,
    action: Option<&'w String>,
}

impl<To> Compiler<'_, To> {
    pub(super) fn task(
        &mut self,
        name: &Located<String>,
        options: &Located<StepOptions<To>>,
    ) -> Result<Option<Kind>, Problem> {
        let to = options.to.as_ref().ok_or_else(|| options.place.problem("a task needs a `to`"))?;
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            return Err(name.place.problem("a task's name may hold letters, digits, `-` and `_`"));
        }
        self.setup.define_variable(&format!("{}.offer", name.value));
        let [save, save_xml] =
            [(&options.save, false), (&options.save_xml, true)].map(|(own, is_xml)| self.saves(own.as_ref(), is_xml));
        let Some(own) = self.performer(to, name, "(task)")? else { return Ok(None) };
        let wording = Wording {
            request: options.request.as_ref(),
            operation: options.operation.as_ref(),
            action: options.action.as_ref(),
        };
        let errand = self.errand(&own, &wording);
        if !errand.is_traded && (options.bind.is_some() || options.substitutes.is_some()) {
            self.setup
                .report(options.place.problem("`bind` and `substitutes` are for a task whose `to` is a `trader:`"));
        }
        if let Some((_, formula)) = save.iter().chain(&save_xml).next().filter(|_| errand.one_way) {
            self.setup.report(formula.place.problem("the operation is one-way, so there is no reply to save from"));
        }
        let mut undo = None;
        if let Some(options) = &options.undo {
            let other = options.to.as_ref().map(|to| self.performer(to, name, "(undo)")).transpose()?.flatten();
            let wording = Wording {
                request: Some(&options.request),
                operation: options.operation.as_ref(),
                action: options.action.as_ref(),
            };
            undo = Some(self.errand(other.as_ref().unwrap_or(&own), &wording));
        }
        Ok(Some(Kind::Task(Box::new(Task {
            name: name.value.clone(),
            errand,
            undo,
            save,
            save_xml,
            within: options.within.map(millis),
            on_failure: options.on_failure,
            binds_at_start: options.bind == Some(Bind::Start),
            substitutes: options.substitutes.unwrap_or(0) as usize,
        }))))
    }

    fn saves(&mut self, values: Option<&Formulas>, is_xml: bool) -> Assignments {
        let each = values.iter().flat_map(|all| &all.0).map(|(name, source)| {
            if self.xpath(source).is_some_and(|xpath| is_xml && !xpath.selects_nodes()) {
                self.setup.report(source.place.problem("`save_xml` must select elements, as //o:line does"));
            }
            (self.name(name), Formula::new(source))
        });
        each.collect()
    }

    /// `None` for a mistake that has been reported.
    fn performer(&mut self, to: &Located<To>, task: &str, role: &str) -> Result<Option<(Queue, Performer)>, Problem> {
        let mut all = self.queues(to, Slot::Route { operation: task, when: role });
        match all.len() {
            0 | 1 => Ok(all.pop()),
            _ => {
                Err(to.place.problem("a task has one destination; for several, write a task for each under `parallel`"))
            }
        }
    }

    fn errand(&mut self, (queue, performer): &(Queue, Performer), wording: &Wording<'_>) -> Errand {
        let (body, element) = wording.request.map(|source| self.body(source)).unzip();
        let operation = performer.contract.as_ref().and_then(|contract| {
            let found = operation(contract, &queue.label, wording, element.flatten().as_ref());
            self.note(found).flatten()
        });
        Errand {
            queue: queue.clone(),
            body,
            operation: operation
                .map(|own| &own.name)
                .or(wording.operation.map(|own| &own.value))
                .map(|own| own.as_str().into()),
            action: wording.action.or(operation.map(|own| &own.action)).cloned(),
            soap12: operation.map(|own| own.version == Version::V12),
            one_way: operation.is_some_and(|own| own.output.is_none()),
            idempotent: performer.endpoint.idempotent,
            is_traded: performer.is_trader,
            reads: performer.reads.clone(),
            consults: performer.consults.clone(),
        }
    }
}

/// `None` if only the first message can tell. Of a contract that binds it in both versions, SOAP 1.1 is taken.
fn operation<'c>(
    contract: &'c Contract,
    destination: &str,
    wording: &Wording<'_>,
    element: Option<&QName>,
) -> Result<Option<&'c Operation>, Problem> {
    let mut fitting: Vec<_> = contract.operations().iter().collect();
    if let Some(name) = wording.operation {
        fitting.retain(|own| own.name == name.value);
        if fitting.is_empty() {
            let advice = nearest(name, contract.operation_names());
            return Err(name
                .place
                .problem(format!("the contract of {destination} has no operation `{}`; {advice}", name.value)));
        }
    }
    if let Some((element, request)) = element.zip(wording.request) {
        let takes = |own: &&Operation| own.input.body.first() == Some(element);
        if !fitting.iter().any(takes) {
            let known = || fitting.iter().filter_map(|own| own.input.body.first());
            let advice = match known().find(|own| own.local == element.local) {
                Some(own) => format!("it has that element in the namespace `{}`", own.namespace),
                None => nearest(
                    &element.local,
                    known().map(|own| own.local.as_str()).collect::<std::collections::BTreeSet<_>>(),
                ),
            };
            let lacks = wording.operation.map_or("no operation".to_owned(), |name| format!("no `{}`", name.value));
            return Err(request
                .place
                .problem(format!("the contract of {destination} has {lacks} that takes {element}; {advice}")));
        }
        fitting.retain(takes);
        if fitting.iter().any(|own| own.name != fitting[0].name) {
            return Err(request.place.problem(format!("several operations take {element}; name one with `operation`")));
        }
    } else if wording.operation.is_none() {
        return Ok(None);
    }
    Ok(fitting.into_iter().min_by_key(|own| own.version == Version::V12))
}
