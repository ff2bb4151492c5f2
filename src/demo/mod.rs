//! `wsmb demo`: a sample shop, a bus before it, and a trickle of calls.

mod shop;
mod traffic;
mod warehouse;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use wsmb_config::{Address, Purpose};

use crate::admin::token;
use crate::commands::{build, open_store, print};
use crate::logging;
use crate::reload::{Launch, Origin};
use crate::running::{Running, Signals};

#[derive(clap::Args)]
pub struct Options {
    /// Where callers reach the bus [default: 127.0.0.1:8080, or a free port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<Address>,
    /// Where the console, the API, health and metrics are served [default: 127.0.0.1:9464, or a free port]
    #[arg(long, value_name = "ADDR")]
    admin: Option<Address>,
    /// Where the sample shop listens [default: 127.0.0.1:8081, or a free port]
    #[arg(long, value_name = "ADDR")]
    shop: Option<Address>,
    /// Run the shop alone, as a back end for the examples or a bus of your own
    #[arg(long, conflicts_with_all = ["listen", "admin"])]
    shop_only: bool,
}

macro_rules! example {
    ($name:literal) => {
        include_str!(concat!("../../config/examples/", $name))
    };
}

const ORDERS_WSDL: &str = example!("shop/orders.wsdl");
const SALES_WSDL: &str = example!("shop/sales-v2.wsdl");
const WAREHOUSE_WSDL: &str = include_str!("warehouse.wsdl");
const FILES: [(&str, &str); 8] = [
    ("wsmb.yaml", include_str!("wsmb.yaml")),
    ("orders.wsdl", ORDERS_WSDL),
    ("sales-v2.wsdl", SALES_WSDL),
    ("warehouse.wsdl", WAREHOUSE_WSDL),
    ("v1-to-v2.xsl", example!("shop/v1-to-v2.xsl")),
    ("v2-to-v1.xsl", example!("shop/v2-to-v1.xsl")),
    ("order.xml", traffic::ORDER),
    ("bad-order.xml", traffic::BAD_ORDER),
];

/// The given address, else the usual port if it is free, else any.
fn choose(given: Option<Address>, usual: u16) -> SocketAddr {
    let at = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    given.map_or_else(
        || if std::net::TcpListener::bind(at(usual)).is_ok() { at(usual) } else { at(0) },
        |address| address.0,
    )
}

pub fn run(options: Options) -> Result<()> {
    let runtime = Runtime::new()?;
    let (_open, never) = watch::channel(false);
    let shop = runtime.block_on(async {
        let address = choose(options.shop, 8081);
        let listener = wsmb_http::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        let shop = format!("http://{}", listener.local_addr()?);
        tokio::spawn(wsmb_http::serve(listener, None, Arc::new(shop::Shop), Duration::from_secs(30), never));
        anyhow::Ok(shop)
    })?;
    if options.shop_only {
        return runtime.block_on(async {
            let mut signals = Signals::watch()?;
            print(format!("The sample shop is at {shop}/orders?wsdl and {shop}/v2/sales?wsdl. Ctrl-C stops it.\n"))?;
            signals.next().await;
            Ok(())
        });
    }

    let folder = tempfile::Builder::new().prefix("wsmb-demo-").tempdir()?;
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text.replace(shop::USUAL_URL, &shop))?;
    }
    std::fs::write(folder.path().join("check-stock.xml"), traffic::check_stock())?;
    let launch = Launch {
        listen: vec![choose(options.listen, 8080)],
        admin: Some(choose(options.admin, 9464)),
        ..Launch::new(Origin::File(folder.path().join("wsmb.yaml")))
    };
    let config = launch.read();
    logging::start(config.log());
    let bus = build(config, Purpose::Run, &runtime)?;
    open_store(&bus)?;
    let (token, client) =
        (bus.folder.join(token::FILE), reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?);
    runtime.block_on(async {
        let running = Running::start(bus, launch, None).await?;
        let (orders, admin, files) = (format!("{}/orders", running.roots[0]), running.admin, folder.path().display());
        let link = sign_in_link(&client, admin, &token).await.context("cannot make a link to the console")?;
        print(format!(
            "{}
A sample shop runs at {shop}, and a few calls a second go through the bus. In another terminal, try:

  curl -H 'Content-Type: text/xml' -d @{files}/order.xml {orders}
  curl -H 'Content-Type: text/xml' -d @{files}/bad-order.xml {orders}
  curl '{orders}?wsdl'
  curl -s http://{admin}/metrics | grep ^wsmb_messages_total
  cat {files}/wsmb.yaml
  wsmb queue summary --config {files}/wsmb.yaml --admin {admin}
  wsmb console --config {files}/wsmb.yaml --admin {admin}

Some calls fail on purpose. Find out why in the console; the link works once, and `wsmb console` prints another:

  {link}

For a service of your own: wsmb run --wsdl URL
Ctrl-C stops the demo.

",
            running.overview()
        ))?;
        tokio::spawn(traffic::call(client, running.roots[0].clone()));
        running.finish().await;
        Ok(())
    })
}

async fn sign_in_link(client: &reqwest::Client, admin: SocketAddr, token: &Path) -> Result<String> {
    let asked = client.post(format!("http://{admin}/api/link")).bearer_auth(std::fs::read_to_string(token)?.trim());
    let answer: serde_json::Value = serde_json::from_slice(&asked.send().await?.bytes().await?)?;
    Ok(format!("http://{admin}/{}", answer["link"].as_str().context("the bus gave none")?))
}
