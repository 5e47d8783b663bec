//! Proves gathered records under a checkpoint, and seals the disclosure.

use hindlog_capsule::ActionType;
use hindlog_evidence_bundle::{Entry, Log, Plan};
use hindlog_evidence_layer::Disclosure;
use hindlog_local_log::{Form, NodeReader, ReadError, Stamp};
use hindlog_store::{Anchor, Reader};
use hindlog_wire::{Digest, object};

use super::Shared;
use super::gather::{Content, PendingShare, check_length};
use crate::private::Private;
use crate::{Delivery, Error, Recorded, Refused, Result, witness};

/// The private value that says what a bundle held.
const BUNDLE: &str = "bundle";
/// How many of the newest checkpoints are searched for one that has receipts.
const CHECKPOINTS_SEARCHED: usize = 64;

impl PendingShare<'_> {
    /// Builds the bundle, and seals the disclosure. A checkpoint is cut first if none covers the records, and
    /// the witnesses on file are sent any checkpoint that they lack.
    pub fn release(self) -> Result<Shared> {
        let Self { node, format, content } = self;
        let Content { records, disclosures, suppressed, openings, mut keys, revealed } = content;
        let (&newest, &root) = records.last_key_value().ok_or(Refused::NothingMatches)?;
        if node.read(|log| Ok(log.covered()?))? < newest {
            node.checkpoint()?;
        }
        node.witnesses().deliver(Delivery::WhenDue)?;
        let ids: Vec<_> = records.into_values().collect();
        let suppressed_fields = suppressed.iter().map(ToString::to_string).collect();
        // Every record cites the one before it, so a closure would carry records that were not chosen.
        let plan = Plan {
            closure_depth: 0,
            include: ids.clone(),
            disclosures,
            suppressed_fields: suppressed,
            extensions: openings.into_extensions(),
            ..Plan::about(root)
        };
        let (text, anchor, stamps) = node.read(|log| {
            let (anchor, stamps) = choose_checkpoint(log, newest)?;
            let checkpoint = log.checkpoint(&anchor, Form::Legacy)?;
            let text = plan.build(&StoredLog(log), &checkpoint, &stamps).map_err(Error::refused)?;
            Ok((text, anchor.digest(), stamps))
        })?;
        let bundle_digest = Digest::of(&text);
        let bytes = format.wrap(text).into_bytes();
        check_length(bytes.len())?;

        // Links would show every reader of an export which records have the same peer or customer.
        let mut private = Private::default();
        let held = object! { "digest" => bundle_digest, "peers" => Vec::from_iter(&revealed.peers), "records" => ids };
        let committed = private.commit(BUNDLE, held.into(), true)?;
        let record = node.write(|log| {
            let capsule = log.capsule("evidence_bundle", ActionType::Decide)?;
            let capsule = capsule.attest("bundle_commitment", committed).attest("anchor", anchor);
            let about = Disclosure { records: Vec::new(), suppressed_fields };
            Ok(Recorded::from(&log.seal(capsule, about.describe(), &private)?))
        })?;
        keys.insert(node.identity().key);
        let witnesses = stamps.into_iter().map(|stamp| stamp.ts_url).collect();
        Ok(Shared { record, revealed, bundle_digest, anchor, keys, witnesses, bytes })
    }
}

/// Returns the newest checkpoint that covers position `seq` and has receipts, or else the newest of all.
fn choose_checkpoint(log: &Reader<'_>, seq: u64) -> Result<(Anchor, Vec<Stamp>)> {
    let newest = log.last_anchor()?.ok_or(Refused::EmptyLog)?;
    for number in (0..=newest.number).rev().take(CHECKPOINTS_SEARCHED) {
        let Some(anchor) = log.anchor_by_number(number)?.filter(|anchor| anchor.leaves >= seq) else { break };
        let stamps = witness::stamped_line(log, &anchor)?.record().stamps.clone();
        if !stamps.is_empty() {
            return Ok((anchor, stamps));
        }
    }
    Ok((newest, Vec::new()))
}

struct StoredLog<'a, 'log>(&'a Reader<'log>);

impl NodeReader for StoredLog<'_, '_> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.0.read_nodes(positions)
    }
}

impl Log for StoredLog<'_, '_> {
    fn position(&self, id: Digest) -> Result<Option<u64>, ReadError> {
        self.0.position(id).map_err(ReadError::storage)
    }

    fn entry(&self, seq: u64) -> Result<Entry, ReadError> {
        self.0.record(seq).map(|record| Entry::of_line(record.value)).map_err(ReadError::storage)
    }
}
