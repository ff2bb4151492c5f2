//! TLS to PostgreSQL.

use std::sync::LazyLock;

use openssl::pkey::PKey;
use openssl::symm::Cipher;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::harness::*;
use crate::postgres::{Server, fresh_database, psql};

/// `wsmb` is the tests' own user, `secret` has a password, and `holder` a certificate.
const ACCESS: &str = "host all wsmb 127.0.0.1/32 trust
hostssl all secret 127.0.0.1/32 scram-sha-256
hostssl all holder 127.0.0.1/32 cert
";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key.
    fn issue(&self, name: &str) -> (String, String) {
        let (mut params, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        params.distinguished_name.push(DnType::CommonName, name);
        (params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }

    /// Gives a server a certificate for `localhost`, and none for its address.
    fn secure(&self, server: &Server) {
        let (certificate, key) = self.issue("localhost");
        server.configure(&[
            ("server.crt", &certificate),
            ("server.key", &key),
            ("ca.crt", &self.0.pem()),
            ("pg_hba.conf", ACCESS),
            ("postgresql.auto.conf", "ssl = on\nssl_ca_file = 'ca.crt'\n"),
        ]);
    }
}

fn secured() -> (Server, Authority) {
    let (server, authority) = (Server::new(), Authority::new("ours"));
    psql(&server.fresh_database(), "CREATE USER secret SUPERUSER PASSWORD 'p@ss'; CREATE USER holder SUPERUSER");
    authority.secure(&server);
    (server, authority)
}

static SECURED: LazyLock<(Server, Authority)> = LazyLock::new(secured);

fn with_files() -> Folder {
    let (certificate, key) = SECURED.1.issue("holder");
    let locked = PKey::private_key_from_pem(key.as_bytes()).unwrap();
    let locked = locked.private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), b"open sesame").unwrap();
    let (stranger, other) = (Authority::new("theirs").issue("holder"), Authority::new("theirs"));
    Folder::new()
        .file("etc/ca.pem", SECURED.1.0.pem())
        .file("etc/windows ca.pem", format!("\u{feff}{}", SECURED.1.0.pem().replace('\n', "\r\n")))
        .file("etc/other.pem", other.0.pem())
        .file("etc/own.pem", certificate)
        .file("etc/own.key", key)
        .file("etc/locked.key", locked)
        .file("etc/stranger.pem", stranger.0 + &stranger.1)
}

/// The configuration is in a folder of its own, which the URL's paths are relative to.
fn configured(folder: &Folder, url: &str, to: &str) -> Folder {
    let service = format!("s: {{to: '{to}', reliability: {{queue: {{wait: 0s}}}}}}");
    folder.clone().file("etc/wsmb.yaml", format!("{{store: '{url}', admin: {{token: t}}, services: {{{service}}}}}"))
}

/// Passes a message through a bus, and tells whether all its connections are encrypted.
#[track_caller]
fn is_encrypted(folder: &Folder, database: &str, login: &str, parameters: &str) -> bool {
    let (backend, url) = (Backend::done(), format!("{}?{parameters}", database.replace("wsmb@127.0.0.1", login)));
    let bus = Bus::launch(configured(folder, &url, &backend.url()), &["run", "etc/wsmb.yaml"]);
    assert_eq!(number(&bus.outcome(&bus.accept(item(1)))), 1);
    let own = "datname = current_database() AND application_name LIKE 'wsmb%'";
    psql(database, &format!("SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE {own}"))
        == "t"
}

#[track_caller]
fn refusal(folder: &Folder, database: &str, login: &str, parameters: &str) -> String {
    let url = format!("{}?{parameters}", database.replace("wsmb@127.0.0.1", login));
    let run = ["run", "etc/wsmb.yaml", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];
    configured(folder, &url, "http://127.0.0.1:1/").run(&run).failure()
}

#[test]
fn each_mode_encrypts_with_a_server_that_meets_it() {
    let folder = with_files();
    for (login, parameters) in [
        ("wsmb@localhost", "sslmode=verify-full&sslrootcert=ca.pem"),
        ("wsmb@localhost", "sslrootcert=windows%20ca.pem"),
        ("wsmb@127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.pem"),
        ("wsmb@127.0.0.1", "sslmode=require"),
        ("wsmb@127.0.0.1", "sslmode=prefer"),
        ("secret:p%40ss@localhost", "sslrootcert=ca.pem&channel_binding=require"),
        ("holder@localhost", "sslrootcert=ca.pem&sslcert=own.pem&sslkey=own.key"),
        ("holder@localhost", "sslrootcert=ca.pem&sslcert=own.pem&sslkey=locked.key&sslpassword=open%20sesame"),
    ] {
        assert!(is_encrypted(&folder, &SECURED.0.fresh_database(), login, parameters), "{parameters}");
    }
    let system = folder.clone().env("SSL_CERT_FILE", folder.path("etc/ca.pem").display()).env("PGPASSWORD", "p@ss");
    assert!(is_encrypted(&system, &SECURED.0.fresh_database(), "secret@localhost", "sslmode=verify-full"));
}

