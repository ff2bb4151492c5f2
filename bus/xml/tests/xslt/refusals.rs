//! What is refused at load, so that no message meets it.

use super::*;

#[track_caller]
fn assert_refused(content: &str, naming: &str) {
    let error = load(content).expect_err(content);
    assert!(error.line == 2 && error.cause.contains(naming), "{content}: {error}");
}

#[test]
fn later_elements_and_attributes_are_named_with_their_line() {
    for (content, naming) in [
        ("<xsl:function name='my:f'/>", "xsl:function"),
        ("<xsl:character-map name='m'/>", "xsl:character-map"),
        ("<xsl:variable name='v' as='xs:int' select='1'/>", "as="),
        ("<xsl:template match='a' xpath-default-namespace='urn:a'/>", "xpath-default-namespace="),
        ("<xsl:template match='a' mode='#all'/>", "#all"),
        ("<xsl:output method='xhtml'/>", "xhtml"),
    ] {
        assert_refused(content, naming);
    }
    for (body, naming) in [
        ("<xsl:for-each-group select='a' group-by='b'/>", "xsl:for-each-group"),
        ("<xsl:analyze-string select='a' regex='b'><xsl:fallback/></xsl:analyze-string>", "xsl:analyze-string"),
        ("<xsl:sequence select='a'/>", "xsl:sequence"),
        ("<xsl:document href='a'/>", "xsl:document"),
        ("<xsl:value-of select='a' separator=','/>", "separator="),
        ("<xsl:value-of>text</xsl:value-of>", "content in xsl:value-of"),
        ("<a><xsl:attribute name='b' select='c'/></a>", "select= on xsl:attribute"),
        ("<xsl:apply-templates><xsl:with-param name='p' tunnel='yes'/></xsl:apply-templates>", "tunnel="),
        ("<a xsl:use-when='false()'/>", "xsl:use-when"),
    ] {
        assert_refused(&on_root(body), naming);
    }
}

#[test]
fn later_xpath_is_named_in_expressions_patterns_and_value_templates() {
    for (expression, naming) in [
        ("upper-case(a)", "upper-case()"),
        ("matches (a, 'b')", "matches()"),
        ("current-dateTime()", "current-dateTime()"),
        ("xs:date(a)", "xs:date()"),
        ("if (a) then b else c", "`if"),
        ("for $i in a return $i", "`for`"),
        ("some $i in a satisfies $i", "`some`"),
        ("a eq b", "`eq`"),
        ("1 to 3", "`to`"),
        ("a cast as xs:int", "`cast`"),
        ("a || b", "`||`"),
        ("*:a", "`*:`"),
        ("a = ('x', 'y')", "sequence"),
        ("a/string()", "string() as a step"),
        ("a/(b | c)", "as a step"),
        ("a (: why :)", "`(:`"),
        ("'it''s'", "doubled quote"),
        ("round(a, 2)", "round() does not take 2"),
    ] {
        assert_refused(&on_root(&value_of(expression)), naming);
        assert_refused(&format!("<xsl:template match=\"a[{expression}]\"/>"), naming);
        assert_refused(&on_root(&format!("<a b=\"x{{{expression}}}\"/>")), naming);
        assert_refused(&on_root(&format!("<xsl:element name=\"{{{expression}}}\"/>")), naming);
    }
}

#[test]
fn names_and_strings_that_only_look_like_later_xpath_load() {
    let input = "<if><for>6</for><to>3</to><div>2</div><eq-x>1</eq-x></if>";
    for (expression, expected) in [
        ("if/for div if/to * if/div", "4"),
        ("if/*[1]*if/child::to - if/eq-x", "17"),
        ("count(if[for and(to or eq)]/node())", "4"),
        ("concat('upper-case(a) || ', 'if (a) then')", "upper-case(a) || if (a) then"),
        ("1&lt;=2 and 1!=.5", "true"),
    ] {
        assert_eq!(run(&value_of(expression), input).unwrap(), expected);
    }
    assert_eq!(run("<a b=\"{{matches()}}{'}'}\"/>", input).unwrap(), "<a b=\"{matches()}}\"/>");
}

#[test]
fn data_and_attributes_that_change_nothing_load() {
    let content = "<my:table pattern='{a eq b}'/><xsl:param name='p' required='no' my:as='x'/>";
    let body = "<a>b<xsl:fallback>c</xsl:fallback></a>";
    assert_eq!(apply(&load(&format!("{content}{}", on_root(body))).unwrap(), "<a/>").unwrap(), "<a>b</a>");
}

#[test]
fn a_missing_extension_function_is_refused_unless_it_is_guarded() {
    let call = value_of("my:format(.)");
    assert_refused(&on_root(&call), "my:format() of urn:my");
    assert_refused(&on_root(&format!("<xsl:if test='a'>{call}</xsl:if>")), "my:format()");
    let has = "function-available('my:format')";
    for guarded in [
        format!("<xsl:if test=\"{has}\">{call}</xsl:if>none"),
        format!(
            "<xsl:choose><xsl:when test=\"not({has})\">none</xsl:when><xsl:otherwise>{call}</xsl:otherwise></xsl:choose>"
        ),
        format!("<xsl:variable name='has' select=\"{has}\"/><xsl:if test='$has'>{call}</xsl:if>none"),
    ] {
        assert_eq!(run(&guarded, "<a/>").unwrap(), "none");
    }
}

#[test]
fn mistakes_that_libxslt_would_leave_for_a_message_to_find_are_refused() {
    for (body, naming) in [
        ("<xsl:value-of select='$gone'/>", "$gone"),
        ("<a><xsl:variable name='v'/></a><xsl:value-of select='$v'/>", "$v"),
        ("<xsl:value-of select='p:a'/>", "p:a"),
        ("<xsl:call-template name='gone'/>", "gone"),
        ("<xsl:element name='{a +}'/>", "a +"),
        ("<a b='{c'/>", "`{`"),
        ("<xsl:value-of select='count(a'/>", "bracket"),
        ("<xsl:apply-templates/><xsl:param name='late'/>", "param"),
    ] {
        assert_refused(&on_root(body), naming);
    }
    assert!(load("<xsl:output encoding='klingon'/>").unwrap_err().cause.contains("klingon"));
}

#[test]
fn broken_stylesheets_are_errors() {
    for text in ["", "not XML", "<a/>", "<stylesheet version='1.0'/>", "<a><b></a>"] {
        assert!(load_files(&[("main.xsl", text.as_bytes())]).is_err(), "{text}");
    }
    for content in ["text", "<a/>", "<xsl:template/>", "<xsl:key/>", "<xsl:include/>", "<xsl:value-of select='a'/>"] {
        assert!(load(content).is_err(), "{content}");
    }
    for body in
        ["<xsl:value-of/>", "<xsl:when test='a'/>", "<xsl:if test=''/>", "<xsl:template match='a'/>", "<xsl:element/>"]
    {
        assert!(load(&on_root(body)).is_err(), "{body}");
    }
}
