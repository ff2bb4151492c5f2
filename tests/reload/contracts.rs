//! A contract that its back end changes.

use crate::harness::*;

fn contract(operations: &[&str]) -> String {
    let types = schema(&operations.iter().map(|name| element(name, "")).collect::<String>());
    let wsdl = Wsdl::new(&types).port("P", "soap", "http://127.0.0.1:1/op");
    operations.iter().fold(wsdl, |wsdl, name| wsdl.operation(name, name, name)).text()
}

fn publishing(backend: &Backend, contract: String) {
    backend
        .script(move |request| Http::ok(if request.body.is_empty() { contract.clone() } else { envelope("<done/>") }));
}

fn before(operations: &[&str]) -> (Backend, Bus) {
    let backend = Backend::ok();
    publishing(&backend, contract(operations));
    let bus = start(&backend, CONFIG);
    (backend, bus)
}

const CONFIG: &str = "services: {s: {wsdl: 'BACKEND/a?wsdl', to: BACKEND, request: validate}}";

fn takes(bus: &Bus, operation: &str) -> bool {
    bus.send(call(&format!("<t:{operation} xmlns:t='urn:t'/>"))).status() == 200
}

#[test]
fn a_drifted_contract_is_reported_and_stays_until_it_is_adopted() {
    let (mut backend, bus) = before(&["Keep", "Cancel"]);
    publishing(&backend, contract(&["Keep", "Refund"]));
    let name = format!("{}/a", backend.url());
    let drifted = || bus.metric("wsmb_contract_drifted", &[("contract", &name)]);
    for _ in 0..2 {
        let report = bus.reload();
        assert_eq!(report["drifted"][0]["contract"], name);
        assert_has(
            report["drifted"][0]["change"].as_str().unwrap(),
            "operations added: Refund; operations removed: Cancel",
        );
        assert_eq!((takes(&bus, "Cancel"), takes(&bus, "Refund"), drifted()), (true, false, 1.0));
        assert_lacks(bus.get("/s?wsdl").text(), "Refund");
    }
    assert_has(bus.log_line("has drifted"), "wsmb reload --adopt");
    backend.stop();
    assert_has(bus.reload_command(&[]).stderr, "has drifted");
    backend.resume();
    assert_has(bus.reload_command(&["--adopt", "http://127.0.0.1:1/b"]).failure(), "unknown contract to adopt");
    assert_lacks(bus.reload_command(&["--adopt"]).stderr, "has drifted");
    assert_eq!((takes(&bus, "Cancel"), takes(&bus, "Refund"), drifted()), (false, true, 0.0));
}

#[test]
fn one_contract_can_be_adopted_without_another() {
    let (backend, bus) = before(&["Old"]);
    bus.change(
        &backend,
        "services: {s: {wsdl: 'BACKEND/a?wsdl', to: BACKEND}, t: {wsdl: 'BACKEND/b?wsdl', to: BACKEND}}",
    );
    publishing(&backend, contract(&["Fresh"]));
    assert_has(bus.reload_command(&["--adopt", &format!("{}/b", backend.url())]).stderr, "/a has drifted");
    assert_eq!(["/s?wsdl", "/t?wsdl"].map(|target| bus.get(target).text().contains("Fresh")), [false, true]);
}

#[test]
fn only_an_adoption_that_succeeds_changes_the_snapshot() {
    for (config, adopted) in [(CONFIG.replace("validate", "nonsense"), "Old"), (CONFIG.to_owned(), "Fresh")] {
        let (mut backend, mut bus) = before(&["Old"]);
        publishing(&backend, contract(&["Fresh"]));
        bus.reload();
        bus.folder.write("wsmb.yaml", expand(&backend, &config));
        bus.reload_api("POST", "?adopt=all");
        backend.stop();
        bus.reconfigure(&backend, CONFIG);
        assert_has(bus.get("/s?wsdl").text(), adopted);
    }
}

#[test]
fn a_comment_or_a_line_break_is_no_drift() {
    let (backend, bus) = before(&["Keep"]);
    publishing(&backend, format!("<!-- made at 12:01 -->\r\n{}", contract(&["Keep"]).replace("><", ">\r\n  <")));
    assert_eq!(bus.reload()["drifted"].as_array().unwrap().len(), 0);
}

#[test]
fn a_start_takes_the_contract_as_it_is_now_and_says_what_has_changed() {
    let (backend, mut bus) = before(&["Old"]);
    publishing(&backend, contract(&["Fresh"]));
    bus.restart();
    assert_has(bus.log_line("has changed since it was last loaded"), "operations added: Fresh");
    assert!(takes(&bus, "Fresh"));
}

#[test]
fn a_contract_in_a_file_is_taken_as_it_is_written() {
    let backend = Backend::ok();
    let bus = folder().file("a.wsdl", contract(&["Old"])).service(&backend, "wsdl: a.wsdl, request: validate");
    bus.folder.write("a.wsdl", contract(&["Fresh"]));
    bus.reload();
    assert!(takes(&bus, "Fresh") && !takes(&bus, "Old"));
}

#[test]
fn a_contract_that_cannot_be_fetched_cannot_be_adopted() {
    let (mut backend, bus) = before(&["Old"]);
    backend.stop();
    assert_has(bus.reload_command(&["--adopt"]).failure(), "not reloaded");
    bus.reload_command(&[]).success();
}
