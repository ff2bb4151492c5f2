//! Credentials, masked fields, and one caller's data.

use crate::harness::*;

#[test]
fn the_initiators_credentials_reach_no_task_and_are_not_kept() {
    let backend = Backend::ok();
    let bus = procedure(
        &backend,
        "input: {shop: \"header('Shop')\"}, steps: [{task: a, to: b}, {task: c, to: b, request: '<do>{{ $shop }}</do>'}, wait: 1h]",
    );
    let body = envelope_with("<h:Login xmlns:h='urn:h'><h:Password>sesame-soap</h:Password></h:Login>", "<go/>");
    let request =
        Http::post("/s?key=sesame-query", body).with("Authorization", "Bearer sesame-http").with("Shop", "north");
    bus.accept(request.with("Cookie", "id=sesame-cookie").with("Prefer", "respond-async"));
    assert_eq!(asked(&backend.wait_for(2)[1]), "north");
    backend.requests().iter().for_each(|request| assert_lacks(String::from_utf8_lossy(&request.raw), "sesame"));
    eventually("no credential is stored", || !bus.stored().contains("sesame"));
}

#[test]
fn a_masked_value_stays_masked_under_its_new_name_and_is_erased_at_the_end() {
    let backend = Backend::start(|request| match request.element("do") {
        Some(_) => reply("<pin>99887766</pin>"),
        None => page(503),
    });
    let last =
        "{task: c, to: b, request: '<pay><a>{{ $a }}</a><b>{{ $b }}</b><c>{{ //card }}</c><n>{{ //n }}</n></pay>'}";
    let keys =
        format!("input: {{a: //card}}, priority: //bid, steps: [{}, wait: 1ms, {last}]", task("a", "save: {b: //pin}"));
    let bus = start(&backend, &format!("mask: [//card, //pin, //bid]\n{}", config(&keys)));
    bus.accept(
        call("<go><card>4111222233334444</card><bid>31337</bid><n>7</n></go>")
            .with("Prefer", "respond-async")
            .with("Idempotency-Key", "it"),
    );
    assert_eq!(backend.wait_for(2)[1].element("b").unwrap(), "99887766");
    let shown = bus.queue("export --service procedure:p") + &bus.procedures("show it --json") + &bus.log();
    assert_has(&shown, "<a>********</a><b>********</b><c>********</c><n>7</n>");
    assert!(["41112222", "99887766", "31337"].iter().all(|value| !shown.contains(value)), "{shown}");
    bus.procedures("cancel it");
    bus.instance_is("compensated");
    eventually("the card is erased", || !bus.stored().contains("4111222233334444"));
}

#[test]
fn a_secret_of_the_configuration_is_not_shown_and_leaves_the_store_with_its_instance() {
    let backend = Backend::ok();
    let keys = "steps: [choose: {when: \"//n != '${WORD}'\", steps: {task: a, to: b, request: '<do>${WORD}</do>'}}]";
    let bus = folder().env("WORD", "open-sesame").start(expand(&backend, &config(keys)));
    bus.send(go().with("Idempotency-Key", "it")).expect_status(200);
    let shown = bus.procedures("show it --json") + &bus.procedures("--json");
    assert!(backend.tasks() == "open-sesame" && shown.contains("${WORD}") && !shown.contains("sesame"), "{shown}");
    eventually("it is erased", || !bus.stored().contains("sesame"));
}

#[test]
fn two_callers_with_one_id_have_their_own_instances_tasks_and_outcomes() {
    let backend = Backend::echo();
    let keys = "reply: '<r>{{ $got }}</r>', steps: {task: a, to: 'service:inner', request: '<do>{{ $caller }}</do>', save: {got: //do}}";
    let services = "s: {to: 'procedure:p', callers: [ann, bob]}, inner: {from: [], to: b, callers: [ann, bob], reliability: {dedupe: {}}}";
    let callers = "callers: {ann: {api_key: key-of-ann-0123456789}, bob: {api_key: key-of-bob-0123456789}}";
    let bus = start(&backend, &format!("{callers}\n{}", config(keys).replace("s: {to: 'procedure:p'}", services)));
    let bearer = |name: &str| format!("Bearer key-of-{name}-0123456789");
    let accepted = ["ann", "bob"].map(|name| bus.accept(go_and_leave().with("Authorization", bearer(name))));
    let ask = |accepted: &Http, name| {
        let path = format!("/{}", accepted.header("Location").unwrap().splitn(4, '/').last().unwrap());
        poll(|| Some(bus.send(Http::get(&path).with("Authorization", bearer(name)))).filter(|own| own.status() != 202))
            .unwrap()
    };
    assert_eq!(
        [ask(&accepted[0], "ann"), ask(&accepted[1], "bob")].map(|own| own.element("r").unwrap()),
        ["ann", "bob"]
    );
    assert!(ask(&accepted[0], "bob").status() >= 400);
    assert_has(bus.try_procedures("show it").failure(), "have started several");
}
