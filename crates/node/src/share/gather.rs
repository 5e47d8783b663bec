//! Finds the records of a bundle, and the values that it is to reveal. Nothing is written here.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_capsule::disclosure::Field;
use hindlog_history::Verdict;
use hindlog_store::{Order, Reader, Record};
use hindlog_verify::Openings;
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};

use super::supplied::Supply;
use super::{Reveal, Revealed, ShareFormat, ShareRequest};
use crate::actions::PEER;
use crate::input::MAX_FILE_BYTES;
use crate::payloads::{PAYLOADS, commitment};
use crate::private::Private;
use crate::{Invalid, Node, Refused, Result, concealed, judging, lookup, record_types};

/// A share whose content is settled, and of which nothing is sealed yet. Dropping it shares nothing.
pub struct PendingShare<'a> {
    pub(super) node: &'a Node,
    pub(super) format: ShareFormat,
    pub(super) content: Content,
}

#[derive(Default)]
pub(super) struct Content {
    /// The records' ids, by position.
    pub records: BTreeMap<u64, Digest>,
    pub disclosures: BTreeMap<Digest, BTreeMap<Field, Value>>,
    pub suppressed: BTreeSet<Field>,
    pub openings: Openings,
    pub keys: BTreeSet<PublicKey>,
    pub revealed: Revealed,
}

impl PendingShare<'_> {
    /// What [`PendingShare::release`] will reveal.
    pub fn revealed(&self) -> &Revealed {
        &self.content.revealed
    }
}

impl Node {
    /// The first half of [`Node::share`], for a caller that wants to see what would be revealed. It changes nothing.
    pub fn prepare_share(&self, request: ShareRequest) -> Result<PendingShare<'_>> {
        if request.ids.is_empty() && request.selection.is_everything() {
            return Err(Invalid::NothingToShare.into());
        }
        let suppressed: BTreeSet<_> = PAYLOADS.into_iter().filter(|field| !request.reveals(*field)).collect();
        if !request.payloads.is_empty() && suppressed.len() == PAYLOADS.len() {
            return Err(Invalid::PayloadsNotRevealed.into());
        }
        let content = self.read(|log| {
            let mut gathering = Gathering {
                log,
                request: &request,
                supply: Supply::new(log, &request.payloads)?,
                content: Content { suppressed, ..Content::default() },
                payload_bytes: 0,
            };
            for id in &request.ids {
                gathering.add_with_grounds(&lookup::find(log, id)?)?;
            }
            if !request.selection.is_everything() {
                let search = request.selection.search(log, self.now())?;
                gathering.content.revealed.period_has_pruned = search.period_has_pruned(log)?;
                for found in search.records(log, Order::Ascending)? {
                    let (record, _) = found?;
                    if record_types::is_servable(&record.value) {
                        gathering.add(&record)?;
                    }
                }
            }
            gathering.finish()
        })?;
        Ok(PendingShare { node: self, format: request.format, content })
    }
}

struct Gathering<'a, 'log> {
    log: &'a Reader<'log>,
    request: &'a ShareRequest,
    supply: Supply<'a>,
    content: Content,
    payload_bytes: usize,
}

impl Gathering<'_, '_> {
    fn reveals_peers(&self) -> bool {
        self.request.reveal.contains(&Reveal::Peer)
    }

    /// Adds a record. For a block, this also adds the records of its verdicts and the records that those judged.
    fn add_with_grounds(&mut self, record: &Record) -> Result<()> {
        self.add(record)?;
        let Some(opening) = judging::opening(record, &Private::load(self.log, record.seq)?) else { return Ok(()) };
        for &id in &opening.verdicts {
            let Some(citation) = judging::citing(self.log, &id.into())? else { continue };
            let private = Private::load(self.log, citation.seq)?;
            self.add(&citation)?;
            for judged in judging::judged_records(&citation, &private) {
                if let Some(judged) = self.log.find(judged)? {
                    self.add(&judged)?;
                }
            }
            if let Some(verdict) = judging::kept_verdict(&private).filter(|_| self.reveals_peers()) {
                self.add_verdict(&verdict);
            }
        }
        if self.reveals_peers() {
            self.content.revealed.peers.insert(opening.peer.clone());
            self.content.openings.choices.insert(record.id, opening);
        } else {
            self.content.revealed.choices_unopened += 1;
        }
        Ok(())
    }

    fn add_verdict(&mut self, verdict: &Verdict) {
        let facts = verdict.facts();
        self.content.revealed.peers.extend(facts.subjects.peers().map(String::from));
        self.content.revealed.referees.insert(facts.referee.clone());
        self.content.openings.verdicts.insert(facts.verdict_id, verdict.capsule().value().clone());
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        if self.content.records.insert(record.seq, record.id).is_some() {
            return Ok(());
        }
        if self.content.records.len() > ShareRequest::MAX_RECORDS {
            return Err(Invalid::BundleTooLarge { most: ShareRequest::MAX_RECORDS, unit: "records" }.into());
        }
        if concealed::shows_names(&record.value) && !self.reveals_peers() {
            return Err(Refused::ShareWouldName(record.id).into());
        }
        self.content.revealed.other_records += usize::from(record.own_type() != Some(record_types::ACTION));
        self.content.keys.extend(record.value["key_id"].parsed::<PublicKey>());
        if self.request.reveal.is_empty() {
            return Ok(());
        }
        let private = Private::load(self.log, record.seq)?;
        if let Some(peer) = private.kept(PEER).as_str().filter(|_| self.reveals_peers()) {
            self.content.revealed.peers.insert(peer.into());
            self.content.openings.peers.insert(record.id, private.0[PEER].clone());
        }
        for field in PAYLOADS {
            if self.request.reveals(field) && commitment(record, field).is_some() {
                self.add_payload(record, &private, field)?;
            }
        }
        Ok(())
    }

    fn add_payload(&mut self, record: &Record, private: &Private, field: Field) -> Result<()> {
        let revealed = &mut self.content.revealed;
        let Some(opening) = self.supply.opening(record, private, field)? else {
            revealed.payloads_unavailable += 1;
            return Ok(());
        };
        // Stopping here bounds the memory that a selection of long payloads takes.
        self.payload_bytes += opening.to_string().len();
        check_length(self.payload_bytes)?;
        match field {
            Field::AgentInput => revealed.inputs += 1,
            Field::AgentOutput => revealed.outputs += 1,
        }
        self.content.disclosures.entry(record.id).or_default().insert(field, opening);
        Ok(())
    }

    fn finish(self) -> Result<Content> {
        let mut content = self.content;
        if content.records.is_empty() {
            return Err(Refused::NothingMatches.into());
        }
        self.supply.finish()?;
        if content.disclosures.is_empty() && content.revealed.payloads_unavailable > 0 {
            return Err(Refused::NoPayloadToReveal.into());
        }
        content.revealed.records = content.records.len();
        content.revealed.verdicts = content.openings.verdicts.len();
        Ok(content)
    }
}

/// Fails if a file of this length is more than the verifier reads.
pub(super) fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        return Err(Invalid::BundleTooLarge { most: MAX_FILE_BYTES >> 20, unit: "MiB" }.into());
    }
    Ok(())
}
