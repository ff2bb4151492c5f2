//! `wsmb operations` and `wsmb sample`.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use wsmb_pipeline::options::nearest;
use wsmb_soap::wsdl::{Contract, Operation, Shape, Snapshots, Source, Style};

use super::print;

#[derive(clap::Args)]
pub struct OperationsOptions {
    /// The WSDL, as a file or a URL
    src: String,
    /// Print each operation's ports, actions and elements, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct SampleOptions {
    /// The WSDL, as a file or a URL
    src: String,
    /// A name that `wsmb operations` lists
    operation: String,
    /// The port, where the operation is on several [default: the first]
    #[arg(long, value_name = "NAME")]
    port: Option<String>,
}

pub fn load(source: &str, snapshots: Option<&Snapshots>) -> Result<Contract> {
    let source = Source::parse(source, Path::new(""))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let contract = runtime.block_on(Contract::load(&source, snapshots))?;
    contract.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(contract)
}

pub fn operations(options: OperationsOptions) -> Result<()> {
    let contract = load(&options.src, None)?;
    let names = contract.operation_names().into_iter();
    if !options.json {
        return print(names.map(|name| format!("{name}\n")).collect::<String>());
    }
    let all = names.map(|name| {
        let documentation = bound(&contract, name).next().map(|first| &first.documentation);
        let ports: Value = bound(&contract, name).map(|operation| describe(&contract, operation)).collect();
        json!({ "name": name, "documentation": documentation, "ports": ports })
    });
    print(format!("{:#}\n", all.collect::<Value>()))
}

fn bound<'c>(contract: &'c Contract, name: &str) -> impl Iterator<Item = &'c Operation> {
    contract.operations().iter().filter(move |operation| operation.name == name)
}

fn describe(contract: &Contract, operation: &Operation) -> Value {
    let port = &contract.ports()[operation.port];
    let shape = |shape: &Shape| {
        let [body, headers] =
            [&shape.body, &shape.headers].map(|names| names.iter().map(ToString::to_string).collect::<Value>());
        json!({ "body": body, "headers": headers })
    };
    json!({
        "service": port.service,
        "port": port.name,
        "address": port.address,
        "soap_version": operation.version.to_string(),
        "action": operation.action,
        "style": if operation.style == Style::Rpc { "rpc" } else { "document" },
        "use": if operation.encoded { "encoded" } else { "literal" },
        "input": shape(&operation.input),
        "output": operation.output.as_ref().map(shape),
    })
}

pub fn sample(options: SampleOptions) -> Result<()> {
    let (contract, name) = (load(&options.src, None)?, options.operation.as_str());
    let port = |operation: &Operation| contract.ports()[operation.port].name.as_str();
    let found =
        bound(&contract, name).find(|operation| options.port.as_ref().is_none_or(|wanted| port(operation) == wanted));
    let operation = found.ok_or_else(|| match &options.port {
        _ if !contract.operation_names().contains(&name) => {
            anyhow!("unknown operation `{name}`; {}", nearest(name, contract.operation_names()))
        }
        Some(wanted) => {
            anyhow!("{name} is not on a port `{wanted}`; {}", nearest(wanted, bound(&contract, name).map(port)))
        }
        None => anyhow!("no SOAP binding of the contract has {name}, so it has no request"),
    })?;
    print(format!("{}\n", contract.sample(operation)?.trim_end()))
}
