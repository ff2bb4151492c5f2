//! A checked configuration, with everything loaded and nothing listening yet.

use std::mem::take;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use ipnet::IpNet;
use tokio::runtime::Handle;
use url::Url;
use wsmb_amqp::AmqpEntrance;
use wsmb_http::{Publicity, Site};
use wsmb_pipeline::options::{Limits, Problem};
use wsmb_pipeline::{Background, Metrics, Service};
use wsmb_registry::trade::Registry;
use wsmb_reliability::{Layer, Location};
use wsmb_security::tls::ServerTls;
use wsmb_soap::wsdl::Snapshots;

use crate::build::{Assembly, Builder, Library};
use crate::options::FileOptions;
use crate::read::Findings;
use crate::switches::Switchboard;
use crate::{Config, Lasting, LogOptions};

pub const CONTRACTS: &str = "contracts";
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Run,
    /// Writes nothing.
    Check,
}

pub struct Bus {
    pub listen: Vec<Listener>,
    pub admin: SocketAddr,
    pub token: Option<String>,
    pub folder: PathBuf,
    pub store: Location,
    pub layer: Arc<Layer>,
    pub site: Arc<Site>,
    pub registry: Arc<Registry>,
    pub procedures: Arc<wsmb_procedures::Procedures>,
    pub log: LogOptions,
    pub contracts: Snapshots,
    pub lasting: Lasting,
    pub consumers: Vec<Arc<AmqpEntrance>>,
    pub background: Vec<Arc<dyn Background>>,
    pub served: Vec<Served>,
    pub detours: Vec<wsmb_handlers::Switch>,
    pub switches: Arc<Switchboard>,
    pub warnings: Vec<Problem>,
}

#[derive(Clone)]
pub struct Listener {
    pub address: SocketAddr,
    pub tls: Option<ServerTls>,
}

impl Bus {
    pub fn triggers(&self) -> impl Iterator<Item = &Arc<wsmb_registry::trigger::Trigger>> {
        self.served.iter().flat_map(|served| &served.triggers)
    }

    /// Listens at these addresses instead. Each has the TLS of the configured one in its place, or else of the last,
    /// so that choosing a port never turns TLS off. For the same reason, none that has TLS can be left out.
    pub fn listen_at(&mut self, addresses: &[SocketAddr]) -> Result<(), String> {
        if let Some(Listener { address, .. }) = self.listen.iter().skip(addresses.len()).find(|own| own.tls.is_some()) {
            return Err(format!(
                "--listen would drop the TLS listener at {address}; give it once for each of the {} in `listen`, or not at all",
                self.listen.len()
            ));
        }
        let tls = |index: usize| self.listen.get(index).or(self.listen.last()).and_then(|own| own.tls.clone());
        self.listen =
            addresses.iter().enumerate().map(|(index, &address)| Listener { address, tls: tls(index) }).collect();
        Ok(())
    }
}

/// A service, as an operator would describe it.
pub struct Served {
    pub service: Arc<Service>,
    pub triggers: Vec<Arc<wsmb_registry::trigger::Trigger>>,
    pub paths: Vec<String>,
    /// Its entrances on brokers, without credentials.
    pub queues: Vec<String>,
    /// Every destination that its `to` keys and routes name, without credentials.
    pub destinations: Vec<String>,
}

impl Config {
    /// Loads contracts and stylesheets, and checks everything. It blocks, so it must not be called from a task.
    pub fn build(mut self, purpose: Purpose, runtime: &Handle) -> Result<Bus, Vec<Problem>> {
        let contracts = Snapshots::new(self.admin().2.join(CONTRACTS), purpose == Purpose::Run);
        self.build_first(contracts, runtime)
    }

    pub(crate) fn build_first(&mut self, contracts: Snapshots, runtime: &Handle) -> Result<Bus, Vec<Problem>> {
        self.build_after(None, contracts, runtime).inspect(|bus| bus.lasting.swap())
    }

    /// Likewise, beside a bus that runs. That is not affected until [`Lasting::swap`]. Contracts from URLs stay as the
    /// running bus has them, but for the one that `adopt` names, or `all`.
    pub fn rebuild(mut self, running: &Bus, adopt: Option<String>, runtime: &Handle) -> Result<Bus, Vec<Problem>> {
        let (contracts, file) = (running.contracts.next(self.admin().2.join(CONTRACTS), adopt), self.file.clone());
        let bus = self.build_after(Some(running), contracts.clone(), runtime)?;
        if let Some(stray) = contracts.unknown_adoption() {
            return Err(vec![file.unknown("contract to adopt", stray, contracts.drifts().keys().map(String::as_str))]);
        }
        bus.lasting.keeper.at_swap(move || {
            contracts.save_all().iter().for_each(|warning| tracing::warn!(warning, "check the data folder"));
        });
        Ok(bus)
    }

