//! Finds libxml2 and libxslt, and compiles the C that reads their structures.

const SHIMS: [&str; 9] = [
    "src/libxml/memory.c",
    "src/libxml/shim.c",
    "src/xsd/shim.c",
    "src/xslt/context.c",
    "src/xslt/engine.c",
    "src/xslt/function_body.c",
    "src/xslt/input.c",
    "src/xslt/result.c",
    "src/xslt/shortcut.c",
];
const LIBRARIES: [(&str, &str); 3] = [("libexslt", "0.8.20"), ("libxslt", "1.1.34"), ("libxml-2.0", "2.9.11")];

fn main() {
    let mut build = cc::Build::new();
    for (name, version) in LIBRARIES {
        build.includes(find(name, version, false).include_paths);
    }
    build.files(SHIMS).compile("wsmb_shim");
    // A linker wants a library named after the code that uses it.
    for (name, version) in LIBRARIES {
        find(name, version, true);
    }
    for shim in SHIMS.iter().chain(&["src/libxml/memory.h", "src/xslt/nodes.h", "src/xslt/shim.h"]) {
        println!("cargo::rerun-if-changed={shim}");
    }
}

fn find(name: &str, version: &str, link: bool) -> pkg_config::Library {
    pkg_config::Config::new().atleast_version(version).cargo_metadata(link).probe(name).unwrap_or_else(|error| {
        panic!(
            "{name} {version} or later is needed. Install pkg-config, libxml2-dev and libxslt1-dev (Debian, Ubuntu), \
             libxml2-devel and libxslt-devel (Fedora), or libxml2 and libxslt (Homebrew).\n{error}"
        )
    })
}
