//! A federation's types, operations and offers as RDF, with its members' statements.

use std::collections::HashMap;

use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{GraphName, Literal, NamedNode, NamedOrBlankNode, Quad, Term, Triple};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wsmb_pipeline::now;

use crate::trade::records::{Sort, View, author};
use crate::trade::{Market, Terms};

pub(super) const WSMB: &str = "urn:wsmb:";
pub(super) const OFFER: &str = "urn:wsmb:offer:";
const TYPE: &str = "urn:wsmb:type:";
const OPERATION: &str = "urn:wsmb:operation:";
const PROPERTY: &str = "urn:wsmb:property:";
const MEMBER: &str = "urn:wsmb:member:";

/// Queries and Turtle have these without declaring them.
pub(super) const PREFIXES: [(&str, &str); 10] = [
    ("wsmb", WSMB),
    ("offer", OFFER),
    ("type", TYPE),
    ("op", OPERATION),
    ("prop", PROPERTY),
    ("member", MEMBER),
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What a worker makes the graph from.
#[derive(Serialize, Deserialize)]
pub struct Graph {
    types: Vec<TypeFacts>,
    /// They hold no address.
    offers: Vec<(String, Terms)>,
    /// N-Triples, each with its member.
    statements: Vec<(Option<String>, String)>,
}

#[derive(Serialize, Deserialize)]
struct TypeFacts {
    /// Itself first.
    lineage: Vec<String>,
    properties: Vec<String>,
    /// The name, the action and the documentation of each.
    operations: Vec<[String; 3]>,
}

fn iri(namespace: &str, name: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{namespace}{}", utf8_percent_encode(name, ESCAPED)))
}

impl Graph {
    pub(in crate::trade) fn of(market: &Market, records: View<'_>) -> Self {
        let types = market.rules.types.values().map(|kind| TypeFacts {
            lineage: kind.lineage().map(ToString::to_string).collect(),
            properties: kind.properties.keys().cloned().collect(),
            operations: (kind.contract.iter().flat_map(|contract| contract.operations()))
                .map(|own| [own.name.clone(), own.action.clone(), own.documentation.clone()])
                .collect(),
        });
        let (offers, now): (Vec<_>, _) = (market.state().offers.values().cloned().collect(), now());
        let offers = offers.iter().filter(|offer| offer.is_leased(now));
        let statements = records.names(Sort::Statements).filter_map(|(name, _)| {
            let member = Some(author(name)).filter(|member| member.is_none_or(|own| market.is_member(own)))?;
            Some((member.map(str::to_owned), records.get(Sort::Statements, name)?.0))
        });
        Self {
            types: types.collect(),
            offers: offers.map(|own| (own.name.to_string(), Terms { url: None, ..own.terms.clone() })).collect(),
            statements: statements.collect(),
        }
    }

    /// Each statement is in the default graph, and in that of whoever made it.
    pub(super) fn quads(&self) -> Vec<Quad> {
        let mut quads = Vec::new();
        let mut add = |triple: Triple, source: &NamedNode| {
            quads.extend([triple.clone().in_graph(GraphName::DefaultGraph), triple.in_graph(source.clone())]);
        };
        let bus = iri(WSMB, "bus");
        self.facts(&mut |subject, predicate, object| add(Triple::new(subject.clone(), predicate, object), &bus));
        let owners: HashMap<&str, _> = self.offers.iter().map(|(name, own)| (&**name, own.member.as_ref())).collect();
        for (member, text) in &self.statements {
            let source = member.as_ref().map_or(iri(WSMB, "operator"), |member| iri(MEMBER, member));
            // An offer can pass to another member after a statement about it was made.
            let may_say = |triple: &Triple| {
                member.is_none()
                    || offer_of(&triple.subject).is_none_or(|name| owners.get(name) == Some(&member.as_ref()))
            };
            let read = RdfParser::from_format(RdfFormat::NTriples).rename_blank_nodes().for_slice(text);
            read.flatten().map(Triple::from).filter(may_say).for_each(|triple| add(triple, &source));
        }
        quads
    }

    fn facts(&self, say: &mut dyn FnMut(&NamedNode, NamedNode, Term)) {
        let (word, text) = (|name| iri(WSMB, name), |text: &str| Term::from(Literal::new_simple_literal(text)));
        let operation = |kind: &str, name: &str| iri(OPERATION, &format!("{kind}.{name}"));
        for TypeFacts { lineage, properties, operations } in &self.types {
            let (name, kind) = (&lineage[0], iri(TYPE, &lineage[0]));
            say(&kind, rdf::TYPE.into(), word("Type").into());
            say(&kind, word("name"), text(name));
            lineage[1..].iter().for_each(|above| say(&kind, rdfs::SUB_CLASS_OF.into(), iri(TYPE, above).into()));
            properties.iter().for_each(|own| say(&kind, word("property"), iri(PROPERTY, own).into()));
            for [own, action, documentation] in operations {
                let subject = operation(name, own);
                say(&kind, word("operation"), subject.clone().into());
                say(&subject, rdf::TYPE.into(), word("Operation").into());
                for (predicate, value) in
                    [(word("name"), own), (word("action"), action), (rdfs::COMMENT.into(), documentation)]
                {
                    if !value.is_empty() {
                        say(&subject, predicate, text(value));
                    }
                }
            }
        }
        for (name, terms) in &self.offers {
            let offer = iri(OFFER, name);
            say(&offer, rdf::TYPE.into(), word("Offer").into());
            say(&offer, word("name"), text(name));
            let lineage = self.types.iter().filter(|own| own.lineage[0] == terms.kind).flat_map(|own| &own.lineage);
            lineage.for_each(|kind| say(&offer, rdf::TYPE.into(), iri(TYPE, kind).into()));
            terms.member.iter().for_each(|own| say(&offer, word("member"), iri(MEMBER, own).into()));
            terms.capacity.iter().for_each(|own| say(&offer, word("capacity"), Literal::from(own.get() as u64).into()));
            for own in terms.operations.iter().flatten() {
                say(&offer, word("exports"), operation(&terms.kind, own).into());
            }
            for (property, value) in &terms.properties {
                let value = match value {
                    Value::Bool(truth) => Literal::from(*truth).into(),
                    Value::Number(number) if let Some(whole) = number.as_i64() => Literal::from(whole).into(),
                    Value::Number(number) => Literal::from(number.as_f64().unwrap_or(f64::NAN)).into(),
                    other => text(other.as_str().unwrap_or("")),
                };
                say(&offer, iri(PROPERTY, property), value);
            }
        }
    }
}

pub(super) fn offer_of(subject: &NamedOrBlankNode) -> Option<&str> {
    if let NamedOrBlankNode::NamedNode(node) = subject { node.as_str().strip_prefix(OFFER) } else { None }
}

/// Whether a statement would pass for one of the bus's own.
pub(super) fn is_reserved(triple: &Triple) -> bool {
    let is_own = |term: &Term| matches!(term, Term::NamedNode(node) if node.as_str().starts_with(WSMB));
    triple.predicate.as_str().starts_with(WSMB) || (triple.predicate == rdf::TYPE && is_own(&triple.object))
}
