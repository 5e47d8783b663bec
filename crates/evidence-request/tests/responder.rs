//! Policy, limits and faults on the responder's side.

mod common;

use std::cell::RefCell;

use common::*;
use hindlog_evidence_request::local_log::{NodeReader, ReadError};
use hindlog_evidence_request::wire::{Digest, object};
use hindlog_evidence_request::*;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Unreachable,
    Node(u64),
    Body,
    Statement,
}

/// A log that notes each call made to it, and can be damaged.
struct Watched {
    log: MemoryLog,
    fault: Fault,
    calls: RefCell<Vec<&'static str>>,
}

impl Watched {
    fn new(log: MemoryLog, fault: Fault) -> Self {
        Self { log, fault, calls: RefCell::default() }
    }

    fn call(&self, name: &'static str) -> Result<&MemoryLog, ReadError> {
        self.calls.borrow_mut().push(name);
        if self.fault == Fault::Unreachable { Err(ReadError::storage("unreachable")) } else { Ok(&self.log) }
    }

    fn count(&self, name: &str) -> usize {
        self.calls.borrow().iter().filter(|call| **call == name).count()
    }
}

impl NodeReader for Watched {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        let nodes = self.call("nodes")?.read_nodes(positions)?.into_iter().zip(positions);
        Ok(nodes.map(|(node, &at)| if self.fault == Fault::Node(at) { Digest::of("rot") } else { node }).collect())
    }
}

impl Holdings for Watched {
    fn stream(&self) -> &str {
        self.log.stream()
    }
    fn leaves(&self) -> Result<u64, ReadError> {
        self.call("leaves")?.leaves()
    }
    fn anchor(&self, digest: Digest) -> Result<Option<Anchor>, ReadError> {
        self.call("anchor")?.anchor(digest)
    }
    fn newest_anchor(&self) -> Result<Option<Anchor>, ReadError> {
        self.call("anchor")?.newest_anchor()
    }
    fn earliest_anchor_covering(&self, leaf_index: u64) -> Result<Option<Anchor>, ReadError> {
        self.call("anchor")?.earliest_anchor_covering(leaf_index)
    }
    fn checkpoints(&self, positions: &[u64]) -> Result<Vec<StoredCheckpoint>, ReadError> {
        let mut stored = self.call("checkpoints")?.checkpoints(positions)?;
        stored[0].statement[20] ^= u8::from(self.fault == Fault::Statement);
        Ok(stored)
    }
    fn position(&self, digest: Digest) -> Result<Option<u64>, ReadError> {
        self.call("position")?.position(digest)
    }
    fn correlated(&self, id: &str, limit: u64) -> Result<Vec<u64>, ReadError> {
        self.call("correlated")?.correlated(id, limit)
    }
    fn citing(&self, half: Digest, limit: u64) -> Result<Vec<u64>, ReadError> {
        self.call("citing")?.citing(half, limit)
    }
    fn records(&self, leaf_indexes: &[u64]) -> Result<Vec<StoredRecord>, ReadError> {
        let mut records = self.call("records")?.records(leaf_indexes)?;
        if let (StoredRecord::Servable { body, .. }, Fault::Body) = (&mut records[0], self.fault) {
            body.push(b'!');
        }
        Ok(records)
    }
}

/// Serves the first and the last record under the anchor.
struct Ends;

impl Derivation for Ends {
    fn id(&self) -> Digest {
        definition_digest(&object! { "name" => "ends/1" }.into()).unwrap()
    }
    fn answers(&self, form: SubjectForm) -> bool {
        form == SubjectForm::FullHistory
    }
    fn derive(&self, _: &Subject, anchor: &Anchor, _: u64) -> Result<Derived, Stop> {
        Ok(Derived { members: object! { "span" => anchor.leaves }, records: vec![anchor.leaves - 1, 0] })
    }
}

fn ask(
    responder: &Responder,
    log: &dyn Holdings,
    request: &Request,
    access: Access<'_>,
) -> Result<Response, RespondError> {
    responder.respond(&request.encode(Encoding::Json), Encoding::Json, log, access, Some(&Ends), now())
}

fn granted(grants: &[Grant]) -> Access<'_> {
    Access { principal: None, grants }
}

fn ends() -> Request {
    latest(Subject::FullHistory).derived(DerivationId::Definition(Ends.id()))
}

