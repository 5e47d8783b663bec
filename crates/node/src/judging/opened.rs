//! Opens the record of a verdict, and checks the signed verdict that is kept with the record.

use hindlog_history::{Bucket, Citation, Exclusion, Fact, Index, Ruling, Source, Verdict};
use hindlog_store::{Reader, Record};
use hindlog_wire::{Digest, PublicKey, Timestamp, hex};
use schemars::JsonSchema;
use serde::Serialize;

use super::facts::{citation_at, own_fact};
use super::notes::kept_note;
use super::rows::{CITED, VERDICT, damaged, entry_at};
use crate::private::Private;
use crate::{IdPrefix, Invalid, Node, Result};

/// A verdict, with what it answers and what became of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OpenedVerdict {
    /// The verdict's id, by which counts and openings name it.
    pub verdict_capsule_id: Digest,
    /// What the referee found.
    pub ruling: Ruling,
    /// The referee's name.
    pub referee: String,
    /// The key that signed the verdict.
    pub referee_key_id: PublicKey,
    /// How this node came by the verdict.
    pub source: Source,
    /// When this node issued or received the verdict.
    pub time: Option<Timestamp>,
    /// The model that the verdict is counted under.
    pub model: Option<String>,
    /// The id of the ask that the verdict answers.
    pub ask: Option<Digest>,
    /// The records that the verdict judged.
    pub judged: Vec<Judged>,
    /// The person, program or model whose ruling this node signed as its own.
    pub grader: Option<String>,
    /// The grader's note, unless it was erased.
    pub note: Option<String>,
    /// Why the verdict is left out of the counts, if it is.
    pub not_counted: Option<Exclusion>,
}

/// A record that a verdict judged.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Judged {
    /// The peer whose work the record shows.
    pub peer: String,
    /// The record's id.
    pub record: Digest,
    /// The record's position, if this log holds the record.
    pub seq: Option<u64>,
    /// What the verdict's ruling means for the peer.
    #[serde(skip)]
    pub bucket: Option<Bucket>,
}

impl Node {
    /// If `record` is this node's record of a verdict, returns that verdict, checked again under today's keys.
    pub(crate) fn open_verdict(
        &self,
        log: &Reader<'_>,
        record: &Record,
        private: &Private,
    ) -> Result<Option<OpenedVerdict>> {
        let Some(Fact::Citation(citation)) = own_fact(record, private) else { return Ok(None) };
        let mut opened = self.describe_verdict(log, record.seq, &citation)?;
        if !bears_out(private, &citation) {
            opened.not_counted = Some(Exclusion::Unverified);
        }
        Ok(Some(opened))
    }

    pub(super) fn describe_verdict(&self, log: &Reader<'_>, seq: u64, citation: &Citation) -> Result<OpenedVerdict> {
        let facts = &citation.facts;
        let entry = entry_at(log, facts.subjects.peers().next().ok_or_else(|| damaged("a verdict"))?, seq)?;
        let removed =
            if self.rows(log).trusts(&entry.referee_key)? { None } else { Some(Exclusion::RefereeNotTrusted) };
        let judged = facts.subjects.as_slice().iter().map(|subject| {
            Ok(Judged {
                peer: subject.peer.clone(),
                record: subject.record,
                seq: super::halves::position(log, subject.record)?,
                bucket: facts.ruling.bucket(&subject.peer, &facts.subjects),
            })
        });
        Ok(OpenedVerdict {
            verdict_capsule_id: facts.verdict_id,
            ruling: facts.ruling.clone(),
            referee: entry.referee,
            referee_key_id: entry.referee_key,
            source: entry.source,
            time: entry.time,
            model: entry.model,
            ask: citation.ask,
            grader: citation.grader.clone(),
            note: kept_note(&Private::load(log, seq)?),
            judged: judged.collect::<Result<_>>()?,
            not_counted: entry.outcome.err().or(removed),
        })
    }
}

/// Whether the kept verdict verifies, and is what the record says.
pub(super) fn bears_out(private: &Private, citation: &Citation) -> bool {
    kept_verdict(private).is_some_and(|verdict| citation.is_of(&verdict))
}

/// The signed verdict that is kept with this node's record of it, if that verdict verifies.
pub(crate) fn kept_verdict(private: &Private) -> Option<Verdict> {
    Verdict::check(private.0[VERDICT].clone()).ok()
}

/// This node's record of the verdict whose id is `id`, or starts with it.
pub(crate) fn citing(log: &Reader<'_>, id: &IdPrefix) -> Result<Option<Record>> {
    let digits = id.digits();
    let Some(start) = digits.get(..8).and_then(|start| hex::decode(start).ok()) else { return Ok(None) };
    let mut found = None;
    for seq in log.scan_json(&CITED.key().bytes(&start)) {
        let (record, citation) = citation_at(log, seq?)?;
        if citation.facts.verdict_id.to_string().starts_with(digits) && found.replace(record).is_some() {
            return Err(Invalid::AmbiguousVerdict(digits.into()).into());
        }
    }
    Ok(found)
}
