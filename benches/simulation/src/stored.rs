//! One run through a real node on SQLite, with every record signed and stored.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use hindlog::history::{Bucket, Rule, Ruling, Step, Subject};
use hindlog::{Action, Init, Location, Name, Node, ReadyJudgment};

use crate::replayed;
use crate::traffic::{PROVIDERS, Request, pool};

const SEED: u64 = 0;
const PER_BATCH: usize = 1000;
/// A provider that joins after the run, and the number of verdicts that it gets before the timing, to fill its window.
const NEWCOMER: (&str, usize) = ("newcomer", 100);
/// The number of verdicts that are timed for each provider.
const TIMED: usize = 300;

/// Checks that a node makes the same blocks as the engine alone, and prints what a verdict then costs.
pub fn compare_and_time(rule: &Rule) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let location = Location { store: folder.path().join("store"), state: folder.path().join("state") };
    let node = Node::init(&location, Init::default())?;
    let names: Vec<Name> = PROVIDERS.into_iter().map(str::parse).collect::<hindlog::Result<_>>()?;
    node.pools().set(&pool().name.parse()?, &names)?;
    node.set_rule(Some(rule))?;

    let requests = compare(&node, rule)?;
    let history = |provider| requests.iter().filter(|request| request.provider == provider).count();
    node.record_verdicts(&record(&node, &[(NEWCOMER.0, false); NEWCOMER.1])?)?;
    time(&node, [NEWCOMER, (PROVIDERS[1], history(1)), (PROVIDERS[0], history(0))])
}

/// Seals the requests of one run, with their verdicts in batches, and returns the requests.
fn compare(node: &Node, rule: &Rule) -> Result<Vec<Request>> {
    let mut requests = Vec::new();
    let expected = replayed::run_observed(rule, SEED, |request| requests.push(request)).blocks;
    let mut numbers = HashMap::new();
    let mut blocks = Vec::new();
    for batch in requests.chunks(PER_BATCH) {
        let answers = Vec::from_iter(batch.iter().map(|request| (PROVIDERS[request.provider], request.is_wrong)));
        for taken in node.record_verdicts(&record(node, &answers)?)? {
            numbers.insert(taken.verdict.verdict_capsule_id, numbers.len());
            blocks.extend(taken.outcomes.into_iter().filter_map(|acted| match acted.outcome.step {
                Step::Blocked { verdict_capsule_ids, .. } => Some((acted.outcome.peer, verdict_capsule_ids)),
                _ => None,
            }));
        }
    }
    let found: Vec<(&str, Vec<usize>)> =
        blocks.iter().map(|(peer, ids)| (peer.as_str(), ids.iter().map(|id| numbers[id]).collect())).collect();
    ensure!(found == expected, "the node blocked {found:?}, and the engine alone {expected:?}");

    let start = Instant::now();
    let tried = node.try_rule(rule)?.replayed.blocks.into_iter().map(|block| (block.peer, block.verdict_capsule_ids));
    ensure!(tried.eq(blocks.iter().cloned()), "`rule try` differs from the live rule");
    println!("The node, the engine alone and `rule try` ({:.0?}) made the same blocks: {found:?}\n", start.elapsed());
    Ok(requests)
}

/// Seals verdicts one at a time for providers with histories of different lengths. The providers take turns, so that
/// other work on the machine slows them all alike.
fn time(node: &Node, providers: [(&str, usize); 3]) -> Result<()> {
    let mut times = providers.map(|_| Vec::new());
    for round in 0..TIMED {
        let judgments = record(node, &providers.map(|(provider, _)| (provider, round % 100 == 0)))?;
        for turn in 0..providers.len() {
            let place = (round + turn) % providers.len();
            let start = Instant::now();
            node.record_verdicts(&judgments[place..=place])?;
            times[place].push(start.elapsed());
        }
    }
    println!("| Earlier verdicts on the provider | Median time to seal one more and run the rule |");
    println!("|---|---|");
    for ((_, history), mut times) in providers.into_iter().zip(times) {
        times.sort_unstable();
        println!("| {history} | {} µs |", times[TIMED / 2].as_micros());
    }
    Ok(())
}

/// Seals an action for each provider in `answers`, and returns its judgment: contradicted if the answer is wrong.
fn record(node: &Node, answers: &[(&str, bool)]) -> Result<Vec<ReadyJudgment>> {
    let action = |(peer, _): &(&str, bool)| Ok(Action { peer: Some(peer.parse()?), ..Action::new("chat".parse()?) });
    let actions: Vec<Action> = answers.iter().map(action).collect::<Result<_>>()?;
    let mut judgments = Vec::new();
    for (&(peer, is_wrong), recorded) in answers.iter().zip(node.record_all(actions)?) {
        let ruling = Ruling::new(if is_wrong { Bucket::Contradicted } else { Bucket::Corroborated }, peer);
        judgments.push(node.prepare_judgment(&[Subject { peer: peer.into(), record: recorded.id }], &ruling, None)?);
    }
    Ok(judgments)
}
