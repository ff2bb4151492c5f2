//! A WSDL, and the documents `1`, `2` and so on that it can import, each after a form feed.
#![no_main]

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use wsmb_fuzz::{catch_stack_overflows, read_back};
use wsmb_soap::Payload;
use wsmb_soap::wsdl::{Contract, Identity, Operation, Request, Validator};
use wsmb_xml::{Document, QName};

const BUS: &str = "http://bus.invalid/service";

/// It has no driver for sockets.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().build().unwrap());

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    wsmb_fuzz::mutate(include_str!("../dictionaries/wsdl.dict"), data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(init: catch_stack_overflows(), |input: &[u8]| {
    let texts = String::from_utf8_lossy(input).split('\u{C}').map(str::to_owned).collect();
    let Ok(contract) = RUNTIME.block_on(Contract::of_texts(texts)) else { return };
    publishing_gives_xml(&contract);
    let validator = Validator::for_contract(&contract).ok();
    for operation in contract.operations().iter().take(4) {
        is_found_again(&contract, operation);
        let Ok(sample) = contract.sample(operation) else { continue };
        let sample = read_back(Payload::new(operation.version, sample));
        // A schema can demand what no value meets, so either verdict may be right.
        for (validator, shape) in validator.iter().flat_map(|own| [(own, Some(&operation.input)), (own, None)]) {
            let _ = validator.check(shape, sample.header(), sample.body(), &|_| None);
        }
    }
});

fn publishing_gives_xml(contract: &Contract) {
    let brokers = ["amqp://broker.invalid/?a&b".into()];
    let publish = |query| contract.publish_with(query, BUS, &|_| BUS.into(), &brokers);
    let entry = publish("wsdl").expect("a contract has an entry");
    for text in ["xsd=1", "wsdl=1", "xsd=2"].into_iter().filter_map(publish).chain([entry]) {
        Document::read_file(&text.clone().into(), Some("utf-8")).unwrap_or_else(|error| panic!("{error}: {text}"));
    }
}

fn is_found_again(contract: &Contract, operation: &Operation) {
    contract.needs_own_path(operation.port);
    let element = operation.input.body.first().map(QName::as_name);
    let actions = Some(operation.action.as_str()).filter(|action| !action.is_empty());
    let (version, port) = (operation.version, Some(operation.port));
    match contract.identify(&Request { version, element, actions: actions.as_slice(), port }) {
        _ if operation.input.incomplete => {}
        Identity::Known(found) => assert_eq!(found.name, operation.name),
        Identity::Ambiguous(found) => assert!(found.iter().any(|own| own.name == operation.name)),
        other => panic!("{other:?} for {operation:?}"),
    }
}
