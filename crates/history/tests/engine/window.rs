//! One sequence of verdicts must give the same blocks one at a time, in batches, in a replay, and by a naive count.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;

use hindlog_history::memory::BlockList;

use super::*;

const PEERS: [&str; 3] = ["a", "b", "c"];
const MINUTE: i64 = 60;

/// A verdict of a script. `work` is the number of the round in which the judged record was made.
#[derive(Clone, Copy)]
struct Line {
    peer: &'static str,
    referee: &'static str,
    ruling: &'static str,
    work: usize,
}

/// Time passes, the operator may undo a block, work is recorded, and then verdicts arrive.
struct Round {
    wait: i64,
    undo: Option<&'static str>,
    lines: Vec<Line>,
}

/// A block: the peer, and the numbers of the cited verdicts in the script.
type Cited = (String, Vec<usize>);

fn script(random: &mut fastrand::Rng) -> (Rule, Vec<Pool>, Vec<Round>) {
    let after = random.u32(1..4);
    let rule = Rule {
        of_last: NonZeroU32::new(after + random.u32(0..4)).filter(|_| random.u8(..4) > 0),
        window: Minutes::from_seconds(random.i64(10..60) * MINUTE).unwrap(),
        per_referee: NonZeroU32::new(random.u32(0..4)),
        block_for: Minutes::from_seconds(random.i64(0..20) * MINUTE).ok(),
        ..rule(after)
    };
    let pool = Pool { name: "p".into(), peers: PEERS[..random.usize(2..=3)].iter().map(|&peer| peer.into()).collect() };
    let pools = Vec::from_iter(random.bool().then_some(pool));
    let mut rounds = Vec::new();
    for round in 0..8_usize {
        let line = |random: &mut fastrand::Rng| Line {
            peer: random.choice(PEERS).unwrap(),
            referee: random.choice(["r1", "r2"]).unwrap(),
            ruling: random.choice(["corroborated", "contradicted"]).unwrap(),
            work: round.saturating_sub(random.choice([0, 0, 0, 1, 2]).unwrap()),
        };
        let lines = (0..random.usize(1..16)).map(|_| line(random)).collect();
        rounds.push(Round {
            wait: random.i64(1..15) * MINUTE,
            undo: random.choice(PEERS).filter(|_| random.bool()),
            lines,
        });
    }
    (rule, pools, rounds)
}

/// Runs the script live, and replays it alongside. Returns the blocks of each.
fn run(rule: &Rule, pools: &[Pool], rounds: &[Round], batched: bool) -> (Vec<Cited>, Vec<Cited>) {
    let mut node = Node::new("me");
    let mut host = BlockList::default();
    let mut replay = Replay::new(rule, pools);
    pools.iter().for_each(|pool| node.memory.set_pool(pool.clone()));
    let lines: Vec<Line> = rounds.iter().flat_map(|round| round.lines.clone()).collect();
    let mut work = HashMap::new();
    let mut numbers = HashMap::new();
    let mut live = Vec::new();
    for (round_number, round) in rounds.iter().enumerate() {
        node.wait(round.wait);
        if let Some(peer) = round.undo
            && let [Step::Unblocked { position, .. }] =
                node.act(&mut host, |actor| actor.unblock(peer, None).unwrap())[..]
        {
            replay.choice(peer, position, node.now, &node.memory.choices().last().unwrap().sealed());
        }
        for number in (0..lines.len()).filter(|number| lines[*number].work == round_number) {
            node.memory.note_work(Digest::of(number.to_string()), node.now);
            work.insert(number, Work { position: node.memory.log_size(), time: Some(node.now) });
        }
        for batch in round.lines.chunks(if batched { usize::MAX } else { 1 }) {
            let mut triggers = Triggers::new();
            for line in batch {
                let number = numbers.len();
                let ask = node.ask(line.referee, &[about(line.peer, &number.to_string())]);
                let verdict = node.signed_by(line.referee, &ask, line.ruling).verdict;
                numbers.insert(node.take(&verdict), number);
                let entry = node.memory.entries(line.peer).last().unwrap().unwrap();
                triggers.entry(line.peer.into()).or_insert(Some(entry.position));
                replay.verdict(line.peer, &Decided { sealed: Some(node.now), work: work[&number], ..(&entry).into() });
            }
            let was_blocked = PEERS.map(|peer| node.memory.is_blocked(peer, node.now).unwrap());
            let mut actor = Actor::new(&mut node.memory, &mut host, node.now);
            actor.run_rule_after(rule, &triggers, &mut RefusalWait::default()).unwrap();
            for Outcome { peer, step } in actor.finish() {
                let is_new = !was_blocked[PEERS.iter().position(|name| *name == peer).unwrap()];
                if let (Step::Blocked { verdict_capsule_ids, .. }, true) = (step, is_new) {
                    live.push((peer, verdict_capsule_ids));
                }
            }
        }
        for peer in PEERS {
            assert_eq!(node.memory.is_blocked(peer, node.now), Ok(replay.is_blocked(peer, node.now)));
        }
    }
    let replayed = replay.finish().blocks.into_iter().map(|block| (block.peer, block.verdict_capsule_ids)).collect();
    let numbered = |blocks: Vec<(String, Vec<Digest>)>| {
        let number = |(peer, ids): (String, Vec<Digest>)| (peer, ids.iter().map(|id| numbers[id]).collect());
        let mut blocks: Vec<Cited> = blocks.into_iter().map(number).collect();
        blocks.sort();
        blocks
    };
    (numbered(live), numbered(replayed))
}

