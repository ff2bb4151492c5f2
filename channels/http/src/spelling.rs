//! The spelling of header names.
//!
//! Some back ends take `SOAPAction` and refuse `Soapaction`. hyper carries the spelling of received headers in an
//! extension that nothing else can read or make, so a head is passed through hyper, in memory, to do either.

use std::convert::Infallible;
use std::io::Cursor;
use std::sync::{LazyLock, Mutex};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Extensions, HeaderMap, Request, Response};
use http_body_util::Empty;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use wsmb_pipeline::headers::title_case;
use wsmb_pipeline::{Fields, Message, Spelling};

/// Makes `extensions` spell the headers that the bus added, as well as those that it received.
pub(crate) fn settle(Fields { headers, extensions, .. }: &mut Fields) {
    let Some(Spelling(added)) = extensions.remove() else { return };
    if added.iter().all(|name| *name == title_case(name)) {
        return;
    }
    let mut head = "GET / HTTP/1.1\r\n".to_owned();
    let received = if extensions.is_empty() {
        headers.iter().map(|(name, _)| title_case(name.as_str())).collect()
    } else {
        spelled(headers, extensions)
    };
    for name in received {
        head += added.iter().rfind(|own| own.eq_ignore_ascii_case(&name)).unwrap_or(&name);
        head += ":\r\n";
    }
    let (received, _) = exchange(&(head + "\r\n"), Response::default());
    extensions.extend(received);
}

/// The extensions of a request that the bus has made, in which only `SOAPAction` is spelled in an unusual way.
pub(crate) fn for_soap_action() -> Extensions {
    static SPELLED: LazyLock<Extensions> =
        LazyLock::new(|| exchange("GET / HTTP/1.1\r\nSOAPAction:\r\n\r\n", Response::default()).0);
    SPELLED.clone()
}

/// The names of a message's headers that would not be written as they are without its extensions.
pub fn unusual_spellings(message: &Message) -> Vec<String> {
    let mut names = spelled(&message.headers, &message.extensions);
    names.extend(message.extensions.get::<Spelling>().into_iter().flat_map(|added| added.0.clone()));
    names.retain(|name| *name != title_case(name));
    names
}

/// The name of each header as hyper would write it.
fn spelled(headers: &HeaderMap, extensions: &Extensions) -> Vec<String> {
    let mut reply = Response::default();
    (*reply.headers_mut(), *reply.extensions_mut()) = (headers.clone(), extensions.clone());
    let (_, written) = exchange("GET / HTTP/1.1\r\n\r\n", reply);
    let written = String::from_utf8_lossy(&written);
    let names = written.lines().skip(1).filter_map(|line| Some(line.split_once(':')?.0));
    names.filter(|name| headers.contains_key(*name)).map(str::to_owned).collect()
}

/// Has hyper read `head` and write `reply`. Gives the extensions of what it read, and the bytes that it wrote.
fn exchange(head: &str, reply: Response<Empty<Bytes>>) -> (Extensions, Vec<u8>) {
    let (received, mut written) = (Mutex::new(Extensions::new()), Vec::new());
    let service = service_fn(|request: Request<_>| {
        *wsmb_pipeline::lock(&received) = request.into_parts().0.extensions;
        std::future::ready(Ok::<_, Infallible>(reply.clone()))
    });
    let io = TokioIo::new(tokio::io::join(Cursor::new(head), &mut written));
    let mut server = http1::Builder::new();
    server
        .preserve_header_case(true)
        .title_case_headers(true)
        .half_close(true)
        .auto_date_header(false)
        .max_headers(256);
    server.serve_connection(io, service).now_or_never();
    (received.into_inner().expect("nothing panics while it is held"), written)
}
