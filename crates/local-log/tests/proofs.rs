//! The tree and its proofs: every small case, and seeded large ones.

use std::cell::RefCell;

use hindlog_local_log::wire::Digest;
use hindlog_local_log::{
    ConsistencyPaths, ConsistencyProof, InclusionPath, InclusionProof, MemoryTree, NodeReader, Peaks, RangeProof,
    ReadError, Size, SizeError,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn entry(index: u64) -> Digest {
    Digest::of(index.to_be_bytes())
}

fn size(leaves: u64) -> Size {
    Size::from_leaves(leaves).unwrap()
}

fn state(log: &impl NodeReader, leaves: u64) -> Peaks {
    Peaks::read(log, size(leaves)).unwrap()
}

/// Every copy of `value` with one node changed, or one list an item shorter or longer.
fn damaged(value: &Value) -> Vec<Value> {
    let other = Value::from(Digest::of("other").to_string());
    let within = |path: String, part: &Value| {
        damaged(part).into_iter().map(move |part| {
            let mut whole = value.clone();
            *whole.pointer_mut(&path).unwrap() = part;
            whole
        })
    };
    match value {
        Value::String(text) if text.len() == 64 => vec![other],
        Value::Object(members) => members.iter().flat_map(|(name, part)| within(format!("/{name}"), part)).collect(),
        Value::Array(items) => {
            let shorter = items.split_last().map(|(_, rest)| Value::from(rest));
            let longer = items.iter().chain([items.last().unwrap_or(&other)]).cloned().collect();
            let changed = items.iter().enumerate().flat_map(|(index, part)| within(format!("/{index}"), part));
            changed.chain(shorter).chain([longer]).collect()
        }
        _ => Vec::new(),
    }
}

#[track_caller]
fn assert_only_intact_passes<P: Serialize + DeserializeOwned>(proof: &P, passes: impl Fn(P) -> bool) {
    let intact = serde_json::to_value(proof).unwrap();
    assert!(passes(P::deserialize(&intact).unwrap()), "{intact}");
    for proof in damaged(&intact) {
        assert!(!P::deserialize(&proof).is_ok_and(&passes), "{proof}");
    }
}

fn check_inclusion(log: &MemoryTree, leaves: u64, index: u64) {
    let signed = state(log, leaves);
    let proof = InclusionProof::prove(log, signed.size(), index).unwrap();
    assert_only_intact_passes(&proof, |proof| proof.verify(&signed.root(), size(leaves), index, &entry(index)).is_ok());
    let path = InclusionPath::from_cbor(&InclusionPath::prove(log, signed.size(), index).unwrap().to_cbor()).unwrap();
    assert_eq!(path.verify(&signed, &entry(index)), Ok(index));
    assert!(path.verify(&signed, &entry(index + 1)).is_err());
}

fn check_consistency(log: &MemoryTree, from: u64, to: u64) {
    let old = state(log, from);
    let new = state(log, to);
    let proof = ConsistencyProof::prove(log, old.size(), new.size()).unwrap();
    assert_only_intact_passes(&proof, |proof| proof.verify(&old.root(), old.size(), &new.root(), new.size()).is_ok());

    let paths = ConsistencyPaths::prove(log, old.size(), new.size()).unwrap();
    let paths = ConsistencyPaths::from_cbor(&paths.to_cbor()).unwrap();
    assert_eq!(paths.verify(&old, &new), Ok(()));
    assert!(with_a_peak_changed(&old).all(|old| paths.verify(&old, &new).is_err()));
    assert!(with_a_peak_changed(&new).all(|new| paths.verify(&old, &new).is_err()));
}

fn with_a_peak_changed(state: &Peaks) -> impl Iterator<Item = Peaks> {
    (0..state.hashes().len()).map(|changed| {
        let mut hashes = state.hashes().to_vec();
        hashes[changed] = Digest::of("other");
        Peaks::new(state.size(), hashes).unwrap()
    })
}

fn check_range(log: &MemoryTree, leaves: u64, from: u64, to: u64) {
    let root = state(log, leaves).root();
    let mut entries = Vec::from_iter((from..=to).map(entry));
    let proof = RangeProof::prove(log, size(leaves), from..=to).unwrap();
    assert_only_intact_passes(&proof, |proof| proof.verify(&root, size(leaves), from..=to, &entries).is_ok());
    entries[(to - from) as usize / 2] = Digest::of("other");
    assert!(proof.verify(&root, size(leaves), from..=to, &entries).is_err());
}

#[test]
fn sizes_are_exactly_the_node_counts_that_appending_reaches() {
    let mut log = MemoryTree::default();
    for nodes in 0..3000 {
        if log.nodes().len() as u64 == nodes {
            assert_eq!((Size::from_nodes(nodes), log.size().nodes()), (Ok(log.size()), nodes));
            log.append(&entry(nodes));
        } else {
            assert_eq!(Size::from_nodes(nodes), Err(SizeError::Incomplete(nodes)));
        }
    }
    assert_eq!(Size::from_nodes((1 << 50) - 1), Size::from_leaves(1 << 49));
    assert_eq!(
        [Size::from_nodes(1 << 50), Size::from_leaves((1 << 49) + 1)],
        [1 << 50, (1 << 49) + 1].map(|given| Err(SizeError::TooLarge(given)))
    );
}

#[test]
fn appending_from_stored_peaks_yields_the_next_nodes_and_changes_none() {
    let log: MemoryTree = (0..70).map(entry).collect();
    let mut stored = Vec::new();
    for index in 0..70 {
        Peaks::read(stored.as_slice(), size(index)).unwrap().append(&entry(index), |position, node| {
            assert_eq!(position, stored.len() as u64);
            stored.push(node);
        });
    }
    assert_eq!(stored, log.nodes());
}

#[test]
fn every_small_proof_passes_and_any_damage_fails() {
    let log: MemoryTree = (0..34).map(entry).collect();
    for leaves in 0..=34 {
        (0..leaves).for_each(|index| check_inclusion(&log, leaves, index));
        (0..=leaves).for_each(|from| check_consistency(&log, from, leaves));
    }
    for leaves in 1..=17 {
        (0..leaves).for_each(|to| (0..=to).for_each(|from| check_range(&log, leaves, from, to)));
    }
}

#[test]
fn a_log_with_any_entry_replaced_cannot_prove_consistency() {
    let honest: MemoryTree = (0..20).map(entry).collect();
    for replaced in 0..20 {
        let forged: MemoryTree = (0..20).map(|index| entry(if index == replaced { 99 } else { index })).collect();
        for (from, to) in (0..=20).flat_map(|to| (0..=to).map(move |from| (from, to))) {
            let proof = ConsistencyPaths::prove(&forged, size(from), size(to)).unwrap();
            assert_eq!(proof.verify(&state(&honest, from), &state(&forged, to)).is_ok(), from <= replaced);
        }
    }
}

#[test]
fn proving_refuses_what_the_log_does_not_hold() {
    let log: MemoryTree = (0..5).map(entry).collect();
    assert!(matches!(
        InclusionPath::prove(&log, size(5), u64::MAX),
        Err(ReadError::OutOfRange { index: u64::MAX, entries: 5 })
    ));
    assert!(matches!(ConsistencyProof::prove(&log, size(5), size(4)), Err(ReadError::Reversed { from: 5, to: 4 })));
    assert!(matches!(
        RangeProof::prove(&log, size(5), 0..=u64::MAX),
        Err(ReadError::OutOfRange { index: u64::MAX, entries: 5 })
    ));
    assert!(matches!(InclusionProof::prove(&log, size(6), 4), Err(ReadError::Missing(8))));
}

struct Reader<F>(F);

impl<F: Fn(&[u64]) -> Result<Vec<Digest>, ReadError>> NodeReader for Reader<F> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.0(positions)
    }
}

