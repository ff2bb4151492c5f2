//! What `xsl:output` does to the bytes.

use wsmb_xml::xslt::Output;

use super::*;

fn written(attributes: &str, body: &str) -> Output {
    let stylesheet = load(&format!("<xsl:output {attributes}/><xsl:template match='/'>{body}</xsl:template>"));
    stylesheet.unwrap().transform(&parse("<a/>"), &[]).unwrap()
}

fn text(attributes: &str, body: &str) -> String {
    String::from_utf8(written(attributes, body).bytes).unwrap()
}

#[test]
fn by_default_characters_are_written_as_themselves_in_utf8() {
    let bytes = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<é a=\"€\">😀</é>".into();
    assert_eq!(written("", "<é a='€'>😀</é>"), Output { bytes, encoding: "UTF-8".into() });
}

#[test]
fn another_encoding_is_used_with_references_for_what_it_lacks() {
    let bytes = b"<?xml version=\"1.0\" encoding=\"iso-8859-1\"?>\n<a>\xE9&#8364;</a>".into();
    assert_eq!(written("encoding='iso-8859-1'", "<a>é€</a>"), Output { bytes, encoding: "iso-8859-1".into() });
    let utf16 = written("encoding='UTF-16'", &format!("<a>{}</a>", "é€".repeat(9000)));
    assert_eq!(Document::read_file(&utf16.bytes.into(), None).unwrap().element().text(), "é€".repeat(9000));
}

#[test]
fn cdata_sections_break_around_what_they_cannot_hold() {
    let attributes = "omit-xml-declaration='yes' cdata-section-elements='b' encoding='US-ASCII'";
    assert_eq!(
        text(attributes, "<a>&lt;<b>&lt;]]&gt;é!</b></a>"),
        "<a>&lt;<b><![CDATA[<]]]]><![CDATA[>]]>&#233;<![CDATA[!]]></b></a>"
    );
}

#[test]
fn an_import_can_ask_for_cdata_sections() {
    let main = module(&format!("<xsl:import href='base.xsl'/>{}", on_root("<xsl:copy-of select='.'/>")));
    let base = module("<xsl:output cdata-section-elements='my:b'/>");
    let stylesheet = load_files(&[("main.xsl", main.as_bytes()), ("base.xsl", base.as_bytes())]).unwrap();
    let output = apply(&stylesheet, "<b>1<b xmlns='urn:my'>é</b></b>").unwrap();
    assert_eq!(output, "<b>1<b xmlns=\"urn:my\"><![CDATA[é]]></b></b>");
}

#[test]
fn output_escaping_can_be_disabled() {
    let body = "<b><xsl:text disable-output-escaping='yes'><![CDATA[<c>]]></xsl:text><xsl:value-of select='a'/>\
                <xsl:value-of select='a' disable-output-escaping='yes'/></b>";
    assert_eq!(run(body, "<a>&lt;/c></a>").unwrap(), "<b><c>&lt;/c&gt;</c></b>");
}

#[test]
fn indenting_leaves_mixed_content_alone() {
    assert_eq!(
        text("omit-xml-declaration='yes' indent='yes'", "<a><b><c/></b><d>e<f><g/></f></d></a>"),
        "<a>\n  <b>\n    <c/>\n  </b>\n  <d>e<f><g/></f></d>\n</a>"
    );
}

#[test]
fn the_prolog_has_what_was_asked_for() {
    assert_eq!(
        text("standalone='yes' doctype-public='P' doctype-system='s.dtd'", "<a/>"),
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n<!DOCTYPE a PUBLIC \"P\" \"s.dtd\">\n<a/>"
    );
}

#[test]
fn the_text_and_html_methods_work() {
    assert_eq!(text("method='text'", "<a>1 &lt; <b>2</b><xsl:comment>no</xsl:comment></a>"), "1 < 2");
    assert_eq!(
        text("indent='no'", "<html><br/><p title='é'>é</p></html>").trim(),
        "<html><br><p title=\"é\">é</p></html>"
    );
}

#[test]
fn an_empty_result_has_no_bytes() {
    assert_eq!(text("", ""), "");
}
