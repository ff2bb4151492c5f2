//! Queues, dedupe, topics, pools and triggers, which work in a case as they do in a running bus.

use crate::support::*;
use crate::{fails, passes, with_case};

fn queued(destination: &str, queue: &str) -> String {
    format!(
        "services: {{s: {{to: {{url: 'http://127.0.0.1:1/', {destination}}}, reliability: {{queue: {{{queue}}}}}}}}}"
    )
}

#[test]
fn a_delivery_after_the_caller_has_left_is_waited_for() {
    let config = queued("", "wait: 0s, backoff: 20ms");
    passes(
        &config,
        "request: PAY\nmocks: {/: [{status: 503}, <ok/>]}\nexpect: {status: 202, sent: {/: 2}, stored: {delivered: 1}}",
    );
    assert_has(fails(&config, "request: PAY\nexpect: {sent: {}}"), "is not listed");
    let report = fails(&config, "request: PAY\nmocks: {/: {fault: no}}\nexpect: {stored: {dead: 0}}");
    assert_has(report, "the store has 1 message as dead; expected 0");
}

#[test]
fn a_retry_that_should_not_happen_is_seen() {
    let case = "request: PAY\nmocks: {/: [timeout, <ok/>]}\nexpect: {sent: {/: 1}}";
    passes(&queued("", "wait: 0s"), case);
    assert_has(fails(&queued("idempotent: true", "wait: 0s"), case), "/ got 2 messages; expected 1");
}

#[test]
fn a_caller_waits_for_a_queue_no_longer_than_within() {
    passes(&queued("", "wait: 1h"), "request: PAY\nmocks: {/: unreachable}\nwithin: 100ms\nexpect: {fault: pending}");
}

#[test]
fn the_report_on_a_batch_is_waited_for() {
    let config = "\
services:
  s: {request: {split: //n}, to: 'http://127.0.0.1:1/a', reliability: {queue: {wait: 0s, report: 'http://127.0.0.1:1/r'}}}";
    let case =
        |sent| format!("request: <all><n/><n/></all>\nmocks: {{/a: [<ok/>, {{fault: no}}]}}\nexpect: {{sent: {sent}}}");
    passes(config, &case("{/a: 2, /r: {values: {//@failed: 1}}}"));
    assert_has(fails(config, &case("{/a: 2}")), "/r got a message");
}

#[test]
fn each_case_starts_with_an_empty_store() {
    let config = "services: {s: {to: 'http://127.0.0.1:1/', reliability: {dedupe: {}}}}";
    let case = "request: {body: <a/>, headers: {Idempotency-Key: k}}\nrepeat: 3\nexpect: {sent: {/: 1}}";
    let twice = with_case(config, case).replace("  c:", "  c: &same") + "  again: *same\n";
    assert_has(Folder::new().file("wsmb.yaml", twice).run(&["test"]).success(), "2 passed");
}

#[test]
fn a_pause_lets_a_message_expire() {
    let config = "services: {s: {to: 'http://127.0.0.1:1/', reliability: {expiry: {ttl: 1s}, queue: {wait: 0s}}}}";
    let later = "{pause: 1s, mocks: {/: <ok/>}, expect: {sent: {}, stored: {expired: 1}}}";
    passes(config, &format!("request: PAY\nmocks: {{/: unreachable}}\nthen: {later}"));
}

#[test]
fn a_topic_pushes_to_the_subscribers_that_want_a_message() {
    let config = "\
topics: {t: {subscribers: {a: {when: //big, to: 'http://127.0.0.1:1/a'}, b: {to: 'http://127.0.0.1:1/b'}}}}
services: {s: {to: 'topic:t'}}";
    passes(config, "request: <small/>\nexpect: {sent: {'topic:t': 1, /b: 1}}");
    passes(config, "request: <big/>\nexpect: {sent: {'topic:t': 1, /a: 1, /b: 1}}");
}

#[test]
fn a_trigger_fires_redirects_and_sends_its_mail() {
    let config = "\
mail: {server: '${SMTP}', from: bus@example.com}
services:
  s:
    to: http://127.0.0.1:1/main
    triggers:
      failing: {errors: 50%, window: 20s, redirect: 'http://127.0.0.1:1/spare', alert: 'mailto:ops@example.com'}";
    let case = "\
request: PAY
repeat: 5
mocks: {/main: {status: 500}}
expect: {status: 500, sent: {/main: 5, 'mailto:ops@example.com': 1}}
then:
  - {request: PAY, expect: {status: 500, sent: {/main: 1}}}
  - {request: PAY, repeat: 4, mocks: {/spare: <spare/>}, expect: {xml: <spare/>}}";
    passes(config, case);
}

#[test]
fn a_delivery_from_a_broker_is_stored_where_a_caller_would_be_refused() {
    let config = "services: {s: {from: [/s, 'amqp://127.0.0.1:1/?queue=in'], to: 'http://127.0.0.1:1/'}}";
    let case = |broker, expect| {
        format!("request: {{body: PAY, from_broker: {broker}}}\nmocks: {{/: unreachable}}\nexpect: {expect}")
    };
    passes(config, &case(true, "{status: 202, stored: {pending: 1}}"));
    passes(config, &case(false, "{status: 503, stored: {pending: 0}}"));
}
