//! Addresses and certificates.

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use openssl::pkey::PKey;
use openssl::ssl::{SslConnector, SslMethod, SslStream};
use openssl::x509::X509;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::harness::*;

/// Runs `config` on the addresses that it names itself.
fn listening(folder: Folder, backend: &Backend, config: &str) -> Bus {
    Bus::launch_as_written(folder.file("wsmb.yaml", expand(backend, config)), &["run"])
}

fn at(listen: &str, admin: &str) -> String {
    format!("listen: [{listen}]\nadmin: {{listen: '{admin}'}}\n{}", sending_to(""))
}

const ANY: &str = "127.0.0.1:0";

fn identity(authority: &Authority) -> String {
    let (certificate, key) = authority.issue("127.0.0.1");
    key + &certificate
}

fn connect(address: SocketAddr, trusted: &Authority, own: Option<&str>) -> io::Result<SslStream<TcpStream>> {
    let mut client = SslConnector::builder(SslMethod::tls_client())?;
    client.cert_store_mut().add_cert(X509::from_pem(trusted.pem().as_bytes())?)?;
    if let Some(pem) = own {
        client.set_certificate(&*X509::from_pem(pem.as_bytes())?)?;
        client.set_private_key(&*PKey::private_key_from_pem(pem.as_bytes())?)?;
    }
    let socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    client.build().connect("127.0.0.1", socket).map_err(io::Error::other)
}

fn is_served(stream: &mut SslStream<TcpStream>) -> bool {
    stream.write_all(&item(1).with("Host", "bus").bytes()).is_ok()
        && Http::read(&mut BufReader::new(stream)).is_ok_and(|reply| reply.status() == 200)
}

fn word_after(line: &str, marker: &str) -> SocketAddr {
    line.rsplit_once(marker).unwrap().1.split([' ', '"']).next().unwrap().parse().unwrap()
}

#[test]
fn listeners_come_and_go_and_one_that_stays_keeps_its_connections() {
    let backend = Backend::ok();
    let mut bus = listening(folder(), &backend, &at(&format!("'{ANY}'"), ANY));
    let mut client = bus.client();
    client.send(item(1)).expect_status(200);
    bus.change(&backend, &at(&format!("'{ANY}', '127.0.0.2:0'"), "127.0.0.2:0"));
    let moved = bus.log_line("listens elsewhere");
    bus.admin = word_after(&moved, "admin=");
    client.send(item(2)).expect_status(200);
    let mut second = Client::connect(word_after(&moved, "http://"));
    second.send(item(3)).expect_status(200);

    bus.change(&backend, &at("'127.0.0.2:0'", "127.0.0.2:0"));
    client.read_to_close();
    second.send(item(4)).expect_status(200);
}

#[test]
fn an_address_that_is_taken_refuses_the_reload() {
    let (backend, taken) = (Backend::ok(), TcpListener::bind(ANY).unwrap());
    let (bus, taken) = (listening(folder(), &backend, &at(&format!("'{ANY}'"), ANY)), taken.local_addr().unwrap());
    let report = bus.refuse(&backend, &at(&format!("'{taken}'"), ANY));
    assert_has(report["errors"][0].as_str().unwrap(), &format!("cannot listen on {taken}"));
    bus.send(item(1)).expect_status(200);
}

#[test]
fn new_connections_get_the_renewed_certificate_and_open_ones_go_on() {
    let (backend, old, new) = (Backend::ok(), Authority::new(), Authority::new());
    let config = at(&format!("{{address: '{ANY}', tls: {{key: bus.pem}}}}"), ANY);
    let bus = listening(folder().file("bus.pem", identity(&old)), &backend, &config);
    let mut open = connect(bus.address, &old, None).unwrap();
    bus.folder.write("bus.pem", "half written");
    bus.refuse(&backend, &config);
    assert!(is_served(&mut connect(bus.address, &old, None).unwrap()));

    bus.folder.write("bus.pem", identity(&new));
    bus.reload();
    assert!(is_served(&mut open) && is_served(&mut connect(bus.address, &new, None).unwrap()));
    bus.wait_until_drained();
    assert_eq!(bus.metrics().matches("wsmb_certificate_expiry_timestamp_seconds{").count(), 1);
}

#[test]
fn a_caller_whose_authority_is_dropped_cannot_stay_by_keeping_its_connection() {
    let (backend, ours, theirs) = (Backend::ok(), Authority::new(), Authority::new());
    let tls = "key: bus.pem, client_ca: ca.pem, require_client_certificate: true";
    let files = folder().file("bus.pem", identity(&ours)).file("ca.pem", theirs.pem());
    let bus = listening(files, &backend, &at(&format!("{{address: '{ANY}', tls: {{{tls}}}}}"), ANY));
    let mut open = connect(bus.address, &ours, Some(&identity(&theirs))).unwrap();
    bus.reload();
    assert!(is_served(&mut open));
    bus.folder.write("ca.pem", ours.pem());
    bus.reload();
    eventually("it is closed", || !is_served(&mut open));
    assert!(is_served(&mut connect(bus.address, &ours, Some(&identity(&ours))).unwrap()));
}

#[test]
fn a_destination_is_reached_with_the_renewed_trust_and_a_connection_of_ntlm_outlasts_a_reload() {
    let authority = Authority::new();
    let pem = identity(&authority);
    let (chain, key) = (CertificateDer::from_pem_slice(pem.as_bytes()), PrivateKeyDer::from_pem_slice(pem.as_bytes()));
    let tls =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![chain.unwrap()], key.unwrap());
    let backend = Backend::start_tls(tls.unwrap(), done);
    let files = folder().file("ca.pem", Authority::new().pem());
    let bus = files.bus(&backend, "services: {s: {to: {url: BACKEND, tls: {ca: ca.pem}}}}");
    bus.send(item(1)).expect_fault(503, "destination-unreachable");
    bus.folder.write("ca.pem", authority.pem());
    bus.reload();
    let mut client = bus.client();
    client.send(item(1).with("Authorization", "NTLM alice")).expect_status(200);
    bus.reload();
    client.send(item(2)).expect_status(200);
    let [first, second] = backend.requests().try_into().unwrap();
    assert_eq!(first.connection, second.connection);
}

#[test]
fn a_flag_cannot_leave_out_a_listener_that_has_tls() {
    let config = at(&format!("'{ANY}', {{address: '{ANY}', tls: {{key: bus.pem}}}}"), ANY);
    let pem = <[_; 2]>::from(Authority::new().issue("bus")).concat();
    let folder = folder().file("bus.pem", pem).file("wsmb.yaml", expand(&Backend::ok(), &config));
    assert_has(folder.run(&["run", "--listen", ANY]).failure(), "would drop the TLS listener");
}
