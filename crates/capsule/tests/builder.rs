//! What the builder writes, and what it refuses.

use hindlog_capsule::class1::Code;
use hindlog_capsule::store::OpenItems;
use hindlog_capsule::wire::json::Value;
use hindlog_capsule::wire::{Digest, SigningKey, Timestamp, object};
use hindlog_capsule::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SEEN: EffectAttestation = EffectAttestation::GATE_EXECUTED;

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn of_type(action_type: ActionType) -> Builder {
    let producer = Producer { operator: "example-org".into(), developer: "agent@1".into() };
    Builder::new(&producer, "order/7", action_type, time("2026-10-01T11:30:00+02:00"))
}

fn base() -> Builder {
    of_type(ActionType::Decide)
}

fn ended(class: VerdictClass) -> Builder {
    base().disposition(Disposition::accepted(class))
}

fn constraint(id: &str) -> Constraint {
    let result = ConstraintResult::Pass;
    let severity = "high".into();
    Constraint {
        id: id.into(),
        result,
        severity,
        blocking: true,
        check_type: None,
        method: None,
        evidence_digest: None,
    }
}

fn backfill(imported_at: &str, time_rung: Option<TimeRung>) -> Backfill {
    Backfill {
        source: Artifact::sha256("row", Digest::of("row")),
        source_asserted_at: time("2020-01-01T00:00:00Z"),
        import_batch: "batch-1".into(),
        imported_at: time(imported_at),
        time_rung,
    }
}

fn parties(correlator: &str) -> CrossParty {
    let half = Counterparty { reference: Digest::of("b"), correlator: correlator.into(), substantive: true };
    CrossParty { initiator_ref: Digest::of("a"), counterparty: Some(half) }
}

fn cited() -> Reference {
    Reference::to(Artifact::capsule(Digest::of("cited")))
}

#[test]
fn the_least_capsule_has_the_required_members() {
    let expected = concat!(
        r#"{"action_id":"order/7","action_type":"decide","assurance":{"attestation_mode":"self_attested","#,
        r#""effect_mode":"not_applicable","ledger_mode":"standalone"},"canonicalization_id":"jcs","#,
        r#""developer":"agent@1","format_version":"4","operator":"example-org","#,
        r#""spec_version":"draft-mih-scitt-agent-action-capsule-05","timestamp":"2026-10-01T09:30:00Z"}"#,
    );
    let sealed = base().seal().unwrap();
    assert_eq!(preimage(sealed.value()).unwrap(), expected);
    assert_eq!((sealed.id(), sealed.signer()), (Digest::of(expected), None));
    let exact = base().timestamp_text("2026-10-01T09:30:00.500000Z").seal().unwrap();
    assert_eq!(exact.value()["timestamp"], "2026-10-01T09:30:00.500000Z");
}

#[test]
fn a_capsule_with_every_block_claims_what_it_shows() {
    let retention = Retention {
        declarant: "us".into(),
        retained_until: Some(time("2030-01-01T00:00:00Z")),
        not_retained_after: None,
    };
    let effect = Effect::confirmed(SEEN, Some(Digest::of("request")), Digest::of("response"));
    let sealed = base()
        .epoch("e1")
        .disposition(Disposition::new(Decision::ACCEPT, DisposedBy::Human))
        .effect(effect.of_type(EffectType::WRITE_ORDER).irreversibility(Irreversibility::TWO_WAY).external_ref("o-7"))
        .cross_party(parties("exchange-1"))
        .backfilled(backfill("2026-10-01T09:30:00Z", Some(TimeRung::Witnessed)))
        .reference(cited().purpose(CitationPurpose::CORROBORATES_SOURCE_TIME).retention(retention))
        .reference(cited().log_coordinates("log", 4, object! { "leaf_index" => 4 }.into()))
        .constraint(constraint("com.example.margin_floor"))
        .constraint(constraint("value_grounded"))
        .model("m", "p")
        .follows(Some(Digest::of("parent")))
        .seal()
        .unwrap();
    let claims = object! {
        "attestation_mode" => "self_attested", "effect_mode" => "confirmed",
        "ledger_mode" => "chained", "cross_party_rung" => "full_bilateral",
    };
    assert_eq!(sealed.value()["assurance"], Value::from(claims));
    assert_eq!(class1::verify_in_store(sealed.value(), |_| true).findings, []);
}

