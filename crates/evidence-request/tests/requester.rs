//! What a requester concludes from a reply, and from two.

mod common;

use common::*;
use hindlog_evidence_request::wire::json::{Object, Value};
use hindlog_evidence_request::wire::{Digest, object};
use hindlog_evidence_request::*;

/// One request for each way in which an answer can be tied to an earlier checkpoint of that many records.
fn linking_requests(leaves: u64) -> [Request; 4] {
    let since = |request| Request { since_leaves: Some(leaves), ..request };
    [
        Request::history_card("n"),
        latest(Subject::Checkpoints),
        since(sampled_card()),
        since(latest(Subject::Range(0, 0))),
    ]
}

#[test]
fn an_answer_is_proved_to_extend_any_earlier_anchor() {
    let (log, checkpoints) = log_of(40);
    for earlier in &checkpoints {
        for request in linking_requests(earlier.size().leaves()) {
            assert_eq!(evidence(&log, &request).extends(&earlier.clone().into()), Continuity::Extends);
        }
    }
}

#[test]
fn a_fork_is_reported_with_two_statements_whatever_its_sizes() {
    let (restored, _) = log_of(2);
    let earlier = grow(&mut restored.clone(), "main", 4);
    for first_step in 1..12 {
        let mut forked = restored.clone();
        grow(&mut forked, "fork", first_step);
        (0..40).for_each(|_| drop(grow(&mut forked, "fork", 3)));
        for request in linking_requests(earlier.size().leaves()) {
            let answer = evidence(&forked, &request);
            let Continuity::Fork(later) = answer.extends(&earlier.clone().into()) else { panic!("{first_step}") };
            let later = later.cose.unwrap();
            assert_eq!(later.key(), earlier.key());
            assert!(later.previous().size() < earlier.size() && later.state() != earlier.state());
        }
    }
}

#[test]
fn a_smaller_anchor_is_a_rollback_unless_it_was_pinned() {
    let (restored, old) = log_of(2);
    let (_, all) = log_of(5);
    let answer = evidence(&restored, &Request::history_card("n"));
    assert_eq!(answer.extends(&all[4].clone().into()), Continuity::Rollback);
    let pinned = Request { coverage: Coverage::Pin(old[1].digest()), ..Request::history_card("n") };
    assert_eq!(evidence(&restored, &pinned).extends(&all[4].clone().into()), Continuity::Undetermined);
}

#[test]
fn nothing_but_a_proof_links_two_checkpoints() {
    let (log, checkpoints) = log_of(10);
    let request = Request { since_leaves: Some(6), ..latest(Subject::Range(0, 0)) };
    let honest = members(&respond(&log, &request, Access::OPERATOR).bytes);
    let spoiled =
        object! { "checkpoint" => honest["since_proof"]["checkpoint"].clone(), "consistency" => "8400008080" };
    for since_proof in [Value::Null, spoiled.into()] {
        let mut reply = honest.clone();
        reply.insert("since_proof", since_proof);
        assert_eq!(
            verified(check(&request, reply.to_string().as_bytes())).extends(&checkpoints[1].clone().into()),
            Continuity::Undetermined
        );
    }
    let foreign = grow(&mut MemoryLog::new("other-log"), "main", 3);
    assert_eq!(evidence(&log, &request).extends(&foreign.into()), Continuity::OtherLog);
}

#[test]
fn a_sampled_card_is_logarithmic() {
    for (checkpoints, listed) in [(1, 1), (17, 17), (18, 18), (100, 20), (300, 22)] {
        assert_eq!(evidence(&log_of(checkpoints).0, &sampled_card()).checkpoints().count(), listed);
    }
}

#[test]
fn a_sampled_card_that_hides_a_gap_or_a_fork_fails() {
    let (log, checkpoints) = log_of(100);
    let reply = respond(&log, &sampled_card(), Access::STRANGER).bytes;
    let fails = |edit: &dyn Fn(&mut Object)| finding(check(&sampled_card(), &with_artifact(&reply, edit)));
    let set = |card: &mut Object, entry: usize, name: &str, value: Value| {
        list(card, "history")[entry].as_object_mut().unwrap().insert(name, value);
    };
    let statement = |checkpoint: &local_log::Checkpoint| Value::from(wire::hex::encode(checkpoint.bytes()));
    let forked = grow(&mut MemoryLog::new("test-log"), "fork", 3);
    assert_eq!(fails(&|card| drop(list(card, "history").remove(1))), Finding::PositionsWrong);
    assert_eq!(fails(&|card| card.insert("window", 65)), Finding::PositionsWrong);
    assert_eq!(fails(&|card| set(card, 0, "checkpoint", statement(&checkpoints[1]))), Finding::NotFromStart);
    assert_eq!(fails(&|card| set(card, 2, "checkpoint", statement(&checkpoints[1]))), Finding::ChainBroken);
    assert_eq!(fails(&|card| set(card, 0, "checkpoint", statement(&forked))), Finding::ProofInvalid);
    assert_eq!(fails(&|card| set(card, 1, "consistency_from_previous", Value::Null)), Finding::ProofInvalid);
    assert_eq!(fails(&|card| set(card, 1, "receipts", vec!["forged"].into())), Finding::ReceiptInvalid);
    assert_eq!(fails(&|card| card.insert("anchor", Digest::of("other"))), Finding::AnchorMismatch);
}