#[test]
fn a_reader_that_returns_too_few_nodes_is_an_error() {
    let proof = ConsistencyProof::prove(&Reader(|_: &[u64]| Ok(vec![entry(0)])), size(3), size(9));
    assert!(matches!(proof, Err(ReadError::Storage(_))));
}

#[test]
fn many_paths_come_from_one_read_without_repeats() {
    let log: MemoryTree = (0..45).map(entry).collect();
    let reads = RefCell::new(Vec::new());
    let reader = Reader(|positions: &[u64]| {
        reads.borrow_mut().push(positions.to_vec());
        log.read_nodes(positions)
    });
    let indexes = [44, 3, 2, 3, 40];
    let singly = indexes.map(|index| InclusionPath::prove(&log, log.size(), index).unwrap());
    assert_eq!(InclusionPath::prove_each(&reader, log.size(), &indexes).unwrap(), singly);
    assert!(matches!(reads.borrow().as_slice(), [read] if read.is_sorted_by(|a, b| a < b)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 48, ..Default::default() })]

    #[test]
    fn proofs_hold_in_larger_logs(mut points in prop::array::uniform3(0..3000u64)) {
        points.sort_unstable();
        let [from, to, last] = points;
        let log: MemoryTree = (0..last + 9).map(entry).collect();
        check_inclusion(&log, last + 1, to);
        check_consistency(&log, from, last);
        check_range(&log, last + 1, from, to.min(from + 100));
    }

    #[test]
    fn sizes_convert_both_ways(leaves in 0..=1u64 << 49) {
        prop_assert_eq!(size(leaves).nodes(), 2 * leaves - u64::from(leaves.count_ones()));
        prop_assert_eq!(Size::from_nodes(size(leaves).nodes()), Ok(size(leaves)));
    }
}

#[test]
fn a_failed_write_leaves_the_state_as_it_was_and_can_be_tried_again() {
    let log: MemoryTree = (0..70).map(entry).collect();
    let mut state = Peaks::default();
    let mut stored = Vec::new();
    for index in 0..70 {
        let before = state.clone();
        assert_eq!(state.try_append(&entry(index), |_, _| Err("disk full")), Err("disk full"));
        assert_eq!(state, before);
        let written = state.try_append(&entry(index), |first, nodes| {
            assert_eq!(first, stored.len() as u64);
            stored.extend(nodes);
            Ok::<_, ()>(())
        });
        assert_eq!(written, Ok(()));
    }
    assert_eq!((&stored[..], &state), (log.nodes(), log.peaks()));
}

#[test]
fn a_proof_for_another_size_or_entry_says_which() {
    let log: MemoryTree = (0..5).map(entry).collect();
    let proof = InclusionProof::prove(&log, size(5), 4).unwrap();
    let message =
        |leaves, index| proof.verify(&log.peaks().root(), size(leaves), index, &entry(4)).unwrap_err().to_string();
    assert_eq!(message(3, 4), "the proof is for a log of 8 nodes, not 4");
    assert_eq!(message(5, 1), "the proof is for the index 4, not 1");
    let earlier = Peaks::read(&log, size(3)).unwrap();
    let outside = InclusionPath::prove(&log, size(5), 4).unwrap().verify(&earlier, &entry(4)).unwrap_err();
    assert_eq!(outside.to_string(), "the proof is for the index 4, and the log has 3 entries");
}
