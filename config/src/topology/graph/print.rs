//! A topology as Mermaid or DOT. Nodes are numbered, so that text from the configuration stands only in labels.

use std::collections::HashMap;

use crate::topology::{Edge, Kind, Lane, Node};

/// Characters in a line of a label. Graphviz and Mermaid both draw a line at any length.
const WIDTH: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Mermaid,
    Dot,
}

impl Notation {
    /// Each edge comes with whether it is an aside. One is left out if either end is not among the nodes.
    pub(super) fn print<'t>(
        self,
        nodes: &[&Node],
        edges: impl Iterator<Item = (&'t Edge, bool)>,
        shown: &dyn Fn(&str) -> String,
    ) -> String {
        let label = |lines: Vec<String>| self.label(lines.iter().map(|line| shown(line)));
        let numbers: HashMap<_, _> = nodes.iter().enumerate().map(|(index, node)| (&*node.id, index + 1)).collect();
        let groups = nodes.chunk_by(|one, next| one.procedure == next.procedure).enumerate();
        let nodes = groups.flat_map(|(index, group)| {
            let lines = group.iter().map(|node| self.node(numbers[&*node.id], node.kind, &label(lines_of(node))));
            match &group[0].procedure {
                Some(name) => self.boxed(index, &label(vec![format!("procedure {name}")]), lines),
                None => lines.collect(),
            }
        });
        let edges = edges.filter_map(|(edge, is_aside)| {
            let ends = [*numbers.get(&*edge.from)?, *numbers.get(&*edge.to)?];
            let operations = Some(edge.operations.join(", ")).filter(|names| !names.is_empty());
            Some(self.edge(ends, &label(operations.into_iter().chain(edge.when.clone()).collect()), is_aside))
        });
        let body: String = nodes.chain(edges).map(|line| format!("  {line}\n")).collect();
        match self {
            Self::Mermaid => format!("flowchart LR\n{body}"),
            Self::Dot => format!("digraph wsmb {{\n  rankdir=LR;\n{body}}}\n"),
        }
    }

    fn boxed(self, number: usize, label: &str, lines: impl Iterator<Item = String>) -> Vec<String> {
        let (open, close) = match self {
            Self::Mermaid => (format!("subgraph p{number}[\"{label}\"]"), "end"),
            Self::Dot => (format!("subgraph cluster_{number} {{ label=\"{label}\";"), "}"),
        };
        [open].into_iter().chain(lines.map(|line| format!("  {line}"))).chain([close.to_owned()]).collect()
    }

    fn node(self, number: usize, kind: Kind, label: &str) -> String {
        let (open, close, shape) = match kind {
            Kind::Entrance => ("([", "])", "shape=box, style=rounded"),
            Kind::Service => ("[", "]", "shape=box"),
            Kind::Destination => ("[[", "]]", "shape=component"),
            Kind::Task => ("(", ")", "shape=ellipse"),
            Kind::Junction => ("{{", "}}", "shape=hexagon"),
        };
        match self {
            Self::Mermaid => format!("n{number}{open}\"{label}\"{close}"),
            Self::Dot => format!("n{number} [{shape}, label=\"{label}\"];"),
        }
    }

    fn edge(self, [from, to]: [usize; 2], label: &str, is_aside: bool) -> String {
        let (arrow, style) = if is_aside { ("-.->", ", style=dashed") } else { ("-->", "") };
        match (self, label) {
            (Self::Mermaid, "") => format!("n{from} {arrow} n{to}"),
            (Self::Mermaid, _) => format!("n{from} {arrow}|\"{label}\"| n{to}"),
            (Self::Dot, "") if !is_aside => format!("n{from} -> n{to};"),
            (Self::Dot, _) => format!("n{from} -> n{to} [label=\"{label}\"{style}];"),
        }
    }

    fn label(self, lines: impl Iterator<Item = String>) -> String {
        let lines = lines.flat_map(|line| wrapped(&line)).map(|line| self.escape(&line));
        lines.collect::<Vec<_>>().join(if self == Self::Mermaid { "<br>" } else { "\\n" })
    }

    fn escape(self, line: &str) -> String {
        let mut escaped = String::new();
        for (index, c) in line.char_indices() {
            match (self, c) {
                (Self::Mermaid, _) if !is_plain_in_mermaid(line.split_at(index)) => {
                    escaped += &format!("#{};", u32::from(c))
                }
                (Self::Dot, '"' | '\\') => escaped.extend(['\\', c]),
                (Self::Dot, '&') => escaped += "&amp;",
                _ => escaped.push(c),
            }
        }
        escaped
    }
}

/// Of the character between these two. Even in quotes, Mermaid reads HTML, Markdown, icons, formulas and some keywords.
fn is_plain_in_mermaid((before, rest): (&str, &str)) -> bool {
    let c = rest.chars().next().unwrap_or(' ');
    let is_in_word = before.ends_with(char::is_alphanumeric) && rest[c.len_utf8()..].starts_with(char::is_alphanumeric);
    match c {
        _ if ["direction", "style", "classDef", ":fa-", "$$"].iter().any(|own| rest.starts_with(own)) => false,
        '.' | '-' | ')' => before.contains(char::is_alphabetic),
        '_' => is_in_word,
        _ => c.is_alphanumeric() || " /,=?':${}(".contains(c),
    }
}

/// Breaks it between words, and makes a space of each run of white space or control characters.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn lines_of(node: &Node) -> Vec<String> {
    let head = [Some(node.name.clone()), node.url.clone()].into_iter().flatten();
    head.chain(node.remarks.iter().cloned()).chain(node.lanes.iter().flat_map(lane)).collect()
}

/// A line for each stage.
fn lane(Lane { operations, steps }: &Lane) -> Vec<String> {
    let owner = if operations.is_empty() { String::new() } else { operations.join(", ") + " " };
    let stages = steps.chunk_by(|one, next| one.stage == next.stage).map(|steps| {
        let names = steps.iter().map(|step| match &step.detail {
            Some(detail) => format!("{} ({detail})", step.kind()),
            None => step.kind().to_owned(),
        });
        format!("{owner}{}: {}", steps[0].stage, names.collect::<Vec<_>>().join(", "))
    });
    stages.chain((steps.is_empty() && !owner.is_empty()).then(|| format!("{owner}has no steps"))).collect()
}
