//! Obtaining a document with all that it refers to, from files, the network or a snapshot.

mod crawl;
mod drift;
mod fetch;
mod graph;
mod outline;
mod snapshot;
mod source;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(super) use graph::{Graph, Resource};
pub(super) use outline::Expect;
pub use snapshot::Snapshots;
pub use source::Source;

use super::LoadError;
use crawl::crawl;
use fetch::Fetcher;

/// The servers that are not reached with the system's trust.
pub type OwnTls = HashMap<url::Origin, Arc<rustls::ClientConfig>>;

/// How long one document may take. A cold application server can need most of it to generate a WSDL.
const PATIENCE: Duration = Duration::from_secs(30);
const PATIENCE_WITH_SNAPSHOT: Duration = Duration::from_secs(3);

/// The texts stand at remote URLs, so they cannot refer to a file.
pub(super) async fn graph_of_texts(texts: Vec<String>, warnings: &mut Vec<String>) -> Result<Graph, LoadError> {
    const FIRST: &str = "http://wsmb.invalid/";
    let urls = std::iter::once(FIRST.into()).chain((1..).map(|number| format!("{FIRST}{number}")));
    let fetcher = Fetcher::replaying(snapshot::Snapshot::of(urls.zip(texts)).into());
    let source = Source::parse(FIRST, std::path::Path::new(""))?;
    let found = crawl(&source, Expect::Wsdl, fetcher, None).await?;
    Ok(Graph::assemble(&source, &found, warnings))
}

pub(super) async fn graph(
    source: &Source,
    expect: Expect,
    snapshots: Option<&Snapshots>,
    tls: &OwnTls,
    warnings: &mut Vec<String>,
) -> Result<Graph, LoadError> {
    let held = snapshots.and_then(|snapshots| snapshots.held(source));
    let snapshot = held.map(|held| held.snapshot.clone()).or_else(|| snapshots?.read(source, warnings).map(Arc::new));
    let replay = |snapshot| crawl(source, expect, Fetcher::replaying(snapshot), None);
    let saved = match snapshot.clone() {
        Some(snapshot) => replay(snapshot).await.ok(),
        None => None,
    };
    let fetcher = Fetcher::live(if saved.is_some() { PATIENCE_WITH_SNAPSHOT } else { PATIENCE }, tls.clone());
    let (found, drift) = match (crawl(source, expect, fetcher, saved.as_ref()).await, saved) {
        (Ok(fresh), saved) => {
            let stays = held.filter(|_| !snapshots.is_some_and(|snapshots| snapshots.adopts(source)));
            match (saved.and_then(|saved| drift::between(source, expect, &saved, &fresh)), stays) {
                // A local file may have come to import something that only the server has.
                (change, Some(held)) => (replay(held.snapshot.over(&fresh).into()).await?, change),
                (change, None) => {
                    let adopted = |change| {
                        format!("{source} has changed since it was last loaded, and is used as it is now ({change})")
                    };
                    warnings.extend(change.map(adopted));
                    (fresh, None)
                }
            }
        }
        (Err(error), _) if snapshots.is_some_and(|snapshots| snapshots.adopts(source)) => return Err(error),
        (Err(error), Some(saved)) => {
            warnings.push(format!("{error}; using the snapshot from the last successful load"));
            (saved, held.and_then(|held| held.drift.clone()))
        }
        (Err(error), None) => return Err(error),
    };
    if let Some(snapshots) = snapshots {
        snapshots.note(source, &found, drift, warnings);
    }
    Ok(Graph::assemble(source, &found, warnings))
}
