//! The ways through a plan, and the data on them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::harness::*;

#[test]
fn tasks_follow_one_another_and_each_can_use_what_an_earlier_one_saved() {
    let backend = Backend::start(|request| reply(&format!("<got>{}!</got>", asked(request))));
    let bus = procedure(
        &backend,
        "input: {n: //n}, reply: '<all>{{ $y }}</all>', steps: [
          {task: a, to: b, request: '<do>a{{ $n }}</do>', save: {x: //got}, action: 'urn:a'},
          {set: {twice: $n * 2}},
          {task: c, to: b, request: '<do>{{ $x }}{{ $twice }}</do>', save: {y: //got}}]",
    );
    assert_eq!(bus.send(go()).expect_status(200).element("all").unwrap(), "a7!14!");
    assert_eq!((&*backend.tasks(), backend.requests()[0].header("SOAPAction")), ("a7 a7!14", Some("\"urn:a\"")));
    assert_eq!(bus.metric("wsmb_procedures_ended_total", &[("procedure", "p"), ("state", "completed")]), 1.0);
}

#[test]
fn branches_run_side_by_side_and_the_join_waits_for_all() {
    let gate = Gate::default();
    let backend = Backend::start({
        let gate = gate.clone();
        move |request| {
            (asked(request) == "slow").then(|| gate.wait());
            reply("<done/>")
        }
    });
    let [slow, one, two, last] = ["slow", "one", "two", "last"].map(|name| task(name, ""));
    let bus = procedure(&backend, &format!("steps: [parallel: [{slow}, steps: [{one}, {two}]], {last}]"));
    let accepted = bus.accept(go_and_leave());
    eventually("only the slow one is left", || {
        backend.count() == 3 && bus.instance_is("running")["at"] == serde_json::json!(["slow is under way"])
    });
    assert_lacks(backend.tasks(), "last");
    assert_has(bus.procedures("list"), "slow is under way");
    gate.open();
    assert_has(
        bus.outcome(&accepted).expect_status(200).text(),
        "<completed xmlns=\"urn:wsmb:procedure\" procedure=\"p\" id=\"it\"/>",
    );
    assert_eq!((backend.count(), &*asked(&backend.last())), (4, "last"));
}

#[test]
fn the_first_alternative_that_holds_is_taken() {
    let backend = Backend::ok();
    let [big, some, none, never] = ["big", "some", "none", "never"].map(|name| task(name, ""));
    let choice =
        format!("choose: [{{when: //n > 9, steps: {big}}}, {{when: //n > 0, steps: {some}}}, {{steps: {none}}}]");
    let bus = procedure(&backend, &format!("steps: [{choice}, choose: {{when: //n < 0, steps: {never}}}]"));
    [10, 7, 0].into_iter().for_each(|number| drop(bus.send(item(number)).expect_status(200)));
    assert_eq!(backend.tasks(), "big some none");
}

#[test]
fn a_loop_goes_through_each_line_and_fails_rather_than_leave_one_out() {
    let backend = Backend::ok();
    let line = "{task: line, to: b, request: '<do>{{ //n[$round] }}</do>', undo: '<do>-{{ //n[$round] }}</do>'}";
    let bus = procedure(&backend, &format!("steps: {{repeat: {line}, while: $round <= count(//n), max: 3}}"));
    bus.send(batch("none", &[])).expect_status(200);
    bus.send(batch("fits", &[4, 5, 6])).expect_status(200);
    assert_has(
        bus.send(batch("long", &[1, 2, 3, 4])).expect_fault(500, "compensated").text(),
        "more than its 3 rounds",
    );
    assert_eq!(backend.tasks(), "4 5 6 1 2 3 -3 -2 -1");
}

#[test]
fn a_loop_can_ask_and_wait_until_a_back_end_is_ready() {
    let calls = AtomicUsize::new(1);
    let backend = Backend::start(move |_| reply(&format!("<count>{}</count>", calls.fetch_add(1, SeqCst))));
    let ask = task("ask", "save: {count: //count}");
    let bus = procedure(&backend, &format!("steps: {{repeat: [wait: 300ms, {ask}], until: $count = 3, max: 9}}"));
    let began = Instant::now();
    bus.send(go()).expect_status(200);
    assert!(backend.count() == 3 && began.elapsed() >= Duration::from_millis(900));
}

#[test]
fn a_called_procedure_has_data_of_its_own_and_is_undone_with_its_caller() {
    let backend = Backend::start(|request| match &*asked(request) {
        "1 2 7" => fault("Server", "no"),
        name => reply(&format!("<got>{name}</got>")),
    });
    let calls = "parallel: [{call: sub, with: {n: 1}, save: {x: $got}}, {call: sub, with: {n: 2}, save: {y: $got}}]";
    let own = config(&format!(
        "input: {{n: //n}}, steps: [{calls}, {{task: end, to: b, request: '<do>{{{{ $x }}}} {{{{ $y }}}} {{{{ $n }}}}</do>'}}]"
    ));
    let sub = "{task: t, to: b, request: '<do>{{ $n }}</do>', save: {got: //got}, undo: '<do>-{{ $got }}</do>'}";
    let bus = start(&backend, &format!("{own}  sub: {{input: {{n: //n}}, steps: {sub}}}"));
    bus.send(go()).expect_fault(500, "compensated");
    let mut tasks: Vec<_> = backend.requests().iter().map(asked).collect();
    tasks[..2].sort();
    tasks[3..].sort();
    assert_eq!(tasks, ["1", "2", "1 2 7", "-1", "-2"]);
}

#[test]
fn a_task_can_start_another_procedure_and_has_its_outcome() {
    let backend = Backend::refusing(&["1"]);
    let own = config(&format!(
        "reply: '<r>{{{{ $r }}}}</r>', steps: [{}, {{task: other, to: 'procedure:q', save: {{r: //r}}}}]",
        undoable("a")
    ));
    let bus = start(
        &backend,
        &format!("{own}  q: {{reply: '<r>from q</r>', steps: {{task: t, to: b, request: '<do>{{{{ //n }}}}</do>'}}}}"),
    );
    assert_eq!(bus.send(item(0)).expect_status(200).element("r").unwrap(), "from q");
    assert_has(bus.send(item(1)).expect_fault(500, "compensated").text(), "its task `other` failed");
    assert_eq!(backend.tasks(), "a 0 a 1 -a");
}

#[test]
fn values_stay_text_and_copied_elements_keep_their_namespaces() {
    let backend = Backend::answering(reply("<x:list xmlns:x='urn:x'><x:item>1</x:item><plain/></x:list>"));
    let steps = "[{task: a, to: b, save_xml: {items: /*/*/*/*}},
        {task: c, to: b, request: '<t:do xmlns=\"urn:other\" at=\"{{ //n }}\">{{ //n }}{{{ $items }}}{{{ //n/text() }}}</t:do>'}]";
    let bus = start(&backend, &format!("namespaces: {{t: 'urn:t'}}\n{}", config(&format!("steps: {steps}"))));
    bus.send(call("<go><n>\"/&gt;&lt;evil/&gt;&amp;{{ $id }}</n></go>")).expect_status(200);
    let (sent, text) = (backend.last().text(), "\"/><evil/>&{{ $id }}");
    let tree = roxmltree::Document::parse(&sent).unwrap();
    let task = tree.descendants().find(|node| node.has_tag_name(("urn:t", "do"))).unwrap();
    let elements = task.children().filter(|node| node.is_element()).map(|node| node.tag_name());
    let names: Vec<_> = elements.map(|name| (name.namespace().unwrap_or(""), name.name())).collect();
    assert_eq!(names, [("urn:x", "item"), ("", "plain")]);
    assert_eq!([task.attribute("at"), task.text(), task.last_child().unwrap().text()], [Some(text); 3]);
}

#[test]
fn a_task_without_a_request_gets_the_first_body_with_its_action_and_attachments() {
    let backend = Backend::ok();
    let bus = procedure(&backend, "steps: {task: a, to: b}");
    let body = package(&envelope_with("<h:x xmlns:h='urn:h'/>", &op(&include("scan"))), &[("scan", b"\xff\x00scan")]);
    bus.send(post(body).with("Content-Type", MTOM).with("SOAPAction", "\"urn:go\"")).expect_status(200);
    let sent = backend.last();
    assert!(
        sent.body.windows(6).any(|bytes| bytes == b"\xff\x00scan") && sent.header("SOAPAction") == Some("\"urn:go\"")
    );
    assert_lacks(sent.text(), "urn:h");
}

#[test]
fn a_first_message_in_another_charset_or_compressed_gives_the_same_tasks() {
    let backend = Backend::ok();
    let bus =
        procedure(&backend, "steps: [{task: a, to: b, request: '<do>{{ //n }}{{{ //n }}}</do>'}, {task: c, to: b}]");
    let text = envelope_with("<h:x xmlns:h='urn:h'/>", "<go><n>Jörg</n></go>");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let requests = [
        post(latin1(&text)).with("Content-Type", "text/xml; charset=iso-8859-1"),
        post(utf16).with("Content-Type", "text/xml; charset=utf-16"),
        post(gzip(&text)).with("Content-Encoding", "gzip"),
    ];
    for request in requests {
        bus.send(request).expect_status(200);
        let [.., made, whole] = &backend.requests()[..] else { panic!("a task is missing") };
        assert_eq!((made.text().matches("Jörg").count(), whole.header("Content-Encoding")), (2, None), "{made:?}");
        let label = whole.header("Content-Type").unwrap().rsplit('=').next().unwrap();
        let charset = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        assert_has(charset.decode(&whole.body).0, "<n>Jörg</n>");
    }
}

#[test]
fn a_contract_gives_a_task_its_action_and_its_version() {
    let backend = Backend::answering(Http::ok(envelope12("<n>5</n>")));
    let wsdl = Wsdl::new(&schema(&element("op", "")))
        .port("P", "soap12", "http://127.0.0.1:1/")
        .operation("Op", "op", "urn:op");
    let keys = "reply: '<r>{{ $n }}</r>', steps: {task: a, to: {url: BACKEND, wsdl: t.wsdl}, request: <t:op/>, save: {n: /soap:Envelope/soap:Body/n}}";
    let bus = folder().file("t.wsdl", wsdl.text()).bus(&backend, &expand(&backend, &config(keys)));
    let answer = bus.send(go()).expect_status(200);
    assert!(answer.text().contains(SOAP11) && answer.element("r").unwrap() == "5");
    assert_has(backend.last().header("Content-Type").unwrap(), "action=\"urn:op\"");
}

#[test]
fn data_beyond_its_limit_fails_the_instance_and_what_was_done_is_undone() {
    let backend = Backend::answering(reply(&format!("<big>{}</big>", "x".repeat(600_000))));
    let steps = format!("[{}, {}]", task("a", "save: {x: //big}, undo: <do>-a</do>"), task("c", "save: {y: //big}"));
    let bus = procedure(&backend, &format!("input: {{n: //n}}, steps: {steps}"));
    assert_has(bus.send(go()).expect_fault(500, "compensated").text(), "beyond 1 MiB");
    bus.send(call(&format!("<n>{}</n>", "x".repeat(1_100_000)))).expect_fault(413, "too-large");
    assert_eq!(backend.tasks(), "a c -a");
}

#[test]
fn the_tasks_of_a_higher_priority_leave_first() {
    let backend = Backend::ok();
    let keys = "priority: //n, steps: {task: a, to: {url: BACKEND, concurrency: 1}, request: '<do>{{ //n }}</do>'}";
    let bus = procedure(&backend, keys);
    bus.queue("pause --service procedure:p");
    [1, 3, 2].into_iter().for_each(|number| drop(bus.accept(item(number).with("Prefer", "respond-async"))));
    eventually("all run", || bus.metric("wsmb_procedure_instances", &[("state", "running")]) == 3.0);
    bus.queue("resume --service procedure:p");
    backend.wait_for(3);
    assert_eq!(backend.tasks(), "3 2 1");
}

#[test]
fn beyond_max_instances_messages_wait_and_ended_instances_are_forgotten() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = procedure(&backend, &format!("max_instances: 1, retention: 1s, steps: {}", task("a", "")));
    let accepted = [0, 1].map(|_| bus.accept(go().with("Prefer", "respond-async")));
    bus.log_line("queue-full");
    assert_eq!(bus.metric("wsmb_procedure_instances", &[]), 1.0);
    gate.open();
    accepted.iter().for_each(|own| drop(bus.outcome(own).expect_status(200)));
    eventually("they are forgotten", || bus.procedures("list --state all --json").trim() == "[]");
    bus.ask(&accepted[0]).expect_status(200);
}
