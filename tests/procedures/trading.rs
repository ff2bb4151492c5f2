//! Tasks that the trader binds.

use crate::harness::*;

/// Clerks at `/one` and `/two`, of whom the first is preferred.
fn office(one: &Backend, two: &Backend, keys: &str) -> Bus {
    let offer = |name, backend: &Backend, rank| {
        format!("{name}: {{type: Clerk, url: '{}/{name}', capacity: 1, properties: {{rank: {rank}}}}}", backend.url())
    };
    let offers = format!("{}, {}", offer("one", one, 1), offer("two", two, 2));
    let own =
        config(keys).replace("destinations: {", "destinations: {clerk: {url: 'trader:Clerk', by: $rank, STEADY}, ");
    start(
        two,
        &format!("registry: {{types: {{Clerk: {{properties: {{rank: number}}}}}}, offers: {{{offers}}}}}\n{own}"),
    )
}

fn clerk(name: &str, keys: &str) -> String {
    task(name, keys).replace("to: b", "to: clerk")
}

fn reservations(bus: &Bus) -> usize {
    bus.api(Http::get("/api/registry/reservations"))["reservations"].as_array().unwrap().len()
}

#[test]
fn a_substitute_does_the_task_of_one_who_is_away_and_gets_its_undo_although_that_one_is_back() {
    let (mut one, two) = (Backend::down(), Backend::ok());
    let bus = office(&one, &two, &format!("steps: [{}, wait: 1h]", clerk("a", "undo: '<do>-{{ $a.offer }}</do>'")));
    bus.accept(go_and_leave());
    eventually("it waits", || bus.instance_is("running")["at"][0] == "waits");
    one.resume();
    bus.procedures("cancel it");
    bus.instance_is("compensated");
    assert_eq!([one.tasks(), two.tasks()], ["", "a -two"]);
}

#[test]
fn after_a_fault_another_offer_is_tried_only_if_the_task_says_so_and_each_only_once() {
    let (one, two) = (Backend::refusing(&["a", "c", "d"]), Backend::refusing(&["c"]));
    let ways = format!("[{{when: //n = 1, steps: {}}}, {{steps: {}}}]", clerk("c", "substitutes: 5"), clerk("d", ""));
    let bus = office(&one, &two, &format!("steps: [{}, choose: {ways}]", clerk("a", "substitutes: 1")));
    [1, 2].into_iter().for_each(|number| drop(bus.send(item(number)).expect_fault(500, "compensated")));
    assert_eq!([one.tasks(), two.tasks()], ["a c a d", "a c a"]);
}

#[test]
fn a_trader_chooses_by_the_data_of_the_moment() {
    let (one, two) = (Backend::answering(reply("<next>2</next>")), Backend::ok());
    let second = "{task: c, to: {url: 'trader:Clerk', where: $rank = $next}, request: <do>c</do>}";
    let bus = office(&one, &two, &format!("steps: [{}, {second}]", clerk("a", "save: {next: //next}")));
    bus.send(go()).expect_status(200);
    assert_eq!([one.tasks(), two.tasks()], ["a", "c"]);
}

#[test]
fn a_task_that_is_bound_at_the_start_waits_for_its_offer_until_within_lets_a_substitute_in() {
    let (one, two) = (Backend::down(), Backend::ok());
    let bus = office(
        &one,
        &two,
        &format!("steps: [{}, {}]", task("a", ""), clerk("c", "bind: start, within: 2s, substitutes: 1")),
    );
    bus.send(go().with("Idempotency-Key", "it")).expect_status(200);
    let shown = bus.procedures("show it");
    let story = ["c is bound to the offer one", "a was done", "did not take it in time", "c was done by the offer two"];
    assert!(story.map(|event| shown.find(event).unwrap_or_else(|| panic!("{shown}"))).is_sorted(), "{shown}");
}

#[test]
fn a_reservation_holds_a_slot_for_its_task_and_is_given_back_at_any_end() {
    let (one, two) = (Backend::ok(), Backend::refusing(&["hold"]));
    let bus =
        office(&one, &two, &format!("steps: [reserve: c, {}, {}]", task("hold", "on_failure: stop"), clerk("c", "")));
    for id in ["first", "second"] {
        bus.accept(go_and_leave().with("Idempotency-Key", id));
        eventually("it has stopped", || bus.procedures("list --state stopped").contains(id));
    }
    bus.accept(go_and_leave().with("Idempotency-Key", "third"));
    assert_has(bus.instance_is("running")["at"].to_string(), "waits for capacity for c");
    assert_eq!(reservations(&bus), 2);

    bus.procedures("resume second --skip");
    assert_has(
        bus.procedures(&format!("show @{}", bus.instance_is("stopped")["instance"])),
        "the offer two is reserved",
    );
    assert_eq!((one.count(), two.requests().iter().filter(|own| own.target() == "/two").count()), (0, 1));
    ["first", "third"].into_iter().for_each(|id| drop(bus.procedures(&format!("cancel {id}"))));
    assert_eq!(reservations(&bus), 0);
}
