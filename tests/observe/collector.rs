//! An OTLP receiver, which reads what it gets with the protocol's own definitions.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
pub use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use crate::harness::{Backend, Http, poll};

pub struct Collector(pub Backend);

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn attribute(all: &[KeyValue], key: &str) -> String {
    match all.iter().find(|own| own.key == key).and_then(|own| own.value.clone()?.value) {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(number)) => number.to_string(),
        _ => String::new(),
    }
}

impl Collector {
    pub fn new() -> Self {
        Self(Backend::answering(Http::reply(200).with("Content-Type", "application/x-protobuf")))
    }

    /// Each span so far, with the name of the service that exported it.
    pub fn spans(&self) -> Vec<(String, Span)> {
        let mut spans = Vec::new();
        for request in self.0.requests() {
            assert_eq!(
                (request.target(), request.header("Content-Type")),
                ("/v1/traces", Some("application/x-protobuf"))
            );
            for own in ExportTraceServiceRequest::decode(&request.body[..]).unwrap().resource_spans {
                let name = attribute(&own.resource.unwrap().attributes, "service.name");
                spans
                    .extend(own.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| (name.clone(), span)));
            }
        }
        spans
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<(String, Span)> {
        poll(|| Some(self.spans()).filter(|spans| spans.len() >= count))
            .unwrap_or_else(|| panic!("{:#?}", self.spans()))
    }
}
