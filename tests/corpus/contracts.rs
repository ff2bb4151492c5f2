//! Every contract loads, is published, proxies and, if it is literal, validates.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use wsmb_soap::wsdl::{Contract, Source};

use crate::support::*;
use crate::{corpus, reading, round_trip, rows, table};

/// Past this many operations, starting `wsmb sample` for each takes too long.
const MOST_COMMANDS: usize = 200;

/// A contract's file, or its URL on a server that stands in for the host that it imports from.
struct Served {
    source: String,
    _server: Option<Backend>,
}

fn serve(entry: &str) -> Served {
    let path = corpus().join(entry);
    let map = path.with_file_name("url-map.tsv");
    if !map.exists() {
        assert_offline(&path, &mut HashSet::new());
        return Served { source: path.display().to_string(), _server: None };
    }
    let (server, map) = (Backend::ok(), table(&map));
    let origin = url::Url::parse(&map[0][0]).unwrap().origin().ascii_serialization();
    let mut pages = HashMap::new();
    for row in &map {
        let text = fs::read_to_string(path.with_file_name(&row[1])).unwrap().replace(&origin, &server.url());
        assert!(reading::links(text.as_bytes()).0.iter().all(|location| location.starts_with(&server.url())));
        pages.insert(row[0][origin.len()..].to_owned(), text);
    }
    server.script(move |request| pages.get(request.target()).map_or(Http::reply(404), Http::ok));
    Served { source: map[0][0].replace(&origin, &server.url()), _server: Some(server) }
}

/// The only absolute import allowed is one that the bus has built in.
fn assert_offline(path: &Path, seen: &mut HashSet<PathBuf>) {
    let Some(path) = path.canonicalize().ok().filter(|path| seen.insert(path.clone())) else { return };
    for location in reading::links(&fs::read(&path).unwrap()).0 {
        let is_built_in = location.starts_with("http://www.w3.org/") && location.ends_with("/xml.xsd");
        assert!(is_built_in || !location.contains("//"), "{} imports {location}", path.display());
        assert_offline(&path.with_file_name(location), seen);
    }
}

fn config(wsdl: &Served, backend: &Backend, keys: &str) -> String {
    format!("services: {{s: {{wsdl: '{}', to: '{}', {keys}}}}}", wsdl.source, backend.url())
}

/// The entry files of the 30 contracts, each with whether it is literal.
fn contracts() -> Vec<(String, bool)> {
    let rows = rows("index.tsv").into_iter().filter(|row| row[0].starts_with("wsdl/"));
    let all: Vec<_> = rows.map(|row| (row[0].clone(), !row[6].contains("encoded"))).collect();
    assert_eq!((all.len(), all.iter().filter(|(_, literal)| *literal).count()), (30, 27));
    all
}

/// The name of each operation that a SOAP port has, with its action.
fn operations(wsdl: &Served) -> Vec<(String, String)> {
    let listed: serde_json::Value =
        Folder::new().run(&["operations", &wsdl.source, "--json"]).success().parse().unwrap();
    let named = |operation: &serde_json::Value| {
        Some((operation["name"].as_str()?.to_owned(), operation["ports"][0]["action"].as_str()?.to_owned()))
    };
    listed.as_array().unwrap().iter().filter_map(named).collect()
}

fn samples(wsdl: &Served, operations: &[(String, String)]) -> Vec<String> {
    if operations.len() <= MOST_COMMANDS {
        return operations
            .iter()
            .map(|(name, _)| Folder::new().run(&["sample", &wsdl.source, name]).success())
            .collect();
    }
    let source = Source::parse(&wsdl.source, Path::new("")).unwrap();
    let contract = tokio::runtime::Runtime::new().unwrap().block_on(Contract::load(&source, None)).unwrap();
    let first = |name: &str| contract.operations().iter().find(|operation| operation.name == name).unwrap();
    operations.iter().map(|(name, _)| contract.sample(first(name)).unwrap()).collect()
}