#[test]
fn a_producers_duties_are_enforced() {
    let expiry_policy = Some(ExpiryPolicy { ttl_seconds: 60, on_expiry: OnExpiry::Expired });
    let expiring = |decision| Disposition { expiry_policy, ..Disposition::new(decision, DisposedBy::Human) };
    let opening = |builder: Builder| builder.chain(Digest::of("last"), Relation::EPOCH_OPENS);
    let boundary = of_type(ActionType::Fyi).disposition(Disposition::accepted(VerdictClass::EPOCH_BOUNDARY));
    let refused = [
        base().timestamp_text("2026-10-01T09:30:00+00:00"),
        ended(VerdictClass::ERRORED),
        ended(VerdictClass::ERRORED).effect(Effect::confirmed(SEEN, None, Digest::of("response"))),
        ended(VerdictClass::EPOCH_BOUNDARY),
        boundary.clone().effect(Effect::dispatched(SEEN, None)),
        opening(boundary.clone()),
        opening(base().epoch("e2")),
        base().disposition(expiring(Decision::ACCEPT)),
        base().cross_party(parties("")),
        base().constraint(constraint("margin_floor")),
        base().reference(cited().log_coordinates("log", 4, object! { "leaf_index" => 5 }.into())),
    ];
    for builder in refused {
        assert!(matches!(builder.clone().seal(), Err(BuildError::ProducerRule(_))), "{builder:?}");
    }
    ended(VerdictClass::ERRORED).effect(Effect::dispatched(SEEN, None)).seal().unwrap();
    opening(boundary.epoch("e2")).seal().unwrap();
    base().disposition(expiring(Decision::DEFERRED)).seal().unwrap();
}

#[test]
fn nothing_is_sealed_that_would_fail_class_1() {
    let unbounded = Retention { declarant: "us".into(), retained_until: None, not_retained_after: None };
    let too_deep = (0..128).fold(Value::Null, |inner, _| vec![inner].into());
    let refused = [
        (ended(VerdictClass::DENIED).effect(Effect::failed(SEEN, None, None)), Code::VerdictEffectConflict),
        (base().reference(cited()).follows(Some(Digest::of("cited"))), Code::ReferenceDuplicatesChainParent),
        (base().reference(cited().retention(unbounded)), Code::RetentionEmpty),
        (base().backfilled(backfill("2020-01-01T01:00:00+01:00", None)), Code::ProvenanceTimeLaunderingShape),
        (
            base().backfilled(backfill("2026-01-01T00:00:00Z", Some(TimeRung::Witnessed))),
            Code::ProvenanceTimeRungOverclaim,
        ),
        (base().member("x", too_deep), Code::VerifierInternalError),
    ];
    for (builder, code) in refused {
        assert!(matches!(builder.seal(), Err(BuildError::Check(finding)) if finding.code == code), "{code}");
    }
    let error = base().attest("cost", Value::Float("0.5".into())).seal().unwrap_err();
    assert!(error.to_string().contains("`$.model_attestation.compute_attestation.cost` is a float"), "{error}");
}

#[test]
fn an_extension_cannot_take_a_reserved_name() {
    for name in ["assurance", "capsule_id", "signature", "disposition", "kind", "_sd"] {
        assert_eq!(base().member(name, 1).seal(), Err(BuildError::Reserved(name.into())));
    }
}

