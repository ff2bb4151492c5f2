use crate::fixtures::*;
use crate::support::*;

fn numbers(count: usize) -> Http {
    call(&format!("<a>{}</a>", (1..=count).map(|n| format!("<n>{n}</n>")).collect::<String>()))
}

fn number(request: &Http) -> usize {
    request.element("n").unwrap().parse().unwrap()
}

/// Each part's outcome and how far it got, as the fault lists them.
fn outcomes(reply: &Http) -> Vec<String> {
    let text = reply.text();
    let value =
        |part: &str, name| part.split(&format!("{name}=\"")).nth(1).unwrap().split('"').next().unwrap().to_owned();
    text.split("<part ").skip(1).map(|part| format!("{} {}", value(part, "outcome"), value(part, "sent"))).collect()
}

#[test]
fn each_part_is_the_whole_envelope_less_the_other_selected_nodes() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, request: [{split: //o:line}, validate]");
    let message = |prices: &[&str]| envelope_with("<h xmlns='urn:h'/>", &order(prices));
    bus.post("/s", message(&["1", "2", "3"])).expect_status(200);
    let parts: Vec<_> = backend.requests().iter().map(Http::text).collect();
    assert_eq!(parts, [message(&["1"]), message(&["2"]), message(&["3"])]);
}

#[test]
fn parts_know_their_position_and_have_ids_of_their_own() {
    let backend = Backend::ok();
    let bus = service(
        &backend,
        "request: [{split: //n}, {set: {header: X-Part, value: \"concat($id, ' ', $part, '/', $parts)\"}}]",
    );
    bus.send(numbers(2).with("Idempotency-Key", "k")).expect_status(200);
    assert_eq!(
        ["X-Part", "Idempotency-Key"].map(|name| backend.last().header(name).unwrap().to_owned()),
        ["k#2 2/2", "k#2"]
    );
}

#[test]
fn parallel_parts_overlap_and_their_replies_are_gathered_in_part_order() {
    let last_has_come = Gate::default();
    let backend = Backend::start(move |request| {
        if number(request) == 3 {
            last_has_come.open()
        } else {
            last_has_come.wait()
        }
        Http::ok(envelope(&format!("<r>{}</r>", number(request))))
    });
    let reply = service(&backend, "request: {split: //n}, parallel: 3").send(numbers(3));
    assert_bytes(reply.expect_status(200).body, envelope("<r>1</r><r>2</r><r>3</r>"));
}

#[test]
fn every_part_ends_in_a_result_or_an_error_and_the_fault_lists_them() {
    let backend = Backend::start(|request| match number(request) {
        2 => fault("Client", "no stock").into(),
        3 => Act::Reset,
        4 => Act::Hang,
        5 => Http::reply(500).into(),
        6 => Http::ok(envelope("<failed/>")).into(),
        _ => Http::ok(envelope("<done/>")).into(),
    });
    let config = "services: {s: {request: {split: //n}, to: {url: BACKEND, timeout: 2s, failed_when: //failed}}}";
    let reply = folder().bus(&backend, config).send(numbers(7)).expect_fault(500, "parts-failed").expect_sent("partly");
    let expected = [
        "success yes",
        "fault yes",
        "connection-lost maybe",
        "destination-timeout maybe",
        "error yes",
        "error yes",
        "success yes",
    ];
    assert_eq!(outcomes(&reply), expected);
    assert_has(reply.text(), "no stock");
    assert_eq!(backend.count(), 7);
}

#[test]
fn parts_whose_turn_comes_after_the_deadline_are_not_sent() {
    let backend = Backend::start(|_| Act::Hang);
    let config = "services: {s: {request: {split: //n}, deadline: 500ms, to: {url: BACKEND, timeout: 1s}}}";
    let reply = folder().bus(&backend, config).send(numbers(2));
    assert_eq!(outcomes(&reply), ["destination-timeout maybe", "destination-timeout no"]);
    assert_eq!(backend.count(), 1);
}

#[test]
fn with_the_back_end_down_the_fault_says_that_nothing_was_sent() {
    service(&Backend::down(), "request: {split: //n}").send(numbers(2)).expect_sent("no");
}

#[test]
fn one_bad_part_keeps_all_from_being_sent() {
    let reply = stopped_by("{split: //n}, {filter: {when: //n != 3, reject: unlucky}}", numbers(4));
    assert_has(reply.expect_fault(500, "rejected").expect_sent("no").text(), "part 3 of 4");
}

#[test]
fn parts_are_filtered_and_routed_one_by_one() {
    let backend = Backend::echo();
    let steps = "request: [{split: //n}, {filter: //n > 1}, {route: {when: //n = 3, to: BACKEND/three}}]";
    let bus = service(&backend, steps);
    assert_eq!(texts(&bus.send(numbers(4)).text(), "n"), ["2", "3", "4"]);
    assert!(backend.requests().iter().all(|request| (request.target() == "/three") == (number(request) == 3)));
    bus.send(numbers(1)).expect_status(202);
}

#[test]
fn a_second_split_splits_each_part() {
    let backend = Backend::echo();
    let bus = service(&backend, "request: [{split: //g}, {split: //n}]");
    bus.send(call("<a><g><n>1</n><n>2</n></g><g><n>3</n></g></a>")).expect_status(200);
    let parts: Vec<_> = backend.requests().iter().map(Http::text).collect();
    assert_eq!(parts, [1, 2, 3].map(|n| envelope(&format!("<a><g><n>{n}</n></g></a>"))));
}

#[test]
fn a_message_with_nothing_to_split_goes_on_whole() {
    assert_bytes(through("{split: //absent}", numbers(2)).body, numbers(2).body);
}

#[test]
fn one_way_parts_give_one_empty_reply() {
    let backend = Backend::answering(Http::reply(202));
    assert_eq!(service(&backend, "request: {split: //n}").send(numbers(2)).expect_status(202).text(), "");
}

#[test]
fn too_many_parts_or_parts_that_are_no_elements_are_refused() {
    stopped_by("{split: //n/text()}", numbers(2)).expect_fault(500, "step-failed");
    let backend = Backend::ok();
    let bus = folder()
        .bus(&backend, "limits: {split_parts: 3}\nservices: {s: {to: BACKEND, request: [{split: //g}, {split: //n}]}}");
    bus.send(numbers(4)).expect_fault(500, "limit-exceeded");
    bus.send(call(&"<g><n/><n/></g>".repeat(2))).expect_fault(500, "limit-exceeded");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_part_takes_its_own_attachments_and_the_shared_ones() {
    let line = |id| format!("<n>{}</n>", include(id));
    let message = |lines: String| envelope(&format!("<a>{}{lines}</a>", include("all")));
    let whole = package(&message(line("x") + &line("y")), &[("x", b"1"), ("y", b"2"), ("all", b"3")]);
    let sent = through("{split: //n}", post(whole).with("Content-Type", MTOM));
    assert_bytes(sent.body, package(&message(line("y")), &[("y", b"2"), ("all", b"3")]));
}

#[test]
fn gathered_attachments_with_one_id_are_kept_apart() {
    let backend = Backend::start(|request| {
        let content = format!("label {}", number(request));
        Http::ok(package(&envelope(&include("0")), &[("0", content.as_bytes())])).with("Content-Type", MTOM)
    });
    let reply = service(&backend, "request: {split: //n}").send(numbers(2));
    let both = envelope(&(include("0") + &include("part2.0")));
    assert_bytes(reply.body, package(&both, &[("0", b"label 1"), ("part2.0", b"label 2")]));
}

#[test]
fn a_gathered_attachment_that_holds_the_first_replys_boundary_stays_whole() {
    const CONTENT: &str = "a saved message:\r\n--frontier--\r\nand the rest";
    let backend = Backend::start(|request| match number(request) {
        1 => Http::ok(package(&envelope("<r/>"), &[])).with("Content-Type", MTOM),
        _ => {
            let text = String::from_utf8(package(&envelope(&include("x")), &[("x", b"@")])).unwrap();
            Http::ok(text.replace("frontier", "other").replace('@', CONTENT))
                .with("Content-Type", MTOM.replace("frontier", "other"))
        }
    });
    let reply = service(&backend, "request: {split: //n}").send(numbers(2)).expect_status(200);
    let boundary =
        reply.header("Content-Type").unwrap().split("boundary=\"").nth(1).unwrap().split('"').next().unwrap();
    let text = reply.text();
    assert!(text.split(&format!("\r\n--{boundary}")).any(|part| part.ends_with(CONTENT)), "{reply:?}");
}

#[test]
fn gathered_rpc_encoded_replies_each_keep_their_own_values() {
    let encoded =
        |id: &str, value: usize| format!("<r><v href=\"#{id}\"/></r><multiRef id=\"{id}\">{value}</multiRef>");
    let backend = Backend::start(move |request| Http::ok(envelope(&encoded("id0", number(request)))));
    let reply = service(&backend, "request: {split: //n}").send(numbers(2));
    assert_bytes(reply.body, envelope(&(encoded("id0", 1) + &encoded("part2.id0", 2))));
}

#[test]
fn a_part_that_a_gateway_gave_up_on_is_in_doubt() {
    let backend = Backend::start(|request| Http::reply([502, 504][number(request) - 1]));
    assert_eq!(outcomes(&service(&backend, "request: {split: //n}").send(numbers(2))), ["error maybe", "error maybe"]);
}

#[test]
fn a_part_that_is_answered_with_a_page_is_no_success() {
    let backend = Backend::start(|request| match number(request) {
        2 => Http::reply(200).with("Content-Type", "text/html").with_body("<html>Please log in</html>"),
        _ => Http::ok(envelope("<done/>")),
    });
    service(&backend, "request: {split: //n}").send(numbers(3)).expect_fault(500, "parts-failed");
}

#[test]
fn the_gathered_reply_has_the_headers_of_the_one_whose_envelope_it_has() {
    let gathered = |packaged: usize| {
        let backend = Backend::start(move |request| {
            let reply = match number(request) {
                1 => Http::reply(202),
                n if n == packaged => Http::ok(package(&envelope("<r/>"), &[])).with("Content-Type", MTOM),
                _ => Http::ok(envelope("<r/>")),
            };
            reply.with("X-From", number(request))
        });
        let reply = service(&backend, "request: {split: //n}, parallel: 2").send(numbers(5)).expect_status(200);
        assert_eq!(reply.text().matches("<r/>").count(), 4);
        reply.header("X-From").unwrap().to_owned()
    };
    assert_eq!([gathered(0), gathered(4)], ["2", "4"]);
}

#[test]
fn a_header_that_is_set_on_one_part_is_on_no_other() {
    let backend = Backend::ok();
    let bus = service(&backend, "request: [{split: //n}, {set: {header: X-Part, value: $part}}]");
    let whole = numbers(3).with("X-ALL", "yes").with("Content-Encoding", "gzip").with_body(gzip(numbers(3).body));
    bus.send(whole).expect_status(200);
    for (part, position) in backend.wait_for(3).iter().zip(1..) {
        assert_eq!(part.header("X-Part"), Some(&*position.to_string()));
        assert_eq!((number(part), part.header("Content-Encoding")), (position, None));
        assert_has(part.head(), "X-ALL: yes");
    }
}

#[test]
fn thousands_of_parts_come_back_in_order() {
    let reply = service(&Backend::echo(), "request: {split: //n}, parallel: 4").send(numbers(2000));
    assert_eq!(texts(&reply.expect_status(200).text(), "n"), Vec::from_iter((1..=2000).map(|n| n.to_string())));
}
