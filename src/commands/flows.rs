//! `wsmb aggregates` and `wsmb mirror`.

use anyhow::Result;
use http::Method;

use super::client::{Client, Parameters, Target};
use super::terminal::{cell, harmless, items, table};
use super::{print, print_json};

const RESULTS: [&str; 6] = ["same", "different", "failed", "uncompared", "skipped", "dropped"];

#[derive(clap::Args)]
pub struct AggregatesOptions {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

#[derive(clap::Args)]
pub struct MirrorOptions {
    /// Show this service's latest differences too
    service: Option<String>,
    /// Start the report afresh
    #[arg(long)]
    clear: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

pub fn aggregates(AggregatesOptions { json, client }: AggregatesOptions) -> Result<()> {
    let (client, mut all, mut after) = (Client::new(&client, "")?, Vec::new(), Some(0));
    while let Some(id) = after {
        let page = client.call(Method::GET, "aggregates", &vec![("after", id.to_string())], Vec::new())?;
        all.extend(items(&page, "aggregates").cloned());
        after = page["after"].as_i64();
    }
    if json {
        return print_json(&all.into());
    }
    if all.is_empty() {
        return print("No aggregate is waiting.\n");
    }
    let keys = ["service", "operation", "key", "caller", "state", "pieces", "wanted", "since", "due"];
    print(table(&keys.join(",").to_uppercase(), all.iter().map(|own| keys.map(|key| cell(&own[key])).into())))
}

pub fn mirror(MirrorOptions { service, clear, json, client }: MirrorOptions) -> Result<()> {
    let parameters: Parameters = service.iter().map(|name| ("service", name.clone())).collect();
    let method = if clear { Method::DELETE } else { Method::GET };
    let reports = Client::new(&client, "")?.call(method, "mirror", &parameters, Vec::new())?;
    if json {
        return print_json(&reports);
    }
    let services = reports.as_array().into_iter().flatten();
    let operations: Vec<_> = services.flat_map(|own| items(own, "operations").map(move |each| (own, each))).collect();
    if operations.is_empty() {
        return print("There is no mirror.\n");
    }
    let rows = operations.iter().map(|(report, own)| {
        let counts = RESULTS.map(|result| cell(&own["counts"][result]));
        [cell(&report["service"]), cell(&own["operation"])].into_iter().chain(counts).collect()
    });
    let mut text = table(&format!("SERVICE,OPERATION,{}", RESULTS.join(",").to_uppercase()), rows);
    for (_, own) in operations.iter().filter(|_| service.is_some()) {
        for finding in items(own, "findings") {
            let [at, result, id, lines] = ["at", "result", "id", "text"].map(|key| finding[key].as_str().unwrap_or(""));
            let (id, lines) = (harmless(id, &[]), harmless(lines.trim_end(), &['\n']));
            text += &format!("\n{at}  {}  {result}  {id}\n{lines}\n", cell(&own["operation"]));
        }
    }
    print(text)
}
