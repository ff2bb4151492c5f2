//! `wsmb store`: work on a store that no bus is using.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use wsmb_store::copy::{self, Copied, CopyError, Progress, Stage};
use wsmb_store::{Address, Location};

use super::print;
use super::progress::Bar;
use crate::admin::token;

/// What a bus keeps in its data folder beside the store.
const BESIDE: [&str; 2] = [token::FILE, wsmb_config::CONTRACTS];

#[derive(clap::Subcommand)]
#[command(after_help = "A store is a folder or a postgres:// URL, as in `store`. PGPASSWORD can hold the password.")]
pub enum Options {
    /// Copy a store to a new folder or database, and check the copy
    Copy {
        /// A folder or a postgres:// URL. It is not changed
        from: String,
        /// A folder or a postgres:// URL, with no data in it
        to: String,
        /// Have the copy deliver nothing until `wsmb queue resume`, as for a restore
        #[arg(long)]
        paused: bool,
    },
    /// Have a store deliver nothing until `wsmb queue resume`. For a running bus, use `wsmb queue pause`
    Pause {
        /// A folder or a postgres:// URL
        store: String,
    },
}

struct Named {
    location: Location,
    /// Without a password.
    name: String,
}

impl Named {
    /// Its errors do not quote `written`, which may hold a password.
    fn new(written: String, argument: &str) -> Result<Self> {
        if Address::is_one(&written) {
            let address = Address::new(&written).with_context(|| format!("{argument} cannot be used"))?;
            address.warning().inspect(|warning| eprintln!("warning: {argument}: {warning}"));
            return Ok(Self { name: address.to_string(), location: Location::Postgres(written) });
        }
        ensure!(Address::can_be_folder(&written), "{argument} must be a folder, or a postgres:// URL");
        Ok(Self { location: Location::Folder(written.clone().into()), name: written })
    }

    fn folder(&self) -> Option<&Path> {
        if let Location::Folder(folder) = &self.location { Some(folder) } else { None }
    }

    fn is(&self, other: &Self) -> bool {
        let real = |own: &Self| own.folder()?.canonicalize().ok();
        self.location == other.location || real(self).is_some_and(|own| Some(own) == real(other))
    }
}

pub fn run(options: Options) -> Result<()> {
    match options {
        Options::Copy { from, to, paused } => run_copy(&Named::new(from, "FROM")?, &Named::new(to, "TO")?, paused),
        Options::Pause { store } => {
            let Named { location, name } = Named::new(store, "STORE")?;
            copy::pause(&location).with_context(|| format!("{name} cannot be paused"))?;
            print(format!("A bus on {name} delivers nothing from it until `wsmb queue resume`.\n"))
        }
    }
}

fn run_copy(from: &Named, to: &Named, paused: bool) -> Result<()> {
    ensure!(!from.is(to), "FROM and TO are the same store");
    let mut bar = Bar::default();
    let result = copy::copy(&from.location, &to.location, paused, &mut |Progress { stage, done, total }| {
        bar.show(if stage == Stage::Copying { "Copying" } else { "Checking" }, done, total, "rows");
    });
    drop(bar);
    let copied = result.map_err(|error| match error {
        CopyError::Source(error) => anyhow!("nothing was copied from {}: {error}", from.name),
        CopyError::Target(error) if error.uncertain => anyhow!(
            "the copy in {} is either whole or absent: {error}; run this again, which refuses a whole one",
            to.name
        ),
        CopyError::Target(error) => anyhow!("nothing was copied to {}: {error}", to.name),
    })?;
    print(outcome(&copied, from, to))?;
    let beside = carry_files(from, to);
    print(beside.as_deref().unwrap_or(""))?;
    print(next_steps(&copied, from))?;
    beside.map(drop).with_context(|| format!("the store is copied, but not {}", BESIDE.join(" and ")))
}

fn several(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn outcome(copied: &Copied, from: &Named, to: &Named) -> String {
    let rows = several(copied.rows, "row");
    let mut text = format!("Copied {rows} from {} to {}. Both were read back, and are equal.\n", from.name, to.name);
    if let Some((old, new)) = copied.migrated {
        let _ = writeln!(text, "The copy was then migrated from format {old} to {new}.");
    }
    if !copied.left_out.is_empty() {
        let _ = writeln!(text, "These tables are not wsmb's, and were left out: {}.", copied.left_out.join(", "));
    }
    let Copied { pending, in_flight, stuck, .. } = copied;
    let _ = writeln!(text, "Messages: {pending} pending, {in_flight} in flight, {stuck} dead, expired or in doubt.");
    if copied.in_flight > 0 {
        text += "Those in flight will be in doubt, as after any crash, unless they are idempotent.\n";
    }
    text
}

/// Between two folders, `store` moves the data folder too. Tells what became of the other files in it.
fn carry_files(from: &Named, to: &Named) -> Result<String> {
    let (source, target) = match (from.folder(), to.folder()) {
        (Some(source), target) => (source, target),
        (None, Some(_)) => {
            let names = BESIDE.join(" and ");
            return Ok(format!("If {} is not the data folder of a node, copy {names} into it from one.\n", to.name));
        }
        (None, None) => return Ok(String::new()),
    };
    let is_wanted = |name: &&str| source.join(name).exists() && target.is_none_or(|own| !own.join(name).exists());
    let names: Vec<_> = BESIDE.into_iter().filter(is_wanted).collect();
    let listed = names.join(" and ");
    match target {
        _ if names.is_empty() => Ok(String::new()),
        Some(target) => {
            names.iter().try_for_each(|name| copy_tree(&source.join(name), &target.join(name)))?;
            Ok(format!("Copied {listed} too.\n"))
        }
        None => Ok(format!(
            "Keep {listed} from {}: a bus on PostgreSQL looks in $WSMB_DATA, or else in wsmb-data beside its file.\n",
            from.name
        )),
    }
}

fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.is_dir() {
        return std::fs::copy(from, to).map(drop);
    }
    std::fs::create_dir(to)?;
    std::fs::set_permissions(to, from.metadata()?.permissions())?;
    from.read_dir()?.try_for_each(|entry| entry.and_then(|entry| copy_tree(&entry.path(), &to.join(entry.file_name()))))
}

fn next_steps(copied: &Copied, from: &Named) -> String {
    let mut text = String::from("\n");
    if copied.paused == (false, false) {
        let unresolved = copied.pending + copied.in_flight + copied.stuck;
        let risk = match unresolved {
            0 => "would not know what the copy has seen".to_owned(),
            count => format!("could deliver {} a second time", several(count, "message")),
        };
        // The name of a database is not enough to connect to it.
        let store = if from.folder().is_some() { &from.name } else { "URL" };
        let _ = writeln!(text, "{} is unchanged, so a bus that is started on it {risk}.", from.name);
        let _ = writeln!(text, "Stop it from delivering with `wsmb store pause {store}`.");
    }
    text += "To use the copy, name it in `store` and start the bus.";
    text + if copied.paused.1 { " It delivers nothing until `wsmb queue resume`.\n" } else { "\n" }
}
