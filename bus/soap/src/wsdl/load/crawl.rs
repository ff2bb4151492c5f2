//! Follows references until every document is found or known to be missing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::task::JoinSet;
use url::Url;

use super::Source;
use super::fetch::Fetcher;
use super::outline::{Expect, Outline, Reference};
use crate::wsdl::LoadError;
use crate::wsdl::standard::{self, Standard};

const MAX_DOCUMENTS: usize = 2_000;
const MAX_TOTAL_BYTES: usize = 256 << 20;

pub(super) struct Found {
    /// Where it was found, after redirects.
    pub base: Source,
    pub outline: Outline,
}

/// By the URL that was asked for.
pub(super) type Crawled = HashMap<Url, Result<Found, LoadError>>;

/// Where a reference leads.
pub(super) enum Target {
    Document(Source),
    Standard(&'static Standard),
    Refused(&'static str),
    /// An import of a namespace alone, or a policy that is not the service's to publish.
    Nowhere,
}

pub(super) fn target(base: Option<&Source>, reference: &Reference) -> Target {
    let by_namespace = reference.namespace.as_deref().and_then(standard::of_namespace);
    let (Some(base), Some(location)) = (base, &reference.location) else {
        // A location would make clients load definitions over their own knowledge of XML Schema.
        let wanted = by_namespace.filter(|standard| standard.namespace != crate::wsdl::namespaces::XSD);
        return wanted.map_or(Target::Nowhere, Target::Standard);
    };
    match base.join(location) {
        Ok(source) if reference.expect == Expect::Policy => {
            let is_own = !source.is_remote() || source.url.origin() == base.url.origin();
            if is_own { Target::Document(source) } else { Target::Nowhere }
        }
        Err(_) if reference.expect == Expect::Policy => Target::Nowhere,
        Ok(source) => standard::at(&source.url, by_namespace).map_or(Target::Document(source), Target::Standard),
        Err(cause) => by_namespace.map_or(Target::Refused(cause), Target::Standard),
    }
}

/// Fails if the entry cannot be read, or as soon as the result is sure to be worse than `fallback`.
pub(super) async fn crawl(
    entry: &Source,
    expect: Expect,
    fetcher: Fetcher,
    fallback: Option<&Crawled>,
) -> Result<Crawled, LoadError> {
    let fetcher = Arc::new(fetcher);
    let mut crawled = Crawled::new();
    let mut asked = HashSet::from([entry.url.clone()]);
    let mut pending = JoinSet::from_iter([visit(entry.clone(), expect, fetcher.clone())]);
    let mut total_bytes = 0;
    while let Some(visited) = pending.join_next().await {
        let (source, result) = visited.map_err(|error| LoadError::new(entry, error))?;
        match &result {
            Ok(found) => {
                total_bytes += found.outline.text.len();
                for reference in &found.outline.references {
                    if let Target::Document(next) = target(Some(&found.base), reference)
                        && asked.insert(next.url.clone())
                    {
                        pending.spawn(visit(next, reference.expect, fetcher.clone()));
                    }
                }
            }
            Err(error) => {
                let is_loss = fallback.is_some_and(|saved| !matches!(saved.get(&source.url), Some(Err(_))));
                if source.url == entry.url || (is_loss && source.is_remote()) {
                    return Err(error.clone());
                }
            }
        }
        if asked.len() > MAX_DOCUMENTS || total_bytes > MAX_TOTAL_BYTES {
            let cause = format!("its imports exceed {MAX_DOCUMENTS} documents or {} MiB", MAX_TOTAL_BYTES >> 20);
            return Err(LoadError::new(entry, cause));
        }
        crawled.insert(source.url, result);
    }
    // A service that is still starting up may describe itself as empty.
    if fallback.is_some_and(has_operations) && !has_operations(&crawled) {
        return Err(LoadError::new(entry, "the contract has lost all its operations"));
    }
    Ok(crawled)
}

fn has_operations(crawled: &Crawled) -> bool {
    crawled.values().flatten().any(|found| found.outline.has_operations)
}

async fn visit(source: Source, expect: Expect, fetcher: Arc<Fetcher>) -> (Source, Result<Found, LoadError>) {
    let fetched = fetcher.fetch(&source).await.map_err(|cause| LoadError::new(&source, cause));
    let found = fetched.and_then(|fetched| {
        let outline = Outline::read(&source.to_string(), &fetched.bytes, fetched.charset.as_deref(), expect)?;
        Ok(Found { base: fetched.base, outline })
    });
    (source, found)
}
