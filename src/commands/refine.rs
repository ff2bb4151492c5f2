use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail};
use tokio::runtime::Runtime;
use wsmb_config::topology::refine::{Catalogue, Finding, Given, Pattern, Refinement, Revision, Verdict};

use super::graph::survey;
use super::{DEFAULT_FILE, print};

#[derive(clap::Args)]
#[command(override_usage = "wsmb refine [OPTIONS] [PATTERN [SERVICE]] [FILE]")]
pub struct Options {
    /// Without a service, lists where patterns apply; with one, prints the change as a diff. FILE is wsmb.yaml by
    /// default, and is known by its ending or a `/`
    #[arg(value_name = "PATTERN SERVICE FILE", num_args = 0..=3)]
    words: Vec<String>,
    /// Apply the change, keeping comments and layout
    #[arg(long)]
    write: bool,
    /// Change only this operation of the service
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// A parameter of the pattern; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    with: Vec<(String, String)>,
    /// A file with a pattern of your own; may be repeated
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(_, value)| !value.is_empty());
    pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

pub fn run(Options { mut words, write, operation, with, catalogue }: Options) -> Result<()> {
    let is_third = words.len() >= 3;
    let is_file = |word: &mut String| {
        is_third
            || word.contains('/')
            || [".yaml", ".yml", ".json"].iter().any(|own| word.to_lowercase().ends_with(own))
    };
    let file = PathBuf::from(words.pop_if(is_file).unwrap_or(DEFAULT_FILE.to_owned()));
    if words.len() != 2 && (write || operation.is_some() || (words.is_empty() && !with.is_empty())) {
        bail!("name a pattern and a service, as in `wsmb refine validation orders`; `wsmb refine` lists them");
    }
    let catalogue = Catalogue::with(&catalogue).map_err(Error::msg)?;
    let patterns = match words.first() {
        Some(name) => {
            let pattern = catalogue.get(name).map_err(Error::msg)?;
            vec![(pattern, pattern.take(with, operation).map_err(Error::msg)?)]
        }
        None => catalogue.patterns().map(|pattern| (pattern, Given::default())).collect(),
    };
    let runtime = Runtime::new()?;
    let survey = survey(&file, &runtime)?;
    let (Some(service), [(pattern, given)]) = (words.get(1), &patterns[..]) else {
        let sections = patterns.iter().zip(survey.review(&patterns)).map(|((own, _), found)| section(own, &found));
        let sections = sections.collect::<Vec<_>>().join("\n");
        return print(format!("{sections}\n`wsmb refine PATTERN SERVICE{}` shows a change.\n", named(&file)));
    };
    let refinement = survey.refine(pattern, service, given, runtime.handle()).map_err(Error::msg)?;
    match refinement.revisions.is_empty() {
        true => explain(pattern, service, given, &refinement.findings),
        false => show(&refinement, write),
    }
}

fn named(file: &Path) -> String {
    if file == Path::new(DEFAULT_FILE) { String::new() } else { format!(" {}", file.display()) }
}

fn section(pattern: &Pattern, findings: &[Finding]) -> String {
    let mut text = format!("{}: {}\n  risk      {}\n", pattern.name, pattern.summary, pattern.removes);
    text.extend(pattern.parameters.iter().map(|(name, own)| format!("  --with    {name}: {}\n", own.about)));
    for Finding { service, subject, verdict } in findings {
        text += &match verdict {
            Verdict::Applies => format!("  applies   {service} ({subject})\n"),
            Verdict::Unmet(cause) => format!("  unmet     {service} ({subject}): {cause}\n"),
            Verdict::InPlace => format!("  in place  {service} ({subject})\n"),
        };
    }
    text + if findings.is_empty() { "  Nothing here has this risk.\n" } else { "" }
}

fn unmet(findings: &[Finding]) -> impl Iterator<Item = String> {
    findings.iter().filter_map(|own| match &own.verdict {
        Verdict::Unmet(cause) => Some(format!("{}: {cause}", own.subject)),
        _ => None,
    })
}

/// Says why nothing changes.
fn explain(pattern: &Pattern, service: &str, given: &Given, findings: &[Finding]) -> Result<()> {
    let name = &pattern.name;
    let parameters: Vec<_> = pattern.parameters.keys().filter(|own| given.0.contains_key(*own)).cloned().collect();
    let parameters = parameters.join(", ");
    if findings.is_empty() && !parameters.is_empty() {
        bail!(
            "{service} has nothing that {name} applies to with this {parameters}; `wsmb refine {name}` lists its places"
        );
    }
    if findings.is_empty() {
        bail!("{service} has nothing that {name} applies to");
    }
    if findings.iter().all(|own| own.verdict != Verdict::InPlace) {
        bail!("{name} cannot be applied to {service}\n  {}", unmet(findings).collect::<Vec<_>>().join("\n  "));
    }
    unmet(findings).for_each(|cause| eprintln!("Left as it is, {cause}"));
    eprintln!("Nothing to change: {name} is in place in {service}.");
    if !parameters.is_empty() {
        eprintln!("What is there stays as it is, even if it has another {parameters}; to change that, edit the file.");
    }
    Ok(())
}

/// Only the diff goes to standard output, so that it can be piped to `patch`.
fn show(Refinement { findings, revisions, changes }: &Refinement, write: bool) -> Result<()> {
    if write {
        Revision::write_all(revisions).map_err(Error::msg)?;
    }
    for revision in revisions {
        let (diff, flaw) = revision.diff();
        print(diff)?;
        if let Some(flaw) = flaw.filter(|_| !write) {
            eprintln!("warning: `patch` cannot apply this diff, since {flaw}; use --write");
        }
    }
    eprintln!();
    changes.iter().for_each(|change| eprintln!("- {change}"));
    unmet(findings).for_each(|cause| eprintln!("- Left as it is, {cause}"));
    let files: Vec<_> = revisions.iter().map(|own| own.file.display().to_string()).collect();
    match write {
        true => eprintln!("\nWrote {}.", files.join(", ")),
        false => eprintln!("\nNothing is written yet; add --write."),
    }
    Ok(())
}
