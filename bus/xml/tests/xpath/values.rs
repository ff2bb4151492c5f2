use wsmb_xml::xpath::Scalar;

use crate::{Message, compile, parse, probe};

#[test]
fn numbers_are_written_in_full_with_the_fewest_digits() {
    probe(
        "<r/>",
        &[
            ("1.50", "1.5"),
            ("007.", "7"),
            ("-.5", "-0.5"),
            ("-0", "0"),
            ("0.1 + 0.2", "0.30000000000000004"),
            ("1 div 3", "0.3333333333333333"),
            ("1000000 * 1000000 * 1000000000", "1000000000000000000000"),
            ("1 div 10000000", "0.0000001"),
            ("9007199254740993", "9007199254740992"),
            ("1 div 0", "Infinity"),
            ("1 div -0", "-Infinity"),
            ("0 div 0", "NaN"),
        ],
    );
}

#[test]
fn only_plain_decimals_are_read_as_numbers() {
    probe(
        "<r>\n\t -12.50 </r>",
        &[("number(r)", "-12.5"), ("number('.5') + number('5.')", "5.5"), ("number(true())", "1")],
    );
    for text in [
        "", " ", ".", "-", "+1", "1e3", "0x10", "1,000", "1 0", "- 1", "--1", "1.2.3", "Infinity", "inf", "\u{A0}1",
        "١",
    ] {
        probe("<r/>", &[(&format!("number('{text}')"), "NaN")]);
    }
}

#[test]
fn operators_bind_and_associate_as_the_grammar_says() {
    probe(
        "<div><div>8</div><mod>3</mod><a-1>5</a-1><a>9</a></div>",
        &[
            ("2 + 3 * 4 - 1", "13"),
            ("10 - 4 - 3", "3"),
            ("8 div 4 div 2", "1"),
            ("3 > 2 > 1", "false"),
            ("1 = 2 < 3", "true"),
            ("1 or 0 and 0", "true"),
            ("1 - - -1", "0"),
            ("--'02'", "2"),
            ("-div/mod | div/div", "-8"),
            ("concat(5 mod 2, 5 mod -2, -5 mod 2, -5 mod -2, ' ', 5.5 mod 2)", "11-1-1 1.5"),
            ("div/div div div/div", "1"),
            ("div/div mod div/mod", "2"),
            ("*/* * */*", "64"),
            ("concat(div/a-1, div/a -1)", "58"),
        ],
    );
}

#[test]
fn rounding_takes_halves_up_and_keeps_the_sign_of_zero() {
    probe(
        "<r/>",
        &[
            ("round(2.5)", "3"),
            ("round(-2.5)", "-2"),
            ("round(0.49999999999999994)", "0"),
            ("round(4503599627370497)", "4503599627370497"),
            ("1 div round(-0.5)", "-Infinity"),
            ("1 div ceiling(-0.5)", "-Infinity"),
            ("floor(-1.5)", "-2"),
            ("concat(round(0 div 0), round(-1 div 0))", "NaN-Infinity"),
        ],
    );
}

#[test]
fn scalars_compare_as_booleans_then_numbers_then_strings() {
    probe(
        "<r/>",
        &[
            ("'false' = true()", "true"),
            ("2 = true()", "true"),
            ("2 > true()", "true"),
            ("'1.0' = 1", "true"),
            ("'1.0' = '1'", "false"),
            ("'10' > '9'", "true"),
            ("'b' > 'a'", "false"),
            ("0 div 0 = 0 div 0", "false"),
            ("0 div 0 != 0 div 0", "true"),
            ("boolean(0 div 0)", "false"),
        ],
    );
}

#[test]
fn a_comparison_with_nodes_is_true_if_any_node_makes_it_so() {
    probe(
        "<r><a>1</a><a>5</a><b>5.0</b><b>x</b><c>5</c><c>5</c><e/></r>",
        &[
            ("//a = 5 and //a != 5", "true"),
            ("//b = 5", "true"),
            ("//b = '5'", "false"),
            ("//a = //b", "false"),
            ("//a >= //b", "true"),
            ("//a > //b", "false"),
            ("//c != //c", "false"),
            ("//a != //a", "true"),
            ("5 > //a", "true"),
            ("5 < //a", "false"),
            ("//none = '' or //none != '' or //none = //none or //none != //a", "false"),
            ("//none = false()", "true"),
            ("//e = true()", "true"),
            ("//none < true()", "true"),
            ("//a[. = /r/c]", "5"),
            ("//a[/r/b != number(.)]", "1,5"),
            ("//a[../c != number(.)]", "1"),
        ],
    );
}

