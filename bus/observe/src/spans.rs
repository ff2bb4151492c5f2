//! Spans, and their export by OTLP. They hold names from the configuration, ids and codes, and no text of a message.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use opentelemetry::trace::{
    Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceState, Tracer, TracerProvider,
};
use opentelemetry::{KeyValue, SpanId, TraceFlags, TraceId};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{self as sdk, Sampler, SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
use prometheus::IntCounter;
use url::Url;
use wsmb_pipeline::options::{Place, Problem};
use wsmb_pipeline::{Context, Failure, Metrics, Outcome, Span, Start, TraceParent, lock, outcome_name};

use crate::TracingOptions;

/// For the last spans, when the bus stops or the settings change.
const LAST_EXPORT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Terms {
    endpoint: Option<String>,
    headers: HashMap<String, String>,
    sample: Option<f64>,
    name: Option<String>,
}

/// A collector's client, which has not been put to work yet.
pub struct Exporter {
    pub(crate) terms: Terms,
    client: opentelemetry_otlp::SpanExporter,
}

impl Exporter {
    pub fn new(options: &TracingOptions, place: &Place) -> Result<Self, Problem> {
        let endpoint = options.endpoint.as_ref().map(|text| {
            let url = Url::parse(text)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https") && url.authority().find('@').is_none());
            let expected = "expected a URL such as http://collector:4318; credentials go in `headers`";
            let mut url = url.ok_or_else(|| text.place.problem(expected))?;
            if url.path() == "/" {
                url.set_path("/v1/traces");
            }
            Ok(url.to_string())
        });
        let mut headers = HashMap::new();
        for (name, value) in &options.headers.0 {
            if HeaderName::try_from(name.as_str()).is_err() || HeaderValue::try_from(value).is_err() {
                return Err(name.place.problem("the name or the value holds a character that a header cannot"));
            }
            headers.insert(name.value.clone(), value.clone());
        }
        let sample = options.sample.map(|share| share.0);
        let terms = Terms { endpoint: endpoint.transpose()?, headers, sample, name: options.name.clone() };
        let client = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            // Empty, it leaves the choice to the environment.
            .with_endpoint(terms.endpoint.clone().unwrap_or_default())
            .with_headers(terms.headers.clone())
            .build();
        let client = client.map_err(|cause| place.problem(format!("spans cannot be exported: {cause}")))?;
        Ok(Self { terms, client })
    }
}

/// Says when the collector fails, which the library keeps to itself.
#[derive(Debug)]
struct Reporting {
    client: opentelemetry_otlp::SpanExporter,
    failures: IntCounter,
    is_failing: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.client.export(batch).await;
        self.failures.inc_by(result.is_err().into());
        match (&result, self.is_failing.swap(result.is_err(), Relaxed)) {
            (Err(cause), false) => tracing::warn!(%cause, "spans are lost, since the collector does not take them"),
            (Ok(()), true) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.client.set_resource(resource);
    }
}

pub(crate) fn failures(metrics: &Metrics) -> IntCounter {
    let help = "Batches of spans that the collector did not take.";
    metrics.counter("wsmb_span_export_failures_total", help, &[]).with_label_values::<&str>(&[])
}

/// An exporter at work, on a thread of its own and behind a bounded queue.
pub(crate) struct Tracing {
    pub terms: Terms,
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Tracing {
    pub fn start(Exporter { terms, client }: Exporter, failures: IntCounter) -> Self {
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let from_environment = Resource::builder().build().get(&"service.name".into());
        let is_named = from_environment.is_some_and(|name| !name.as_str().starts_with("unknown_service"));
        if let Some(name) = terms.name.clone().or((!is_named).then(|| "wsmb".into())) {
            resource = resource.with_service_name(name);
        }
        let mut provider = SdkTracerProvider::builder()
            .with_batch_exporter(Reporting { client, failures, is_failing: false.into() })
            .with_resource(resource.build());
        if let Some(share) = terms.sample {
            provider = provider.with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(share))));
        }
        let provider = provider.build();
        Self { terms, tracer: provider.tracer("wsmb"), provider }
    }

    /// Exports what is left. It blocks.
    pub fn stop(&self) {
        let _ = self.provider.shutdown_with_timeout(LAST_EXPORT);
    }

    pub fn root(&self, service: &str, start: Start, parent: Option<TraceParent>) -> Option<Root> {
        let (name, kind) = match start {
            Start::Request => (service.to_owned(), SpanKind::Server),
            Start::Queued => (format!("{service} queue"), SpanKind::Consumer),
        };
        let mut span = Open::new(&self.tracer, name.clone(), kind, parent);
        span.0.set_attribute(KeyValue::new("wsmb.service", service.to_owned()));
        // An exporter that has been stopped gives spans without ids.
        let is_valid = span.0.span_context().is_valid();
        is_valid.then(|| Root { trace: span.trace(), name, span: Mutex::new(span), tracer: self.tracer.clone() })
    }
}

