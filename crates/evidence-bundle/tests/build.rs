//! Plans that the suite's cases do not cover.

use hindlog_evidence_bundle::capsule::disclosure::Field;
use hindlog_evidence_bundle::capsule::{ActionType, Builder, Opening, Producer};
use hindlog_evidence_bundle::wire::Timestamp;
use hindlog_evidence_bundle::{BuildError, PayloadsMode, Plan};

#[test]
fn a_bundle_says_all_payloads_only_if_no_record_withholds_one() {
    let producer = Producer { operator: "example-org".into(), developer: "agent@1".into() };
    let input = Opening::of_text([1; 32], "hi");
    let builder = Builder::new(&producer, "chat/1", ActionType::Fyi, Timestamp::EPOCH);
    let record = builder.commit(Field::AgentInput, &input).seal().unwrap();
    let mut plan = Plan { payloads_mode: Some(PayloadsMode::All), ..Plan::about(record.id()) };

    let withheld = plan.clone().build_without_log(vec![record.value().clone()]);
    assert!(matches!(withheld, Err(BuildError::PayloadWithheld(id)) if id == record.id()), "{withheld:?}");

    plan.disclosures.entry(record.id()).or_default().insert(Field::AgentInput, input.into());
    plan.build_without_log(vec![record.value().clone()]).unwrap();
}
