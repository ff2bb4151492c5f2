//! How the text of a file is changed. In a case, the lines with `-` become those with `+`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::*;
use crate::support::*;

const PLAIN: &str = "# Größe\nservices:\n  s:\n    wsdl: orders.wsdl\n    to: http://erp/s   # old\n";
const VALIDATED: &str =
    "# Größe\nservices:\n  s:\n    wsdl: orders.wsdl\n    request:\n      - validate\n    to: http://erp/s   # old\n";
const WATCHDOG: &str = "watchdog s --with probe=ping.xml --with standby=${SPARE:-http://spare}/s";

#[track_caller]
fn turns(words: &str, case: &str) {
    let side = |other| {
        case.lines().skip(1).filter(|line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..])).collect()
    };
    let [before, after]: [String; 2] = ['+', '-'].map(side);
    assert_eq!(refined(words, &before), after);
}

#[test]
fn a_short_form_is_opened_and_keeps_its_quotes_variables_and_comment() {
    turns(
        "circuit-breaker s",
        r#"
 "services":
     's':
-        "to": '${ERP:-http://erp}/s'  # the old one
+        "to":  # the old one
+            url: '${ERP:-http://erp}/s'
+            breaker: {}
         idempotent: true"#,
    );
    turns(
        "circuit-breaker s",
        "
 services:
   s:
     to:
-    - http://a/s # first
+    - url: http://a/s # first
+      breaker: {}
     - url: http://b/s
       timeout: 5s
         # or less
+      breaker: {}
     # more to come",
    );
    turns(
        "circuit-breaker s",
        "
 services:
   s:
     wsdl: orders.wsdl
+    to:
+      breaker: {}",
    );
}

#[test]
fn a_folded_url_gets_one_line() {
    let folded = "services:\n  s:\n    to: >-\n      http://a/s\n";
    assert_eq!(
        refined("circuit-breaker s", folded),
        "services:\n  s:\n    to:\n      url: http://a/s\n      breaker: {}\n"
    );
    let cause = refusal("circuit-breaker s", &folded.replace(">-", ">- # a comment"));
    assert_has(cause, "wsmb.yaml:4: the layout here cannot be edited safely");
}

