//! Changing the configuration of a bus that runs: build the new, swap, and let the old finish its work.

mod compare;
mod current;
mod launch;
mod ports;
mod report;
mod triggers;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::runtime::Handle;
use tokio::signal::unix::Signal;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use wsmb_amqp::Consumers;
use wsmb_config::{Bus, Listener, LogFormat};

pub use current::Current;
pub use launch::{Launch, Origin};
pub use report::Report;
pub use triggers::Wishes;

use crate::admin::Admin;
use crate::logging;
use ports::{Bound, Ports};
use report::Reporter;
use triggers::{Order, Triggers, WATCH};

/// That of the main thread, which makes the first build. Compiling a schema recurses.
const BUILDER_STACK: usize = 8 << 20;

/// All that runs for the configuration in force.
pub struct Reloader {
    pub current: Current,
    launch: Launch,
    traffic: Ports<Current>,
    admin: Ports<Admin>,
    consumers: Consumers,
    background: JoinSet<()>,
    triggers: Triggers,
    reporter: Reporter,
    log_format: LogFormat,
}

/// A configuration that nothing can keep from taking over any more.
struct Ready {
    bus: Bus,
    traffic: Bound,
    admin: Bound,
    /// What it does to stored messages and to pauses.
    warnings: Vec<String>,
}

impl Reloader {
    pub async fn start(
        mut bus: Bus,
        launch: Launch,
        hangup: Option<Signal>,
        stopping: watch::Receiver<bool>,
    ) -> Result<Self> {
        launch.overrule(&mut bus)?;
        let (bus, (triggers, orders)) = (Arc::new(bus), Triggers::new(&launch, hangup));
        let reporter = Reporter::new(&bus, launch.file());
        let current = Current::new(bus.clone(), orders, reporter.last());
        let mut own = Self {
            traffic: Ports::new(current.clone(), "`listen` or --listen"),
            admin: Ports::new(Admin::new(current.clone(), stopping), "`admin.listen` or --admin"),
            consumers: Consumers::default(),
            background: JoinSet::new(),
            log_format: bus.log.format,
            current,
            launch,
            triggers,
            reporter,
        };
        let (traffic, admin) = own.bind(&bus)?;
        own.launch.confine(&bus);
        bus.lasting.observatory.open();
        own.put_in_force(&bus, traffic, admin).await;
        own.reporter.succeeded("start", &bus, Vec::new(), Vec::new());
        Ok(own)
    }

    /// The URL of each listener. As bound, so a port 0 has become a real one.
    pub fn roots(&self) -> Vec<String> {
        self.traffic.roots()
    }

    pub fn admin(&self) -> SocketAddr {
        self.admin.first()
    }

    /// Reloads whenever it is asked to, until `end`. That cuts a build short, but never a swap.
    pub async fn run_until(&mut self, end: impl Future<Output = ()>) {
        let mut end = std::pin::pin!(end);
        loop {
            let next = async {
                let order = tokio::select! {
                    order = self.triggers.next() => order,
                    never = self.reporter.follow_drain(&self.current) => match never {},
                };
                (self.prepare(&order).await, order)
            };
            let (prepared, Order { by, answer, .. }) = tokio::select! {
                next = next => next,
                () = &mut end => return self.triggers.close(),
            };
            self.triggers.note_files();
            let report = match prepared {
                Ok(ready) => self.swap(ready, by).await,
                Err(refusal) => self.reporter.refused(by, refusal),
            };
            self.reporter.tidy(&self.current);
            answer.map(|answer| answer.send(report));
        }
    }

    /// Takes no more requests, and returns when those in flight are answered. The admin port stays open, so that this
    /// can be watched.
    pub async fn drain(&mut self) {
        tokio::join!(self.traffic.close(), self.consumers.close());
    }

