//! The ways to ask for a reload, and what the swap does to requests.

use crate::harness::*;

#[test]
fn sighup_the_api_and_the_command_each_put_the_file_in_force() {
    let backend = Backend::ok();
    let mut bus = start(&backend, &sending_to("/start"));
    assert_eq!(bus.reload_api("GET", "").json()["by"], "start");

    bus.folder.write("wsmb.yaml", expand(&backend, &sending_to("/signal")));
    assert_eq!(bus.route(&backend), "/start");
    bus.process.signal("HUP");
    assert_has(bus.log_line("reloaded"), "signal");
    assert_eq!(bus.route(&backend), "/signal");

    assert_eq!(bus.change(&backend, &sending_to("/api"))["generation"], 3);
    assert_eq!(bus.route(&backend), "/api");

    bus.folder.write("wsmb.yaml", expand(&backend, &sending_to("/command")));
    assert_has(bus.reload_command(&[]).success(), "Reloaded");
    assert_eq!(bus.route(&backend), "/command");
    assert_eq!(bus.metric("wsmb_config_reloads_total", &[("result", "success")]), 3.0);
    assert!(bus.terminate().success());
}

#[test]
fn only_the_holder_of_the_token_reloads_and_a_reload_can_replace_the_token() {
    let backend = Backend::ok();
    let config = |token| format!("admin: {{token: {token}}}\n{}", sending_to("/"));
    let bus = start(&backend, &config("old"));
    let status = |token| {
        bus.ask_admin(Http::request("POST", "/api/reload").with("Authorization", format!("Bearer {token}"))).status()
    };
    bus.folder.write("wsmb.yaml", expand(&backend, &config("new")));
    assert_eq!(["new", "old", "old", "new"].map(status), [401, 200, 401, 200]);
}

#[test]
fn a_request_ends_as_it_began_and_the_next_on_its_connection_has_the_new_configuration() {
    let gate = Gate::default();
    let backend = gate.backend();
    let config =
        |mark| format!("services: {{s: {{to: BACKEND, response: {{set: {{header: X-By, value: \"'{mark}'\"}}}}}}}}");
    let bus = start(&backend, &config("old"));
    let mut client = bus.client();
    client.begin(item(1));
    backend.wait_for(1);
    bus.change(&backend, &config("new"));
    assert_eq!(bus.metric("wsmb_config_draining", &[]), 1.0);
    gate.open();
    assert_eq!(client.read().header("X-By"), Some("old"));
    assert_eq!(client.send(item(2)).header("X-By"), Some("new"));
    bus.wait_until_drained();
}

#[test]
fn a_stop_waits_for_the_requests_of_a_former_configuration() {
    let gate = Gate::default();
    let backend = gate.backend();
    let mut bus = start(&backend, &sending_to("/old"));
    let mut client = bus.client();
    client.begin(item(1));
    backend.wait_for(1);
    bus.change(&backend, &sending_to("/new"));
    bus.process.signal("TERM");
    bus.log_line("stopping");
    bus.reload_api("POST", "").expect_status(503);
    gate.open();
    client.read().expect_status(200);
    assert!(bus.process.wait().success());
}

#[test]
fn limits_and_the_level_of_the_log_change_and_its_format_is_said_to_need_a_restart() {
    let backend = Backend::ok();
    let bus = start(&backend, &sending_to("/"));
    let large = || call(&format!("<op>{}</op>", "x".repeat(2000)));
    bus.send(large().with("Idempotency-Key", "before")).expect_status(200);
    let settings = "limits: {message: 1KiB, in_flight: 1MiB}\nlog: {level: debug, format: json}\n";
    assert_eq!(bus.change(&backend, &(settings.to_owned() + &sending_to("/")))["needs_restart"][0], "log.format");
    assert_has(bus.log_line("at the next start"), "log.format");
    bus.send(large()).expect_status(413);
    bus.send(item(1).with("Idempotency-Key", "after-it")).expect_status(200);
    bus.log_line("after-it");
    assert_lacks(bus.log(), "before");
    assert_eq!(
        ["wsmb_memory_limit_bytes", "wsmb_config_needs_restart"].map(|name| bus.metric(name, &[])),
        [1048576.0, 1.0]
    );
}

#[test]
fn sighup_during_the_start_is_a_reload_after_it() {
    let gate = Gate::default();
    let (backend, held) = (Backend::ok(), gate.clone());
    backend.script(move |_| {
        held.wait();
        Http::ok(Wsdl::simple(&schema(&element("op", ""))))
    });
    let folder = folder().file("wsmb.yaml", expand(&backend, "services: {s: {wsdl: 'BACKEND/?wsdl', to: BACKEND}}"));
    let mut process = folder.spawn(&["run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]);
    backend.wait_for(1);
    process.signal("HUP");
    gate.open();
    eventually("it has reloaded", || process.stderr().contains("generation=2"));
}

#[test]
fn the_command_names_the_file_that_the_bus_read_and_prints_a_refusal_as_json() {
    let backend = Backend::ok();
    let bus = start(&backend, &sending_to(""));
    let file = bus.folder.path("wsmb.yaml").canonicalize().unwrap().display().to_string();
    assert_has(bus.reload_command(&[]).success(), &file);
    bus.folder.write("wsmb.yaml", "services: {s: {ot: x}}");
    let output = bus.reload_command(&["--json"]);
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((output.code, report["ok"].as_bool(), report["file"].as_str()), (Some(1), Some(false), Some(&*file)));
    assert_has(output.stderr, &file);
}

#[test]
fn the_units_reload_fails_when_the_bus_refuses_a_file_that_is_valid() {
    let unit = include_str!("../../deploy/systemd/wsmb.service").replace("/etc/wsmb/", "");
    let commands: Vec<_> = unit.lines().filter_map(|line| line.strip_prefix("ExecReload=")).collect();
    let [command] = commands[..] else { panic!("{commands:?}") };
    let backend = Backend::done();
    let bus = reliable(&backend, "ASYNC");
    let reload = || bus.folder.clone().env("WSMB_ADMIN", bus.admin).run(&Vec::from_iter(command.split(' ').skip(1)));
    reload().success();
    let token = bus.token();
    bus.folder.write("wsmb.yaml", format!("{}\nstore: other", bus.folder.read("wsmb.yaml")));
    bus.folder.write("other/admin-token", token);
    assert_has(reload().failure(), "`store` cannot change");
}
