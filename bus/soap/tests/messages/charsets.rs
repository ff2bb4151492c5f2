use wsmb_soap::{Class, Version};

use crate::{envelope, payload, read, with_body};

#[test]
fn a_fault_is_seen_however_its_text_is_spelt() {
    let fault = envelope(Version::V11, "", "<s:Fault/>");
    let declared = format!("<?xml version='1.0'?>{fault}");
    let utf16: Vec<u8> = declared.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_cdata = envelope(Version::V11, "<h><![CDATA[*]><open>]]></h>", "<s:Fault/>");
    let (start, end) = with_cdata.split_once('*').unwrap();
    for payload in [
        payload("text/xml", fault.replace("envelope/", "envelope&#47;")),
        payload("text/xml; charset=", utf16),
        // One of this character's two bytes is that of `<`.
        payload("text/xml; charset=iso-2022-jp", envelope(Version::V11, "<h>\x1b$B<B\x1b(B</h>", "<s:Fault/>")),
        // The second of these two bytes is that of `]`, and does not help to end the section.
        payload("text/xml; charset=shift_jis", [start.as_bytes(), b"\x83\x5D", end.as_bytes()].concat()),
    ] {
        assert_eq!(Class::of(&payload, 1), Class::Fault, "{payload:?}");
        assert!(read(payload).fault().is_some());
    }
}

#[test]
fn an_edit_keeps_characters_that_their_charset_would_write_as_others() {
    let before = read(payload("text/xml; charset=iso-2022-jp", envelope(Version::V11, "\x1b(I1\x1b(B", "")));
    assert_eq!(with_body(&before, "new").header().unwrap().text(), "ｱ");
}

#[test]
fn labels_that_agreed_on_ascii_still_agree_once_an_edit_adds_more() {
    let text = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{}", envelope(Version::V11, "", ""));
    for content_type in ["text/xml; charset=utf-8", "text/xml; charset=utf-8; charset=us-ascii"] {
        let before = read(payload(content_type, &text));
        let after = with_body(&before, "é");
        assert_eq!((before.ambiguity(), after.ambiguity()), (None, None));
        assert_eq!(after.body().text(), "é");
    }
}

#[test]
fn a_quote_that_is_never_closed_does_not_swallow_a_new_parameter() {
    let before = read(payload("application/soap+xml; note=\"open", envelope(Version::V12, "", "")));
    assert_eq!(read(before.relabelled("urn:new")).action_parameters(), ["urn:new"]);
}
