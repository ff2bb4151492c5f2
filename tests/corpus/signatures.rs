//! Messages that other stacks signed.

use std::fs;

use crate::support::*;
use crate::{corpus, rows};

#[test]
fn a_real_signature_allows_changes_beside_it_and_none_under_it() {
    let backend = Backend::ok();
    let bus = Bus::start(format!(
        "services:
  beside: {{to: '{0}', request: {{set: {{soap_header: '<key xmlns=\"urn:t\"/>'}}}}}}
  under: {{to: '{0}', request: {{set: {{node: /*/soap:Body/*, text: changed}}}}}}",
        backend.url()
    ));
    let signed = rows("messages/ws-security/signatures.tsv");
    for row in &signed {
        let message = fs::read_to_string(corpus().join(&row[0])).unwrap();
        bus.post("/beside", &message).expect_status(200);
        assert_bytes(backend.last().text().replace("<key xmlns=\"urn:t\"/>", ""), &message);
        assert_eq!(bus.post("/under", &message).fault_code().unwrap(), "signature-would-break", "{}", row[0]);
    }
    assert_eq!((signed.len(), backend.count()), (7, 7));
}