    /// Does all that can fail, and nothing that the running configuration would notice.
    async fn prepare(&self, order: &Order) -> Result<Ready, Refusal> {
        let running = self.current.bus();
        let mut bus = self.build(running.clone(), order.wishes.adopt.clone()).await?;
        self.launch.overrule(&mut bus)?;
        if running.layer.has_store() && bus.store != running.store {
            let cause = "`store` cannot change while the bus has one open; put it back, or restart the bus";
            return Err(Refusal { errors: vec![cause.into()], needs_restart: vec!["store"] });
        }
        if order.by == WATCH {
            let advice = "a half-written file would do that too, so --watch leaves it to `wsmb reload`";
            refuse(compare::cuts(&running, &bus), advice)?;
        }
        let renamed = compare::renamed(&running, &bus);
        let stored = bus.layer.consequences(&renamed).await.context("the store cannot be read")?;
        let mut warnings = Vec::from_iter(stored.hazards);
        if !order.wishes.force {
            refuse(std::mem::take(&mut warnings), "`wsmb reload --force` applies the change all the same")?;
        }
        warnings.extend(stored.warnings);
        let (traffic, admin) = self.bind(&bus)?;
        tokio::task::block_in_place(|| self.launch.open_store(&bus))?;
        warnings.extend(bus.layer.carry_pauses().await.context("the pauses cannot be carried over")?);
        Ok(Ready { bus, traffic, admin, warnings })
    }

    async fn build(&self, running: Arc<Bus>, adopt: Option<String>) -> Result<Bus, Refusal> {
        let (launch, runtime, (done, built)) = (self.launch.clone(), Handle::current(), oneshot::channel());
        let build = move || {
            let built = launch.read().rebuild(&running, adopt, &runtime);
            drop(running);
            let _ = done.send(built);
        };
        std::thread::Builder::new().stack_size(BUILDER_STACK).spawn(build).map_err(anyhow::Error::from)?;
        let built = built.await.map_err(|_| anyhow::anyhow!("building the configuration broke off"))?;
        built.map_err(|problems| Refusal {
            errors: problems.iter().map(ToString::to_string).collect(),
            needs_restart: Vec::new(),
        })
    }

    fn bind(&self, bus: &Bus) -> Result<(Bound, Bound)> {
        Ok((self.traffic.bind(&bus.listen)?, self.admin.bind(&[Listener { address: bus.admin, tls: None }])?))
    }

    async fn swap(&mut self, Ready { bus, traffic, admin, warnings }: Ready, by: &'static str) -> Arc<Report> {
        let (bus, before) = (Arc::new(bus), (self.roots(), self.admin()));
        // The old and the new would work on the same kept state.
        self.background.shutdown().await;
        self.launch.confine(&bus);
        bus.lasting.swap();
        let successors: Vec<_> = bus.triggers().cloned().collect();
        self.current.bus().triggers().for_each(|trigger| trigger.retire(&successors));
        logging::set_level(bus.log.level);
        self.put_in_force(&bus, traffic, admin).await;
        if before != (self.roots(), self.admin()) {
            tracing::info!(at = self.roots().join(" "), admin = %self.admin(), "the bus listens elsewhere");
        }
        let needs_restart = (bus.log.format != self.log_format).then_some("log.format");
        self.reporter.succeeded(by, &bus, warnings, needs_restart.into_iter().collect())
    }

    /// For the first configuration as for every other, before it gets a request.
    async fn put_in_force(&mut self, bus: &Arc<Bus>, traffic: Bound, admin: Bound) {
        bus.layer.start().await;
        bus.switches.adopt().await;
        self.current.set(bus.clone());
        let patience = bus.site.bounds.limits.read_timeout.0;
        self.traffic.adopt(traffic, patience);
        self.admin.adopt(admin, patience);
        bus.layer.introduce(self.launch.profile(self.admin()));
        let own = bus.consumers.iter().filter(|consumer| bus.layer.runs(&consumer.service.name));
        self.consumers.adopt(&own.cloned().collect::<Vec<_>>());
        for work in bus.background.clone() {
            self.background.spawn(async move { work.run().await });
        }
    }
}

/// Why a reload has changed nothing.
struct Refusal {
    errors: Vec<String>,
    needs_restart: Vec<&'static str>,
}

/// Fails if there is any cause.
fn refuse(causes: Vec<String>, advice: &str) -> Result<(), Refusal> {
    let errors: Vec<_> = causes.iter().map(|cause| format!("{cause}; {advice}")).collect();
    if errors.is_empty() { Ok(()) } else { Err(Refusal { errors, needs_restart: Vec::new() }) }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self { errors: vec![format!("{error:#}")], needs_restart: Vec::new() }
    }
}
