//! One stylesheet, many messages: none may find a trace of an earlier one, and the short ways change no result.

use super::*;

/// Without extension modules, as most are. Only such a one keeps its context between runs.
fn plain(content: &str) -> Stylesheet {
    let text = format!(
        "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform' \
         xmlns:exsl='http://exslt.org/common' xmlns:p='urn:p' xmlns:q='urn:q' exclude-result-prefixes='exsl'>\
         {content}</xsl:stylesheet>"
    );
    load_files(&[("main.xsl", text.as_bytes()), ("table.xml", b"<t><i k='a'>A</i><i k='b'>B</i></t>")]).unwrap()
}

const STATEFUL: &str = "<xsl:strip-space elements='*'/>\
    <xsl:param name='given' select='\"none\"'/>\
    <xsl:variable name='copy'><all><n><xsl:value-of select='/r/i'/></n><xsl:copy-of select='/r/i'/></all></xsl:variable>\
    <xsl:key name='by' match='i' use='@k'/>\
    <xsl:template match='/r'>\
      <xsl:if test='@stop'><xsl:message terminate='yes'>stop</xsl:message></xsl:if>\
      <xsl:if test='@fail'><xsl:value-of select='count(1)'/></xsl:if>\
      <out given='{$given}' as='{count(key(\"by\", \"a\"))}' id='{id(\"x\")}' same='{generate-id(i) = generate-id(*)}'>\
        <xsl:apply-templates><xsl:sort select='@k' order='descending'/></xsl:apply-templates>\
        <xsl:copy-of select='exsl:node-set($copy)/all/*'/>\
        <xsl:for-each select='document(\"table.xml\")'><t><xsl:value-of select='key(\"by\", \"b\")'/></t></xsl:for-each>\
      </out>\
    </xsl:template>\
    <xsl:template match='i[2]'><second><xsl:number/></second></xsl:template>\
    <xsl:template match='i[@k = \"b\"][last()]' priority='1'><last><xsl:value-of select='.'/></last></xsl:template>";

#[test]
fn a_run_gives_what_a_first_run_would_whatever_ran_before() {
    let many_names: String = (0..9000).map(|number| format!("<name-number-{number}/>")).collect();
    let dense = "<i k='a' l='' m='' n=''/>".repeat(300);
    let inputs = [
        "<r> <i k='a'>1</i> <i k='a' xml:id='x'>2</i> <i k='b'>a text that is longer than a node</i> </r>",
        "<r><i k='b'>4</i></r>",
        "<r stop=''><i k='a'>5</i></r>",
        "<r/>",
        "<r fail=''><i k='a'>6</i></r>",
        &format!("<r>{many_names}</r>"),
        &format!("<r>{dense}</r>"),
    ];
    let outcome = |stylesheet: &Stylesheet, number: usize| {
        let given = [("given", "some")];
        format!("{:?}", stylesheet.transform(&parse(inputs[number]), &given[..number % 2]))
    };
    let first: Vec<_> = (0..inputs.len()).map(|number| outcome(&plain(STATEFUL), number)).collect();
    assert_eq!(first.iter().filter(|outcome| outcome.starts_with("Ok")).count(), 5);
    let used = plain(STATEFUL);
    for before in 0..inputs.len() {
        for number in 0..inputs.len() {
            assert!(outcome(&used, before) == first[before], "{before}");
            assert!(outcome(&used, number) == first[number], "{number} after {before}");
        }
    }
}

#[test]
fn a_field_is_written_as_any_other_element() {
    let input =
        "<r xmlns:p='urn:p' at='v'><a>1 &lt; 2</a><e/><m>x<b>y</b></m><p:a>a text that is longer than a node</p:a></r>";
    let places = [
        "FIELDS",
        "<o>FIELDS</o>",
        "<p:o>before FIELDS after</p:o>",
        "<o xmlns='urn:d'>FIELDS</o>",
        "<xsl:element name='o' namespace='urn:d'>FIELDS</xsl:element>",
        "<xsl:element name='p:o' namespace='urn:other'>FIELDS</xsl:element>",
        "<xsl:copy><xsl:if test='a'>FIELDS</xsl:if></xsl:copy>",
        "<xsl:variable name='v'>FIELDS</xsl:variable><o><xsl:copy-of select='$v'/><xsl:value-of select='$v'/></o>",
        "<o><xsl:attribute name='n'>FIELDS</xsl:attribute></o>",
        "<o><xsl:for-each select='@at | a/text()'>FIELDS</xsl:for-each></o>",
    ];
    let selects = ["'a'", "'e'", "'m'", "'p:a'", "'@at'", "'none'", "'1 + 1'", "'a' disable-output-escaping='yes'"];
    let tops = [
        "",
        "<xsl:namespace-alias stylesheet-prefix='p' result-prefix='q'/>",
        "<xsl:output indent='yes' cdata-section-elements='f p:f'/>",
    ];
    for (top, place) in tops.iter().flat_map(|top| places.map(|place| (top, place))) {
        // A second instruction leaves the element to libxslt.
        let [short, long] = ["", "<xsl:if test='0'/>"].map(|more| {
            let field = |(name, select)| format!("<{name}><xsl:value-of select={select}/>{more}</{name}>");
            let fields: String =
                ["f", "p:f", "q:f"].iter().flat_map(|name| selects.map(|select| (name, select))).map(field).collect();
            let template = place.replace("FIELDS", &fields);
            apply(&plain(&format!("{top}<xsl:template match='/r'>{template}</xsl:template>")), input).unwrap()
        });
        assert_eq!(short, long, "{top} {place}");
    }
}
