//! What outlives a configuration: the open taps, the history that is yet to be written, and the exporter.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use prometheus::IntCounter;
use tokio::time::{Instant, sleep, timeout};
use wsmb_pipeline::mask::Masks;
use wsmb_pipeline::options::nearest;
use wsmb_pipeline::{Background, Context, Lookout, Metrics, Observer, Start, Witness, lock};
use wsmb_store::{HistoryLimits, Lender};

use crate::history::{self, Chronicle};
use crate::record::Record;
use crate::spans::{self, Tracing};
use crate::tap::Tap;
use crate::witness::{Follower, Reading};
use crate::{Error, Exporter};

const ROUND: Duration = Duration::from_secs(1);
/// How often a store is asked about a history that no service keeps any more.
const LONG_ROUND: Duration = Duration::from_secs(60);
/// Passages gather for this long, so that a trickle of them does not cost a sync each.
const GATHERING: Duration = Duration::from_millis(50);

/// What one configuration says.
#[derive(Default)]
pub struct Settings {
    /// Those of services, queues and topics.
    pub names: Vec<String>,
    /// The operations of each service that has a contract.
    pub operations: HashMap<String, Vec<String>>,
    pub prefixes: BTreeMap<String, String>,
    pub histories: HashMap<Arc<str>, HistoryLimits>,
}

impl Settings {
    /// A slip in a name would otherwise read as "nothing is happening".
    pub(crate) fn check_service(&self, name: Option<&str>) -> Result<(), Error> {
        name.filter(|name| !self.names.iter().any(|own| own == name)).map_or(Ok(()), |name| {
            let advice = nearest(name, self.names.iter().map(String::as_str));
            Err(Error::Invalid(format!("unknown service `{name}`; {advice}")))
        })
    }

    /// Likewise. Without a contract any name can be an operation's, so there it only gives a note.
    pub(crate) fn check_operation(&self, service: Option<&str>, name: Option<&str>) -> Result<Option<String>, Error> {
        let services = self.names.iter().filter(|own| service.is_none_or(|service| service == *own));
        let contracts: Vec<_> = services.map(|service| self.operations.get(service)).collect();
        let known: BTreeSet<&str> = contracts.iter().flatten().copied().flatten().map(String::as_str).collect();
        let Some(name) = name.filter(|name| !known.contains(name)) else { return Ok(None) };
        let advice = if known.is_empty() { String::new() } else { format!("; {}", nearest(name, known)) };
        if !contracts.is_empty() && contracts.iter().all(Option::is_some) {
            return Err(Error::Invalid(format!("unknown operation `{name}`{advice}")));
        }
        Ok(Some(format!(
            "No contract has the operation `{name}`, so only a Body that starts with that element matches{advice}"
        )))
    }
}

pub struct Observatory {
    pub(crate) lookout: Arc<Lookout>,
    pub(crate) lender: Arc<dyn Lender>,
    pub(crate) taps: Mutex<Vec<Arc<Tap>>>,
    settings: Mutex<Arc<Settings>>,
    tracing: Mutex<Option<Arc<Tracing>>>,
    chronicle: Arc<Chronicle>,
    export_failures: IntCounter,
}

impl Observatory {
    pub fn new(metrics: &Metrics, lender: Arc<dyn Lender>) -> Self {
        Self {
            lookout: metrics.lookout().clone(),
            lender,
            taps: Mutex::default(),
            settings: Mutex::default(),
            tracing: Mutex::default(),
            chronicle: Arc::new(Chronicle::new(metrics)),
            export_failures: spans::failures(metrics),
        }
    }

    /// Until this is called no message is seen, so a bus that is only checked or tested exports and keeps nothing.
    pub fn open(self: &Arc<Self>) {
        self.lookout.set_observer(Arc::<Self>::downgrade(self));
    }

    /// Puts a configuration in force. Open taps go on, with the new masks.
    pub fn adopt(&self, settings: Settings, masks: Masks, exporter: Option<Exporter>) {
        self.lookout.set_masks(masks);
        settings.histories.keys().for_each(|service| self.chronicle.announce(service));
        *lock(&self.settings) = Arc::new(settings);
        let mut tracing = lock(&self.tracing);
        if tracing.as_ref().map(|own| &own.terms) != exporter.as_ref().map(|new| &new.terms) {
            let new = exporter.map(|exporter| Arc::new(Tracing::start(exporter, self.export_failures.clone())));
            if let Some(old) = std::mem::replace(&mut *tracing, new) {
                std::thread::spawn(move || old.stop());
            }
        }
        drop(tracing);
        self.change_taps(|_| ());
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    /// Also drops the taps that have lapsed, and tells the lookout whether anything is left to ask for.
    pub(crate) fn change_taps<T>(&self, change: impl FnOnce(&mut Vec<Arc<Tap>>) -> T) -> T {
        let mut taps = lock(&self.taps);
        taps.retain(|tap| !tap.has_lapsed());
        let result = change(&mut taps);
        let is_configured = !self.settings().histories.is_empty() || lock(&self.tracing).is_some();
        self.lookout.set_alert(is_configured || !taps.is_empty());
        result
    }

    /// Writes the history that is in hand. With `trims`, it then removes what is too old.
    pub async fn write_history(&self, trims: bool) {
        let Some(store) = self.lender.store() else { return };
        while self.chronicle.write(store, &self.lookout.masks(), &self.settings().histories).await {}
        if trims {
            history::trim(store, &self.settings().histories).await;
        }
    }

    /// Exports the spans that are in hand, and no more after them. It blocks.
    pub fn stop_tracing(&self) {
        let tracing = lock(&self.tracing).take();
        tracing.iter().for_each(|tracing| tracing.stop());
    }
}

#[async_trait]
impl Background for Observatory {
    async fn run(&self) {
        let mut trim_at = Instant::now();
        loop {
            let _ = timeout(ROUND, self.chronicle.inbox.wait()).await;
            sleep(GATHERING).await;
            self.change_taps(|_| ());
            let trims = trim_at <= Instant::now();
            self.write_history(trims).await;
            if trims {
                trim_at = Instant::now() + if self.settings().histories.is_empty() { LONG_ROUND } else { ROUND };
            }
        }
    }
}

impl Observer for Observatory {
    fn witness(&self, service: &Arc<str>, start: Start, context: &Context) -> Option<Box<dyn Witness>> {
        let taps: Vec<_> =
            lock(&self.taps).iter().filter(|tap| tap.watches(service) && !tap.has_lapsed()).cloned().collect();
        let chronicle = lock(&self.settings).histories.contains_key(service).then(|| self.chronicle.clone());
        let reading = (!taps.is_empty() || chronicle.is_some()).then(|| Reading {
            record: Mutex::new(Some(Record::new(service, start, context))),
            taps,
            chronicle,
        });
        let tracing = lock(&self.tracing).clone();
        let root = tracing.and_then(|tracing| tracing.root(service, start, context.trace));
        (reading.is_some() || root.is_some()).then(|| Box::new(Follower { reading, root }) as _)
    }
}
