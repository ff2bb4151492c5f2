//! The command line.

use crate::fixtures::*;
use crate::support::*;

#[test]
fn run_with_a_wsdl_alone_takes_every_path_and_prints_where_it_sends() {
    let backend = shop();
    let bus = Bus::launch(Folder::new(), &["run", "--wsdl", &format!("{}/orders?wsdl", backend.url())]);
    assert_has(bus.process.stdout(), &format!("{}/orders\n", backend.url()));
    assert_bytes(bus.post("/any/Path.asmx", envelope(GET_STATUS)).body, envelope(STATUS));
    assert_eq!(backend.last().target(), "/orders");
    assert_has(bus.get("/orders?wsdl").text(), &format!("\"{}/orders\"", bus.url()));
}

#[test]
fn run_with_to_overrules_the_contracts_address() {
    let backend = Backend::ok();
    let bus = Bus::launch(folder(), &["run", "--wsdl", "orders.wsdl", "--to", &format!("{}/other", backend.url())]);
    bus.post("/", envelope(GET_STATUS)).expect_status(200);
    assert_eq!(backend.last().target(), "/other");
}

#[test]
fn run_says_why_it_cannot_start() {
    assert_has(Folder::new().run(&["run"]).failure(), "wsmb init");
    let (taken, down) = (Backend::answering(Http::ok("<html/>")), Backend::down());
    for source in [taken.url(), down.url()] {
        assert_has(Folder::new().run(&["run", "--wsdl", &source]).failure(), &source);
    }
    let address = taken.address.to_string();
    let errors =
        folder().run(&["run", "--wsdl", "orders.wsdl", "--listen", &address, "--admin", "127.0.0.1:0"]).failure();
    assert_has(errors, &format!("cannot listen on {address}"));
}

#[test]
fn init_writes_a_file_that_runs_and_never_overwrites_one() {
    let (backend, files) = (shop(), Folder::new());
    let init = ["init", "--wsdl", &format!("{}/orders?wsdl", backend.url())];
    files.run(&init).success();
    let written = files.read("wsmb.yaml");
    assert_has(files.run(&init).failure(), "exists");
    assert_eq!(files.read("wsmb.yaml"), written);
    Bus::launch(files, &["run"]).post("/orders", envelope(GET_STATUS)).expect_status(200);
}

#[test]
fn init_keeps_a_password_out_of_the_file() {
    let (backend, files) = (Backend::ok(), folder());
    files.run(&["init", "--wsdl", "orders.wsdl", "--to", &format!("http://u:hunter2@{}/", backend.address)]).success();
    assert_lacks(files.read("wsmb.yaml"), "hunter2");
    Bus::launch(files.env("BACKEND_PASSWORD", "p"), &["run"]).post("/orders", envelope(GET_STATUS)).expect_status(200);
    assert_eq!(backend.last().header("Authorization"), Some("Basic dTpw"));
}

#[test]
fn check_starts_nothing_and_writes_nothing() {
    let backend = shop();
    let config = format!("listen: {}\nservices: {{s: {{wsdl: '{}/?wsdl'}}}}", backend.address, backend.url());
    let files = Folder::new().file("other.yaml", config);
    assert_has(files.run(&["check", "other.yaml"]).success(), "valid");
    assert!(!files.path("wsmb-data").exists());
}

#[test]
fn operations_lists_names_or_details() {
    assert_eq!(folder().run(&["operations", "orders.wsdl"]).success(), "PlaceOrder\nGetStatus\n");
    let details: serde_json::Value = folder().run(&["operations", "orders.wsdl", "--json"]).success().parse().unwrap();
    assert_eq!(details[1]["name"], "GetStatus");
    assert_eq!(details[1]["ports"][0]["action"], "urn:shop:orders/GetStatus");
}

#[test]
fn sample_prints_a_request_that_validates() {
    let (sample, backend) = (folder().run(&["sample", "orders.wsdl", "PlaceOrder"]).success(), Backend::ok());
    service(&backend, "wsdl: orders.wsdl, request: validate").post("/s", sample).expect_status(200);
    assert_has(folder().run(&["sample", "orders.wsdl", "PlaceOdrer"]).failure(), "`PlaceOrder`");
}

#[test]
fn sample_follows_the_chosen_port() {
    let wsdl = Wsdl::new(&schema(&element("op", ""))).port("Old", "soap", "").operation("Op", "op", "");
    let files = folder().file("s.wsdl", wsdl.port("New", "soap12", "").operation("Op", "op", "").text());
    assert_has(files.run(&["sample", "s.wsdl", "Op"]).success(), SOAP11);
    assert_has(files.run(&["sample", "s.wsdl", "Op", "--port", "New"]).success(), SOAP12);
    assert_has(files.run(&["sample", "s.wsdl", "Op", "--port", "Nwe"]).failure(), "`New`");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(Folder::new().run(&["completions", shell]).success(), "no-secrets");
    }
}

#[test]
fn the_demo_has_live_traffic_and_its_suggestions_work() {
    let mut bus = Bus::launch(Folder::new(), &["demo", "--shop", "127.0.0.1:0"]);
    eventually("calls go through", || bus.metric("wsmb_messages_total", &[("outcome", "success")]) > 0.0);
    let order = bus.process.word_after(" -d @");
    let send = |file: &str| bus.post("/orders", std::fs::read(file).unwrap());
    assert_eq!(send(&order).element("total").unwrap(), "74.30");
    send(&order.replace("order.xml", "bad-order.xml")).expect_fault(500, "invalid-message");
    assert!(bus.terminate().success());
    assert!(!std::fs::exists(order).unwrap());
}
