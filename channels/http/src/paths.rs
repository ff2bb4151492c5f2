//! Which service a path belongs to. Paths ignore case and a final slash.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;
use wsmb_json::Route;
use wsmb_pipeline::Service;

use crate::facade::{Door, Doors, Facade};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A service at one of its paths.
pub struct Mount {
    pub service: Arc<Service>,
    /// As configured. A final `/*` takes every path below.
    pub path: String,
    /// Overrules the charset labels of requests.
    pub charset: Option<Arc<str>>,
    /// The addresses on brokers that the published contract has as ports.
    pub advertised: Vec<String>,
    /// The paths of ports that a request's Body alone would not find, by port index.
    port_paths: HashMap<usize, String>,
}

impl Mount {
    /// `by_port` says that messages go to the addresses in the service's contract.
    pub fn new(service: Arc<Service>, path: &str, charset: Option<Arc<str>>, by_port: bool) -> Self {
        let mut port_paths = HashMap::new();
        if let Some(contract) = service.admission.contract.as_ref().filter(|_| by_port) {
            let base = path.trim_end_matches(['*', '/']);
            for (index, port) in contract.ports().iter().enumerate().filter(|(index, port)| {
                port.address.is_some() && !port.has_other_transport() && contract.needs_own_path(*index)
            }) {
                let shared =
                    contract.ports().iter().filter(|other| other.name.eq_ignore_ascii_case(&port.name)).count() > 1;
                let name = if shared { format!("{}.{}", port.service, port.name) } else { port.name.clone() };
                port_paths.insert(index, format!("{base}/{name}"));
            }
        }
        Self { service, path: path.to_owned(), charset, advertised: Vec::new(), port_paths }
    }

    /// The path to publish, for the contract or one of its ports, to a caller who asked at `asked`.
    pub fn published<'a>(&'a self, port: Option<usize>, asked: &'a str) -> Cow<'a, str> {
        let path = match port.and_then(|port| self.port_paths.get(&port)) {
            Some(own) => own,
            None if !self.path.ends_with('*') => &self.path,
            None if self.port_paths.is_empty() => return asked.into(),
            None => self.path.trim_end_matches('*'),
        };
        utf8_percent_encode(&percent_decode_str(path).decode_utf8_lossy(), ESCAPED).to_string().into()
    }
}

#[derive(Default)]
pub struct Paths {
    exact: HashMap<String, (Arc<Mount>, Option<usize>)>,
    below: BTreeMap<String, Arc<Mount>>,
    mounts: Vec<Arc<Mount>>,
    pub(crate) doors: Doors,
}

impl Paths {
    /// Fails with the name of the service that has the path already.
    pub fn add(&mut self, mount: Mount) -> Result<(), Arc<str>> {
        let mount = Arc::new(mount);
        let mut own: Vec<_> =
            mount.port_paths.iter().map(|(port, path)| (key(path).into_owned(), Some(*port))).collect();
        match mount.path.strip_suffix("/*").map(key) {
            None => own.push((key(&mount.path).into_owned(), None)),
            Some(prefix) => {
                if let Some(holder) = self.below.get(&*prefix) {
                    return Err(holder.service.name.clone());
                }
                self.below.insert(prefix.into_owned(), mount.clone());
            }
        }
        for (path, port) in own {
            if let Some(door) = self.doors.at(&path).into_iter().find(|door| *door.owner() != mount.service.name) {
                return Err(door.owner().clone());
            }
            if let Some((holder, _)) = self.exact.insert(path, (mount.clone(), port)) {
                return Err(holder.service.name.clone());
            }
        }
        self.mounts.push(mount);
        Ok(())
    }

    /// Fails with what is in the way. A service's own SOAP paths are not, since the Content-Type tells them apart.
    pub fn add_route(&mut self, facade: &Arc<Facade>, route: Route) -> Result<(), String> {
        let stem = stem(&route);
        let near = match route.keys().next() {
            None => Vec::from_iter(self.exact.get_key_value(&stem)),
            Some(_) => self.exact.iter().filter(|(path, _)| path.starts_with(&stem)).collect(),
        };
        let mut others = near.into_iter().filter(|(_, (mount, _))| !Arc::ptr_eq(&mount.service, &facade.mount.service));
        if let Some((path, (mount, _))) = others.find(|(path, _)| route.matches(path)) {
            return Err(format!("the path {path} of the service `{}`", mount.service.name));
        }
        self.doors.add(Door { facade: facade.clone(), route })
    }

    pub(crate) fn is_exact(&self, path: &str) -> bool {
        self.exact.contains_key(&*key(path))
    }

    pub fn mounts(&self) -> &[Arc<Mount>] {
        &self.mounts
    }

    /// The service at `path`, and the port that the path stands for, if any.
    pub(crate) fn find(&self, path: &str) -> Option<(&Mount, Option<usize>)> {
        let path = key(path);
        if let Some((mount, port)) = self.exact.get(&*path) {
            return Some((mount, *port));
        }
        let mount = upwards(&path).find_map(|prefix| self.below.get(prefix))?;
        // A client that was only given a new host still calls its port's original path.
        let contract = mount.service.admission.contract.as_ref().filter(|_| !mount.port_paths.is_empty());
        let has_path = |address: &str| Url::parse(address).is_ok_and(|url| key(url.path()) == path);
        Some((
            mount,
            contract.and_then(|contract| {
                contract.ports().iter().position(|port| port.address.as_deref().is_some_and(has_path))
            }),
        ))
    }
}

/// A path, and then each that it is below.
pub(crate) fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(path).chain(path.rmatch_indices('/').map(|(end, _)| &path[..end]))
}

/// The [`key`] of a route's path, up to its first `{key}`.
pub(crate) fn stem(route: &Route) -> String {
    key(route.path().split('{').next().unwrap_or("")).into_owned()
}

pub(crate) fn key(path: &str) -> Cow<'_, str> {
    let path = path.trim_end_matches('/');
    if path.bytes().any(|byte| byte == b'%' || byte.is_ascii_uppercase() || !byte.is_ascii()) {
        return percent_decode_str(path).decode_utf8_lossy().to_lowercase().into();
    }
    path.into()
}
