//! `where`, `choose` and `by`.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::Semaphore;
use wsmb_pipeline::options::nearest;
use wsmb_xml::xpath::{Sweep, XPath};

use crate::pool::Choose;
use crate::trade::{Kind, Type};

/// The variables that the bus measures of each offer.
pub const MEASURED: [&str; 4] = ["latency", "in_flight", "error_rate", "healthy"];

const LONGEST_FROM_CALLER: usize = 1000;
/// For all offers together.
const TIME_FOR_CALLER: Duration = Duration::from_millis(500);
/// Offers times bytes of XPath. Beyond it, a pass would hold up other connections for milliseconds.
const COSTLY: usize = 200_000;
static COSTLY_TURN: Semaphore = Semaphore::const_new(1);

pub struct Inquiry {
    pub(in crate::trade) test: Option<Sweep>,
    /// Never `LeastLoaded`, which is `Best` without a `by`.
    pub(in crate::trade) choose: Choose,
    pub(in crate::trade) by: Option<Sweep>,
    /// The same for inquiries that are written the same.
    pub(super) id: blake3::Hash,
    pub(super) test_is_measured: bool,
    pub(super) score_is_measured: bool,
    pub(super) time: Option<Duration>,
}

impl Default for Inquiry {
    fn default() -> Self {
        Self::new(None, None, None).expect("it has no `by`")
    }
}

impl Inquiry {
    /// Readies a `where` or a `by` for the offers of a type.
    pub fn sweep(kind: &Type, mut xpath: XPath) -> Result<Sweep, &'static str> {
        if Sweep::miscompares(&mut xpath, &|name| name == "healthy" || kind.family.get(name) == Some(&Kind::Boolean)) {
            return Err("test a boolean as `$name` or `not($name)`, or against a text as `string($name) = //a/b`");
        }
        Sweep::new(xpath, &|name| kind.varies(name))
            .ok_or("an offer's property cannot stand within `[...]`, `id`, `lang` or `header`; write `//a/b = $name`")
    }

    pub fn new(test: Option<Sweep>, choose: Option<Choose>, by: Option<Sweep>) -> Result<Self, &'static str> {
        let choose = match (choose, &by) {
            (None | Some(Choose::Best), Some(_)) | (Some(Choose::LeastLoaded), None) => Choose::Best,
            (_, Some(_)) => return Err("`by` goes with `choose: best`"),
            (choose, None) => choose.unwrap_or_default(),
        };
        let [test_text, by_text] = [&test, &by].map(|own| own.as_ref().map(|own| own.xpath().source()));
        let is_measured = |sweep: &Sweep| sweep.xpath().variables().any(|name| MEASURED.contains(&name));
        Ok(Self {
            id: blake3::hash(format!("{test_text:?} {choose:?} {by_text:?}").as_bytes()),
            test_is_measured: test.as_ref().is_some_and(is_measured),
            score_is_measured: choose == Choose::Best && by.as_ref().is_none_or(is_measured),
            time: None,
            test,
            choose,
            by,
        })
    }

    /// One that came with a request. It reads the offers alone, and has a limit on its time.
    pub fn of_caller(
        kind: &Type,
        test: Option<&str>,
        choose: Option<Choose>,
        by: Option<&str>,
    ) -> Result<Self, String> {
        let read = |key, source: Option<&str>| {
            source.map(|source| Self::on_offers(kind, source).map_err(|cause| format!("`{key}`: {cause}"))).transpose()
        };
        Ok(Self { time: Some(TIME_FOR_CALLER), ..Self::new(read("where", test)?, choose, read("by", by)?)? })
    }

    fn on_offers(kind: &Type, source: &str) -> Result<Sweep, String> {
        if source.len() > LONGEST_FROM_CALLER {
            return Err(format!("it is longer than {LONGEST_FROM_CALLER} bytes"));
        }
        let xpath = XPath::compile(source, &BTreeMap::new()).map_err(|error| format!("bad XPath: {error}"))?;
        if let Some(stray) = xpath.variables().find(|name| !kind.varies(name)) {
            return Err(format!("{} has no property `{stray}`; {}", kind.name, nearest(stray, kind.variables())));
        }
        let only_offers = "it can read only the offers, as in `$price < 10 and $region = 'eu'`";
        Some(Self::sweep(kind, xpath)?).filter(|sweep| !sweep.reads_message()).ok_or_else(|| only_offers.to_owned())
    }

    /// Runs what may evaluate it for so many offers. A caller's, if it is costly, waits for its turn and leaves the
    /// I/O threads.
    pub(in crate::trade) async fn over<T>(&self, offers: impl FnOnce() -> usize, work: impl FnOnce() -> T) -> T {
        let bytes = || self.test.iter().chain(&self.by).map(|own| own.xpath().source().len()).sum::<usize>();
        if self.time.is_none() || offers() * bytes() <= COSTLY {
            return work();
        }
        let _turn = Box::pin(COSTLY_TURN.acquire()).await;
        tokio::task::block_in_place(work)
    }

    pub(in crate::trade) fn reads_message(&self) -> bool {
        self.test.iter().chain(&self.by).any(Sweep::reads_message)
    }
}
