//! docs/tutorial.md, typed into one shell. Each `sh` block must print the `text` block that follows it, or nothing.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use crate::support::*;

const PAGE: &str = include_str!("../../docs/tutorial.md");
const ADDRESSES: [&str; 3] = ["127.0.0.1:8080", "127.0.0.1:8081", "127.0.0.1:9464"];

/// It is killed when it is dropped, with all that it has started.
struct Shell {
    child: Child,
    screen: NamedTempFile,
}

impl Shell {
    fn open(folder: &Folder) -> Self {
        let screen = NamedTempFile::new().unwrap();
        let output = || fs::File::options().append(true).open(screen.path()).unwrap();
        let programs = Path::new(env!("CARGO_BIN_EXE_wsmb")).parent().unwrap().display();
        let mut command = Command::new("sh");
        command.current_dir(folder.path("")).env_clear().env("TMPDIR", folder.path(""));
        command.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        command.envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        let child = command.stdin(Stdio::piped()).stdout(output()).stderr(output()).process_group(0).spawn().unwrap();
        Self { child, screen }
    }

    /// Waits until the commands have ended and the screen fits `expected`, since some go on in the background.
    #[track_caller]
    fn run(&mut self, commands: &str, expected: &str) {
        let done = NamedTempFile::new().unwrap();
        self.screen.as_file().set_len(0).unwrap();
        writeln!(self.child.stdin.as_ref().unwrap(), "{commands}rm '{}'", done.path().display()).unwrap();
        let screen = || fs::read_to_string(self.screen.path()).unwrap();
        let has_passed = poll(|| (!done.path().exists() && fits(&screen(), expected)).then_some(())).is_some();
        assert!(has_passed, "these commands:\n{commands}\nprinted:\n{}\nbut the page shows:\n{expected}", screen());
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -s KILL -- -{}", self.child.id())]).status();
        let _ = self.child.wait();
    }
}

/// `...` stands for any text, and any run of white space for any other.
fn fits(found: &str, shown: &str) -> bool {
    let [found, shown] = [found, shown].map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let pieces: Vec<_> = shown.split("...").map(str::trim).collect();
    let [first, between @ .., last] = &pieces[..] else { return found == shown };
    let rest = between.iter().fold(found.strip_prefix(first), |rest, piece| Some(rest?.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[test]
fn the_tutorials_commands_print_what_it_shows() {
    // These hold ports that nothing listens on.
    let reserved = ADDRESSES.map(|_| Backend::down());
    let with_free_ports = |text: &str| {
        let pairs = ADDRESSES.iter().zip(&reserved);
        pairs.fold(text.to_owned(), |text, (usual, free)| text.replace(usual, &free.address.to_string()))
    };
    let (page, folder) = (with_free_ports(PAGE), Folder::new());
    let mut blocks = code_blocks(&page).peekable();
    let (mut shell, mut steps) = (Shell::open(&folder), 0);
    while let Some((language, commands)) = blocks.next() {
        assert_eq!(language, "sh", "nothing checks this block:\n{commands}");
        shell.run(commands, blocks.next_if(|(language, _)| *language == "text").map_or("", |(_, shown)| shown));
        if commands.starts_with("wsmb init") {
            folder.write("wsmb.yaml", with_free_ports(&folder.read("wsmb.yaml")));
        }
        steps += 1;
    }
    assert!(steps > 10, "{steps}");
}
