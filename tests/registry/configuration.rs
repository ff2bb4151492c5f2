//! Mistakes in pools, triggers and mail.

use crate::harness::*;

fn error(config: &str) -> String {
    let errors = folder().file("wsmb.yaml", config).file("plain.xml", "<ping/>").run(&["check"]).failure();
    assert_eq!(errors.lines().count(), 1, "{errors}");
    errors
}

#[test]
fn a_pools_mistakes_are_named() {
    for (to, part) in [
        ("{pool: []}", "at least one member"),
        ("{pool: ['http://a/'], url: 'http://b/'}", "in place of `url`"),
        ("{pool: ['http://a/?n=1', 'http://a/?n=2']}", "two members"),
        ("{pool: [{weight: 2}]}", "needs a `url`"),
        ("{pool: [{pool: ['http://a/']}]}", "name a pool"),
        ("{pool: [erp], timeout: 1s}", "keeps its own options"),
        ("{pool: ['http://a/'], choose: least_laoded}", "least_loaded"),
        ("{pool: ['http://a/'], health: gone.xml}", "gone.xml"),
        ("{pool: ['http://a/'], health: plain.xml}", "plain.xml"),
        ("{url: 'http://a/', sticky: //k}", "beside a `pool`"),
        ("[{url: 'http://a/', weight: 2}]", "in the list of a `pool`"),
    ] {
        assert_has(error(&format!("destinations: {{erp: 'http://e/'}}\nservices: {{s: {{to: {to}}}}}")), part);
    }
    assert_has(error("destinations: {a: {pool: [a]}}\nservices: {s: {to: 'http://e/'}}"), "cycle");
}

#[test]
fn a_pool_hides_neither_a_queue_nor_callers_behind_it() {
    for (inner, part) in [("reliability: {queue: {}}", "keep one of the two"), ("callers: ann", "must list them too")] {
        let outer = "to: {pool: ['http://a/', 'service:t']}, reliability: {queue: {}}";
        let services = format!("s: {{{outer}}}, t: {{to: 'http://b/', {inner}}}");
        assert_has(
            error(&format!("callers: {{ann: {{api_key: 0123456789abcdefghij}}}}\nservices: {{{services}}}")),
            part,
        );
    }
}

#[test]
fn a_triggers_mistakes_are_named() {
    for (trigger, part) in [
        ("shed: true", "needs one of"),
        ("rate: 1/s, latency: 1s", "needs one of"),
        ("errors: 20", "such as 20%"),
        ("depth: 10", "needs the service to have a queue"),
        ("rate: 1/s, shed: true, redirect: 'http://b/'", "not both"),
        ("rate: 1/s, only: //a", "needs `redirect` or `shed`"),
        ("rate: 1/s, operations: GetStaus", "`GetStatus`"),
        ("rate: 1/s, alert: 'mailto:ops@example.com'", "top-level key `mail`"),
    ] {
        assert_has(error(&format!("services: {{s: {{wsdl: orders.wsdl, triggers: {{t: {{{trigger}}}}}}}}}")), part);
    }
}

#[test]
fn a_mail_server_whose_secret_is_missing_is_not_asked_for_again() {
    let config = "mail: {server: 'smtp://u:${SMTP_PASSWORD}@mail', from: a@example.com}
services: {s: {to: 'mailto:b@example.com'}}";
    assert_has(error(config), "SMTP_PASSWORD is not set");
    assert_has(folder().file("wsmb.yaml", config).run(&["check", "--no-secrets"]).success(), "valid");
}

#[test]
fn a_key_whose_variable_is_missing_is_not_said_to_be_absent() {
    for service in [
        "wsdl: '${X}', to: 'http://127.0.0.1:9/', rest: true",
        "wsdl: '${X}', to: {url: 'http://127.0.0.1:9/', format: json}",
        "to: 'http://127.0.0.1:9/', triggers: {t: {rate: 1/s, only: //a, redirect: '${X}'}}",
    ] {
        let config = format!("services: {{s: {{{service}}}}}");
        assert_has(error(&config), "X is not set");
        assert_has(folder().file("wsmb.yaml", &config).run(&["check", "--no-secrets"]).success(), "valid");
    }
}

#[test]
fn mistakes_in_mail_are_named_without_the_password() {
    for (server, from, to, part) in [
        ("http://u:hunter2@mail", "a@example.com", "b@example.com", "smtp://"),
        ("smtp://u:hunter2@mail?tls=maybe", "a@example.com", "b@example.com", "smtp://"),
        ("smtp://u:hunter2@mail", "nobody", "b@example.com", "expected an address"),
        ("smtp://u:hunter2@mail", "a@example.com", "b", "expected addresses"),
        ("smtp://u:hunter2@mail", "a@example.com", "b@example.com?bcc=c@example.com", "but `subject`"),
    ] {
        let error =
            error(&format!("mail: {{server: '{server}', from: {from}}}\nservices: {{s: {{to: 'mailto:{to}'}}}}"));
        assert_has(&error, part);
        assert_lacks(&error, "hunter2");
    }
}
