//! Sending a message to an `amqp://` or `amqps://` URL, and a reply to the queue that its caller waits at.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, timeout_at};
use wsmb_pipeline::{Background, Call, Code, Context, Destination, Expression, Failure, Keeper, Message, Outcome};

use crate::names::short;
use crate::publisher::{Publisher, Target};
use crate::replies::Replies;
use crate::session::Publish;
use crate::{Address, Broker, incoming, outgoing};

/// The broker answers for this name itself, and returns every mandatory message to it.
const DIRECT_REPLY_TO: &str = "amq.rabbitmq.reply-to";
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Settings {
    pub timeout: Duration,
    pub one_way: bool,
    pub priority: Option<Expression>,
    pub charset: Option<Arc<str>>,
}

pub struct AmqpDestination {
    address: Address,
    publisher: Publisher,
    replies: Arc<Replies>,
    settings: Settings,
}

impl AmqpDestination {
    pub fn new(address: Address, broker: Arc<Broker>, settings: Settings, keeper: &Keeper) -> Self {
        let target = address.queue.clone().map_or_else(|| Target::Exchange(address.route().0), Target::Queue);
        Self {
            replies: broker.replies(address.replies.as_ref(), keeper),
            publisher: Publisher::new(broker, target),
            address,
            settings,
        }
    }
}

#[async_trait]
impl Background for AmqpDestination {
    /// Stays connected, so that the queue exists before the first message and trouble shows before it too.
    async fn run(&self) {
        let mut last = None;
        loop {
            let cause = self.publisher.session().await.err().filter(|cause| !cause.starts_with("cannot connect"));
            if let Some(cause) = cause.as_ref().filter(|_| cause != last) {
                tracing::warn!(destination = self.address.to_string(), cause, "cannot publish; the bus keeps trying");
            }
            last = cause;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

#[async_trait]
impl Destination for AmqpDestination {
    async fn send(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let (deadline, broker) = (Instant::now() + self.settings.timeout, &self.publisher.broker);
        message.refuse_connection_auth("a request goes through a broker")?;
        if let Some(priority) = &self.settings.priority {
            message.context.priority = priority.priority(&message)?;
        }
        let (exchange, key) = self.address.route();
        let properties = outgoing::properties(&message, &key, broker.speller);
        let mut publish = Publish { exchange, key, mandatory: true, properties, body: message.payload().bytes.clone() };
        // The tree is let go before the wait, and the bytes stay counted.
        let (bounds, _counted, context) = (message.bounds().clone(), message.wire(), message.into_context());
        if self.hands_over(&context) {
            return self.publisher.publish(publish, deadline).await.map(|()| Outcome::Accepted(None));
        }

        let attached = timeout_at(deadline, self.replies.attach(broker)).await;
        attached.unwrap_or(Err("no connection in time".into())).map_err(Failure::unreachable)?;
        let awaited = self.replies.expect();
        publish.properties = publish
            .properties
            .with_reply_to(self.replies.queue.clone())
            .with_correlation_id(awaited.correlation.clone());
        self.publisher.publish(publish, deadline).await?;
        let reply = awaited.until(deadline, broker).await.ok_or_else(|| {
            let cause = "no reply came to reply_to; if the consumer sends none, give the destination `one_way: true`";
            Failure::timed_out(self.settings.timeout).because(cause)
        })?;
        let reply = incoming::reply(reply, context, self.settings.charset.clone(), &bounds, call).await;
        reply.map(Outcome::Reply).map_err(Failure::in_reply)
    }

    fn hands_over(&self, request: &Context) -> bool {
        self.settings.one_way || request.one_way
    }
}

/// Publishes the replies of one entrance, each to the queue in its context.
pub struct Replier(Publisher);

impl Replier {
    pub fn new(broker: Arc<Broker>) -> Self {
        Self(Publisher::new(broker, Target::Callers))
    }
}

#[async_trait]
impl Destination for Replier {
    async fn send(&self, reply: Message, _: &Call<'_>) -> Result<Outcome, Failure> {
        let key = reply.context.target.as_deref().and_then(short);
        let key = key.ok_or_else(|| Failure::new(Code::BadReplyAddress, "the reply has no queue to go to"))?;
        let publish = Publish {
            exchange: "".into(),
            mandatory: !key.as_str().starts_with(DIRECT_REPLY_TO),
            properties: outgoing::properties(&reply, &key, self.0.broker.speller),
            key,
            body: reply.payload().bytes.clone(),
        };
        self.0.publish(publish, Instant::now() + REPLY_TIMEOUT).await.map(|()| Outcome::Accepted(None))
    }

    fn hands_over(&self, _: &Context) -> bool {
        true
    }
}
