//! Which offer gets a message.

use std::collections::BTreeSet;

use crate::market::*;

const THREE: [(&str, &str); 3] =
    [("a", "price: 9, region: eu"), ("b", "price: 3, region: us, duplex: true"), ("c", "price: 5.5, region: eu")];

#[test]
fn offers_are_chosen_as_the_inquiry_says() {
    let backend = instances();
    for (keys, expected) in [
        ("", "a b c a"),
        ("choose: first", "a a a a"),
        ("where: $region = 'eu'", "a c a c"),
        ("where: $region = 'eu', choose: best, by: $price", "c c c c"),
        ("by: -$price", "a a a a"),
        ("where: $duplex", "b b b b"),
        ("where: $price < 6 and $healthy, choose: first", "b b b b"),
        ("by: number($region = 'us')", "a c a c"),
        ("where: $price > //n * 2 + 2, by: $price", "b c a a"),
    ] {
        assert_eq!(trading(&backend, &printers(&THREE), keys).turns(4).join(" "), expected, "{keys}");
    }
}

#[test]
fn random_draws_from_all_that_fit_in_no_fixed_order() {
    let backend = instances();
    let turns = trading(&backend, &printers(&THREE), "where: $region = 'eu', choose: random").turns(200);
    let (share, repeats) =
        (turns.iter().filter(|own| *own == "a").count(), turns.windows(2).filter(|two| two[0] == two[1]).count());
    assert!((55..145).contains(&share) && (55..145).contains(&repeats), "{turns:?}");
    assert_eq!(BTreeSet::from_iter(turns), ["a", "c"].map(String::from).into());
}

#[test]
fn an_offer_without_the_property_fits_no_comparison_and_ranks_last() {
    let (backend, offers) = (instances(), printers(&[("a", ""), ("b", "price: 99")]));
    assert_eq!(trading(&backend, &offers, "by: $price").turns(2), ["b", "b"]);
    assert_eq!(trading(&backend, &offers, "where: $price < 100").turns(2), ["b", "b"]);
}

#[test]
fn messages_that_each_ask_something_else_still_take_turns() {
    let backend = instances();
    assert_eq!(trading(&backend, &printers(&THREE), "where: $price < //n + 100").turns(6).join(""), "abcabc");
}

#[test]
fn a_subtypes_offer_serves_its_supertype_and_not_the_reverse() {
    let backend = instances();
    let offers = "offers: {plain: {type: Printer, url: BACKEND/plain},
        colour: {type: ColourPrinter, url: BACKEND/colour, properties: {price: 1, inks: 4}}}";
    let services = "services: {s: {to: 'trader:Printer'}, c: {to: 'trader:ColourPrinter'},
        inked: {to: {url: 'trader:Printer', where: $inks > 3}}}";
    let bus = folder().start(config(&backend, offers, services));
    assert_eq!(bus.turns(2), ["plain", "colour"]);
    for path in ["/c", "/c", "/inked", "/inked"] {
        assert_eq!(served_by(bus.post(path, item(1).body)), "colour");
    }
}

#[test]
fn a_message_that_no_offer_fits_is_refused_unsent_and_both_kinds_of_binding_are_counted() {
    let backend = instances();
    let bus = trading(&backend, &printers(&THREE), "where: $region = //k");
    assert_eq!(served_by(bus.send(keyed("us", 1))), "b");
    bus.send(keyed("asia", 2)).expect_fault(503, "no-offer").expect_sent("no");
    let count = |result| bus.metric("wsmb_trader_bindings_total", &[("type", "Printer"), ("result", result)]);
    assert_eq!(
        [count("local"), count("failed"), bus.metric("wsmb_trader_offers", &[("type", "Printer")])],
        [1.0, 1.0, 3.0]
    );
}

#[test]
fn a_queue_waits_for_an_offer() {
    let backend = instances();
    let services = "services: {s: {to: 'trader:Printer', reliability: {ASYNC}}}";
    let bus = folder().start(config(&backend, "addresses: BACKEND", services));
    let accepted = bus.accept(item(1));
    eventually("it has been tried", || bus.metric("wsmb_trader_bindings_total", &[("result", "failed")]) > 0.0);
    bus.export("late", printer(&backend, "late", json!({})));
    assert_eq!(served_by(bus.outcome(&accepted)), "late");
}

