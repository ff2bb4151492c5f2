//! The demo's callers.

use std::time::Duration;

pub const ORDER: &str = include_str!("../../config/examples/shop/order.xml");
pub const BAD_ORDER: &str = include_str!("../../config/examples/shop/bad-order.xml");
const STATUS: &str = include_str!("../../config/examples/shop/status.xml");

/// Calls five times a second: mostly orders, large ones among them, and now and then something that fails.
pub async fn call(url: String) {
    let Ok(client) = reqwest::Client::builder().no_proxy().tls_certs_only([]).build() else { return };
    let mut ticks = tokio::time::interval(Duration::from_millis(200));
    for turn in 0_u64.. {
        ticks.tick().await;
        let request = match turn % 60 {
            10 => BAD_ORDER.to_owned(),
            40 => STATUS.replace("A-1001", "lost"),
            _ if turn % 4 == 1 => STATUS.to_owned(),
            _ if turn % 4 == 3 => ORDER.replace("19.90", "1990.00"),
            _ => ORDER.to_owned(),
        };
        let request = request.replace("A-1001", &format!("A-{}", 1001 + turn));
        if let Ok(reply) =
            client.post(&url).header("Content-Type", "text/xml; charset=utf-8").body(request).send().await
        {
            let _ = reply.bytes().await;
        }
    }
}
