//! Where patterns are found, what they require, and what they say.

use crate::fixtures::ORDERS_WSDL;
use crate::harness::*;
use crate::support::*;

const MANUAL: &str = include_str!("../../docs/refining.md");
const PLAIN: &str = "services:\n  s:\n    wsdl: orders.wsdl\n    to: http://erp/s\n";

#[test]
fn the_list_has_each_pattern_with_its_risk_and_a_verdict_for_each_service() {
    let files = holding(format!("{PLAIN}  q: {{to: 'http://erp/q', reliability: {{queue: {{}}}}}}\n"));
    let listing = files.refine("").success();
    let section = |name: &str| listing.split("\n\n").find(|own| own.starts_with(name)).unwrap();
    assert_has(section(QUEUE), "  risk      A request is refused, or lost,");
    assert_has(section(QUEUE), "  applies   s (every operation)\n  in place  q (every operation)");
    assert_has(section(BREAKER), "  applies   s (http://erp/s)\n  in place  q (http://erp/q)");
    assert_has(section("validation"), "  unmet     q (every operation): there is no contract");
    assert_has(section("watchdog"), "  unmet     s (http://erp/s): needs message-oriented-middleware first");
    assert_has(section("watchdog"), "  unmet     q (http://erp/q): needs --with probe=FILE");
    assert_lacks(files.refine("validation").success(), QUEUE);
}

#[test]
fn an_unmet_requirement_is_named_in_the_list_and_nothing_is_written() {
    let queued = "reliability: {queue: {}}";
    let gate = "callers: {a: {api_key: a-key-that-is-long-enough}}\nservices: {s: {to: 'service:t'}, t: {to: 'http://a', callers: a}}";
    for (pattern, config, cause) in [
        (
            QUEUE,
            format!("services: {{s: {{to: 'service:m'}}, m: {{to: 'service:t'}}, t: {{to: 'http://a', {queued}}}}}"),
            "the service t, which has a queue",
        ),
        (
            QUEUE,
            format!("services: {{s: {{to: 'http://a'}}, t: {{to: 'service:s', {queued}}}}}"),
            "the service t sends to it from a queue",
        ),
        (QUEUE, gate.to_owned(), "so it must list them too"),
        (
            DEDUPE,
            format!("{PLAIN}    operations: {{GetStatus: {{idempotent: true, request: {{cache: 1s}}}}}}"),
            "`cache` in GetStatus would never see a reply",
        ),
        (
            "idempotent-receiver --with key=//id",
            PLAIN.to_owned(),
            "an operation that only reads would repeat its first answer",
        ),
        (
            "idempotent-receiver --with key=//id",
            "services: {s: {to: 'http://a'}}".to_owned(),
            "give the service a `wsdl`",
        ),
        (
            "watchdog --with probe=ping.xml --with standby=http://c",
            format!("services: {{s: {{to: {{pool: ['http://a', {{url: 'http://b', tier: 3}}]}}, {queued}}}}}"),
            "the pool has a standby already",
        ),
        ("validation", format!("{PLAIN}    request: {{validate: {{mode: report}}}}"), "its `validate` only reports"),
        (
            "watchdog",
            format!("services: {{s: {{wsdl: orders.wsdl, {queued}}}}}"),
            "its address comes from the contract",
        ),
        (
            "watchdog",
            format!("services: {{s: {{to: ['http://a', 'http://b'], {queued}}}}}"),
            "--with destination=http://b/",
        ),
    ] {
        assert_has(refusal(&format!("{pattern} s"), &config), cause);
        assert_has(holding(&config).refine(pattern).success(), cause);
    }
}

#[test]
fn a_queue_may_lead_to_a_placed_service() {
    let config = "services:\n  s: {to: 'service:t'}\n  t: {place: erp, to: 'http://a'}\n";
    assert_has(refined(&format!("{QUEUE} s"), config), "s: {to: 'service:t', reliability: {queue: {}}}");
}

#[test]
fn a_check_in_a_detour_is_not_validation() {
    let config = format!("{PLAIN}    request: [{{detour: {{name: d, steps: [validate]}}}}]\n");
    assert_has(refined("validation s", &config), "request: [validate, {detour:");
}

#[test]
fn one_operation_is_told_when_its_destination_is_not_its_own() {
    let files = holding(format!("{PLAIN}    operations: {{GetStatus: {{to: 'http://replica/s'}}}}\n"));
    let said = |operation: &str| files.refine(&format!("{BREAKER} s --operation {operation}")).stderr;
    assert_has(said("PlaceOrder"), "http://erp/s is not written in PlaceOrder, so circuit-breaker reaches every");
    assert_lacks(said("GetStatus"), "reaches every");
}

