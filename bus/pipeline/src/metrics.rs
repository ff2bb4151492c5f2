//! Every Prometheus metric. Labels come from the configuration and the contract, never from a message.

use std::sync::Arc;
use std::time::Duration;

use prometheus::{
    GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    PullingGauge, TextEncoder,
};

use crate::series::{Build, Series};
use crate::{Blame, Bounds, Causes, Code, Context, Failure, Lookout, Outcome, Stage, Verdict};

pub const CALL_BUCKETS: [f64; 15] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0];
const STEP_BUCKETS: [f64; 9] = [0.00001, 0.00005, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5];
const STEP_LABELS: [&str; 4] = ["service", "destination", "stage", "step"];
pub const OUTCOMES: [&str; 7] = ["success", "fault", "error", "dropped", "rejected", "failed", "accepted"];

/// Whose list a step stands in.
#[derive(Debug, Clone, Copy)]
pub enum Owner<'a> {
    Service(&'a str),
    Destination(&'a str),
}

#[derive(Clone)]
pub struct Metrics {
    pub causes: Arc<Causes>,
    lookout: Arc<Lookout>,
    series: Arc<Series>,
    build: Arc<Build>,
    memory_limit: IntGauge,
    messages: IntCounterVec,
    message_duration: HistogramVec,
    in_flight: IntGaugeVec,
    faults: IntCounterVec,
    invalid: IntCounterVec,
    step_duration: HistogramVec,
    step_failures: IntCounterVec,
    attempts: IntCounterVec,
    attempt_duration: HistogramVec,
    waiting: IntGaugeVec,
    circuits: IntGaugeVec,
    certificates: IntGaugeVec,
}

impl Metrics {
    pub fn new(bounds: &Arc<Bounds>) -> Self {
        let series = Arc::new(Series::default());
        let counter =
            |name, help, labels: &[&str]| series.family(name, || IntCounterVec::new(Opts::new(name, help), labels));
        let gauge =
            |name, help, labels: &[&str]| series.family(name, || IntGaugeVec::new(Opts::new(name, help), labels));
        let histogram = |name, help, labels: &[&str], buckets: &[f64]| {
            series.family(name, || HistogramVec::new(HistogramOpts::new(name, help).buckets(buckets.into()), labels))
        };
        let memory = bounds.clone();
        let memory = Box::new(move || memory.in_flight() as f64);
        series.register(PullingGauge::new("wsmb_memory_in_flight_bytes", "Memory held by messages.", memory));
        let build = gauge("wsmb_build_info", "The running version.", &["version"]);
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        #[cfg(target_os = "linux")]
        series
            .registry
            .register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))
            .expect("it is new");

        let step = STEP_LABELS;
        Self {
            causes: Arc::default(),
            lookout: Arc::default(),
            messages: counter(
                "wsmb_messages_total",
                "Requests, by how they ended.",
                &["service", "operation", "outcome"],
            ),
            message_duration: histogram(
                "wsmb_message_duration_seconds",
                "Time from a request's last byte to its reply.",
                &["service", "operation"],
                &CALL_BUCKETS,
            ),
            in_flight: gauge("wsmb_messages_in_flight", "Requests being handled.", &["service"]),
            faults: counter("wsmb_faults_total", "The bus's own faults, by code.", &["service", "code"]),
            invalid: counter(
                "wsmb_validation_failures_total",
                "Messages that did not pass a validate step.",
                &["service", "operation", "stage", "mode"],
            ),
            step_duration: histogram("wsmb_step_duration_seconds", "Time spent in a step.", &step, &STEP_BUCKETS),
            step_failures: counter("wsmb_step_failures_total", "Messages that a step stopped with a failure.", &step),
            attempts: counter(
                "wsmb_destination_requests_total",
                "Requests to a destination, by how they ended.",
                &["destination", "outcome"],
            ),
            attempt_duration: histogram(
                "wsmb_destination_duration_seconds",
                "Time that a destination took to answer.",
                &["destination"],
                &CALL_BUCKETS,
            ),
            waiting: gauge("wsmb_destination_waiting", "Callers in line for a destination.", &["destination"]),
            circuits: gauge(
                "wsmb_destination_circuit_open",
                "1 while a destination's breaker is open.",
                &["destination"],
            ),
            certificates: gauge(
                "wsmb_certificate_expiry_timestamp_seconds",
                "When a configured certificate expires.",
                &["file", "subject", "serial"],
            ),
            memory_limit: series
                .register(IntGauge::new("wsmb_memory_limit_bytes", "Memory that messages may hold together.")),
            build: series.begin_build(),
            series,
        }
    }

    /// The same metrics, for the next build.
    pub fn next(&self) -> Self {
        Self { build: self.series.begin_build(), ..self.clone() }
    }

    /// Says, before making any, that this build has a use for the series with all these labels.
    pub fn claim(&self, labels: &[(&str, &str)]) {
        self.series.claim(&self.build, labels);
    }

    /// Removes the series that only builds which are gone have claimed. Gives the number of builds that are left.
    pub fn tidy(&self) -> usize {
        self.series.tidy()
    }

    pub fn set_memory_limit(&self, bounds: &Bounds) {
        self.memory_limit.set(bounds.limits.in_flight.0.try_into().unwrap_or(i64::MAX));
    }

    pub fn lookout(&self) -> &Arc<Lookout> {
        &self.lookout
    }

    /// The text exposition format.
    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.gather()).expect("gathered metrics can be encoded")
    }

    /// The names of each metric's labels, whether or not it has a series yet.
    pub fn labels(&self) -> std::collections::HashMap<String, Vec<String>> {
        self.series.labels()
    }

    pub fn gather(&self) -> Vec<prometheus::proto::MetricFamily> {
        self.series.registry.gather()
    }

    /// A counter of another layer. Every build that asks for it gets the same.
    pub fn counter(&self, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
        self.series.family(name, || IntCounterVec::new(Opts::new(name, help), labels))
    }

    /// Likewise a gauge.
    pub fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        self.series.family(name, || GaugeVec::new(Opts::new(name, help), labels))
    }

    pub fn waiting(&self, destination: &str) -> IntGauge {
        self.claim(&[("destination", destination)]);
        self.waiting.with_label_values(&[destination])
    }

    pub fn circuit(&self, destination: &str) -> IntGauge {
        self.claim(&[("destination", destination)]);
        self.circuits.with_label_values(&[destination])
    }

    /// `file` is as it is written in the configuration, and `expires` in seconds since 1970.
    pub fn note_certificate(&self, file: &str, subject: &str, serial: &str, expires: i64) {
        self.claim(&[("file", file), ("subject", subject), ("serial", serial)]);
        self.certificates.with_label_values(&[file, subject, serial]).set(expires);
    }

    pub fn count_fault(&self, service: &str, code: Code) {
        self.faults.with_label_values(&[service, code.as_str()]).inc();
    }

    pub fn count_invalid(&self, context: &Context, stage: Stage, mode: &str) {
        let service = context.service.as_deref().unwrap_or("");
        self.invalid.with_label_values(&[service, context.operation_label(), stage.key(), mode]).inc();
    }

    pub fn destination(&self, name: &str) -> Meter {
        self.claim(&[("destination", name)]);
        Meter {
            outcomes: OUTCOMES.map(|outcome| self.attempts.with_label_values(&[name, outcome])),
            duration: self.attempt_duration.with_label_values(&[name]),
        }
    }

    pub(crate) fn operation(&self, service: &str, operation: &str) -> Meter {
        Meter {
            outcomes: OUTCOMES.map(|outcome| self.messages.with_label_values(&[service, operation, outcome])),
            duration: self.message_duration.with_label_values(&[service, operation]),
        }
    }

    pub(crate) fn in_flight(&self, service: &str) -> IntGauge {
        self.claim(&[("service", service)]);
        self.in_flight.with_label_values(&[service])
    }

    pub(crate) fn step(&self, owner: Owner<'_>, stage: Stage, name: String) -> StepMeter {
        let labels = match owner {
            Owner::Service(service) => [service, "", stage.key(), &name],
            Owner::Destination(destination) => ["", destination, stage.key(), &name],
        };
        // The owner is claimed here too, since a build that fails may not get as far as making it.
        self.claim(&[match owner {
            Owner::Service(service) => ("service", service),
            Owner::Destination(destination) => ("destination", destination),
        }]);
        self.claim(&std::iter::zip(STEP_LABELS, labels).collect::<Vec<_>>());
        let (duration, failures) =
            (self.step_duration.with_label_values(&labels), self.step_failures.with_label_values(&labels));
        let (Owner::Service(owner) | Owner::Destination(owner)) = owner;
        StepMeter { label: format!("{owner} {}: {name}", stage.key()), name, duration, failures }
    }
}

