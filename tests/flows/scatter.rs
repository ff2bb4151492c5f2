use crate::harness::*;

/// `/1` and `/2` answer with their number, `/fault` with a fault, `/blank` without a number, and `/slow` never.
fn carriers() -> Backend {
    Backend::start(|request| match &request.target()[1..] {
        "slow" => Act::Hang,
        "fault" => fault("Server", "closed").into(),
        "blank" => Http::ok(envelope("<quote/>")).into(),
        number => Http::ok(envelope(&format!("<n>{number}</n>"))).into(),
    })
}

fn scattering(backend: &Backend, paths: &str, options: &str, keys: &str) -> Bus {
    let to: Vec<_> = paths.split(' ').map(|path| format!("BACKEND/{path}")).collect();
    start(
        backend,
        &format!("services: {{s: {{request: {{scatter: {{to: [{}], {options}}}}}, {keys}}}}}", to.join(", ")),
    )
}

fn ask(paths: &str, options: &str) -> Http {
    scattering(&carriers(), paths, options, "").send(item(0))
}

#[test]
fn all_gathers_the_replies_in_order_and_tolerates_only_what_it_is_told_to() {
    assert_eq!(texts(&ask("2 1", "").text(), "n"), ["2", "1"]);
    ask("2 fault", "").expect_fault(500, "parts-failed").expect_sent("partly");
    assert_eq!(texts(&ask("2 fault 1", "at_least: 2").text(), "n"), ["2", "1"]);
}

#[test]
fn first_answers_without_waiting_for_the_rest_which_are_still_sent() {
    let backend = carriers();
    let bus = scattering(&backend, "slow fault 2", "take: first", "");
    assert_eq!(number(&bus.send(item(0))), 2);
    backend.wait_for(3);
}

#[test]
fn best_takes_the_lowest_of_those_in_time() {
    assert_eq!(number(&ask("10 blank 9 slow fault", "by: //n, within: 2s")), 9);
    assert_has(ask("blank", "by: //n").expect_fault(500, "parts-failed").text(), "no number");
}

#[test]
fn a_queue_does_not_scatter_again_what_some_have_had() {
    let backend = carriers();
    let bus = scattering(&backend, "1 fault", "", "reliability: {ASYNC}");
    bus.accept(item(0));
    bus.wait_until(1, "in-doubt");
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_destination_that_hangs_takes_only_its_share_of_memory() {
    let (backend, limits) = (carriers(), "limits: {in_flight: 32MiB, message: 1MiB}");
    let step = "{scatter: {to: [BACKEND/slow, BACKEND/2], take: first}}";
    let bus = start(&backend, &format!("{{{limits}, services: {{s: {{request: {step}}}}}}}"));
    let large = call(&format!("<op>{}</op>", "x".repeat(900_000)));
    (0..40).for_each(|_| drop(bus.send(large.clone()).expect_status(200)));
    assert_eq!(backend.wait_for(43).iter().filter(|request| request.target() == "/slow").count(), 3);
}
