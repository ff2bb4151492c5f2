use crate::harness::*;

const OTHERS: &str = "queued: {to: 'http://127.0.0.1:1', reliability: {queue: {}}}, \
                      guarded: {to: 'http://127.0.0.1:1', callers: known}";

fn check(keys: &str) -> Output {
    let keys = keys.replace("URL", "'http://127.0.0.1:1'");
    let config = format!("{{callers: {{x: {{api_key: key-of-caller-x-000}}}}, services: {{s: {{{keys}}}, {OTHERS}}}}}");
    folder().file("wsmb.yaml", config).run(&["check"])
}

#[test]
fn each_mistake_is_named() {
    for (keys, problem) in [
        ("request: [{aggregate: {timeout: 1s, to: URL}}, {filter: a}]", "`aggregate` ends its list"),
        ("request: {aggregate: {timeout: 1s, count: 0, to: URL}}", "a count is a whole number"),
        ("request: {aggregate: {timeout: 1s, to: 'service:queued'}}", "leaves through a queue"),
        ("request: {aggregate: {timeout: 1s, to: 'service:guarded'}}", "must list them too"),
        ("request: {scatter: {to: [URL, 'service:queued']}}, reliability: {queue: {}}", "keep one of the two"),
        ("request: {scatter: {to: [URL, 'service:guarded']}}, reliability: {dedupe: {}}", "must list them too"),
        ("request: [{detour: {name: d, steps: {scatter: {to: URL}}}}, {scatter: {to: URL}}]", "can have one `scatter`"),
        ("request: {scatter: {to: URL, take: best}}", "belong together"),
        ("to: URL, request: {enrich: {to: URL, into: //a}}", "`idempotent: true`"),
        ("to: URL, on_receive: {wire_tap: {to: URL}}", "`request` or `response` only"),
        ("request: {wire_tap: {to: URL}}", "nowhere to send"),
        ("to: URL, request: {claim_check: {restore: //a, from: queud}}", "queued"),
        ("to: URL, request: {claim_check: {restore: //a, keep: 1h}}", "either `park` or `restore`"),
        ("to: URL, mirror: {to: URL}", "operations"),
        ("to: URL, mirror: {to: URL, operations: []}", "only the operations that are listed"),
    ] {
        assert_has(check(keys).failure(), problem);
    }
}

#[test]
fn a_queued_service_may_tap_into_another() {
    check("to: URL, request: {wire_tap: {to: 'service:queued'}}, reliability: {queue: {}}").success();
}
