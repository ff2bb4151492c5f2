//! The broker that most tests share, and each test's own corner of it.

mod letter;
mod peer;
#[path = "../../support/relay.rs"]
mod relay;

use std::sync::LazyLock;

pub use lapin::types::AMQPValue;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub use self::letter::{Letter, text};
pub use self::peer::Peer;
pub use self::relay::Relay;
pub use crate::rabbitmq::{PASSWORD, Server};
pub use crate::reliable::*;

/// The largest message that the shared broker takes.
pub const BROKER_LIMIT: usize = 4 << 20;

pub struct Shared {
    pub server: Server,
    /// Its certificate names 127.0.0.1. It checks a client's certificate if there is one.
    pub tls_port: u16,
    pub authority: Authority,
}

pub static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let (authority, tls_port) = (Authority::new(), crate::rabbitmq::free_port());
    let server = Server::new(|folder| {
        let (certificate, key) = authority.issue("127.0.0.1");
        let files =
            [("cacertfile", authority.pem()), ("certfile", certificate), ("keyfile", key)].map(|(name, pem)| {
                let file = folder.join(name).with_extension("pem");
                std::fs::write(&file, pem).unwrap();
                format!("ssl_options.{name} = {}\n", file.display())
            });
        format!(
            "max_message_size = {BROKER_LIMIT}\nlisteners.ssl.1 = 127.0.0.1:{tls_port}\n\
             ssl_options.verify = verify_peer\nssl_options.fail_if_no_peer_cert = false\n{}",
            files.concat()
        )
    });
    Shared { server, tls_port, authority }
});

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key, in PEM.
    pub fn issue(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap();
        (certificate.pem(), key.serialize_pem())
    }
}

/// A client of the shared broker.
pub fn mq() -> Peer {
    Peer::connect(&url(SHARED.server.port))
}

impl Relay {
    /// Before the shared broker.
    pub fn new() -> Self {
        Self::before(&url(SHARED.server.port))
    }
}

pub fn url(port: u16) -> String {
    format!("amqp://wsmb:{PASSWORD}@127.0.0.1:{port}/%2f")
}

impl Peer {
    /// In a configuration, `MQ` is `broker`, and `~` starts the name of one of this client's queues. `FROM_QUEUE` is
    /// a path and the queue `in`, and `TO_QUEUE` is the queue `out`. The words of [`expand`] hold too.
    pub fn expand(&self, broker: &str, backend: &Backend, config: &str) -> String {
        let config = config.replace("FROM_QUEUE", "[/s, 'MQ?queue=~in']").replace("TO_QUEUE", "'MQ?queue=~out'");
        expand(backend, &config.replace("MQ?", &format!("{broker}?")).replace('~', &self.name("")))
    }

    #[track_caller]
    pub fn start_at(&self, broker: &str, backend: &Backend, config: &str) -> Bus {
        folder().start(self.expand(broker, backend, config))
    }

    #[track_caller]
    pub fn start(&self, backend: &Backend, config: &str) -> Bus {
        self.start_at(&self.url, backend, config)
    }

    /// Runs a service that takes from the queue `in`, sends to the back end, and has these further keys.
    #[track_caller]
    pub fn consuming(&self, backend: &Backend, keys: &str) -> Bus {
        self.consuming_at(&self.url, backend, keys)
    }

    #[track_caller]
    pub fn consuming_at(&self, broker: &str, backend: &Backend, keys: &str) -> Bus {
        let config = format!("services: {{s: {{from: FROM_QUEUE, to: {{url: BACKEND, STEADY}}, {keys}}}}}");
        self.start_at(broker, backend, &config).when_consuming()
    }

    /// Runs a service at `/s` whose destination is the queue `out` and has these further keys.
    #[track_caller]
    pub fn publishing(&self, keys: &str) -> Bus {
        self.start(&Backend::down(), &format!("services: {{s: {{to: {{url: TO_QUEUE, {keys}}}}}}}"))
    }

    /// Runs a service that takes from the queue `in` and sends to the queue `out`.
    #[track_caller]
    pub fn moving(&self, keys: &str) -> Bus {
        let config = format!("services: {{s: {{from: FROM_QUEUE, to: TO_QUEUE, {keys}}}}}");
        self.start(&Backend::down(), &config).when_consuming()
    }
}

impl Bus {
    #[track_caller]
    pub fn when_consuming(self) -> Self {
        self.wait_until_consuming(true);
        self
    }

    #[track_caller]
    pub fn wait_until_consuming(&self, is_consuming: bool) {
        let what = if is_consuming { "the bus consumes" } else { "the bus stops consuming" };
        eventually(what, || (self.metric("wsmb_broker_consuming", &[]) > 0.0) == is_consuming);
    }

    /// Waits until just so many deliveries have met this result.
    #[track_caller]
    pub fn settled(&self, count: usize, result: &str) {
        let settled = || self.metric("wsmb_broker_deliveries_total", &[("result", result)]) as usize;
        assert!(poll(|| (settled() == count).then_some(())).is_some(), "{} are {result}, not {count}", settled());
    }
}

pub fn sorted(mut numbers: Vec<u32>) -> Vec<u32> {
    numbers.sort_unstable();
    numbers
}
