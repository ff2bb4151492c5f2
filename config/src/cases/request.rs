//! The request of a case, and its way into a service.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use http::HeaderMap;
use wsmb_json::{Mapping, Side};
use wsmb_pipeline::headers::IDEMPOTENCY_KEY;
use wsmb_pipeline::options::{Located, Map, Place, Problem};
use wsmb_pipeline::{Call, Consignment, Context, Direction, Entrance, Failure, Message, SOAP_ACTION, header_text};
use wsmb_soap::wsdl::{Contract, Identity};
use wsmb_soap::{Payload, Version};
use wsmb_xml::xpath::Item;
use wsmb_xml::{Edits, escape_text};

use super::content::{Content, headers, message};
use super::plan::Planner;
use crate::options::test::RequestOptions;
use crate::{Bus, Served};

pub(super) struct Request {
    pub service: Arc<str>,
    headers: HeaderMap,
    payload: Payload,
    /// Its bytes are as a caller's would be, so the service's `charset` holds for them.
    is_raw: bool,
    caller: Option<Arc<str>>,
    from_broker: bool,
}

impl Planner<'_> {
    pub fn request(&self, options: &RequestOptions, place: &Place) -> Result<Request, Problem> {
        let served = self.service(options.service.as_ref(), place)?;
        let contract = served.service.admission.contract.as_deref();
        let (content, action) = match (&options.body, &options.sample, &options.json, &options.operation) {
            (Some(body), None, None, None) => (Content::read(body, options.raw)?, None),
            (None, Some(name), None, None) => {
                sample(contract, name).map(|(content, action)| (content, Some(action)))?
            }
            (None, None, Some(json), Some(name)) => self.in_json(served, json, name)?,
            _ => {
                return Err(
                    place.problem("a request needs either a `body` or a `sample`, or else `json` with its `operation`")
                );
            }
        };
        let version = contract.and_then(|contract| contract.ports().first()).map_or(Version::V11, |port| port.version);
        let (headers, bounds) = (headers(&options.headers)?, &self.stage.bus.site.bounds);
        let draft = message(None, headers, content.payload(version), None, Context::default(), bounds);
        let mut draft = self.with_values(draft, &options.set)?;
        if !options.raw && draft.actions().is_empty() && !draft.headers.contains_key(&SOAP_ACTION) {
            let identified = || match draft.identify(contract?, None) {
                Ok(Identity::Known(operation)) => Some(operation.action.as_str()),
                _ => None,
            };
            // What the bus cannot read is sent as it is, and meets its fault.
            draft = draft.clone().with_action(action.or_else(identified).unwrap_or(""), "").unwrap_or(draft);
        }
        let from_broker = match &options.from_broker {
            Some(wish) if wish.value && served.queues.is_empty() => {
                return Err(wish.place.problem("the service has no amqp:// entrance"));
            }
            Some(wish) => wish.value,
            None => served.paths.is_empty() && !served.queues.is_empty(),
        };
        Ok(Request {
            service: served.service.name.clone(),
            headers: (*draft.headers).clone(),
            payload: draft.payload().clone(),
            is_raw: options.raw,
            caller: options.caller.as_ref().map(|name| self.caller(name, served)).transpose()?,
            from_broker,
        })
    }

    /// With its action.
    fn in_json<'s>(
        &self,
        served: &'s Served,
        json: &Located<String>,
        name: &Located<String>,
    ) -> Result<(Content, Option<&'s str>), Problem> {
        let contract = served.service.admission.contract.as_ref();
        let contract = contract.ok_or_else(|| json.place.problem("`json` needs the service to have a `wsdl`"))?;
        let mapping = Mapping::new(contract.clone());
        let names = mapping.forms().map(|form| &*form.operation().name);
        let form = mapping.form(name).ok_or_else(|| name.place.unknown("operation", name, names))?;
        let unfit = |cause: &dyn std::fmt::Display| json.place.problem(format!("this JSON cannot be used: {cause}"));
        let bytes = match json.trim_start().starts_with('{') {
            true => json.value.clone().into_bytes(),
            false => std::fs::read(json.path()).map_err(|error| unfit(&error))?,
        };
        let text = wsmb_xml::decode(&bytes.into(), None).map_err(|error| unfit(&error))?.text;
        let (version, lease) = (form.operation().version, self.stage.bus.site.bounds.lease(Direction::Request));
        let envelope = form.to_xml(Side::Request, &text, version, &lease).map_err(|failure| unfit(&failure.reason))?;
        let operation = contract.operations().iter().find(|own| *own == form.operation());
        Ok((Content::Envelope(version, envelope), operation.map(|own| &*own.action)))
    }

    fn service(&self, name: Option<&Located<String>>, place: &Place) -> Result<&Served, Problem> {
        let all = &self.stage.bus.served;
        let names = || all.iter().map(|own| &*own.service.name);
        let Some(name) = name else {
            let mut open = all.iter().filter(|own| own.paths.len() + own.queues.len() > 0 || all.len() == 1);
            return open.next().filter(|_| open.next().is_none()).ok_or_else(|| {
                place.problem(format!("say which `service` gets the request: {}", Vec::from_iter(names()).join(", ")))
            });
        };
        all.iter()
            .find(|own| *own.service.name == name.value)
            .ok_or_else(|| name.place.unknown("service", name, names()))
    }

    fn caller(&self, name: &Located<String>, served: &Served) -> Result<Arc<str>, Problem> {
        if !self.written.callers.contains(name) {
            return Err(name.place.unknown("caller", name, self.written.callers.iter().map(String::as_str)));
        }
        if served.service.admission.gate.is_none() && served.paths.len() + served.queues.len() > 0 {
            return Err(name.place.problem("the service lists no `callers`, so it never learns who calls it"));
        }
        Ok(name.as_str().into())
    }

    fn with_values(&self, mut request: Message, values: &Map<String>) -> Result<Message, Problem> {
        for (source, value) in &values.0 {
            let unfit = |failure: Failure| source.place.problem(format!("nothing can be set: {}", failure.reason));
            let mut edits = Edits::default();
            for item in self.path(source)?.select(&request).map_err(unfit)? {
                match item {
                    Item::Node(node) if node.is_element() && node.elements().next().is_none() => {
                        edits.set_content(node, escape_text(value))
                    }
                    Item::Attribute(node, attribute) => edits.set_attribute(node, &attribute, value),
                    _ => return Err(source.place.problem("select attributes, or elements that hold no others")),
                }
            }
            if edits.is_empty() {
                return Err(source.place.problem("this selects nothing in the request"));
            }
            request = request.envelope().and_then(|own| request.recast(own.edited(edits))).map_err(unfit)?;
        }
        Ok(request)
    }
}

