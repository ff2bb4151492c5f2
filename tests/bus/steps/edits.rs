//! `set` and `remove`.

use crate::fixtures::*;
use crate::support::*;

#[track_caller]
fn assert_edit(steps: &str, before: &str, after: &str) {
    assert_bytes(through(steps, call(before)).body, envelope(after));
}

#[test]
fn set_gives_every_selected_element_attribute_and_text_its_escaped_value() {
    let set = |node: &str| format!("{{set: {{node: '{node}', text: '<&\"'}}}}");
    assert_edit(&set("//a"), "<r><a>x<b/></a> <a k='1' /></r>", "<r><a>&lt;&amp;\"</a> <a k='1' >&lt;&amp;\"</a></r>");
    assert_edit(&set("//@k"), "<a j='1' k = '2'/>", "<a j='1' k = '&lt;&amp;&quot;'/>");
    assert_edit(&set("//a/text()"), "<a>x<![CDATA[y]]>&#65;<b/></a>", "<a>&lt;&amp;\"<b/></a>");
    assert_edit(&set("//absent"), "<a/>", "<a/>");
}

#[test]
fn set_computes_a_value_from_the_message() {
    assert_edit(
        "{set: {node: //total, value: sum(//n)}}",
        "<a><n>1</n><n>2.5</n><total/></a>",
        "<a><n>1</n><n>2.5</n><total>3.5</total></a>",
    );
}

#[test]
fn set_on_what_has_no_text_of_its_own_fails() {
    stopped_by("{set: {node: //comment(), text: x}}", call("<!-- c -->")).expect_fault(500, "step-failed");
}

#[test]
fn a_variable_of_the_request_is_seen_by_later_steps_and_by_the_response() {
    let backend = Backend::ok();
    let steps = "request: [{set: {variable: n, value: //n * 2}}, {set: {header: X-N, value: $n + 1}}],
                 response: {set: {node: //done, value: $n}}";
    let reply = service(&backend, steps).send(call("<n>2</n>"));
    assert_eq!((backend.last().header("X-N"), reply.element("done")), (Some("5"), Some("4".into())));
}

#[test]
fn a_set_header_replaces_all_of_its_name() {
    let sent = through("{set: {header: X-Role, text: guest}}", call("").and("x-role", "admin").and("X-ROLE", "root"));
    assert_eq!(sent.head().to_lowercase().matches("x-role").count(), 1);
    assert_eq!(sent.header("X-Role"), Some("guest"));
}

#[test]
fn a_value_cannot_smuggle_in_a_second_header() {
    stopped_by("{set: {header: X-A, value: //a}}", call("<a>1&#13;&#10;X-Admin: yes</a>"))
        .expect_fault(500, "step-failed");
}

#[test]
fn a_set_action_goes_where_the_version_needs_it_and_into_addressing() {
    let step = "{set: {action: 'urn:new'}}";
    let old = through(step, post(envelope_with(&wsa("Action", "urn:old"), "")).with("SOAPAction", "\"urn:old\""));
    assert_eq!(old.header("SOAPAction"), Some("\"urn:new\""));
    assert_bytes(old.body, envelope_with(&wsa("Action", "urn:new"), ""));
    let new = through(step, post(envelope12("")).with("Content-Type", "application/soap+xml; action=\"urn:old\""));
    assert_eq!(new.header("Content-Type"), Some("application/soap+xml; action=\"urn:new\""));
}

#[test]
fn a_soap_header_is_added_in_place_of_any_of_its_name() {
    let block = "<key xmlns=\"urn:t\">1</key>";
    let step = format!("{{set: {{soap_header: '{block}'}}}}");
    let other = "<o:x xmlns:o='urn:o'/>";
    for (before, after) in [
        (envelope("<a/>"), envelope_with(block, "<a/>")),
        (envelope("<a/>").replace("<s:Body>", "<s:Header/><s:Body>"), envelope_with(block, "<a/>")),
        (
            envelope_with(&format!("{other}<t:key xmlns:t='urn:t'>0</t:key>"), ""),
            envelope_with(&format!("{other}{block}"), ""),
        ),
    ] {
        assert_bytes(through(&step, post(before)).body, after);
    }
}

#[test]
fn a_soap_header_keeps_its_meaning_in_an_envelope_with_a_default_namespace() {
    let request = post(format!("<Envelope xmlns='{SOAP11}'><Body/></Envelope>"));
    let sent = through("{set: {soap_header: '<t:key xmlns:t=\"urn:t\"><id/></t:key>'}}", request);
    assert_has(sent.text(), "<Header><t:key xmlns=\"\" xmlns:t=\"urn:t\"><id/></t:key></Header><Body/>");
}

#[test]
fn remove_takes_elements_attributes_texts_and_comments_and_nothing_else() {
    assert_edit("{remove: //b}", "<a> <b><b/></b> <c/><b/></a>", "<a>  <c/></a>");
    assert_edit("{remove: '//@j | //@k'}", "<a i='0' j='1'\nk='2'/>", "<a i='0'/>");
    assert_edit("{remove: {node: '//a/text() | //comment()'}}", "<a>x<b>y</b><!--z--></a>", "<a><b>y</b></a>");
}

#[test]
fn remove_takes_a_transport_header() {
    let sent =
        through("{remove: {header: authorization}}", call("").and("Authorization", "a").and("Authorization", "b"));
    assert_eq!(sent.header("Authorization"), None);
}

#[test]
fn an_attachment_goes_with_the_last_reference_to_it() {
    let (x, y) = (include("x"), include("y"));
    let before = package(&envelope(&format!("<a>{x}{y}</a><b>{y}</b>")), &[("x", b"1"), ("y", b"2"), ("z", b"3")]);
    let sent = through("{remove: //a}", post(before).with("Content-Type", MTOM));
    assert_bytes(sent.body, package(&envelope(&format!("<b>{y}</b>")), &[("y", b"2"), ("z", b"3")]));
}

#[test]
fn an_edit_that_leaves_no_envelope_fails() {
    stopped_by("{remove: //soap:Body}", call("<a/>")).expect_fault(500, "step-failed");
}

#[test]
fn an_edit_drops_the_digests_that_it_makes_stale() {
    let request = call("<a/>").with("Content-MD5", "eA==");
    assert_eq!(through("{remove: //absent}", request.clone()).header("Content-MD5"), Some("eA=="));
    assert_eq!(through("{remove: //a}", request).header("Content-MD5"), None);
}

#[test]
fn a_header_can_hold_letters_beyond_ascii() {
    let sent = through("{set: {header: X-Customer, value: //a}}", call("<a>Müller</a>"));
    assert_eq!(sent.header("X-Customer"), Some("Müller"));
    let converted = through("{soap_version: 1.2}", call("<a/>").with("SOAPAction", "\"urn:Prüfen\""));
    assert_has(converted.header("Content-Type").unwrap(), "action=\"urn:Prüfen\"");
}
