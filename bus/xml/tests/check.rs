//! The check that every request passes: its limits, and its verdicts beside libxml2's.

#[path = "xpath/random.rs"]
mod random;

use random::Random;
use wsmb_xml::{Document, Error, Kind, Limits, decode};

#[allow(unsafe_code)]
mod libxml {
    use std::ffi::{c_char, c_int, c_void};
    use std::ptr::null;

    /// The leading fields of `xmlError`.
    #[repr(C)]
    struct Report {
        domain: c_int,
        code: c_int,
        message: *const c_char,
        level: c_int,
    }

    #[link(name = "xml2")]
    unsafe extern "C" {
        safe fn xmlInitParser();
        fn xmlSetStructuredErrorFunc(data: *mut c_void, handler: Option<unsafe extern "C" fn(*mut c_void, &Report)>);
        fn xmlReadMemory(
            text: *const u8,
            length: c_int,
            url: *const c_char,
            encoding: *const c_char,
            options: c_int,
        ) -> *mut c_void;
        fn xmlFreeDoc(document: *mut c_void);
    }

    const ERROR: c_int = 2;
    /// A namespace name that is not a URI, which no parser has to check (Namespaces in XML, section 8).
    const NOT_A_URI: c_int = 99;
    const NO_NETWORK: c_int = 1 << 11;
    const IGNORE_ENCODING: c_int = 1 << 21;

    unsafe extern "C" fn note(failed: *mut c_void, report: &Report) {
        // SAFETY: `accepts` passed its own flag, and is still running.
        unsafe { *failed.cast::<bool>() |= report.level >= ERROR && report.code != NOT_A_URI };
    }

    /// A namespace error counts, although libxml2 still builds a tree after one.
    pub fn accepts(xml: &str) -> bool {
        static START: std::sync::Once = std::sync::Once::new();
        START.call_once(|| xmlInitParser());
        let mut failed = false;
        // SAFETY: the handler is this thread's own, and is removed before `failed` ends.
        unsafe {
            xmlSetStructuredErrorFunc((&raw mut failed).cast(), Some(note));
            let document =
                xmlReadMemory(xml.as_ptr(), xml.len() as c_int, null(), null(), NO_NETWORK | IGNORE_ENCODING);
            xmlSetStructuredErrorFunc(std::ptr::null_mut(), None);
            xmlFreeDoc(document);
            !document.is_null() && !failed
        }
    }
}

fn check(xml: &str) -> Result<Document, Error> {
    Document::parse(xml.into(), Limits::default())
}

/// Reads all of an accepted document, since a tree that cannot be read is as bad as a wrong verdict.
fn accepts(xml: &str) -> bool {
    let Ok(document) = Document::parse(xml.into(), Limits { attributes: 2_000, ..Limits::default() }) else {
        return false;
    };
    for node in document.root().descendants() {
        assert!(node.kind() == Kind::Text || node.source().starts_with('<') && node.source().ends_with('>'), "{xml:?}");
        let values = node.attributes().into_iter().map(|attribute| attribute.value.into()).chain([node.text()]);
        assert!(values.collect::<String>().chars().all(wsmb_xml::is_xml_char), "{xml:?}");
    }
    true
}