/// With its action.
fn sample<'c>(contract: Option<&'c Contract>, name: &Located<String>) -> Result<(Content, &'c str), Problem> {
    let contract = contract.ok_or_else(|| name.place.problem("a `sample` needs the service to have a `wsdl`"))?;
    let bound = contract.operations();
    let operation = bound.iter().find(|own| own.name == name.value).ok_or_else(|| {
        name.place.unknown("operation", name, std::collections::BTreeSet::from_iter(bound.iter().map(|own| &*own.name)))
    })?;
    let text = contract.sample(operation).map_err(|error| name.place.problem(error))?;
    Ok((Content::Envelope(operation.version, text), &operation.action))
}

impl Request {
    /// Gives the reply. A caller who waits for a queue gives up at `deadline`.
    pub async fn send(&self, bus: &Bus, deadline: Instant) -> Message {
        let service = bus.served.iter().map(|own| &own.service).find(|own| own.name == self.service);
        let (service, bounds) = (service.expect("each case's bus is built from the same file"), &bus.site.bounds);
        let mount = bus.site.paths.mounts().iter().find(|mount| Arc::ptr_eq(&mount.service, service));
        let charset = mount.filter(|_| self.is_raw).and_then(|mount| mount.charset.clone());
        let id = self.headers.get(&IDEMPOTENCY_KEY).map(header_text);
        let context = Context { caller: self.caller.clone(), one_way: self.from_broker, ..Context::new(id.as_deref()) };

        let (door, heavy, consignment) = (Door { deadline }, AtomicBool::new(false), Consignment::default());
        let mut call = Call::new(Some(&door), None, &heavy);
        call.consignment = self.from_broker.then_some(&consignment);
        if let Err(failure) = bounds.check_size(self.payload.bytes.len()) {
            return service.refuse(failure, context, bounds, &call).await;
        }
        service.serve(message(None, self.headers.clone(), self.payload.clone(), charset, context, bounds), &call).await
    }
}

struct Door {
    deadline: Instant,
}

impl Entrance for Door {
    fn is_named_by(&self, _: &str) -> bool {
        false
    }

    fn location(&self, _: &str) -> Option<String> {
        None
    }

    fn has_hung_up(&self) -> bool {
        Instant::now() >= self.deadline
    }
}
