//! Each file of config/examples/steps for these steps, before a back end.

use std::fs;
use std::path::Path;

use crate::harness::*;

fn example(name: &str, backend: &Backend) -> Bus {
    let (files, url) = (Folder::new(), backend.url().trim_end_matches('/').to_owned());
    for folder in ["shop", "steps"] {
        let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/examples").join(folder)).unwrap();
        for entry in entries.flatten().filter(|entry| entry.path().is_file()) {
            files.write(&format!("{folder}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
    }
    Bus::launch(files.env("SHOP", &url).env("STANDBY", &url), &["run", &format!("steps/{name}.yaml")])
}

fn request(content: &str) -> Http {
    Http::post("/orders", envelope(content))
}

fn shop_order(bus: &Bus, old: &str, new: &str) -> Http {
    Http::post("/orders", bus.folder.read("shop/order.xml").replace(old, new))
}

#[test]
fn the_script_reviews_a_large_order_and_refuses_the_next() {
    let backend = Backend::ok();
    let bus = example("script", &backend);
    let send = || bus.send(shop_order(&bus, "34.50", "3000").with("X-Api-Key", "key-of-acme-for-this-example"));
    send().expect_status(200);
    assert_has(send().expect_fault(500, "rejected").text(), "the order of 3039.80 is over your credit");
    assert_eq!((backend.last().target(), backend.count()), ("/review", 1));
}

#[test]
fn the_lookup_numbers_articles_and_refuses_an_unknown_one() {
    let backend = Backend::ok();
    let bus = example("lookup", &backend);
    bus.send(shop_order(&bus, "", "")).expect_status(200);
    bus.send(shop_order(&bus, "teapot", "toaster")).expect_fault(500, "rejected");
    assert_eq!(texts(&backend.last().text(), "sku"), ["007", "0815"]);
}

#[test]
fn old_orders_are_answered_while_the_back_end_is_down() {
    let bus = example("respond", &Backend::down());
    assert_eq!(bus.send(request(&GET_STATUS.replace("A-1", "Z-1"))).element("status").unwrap(), "archived");
    bus.send(request(GET_STATUS)).expect_fault(503, "destination-unreachable");
}

#[test]
fn the_cache_answers_only_what_it_has_while_the_back_end_is_down() {
    let mut backend = counting();
    let bus = example("cache", &backend);
    assert_eq!(number(bus.send(request(GET_STATUS))), 1);
    backend.stop();
    assert_eq!(number(bus.send(request(GET_STATUS))), 1);
    assert!(bus.send(request(GET_STATUS).with("Cookie", "session=2")).fault_code().is_some());
}

#[test]
fn the_detours_stop_validating_and_send_to_the_standby() {
    let backend = Backend::ok();
    let bus = example("detour", &backend);
    bus.send(shop_order(&bus, "34.50", "dear")).expect_fault(500, "invalid-message");
    for switch in [["strict", "off"], ["standby", "on"]] {
        let commands = bus.folder.clone().env("WSMB_ADMIN", bus.admin);
        commands.run(&[&["detour", "--config", "steps/detour.yaml"], &switch[..]].concat()).success();
    }
    bus.send(shop_order(&bus, "34.50", "dear")).expect_status(200);
    assert_eq!(backend.last().target(), "/standby");
}
