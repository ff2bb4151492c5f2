//! Services that run only on the nodes with their label, as the stages of one pipeline.

mod configuration;
mod doors;
mod outcomes;
mod stages;

use crate::harness::*;
use crate::postgres::fresh_database;

/// Three stages. In each, `KEYS_x` stands for further keys, and `SIGNED` for steps that add the name of their node.
const STAGES: &str = "
  s: {place: a, SIGNED, to: 'service:b', KEYS_A}
  b: {place: b, SIGNED, to: 'service:c', from: [], KEYS_B}
  c: {place: c, SIGNED, to: {url: BACKEND, STEADY}, from: [], KEYS_C}";

/// One configuration and one database, for any number of nodes.
struct Cluster(String);

impl Cluster {
    /// `services` are the lines under that key.
    fn new(backend: &Backend, services: &str) -> Self {
        let services = services.replace("SIGNED", "request: {xslt: sign.xsl}, response: {xslt: sign.xsl}");
        Self(expand(backend, &format!("store: '{}'\nservices:{services}", fresh_database())))
    }

    fn of_stages(backend: &Backend, [a, b, c]: [&str; 3]) -> Self {
        Self::new(backend, &STAGES.replace("KEYS_A", a).replace("KEYS_B", b).replace("KEYS_C", c))
    }

    fn database(&self) -> &str {
        self.0.split('\'').nth(1).unwrap()
    }

    /// A node whose name is its labels.
    fn node(&self, labels: &str) -> Bus {
        Bus::launch(signing(labels).file("wsmb.yaml", &self.0), &["run", "--node", labels, "--label", labels])
    }

    fn nodes<const N: usize>(&self, labels: [&str; N]) -> [Bus; N] {
        labels.map(|labels| self.node(labels))
    }
}

/// Its stylesheet adds `<by>NAME</by>` to the first element in the Body, if that is no fault.
fn signing(name: &str) -> Folder {
    let copy = format!("<xsl:copy><xsl:copy-of select='node()'/><by>{name}</by></xsl:copy>");
    folder().file("sign.xsl", stylesheet(&format!("<xsl:template match='op|done'>{copy}</xsl:template>")))
}

fn signers(message: &Http) -> Vec<String> {
    texts(&message.text(), "by")
}

fn asynchronous(request: Http) -> Http {
    request.with("Prefer", "respond-async")
}

impl Bus {
    /// Waits until so many messages of a service are in a state, before one of its destinations.
    #[track_caller]
    fn wait_at(&self, service: &str, destination: &str, count: usize, state: &str) {
        let labels = [("service", service), ("destination", destination), ("state", state)];
        eventually(&format!("{labels:?} has {count}"), || self.metric("wsmb_queue_messages", &labels) == count as f64);
    }
}
