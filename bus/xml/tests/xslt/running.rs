//! What a stylesheet sees of a message, and how a transform ends.

use super::*;

#[test]
fn a_parameter_is_a_string_and_never_an_expression() {
    let content =
        "<xsl:param name='p' select='1'/><xsl:param name='my:q' select='2'/><xsl:variable name='v' select='3'/>";
    let stylesheet = load(&format!("{content}{}", on_root(&value_of("concat($p, $my:q, $v)")))).unwrap();
    let with =
        |given: &[(&str, &str)]| String::from_utf8(stylesheet.transform(&parse("<a/>"), given).unwrap().bytes).unwrap();
    assert_eq!(with(&[("p", "\"it's\" + 1 é")]), "\"it's\" + 1 é23");
    assert_eq!(with(&[("p", "a"), ("p", ""), ("my:q", "x\0y"), ("v", "no"), ("other", "no")]), "x\u{FFFD}y3");
    assert_eq!(with(&[]), "123");
}

#[test]
fn the_input_is_the_decoded_text_whatever_its_declaration_says() {
    assert_eq!(run(&value_of("a"), "<?xml version='1.0' encoding='ISO-8859-1'?><a>é€</a>").unwrap(), "é€");
}

#[test]
fn a_copy_keeps_every_kind_of_node() {
    let input = "<!--first--><p:a xmlns:p=\"urn:p?a&amp;b\" xmlns=\"urn:d\" p:b=\"&lt;&amp;&quot;&#10;\" xml:lang=\"en\" c=\"\">\
                 <d> &amp;&#13; </d><e xmlns=\"\"><?target data?><?bare?></e></p:a>";
    assert_eq!(run("<xsl:copy-of select='.'/>", input).unwrap(), input);
}

#[test]
fn text_and_cdata_are_one_node_and_xml_id_is_an_id() {
    let body = value_of("concat(count(a/text()), a/text()[1], id('x'))");
    assert_eq!(run(&body, "<a>b<![CDATA[c]]>d<!---->e<f xml:id='x'>g</f></a>").unwrap(), "2bcdg");
}

#[test]
fn the_value_of_a_plain_path_is_its_string_from_every_kind_of_node() {
    let input = "<r xmlns:p='urn:my' xmlns:my='urn:other' xml:lang='en'><?a pi?><ab>0</ab><a/><my:a>1</my:a>
        <a b='' p:b='2'><c>3</c></a><a b='4'><b>5<i>6</i></b><b>7</b></a><p:a><b>&lt;8</b><a-1.x>9</a-1.x></p:a>
        <a xmlns='urn:my'><b>10</b><c><!--11--></c><é xmlns=''>12</é></a></r>";
    let paths = "a ab r/ab a/b a/c b c @b a/@b a/@my:b my:a/b my:a/my:b my:a/my:c my:a/a-1.x my:a/é @xml:lang a/@b/.. \
                 a//b my:* child::a gone/b";
    for path in paths.split(' ') {
        let everywhere = |expression: &str| {
            let each = "<xsl:for-each select='/ | //node() | //@* | /r/namespace::*'>";
            run(&format!("{each}[{}]</xsl:for-each>", value_of(expression)), input).unwrap()
        };
        assert_eq!(everywhere(path), everywhere(&format!("string({path})")), "{path}");
    }
}

#[test]
fn white_space_is_stripped_only_where_the_stylesheet_asks() {
    let stylesheet = load(&format!("<xsl:strip-space elements='a'/>{}", on_root("<xsl:copy-of select='.'/>"))).unwrap();
    assert_eq!(apply(&stylesheet, "<a> <b> </b> </a>").unwrap(), "<a><b> </b></a>");
}

#[test]
fn a_text_over_ten_megabytes_passes() {
    let text = "0123456789".repeat(1_200_000);
    let output = run(&format!("<xsl:copy-of select='a'/>{}", value_of("a")), &format!("<a>{text}</a>")).unwrap();
    assert!(output == format!("<a>{text}</a>{text}"));
}

