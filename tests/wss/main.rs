//! The steps `verify`, `sign`, `encrypt` and `decrypt` in the real binary, with xmlsec1 as the other side.

mod attachments;
mod decrypting;
mod destinations;
mod key_files;
mod manual;
mod partner;
mod pki;
mod refusals;
mod replies;
mod signing;
#[path = "../bus/support/mod.rs"]
mod support;
mod verifying;
mod xmlsec;

use pki::{BUS, PARTNER};
use support::*;

const ORDER: &str = "<order xmlns=\"urn:shop\"><amount>1000</amount></order>";

/// Holds the keys and certificates of the bus and of its partner.
fn folder() -> Folder {
    BUS.save(PARTNER.save(Folder::new(), "partner"), "bus")
}

/// A bus with one service, at `/s`, and a back end that must see only what the service accepts.
struct Guarded {
    bus: Bus,
    backend: Backend,
}

impl Guarded {
    /// `keys` are those of the service, in YAML's flow style.
    #[track_caller]
    fn start(folder: Folder, keys: &str) -> Self {
        let backend = Backend::echo();
        Self { bus: folder.start(format!("services: {{s: {{to: '{}', {keys}}}}}", backend.url())), backend }
    }

    /// `options` follow `trust: partner.crt`.
    #[track_caller]
    fn verifying(options: &str) -> Self {
        Self::start(folder(), &format!("on_receive: {{verify: {{trust: partner.crt, {options}}}}}"))
    }

    /// Gives what reached the back end.
    #[track_caller]
    fn accepts(&self, message: impl AsRef<[u8]>) -> String {
        self.bus.post("/s", message).expect_status(200);
        self.backend.last().text()
    }

    /// Gives the fault.
    #[track_caller]
    fn refuses(&self, message: impl AsRef<[u8]>, code: &str) -> String {
        self.refuses_request(Http::post("/s", message), code)
    }

    #[track_caller]
    fn refuses_request(&self, request: Http, code: &str) -> String {
        let before = self.backend.count();
        let fault = self.bus.send(request).expect_fault(500, code);
        assert_eq!(self.backend.count(), before, "the back end was called");
        fault.text()
    }
}

/// The first element that is written with this tag, whole.
#[track_caller]
fn element<'x>(xml: &'x str, tag: &str) -> &'x str {
    let start = [">", " "].iter().filter_map(|after| xml.find(&format!("<{tag}{after}"))).min();
    let rest = &xml[start.unwrap_or_else(|| panic!("no {tag} in {xml}"))..];
    &rest[..rest.find(&format!("</{tag}>")).unwrap() + tag.len() + 3]
}

/// What stands between that element's tags.
#[track_caller]
fn content<'x>(xml: &'x str, tag: &str) -> &'x str {
    let whole = element(xml, tag);
    &whole[whole.find('>').unwrap() + 1..whole.rfind('<').unwrap()]
}

/// Like `replacen`, but `old` must be there.
#[track_caller]
fn swap(text: &str, old: &str, new: &str) -> String {
    assert_has(text, old);
    text.replacen(old, new, 1)
}

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["replay"], &[]);
}
