//! The keys under `procedures`. `To` is the way that destinations are written.

use std::num::{NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::options::{List, Located, Map, Short, Shorthand, Span};

pub(crate) type Steps<To> = Located<List<Located<StepOptions<To>>>>;
pub(crate) type Formulas = Map<Located<String>>;

/// A business process across services, which a message to `procedure:NAME` starts. See [Procedures](procedures.md).
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Procedure")]
pub struct ProcedureOptions<To> {
    /// The data that it starts with: names for `$name`, and their XPaths. Only here can the first message's headers,
    /// and the variables of its service, be read.
    pub(crate) input: Option<Formulas>,
    /// What it does, one after the other.
    pub(crate) steps: Steps<To>,
    /// The XML in the Body of the initiator's reply, written like a task's `request`. Default: a `completed` element.
    pub(crate) reply: Option<Located<String>>,
    /// Where to send a notice when an instance has ended.
    pub(crate) notify: Option<Located<To>>,
    /// An XPath over the first message that gives a number. The tasks of a higher one leave their queues first.
    /// Default: the message's own priority.
    pub(crate) priority: Option<Located<String>>,
    /// An instance that has not completed within this time fails. Default: none.
    pub(crate) deadline: Option<Span>,
    /// What follows when a task fails. Default: `compensate`.
    pub(crate) on_failure: Option<OnFailure>,
    /// How often an instance may `restart`, before it is compensated. Default: 3.
    pub(crate) restarts: Option<NonZeroU32>,
    /// With so many instances under way, further messages wait in their service's queue. Default: 100,000.
    pub(crate) max_instances: Option<NonZeroUsize>,
    /// How long an instance and its tasks can still be listed after their end. Default: `24h`.
    pub(crate) retention: Option<Span>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum OnFailure {
    #[default]
    Compensate,
    Restart,
    Stop,
    Cancel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum Bind {
    Start,
    Turn,
}

/// One of `task`, `parallel`, `steps`, `choose`, `repeat`, `call`, `set`, `wait`, `sync`, `reserve` and `fail`, with the
/// keys that belong to it. XPaths read the first message's Body, and the data as variables.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProcedureStep")]
pub(crate) struct StepOptions<To> {
    /// Sends one request, and waits for its reply. The name is its own within the procedure.
    pub task: Option<Located<String>>,
    /// For a task: one destination.
    pub to: Option<Located<To>>,
    /// For a task: the XML in its Body. `{{ XPATH }}` becomes text, and `{{{ XPATH }}}` copies elements. The prefixes of
    /// `namespaces` are declared. Default: the first message's Body, with its attachments.
    pub request: Option<Located<String>>,
    /// For a task: its operation in the destination's contract. Default: the one that the `request` is for.
    pub operation: Option<Located<String>>,
    /// For a task whose destination has no contract: its SOAP action.
    pub action: Option<String>,
    /// For a task: names, and the XPaths that take their values from its reply. For a `call`, they read its data.
    pub save: Option<Formulas>,
    /// For a task: names for `{{{ $name }}}`, and the XPaths that take their elements from its reply.
    pub save_xml: Option<Formulas>,
    /// For a task: the request that takes it back, if the procedure fails later.
    pub undo: Option<Located<Short<UndoOptions<To>>>>,
    /// For a task: it fails if its destination has not taken it within this time. Default: until the `deadline`.
    pub within: Option<Span>,
    /// For a task: what follows when it fails. Default: as the procedure says.
    pub on_failure: Option<OnFailure>,
    /// For a task of a trader: choose its offer at the `start`, or when its `turn` comes. Default: `turn`.
    pub bind: Option<Bind>,
    /// For a task of a trader: so many other offers are tried after a fault, or after `within`. Default: 0.
    pub substitutes: Option<u32>,
    /// Starts each of these steps, and waits for all of them.
    pub parallel: Option<Steps<To>>,
    /// Several steps in the place of one, as a branch of `parallel`.
    pub steps: Option<Steps<To>>,
    /// Takes the first alternative whose `when` holds, if any.
    pub choose: Option<Located<List<Located<AlternativeOptions<To>>>>>,
    /// Goes through these steps again and again. `$round` counts from 1.
    pub repeat: Option<Steps<To>>,
    /// For `repeat`: an XPath test before each round.
    #[serde(rename = "while")]
    pub before: Option<Located<String>>,
    /// For `repeat`, in place of `while`: an XPath test after each round, which ends it.
    pub until: Option<Located<String>>,
    /// For `repeat`: the most rounds. The procedure fails if it needs more.
    pub max: Option<NonZeroU32>,
    /// Goes through the steps of another procedure, which has data of its own.
    pub call: Option<Located<String>>,
    /// For a `call`: XPaths in place of those of its `input`.
    pub with: Option<Formulas>,
    /// Names, and the XPaths that give their values.
    pub set: Option<Formulas>,
    /// Does nothing for this long.
    pub wait: Option<Span>,
    /// Names a point that a `restart` goes back to.
    pub sync: Option<Located<String>>,
    /// Reserves a slot of an offer's `capacity` for this later task of a trader, and waits if none is free.
    pub reserve: Option<Located<String>>,
    /// For `reserve`: the longest that the slot is held. Default: `10m`.
    #[serde(rename = "for")]
    pub length: Option<Span>,
    /// Fails the procedure, and gives the initiator this reason.
    pub fail: Option<Located<String>>,
}

impl<To> StepOptions<To> {
    /// The keys that are given, each with the kinds of step that it belongs to. A kind belongs to none.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
        let (task, repeat): (&[&str], &[&str]) = (&["task"], &["repeat"]);
        let keys: [(_, _, &[&str]); 27] = [
            ("task", self.task.is_some(), &[]),
            ("parallel", self.parallel.is_some(), &[]),
            ("steps", self.steps.is_some(), &[]),
            ("choose", self.choose.is_some(), &[]),
            ("repeat", self.repeat.is_some(), &[]),
            ("call", self.call.is_some(), &[]),
            ("set", self.set.is_some(), &[]),
            ("wait", self.wait.is_some(), &[]),
            ("sync", self.sync.is_some(), &[]),
            ("reserve", self.reserve.is_some(), &[]),
            ("fail", self.fail.is_some(), &[]),
            ("to", self.to.is_some(), task),
            ("request", self.request.is_some(), task),
            ("operation", self.operation.is_some(), task),
            ("action", self.action.is_some(), task),
            ("save", self.save.is_some(), &["task", "call"]),
            ("save_xml", self.save_xml.is_some(), task),
            ("undo", self.undo.is_some(), task),
            ("within", self.within.is_some(), task),
            ("on_failure", self.on_failure.is_some(), task),
            ("bind", self.bind.is_some(), task),
            ("substitutes", self.substitutes.is_some(), task),
            ("while", self.before.is_some(), repeat),
            ("until", self.until.is_some(), repeat),
            ("max", self.max.is_some(), repeat),
            ("with", self.with.is_some(), &["call"]),
            ("for", self.length.is_some(), &["reserve"]),
        ];
        keys.into_iter().filter_map(|(key, is_given, kinds)| is_given.then_some((key, kinds)))
    }
}

/// One way of a `choose`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Alternative")]
pub(crate) struct AlternativeOptions<To> {
    /// An XPath test. The last alternative may leave it out.
    pub when: Option<Located<String>>,
    /// What is done then.
    pub steps: Steps<To>,
}

/// It sees the data as its task left it. Short form: the request alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Undo")]
pub(crate) struct UndoOptions<To> {
    /// Written like a task's `request`.
    pub request: Located<String>,
    /// One destination. Default: the task's, and of a trader the very offer that did the task.
    pub to: Option<Located<To>>,
    /// As for a task.
    pub operation: Option<Located<String>>,
    /// As for a task.
    pub action: Option<String>,
}

impl<To> Shorthand for UndoOptions<To> {
    const KEY: &[&str; 1] = &["request"];
}