/// The span of a passage.
pub(crate) struct Root {
    pub trace: TraceParent,
    name: String,
    span: Mutex<Open>,
    tracer: SdkTracer,
}

impl Root {
    pub fn step(&self, label: &str) -> Option<Box<dyn Span>> {
        let open = || Box::new(Open::new(&self.tracer, label.to_owned(), SpanKind::Internal, Some(self.trace))) as _;
        self.trace.is_sampled.then(open)
    }

    pub fn attempt(&self, destination: &str, parent: Option<TraceParent>) -> Box<dyn Span> {
        let parent = parent.filter(|parent| parent.trace == self.trace.trace).unwrap_or(self.trace);
        let mut span = Open::new(&self.tracer, format!("send {destination}"), SpanKind::Client, Some(parent));
        span.0.set_attribute(KeyValue::new("wsmb.destination", destination.to_owned()));
        // The same goes for an exporter that was stopped during the passage.
        if span.0.span_context().is_valid() { Box::new(span) } else { Box::new(Unrecorded(parent)) }
    }

    pub fn conclude(&self, result: &Result<Outcome, Failure>, context: &Context) {
        let mut span = lock(&self.span);
        if !span.0.is_recording() {
            return;
        }
        span.conclude(result);
        span.0.set_attribute(KeyValue::new("wsmb.message.id", context.logged_id().to_owned()));
        span.0.set_attributes(context.caller.clone().map(|caller| KeyValue::new("wsmb.caller", caller)));
        if let Some(operation) = &context.operation {
            span.0.update_name(format!("{} {operation}", self.name));
            span.0.set_attribute(KeyValue::new("wsmb.operation", operation.clone()));
        }
    }
}

struct Open(sdk::Span);

impl Open {
    fn new(tracer: &SdkTracer, name: String, kind: SpanKind, parent: Option<TraceParent>) -> Self {
        let mut context = opentelemetry::Context::new();
        if let Some(TraceParent { trace, span, is_sampled }) = parent {
            let (trace, span) = (TraceId::from_bytes(trace), SpanId::from_bytes(span));
            let flags = TraceFlags::default().with_sampled(is_sampled);
            context = context.with_remote_span_context(SpanContext::new(trace, span, flags, true, TraceState::NONE));
        }
        Self(tracer.build_with_context(SpanBuilder::from_name(name).with_kind(kind), &context))
    }

    fn error(&mut self, kind: &'static str) {
        self.0.set_attribute(KeyValue::new("error.type", kind));
        self.0.set_status(Status::error(kind));
    }
}

impl Span for Open {
    fn trace(&self) -> TraceParent {
        let own = self.0.span_context();
        TraceParent { trace: own.trace_id().to_bytes(), span: own.span_id().to_bytes(), is_sampled: own.is_sampled() }
    }

    fn fail(&mut self, failure: &Failure) {
        self.error(failure.code.as_str());
    }

    fn conclude(&mut self, result: &Result<Outcome, Failure>) {
        let outcome = outcome_name(result);
        self.0.set_attribute(KeyValue::new("wsmb.outcome", outcome));
        match result {
            Ok(Outcome::Reply(reply)) => {
                let status = reply.status.map(|status| i64::from(status.as_u16()));
                self.0.set_attributes(status.map(|status| KeyValue::new("http.response.status_code", status)));
                if outcome != "success" {
                    self.error(outcome);
                }
            }
            Err(failure) if outcome != "accepted" => self.fail(failure),
            _ => {}
        }
    }
}

/// Passes a trace on, and adds nothing to it.
struct Unrecorded(TraceParent);

impl Span for Unrecorded {
    fn trace(&self) -> TraceParent {
        self.0
    }

    fn fail(&mut self, _: &Failure) {}

    fn conclude(&mut self, _: &Result<Outcome, Failure>) {}
}
