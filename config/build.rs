//! Lists the files in patterns/, so that a new one is in the catalogue without a line of Rust.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=patterns");
    let mut names = Vec::new();
    for entry in fs::read_dir("patterns")? {
        names.extend(entry?.file_name().to_str().filter(|name| name.ends_with(".yaml")).map(str::to_owned));
    }
    let entries = names.iter().map(|name| {
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/patterns/\", {name:?}))),")
    });
    let list = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("patterns.rs");
    fs::write(list, format!("[{}]", entries.collect::<String>()))
}
