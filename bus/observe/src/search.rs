//! Finding passages in the history.

use std::time::{Duration, Instant};

use serde::Deserialize;
use wsmb_pipeline::options::{Span, nearest};
use wsmb_pipeline::{OUTCOMES, now};
use wsmb_store::{KeptPassage, Store};
use wsmb_xml::escape_text;

use crate::filter::When;
use crate::history::family;
use crate::{Error, Observatory, Passage};

const USUAL: usize = 50;
const MOST: usize = 1000;
/// Heads that are read at once.
const PAGE: usize = 500;
/// A call ends after this long, or with this many bytes of contents, and says where to go on.
const PATIENCE: Duration = Duration::from_secs(2);
const PAGE_BYTES: usize = 8 << 20;

/// The query of an API call. All that is given must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    service: Option<String>,
    /// A `$id`, which takes in the parts of a batch.
    id: Option<String>,
    operation: Option<String>,
    /// Names, with commas between them.
    outcome: Option<String>,
    caller: Option<String>,
    since: Option<String>,
    until: Option<String>,
    text: Option<String>,
    when: Option<String>,
    limit: Option<usize>,
    before: Option<i64>,
    contents: bool,
}

/// A time, or an age such as `15m`, in milliseconds since 1970.
fn time(name: &str, text: Option<&String>) -> Result<Option<i64>, Error> {
    let read = |text: &String| {
        let ago = Span::try_from(text.clone()).ok().map(|age| now() - age.0.as_millis() as i64);
        ago.or_else(|| text.parse().ok().map(jiff::Timestamp::as_millisecond)).ok_or_else(|| {
            Error::Invalid(format!("`{name}` is an age such as 15m, or a time with its zone such as 2030-01-31T09:00Z"))
        })
    };
    text.map(read).transpose()
}

fn unreadable(_: serde_json::Error) -> Error {
    Error::Invalid("what the history holds cannot be read".into())
}

fn head(kept: &KeptPassage) -> Result<Passage, Error> {
    let mut passage: Passage = serde_json::from_slice(&kept.head).map_err(unreadable)?;
    passage.reference = Some(kept.id);
    Ok(passage)
}

impl Passage {
    /// `text` is in lower case.
    fn mentions(&self, text: &str) -> bool {
        let escaped = escape_text(text);
        self.stops.iter().flatten().any(|stop| {
            let headers = stop.message.iter().flat_map(|shown| &shown.headers).map(|(_, value)| value);
            let failure = stop.failure.iter().flat_map(|failed| [&failed.code, &failed.reason]);
            let mut texts = stop.message.iter().map(|shown| &shown.body).chain(headers).chain(failure);
            texts.any(|own| [text, &escaped].iter().any(|wanted| own.to_lowercase().contains(wanted)))
        })
    }
}

impl Search {
    fn fits(&self, passage: &Passage) -> bool {
        let is = |wanted: &Option<String>, own: &Option<String>| wanted.is_none() || wanted == own;
        let has_id = |id: &String| {
            let rest = passage.id.strip_prefix(wsmb_pipeline::logged_id(id));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
        };
        self.id.as_ref().is_none_or(has_id)
            && self.service.as_ref().is_none_or(|service| *service == passage.service)
            && is(&self.operation, &passage.operation)
            && is(&self.caller, &passage.caller)
            && self.outcome.as_ref().is_none_or(|names| names.split(',').any(|name| name.trim() == passage.outcome))
    }

    fn check_outcomes(&self) -> Result<(), Error> {
        let known = || OUTCOMES.into_iter().chain(["abandoned"]);
        let mut names = self.outcome.iter().flat_map(|names| names.split(',')).map(str::trim);
        names
            .find(|name| !known().any(|own| own == *name))
            .map_or(Ok(()), |name| Err(Error::Invalid(format!("unknown outcome `{name}`; {}", nearest(name, known())))))
    }
}

