//! Trace context on its way through the bus, and the spans that the bus adds.

use crate::amqp::{mq, text};
use crate::collector::{Collector, attribute, hex};
use crate::harness::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLERS_SPAN: &str = "00f067aa0ba902b7";

fn traceparent(flags: &str) -> String {
    format!("00-{TRACE}-{CALLERS_SPAN}-{flags}")
}

fn traced(request: Http) -> Http {
    request.with("Traceparent", traceparent("01")).with("Tracestate", "vendor=1")
}

fn exporting(config: String) -> Bus {
    folder().file("rename.xsl", stylesheet(RENAME)).env("OTEL_BSP_SCHEDULE_DELAY", 20).start(config)
}

fn plain(backend: &Backend, tracing: &str) -> Bus {
    exporting(format!("{{tracing: {tracing}, services: {{s: {{to: '{}'}}}}}}", backend.url()))
}

#[test]
fn a_collector_gets_one_trace_across_http_the_queue_a_restart_and_amqp() {
    let (mq, backend, collector) = (mq(), Backend::done(), Collector::new());
    let bus = |name: &str, service: &str| {
        let config =
            format!("{{tracing: {{endpoint: '{}', name: {name}}}, services: {{s: {service}}}}}", collector.0.url());
        exporting(mq.expand(&mq.url, &backend, &config))
    };
    let far = bus("far", "{from: FROM_QUEUE, to: BACKEND}").when_consuming();
    let mut near =
        bus("near", "{request: {xslt: rename.xsl}, to: {url: 'MQ?queue=~in', one_way: true}, reliability: {ASYNC}}");
    near.queue("pause");
    near.accept(traced(payment(1)).with("Authorization", "Bearer hush").with("Idempotency-Key", "A"));
    assert!(near.terminate().success());
    near.restart();
    near.queue("resume");
    let (delivered, spans) = (backend.wait_for(1).remove(0), collector.wait_for(7));
    drop(far);

    assert!(spans.len() == 7 && spans.iter().all(|(_, span)| hex(&span.trace_id) == TRACE), "{spans:#?}");
    let (mut id, mut chain) =
        (delivered.header("traceparent").unwrap().split('-').nth(2).unwrap().to_owned(), Vec::new());
    while let Some((bus, span)) = spans.iter().find(|(_, span)| hex(&span.span_id) == id) {
        chain.insert(0, format!("{bus} {:?} {}", span.kind(), span.name.split([':', '/']).next().unwrap()));
        id = hex(&span.parent_span_id);
    }
    let way = [
        "near Server s",
        "near Consumer s queue",
        "near Client send amqp",
        "far Server s",
        "far Consumer s queue",
        "far Client send http",
    ];
    assert_eq!((chain, id.as_str()), (way.map(String::from).to_vec(), CALLERS_SPAN));
    assert!(spans.iter().any(|(_, span)| span.name == "s request: xslt"));
    assert!(
        spans
            .iter()
            .filter(|(_, span)| span.name.starts_with("s queue"))
            .all(|(_, span)| attribute(&span.attributes, "wsmb.message.id") == "A")
    );
    assert_eq!(delivered.header("tracestate"), Some("vendor=1"));
    for export in collector.0.requests() {
        [CARD, "hush", crate::rabbitmq::PASSWORD]
            .iter()
            .for_each(|secret| assert_lacks(String::from_utf8_lossy(&export.body), secret));
    }
}

#[test]
fn without_tracing_the_callers_context_passes_unchanged_and_none_is_added() {
    let (mq, backend) = (mq(), Backend::done());
    mq.declare("out", &[]);
    let bus =
        mq.start(&backend, "services: {s: {to: [BACKEND, {url: TO_QUEUE, one_way: true}], reliability: {ASYNC}}}");
    bus.accept(traced(item(1)));
    let (over_http, letter) = (backend.wait_for(1).remove(0), mq.take("out"));
    assert_eq!(
        ["traceparent", "tracestate"].map(|name| over_http.header(name)),
        [Some(&*traceparent("01")), Some("vendor=1")]
    );
    let table = letter.properties.headers().as_ref().unwrap().inner();
    assert_eq!(
        (table.get("traceparent"), table.get("tracestate")),
        (Some(&text(&traceparent("01"))), Some(&text("vendor=1")))
    );
    bus.accept(item(2));
    assert_eq!(backend.wait_for(2)[1].header("traceparent"), None);
}

#[test]
fn a_trace_goes_on_through_a_topic_and_into_a_callback() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    let config = "topics: {t: {subscribers: {a: {to: BACKEND/pushed}}}}
services: {t: {to: 'topic:t'}, s: {to: BACKEND, reliability: {queue: {callbacks: BACKEND/back}}}}";
    let bus = exporting(expand(&backend, &format!("tracing: '{}'\n{config}", collector.0.url())));
    let reply_to = wsa("ReplyTo", &format!("<a:Address>{}/back</a:Address>", backend.url()));
    bus.accept(traced(post(envelope_with(&(wsa("MessageID", "urn:m") + &reply_to), "<op/>"))));
    bus.accept(traced(Http::post("/t", item(1).body)));
    backend.wait_for(3).iter().for_each(|request| assert_has(request.header("traceparent").unwrap(), TRACE));
}

