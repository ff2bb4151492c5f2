use crate::harness::*;

const COUNT: &str = r#"state.n = (state.n ?? 0) + 1;
    if holds("//no") { reject("no"); }
    if holds("//big") { state.big = ""; state.big.pad(70000, 'x'); }
    set_variable("n", state.n);
    if !holds("//send") { respond("<n>{{ $n }}</n>"); }"#;

fn scripted(backend: &Backend, source: &str, more: &str) -> Bus {
    folder().file("r.rhai", source).service(backend, &format!("request: {{script: {{file: r.rhai, {more}}}}}"))
}

#[test]
fn money_is_exact_and_what_is_set_stays_text() {
    let source = r#"set_text("//sum", sum("//p") + 0.1); set_text("//@v", "old"); set_text("//@v", text("//t"));
        set_header("X-Half", number("//big") / 2); route("there");"#;
    let backend = Backend::ok();
    let bus = scripted(&backend, source, "routes: {there: BACKEND/there}");
    let content =
        |sum, v| format!("<o v='{v}'><p>0.1</p><p>0.10</p><big>9007199254740993</big><t>&lt;'</t><sum>{sum}</sum></o>");
    bus.send(call(&content("", ""))).expect_status(200);
    let sent = backend.last();
    assert_eq!((sent.text(), sent.target()), (envelope(&content("0.30", "&lt;&apos;")), "/there"));
    assert_has(sent.header("X-Half").unwrap(), "4503599627370496.5");
    assert_has(bus.send(call("<p>1,5</p>")).expect_fault(500, "rejected").text(), "no decimal number");
}

#[test]
fn a_text_is_never_taken_for_a_number() {
    let source = r#"set_variable("p", number("//p")); let total = 0; let p = text("//p");
        switch text("//do") {
            "over" => if p > 1000 { reject("too much"); },
            "under" => if 1000.0 < variable("p") { reject("too much"); },
            "add" => total = variable("p") + 1,
            "total" => total += p,
            "raise" => p += 0.5,
        }
        p = "EUR "; p += 1; total += 0.5; total *= 2;
        set_text("//p", p + 0.5 + " " + (total == 1 && !(2 in [1, 3])) + " " + type_of(-total));"#;
    let backend = Backend::ok();
    let bus = scripted(&backend, source, "");
    for (what, line) in ["over", "under", "add", "total", "raise"].into_iter().zip(3..) {
        bus.send(call(&format!("<o><do>{what}</do><p>1500.50</p></o>"))).expect_fault(500, "step-failed");
        assert_has(bus.log_line(&format!("r.rhai:{line}:")), "parse_decimal");
    }
    bus.send(call("<p>1</p>")).expect_status(200);
    assert_eq!(texts(&backend.last().text(), "p"), ["EUR 10.5 true decimal"]);
}

#[test]
fn a_reply_shows_what_the_script_has_set() {
    let source = r#"for line in nodes("//line") { line.set_text("n", line.number("p") * number("//rate")); }
        respond("<n>{{ //line/n }}</n>");"#;
    let bus = scripted(&Backend::ok(), source, "");
    assert_eq!(number(bus.send(call("<o><rate>3</rate><line><p>7</p><n>0</n></line></o>"))), 21);
}

