//! The secrets that are written out in a file, which a diff must not show.

use std::collections::HashSet;

use wsmb_pipeline::mask::MASK;

use super::source::{self, Form, Node};
use crate::yaml::SECRET_KEYS;

/// Those of the admin port, and of headers in cases.
const MORE_KEYS: [&str; 4] = ["token", "authorization", "x-api-key", "cookie"];
/// Parts of the name of a header that carries a secret.
const HEADER_HINTS: [&str; 7] = ["auth", "cookie", "key", "pass", "secret", "session", "token"];

/// It keeps the number of lines.
pub(super) fn masked(text: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    let Some(root) = source::parse(text) else { return text.to_owned() };
    let secrets = secrets_of(&root);
    root.walk("", &mut |_, node| {
        let Form::Scalar(value) = &node.form else { return };
        let (written, is_secret) = (&text[node.span.clone()], secrets.contains(&node.span.start));
        result += &in_comments(&text[done..node.span.start]);
        result += &if is_secret && !is_reference(value) { hidden(written) } else { in_url(written) };
        done = node.span.end;
    });
    result + &in_comments(&text[done..])
}

/// Where each one starts. For an alias, that is at its anchor.
fn secrets_of(root: &Node) -> HashSet<usize> {
    let is_hinted = |node: &Node| HEADER_HINTS.iter().any(|hint| node.text().to_ascii_lowercase().contains(hint));
    let mut secrets = HashSet::new();
    root.walk("", &mut |key, node| {
        let mut found = Vec::new();
        if is_secret_key(key) || (key == "soap_header" && is_hinted(node)) {
            found.push(node);
        } else if key == "set" && entry(node, "header").is_some_and(is_hinted) {
            found.extend(["text", "value"].into_iter().filter_map(|key| entry(node, key)));
        } else if key == "tracing" {
            found.extend(entry(node, "headers").into_iter().flat_map(Node::entries).map(|(_, value)| value));
        }
        secrets.extend(found.into_iter().map(|own| own.resolved().span.start));
    });
    secrets
}

fn entry<'n>(map: &'n Node, key: &str) -> Option<&'n Node> {
    map.entries().into_iter().find(|(own, _)| *own == key).map(|(_, value)| value)
}

fn is_secret_key(key: &str) -> bool {
    SECRET_KEYS.iter().chain(&MORE_KEYS).any(|own| own.eq_ignore_ascii_case(key))
}

/// Of the text between two values. A line that is commented out still holds its password.
fn in_comments(text: &str) -> String {
    let mut result = String::new();
    for line in text.split_inclusive(['\r', '\n']) {
        let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        result += code;
        let mut is_secret = false;
        for piece in comment.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            let is_kept = word.is_empty() || is_reference(word);
            result += &if is_secret && !is_kept { hidden(word) } else { in_url(word) };
            result += &piece[word.len()..];
            is_secret |= word.strip_suffix(':').is_some_and(|key| is_secret_key(key.trim_matches(['#', '{', '"'])));
        }
    }
    result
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
        match login.split_once(':') {
            Some((user, password)) => Some(format!("{scheme}://{user}:{}@{host}", hide(password))),
            // A name without a password can be a token.
            None => (!login.contains(['/', ' '])).then(|| format!("{scheme}://{}@{host}", hide(login))),
        }
    });
    let query = query.map(|query| {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            _ if pair.is_empty() || (!url.contains("://") && !url.contains("${")) => pair.to_owned(),
            Some(("queue" | "exchange", _)) => pair.to_owned(),
            Some(("key", _)) if query.contains("exchange=") => pair.to_owned(),
            Some((name, value)) => format!("{name}={}", hide(value)),
            None if pair.to_ascii_lowercase().contains("wsdl") => pair.to_owned(),
            None => hide(pair),
        });
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    });
    login.unwrap_or(url.to_owned()) + &query.unwrap_or_default() + &text[quoteless.len()..]
}
