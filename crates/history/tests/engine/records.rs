use hindlog_history::capsule::disclosure::{self, Field};
use hindlog_history::capsule::{ActionType, Builder, compute_attestation};
use hindlog_history::wire::json::{self, Value};
use hindlog_history::wire::object;

use super::*;

fn published_example() -> Choice {
    let verdicts = ["1", "2"].map(|digit| digit.repeat(64).parse().unwrap()).into();
    let firing = Firing { after: rule(2).after, of_last: None, window: rule(2).window, verdicts, through: Some(7) };
    let act = Act::Block { until: None, firing: Some(firing) };
    Choice { peer: "a70d3967bea3b22f".repeat(4), salt: Salt::new([7; 32]), act, reason: None }
}

fn replaced(value: &Value, old: &str, new: &str) -> Value {
    let text = value.to_string();
    assert!(text.contains(old));
    json::parse(text.replace(old, new).as_bytes()).unwrap()
}

#[test]
fn a_rule_block_has_the_published_commitments_and_names_nobody() {
    let mut node = Node::new("me");
    let choice = published_example();
    let draft = choice.draft(&node.occasion());
    assert!(draft.about.links.is_empty() && draft.about.statement.is_null());
    let (record, _) = node.seal(draft, NO_VERDICT);

    let block = &compute_attestation(record.value())["local_routing_choice"];
    let cited = block["rule"]["verdict_commitments"].as_array().unwrap();
    assert_eq!(block["peer_commitment"]["digest"], "90c22a1ed65c7f0fd6a95bd7f9eb5fbe112ca711591c50c3632cb75964844c3d");
    assert_eq!(cited[0]["digest"], "a7820fdcea8191a97ccb2d75e014e33ebbf1800320ed9b69f2509068e7c294cf");
    assert_eq!(cited[1]["digest"], "d6b5883ec63c66c6938f8d9c56c0bc1720b2b0d80ede31200cc095a705f2da8d");
    for secret in ["a70d3967bea3b22f".into(), "1".repeat(16), "2".repeat(16), "07".repeat(8)] {
        assert!(!record.line().contains(&secret), "{secret}");
    }
}

#[test]
fn every_act_reads_back_and_opens() {
    let mut node = Node::new("me");
    let example = published_example();
    let until = Some(node.now);
    let firing = example.act.firing().unwrap().clone();
    let blocks = [example.act.clone(), Act::Block { until, firing: None }, Act::ObservedBlock { until }];
    for act in blocks.into_iter().chain([Act::Unblock, Act::ObservedUnblock, Act::Spend(firing)]) {
        let choice = Choice { act, ..example.clone() };
        let (record, fact) = node.seal(choice.draft(&node.occasion()), NO_VERDICT);
        assert_eq!(fact, Fact::Choice(choice.sealed()));
        assert!(!record.line().contains(&choice.peer));
        let document = choice.opening().document(record.value().clone());
        assert_eq!(Opening::check_document(&document), Ok(((*record).clone(), choice.sealed(), choice.opening())));
        assert_eq!(serde_json::from_value::<Choice>(serde_json::json!(choice)).unwrap(), choice);
    }
}

#[test]
fn a_false_opening_fails() {
    let mut node = Node::new("me");
    let choice = published_example();
    let (record, _) = node.seal(choice.draft(&node.occasion()), NO_VERDICT);
    let document = choice.opening().document(record.value().clone());
    let error = |old: &str, new: &str| Opening::check_document(&replaced(&document, old, new)).unwrap_err();
    assert_eq!(error(&choice.peer, "someone else"), OpeningError::Peer);
    assert_eq!(error(&"07".repeat(32), &"08".repeat(32)), OpeningError::Peer);
    assert_eq!(error(&format!(",\"{}\"", "2".repeat(64)), ""), OpeningError::Verdicts);
    assert!(matches!(error("\"after\":2", "\"after\":1"), OpeningError::Record(_)));
}

