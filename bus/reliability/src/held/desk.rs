//! A queue or a topic as a SOAP service.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use wsmb_pipeline::{Call, Code, Context, Destination, Direction, Failure, Message, Outcome, Received, Sent, now};
use wsmb_soap::Payload;
use wsmb_store::{Pick, Taken};
use wsmb_xml::escape_text;

use super::form::{self, Form, NAMESPACE, field, invalid};
use super::leases::Terms;
use super::pull::Pull;
use super::{Holder, Subscriber, Way, contract, handout};
use crate::layer::not_stored;
use crate::operator::timestamp;
use crate::record::decode_message;

/// The most messages that one call receives or acknowledges.
const MOST: i64 = 1000;
/// No further message is added to an answer of this size.
const ANSWER_BYTES: i64 = 4 << 20;
const LONGEST_WAIT: i64 = 60;

/// The destination of a service that `serves` a queue or a topic.
pub struct Desk {
    pub holder: Arc<Holder>,
    /// The configuration's, which selectors may use without declaring them.
    pub prefixes: BTreeMap<String, String>,
}

#[async_trait]
impl Destination for Desk {
    async fn send(&self, request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let envelope = request.envelope()?;
        let unknown =
            || Failure::new(Code::UnknownOperation, "the Body holds no operation of this service; see its ?wsdl");
        let form = Form(
            envelope
                .body()
                .elements()
                .next()
                .filter(|first| first.name().namespace == NAMESPACE)
                .ok_or_else(unknown)?,
        );
        let (name, caller) = (form.0.name().local, request.context.caller.as_deref());
        let operation =
            contract::operations(&self.holder).find(|operation| operation.name == name).ok_or_else(unknown)?;
        form.allow(&operation.fields(&self.holder))?;
        let answer = match name {
            "send" => self.put(&request, form, call).await?,
            "receive" | "read" => self.receive(form, caller, call).await?,
            "acknowledge" => self.acknowledge(form).await?,
            "subscribe" => self.subscribe(form, caller).await?,
            _ => self.move_lease(form, caller).await?,
        };
        let (version, context) = (envelope.version(), request.context.clone());
        let header = context.addressing.map_or(String::new(), |wsa| {
            format!(
                "<soap:Header><Action xmlns=\"{wsa}\">{NAMESPACE}:{name}Response</Action>\
                 <RelatesTo xmlns=\"{wsa}\">{}</RelatesTo></soap:Header>",
                escape_text(&context.id)
            )
        });
        let reply = format!(
            "<soap:Envelope xmlns:soap=\"{}\">{header}<soap:Body><m:{name}Response xmlns:m=\"{NAMESPACE}\">{answer}\
             </m:{name}Response></soap:Body></soap:Envelope>\n",
            version.namespace()
        );
        let (Payload { content_type, bytes }, lease) =
            (Payload::new(version, reply), request.bounds().lease(Direction::Reply));
        // Messages count against the memory budget until their consumer has read them.
        if matches!(name, "receive" | "read") {
            lease.grow(bytes.len())?;
        }
        let headers = content_type.parse().map(|value| (CONTENT_TYPE, value)).into_iter().collect();
        let body = Received { wire: bytes.clone(), plain: bytes, charset: None, lease };
        Ok(Outcome::Reply(Message::received(Some(StatusCode::OK), headers, body, context)))
    }

    fn hands_over(&self, request: &Context) -> bool {
        request.operation_name() != Some("subscribe")
    }
}

impl Desk {
    async fn put(&self, request: &Message, form: Form<'_>, call: &Call<'_>) -> Result<String, Failure> {
        let mut message = form::sent(request, form)?;
        let context = &mut message.context;
        context.expires_at =
            context.expires_at.into_iter().chain(form.time("ttlSeconds")?.map(|ttl| now() + ttl)).min();
        context.priority = form.number("priority", 0..=255)?.map_or(context.priority, |priority| priority * 1000);
        self.holder.send(message, call).await?;
        Ok(field("id", &request.context.id))
    }

    async fn subscriber(&self, form: Form<'_>, caller: Option<&str>) -> Result<Arc<Subscriber>, Failure> {
        let name = if self.holder.leases.is_some() { form.needed("subscription")? } else { String::new() };
        self.holder.named(&name, caller).await
    }

