//! Captured messages cross a service without steps byte for byte, unless they are no SOAP messages.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;
use crate::{corpus, reading};

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// Sends the bytes as a request, and has the back end answer with them.
fn assert_crossing(bus: &Bus, backend: &Backend, name: &Path, media: &str, bytes: &[u8], is_soap: bool) {
    let (name, before) = (name.display(), backend.count());
    backend.answer(Http::ok(bytes).with("Content-Type", media));
    let mut reply = bus.send(Http::post("/s", bytes).with("Content-Type", media));
    if is_soap {
        assert_eq!(backend.count(), before + 1, "{name} was refused: {reply:?}");
        assert!(backend.last().body == bytes && backend.last().header("Content-Type") == Some(media), "{name}");
    } else {
        assert!(reply.fault_code().is_some() && backend.count() == before, "{name} was let through");
        // A reply is relayed whatever it holds.
        reply = bus.post("/s", envelope(""));
    }
    assert!(reply.body == bytes && reply.header("Content-Type") == Some(media), "{name}: {reply:?}");
}

#[test]
fn every_envelope_crosses_unchanged_and_only_what_is_none_is_refused() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    let files = ["messages", "esbperformance"].into_iter().flat_map(|folder| files_below(&corpus().join(folder)));
    let mut verdicts = Vec::new();
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "xml")) {
        let bytes = fs::read(&path).unwrap();
        let media = if String::from_utf8_lossy(&bytes).contains(SOAP12) { "application/soap+xml" } else { "text/xml" };
        verdicts.push(reading::is_envelope(&bytes));
        assert_crossing(&bus, &backend, &path, media, &bytes, reading::is_envelope(&bytes));
    }
    let envelopes = verdicts.iter().filter(|is_envelope| **is_envelope).count();
    assert!(envelopes > 150 && envelopes < verdicts.len(), "{envelopes} of {}", verdicts.len());
}

#[test]
fn every_mime_capture_crosses_unchanged() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    let mut packages = 0;
    for path in files_below(&corpus().join("messages/mime")) {
        let capture = fs::read(&path).unwrap();
        let head = capture.starts_with(b"POST ").then(|| String::from_utf8_lossy(&capture));
        let bytes = if head.is_some() { reading::after_headers(&capture) } else { &capture };
        let (boundary, root) = reading::open_package(bytes);
        let captured = head.as_ref().and_then(|head| head.lines().find_map(|line| line.strip_prefix("Content-Type: ")));
        let media = captured.map_or(format!("multipart/related; boundary=\"{boundary}\""), String::from);
        let is_soap = root.is_some_and(reading::is_envelope);
        assert_crossing(&bus, &backend, &path, &media, bytes, is_soap);
        packages += usize::from(is_soap);
    }
    assert!(packages >= 10, "{packages}");
}
