//! Real contracts and messages, from the folder that `WSMB_CORPUS` names.
//!
//! The contracts name real hosts, so none is loaded that would make the bus fetch from one.

#[allow(dead_code, reason = "the corpus needs plain pages only")]
#[path = "wsdl/server.rs"]
mod server;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use server::Server;
use wsmb_soap::wsdl::{Contract, Identity, Operation, Request, Source, Validator};
use wsmb_xml::{Document, Node, QName};

const BUS: &str = "http://bus.test/service";

fn folder() -> PathBuf {
    std::env::var_os("WSMB_CORPUS").expect("WSMB_CORPUS names the corpus folder").into()
}

fn table(path: &Path) -> Vec<Vec<String>> {
    fs::read_to_string(path).unwrap().lines().map(|row| row.split('\t').map(String::from).collect()).collect()
}

fn rows(path: &str) -> Vec<Vec<String>> {
    table(&folder().join(path)).split_off(1)
}

fn parse(bytes: impl Into<Vec<u8>>) -> Document {
    Document::read_file(&bytes.into().into(), None).unwrap()
}

fn imports(document: &Document) -> impl Iterator<Item = &str> {
    let imports =
        document.root().descendants().filter(|node| matches!(node.name().local, "import" | "include" | "redefine"));
    imports.filter_map(|node| node.attribute("schemaLocation").or(node.attribute("location")))
}

fn assert_offline(path: &Path, seen: &mut HashSet<PathBuf>) {
    let Some(path) = path.canonicalize().ok().filter(|path| seen.insert(path.clone())) else { return };
    for location in imports(&parse(fs::read(&path).unwrap())) {
        let is_standard = location.starts_with("http://www.w3.org/") && location.ends_with("/xml.xsd");
        assert!(is_standard || !location.contains("//"), "{} imports {location}", path.display());
        assert_offline(&path.with_file_name(location), seen);
    }
}

async fn load(entry: &str) -> Contract {
    let path = folder().join(entry);
    let map = path.with_file_name("url-map.tsv");
    let source = if map.exists() {
        let (server, map) = (Server::start().await, table(&map));
        let origin = url::Url::parse(&map[0][0]).unwrap().origin().ascii_serialization();
        for row in &map {
            let text = fs::read_to_string(path.with_file_name(&row[1])).unwrap().replace(&origin, &server.origin);
            assert!(imports(&parse(text.clone())).all(|location| location.starts_with(&server.origin)));
            server.page(&row[0][origin.len()..], text);
        }
        map[0][0].replace(&origin, &server.origin)
    } else {
        assert_offline(&path, &mut HashSet::new());
        entry.to_owned()
    };
    Contract::load(&Source::parse(&source, &folder()).unwrap(), None).await.unwrap()
}

fn header_and_body(envelope: &Document) -> (Option<Node<'_>>, Node<'_>) {
    let child = |local| envelope.element().elements().find(|child| child.name().local == local);
    (child("Header"), child("Body").unwrap())
}

#[tokio::test]
async fn every_contract_loads_with_its_operations() {
    for row in rows("index.tsv") {
        let contract = load(&row[0]).await;
        // The index counts a name once for each port type that has it.
        let expected = match row[0].split('/').nth(1).unwrap() {
            "travelport" => "1",
            "xignite-asmx" => "20",
            "onvif-events" => "16",
            _ => &row[3],
        };
        assert_eq!(contract.operation_names().len().to_string(), expected, "{}", row[0]);
        assert!(!contract.operations().is_empty(), "{}", row[0]);
    }
}

#[tokio::test]
async fn every_operation_is_identified_on_its_port() {
    for row in rows("index.tsv") {
        let contract = load(&row[0]).await;
        for operation in contract.operations() {
            let actions: Vec<_> = [operation.action.as_str()].into_iter().filter(|own| !own.is_empty()).collect();
            let element = operation.input.body.first().map(QName::as_name);
            let request =
                Request { version: operation.version, element, actions: &actions, port: Some(operation.port) };
            assert!(contract.identify(&request) == Identity::Known(operation), "{}: {}", row[0], operation.name);
        }
    }
}

#[tokio::test]
async fn every_published_graph_is_complete_and_points_at_the_bus_alone() {
    for row in rows("index.tsv") {
        let contract = load(&row[0]).await;
        let (mut pending, mut seen) = (vec!["wsdl".to_owned()], HashSet::new());
        while let Some(query) = pending.pop() {
            let document = parse(contract.publish(&query, BUS, &|_| BUS.into()).expect(&row[0]));
            for location in imports(&document) {
                let query = location.strip_prefix(&format!("{BUS}?")).expect(location).to_owned();
                pending.extend(seen.insert(query.clone()).then_some(query));
            }
            let addresses = document.root().descendants().filter(|node| node.name().local == "address");
            assert!(addresses.filter_map(|node| node.attribute("location")).all(|own| own == BUS), "{}", row[0]);
        }
    }
}

#[tokio::test]
async fn verdicts_agree_with_libxml2() {
    for row in rows("messages/validity.tsv").iter().filter(|row| !row[2].starts_with("not checked")) {
        let contract = load(&row[1]).await;
        let envelope = parse(fs::read(folder().join(&row[0])).unwrap());
        let (_, body) = header_and_body(&envelope);
        let first = body.elements().next().map(|child| QName::from(child.name()));
        let mut shapes = contract.operations().iter().flat_map(|own| own.output.iter().chain([&own.input]));
        let shape = shapes.find(|shape| shape.body.first() == first.as_ref());
        let verdict = Validator::for_contract(&contract).unwrap().check(shape, None, body, &|_| None);
        let verdict = verdict
            .map_or_else(|own| format!("INVALID: Element '{}': {}", own.element, own.reason), |()| "valid".into());
        assert_eq!(verdict, row[2], "{}", row[0]);
    }
}

#[tokio::test]
async fn every_operation_has_a_sample_that_its_contract_accepts() {
    let mut refused = Vec::new();
    for row in rows("index.tsv") {
        let contract = load(&row[0]).await;
        let validator = Validator::for_contract(&contract).unwrap();
        // Replies have the richer types, so each is sampled as if it were a request.
        let replies = contract
            .operations()
            .iter()
            .filter_map(|own| Some(Operation { input: own.output.clone()?, ..own.clone() }));
        for operation in contract.operations().iter().cloned().chain(replies) {
            let envelope = parse(contract.sample(&operation).unwrap());
            let (header, body) = header_and_body(&envelope);
            let verdict = validator.check(Some(&operation.input), header, body, &|_| None);
            refused.extend(verdict.err().map(|invalid| format!("{} {}: {invalid}", row[0], operation.name)));
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}