impl Observatory {
    /// The store, unless it neither has nor is going to have a history of this service.
    async fn history_of(&self, service: Option<&str>) -> Result<&Store, Error> {
        let (settings, wanted) = (self.settings(), |own: &str| service.is_none_or(|service| service == own));
        if let Some(store) = self.lender.store()
            && (settings.histories.keys().any(|own| wanted(own))
                || store.histories().await?.iter().any(|own| wanted(own)))
        {
            return Ok(store);
        }
        settings.check_service(service)?;
        Err(Error::NoHistory(service.map_or("no service".into(), |name| format!("no service named `{name}`"))))
    }

    /// Why a search may have found nothing. It is asked afterwards, since the history can have operations that are gone.
    pub fn explain_nothing(&self, search: &Search) -> Result<Option<String>, Error> {
        match self.settings().check_operation(search.service.as_deref(), search.operation.as_deref()) {
            // An earlier page may have had some.
            Err(doubt) if search.before.is_some() => Ok(Some(doubt.to_string())),
            checked => checked,
        }
    }

    /// Gives a passage its stops, and tells their size.
    async fn fill(&self, store: &Store, passage: &mut Passage, id: i64) -> Result<Option<usize>, Error> {
        let Some(stops) = store.history_stops(id).await? else { return Ok(None) };
        tokio::task::block_in_place(|| {
            passage.stops = serde_json::from_slice(&stops).map_err(unreadable)?;
            passage.mask_again(&self.lookout.masks());
            Ok(Some(stops.len()))
        })
    }

    pub async fn passage(&self, reference: i64) -> Result<Passage, Error> {
        let (store, gone) = (self.history_of(None).await?, || Error::NotFound("the history has no such passage"));
        let kept = store.history(None, None, reference.saturating_add(1), 1).await?;
        let mut passage = head(kept.first().filter(|kept| kept.id == reference).ok_or_else(gone)?)?;
        self.fill(store, &mut passage, reference).await?.ok_or_else(gone)?;
        Ok(passage)
    }

    /// Matches, newest first, and the `before` for the next call if there may be more.
    pub async fn search(&self, search: &Search) -> Result<(Vec<Passage>, Option<i64>), Error> {
        let store = self.history_of(search.service.as_deref()).await?;
        search.check_outcomes()?;
        let since = time("since", search.since.as_ref())?.unwrap_or(i64::MIN);
        let until = time("until", search.until.as_ref())?.unwrap_or(i64::MAX);
        let when = search.when.as_deref().map(|source| When::new(source, &self.settings().prefixes)).transpose()?;
        let text = search.text.as_deref().map(str::to_lowercase);
        let (most, began) = (search.limit.unwrap_or(USUAL).clamp(1, MOST), Instant::now());
        let (mut found, mut bytes, mut before) = (Vec::new(), 0, search.before.unwrap_or(i64::MAX));
        loop {
            let page = store.history(search.service.clone(), search.id.as_deref().map(family), before, PAGE).await?;
            for kept in &page {
                // A passage is kept after it began, so none of the rest can be recent enough.
                if kept.at < since {
                    return Ok((found, None));
                }
                if found.len() == most || bytes > PAGE_BYTES || (began.elapsed() > PATIENCE && kept.id != page[0].id) {
                    return Ok((found, Some(before)));
                }
                before = kept.id;
                let mut passage = head(kept)?;
                let at = passage.at.parse().map_or(kept.at, jiff::Timestamp::as_millisecond);
                if !search.fits(&passage) || !(since..=until).contains(&at) {
                    continue;
                }
                if search.contents || text.is_some() || when.is_some() {
                    let Some(size) = self.fill(store, &mut passage, kept.id).await? else { continue };
                    let holds = || {
                        let mentions = text.as_ref().is_none_or(|text| passage.mentions(text));
                        when.as_ref().filter(|_| mentions).map_or(Ok(mentions), |when| when.holds(&passage))
                    };
                    if !tokio::task::block_in_place(holds)? {
                        continue;
                    }
                    passage.stops.take_if(|_| !search.contents);
                    bytes += if search.contents { size } else { 0 };
                }
                found.push(passage);
            }
            if page.len() < PAGE {
                return Ok((found, None));
            }
        }
    }
}