#[test]
fn no_trusted_key_is_told_from_a_failure() {
    let request = Request::history_card("n");
    let sent = RequestMessage::read(&request.encode(Encoding::Json), Encoding::Json);
    let reply = respond(&log_of(3).0, &request, Access::STRANGER).bytes;
    let under = |reply: &[u8], trust| Reply::read(reply, Encoding::Json).check(Some(&sent), &trust);

    let report = under(&reply, Trust::nobody());
    assert!(!report.key_trusted() && !report.closes_request());
    assert_eq!(report.signer, Some(key().public()));
    assert_eq!(verified(report).checkpoints().count(), 3);
    assert!(under(&reply, trust()).closes_request());
    assert_eq!(finding(under(&reply, Trust::keys([other_key().public()]))), Finding::EnvelopeRejected);
    assert_eq!(finding(under(&reply, Trust::keys([]))), Finding::EnvelopeRejected);
    let gap = with_artifact(&reply, |card| drop(list(card, "history").remove(1)));
    assert_eq!(finding(under(&gap, Trust::nobody())), Finding::ChainBroken);
}

#[test]
fn without_its_request_a_reply_is_checked_but_not_bound() {
    let reply = respond(&log_of(3).0, &latest(Subject::Range(1, 4)), Access::OPERATOR).bytes;
    let alone = |reply: &[u8]| Reply::read(reply, Encoding::Json).check(None, &trust());
    let report = alone(&reply);
    for property in [Property::RequestBinding, Property::SubjectBinding, Property::AnchorMatch] {
        assert_eq!(report.properties.get(property), Status::NotChecked);
    }
    assert!(report.key_trusted() && !report.closes_request());
    assert_eq!(verified(report).records().len(), 4);
    let renamed = with_artifact(&reply, |artifact| artifact.insert("subject", Subject::Range(1, 5)));
    assert_eq!(finding(alone(&renamed)), Finding::NamesMismatch);
}

