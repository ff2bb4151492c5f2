//! What the commands and the console's calls say about stored messages and about mistaken filters.

use std::process::Command;

use serde_json::json;

use crate::harness::*;

#[test]
fn a_masked_field_does_not_show_as_a_priority_a_sequence_number_or_an_order_key() {
    let reliability = "{queue: {wait: 0s, priority: //cvv}, order: {key: //k, sequence: //n, first: 700}}";
    let backend = Backend::ok();
    for (mask, numbers, awaited) in
        [("//cvv, //n, //k", json!([MASK, MASK]), json!(MASK)), ("//k", json!([9.0, 777]), json!(700))]
    {
        let service = format!("{{to: BACKEND, reliability: {reliability}}}");
        let bus = observed(&backend, &format!("{{mask: [{mask}], services: {{s: {service}}}}}"));
        bus.accept(call("<op><k>a</k><n>777</n><cvv>9</cvv></op>"));
        let row = &bus.queue_json("list")[0];
        assert_eq!(json!([row["priority"], row["sequence"]]), numbers);
        assert_has(row["key"].as_str().unwrap(), "masked-");
        assert_eq!(bus.queue_json("summary")["keys"][0]["awaited"], awaited);
        assert_eq!(bus.queue_json("drop --state pending")[0]["sequence"], MASK);
    }
}

#[test]
fn a_request_that_no_step_changes_is_stored_without_being_searched_for_masked_values() {
    let backend = Backend::down();
    for (steps, has_note) in [("", false), ("request: {xslt: rename.xsl},", true)] {
        let service = format!("{{to: BACKEND, {steps} reliability: {{ASYNC}}}}");
        let bus = observed(&backend, &format!("{{mask: //card, services: {{s: {service}}}}}"));
        bus.accept(payment(1));
        assert_eq!(bus.stored().contains(&format!("[\"{CARD}\"]")), has_note);
        assert_lacks(bus.queue("export"), CARD);
    }
}

#[test]
fn nothing_in_a_body_steers_a_terminal_and_a_file_gets_it_as_it_is() {
    let backend = Backend::down();
    let bus = reliable(&backend, "ASYNC");
    bus.accept(call("<op>a\u{9b}b\u{202e}c</op>").with("Idempotency-Key", "A"));
    let mut terminal = Command::new("script");
    terminal.args(["-qec", "\"$WSMB\" queue show A --body", "/dev/null"]).current_dir(bus.folder.path(""));
    let output = terminal.env("WSMB", env!("CARGO_BIN_EXE_wsmb")).env("WSMB_ADMIN", bus.admin.to_string()).output();
    assert_has(String::from_utf8(output.unwrap().stdout).unwrap(), r"a\u{9b}b\u{202e}c");
    assert_has(bus.queue("show A"), r"a\u{9b}b\u{202e}c");
    assert_has(bus.queue("export"), r"a\u009bb\u202ec");
    assert_has(bus.queue("show A --body"), "a\u{9b}b\u{202e}c");
}

#[test]
fn a_row_of_the_summary_selects_its_own_kind_of_fault_alone() {
    let reasons = ["order 1 is locked", "order 22 is locked", "order 3 is locked for good", "account 4 is locked"];
    let backend = Backend::start(move |request| fault("Client", reasons[number(request) as usize]));
    let bus = reliable(&backend, "ASYNC");
    (0..4).for_each(|number| drop(bus.accept(item(number))));
    bus.wait_until(4, "dead");
    let summary = bus.queue_json("summary");
    assert_eq!(summary["causes"].as_array().unwrap().len(), 3);
    for cause in summary["causes"].as_array().unwrap() {
        let path = format!("/api/queue/drop?{}", encoded(&[("like", cause["reason"].as_str().unwrap())]));
        let dropped = bus.ask_api(Http::request("POST", &path)).expect_status(200).json();
        assert_eq!(cause["messages"], dropped["messages"].as_array().unwrap().len());
    }
}

#[test]
fn a_letter_of_a_service_without_a_contract_says_where_its_activity_is_counted() {
    let backend = Backend::down();
    let bus = reliable(&backend, "ASYNC");
    bus.accept(item(1).with("Idempotency-Key", "A"));
    let letter = &bus.queue_json("show A")[0];
    assert_eq!([&letter["operation"], &letter["counted_as"]], ["op", "unknown"]);
}

#[test]
fn a_misspelt_operation_is_refused_or_without_a_contract_remarked_on() {
    let backend = Backend::ok();
    let bus = observed(&backend, "services: {o: {wsdl: orders.wsdl, to: BACKEND, history: 1h}, s: {to: BACKEND}}");
    for command in ["tap", "history"] {
        let error = bus.commands().run(&[command, "--service", "o", "--operation", "PlaceOrdr"]).failure();
        assert_has(&error, "unknown operation `PlaceOrdr`");
        assert_has(&error, "PlaceOrder");
    }
    assert_has(bus.commands().run(&["history", "--operation", "PlaceOrdr"]).stderr, "PlaceOrder");
    let note = |name| bus.try_tap(&[("operation", name)]).expect_status(201).json()["note"].clone();
    assert_has(note("PlaceOrdr").to_string(), "PlaceOrder");
    assert!(note("PlaceOrder").is_null());
}

#[test]
fn a_mask_that_starts_above_the_envelope_is_refused() {
    let check = |mask: &str| {
        let config = format!("services: {{s: {{to: 'http://127.0.0.1:1'}}}}\nmask: [\"{mask}\"]");
        Folder::new().file("wsmb.yaml", config).run(&["check"])
    };
    for mask in ["card", "/card", "./card/number", "//pin | card[1]"] {
        assert_has(check(mask).failure(), "write //card");
    }
    for mask in ["soap:Envelope//card", "/*/*/card", ".//card", "descendant::card", "(//a[b | c = ']'])[1]/d"] {
        check(mask).success();
    }
}
