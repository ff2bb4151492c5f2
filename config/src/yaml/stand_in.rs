//! Stand-ins for the secrets and addresses that only production has, so that the shape of a bus can be seen without them.

use super::rehearsal::{NO_HASH, SECRET_KEYS, TEST_KEYS, UNUSED, is_login};
use super::substitute::{Unresolved, expand_with, look_up};
use super::{Node, Value};
use crate::topology::survey::Notes;

const ADDRESS_KEYS: [&str; 9] = ["url", "to", "from", "pool", "redirect", "alert", "report", "callbacks", "server"];
/// Maps from names to destinations.
const ADDRESS_BOOKS: [&str; 2] = ["destinations", "routes"];
const AMQP_KEYS: [&str; 4] = ["one_way", "priority", "prefetch", "advertise"];

#[derive(Clone, Copy)]
enum Role {
    Setting,
    Secret,
    Hash,
    /// With the scheme that it most likely has.
    Address(&'static str),
    AddressBook,
}

/// Comes before substitution, which leaves out what is still missing.
pub(super) fn fill(root: &mut Node, notes: &mut Notes) {
    let Value::Map(entries) = &mut root.value else { return };
    for (key, value) in entries {
        if !TEST_KEYS.contains(&key.text()) && !UNUSED.contains(&key.text()) {
            fill_below(value, role_of(key.text(), Role::Setting, &[]), notes);
        }
    }
}

fn role_of(key: &str, outer: Role, siblings: &[String]) -> Role {
    let has = |keys: &[&str]| siblings.iter().any(|own| keys.contains(&own.as_str()));
    match (key, outer) {
        (_, Role::AddressBook) => Role::Address("https"),
        ("password_hash", _) => Role::Hash,
        // No stand-in opens a key file.
        _ if SECRET_KEYS.contains(&key) && !has(&["file"]) => Role::Secret,
        _ if ADDRESS_BOOKS.contains(&key) => Role::AddressBook,
        ("server", _) => Role::Address("smtps"),
        ("from", _) if has(&["server", "table"]) => Role::Setting,
        ("from", _) => Role::Address("amqps"),
        ("url", _) if has(&AMQP_KEYS) => Role::Address("amqps"),
        ("url", Role::Address(_)) => outer,
        _ if ADDRESS_KEYS.contains(&key) && !has(&["table"]) => Role::Address("https"),
        _ => Role::Setting,
    }
}

fn fill_below(node: &mut Node, role: Role, notes: &mut Notes) {
    let text = match &mut node.value {
        Value::Null => return,
        Value::List(items) => return items.iter_mut().for_each(|item| fill_below(item, role, notes)),
        Value::Map(entries) => {
            let is_book = matches!(role, Role::AddressBook);
            // Among names, of which there can be thousands, none says anything about another.
            let keys = entries.iter().filter(|_| !is_book).take(64).map(|(key, _)| key.text().to_owned());
            let keys: Vec<_> = keys.collect();
            return entries.iter_mut().for_each(|(key, own)| fill_below(own, role_of(key.text(), role, &keys), notes));
        }
        Value::Scalar(text) => text,
    };
    if matches!(role, Role::Setting | Role::AddressBook) {
        if let Err(Unresolved::Missing(cause)) = expand_with(text, |reference, _, _| look_up(reference, &node.place)) {
            let cause = cause.split("; ").next().unwrap_or(&cause);
            notes.left_out.push(node.place.problem(format!("{cause}, so this value is left out")));
        }
        return;
    }
    let filled = expand_with(text, |reference, before, after| match (look_up(reference, &node.place), role) {
        (Err(Unresolved::Missing(_)), Role::Hash) => Ok(NO_HASH.to_owned()),
        (Err(Unresolved::Missing(_)), Role::Address(scheme)) if !is_login(before, after) => {
            Ok(in_address(reference, [before, after], scheme, notes))
        }
        // A web hook has its key in the path.
        (Ok(_), Role::Address(scheme)) if is_in_path(before) && !reference.contains(":-") => {
            Ok(in_address(reference, [before, after], scheme, notes))
        }
        (Err(Unresolved::Missing(_)), _) => Ok(format!("stand-in-{}", notes.number_of(reference))),
        (other, _) => other,
    });
    if let Ok(filled) = filled {
        *text = filled.replace("${", "$${");
    }
}

fn is_in_path(before: &str) -> bool {
    before.split_once("://").is_some_and(|(scheme, rest)| scheme.starts_with("http") && rest.contains('/'))
}

/// What fits between the text around it. It is noted, so that the reference can be shown in its place.
fn in_address(reference: &str, [before, after]: [&str; 2], scheme: &str, notes: &mut Notes) -> String {
    let (number, written) = (notes.number_of(reference), format!("${{{reference}}}"));
    let word = format!("unset-{number}.invalid");
    let is_amqp = scheme == "amqps" || after.contains("?queue=") || after.contains("?exchange=");
    let stand_in = match before.split_once("://") {
        Some((_, host)) if host.ends_with(':') && !host.contains('/') => {
            let port = 65535 - number % 1000;
            notes.stand_ins.insert(format!(":{port}"), format!(":{written}"));
            return port.to_string();
        }
        _ if !before.is_empty() => word,
        _ if is_amqp && !after.contains('?') => format!("amqps://{word}:1/%2f?queue=unset"),
        _ if is_amqp && after.starts_with('?') => format!("amqps://{word}:1/%2f"),
        _ if is_amqp => format!("amqps://{word}:1"),
        _ if after.is_empty() || after.starts_with('?') => format!("{scheme}://{word}/"),
        _ => format!("{scheme}://{word}"),
    };
    notes.stand_ins.insert(stand_in.clone(), written);
    stand_in
}