#[test]
fn a_script_that_loops_or_hoards_fails_its_own_message_only() {
    let source = r#"fn deep(n) { deep(n + 1) }
        fn hoard() { let s = "x"; for i in 0..19 { s += s; } let t = s + "y"; hoard(); }
        switch text("//do") {
            "loop" => loop { try { loop {} } catch {} },
            "hoard" => hoard(),
            "double" => { let s = "x"; loop { s += s; } },
            "replace" => { let s = "x"; for i in 0..19 { s += s; } s.replace("x", s + ""); },
            "pad" => [].pad(40000, #{}),
            "nest" => { let a = []; loop { a = [take(a)]; } },
            "recurse" => deep(0),
            "sleep" => sleep(100),
            "throw" => throw text("//card"),
        }"#;
    let backend = Backend::ok();
    let bus = scripted(&backend, source, "timeout: 2s");
    for (what, logged) in [
        ("loop", "r.rhai:4: it ran for longer than its `timeout`"),
        ("hoard", "r.rhai:5: it needs more than its `memory`"),
        ("double", "r.rhai:6: a value is larger"),
        ("replace", "r.rhai:7: a value is larger"),
        ("pad", "cannot use `pad`"),
        ("nest", "r.rhai:9:"),
        ("recurse", "too deeply"),
        ("sleep", "cannot use `sleep`"),
        ("throw", "r.rhai:12: it threw an error"),
    ] {
        bus.send(call(&format!("<o><do>{what}</do><card>4111-2222</card></o>"))).expect_fault(500, "step-failed");
        bus.log_line(logged);
        bus.send(call("<o/>")).expect_status(200);
    }
    assert_lacks(bus.log(), "4111-2222");
    assert_eq!(backend.count(), 9);
}

#[test]
fn scripts_that_loop_hold_up_no_other_message() {
    let files = folder().file("r.rhai", r#"while holds("//loop") {}"#).env("TOKIO_WORKER_THREADS", 1);
    let backend = Backend::ok();
    let bus = files.service(&backend, "request: {script: {file: r.rhai, timeout: 1m}}");
    let mut clients = [bus.client(), bus.client()];
    clients.iter_mut().for_each(|client| client.begin(call("<loop/>")));
    eventually("both run", || bus.metric("wsmb_messages_in_flight", &[]) == 2.0);
    bus.send(call("<a/>")).expect_status(200);
    assert_eq!(bus.metric("wsmb_messages_total", &[]), 1.0);
}

#[test]
fn a_services_state_loses_no_update_and_outlasts_a_reload_but_not_a_restart() {
    let mut bus = scripted(&Backend::ok(), COUNT, "state: service");
    let mut counts = at_once(8, || [(); 5].map(|()| number(bus.send(call("<a/>"))))).concat();
    counts.sort_unstable();
    assert_eq!(counts, (1..=40).collect::<Vec<_>>());
    bus.send(call("<no/>")).expect_fault(500, "rejected");
    bus.send(call("<big/>")).expect_fault(500, "step-failed");
    command(&bus, &["reload"]).success();
    assert_eq!(number(bus.send(call("<a/>"))), 41);
    bus.restart();
    assert_eq!(number(bus.send(call("<a/>"))), 1);
}

#[test]
fn a_requests_state_is_its_own() {
    let bus = scripted(&Backend::ok(), COUNT, "");
    assert_eq!([(); 2].map(|()| number(bus.send(call("<a/>")))), [1, 1]);
}

#[test]
fn a_resend_that_dedupe_knows_is_not_counted_again() {
    let backend = Backend::ok();
    let keys = "request: {script: {file: r.rhai, state: service}}, reliability: {dedupe: {required: false}}";
    let bus = folder().file("r.rhai", COUNT).service(&backend, keys);
    (0..3).for_each(|_| drop(bus.send(call("<send/>").with("Idempotency-Key", "1")).expect_status(200)));
    assert_eq!((number(bus.send(call("<a/>"))), backend.count()), (2, 1));
}

#[test]
fn a_callers_state_is_its_own_until_its_lease_ends() {
    let start = |limits: &str| {
        let config = format!(
            "callers: {{a: {{api_key: key-of-a-0123456789}}, b: {{api_key: key-of-b-0123456789}}}}\n\
             services: {{s: {{callers: [a, b], request: {{script: {{file: r.rhai, state: caller, {limits}}}}}}}}}"
        );
        folder().file("r.rhai", COUNT).start(config)
    };
    let ask = |bus: &Bus, who| bus.send(call("<a/>").with("X-Api-Key", format!("key-of-{who}-0123456789")));
    let bus = start("lease: 1h");
    assert_eq!(["a", "a", "b", "a"].map(|who| number(ask(&bus, who))), [1, 2, 1, 3]);
    let bus = start("max_callers: 1");
    assert_eq!(["a", "b", "a"].map(|who| ask(&bus, who).status()), [200, 503, 200]);
    let bus = start("max_callers: 1, lease: 200ms");
    ask(&bus, "a").expect_status(200);
    eventually("the first lease has ended", || ask(&bus, "b").status() == 200);
    assert_eq!(poll(|| Some(ask(&bus, "a")).filter(|reply| reply.status() == 200)).map(number), Some(1));
}

#[test]
fn check_shows_mistakes_with_their_line() {
    for (line, expected) in [
        ("let x = ;", "r.rhai:2:9"),
        ("let x = totl;", "totl"),
        ("text(\"//x:a\");", "the prefix `x`"),
        ("text(\"//\" + header(\"X\"));", "must be written out"),
        ("route(\"http://elsewhere/\");", "unknown entry of `routes`"),
        ("number(\"sum(//a)\");", "floating point"),
        ("import \"file\" as f;", "import"),
        ("eval(\"1\");", "eval"),
        ("if false { rejekt(\"no\"); }", "did you mean `reject`?"),
        ("for a in nodes(\"//a\") { a.set_txt(\".\", 1); }", "did you mean `set_text`?"),
        ("[].push(text(\"//x:a\"));", "the prefix `x`"),
    ] {
        let said =
            mistakes(folder().file("r.rhai", format!("\u{feff}// A rule\r\n{line}\r\n")), "request: {script: r.rhai}");
        assert_has(&said, "r.rhai:2:");
        assert_has(&said, expected);
    }
}