#[test]
fn only_supersedes_closes_an_open_item() {
    let seal = |builder: Builder| builder.seal().unwrap();
    let [deferred, blocked, executed] =
        [VerdictClass::DEFERRED, VerdictClass::BLOCKED, VerdictClass::EXECUTED].map(|class| seal(ended(class)));
    let escalated = seal(ended(VerdictClass::ESCALATED).chain(deferred.id(), Relation::SUPERSEDES));
    let [follower, observer] = [Relation::FOLLOWS, Relation::CONFIRMS].map(|tie| seal(base().chain(blocked.id(), tie)));
    let mut items = OpenItems::default();
    for capsule in [&deferred, &blocked, &executed, &escalated, &follower, &observer, &blocked] {
        items.push(capsule);
    }
    assert_eq!(items.finish(), [blocked.id(), escalated.id()]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The generated names sort next to the members that are inserted after hashing.
    #[test]
    fn the_line_is_the_canonical_text_of_a_capsule_that_passes(
        members in prop::collection::vec(("(capsule_id|key_id|signature|)\\PC{1,3}", any::<String>()), 0..6),
        signed: bool,
    ) {
        let builder = members.iter().fold(base(), |builder, (name, text)| builder.member(name, text));
        let sealed = if signed { builder.sign(&SigningKey::from_seed([1; 32])) } else { builder.seal() }.unwrap();
        prop_assert_eq!(sealed.line(), sealed.value().canonical().unwrap());
        prop_assert_eq!(&Capsule::parse_allowing_unsigned(sealed.line().as_bytes()).unwrap(), &*sealed);
        prop_assert_eq!(sealed.signer().is_some(), signed);
    }
}

#[test]
fn the_plain_calls_refuse_a_stripped_signature_and_a_swapped_key() {
    use hindlog_capsule::{Rejected, disclosure};
    use hindlog_wire::{SigningKey, object};

    let [key, other] = [1, 2].map(|seed| SigningKey::from_seed([seed; 32]));
    let producer = Producer { operator: "o".into(), developer: "d".into() };
    let signed =
        Builder::new(&producer, "a/1", ActionType::Fyi, "2027-01-04T12:00:00Z".parse().unwrap()).sign(&key).unwrap();
    let genuine = signed.value().as_object().unwrap().clone();
    let mut stripped = genuine.clone();
    stripped.remove("signature");
    stripped.remove("key_id");
    let mut swapped = genuine.clone();
    swapped.insert("key_id", other.public());
    assert_eq!(Capsule::parse(stripped.to_string().as_bytes()), Err(Rejected::Unsigned));

    let disclosed = |capsule: hindlog_wire::json::Object| {
        disclosure::verify(&object! { "capsule" => capsule, "disclosures" => object! {} }.into())
    };
    assert!(!disclosed(stripped).ok() && !disclosed(swapped).ok());
    let report = disclosed(genuine);
    assert!(report.ok() && report.is_signed_by(&key.public()) && !report.is_signed_by(&other.public()));
}

#[test]
fn typed_values_are_taken_and_one_without_a_canonical_form_is_named() {
    use std::collections::BTreeMap;
    let start = || {
        let producer = hindlog_capsule::Producer { operator: "o".into(), developer: "d".into() };
        Builder::new(&producer, "a/1", ActionType::Fyi, "2026-10-01T09:30:00Z".parse().unwrap())
    };
    let typed = start().attest_typed("usage", &BTreeMap::from([("tokens", 12)])).member_typed("x", "text").seal();
    let untyped = start().attest("usage", serde_json::json!({ "tokens": 12 })).member("x", "text").seal();
    assert_eq!(typed.unwrap(), untyped.unwrap());

    let error = |builder: Builder| builder.seal().unwrap_err().to_string();
    assert!(error(start().member_typed("x", &[0.5])).contains("`$.x[0]` is a float"));
    assert!(error(start().member_typed("chain", &1)).contains("reserved"));
    assert!(error(start().attest_typed("x", &BTreeMap::from([((1, 2), 3)]))).starts_with("`x` cannot be written"));
}
