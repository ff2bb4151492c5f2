//! What the JSON of a message looks like.

use crate::*;

/// The JSON text that a caller gets for a reply with this content.
#[track_caller]
fn reply_for(content: &str) -> String {
    let backend = Backend::answering(Http::ok(values(content)));
    facade(&backend, "").send(json_call("Values", "{}")).expect_status(200).text()
}

/// What a back end that validates gets for this JSON, and what the caller gets back from its echo.
#[track_caller]
fn echoed(operation: &str, body: impl ToString) -> (String, String) {
    let backend = Backend::echo();
    let reply = facade(&backend, "request: validate").send(json_call(operation, body)).expect_status(200);
    (backend.last().text(), reply.text())
}

#[test]
fn a_repeating_element_that_occurs_once_is_an_array() {
    assert_eq!(reply_for("<tag>a</tag>"), r#"{"tag":["a"]}"#);
}

#[test]
fn text_is_read_however_the_xml_writes_it() {
    let tags =
        "<tag>a&amp;b</tag><tag>a<!-- b -->c</tag><tag><![CDATA[</]]></tag><tag>a\r\nb</tag><tag/><tag >\"</tag>";
    assert_eq!(reply_for(tags), r#"{"tag":["a&b","ac","</","a\nb","","\""]}"#);
}

#[test]
fn a_string_of_digits_stays_a_string() {
    assert_eq!(
        reply_for("<code>007</code><count> +007 </count><zip>00123</zip>"),
        r#"{"code":"007","count":7,"zip":"00123"}"#
    );
}

#[test]
fn longs_and_decimals_lose_no_digit() {
    let (sent, back) = echoed("Values", r#"{"serial":9223372036854775807,"amount":0.12345678901234567890}"#);
    assert_has(sent, "<serial>9223372036854775807</serial><amount>0.12345678901234567890</amount>");
    assert_eq!(back, r#"{"serial":"9223372036854775807","amount":"0.12345678901234567890"}"#);
    let (sent, back) = echoed("Values", r#"{"count":5.0e1,"serial":"-9007199254740991","amount":1250e-3}"#);
    assert_has(sent, "<count>50</count><serial>-9007199254740991</serial><amount>1.250</amount>");
    assert_eq!(back, r#"{"count":50,"serial":-9007199254740991,"amount":1.250}"#);
}

#[test]
fn absent_empty_and_nil_stay_apart() {
    for (body, markup) in
        [("{}", "values></"), (r#"{"code":""}"#, "<code></code>"), (r#"{"code":null}"#, "nil=\"true\"")]
    {
        let (sent, back) = echoed("Values", body);
        assert_has(sent, markup);
        assert_eq!(back, body);
    }
}

#[test]
fn a_reply_in_latin_1_keeps_its_letters_and_an_undecodable_one_is_an_error() {
    let reply = |charset| Http::ok("").with("Content-Type", format!("text/xml; charset={charset}"));
    let backend = Backend::answering(reply("iso-8859-1").with_body(latin1(&values("<code>Müller</code>"))));
    let bus = facade(&backend, "");
    assert_eq!(bus.send(json_call("Values", "{}")).json(), json!({"code": "Müller"}));
    backend.answer(reply("utf-8").with_body(latin1(&values("<code>Müller</code>"))));
    assert_eq!(problem(bus.send(json_call("Values", "{}")), 502, "bad-reply")["sent"], "yes");
}

#[test]
fn keys_may_come_in_any_order() {
    let one = echoed("Values", r#"{"@id":1,"@unit":"kg","code":"a","{urn:u}code":2,"flag":true}"#);
    assert_eq!(one, echoed("Values", r#"{"flag":true,"{urn:u}code":2,"@unit":"kg","code":"a","@id":1}"#));
}

#[test]
fn attributes_lists_names_binary_content_and_headers_cross() {
    let body = json!({
        "@id": 1, "@{urn:example}trace": "<\"\n", "code": "</code>&\r", "file": "AAEC", "kind": "{urn:x}y", "sizes": [1, 2],
        "price": {"@currency": "EUR", "$value": 9.5}, "anything": {"$type": "int", "$value": 3}, "$headers": {"Tenant": "acme"},
    });
    let (sent, back) = echoed("Values", &body);
    assert_has(&sent, ":Tenant>acme</");
    assert_has(&sent, "<sizes>1 2</sizes><price currency=\"EUR\">9.5</price>");
    assert_eq!(back.parse::<Value>().unwrap(), body);
}

#[test]
fn choices_recursion_derived_types_and_interleaving_cross() {
    let owner = json!({"$type": "Person", "name": "Ann", "age": 40});
    let body = json!({
        "iban": "X", "bic": "Y", "party": [{"$type": "Firm", "name": "Acme", "owner": owner}],
        "key": ["a", "b"], "value": ["1", "2"],
        "inner": {"card": "Z", "debit": [1, 3], "credit": [2], "$order": ["card", "debit", "credit", "debit"]},
    });
    let (sent, back) = echoed("Shapes", &body);
    assert_has(&sent, "<key>a</key><value>1</value><key>b</key><value>2</value>");
    assert_has(&sent, "<debit>1</debit><credit>2</credit><debit>3</debit>");
    assert_eq!(back.parse::<Value>().unwrap(), body);
}

#[test]
fn the_parts_of_an_rpc_operation_are_keys() {
    let body = r#"{"a":1,"b":{"@currency":"EUR","$value":2}}"#;
    let (sent, back) = echoed("Add", body);
    assert_has(sent, ":Add><a>1</a><b ");
    assert_eq!(back, body);
}

#[test]
fn nothing_is_lost_of_a_reply_that_breaks_the_contract() {
    let reply: Value = reply_for("<count>many</count><code>a</code><code>b</code><new>c</new>").parse().unwrap();
    assert_eq!((&reply["count"], &reply["code"]), (&json!("many"), &json!("a")));
    assert_has(reply["$any"][0].as_str().unwrap(), ">b</code>");
    assert_has(reply["$any"][1].as_str().unwrap(), ">c</new>");
}

#[test]
fn attachments_become_base64() {
    let parts = package(&values(&format!("<file>{}</file>", include("a"))), &[("a", b"abc"), ("b", b"xyz")]);
    let backend = Backend::answering(Http::ok(parts).with("Content-Type", MTOM));
    let reply = facade(&backend, "").send(json_call("Values", "{}")).json();
    assert_eq!(reply, json!({"file": "YWJj", "$attachments": {"b": "eHl6"}}));
}

#[test]
fn a_request_may_be_saved_in_any_usual_way() {
    let (backend, text) = (Backend::echo(), "\u{FEFF}\r\n{\r\n\t\"co\\u0064e\" : \"é\"\r\n}\r\n");
    let bus = facade(&backend, "");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let request = || json_call("Values", "");
    for request in [
        request().with_body(text),
        request().with_body(utf16),
        request().with("Content-Encoding", "gzip").with_body(gzip(text)),
        request().with("Content-Type", "application/json; charset=iso-8859-1").with_body(latin1(&text[3..])),
    ] {
        assert_eq!(bus.send(request).json(), json!({"code": "é"}));
    }
}

#[test]
fn a_type_that_the_contract_lacks_keeps_its_name() {
    assert_eq!(
        reply_for("<price xsi:type='t:Voucher' currency='EUR'>5</price>"),
        r#"{"price":{"$type":"{urn:t}Voucher","@currency":"EUR","$value":5}}"#
    );
}

#[test]
fn a_reference_to_a_missing_attachment_is_not_taken_for_its_content() {
    let root = values("<file><Include xmlns='http://www.w3.org/2004/08/xop/include' href='cid:gone'/></file>");
    let body = format!("--b\r\nContent-Type: application/xop+xml; type=\"text/xml\"\r\n\r\n{root}\r\n--b--\r\n");
    let media = "multipart/related; type=\"application/xop+xml\"; start-info=\"text/xml\"; boundary=b";
    let backend = Backend::answering(Http::reply(200).with("Content-Type", media).with_body(body));
    let problem = problem(facade(&backend, "").send(json_call("Values", "{}")), 502, "bad-reply");
    assert_has(problem["detail"].as_str().unwrap(), "an attachment that it lacks");
}