    fn build_after(
        &mut self,
        before: Option<&Bus>,
        contracts: Snapshots,
        runtime: &Handle,
    ) -> Result<Bus, Vec<Problem>> {
        let ((admin, token, folder), log) = (self.admin(), self.log());
        let Self { options, file, findings } = self;
        let lasting = Lasting::after(before.map(|bus| &bus.lasting), limits(options, findings));
        let Lasting { bounds, metrics, layer, .. } = &lasting;
        let store = crate::database::take(&mut options.store, metrics, findings)
            .map_or_else(|| Location::Folder(folder.clone()), Location::Postgres);
        let mut library = Library::new(runtime.clone(), contracts.clone(), options, metrics);
        if findings.entered.is_none() {
            library.load_all(options);
        }
        let publicity = publicity(options, findings);
        let listen = listeners(options, metrics, findings);
        check_settings(options, findings);
        if options.services.0.is_empty() && findings.errors.is_empty() {
            findings
                .errors
                .insert(file.problem("no service is defined; `wsmb init --wsdl SRC` writes a file to start from"));
        }
        let Assembly { paths, consumers, mut background, served, detours, registry, procedures, office } =
            Builder::new(options, library, &lasting, findings).build();
        if !findings.errors.is_empty() {
            return Err(take(&mut findings.errors).into_iter().collect());
        }
        let switches = Arc::new(Switchboard::new(&detours, &served, &lasting));
        background.push(switches.clone());

        Ok(Bus {
            listen,
            admin,
            token,
            folder,
            store,
            site: Arc::new(Site {
                paths,
                publicity,
                health_path: options.health_path.as_ref().map(|path| path.value.clone()),
                bounds: bounds.clone(),
                metrics: metrics.clone(),
                tickets: Some(layer.clone()),
                office,
            }),
            layer: layer.clone(),
            registry,
            procedures,
            log,
            contracts,
            lasting,
            consumers,
            background,
            served,
            detours,
            switches,
            warnings: take(&mut findings.warnings).into_iter().collect(),
        })
    }
}

fn listeners(options: &FileOptions, metrics: &Metrics, findings: &mut Findings) -> Vec<Listener> {
    let Some(written) = &options.listen else { return vec![Listener { address: (LOOPBACK, 8080).into(), tls: None }] };
    let listeners = written.iter().map(|own| {
        let tls = own.tls.as_ref().and_then(|tls| findings.note(tls.build(metrics)));
        Listener { address: own.address.0, tls }
    });
    listeners.collect()
}

fn limits(options: &FileOptions, findings: &mut Findings) -> Limits {
    let Some(limits) = &options.limits else { return Limits::default() };
    // Stylesheets and signature checks recurse once for each level.
    if !(3..=1000).contains(&limits.depth) {
        findings.errors.insert(limits.place.problem("`depth` must be between 3 and 1000"));
    }
    if [limits.attributes, limits.mime_parts, limits.split_parts].contains(&0) {
        findings.errors.insert(limits.place.problem("a limit must be at least 1"));
    }
    limits.value
}

fn publicity(options: &FileOptions, findings: &mut Findings) -> Publicity {
    let public_url =
        options.public_url.as_ref().and_then(|text| {
            let is_root = |url: &Url| {
                matches!(url.scheme(), "http" | "https")
                    && url.query().is_none()
                    && url.fragment().is_none()
                    && url.username().is_empty()
            };
            let url = Url::parse(text).ok().filter(is_root);
            findings.errors.extend(url.is_none().then(|| {
                text.place.problem("expected a URL such as https://api.example.com or https://example.com/soap")
            }));
            url
        });
    let mut trusted_proxies = Vec::new();
    for text in options.trusted_proxies.iter().flat_map(|all| all.iter()) {
        match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) => trusted_proxies.push(network),
            Err(_) => {
                findings.errors.extend([text.place.problem("expected an IP address, or a network such as 10.0.0.0/8")])
            }
        }
    }
    Publicity { public_url, trusted_proxies }
}

fn check_settings(options: &FileOptions, findings: &mut Findings) {
    let token = options.admin.as_ref().and_then(|admin| admin.token.as_ref());
    let listen = options.listen.as_ref().filter(|all| all.is_empty() && !findings.damaged.contains(&all.place));
    let problems = [
        listen.map(|all| all.place.problem("`listen` needs at least one address")),
        token.filter(|token| token.trim().is_empty()).map(|token| token.place.problem("the token is empty")),
        options
            .health_path
            .as_ref()
            .filter(|path| !path.starts_with('/'))
            .map(|path| path.place.problem("a path starts with `/`")),
        options
            .store
            .as_ref()
            .filter(|store| !wsmb_store::Address::can_be_folder(store))
            .map(|store| store.place.problem("expected a folder, or a postgres:// URL")),
    ];
    findings.errors.extend(problems.into_iter().flatten());
}
