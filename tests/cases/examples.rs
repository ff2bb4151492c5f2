//! The cases of each file in config/examples, and of the page about them.

use std::fs;
use std::path::Path;

use crate::support::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/examples");

/// `wsmb test` refuses a file without cases.
#[test]
fn every_example_has_cases_and_they_pass() {
    let mut examples = files_below(Path::new(EXAMPLES));
    examples.retain(|path| path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
    assert!(examples.iter().any(|path| path.ends_with("amqp/mover.yaml")));
    let outputs = examples.iter().map(|path| Folder::new().run(&["test", path.to_str().unwrap()]));
    let failures: String =
        outputs.filter(|output| output.code != Some(0)).map(|own| own.stdout + &own.stderr).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_cases_in_the_manual_pass_and_a_failure_looks_as_it_shows() {
    let (page, files) = (include_str!("../../docs/testing.md"), Folder::new());
    for path in files_below(&Path::new(EXAMPLES).join("shop")) {
        files.write(path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    let yaml = fenced(page, "yaml");
    let (setups, cases): (Vec<&str>, _) = yaml.iter().partition(|block| block.starts_with("test_setup:"));
    let config = cases.concat();
    files.write("wsmb.yaml", &config);
    assert_has(files.run(&["test"]).success(), &format!("{} passed", config.matches("\n    request:").count() - 1));

    files.write("wsmb.yaml", config.replacen("<status>accepted", "<status>booked", 1));
    assert_has(files.run(&["test"]).stdout, fenced(page, "text")[0]);

    files.write("wsmb.yaml", config.replace("wsdl: orders.wsdl", "wsdl: ${ERP_URL}?wsdl") + &setups.concat());
    files.run(&["test"]).success();
}
