//! Mistakes in placement are found before a node starts.

use super::*;

#[test]
fn each_mistake_is_named_with_its_line_and_column() {
    let others = "  b: {place: b, to: URL}\n  via: {to: 'service:b'}\n  part: {to: URL, operations: {op: {reliability: {queue: {}}}}}";
    for (keys, at, expected) in [
        ("place: 'a b', to: URL", "'a b'", "expected one label"),
        ("place: '', to: URL", "''", "expected one label"),
        ("place: a, serves: 'queue:q'", "a,", "every node runs it"),
        ("place: a, to: 'service:via'", "'service", "name that service itself here"),
        ("place: a, to: 'service:part'", "'service", "a queue for all its operations"),
        ("place: a, to: {pool: ['service:b']}", "{pool", "name that service itself here"),
        ("reliability: {queue: {}}, to: 'service:via'", "'service", "a service that has a `place`"),
        ("place: a, to: {url: 'service:b', failed_when: //bad}", "{url", "would miss `failed_when`"),
        ("place: a, request: {scatter: {to: [URL, 'service:b']}}", "'service", "leads to another"),
        ("place: a, request: {cache: {ttl: 1m}}, to: URL", "s:", "because of `place`"),
    ] {
        let expand = |text: String| text.replace("URL", "'http://127.0.0.1:1'");
        let line = expand(format!("  s: {{{keys}}}"));
        let config = expand(format!("services:\n{line}\n{others}"));
        let found = Folder::new().file("wsmb.yaml", config).run(&["check"]).failure();
        assert_has(&found, expected);
        assert_has(&found, &format!("wsmb.yaml:2:{}:", line.find(at).unwrap() + 1));
    }
}

#[test]
fn order_of_arrival_is_refused_where_it_would_keep_a_missing_number_from_a_later_stage() {
    let check = |keys: &str, rest: &str| {
        let config = format!(
            "services:
  s: {{{keys}}}
  between: {{place: b, to: 'service:last'}}
  last: {{place: b, to: URL, reliability: {{order: {{sequence: //n}}}}}}
{rest}"
        );
        let config = config.replace("URL", "'http://127.0.0.1:1'").replace("ORDER", "reliability: {order: {key: //k}}");
        Folder::new().file("wsmb.yaml", config).run(&["check"])
    };
    for (keys, rest) in [
        ("ORDER, to: 'service:last'", ""),
        ("place: a, ORDER, to: 'service:between'", ""),
        ("ORDER, request: {route: {when: //n, to: 'service:last'}}", ""),
        ("to: 'service:last', operations: {op: {ORDER}}", ""),
        ("ORDER, to: URL, operations: {op: {to: 'service:last'}}", ""),
        ("to: 'topic:t'", "topics: {t: {subscribers: {one: {to: 'service:last'}}}}"),
    ] {
        assert_has(check(keys, rest).failure(), "put the `sequence` on the first stage that has `order`");
    }
    for keys in [
        "place: a, to: 'service:between'",
        "reliability: {order: {sequence: //n}}, to: 'service:between'",
        "to: 'service:last', operations: {op: {ORDER, to: URL}}",
        "ORDER, request: {wire_tap: {to: 'service:last'}}, to: URL",
    ] {
        check(keys, "").success();
    }
}

#[test]
fn a_label_that_no_service_could_have_is_refused() {
    assert_has(Folder::new().run(&["run", "--label", "a;b"]).stderr, "a label has only letters");
}