#[test]
fn a_stranger_gets_one_refusal_and_the_store_is_never_asked() {
    let log = Watched::new(log_of(2).0, Fault::None);
    let requests = [
        latest(Subject::Record(Digest::of("main 0"))),
        latest(Subject::Record(Digest::of("absent"))),
        latest(Subject::Range(0, 1)),
        latest(Subject::Range(0, 99)),
        latest(Subject::Correlation("c".into())),
        latest(Subject::Exchange(Digest::of("half"))),
        latest(Subject::FullHistory),
        ends(),
        latest(Subject::FullHistory).derived(DerivationId::Definition(Digest::of("unknown"))),
    ];
    for request in requests {
        let response = ask(&Responder::new(key()), &log, &request, Access::STRANGER).unwrap();
        assert_eq!(response.answer, Answer::Refusal(Reason::NotAuthorized), "{request:?}");
    }
    assert_eq!(*log.calls.borrow(), [""; 0]);
}

#[test]
fn a_grant_opens_what_it_names_and_nothing_else() {
    let (log, _) = log_of(3);
    let record = |text| Subject::Record(Digest::of(text));
    let grants = [Grant::Subject(record("main 0")), Grant::Subject(Subject::Range(2, 5))];
    let is_served =
        |subject| matches!(respond(&log, &latest(subject), granted(&grants)).answer, Answer::Artifact { .. });
    assert!([record("main 0"), Subject::Range(2, 5), Subject::Range(3, 3)].into_iter().all(is_served));
    assert!(
        ![record("main 1"), Subject::Range(1, 5), Subject::Range(2, 6), Subject::FullHistory]
            .into_iter()
            .any(is_served)
    );
    let stored = serde_json::to_string(&grants).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Grant>>(&stored).unwrap(), grants);
}

#[test]
fn a_set_with_a_private_record_is_refused_whole_even_to_the_operator() {
    let (mut log, _) = log_of(1);
    log.append_entry(Digest::of("verdict"), None, []);
    log.cut(&key(), now()).unwrap();
    for request in [latest(Subject::Record(Digest::of("verdict"))), latest(Subject::Range(2, 3)), ends()] {
        let response = ask(&Responder::new(key()), &log, &request, Access::OPERATOR).unwrap();
        assert_eq!(response.answer, Answer::Refusal(Reason::NotAuthorized));
    }
    assert_eq!(evidence(&log, &latest(Subject::Range(0, 2))).records().len(), 3);
}

#[test]
fn limits_are_applied_before_the_work_is_done() {
    let log = Watched::new(log_of(200).0, Fault::None);
    let mut responder = Responder::new(key());
    responder.limits = Limits { records: 599, checkpoints: 199, record_bytes: 100, ..Limits::default() };
    let answer = |request: &Request| ask(&responder, &log, request, Access::OPERATOR).unwrap().answer;
    for request in [latest(Subject::FullHistory), latest(Subject::Checkpoints), Request::history_card("n")] {
        assert_eq!(answer(&request), Answer::Refusal(Reason::PolicyDeclined));
        assert_eq!(answer(&Request { profile: Profile::V1, ..request }), Answer::Refusal(Reason::CapacityExceeded));
    }
    assert_eq!(log.count("anchor"), log.calls.borrow().len());

    assert_eq!(answer(&latest(Subject::Range(0, 598))), Answer::Refusal(Reason::PolicyDeclined));
    assert_eq!((log.count("records"), log.count("nodes")), (1, 0));
    assert!(matches!(answer(&sampled_card()), Answer::Artifact { .. }));
}

#[test]
fn a_card_reads_the_tree_once() {
    let log = Watched::new(log_of(50).0, Fault::None);
    let request = Request::history_card("n");
    assert_eq!(verified(check(&request, &respond(&log, &request, Access::STRANGER).bytes)).checkpoints().count(), 50);
    assert_eq!(log.count("nodes"), 1);
}