#[test]
fn substring_rounds_its_bounds_and_counts_characters() {
    probe(
        "<r/>",
        &[
            ("substring('abcde', 2)", "bcde"),
            ("substring('abcde', 1.5, 2.6)", "bcd"),
            ("substring('abcde', 0, 3)", "ab"),
            ("substring('abcde', 3, -1)", ""),
            ("substring('abcde', 0 div 0)", ""),
            ("substring('abcde', 1, 0 div 0)", ""),
            ("substring('abcde', -9, 1 div 0)", "abcde"),
            ("substring('abcde', -1 div 0)", "abcde"),
            ("substring('abcde', -1 div 0, 1 div 0)", ""),
            ("substring('é😀€x', 2, 2)", "😀€"),
            ("string-length('é😀€')", "3"),
        ],
    );
}

#[test]
fn string_functions_follow_the_specification() {
    probe(
        "<r> a \n b\u{A0} </r>",
        &[
            ("normalize-space()", "a b\u{A0}"),
            ("string-length()", "8"),
            ("concat(1, true(), 'x', none)", "1truex"),
            ("starts-with('', '') and contains('a', '')", "true"),
            ("substring-before('a/b/c', '/')", "a"),
            ("substring-after('a/b/c', '/')", "b/c"),
            ("substring-before('abc', '')", ""),
            ("substring-after('abc', '')", "abc"),
            ("substring-after('abc', 'x')", ""),
            ("translate('a-b-é', 'aéa-', 'X😀Z')", "Xb😀"),
        ],
    );
}

#[test]
fn node_functions_follow_the_specification() {
    let xml =
        "<z:r xmlns:z='urn:p' xml:lang='en-GB' z:k='v'><a xml:id='i'>1.5</a><a xml:lang='de' id='j'>2</a><?t d?></z:r>";
    probe(
        xml,
        &[
            ("concat(name(*), ' ', local-name(*), ' ', namespace-uri(*))", "z:r r urn:p"),
            ("name(*/@p:k)", "z:k"),
            ("name(//processing-instruction())", "t"),
            ("concat(name(), name(none), name(//text()))", ""),
            ("sum(//a)", "3.5"),
            ("sum(none)", "0"),
            ("sum(//@id)", "NaN"),
            ("//a[lang('EN')]", "1.5"),
            ("//a[lang('e')]", ""),
            ("//@id[lang('de')]", "j"),
            ("id(' j  i ')", "1.5"),
            ("concat(position(), last())", "11"),
        ],
    );
}

#[test]
fn variables_and_headers_come_from_the_environment() {
    probe(
        "<r><a>x</a><a>y</a></r>",
        &[
            ("$two * 2", "4"),
            ("$unset = '' and header('Missing') = ''", "true"),
            ("header('Tenant')", "acme"),
            ("//a[$two]", "y"),
            ("//a[$text]", "x,y"),
            ("//a[$unset]", ""),
            ("//none != $yes", "true"),
        ],
    );
}

#[test]
fn a_result_keeps_its_type_or_is_converted_on_request() {
    let document = parse("<r><a>07</a><a>8</a></r>");
    let scalar = |source| compile(source).unwrap().scalar(document.root(), &Message);
    assert_eq!(scalar("//a"), Scalar::Text("07".into()));
    assert_eq!(scalar("//a + 1"), Scalar::Number(8.0));
    assert_eq!(scalar("$yes"), Scalar::Boolean(true));
    assert_eq!(scalar("-1 div 0").to_string(), "-Infinity");
    assert_eq!(compile("a").unwrap().number(document.element(), &Message), 7.0);
    assert_eq!(compile("count(//a)").unwrap().select(document.root(), &Message), []);
}
