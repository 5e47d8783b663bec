use super::*;

fn left_out(node: &Node) -> Vec<(Digest, Exclusion)> {
    node.counts().not_counted.iter().map(|verdict| (verdict.verdict_capsule_id, verdict.reason)).collect()
}

#[test]
fn a_verdict_on_a_pair_counts_for_both_peers_and_only_once() {
    let mut node = Node::new("me");
    let a = about("a", "1");
    let b = about("b", "2");
    let ask = node.ask("r1", &[a.clone(), b.clone()]);
    let verdict = node.signed_by("r1", &ask, "contradicted:b").verdict;
    let first = node.take(&verdict);
    assert_eq!(receive(&node.memory, &verdict, node.now), Ok(Received::Held(node.memory.log_size())));

    node.trust("alias", "r1", true);
    let swapped = node.ask("alias", &[b, a]);
    let again = node.signed_by("r1", &swapped, "contradicted:a").verdict;
    let second = node.take(&again);

    let counts = node.counts();
    assert_eq!(counts.peers["a"][Bucket::Corroborated].0, [first]);
    assert_eq!(counts.peers["a"][Bucket::Contradicted].0, []);
    assert_eq!(counts.by_model["b"]["m1"][Bucket::Contradicted].0, [first]);
    assert_eq!(left_out(&node), [(second, Exclusion::Repeated)]);
    assert_eq!(counts.not_counted[0].peers, ["a", "b"]);
}

#[test]
fn a_verdict_needs_an_earlier_ask_about_the_same_peers() {
    let mut node = Node::new("me");
    let mut other = Node::new("other");
    let theirs = other.ask("r1", &[about("a", "1")]);
    let unasked = node.take(&other.signed_by("r1", &theirs, "contradicted").verdict);
    let ours = node.ask("r1", &[about("b", "1")]);
    let misattributed = node.take(&other.signed_by("r1", &theirs, "contradicted").verdict);
    let counted = node.take(&other.signed_by("r1", &ours, "inconclusive").verdict);

    assert_eq!(left_out(&node), [(unasked, Exclusion::NotAsked), (misattributed, Exclusion::Misattributed)]);
    assert_eq!(node.counts().peers["a"], Buckets::default());
    assert_eq!(node.counts().peers["b"][Bucket::Inconclusive].0, [counted]);
}

#[test]
fn a_record_counts_only_with_the_signed_verdict_that_it_describes() {
    let mut node = Node::new("me");
    let ask = node.ask("r1", &[about("a", "1")]);
    let verdict = node.signed_by("r1", &ask, "corroborated").verdict;
    let Ok(Received::New(honest)) = receive(&node.memory, &verdict, node.now) else { panic!() };
    let mut other_ruling = honest.clone();
    other_ruling.facts.ruling = Ruling::parse("contradicted", ask.ask.subjects()).unwrap();
    let other_key = Citation { referee_key: Some(key("r2").public()), ..*honest.clone() };

    for (citation, verdict) in [(&*honest, None), (&*other_ruling, Some(&verdict)), (&other_key, Some(&verdict))] {
        let admission = admit(&node.memory, 99, citation, verdict).unwrap();
        assert_eq!((admission.takes, admission.entries[0].1.outcome), (None, Err(Exclusion::Unverified)));
    }
}

#[test]
fn judging_for_others_is_shown_apart_and_never_feeds_the_rule() {
    let mut node = Node::new("r1");
    let mut other = Node::new("other");
    let ours = node.ask("r1", &[about("a", "1")]);
    let theirs = other.ask("r1", &[about("a", "1")]);
    let issued = node.signed_by("r1", &theirs, "contradicted");
    let for_them = node.cite(issued);
    assert_eq!(node.counts().issued_for_others["a"][Bucket::Contradicted].0, [for_them]);
    assert_eq!(node.counts().peers["a"], Buckets::default());
    assert!(!node.assess(&rule(1), "a").fires);

    let issued = node.signed_by("r1", &ours, "contradicted");
    let for_us = node.cite(issued);
    assert_eq!(node.counts().issued["a"][Bucket::Contradicted].0, [for_us]);
    assert!(node.counts().received.is_empty());
    assert_eq!(node.assess(&rule(1), "a").counted, [for_us]);
}

