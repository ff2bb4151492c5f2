//! Mistakes in the registry and in `trader:` destinations.

use crate::market::*;

#[track_caller]
fn error(config: String, part: &str) {
    let errors = folder()
        .file("wsmb.yaml", config)
        .file("other.wsdl", Wsdl::simple(&element("op", "")))
        .run(&["check"])
        .failure();
    assert_eq!(errors.lines().count(), 1, "{errors}");
    assert_has(&errors, "wsmb.yaml:");
    assert_has(errors, part);
}

#[test]
fn an_inquirys_mistakes_are_named() {
    let backend = instances();
    for (keys, part) in [
        ("where: $prise < 1", "did you mean `price`"),
        ("where: '//a[. = $price]'", "cannot stand within"),
        ("where: $duplex = true", "test a boolean"),
        ("choose: first, by: $price", "goes with `choose: best`"),
        ("lookup: q", "belong to a federation"),
        ("federation: g", "unknown federation"),
        ("federation: f", "does not trade this type"),
        ("tls: {}", "`addresses`"),
        ("sticky: //k", "beside a `pool`"),
    ] {
        error(config(&backend, &format!("federations: {{{}}}", federation("")), &printing(keys)), part);
    }
    error(config(&backend, "", "services: {s: {to: 'trader:Printr'}}"), "did you mean `Printer`");
    error(config(&backend, "", "services: {s: {to: {url: BACKEND, where: $a}}}"), "belong to a `trader:`");
}

#[test]
fn a_registrys_mistakes_are_named() {
    let backend = instances();
    let f = |keys: &str| format!("federations: {{{}}}", federation(keys));
    for (registry, part) in [
        (printers(&[("a", "price: cheap")]), "must be a number"),
        (printers(&[("a", "inks: 4")]), "no property `inks`"),
        ("offers: {a: {type: Printer}}".into(), "one of `url`, `to` and `bridge`"),
        ("offers: {a: {type: Printer, url: 'service:s'}}".into(), "cycle"),
        ("offers: {a: {type: Printer, url: BACKEND, operations: Print}}".into(), "in a federation"),
        ("addresses: 'http://print*.example'".into(), "expected a URL"),
        ("links: {a: {to: BACKEND, types: Orders}}".into(), "URL of a federation"),
        ("links: {a: {to: BACKEND/federations/f, types: Orders, hops: 6}}".into(), "between 1 and 5"),
        ("federations: {f: {members: anne}}".into(), "did you mean `ann`"),
        (f("types: Printer"), "needs a `wsdl`"),
        (f("offers: {a: {type: Orders, url: BACKEND}}"), "name the `operations`"),
        (f("offers: {a: {type: Orders, bridge: g, member: ann, operations: GetStatus}}"), "unknown federation"),
        (f("shares: {ann: {types: Orders}}"), "a member can use every offer"),
        (f("shares: {west: {types: Orders, operations: GetState}}"), "did you mean `GetStatus`"),
    ] {
        error(config(&backend, &registry, &printing("")), part);
    }
}

#[test]
fn a_types_mistakes_are_named() {
    for (types, part) in [
        ("A: {extends: A}", "its own supertype"),
        ("A: {extends: B}", "unknown type"),
        ("A: {properties: {latency: number}}", "a variable of this name"),
        ("A: {properties: {a: string}}", "text"),
        ("A: {properties: {a: text}}, B: {extends: A, properties: {a: number}}", "another kind"),
        ("A: {wsdl: orders.wsdl}, B: {extends: A, wsdl: other.wsdl}", "lacks their operation PlaceOrder"),
    ] {
        error(format!("{{registry: {{types: {{{types}}}}}, services: {{s: {{to: 'http://a/'}}}}}}"), part);
    }
}

#[test]
fn a_trader_hides_neither_a_queue_nor_callers_behind_it() {
    let backend = instances();
    let (offers, outer) = ("offers: {a: {type: ColourPrinter, url: 'service:t'}}", "reliability: {queue: {}}");
    for (inner, part) in [(outer, "keep one of the two"), ("callers: ann", "must list them too")] {
        let services = format!("services: {{s: {{to: 'trader:Printer', {outer}}}, t: {{to: BACKEND, {inner}}}}}");
        error(config(&backend, offers, &services), part);
    }
    let services = format!("services: {{s: {{to: {{url: 'trader:Orders', federation: f}}, {outer}}}}}");
    error(config(&backend, &format!("federations: {{{}}}", federation("")), &services), "must list them too");
}

#[test]
fn a_registry_can_be_spread_over_included_files() {
    let backend = instances();
    let more = expand(&backend, &format!("registry: {{{}}}", printers(&[("b", "")])));
    let main = config(&backend, &printers(&[("a", "")]), &format!("include: more.yaml, {}", printing("")));
    assert_eq!(folder().file("more.yaml", more).start(main).turns(2), ["a", "b"]);
}
