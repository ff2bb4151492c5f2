//! Reading a stylesheet and the files it names.

use super::*;

#[test]
fn includes_imports_and_documents_are_found_beside_the_file_that_names_them() {
    let main = module(&format!(
        "<xsl:import href='my lib/base.xsl'/><xsl:param name='a'/>{}",
        on_root("<xsl:call-template name='look-up'/>")
    ));
    let base = module("<xsl:include href='caf%C3%A9.xsl'/><xsl:param name='a'/><xsl:param name='b'/>");
    let included = module(&format!(
        "<xsl:param name='my:c'/><my:own>own</my:own><xsl:key name='code' match='code' use='@id'/>
         <xsl:template name='look-up'>{}<xsl:for-each select=\"document('../codes.xml')\">{}</xsl:for-each></xsl:template>",
        value_of("document('')/*/my:own"),
        value_of("key('code', 'b')"),
    ));
    let stylesheet = load_files(&[
        ("main.xsl", main.as_bytes()),
        ("my lib/base.xsl", base.as_bytes()),
        ("my lib/café.xsl", included.as_bytes()),
        ("codes.xml", b"<codes><code id='a'>1</code><code id='b'>2</code></codes>"),
    ])
    .unwrap();
    assert_eq!(apply(&stylesheet, "<a/>").unwrap(), "own2");
    assert_eq!(stylesheet.parameters(), ["my:c", "a", "b"]);
    assert_eq!(stylesheet.paths().count(), 4);
}

#[test]
fn a_file_loads_however_an_editor_saved_it() {
    let text = module(&on_root("é"));
    let declared = |encoding| format!("<?xml version='1.0' encoding='{encoding}'?>\n{text}");
    let saved: [Vec<u8>; 6] = [
        format!("\u{FEFF}{text}").into(),
        format!("\u{FEFF}{}", declared("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        declared("ISO-8859-1").chars().map(|c| c as u8).collect(),
        declared("UTF-8").replace('\n', "\r\n").into(),
        format!("\n\n{}", declared("UTF-8")).into(),
        format!("<!DOCTYPE xsl:stylesheet [<!ENTITY eacute '&#233;'>]>{}", text.replace('é', "&eacute;")).into(),
    ];
    for bytes in saved {
        assert_eq!(apply(&load_files(&[("main.xsl", &bytes)]).unwrap(), "<a/>").unwrap(), "é");
    }
}

#[test]
fn an_entity_can_hold_an_expression_or_an_instruction() {
    let entities =
        "<!ENTITY path '/a/b'><!--<!ENTITY gap 'no'>--><!ENTITY gap '<xsl:text> </xsl:text>'><!ENTITY space '&gap;'>";
    let text = format!(
        "<!DOCTYPE xsl:stylesheet [{entities}]>{}",
        module(&on_root(&format!("{0}&space;{0}", value_of("&path;"))))
    );
    assert_eq!(apply(&load_files(&[("main.xsl", text.as_bytes())]).unwrap(), "<a><b>1</b></a>").unwrap(), "1 1");
}

#[test]
fn a_literal_result_element_can_be_the_whole_stylesheet() {
    let text = b"<b xsl:version='2.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform' n='{/a}'/>";
    assert!(apply(&load_files(&[("main.xsl", text)]).unwrap(), "<a>1</a>").unwrap().ends_with("<b n=\"1\"/>"));
}

#[test]
fn an_error_in_an_included_file_names_that_file_and_line() {
    let main = module("<xsl:include href='part.xsl'/>");
    for part in
        ["\n<xsl:template match='a' priority='high' mode='x y'/>", "\n<xsl:template match='ancestor::a'/>", "\n<a></b>"]
    {
        let error = load_files(&[("main.xsl", main.as_bytes()), ("part.xsl", module(part).as_bytes())]).unwrap_err();
        assert!(error.to_string().contains("part.xsl, line 3: "), "{error}");
    }
}

#[test]
fn a_missing_file_is_reported_where_it_is_named() {
    for content in ["<xsl:import href='gone.xsl'/>".to_owned(), on_root(&value_of("document('gone.xsl')"))] {
        let error = load(&content).unwrap_err().to_string();
        assert!(error.contains("main.xsl, line 2: cannot read") && error.contains("gone.xsl"), "{error}");
    }
    let error = Stylesheet::load(&folder(&[]).path().join("gone.xsl")).unwrap_err();
    assert!(error.to_string().contains("gone.xsl: cannot read"), "{error}");
}

#[test]
fn modules_that_need_each_other_are_refused() {
    let (main, part) = (module("<xsl:import href='part.xsl'/>"), module("<xsl:include href='./main.xsl'/>"));
    let error = load_files(&[("main.xsl", main.as_bytes()), ("part.xsl", part.as_bytes())]).unwrap_err();
    assert!(error.cause.contains("itself"), "{error}");
}
