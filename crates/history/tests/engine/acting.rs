use std::collections::BTreeMap;

use hindlog_history::memory::BlockList;
use hindlog_history::wire::json::Value;

use super::*;

/// Returns a node on which a rule with a threshold of 2 fires for the peer `a`.
fn due() -> Node {
    let mut node = Node::new("me");
    node.judged("r1", "a", "contradicted");
    node.judged("r2", "a", "contradicted");
    node
}

impl Node {
    pub fn act<H: Host>(&mut self, host: &mut H, acts: impl FnOnce(&mut Actor<'_, Memory, H>)) -> Vec<Step> {
        let mut actor = Actor::new(&mut self.memory, host, self.now);
        acts(&mut actor);
        actor.finish().into_iter().map(|outcome| outcome.step).collect()
    }

    fn run(&mut self, host: &mut impl Host, rule: &Rule) -> Vec<Step> {
        self.act(host, |actor| {
            actor.catch_up().unwrap().unwrap();
            actor.run_rule(rule, ["a"], &mut RefusalWait::default()).unwrap();
        })
    }

    pub fn acts(&self) -> Vec<(ChoiceKind, Option<Change>)> {
        self.memory.choices().iter().map(Choice::sealed).map(|choice| (choice.kind, choice.change)).collect()
    }
}

pub const BLOCKED: (ChoiceKind, Option<Change>) = (ChoiceKind::Made, Some(Change::Block));
pub const UNBLOCKED: (ChoiceKind, Option<Change>) = (ChoiceKind::Made, Some(Change::Unblock));

/// A journal that simulates a crash just before, or just after, one of its commits.
pub struct Frail<'a> {
    pub memory: &'a mut Memory,
    pub moments_left: u32,
}

impl Journal for Frail<'_> {
    type Error = ();

    fn due(&mut self, rule: &Rule, triggers: &Triggers, now: Timestamp) -> Result<Vec<Due>, ()> {
        self.memory.due(rule, triggers, now).map_err(drop)
    }
    fn standing(&mut self, peer: &str) -> Result<Standing, ()> {
        Journal::standing(self.memory, peer).map_err(drop)
    }
    fn intent(&mut self, peer: &str) -> Result<Option<Choice>, ()> {
        self.memory.intent(peer).map_err(drop)
    }
    fn made_block(&mut self, peer: &str) -> Result<bool, ()> {
        self.memory.made_block(peer).map_err(drop)
    }
    fn placement(&mut self, peer: &str) -> Result<Option<Placement>, ()> {
        self.memory.placement(peer).map_err(drop)
    }
    fn tracked_peers(&mut self) -> Result<Vec<String>, ()> {
        self.memory.tracked_peers().map_err(drop)
    }
    fn salt(&mut self) -> Result<Salt, ()> {
        self.memory.salt().map_err(drop)
    }
    fn commit(&mut self, writes: &[JournalWrite], now: Timestamp) -> Result<Vec<u64>, ()> {
        self.moments_left = self.moments_left.checked_sub(1).ok_or(())?;
        let positions = self.memory.commit(writes, now).unwrap();
        self.moments_left = self.moments_left.checked_sub(1).ok_or(())?;
        Ok(positions)
    }
}

/// A host that answers every change with an error, whether or not it made the change.
struct Failing<'a>(&'a mut BlockList, HostError, bool);

impl Host for Failing<'_> {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.0.list(now)
    }
    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        assert_eq!(
            reason.to_string(),
            r#"{"after":2,"contradictions":2,"rule":"stop_routing_after_contradictions","window_days":30}"#
        );
        if self.2 {
            self.0.block(peer, block, reason, now)?;
        }
        Err(self.1.clone())
    }
    fn unblock(&mut self, _: &str, _: Timestamp) -> Result<Applied, HostError> {
        Err(self.1.clone())
    }
}

#[test]
fn after_a_crash_at_any_step_the_log_and_the_host_agree() {
    // Each of the two acts makes two commits, and the host is called between them.
    for (moments, took_effect) in [0, 0, 1, 1, 1, 1, 2, 2].into_iter().enumerate() {
        let mut node = due();
        let mut host = BlockList::default();
        let mut journal = Frail { memory: &mut node.memory, moments_left: moments as u32 };
        let mut actor = Actor::new(&mut journal, &mut host, node.now);
        assert_eq!(
            actor.run_rule(&rule(2), ["a"], &mut RefusalWait::default()).and_then(|()| actor.unblock("a", None)),
            Err(())
        );

        node.act(&mut host, |actor| actor.catch_up().unwrap().unwrap());
        assert_eq!(node.acts(), [BLOCKED, UNBLOCKED][..took_effect], "{moments}");
        assert_eq!(host.0.contains_key("a"), took_effect == 1);
        assert_eq!(node.memory.intent("a"), Ok(None));

        node.run(&mut host, &rule(2));
        assert_eq!(node.acts(), [BLOCKED, UNBLOCKED][..took_effect.max(1)], "{moments}");
        assert_eq!(node.memory.choices()[0].opening().verdicts.len(), 2);
    }
}

