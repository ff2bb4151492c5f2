use std::collections::HashSet;

use wsmb_soap::{Envelope, Version, gather};

use crate::{envelope, payload, read, with_body};

/// With one attachment, `a`.
fn package(root_head: &str, body: &str, attachment: &str) -> Envelope {
    let root = envelope(Version::V11, "", body);
    let bytes = format!("--b\r\n{root_head}\r\n{root}\r\n--b\r\nContent-ID: <a>\r\n\r\n{attachment}\r\n--b--\r\n");
    read(payload("multipart/related; boundary=b", bytes))
}

fn attachments(envelope: &Envelope) -> Vec<String> {
    envelope.attachment_contents().map(|(_, content)| String::from_utf8(content.into()).unwrap()).collect()
}

#[test]
fn a_value_that_holds_the_boundary_stays_in_the_envelope() {
    let value = "\n--b\nContent-ID: a\n\nforged";
    let after = with_body(&package("", "", "real"), value);
    assert_eq!(after.body().text(), value);
    assert_eq!(attachments(&after), ["real"]);
}

#[test]
fn an_indented_first_header_does_not_become_part_of_a_new_one() {
    let after = with_body(&package(" X: y\r\nContent-Type: text/xml; charset=iso-8859-1\r\n", "", "real"), "é");
    assert_eq!(after.body().text(), "é");
}

#[test]
fn gathering_a_gathered_reply_keeps_all_ids_apart() {
    let reply = |content: &str| package("", &format!("<f>cid:a</f><r href='#v'/><v id='v'>{content}</v>"), content);
    let two = read(gather(&[&reply("one"), &reply("two")]).1);
    let three = read(gather(&[&two, &reply("three")]).1);
    let named = three.attachment_references().map(|(_, id)| three.attachment_as_base64(&format!("cid:{id}")).unwrap());
    assert_eq!(named.collect::<Vec<_>>(), ["b25l", "dHdv", "dGhyZWU="]);
    let values = |name| three.body().elements().filter_map(|child| child.attribute(name)).collect::<Vec<_>>();
    assert_eq!(values("id").into_iter().collect::<HashSet<_>>().len(), 3);
    assert_eq!(values("href"), values("id").iter().map(|id| format!("#{id}")).collect::<Vec<_>>());
}

#[test]
fn a_gathered_attachment_never_becomes_the_envelope() {
    let bytes = format!("--b\r\n\r\n{}\r\n--b--", envelope(Version::V11, "", "<first/>"));
    let first = read(payload("multipart/related; boundary=b; start=a", bytes));
    let both = read(gather(&[&first, &package("", "<second/>", "data")]).1);
    assert_eq!(both.body().elements().count(), 2);
    assert_eq!(attachments(&both), ["data"]);
}