#[test]
fn large_and_small_numbers_are_written_without_an_exponent() {
    let input = "<a>25000000.10</a>";
    for (expression, expected) in [
        ("a * 100", "2500000010"),
        ("-a * 1000 - 0.25", "-25000000100.25"),
        ("1 div 1000000", "0.000001"),
        ("concat('#', sum(a) * 100, string(4000000000))", "#25000000104000000000"),
        ("0.1 + 0.2", "0.3"),
        ("1 div 0", "Infinity"),
    ] {
        assert_eq!(run(&value_of(expression), input).unwrap(), expected);
    }
    let body = "<xsl:variable name='n' select='a * 100'/><b c='{$n}'><xsl:copy-of select='$n'/></b>";
    assert_eq!(run(body, input).unwrap(), "<b c=\"2500000010\">2500000010</b>");
}

#[test]
fn exslt_is_there() {
    let twice = "<func:function name='my:twice'><xsl:param name='n'/><func:result select='$n * 2'/></func:function>";
    let body = format!(
        "<xsl:variable name='tree'><n>4</n></xsl:variable><xsl:copy-of select='$tree'/>{}",
        value_of("concat(my:twice(exsl:node-set($tree)/n), str:tokenize('x y')[2], dyn:evaluate(a))")
    );
    assert_eq!(apply(&load(&format!("{twice}{}", on_root(&body))).unwrap(), "<a>1 + 1</a>").unwrap(), "<n>4</n>8y2");
}

#[test]
fn only_a_terminating_message_stops_the_transform_and_gives_its_text() {
    let note = "<xsl:message>error: only a note</xsl:message>";
    assert_eq!(run(&format!("{note}done"), "<a/>").unwrap(), "done");
    let stop = |text| run(&format!("{note}<xsl:message terminate='yes'>{text}</xsl:message>"), "<a>100%s</a>");
    assert_eq!(stop("\n No <xsl:value-of select='a'/>\n"), Err(TransformError::Terminated("No 100%s".into())));
    assert_eq!(stop(""), Err(TransformError::Terminated(String::new())));

    let global = "<xsl:variable name='v'><xsl:message terminate='yes'>early</xsl:message></xsl:variable>";
    let stylesheet = load(&format!("{global}{}", on_root(&value_of("$v")))).unwrap();
    assert_eq!(apply(&stylesheet, "<a/>"), Err(TransformError::Terminated("early".into())));
}

#[test]
fn any_run_time_error_fails_the_transform_and_names_its_line() {
    for body in [
        "<xsl:element name='{a}'/>",
        "<b><c/><xsl:attribute name='late'/></b>",
        "<xsl:for-each select='string(a)'/>",
        "<xsl:value-of select='count(1)'/>",
        "<xsl:comment>a--b</xsl:comment>",
        "<exsl:unknown/>",
    ] {
        let cause = failure(run(&format!("<before/>\n{body}<after/>"), "<a>not a name</a>"));
        assert!(cause.starts_with("main.xsl, line 3: "), "{body}: {cause}");
    }
}

#[test]
fn threads_share_a_stylesheet_and_each_gets_its_own_result() {
    let body =
        "<xsl:if test='a/@stop'><xsl:message terminate='yes'><xsl:value-of select='a/@stop'/></xsl:message></xsl:if>
        <xsl:for-each select='a/b'><xsl:sort order='{/a/@order}'/><xsl:value-of select='.'/></xsl:for-each>";
    let stylesheet = &load(&on_root(body)).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (order, expected) = [("ascending", "123"), ("descending", "321")][thread % 2];
            scope.spawn(move || {
                for _ in 0..300 {
                    let input = format!("<a order='{order}'><b>2</b><b>3</b><b>1</b></a>");
                    assert_eq!(apply(stylesheet, &input).unwrap(), expected);
                    let stopped = apply(stylesheet, &format!("<a stop='{thread}'/>"));
                    assert_eq!(stopped, Err(TransformError::Terminated(thread.to_string())));
                }
            });
        }
    });
}
