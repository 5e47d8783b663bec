//! Write rates over many logs at once, each with one caller.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hindlog::{DatabaseUrl, Init, Location, Node};

use crate::workload::{Workload, actions};

const SPELL: Duration = Duration::from_secs(3);

pub fn run(work: &Workload, database: Option<&DatabaseUrl>) -> Result<()> {
    println!("\n| Backend | Logs | Records a second, 1 a commit | 100 a commit |\n|---|---|---|---|");
    for database in [None].into_iter().chain(database.map(Some)) {
        let backend = if database.is_some() { "PostgreSQL" } else { "SQLite" };
        for logs in [1, 8, 64] {
            let start = |log| {
                let folder = work.folder(&format!("{backend}-{logs}-{log}"))?;
                let location = Location { store: folder.join("store"), state: folder.join("state") };
                Ok(Node::init(&location, Init { database: database.cloned(), ..Init::default() })?)
            };
            let nodes: Vec<Node> = (0..logs).map(start).collect::<Result<_>>()?;
            println!("| {backend} | {logs} | {:.0} | {:.0} |", rate(&nodes, 1)?, rate(&nodes, 100)?);
        }
    }
    Ok(())
}

fn rate(nodes: &[Node], per_commit: u64) -> Result<f64> {
    let started = Instant::now();
    let write = |node: &Node| {
        let mut written = 0;
        while started.elapsed() < SPELL {
            written += node.record_all(actions(0..per_commit)?)?.len();
        }
        Ok(written)
    };
    let written: usize = std::thread::scope(|scope| {
        let callers: Vec<_> = nodes.iter().map(|node| scope.spawn(move || write(node))).collect();
        callers.into_iter().map(|caller| caller.join().map_err(|_| anyhow!("a caller panicked"))?).sum::<Result<_>>()
    })?;
    Ok(written as f64 / started.elapsed().as_secs_f64())
}
