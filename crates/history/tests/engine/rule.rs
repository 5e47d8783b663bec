use super::*;

#[test]
fn one_key_under_two_names_is_one_referee() {
    let mut node = Node::new("me");
    node.trust("alias", "r1", true);
    node.judged("r1", "a", "contradicted");
    let ask = node.ask("alias", &[about("a", "another")]);
    let verdict = node.signed_by("r1", &ask, "contradicted").verdict;
    let second = node.take(&verdict);

    let assessment = node.assess(&rule(2), "a");
    assert!(!assessment.fires);
    assert_eq!(assessment.set_aside[&SetAside::OverCap], [second]);
    assert!(node.assess(&Rule { per_referee: 2.try_into().ok(), ..rule(2) }, "a").fires);
}

#[test]
fn only_contradictions_of_a_peer_that_is_not_exempt_fire_it() {
    let mut node = Node::new("me");
    for ruling in ["inconclusive", "not_comparable", "corroborated"] {
        node.judged("r1", "a", ruling);
    }
    assert!(!node.assess(&rule(1), "a").fires);
    node.judged("r1", "a", "contradicted");
    assert!(node.assess(&rule(1), "a").fires);
    assert!(!node.assess(&Rule { never_block: ["a".into()].into(), ..rule(1) }, "a").fires);
}

#[test]
fn the_explanation_gives_each_reason() {
    let mut node = Node::new("me");
    for days in [0, 45, -5, 0] {
        node.wait(days * DAY);
        node.judged("r1", "a", "contradicted");
    }
    assert_eq!(
        node.assess(&rule(2), "a").to_string(),
        "does not fire: 1 contradiction counts, and it takes 2; 1 timed in the future; \
         1 older than the window of 30 days; 1 over the cap of 1 per referee; the clock stepped back between two of them"
    );
}

#[test]
fn a_rule_that_could_never_fire_is_refused_with_the_remedy() {
    let [r1, r2] = ["r1", "r2"].map(|name| key(name).public());
    assert_eq!(
        rule(3).check_within_reach([r1, r1]),
        Err(RuleError::OutOfReach { after: 3, cap: 2, referees: 1, needed: 3 })
    );
    assert_eq!(rule(3).check_within_reach([r1, r2]), Ok(()));
    assert_eq!(rule(1).check_within_reach([r1]), Ok(()));
    assert_eq!(rule(1).check_within_reach([]), Err(RuleError::NoReferee));
}

#[test]
fn a_change_of_rule_reads_back_from_its_record() {
    let mut node = Node::new("me");
    let per_referee = 2.try_into().ok();
    let block_for = days(7);
    let short = Minutes::from_seconds(5400).unwrap();
    let windowed = Rule { of_last: 9.try_into().ok(), window: short, block_for: Some(short), ..rule(3) };
    for rule in [
        None,
        Some(rule(3)),
        Some(windowed.for_referees(1)),
        Some(Rule { per_referee, block_for, never_block: ["é b".into()].into(), ..rule(2) }),
    ] {
        assert_eq!(node.seal(Rule::draft(rule.as_ref(), &node.occasion()), NO_VERDICT).1, Fact::Rule(rule));
    }
}
