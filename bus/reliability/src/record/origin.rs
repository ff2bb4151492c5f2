//! Where a request came from, and where its outcome is to go.

use wsmb_pipeline::{Context, Failure, ReplyQueue};
use wsmb_store::{NewMessage, NewRequest};

use super::context::StoredContext;
use super::{sparse, unreadable};
use crate::calling::Address;
use crate::placement::relay::Link;

sparse! {
    /// What is kept of a request besides its messages, to answer for it later.
    pub(crate) struct Origin {
        context: StoredContext,
        pub split: bool,
        pub reply_to: Option<Address>,
        pub fault_to: Option<Address>,
        pub answer_to: Option<ReplyQueue>,
        /// For a fault on its way to a broker's queue, or a reply that waits for its steps: the request that met it.
        pub tells_of: Option<i64>,
        pub link: Option<Link>,
        /// Its message waits for a placed service's steps, so its reply has been through that service's too.
        pub responded: bool,
    }
}

impl Origin {
    /// The query is left out, since it can hold a credential and this outlives the request's delivery.
    pub fn new(context: &Context) -> Self {
        let mut context = StoredContext::from(context);
        (context.query, context.addressed_to, context.carried) = (None, None, None);
        Self { context, ..Self::default() }
    }

    pub fn context(&self) -> Context {
        self.context.clone().into()
    }

    /// A request with this origin that has no key, wants nothing and is bound by no capacity.
    pub fn request(&self, retention: i64, messages: Vec<NewMessage>) -> NewRequest {
        NewRequest {
            name: self.context.id.to_string(),
            caller: self.context.caller.as_deref().unwrap_or("").to_owned(),
            secret: uuid::Uuid::new_v4().into_bytes(),
            context: serde_json::to_vec(self).expect("it has no maps").into(),
            retention,
            messages,
            ..NewRequest::default()
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Failure> {
        serde_json::from_slice(bytes).map_err(|_| unreadable())
    }
}
