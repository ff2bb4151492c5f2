//! Choosing cases, the exit status, and the first case that `wsmb init` writes.

use crate::ROUTER;
use crate::fixtures::{ORDERS_WSDL, shop};
use crate::support::*;

fn suite() -> Folder {
    let main = format!(
        "{ROUTER}include: cases/*.yaml\ntests:\n  Small goes to the ERP: {{request: <a/>, expect: {{sent: {{erp: 1}}}}}}"
    );
    let more = "\
tests:
  wrong: {request: large.xml, expect: {sent: {erp: 1}}}
  large goes to review: {request: large.xml, expect: {sent: {review: 1}}}";
    let files = Folder::new().file("wsmb.yaml", main).file("cases/more.yaml", more);
    files.file("cases/large.xml", "<amount xmlns='urn:o'>500</amount>")
}

#[test]
fn the_cases_of_all_files_run_and_one_failure_fails_the_command() {
    let output = suite().run(&["test"]);
    let verdicts: Vec<_> = output.stdout.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).collect();
    let expected = [
        "ok      Small goes to the ERP",
        "FAILED  wrong (cases/more.yaml:2:3)",
        "ok      large goes to review",
        "2 passed, 1 failed",
    ];
    assert_eq!((verdicts, output.code), (expected.into(), Some(1)));
}

#[test]
fn a_filter_chooses_cases_by_name_and_must_find_one() {
    assert_has(suite().run(&["test", "--filter", "GOES"]).success(), "2 passed, 0 failed, 1 filtered out");
    assert_has(suite().run(&["test", "--filter", "wrnog"]).failure(), "did you mean `wrong`?");
}

#[test]
fn two_cases_cannot_share_a_name() {
    let files = suite().file("cases/other.yaml", "tests: {wrong: {request: <a/>, expect: {status: 202}}}");
    assert_has(files.run(&["test"]).failure(), "the case `wrong` is already defined at cases/more.yaml:2:3");
}

#[test]
fn init_writes_a_case_that_passes_offline() {
    let (mut backend, files) = (shop(), Folder::new());
    files.run(&["init", "--wsdl", &format!("http://u:hunter2@{}/orders?wsdl", backend.address)]).success();
    backend.stop();
    assert_has(files.run(&["test"]).success(), "1 passed, 0 failed");

    let nowhere = ORDERS_WSDL.replace("http://127.0.0.1:8081/orders", "REPLACE_ME");
    for (wsdl, more) in [(ORDERS_WSDL, &["--to", "http://u:p@127.0.0.1:1/x?y"][..]), (&nowhere, &[])] {
        let files = Folder::new().file("a.wsdl", wsdl);
        files.run(&[&["init", "--wsdl", "a.wsdl"], more].concat()).success();
        assert_has(files.run(&["test"]).success(), "1 passed, 0 failed");
        assert!(!files.path("wsmb-contracts").exists());
    }
}

#[test]
fn a_case_reaches_the_services_behind_its_own_and_needs_no_other() {
    let config = "\
destinations: {erp: 'http://127.0.0.1:1/erp', other: 'service:unrelated'}
services:
  front: {request: {filter: not($held)}, to: 'service:back'}
  back: {to: erp}
  unrelated: {request: {set: {variable: held, value: '1'}}, to: 'http://127.0.0.1:1/other'}
";
    crate::passes(config, "request: {service: front, body: PAY}\nexpect: {sent: {erp: 1, /other: 0}}");
}