    async fn receive(&self, form: Form<'_>, caller: Option<&str>, call: &Call<'_>) -> Result<String, Failure> {
        let (holder, subscriber) = (&self.holder, self.subscriber(form, caller).await?);
        if !matches!(subscriber.way, Way::Pull) {
            return Err(invalid("the messages of this subscription are pushed to its address".into()));
        }
        let visibility = form.time("visibilitySeconds")?.unwrap_or(holder.visibility);
        let pick = Pick {
            among: None,
            most: form.number("max", 1..=MOST)?.unwrap_or(1) as usize,
            bytes: ANSWER_BYTES,
            hide_for: (form.0.name().local == "receive").then_some(visibility),
            most_takings: holder.policy.queue.max_attempts,
        };
        let wait = Duration::from_secs(form.number("waitSeconds", 0..=LONGEST_WAIT)?.unwrap_or(0).unsigned_abs());
        let taken =
            Pull { holder, subscriber: &subscriber, pick, call }.run(form.selector(&self.prefixes), wait).await?;
        call.expect_work(taken.iter().map(|taken| taken.body.len()).sum()).await;
        let write =
            |taken: &Taken| handout::handed_out(taken, &decode_message(taken.body.clone(), &holder.layer.bounds())?);
        let (written, failed): (Vec<_>, Vec<_>) = taken.iter().map(write).partition(Result::is_ok);
        // One that is beyond today's limits must not keep the others from their consumer. It comes again by itself.
        if written.is_empty() { failed } else { written }.into_iter().collect()
    }

    async fn acknowledge(&self, form: Form<'_>) -> Result<String, Failure> {
        let receipts: Vec<_> = form.all("receipt").map(|node| node.text()).collect();
        if !(1..=MOST).contains(&(receipts.len() as i64)) {
            return Err(invalid(format!("acknowledge takes from 1 to {MOST} receipts")));
        }
        let read = receipts.iter().map(|text| handout::read_receipt(text).unwrap_or_default()).collect();
        let held =
            self.holder.layer.store().acknowledge(self.holder.name.to_string(), read).await.map_err(not_stored)?;
        let stale: Vec<_> = receipts.iter().zip(&held).filter(|(_, held)| !**held).map(|(text, _)| text).collect();
        if stale.is_empty() {
            return Ok(String::new());
        }
        let reason = format!(
            "{} of {} receipts are unknown, or their messages have since been handed out again; the others are acknowledged",
            stale.len(),
            receipts.len()
        );
        let failure =
            Failure::new(Code::StaleReceipt, reason).sent(if held.contains(&true) { Sent::Partly } else { Sent::No });
        Err(stale.into_iter().fold(failure, |failure, text| failure.with_detail("receipt", format!("{text:.100}"))))
    }

    async fn subscribe(&self, form: Form<'_>, caller: Option<&str>) -> Result<String, Failure> {
        let terms = Terms {
            token: uuid::Uuid::new_v4().simple().to_string(),
            caller: caller.map(str::to_owned),
            selector: form.selector(&self.prefixes),
            address: form.text("address"),
        };
        let prefixes = terms.selector.iter().flat_map(|selector| selector.prefixes.values());
        if prefixes.chain(&terms.address).map(String::len).sum::<usize>() > 16 << 10 {
            return Err(invalid("the address and the namespaces are longer than the limit of 16 KiB".into()));
        }
        let until = self.holder.lease_end(form.time("leaseSeconds")?)?;
        self.holder.subscribe(&terms, until).await?;
        Ok(field("subscription", &terms.token) + &field("expiresAt", &timestamp(until)))
    }

    async fn move_lease(&self, form: Form<'_>, caller: Option<&str>) -> Result<String, Failure> {
        let subscriber = self.subscriber(form, caller).await?;
        if form.0.name().local == "unsubscribe" {
            return self.holder.move_lease(&subscriber, now()).await.map(|()| String::new());
        }
        let until = self.holder.lease_end(form.time("leaseSeconds")?)?;
        self.holder.move_lease(&subscriber, until).await.map(|()| field("expiresAt", &timestamp(until)))
    }
}
