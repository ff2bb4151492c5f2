//! A reload that cannot be done changes nothing.

use crate::harness::*;

#[test]
fn every_error_is_in_the_answer_the_log_and_the_output_of_the_command() {
    let backend = Backend::ok();
    let bus = start(&backend, &sending_to("/good"));
    let report =
        bus.refuse(&backend, "services:\n  s: {to: BACKEND/bad, request: {xslt: none.xsl}}\n  t: {to: {use: erp}}");
    let (errors, printed) = (report["errors"].as_array().unwrap(), bus.reload_command(&[]).failure());
    assert_eq!(errors.len(), 2, "{report}");
    for (error, parts) in errors.iter().zip([["wsmb.yaml:2:", "none.xsl"], ["wsmb.yaml:3:", "erp"]]) {
        for text in [error.as_str().unwrap(), &bus.log_line(parts[0]), &printed] {
            parts.iter().for_each(|part| assert_has(text, part));
        }
    }
    assert_eq!(bus.route(&backend), "/good");
    assert_eq!(bus.reload_api("GET", "").json()["ok"], false);
    assert_eq!(bus.metric("wsmb_config_reloads_total", &[("result", "failure")]), 2.0);
    assert_eq!(bus.metric("wsmb_config_last_reload_successful", &[]), 0.0);
    assert_eq!(bus.change(&backend, &sending_to("/mended"))["generation"], 2);
    assert_eq!(bus.metric("wsmb_config_last_reload_successful", &[]), 1.0);
}

#[test]
fn a_file_that_is_empty_cut_short_or_gone_is_refused() {
    let backend = Backend::ok();
    let bus = start(&backend, &sending_to("/good"));
    for text in ["", "services: {s: {to: "] {
        bus.refuse(&backend, text);
    }
    std::fs::remove_file(bus.folder.path("wsmb.yaml")).unwrap();
    assert_has(bus.reload_api("POST", "").expect_status(422).text(), "cannot be read");
    assert_eq!(bus.route(&backend), "/good");
}

#[test]
fn the_sound_parts_of_a_bad_file_leave_no_series_no_store_and_no_wider_cap() {
    let gate = Gate::default();
    let backend = gate.backend();
    let capped = |most| format!("s: {{to: {{url: BACKEND, concurrency: {most}, line: {{length: 0}}}}}}");
    let bus = start(&backend, &format!("services: {{{}}}", capped(1)));
    let mut first = bus.client();
    first.begin(item(1));
    backend.wait_for(1);
    let more = "phantom: {to: BACKEND/phantom, reliability: {queue: {}}}, broken: {to: nowhere}";
    bus.refuse(&backend, &format!("services: {{{}, {more}}}", capped(5)));
    bus.send(item(2)).expect_status(503);
    bus.wait_until_drained();
    assert_lacks(bus.metrics(), "phantom");
    bus.change(&backend, &sending_to("/"));
    assert_lacks(bus.metrics(), "wsmb_store_up");
    gate.open();
}

#[test]
fn another_store_is_refused_by_name_while_one_is_open() {
    let backend = Backend::done();
    let bus = reliable(&backend, "queue: {}");
    let report = bus.refuse(&backend, &format!("store: elsewhere\n{}", sending_to("/new")));
    assert_eq!(report["needs_restart"][0], "store");
    assert_has(report["errors"][0].as_str().unwrap(), "`store` cannot change");
    assert_eq!(bus.route(&backend), "/");
    assert!(!bus.folder.path("elsewhere").exists());
}

#[test]
fn a_store_that_cannot_be_opened_refuses_the_configuration_that_needs_it() {
    let backend = Backend::ok();
    let bus = start(&backend, &sending_to("/good"));
    let report = bus.refuse(&backend, "store: copy.xsl/data\nservices: {s: {to: BACKEND, reliability: {queue: {}}}}");
    assert_has(report["errors"][0].as_str().unwrap(), "cannot be used");
    assert_eq!(bus.route(&backend), "/good");
}

#[test]
fn the_command_names_the_mistake_in_a_file_that_is_too_broken_to_give_the_token() {
    let bus = start(&Backend::ok(), &format!("admin: {{token: secret}}\n{}", sending_to("")));
    bus.folder.write("wsmb.yaml", "admin: {token: secret}\nservices: {s: ");
    assert_has(bus.reload_command(&[]).failure(), "not valid YAML");
}
