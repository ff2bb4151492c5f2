//! The manual keeps up with the program.

use wsmb_pipeline::Code;

use crate::support::*;

#[test]
fn the_configuration_reference_is_current() {
    let generated = Folder::new().run(&["schema", "--markdown"]).success();
    assert!(generated == include_str!("../../docs/configuration.md"), "run `make docs`");
}

#[test]
fn the_json_schema_is_current() {
    let generated = Folder::new().run(&["schema"]).success();
    assert!(generated == include_str!("../../docs/wsmb.schema.json"), "run `make docs`");
}

#[test]
fn every_fault_code_is_documented() {
    let page = include_str!("../../docs/faults.md");
    let missing: Vec<_> = Code::ALL.iter().filter(|code| !page.contains(&format!("`{}`", code.as_str()))).collect();
    assert!(missing.is_empty(), "docs/faults.md lacks {missing:?}");
}
