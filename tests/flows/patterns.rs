//! docs/patterns.md names only what exists.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../../docs/patterns.md");

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")
}

/// The pattern, what gives it, and its example.
fn rows() -> Vec<[&'static str; 3]> {
    let cells = PAGE.lines().filter(|line| line.starts_with("| ")).skip(1).map(|line| line.split('|').map(str::trim));
    let rows = cells.map(|cells| cells.skip(1).take(3).collect::<Vec<_>>().try_into().unwrap());
    rows.filter(|[pattern, ..]: &[&str; 3]| !pattern.starts_with("**")).collect()
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
}

/// The keys in what is set as code.
fn keys(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split('`').skip(1).step_by(2).flat_map(|code| code.split([' ', '{', '[']));
    let named = words.filter_map(|word| word.strip_suffix(':'));
    named.filter(|key| !key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
}

#[test]
fn each_of_the_65_patterns_has_a_tested_example_or_is_not_supported() {
    let rows = rows();
    assert_eq!((rows.len(), rows.iter().map(|row| row[0]).collect::<BTreeSet<_>>().len()), (65, 65));
    for [pattern, lines, example] in rows {
        assert_eq!(links(example).count(), usize::from(!lines.starts_with("Not supported")), "{pattern}");
        for file in links(example) {
            let text = fs::read_to_string(docs().join(file)).unwrap_or_else(|_| panic!("{pattern}: no {file}"));
            assert!(["\ntests:", "#[test]"].iter().any(|mark| text.contains(mark)), "{file} tests nothing");
            for key in keys(lines) {
                assert!(text.contains(&format!("{key}:")), "{pattern}: {file} does not use `{key}`");
            }
        }
    }
}

#[test]
fn every_key_is_in_the_schema() {
    let schema = include_str!("../../docs/wsmb.schema.json");
    for key in keys(PAGE) {
        assert!(schema.contains(&format!("\"{key}\": {{")), "there is no key `{key}`");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in ["patterns.md", "flows.md", "mirror.md"] {
        for link in links(&fs::read_to_string(docs().join(page)).unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = docs().join(if file.is_empty() { page } else { file });
            assert!(path.exists(), "{page}: there is no {file}");
            let is_named = |line: &str| {
                line.starts_with('#') && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
            };
            assert!(anchor.is_empty() || fs::read_to_string(path).unwrap().lines().any(is_named), "{page}: no {link}");
        }
    }
}
