//! A timed block ends when it should, whatever the host, the clock and crashes do.

use std::collections::BTreeMap;

use hindlog_history::memory::BlockList;
use hindlog_history::wire::json::Value;

use super::acting::{BLOCKED, Frail, UNBLOCKED};
use super::*;

#[derive(Default)]
struct Router {
    blocks: BlockList,
    ignores_ends: bool,
    refuses_blocks: bool,
}

impl Host for Router {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.blocks.list(now)
    }
    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        if self.refuses_blocks {
            return Err(HostError::Refused("no".into()));
        }
        self.blocks.block(peer, if self.ignores_ends { Block { until: None } } else { block }, reason, now)
    }
    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        self.blocks.unblock(peer, now)
    }
}

fn settle<J: Journal>(actor: &mut Actor<'_, J, Router>) -> Result<(), J::Error> {
    actor.catch_up()?.unwrap();
    actor.lift_lapsed()
}

/// Returns a node whose one-day block of `a` was lifted while its clock was a year ahead.
fn lifted_early(host: &mut Router) -> Node {
    let mut node = Node::new("me");
    node.act(host, |actor| actor.block("a", days(1), None).unwrap());
    node.wait(365 * DAY);
    assert_eq!(node.act(host, |actor| settle(actor).unwrap()), [Step::Lapsed]);
    node.wait(-365 * DAY);
    node
}

#[test]
fn a_crash_at_any_step_of_a_clock_jump_neither_loses_a_block_nor_makes_it_permanent() {
    for ignores_ends in [false, true] {
        // Blocking, lifting and restoring make two commits each.
        for moments_left in 0..=12 {
            let mut host = Router { ignores_ends, ..Router::default() };
            let mut node = Node::new("me");
            let today = node.now;
            let next_year = today.saturating_add_seconds(365 * DAY);
            let mut journal = Frail { memory: &mut node.memory, moments_left };
            let story = Actor::new(&mut journal, &mut host, today)
                .block("a", days(1), None)
                .and_then(|()| settle(&mut Actor::new(&mut journal, &mut host, next_year)))
                .and_then(|()| settle(&mut Actor::new(&mut journal, &mut host, today)));
            assert_eq!(story.is_ok(), moments_left == 12);

            let reached_host = moments_left >= 2;
            node.act(&mut host, |actor| settle(actor).unwrap());
            assert_eq!(host.blocks.0.contains_key("a"), reached_host, "{ignores_ends} {moments_left}");
            node.wait(DAY);
            node.act(&mut host, |actor| settle(actor).unwrap());
            assert!(host.blocks.0.is_empty(), "{ignores_ends} {moments_left}");
            assert_eq!(node.acts(), [BLOCKED][..usize::from(reached_host)], "{ignores_ends} {moments_left}");
        }
    }
}

#[test]
fn a_host_that_refuses_to_take_a_block_back_is_asked_again_and_no_undo_is_sealed() {
    let mut host = Router::default();
    let mut node = lifted_early(&mut host);
    host.refuses_blocks = true;
    assert!(matches!(node.act(&mut host, |actor| settle(actor).unwrap())[..], [Step::Refused { .. }]));
    host.refuses_blocks = false;
    assert!(matches!(node.act(&mut host, |actor| settle(actor).unwrap())[..], [Step::Restored { .. }]));
    assert_eq!(node.acts(), [BLOCKED]);

    // Once the block is back, its removal is someone's undo again.
    host.blocks.0.clear();
    let steps = node.act(&mut host, |actor| settle(actor).unwrap());
    assert!(matches!(steps[..], [Step::Observed { change: Change::Unblock, .. }]));
}

#[test]
fn a_block_that_was_lifted_early_can_be_undone_whether_or_not_the_host_takes_it_back() {
    for refuses_blocks in [false, true] {
        let mut host = Router::default();
        let mut node = lifted_early(&mut host);
        host.refuses_blocks = refuses_blocks;
        node.act(&mut host, |actor| actor.unblock("a", None).unwrap());
        host.refuses_blocks = false;
        assert_eq!(node.act(&mut host, |actor| settle(actor).unwrap()), []);
        assert_eq!(node.acts(), [BLOCKED, UNBLOCKED]);
        assert!(host.blocks.0.is_empty());
    }
}

#[test]
fn someone_elses_later_block_is_not_lifted_at_the_end_of_ours() {
    let mut host = Router { ignores_ends: true, ..Router::default() };
    let mut node = lifted_early(&mut host);
    node.wait(2 * DAY);
    host.blocks.0.insert("a".into(), Block { until: None });
    let steps = node.act(&mut host, |actor| settle(actor).unwrap());
    assert!(matches!(steps[..], [Step::Observed { change: Change::Block, .. }]));
    assert!(host.blocks.0.contains_key("a"));
}
