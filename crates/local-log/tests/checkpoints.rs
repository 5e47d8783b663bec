//! Signing, chains, ledger lines and witnesses, through the public API.

use hindlog_local_log::wire::{Digest, SigningKey, Timestamp, hex};
use hindlog_local_log::{
    ChainError, Checkpoint, CheckpointError, CheckpointLine, Cut, CutError, MemoryTree, Peaks, Receipt, ReceiptClaims,
    ReceiptError, RecordError, Relation, Signed, Signer, Size, Stamp, StampVerdict, TimingWarning, WitnessTree,
    leaf_hash,
};

fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed([seed; 32])
}

fn log(label: &str, count: u64) -> MemoryTree {
    (0..count).map(|index| Digest::of(format!("{label}{index}"))).collect()
}

fn sign_with(signer: &Signer<'_>, label: &str, from: u64, to: u64, second: i64) -> Result<Signed, CutError> {
    let tree = log(label, to);
    Cut::new(&tree, log(label, from).peaks(), tree.peaks())?.sign(signer, Timestamp::from_unix(second).unwrap())
}

fn sign(from: u64, to: u64) -> Signed {
    sign_with(&Signer::new(&key(1), "log"), "a", from, to, 0).unwrap()
}

#[test]
fn what_is_signed_is_what_a_verifier_reads() {
    for (from, to) in (0..12).flat_map(|to| (0..=to).map(move |from| (from, to))) {
        let signed = sign(from, to);
        assert_eq!((signed.legacy.is_some(), signed.record.is_some()), (from < to, from < to));
        for checkpoint in signed.legacy.iter().chain([&signed.draft02]) {
            assert_eq!(Checkpoint::verify(checkpoint.bytes(), Some(&key(1).public())).as_ref(), Ok(checkpoint));
            assert_eq!(checkpoint.compare(&signed.draft02), Relation::SameState);
        }
    }
}

#[test]
fn no_changed_or_missing_byte_goes_unnoticed() {
    let signed = sign(3, 6);
    for bytes in [signed.draft02.bytes(), signed.legacy.unwrap().bytes()] {
        for at in 0..bytes.len() {
            let mut changed = bytes.to_vec();
            changed[at] ^= 1;
            assert!(Checkpoint::verify(&changed, None).is_err() && Checkpoint::verify(&bytes[..at], None).is_err());
        }
    }
}

#[test]
fn a_shortened_or_rewritten_log_is_not_signed() {
    let signed = log("a", 5);
    let shorter = log("a", 4);
    let other = log("b", 9);
    assert!(matches!(
        Cut::new(&shorter, signed.peaks(), shorter.peaks()),
        Err(CutError::Truncated { entries: 4, signed: 5 })
    ));
    assert!(matches!(
        Cut::new(&other, signed.peaks(), other.peaks()),
        Err(CutError::Rewritten { entries: 9, signed: 5 })
    ));
    assert!(matches!(Cut::new(&other, &Peaks::default(), signed.peaks()), Err(CutError::Rewritten { .. })));
}

#[test]
fn a_name_that_no_verifier_would_accept_is_not_signed() {
    for name in [String::new(), "x".repeat(40_000)] {
        assert!(matches!(sign_with(&Signer::new(&key(1), &name), "a", 0, 1, 0), Err(CutError::Name)));
    }
}

#[test]
fn the_legacy_chain_stays_whole_across_an_idle_checkpoint() {
    let [first, idle, last] = [sign(0, 3), sign(3, 3), sign(3, 8)];
    assert_eq!(idle.draft02.follows(&first.draft02).and(last.draft02.follows(&idle.draft02)), Ok(()));
    assert_eq!(last.legacy.unwrap().follows(&first.legacy.unwrap()), Ok(()));
}

#[test]
fn a_checkpoint_under_a_new_key_does_not_follow() {
    let first = sign(0, 3).draft02;
    let next = sign_with(&Signer::new(&key(2), "log"), "a", 3, 5, 0).unwrap().draft02;
    let mismatch = Some(ChainError::Checkpoint(CheckpointError::KeyMismatch));
    assert_eq!(next.follows(&first).err(), mismatch);
}

#[test]
fn a_stranger_cannot_make_a_log_look_forked() {
    let rival = |seed| sign_with(&Signer::new(&key(seed), "log"), "b", 0, 3, 0).unwrap().draft02;
    assert_eq!(sign(0, 3).draft02.compare(&rival(1)), Relation::Equivocation);
    assert_eq!(sign(0, 3).draft02.compare(&rival(2)), Relation::DifferentKeys);
}

