//! A correction sends no mask on, uncovers nothing, and stays the call that it was.

use crate::dead_letters::{refusing, retry, views};
use crate::harness::*;

/// A bus with the dead letter `A`.
fn with_letter(backend: &Backend, mask: &str, keys: &str, content: &str) -> Bus {
    let service = format!("{{to: BACKEND, history: 1h, {keys} reliability: {{ASYNC}}}}");
    let bus =
        observed(backend, &format!("{{namespaces: {{o: 'urn:o'}}, mask: \"{mask}\", services: {{s: {service}}}}}"));
    bus.accept(call(content).with("Idempotency-Key", "A"));
    bus.wait_until(1, "dead");
    bus
}

#[test]
fn a_mask_that_has_lost_a_star_is_refused_and_other_stars_are_sent() {
    let backend = refusing();
    let bus = with_letter(&backend, "//card", "", "<pay><card>41*11</card><note>a</note></pay>");
    let shown = bus.queue("show A --body");
    for edited in ["*******", "**** ****", "*", "****<!-- -->****"] {
        assert_has(retry(&bus, &shown.replace(MASK, edited)).expect_status(400).text(), "holds a mask");
    }
    assert_eq!(backend.count(), 1);
    retry(&bus, &shown.replace(MASK, "41*11").replace(">a<", ">2 * 3<")).expect_status(200);
    assert_has(backend.wait_for(2)[1].text(), "<card>41*11</card><note>2 * 3</note>");
}

#[test]
fn a_new_value_in_a_renamed_field_is_masked_as_the_old_one_was() {
    let backend = refusing();
    let bus =
        with_letter(&backend, "//card", "request: {xslt: rename.xsl},", &format!("<pay><card>{CARD}</card></pay>"));
    retry(&bus, &bus.queue("show A --body").replace(MASK, "5500000000000004")).expect_status(200);
    assert_eq!(backend.wait_for(2)[1].element("pan").unwrap(), "5500000000000004");
    bus.kept(3);
    assert_lacks(views(&bus) + &bus.queue("show A"), "5500000000000004");
}

#[test]
fn a_field_cannot_be_uncovered_by_moving_it_out_of_its_masks_reach() {
    let backend = refusing();
    let content = "<pay xmlns:o='urn:o'><o:ssn>hush-ssn</o:ssn><p><n>iban</n><v>hush-iban</v></p></pay>";
    let bus = with_letter(&backend, "//o:ssn | //p[n = 'iban']/v", "", content);
    let shown = bus.queue("show A --body");
    assert_has(retry(&bus, &shown.replace("o:ssn", "ssn")).expect_status(400).text(), "holds a mask");
    retry(&bus, &shown.replace(">iban<", ">other<")).expect_status(200);
    assert_has(backend.wait_for(2)[1].text(), "<n>other</n><v>hush-iban</v>");
    bus.kept(3);
    assert_lacks(views(&bus), "hush");
}

#[test]
fn a_correction_of_the_operation_or_the_soap_version_is_refused() {
    let backend = refusing();
    let bus = with_letter(&backend, "//card", "", "<pay><n>1</n></pay>");
    let shown = bus.queue("show A --body");
    let soap12 = shown.replace("http://schemas.xmlsoap.org/soap/envelope/", "http://www.w3.org/2003/05/soap-envelope");
    for (body, words) in [(shown.replace("pay>", "refund>"), "from pay to refund"), (soap12, "the SOAP version")] {
        assert_has(retry(&bus, &body).expect_status(400).text(), words);
    }
    assert_eq!((backend.count(), bus.depth("dead")), (1, 1));
}