#[rustfmt::skip]
const MALFORMED: &[&str] = &[
    "", " ", "x", "<", "<a", "<a>", "</a>", "<a></b>", "<a></A>", "<a><b></a></b>", "<a/><a/>", "<a/>x", "x<a/>",
    "<a/></a>", "< a/>", "<a/ >", "<a></ a>", "<a></a k='1'>", "<1/>", "<-a/>", "<a×/>", "<a></ab>", "<ab></a>",
    "<a k/>", "<a k=1/>", "<a k='1/>", "<a k='1\"/>", "<a k='1'm='2'/>", "<a k=\"1\"m=\"2\"/>", "<a k='<'/>",
    "<a k='&'/>", "<a k='1' k='2'/>", "<a ='1'/>", "<a k='\u{1}'/>", "<a k='&#0;'/>", "<a\u{A0}k='1'/>", "<a\u{C}/>",
    "<a>&</a>", "<a>&amp</a>", "<a>&nbsp;</a>", "<a>&AMP;</a>", "<a>&;</a>", "<a>&#;</a>", "<a>&#x;</a>",
    "<a>&#X41;</a>", "<a>&#+65;</a>", "<a>&#x+41;</a>", "<a>&#0;</a>", "<a>&#8;</a>", "<a>&#xD800;</a>",
    "<a>&#xFFFE;</a>", "<a>&#x110000;</a>", "<a>&#4294967361;</a>", "<a/>&#32;", "&#32;<a/>",
    "<a>\0</a>", "<a>\u{B}</a>", "<a>\u{FFFF}</a>", "<a k='\u{FFFE}'/>", "<a>]]></a>", "<a>&lt;]]]></a>",
    "<a><![CDATA[</a>", "<a><![cdata[x]]></a>", "<![CDATA[x]]><a/>", "<a/><![CDATA[]]>", "<a><![CDATA[\u{1}]]></a>",
    "<a><!-- -- --></a>", "<a><!-- ---></a>", "<a><!--></a>", "<a><!-x--></a>", "<a><!--\u{1}--></a>", "<a/><!--",
    "<a><??></a>", "<a><? t?></a>", "<a><?t</a>", "<a><?t=?></a>", "<a><?xml x?></a>", "<a><?XmL?></a>",
    "<a><?t:u?></a>", "<a><?t \u{1}?></a>", "<a><!ELEMENT a ANY></a>",
    " <?xml version='1.0'?><a/>", "<?xml?><a/>", "<?xml encoding='UTF-8'?><a/>", "<?xml version='2.0'?><a/>",
    "<?xml version='1.x'?><a/>", "<?xml version=1.0?><a/>", "<?xml version='1.0'encoding='UTF-8'?><a/>",
    "<?xml version='1.0' standalone='maybe'?><a/>", "<?xml version='1.0' standalone='no' encoding='UTF-8'?><a/>",
    "<?xml version='1.0' other='1'?><a/>", "<?xml version='1.0' encoding='8'?><a/>", "<?xml version='1.0'?>",
    "<?xml version='1.0'?><?xml version='1.0'?><a/>", "<?xml version='1&#46;0'?><a/>",
    "<p:a/>", "<a p:k='1'/>", "<a><b xmlns:p='u'/><p:b/></a>", "<a xmlns:p=''/>", "<a xmlns:='u'/>", "<:a/>", "<a:/>",
    "<a :k='1'/>", "<a k:='1'/>", "<p:a:b xmlns:p='u'/>", "<a xmlns:p='u' p:k:m='1'/>", "<p:1 xmlns:p='u'/>",
    "<a xmlns:p='u' p:-='1'/>", "<a xmlns:p:q='u'/>", "<xmlns:a/>", "<a xmlns:xmlns='u'/>", "<a xmlns:xml='u'/>",
    "<a xmlns:p='u' xmlns:p='u'/>", "<a xmlns='u' xmlns='v'/>", "<a xmlns:p='u' xmlns:q='&#117;' p:k='1' q:k='2'/>",
    "<a xmlns:p='http://www.w3.org/XML/1998/namespace'/>", "<a xmlns='http://www.w3.org/2000/xmlns/'/>",
    "<p:a xmlns:p='u' xmlns:q='u'></q:a>",
];

#[rustfmt::skip]
const ODD: &[&str] = &[
    "<a\n/>", "<a></a\t>", "<a k = '\"' m=\"'>\" />", "<_.-·/>", "<é中 ü='😀'/>", "<𐀀/>", "<xmlns/>", "<xmla xmlnsb='1'/>",
    "<a>></a>", "<a>]]</a>", "<a>]]&gt;</a>", "<a k=']]>'/>", "<a>]]<!---->></a>", "<a><![CDATA[]]]]><![CDATA[><&]]></a>",
    "<a>&#x10FFFF;&#xFFFD;&#9;&#000000000000000065;&#x00000000041;</a>", "<a>\u{7F}\u{85}\u{FEFF}\u{FFFD}\r</a>",
    "<!----><a/><!-- - -->\n", "<?t?><a><?t ??></a><?xml-stylesheet x?>", "<?xml-model?><a/>", "\r\n<a/>",
    "<?xml version='1.0'?><a/>", "<?xml\nversion = \"1.0\" encoding = 'utf-8' standalone = 'yes' ?>\n<a/>",
    "<a xmlns=''/>", "<a xml:lang='en' xmlns:xml='http://www.w3.org/XML/1998/namespace'/>", "<xml:a/>",
    "<p:a p:k='1' k='2' xmlns:p='u' xmlns='u'/>", "<a xmlns:p='not a URI' p:xmlns='1'/>",
    "<a><!-- <!DOCTYPE a> --><![CDATA[<!DOCTYPE a>]]></a>",
];

