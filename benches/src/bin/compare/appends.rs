//! Durable appends, and opening a store. Each append seals, signs and syncs.

use std::fs;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use capsule_emit::ledger::Ledger;
use hindlog::Node;
use hindlog_benches::{append, id_of, statement};

use crate::capsules::peer_lines;
use crate::race::Job;
use crate::workload::{BATCH, Workload, actions, brief};

const APPENDS: u64 = 320;
const CALLERS: u64 = 16;

pub fn run(work: &Workload) -> Result<()> {
    let ledger = Mutex::new(Ledger::open(&work.folder("peer-appends")?)?.0);
    let (_, node) = work.new_store("appends")?;
    let locked = || ledger.lock().map_err(|_| anyhow!("a caller panicked"));
    let peer = |count: u64| (0..count).try_for_each(|_| append(&mut *locked()?, &work.peer_key).map(drop));
    let ours =
        |count: u64| actions(0..count)?.into_iter().try_for_each(|action| anyhow::Ok(node.record(action).map(drop)?));

    Job::new("One durable append", 3.0, APPENDS).on_the_wall().race(|| peer(APPENDS), || ours(APPENDS))?;
    Job::new(format!("The same, from {CALLERS} callers"), 8.0, APPENDS)
        .on_the_wall()
        .race(|| together(|| peer(APPENDS / CALLERS)), || together(|| ours(APPENDS / CALLERS)))?;
    let report = node.verify(&Default::default())?;
    ensure!(
        report.complete() && report.facts.ledger.map(|ledger| ledger.records) == Some(locked()?.entries()),
        "the two stores hold different counts"
    );

    opening(work)?;

    // A round is long enough to hold a checkpoint. The peer has no bulk call, and does not slow as it grows.
    let (large, count) = (Node::open(work.large_store()?)?, 8 * BATCH);
    let batch = |first| Ok(large.record_all(actions(first..first + BATCH)?)?.len());
    Job::new(format!("Durable append in bulk, into {} records", brief(work.large)), 20.0, count)
        .on_the_wall()
        .rounds(3)
        .race(|| peer(count).map(|()| count as usize), || (0..count).step_by(BATCH as usize).map(batch).sum())
}

fn together(caller: impl Fn() -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(&caller)).collect();
        callers.into_iter().try_for_each(|caller| caller.join().map_err(|_| anyhow!("a caller panicked"))?)
    })
}

fn opening(work: &Workload) -> Result<()> {
    // The peer's files, written without its two syncs a record.
    let (folder, lines) = (work.folder("peer-ledger")?, peer_lines(work, work.medium)?);
    let statements = work.folder("peer-ledger/signed-statements")?;
    for line in &lines {
        let capsule = serde_json::from_slice(line)?;
        fs::write(statements.join(format!("{}.cose", id_of(&capsule))), statement(&capsule, line, &work.peer_key))?;
    }
    fs::write(folder.join("capsules.jsonl"), [lines.join(&b'\n'), vec![b'\n']].concat())?;

    let (medium, large) = (work.medium_store()?, work.large_store()?);
    let name =
        format!("Open a store of {} records (the peer checks each signature; we check none)", brief(work.medium));
    Job::new(name, 1000.0, 1).on_the_wall().rounds(3).race(
        || Ok(Ledger::open(&folder)?.0.chain_head().is_some()),
        || Ok(!Node::open(medium)?.list(&Default::default(), 1)?.is_empty()),
    )?;
    let open = |location| Ok(Node::open(location).map(drop)?);
    Job::new("Open a store", 0.0, 1).on_the_wall().rounds(51).stays_flat(work, || open(medium), || open(large))
}
