//! The registry's answers, for a terminal.

use serde_json::Value;

use crate::commands::terminal::{cell, harmless, harmless_body, items, table};

/// A table with a row for each item, or a word that there is none.
fn listed(list: &Value, what: &str, heading: &str, row: impl Fn(&Value) -> Vec<String>) -> String {
    match list.as_array().filter(|all| !all.is_empty()) {
        Some(all) => table(heading, all.iter().map(row)),
        None => format!("there are no {what}\n"),
    }
}

fn cells(of: &Value, keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| joined(&of[key])).collect()
}

fn joined(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Array(all) => all.iter().map(cell).collect(),
        Value::Object(all) => {
            all.iter().map(|(name, value)| format!("{}={}", harmless(name, &[]), cell(value))).collect()
        }
        other => vec![cell(other)],
    };
    cell(&parts.join(" ").into())
}

pub fn offers(list: &Value) -> String {
    let heading = "NAME,TYPE,MEMBER,AT,HEALTHY,IN FLIGHT,LATENCY,ERRORS,BINDINGS,UNTIL,PROPERTIES,OPERATIONS";
    listed(list, "offers", heading, |own| {
        let number = |key: &str| own[key].as_f64().unwrap_or(0.0);
        let at =
            if own["bridge"].is_null() { cell(&own["url"]) } else { format!("bridge to {}", cell(&own["bridge"])) };
        let measured =
            vec![format!("{:.1} ms", number("latency") * 1e3), format!("{:.0}%", number("error_rate") * 1e2)];
        let rest = cells(own, &["bindings", "until", "properties", "operations"]);
        [cells(own, &["name", "type", "member"]), vec![at], cells(own, &["healthy", "in_flight"]), measured, rest]
            .concat()
    })
}

pub fn types(list: &Value) -> String {
    let keys = ["name", "extends", "offers", "bindings", "properties"];
    listed(list, "types", "NAME,EXTENDS,OFFERS,BINDINGS,PROPERTIES", |own| cells(own, &keys))
}

pub fn leased(offer: &Value) -> String {
    format!("{} is offered until {}\n", cell(&offer["name"]), cell(&offer["until"]))
}

pub fn explanation(answer: &Value) -> String {
    if answer["inquiries"].is_array() {
        return items(answer, "inquiries").map(explanation).collect::<Vec<_>>().join("\n");
    }
    let given = ["federation", "where", "choose", "by"].into_iter().filter(|key| !answer[key].is_null());
    let inquiry: String = given.map(|key| format!(", {key}: {}", cell(&answer[key]))).collect();
    let offers =
        listed(&answer["offers"], "offers", "OFFER,VERDICT,WHY", |own| cells(own, &["name", "verdict", "why"]));
    format!("trader:{}{inquiry}\n{offers}", cell(&answer["type"]))
}

/// The id alone is on standard output, for scripts.
pub fn reserved(made: &Value) -> String {
    let [slots, offer, from, until] = ["slots", "offer", "from", "until"].map(|key| cell(&made[key]));
    eprintln!("{slots} of {offer} from {from} until {until}; send this as the header Wsmb-Reservation:");
    format!("{}\n", cell(&made["id"]))
}

pub fn reservations(list: &Value) -> String {
    let keys = ["id", "offer", "member", "slots", "from", "until"];
    listed(list, "reservations", "ID,OFFER,MEMBER,SLOTS,FROM,UNTIL", |own| cells(own, &keys))
}

pub fn federations(list: &Value) -> String {
    listed(list, "federations", "NAME,MEMBERS,OFFERS,TYPES,LINKS", |own| {
        let links = items(own, "links").map(|link| match link["up"].as_bool() {
            Some(false) => format!("{} (down: {})", cell(&link["name"]), cell(&link["error"])),
            _ => cell(&link["name"]),
        });
        [cells(own, &["name", "members", "offers", "types"]), vec![joined(&links.collect())]].concat()
    })
}

pub fn members(list: &Value) -> String {
    listed(list, "members", "NAME,STATE", |own| cells(own, &["name", "state"]))
}

pub fn seated(answer: &Value) -> String {
    let state = match answer["state"].as_str() {
        Some("member") => "is a member",
        Some("expelled") => "is expelled",
        _ => "has left",
    };
    format!("{} {state}\n", cell(&answer["name"]))
}

pub fn kept(list: &Value) -> String {
    listed(list, "such documents", "NAME,BYTES", |own| cells(own, &["name", "bytes"]))
}

/// Other members wrote it, so nothing in it may drive the terminal.
pub fn document(bytes: &[u8]) -> String {
    harmless_body(String::from_utf8_lossy(bytes).trim_end()) + "\n"
}
