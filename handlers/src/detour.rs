use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Problem};
use wsmb_pipeline::{Call, Expression, Failure, Flow, Habits, Message, Step, Targets};
use wsmb_xml::xpath::Scalar;

use crate::{NamedSteps, Setup, Site, StepOptions, route};

/// Extra steps, another destination, or both, for as long as a switch is on. `wsmb detour`, the API and the console
/// turn it on and off.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "detour")]
pub struct Options<To> {
    /// The switch. Detours that share a name are switched together.
    name: Located<String>,
    /// What runs while it is on.
    steps: Option<List<Located<StepOptions<To>>>>,
    /// Where messages go while it is on, unless an earlier `route` has chosen. For `request` only.
    to: Option<Located<To>>,
    /// It is on when the bus starts.
    #[serde(default)]
    start_on: bool,
}

/// What turns the detours of one name on and off.
#[derive(Clone)]
pub struct Switch {
    pub name: String,
    pub start_on: bool,
    on: Arc<AtomicBool>,
}

impl Switch {
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn turn(&self, on: bool) {
        if self.on.swap(on, Relaxed) != on {
            tracing::info!(detour = self.name, on, "a detour was switched");
        }
    }
}

/// One step of a detour. Each is a step of the list in its own right, so that it can split, answer and be measured.
struct Detoured {
    switch: Switch,
    /// Notes how a message found the switch, so that it takes a detour whole or not at all. No XPath can name it.
    variable: Arc<str>,
    step: Box<dyn Step>,
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Result<NamedSteps, Problem> {
    let Options { name, steps, to, start_on } = options;
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(name.place.problem("a detour's name may hold letters, digits, `-`, `_` and `.`"));
    }
    let on = setup.keeper().keep(&format!("detour {} {start_on}", name.value), || AtomicBool::new(*start_on));
    let switch = Switch { name: name.value.clone(), start_on: *start_on, on };
    match setup.switches().iter().find(|own| own.name == switch.name) {
        Some(own) if own.start_on != *start_on => {
            return Err(name.place.problem("another detour of this name has another `start_on`"));
        }
        Some(_) => {}
        None => setup.switches().push(switch.clone()),
    }
    let (variable, mut built) = (Arc::<str>::from(format!("detour {}", name.value)), NamedSteps::new());
    for step in steps.iter().flat_map(|steps| steps.iter()) {
        built.extend(step.build(&Site { place: &step.place, ..*site }, setup)?);
    }
    if let Some(to) = to {
        site.only_in("request", "detour: {to}")?;
        built.push(("detour", route::always(setup.targets(to, &variable, site)?)));
    }
    if steps.is_none() && to.is_none() {
        return Err(site.place.problem("`detour` needs `steps`, `to` or both"));
    }
    let switched =
        |step| Box::new(Detoured { switch: switch.clone(), variable: variable.clone(), step }) as Box<dyn Step>;
    Ok(built.into_iter().map(|(name, step)| (name, switched(step))).collect())
}

impl Detoured {
    fn is_taken_by(&self, message: &mut Message) -> bool {
        if let Some((_, found)) = message.context.variables.iter().find(|(name, _)| *name == self.variable) {
            return *found == Scalar::Boolean(true);
        }
        let on = self.switch.is_on();
        message.context.set_variable(&self.variable, Scalar::Boolean(on));
        on
    }
}

#[async_trait]
impl Step for Detoured {
    async fn run(&self, mut message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        if self.is_taken_by(&mut message) { self.step.run(message, call).await } else { Ok(Flow::Next(message)) }
    }

    fn let_pass(&self, message: &mut Message) -> Result<(), Failure> {
        if self.is_taken_by(message) { self.step.let_pass(message) } else { Ok(()) }
    }

    fn detail(&self) -> Option<&str> {
        Some(&self.variable)
    }

    fn branches(&self) -> &[(Option<Expression>, Targets)] {
        self.step.branches()
    }

    fn habits(&self) -> Habits {
        self.step.habits()
    }
}
