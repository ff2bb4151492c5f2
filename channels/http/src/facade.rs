//! The paths at which services take JSON.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use http::Method;
use wsmb_json::{Mapping, Route, openapi};
use wsmb_pipeline::Allowed;

use crate::Mount;
use crate::paths::{key, stem, upwards};

/// A service's operations in JSON, below one of its paths.
pub struct Facade {
    pub(crate) mount: Arc<Mount>,
    pub(crate) mapping: Arc<Mapping>,
    /// The routes that operations were given.
    own: Vec<Route>,
    document: OnceLock<String>,
}

impl Facade {
    pub fn new(mount: Arc<Mount>, mapping: Arc<Mapping>, own: Vec<Route>) -> Arc<Self> {
        Arc::new(Self { mount, mapping, own, document: OnceLock::new() })
    }

    fn below(&self, method: Method, name: &str, operation: &str) -> Route {
        Route::below(method, self.mount.path.trim_end_matches('*'), name, operation)
    }

    pub(crate) fn usual_route(&self, operation: &str) -> Route {
        self.below(Method::POST, operation, operation)
    }

    fn operation_routes(&self) -> impl Iterator<Item = Route> {
        self.mapping.forms().map(|form| self.usual_route(&form.operation().name))
    }

    /// Those that need no configuring. The document's has no operation.
    pub fn usual_routes(&self) -> impl Iterator<Item = Route> {
        self.operation_routes().chain([self.below(Method::GET, "openapi.json", "")])
    }

    /// The OpenAPI document, for a caller who knows the bus as `root`.
    pub(crate) fn document(&self, root: &str) -> String {
        let rest = self.document.get_or_init(|| {
            let service = &self.mount.service;
            let needs_caller = |name: &str| service.operations.plan(Some(name)).allowed != Allowed::Anyone;
            let routes = Vec::from_iter(self.own.iter().cloned().chain(self.operation_routes()));
            openapi(&self.mapping, &service.name, &routes, &needs_caller).to_string()
        });
        format!("{},\"servers\":{}}}", &rest[..rest.len() - 1], serde_json::json!([{"url": root}]))
    }
}

pub(crate) struct Door {
    pub facade: Arc<Facade>,
    pub route: Route,
}

/// By the stems of their routes.
#[derive(Default)]
pub(crate) struct Doors {
    fixed: BTreeMap<String, Vec<Door>>,
    with_keys: BTreeMap<String, Vec<Door>>,
}

impl Door {
    pub fn owner(&self) -> &Arc<str> {
        &self.facade.mount.service.name
    }

    fn is_usual(&self) -> bool {
        self.route.path() == self.facade.usual_route(&self.route.operation).path()
    }

    /// Within a service, methods tell routes apart, a path without keys comes before one with them, and two
    /// operations may differ in case alone.
    fn collides_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.route, &other.route);
        let is_ambiguous = || match (own.keys().next(), others.keys().next()) {
            (None, None) => own.path() == others.path() || !(self.is_usual() && other.is_usual()),
            (own, others) => own.is_some() && others.is_some(),
        };
        own.overlaps(others) && (self.owner() != other.owner() || (own.method == others.method && is_ambiguous()))
    }
}

impl Doors {
    pub fn is_empty(&self) -> bool {
        self.fixed.is_empty()
    }

    /// Fails with the door that is in its way.
    pub fn add(&mut self, door: Door) -> Result<(), String> {
        let (path, has_keys) = (stem(&door.route), door.route.keys().next().is_some());
        let mut near = self.with_keys_above(&path);
        near.extend(self.fixed.get(&path).into_iter().flatten());
        for all in [&self.fixed, &self.with_keys].into_iter().filter(|_| has_keys) {
            // `0` is the character after `/`.
            near.extend(all.range(format!("{path}/")..format!("{path}0")).flat_map(|(_, doors)| doors));
        }
        if let Some(other) = near.into_iter().find(|own| own.collides_with(&door)) {
            return Err(format!("{} {} of the service `{}`", other.route.method, other.route.path(), other.owner()));
        }
        let all = if has_keys { &mut self.with_keys } else { &mut self.fixed };
        all.entry(path).or_default().push(door);
        Ok(())
    }

    fn with_keys_above(&self, path: &str) -> Vec<&Door> {
        upwards(path).filter_map(|stem| self.with_keys.get(stem)).flatten().collect()
    }

    /// Those that a path leads to, the best first.
    pub fn at(&self, path: &str) -> Vec<&Door> {
        let key = key(path);
        let mut found = Vec::from_iter(self.fixed.get(&*key).into_iter().flatten());
        if found.len() > 1 {
            found.sort_by_key(|door| door.route.path() != path.trim_end_matches('/'));
        }
        found.extend(self.with_keys_above(&key).into_iter().filter(|door| door.route.matches(path)));
        found
    }
}
