//! The demo's callers. Each kind of mistake comes within the first seconds, and then now and again.

use std::time::Duration;

use tokio::time::MissedTickBehavior;

use super::warehouse::{NAMESPACE, PRODUCTS};

pub const ORDER: &str = include_str!("../../config/examples/shop/order.xml");
pub const BAD_ORDER: &str = include_str!("../../config/examples/shop/bad-order.xml");
const STATUS: &str = include_str!("../../config/examples/shop/status.xml");

const TURN: Duration = Duration::from_millis(200);
/// In turns: a minute, of which eight seconds see a rush on the warehouse.
const ROUND: u64 = 300;
const RUSH: std::ops::Range<u64> = 15..55;

pub async fn call(client: reqwest::Client, root: String) {
    let mut ticks = tokio::time::interval(TURN);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for turn in 0_u64.. {
        ticks.tick().await;
        let checks = if RUSH.contains(&(turn % ROUND)) { 4 } else { usize::from(turn % 3 == 0) };
        let to_warehouse = std::iter::repeat_n(check_stock(), checks).chain(logistics(turn));
        let mut calls = tokio::task::JoinSet::new();
        for (service, request) in to_warehouse.map(|request| ("warehouse", request)).chain([("orders", order(turn))]) {
            let request = request.replace("A-1001", &format!("A-{}", 1001 + turn));
            let post = client.post(format!("{root}/{service}")).header("Content-Type", "text/xml; charset=utf-8");
            calls.spawn(async move { post.body(request).send().await?.bytes().await });
        }
        calls.join_all().await;
    }
}

fn order(turn: u64) -> String {
    match turn % ROUND {
        10 => BAD_ORDER.to_owned(),
        40 => STATUS.replace("A-1001", "lost"),
        _ if turn % 4 == 1 => STATUS.to_owned(),
        _ if turn % 4 == 3 => ORDER.replace("19.90", "1990.00"),
        _ => ORDER.to_owned(),
    }
}

pub fn check_stock() -> String {
    envelope("CheckStock", &[("sku", PRODUCTS[0])])
}

fn logistics(turn: u64) -> Option<String> {
    let reservation = |sku, until| {
        envelope("ReserveStock", &[("orderId", "A-1001"), ("sku", sku), ("quantity", "2"), ("until", until)])
    };
    let label = [("orderId", "A-1001"), ("address", "1 Sample Street"), ("phone", "555-0100"), ("colour", "red")];
    match turn % 50 {
        0 => Some(reservation("ketle", "2030-01-31")),
        5 => Some(reservation(PRODUCTS[1], "31.01.2030")),
        2 if turn % 150 == 2 => Some(envelope("PrintLabel", &label)),
        _ if turn.is_multiple_of(5) => Some(reservation(PRODUCTS[turn as usize % PRODUCTS.len()], "2030-01-31")),
        _ if turn % 5 == 2 => Some(envelope("PrintLabel", &label[..3])),
        _ => None,
    }
}

fn envelope(operation: &str, fields: &[(&str, &str)]) -> String {
    let fields: String = fields.iter().map(|(name, text)| format!("      <{name}>{text}</{name}>\n")).collect();
    format!(
        "<soap:Envelope xmlns:soap=\"http://schemas.xmlsoap.org/soap/envelope/\">
  <soap:Body>
    <{operation} xmlns=\"{NAMESPACE}\">
{fields}    </{operation}>
  </soap:Body>
</soap:Envelope>
"
    )
}
