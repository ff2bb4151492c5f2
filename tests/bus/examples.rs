//! Each file in config/examples, before the sample shop.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn files_in(folder: &str) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/examples").join(folder)).unwrap();
    entries.flatten().map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
}

/// The example, running from a copy so that its data folder stays out of the source tree, and the shop behind it.
fn example(name: &str) -> (Bus, Process) {
    let files = Folder::new();
    for folder in [".", "shop"] {
        for (name, path) in files_in(folder).filter(|(_, path)| path.is_file()) {
            files.write(&format!("{folder}/{name}"), fs::read(path).unwrap());
        }
    }
    let mut shop = files.spawn(&["demo", "--shop-only", "--shop", "127.0.0.1:0"]);
    let url = shop.word_after("shop is at ").replace("/orders?wsdl", "");
    (Bus::launch(files.env("SHOP", url), &["run", name]), shop)
}

fn send(bus: &Bus, file: &str) -> Http {
    bus.post("/orders", bus.folder.read(&format!("shop/{file}")))
}

/// The text of an element, whatever its prefix.
fn field(reply: &Http, name: &str) -> String {
    reply.text().split_once(&format!("{name}>")).unwrap().1.split('<').next().unwrap().to_owned()
}

#[test]
fn every_example_takes_an_order_and_tells_its_status() {
    let names: Vec<_> = files_in(".").map(|(name, _)| name).filter(|name| name.ends_with(".yaml")).collect();
    assert!(!names.is_empty());
    for name in names {
        let (bus, _shop) = example(&name);
        assert_has(bus.get("/orders?wsdl").text(), &bus.url());
        assert_eq!(field(&send(&bus, "order.xml").expect_status(200), "total").parse(), Ok(74.3), "{name}");
        assert_eq!(field(&send(&bus, "status.xml").expect_status(200), "status"), "shipped", "{name}");
    }
}

#[test]
fn the_validating_example_refuses_a_bad_order() {
    let (bus, _shop) = example("validate.yaml");
    assert_has(send(&bus, "bad-order.xml").expect_fault(500, "invalid-message").text(), "quantity");
}

#[test]
fn the_versioning_example_shows_a_v1_caller_nothing_of_v2() {
    let (bus, _shop) = example("versioning.yaml");
    let unknown = bus.folder.read("shop/status.xml").replace("A-1001", "B-1");
    let fault = bus.post("/orders", unknown).expect_status(500);
    assert_eq!(fault.element("faultstring").unwrap(), "there is no order B-1");
    for reply in [send(&bus, "order.xml"), fault] {
        assert_has(reply.header("Content-Type").unwrap(), "text/xml");
        assert_lacks(reply.text(), SOAP12);
    }
}

#[test]
fn the_splitting_example_sends_only_costly_lines_to_the_new_service() {
    let (bus, _shop) = example("split-and-route.yaml");
    send(&bus, "order.xml").expect_status(200);
    assert_eq!(bus.metric("wsmb_messages_total", &[("service", "sales"), ("outcome", "success")]), 1.0);
}

#[test]
fn the_reliable_example_places_an_order_once_and_keeps_one_for_a_shop_that_is_down() {
    let (bus, mut shop) = example("reliable.yaml");
    let replies = [0, 1].map(|_| send(&bus, "order.xml").expect_status(200).body);
    assert_eq!((&replies[0], bus.metric("wsmb_queue_attempts_total", &[])), (&replies[1], 1.0));
    shop.kill();
    let next = Http::post("/orders", bus.folder.read("shop/order.xml").replace("A-1001", "A-1002"));
    assert!(bus.send(next.with("Prefer", "respond-async")).expect_status(202).header("Location").is_some());
    assert_eq!(bus.metric("wsmb_queue_messages", &[("destination", "shop")]), 1.0);
}
