//! The secrets that are written out in a file, which a diff must not show.

use wsmb_pipeline::mask::MASK;

use super::source::{self, Form};
use crate::yaml::SECRET_KEYS;

/// Those of the admin port, and of headers in cases.
const MORE_KEYS: [&str; 4] = ["token", "authorization", "x-api-key", "cookie"];

/// It keeps the number of lines.
pub(super) fn masked(text: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    let Some(root) = source::parse(text) else { return text.to_owned() };
    root.walk("", &mut |key, node| {
        let Form::Scalar(value) = &node.form else { return };
        let (written, key) = (&text[node.span.clone()], key.to_ascii_lowercase());
        let is_secret = SECRET_KEYS.contains(&&*key) || MORE_KEYS.contains(&&*key);
        result += &text[done..node.span.start];
        result += &if is_secret && !is_reference(value) { hidden(written) } else { in_url(written) };
        done = node.span.end;
    });
    result + &text[done..]
}

/// Whether it is a `${...}` without a default.
fn is_reference(text: &str) -> bool {
    text.strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
        .is_some_and(|own| !own.contains(":-") && !own.contains('}'))
}

fn hidden(text: &str) -> String {
    text.split('\n').map(|_| MASK).collect::<Vec<_>>().join("\n")
}

/// Hides the password of a URL, and the values in its query. That of a broker only names a queue.
fn in_url(text: &str) -> String {
    let hide = |secret: &str| if is_reference(secret) { secret.to_owned() } else { hidden(secret) };
    let quoteless = text.trim_end_matches(['"', '\'']);
    let (url, query) = quoteless.split_once('?').map_or((quoteless, None), |(url, query)| (url, Some(query)));
    let login = url.split_once("://").and_then(|(scheme, rest)| {
        let (login, host) = rest.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        Some(format!("{scheme}://{user}:{}@{host}", hide(password)))
    });
    let query = query.map(|query| {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some(("queue" | "exchange", _)) | None => pair.to_owned(),
            Some(("key", _)) if query.contains("exchange=") => pair.to_owned(),
            Some(_) if !url.contains("://") && !url.contains("${") => pair.to_owned(),
            Some((name, value)) => format!("{name}={}", hide(value)),
        });
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    });
    login.unwrap_or(url.to_owned()) + &query.unwrap_or_default() + &text[quoteless.len()..]
}
