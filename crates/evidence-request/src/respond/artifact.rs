//! Builds an artifact and its material. Nothing is served that has not first been checked against the signed anchor.

use hindlog_local_log::{Checkpoint, ConsistencyPaths, InclusionPath, NodeReader, Peaks, ReadError, Size, Stamp};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, hex, object};

use super::prefetch::Prefetched;
use super::{Anchor, Holdings, Limits, RespondError, Selection, Stop, StoredCheckpoint, StoredRecord};
use crate::check::records::is_body_of;
use crate::envelope::{MaterialKind, artifact_head};
use crate::{Coverage, DerivationId, Reason, Request, Subject, card};

/// The number of records per read. Reading in batches lets the byte limit stop an oversized answer early.
const RECORDS_PER_READ: usize = 256;

/// A record's digest and body.
type Record = (Digest, Vec<u8>);

pub(super) struct Artifact {
    pub bytes: Vec<u8>,
    pub served_under: Digest,
    pub material: Vec<(MaterialKind, Vec<u8>)>,
    /// The witnesses' receipts for the checkpoints in the artifact or its material.
    receipts: Vec<(Digest, Stamp)>,
}

pub(super) struct Assembly<'a> {
    pub holdings: &'a dyn Holdings,
    pub request: &'a Request,
    pub anchor: Anchor,
    pub limits: Limits,
}

