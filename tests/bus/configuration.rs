//! Reading configuration files, and their mistakes.

use crate::fixtures::*;
use crate::support::*;

fn errors(files: Folder, config: &str) -> String {
    files.file("wsmb.yaml", config).run(&["check"]).failure()
}

/// `»` marks the place at which the one error must be reported.
#[track_caller]
fn assert_error(marked: &str, part: &str) {
    let before = marked.split_once('»').unwrap().0;
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let errors = errors(folder(), &marked.replace('»', ""));
    assert_has(&errors, &format!("wsmb.yaml:{line}:{column}: "));
    assert_has(&errors, part);
    assert_eq!(errors.lines().count(), 1, "{errors}");
}

#[track_caller]
fn assert_service_error(key: &str, part: &str) {
    assert_error(&format!("namespaces: {{o: urn:o}}\nservices:\n  s:\n    wsdl: orders.wsdl\n    {key}\n"), part);
}

#[test]
fn an_unknown_name_is_reported_with_its_place_and_a_suggestion() {
    assert_service_error("»requets: []", "`request`");
    assert_service_error("request: [»valdate]", "`validate`");
    assert_service_error("request: [{validate: {mode: »reprot}}]", "`report`");
    assert_service_error("operations: {»GetStaus: {}}", "`GetStatus`");
    assert_service_error("to: »service:t", "unknown service `t`");
    assert_service_error("to: »htp://a/", "`http`");
    assert_service_error("request: {filter: »$opration}", "`operation`");
    assert_service_error("request: {xslt: {file: copy.xsl, params: {»rate: 1}}}", "parameter `rate`");
    assert_error("destinations: {erp: 'http://a/'}\nservices: {s: {to: {use: »epr}}}", "`erp`");
    assert_error("steps: {up: []}\nservices: {s: {to: 'http://a/', request: {use: »upp}}}", "`up`");
}

#[test]
fn a_bad_expression_is_reported_with_its_place() {
    assert_service_error("request: {filter: »'//a['}", "XPath");
    assert_service_error("request: {filter: »//p:a}", "prefix `p`");
    assert_service_error("request: {filter: »'upper-case(a)'}", "upper-case");
    assert_service_error("request: {split: »count(//a)}", "select nodes");
}

#[test]
fn a_missing_file_is_reported_with_its_place() {
    assert_service_error("request: {xslt: »gone.xsl}", "gone.xsl");
    assert_service_error("request: {validate: {xsd: »gone.xsd}}", "gone.xsd");
    assert_error("services:\n  s: {wsdl: »gone.wsdl, request: validate}", "gone.wsdl");
    assert_error("include: [»gone.yaml]\nservices: {s: {to: 'http://a/'}}", "gone.yaml");
}

#[test]
fn a_bad_value_is_reported_with_its_place() {
    assert_service_error("to: {url: 'http://a/', timeout: »30}", "30s");
    assert_service_error("idempotent: »maybe", "true");
    assert_service_error("parallel: »0", "");
    assert_service_error("charset: »klingon", "charset");
    assert_service_error("from: »orders", "/orders");
    assert_service_error("request: {soap_version: »1.3}", "`1.1`");
    assert_service_error("request: {set: {header: »Content-Length, text: '1'}}", "Content-Length");
    assert_service_error("request: {set: {variable: »id, text: x}}", "$id");
    assert_service_error("request: {set: {soap_header: »'<a/>'}}", "namespace");
    assert_error("trusted_proxies: [»proxy]\nservices: {s: {to: 'http://a/'}}", "10.0.0.0/8");
    assert_error("public_url: »example.com\nservices: {s: {to: 'http://a/'}}", "https://");
}

#[test]
fn a_step_that_cannot_work_where_it_stands_is_an_error() {
    assert_service_error("response:\n      - »split: //a", "`request` only");
    assert_service_error("request:\n      - route:\n          - to: »http://a/\n          - to: http://b/", "last");
    assert_service_error("request:\n      - »set: {node: //a}", "`value` or `text`");
    assert_error("services:\n  s: {to: 'http://a/', request: »validate}", "nothing to validate against");
    assert_error("services:\n  »s: {request: []}", "nowhere to send");
}

#[test]
fn cycles_and_clashes_are_errors() {
    assert_error("services:\n  a: {to: 'service:b'}\n  b: {to: »'service:a'}", "service:a -> service:b -> service:a");
    assert_error("steps: {a: {use: »a}}\nservices: {s: {to: 'http://a/', request: {use: a}}}", "cycle");
    assert_error("services:\n  a: {to: 'http://a/'}\n  b: {to: 'http://b/', from: »/A}", "already belongs");
    assert_error("services:\n  a: {to: 'http://a/'}\n  »a: {to: 'http://b/'}", "duplicate");
}

#[test]
fn broken_yaml_is_reported_with_its_line() {
    assert_has(errors(folder(), "services:\n  s:\n    to: a: b\n"), "wsmb.yaml:3:");
}

#[test]
fn every_mistake_is_reported_at_once_and_run_refuses_to_start() {
    let config = "lissten: x\nservices:\n  a: {to: 'ftp://a/'}\n  b: {to: 'http://b/', request: {filter: '['}}\n";
    let files = folder().file("wsmb.yaml", config);
    let errors = files.run(&["check"]).failure();
    ["wsmb.yaml:1:", "wsmb.yaml:3:", "wsmb.yaml:4:"].iter().for_each(|place| assert_has(&errors, place));
    assert_eq!(files.run(&["run"]).failure(), errors);
}