#[test]
fn a_server_or_a_client_that_is_not_who_it_should_be_is_refused_with_the_cause() {
    let (folder, database) = (with_files(), SECURED.0.fresh_database());
    let folder = folder.clone().env("SSL_CERT_FILE", folder.path("etc/other.pem").display());
    for (login, parameters, cause) in [
        ("wsmb@127.0.0.1", "sslmode=verify-full&sslrootcert=ca.pem", "IP address mismatch"),
        ("wsmb@127.0.0.1", "sslrootcert=ca.pem", "IP address mismatch"),
        (
            "wsmb@localhost",
            "sslmode=verify-full&sslrootcert=other.pem",
            "the certificate of \"CN=localhost\" is refused",
        ),
        ("wsmb@localhost", "sslmode=verify-ca&sslrootcert=other.pem", "is refused"),
        ("wsmb@localhost", "sslmode=require&sslrootcert=other.pem", "is refused"),
        ("wsmb@localhost", "sslmode=verify-full", "name it or its authority in `sslrootcert`"),
        ("holder@localhost", "sslrootcert=ca.pem", "requires a valid client certificate"),
        ("holder@localhost", "sslrootcert=ca.pem&sslcert=stranger.pem", "the store in PostgreSQL cannot be used"),
        ("secret:p%40ss@localhost", "sslmode=disable", "no encryption"),
    ] {
        assert_has(refusal(&folder, &database, login, parameters), cause);
    }
    assert_eq!(psql(&database, "SELECT count(*) FROM pg_tables WHERE schemaname = 'wsmb'"), "0");
}

#[test]
fn a_server_without_tls_is_used_only_on_loopback_or_when_the_url_allows_it() {
    let (folder, database) = (with_files(), fresh_database());
    for parameters in ["sslmode=require", "sslmode=verify-full", "sslrootcert=ca.pem"] {
        assert_has(refusal(&folder, &database, "wsmb@localhost", parameters), "the server offers no TLS");
    }
    // The resolver reads this as 127.0.0.1, while to the bus it is a name like any other.
    assert_has(refusal(&folder, &database, "wsmb@127.1", ""), "the server offers no TLS, which is the default here");
    for (login, parameters) in
        [("wsmb@localhost", ""), ("wsmb@127.1", "sslmode=disable"), ("wsmb@127.1", "sslmode=prefer")]
    {
        assert!(!is_encrypted(&folder, &fresh_database(), login, parameters));
    }
}

#[test]
fn check_finds_the_mistakes_of_a_url_without_connecting() {
    let folder = with_files();
    let check = |parameters: &str| {
        let url = format!("postgres://wsmb:hunter2@db.invalid/wsmb?{parameters}");
        configured(&folder, &url, "http://127.0.0.1:1/").run(&["check", "etc/wsmb.yaml"])
    };
    for (parameters, cause) in [
        ("sslmode=verify_full", "`sslmode=verify_full` is unknown"),
        ("sslmode=", "`sslmode` once, and with a value"),
        ("sslmode=verify-full&sslmode=disable", "`sslmode` once"),
        ("sslmode=verify-ca", "would take any public certificate"),
        ("sslmode=prefer&sslrootcert=ca.pem", "permits plain text"),
        ("sslrootcert=absent.pem", "`sslrootcert`: etc/absent.pem cannot be read"),
        ("sslrootcert=own.key", "holds no certificate"),
        ("sslkey=own.key", "`sslkey` needs its certificate"),
        ("sslcert=own.pem", "holds no private key"),
        ("sslcert=other.pem&sslkey=own.key", "does not match"),
        ("sslcert=own.pem&sslkey=locked.key", "password"),
        ("sslcrl=revoked.pem", "sslcrl"),
        ("application_name=a?sslmode=verify-full", "`&` between them"),
        ("sslrootcert=ca.pem?password=hunter2", "`&` between them"),
    ] {
        let told = check(parameters).failure();
        [cause, "wsmb.yaml:1:"].into_iter().for_each(|part| assert_has(&told, part));
        assert_lacks(told, "hunter2");
    }
    for (parameters, warns) in [("sslmode=require", true), ("sslmode=prefer", true), ("", false)] {
        let Output { code, stdout, stderr } = check(parameters);
        assert_eq!((code, (stdout + &stderr).contains("certificate is not checked")), (Some(0), warns));
    }
}

#[test]
fn a_mistyped_url_is_not_taken_for_a_folder_that_each_node_would_have_to_itself() {
    for store in ["postgres:/wsmb@db/wsmb", "wsmb:hunter2@db/wsmb", "host=db user=wsmb password=hunter2", ""] {
        let told = configured(&Folder::new(), store, "http://127.0.0.1:1/").run(&["check", "etc/wsmb.yaml"]).failure();
        assert_has(&told, "expected a folder, or a postgres:// URL");
        assert_lacks(told, "hunter2");
    }
}

#[test]
fn a_new_authority_is_followed_without_a_restart_and_a_copy_uses_tls_too() {
    let ((server, old), backend) = (secured(), Backend::done());
    let folder = Folder::new().file("etc/ca.pem", old.0.pem());
    let database = server.fresh_database().replace("wsmb@127.0.0.1", "secret:p%40ss@localhost");
    let url = format!("{database}?sslrootcert=ca.pem");
    let mut bus = Bus::launch(configured(&folder, &url, &backend.url()), &["run", "etc/wsmb.yaml"]);
    assert!(bus.metric("wsmb_certificate_expiry_timestamp_seconds", &[("file", "etc/ca.pem")]) > 0.0);

    let new = Authority::new("renewed");
    new.secure(&server);
    assert_eq!(bus.send(item(1)).fault_code().as_deref(), Some("store-unavailable"));
    folder.write("etc/ca.pem", new.0.pem());
    eventually("a request is accepted", || bus.send(item(2)).status() == 202);
    backend.wait_for(1);
    assert!(bus.terminate().success());
    folder.run(&["store", "copy", &format!("{database}?sslrootcert=etc/ca.pem"), "new"]).success();
}
