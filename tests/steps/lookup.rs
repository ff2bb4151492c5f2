use crate::harness::*;

fn keys(more: &str) -> String {
    format!("request: {{lookup: {{table: t.csv, node: //a, from: code, to: name, {more}}}}}")
}

fn mapped(table: impl AsRef<[u8]>, more: &str, content: &str) -> Vec<String> {
    let backend = Backend::ok();
    folder().file("t.csv", table).service(&backend, &keys(more)).send(call(content)).expect_status(200);
    texts(&backend.last().text(), "a")
}

#[test]
fn a_table_reads_the_same_however_a_spreadsheet_saved_it() {
    let utf16 =
        "\u{feff}code\tname\r\n007\tKöln, Süd\r\n7\tseven\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (table, more) in [
        ("code,name\n007,\"Köln, Süd\"\n7,seven".into(), ""),
        (
            "\u{feff}sep=;\r\nCities;;\r\n\r\nName;Code ;\r\nKöln, Süd;=\"007\";\r\n;;\r\nseven; 7\r\nseven;7\r\n\r\n"
                .into(),
            "",
        ),
        ("code,name\n007,\"Ko\u{308}ln,\u{a0}Süd\"\n7,seven".into(), ""),
        ("code;name;note\n007;Köln, Süd;a;\n7;seven;;".into(), ""),
        (utf16, ""),
        (latin1("code;name\r007;Köln, Süd\r7;seven\r"), "charset: windows-1252"),
    ] {
        assert_eq!(mapped(table, more, "<o><a>007</a><a> 7 </a></o>"), ["Köln, Süd", "seven"]);
    }
}

#[test]
fn an_unknown_code_is_kept_or_replaced_only_on_request() {
    assert_eq!(mapped("code,name\n1,one", "keep_unknown: true", "<o><a>01</a><a>1</a></o>"), ["01", "one"]);
    assert_eq!(mapped("code,name\n1,one", "default: other", "<a>01</a>"), ["other"]);
    let bus = folder().file("t.csv", "code,name\n1,one").service(&Backend::ok(), &keys(""));
    assert_has(bus.send(call("<a>4711x</a>")).expect_fault(500, "rejected").text(), "`4711x`");
    assert_lacks(bus.log_line("a code is not in t.csv"), "4711x");
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    for (table, expected) in [
        ("code,name\r\n1,a\r\n\r\n1,b\r\n".into(), "t.csv:4:1: `1` gives `b` here, and `a`"),
        ("code,name\n1,Smith, John\n".into(), "t.csv:2:1: the row has more cells"),
        ("code,name,note\n1,a,\n2,Smith, John,\n".into(), "t.csv:3:1: the row has more cells"),
        ("code,name\n1,\"a\n2,b\n".into(), "t.csv:2:1: a quote is opened"),
        ("code,name\n1,\n".into(), "nothing under `name`"),
        ("code;name\n4,00638E+12;a\n".into(), "a spreadsheet has shortened"),
        ("1,a\n".into(), "no row of the table has both the headings"),
        (latin1("code,name\n1,Köln"), "name its `charset`"),
    ] {
        assert_has(mistakes(folder().file("t.csv", table), &keys("")), expected);
    }
}
