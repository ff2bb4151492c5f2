//! An expression on the first line, and then a document. The short cuts of the evaluator must agree with the long ways.
#![no_main]

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

use wsmb_fuzz::{LIMITS, catch_stack_overflows, first_line};
use wsmb_xml::xpath::{Environment, Item, Scalar, Sweep, SyntaxError, XPath};
use wsmb_xml::{Document, Node};

/// Nested predicates can ask for any amount of work. What the evaluator's own clock stops is not taken further.
const PATIENCE: Duration = Duration::from_millis(20);

/// In place of one that is not well-formed.
static USUAL: LazyLock<Document> = LazyLock::new(|| {
    let text = "<?go now?><a xmlns:p='urn:p' xml:lang='en-GB' k='1'><b k='2' xml:id='x'>1<![CDATA[2]]><a><b>3</b><c/></a>\
                </b><!--c--><p:b p:k='x y'> é </p:b><b xml:id='y'>2<b k='1'>-0.5</b></b><c xmlns='urn:p'>x</c></a>";
    Document::parse(text.into(), LIMITS.xml).unwrap()
});

struct Message {
    n: Cell<f64>,
}

impl Environment for Message {
    fn soap_namespace(&self) -> &str {
        "urn:p"
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        match name {
            "n" => Some(Scalar::Number(self.n.get())),
            "t" => Some(Scalar::Text("1".into())),
            "b" => Some(Scalar::Boolean(true)),
            _ => None,
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        (name == "h").then(|| "x".into())
    }
}

libfuzzer_sys::fuzz_target!(init: catch_stack_overflows(), |input: &[u8]| {
    let Some((source, xml)) = first_line(input) else { return };
    let xpath = match compile(source) {
        Ok(xpath) => xpath,
        Err(error) => return assert!(error.offset <= source.chars().count(), "{error}"),
    };
    let own = str::from_utf8(xml).ok().and_then(|xml| Document::parse(xml.into(), LIMITS.xml).ok());
    let (document, env) = (own.as_ref().unwrap_or(&USUAL), Message { n: 2.0.into() });
    let nodes: Vec<_> = document.root().descendants().collect();
    for context in [document.root(), nodes[nodes.len() / 2]] {
        if is_quick(&xpath, context, &env) {
            conversions_agree(&xpath, context, &env);
            rewrites_change_nothing(&xpath, context, &env);
            sweep_agrees(&xpath, context, &env);
        }
    }
});

fn compile(source: &str) -> Result<XPath, SyntaxError> {
    XPath::compile(source, &BTreeMap::from([("p".into(), "urn:p".into())]))
}

fn is_quick(xpath: &XPath, context: Node<'_>, env: &Message) -> bool {
    let source = xpath.source();
    let count = if xpath.selects_nodes() { "count" } else { "string" };
    let every_way = compile(&format!("concat({count}({source}), string({source}), boolean({source}))"));
    every_way.is_ok_and(|every_way| every_way.boolean_within(PATIENCE, context, env).is_some())
}

fn conversions_agree(xpath: &XPath, context: Node<'_>, env: &Message) {
    let (truth, text) = (xpath.boolean(context, env), xpath.string(context, env));
    assert_eq!(xpath.scalar(context, env).to_string(), text);
    assert!(xpath.boolean_within(PATIENCE, context, env).is_none_or(|timed| timed == truth));
    if !xpath.selects_nodes() {
        return;
    }
    let items = xpath.select(context, env);
    assert_eq!(truth, !items.is_empty());
    assert_eq!(text, items.first().map(Item::text).unwrap_or_default());
    let places = items.iter().map(|item| match item {
        Item::Node(node) => ((node.id().index(), 0), "", ""),
        Item::Namespace(node, namespace) => ((node.id().index(), 1), namespace.prefix, ""),
        Item::Attribute(node, attribute) => ((node.id().index(), 2), attribute.prefix, attribute.name.local),
    });
    assert!(places.clone().is_sorted_by_key(|(order, ..)| order), "not in document order: {items:?}");
    assert_eq!(places.collect::<HashSet<_>>().len(), items.len(), "a node is there twice: {items:?}");
    assert!(items.iter().filter_map(Item::range).all(|range| context.document().text().get(range).is_some()));
}

/// Predicates that are always true keep the compiler from joining steps, and from picking nodes without a look at each.
fn rewrites_change_nothing(xpath: &XPath, context: Node<'_>, env: &Message) {
    let (mut source, mut rest) = (String::new(), xpath.source());
    while !rest.is_empty() {
        let (code, literal) = rest.split_at(rest.find(['"', '\'']).unwrap_or(rest.len()));
        let length = literal.chars().next().map_or(0, |quote| literal[1..].find(quote).unwrap() + 2);
        source += &code.replace('[', "[position() > 0][").replace("//", "/descendant-or-self::node()[true()]/");
        source += &literal[..length];
        rest = &literal[length..];
    }
    let Some(plain) = compile(&source).ok().filter(|plain| is_quick(plain, context, env)) else { return };
    assert_eq!(xpath.select(context, env), plain.select(context, env), "{source}");
    assert_eq!(xpath.string(context, env), plain.string(context, env), "{source}");
}

fn sweep_agrees(xpath: &XPath, context: Node<'_>, env: &Message) {
    let Some(sweep) = Sweep::new(compile(xpath.source()).unwrap(), &|name| name == "n") else { return };
    let sweeping = sweep.over(context, env, Some(PATIENCE));
    sweeping.fingerprint(&mut |_| {});
    for n in [0.0, 2.0] {
        env.n.set(n);
        let (truth, number) = (sweeping.boolean(), sweeping.number());
        if !sweeping.is_late() && is_quick(xpath, context, env) {
            assert_eq!(truth, xpath.boolean(context, env));
            assert_eq!(number.to_string(), xpath.number(context, env).to_string());
        }
    }
}
