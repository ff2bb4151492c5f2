use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use wsmb_soap::wsdl::{Contract, LoadError, Snapshots};

use crate::server::Server;
use crate::support::*;

struct Site {
    server: Server,
    snapshots: Snapshots,
    folder: tempfile::TempDir,
}

impl Site {
    async fn start() -> Self {
        let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
        server.page("/?wsdl", including("?xsd=1"));
        server.page("/?xsd=1", order_schema());
        Self { server, snapshots: Snapshots::new(folder.path().join("contracts"), true), folder }
    }

    async fn load(&self) -> Result<Contract, LoadError> {
        let url = format!("{}/?wsdl", self.server.origin.replace("//", "//ann:secret@"));
        Contract::load(&source(&url), Some(&self.snapshots)).await
    }

    fn file(&self) -> PathBuf {
        let files: Vec<_> = fs::read_dir(&self.snapshots.folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(files.len(), 1);
        files[0].clone()
    }
}

#[tokio::test]
async fn a_snapshot_is_private_and_holds_no_credentials() {
    let site = Site::start().await;
    site.load().await.unwrap();
    assert_eq!(fs::metadata(site.file()).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!fs::read_to_string(site.file()).unwrap().contains("secret"));
}

#[tokio::test]
async fn the_snapshot_stands_in_for_a_worse_graph_and_is_kept() {
    for (target, head, body) in [
        ("/?wsdl", "503 Service Unavailable", ""),
        ("/?wsdl", "200 OK", "<html>Back soon</html>"),
        ("/?xsd=1", "404 Not Found", ""),
        ("/?xsd=1", "200 OK", "<error/>"),
        ("/?wsdl", "200 OK", &including("?xsd=new")),
        ("/?wsdl", "200 OK", &definitions("")),
    ] {
        let site = Site::start().await;
        site.load().await.unwrap();
        let saved = fs::read(site.file()).unwrap();
        site.server.reply(target, head, body);
        let contract = site.load().await.unwrap();
        assert_has(&contract.warnings()[0], "using the snapshot");
        assert_eq!(Judge::of(&contract).order("1"), "valid");
        assert_eq!(fs::read(site.file()).unwrap(), saved);
    }
}

#[tokio::test]
async fn a_hanging_server_is_not_awaited_long_when_there_is_a_snapshot() {
    let site = Site::start().await;
    site.load().await.unwrap();
    site.server.hang("/?xsd=1");
    let start = Instant::now();
    assert_has(&site.load().await.unwrap().warnings()[0], "timed out");
    assert!(start.elapsed() < Duration::from_secs(15));
}

#[tokio::test]
async fn a_changed_contract_replaces_the_snapshot_even_if_an_import_was_always_missing() {
    let site = Site::start().await;
    site.server.reply("/?xsd=1", "404 Not Found", "");
    site.load().await.unwrap();
    site.server.page("/?wsdl", including("?xsd=1").replace("Place", "Cancel"));
    site.load().await.unwrap();
    site.server.reply("/?wsdl", "500 Oops", "");
    assert_eq!(site.load().await.unwrap().operation_names(), ["Cancel"]);
}

#[tokio::test]
async fn a_local_file_is_read_afresh_while_its_remote_imports_come_from_the_snapshot() {
    let site = Site::start().await;
    let wsdl = including(&format!("{}/?xsd=1", site.server.origin));
    let entry = source(site.folder.path().join("main.wsdl").to_str().unwrap());
    write(site.folder.path(), &[("main.wsdl", &wsdl)]);
    Contract::load(&entry, Some(&site.snapshots)).await.unwrap();
    write(site.folder.path(), &[("main.wsdl", &wsdl.replace("Place", "Cancel"))]);
    site.server.reply("/?xsd=1", "500 Oops", "");
    let contract = Contract::load(&entry, Some(&site.snapshots)).await.unwrap();
    assert_eq!((contract.operation_names(), Judge::of(&contract).order("1")), (vec!["Cancel"], "valid".into()));
}

#[tokio::test]
async fn a_damaged_snapshot_is_replaced() {
    let site = Site::start().await;
    site.load().await.unwrap();
    fs::write(site.file(), "{").unwrap();
    assert_has(&site.load().await.unwrap().warnings()[0], "damaged");
    assert_eq!(site.load().await.unwrap().warnings(), [""; 0]);
}

#[tokio::test]
async fn an_unwritable_folder_is_a_warning() {
    let site = Site::start().await;
    fs::write(&site.snapshots.folder, "a file in the folder's place").unwrap();
    assert_has(&site.load().await.unwrap().warnings()[0], "cannot save a snapshot");
}

#[tokio::test]
async fn a_read_only_load_leaves_nothing_behind() {
    let mut site = Site::start().await;
    site.snapshots.write = false;
    site.load().await.unwrap();
    assert!(!site.snapshots.folder.exists());
}