fn numbered(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

/// An open tag with more attributes than fit the parser's compact tree, so that a second parser reads the text.
fn outsize_tag() -> String {
    format!("<w{}>", numbered(1_024, |n| format!(" n{n}=''")))
}

/// The parser also takes other paths far from the end of a text.
fn settings(sample: &str) -> Vec<String> {
    let mut all = vec![sample.to_owned(), format!("{sample}{}", " ".repeat(100))];
    if sample.starts_with("<a ") || sample.starts_with("<a>") {
        all.push(format!("{}{sample}</w>", outsize_tag()));
    }
    all
}

#[test]
fn malformed_documents_are_refused() {
    let samples = || MALFORMED.iter().flat_map(|sample| settings(sample));
    assert_eq!(samples().filter(|xml| accepts(xml)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(samples().find(|xml| libxml::accepts(xml)), None);
}

#[test]
fn odd_but_legal_documents_are_accepted() {
    let samples = || ODD.iter().flat_map(|sample| settings(sample));
    assert_eq!(samples().filter(|xml| !accepts(xml)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(samples().find(|xml| !libxml::accepts(xml)), None);
}

const ORDER: &str = r#"<s:Envelope xmlns:s="urn:s" xmlns='urn:o'><s:Header><r s:must="1" k='a&amp;b'>é&#233;</r></s:Header>
<!-- note --><s:Body><order id="12" note="a value &lt; that is longer than one block of the scan"><?t data?>
<line n="1" m="2"/><text>some text &amp; more that is longer than one block &#x41; of the scan</text><![CDATA[<x>]]>
<o:price xmlns:o="urn:p" o:c="EUR">10</o:price></order></s:Body></s:Envelope>"#;

#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    "", "", "", "<", ">", "/", "&", ";", "#", "x", "=", "\"", "'", " ", "\n", "\r", "\t", ":", "-", "--", "?", "!", "]", "]]>",
    "1", ".", "s:", "é", "×", "·", "😀", "\u{1}", "\u{FFFE}", "<a>", "</a>", "<a/>", "<!--", "-->", "<?", "?>", "<![CDATA[",
    "xmlns", "xmlns:", "xml", " n=\"1\"", " xmlns:s=''", " s:must='0'", "&#", "&#0;", "&lt;",
];

fn mutate(random: &mut Random, xml: &mut String) {
    let start = xml.floor_char_boundary(random.below(xml.len() + 1));
    let end = xml.ceil_char_boundary(start + random.pick(&[0, 0, 0, 1, 1, 2, 7]));
    xml.replace_range(start..end, random.pick(SPLINTERS));
}

#[test]
fn damaged_documents_get_libxml2s_verdict() {
    let (mut random, mut accepted) = (Random(1), 0);
    let roomy = outsize_tag();
    let crowded = format!("<c{}/>", numbered(300, |n| format!(" xmlns:p{n}='u'"))).repeat(2);
    for round in 0..40_000 {
        let mut xml = ORDER.to_owned();
        for _ in 0..random.pick(&[1, 1, 2, 3]) {
            mutate(&mut random, &mut xml);
        }
        if round % 100 == 0 {
            xml = format!("{roomy}{xml}</w>");
        } else if round % 100 == 1 {
            // Enough declarations to be scanned tag by tag before parsing.
            xml = format!("<w>{crowded}{xml}</w>");
        }
        let verdict = accepts(&xml);
        assert_eq!(verdict, libxml::accepts(&xml), "{xml:?}");
        accepted += usize::from(verdict);
    }
    assert!((4_000..36_000).contains(&accepted), "{accepted} accepted: the damage is one-sided");
}

#[test]
fn a_second_byte_order_mark_is_refused() {
    let read = |xml: &'static str| Document::parse(decode(&xml.into(), None).unwrap().text, Limits::default());
    assert!(read("\u{FEFF}<a/>").is_ok());
    assert!(matches!(read("\u{FEFF}\u{FEFF}<a/>"), Err(Error::Malformed { line: 1, column: 1, .. })));
}

#[test]
fn a_refusal_names_the_line() {
    assert!(matches!(check("<a>\n<b>\n</c></a>"), Err(Error::Malformed { line: 3, .. })));
    assert!(matches!(check("<a xmlns:p='u'>\n<p:b:c/></a>"), Err(Error::Malformed { line: 2, column: 2, .. })));
}

#[test]
fn a_dtd_is_refused_whatever_it_holds() {
    for dtd in ["<!DOCTYPE a>", "<!--c--> <!DOCTYPE a SYSTEM 'a.dtd'>", "<!DOCTYPE a [<!ENTITY e 'x'>]>"] {
        assert_eq!(check(&format!("{dtd}<a/>")).unwrap_err(), Error::Dtd);
    }
}

#[test]
fn elements_may_nest_as_deep_as_the_limit_and_no_deeper() {
    for innermost in ["<b/>", "<b></b>", "<b>text</b>", "<b k=\"1\">text</b>"] {
        let nested =
            |depth: usize| check(&["<a>".repeat(depth - 1), innermost.into(), "</a>".repeat(depth - 1)].concat());
        assert!(nested(128).is_ok(), "{innermost}");
        assert_eq!(nested(129).unwrap_err(), Error::TooDeep(128), "{innermost}");
        assert_eq!(nested(100_000).unwrap_err(), Error::TooDeep(128), "{innermost}");
    }
}

#[test]
fn attributes_and_declarations_count_toward_one_limit() {
    let element = |count| check(&format!("<a xmlns='u' xmlns:p='u'{}/>", numbered(count, |n| format!(" k{n}='>'"))));
    assert!(element(510).is_ok());
    assert_eq!(element(511).unwrap_err(), Error::TooManyAttributes(512));
}

#[test]
fn an_attribute_flood_is_refused_before_parsing() {
    let flood = numbered(200_000, |n| format!(" k{n}=''"));
    // The parser would stop at the stray end tag, and give that as the reason.
    assert_eq!(check(&format!("<a></b><c{flood}/></a>")).unwrap_err(), Error::TooManyAttributes(512));
    assert!(check(&format!("<a>{flood}<!--<c{flood}>--><![CDATA[<c{flood}>]]><?t <c{flood}>?></a>")).is_ok());
}

#[track_caller]
fn assert_refused(xml: &str, words: &str) {
    let error = check(xml).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn declarations_in_scope_are_bounded_but_those_of_siblings_do_not_add_up() {
    let open = format!("<a{}", numbered(16, |n| format!(" xmlns:p{n}='/>'")));
    let nested = |depth| format!("{open}>").repeat(depth) + &"</a>".repeat(depth);
    assert!(check(&nested(64)).is_ok());
    assert_refused(&nested(65), "more than 1024 namespace declarations are in scope");
    assert!(check(&format!("<r>{}</r>", format!("{open}/>{open}></a>").repeat(500))).is_ok());
    assert!(check(&format!("<r><![CDATA[{}]]></r>", nested(65))).is_ok());
}

#[test]
fn different_namespaces_are_bounded_but_repeated_ones_are_not() {
    let list = |different: usize| format!("<r>{}</r>", numbered(3_000, |n| format!("<a xmlns='u{}'/>", n % different)));
    assert!(check(&list(1_024)).is_ok());
    assert_refused(&list(1_025), "more than 1024 different namespaces");
    assert!(Document::parse(list(1_025).into(), Limits { attributes: 600, ..Limits::default() }).is_ok());
}

#[test]
fn outsize_names_and_namespaces_are_refused() {
    for (shape, longest) in [
        ("<#/>", 4_000),
        ("<a #=''/>", 4_000),
        ("<a xmlns:#='u'/>", 250),
        ("<a xmlns='#'/>", 1_000),
        ("<a xmlns='&amp;#'/>", 123),
    ] {
        let message = |length| format!("<r>{}{}</r>", "<a/>".repeat(3_000), shape.replace('#', &"n".repeat(length)));
        assert!(check(&message(longest)).is_ok(), "{shape}");
        assert_refused(&message(longest + 1), "is longer than");
    }
}

#[test]
fn a_long_prefix_is_resolved_or_refused_like_any_other() {
    for prefix in [31, 32, 64, 254, 255, 256, 300, 1_000].map(|length| "p".repeat(length)) {
        for undeclared in
            [format!("<a {prefix}:k='1'/>"), format!("<a {prefix}:k=\"1\"/>"), format!("<a><{prefix}:b/></a>")]
        {
            for xml in settings(&undeclared).into_iter().chain(settings(&format!("<r>{undeclared}</r>"))) {
                assert!(!accepts(&xml), "a prefix of {} in {xml:.20}", prefix.len());
            }
        }
        if let Ok(document) = check(&format!("<a xmlns:{prefix}='u' {prefix}:k='1'/>")) {
            assert_eq!(document.element().attribute_in("u", "k"), Some("1"), "a prefix of {}", prefix.len());
        }
    }
}