pub(crate) struct StepMeter {
    pub name: String,
    /// With its owner and its list.
    pub label: String,
    pub duration: Histogram,
    pub failures: IntCounter,
}

/// The series of one operation or one destination, looked up once.
pub struct Meter {
    outcomes: [IntCounter; OUTCOMES.len()],
    duration: Histogram,
}

impl Meter {
    /// Gives the name of the outcome that it counted.
    pub(crate) fn record(&self, result: &Result<Outcome, Failure>, took: Duration) -> &'static str {
        let index = outcome_index(result);
        self.outcomes[index].inc();
        self.duration.observe(took.as_secs_f64());
        OUTCOMES[index]
    }
}

fn outcome_index(result: &Result<Outcome, Failure>) -> usize {
    match result {
        Ok(Outcome::Reply(reply)) => match Verdict::of(reply) {
            Verdict::Success => 0,
            Verdict::Fault => 1,
            Verdict::Error => 2,
        },
        Ok(Outcome::Dropped) => 3,
        Ok(Outcome::Accepted(_)) | Err(Failure { code: Code::Pending, .. }) => 6,
        Err(Failure { blame: Blame::Sender, .. }) => 4,
        Err(_) => 5,
    }
}

/// One of [`OUTCOMES`].
pub fn outcome_name(result: &Result<Outcome, Failure>) -> &'static str {
    OUTCOMES[outcome_index(result)]
}