impl Assembly<'_> {
    pub fn build(&self, selection: Selection) -> Result<Artifact, Stop> {
        let served_under = self.anchor.digest;
        let mut artifact = Artifact { bytes: Vec::new(), served_under, material: Vec::new(), receipts: Vec::new() };
        let members = match selection {
            Selection::Checkpoints => self.history(&mut artifact)?,
            Selection::Records(leaves) if matches!(self.request.subject, Subject::Record(_)) => {
                let (anchor, mut records) = self.proven_records(&leaves, &mut artifact)?;
                if anchor.previous().size() != Size::ZERO {
                    let proof = self.consistency(anchor.previous(), &anchor)?;
                    artifact.material.push((MaterialKind::ConsistencyProof, proof));
                }
                let (_, body) = records.pop().ok_or_else(|| RespondError::Damaged("a record is missing".into()))?;
                artifact.bytes = body;
                return Ok(artifact);
            }
            Selection::Records(leaves) => object! { "records" => self.record_entries(&leaves, &mut artifact)? },
            Selection::Derived(mut derived) => {
                derived.records.sort_unstable();
                derived.records.dedup();
                if !derived.records.is_empty() {
                    derived.members.insert("records", self.record_entries(&derived.records, &mut artifact)?);
                }
                derived.members
            }
        };
        let Request { subject, derivation, .. } = self.request;
        let head = artifact_head(served_under, self.holdings.stream(), subject, derivation.as_ref());
        artifact.bytes = members.into_iter().chain(head).collect::<Object>().canonical()?.into_bytes();
        Ok(artifact)
    }

    /// Builds the envelope's `anchor` member. As with the peers, a minimum size is requested in leaves but answered in
    /// nodes.
    pub fn envelope_anchor(&self, named: Digest) -> Result<Object, RespondError> {
        let mut anchor = object! { "digest" => named };
        match self.request.coverage {
            Coverage::Pin(_) => {}
            Coverage::MinLeaves(_) => anchor.insert("freshness", size_of(self.anchor.leaves)?.nodes()),
            Coverage::MinTime(_) => anchor.insert("freshness", self.anchor.issued_at.floor_second()),
        }
        Ok(anchor)
    }

    /// Builds the members that the envelope's signature does not cover. Each has a signature or a proof of its own.
    pub fn companions(&self, artifact: &Artifact) -> Result<Object, RespondError> {
        let receipt = |(checkpoint, stamp): &(Digest, Stamp)| {
            let witness = Value::from_typed(stamp).map_err(ReadError::storage)?;
            Ok(object! { "checkpoint" => *checkpoint, "witness" => witness })
        };
        let receipts = artifact.receipts.iter().map(receipt).collect::<Result<Value, ReadError>>()?;
        let mut members = Object::new();
        if !artifact.receipts.is_empty() {
            members.insert("witness_receipts", receipts);
        }
        members.insert_some("since_proof", self.since_proof()?);
        Ok(members)
    }

    /// Builds `since_proof`: the first checkpoint that is at least as large as the requester's, and the consistency
    /// proof from there to the anchor (§5). This reveals nothing that a history card does not.
    fn since_proof(&self) -> Result<Option<Object>, RespondError> {
        let since = self.request.since_leaves.filter(|leaves| (1..self.anchor.leaves).contains(leaves));
        let Some(leaves) = since else { return Ok(None) };
        let Some(bridge) = self.holdings.earliest_anchor_covering(leaves - 1)? else { return Ok(None) };
        let (bridge, _) = self.checkpoint(&bridge)?;
        let (anchor, _) = self.checkpoint(&self.anchor)?;
        let proof = self.consistency(bridge.state(), &anchor)?;
        Ok(Some(object! { "checkpoint" => hex::encode(bridge.bytes()), "consistency" => hex::encode(proof) }))
    }

    /// Builds the members of a checkpoint list or a history card.
    fn history(&self, artifact: &mut Artifact) -> Result<Object, RespondError> {
        let is_sampled = self.request.derivation == Some(DerivationId::HistoryCard2);
        let last = self.anchor.position;
        let positions = if is_sampled { card::sampled_positions(last, card::WINDOW) } else { (0..=last).collect() };
        let mut stored = self.stored(&positions, &self.anchor)?;
        for checkpoint in &mut stored {
            artifact.receipts.extend(checkpoint.stamps.drain(..).map(|stamp| (checkpoint.digest, stamp)));
        }
        let statements = stored.iter().map(|checkpoint| hex::encode(&checkpoint.statement));
        if self.request.derivation.is_none() {
            return Ok(object! { "checkpoints" => statements.collect::<Value>() });
        }
        let proofs = [None].into_iter().chain(self.links(&stored)?.into_iter().map(Some));
        let entries = statements.zip(proofs).zip(positions).map(|((statement, proof), position)| {
            let mut entry = object! { "checkpoint" => statement, "consistency_from_previous" => proof };
            if is_sampled {
                entry.insert("position", position);
                // A late receipt would change the card's bytes under a fixed anchor, so receipts are sent outside the
                // card.
                entry.insert("receipts", Value::Array(Vec::new()));
            }
            entry
        });
        let mut card = object! { "history" => entries.collect::<Value>() };
        if is_sampled {
            card.insert("window", card::WINDOW);
        }
        Ok(card)
    }

    /// Returns the consistency proof, in hex, between each two consecutive checkpoints. The proofs are verified
    /// backwards from the anchor's signed state, so one signature check authenticates every node in them.
    fn links(&self, stored: &[StoredCheckpoint]) -> Result<Vec<String>, RespondError> {
        let sizes = stored.iter().map(|checkpoint| size_of(checkpoint.leaves)).collect::<Result<Vec<_>, _>>()?;
        let prove = |nodes: &dyn NodeReader, pair: &[Size]| {
            Ok::<_, ReadError>((Peaks::read(nodes, pair[0])?, ConsistencyPaths::prove(nodes, pair[0], pair[1])?))
        };
        let nodes = Prefetched::for_run(self.holdings, |nodes| {
            sizes.windows(2).try_for_each(|pair| prove(nodes, pair).map(drop))
        })?;
        let mut later = self.checkpoint(&self.anchor)?.0.state().clone();
        let mut links = Vec::with_capacity(sizes.len());
        for pair in sizes.windows(2).rev() {
            let (earlier, proof) = prove(&nodes, pair)?;
            proof.verify(&earlier, &later).map_err(|_| damaged_tree(pair[1]))?;
            links.push(hex::encode(proof.to_cbor()));
            later = earlier;
        }
        links.reverse();
        Ok(links)
    }

    fn record_entries(&self, leaves: &[u64], artifact: &mut Artifact) -> Result<Value, Stop> {
        let (_, records) = self.proven_records(leaves, artifact)?;
        let entry = |((digest, body), &leaf): (Record, &u64)| {
            object! { "body" => hex::encode(body), "digest" => digest, "leaf_index" => leaf }
        };
        Ok(records.into_iter().zip(leaves).map(entry).collect())
    }

    /// Returns the anchor and the records at `leaves`, and adds the anchor and each record's inclusion proof to the
    /// material.
    fn proven_records(&self, leaves: &[u64], artifact: &mut Artifact) -> Result<(Checkpoint, Vec<Record>), Stop> {
        let records = self.servable_records(leaves)?;
        let (anchor, stamps) = self.checkpoint(&self.anchor)?;
        artifact.receipts.extend(stamps.into_iter().map(|stamp| (self.anchor.digest, stamp)));
        artifact.material.push((MaterialKind::Checkpoint, anchor.bytes().into()));
        for (proof, (digest, body)) in
            InclusionPath::prove_each(self.holdings, anchor.size(), leaves)?.iter().zip(&records)
        {
            if !is_body_of(body, *digest) || proof.verify(anchor.state(), digest).is_err() {
                let position = proof.leaf_index();
                return Err(RespondError::Damaged(format!("the record at position {position} fails its proof")).into());
            }
            artifact.material.push((MaterialKind::InclusionProof, proof.to_cbor()));
        }
        Ok((anchor, records))
    }

    fn servable_records(&self, leaves: &[u64]) -> Result<Vec<Record>, Stop> {
        let mut records = Vec::with_capacity(leaves.len());
        let mut room = self.limits.record_bytes;
        for chunk in leaves.chunks(RECORDS_PER_READ) {
            for record in all_of(chunk, self.holdings.records(chunk)?, "record")? {
                // Policy may refuse a whole set, but may never leave records out of it (§5).
                let (digest, body) = match record {
                    StoredRecord::Servable { digest, body } => (digest, body),
                    StoredRecord::Private => return Err(Stop::Refuse(Reason::NotAuthorized)),
                    StoredRecord::Expired => return Err(Stop::Refuse(Reason::RetentionExpired)),
                };
                room = room.checked_sub(body.len()).ok_or(Stop::OverLimit)?;
                records.push((digest, body));
            }
        }
        Ok(records)
    }

    fn consistency(&self, earlier: &Peaks, anchor: &Checkpoint) -> Result<Vec<u8>, RespondError> {
        let proof = ConsistencyPaths::prove(self.holdings, earlier.size(), anchor.size())?;
        proof.verify(earlier, anchor.state()).map_err(|_| damaged_tree(anchor.size()))?;
        Ok(proof.to_cbor())
    }

    fn checkpoint(&self, anchor: &Anchor) -> Result<(Checkpoint, Vec<Stamp>), RespondError> {
        let verified = self.stored(&[anchor.position], anchor)?.pop().and_then(|stored| {
            let checkpoint = Checkpoint::verify(&stored.statement, None).ok()?;
            (checkpoint.size().leaves() == anchor.leaves).then_some((checkpoint, stored.stamps))
        });
        verified.ok_or_else(|| damaged_checkpoint(anchor.position))
    }

    /// Reads the checkpoints at `positions` and checks their digests. The one at the position of `last` must also be
    /// `last`.
    fn stored(&self, positions: &[u64], last: &Anchor) -> Result<Vec<StoredCheckpoint>, RespondError> {
        let stored = all_of(positions, self.holdings.checkpoints(positions)?, "checkpoint")?;
        let is_intact = |checkpoint: &StoredCheckpoint, position| {
            Digest::of(&checkpoint.statement) == checkpoint.digest
                && (position != last.position || checkpoint.digest == last.digest)
        };
        match stored.iter().zip(positions).find(|(checkpoint, position)| !is_intact(checkpoint, **position)) {
            Some((_, &position)) => Err(damaged_checkpoint(position)),
            None => Ok(stored),
        }
    }
}

fn all_of<T>(wanted: &[u64], found: Vec<T>, what: &str) -> Result<Vec<T>, RespondError> {
    if found.len() == wanted.len() { Ok(found) } else { Err(RespondError::Damaged(format!("a {what} is missing"))) }
}

fn size_of(leaves: u64) -> Result<Size, RespondError> {
    Size::from_leaves(leaves).map_err(|error| RespondError::Damaged(error.to_string()))
}

fn damaged_checkpoint(position: u64) -> RespondError {
    RespondError::Damaged(format!("the checkpoint at position {position} is not the one that was signed"))
}

fn damaged_tree(size: Size) -> RespondError {
    RespondError::Damaged(format!("the tree of the first {} records is not the one that was signed", size.leaves()))
}