/// What the manual says, with none of the engine's code: every verdict is counted again from the start.
#[derive(Default)]
struct NaivePeer {
    /// Each verdict that may still feed the rule, with its number and time.
    unspent: Vec<(usize, i64, Line)>,
    blocked_until: i64,
    /// The first round whose work is fresh.
    fresh_from: usize,
}

fn count_naively(rule: &Rule, pools: &[Pool], rounds: &[Round]) -> Vec<Cited> {
    let mut peers = BTreeMap::from(PEERS.map(|peer| (peer, NaivePeer::default())));
    let mut blocks = Vec::new();
    let mut now = 30;
    let mut number = 0;
    for (round_number, round) in rounds.iter().enumerate() {
        now += round.wait;
        for (name, peer) in &mut peers {
            if peer.blocked_until > 0 && (peer.blocked_until <= now || round.undo == Some(name)) {
                *peer = NaivePeer { fresh_from: round_number, ..NaivePeer::default() };
            }
        }
        for line in &round.lines {
            let others_blocked =
                |pool: &Pool| pool.peers.iter().all(|p| p == line.peer || peers[&**p].blocked_until > 0);
            let is_needed = pools.iter().any(|pool| pool.peers.contains(line.peer) && others_blocked(pool));
            let peer = peers.get_mut(line.peer).unwrap();
            if line.work >= peer.fresh_from {
                peer.unspent.push((number, now, *line));
            }
            number += 1;
            let last = rule.of_last.map_or(usize::MAX, |last| last.get() as usize);
            let mut counted: Vec<(usize, &str)> = Vec::new();
            for (number, time, line) in &peer.unspent[peer.unspent.len().saturating_sub(last)..] {
                let from_referee = counted.iter().filter(|(_, referee)| *referee == line.referee).count();
                let is_recent = now - time <= rule.window.get() as i64 * MINUTE;
                if line.ruling == "contradicted" && is_recent && from_referee < rule.cap() as usize {
                    counted.push((*number, line.referee));
                }
            }
            let Some(surplus) = counted.len().checked_sub(rule.after.get() as usize) else { continue };
            if is_needed && peer.blocked_until == 0 {
                continue;
            }
            if peer.blocked_until == 0 {
                let cited = counted.iter().skip(rule.of_last.map_or(0, |_| surplus));
                blocks.push((line.peer.into(), cited.map(|(number, _)| *number).collect()));
            }
            if !is_needed {
                peer.blocked_until = rule.block_for.map_or(i64::MAX, |length| now + 30 + length.get() as i64 * MINUTE);
            }
            peer.unspent.clear();
        }
    }
    blocks.sort();
    blocks
}

#[test]
fn batches_single_verdicts_a_replay_and_a_naive_count_give_the_same_blocks() {
    let mut blocks = 0;
    for seed in 0..40 {
        let (rule, pools, rounds) = script(&mut fastrand::Rng::with_seed(seed));
        let expected = count_naively(&rule, &pools, &rounds);
        for batched in [false, true] {
            let (live, replayed) = run(&rule, &pools, &rounds, batched);
            assert_eq!(live, expected, "seed {seed}, batched {batched}: {rule:?}");
            assert_eq!(replayed, expected, "seed {seed}, batched {batched}: {rule:?}");
        }
        blocks += expected.len();
    }
    assert!(blocks > 100, "{blocks}");
}

#[test]
fn only_decided_verdicts_of_trusted_referees_take_a_place_in_the_window() {
    let mut node = Node::new("me");
    let rule = Rule { of_last: 3.try_into().ok(), per_referee: 2.try_into().ok(), ..rule(2) };
    node.judged("r1", "a", "contradicted");
    for (referee, ruling) in [("r1", "inconclusive"), ("r1", "not_comparable"), ("r2", "corroborated")].repeat(2) {
        node.judged(referee, "a", ruling);
    }
    node.judged("r1", "a", "contradicted");
    assert_eq!(node.assess(&rule, "a").counted.len(), 1);
    node.trust("r2", "r2", false);
    assert!(node.assess(&rule, "a").fires);
}

#[test]
fn an_intent_from_before_windows_in_minutes_still_reads() {
    let firing: Firing = serde_json::from_str(r#"{"after":2,"window_days":7,"verdicts":[],"through":5}"#).unwrap();
    assert_eq!((Some(firing.window), firing.of_last), (days(7), None));
    let rule = Rule { window: Minutes::from_seconds(5400).unwrap(), block_for: days(2), ..rule(2) };
    assert_eq!(serde_json::from_str::<Rule>(&serde_json::to_string(&rule).unwrap()).unwrap(), rule);
}
