use std::sync::Arc;

use wsmb_soap::Version;
use wsmb_xml::xpath::Scalar;

/// What the bus knows about a message besides its headers and bytes. A reply has its request's.
#[derive(Debug, Clone)]
pub struct Context {
    pub id: Arc<str>,
    /// The SOAP version that the caller speaks.
    pub version: Version,
    /// The WS-Addressing namespace, if the id is the request's `wsa:MessageID`.
    pub addressing: Option<&'static str>,
    /// The request's `wsa:To`, if it names the bus.
    pub addressed_to: Option<Arc<str>>,
    /// The query of the URL that the caller used.
    pub query: Option<Arc<str>>,
    pub service: Option<Arc<str>>,
    /// The operation, if the contract or the configuration has it. Only such a name may label a metric.
    pub operation: Option<Arc<str>>,
    /// Where there is no contract, the local name of the first element in the Body.
    pub element: Option<Arc<str>>,
    /// The contract's port that the request is for.
    pub port: Option<usize>,
    /// The operation can safely be carried out twice.
    pub idempotent: bool,
    /// The position, from 1, and the count, if this is one part of a split.
    pub part: Option<(usize, usize)>,
    /// The reply looks like a success, but its destination's `failed_when` says otherwise.
    pub failed: bool,
    pub variables: Vec<(Arc<str>, Scalar)>,
}

impl Context {
    /// A context with the id that the transport gave, or else a new one.
    pub fn new(id: Option<&str>) -> Self {
        let id = match id.map(str::trim).filter(|id| !id.is_empty()) {
            Some(id) => id.into(),
            None => Arc::from(&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36])),
        };
        Self {
            id,
            version: Version::V11,
            addressing: None,
            addressed_to: None,
            query: None,
            service: None,
            operation: None,
            element: None,
            port: None,
            idempotent: false,
            part: None,
            failed: false,
            variables: Vec::new(),
        }
    }

    pub fn set_variable(&mut self, name: &Arc<str>, value: Scalar) {
        self.variables.retain(|(own, _)| own != name);
        self.variables.push((name.clone(), value));
    }

    /// Makes a reply's context that of `request` again, with the variables and the verdict that it has gained.
    pub(crate) fn return_to(&mut self, request: &Self) {
        *self = Self { variables: std::mem::take(&mut self.variables), failed: self.failed, ..request.clone() };
    }

    pub fn operation_label(&self) -> &str {
        self.operation.as_deref().unwrap_or(UNKNOWN_OPERATION)
    }

    /// The id, cut to a length that suits a log: callers choose it.
    pub fn logged_id(&self) -> &str {
        &self.id[..self.id.floor_char_boundary(200)]
    }
}

pub(crate) const UNKNOWN_OPERATION: &str = "unknown";
