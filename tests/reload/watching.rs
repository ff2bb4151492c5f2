//! `wsmb run --watch`.

use std::fs::{remove_file, rename};
use std::os::unix::fs::symlink;

use crate::harness::*;

fn watching(folder: Folder) -> Bus {
    Bus::launch(folder, &["run", "--watch"])
}

#[test]
fn a_file_that_is_saved_by_renaming_is_taken_and_so_is_the_mending_of_a_bad_one() {
    let backend = Backend::ok();
    let bus = watching(folder().file("wsmb.yaml", expand(&backend, &sending_to("/first"))));
    bus.folder.write("wsmb.yaml~", expand(&backend, &sending_to("/second")));
    rename(bus.folder.path("wsmb.yaml~"), bus.folder.path("wsmb.yaml")).unwrap();
    eventually("it is taken", || bus.route(&backend) == "/second");

    bus.folder.write("wsmb.yaml", expand(&backend, "services: {s: {to: BACKEND/third, request: {xslt: late.xsl}}}"));
    bus.log_line("not reloaded");
    bus.folder.write("late.xsl", stylesheet(""));
    bus.log_line("generation=3");
    assert_eq!(bus.route(&backend), "/third");
    assert_eq!(bus.metric("wsmb_config_reloads_total", &[]), 3.0);
}

#[test]
fn links_that_are_swapped_as_in_a_kubernetes_volume_are_followed() {
    let (backend, folder) = (Backend::ok(), folder());
    let publish = |version: &str| {
        folder.write(&format!("{version}/wsmb.yaml"), expand(&backend, &sending_to(&format!("/{version}"))));
        symlink(version, folder.path("..data_tmp")).unwrap();
        rename(folder.path("..data_tmp"), folder.path("..data")).unwrap();
    };
    publish("v1");
    symlink("..data/wsmb.yaml", folder.path("wsmb.yaml")).unwrap();
    let bus = watching(folder.clone());
    publish("v2");
    eventually("it is taken", || bus.route(&backend) == "/v2");
}

#[test]
fn an_included_file_can_be_added_but_its_service_goes_only_at_a_reload_that_is_asked_for() {
    let backend = Backend::ok();
    let bus =
        watching(folder().file("wsmb.yaml", expand(&backend, &format!("include: [more/*.yaml]\n{}", sending_to("")))));
    let status = || bus.post("/t", envelope("<op/>")).status();
    bus.folder.write("more/t.yaml", expand(&backend, "services: {t: {to: BACKEND}}"));
    eventually("it is offered", || status() == 200);
    remove_file(bus.folder.path("more/t.yaml")).unwrap();
    assert_has(bus.log_line("the service `t` is gone"), "wsmb reload");
    assert_eq!(status(), 200);
    bus.reload();
    assert_eq!(status(), 404);
}

#[test]
fn a_file_that_ends_before_its_callers_opens_nothing() {
    let backend = Backend::ok();
    let head = expand(&backend, "callers: {a: {password: p}}\nservices:\n  s:\n    to: BACKEND\n");
    let open = format!("{head}    callers: [anyone]\n");
    for (cut, rest) in [(head, "    callers: [a]"), (open, "    operations: {op: {callers: [a]}}")] {
        let bus = watching(folder().file("wsmb.yaml", format!("{cut}{rest}")));
        bus.folder.write("wsmb.yaml", cut);
        bus.log_line("`s` loses its `callers`");
        bus.post("/s", envelope("<op/>")).expect_status(401);
        bus.reload();
        bus.post("/s", envelope("<op/>")).expect_status(200);
    }
}

#[test]
fn an_included_file_that_is_empty_is_refused() {
    let backend = Backend::ok();
    let config = expand(&backend, &format!("include: [more.yaml]\n{}", sending_to("")));
    let bus = folder().file("more.yaml", "# Nothing yet.\n").start(config);
    bus.folder.write("more.yaml", "");
    assert_has(bus.reload_command(&[]).failure(), "the included file is empty");
}

#[test]
fn secrets_certificates_and_what_stylesheets_and_contracts_import_are_watched() {
    let include =
        format!("<xs:schema xmlns:xs='{XSD}' targetNamespace='urn:t'><xs:include schemaLocation='t.xsd'/></xs:schema>");
    let files = [
        ("token", "secret".to_owned()),
        ("ca.pem", Authority::new().pem()),
        ("inner.xsl", stylesheet("")),
        ("t.xsd", schema(&element("op", ""))),
    ];
    let to = "{url: 'https://127.0.0.1:1', tls: {ca: ca.pem}, credentials: {bearer: '${file:token}'}}";
    let folder = (files.iter().fold(folder(), |folder, (name, text)| folder.file(name, text)))
        .file("outer.xsl", stylesheet("<xsl:import href='inner.xsl'/>"))
        .file("t.wsdl", Wsdl::simple(&include))
        .file("wsmb.yaml", format!("services: {{s: {{wsdl: t.wsdl, request: {{xslt: outer.xsl}}, to: {to}}}}}"));
    let bus = watching(folder);
    for ((name, text), generation) in files.into_iter().zip(2..) {
        bus.folder.write(name, text + "\n");
        assert_has(bus.log_line(&format!("generation={generation}")), "watch");
    }
}
