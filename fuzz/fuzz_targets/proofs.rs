//! No proof but the true one verifies, and no bytes make a checkpoint's reader panic.
#![no_main]

use std::sync::LazyLock;

use hindlog_local_log::{
    Checkpoint, CheckpointLine, ConsistencyPaths, ConsistencyProof, InclusionPath, InclusionProof, MemoryTree, Peaks,
    RangeProof, Size,
};
use hindlog_wire::{Digest, SigningKey, cose};

static ENTRIES: LazyLock<Vec<Digest>> = LazyLock::new(|| (0..21).map(|k| Digest::of(format!("log-a:{k}"))).collect());
static TREE: LazyLock<MemoryTree> = LazyLock::new(|| ENTRIES.iter().copied().collect());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (state, size, root) = (TREE.peaks(), TREE.size(), TREE.peaks().root());
    let earlier = Peaks::read(&*TREE, Size::from_leaves(7).unwrap()).unwrap();
    if let Ok(proof) = InclusionPath::from_cbor(bytes)
        && let Some(entry) = ENTRIES.get(proof.leaf_index() as usize)
        && let Ok(index) = proof.verify(state, entry)
    {
        assert_eq!(InclusionPath::prove(&*TREE, size, index).unwrap().to_cbor(), bytes);
    }
    if ConsistencyPaths::from_cbor(bytes).is_ok_and(|proof| proof.verify(&earlier, state).is_ok()) {
        assert_eq!(ConsistencyPaths::prove(&*TREE, earlier.size(), size).unwrap().to_cbor(), bytes);
    }
    let _ = serde_json::from_slice(bytes).map(|proof: InclusionProof| proof.verify(&root, size, 3, &ENTRIES[3]));
    let _ = serde_json::from_slice(bytes).map(|proof: ConsistencyProof| proof.verify_states(&earlier, state));
    let _ = serde_json::from_slice::<RangeProof>(bytes);
    let _ = CheckpointLine::parse(bytes);

    // The claims are read only once the signature holds, so they are signed again.
    if let Ok(message) = cose::Sign1::parse(bytes, hindlog_wire::cbor::Rules::ANY_ORDER) {
        let key = SigningKey::from_seed([7; 32]);
        let mut header = message.protected;
        header.retain(|(label, _)| *label != cose::KID.into());
        header.push((cose::KID.into(), key.public().as_bytes().as_slice().into()));
        let header = hindlog_wire::cbor::encode(&header.into());
        let _ = Checkpoint::verify(&cose::sign(&key, &header, &message.payload.unwrap_or_default()), None);
    }
});
