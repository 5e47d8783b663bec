//! `Rule::fires` reads a bounded part of the index, and must still agree with `Rule::assess`.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use hindlog_history::memory::BlockList;

use super::*;

const REFEREES: [&str; 3] = ["r1", "r2", "r3"];
const PEERS: [&str; 2] = ["a", "b"];

fn random_rule(random: &mut fastrand::Rng) -> Rule {
    let mut rule = rule(random.u32(1..6));
    rule.window = days(random.u32(1..5)).unwrap();
    rule.of_last = NonZeroU32::new(random.u32(0..12)).filter(|_| random.bool());
    rule.per_referee = NonZeroU32::new(random.u32(0..7));
    if random.u8(..10) == 0 {
        rule.never_block.insert("a".into());
    }
    rule
}

/// Adds a verdict, removes a referee, moves the clock in either direction, or runs a rule that may spend verdicts.
fn random_step(node: &mut Node, host: &mut BlockList, random: &mut fastrand::Rng) {
    let referee = random.choice(REFEREES).unwrap();
    match random.u8(..16) {
        0 => node.trust(referee, referee, false),
        1 => {
            let mut actor = Actor::new(&mut node.memory, host, node.now);
            actor.run_rule(&random_rule(random), PEERS, &mut RefusalWait::default()).unwrap();
        }
        2..6 => node.wait(random.i64(-3..=3) * DAY),
        _ => {
            node.trust(referee, referee, true);
            let ruling = if random.u8(..8) == 0 { "corroborated" } else { "contradicted" };
            node.judged(referee, random.choice(PEERS).unwrap(), ruling);
        }
    }
}

#[test]
fn fires_agrees_with_assess_on_random_logs() {
    let mut answers_seen = BTreeSet::new();
    let mut reasons_seen = BTreeSet::new();
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut node = Node::new("me");
        let mut host = BlockList::default();
        // On a whole minute, verdicts fall exactly on the ends of a window.
        node.now = node.now.floor_minute();
        for step in 0..50 {
            random_step(&mut node, &mut host, &mut random);
            for peer in PEERS.repeat(4) {
                let rule = random_rule(&mut random);
                let assessment = node.assess(&rule, peer);
                let fires = rule.fires(&node.memory, peer, node.now).unwrap();
                assert_eq!(fires, assessment.fires, "seed {seed}, step {step}: {assessment}");
                answers_seen.insert((fires, assessment.spent_through > 0));
                reasons_seen.extend(assessment.set_aside.into_keys());
            }
        }
    }
    assert_eq!(answers_seen.len(), 4);
    let reasons = [SetAside::RefereeNotTrusted, SetAside::InTheFuture, SetAside::BeforeWindow, SetAside::OverCap];
    assert_eq!(reasons_seen, reasons.into());
}

#[test]
fn the_lookup_gives_each_referees_earliest_entries_from_a_time() {
    let mut node = Node::new("me");
    let since = node.now.floor_minute();
    let mut verdicts = Vec::new();
    for (referee, days) in [("r1", -1), ("r1", 3), ("r1", -1), ("r1", -1), ("r2", 5)] {
        node.wait(days * DAY);
        verdicts.push(node.judged(referee, "a", "contradicted"));
    }
    let entries = node.memory.earliest_contradictions("a", 0, since, 2).unwrap();
    let found: BTreeSet<_> = entries.iter().map(|entry| entry.verdict_id).collect();
    assert_eq!(found, verdicts[2..].iter().copied().collect());
}
