//! A case contacts nothing, touches no store, and needs nothing that CI lacks.

use std::fs;

use crate::fixtures::{ORDERS_WSDL, shop};
use crate::support::*;
use crate::{fails, passes, run, with_case};

fn names_in(files: &Folder) -> Vec<String> {
    let entries = fs::read_dir(files.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_address_of_the_configuration_is_contacted_or_listened_on() {
    let world = Backend::ok();
    let config = "\
listen: HOST
admin: {listen: HOST}
store: postgres://HOST/wsmb
mail: {server: 'smtp://HOST', from: bus@example.com}
callers: {app: {jwt: {jwks: 'http://HOST/keys', issuer: i, audience: a}}}
services:
  s:
    callers: app
    from: [/s, 'amqp://HOST/?queue=in']
    reliability: {queue: {}}
    to:
      - {url: 'http://HOST/erp', credentials: {oauth2: {token_url: 'http://HOST/token', client_id: c, client_secret: s}}}
      - amqp://HOST/?queue=out
      - mailto:ops@example.com
      - {pool: 'http://HOST/member', health: {request: ping.xml, every: 1ms}}";
    // {"alg":"RS256"} and {"iss":"i","aud":"a"}
    let token = "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJpIiwiYXVkIjoiYSJ9.AAAA";
    let case = format!(
        "\
request: {{body: PAY, caller: app}}
pause: 100ms
expect:
  sent:
    /erp: {{values: {{\"header('Authorization')\": Bearer test-token}}}}
    '?queue=out': 1
    mailto:ops@example.com: 1
    /member: 1
then: {{request: {{body: PAY, headers: {{Authorization: Bearer {token}}}}}, expect: {{fault: keys-unavailable}}}}"
    );
    let files = Folder::new().file("ping.xml", envelope("<ping/>"));
    run(files.clone(), &config.replace("HOST", &world.address.to_string()), &case).passed();
    assert_eq!(world.connections(), 0);
    assert_eq!(names_in(&files), ["ping.xml", "wsmb.yaml"]);
}

#[test]
fn the_store_of_a_running_bus_is_left_alone() {
    let backend = Backend::down();
    let config = format!("services: {{s: {{to: '{}', reliability: {{queue: {{wait: 0s}}}}}}}}", backend.url());
    let bus =
        Bus::start(with_case(&config, "request: PAY\nexpect: {sent: {/: 1}, stored: {delivered: 1, pending: 0}}"));
    bus.post("/s", envelope("<real/>")).expect_status(202);
    bus.folder.clone().env("WSMB_DATA", "wsmb-data").run(&["test"]).passed();
    assert_eq!(bus.metric("wsmb_queue_messages", &[]), 1.0);
}

#[test]
fn a_contract_at_a_url_is_fetched_only_when_asked_and_then_kept() {
    let backend = shop();
    let config = format!("services: {{s: {{wsdl: '{}/orders?wsdl', request: validate}}}}", backend.url());
    let files =
        Folder::new().file("conf/a.yaml", with_case(&config, "request: {sample: PlaceOrder}\nexpect: {status: 202}"));
    let errors = files.run(&["test", "conf/a.yaml"]).failure();
    assert_has(&errors, "conf/a.yaml:1:22: ");
    assert_has(errors, "wsmb test --fetch");
    assert_eq!(backend.connections(), 0);

    assert_has(files.run(&["test", "conf/a.yaml", "--fetch"]).success(), "conf/wsmb-contracts");
    let (connections, again) = (backend.connections(), files.run(&["test", "conf/a.yaml"]));
    assert_eq!((again.stderr.as_str(), backend.connections()), ("", connections));
    again.passed();
}

#[test]
fn a_local_file_stands_in_for_a_url() {
    let config = "\
include: services/s.yaml
test_setup: {files: {'http://${HOST}/?wsdl': copies/orders.wsdl}}";
    let files = Folder::new().file("copies/orders.wsdl", ORDERS_WSDL);
    let files = files.file("services/s.yaml", "services: {s: {wsdl: 'http://${HOST}/?wsdl'}}");
    run(files, config, "request: {sample: GetStatus}\nexpect: {sent: {/orders: 1}}").passed();
}

const SECURED: &str = "\
listen: {address: '${LISTEN}', tls: {key: absent.p12}}
admin: {token: '${TOKEN}'}
store: ${DATABASE}
services:
  s:
    from: [/s, 'amqp://bus:${file:absent}@127.0.0.1:1/?queue=in']
    to:
      url: https://127.0.0.1:1/
      tls: {key: {file: absent.p12, password: '${KEY_PASSWORD}'}}
      credentials:
        basic: {username: bus, password: '${PASSWORD}'}
        username_token: {username: bus, password: '${PASSWORD}'}";

#[test]
fn secrets_and_tls_keys_that_are_missing_are_not_needed() {
    passes(SECURED, "request: PAY\nexpect: {sent: {/: {values: {\"//*[local-name() = 'Password']\": '${PASSWORD}'}}}}");
}

#[test]
fn a_real_secret_is_not_shown_in_a_report() {
    let sent = "{/: {xml: \"<Envelope xmlns='http://schemas.xmlsoap.org/soap/envelope/'><Body/></Envelope>\", \
                values: {\"header('Authorization')\": x, \"//*[local-name() = 'Password']\": y}}}";
    let files = Folder::new().env("PASSWORD", "hun&\"ter2");
    let report = run(files, SECURED, &format!("request: PAY\nexpect: {{sent: {sent}}}")).failed();
    assert_has(&report, ">********</Password>");
    assert_has(&report, "Basic ********");
    assert_lacks(report, "ter2");
}

#[test]
fn a_variable_that_is_no_secret_must_be_given() {
    let config = "services: {s: {request: {filter: {when: '//n < ${MOST}', reject: no}}, to: '${ERP}'}}\n";
    let case = "request: <n>7</n>\nexpect: {fault: rejected}";
    let errors = run(Folder::new().env("ERP", "http://127.0.0.1:1/"), config, case).failure();
    assert_has(&errors, "MOST is not set");
    assert_has(errors, "test_setup.variables");
    let given = |most| format!("{config}test_setup: {{variables: {{MOST: {most}, ERP: 'http://127.0.0.1:1/'}}}}");
    run(Folder::new().env("MOST", 9), &given(5), case).passed();
    fails(&given(9), case);
}

#[test]
fn cases_do_not_change_a_bus_that_runs() {
    let backend = Backend::ok();
    let config = "test_setup: {variables: {ERP: 'http://127.0.0.1:1/'}}\nservices: {s: {to: '${ERP}'}}";
    let case = "request: absent.xml\nmocks: {'${ERP}': '${UNSET}'}\nexpect: {status: 500}";
    let bus = Folder::new().env("ERP", backend.url()).start(with_case(config, case));
    assert_has(bus.post("/s", envelope("<a/>")).expect_status(200).text(), "<done/>");
}
