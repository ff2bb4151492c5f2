use wsmb_xml::xpath::XPath;

use crate::{compile, probe};

#[track_caller]
fn refused(mistakes: &[(&str, usize, &str)]) {
    for (source, offset, words) in mistakes {
        let error = compile(source).unwrap_err();
        assert!(error.offset == *offset && error.message.contains(words), "{source}: {error:?}");
    }
}

#[test]
fn a_mistake_in_the_syntax_is_placed_and_explained() {
    refused(&[
        (" ", 0, "empty"),
        ("//", 2, "expected a name, but the expression ends"),
        ("a/", 2, "expected a name"),
        ("a[1", 3, "expected `]`"),
        ("a[]", 2, "expected a value or a path, but found `]`"),
        ("'é€' = 'x", 7, "no closing '"),
        ("a b", 2, "expected an operator"),
        ("1e3", 1, "expected an operator"),
        (".[1]", 1, "expected an operator"),
        ("$ x", 0, "variable's name"),
        ("a # b", 2, "'#'"),
        ("sibling::a", 0, "not an axis"),
        ("text(1)", 5, "expected `)`"),
        ("concat(a,)", 9, "expected a value"),
    ]);
}

#[test]
fn habits_from_other_languages_get_advice() {
    refused(&[
        ("a == 1", 2, "write `=`"),
        ("a && b", 2, "write `and`"),
        ("!a", 0, "not(...)"),
        ("a &gt; 1", 2, "write `>`"),
        ("a AND b", 2, "lower case"),
        ("a eq 1", 2, "XPath 2.0"),
        ("//*:a", 2, "local-name()"),
        ("a/string()", 2, "string(PATH)"),
    ]);
}

#[test]
fn an_unknown_function_gets_a_suggestion_or_its_origin() {
    refused(&[
        ("a[startsWith(., 'x')]", 2, "did you mean starts-with()?"),
        ("fn:count(a)", 0, "did you mean count()?"),
        ("matches(a, 'x')", 0, "XPath 2.0, and only 1.0 is offered"),
        ("lower-case(a)", 0, "translate()"),
        ("current()", 0, "XSLT"),
        ("frobnicate()", 0, "there is no function frobnicate()"),
    ]);
}

#[test]
fn wrong_types_and_argument_counts_are_found_before_any_message() {
    refused(&[
        ("$x/a", 0, "`/` needs nodes, but this is a variable"),
        ("count(1)", 6, "count() needs nodes, but this is a number"),
        ("a | 'b'", 4, "`|` needs nodes"),
        ("(a = b)[1]", 0, "a predicate needs nodes"),
        ("not()", 0, "takes 1 argument, not 0"),
        ("true(1)", 0, "takes 0 arguments, not 1"),
        ("concat('a')", 0, "2 or more"),
        ("substring('a', 1, 2, 3)", 0, "2 or 3"),
    ]);
}

#[test]
fn an_unbound_prefix_is_named() {
    let error = compile("//p:a/@o:k").unwrap_err();
    assert_eq!(error.unknown_prefix.as_deref(), Some("o"));
    assert_eq!(error.to_string(), "the prefix `o` is not bound to a namespace (at character 8)");
}

#[test]
fn a_compiled_expression_tells_what_it_needs_and_gives() {
    fn shareable(xpath: XPath) -> impl Send + Sync + std::fmt::Debug {
        xpath
    }
    let xpath = compile("//a[. = $b or @k = $a][$b]").unwrap();
    assert_eq!(xpath.variables().collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(xpath.source(), "//a[. = $b or @k = $a][$b]");
    assert!(xpath.selects_nodes() && !compile("$a").unwrap().selects_nodes());
    assert!(format!("{:?}", shareable(xpath)).contains("//a["));
}

#[test]
fn long_lists_of_operands_are_not_nesting() {
    let times = |part: &str| part.repeat(20_000);
    probe(
        "<a>1</a>",
        &[
            (&format!("{}1", times("0 or ")), "true"),
            (&format!("{}0", times("a + ")), "20000"),
            (&format!("{}a", times("a | ")), "1"),
            (&format!("{}1", times("-")), "1"),
            (&format!("a{}", times("[1]")), "1"),
        ],
    );
}

#[test]
fn nesting_is_refused_before_it_can_overflow_the_stack() {
    let xml = format!("{}1{}", "<a>".repeat(128), "</a>".repeat(128));
    for (open, core, close) in [
        ("(", "1", ")"),
        ("string(", "1", ")"),
        ("self::node()[", "1", "]"),
        ("self::node()[position() = 1 and . = ", "/", "]"),
        ("", "a", "/self::a"),
        ("", "a", "/a/.."),
        ("(", "a", ")[1]"),
    ] {
        let nested = |depth: usize| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
        assert!(compile(&nested(50_000)).unwrap_err().message.contains("nested too deeply"), "{open}{close}");
        let deepest = (20..).map(nested).take_while(|source| compile(source).is_ok()).last().unwrap();
        probe(&xml, &[(&deepest, "1")]);
    }
    assert!(compile(&format!("1{}", "=1".repeat(50_000))).unwrap_err().message.contains("nested too deeply"));
}
