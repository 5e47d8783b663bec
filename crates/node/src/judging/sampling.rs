//! Chooses the records that a program is to judge: the same number from each peer, however busy the peer is.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use hindlog_capsule::disclosure::Field;
use hindlog_history::{Index, Source, Subject, Work};
use hindlog_store::{Order, Reader, random};
use hindlog_wire::json::Object;
use hindlog_wire::{Digest, object};

use super::decided::verdicts_about;
use super::rows::Rows;
use super::subjects::gave_no_answer;
use crate::private::Private;
use crate::selection::Facets;
use crate::spellings::Namespace;
use crate::{Name, Node, Result, Selection};

/// Each place in the sample has this many candidates. Recent work shows soonest that a peer has gone bad, and
/// the draw keeps the peer from knowing which answers will be judged.
const CANDIDATES_PER_PLACE: usize = 10;
/// The search for a peer's candidates ends after this many records for each place in the sample, or after
/// [`LEAST_EXAMINED`] if that is more. So a run does not get slower as judged or unkept records pile up.
const EXAMINED_PER_PLACE: usize = 100;
const LEAST_EXAMINED: usize = 10_000;

/// A record in a sample.
pub(super) struct Sampled {
    pub seq: u64,
    pub subject: Subject,
    /// What the program is given.
    pub line: Object,
}

#[derive(Default)]
pub(super) struct Sample {
    /// How many records each peer gave, for the peers that have a selected action.
    pub by_peer: BTreeMap<String, usize>,
    /// The records, in log order.
    pub records: Vec<Sampled>,
}

impl Node {
    /// Draws up to `per_peer` of each peer's selected actions that have a kept output and no verdict of this node.
    pub(super) fn sample(&self, selection: &Selection, per_peer: NonZeroUsize) -> Result<Sample> {
        let seed = random::<32>()?;
        self.read(|log| {
            // A selection that makes no sense is refused even if the log knows no peer.
            selection.search(log, self.now())?;
            let peers = match &selection.peer {
                Some(peer) => vec![Namespace::Peer.resolve(log, peer)?],
                None => Namespace::Peer.all(log)?,
            };
            let mut sample = Sample::default();
            for peer in peers {
                let of_peer = Selection { peer: Some(Name::captured(&peer)?), ..selection.clone() };
                let Some(mut candidates) = self.candidates(log, &of_peer, &peer, per_peer.get())? else { continue };
                // Work from before a block ended no longer feeds the rule, so it only fills places that are left.
                let standing = self.rows(log).standing(&peer)?;
                candidates.sort_by_cached_key(|(work, id)| {
                    (standing.is_backlog(*work, self.now()), Digest::of_parts(&[&seed, id.as_bytes()]))
                });
                candidates.truncate(per_peer.get());
                for (Work { position: seq, .. }, record) in &candidates {
                    let subject = Subject { peer: peer.clone(), record: *record };
                    sample.records.push(Sampled { seq: *seq, line: line_of(log, *seq)?, subject });
                }
                sample.by_peer.insert(peer, candidates.len());
            }
            sample.records.sort_by_key(|sampled| sampled.seq);
            Ok(sample)
        })
    }

    /// Returns the positions and ids of a peer's newest records that can be judged, or `None` if none is selected.
    fn candidates(
        &self,
        log: &Reader<'_>,
        selection: &Selection,
        peer: &str,
        places: usize,
    ) -> Result<Option<Vec<(Work, Digest)>>> {
        let newest_first = selection.search(log, self.now())?.records(log, Order::Descending)?;
        let mut candidates = None;
        for found in newest_first.take(places.saturating_mul(EXAMINED_PER_PLACE).max(LEAST_EXAMINED)) {
            let (record, private) = found?;
            let candidates = candidates.get_or_insert_with(Vec::new);
            let is_wanted = selection.status.is_some() || !gave_no_answer(&record, &private);
            if is_wanted
                && !has_own_verdict(log, peer, record.seq)?
                && Private::load(log, record.seq)?.is_kept(Field::AgentOutput.as_str())
            {
                candidates.push((Work { position: record.seq, time: Some(record.time) }, record.id));
            }
            if candidates.len() == places.saturating_mul(CANDIDATES_PER_PLACE) {
                break;
            }
        }
        Ok(candidates)
    }
}

/// Whether this node has judged the record at `seq`, alone or beside another, and has not retracted that.
fn has_own_verdict(log: &Reader<'_>, peer: &str, seq: u64) -> Result<bool> {
    for verdict in verdicts_about(log, seq) {
        let entry = Rows::for_indexing(log).entry(peer, verdict?)?;
        if entry.is_some_and(|entry| entry.source == Source::Issued && entry.outcome.is_ok()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn line_of(log: &Reader<'_>, seq: u64) -> Result<Object> {
    let record = log.record(seq)?;
    let private = Private::load(log, seq)?;
    let Facets { peer, action, model, .. } = Facets::of(&record, &private);
    let mut line = object! { "record" => record.id };
    for (name, text) in [("peer", peer), ("action", action), ("model", model)] {
        line.insert_some(name, text);
    }
    for (name, payload) in [("input", Field::AgentInput.as_str()), ("output", Field::AgentOutput.as_str())] {
        line.insert_some(name, private.original(payload).cloned());
    }
    Ok(line)
}
