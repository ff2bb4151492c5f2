//! The part of a message's context that is stored with it.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::{Context, Hop, Judgement, Proof, TraceParent};
use wsmb_soap::{Addressing, Version};
use wsmb_xml::xpath::Scalar;

use super::sparse;

sparse! {
    pub(super) struct StoredContext {
        pub id: Arc<str>,
        pub caller: Option<Arc<str>>,
        /// In base64.
        signer: Option<String>,
        soap12: bool,
        converted: bool,
        addressing: Option<String>,
        pub addressed_to: Option<Arc<str>>,
        pub query: Option<Arc<str>>,
        target: Option<Arc<str>>,
        service: Option<Arc<str>>,
        trail: Vec<Hop>,
        operation: Option<Arc<str>>,
        element: Option<Arc<str>>,
        port: Option<usize>,
        part: Option<(usize, usize)>,
        judgement: Option<Judgement>,
        variables: Vec<(Arc<str>, Variable)>,
        one_way: bool,
        pub carried: Option<Arc<str>>,
        traceparent: Option<String>,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Variable {
    Text(String),
    /// As text, since JSON has no NaN or infinity.
    Number(String),
    Boolean(bool),
}

impl From<&Context> for StoredContext {
    fn from(context: &Context) -> Self {
        let variables = context.variables.iter().map(|(name, value)| {
            let value = match value {
                Scalar::Text(text) => Variable::Text(text.clone()),
                Scalar::Number(number) => Variable::Number(number.to_string()),
                Scalar::Boolean(truth) => Variable::Boolean(*truth),
            };
            (name.clone(), value)
        });
        Self {
            id: context.id.clone(),
            caller: context.caller.clone(),
            signer: context.proof.signer.as_ref().map(|der| BASE64_STANDARD.encode(der)),
            soap12: context.version == Version::V12,
            converted: context.converted,
            addressing: context.addressing.map(str::to_owned),
            addressed_to: context.addressed_to.clone(),
            query: context.query.clone(),
            target: context.target.clone(),
            service: context.service.clone(),
            trail: context.trail.clone(),
            operation: context.operation.clone(),
            element: context.element.clone(),
            port: context.port,
            part: context.part,
            judgement: context.judgement,
            variables: variables.collect(),
            one_way: context.one_way,
            carried: context.carried.clone(),
            traceparent: context.trace.map(|trace| trace.to_string()),
        }
    }
}

impl From<StoredContext> for Context {
    fn from(stored: StoredContext) -> Self {
        let variables = stored.variables.into_iter().map(|(name, value)| match value {
            Variable::Text(text) => (name, Scalar::Text(text)),
            Variable::Number(number) => (name, Scalar::Number(number.parse().unwrap_or(f64::NAN))),
            Variable::Boolean(truth) => (name, Scalar::Boolean(truth)),
        });
        let signer = stored.signer.and_then(|text| BASE64_STANDARD.decode(text).ok()).map(Bytes::from);
        Self {
            id: stored.id,
            caller: stored.caller,
            proof: Proof { signer, ..Proof::default() },
            version: if stored.soap12 { Version::V12 } else { Version::V11 },
            converted: stored.converted,
            addressing: Addressing::NAMESPACES.into_iter().find(|known| Some(*known) == stored.addressing.as_deref()),
            addressed_to: stored.addressed_to,
            query: stored.query,
            target: stored.target,
            service: stored.service,
            trail: stored.trail,
            operation: stored.operation,
            element: stored.element,
            port: stored.port,
            part: stored.part,
            judgement: stored.judgement,
            variables: variables.collect(),
            one_way: stored.one_way,
            carried: stored.carried,
            trace: stored.traceparent.as_deref().and_then(TraceParent::parse),
            ..Self::default()
        }
    }
}
