//! NTLM and Negotiate authenticate a connection, so no other caller may ever use it.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::fixtures::*;
use crate::support::*;

/// Like IIS: a connection that has finished the handshake is served as its user from then on.
fn windows(scheme: &'static str) -> Backend {
    let connections = Mutex::new(HashMap::new());
    Backend::start(move |request| {
        let mut connections = connections.lock().unwrap();
        let (challenged, user) = connections.entry(request.connection).or_insert((false, None));
        match request.header("Authorization").and_then(|value| value.split_once(' ')) {
            Some((_, "hello")) => (*challenged, *user) = (true, None),
            Some((_, name)) if *challenged => *user = Some(name.to_owned()),
            _ => {}
        }
        match user {
            Some(user) => Http::ok(envelope(&format!("<user>{user}</user>"))),
            None => Http::reply(401).with("WWW-Authenticate", scheme),
        }
    })
}

#[test]
fn each_caller_keeps_its_own_connection_and_a_stranger_gets_none_of_them() {
    for scheme in ["NTLM", "Negotiate"] {
        let backend = windows(scheme);
        let bus = service(&backend, "wsdl: orders.wsdl, request: validate");
        let mut callers = [("alice", bus.client()), ("bob", bus.client())];
        for (_, client) in &mut callers {
            // Windows clients leave the body out of the first leg.
            client.send(post("").with("Authorization", format!("{scheme} hello"))).expect_status(401);
        }
        for (name, client) in &mut callers {
            client.send(call(GET_STATUS).with("Authorization", format!("{scheme} {name}"))).expect_status(200);
        }
        for (name, client) in &mut callers {
            bus.send(call(GET_STATUS)).expect_status(401);
            assert_eq!(client.send(call(GET_STATUS)).element("user").unwrap(), *name);
        }
        drop(callers);
        eventually("the connections end with their callers", || backend.open_connections() == 0);
        bus.send(call(GET_STATUS)).expect_status(401);
    }
}

#[test]
fn a_split_refuses_connection_authentication() {
    let reply = stopped_by("{split: //n}", call("<a><n/><n/></a>").with("Authorization", "NTLM hello"));
    assert_has(reply.expect_sent("no").text(), "connection-auth");
}

#[test]
fn an_empty_request_passes_only_as_the_start_of_a_handshake() {
    stopped_by("", post("").with("Authorization", "Basic eA==")).expect_fault(500, "not-soap");
}