#[test]
fn a_failing_or_damaged_store_signs_nothing() {
    let record = latest(Subject::Record(Digest::of("main 0")));
    let card = Request::history_card("n");
    let outcome =
        |fault, request| ask(&Responder::new(key()), &Watched::new(log_of(3).0, fault), request, Access::OPERATOR);
    assert!(matches!(outcome(Fault::Unreachable, &card), Err(RespondError::Read(_))));
    for (fault, request) in [
        (Fault::Body, &record),
        (Fault::Node(1), &record),
        (Fault::Statement, &record),
        (Fault::Node(3), &card),
        (Fault::Statement, &card),
    ] {
        assert!(matches!(outcome(fault, request), Err(RespondError::Damaged(_))));
    }
}

#[test]
fn the_artifact_depends_on_subject_anchor_and_derivation_alone() {
    let (mut log, checkpoints) = log_of(20);
    let pin = Coverage::Pin(checkpoints[19].digest());
    let questions =
        [latest(Subject::Range(1, 7)), latest(Subject::Checkpoints), Request::history_card("n"), sampled_card()];
    let first = questions.clone().map(|request| evidence(&log, &request));
    grow(&mut log, "main", 5);
    for (request, first) in questions.into_iter().zip(first) {
        let route = Some("elsewhere".into());
        let nonce = Some("another".into());
        let other = Request { coverage: pin, route, nonce, profile: Profile::V1, since_leaves: Some(3), ..request };
        let bytes = other.encode(Encoding::Cbor);
        let grants = [Grant::Subject(Subject::Range(0, 9))];
        let later = now().saturating_add_seconds(60);
        let reply = Responder::new(key()).respond(&bytes, Encoding::Cbor, &log, granted(&grants), None, later).unwrap();
        let sent = RequestMessage::read(&bytes, Encoding::Cbor);
        let second = verified(Reply::read(&reply.bytes, Encoding::of(&reply.bytes)).check(Some(&sent), &trust()));
        assert_eq!(Invariance::of_envelopes([first.envelope(), second.envelope()]), Invariance::Holds);
    }
}

#[test]
fn the_static_resource_is_the_artifact_of_the_pinned_request() {
    let (log, checkpoints) = log_of(3);
    let pin = checkpoints[1].digest();
    let responder = Responder::new(key());
    let answer = evidence(&log, &Request::new(Subject::Checkpoints, Coverage::Pin(pin), "n"));
    assert_eq!(responder.pinned_checkpoints(pin, &log, now()).unwrap(), answer.envelope().artifact());
    let unknown = responder.pinned_checkpoints(Digest::of("unknown"), &log, now());
    assert!(matches!(unknown, Err(Stop::Refuse(Reason::CoverageUnsatisfiable))));
}

#[test]
fn a_derivation_serves_proven_records_and_is_never_verified_unasked() {
    let (log, _) = log_of(3);
    let reply = ask(&Responder::new(key()), &log, &ends(), granted(&[Grant::Derivation(Ends.id())])).unwrap().bytes;
    let proven = |reply: &[u8]| {
        let Verdict::Unchecked(envelope, why) = check(&ends(), reply).verdict else { panic!() };
        assert_eq!(why.finding, Finding::DerivationUnchecked);
        envelope.proven_records(&trust())
    };
    let evidence = proven(&reply).unwrap();
    assert_eq!(evidence.members()["span"].as_u64(), Some(9));
    let records: Vec<_> = evidence.records().iter().map(|record| (record.leaf_index, &record.body[..])).collect();
    assert_eq!(records, [(0, &b"main 0"[..]), (8, b"main 8")]);

    let swapped = with_artifact(&reply, |artifact| list(artifact, "records").reverse());
    assert_eq!(proven(&swapped).unwrap_err().finding, Finding::ProofInvalid);
}