#[test]
fn records_chain_by_their_roots() {
    let body = |signed: Signed| signed.record.unwrap().body().clone();
    let rival = body(sign_with(&Signer::new(&key(1), "log"), "b", 3, 5, 0).unwrap());
    let verdicts = [body(sign(3, 5)), rival, body(sign(4, 5)), body(sign(0, 2))].map(|b| b.follows(&body(sign(0, 3))));
    assert_eq!(
        verdicts,
        [
            Ok(()),
            Err(ChainError::Fork { entries: 3 }),
            Err(ChainError::NotContinuous { named: 4, earlier: 3 }),
            Err(ChainError::Rollback { earlier: 3, entries: 2 })
        ]
    );
}

#[test]
fn a_missed_cadence_and_a_backward_time_are_warnings() {
    let key = key(1);
    let at = |second| sign_with(&Signer { cadence: Some(60), ..Signer::new(&key, "log") }, "a", 1, 1, second).unwrap();
    let warnings = [99, 160, 161].map(|second| at(second).draft02.timing_after(&at(100).draft02));
    assert_eq!(
        warnings,
        [Some(TimingWarning::Backwards), None, Some(TimingWarning::Late { seconds: 61, cadence: 60 })]
    );
}

#[test]
fn a_line_reads_back_and_its_two_halves_must_agree() {
    let line = sign_with(&Signer::new(&key(1), "lög\u{7f}😀"), "a", 3, 6, 0).unwrap().line().unwrap();
    let text = line.to_string();
    assert!(text.starts_with(r#"{"checkpoint_cose":"d284"#) && text.contains(r#""l\u00f6g\u007f\ud83d\ude00""#));
    assert_eq!(CheckpointLine::parse(text.as_bytes()).as_ref(), Ok(&line));
    assert_eq!(CheckpointLine::parse(line.record().to_text().as_bytes()).unwrap().cose(), None);

    let other = hex::encode(sign(3, 7).legacy.unwrap().bytes());
    let spliced = text.replace(&hex::encode(line.cose().unwrap().bytes()), &other);
    assert_eq!(CheckpointLine::parse(spliced.as_bytes()), Err(RecordError::CoseDiffers));
}

/// RFC 9162 §2.1.1, as written.
fn merkle_tree_hash(entries: &[Digest]) -> Digest {
    if let [entry] = entries {
        return leaf_hash(entry);
    }
    let (left, right) = entries.split_at(entries.len().next_power_of_two() / 2);
    Digest::of_parts(&[&[1], merkle_tree_hash(left).as_bytes(), merkle_tree_hash(right).as_bytes()])
}

#[test]
fn a_witness_that_keeps_only_nodes_issues_a_receipt_for_every_leaf() {
    let key = key(9);
    let entries = Vec::from_iter((0..24u8).map(|index| Digest::of([index])));
    let claims = ReceiptClaims {
        one_history: true,
        issuer: Some("witness".into()),
        subject: Some("log".into()),
        issued_at: Some(1_800_000_000),
        grade: Some(ReceiptClaims::CONSISTENCY_CHECKED.into()),
    };
    let mut nodes = Vec::new();
    for (newest, entry) in (0..).zip(&entries) {
        let mut tree = WitnessTree::read(nodes.as_slice(), Size::from_leaves(newest).unwrap()).unwrap();
        assert_eq!(tree.append(entry, |_, node| nodes.push(node)), newest);
        let root = merkle_tree_hash(&entries[..=newest as usize]);
        for (index, entry) in (0..=newest).zip(&entries) {
            let bytes = tree.receipt(nodes.as_slice(), index, &key, &claims).unwrap();
            let receipt = Receipt::verify(&bytes, entry, &key.public()).unwrap();
            assert_eq!((receipt.root, receipt.tree_size, receipt.leaf_index), (root, newest + 1, index));
            assert_eq!(receipt.claims, claims);
            assert_eq!(Receipt::verify(&bytes, &root, &key.public()), Err(ReceiptError::Signature));
        }
    }
}

#[test]
fn a_stamp_counts_only_for_its_checkpoint_under_the_pinned_key() {
    let body = sign(0, 3).legacy.unwrap().record_body();
    let mut tree = WitnessTree::default();
    let mut nodes = Vec::new();
    tree.append(&body.entry_hash(), |_, node| nodes.push(node));
    let mut receipt = tree.receipt(nodes.as_slice(), 0, &key(9), &ReceiptClaims::default()).unwrap();
    let stamp = Stamp::new("https://witness.example", &body.entry_hash(), &receipt, 0, 1);

    let verdicts = [Some(key(9).public()), Some(key(8).public()), None].map(|key| stamp.verify(&body, key.as_ref()));
    assert_eq!(verdicts.each_ref().map(StampVerdict::code), ["witnessed", "invalid", "unverified"]);
    assert_eq!(stamp.verify(&sign(0, 4).draft02.record_body(), Some(&key(9).public())).code(), "invalid");

    // The first protected header is `alg`: -8 becomes -7.
    receipt[5] -= 1;
    assert_eq!(Receipt::verify(&receipt, &body.entry_hash(), &key(9).public()), Err(ReceiptError::Unsupported));
}
