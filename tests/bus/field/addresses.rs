//! Published contracts and WS-Addressing.

use crate::fixtures::*;
use crate::support::*;

/// Serves a contract as WCF does: a root that imports the rest by absolute URLs that differ only in their query.
fn wcf() -> Backend {
    Backend::start(|request| {
        let url = format!("http://{}/svc", request.header("Host").unwrap());
        let import =
            format!(r#"<xs:schema><xs:import namespace="urn:t" schemaLocation="{url}?xsd=xsd0"/></xs:schema>"#);
        Http::ok(match request.target() {
            "/svc?wsdl" => format!(
                r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" targetNamespace="urn:root">
<import namespace="urn:t" location="{url}?wsdl=wsdl0"/></definitions>"#
            ),
            "/svc?wsdl=wsdl0" => Wsdl::new(&import).port("P", "soap", &url).operation("Op", "op", "").text(),
            "/svc?xsd=xsd0" => schema(&format!(
                r#"<xs:include schemaLocation="{url}?xsd=xsd1"/><xs:redefine schemaLocation="types/more.xsd"/>"#
            )),
            "/svc?xsd=xsd1" => schema(&element("op", "")),
            "/types/more.xsd" => schema(&element("more", "")),
            _ => envelope("<done/>"),
        })
    })
}

fn locations(document: &str) -> Vec<String> {
    document.split("ocation=\"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
}

fn published_address(config: &str, request: Http) -> String {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, &format!("{config}\nservices: {{s: {{wsdl: orders.wsdl, to: BACKEND}}}}"));
    locations(&bus.send(request).expect_status(200).text()).remove(0).replace(&bus.address.to_string(), "BUS")
}

fn behind_terminator() -> Http {
    Http::get("/s?singleWsdl").with("X-Forwarded-Proto", "https").with("X-Forwarded-Host", "api.example")
}

#[test]
fn every_import_include_redefine_and_address_points_at_the_bus() {
    let backend = wcf();
    let bus = folder().bus(&backend, "services: {s: {wsdl: 'BACKEND/svc?wsdl'}}");
    let (mut pending, mut documents) = (vec!["/s?wsdl".to_owned()], 0);
    while let Some(target) = pending.pop() {
        documents += 1;
        for location in locations(&bus.get(&target).expect_status(200).text()) {
            let own = location.strip_prefix(&bus.url()).expect(&location);
            pending.extend((own != "/s").then(|| own.to_owned()));
        }
    }
    assert_eq!(documents, 5);
}

#[test]
fn documents_are_told_apart_by_their_whole_query() {
    let backend = wcf();
    let bus = folder().bus(&backend, "services: {s: {wsdl: 'BACKEND/svc?wsdl'}}");
    let fetched = backend.count();
    assert_has(bus.get("/s?WSDL").text(), "urn:root");
    assert_has(bus.get("/s?wsdl=wsdl0").text(), "<binding");
    assert_has(bus.get("/s?xsd=xsd1").text(), "name=\"op\"");
    for unknown in ["/s?wsdl=wsdl9", "/s?xsd=../../etc/passwd", "/s?xsd"] {
        bus.get(unknown).expect_fault(404, "not-found");
    }
    assert_eq!(backend.count(), fetched);
}

#[test]
fn public_url_overrules_all_that_a_request_says() {
    let config = "public_url: https://shop.example/soap/\ntrusted_proxies: 127.0.0.1";
    assert_eq!(published_address(config, behind_terminator()), "https://shop.example/soap/s");
}

#[test]
fn forwarding_headers_count_from_a_trusted_proxy() {
    let config = "trusted_proxies: [127.0.0.0/8]";
    assert_eq!(published_address(config, behind_terminator()), "https://api.example/s");
    let mounted = behind_terminator().with("X-Forwarded-Port", 8443).with("X-Forwarded-Prefix", "/soap");
    assert_eq!(published_address(config, mounted), "https://api.example:8443/soap/s");
    let standard = Http::get("/s?wsdl").with("Forwarded", "for=192.0.2.1;proto=https;host=\"rfc.example\"");
    assert_eq!(published_address(config, standard), "https://rfc.example/s");
}

#[test]
fn forwarding_headers_from_anyone_else_are_ignored() {
    assert_eq!(published_address("trusted_proxies: 10.0.0.0/8", behind_terminator()), "http://BUS/s");
}

#[test]
fn the_host_header_is_published_only_if_it_is_a_host() {
    let asked = |host| published_address("", Http::get("/s?wsdl").with("Host", host));
    assert_eq!(asked("bus.example:81"), "http://bus.example:81/s");
    assert_eq!(asked("a\"><script>"), "http://BUS/s");
    assert_eq!(asked("user@other.example/x"), "http://BUS/s");
}

#[test]
fn a_wsa_to_that_names_the_bus_is_pointed_at_the_destination() {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, "services: {s: {to: BACKEND/svc}}");
    let to = |address: String| envelope12_with(&wsa("To", &address), "<a/>");
    bus.post("/s", to(format!("{}/S", bus.url()))).expect_status(200);
    assert_bytes(backend.last().body, to(format!("{}/svc", backend.url())));
}

#[test]
fn a_wsa_to_that_is_signed_or_names_something_else_stays() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    let signed = wsa("To", &format!("{}/s", bus.url())).replacen(' ', " Id=\"to\" ", 1) + &signature("to");
    for header in [signed, wsa("To", "urn:logical:orders")] {
        bus.post("/s", envelope_with(&header, "<a/>")).expect_status(200);
        assert_bytes(backend.last().body, envelope_with(&header, "<a/>"));
    }
}
