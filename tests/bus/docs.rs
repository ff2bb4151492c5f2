//! The manual keeps up with the program.

use wsmb_pipeline::Code;

use crate::fixtures::{folder, shop};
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
fn every_fault_code_is_documented_with_its_status_a_cause_and_a_remedy() {
    let rows: Vec<Vec<_>> =
        include_str!("../../docs/faults.md").lines().map(|line| line.split('|').map(str::trim).collect()).collect();
    let is_documented = |code: &&Code| {
        rows.iter().any(|row| {
            matches!(row[..], ["", name, status, cause, remedy, ""] if name == format!("`{}`", code.as_str())
                && code.status().is_none_or(|own| status == own.to_string())
                && !cause.is_empty()
                && !remedy.is_empty())
        })
    };
    let missing: Vec<_> = Code::ALL.iter().filter(|code| !is_documented(code)).collect();
    assert!(missing.is_empty(), "docs/faults.md lacks {missing:?}");
}

#[test]
fn each_configuration_in_the_migration_guide_is_valid() {
    let (configurations, legacy) = (fenced(include_str!("../../docs/migrating.md"), "yaml"), shop());
    assert_eq!(configurations.len(), 3);
    let files = folder().env("ACME_PASSWORD", "secret");
    files.write("v1-to-v2.xsl", include_str!("../../config/examples/shop/v1-to-v2.xsl"));
    files.write("v2-to-v1.xsl", include_str!("../../config/examples/shop/v2-to-v1.xsl"));
    for configuration in configurations {
        files.write("wsmb.yaml", configuration.replace("http://legacy:8080", &legacy.url()));
        let output = files.run(&["check"]);
        assert_eq!((output.code, &*output.stderr), (Some(0), ""), "{configuration}");
    }
}
