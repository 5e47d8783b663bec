//! The bytes on disk that each kind of record adds, with its indexes and private values.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use capsule_emit::ledger::Ledger;
use hindlog::{DatabaseUrl, Node};

use crate::commands::judge;
use crate::shell::Shell;
use crate::traces::{self, Shape};
use crate::traffic::{self, Extra, PAYLOAD_BYTES};
use crate::workload::{Workload, actions};

const PEER_RECORDS: u64 = 2000;
const CHECKPOINTS: u64 = 1000;

/// One store, and a way to weigh it.
pub struct Weighed<'a> {
    pub shell: Shell<'a>,
    /// A database that was made for this store alone, with the URL that it was made through.
    database: Option<(String, &'a DatabaseUrl)>,
}

impl<'a> Weighed<'a> {
    /// Makes a store. With a server's URL, its log gets a new database there.
    pub fn new(work: &Workload, program: &'a Path, name: &str, database: Option<&'a DatabaseUrl>) -> Result<Self> {
        let folder = work.folder(&format!("{name}-{}", database.is_some()))?;
        let location = hindlog::Location { store: folder.join("store"), state: folder.join("state") };
        let mut store = Self { shell: Shell { program, location }, database: None };
        let mut init = "init --name gateway".to_owned();
        if let Some(url) = database {
            let name = format!("hindlog_sizes_{}", fastrand::u64(..));
            psql(&url.to_string(), &format!("CREATE DATABASE {name}"))?;
            init += &format!(" --database {}", with_database(url, &name));
            store.database = Some((name, url));
        }
        store.shell.run(&init)?;
        Ok(store)
    }

    pub fn bytes(&self) -> Result<u64> {
        match &self.database {
            Some((name, url)) => {
                Ok(psql(&with_database(url, name), "SELECT pg_total_relation_size('hindlog_rows')")?.parse()?)
            }
            None => folder_bytes(&self.shell.location.store),
        }
    }

    /// The bytes that `work` adds for each of `count` records.
    fn growth(&self, count: u64, work: impl FnOnce(&Shell<'_>) -> Result<()>) -> Result<u64> {
        let before = self.bytes()?;
        work(&self.shell)?;
        Ok((self.bytes()? - before) / count)
    }

    fn growth_by_calls(&self, count: u64, extra: Extra) -> Result<u64> {
        traffic::write(&self.shell.file("calls.jsonl"), count, extra, 1)?;
        self.growth(count, |shell| shell.run("record calls.jsonl"))
    }
}

impl Drop for Weighed<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.shell.file(""));
        if let Some((name, url)) = &self.database {
            let _ = psql(&url.to_string(), &format!("DROP DATABASE {name}"));
        }
    }
}

pub fn run(work: &Workload, program: &Path, database: Option<&DatabaseUrl>) -> Result<()> {
    let mut ledger = Ledger::open(&work.folder("peer-sizes")?)?.0;
    (0..PEER_RECORDS).try_for_each(|_| hindlog_benches::append(&mut ledger, &work.peer_key).map(drop))?;
    let lines = fs::metadata(work.folder("peer-sizes")?.join("capsules.jsonl"))?.len() / PEER_RECORDS;
    let whole = folder_bytes(&work.folder("peer-sizes")?)? / PEER_RECORDS;

    let sqlite = measure(work, program, None)?;
    let postgres = database.map(|url| measure(work, program, Some(url))).transpose()?;
    println!("\n| Bytes on disk | SQLite | Target | PostgreSQL |\n|---|---|---|---|");
    println!(
        "| A record of `capsule-emit`, with no index: its line alone; with its statement | {lines}; {whole} | | |"
    );
    for (row, (name, bytes, target)) in sqlite.into_iter().enumerate() {
        let target = target.map(|target| format!("{target}{}", if bytes <= target { "" } else { " **missed**" }));
        let postgres = postgres.as_ref().map(|rows| rows[row].1.to_string());
        println!("| {name} | {bytes} | {} | {} |", target.unwrap_or_default(), postgres.unwrap_or_default());
    }
    Ok(())
}

/// Returns each row's name, its bytes and its target.
fn measure(
    work: &Workload,
    program: &Path,
    database: Option<&DatabaseUrl>,
) -> Result<Vec<(&'static str, u64, Option<u64>)>> {
    let count = work.medium;
    let store = Weighed::new(work, program, "sizes-pruned", database)?;
    let empty = store.bytes()?;
    let action = store.growth_by_calls(count, Extra::Nothing)?;
    let labelled = store.growth_by_calls(count, Extra::Labels)?;
    let everything = store.growth_by_calls(count, Extra::Everything)?;
    let text = store.growth_by_calls(count / 5, Extra::KeptText)? - action;
    let noise = store.growth_by_calls(count / 5, Extra::KeptNoise)? - action;
    store.shell.run("prune --before 2999-01-01")?;
    let pruned = (store.bytes()? - empty) / (3 * count + 2 * (count / 5));

    let store = Weighed::new(work, program, "sizes", database)?;
    traces::write(&store.shell.file("trace.jsonl"), Shape::Realistic, count, 10)?;
    let event = store.growth(count, |shell| shell.run("import trace.jsonl"))?;
    store.growth_by_calls(count, Extra::Nothing)?;
    let verdict = store.growth(count / 10, |shell| judge(shell, count / 10))?;
    let checkpointed = store.growth(CHECKPOINTS, |shell| {
        let node = Node::open(&shell.location)?;
        actions(0..CHECKPOINTS)?
            .into_iter()
            .try_for_each(|action| Ok(node.record(action).and_then(|_| node.checkpoint()).map(drop)?))
    })?;
    let payload_target = Some(PAYLOAD_BYTES as u64 + 400);
    Ok(vec![
        ("An action with a peer, a model and a status", action, Some(900)),
        ("The same with two labels", labelled, Some(900)),
        ("The same with a retry key, an agent and a session too", everything, None),
        ("A HALO event", event, Some(900)),
        ("A kept payload of 2 kB adds: words", text, payload_target),
        ("The same: random letters and digits", noise, payload_target),
        ("Our own verdict, with its ask", verdict, Some(3000)),
        ("A record with a checkpoint of its own", checkpointed, Some(6000)),
        ("A pruned record", pruned, Some(100)),
    ])
}

/// The lengths of all the files in a folder, whatever the file system's blocks add.
fn folder_bytes(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for file in fs::read_dir(folder)? {
        let file = file?;
        bytes += if file.file_type()?.is_dir() { folder_bytes(&file.path())? } else { file.metadata()?.len() };
    }
    Ok(bytes)
}

fn with_database(url: &DatabaseUrl, name: &str) -> String {
    let url = url.to_string();
    format!("{url}{}dbname={name}", if url.contains('?') { '&' } else { '?' })
}

fn psql(url: &str, statement: &str) -> Result<String> {
    let output = Command::new("psql").args(["-XAtq", "-d", url, "-c", statement]).output()?;
    ensure!(output.status.success(), "psql: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
