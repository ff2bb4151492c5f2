//! A mistake in a case is an error with its place, and no case runs.

use crate::support::*;
use crate::{ROUTER, run};

#[track_caller]
fn refused(config: &str, case: &str) -> String {
    let output = run(Folder::new().file("cut.xml", "<a>\n<b></a>"), config, case);
    assert_eq!(output.stdout, "");
    output.failure()
}

#[test]
fn a_case_that_asserts_nothing_is_refused() {
    assert_has(refused(ROUTER, "request: PAY"), "wsmb.yaml:11:3: the case asserts nothing");
    assert_has(refused(ROUTER, "request: PAY\nthen: {request: PAY}"), "wsmb.yaml:11:3: the case asserts nothing");
    for expect in ["{}", "{values: {}}", "{stored: {}, metrics: {}}"] {
        assert_has(
            refused(ROUTER, &format!("request: PAY\nexpect: {expect}")),
            "wsmb.yaml:13:13: this asserts nothing",
        );
    }
}

#[test]
fn a_mock_must_name_a_destination() {
    let with = |mocks| refused(ROUTER, &format!("request: PAY\nmocks: {mocks}\nexpect: {{status: 200}}"));
    assert_has(with("{epr: <ok/>}"), "wsmb.yaml:13:13: unknown destination `epr`; did you mean `erp`?");
    assert_has(with("{reply: <ok/>}"), "wsmb.yaml:13:13: unknown destination `reply`; expected one of erp, ");
    assert_has(with("[{reply: <ok/>}]"), "wsmb.yaml:13:12: ");
    assert_has(with("{'': <ok/>}"), "unknown destination");
    assert_lacks(with("{'http://me:hunter2@127.0.0.1:2/': <ok/>}"), "hunter2");
    let twins = "services: {s: {to: ['http://127.0.0.1:1/x', 'http://127.0.0.1:2/x']}}";
    assert_has(refused(twins, "request: PAY\nexpect: {sent: {/x: 2}}"), "write the whole URL");
}

#[test]
fn a_file_without_cases_is_refused() {
    let with = |more| Folder::new().file("wsmb.yaml", format!("{ROUTER}{more}")).run(&["test"]).failure();
    assert_has(with(""), "wsmb.yaml:1:1: there is no case to run");
    assert_has(with("tests: {}"), "wsmb.yaml:9:8: there is no case to run");
}

#[test]
fn every_mistake_is_reported_at_once() {
    let mistakes = [
        ("request: absent.xml", "absent.xml cannot be used"),
        ("request: cut.xml", "line 2"),
        ("request: {}", "either a `body` or a `sample`"),
        ("request: {sample: Pay}", "needs the service to have a `wsdl`"),
        ("request: {body: PAY, service: t}", "unknown service `t`"),
        ("request: {body: PAY, caller: me}", "unknown caller `me`"),
        ("request: {body: PAY, from_broker: true}", "no amqp:// entrance"),
        ("request: {body: PAY, set: {//amount: 1}}", "selects nothing in the request"),
        ("request: {body: PAY, headers: {'a b': c}}", "a header cannot have this name"),
        ("mocks: {erp: time out}", "other answers are `timeout`"),
        ("mocks: {erp: []}", "the mock has no answer"),
        ("mocks: {erp: {delay: 1s}}", "a mock needs a `reply`"),
        ("mocks: {erp: {status: 99}}", "from 200 to 599"),
        ("repeat: 2", "`repeat` needs a `request`"),
        ("expect: {status: 200}", "without a `request` there is no reply"),
        ("expect: {stored: {daed: 1}}", "did you mean `dead`?"),
        ("expect: {metrics: {'wsmb_x{a=1}': 1}}", "expected a metric"),
        ("expect: {sent: {erp: {values: {//p:a: 1}}}}", "the prefix `p` is not in `namespaces`"),
        ("expect: {sent: {erp: {values: {'count(/)': []}}}}", "gives one value"),
        ("expect: {sent: {erp: {ignore: //a}}}", "`ignore` needs an `xml`"),
    ];
    let later: String = mistakes.iter().map(|(keys, _)| format!("\n  - {keys}")).collect();
    let errors = refused(ROUTER, &format!("request: PAY\nthen:{later}"));
    assert_eq!(errors.lines().count(), mistakes.len(), "{errors}");
    for ((error, (_, why)), line) in errors.lines().zip(mistakes).zip(14..) {
        assert_has(error, &format!("error: wsmb.yaml:{line}:"));
        assert_has(error, why);
    }
}

#[test]
fn a_caller_is_refused_for_a_service_that_would_not_know_it() {
    let config = format!("{ROUTER}callers: {{me: {{password: p}}}}");
    assert_has(refused(&config, "request: {body: PAY, caller: me}\nexpect: {status: 202}"), "lists no `callers`");
}

#[test]
fn a_stand_in_for_nothing_is_refused() {
    let config = format!("{ROUTER}test_setup: {{files: {{'http://old/?wsdl': cut.xml}}}}");
    assert_has(
        refused(&config, "request: PAY\nexpect: {status: 202}"),
        "wsmb.yaml:9:22: the configuration has no such",
    );
}