#[test]
fn a_request_goes_on_to_the_next_offer_only_if_it_cannot_have_been_carried_out() {
    let backend = Backend::start(|request| match (request.target(), number(request)) {
        ("/a", 1) => page(503).into(),
        ("/a", 2) => Act::Close,
        _ => naming(request).into(),
    });
    let bus = trading(&backend, &printers(&THREE), "choose: first");
    assert_eq!(served_by(bus.send(item(1))), "b");
    bus.send(item(2)).expect_fault(500, "connection-lost").expect_sent("maybe");
    assert_eq!(served_by(trading(&backend, &printers(&THREE), "choose: first, idempotent: true").send(item(2))), "b");
}

#[test]
fn an_offer_gets_the_message_as_a_fixed_destination_would() {
    let backend = instances();
    let addresses = "addresses: {url: BACKEND/a, credentials: {bearer: secret}, on_send: {set: {header: X-Via, value: \"'list'\"}}}";
    let bus = trading(&backend, &format!("{addresses}, {}", printers(&THREE)), "");
    let to = |url: &str| envelope_with(&wsa("To", url), "<op/>");
    for _ in 0..2 {
        bus.post("/s?tenant=7", to(&format!("{}/s", bus.url()))).expect_status(200);
    }
    let [first, second] = &backend.requests()[..] else { panic!("two were sent") };
    assert_eq!((first.target(), first.text()), ("/a?tenant=7", to(&format!("{}/a", backend.url()))));
    assert_eq!([first.header("Authorization"), first.header("X-Via")], [Some("Bearer secret"), Some("list")]);
    assert_eq!([second.header("Authorization"), second.header("X-Via")], [None, None]);
}

#[test]
fn an_offer_can_be_any_destination_and_the_traders_timeout_holds_for_those_at_urls() {
    let backend =
        Backend::start(|request| if request.target() == "/slow" { Act::Hang } else { naming(request).into() });
    let offers = "offers: {inner: {type: Printer, url: 'service:t'}, named: {type: Printer, to: erp},
        slow: {type: Printer, url: BACKEND/slow}}";
    let more = "destinations: {erp: BACKEND/erp},
        services: {s: {to: {url: 'trader:Printer', timeout: 1s}}, t: {from: [], to: BACKEND/t}}";
    let bus = folder().start(config(&backend, offers, more));
    assert_eq!(bus.turns(2), ["t", "erp"]);
    assert_has(bus.send(item(1)).expect_fault(504, "destination-timeout").text(), "within 1s");
}

#[test]
fn explain_says_why_each_offer_wins_or_loses_and_takes_no_turn() {
    let backend = instances();
    let bus = trading(&backend, &printers(&THREE), "where: $region = //k");
    let shown = bus.command(&["offers", "explain", "Printer", "--where", "$region = 'eu'", "--by", "$price"]).success();
    let lines: Vec<_> =
        shown.lines().skip(2).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines,
        [
            "c wins $price = 5.5 is the lowest",
            "a loses $price = 9 is above the 5.5 of c",
            "b unfit `where` does not hold; $region is 'us'"
        ]
    );
    bus.folder.write("request.xml", keyed("eu", 1).body);
    let shown = bus.command(&["offers", "explain", "--service", "s", "--request", "request.xml"]).success();
    assert_eq!(shown.matches("could win").count(), 2, "{shown}");
    assert_eq!(served_by(bus.send(keyed("eu", 1))), "a");
    assert_has(
        bus.command(&["offers", "explain", "Printer", "--where", "$prise < 1"]).failure(),
        "did you mean `price`",
    );
}

#[test]
fn among_hundreds_of_offers_each_message_still_gets_the_best_that_fits_it() {
    let backend = instances();
    let listed: Vec<_> = (0..300).map(|number| (format!("p{number}"), format!("price: {number}"))).collect();
    let offers = printers(&listed.iter().map(|(name, price)| (name.as_str(), price.as_str())).collect::<Vec<_>>());
    let bus = trading(&backend, &offers, "where: $price >= //n, by: $price");
    for least in [3, 200, 0, 63, 64, 299, 3, 200] {
        assert_eq!(served_by(bus.send(item(least))), format!("p{least}"));
    }
    bus.send(item(300)).expect_fault(503, "no-offer");
    let bus = trading(&backend, &offers, "where: $price mod 3 = //n mod 3 + 0 * //n");
    let turns: Vec<u32> = bus.turns(60).iter().map(|name| name[1..].parse().unwrap()).collect();
    assert!(turns.iter().zip(0..).all(|(price, number)| price % 3 == number % 3), "{turns:?}");
    assert_eq!(BTreeSet::from_iter(turns).len(), 60);
}