#[test]
fn a_destinations_steps_can_keep_the_trace_from_it() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    let config = "services: {s: {to: {url: BACKEND, on_send: {remove: {header: traceparent}}}}}";
    exporting(expand(&backend, &format!("tracing: '{}'\n{config}", collector.0.url()))).send(traced(item(1)));
    assert_eq!(backend.last().header("traceparent"), None);
}

#[test]
fn a_missing_or_broken_traceparent_starts_a_new_trace() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    let bus = plain(&backend, &format!("'{}'", collector.0.url()));
    let zeros = format!("00-{}-{CALLERS_SPAN}-01", "0".repeat(32));
    for broken in ["", "00-xyz", &zeros, &traceparent("01").to_uppercase(), &traceparent("01-more")] {
        bus.send(item(1).with("traceparent", broken).with("tracestate", "vendor=1")).expect_status(200);
        let (sent, parent) = (backend.last(), backend.last().header("traceparent").unwrap().to_owned());
        assert!(parent.len() == 55 && !parent.contains(TRACE) && sent.header("tracestate").is_none(), "{sent:?}");
    }
    let spans = collector.wait_for(10);
    assert_eq!(spans.iter().filter(|(name, span)| name == "wsmb" && span.parent_span_id.is_empty()).count(), 5);
}

#[test]
fn sampling_decides_for_new_traces_and_follows_a_callers_decision() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    let mut bus = plain(&backend, &format!("{{endpoint: '{}', sample: 0}}", collector.0.url()));
    for (request, flags) in
        [(item(1), "-00"), (item(2).with("traceparent", traceparent("00")), "-00"), (traced(item(3)), "-01")]
    {
        bus.send(request);
        assert!(backend.last().header("traceparent").unwrap().ends_with(flags));
    }
    assert!(bus.terminate().success());
    assert_eq!(collector.spans().len(), 2);
}

#[test]
fn the_otel_variables_configure_the_export_and_a_stop_sends_the_last_spans() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    let mut bus = Folder::new()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.0.url())
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-one=1")
        .env("OTEL_SERVICE_NAME", "edge")
        .env("OTEL_BSP_SCHEDULE_DELAY", 600_000)
        .bus(&backend, "tracing: {headers: {x-two: '2'}}\nservices: {s: {operations: {op: {}}, to: BACKEND}}");
    bus.send(item(1));
    assert!(bus.terminate().success());
    assert!(
        collector.spans().iter().any(|(name, span)| name == "edge" && span.name == "s op"),
        "{:#?}",
        collector.spans()
    );
    assert_eq!(
        ["x-one", "x-two"].map(|name| collector.0.last().header(name).map(str::to_owned)),
        [Some("1".into()), Some("2".into())]
    );
}

#[test]
fn a_failure_marks_its_spans_and_names_its_trace_in_the_log() {
    let (backend, collector) = (Backend::down(), Collector::new());
    let bus = plain(&backend, &format!("'{}'", collector.0.url()));
    let code = bus.send(item(1)).fault_code().unwrap();
    for (_, span) in collector.wait_for(2) {
        assert_eq!((span.status.unwrap().code, attribute(&span.attributes, "error.type")), (2, code.clone()));
        assert_has(bus.log_line("failed"), &hex(&span.trace_id));
    }
    let untraced = reliable(&backend, "ASYNC");
    untraced.accept(traced(item(1)));
    assert_has(untraced.log_line("to be retried"), TRACE);
}

#[test]
fn a_collector_that_hangs_or_is_gone_costs_only_spans() {
    let (backend, collector) = (Backend::ok(), Collector::new());
    collector.0.script(|_| Act::Hang);
    let bus = plain(&backend, &format!("'{}'", collector.0.url()));
    let mut client = bus.client();
    // More spans than the exporter's queue holds.
    (0..1500).for_each(|_| drop(client.send(item(1)).expect_status(200)));
    collector.0.answer(Http::reply(400));
    collector.0.close_connections();
    bus.log_line("spans are lost");
    assert!(bus.metric("wsmb_span_export_failures_total", &[]) > 0.0);
    collector.0.answer(Http::reply(200));
    eventually("the export goes on", || {
        client.send(item(1)).status() == 200 && bus.log().contains("takes spans again")
    });
}

#[test]
fn mistakes_in_the_settings_are_reported_with_their_place() {
    for (tracing, words) in [
        ("collector:4317", "expected a URL"),
        ("{sample: 10}", "from 0 to 1"),
        ("{headers: {'a b': c}}", "a header cannot"),
    ] {
        let config = format!("services: {{s: {{to: 'http://127.0.0.1:1'}}}}\ntracing: {tracing}");
        let error = Folder::new().file("wsmb.yaml", config).run(&["check"]).failure();
        assert_has(&error, words);
        assert_has(&error, "wsmb.yaml:2");
    }
}
