use std::collections::HashMap;

use crate::harness::{QUEUE, holding};
use crate::support::*;

/// Each edge of the DOT form, as the first lines of its ends and its label.
fn arrows(files: &Folder, more: &[&str]) -> Vec<String> {
    let dot = files.run(&[&["graph", "--format", "dot"], more].concat()).success();
    let label = |line: &str| line.split('"').nth(1).unwrap_or("").to_owned();
    let (edges, nodes): (Vec<_>, Vec<_>) = dot.lines().map(str::trim).partition(|line| line.contains(" -> n"));
    let names: HashMap<_, _> = nodes.iter().map(|line| (line.split(' ').next().unwrap(), label(line))).collect();
    let arrow = |line: &str| {
        let words: Vec<_> = line.split([' ', ';']).collect();
        let [from, to] = [words[0], words[2]].map(|id| names[id].split("\\n").next().unwrap());
        format!("{from} > {to} {}", label(line)).trim().to_owned()
    };
    edges.into_iter().map(arrow).collect()
}

#[test]
fn routes_detours_pools_side_calls_brokers_and_offers_are_drawn() {
    let config = "
destinations:
  erp: {pool: ['http://a/', 'http://b/']}
registry:
  types: {Printer: {}, Colour: {extends: Printer}}
  offers: {floor2: {type: Colour, url: 'http://print/'}}
services:
  s:
    request:
      - wire_tap: {to: 'http://audit/'}
      - detour: {name: away, to: 'trader:Printer'}
      - route: {when: //price > 5, to: 'amqp://mq/%2f?queue=q'}
    to: erp
  worker: {from: 'amqp://mq/%2f?queue=q', to: 'http://c/'}
  apart: {to: 'http://d/'}";
    let (files, broker) = (holding(config), "amqp://mq/%2f?queue=q");
    let drawn = arrows(&files, &[]);
    for arrow in [
        "/s > s",
        "s > http://audit/ wire_tap",
        "s > trader:Printer detour away is on",
        "trader:Printer > offer floor2",
        &format!("s > {broker} //price > 5"),
        &format!("{broker} > {broker}"),
        &format!("{broker} > worker"),
        "s > erp",
        "erp > http://b/",
        "apart > http://d/",
    ] {
        assert!(drawn.iter().any(|own| own == arrow), "{arrow} is not in {drawn:#?}");
    }
    let around = arrows(&files, &["--service", "worker"]).join("\n");
    assert!(around.contains("/s > s") && around.contains("worker > http://c/"), "{around}");
    assert!(!around.contains("apart") && !around.contains("erp"), "{around}");
    assert_has(files.run(&["graph", "--service", "wroker"]).failure(), "did you mean `worker`?");
}

#[test]
fn a_procedure_is_drawn_with_its_tasks_and_whom_they_call() {
    let config = "
services:
  s: {to: 'procedure:order'}
  ship: {from: [], to: 'http://ship/'}
procedures:
  order:
    input: {price: //price}
    steps:
      - parallel: [{task: book, to: 'http://erp/'}, {task: pick, to: 'http://store/'}]
      - choose: [{when: $price > 5, steps: [{task: send, to: 'service:ship'}]}]";
    let files = holding(config);
    let drawn = arrows(&files, &["--service", "s"]);
    let expected = "s > procedure:order, procedure:order > start, start > parallel, parallel > book, parallel > pick, \
                    book > join, book > http://erp/, choose > send $price > 5, send > ship, merge > completed";
    for arrow in expected.split(", ") {
        assert!(drawn.iter().any(|own| own == arrow), "{arrow} is not in {drawn:#?}");
    }
    assert_has(files.run(&["graph"]).success(), "[\"procedure order\"]\n    n");
    assert_has(files.refine(QUEUE).success(), "  in place  s (every operation)\n  in place  ship (every operation)");
}

#[test]
fn a_placed_service_shows_its_label() {
    let drawing = holding("services: {s: {place: edge, to: 'http://a/'}}").run(&["graph"]).success();
    assert_has(drawing, "[\"s<br>on nodes labelled edge<br>");
}

#[test]
fn text_from_the_configuration_stays_text() {
    let files = holding(
        "destinations:\n  \"a\\\"]<b>\\\\N&lt;`\\nend\": http://a/\nservices:\n  end: {to: {use: \"a\\\"]<b>\\\\N&lt;`\\nend\"}}",
    );
    assert_has(files.run(&["graph"]).success(), "[[\"a#34;#93;#60;b#62;#92;N#38;lt#59;#96; end<br>http://a/\"]]\n");
    assert_has(files.run(&["graph", "--format", "dot"]).success(), r#"label="a\"]<b>\\N&amp;lt;` end\nhttp://a/"];"#);
}

#[test]
fn no_secret_is_shown() {
    let config = "
registry: {types: {T: {}}, offers: {o: {type: T, to: 'http://me:hunter2@o/?k=hunter2'}}}
services:
  s:
    from: amqp://me:hunter2@mq/%2f?queue=q
    request: {filter: \"header('Key') = '${KEY}'\"}
    to: ['http://me:${KEY}@a/s/${KEY}?key=hunter2', 'trader:T']";
    let files = holding(config).env("KEY", "hunter2");
    assert_has(files.run(&["graph", "--format", "dot"]).success(), "header('Key') = '${KEY}'");
    assert_lacks(format!("{:?}", [files.run(&["graph"]), files.refine("")]), "hunter2");
}

#[test]
fn an_address_whose_variable_is_not_set_is_drawn_as_it_is_written() {
    let config = "
admin: {token: '${TOKEN}'}
callers: {a: {api_key: '${A}'}, b: {api_key: '${B}'}}
destinations: {named: '${NAMED}'}
services:
  s:
    callers: known
    to: ['${ERP}/s', '${CRM}', 'http://me:${PASSWORD}@${HOST}:${PORT}/s', '${BROKER}?queue=q', named]
  t: {from: '${BROKER}?queue=q', to: {url: 'http://a/', timeout: '${TIMEOUT}'}}";
    let (files, queue) = (holding(config), "${BROKER}?queue=q");
    let expected = ["${ERP}/s", "${CRM}", "http://${HOST}:${PORT}/s", queue, "named"].map(|to| format!("s > {to}"));
    assert_eq!(arrows(&files, &[])[1..7], [&expected[..], &[format!("{queue} > t")]].concat());
    let warning = "warning: wsmb.yaml:9:66: the environment variable TIMEOUT is not set, so this value is left out\n";
    assert_eq!(files.run(&["graph"]).stderr, warning);
}
