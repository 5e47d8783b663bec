//! Checks a list of checkpoints or a history card (§8.1, and §8.1.2 of revision -03).

use hindlog_local_log::{ChainError, Checkpoint, Size};
use hindlog_wire::json::{Object, Value};

use super::content::{Content, accept_checkpoint, check_head, check_names, split_artifact};
use super::failure::{Failure, Finding, malformed, require};
use super::trust::Trust;
use crate::member::lowercase_hex;
use crate::{DerivationId, Envelope, card};

const PROOF: &str = "consistency_from_previous";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    List,
    Card,
    SampledCard,
}

/// Checks the artifact. Each step runs over all entries before the next step starts, so the finding does not depend on
/// which entry is at fault.
pub(super) fn check(envelope: &Envelope, trust: &Trust) -> Result<Content, Failure> {
    let shape = match envelope.derivation() {
        None => Shape::List,
        Some(DerivationId::HistoryCard2) => Shape::SampledCard,
        Some(_) => Shape::Card,
    };
    let (members, entries) = split_artifact(envelope, if shape == Shape::List { "checkpoints" } else { "history" })?;
    // Revision -03 lets a deployment choose a sampled card's other members, so only those present are checked.
    if shape != Shape::SampledCard {
        check_head(&members, envelope, true)?;
    }
    let statements = entries.iter().map(|entry| statement(entry, shape)).collect::<Option<Vec<_>>>();
    let statements = statements.ok_or_else(|| malformed("an entry is malformed"))?;
    check_names(&members, envelope)?;
    require(envelope.subject().is_stream(), Finding::NamesMismatch, "a card answers only for a whole log")?;
    if shape == Shape::SampledCard {
        check_positions(&members, &entries)?;
    }

    let mut checkpoints: Vec<Checkpoint> = Vec::with_capacity(statements.len());
    for (number, statement) in (1..).zip(statements) {
        checkpoints.push(accept_checkpoint(&statement, number, checkpoints.first(), trust)?);
    }
    check_chain(&checkpoints, shape)?;
    if shape != Shape::List {
        check_proofs(&checkpoints, &entries)?;
    }

    let inside = checkpoints.iter().zip(&entries).flat_map(|(checkpoint, entry)| {
        entry["receipts"].as_array().unwrap_or_default().iter().map(|stamp| (checkpoint.digest(), stamp.clone()))
    });
    let stamps = inside.collect();
    let anchor = checkpoints.pop().ok_or_else(|| malformed("the artifact lists no checkpoint"))?;
    Ok(Content { members, before_anchor: checkpoints, anchor, records: Vec::new(), stamps })
}

/// Returns an entry's checkpoint, or `None` if the entry does not have the form that `shape` requires.
fn statement(entry: &Value, shape: Shape) -> Option<Vec<u8>> {
    let has_proof = || entry.get(PROOF).is_some_and(|proof| proof.is_null() || proof.as_str().is_some());
    let fits = match shape {
        Shape::List => return lowercase_hex(entry),
        Shape::Card => entry.as_object()?.len() == 2,
        Shape::SampledCard => entry["position"].as_u64().is_some() && entry["receipts"].as_array().is_some(),
    };
    lowercase_hex(&entry["checkpoint"]).filter(|_| fits && has_proof())
}

fn check_positions(members: &Object, entries: &[Value]) -> Result<(), Failure> {
    let window = members["window"].as_u64().ok_or_else(|| malformed("the card has no window"))?;
    require(card::WINDOWS.contains(&window), Finding::PositionsWrong, "the window is not from 1 to 64")?;
    let listed: Vec<u64> = entries.iter().filter_map(|entry| entry["position"].as_u64()).collect();
    let is_the_sample = listed.last().is_some_and(|&last| listed == card::sampled_positions(last, window));
    require(is_the_sample, Finding::PositionsWrong, "the positions are not those that the window calls for")
}

fn check_chain(checkpoints: &[Checkpoint], shape: Shape) -> Result<(), Failure> {
    let from_start = checkpoints.first().is_some_and(|first| first.previous().size() == Size::ZERO);
    require(from_start, Finding::NotFromStart, "the first checkpoint listed follows another")?;
    for (number, pair) in (2..).zip(checkpoints.windows(2)) {
        let broken = |cause: String| Failure::new(Finding::ChainBroken, format!("checkpoint {number}: {cause}"));
        match pair[1].follows(&pair[0]) {
            // A sampled card skips checkpoints. The gaps are covered by the proofs, which `check_proofs` verifies.
            Ok(()) | Err(ChainError::NotContinuous { .. }) if shape == Shape::SampledCard => {}
            Ok(()) if pair[1].size() == pair[0].size() => return Err(broken("the log did not grow".into())),
            Ok(()) => {}
            Err(error) => return Err(broken(error.to_string())),
        }
    }
    Ok(())
}

fn check_proofs(checkpoints: &[Checkpoint], entries: &[Value]) -> Result<(), Failure> {
    let first_has_none = entries.first().is_some_and(|first| first[PROOF].is_null());
    require(first_has_none, Finding::ProofInvalid, "the first checkpoint has a consistency proof but no predecessor")?;
    for (number, (pair, entry)) in (2..).zip(checkpoints.windows(2).zip(entries.iter().skip(1))) {
        if !lowercase_hex(&entry[PROOF]).is_some_and(|proof| pair[1].is_proved_to_extend(&pair[0], &proof)) {
            let detail = format!("checkpoint {number} is not proved to extend the one before it");
            return Err(Failure::new(Finding::ProofInvalid, detail));
        }
    }
    Ok(())
}
