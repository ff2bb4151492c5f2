//! Stylesheets that others wrote, with the results that they expect. `WSMB_CORPUS` names their folder.

use std::path::{Path, PathBuf};

use wsmb_xml::xslt::Stylesheet;
use wsmb_xml::{Document, Kind, Node};

fn corpus(folder: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("WSMB_CORPUS").expect("WSMB_CORPUS must name the corpus folder")).join(folder)
}

fn parse(bytes: Vec<u8>) -> Document {
    Document::read_file(&bytes.into(), None).unwrap()
}

fn read(path: &Path) -> Document {
    parse(std::fs::read(path).unwrap())
}

fn transform(stylesheet: &Path, input: &Document) -> Document {
    let loaded = Stylesheet::load(stylesheet).unwrap_or_else(|error| panic!("{error}"));
    parse(loaded.transform(input, &[]).unwrap_or_else(|error| panic!("{error}")).bytes)
}

/// The same for equal XML, whatever its prefixes, quotes and order of attributes.
fn outline(node: Node<'_>, keep_blanks: bool) -> String {
    match node.kind() {
        Kind::Text if !keep_blanks && node.text().trim().is_empty() => String::new(),
        Kind::Text => node.text().into_owned(),
        Kind::Comment | Kind::ProcessingInstruction => format!("⟨?{} {}⟩", node.name(), node.text()),
        Kind::Root | Kind::Element => {
            let mut attributes: Vec<_> = node.attributes().iter().map(|a| (a.name, a.value)).collect();
            attributes.sort();
            let content: String = node.children().map(|child| outline(child, keep_blanks)).collect();
            format!("⟨{} {attributes:?}{content}⟩", node.name())
        }
    }
}

#[test]
fn the_xalan_cases_give_their_expected_results() {
    let paths = corpus("xslt").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let stylesheets: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "xsl")).collect();
    assert_eq!(stylesheets.len(), 26);
    for stylesheet in stylesheets {
        let result = transform(&stylesheet, &read(&stylesheet.with_extension("xml")));
        let expected = read(&stylesheet.with_extension("out"));
        // How to indent is left to the processor.
        let keep_blanks = !read(&stylesheet).text().contains("indent=\"yes\"");
        assert_eq!(
            outline(result.root(), keep_blanks),
            outline(expected.root(), keep_blanks),
            "{}",
            stylesheet.display()
        );
    }
}

#[test]
fn the_benchmark_stylesheets_undo_each_other_although_they_say_version_2() {
    let folder = corpus("esbperformance");
    let order = read(&folder.join("10K_buyStocks.xml"));
    let reversed = transform(&folder.join("transform.xslt"), &order);
    assert!(reversed.text().contains("<lobmys>IBM</lobmys>"));
    let restored = transform(&folder.join("transform_back.xslt"), &reversed);
    assert_eq!(outline(restored.root(), false), outline(order.root(), false));
}
