//! Every pattern, on every file in config/examples.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::fixtures::{GET_STATUS, shop};
use crate::harness::QUEUE;
use crate::support::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/examples");
const WATCHDOG: &str = "watchdog --with probe=ping.xml --with standby=http://127.0.0.1:9/standby";

/// A copy of the examples, and the names of the configurations among them.
fn examples(shop: &Backend) -> (Folder, Vec<String>) {
    let (copy, mut names) = (Folder::new().env("SHOP", shop.url()).file("ping.xml", envelope(GET_STATUS)), Vec::new());
    for path in files_below(Path::new(EXAMPLES)) {
        let name = path.strip_prefix(EXAMPLES).unwrap().to_str().unwrap().to_owned();
        copy.write(&name, fs::read(&path).unwrap());
        names.extend(name.ends_with(".yaml").then_some(name));
    }
    (copy, names)
}

fn applicable(files: &Folder, pattern: &str, example: &str) -> BTreeSet<String> {
    let listing = files.refine(&format!("{pattern} {example}")).success();
    listing.lines().filter_map(|line| Some(line.strip_prefix("  applies")?.split_whitespace().next()?.into())).collect()
}

fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.find("# ").map(|start| &line[start..])).collect()
}

/// Applies the pattern to each service that it is listed for, one at a time, and says how many those are.
fn refine_each_service(files: &Folder, pattern: &str, example: &str) -> usize {
    let (original, services) = (files.read(example), applicable(files, pattern, example));
    for service in &services {
        println!("{pattern} {service} {example}");
        let refined = files.refined(&format!("{pattern} {service} {example}"), example);
        assert_ne!(refined, original);
        assert_eq!(comments(&refined), comments(&original));
        assert_eq!(refined.matches("${").count(), original.matches("${").count());
        files.run(&["check", example]).success();
        files.write(example, &original);
    }
    services.len()
}

#[test]
fn each_refinement_that_applies_to_an_example_gives_a_valid_file_that_it_leaves_alone() {
    let shop = shop();
    let (files, names) = examples(&shop);
    let listing = files.refine("proxy.yaml").success();
    let headings = listing.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let patterns: Vec<_> = headings.filter_map(|line| Some(line.split_once(':')?.0)).collect();
    assert!(patterns.len() >= 5 && names.len() >= 20, "{listing}");
    for pattern in patterns.into_iter().map(|name| if name == "watchdog" { WATCHDOG } else { name }) {
        let changed: usize = names.iter().map(|example| refine_each_service(&files, pattern, example)).sum();
        assert!(changed > 0, "{pattern} changes no example");
    }
}

#[test]
fn a_queue_opens_the_way_for_the_watchdog_in_the_examples() {
    let (shop, mut watched) = (shop(), 0);
    let (files, names) = examples(&shop);
    for example in &names {
        if let Some(service) = applicable(&files, QUEUE, example).first() {
            files.refine(&format!("{QUEUE} {service} {example} --write")).success();
            watched += refine_each_service(&files, WATCHDOG, example);
        }
    }
    assert!(watched >= 10, "{watched}");
}

#[test]
fn every_example_is_drawn_with_all_its_services_and_nothing_is_written() {
    let shop = shop();
    let (files, names) = examples(&shop);
    let before = files_below(&files.path(""));
    for example in &names {
        let (drawing, valid) = (files.run(&["graph", example, "--format", "dot"]), files.run(&["check", example]));
        let drawing = drawing.success();
        for service in valid.success().split_once("Services: ").unwrap().1.trim().split(", ") {
            assert_has(&drawing, &format!("[shape=box, label=\"{service}"));
        }
    }
    assert_eq!(files_below(&files.path("")), before);
}
