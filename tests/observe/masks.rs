//! No credential and no masked field shows, whatever becomes of it on its way.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::harness::*;

const MASKED: &str = "mask: [//card, //pin/@code, //holder]";

/// All that the tap and the history give for one request, and what the data folder then holds.
#[track_caller]
pub fn seen(backend: &Backend, keys: &str, request: Http) -> String {
    let bus = observed(backend, &format!("{MASKED}\nservices: {{s: {{to: BACKEND, history: 1h, {keys}}}}}"));
    let tap = bus.tap(&[]);
    bus.send(request);
    let (tapped, kept) = (tap.next(), bus.kept(1).remove(0));
    assert_eq!(tapped["stops"], kept["stops"]);
    assert_lacks(bus.stored().replace(|c: char| !c.is_ascii_graphic(), ""), CARD);
    assert_lacks(bus.log(), CARD);
    tapped.to_string()
}

#[track_caller]
pub fn assert_hides(text: &str, secrets: &[&str]) {
    assert_has(text, MASK);
    secrets.iter().for_each(|secret| assert_lacks(text, secret));
}

#[test]
fn credentials_are_masked_wherever_they_stand_and_where_a_fault_quotes_them() {
    let header = "<Security><UsernameToken><Username>alice</Username><Password>hush-token</Password></UsernameToken>\
                  </Security><ReplyTo>http://bob:hush-user@h/p?a=hush-reply</ReplyTo>";
    let body = "<op pwd='hush-attribute'><password><v>hush-nested</v></password><sessionId>hush-session</sessionId>\
                <xml><![CDATA[<login><password>hush-inner</password></login>]]></xml></op>";
    let basic = BASE64_STANDARD.encode("alice:hush-basic");
    let request = Http::post("/s?api_key=hush-query&x=hush-value", envelope_with(header, body))
        .with("Authorization", format!("Basic {basic}"))
        .with("Cookie", "lang=en; id=hush-cookie")
        .with("X-Api-Key", "hush-key")
        .with("Referer", "https://carol:hush-referer@h/?t=hush-page");
    let reason = format!("refused hush-token, hush-basic, {basic}, hush-cookie, hush-key and hush-query for alice");
    let reply =
        fault("Client", &reason).with("Set-Cookie", "id=hush-set").with("Location", "http://h/?ticket=hush-ticket");
    let shown = seen(&Backend::answering(reply), "", request);
    assert_hides(&shown, &["hush", &basic]);
    assert_has(&shown, "<Username>alice</Username>");
    assert_has(&shown, "for alice");
}

#[test]
fn the_buses_own_credentials_are_masked_where_a_fault_quotes_them() {
    let backend = Backend::answering(fault("Client", "wrong password hush-own"));
    for to in [
        "{url: BACKEND, credentials: {basic: {username: bus, password: hush-own}}}".to_owned(),
        "{url: BACKEND, credentials: {username_token: {username: bus, password: hush-own}}}".to_owned(),
        format!("'http://bus:hush-own@{}'", backend.address),
    ] {
        let bus = observed(&backend, &format!("services: {{s: {{to: {to}}}}}"));
        let tap = bus.tap(&[]);
        bus.send(item(1));
        assert_hides(&tap.next().to_string(), &["hush"]);
    }
}

#[test]
fn a_mask_covers_texts_attributes_and_all_below_an_element_however_they_are_written() {
    let body = "<pay><card>4111<![CDATA[2222]]>&#51;3334444</card><pin code='9876' kind='plain'/>\
                <holder born='1970-01-02'><name>Ada Byron</name><!-- Lovelace --></holder>\
                <!-- <card>5500000000000004</card> --><amount>198765</amount></pay>";
    let shown = seen(&Backend::echo(), "", call(body));
    assert_hides(&shown, &["4111", "3334444", "'9876", "1970", "Ada", "Lovelace", "5500"]);
    for kept in ["kind='plain'", "<amount>198765</amount>", "<name>********</name>"] {
        assert_has(&shown, kept);
    }
}

