//! `procedure:NAME`, as a destination.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use wsmb_pipeline::{
    Call, Code, Context, Destination, Endpoint, Expression, Failure, Message, Outcome, logged_id, now,
};
use wsmb_reliability::{Backstage, Layer};
use wsmb_store::{NewInstance, Started};
use wsmb_xml::Edits;

use crate::data::{self, Data};
use crate::formula::Formula;
use crate::plan::Plan;
use crate::state::State;
use crate::turn::{MOST_DATA, Turn};
use crate::{Drawing, Procedures};

/// The most bytes of the plans and first messages of a procedure's instances that have not ended.
const MOST_BYTES: i64 = 10 << 30;

/// A procedure of the configuration.
pub struct Procedure {
    /// The layer's directory holds the procedure.
    pub(crate) layer: Weak<Layer>,
    pub(crate) plan: Plan,
    pub(crate) stored: Bytes,
    pub(crate) input: Vec<(String, Formula, Expression)>,
    /// The data that it is sure to have at its end, and whether each is XML.
    pub(crate) yields: BTreeMap<String, bool>,
    pub(crate) priority: Option<Expression>,
    pub(crate) deadline: Option<i64>,
    pub(crate) most_instances: i64,
    pub endpoints: Vec<Arc<Endpoint>>,
}

#[async_trait]
impl Destination for Procedure {
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let stopping = || Failure::new(Code::StoreUnavailable, "the bus is stopping");
        let layer = self.layer.upgrade().ok_or_else(stopping)?;
        let (backstage, conductor) =
            Backstage::of(&layer).and_then(|own| Some((own, own.conductor()?))).ok_or_else(stopping)?;
        let procedures = (&*conductor as &dyn std::any::Any).downcast_ref::<Procedures>().ok_or_else(stopping)?;
        let (state, first) = (self.first_state(&message, backstage)?, bare(message)?);
        let context = &first.context;
        let new = NewInstance {
            procedure: self.plan.name.clone(),
            name: logged_id(&context.id).to_owned(),
            caller: context.caller.as_deref().unwrap_or("").to_owned(),
            initiator: call.stored,
            hash: call.stored.map(|(request, position)| {
                Backstage::hash(&[&format!("{request} {position}"), &self.plan.name, &context.id])
            }),
            plan: self.stored.clone(),
            message: backstage.encode(&first),
            capacity: (self.most_instances, MOST_BYTES),
        };

        let mut turn = Turn::new(backstage, procedures, &self.plan, &first, state);
        let started = async {
            turn.bind().await?;
            turn.sync();
            turn.play().await?;
            backstage.store().start_instance(new, turn.next.clone()).await.map_err(Backstage::not_stored)
        };
        match started.await {
            Ok(Started::New(id, filled)) => {
                procedures.conclude(backstage, turn, Some((id, &filled, call.stored))).await;
                Ok(Outcome::Accepted(None))
            }
            other => {
                procedures.conclude(backstage, turn, None).await;
                match other? {
                    Started::Refused(refusal) => Err(Backstage::refused(refusal)),
                    _ => Ok(Outcome::Accepted(None)),
                }
            }
        }
    }

    fn hands_over(&self, _: &Context) -> bool {
        true
    }

    fn members(&self) -> Vec<Arc<Endpoint>> {
        self.endpoints.clone()
    }
}

impl Procedure {
    pub fn drawing(&self) -> Drawing {
        Drawing::of(&self.plan)
    }

    fn first_state(&self, message: &Message, backstage: Backstage<'_>) -> Result<State, Failure> {
        let input = self.input.iter().map(|(name, _, source)| Ok((name.clone(), source.value(message)?.into())));
        let data: Data = input.collect::<Result<_, Failure>>()?;
        if data::size(&data) > MOST_DATA {
            return Err(Failure::new(Code::TooLarge, "the request gives the procedure more than 1 MiB of data"));
        }
        let secrets = message.context.secrets.clone().unwrap_or_default();
        backstage.masks().learn(message, &secrets);
        let mut state = State {
            token: uuid::Uuid::new_v4().simple().to_string(),
            priority: self.priority.as_ref().map_or(Ok(message.context.priority), |own| own.priority(message))?,
            deadline: self.deadline.map(|span| now() + span),
            data,
            ..State::default()
        };
        // The first turn leaves out those that only the headers held.
        state.keep_secrets(&secrets, message);
        state.note(now(), "started".into(), None);
        Ok(state)
    }
}

/// The message without its headers, its query and its variables. They were for the bus, and can hold credentials.
fn bare(mut message: Message) -> Result<Message, Failure> {
    let action = message.action();
    let unwanted = message.headers.keys().filter(|name| **name != CONTENT_TYPE && **name != CONTENT_ENCODING);
    unwanted.cloned().collect::<Vec<_>>().into_iter().for_each(|name| drop(message.headers.remove(name)));
    let context = &mut message.context;
    (context.query, context.carried, context.addressed_to, context.secrets) = (None, None, None, None);
    context.variables.clear();
    let (envelope, mut edits) = (message.envelope()?, Edits::default());
    envelope.header().into_iter().for_each(|header| edits.remove(header));
    let message = if edits.is_empty() { message } else { message.recast(envelope.pruned(edits))? };
    message.with_action(&action, "")
}
