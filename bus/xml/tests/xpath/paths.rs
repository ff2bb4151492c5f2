use std::collections::BTreeMap;

use wsmb_xml::xpath::{Item, XPath};

use crate::{Message, compile, parse, probe};

const TREE: &str =
    "<e n='1'><e n='2'><e n='3'/></e><e n='4'><e n='5'/><e n='6'><e n='7'/></e><e n='8'/></e><e n='9'/></e>";

#[test]
fn each_axis_selects_its_nodes_and_counts_from_the_nearest() {
    for (axis, all, nearest) in [
        ("ancestor", "1,4", "4"),
        ("ancestor-or-self", "1,4,6", "6"),
        ("child", "7", "7"),
        ("descendant", "7", "7"),
        ("descendant-or-self", "6,7", "6"),
        ("following", "8,9", "8"),
        ("following-sibling", "8", "8"),
        ("parent", "4", "4"),
        ("preceding", "2,3,5", "5"),
        ("preceding-sibling", "5", "5"),
        ("self", "6", "6"),
    ] {
        probe(TREE, &[(&format!("//e[@n=6]/{axis}::e/@n"), all), (&format!("//e[@n=6]/{axis}::*[1]/@n"), nearest)]);
    }
}

#[test]
fn an_attribute_has_a_parent_but_no_siblings_and_precedes_the_children() {
    probe(
        TREE,
        &[
            ("//@n[.=6]/../@n", "6"),
            ("//@n[.=6]/following::e/@n", "7,8,9"),
            ("//@n[.=6]/preceding::e/@n", "2,3,5"),
            ("//@n/following-sibling::node() | //@n/node() | //@n/@n | //@n/self::n", ""),
            ("(//e | //@n)[4]", "2"),
        ],
    );
}

#[test]
fn positions_count_per_step_unless_the_path_is_in_brackets() {
    probe(
        TREE,
        &[
            ("//e[1]/@n", "1,2,3,5,7"),
            ("(//e)[1]/@n", "1"),
            ("//e[last()]/@n", "1,3,7,8,9"),
            ("/descendant::e[last()]/@n", "9"),
            ("//e[@n > 4][1]/@n", "5,7,9"),
            ("//e[1][@n > 4]/@n", "5,7"),
            ("//e[position() > 1][position() < 2]/@n", "4,6"),
            ("//e[last() - 1]/@n", "4,6"),
            ("//e[0] | //e[1.5] | //e[-1] | //e[99999999999999999999999]", ""),
            ("(//e[@n=7]/ancestor::e)[1]/@n", "1"),
            ("//e/following-sibling::e[1]/@n", "4,6,8,9"),
            ("//e/preceding::e[last()]/@n", "2"),
        ],
    );
}

#[test]
fn nodes_come_once_and_in_document_order() {
    probe(
        "<a><a><b>1</b></a><b>2</b><a><b>3</b></a></a>",
        &[("//a/b", "1,2,3"), ("//a//b", "1,2,3"), ("/a/b | //b | /a/a/b", "1,2,3"), ("count(//b/ancestor::a)", "3")],
    );
}

#[test]
fn a_predicate_reads_the_parent_of_each_node_anew() {
    let xml = "<r><o c='EUR'><l>EUR</l><o c='USD'><l>EUR</l><l>USD</l></o><l>USD</l></o></r>";
    probe(
        xml,
        &[("//l[. != ../@c]", "EUR,USD"), ("//l[../../@c]", "EUR,USD"), ("//l[count(../l) = 2][last()]", "USD,USD")],
    );
}

#[test]
fn names_match_by_namespace_and_never_by_the_prefix_in_the_message() {
    probe(
        "<r xmlns='urn:p' xmlns:p='urn:q'><a k='1' p:k='2'>x</a><p:a>y</p:a><a xmlns=''>z</a></r>",
        &[
            ("//p:a", "x"),
            ("//q:*", "y"),
            ("//a", "z"),
            ("//@k", "1"),
            ("//@q:k", "2"),
            ("//@p:*", ""),
            ("count(/*/@*)", "0"),
        ],
    );
}

#[test]
fn the_namespace_axis_has_each_binding_in_scope() {
    probe(
        "<r xmlns='urn:d' xmlns:n='urn:1'><a xmlns='' xmlns:n='urn:2' k='v'/></r>",
        &[
            ("count(/*/namespace::*)", "3"),
            ("/*/namespace::*[name() = '']", "urn:d"),
            ("//a/namespace::*", "http://www.w3.org/XML/1998/namespace,urn:2"),
            ("//a/@k | //a/namespace::n", "urn:2,v"),
            ("name(//a/namespace::n/..)", "a"),
            ("/namespace::* | //namespace::p:*", ""),
        ],
    );
}

#[test]
fn soap_means_the_messages_own_version_unless_it_is_bound() {
    let document = parse("<e:Envelope xmlns:e='urn:envelope'><o:Envelope xmlns:o='urn:other'/></e:Envelope>");
    let name = |xpath: XPath| xpath.string(document.root(), &Message);
    assert_eq!(name(compile("name(//soap:Envelope)").unwrap()), "e:Envelope");
    let bound = BTreeMap::from([("soap".into(), "urn:other".into())]);
    assert_eq!(name(XPath::compile("name(//soap:*)", &bound).unwrap()), "o:Envelope");
}

#[test]
fn adjacent_text_and_cdata_are_one_node_and_empty_text_is_none() {
    probe(
        "\n<!--c-->\n<r><![CDATA[]]>a<![CDATA[<]]>&amp;<!--d-->b<e><![CDATA[]]></e></r>\n",
        &[
            ("//text()", "a<&,b"),
            ("count(/node())", "2"),
            ("count(//e/node())", "0"),
            ("r/node()[2]", "d"),
            ("r/comment()/preceding::node()", "c,a<&"),
            ("/", "a<&b"),
        ],
    );
}

#[test]
fn an_item_knows_where_it_is_written() {
    let document = parse("<r k='v'>a<![CDATA[b]]>&lt;<e>x</e>y</r>");
    let items = compile("r/@k | r/node()").unwrap().select(document.root(), &Message);
    let written: Vec<_> = items.iter().map(|item| item.range().map(|range| &document.text()[range])).collect();
    assert_eq!(written, [None, Some("a<![CDATA[b]]>&lt;"), Some("<e>x</e>"), Some("y")]);
    assert!(
        matches!(items[0], Item::Attribute(owner, found) if owner == document.element() && found.name.local == "k")
    );
}

#[test]
fn a_later_piece_of_text_as_context_stands_for_its_whole_run() {
    let document = parse("<r>a<![CDATA[b]]></r>");
    assert_eq!(compile(".").unwrap().string(document.element().last_child().unwrap(), &Message), "ab");
}

/// Quadratic work on this many siblings would outlast any test run.
#[test]
fn common_expressions_finish_on_a_long_list() {
    let lines: String = (0..100_000).map(|n| format!("<a><b>{n}</b></a>")).collect();
    probe(
        &format!("<r><h/>{lines}<c>7</c></r>"),
        &[
            ("count(//a//b | //b/..)", "200000"),
            ("//a[last()]", "99999"),
            ("count(//a/following-sibling::a)", "99999"),
            ("//a/following-sibling::c[1]", "7"),
            ("//a/following::b[last()]", "99999"),
            ("count(//a/preceding-sibling::h[1])", "1"),
            ("//a[b = ../c]", "7"),
            ("count(//a[. = /r/a/b])", "100000"),
            ("//b[. > sum(//b) div 50000 - 1]", "99999"),
            ("//a > //b[. = 99999] or //a = //h", "false"),
        ],
    );
}
