use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use wsmb_soap::wsdl::Source;

use crate::server::Server;
use crate::support::*;

#[tokio::test]
async fn imports_are_followed_relative_to_their_document_and_through_cycles() {
    let contract = load_files(&[
        ("main.wsdl", &definitions("<import location='parts/rest.wsdl'/>")),
        (
            "parts/rest.wsdl",
            &including("..\\types\\my order.xsd").replace("<types>", "<import location='../main.wsdl'/><types>"),
        ),
        ("types/my order.xsd", &schema("urn:t", "<xs:include schemaLocation='more.xsd'/>")),
        (
            "types/more.xsd",
            &order_schema().replace("<xs:element", "<xs:include schemaLocation='my%20order.xsd'/><xs:element"),
        ),
    ])
    .await
    .unwrap();
    assert_eq!(contract.warnings(), [""; 0]);
    assert_eq!(Judge::of(&contract).order("1"), "valid");
}

#[tokio::test]
async fn references_count_from_where_a_redirect_ends() {
    let server = Server::start().await;
    server.reply("/old?wsdl", "302 Found\r\nLocation: /new/main.wsdl", "");
    server.page("/new/main.wsdl", including("order.xsd"));
    server.page("/new/order.xsd", order_schema());
    assert_eq!(load_url(&format!("{}/old?wsdl", server.origin)).await.unwrap().warnings(), [""; 0]);
}

#[tokio::test]
async fn a_gzipped_contract_is_read_and_rewritten() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(with_types(&order_schema()).as_bytes()).unwrap();
    let server = Server::start().await;
    server.reply("/", "200 OK\r\nContent-Encoding: gzip", encoder.finish().unwrap());
    let contract = load_url(&server.origin).await.unwrap();
    assert_has(contract.publish("wsdl", "", &|_| "http://bus/".into()).unwrap(), "location='http://bus/'");
}

#[tokio::test]
async fn any_charset_is_read_and_published_as_utf8() {
    let text = |label| format!("<?xml version='1.0' encoding='{label}'?><!--é-->{}", including("order.xsd"));
    let latin1 = |text: String| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let utf16: Vec<_> = format!("\u{FEFF}{}", text("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let server = Server::start().await;
    server.page("/order.xsd", format!("\u{FEFF}{}", order_schema()));
    for (parameter, bytes) in [
        ("", latin1(text("ISO-8859-1"))),
        ("; charset=\"iso-8859-1\"", latin1(text("UTF-8"))),
        ("; charset=utf-8", latin1(text("ISO-8859-1"))),
        ("", utf16),
    ] {
        server.reply("/", &format!("200 OK\r\nContent-Type: text/xml{parameter}"), bytes);
        let contract = load_url(&server.origin).await.unwrap();
        assert_eq!(contract.warnings(), [""; 0]);
        assert_has(contract.publish("wsdl", "", &|_| String::new()).unwrap(), "encoding='UTF-8'?><!--é-->");
    }
}

#[tokio::test]
async fn credentials_go_to_their_own_origin_only() {
    let (own, other) = (Server::start().await, Server::start().await);
    let includes =
        format!("<xs:include schemaLocation='{}/a'/><xs:include schemaLocation='{}/b'/>", own.origin, other.origin);
    own.page("/", with_schema(&includes));
    own.reply("/a", &format!("302 Found\r\nLocation: {}/b", other.origin), "");
    other.page("/b", order_schema());
    load_url(&own.origin.replace("//", "//ann:p%40ss@")).await.unwrap();
    let authorised =
        |server: &Server| server.requests().iter().map(|head| head.contains("Basic YW5uOnBAc3M=")).collect::<Vec<_>>();
    assert_eq!((authorised(&own), authorised(&other)), (vec![true; 2], vec![false; 2]));
}

#[test]
fn a_password_is_never_shown() {
    let good = source("http://ann:secret@legacy.test/?wsdl");
    let bad = ["http://ann:secret@legacy.test:port/", "ftp://ann:secret@legacy.test/"];
    let bad = bad.map(|url| Source::parse(url, Path::new(".")).unwrap_err());
    let shown = format!("{good} {good:?} {} {bad:?}", bad[0]);
    assert!(shown.contains("legacy.test") && !shown.contains("secret"), "{shown}");
}

#[tokio::test]
async fn each_failure_says_what_it_is() {
    let server = Server::start().await;
    for (head, body, wanted) in [
        ("200 OK", "<!DOCTYPE html><html><br></html>", "an HTML page"),
        ("200 OK", "<html/>", "an HTML page"),
        ("200 OK", "<description xmlns='http://www.w3.org/ns/wsdl'/>", "WSDL 2.0"),
        ("200 OK", &order_schema(), "an XML Schema, not a WSDL"),
        ("200 OK", "<definitions>\n\n<a></definitions>", ", line 3: not well-formed"),
        ("200 OK", "", "empty"),
        ("200 OK", &definitions("<import location='gone.wsdl'/>"), "gone.wsdl: the server answered 404"),
        ("401 Unauthorized", "", "401 Unauthorized; give credentials"),
        ("401 Unauthorized\r\nWWW-Authenticate: NTLM", "", "does not offer Basic"),
        ("302 Found\r\nLocation: /", "", "redirects"),
    ] {
        server.reply("/", head, body);
        let error = load_url(&server.origin).await.unwrap_err();
        assert_has(&error, &server.origin);
        assert_has(error, wanted);
    }
}

#[tokio::test]
async fn a_refused_connection_says_so() {
    let bound_but_deaf = tokio::net::TcpSocket::new_v4().unwrap();
    bound_but_deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let error = load_url(&format!("http://{}/", bound_but_deaf.local_addr().unwrap())).await.unwrap_err();
    assert_has(error, "connection refused");
}

#[tokio::test]
async fn an_untrusted_certificate_says_so() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into());
    let mut connection = rustls::ServerConnection::new(Arc::new(config.unwrap())).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || connection.complete_io(&mut listener.accept().unwrap().0));
    assert_has(load_url(&url).await.unwrap_err(), "certificate is not trusted");
}

#[tokio::test]
async fn a_remote_document_cannot_import_a_local_file() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("order.xsd", &order_schema())]);
    let server = Server::start().await;
    server.page("/", including(&format!("file://{}/order.xsd", folder.path().display())));
    let contract = load_url(&server.origin).await.unwrap();
    assert_has(&contract.warnings()[0], "may not refer to a local file");
    assert!(wsmb_soap::wsdl::Validator::for_contract(&contract).is_err());
}

#[tokio::test]
async fn too_many_imports_are_refused_before_they_are_fetched() {
    let server = Server::start().await;
    server
        .page("/", with_schema(&(0..2_001).map(|n| format!("<xs:include schemaLocation='{n}'/>")).collect::<String>()));
    assert_has(load_url(&server.origin).await.unwrap_err(), "exceed 2000 documents");
    assert!(server.requests().len() < 100);
}

#[tokio::test]
async fn a_missing_or_broken_schema_is_a_warning_that_names_both_documents() {
    let wsdl = with_schema("\n<xs:include schemaLocation='gone.xsd'/>\n<xs:include schemaLocation='bad.xsd'/>");
    let contract = load_files(&[("main.wsdl", &wsdl), ("bad.xsd", "<a>\n</b>")]).await.unwrap();
    assert_eq!(contract.operation_names(), ["Place"]);
    assert_has(&contract.warnings()[0], "main.wsdl, line 2: cannot load");
    assert_has(&contract.warnings()[1], "bad.xsd, line 2: not well-formed");
}