#[test]
fn a_block_on_any_number_of_verdicts_fits_a_ledger_line_and_opens() {
    let mut node = Node::new("me");
    let example = published_example();
    for (number, cited) in [(10_000, 10_000), (10_001, 10_001), (300_000, 100_000)] {
        let verdicts = (0..number).map(|n: u32| Digest::of(n.to_string())).collect();
        let firing = Firing { verdicts, ..example.act.firing().unwrap().clone() };
        let choice = Choice { act: Act::Block { until: None, firing: Some(firing) }, ..example.clone() };
        let (record, _) = node.seal(choice.draft(&node.occasion()), NO_VERDICT);
        assert!(record.line().len() < 1_000_000, "{number}");
        assert_eq!(record.line().contains("further_verdicts"), number > 10_000);

        let document = choice.opening().document(record.value().clone());
        let (_, sealed, mut opening) = Opening::check_document(&document).unwrap();
        assert_eq!(opening.verdicts.len(), cited);
        opening.verdicts.pop();
        assert_eq!(opening.opens(&sealed), Err(OpeningError::Verdicts));
        opening.verdicts.push(Digest::of("another"));
        assert_eq!(opening.opens(&sealed), Err(OpeningError::Verdicts));
    }
}

#[test]
fn an_ask_carries_only_its_records_and_their_true_payloads() {
    let mut node = Node::new("me");
    let action = |name: &str| {
        let builder = Builder::new(&PRODUCER, name, ActionType::Fyi, node.now);
        builder.attest("agent_output_digest", Value::from("four").digest().unwrap()).sign(&node.key).unwrap()
    };
    let judged = action("judged");
    let other = action("other");
    assert!(!is_private(judged.value()) && Fact::read(judged.value()) == Ok(None));
    let ask = Ask::new("r1", key("r1").public(), &[Subject { peer: "a".into(), record: judged.id() }], None).unwrap();
    let (record, _) = node.seal(ask.draft(&node.occasion()), NO_VERDICT);
    let showing = |capsule| {
        AskDocument::new(
            record.value().clone(),
            node.opening.clone(),
            vec![disclosure::disclose(capsule, [(Field::AgentOutput, "four".into())]).unwrap()],
        )
    };

    assert_eq!(showing(&other), Err(AskError::Unrelated(other.id())));
    let document = showing(&judged).unwrap();
    let error = |old, new| AskDocument::check(replaced(document.value(), old, new)).unwrap_err();
    assert!(matches!(error("\"four\"", "\"five\""), AskError::Payload(_)));
    assert_eq!(error("\"peer\":\"a\"", "\"peer\":\"b\""), AskError::Opening);
    assert_eq!(error("\"opening\":", "\"other\":"), AskError::Opening);
    assert!(matches!(error("verdict-ask/", "verdict-ask/1"), AskError::Capsule(_)));
    let ruling = Ruling::parse("corroborated", ask.subjects()).unwrap();
    let by_another = document.ask().issue(&ruling, &node.occasion(), &key("r2"), [0; 32]);
    assert_eq!(by_another, Err(AskError::OtherReferee(key("r1").public())));
}

#[test]
fn asks_and_rulings_are_checked_as_they_are_typed() {
    let ask = |subjects: &[Subject]| Ask::new(" r1 ", key("r1").public(), subjects, None);
    assert_eq!(ask(&[]), Err(AskError::Count(0)));
    assert_eq!(ask(&[about("r1", "1")]), Err(AskError::Parties));
    assert_eq!(ask(&[about("a", "1"), about("a ", "2")]), Err(AskError::Parties));
    assert_eq!(ask(&[about("a", "1"), about("b", "1")]), Err(AskError::SameRecord));
    assert_eq!(ask(&[about("a\nb", "1")]), Err(NameError::Control("a\nb".into()).into()));
    assert_eq!(ask(&[about(&"a".repeat(MAX_NAME_BYTES + 1), "1")]), Err(NameError::TooLong.into()));

    let pair = ask(&[about(" eu: Zürich ", "1"), about("b", "2")]).unwrap();
    let ruling = |text| Ruling::parse(text, pair.subjects()).map(|ruling| ruling.to_string()).ok();
    assert_eq!(ruling(" contradicted: eu: Zürich\r").as_deref(), Some("contradicted:eu: Zürich"));
    assert_eq!(["contradicted", "contradicted:c", "good"].map(ruling), [None, None, None]);
}

#[test]
fn a_record_is_private_by_its_content_even_when_malformed() {
    for name in ["adjudication", "adjudication_received", "adjudication_delivery_refused", "local_routing_choice"] {
        let blocks = object! { "compute_attestation" => object! { name => Value::Null } };
        assert!(is_private(&object! { "model_attestation" => blocks }.into()), "{name}");
    }
}