#[test]
fn variables_and_files_are_substituted_inside_values_and_never_read_as_yaml() {
    let backend = Backend::ok();
    let files =
        Folder::new().env("URL", backend.url()).env("ODD", "a: [b, #c ${URL}").env("EMPTY", "").file("key", "k1\n");
    let bus = files.start(
        "services:
  s:
    to:
      url: ${URL}/${UNSET:-svc}
      timeout: ${EMPTY:-20s}
      idempotent: ${UNSET:-true}
    request:
      - set: {header: X-A, text: '${ODD}|${file:key}|$${URL}|007'}
      - set: {header: X-B, text: 1.10}",
    );
    bus.send(call("")).expect_status(200);
    let sent = backend.last();
    assert_eq!((sent.target(), sent.header("X-B")), ("/svc", Some("1.10")));
    assert_eq!(sent.header("X-A"), Some("a: [b, #c ${URL}|k1|${URL}|007"));
}

#[test]
fn a_missing_secret_is_an_error_unless_check_is_told_to_do_without() {
    assert_service_error("to: »${ERP_URL}", "ERP_URL");
    assert_service_error("to: »${file:gone}", "gone");
    assert_service_error("to: »${OPEN", "not closed");
    let config = "admin: {token: '${file:token}'}\ndestinations: {erp: '${ERP}'}
services: {a: {to: '${ERP}'}, b: {to: {use: erp}}, c: {wsdl: '${WSDL}', request: validate}}";
    assert_has(folder().file("wsmb.yaml", config).run(&["check", "--no-secrets"]).success(), "valid");
    let mistaken = folder().file("wsmb.yaml", config.replace("validate", "valdate"));
    assert_has(mistaken.run(&["check", "--no-secrets"]).failure(), "valdate");
}

#[test]
fn an_error_never_repeats_a_password() {
    let down = Backend::down();
    for keys in [
        "to: 'htp://u:hunter2@a/'".to_owned(),
        "to: 'http://u:hunter2@a:port/'".to_owned(),
        format!("wsdl: 'http://u:hunter2@{}/?wsdl'", down.address),
    ] {
        assert_lacks(errors(folder(), &format!("services: {{s: {{{keys}}}}}")), "hunter2");
    }
}

#[test]
fn included_files_add_services_with_paths_relative_to_themselves() {
    let backend = Backend::ok();
    let files = Folder::new()
        .file("etc/main.yaml", format!("include: [services/*.yaml]\ndestinations: {{erp: '{}'}}", backend.url()))
        .file("etc/services/a.yaml", "include: ../main.yaml\nservices: {a: {wsdl: a.wsdl, to: {use: erp}}}")
        .file("etc/services/a.wsdl", ORDERS_WSDL)
        .file("etc/services/b.yaml", "services: {b: {to: 'service:a'}}");
    let bus = Bus::launch(files, &["run", "etc/main.yaml"]);
    bus.post("/b", envelope(GET_STATUS)).expect_status(200);
    assert_eq!(bus.metric("wsmb_messages_total", &[("service", "a"), ("operation", "GetStatus")]), 1.0);
    assert!(bus.folder.path("etc/wsmb-data").is_dir());
}

#[test]
fn an_included_file_may_not_redefine_a_name_or_set_the_whole_bus() {
    let files = folder().file("more.yaml", "listen: 127.0.0.1:1\nservices: {s: {to: 'http://b/'}}");
    let errors = errors(files, "include: more.yaml\nservices: {s: {to: 'http://a/'}}");
    assert_has(&errors, "more.yaml:1:9: ");
    assert_has(&errors, "more.yaml:2:12: the service `s` is already defined at wsmb.yaml:2:12");
}

#[test]
fn every_listen_address_serves() {
    let (backend, ports) = (Backend::ok(), [Backend::down(), Backend::down()]);
    let (first, second, url) = (ports[0].address, ports[1].address, backend.url());
    let config =
        format!("listen: ['{first}', '{second}']\nadmin: {{listen: '127.0.0.1:0'}}\nservices: {{s: {{to: '{url}'}}}}");
    let mut process = Folder::new().file("wsmb.yaml", config).spawn(&["run"]);
    process.word_after("metrics at ");
    for address in [first, second] {
        Client::connect(address).send(call("")).expect_status(200);
    }
}

#[test]
fn any_number_of_services_can_share_an_anchor() {
    let services: String = (1..500).map(|number| format!("  s{number}: {{<<: *usual}}\n")).collect();
    let config = format!("services:\n  s0: &usual {{to: 'http://a/'}}\n{services}");
    assert_has(folder().file("wsmb.yaml", config).run(&["check"]).success(), "s499");
}

#[test]
fn aliases_that_multiply_one_another_are_refused() {
    let levels: String = (0..9).map(|n| format!("l{0}: &l{0} [{1}]\n", n + 1, format!("*l{n},").repeat(10))).collect();
    assert_has(errors(folder(), &format!("l0: &l0 x\n{levels}")), "not valid YAML");
}

#[test]
fn two_included_files_may_not_define_one_name() {
    let service = |name: &str| format!("services: {{{name}: {{to: 'http://b/'}}}}");
    let files =
        folder().file("in/a.yaml", service("s")).file("in/b.yaml", service("t")).file("in/c.yaml", service("t"));
    assert_has(
        errors(files, "include: in/*.yaml"),
        "in/c.yaml:1:12: the service `t` is already defined at in/b.yaml:1:12",
    );
}