#[test]
fn a_field_stays_masked_when_it_is_renamed_copied_to_a_header_or_quoted() {
    let backend = Backend::answering(fault("Client", &format!("card {CARD} is blocked")));
    let steps = "request: [{set: {header: X-Ref, value: \"concat('r-', //card)\"}}, {xslt: rename.xsl}]";
    let shown = seen(&backend, steps, payment(1));
    assert_hides(&shown, &[CARD]);
    for masked in ["<pan>********</pan>", "r-********", "card ******** is blocked"] {
        assert_has(&shown, masked);
    }
    assert_eq!(
        (backend.last().element("pan").unwrap(), backend.last().header("X-Ref").unwrap().len()),
        (CARD.into(), 18)
    );
}

#[test]
fn a_value_is_masked_before_the_step_that_gives_it_the_masked_name() {
    let backend = Backend::ok();
    let bus = observed(&backend, "{mask: //pan, services: {s: {request: {xslt: rename.xsl}, to: BACKEND}}}");
    let tap = bus.tap(&[]);
    bus.send(payment(1));
    assert_hides(&tap.next().to_string(), &[CARD]);
}

#[test]
fn the_reason_of_a_validation_failure_quotes_no_masked_value_whole_or_cut_short() {
    let config = "{namespaces: {o: 'urn:shop:orders'}, mask: //o:price, services: {s: {wsdl: orders.wsdl, request: validate, to: BACKEND}}}";
    let backend = Backend::ok();
    let bus = observed(&backend, config);
    let tap = bus.tap(&[]);
    for price in ["hush".to_owned(), "hush &amp;\n hush".to_owned(), "hush".repeat(500)] {
        assert_has(bus.send(call(&order(&[&price]))).text(), "hush");
        let shown = tap.next().to_string();
        assert_hides(&shown, &["hush"]);
        assert_has(shown, "is not valid");
    }
}

#[test]
fn what_cannot_be_read_is_withheld_with_all_that_may_quote_it() {
    let broken = envelope(&format!("<pay><card>&x{CARD};</card></pay>"));
    let shown = seen(&Backend::ok(), "", post(broken));
    assert_lacks(&shown, CARD);
    assert_has(&shown, "cannot be masked");
    assert_has(&shown, "not well-formed XML at line 1");

    let cut_short = Http::ok(&envelope(&format!("<card>{CARD}</card>"))[..115]);
    assert_has(cut_short.text(), CARD);
    assert_lacks(seen(&Backend::answering(cut_short), "", item(1)), CARD);
}

#[test]
fn an_error_page_is_shown_without_what_it_quotes() {
    let page = Http::reply(500).with("Content-Type", "text/html").with_body(format!("<html>no card {CARD}</html>"));
    assert_has(seen(&Backend::answering(page), "", payment(1)), "<html>no card ********</html>");
}

#[test]
fn other_encodings_compression_and_attachments_hide_nothing_from_a_mask() {
    let text = payment(1).text();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_file = package(&text.replace("<n>1</n>", &include("scan")), &[("scan", CARD.as_bytes())]);
    for request in [
        post(utf16).with("Content-Type", "text/xml; charset=utf-16"),
        post(gzip(&text)).with("Content-Encoding", "gzip"),
        post(with_file).with("Content-Type", MTOM),
    ] {
        let shown = seen(&Backend::ok(), "", request);
        assert_hides(&shown, &[CARD, &BASE64_STANDARD.encode(CARD)]);
        assert_has(shown, "<card>********</card>");
    }
}

#[test]
fn a_body_that_is_too_large_to_show_still_has_its_values_masked_in_the_fault() {
    let backend = Backend::answering(fault("Client", &format!("card {CARD} is blocked")));
    let request = call(&format!("<pay><card>{CARD}</card>{}</pay>", "x".repeat(2 << 20)));
    assert_has(seen(&backend, "", request), "card ******** is blocked");
}

#[test]
fn thousands_of_renamed_values_are_followed_and_beyond_that_bodies_are_withheld() {
    let backend = Backend::answering(fault("Client", "no c-00000007-c"));
    let bus = observed(&backend, &format!("{MASKED}\nservices: {{s: {{request: {{xslt: rename.xsl}}, to: BACKEND}}}}"));
    let tap = bus.tap(&[]);
    for (count, sign) in [(3000, "no ********"), (100_000, "too many masked values")] {
        let cards: String = (0..count).map(|number| format!("<card>c-{number:08}-c</card>")).collect();
        bus.send(call(&format!("<pay>{cards}</pay>")));
        let shown = tap.next().to_string();
        assert!(shown.contains(sign) && !shown.contains("c-000"), "{count}");
    }
}