#[test]
fn a_host_that_refuses_or_hangs_spends_nothing_and_seals_nothing() {
    let mut node = due();
    let mut host = BlockList::default();
    let steps = node.run(&mut Failing(&mut host, HostError::Refused("no".into()), false), &rule(2));
    assert!(matches!(steps[..], [Step::Refused { .. }]));
    let steps = node.run(&mut Failing(&mut host, HostError::Unclear("timed out".into()), false), &rule(2));
    assert!(matches!(steps[..], [Step::Unanswered { .. }]));
    assert!(node.acts().is_empty() && node.assess(&rule(2), "a").fires);
    assert!(matches!(node.run(&mut host, &rule(2))[..], [Step::Unconfirmed { .. }, Step::Blocked { .. }]));
}

#[test]
fn a_block_whose_answer_was_lost_is_sealed_once_by_the_next_run() {
    let mut node = due();
    let mut host = BlockList::default();
    node.run(&mut Failing(&mut host, HostError::Unclear("timed out".into()), true), &rule(2));
    assert!(node.acts().is_empty());
    let steps = node.act(&mut host, |actor| actor.run_rule(&rule(2), ["a"], &mut RefusalWait::default()).unwrap());
    assert!(matches!(steps[..], [Step::Recovered { change: Change::Block, .. }]));
    assert_eq!(node.acts(), [BLOCKED]);
}

#[test]
fn a_block_that_lapsed_before_the_next_run_is_still_sealed() {
    let mut node = due();
    let mut host = BlockList::default();
    let rule = Rule { block_for: days(1), ..rule(2) };
    node.run(&mut Failing(&mut host, HostError::Unclear("timed out".into()), true), &rule);
    node.wait(2 * DAY);
    assert!(matches!(node.run(&mut host, &rule)[..], [Step::Recovered { .. }]));
    assert_eq!(node.acts(), [BLOCKED]);
}

#[test]
fn an_undo_holds_until_new_verdicts_meet_the_rule() {
    let mut node = due();
    let mut host = BlockList::default();
    node.judged("r1", "a", "contradicted");
    node.judged("r2", "a", "contradicted");
    node.run(&mut host, &rule(2));
    node.act(&mut host, |actor| actor.unblock("a", None).unwrap());
    let first = node.judged("r1", "a", "contradicted");
    assert_eq!(node.run(&mut host, &rule(2)), []);
    let second = node.judged("r2", "a", "contradicted");
    node.run(&mut host, &rule(2));
    assert_eq!(node.acts(), [BLOCKED, UNBLOCKED, BLOCKED]);
    assert_eq!(node.memory.choices()[2].opening().verdicts, [first, second]);
}

#[test]
fn a_timed_block_lapses_with_no_record() {
    let mut node = due();
    let mut host = BlockList::default();
    let rule = Rule { block_for: days(7), ..rule(2) };
    node.run(&mut host, &rule);
    assert_eq!(host.0["a"].until, "2027-01-11T12:00:00Z".parse().ok());
    node.wait(7 * DAY);
    assert_eq!(node.run(&mut host, &rule), []);
    let lift = |actor: &mut Actor<'_, Memory, BlockList>| {
        actor.catch_up().unwrap().unwrap();
        actor.lift_lapsed().unwrap();
    };
    assert_eq!(node.act(&mut host, lift), [Step::Lapsed]);
    assert!(host.0.is_empty());
    assert!(!node.memory.standing("a").unwrap().is_blocked(node.now));
    assert_eq!(node.act(&mut host, |actor| actor.unblock("a", None).unwrap()), [Step::NotBlocked]);
}

#[test]
fn changes_by_others_are_sealed_once_and_never_shortened() {
    let mut node = due();
    let mut host = BlockList::default();
    let theirs = Block { until: None };
    host.0.insert("a".into(), theirs);
    assert!(matches!(node.run(&mut host, &rule(2))[..], [Step::Observed { .. }, Step::AlreadyBlocked { .. }]));
    let steps = node.act(&mut host, |actor| actor.block(" a ", days(1), None).unwrap());
    assert!(matches!(steps[..], [Step::AlreadyBlocked { position: None, .. }]));
    assert_eq!(host.0["a"], theirs);

    host.0.clear();
    node.run(&mut host, &rule(2));
    assert_eq!(node.run(&mut host, &rule(2)), []);
    let observed = |change| (ChoiceKind::Observed, Some(change));
    assert_eq!(node.acts(), [observed(Change::Block), (ChoiceKind::Spent, None), observed(Change::Unblock)]);
}
