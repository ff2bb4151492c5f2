use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use url::Url;
use wsmb_config::CONTRACTS_FOLDER;
use wsmb_soap::wsdl::{Contract, Snapshots};

use super::{DEFAULT_FILE, contract, print};

#[derive(clap::Args)]
pub struct Options {
    /// The contract, as a file or a URL
    #[arg(long, value_name = "SRC")]
    wsdl: String,
    /// Send to this URL rather than to the addresses in the contract
    #[arg(long, value_name = "URL")]
    to: Option<String>,
}

pub fn run(options: Options) -> Result<()> {
    // So that the first case runs offline.
    let copy = Snapshots::new(CONTRACTS_FOLDER.into(), !Path::new(DEFAULT_FILE).exists());
    let text = configuration(&contract::load(&options.wsdl, Some(&copy))?, &options);
    match File::create_new(DEFAULT_FILE).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{DEFAULT_FILE} exists already, and is left as it is")
        }
        other => other.with_context(|| format!("cannot write {DEFAULT_FILE}"))?,
    }
    let password = if text.contains(PASSWORD) {
        format!(" Set {PASSWORD} first: the file holds no password.")
    } else {
        String::new()
    };
    let copy = match Path::new(CONTRACTS_FOLDER).exists() {
        true => format!(", and a copy of the contract for its tests in {CONTRACTS_FOLDER}/"),
        false => String::new(),
    };
    print(format!("Wrote {DEFAULT_FILE}{copy}. Start the bus with `wsmb run`.{password}\n"))
}

const PASSWORD: &str = "BACKEND_PASSWORD";
const UNKNOWN_URL: &str = "\"${BACKEND_URL:-http://127.0.0.1:8081/}\"";

/// Any text as a YAML value that means just that. A JSON string is one.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace("${", "$${")).to_string()
}

fn quoted_url(text: &str) -> String {
    match Url::parse(text).ok().filter(|url| url.password().is_some()) {
        Some(mut url) => {
            let _ = url.set_password(Some(PASSWORD));
            quoted(url.as_str()).replacen(PASSWORD, &format!("${{{PASSWORD}}}"), 1)
        }
        None => quoted(text),
    }
}

/// `None` if the contract has no operation that a request can be made for.
fn first_case(contract: &Contract, to: Option<&str>, has_addresses: bool) -> Option<String> {
    let (operation, destination) = contract.operation_names().into_iter().find_map(|name| {
        let operation = contract.operations().iter().find(|own| own.name == name)?;
        contract.sample(operation).ok()?;
        let own = contract.ports()[operation.port].address.as_deref().filter(|address| address.starts_with("http"));
        Some((name, to.or(own).map(quoted_url).or((!has_addresses).then(|| UNKNOWN_URL.to_owned()))?))
    })?;
    Some(format!(
        "
tests:                      # they run offline: each destination is a mock
  a request reaches the service, and its fault reaches the caller:
    request: {{sample: {operation}}}    # or a file, or XML
    mocks:
      {destination}: {{fault: try again later}}    # or a reply, `timeout` or `unreachable`
    expect:
      sent:
        {destination}: 1
      fault: {{reason: try again later}}
",
        operation = quoted(operation),
    ))
}

fn configuration(contract: &Contract, options: &Options) -> String {
    let name = wsmb_config::service_name(contract);
    let first = contract.operations().first();
    let namespace = first.and_then(|operation| operation.input.body.first()).map(|element| element.namespace.as_str());
    let namespace = quoted(namespace.filter(|namespace| !namespace.is_empty()).unwrap_or("urn:example"));
    let operation = quoted(first.map_or("GetStatus", |operation| &operation.name));
    let address =
        contract.ports().iter().filter_map(|port| port.address.as_deref()).find(|address| address.starts_with("http"));
    let to = match (&options.to, address) {
        (Some(url), _) => format!("to: {}", quoted_url(url)),
        (None, Some(address)) => format!(
            "# Without `to`, messages go to their port's address in the contract.\n    # to: {}",
            quoted_url(address)
        ),
        (None, None) => format!("# The contract names no address: put the service's own here.\n    to: {UNKNOWN_URL}"),
    };
    let validate = match contract.operations().iter().any(|operation| operation.encoded) {
        true => "",
        false => "\n    #   - validate: {mode: report}   # counts invalid requests; without `mode`, it refuses them",
    };
    format!(
        "# Run this with `wsmb run`, check it with `wsmb check`, and try its cases with `wsmb test`.
# `wsmb schema --markdown` describes every key.

listen: 127.0.0.1:8080      # 0.0.0.0:8080 takes calls from other machines
admin:
  listen: 127.0.0.1:9464    # the console, /healthz, /readyz and /metrics

namespaces:                 # prefixes for XPath; `soap` is built in
  m: {namespace}

services:
  {key}:
    # Offered at /{name}, with its contract at /{name}?wsdl.
    wsdl: {wsdl}
    {to}

    # request:{validate}
    #   - xslt: request.xsl
    #   - route:
    #       - when: //m:region = 'eu'
    #         to: http://eu.example.com/service
    # response:
    #   - xslt: response.xsl
    # operations:
    #   {operation}: {{idempotent: true}}
{case}",
        case = first_case(contract, options.to.as_deref(), address.is_some()).unwrap_or_default(),
        key = if name.starts_with(char::is_alphabetic) && name != "null" { name.clone() } else { quoted(&name) },
        wsdl = quoted_url(&options.wsdl),
    )
}
