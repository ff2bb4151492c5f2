//! A procedure as each instance stores it, with those that it calls written out. It names destinations by their ids.
//!
//! This is a storage format. A field may be added with a default; none may change its name or meaning.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::options::Place;
use wsmb_store::QueueName;

use crate::formula::{Body, Formula, Prefixes};
use crate::options::OnFailure;

pub(crate) type Assignments = Vec<(String, Formula)>;

/// Times are in milliseconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub name: String,
    pub prefixes: Prefixes,
    pub root: Step,
    pub reply: Option<Body>,
    pub notify: Vec<Queue>,
    pub on_failure: OnFailure,
    pub restarts: u32,
    pub retention: i64,
    /// As JSON: all that an instance keeps of its plan once it has ended.
    #[serde(skip)]
    pub drawing: OnceLock<Bytes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    /// Above those of the steps within it, and of those that are written before it.
    pub id: usize,
    /// What the names of its data begin with. It is empty outside calls.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scope: String,
    pub kind: Kind,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Task(Box<Task>),
    Sequence(Vec<Step>),
    Parallel(Vec<Step>),
    Choose(Vec<(Option<Test>, Step)>),
    Repeat { test: Test, is_until: bool, max: usize, body: Box<Step> },
    Call { procedure: String, with: Assignments, save: Assignments, body: Box<Step> },
    Set(Assignments),
    Wait(i64),
    Sync(String),
    Reserve { task: String, length: i64 },
    Fail(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Test {
    pub formula: Formula,
    /// Its text for operators, without the secrets that were put into it.
    pub shown: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub name: String,
    pub errand: Errand,
    pub undo: Option<Errand>,
    pub save: Assignments,
    pub save_xml: Assignments,
    pub within: Option<i64>,
    pub on_failure: Option<OnFailure>,
    pub binds_at_start: bool,
    pub substitutes: usize,
}

/// A request, and where it goes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Errand {
    pub queue: Queue,
    /// Without it, the first message's.
    pub body: Option<Body>,
    pub operation: Option<Arc<str>>,
    pub action: Option<String>,
    pub soap12: Option<bool>,
    pub one_way: bool,
    pub idempotent: bool,
    pub is_traded: bool,
    /// The variables that its trader reads.
    pub reads: Vec<String>,
    /// Those that its destination's steps and tests read. They need not be data.
    pub consults: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queue {
    /// The `procedure:NAME` that it is written in.
    pub owner: Arc<str>,
    pub destination: Arc<str>,
    /// What operators call the destination.
    pub label: String,
}

impl Queue {
    pub fn name(&self) -> QueueName {
        QueueName { service: self.owner.clone(), operation: "".into(), destination: self.destination.clone() }
    }
}

impl Task {
    /// The variable that names the offer which did it.
    pub fn offer_variable(&self) -> String {
        format!("{}.offer", self.name)
    }

    /// Whether its undo has to go to the offer that did it.
    pub fn undoes_at_offer(&self) -> bool {
        self.errand.is_traded && self.undo.as_ref().is_some_and(|undo| undo.queue == self.errand.queue)
    }
}

impl Step {
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Sequence(steps) | Kind::Parallel(steps) => steps.iter().collect(),
            Kind::Choose(arms) => arms.iter().map(|(_, step)| step).collect(),
            Kind::Repeat { body, .. } | Kind::Call { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }

    /// Itself and all below it, in the order in which they are written.
    pub fn all(&self) -> Vec<&Self> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(step) = pending.pop() {
            all.push(step);
            pending.extend(step.children().into_iter().rev());
        }
        all
    }

    pub fn tasks(&self) -> impl Iterator<Item = (&Self, &Task)> {
        self.all().into_iter().filter_map(|step| match &step.kind {
            Kind::Task(task) => Some((step, &**task)),
            _ => None,
        })
    }

    /// Makes it a part of another plan, in which the ids from `first` on are free.
    pub fn embed(&mut self, first: usize, scope: &str) {
        (self.id, self.scope) = (self.id + first, format!("{scope}{}", self.scope));
        match &mut self.kind {
            Kind::Sequence(steps) | Kind::Parallel(steps) => steps.iter_mut().for_each(|step| step.embed(first, scope)),
            Kind::Choose(arms) => arms.iter_mut().for_each(|(_, step)| step.embed(first, scope)),
            Kind::Repeat { body, .. } | Kind::Call { body, .. } => body.embed(first, scope),
            _ => {}
        }
    }

    /// What a datum, or a task, of its scope is known by in the whole instance.
    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.scope)
    }
}

impl Plan {
    pub fn task(&self, id: usize) -> (&Step, &Task) {
        let mut step = &self.root;
        loop {
            if let Kind::Task(task) = &step.kind {
                return (step, task);
            }
            let below = step.children().into_iter().find(|child| child.id >= id);
            step = below.expect("a state is stored with the plan that it follows");
        }
    }

    pub fn on_failure(&self, task: &Task) -> OnFailure {
        task.on_failure.unwrap_or(self.on_failure)
    }

    pub fn can_restart(&self) -> bool {
        self.root.tasks().any(|(_, task)| self.on_failure(task) == OnFailure::Restart)
    }
}
