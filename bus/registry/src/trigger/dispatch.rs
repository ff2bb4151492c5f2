//! A request's way past the triggers of its service.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use wsmb_pipeline::guard::Permit;
use wsmb_pipeline::{Call, Code, Dispatch, Failure, Message, Outcome, Plan, Targets, lock};

use super::{Diversion, Trigger};
use crate::errors::is_error;

/// The dispatch of a service that has triggers.
pub struct Triggered {
    pub inner: Arc<dyn Dispatch>,
    /// In the order written.
    pub triggers: Vec<Arc<Trigger>>,
}

#[async_trait]
impl Dispatch for Triggered {
    fn keys(&self) -> Vec<&'static str> {
        self.inner.keys()
    }

    async fn dispatch(&self, request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure> {
        let operation = request.context.operation_name();
        let is_concerned = |trigger: &&Trigger| {
            trigger.operations.as_ref().is_none_or(|names| names.iter().any(|name| Some(&**name) == operation))
        };
        let concerned: Vec<&Trigger> = self.triggers.iter().map(|trigger| &**trigger).filter(is_concerned).collect();
        concerned.iter().for_each(|trigger| trigger.window.count_arrival());

        let acting: Vec<&Trigger> =
            concerned.iter().copied().filter(|trigger| trigger.memory.is_acting.load(Relaxed)).collect();
        for trigger in &acting {
            if let Some(to) = trigger.divert(&request)? {
                return Box::pin(self.inner.dispatch(request, &Plan { to: Some(to.clone()), ..plan.clone() }, call))
                    .await;
            }
        }
        let mut turns = Vec::new();
        for trigger in acting {
            turns.push(Box::pin(trigger.wait(&request)).await?);
        }
        let mut watched: Vec<_> = concerned.iter().map(|trigger| trigger.window.watch()).collect();
        let result = self.inner.dispatch(request, plan, call).await;
        if is_error(&result) {
            watched.iter_mut().for_each(|watched| watched.has_failed = true);
        }
        result
    }
}

impl Trigger {
    /// Where to redirect a request, if anywhere. It fails if the request is shed.
    fn divert(&self, request: &Message) -> Result<Option<&Targets>, Failure> {
        let Some(diversion) = &self.diversion else { return Ok(None) };
        // Those that may not be diverted use up the share that passes too.
        let passes = lock(&self.memory.setting).passing.as_ref().is_some_and(|passing| passing.admit(None).is_ok());
        if passes || !self.only.as_ref().map_or(Ok(true), |only| only.holds(request))? {
            return Ok(None);
        }
        match diversion {
            Diversion::Redirect(to) => {
                self.count("redirected");
                Ok(Some(to))
            }
            Diversion::Shed => Err(self.shed("it is firing")),
        }
    }

    async fn wait(&self, request: &Message) -> Result<Permit, Failure> {
        let Some((line, rank)) = &self.line else { return Ok(Permit::default()) };
        if let Some(permit) = line.try_enter() {
            return Ok(permit);
        }
        self.count("queued");
        let priority = rank.as_ref().map_or(Ok(0), |rank| rank.priority(request))?;
        line.enter(priority, line.wait).await.ok_or_else(|| self.shed("its queue is full or too slow"))
    }

    fn shed(&self, why: &str) -> Failure {
        self.count("shed");
        Failure::new(
            Code::Shed,
            "the service is overloaded, and did not look at this request; send the same one again shortly",
        )
        .because(format!("trigger {}: {why}", self.name))
    }

    fn count(&self, action: &str) {
        self.actions.with_label_values(&[&*self.service, &self.name, action]).inc();
    }
}
