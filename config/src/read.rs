//! A configuration file and all that it includes.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wsmb_pipeline::options::{List, Located, Map, Place, Problem, Short};

use crate::cases::mocks::Mocks;
use crate::options::{DestinationOptions, EntranceOptions, FileOptions, ServiceOptions, To};
use crate::topology::survey::Surveyor;
use crate::{LogOptions, yaml};

/// What is wrong so far.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub errors: BTreeSet<Problem>,
    pub warnings: BTreeSet<Problem>,
    /// A value whose variable or file is missing is left out without an error.
    pub without_secrets: bool,
    /// Places from below which something was left out. What seems to be missing there is not reported.
    pub damaged: HashSet<Place>,
    /// The keys that were left out. Nor is a reference to one of them reported.
    pub cut_names: HashSet<String>,
    /// Each value that had a `${...}`, as it is written, by what it became.
    pub written: HashMap<String, String>,
    /// Present while the files are read for `wsmb test`.
    pub rehearsal: Option<yaml::Rehearsal>,
    pub mocks: Mocks,
    pub surveyor: Surveyor,
    /// For the bus of one case: the services that it sends its requests to.
    pub entered: Option<HashSet<Arc<str>>>,
    /// For each kind of name, where those of the files that were merged so far are defined.
    pub defined: HashMap<&'static str, HashMap<String, Place>>,
}

impl Findings {
    /// Keeps a problem, unless it is a mere consequence of one that is known already.
    pub fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.errors.extend((!self.damaged.contains(&problem.place)).then_some(problem))).ok()
    }

    /// The problem that `key` is missing. If such a key was left out for want of its secret, it is not reported.
    pub fn lacking(&mut self, key: &str, place: &Place, message: &str) -> Problem {
        self.excuse(key, place);
        place.problem(message)
    }

    /// Drops the problems at a place that needs `key`, if such a key was left out for want of its secret.
    pub fn excuse(&mut self, key: &str, place: &Place) {
        if self.cut_names.contains(key) {
            self.damaged.insert(place.clone());
        }
    }
}

/// Options that have been read, but not yet checked against each other.
#[derive(Debug)]
pub struct Config {
    pub(crate) options: FileOptions,
    pub(crate) file: Place,
    pub(crate) findings: Findings,
}

impl Config {
    /// Mistakes are kept, to be reported together with those that building finds.
    pub fn read(path: &Path, without_secrets: bool) -> Self {
        Self::read_with(path, Findings { without_secrets, ..Findings::default() })
    }

    pub(crate) fn read_with(path: &Path, mut findings: Findings) -> Self {
        let file = Place { file: Arc::new(path.to_owned()), line: 0, column: 0 };
        let mut options = read_file(path, false, &mut findings);
        let mut seen: HashSet<PathBuf> = path.canonicalize().into_iter().collect();
        let mut pending = VecDeque::from(std::mem::take(&mut options.include).0);
        while let Some(pattern) = pending.pop_front() {
            for path in matches(&pattern, &mut findings) {
                if path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                    let mut included = read_file(&path, true, &mut findings);
                    pending.extend(included.include.0.drain(..));
                    merge(&mut options, included, &mut findings);
                }
            }
        }
        let doors = Map(options.registry.doors());
        add("service", &mut options.services, doors, &mut findings);
        Self { options, file, findings }
    }

    /// One service that takes every path. It has no name until its contract gives it one.
    pub fn for_contract(wsdl: &str, to: Option<&str>) -> Self {
        fn at<T>(flag: &str, value: T) -> Located<T> {
            Located { value, place: Place { file: Arc::new(flag.into()), line: 0, column: 0 } }
        }
        let destination = |url: &str| DestinationOptions { url: Some(at("--to", url.into())), ..Default::default() };
        let service = ServiceOptions {
            wsdl: Some(at("--wsdl", wsdl.into())),
            from: Some(List(vec![Short(EntranceOptions { url: at("--wsdl", "/*".into()), ..Default::default() })])),
            to: to.map(|url| at("--to", To(List(vec![at("--to", Short(destination(url)))])))),
            ..ServiceOptions::default()
        };
        let options =
            FileOptions { services: Map(vec![(at("--wsdl", String::new()), service)]), ..FileOptions::default() };
        Self { options, file: Place::default(), findings: Findings::default() }
    }

    /// Where the admin port is, its token if the file has one, and the folder in which a generated one is kept.
    pub fn admin(&self) -> (SocketAddr, Option<String>, PathBuf) {
        let admin = self.options.admin.as_deref();
        let listen =
            admin.and_then(|admin| admin.listen).map_or((Ipv4Addr::LOCALHOST, 9464).into(), |address| address.0);
        let folder = self
            .options
            .store
            .as_ref()
            .filter(|store| wsmb_store::Address::can_be_folder(store))
            .map(Located::path)
            .or_else(|| std::env::var_os("WSMB_DATA").filter(|folder| !folder.is_empty()).map(PathBuf::from))
            .unwrap_or_else(|| self.file.folder().join("wsmb-data"));
        (listen, admin.and_then(|admin| admin.token.as_ref()).map(|token| token.value.clone()), folder)
    }

    /// Those that reading has found.
    pub fn mistakes(&self) -> impl Iterator<Item = &Problem> {
        self.findings.errors.iter()
    }

    pub fn log(&self) -> LogOptions {
        self.options.log.as_deref().copied().unwrap_or_default()
    }
}

