//! `wsmb procedures`.

use anyhow::{Result, bail};
use http::Method;
use serde_json::{Map, Value, json};

use super::client::{Client, Parameters, Target};
use super::terminal::{cell, harmless, items, table};
use super::{given, print, print_json};

const STATES: &str = "running,compensating,in-doubt,stopped,completed,compensated,cancelled";

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count the instances of each procedure by state. This is the default
    Summary,
    /// List instances, the newest first, and where each is
    List {
        /// Only those of this procedure
        procedure: Option<String>,
        /// States with commas between them, or `all` [default: those that have not ended]
        #[arg(long)]
        state: Option<String>,
        /// Only those that messages with this id have started
        #[arg(long)]
        id: Option<String>,
    },
    /// Show an instance's tasks, and what has happened to it
    Show(Which),
    /// Give an instance up, and undo the tasks that it has done
    Cancel {
        #[command(flatten)]
        which: Which,
        /// Leave what is done as it is
        #[arg(long)]
        no_undo: bool,
    },
    /// Have a stopped instance go on: send again what has failed, or give it the data that it lacks
    Resume {
        #[command(flatten)]
        which: Which,
        /// A value that a task's reply would have given
        #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
        set: Vec<(String, String)>,
        /// Take the task or undo that it has stopped at as done by hand
        #[arg(long)]
        skip: bool,
    },
}

#[derive(clap::Args)]
struct Which {
    /// The instance as it is listed, such as @17, or the id of the message that started it
    instance: String,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim_start_matches('$').to_owned(), value.to_owned()))
}

pub fn run(Options { command, json, client }: Options) -> Result<()> {
    let client = Client::new(&client, "")?;
    let act = |method, which: &Which, verb: &str, parameters: Parameters, body: Vec<u8>| {
        let resource = format!("procedures/instances/{}{verb}", number(&client, &which.instance)?);
        client.call(method, &resource, &parameters, body).map(|answer| (answer, instance as fn(&Value) -> String))
    };
    let (answer, text): (Value, fn(&Value) -> String) = match command.unwrap_or(Command::Summary) {
        Command::Summary => {
            (client.call(Method::GET, "procedures", &Vec::new(), Vec::new())?["procedures"].take(), summary)
        }
        Command::List { procedure, state, id } => {
            let filter = given([("procedure", procedure), ("state", state), ("id", id)]);
            (all(&client, filter)?.into(), list)
        }
        Command::Show(which) => act(Method::GET, &which, "", Vec::new(), Vec::new())?,
        Command::Cancel { which, no_undo } => {
            act(Method::POST, &which, "/cancel", vec![("undo", (!no_undo).to_string())], Vec::new())?
        }
        Command::Resume { which, set, skip } => {
            let set: Map<_, _> = set.into_iter().map(|(name, value)| (name, value.into())).collect();
            act(Method::POST, &which, "/resume", Vec::new(), json!({ "set": set, "skip": skip }).to_string().into())?
        }
    };
    if json { print_json(&answer) } else { print(text(&answer)) }
}

fn all(client: &Client, parameters: Parameters) -> Result<Vec<Value>> {
    let (mut all, mut cursor) = (Vec::new(), Parameters::new());
    loop {
        let page =
            client.call(Method::GET, "procedures/instances", &[parameters.clone(), cursor].concat(), Vec::new())?;
        all.extend(items(&page, "instances").cloned());
        let Some(before) = page["before"].as_i64() else { return Ok(all) };
        cursor = vec![("before", before.to_string())];
    }
}

fn number(client: &Client, which: &str) -> Result<String> {
    if let Some(number) = which.strip_prefix('@').filter(|number| number.parse::<u64>().is_ok()) {
        return Ok(number.to_owned());
    }
    match &all(client, vec![("id", which.to_owned())])?[..] {
        [only] => Ok(only["instance"].to_string()),
        [] => bail!("no instance was started by a message with that id; a listed one is written like @17"),
        several => {
            bail!("messages with that id have started several; name one of them:\n{}", list(&several.into()).trim_end())
        }
    }
}

fn summary(procedures: &Value) -> String {
    let rows = procedures.as_array().into_iter().flatten().map(|own| {
        [cell(&own["name"])].into_iter().chain(STATES.split(',').map(|state| cell(&own["states"][state]))).collect()
    });
    match rows.collect::<Vec<_>>() {
        rows if rows.is_empty() => "There is no procedure.\n".to_owned(),
        rows => table(&format!("PROCEDURE,{}", STATES.to_uppercase()), rows.into_iter()),
    }
}

/// Where an instance is, or why it has ended.
fn place(instance: &Value) -> String {
    let at: Vec<_> = items(instance, "at").map(cell).collect();
    if at.is_empty() { cell(&instance["reason"]) } else { at.join("; ") }
}

fn list(instances: &Value) -> String {
    let rows = instances.as_array().into_iter().flatten().map(|own| {
        let fields = ["procedure", "id", "state", "started_at"].map(|key| cell(&own[key]));
        [format!("@{}", own["instance"])].into_iter().chain(fields).chain([place(own)]).collect()
    });
    match rows.collect::<Vec<_>>() {
        rows if rows.is_empty() => "No instance matches; `--state all` takes in those that have ended.\n".to_owned(),
        rows => table("INSTANCE,PROCEDURE,ID,STATE,STARTED,WHERE", rows.into_iter()),
    }
}

fn instance(own: &Value) -> String {
    let mut text = format!("instance   @{}\n", own["instance"]);
    for key in ["procedure", "id", "caller", "state", "reason", "started_at", "deadline"] {
        text.extend(own[key].as_str().map(|value| format!("{key:<10} {}\n", harmless(value, &[]))));
    }
    text.extend(items(own, "at").map(|at| format!("at         {}\n", cell(at))));
    if items(own, "tasks").len() > 0 {
        let keys = ["task", "ref", "state", "destination", "attempts", "halted_by", "cause"];
        let rows = items(own, "tasks").map(|task| keys.map(|key| cell(&task[key])).into());
        text += &format!("\n{}", table(&keys.join(",").to_uppercase(), rows));
    }
    let events = items(own, "events").map(|event| ["at", "ref", "text"].map(|key| cell(&event[key])).into());
    text += &format!("\n{}", table("TIME,REF,EVENT", events));
    let needs: String = items(own, "needs").map(|name| format!(" --set {}=VALUE", cell(name))).collect();
    match own["state"].as_str() {
        Some("in-doubt") => {
            text + "\nLook the task up at its back end, and say what you found with `wsmb queue resolve`.\n"
        }
        Some("stopped") => {
            text + &format!("\nIt goes on after `wsmb procedures resume @{}{needs}`.\n", own["instance"])
        }
        _ => text,
    }
}
