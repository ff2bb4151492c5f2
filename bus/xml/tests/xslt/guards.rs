//! What a running stylesheet cannot reach, and how far it may go.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::*;

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.xml", listener.local_addr().unwrap());
    (listener, url)
}

fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

#[test]
fn a_document_that_was_not_read_at_load_fails_the_transform() {
    let (listener, url) = listener();
    let folder = folder(&[("private.xml", b"<private/>")]);
    let path = folder.path().join("private.xml").display().to_string();
    for target in [&url, &path, &format!("file://{path}"), "wsmb:0"] {
        let literal = format!("document('{target}')");
        for expression in [&literal, "document(a)", "document(string(a), /)", "dyn:evaluate(a/@call)"] {
            let cause = failure(run(&value_of(expression), &format!("<a call=\"{literal}\">{target}</a>")));
            assert!(cause.contains("document() reads only"), "{expression}: {cause}");
        }
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn writing_a_document_fails_the_transform() {
    let (listener, url) = listener();
    let folder = folder(&[]);
    for target in [url, folder.path().join("new/out.xml").display().to_string()] {
        for element in ["exsl:document", "saxon:output"] {
            failure(run(&format!("<{element} href='{target}'><a/></{element}>"), "<a/>"));
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn loading_never_uses_the_network() {
    let (listener, url) = listener();
    assert!(load(&format!("<xsl:import href='{url}'/>")).unwrap_err().cause.contains("is not a file"));
    let with_dtd = format!("<!DOCTYPE xsl:stylesheet SYSTEM '{url}'>{}", module(""));
    assert!(load_files(&[("main.xsl", with_dtd.as_bytes())]).is_ok());
    let with_entity = format!("<!DOCTYPE xsl:stylesheet [<!ENTITY e SYSTEM '{url}'>]>{}", module(&on_root("&e;")));
    assert!(load_files(&[("main.xsl", with_entity.as_bytes())]).is_err());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_template_can_call_itself_ten_thousand_times() {
    let nest = "<xsl:template name='nest'><xsl:param name='n' select='10000'/><xsl:choose>
          <xsl:when test='$n = 0'>.</xsl:when>
          <xsl:otherwise><b><xsl:call-template name='nest'><xsl:with-param name='n' select='$n - 1'/></xsl:call-template></b></xsl:otherwise>
        </xsl:choose></xsl:template>";
    let stylesheet = load(&format!("{nest}{}", on_root("<xsl:call-template name='nest'/>"))).unwrap();
    let output = on_small_stack(|| apply(&stylesheet, "<a/>")).unwrap();
    assert!(output == format!("{}.{}", "<b>".repeat(10_000), "</b>".repeat(10_000)));
}

#[test]
fn endless_recursion_fails_cleanly() {
    let function = "<func:function name='my:f'><func:result select='1 + my:f()'/></func:function>";
    for content in [
        on_root("<xsl:apply-templates select='/'><xsl:sort/></xsl:apply-templates>"),
        on_root(
            "<xsl:variable name='v'><a><xsl:attribute name='b'><xsl:apply-templates select='/'/></xsl:attribute></a></xsl:variable>",
        ),
        "<xsl:template match='/' name='t'><xsl:message><xsl:call-template name='t'/></xsl:message></xsl:template>"
            .into(),
        format!("{function}{}", on_root(&value_of("my:f()"))),
        format!("<xsl:variable name='a' select='$b'/><xsl:variable name='b' select='$a'/>{}", on_root(&value_of("$a"))),
        on_root(&value_of("dyn:evaluate(/a)")),
    ] {
        let stylesheet = load(&content).unwrap();
        let cause = failure(on_small_stack(|| apply(&stylesheet, "<a>dyn:evaluate(/a)</a>")));
        assert!(cause.to_lowercase().contains("recursi"), "{content}: {cause}");
    }
}

#[test]
fn runaway_work_is_stopped() {
    let loops =
        format!("{}<xsl:if test='0'/>{}", "<xsl:for-each select='$all'>".repeat(6), "</xsl:for-each>".repeat(6));
    let cause = failure(run(
        &format!("<xsl:variable name='all' select='a/b'/>{loops}"),
        &format!("<a>{}</a>", "<b/>".repeat(100)),
    ));
    assert!(cause.contains("more steps"), "{cause}");
}

#[test]
fn runaway_memory_is_stopped() {
    let body = "<xsl:copy-of select='a'/><xsl:apply-templates select='/'/>";
    let cause = failure(run(body, &format!("<a>{}</a>", "<b/>".repeat(30_000))));
    assert!(cause.contains("more memory"), "{cause}");
}

#[test]
fn a_function_that_writes_to_the_result_fails_the_transform() {
    let function = "<func:function name='my:f'><xsl:copy-of select='/a'/></func:function>";
    let stylesheet = load(&format!("{function}{}", on_root(&value_of("my:f()")))).unwrap();
    assert!(failure(apply(&stylesheet, "<a>private</a>")).ends_with("use func:result"));
}

/// Runs the tests that fail in the most ways as a process of their own, to see what the libraries print.
#[test]
fn nothing_is_printed_to_stderr() {
    let tests = ["refusals::", "running::any_run_time_error", "running::only_a_terminating", "a_function_that_writes"];
    let child = std::process::Command::new(std::env::current_exe().unwrap()).args(tests).output().unwrap();
    assert!(child.status.success() && String::from_utf8_lossy(&child.stdout).contains("a_function_that_writes"));
    assert_eq!(String::from_utf8_lossy(&child.stderr), "");
}
