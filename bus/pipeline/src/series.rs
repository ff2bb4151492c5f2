//! The one registry that all configurations share, and the removal of series that none of them has a use for.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};

use prometheus::Registry;
use prometheus::core::{Collector, MetricVec, MetricVecBuilder};

use crate::lock;

/// It stands for every series that has all these labels.
type Claim = Vec<(String, String)>;

/// Held by whatever a build has made that can add a series.
pub(crate) struct Build;

#[derive(Default)]
pub(crate) struct Series {
    pub registry: Registry,
    families: Mutex<HashMap<String, Box<dyn Family>>>,
    builds: Mutex<Vec<(Weak<Build>, HashSet<Claim>)>>,
}

trait Family: Any + Send {
    fn labels(&self) -> Vec<String>;
    fn remove_all(&self, claims: &HashSet<Claim>);
}

impl<T: MetricVecBuilder + 'static> Family for MetricVec<T> {
    fn labels(&self) -> Vec<String> {
        self.desc().iter().flat_map(|desc| desc.variable_labels.clone()).collect()
    }

    fn remove_all(&self, claims: &HashSet<Claim>) {
        let shapes: HashSet<Vec<&String>> =
            claims.iter().map(|claim| claim.iter().map(|(name, _)| name).collect()).collect();
        for series in self.collect().iter().flat_map(|family| family.get_metric()) {
            let labels: HashMap<_, _> = series.get_label().iter().map(|pair| (pair.name(), pair.value())).collect();
            let label = |name: &&String| Some(((*name).clone(), (*labels.get(name.as_str())?).to_owned()));
            let mut own = shapes.iter().filter_map(|names| names.iter().map(label).collect::<Option<Claim>>());
            if own.any(|claim| claims.contains(&claim)) {
                let _ = self.remove(&labels);
            }
        }
    }
}

impl Series {
    /// The family of this name, which is made if this is the first build to ask for it.
    pub fn family<T: MetricVecBuilder + 'static>(
        &self,
        name: &str,
        make: impl FnOnce() -> prometheus::Result<MetricVec<T>>,
    ) -> MetricVec<T> {
        let mut families = lock(&self.families);
        let family: &dyn Any = &**families.entry(name.to_owned()).or_insert_with(|| Box::new(self.register(make())));
        family.downcast_ref::<MetricVec<T>>().expect("a metric has one type").clone()
    }

    pub fn labels(&self) -> HashMap<String, Vec<String>> {
        lock(&self.families).iter().map(|(name, family)| (name.clone(), family.labels())).collect()
    }

    pub fn register<C: Collector + Clone + 'static>(&self, metric: prometheus::Result<C>) -> C {
        let metric = metric.expect("metric names and labels are valid");
        self.registry.register(Box::new(metric.clone())).expect("each metric is registered once");
        metric
    }

    pub fn begin_build(&self) -> Arc<Build> {
        let build = Arc::new(Build);
        lock(&self.builds).push((Arc::downgrade(&build), HashSet::new()));
        build
    }

    pub fn claim(&self, build: &Arc<Build>, labels: &[(&str, &str)]) {
        let claim = labels.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        if let Some((_, claims)) = lock(&self.builds).iter_mut().find(|(own, _)| own.as_ptr() == Arc::as_ptr(build)) {
            claims.insert(claim);
        }
    }

    /// Gives the number of builds that are still in use.
    pub fn tidy(&self) -> usize {
        let mut builds = lock(&self.builds);
        let mut lapsed: HashSet<Claim> =
            builds.extract_if(.., |(build, _)| build.strong_count() == 0).flat_map(|(_, claims)| claims).collect();
        lapsed.retain(|claim| !builds.iter().any(|(_, claims)| claims.contains(claim)));
        if !lapsed.is_empty() {
            lock(&self.families).values().for_each(|family| family.remove_all(&lapsed));
        }
        builds.len()
    }
}