fn read_file(path: &Path, is_included: bool, findings: &mut Findings) -> FileOptions {
    yaml::read(path, is_included, findings).unwrap_or_else(|problem| {
        findings.errors.insert(problem);
        FileOptions::default()
    })
}

/// The files that a pattern of `include` stands for now.
pub fn included(pattern: &str) -> Result<Vec<PathBuf>, String> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(pattern, options).map_err(|error| error.to_string())?;
    paths.collect::<Result<_, _>>().map_err(|error| error.to_string())
}

fn matches(pattern: &Located<String>, findings: &mut Findings) -> Vec<PathBuf> {
    let folder = PathBuf::from(glob::Pattern::escape(&pattern.place.folder().to_string_lossy()));
    let whole = folder.join(&pattern.value).to_string_lossy().into_owned();
    wsmb_xml::files::note_pattern(&whole);
    match included(&whole).inspect(|paths| paths.iter().for_each(|path| wsmb_xml::files::note(path))) {
        Ok(paths) if !paths.is_empty() => return paths,
        Ok(_) if pattern.contains(['*', '?', '[']) => {
            findings.warnings.insert(pattern.place.problem("no file matches the pattern"))
        }
        Ok(_) => {
            findings.errors.insert(pattern.place.problem(format!("there is no file {}", pattern.path().display())))
        }
        Err(cause) => findings.errors.insert(pattern.place.problem(cause)),
    };
    Vec::new()
}

fn merge(into: &mut FileOptions, included: FileOptions, findings: &mut Findings) {
    let FileOptions {
        listen,
        admin,
        store,
        public_url,
        trusted_proxies,
        health_path,
        log,
        tracing,
        limits,
        mail,
        test_setup,
        include: _,
        mut namespaces,
        mask,
        callers,
        destinations,
        steps,
        queues,
        topics,
        registry,
        procedures,
        services,
        tests,
    } = included;
    fn place<T>(option: Option<Located<T>>) -> Option<Place> {
        option.map(|found| found.place)
    }
    let settings = [
        place(listen),
        place(admin),
        place(store),
        place(public_url),
        place(trusted_proxies),
        place(health_path),
        place(log),
        place(tracing),
        place(limits),
        place(mail),
        place(test_setup),
        place(registry.addresses),
        place(registry.limits),
    ];
    findings.errors.extend(
        settings
            .iter()
            .flatten()
            .map(|place| place.problem("this is a setting of the whole bus; move it to the main file")),
    );

    namespaces.0.retain(|(prefix, namespace)| into.namespaces.get(prefix) != Some(namespace));
    add("prefix", &mut into.namespaces, namespaces, findings);
    into.mask.0.extend(mask.0);
    add("caller", &mut into.callers, callers, findings);
    add("destination", &mut into.destinations, destinations, findings);
    add("list of steps", &mut into.steps, steps, findings);
    add("queue", &mut into.queues, queues, findings);
    add("topic", &mut into.topics, topics, findings);
    add("type", &mut into.registry.types, registry.types, findings);
    add("offer", &mut into.registry.offers, registry.offers, findings);
    add("link", &mut into.registry.links, registry.links, findings);
    add("federation", &mut into.registry.federations, registry.federations, findings);
    add("procedure", &mut into.procedures, procedures, findings);
    add("service", &mut into.services, services, findings);
    if let Some(Located { value, place }) = tests {
        add("case", &mut into.tests.get_or_insert(Located { value: Map::default(), place }).value, value, findings);
    }
}

fn add<T>(kind: &'static str, into: &mut Map<T>, more: Map<T>, findings: &mut Findings) {
    if more.0.is_empty() {
        return;
    }
    let known = findings.defined.entry(kind).or_default();
    known.extend(into.0[known.len()..].iter().map(|(own, _)| (own.value.clone(), own.place.clone())));
    for (name, value) in more.0 {
        match known.get(&name.value) {
            Some(first) => {
                findings
                    .errors
                    .insert(name.place.problem(format!("the {kind} `{}` is already defined at {first}", name.value)));
            }
            None => into.0.push((name, value)),
        }
    }
}