#[test]
fn a_parameter_that_has_no_effect_is_named() {
    let files = holding(format!("{PLAIN}    reliability: {{dedupe: {{}}}}\n"));
    let keyed = |key: &str| format!("{DEDUPE} s --operation PlaceOrder --with key={key}");
    assert_has(files.refine(&keyed("//id")).stderr, "even if it has another key");
    assert_has(files.refine("watchdog s --with destination=crm").failure(), "with this destination");
    assert_has(holding(PLAIN).refine(&keyed("//id")).stderr, "//id has no prefix");
    assert_lacks(holding(PLAIN).refine(&keyed("//soap:Body")).stderr, "has no prefix");
}

#[test]
fn an_rpc_encoded_contract_is_not_validated() {
    let files = holding(PLAIN).file("orders.wsdl", ORDERS_WSDL.replace("\"literal\"", "\"encoded\""));
    assert_has(files.refine("validation s").failure(), "GetStatus is rpc/encoded, which cannot be validated");
}

#[test]
fn a_result_that_would_not_pass_the_check_is_refused() {
    let config = "services: {s: {to: 'http://a'}, t: {to: {url: 'service:s', wsdl: orders.wsdl}}}";
    assert_has(refusal(&format!("{QUEUE} s"), config), "would not pass `wsmb check`:\n  wsmb.yaml:1:");
    assert_has(refusal("validation s --with mode=lax", PLAIN), "would not pass `wsmb check`");
}

#[test]
fn a_refinement_says_what_callers_will_notice() {
    let said = |words: &str| holding(PLAIN).refine(words).stderr;
    for part in ["the fault `pending`", "NTLM or Negotiate are refused", "carried out twice", "add --write"] {
        assert_has(said(&format!("{QUEUE} s")), part);
    }
    assert_has(said(&format!("{DEDUPE} s")), "Others pass as before");
    assert_has(said(&format!("{QUEUE} s --operation PlaceOrder")), "The service becomes strict");
    assert_lacks(said(&format!("{QUEUE} s")), "strict");
}

#[test]
fn a_slip_on_the_command_line_gets_advice() {
    for (words, advice) in [
        ("validaton s", "did you mean `validation`?"),
        ("validation t", "unknown service `t`"),
        ("validation s --operation PlaceOder", "did you mean `PlaceOrder`?"),
        ("validation s --with mod=report", "did you mean `mode`?"),
        ("validation", "name a pattern and a service"),
        ("validation s other.yaml", "other.yaml: cannot be read"),
    ] {
        assert_has(refusal(words, PLAIN), advice);
    }
    assert_has(refusal("validation s", "services: {s: {too: a}}"), "wsmb.yaml:1:16: unknown key `too`");
}

#[test]
fn a_pattern_of_ones_own_is_a_file_such_as_that_in_the_manual() {
    let pattern = fenced(MANUAL, "yaml").into_iter().find(|block| block.starts_with("summary:")).unwrap();
    let files = holding(PLAIN).file("bulkhead.yaml", pattern);
    let words = "--catalogue bulkhead.yaml bulkhead s --with most=4";
    assert_has(files.refine(words).stderr, "http://erp/s gets at most 4 requests");
    assert_has(files.refined(words, "wsmb.yaml"), "      url: http://erp/s\n      concurrency: 4\n");

    files.write("wsmb.yaml", PLAIN);
    for (right, wrong, cause) in [
        ("done: written/concurrency", "done: written/line", "does not make its `done` hold"),
        ("done: written/concurrency", "done: written[", "bulkhead.yaml: bad XPath"),
        ("that: $most", "that: $least", "$least is not among the `parameters`"),
    ] {
        files.write("bulkhead.yaml", pattern.replace(right, wrong));
        assert_has(files.refine(words).failure(), cause);
    }
}

#[test]
fn the_diff_in_the_manual_is_what_the_command_prints() {
    let files = holding(fenced(MANUAL, "yaml")[0]);
    assert_eq!(files.refine("circuit-breaker orders").success(), fenced(MANUAL, "diff")[0]);
    assert_eq!(files.run(&["graph"]).success(), fenced(MANUAL, "mermaid")[0]);
    assert_has(files.refine("").success(), fenced(MANUAL, "text")[0]);
}