#[test]
fn flow_style_stays_flow_style() {
    turns(
        "circuit-breaker s",
        "
-services: {s: {to: [http://a/s, {url: 'http://b/s', }]}} # all
+services: {s: {to: [{url: http://a/s, breaker: {}}, {url: 'http://b/s', breaker: {}, }]}} # all",
    );
    turns(
        &format!("{DEDUPE} s"),
        r#"
 {"services": {"s": {
-  "to": "http://a/s" # a
+  "to": "http://a/s", reliability: {dedupe: {required: false}} # a
 }}}"#,
    );
}

#[test]
fn a_step_goes_first_however_the_list_is_written() {
    let head = "\n services:\n   s:\n     wsdl: orders.wsdl\n";
    for case in [
        "-    request: [{xslt: copy.xsl}] # c\n+    request: [validate, {xslt: copy.xsl}] # c",
        "-    request: []\n+    request: [validate]",
        "-    request: {xslt: copy.xsl}  # c\n+    request: [validate, {xslt: copy.xsl}]  # c",
        "     request: # none yet\n+      - validate\n     idempotent: true",
        "     request:\n+    - validate\n     # about the stylesheet\n     - xslt: copy.xsl",
        "     request:\n-      xslt:\n-        file: copy.xsl # c\n+      - validate\n+      - xslt:\n+          file: copy.xsl # c",
    ] {
        turns("validation s", &format!("{head}{case}"));
    }
}

#[test]
fn a_key_goes_below_a_block_of_text() {
    turns(
        &format!("{QUEUE} s"),
        "
 services:
   s:
     to: http://a/s
     request:
       - filter: |
           true()
+    reliability:
+      queue: {}
 
   # Another.
   t: {to: 'http://a/t'}",
    );
}

#[test]
fn a_destination_becomes_a_pool_and_a_pool_only_gets_its_check() {
    turns(
        WATCHDOG,
        r#"
 services:
   s:
     to:
-      url: http://a/s
+      pool:
+        - http://a/s
+        - {url: "${SPARE:-http://spare}/s", tier: 2}
       concurrency: 4
+      health: {request: ping.xml}
     reliability: {queue: {}}"#,
    );
    turns(
        "watchdog s --with probe=ping.xml --with action=urn:ping",
        r#"
 services:
   s:
     to:
       pool: [http://a/s, http://b/s]
+      health: {request: ping.xml, action: "urn:ping"}
     reliability: {order: {}}"#,
    );
}

#[test]
fn an_operation_with_its_own_key_is_changed_too_unless_it_opts_out() {
    turns(
        &format!("{QUEUE} s"),
        "
 services:
   s:
     to: http://a/s
+    reliability:
+      queue: {}
     operations:
       Usual: {}
-      Own: {reliability: {expiry: {ttl: 1h}}}
+      Own: {reliability: {expiry: {ttl: 1h}, queue: {}}}
       Direct: {reliability: {}}",
    );
}

#[test]
fn one_operation_keeps_what_it_inherited() {
    turns(
        &format!("{QUEUE} s --operation PlaceOrder"),
        "
 services:
   s:
     wsdl: orders.wsdl
     reliability: {expiry: {ttl: '${TTL:-1h}'}}
+    operations:
+      PlaceOrder:
+        reliability:
+          expiry: {ttl: \"${TTL:-1h}\"}
+          queue: {}",
    );
}

#[test]
fn what_comes_by_an_alias_is_changed_for_its_own_service_alone() {
    let head =
        "\n services:\n   first: &all\n     to: &erp {url: 'http://a/s'}\n     reliability: &safe {dedupe: {}}\n";
    turns("circuit-breaker s", &format!("{head}-  s: {{to: *erp}}\n+  s: {{to: {{<<: *erp, breaker: {{}}}}}}"));
    turns(
        &format!("{QUEUE} s"),
        &format!("{head}-  s: *all\n+  s: {{<<: *all, reliability: {{dedupe: {{}}, queue: {{}}}}}}"),
    );
    turns(
        &format!("{QUEUE} s"),
        &format!("{head}   s:\n     <<: *all\n+    reliability:\n+      dedupe: {{}}\n+      queue: {{}}"),
    );
}

#[test]
fn an_anchor_is_changed_only_if_no_alias_would_follow() {
    let config = "services:\n  s:\n    to: &erp\n      url: http://a/s\n  t:\n    to: *erp\n";
    assert_has(refusal("circuit-breaker s", config), "wsmb.yaml:6: this alias would change along with its anchor");
    assert_has(refined("circuit-breaker s", &config.replace("*erp", "http://b/t")), "a/s\n      breaker: {}\n");
}

#[test]
fn a_shared_destination_is_changed_in_the_file_that_has_it_and_its_other_users_are_named() {
    let main = "include: more/*.yaml\nservices:\n  s: {to: erp, reliability: {queue: {}}}\n  t: {to: {use: erp}}\n";
    let files = holding(main).file("more/all of them.yaml", "destinations:\n  erp: http://a/s\n");
    assert_has(files.refine(WATCHDOG).stderr, "erp is shared, so watchdog reaches these too: t.");
    assert_has(files.refined(WATCHDOG, "more/all of them.yaml"), "    health: {request: ../ping.xml}\n");
    assert_eq!(files.read("wsmb.yaml"), main);
    files.run(&["check"]).success();
}

#[test]
fn line_ends_a_byte_order_mark_and_a_missing_last_line_end_are_kept() {
    let forms: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{}", text.trim_start_matches("# Größe\n")),
        |text| text.trim_end().to_owned(),
        |text| format!("---\n{text}...\n"),
    ];
    let broken = PLAIN.replace("to: http://erp/s   # old", "to:   # old\n      url: http://erp/s\n      breaker: {}");
    for form in forms {
        assert_eq!(refined("validation s", &form(PLAIN)), form(VALIDATED));
        assert_eq!(refined("circuit-breaker s", &form(PLAIN)), form(&broken));
    }
}

#[test]
fn utf_16_stays_utf_16() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encoded = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(bytes));
        let files = holding(encoded(PLAIN));
        assert_has(files.refine("validation s").stderr, "cannot apply this diff, since the file is in UTF-16");
        files.refine("validation s --write").success();
        assert_bytes(files.bytes("wsmb.yaml"), encoded(VALIDATED));
    }
}

#[test]
fn a_link_stays_a_link_permissions_are_kept_and_a_read_only_file_is_left_alone() {
    let (files, mode) = (holding(PLAIN), |bits| Permissions::from_mode(bits));
    symlink("wsmb.yaml", files.path("link.yaml")).unwrap();
    fs::set_permissions(files.path("wsmb.yaml"), mode(0o440)).unwrap();
    assert_has(
        files.refine("validation s link.yaml --write").failure(),
        "link.yaml cannot be written: it is read-only",
    );

    fs::set_permissions(files.path("wsmb.yaml"), mode(0o640)).unwrap();
    files.refine("validation s link.yaml --write").success();
    assert!(files.path("link.yaml").is_symlink());
    assert_eq!(files.read("wsmb.yaml"), VALIDATED);
    assert_eq!(files.path("wsmb.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_diff_shows_no_secret_and_the_file_keeps_them() {
    let near =
        "services:\n  s:\n    to:\n      url: http://a/s\n      credentials: {bearer: hunter2}\n    idempotent: true\n";
    assert_has(refined(&format!("{QUEUE} s"), near), "hunter2");
    assert_lacks(holding(near).refine(&format!("{QUEUE} s")).success(), "hunter2");

    for url in ["http://me:hunter2@a/s", "'http://a/s?token=hunter2'", "http://me:${PASSWORD:-hunter2}@a/s"] {
        let files = holding(format!("services:\n  s:\n    to: {url}\n"));
        let shown = files.refine("circuit-breaker s");
        assert_has(&shown.stderr, "a secret in it is masked; use --write");
        assert_lacks(format!("{shown:?} {:?}", files.refine("circuit-breaker s --write")), "hunter2");
        assert_has(files.read("wsmb.yaml"), &format!("url: {url}\n"));
    }
}

#[test]
fn a_diff_shows_no_secret_in_a_comment_a_header_or_an_odd_url() {
    let head = "services:\n  s:\n    to: http://a/s";
    for rest in [
        " # was http://me:hunter2@old/s\n",
        "\r\n    # credentials: {bearer: hunter2}\r\n    idempotent: true\r\n",
        "\n    request: {set: {header: Authorization, text: Bearer hunter2}}\n",
        "\n    request: {set: {soap_header: '<Password xmlns=\"urn:a\">hunter2</Password>'}}\n",
        "\ntracing: {headers: {x-team: hunter2}}\n",
        "?hunter2\n",
        "\n  t: {to: 'http://hunter2@a/t'}\n",
    ] {
        let files = holding(format!("{head}{rest}"));
        let shown = files.refine("circuit-breaker s --write");
        assert_lacks(format!("{shown:?}"), "hunter2");
        assert_has(shown.success(), "breaker: {}");
        assert_has(files.read("wsmb.yaml"), "hunter2");
    }
    let harmless = format!("{head} # see http://a/s?wsdl\n    # password: ${{PASSWORD}}\n");
    assert_has(refined("circuit-breaker s", &harmless), "breaker: {}");
}

#[test]
fn no_variable_need_be_set() {
    let config = "store: ${DB}\nservices:\n  s:\n    to:\n      url: ${ERP}/s\n      credentials:\n        bearer: ${file:token}\n";
    assert_eq!(holding(config).refined("circuit-breaker s", "wsmb.yaml"), format!("{config}      breaker: {{}}\n"));
}
