//! What `wsmb check` finds.

use crate::harness::*;

const HEAD: &str = "namespaces: {o: 'urn:shop:orders'}
destinations: {b: 'http://127.0.0.1:1/', shop: {url: 'http://127.0.0.1:1/', wsdl: orders.wsdl}}
registry: {types: {T: {wsdl: orders.wsdl, properties: {rank: number}}}}
services: {s: {to: 'procedure:p'}, queued: {to: b, reliability: {queue: {}}}}
procedures:
  sub: {input: {n: //n}, steps: [set: {m: 1}]}
  p:
    steps:
";

/// Each step has a line of its own, from line 9 on.
fn check(steps: &[&str]) -> Output {
    let steps: String = steps.iter().map(|step| format!("      - {step}\n")).collect();
    folder().file("wsmb.yaml", format!("{HEAD}{steps}")).run(&["check"])
}

#[track_caller]
fn refuses(steps: &[&str], mistake: &str) {
    let errors = check(steps).failure();
    assert_has(&errors, mistake);
    assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
}

#[test]
fn data_must_exist_on_every_way_to_where_it_is_used() {
    let (save, used) = ("{task: a, to: b, save: {x: //x}}", "{task: c, to: b, request: '<c>{{ $x }}</c>'}");
    check(&[save, used]).success();
    refuses(&[used, save], "wsmb.yaml:9:35: $x is used before it exists");
    refuses(&[&format!("choose: {{when: //n, steps: {save}}}"), used], "wsmb.yaml:10:35: $x is used before it exists");
    check(&[&format!("choose: [{{when: //n, steps: {save}}}, steps: [fail: no]]"), used]).success();
    refuses(&[&format!("{{repeat: {save}, while: //n, max: 2}}"), used], "$x is used before it exists");
    check(&[&format!("{{repeat: {save}, until: $x, max: 2}}"), used]).success();
    refuses(&["set: {total: 1}", "set: {y: $totl}"], "wsmb.yaml:10:18: unknown variable `totl`; did you mean `total`?");
    let stepped = "{task: c, to: {url: 'http://127.0.0.1:1/', on_send: [set: {header: X, value: $x}]}}";
    check(&[save, stepped]).success();
    refuses(&[stepped, save], "$x is used before it exists");
    refuses(&["set: {y: $round}"], "$round exists only within a `repeat`");
    refuses(&["{task: c, to: {url: 'trader:T', where: $rank = $x}}", save], "$x is used before it exists");
    refuses(&[save, "{task: c, to: {url: 'trader:T', where: $rank = $x}, bind: start}"], "bound at the start, when $x");
    refuses(&["{call: sub, save: {x: $other}}"], "`sub` is not sure to end with a value for $other");
    refuses(&["{call: sub, with: {nn: 1}}"], "unknown input `nn`; did you mean `n`?");
    refuses(&["set: {x: \"header('A')\"}"], "read this one in `input`");
}

#[test]
fn an_input_cannot_be_read_by_another_or_by_the_priority() {
    let with = |keys: &str| folder().file("wsmb.yaml", format!("{HEAD}      - wait: 1s\n    {keys}\n")).run(&["check"]);
    assert_has(with("input: {a: //a, b: $a * 2}").failure(), "$a does not exist yet");
    assert_has(with("input: {a: //a}\n    priority: $a").failure(), "$a does not exist yet");
    with("input: {a: //a, b: //a * 2}").success();
}

#[test]
fn branches_keep_their_data_apart() {
    refuses(&["set: {x: 0}", "parallel: [set: {x: 1}, set: {y: $x}]"], "a branch beside this one writes $x");
    assert_has(check(&["parallel: [set: {x: 1}, set: {x: 2}]"]).failure(), "give each a name of its own");
    refuses(&["parallel: [sync: s, wait: 1s]"], "cannot stand within a `parallel`");
}

#[test]
fn a_value_cannot_become_markup() {
    refuses(
        &["set: {x: //n}", "{task: a, to: b, request: '<a>{{{ $x }}}</a>'}"],
        "$x holds a value, which must stay text",
    );
    refuses(&["{task: a, to: b, request: '<a>{{{ string(//n) }}}</a>'}"], "must select elements");
    refuses(&["{task: a, to: b, request: '<a><![CDATA[{{ //n }}]]></a>'}"], "not in CDATA");
    refuses(&["{task: a, to: b, request: '<a><!--{{{ //n }}}--></a>'}"], "not in CDATA or a comment");
    refuses(&["{task: a, to: b, request: '<a b=\"{{{ //n }}}\"/>'}"], "not well-formed");
    refuses(&["{task: a, to: b, request: '<{{ //n }}/>'}"], "not well-formed");
    refuses(&["{task: a, to: b, save_xml: {x: //x}}", "set: {y: $x}"], "only `{{{ $x }}}` can use");
}

#[test]
fn a_task_must_be_an_operation_of_its_destinations_contract() {
    check(&["{task: a, to: shop, request: <o:GetStatus/>}", "{task: c, to: shop, operation: PlaceOrder}"]).success();
    refuses(
        &["{task: a, to: shop, operation: PlaceOrdr}"],
        "wsmb.yaml:9:40: the contract of shop has no operation `PlaceOrdr`; did you mean `PlaceOrder`?",
    );
    refuses(&["{task: a, to: 'trader:T', request: <o:GetState/>}"], "did you mean `GetStatus`?");
    refuses(&["{task: a, to: shop, request: <GetStatus/>}"], "it has that element in the namespace `urn:shop:orders`");
    refuses(&["{task: a, to: shop, undo: <o:Cancel/>}"], "has no operation that takes");
}

#[test]
fn a_restart_may_repeat_only_what_is_undone_or_idempotent() {
    let (once, again) = ("{task: a, to: b}", "{task: c, to: b, on_failure: restart}");
    refuses(&[once, again], "wsmb.yaml:10:9: a restart from here would do the task `a` twice");
    refuses(&[&format!("parallel: [{again}, {once}]")], "would do the task `a` twice");
    refuses(&[&format!("{{repeat: {again}, while: //n, max: 2}}")], "would do the task `c` twice");
    check(&[once, "sync: s", again]).success();
}

#[test]
fn steps_that_make_no_sense_are_refused() {
    refuses(&["task: a"], "wsmb.yaml:9:9: a task needs a `to`");
    refuses(&["{task: a, to: [b, shop]}"], "a task has one destination");
    refuses(&["{task: a, to: nowhere, save: {x: //x}}", "set: {y: $x}"], "unknown destination `nowhere`");
    refuses(&["{task: a, to: b, sav: {x: //x}}", "set: {y: $x}"], "unknown key `sav`; did you mean `save`?");
    refuses(&["{task: a, to: 'service:queued'}"], "a task has a queue, and so does the service");
    refuses(&["{task: a, to: b}", "{task: a, to: b}"], "another task is named `a` too");
    refuses(&["{task: a, to: b, substitutes: 1}"], "whose `to` is a `trader:`");
    refuses(&["{task: a, to: b, wait: 1s}"], "`task` and `wait` are two steps");
    refuses(&["{wait: 1s, max: 2}"], "`max` belongs to a `repeat`");
    refuses(&["{repeat: [wait: 1s], while: //n}"], "and a `max` of rounds");
    refuses(&["reserve: a", "{task: a, to: b}"], "unknown later task of a trader `a`");
    refuses(&["call: p"], "this makes a cycle: procedure:p -> procedure:p");
    refuses(&["{task: a, to: 'service:s'}"], "this makes a cycle");
}

#[test]
fn loops_nesting_and_calls_are_bounded() {
    refuses(&["{repeat: {repeat: [wait: 1s], while: //n, max: 1000}, while: //n, max: 1000}"], "lower a `max`");
    refuses(&[&format!("{}{{wait: 1s}}{}", "parallel: [".repeat(13), "]".repeat(13))], "nests more than 12 deep");
    let loops = format!("{}{{wait: 1s}}{}", "{while: //n, max: 1, repeat: ".repeat(30), "}".repeat(30));
    refuses(&[&loops], "nests more than 12 deep");
    let doubling: String =
        (1..40).map(|level| format!("  q{level}: {{steps: [call: q{0}, call: q{0}]}}\n", level - 1)).collect();
    let errors = folder()
        .file("wsmb.yaml", format!("{HEAD}      - call: q39\n  q0: {{steps: [wait: 1s]}}\n{doubling}"))
        .run(&["check"]);
    assert_has(errors.failure(), "more than 1000 steps");
}

#[test]
fn each_configuration_in_the_manual_is_valid() {
    let blocks = fenced(include_str!("../../docs/procedures.md"), "yaml");
    let (whole, steps): (Vec<&str>, Vec<&str>) = blocks.iter().partition(|block| !block.starts_with("- "));
    assert!(whole.len() == 1 && steps.len() > 2);
    for block in steps {
        let steps: String = block.lines().map(|line| format!("      {line}\n")).collect();
        let config = whole[0].replacen("    reply:", &format!("{steps}    reply:"), 1);
        let more = "  insure: {input: {amount: //o:total}, steps: [set: {policy: $amount}]}\nregistry: {types: {Carrier: {properties: {price: number}}}}";
        folder().file("wsmb.yaml", config + more).run(&["check"]).success();
    }
}