#[test]
fn values_that_overlap_everywhere_are_given_up_on_and_not_shown() {
    let cards: String = (6..60).map(|length| format!("<card>{}</card>", "a".repeat(length))).collect();
    let body = format!("<pay>{cards}<x>{}</x><y>{}</y></pay>", "a".repeat(50_000), "passw:".repeat(50_000));
    assert_lacks(seen(&Backend::ok(), "", call(&body)), "aaaaaa");
}

#[test]
fn a_value_that_an_outer_service_renamed_stays_masked_in_the_inner_one() {
    let services = "services: {s: {request: {xslt: rename.xsl}, to: 'service:inner'}, inner: {from: [], to: BACKEND}}";
    let backend = Backend::ok();
    let bus = observed(&backend, &format!("{MASKED}\n{services}"));
    let tap = bus.tap(&[("service", "inner")]);
    bus.send(payment(1));
    assert_has(body_at(&tap.next(), "arrival"), "<pan>********</pan>");
}

#[test]
fn a_filter_cannot_be_used_to_guess_a_masked_value() {
    let backend = Backend::ok();
    let bus = observed(&backend, &format!("{MASKED}\nservices: {{s: {{to: BACKEND, history: 1h}}}}"));
    let guesses = ["starts-with(//card, '4')", "string-length(//card) = 16", "contains(header('Authorization'), 'h')"];
    let taps = guesses.map(|guess| bus.tap(&[("when", &format!("{guess} or //n = 2"))]));
    bus.send(payment(1).with("Authorization", "Bearer hush"));
    bus.send(item(2).with("Idempotency-Key", "last"));
    taps.iter().for_each(|tap| assert_eq!(tap.next()["id"], "last"));
    bus.kept(2);
    for search in guesses.map(|guess| ("when", guess)).into_iter().chain([("text", "41112222"), ("text", "hush")]) {
        assert_eq!(bus.history(&[search]).len(), 0, "{search:?}");
    }
    assert_eq!(bus.history(&[("when", "//card")]).len(), 1);
}

#[test]
fn a_mask_that_selects_nothing_of_a_message_is_refused() {
    for (mask, words) in [("string(//card)", "must select elements or attributes"), ("//x:card", "the prefix `x`")] {
        let config = format!("services: {{s: {{to: 'http://127.0.0.1:1'}}}}\nmask: [\"{mask}\"]");
        let error = Folder::new().file("wsmb.yaml", config).run(&["check"]).failure();
        assert_has(&error, words);
        assert_has(&error, "wsmb.yaml:2");
    }
}

#[test]
fn the_consoles_other_calls_show_no_masked_value() {
    let backend = Backend::start(|request| match request.element("card") {
        Some(card) => fault("Client", &format!("card {card} is blocked")),
        None => Http::ok(envelope(&format!("<done><card>{CARD}</card></done>"))),
    });
    let config = "namespaces: {o: 'urn:shop:orders'}\nmask: [//card, //o:price]
services: {s: {to: BACKEND, response: {xslt: rename.xsl}}, o: {wsdl: orders.wsdl, request: validate, to: BACKEND}}";
    let bus = observed(&backend, config);
    let send = |service: &str, request: Http| {
        let draft = serde_json::json!({ "body": request.text() }).to_string();
        bus.ask_api(Http::post(&format!("/api/send?service={service}"), draft)).expect_status(200).text()
    };
    assert_has(send("s", item(1)), "<pan>********</pan>");
    assert_has(send("s", payment(2)), "card ******** is blocked");
    assert_hides(&send("o", call(&order(&[&format!("x{CARD}")]))), &[CARD]);
    let views = ["activity", "activity/nodes", "validation", "topology"];
    let shown = views.map(|view| bus.ask_api(Http::get(&format!("/api/{view}"))).expect_status(200).text()).concat();
    assert_has(&shown, "price");
    assert_lacks(shown, CARD);
}