#[test]
fn only_the_responders_signature_for_this_request_is_a_refusal() {
    let request = latest(Subject::FullHistory);
    let refusal = |signer, request_digest, reason| {
        Refusal { request_digest, reason, issued_at: now(), detail: None }.sign(&signer, Encoding::Json)
    };
    let ours = Digest::of(request.encode(Encoding::Json));
    let concluded = |reply: &[u8]| (check(&request, reply).state(), check(&request, reply).closes_request());
    assert_eq!(concluded(&refusal(key(), ours, Reason::NotAuthorized)), (Some(State::Refusal), true));
    assert_eq!(concluded(&refusal(key(), ours, Reason::CapacityExceeded)), (Some(State::RefusalNonconformant), true));
    let invalid = (Some(State::RefusalSignatureInvalid), false);
    assert_eq!(concluded(&refusal(other_key(), ours, Reason::NotAuthorized)), invalid);
    assert_eq!(concluded(&refusal(key(), Digest::of("an older request"), Reason::NotAuthorized)), invalid);
    assert_eq!(concluded(br#"{"reason":"policy_declined"}"#), invalid);
    assert_eq!(concluded(b"<h1>500</h1>"), (None, false));
}

#[test]
fn an_absence_is_recorded_only_once_its_window_has_closed() {
    let digest = Digest::of("request");
    let window = Window { opened: now(), closed: now().saturating_add_seconds(60) };
    let record = |at| Absence::record(digest, window, Some("peer"), Some(Digest::of("commitment")), at);
    assert_eq!(record(now().saturating_add_seconds(59)), Err(AbsenceError::Early));
    let signed = record(window.closed).unwrap().sign(&other_key());
    let read = Absence::verify(signed.members().to_string().as_bytes(), digest).unwrap();
    assert_eq!((read.signer(), read.members()["route"].as_str()), (Some(other_key().public()), Some("peer")));
    assert_eq!(read.members()["retention"].as_digest(), Some(Digest::of("commitment")));
}

#[test]
fn two_signed_artifacts_for_one_question_violate_invariance() {
    let (mut log, _) = log_of(2);
    let request = sampled_card();
    let reply = respond(&log, &request, Access::STRANGER).bytes;
    let [plain, flattering] = [reply.clone(), with_artifact(&reply, |card| card.insert("for", "you"))]
        .map(|reply| verified(check(&request, &reply)));
    assert_eq!(Invariance::of_envelopes([plain.envelope(), flattering.envelope()]), Invariance::Violated);

    // Under a half pin the artifact changes honestly when another citing record is checkpointed.
    let half = Digest::of("half");
    let mut cite = |body: &str| {
        log.append_entry(Digest::of(body), Some(body.into()), [Subject::Exchange(half)]);
        log.cut(&key(), now()).unwrap();
        evidence(&log, &Request::new(Subject::Exchange(half), Coverage::Pin(half), "n"))
    };
    let first = cite("reply");
    let second = cite("amendment");
    assert_eq!(Invariance::of_envelopes([first.envelope(), second.envelope()]), Invariance::NotComparable);
}

#[test]
fn no_changed_or_cut_reply_verifies_with_other_content() {
    let (log, _) = log_of(2);
    for (request, encoding) in [(latest(Subject::Range(1, 2)), Encoding::Json), (sampled_card(), Encoding::Cbor)] {
        let sent = request.encode(encoding);
        let reply = Responder::new(key()).respond(&sent, encoding, &log, Access::OPERATOR, None, now()).unwrap().bytes;
        let sent = RequestMessage::read(&sent, encoding);
        let passes = |bytes: &[u8]| {
            matches!(Reply::read(bytes, encoding).check(Some(&sent), &trust()).verdict, Verdict::Verified(_))
        };
        assert!(passes(&reply));
        for at in 0..reply.len() {
            let mut changed = reply.clone();
            changed[at] ^= 1 << (at % 8);
            assert!(!passes(&changed) && !passes(&reply[..at]), "byte {at}");
        }
    }
}

#[test]
fn an_exchange_is_kept_byte_for_byte() {
    for &encoding in Encoding::ALL {
        let request = Request::history_card("caf\u{e9}").encode(encoding);
        let reply = Responder::new(key()).respond(&request, encoding, &log_of(2).0, Access::STRANGER, None, now());
        let [request, reply] = [request, reply.unwrap().bytes].map(|bytes| Carried::new(bytes, encoding).unwrap());
        let saved = Exchange { request, reply }.to_object().to_string();
        assert!(Exchange::from_value(&members(saved.as_bytes()).into()).unwrap().check(&trust()).closes_request());
    }
    assert_eq!(Carried::new(vec![0xff], Encoding::Json), None);
}

#[test]
fn a_record_answers_only_through_its_designated_members() {
    let half = Digest::of("half");
    let cites = |purpose: &str| object! { "citation_purpose" => purpose, "digest" => half };
    let capsule = |purpose: &str| {
        object! { "action_id" => "a", "effect" => object! { "external_ref" => "e" }, "operator" => "o", "references" => vec![cites(purpose)] }
    };
    assert_eq!(Designated::Capsule(&capsule("responds_to")).correlations(), ["a", "e"]);
    assert_eq!(Designated::Capsule(&capsule("responds_to")).cited_halves(), []);
    assert_eq!(Designated::Capsule(&capsule("counterparty_half")).cited_halves(), [half]);
    let links = vec![
        object! { "type" => "cites", "target" => half },
        object! { "type" => "rebuts", "target" => Digest::of("x") },
    ];
    let header = object! { "subject_ref" => "s", "principal_ref" => "p", "links" => links };
    assert_eq!(
        (Designated::Header(&header).correlations(), Designated::Header(&header).cited_halves()),
        (vec!["s"], vec![half])
    );
}

#[test]
fn a_late_receipt_travels_beside_an_unchanged_artifact() {
    let (mut log, checkpoints) = log_of(3);
    let url = "http://127.0.0.1:7412";
    let entry = checkpoints[2].record_body().entry_hash();
    let mut tree = local_log::WitnessTree::default();
    let mut nodes = Vec::new();
    tree.append(&entry, |_, node| nodes.push(node));
    let receipt = tree.receipt(&nodes[..], 0, &other_key(), &Default::default()).unwrap();
    let requests = [Request::history_card("n"), sampled_card(), latest(Subject::Range(0, 1))];
    let before = requests.clone().map(|request| evidence(&log, &request));
    log.add_stamp(checkpoints[2].digest(), local_log::Stamp::new(url, &entry, &receipt, 0, 1));
    for (request, before) in requests.iter().zip(before) {
        let reply = respond(&log, request, Access::OPERATOR).bytes;
        let under = |trust| Reply::read(&reply, Encoding::Json).check(None, &trust);
        let after = verified(under(trust().with_witness(&format!("{url}/"), other_key().public())));
        assert_eq!(after.envelope().artifact(), before.envelope().artifact());
        let witnessed = Receipt {
            checkpoint: checkpoints[2].digest(),
            witness: url.into(),
            status: ReceiptStatus::Verified,
            continuity: false,
        };
        assert_eq!(after.receipts(), [witnessed]);
        assert_eq!(verified(under(trust())).receipts()[0].status, ReceiptStatus::NoKey);
        assert_eq!(finding(under(trust().with_witness(url, key().public()))), Finding::ReceiptInvalid);
    }
}
