use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wsmb_soap::Version;
use wsmb_xml::xpath::Scalar;

use crate::mask::Secrets;
use crate::{Proof, TraceParent};

/// What the bus knows about a message besides its headers and bytes. A reply has its request's.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub id: Arc<str>,
    /// The caller gave no id, so a resend would have another.
    pub id_is_generated: bool,
    pub caller: Option<Arc<str>>,
    pub proof: Proof,
    /// The SOAP version that the caller speaks.
    pub version: Version,
    /// A step gave the request another version, so its reply has to be converted back.
    pub converted: bool,
    /// The WS-Addressing namespace, if the id is the request's `wsa:MessageID`.
    pub addressing: Option<&'static str>,
    /// The request's `wsa:To`, if it names the bus.
    pub addressed_to: Option<Arc<str>>,
    /// The query of the URL that the caller used.
    pub query: Option<Arc<str>>,
    /// For a callback: the path and query to use in place of the destination's own. For a reply: its queue.
    pub target: Option<Arc<str>>,
    pub service: Option<Arc<str>>,
    /// The services that passed the request on to this one, outermost first.
    pub trail: Vec<Hop>,
    /// The operation, if the contract or the configuration has it. Only such a name may label a metric.
    pub operation: Option<Arc<str>>,
    /// Where there is no contract, the local name of the first element in the Body.
    pub element: Option<Arc<str>>,
    /// The contract's port that the request is for.
    pub port: Option<usize>,
    /// The contract gives the operation no reply, or its sender wants none.
    pub one_way: bool,
    /// The operation can safely be carried out twice.
    pub idempotent: bool,
    /// It is not sent after this; see [`now`].
    pub expires_at: Option<i64>,
    /// In thousandths, as a broker or a queue's `priority` gave it. Higher goes first.
    pub priority: i64,
    /// What the channel that received the message wants back if it sends it on, and no header can hold.
    pub carried: Option<Arc<str>>,
    /// The position, from 1, and the count, if this is one part of a split.
    pub part: Option<(usize, usize)>,
    pub judgement: Option<Judgement>,
    pub variables: Vec<(Arc<str>, Scalar)>,
    /// The span that what happens next belongs under: the caller's, unless the bus makes its own.
    pub trace: Option<TraceParent>,
    /// The masked values met so far, if the message may be shown.
    pub secrets: Option<Arc<Secrets>>,
}

/// A service that a reply has to go back through.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hop {
    pub service: Arc<str>,
    pub operation: Option<Arc<str>>,
    pub soap12: bool,
    pub converted: bool,
}

/// Which of its destination's tests a reply met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    FailedWhen,
    RetryWhen,
}

impl Context {
    /// A context with the id that the transport gave, or else a new one.
    pub fn new(id: Option<&str>) -> Self {
        let given = id.map(str::trim).filter(|id| !id.is_empty());
        let id =
            given.map_or_else(|| Arc::from(&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36])), Arc::from);
        Self { id, id_is_generated: given.is_none(), ..Self::default() }
    }

    pub fn set_variable(&mut self, name: &Arc<str>, value: Scalar) {
        self.variables.retain(|(own, _)| own != name);
        self.variables.push((name.clone(), value));
    }

    /// Makes a reply's context that of `request` again, with the variables and the verdict that it has gained.
    pub(crate) fn return_to(&mut self, request: &Self) {
        *self = Self {
            variables: std::mem::take(&mut self.variables),
            judgement: self.judgement,
            converted: self.converted,
            ..request.clone()
        };
    }

    /// `$operation`. Unlike the label, it can be a name that the caller chose.
    pub fn operation_name(&self) -> Option<&str> {
        self.operation.as_deref().or(self.element.as_deref())
    }

    pub fn operation_label(&self) -> &str {
        self.operation.as_deref().unwrap_or(UNKNOWN_OPERATION)
    }

    pub fn trace_id(&self) -> Option<String> {
        self.trace.as_ref().map(TraceParent::trace_id)
    }

    pub fn logged_id(&self) -> &str {
        logged_id(&self.id)
    }
}

/// An id, cut to a length that suits a log: callers choose it.
pub fn logged_id(id: &str) -> &str {
    &id[..id.floor_char_boundary(200)]
}

pub(crate) const UNKNOWN_OPERATION: &str = "unknown";
