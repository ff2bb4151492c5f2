use wsmb_xml::Node;
use wsmb_xml::xpath::{Item, Scalar};

use crate::libxml::Reference;
use crate::random::Random;
use crate::{Message, compile, parse};

/// Tells a node from every other by its place in the tree and its name, and shows its value.
const DESCRIBE: &str = "concat(count(ancestor::node()), ' ', count(preceding::node()), ' ', name(), ' ', .)";

fn describe(item: &Item) -> Scalar {
    let of = |source: &str, node: Node| compile(source).unwrap().string(node, &Message);
    Scalar::Text(match *item {
        Item::Node(node) => of(DESCRIBE, node),
        Item::Attribute(element, attribute) => {
            let place = of("concat(count(ancestor-or-self::node()), ' ', count(preceding::node()))", element);
            let colon = if attribute.prefix.is_empty() { "" } else { ":" };
            format!("{place} {}{colon}{} {}", attribute.prefix, attribute.name.local, item.text())
        }
        Item::Namespace(..) => unreachable!("their order is left to each implementation, so only counts are compared"),
    })
}

/// Returns how many of the expressions gave something other than nothing, zero or false.
fn compare(xml: &str, sources: impl Iterator<Item = String>) -> usize {
    let (document, reference) = (parse(xml), Reference::parse(xml));
    let context = document.element();
    let agree_on = |source: &String| {
        let xpath = compile(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        let (scalar, truth) = (xpath.scalar(context, &Message), xpath.boolean(context, &Message));
        let ours = if xpath.selects_nodes() {
            let items = xpath.select(context, &Message);
            // These two take short cuts that `select` does not.
            assert_eq!(truth, !items.is_empty(), "boolean({source})\n{xml}");
            assert_eq!(
                scalar.to_string(),
                items.first().map(Item::text).unwrap_or_default(),
                "string({source})\n{xml}"
            );
            items.iter().map(describe).collect()
        } else {
            vec![scalar]
        };
        // As text, so that NaN equals itself.
        assert_eq!(format!("{ours:?}"), format!("{:?}", reference.evaluate(source, DESCRIBE)), "{source}\n{xml}");
        truth
    };
    sources.filter(agree_on).count()
}

#[test]
fn generated_expressions_give_what_libxml2_gives() {
    let mut found = 0;
    for seed in 0..300 {
        let mut random = Random(seed);
        found += compare(&random.document(), (0..50).map(|_| random.expression()));
    }
    assert!(found > 5_000, "only {found} of 15,000 expressions found anything");
}

#[test]
fn the_parsers_roomier_tree_gives_the_same() {
    // So many attributes do not fit the parser's compact tree.
    let outsize = format!("<b{}/></a>", (0..1_024).map(|n| format!(" n{n}='1'")).collect::<String>());
    let mut found = 0;
    for seed in 1_000..1_020 {
        let mut random = Random(seed);
        let xml = random.document();
        let (before, after) = xml.rsplit_once("</a>").unwrap();
        found += compare(&[before, &outsize, after].concat(), (0..50).map(|_| random.expression()));
    }
    assert!(found > 300, "only {found} of 1,000 expressions found anything");
}

#[test]
fn each_element_has_the_namespaces_that_libxml2_gives_it() {
    let sources = ["count(//namespace::*)", "count(//namespace::q[. = 'urn:q']/..)", "//*[namespace::*[not(name())]]"];
    let found: usize =
        (0..50).map(|seed| compare(&Random(seed).document(), sources.map(String::from).into_iter())).sum();
    assert!(found > 100);
}