#[test]
fn a_node_that_judges_for_itself_must_have_sealed_the_ask() {
    let mut node = Node::new("me");
    let elsewhere = Node::new("me").ask("me", &[about("a", "1")]);
    let issued = node.signed_by("me", &elsewhere, "contradicted");
    let id = node.cite(issued);
    assert_eq!(left_out(&node), [(id, Exclusion::NotAsked)]);
}

#[test]
fn removing_a_referee_stops_its_verdicts_counting() {
    let mut node = Node::new("me");
    let id = node.judged("r1", "a", "contradicted");
    node.trust("r1", "r1", false);
    assert_eq!(left_out(&node), [(id, Exclusion::RefereeNotTrusted)]);
    assert_eq!(node.assess(&rule(1), "a").set_aside[&SetAside::RefereeNotTrusted], [id]);
    node.trust("r1", "r1", true);
    assert_eq!(node.assess(&rule(1), "a").counted, [id]);
}

#[test]
fn a_delivery_is_refused_unless_an_outside_referee_on_file_signed_it() {
    let mut node = Node::new("me");
    let ask = node.ask("r1", &[about("a", "1")]);
    let verdict = node.signed_by("r1", &ask, "corroborated").verdict;
    let refusal = |node: &Node| match receive(&node.memory, &verdict, node.now).unwrap() {
        Received::Refused(refusal) => refusal,
        other => panic!("{other:?}"),
    };
    node.trust("a", "r1", true);
    assert_eq!((refusal(&node), ask.ask.referee_is_a_party(&node.memory)), (Refusal::RefereeIsAParty, Ok(true)));
    node.trust("r1", "r2", true);
    assert_eq!(refusal(&node), VerdictError::WrongKey("r1".into()).into());
    node.trust("r1", "r2", false);
    assert_eq!(refusal(&node), VerdictError::UnknownReferee("r1".into()).into());

    let with = |name: &str, value: Value| {
        let mut delivery = verdict.delivery();
        delivery.as_object_mut().unwrap().insert(name, value);
        Verdict::from_delivery(delivery)
    };
    assert_eq!(with("note", Value::Null), Err(Refusal::Shape));
    assert_eq!(with("adjudication_delivery", 2.into()), Err(Refusal::Shape));
    assert_eq!(with("verdict_capsule", "x".repeat(MAX_VERDICT_BYTES).into()), Err(Refusal::TooLong));
}

#[test]
fn counts_can_be_read_for_a_period() {
    let mut node = Node::new("me");
    let [_, (time, middle), _] = [(); 3].map(|()| {
        node.wait(DAY);
        (node.now, node.judged("r1", "a", "not_comparable"))
    });
    let counts = Counts::read(&node.memory, ["a"], Period { from: Some(time), to: Some(time) }, 9).unwrap();
    assert_eq!(counts.peers["a"][Bucket::NotComparable].0, [middle]);
    let shown = serde_json::json!(counts);
    assert_eq!((&shown["epistemic_type"], &shown["log_size"]), (&"derived_metric".into(), &9.into()));
}

#[test]
fn a_retracted_verdict_stops_counting_and_its_record_can_be_judged_again() {
    let mut node = Node::new("me");
    let ask = node.ask("me", &[about("a", "1")]);
    let issued = node.signed_by("me", &ask, "contradicted");
    let wrong = node.cite(issued);
    let retraction = Retraction { verdicts: vec![wrong], blocks: Vec::new() };
    assert_eq!(node.seal(retraction.draft(&node.occasion()), NO_VERDICT).1, Fact::Retraction(retraction));
    assert!(!node.assess(&rule(1), "a").fires);

    let issued = node.signed_by("me", &ask, "corroborated");
    let right = node.cite(issued);
    assert_eq!(left_out(&node), [(wrong, Exclusion::Retracted)]);
    assert_eq!(node.counts().peers["a"][Bucket::Corroborated].0, [right]);
}
