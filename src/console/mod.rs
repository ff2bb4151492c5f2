//! The console's files, and the headers that keep other sites out of it. All that it shows comes from `/api/`.

mod links;

use http::{HeaderName, HeaderValue, StatusCode};
use wsmb_http::{Reply, text_reply};

pub use links::Links;

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "index.html" "icon.svg" "base.css" "parts.css" "drawings.css"
    "main.js" "api.js" "dom.js" "format.js" "widgets.js" "chart.js" "message.js" "passage.js" "layout.js" "shell.js"
    "pages/overview.js" "pages/attention.js" "pages/operation.js" "pages/map.js" "pages/validation.js"
    "plan.js" "pages/procedures.js"
    "pages/queues.js" "pages/stored.js" "pages/letter.js" "pages/triggers.js" "pages/registry.js" "pages/offers.js"
    "pages/send.js" "pages/tap.js" "pages/history.js" "pages/reload.js" "pages/detours.js"
    "pages/nodes.js"
};

/// Scripts come from the bus alone, and Trusted Types leave them no way to turn a text into markup.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

pub fn file(path: &str) -> Option<Reply> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix("/console/")? };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(text_reply(StatusCode::OK, media, *text))
}

/// For every reply of the admin port.
pub fn guard(mut reply: Reply) -> Reply {
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    reply.headers_mut().extend(headers);
    reply
}