#[test]
fn a_signed_request_names_its_requester_once() {
    let responder = Responder::new(key());
    let request =
        |seconds| Request { deadline: Some(now().saturating_add_seconds(seconds)), ..latest(Subject::Checkpoints) };
    let signed = |request: Request, encoding, audience: &str| request.encode_signed(encoding, &other_key(), audience);
    let admit = |bytes: &[u8], is_new| {
        let admitted =
            responder.admit(bytes, Encoding::of(bytes), now(), |_| is_new).map_err(|refusal| refusal.answer)?;
        Ok(admitted.requester().map(|requester| requester.key))
    };
    let refused = |reason| Err(Answer::Refusal(reason));
    for &encoding in Encoding::ALL {
        let bytes = signed(request(300), encoding, &responder.audience).unwrap();
        assert_eq!(admit(&bytes, true), Ok(Some(other_key().public())));
        assert_eq!(admit(&bytes, false), refused(Reason::NotAuthorized));
    }
    let json = |request, audience| signed(request, Encoding::Json, audience).unwrap();
    assert_eq!(admit(&request(60).encode(Encoding::Json), false), Ok(None));
    assert_eq!(admit(&json(request(301), &responder.audience), true), refused(Reason::NotAuthorized));
    assert_eq!(admit(&json(request(0), &responder.audience), true), refused(Reason::DeadlineUnmet));
    let misaddressed = json(Request { profile: Profile::V1, ..request(60) }, "someone else");
    assert_eq!(admit(&misaddressed, true), refused(Reason::RequestUnauthenticated));

    let mut edited = members(&json(request(60), &responder.audience));
    edited.insert("subject", Subject::FullHistory);
    assert_eq!(admit(edited.to_string().as_bytes(), true), refused(Reason::NotAuthorized));
    edited.remove("audience");
    assert_eq!(admit(edited.to_string().as_bytes(), true), refused(Reason::RequestMalformed));
    assert_eq!(signed(latest(Subject::Checkpoints), Encoding::Json, "anyone"), Err(AuthError::Malformed));
}

#[test]
fn a_commitment_travels_with_its_subject_while_in_force() {
    let (mut log, _) = log_of(1);
    let promise = |text, until| {
        let subject = Subject::Record(Digest::of(text));
        Promise { evidence_stream: "test-log".into(), subject, until, route: None, principal: None }
    };
    let kept = promise("main 0", now());
    let lapsed = promise("main 1", now().saturating_add_seconds(-1));
    let commitment = kept.sign(&key()).unwrap();
    log.add_commitment(commitment.clone());
    log.add_commitment(lapsed.sign(&key()).unwrap());
    let request = latest(kept.subject.clone());
    assert_eq!(evidence(&log, &request).envelope().commitment(), Some(Ok(commitment.clone())));
    assert_eq!(evidence(&log, &latest(lapsed.subject)).envelope().commitment(), None);

    let mut extended = commitment.members().clone();
    extended.insert("until", "2099-01-01T00:00:00Z");
    let foreign = kept.sign(&other_key()).unwrap().members().clone();
    for (carried, error) in [(extended, CommitmentError::Signature), (foreign, CommitmentError::Unrelated)] {
        let mut reply = members(&respond(&log, &request, Access::OPERATOR).bytes);
        reply.insert("retention", carried);
        assert_eq!(verified(check(&request, reply.to_string().as_bytes())).envelope().commitment(), Some(Err(error)));
    }
    let by_name = Promise { subject: Subject::Correlation("c".into()), ..kept };
    assert_eq!(by_name.sign(&key()), Err(CommitmentError::Subject));
}

#[test]
fn our_manifest_has_the_profiles_form() {
    let written = Responder::new(key()).manifest(&[Binding::Http, Binding::Stream]).to_object();
    let read = Manifest::from_value(&written.into()).unwrap();
    assert_eq!(read.bindings, [Binding::Stream, Binding::Http]);
    assert_eq!(
        (read.subject_forms.len(), read.derivations),
        (6, vec!["history_card/1".into(), "history_card/2".into()])
    );
}

#[test]
fn a_range_grant_opens_each_record_inside_it_and_no_other() {
    let (log, _) = log_of(3);
    let grants = [Subject::Range(2, 3), Subject::Range(7, 7)].map(Grant::Subject);
    let access = Access { principal: None, grants: &grants };
    // The log ends at index 8, so the last two records do not exist.
    for index in 0..11 {
        let request = latest(Subject::Record(Digest::of(format!("main {index}"))));
        let response = respond(&log, &request, access);
        if [2, 3, 7].contains(&index) {
            assert_eq!(verified(check(&request, &response.bytes)).records()[0].leaf_index, index);
        } else {
            assert_eq!(response.answer, Answer::Refusal(Reason::NotAuthorized), "{index}");
        }
    }
    let inside = Digest::of("main 2");
    let derived = latest(Subject::Record(inside)).derived(DerivationId::Definition(Digest::of("a definition")));
    for request in [derived, latest(Subject::Exchange(inside))] {
        assert_eq!(respond(&log, &request, access).answer, Answer::Refusal(Reason::NotAuthorized));
    }
}