/// Sends the samples of these operations, which must each cross unchanged and be counted under their own name.
fn assert_served(bus: &Bus, backend: &Backend, wsdl: &Served, operations: &[(String, String)]) {
    // Making them can take longer than the bus keeps an idle connection.
    let samples = samples(wsdl, operations);
    let mut client = bus.client();
    for ((name, action), sample) in operations.iter().zip(samples) {
        let request = Http::post("/s", &sample);
        let request = match request.header("Content-Type").unwrap().starts_with("text/xml") {
            true => request.with("SOAPAction", format!("\"{action}\"")),
            false => request.with("Content-Type", format!("application/soap+xml; action=\"{action}\"")),
        };
        let reply = client.send(request);
        assert!(reply.status() == 200 && reply.text() == sample, "{} {name}: {reply:?}", wsdl.source);
    }
    let metrics = bus.metrics();
    for (name, _) in operations {
        assert!(metrics.contains(&format!("operation=\"{name}\"")), "{} {name}", wsdl.source);
    }
    assert_eq!(backend.count(), operations.len());
}

#[test]
fn every_contract_loads_is_published_whole_and_proxies() {
    for (entry, _) in contracts() {
        let (wsdl, backend) = (serve(&entry), Backend::echo());
        let bus = Bus::start(config(&wsdl, &backend, ""));
        let (mut pending, mut seen) = (vec![format!("{}/s?wsdl", bus.url())], HashSet::new());
        while let Some(url) = pending.pop() {
            let target = url.strip_prefix(&bus.url()).unwrap_or_else(|| panic!("{entry} imports {url}"));
            let (imports, addresses) = reading::links(&bus.get(target).expect_status(200).body);
            assert!(addresses.iter().all(|address| *address == format!("{}/s", bus.url())), "{entry}: {addresses:?}");
            pending.extend(imports.into_iter().filter(|import| seen.insert(import.clone())));
        }
        assert_served(&bus, &backend, &wsdl, &operations(&wsdl)[..1]);
    }
}

#[test]
fn validate_accepts_the_sample_of_every_literal_operation() {
    for (entry, _) in contracts().into_iter().filter(|(_, literal)| *literal) {
        let (wsdl, backend) = (serve(&entry), Backend::echo());
        let bus = Bus::start(config(&wsdl, &backend, "request: validate"));
        assert_served(&bus, &backend, &wsdl, &operations(&wsdl));
    }
}

#[test]
fn samples_and_generated_messages_of_every_literal_operation_survive_json() {
    let literal = contracts().into_iter().filter(|(_, literal)| *literal);
    let counts = literal.map(|(entry, _)| round_trip::check(&serve(&entry).source, 1));
    let (checked, generated) = counts.fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1));
    assert!(checked * 10 > generated * 8, "only {checked} of {generated} were valid to begin with");
}

#[test]
fn validate_on_an_encoded_contract_is_a_configuration_error_that_says_why() {
    for (entry, _) in contracts().into_iter().filter(|(_, literal)| !literal) {
        let files = Folder::new().file("wsmb.yaml", config(&serve(&entry), &Backend::ok(), "request: validate"));
        assert_has(files.run(&["check"]).failure(), "rpc/encoded, which cannot be validated");
    }
}

#[test]
fn validate_agrees_with_the_recorded_verdicts() {
    for row in rows("messages/validity.tsv").iter().filter(|row| !row[2].starts_with("not checked")) {
        let (wsdl, message) = (serve(&row[1]), fs::read(corpus().join(&row[0])).unwrap());
        let backend = Backend::answering(Http::ok(&message));
        // The verdicts are on the Body alone.
        let steps = format!("[{{remove: /*/soap:Header}}, {{validate: {{wsdl: '{}'}}}}]", wsdl.source);
        let (stage, request) = match ["response.xml", "taxcloud.xml"].iter().any(|reply| row[0].ends_with(reply)) {
            true => ("response", envelope("<any/>").into_bytes()),
            false => ("request", message),
        };
        let bus = Bus::start(format!("services: {{s: {{to: '{}', {stage}: {steps}}}}}", backend.url()));
        // The operations of the benchmark's contract all take the same element, so an action has to choose.
        let action = if row[0].starts_with("esbperformance") { operations(&wsdl).remove(0).1 } else { String::new() };
        let reply = bus.send(Http::post("/s", request).with("SOAPAction", action));
        let verdict = reply.fault_code().map_or("valid".to_owned(), |code| {
            assert_eq!(code, "invalid-message", "{}: {reply:?}", row[0]);
            format!("INVALID: Element '{}': {}", reply.element("element").unwrap(), reply.element("reason").unwrap())
        });
        assert_eq!(verdict, row[2], "{}", row[0]);
    }
}
