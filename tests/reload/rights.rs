//! A caller who loses a right at a reload gets nothing more by it.

use crate::harness::*;

const KEY: &str = "aaaaaaaaaaaaaaaaaaaaaaaa";

#[test]
fn a_subscription_is_halted_while_its_caller_may_not_subscribe() {
    let config = |callers: &str, keys: &str| {
        format!(
            "callers: {{{callers} b: {{api_key: b{KEY}}}}}\ntopics: {{t: {{callbacks: BACKEND}}}}\n\
             services: {{m: {{serves: 'topic:t', {keys}}}, s: {{to: 'topic:t'}}}}"
        )
    };
    let (a, known) = (format!("a: {{api_key: {KEY}}},"), "callers: [known]");
    let narrowed = "callers: [known], operations: {subscribe: {callers: [b]}}";
    for without in
        [config("", known), config("", "callers: [anyone]"), config(&a, "callers: [b]"), config(&a, narrowed)]
    {
        let backend = Backend::done();
        let bus = start(&backend, &config(&a, known));
        let subscribe = |path, key: &str| {
            let address = format!("<address>{}{path}</address>", backend.url());
            bus.send(desk("subscribe", &address).with("X-Api-Key", key)).expect_status(200);
        };
        subscribe("/a", KEY);
        subscribe("/b", &format!("b{KEY}"));
        bus.change(&backend, &without);
        bus.accept(item(1));
        backend.wait_for(1);
        assert_has(bus.queue("summary --json"), "unknown-destination");
        assert_eq!((backend.numbers_at("/a"), backend.numbers_at("/b")), (vec![], vec![1]));
        bus.change(&backend, &config(&a, known));
        eventually("it goes on", || backend.numbers_at("/a") == [1]);
    }
}
