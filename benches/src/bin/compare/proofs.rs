//! Proofs over a large tree in memory.

use std::hint::black_box;

use anyhow::{Result, ensure};
use cll::mmr;
use hindlog::wire::Digest;
use hindlog_benches::digest_of;
use hindlog_local_log::{ConsistencyProof, InclusionProof, MemoryTree, Peaks, Size};

use crate::race::Job;
use crate::workload::Workload;

const PROOFS: u64 = 5000;

pub fn run(work: &Workload) -> Result<()> {
    let entries: Vec<Digest> = (0..work.large).map(|number| digest_of("entry", number)).collect();
    let (ours, mut theirs) = (MemoryTree::from_iter(entries.iter().copied()), mmr::MemoryNodeStore::new());
    for entry in &entries {
        mmr::add_leaf(&mut theirs, mmr::leaf_hash(entry.as_bytes()))?;
    }
    let (size, root) = (ours.size(), ours.peaks().root());
    let mut dice = fastrand::Rng::with_seed(1);
    let leaves: Vec<u64> = (0..PROOFS).map(|_| dice.u64(1..work.large)).collect();
    let job = |name: &str, target| Job::new(name, target, PROOFS);

    let peer_inclusion = |leaf: &u64| mmr::inclusion_proof(&theirs, *leaf, size.nodes());
    let our_inclusion = |leaf: &u64| InclusionProof::prove(&ours, size, *leaf);
    let (peer_proofs, our_proofs) = (all(&leaves, peer_inclusion)?, all(&leaves, our_inclusion)?);
    for (peer, ours) in peer_proofs.iter().zip(&our_proofs) {
        ensure!(serde_json::to_value(ours)?["witness"] == serde_json::json!(peer.witness), "inclusion proofs differ");
    }
    job("Make an inclusion proof", 4.0).race(|| each(&leaves, peer_inclusion), || each(&leaves, our_inclusion))?;
    let entry = |leaf: &u64| &entries[*leaf as usize];
    job("Check an inclusion proof", 2.5).race(
        || {
            let holds = |(leaf, proof)| {
                mmr::verify_inclusion(root.as_bytes(), size.nodes(), leaf, entry(&leaf).as_bytes(), proof)
            };
            all_hold(leaves.iter().copied().zip(&peer_proofs).map(holds))
        },
        || {
            all_hold(
                leaves
                    .iter()
                    .zip(&our_proofs)
                    .map(|(leaf, proof)| proof.verify(&root, size, *leaf, entry(leaf)).is_ok()),
            )
        },
    )?;

    let earlier = |leaves: &u64| -> Result<_> {
        let size = Size::from_leaves(*leaves)?;
        Ok((size, Peaks::read(&ours, size)?.root()))
    };
    let olds: Vec<_> = leaves.iter().map(earlier).collect::<Result<_>>()?;
    let peer_growth = |(old, _): &(Size, Digest)| mmr::consistency_proof(&theirs, old.nodes(), size.nodes());
    let our_growth = |(old, _): &(Size, Digest)| ConsistencyProof::prove(&ours, *old, size);
    let (peer_proofs, our_proofs) = (all(&olds, peer_growth)?, all(&olds, our_growth)?);
    for (peer, ours) in peer_proofs.iter().zip(&our_proofs) {
        ensure!(serde_json::to_value(ours)?["witness"] == serde_json::json!(peer.witness), "consistency proofs differ");
    }
    job("Make a consistency proof", 4.0).race(|| each(&olds, peer_growth), || each(&olds, our_growth))?;
    job("Check a consistency proof", 2.0).race(
        || {
            all_hold(olds.iter().zip(&peer_proofs).map(|((old, old_root), proof)| {
                mmr::verify_consistency(old_root.as_bytes(), old.nodes(), root.as_bytes(), size.nodes(), proof)
            }))
        },
        || {
            all_hold(
                olds.iter().zip(&our_proofs).map(|((old, was), proof)| proof.verify(was, *old, &root, size).is_ok()),
            )
        },
    )
}

fn all<I, P, E>(inputs: &[I], prove: impl Fn(&I) -> Result<P, E>) -> Result<Vec<P>, E> {
    inputs.iter().map(prove).collect()
}

fn each<I, P, E: Into<anyhow::Error>>(inputs: &[I], prove: impl Fn(&I) -> Result<P, E>) -> Result<()> {
    inputs.iter().try_for_each(|input| black_box(prove(input)).map(drop).map_err(Into::into))
}

fn all_hold(mut verdicts: impl Iterator<Item = bool>) -> Result<()> {
    ensure!(verdicts.all(|holds| holds), "a true proof was refused");
    Ok(())
}
