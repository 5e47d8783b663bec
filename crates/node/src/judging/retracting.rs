//! Withdrawing this node's own verdicts, such as those of a grader that turned out to be broken.

use std::collections::{BTreeMap, HashSet};

use hindlog_history::{Change, Citation, Due, Exclusion, Fact, Index, Period, Retraction, Source, Subjects, fold_name};
use hindlog_store::{Key, Order, Reader, Space, Writer};
use hindlog_wire::Digest;
use serde::Serialize;

use super::facts::{citation_at, fact_at, own_choice};
use super::indexing::withdraw_entry;
use super::opened::citing;
use super::reasons::checked_reason;
use super::rows::{CHOICES, Rows, TAKEN, damaged, entry_at, opening};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{IdPrefix, Invalid, Name, Node, Recorded, Refused, Result, lookup};

/// Has a row for each verdict that names a grader, keyed by a short digest of the grader's name and the position.
const GRADED: Space = Space::index("graded");
/// Has a row for each retracted verdict, keyed by the key of its referee and subjects, and its position.
const RETRACTED: Space = Space::index("retracted");
/// Other writers wait for a whole commit, so a long retraction is sealed as several records.
const VERDICTS_PER_RECORD: usize = 1000;

/// Which verdicts to withdraw, and why.
#[derive(Clone, Debug, Default)]
pub struct Retract {
    /// The ids of verdicts, or of this node's records of them.
    pub verdicts: Vec<IdPrefix>,
    /// Also every verdict of this grader within `period`.
    pub grader: Option<Name>,
    /// When the grader's verdicts were sealed.
    pub period: Period,
    /// Why they are withdrawn. It is private, and can be erased.
    pub reason: String,
}

/// What a retraction did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Retracted {
    /// The ids of the verdicts that were withdrawn.
    pub retracted: Vec<Digest>,
    /// The ids of the verdicts that had been withdrawn before.
    pub already_retracted: Vec<Digest>,
    /// The records that were sealed. Each withdraws up to 1,000 verdicts.
    pub records: Vec<Recorded>,
    /// The blocks that cite a verdict which was withdrawn, oldest first. None of them is undone.
    pub blocks: Vec<UnderminedBlock>,
    /// The open peers that the rule blocks at their next verdict or its next run. Withdrawing corroborations moves the
    /// contradictions that are left closer together.
    pub would_block: Vec<String>,
}

/// A block that cites verdicts which are now retracted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnderminedBlock {
    /// The id of the block's record.
    pub record: Digest,
    /// The peer that was blocked.
    pub peer: String,
    /// Whether the block still holds.
    pub in_force: bool,
    /// How many verdicts the block cites.
    pub cited: usize,
    /// The ids of those that this retraction withdrew.
    pub retracted: Vec<Digest>,
}

impl Node {
    /// Withdraws verdicts that this node issued on its own asks. They stay in the log, but are no longer counted and no
    /// longer feed the rule, and their records can be judged again. It is safe to repeat.
    pub fn retract_verdicts(&self, request: &Retract) -> Result<Retracted> {
        let reason = checked_reason(Some(&request.reason))?.ok_or(Invalid::BlankReason)?;
        let mut done = Retracted::default();
        let mut standing = Vec::new();
        self.read(|log| {
            for (seq, citation) in chosen(log, request)? {
                let id = citation.facts.verdict_id;
                let peer = citation.facts.subjects.peers().next().ok_or_else(|| damaged("a verdict"))?;
                match entry_at(log, peer, seq)? {
                    entry if entry.source != Source::Issued => return Err(Refused::NotOurVerdict(id).into()),
                    entry if entry.outcome == Err(Exclusion::Retracted) => done.already_retracted.push(id),
                    _ => standing.push((seq, id)),
                }
            }
            Ok(())
        })?;
        let Some(&(first, _)) = standing.first() else { return Ok(done) };
        done.retracted = standing.into_iter().map(|(_, id)| id).collect();
        // Opening every later block can take long, so only those that came meanwhile are opened inside a commit.
        let all = done.retracted.iter().copied().collect();
        let mut unread = first;
        self.read(|log| self.find_blocks(log, &mut unread, &all, &mut done.blocks))?;
        for verdicts in done.retracted.chunks(VERDICTS_PER_RECORD) {
            self.let_writers_pass();
            done.records.push(self.write(|log| {
                self.find_blocks(log, &mut unread, &all, &mut done.blocks)?;
                log.seal_withdrawal(verdicts, &done.blocks, reason)
            })?);
        }
        for due in self.read(|log| self.newly_due(log))? {
            if let Due::Fires(firings) = due {
                done.would_block.push(firings.peer);
            }
        }
        Ok(done)
    }

    /// Adds the blocks from position `unread` on that cite any of `verdicts`, and moves `unread` past the last of them.
    fn find_blocks(
        &self,
        log: &Reader<'_>,
        unread: &mut u64,
        verdicts: &HashSet<Digest>,
        found: &mut Vec<UnderminedBlock>,
    ) -> Result<()> {
        for row in log.scan_from(&CHOICES.key(), &CHOICES.key().number(*unread), Order::Ascending) {
            let record = log.record(row?.last_number())?;
            *unread = record.seq + 1;
            if own_choice(&record).is_none_or(|choice| choice.change != Some(Change::Block)) {
                continue;
            }
            let Some(opening) = opening(&record, &Private::load(log, record.seq)?) else { continue };
            let retracted = Vec::from_iter(opening.verdicts.iter().copied().filter(|id| verdicts.contains(id)));
            if !retracted.is_empty() {
                let current = self.rows(log).block_of(&opening.peer)?;
                let in_force = current.is_some_and(|(block, seq)| seq == record.seq && block.holds_at(self.now()));
                let cited = opening.verdicts.len();
                found.push(UnderminedBlock { record: record.id, peer: opening.peer, in_force, cited, retracted });
            }
        }
        Ok(())
    }
}

impl Sealer<'_, '_> {
    fn seal_withdrawal(&mut self, verdicts: &[Digest], blocks: &[UnderminedBlock], reason: &str) -> Result<Recorded> {
        let these: HashSet<_> = verdicts.iter().collect();
        let resting = blocks.iter().filter(|block| block.retracted.iter().any(|id| these.contains(id)));
        let retraction = Retraction { verdicts: verdicts.into(), blocks: resting.map(|block| block.record).collect() };
        let record = self.seal_with_reason(|occasion| retraction.draft(occasion), Private::default(), Some(reason))?;
        Ok(Recorded::from(&record))
    }
}

/// Returns the records of the verdicts that `request` names, by position.
fn chosen(log: &Reader<'_>, request: &Retract) -> Result<BTreeMap<u64, Citation>> {
    let mut chosen = BTreeMap::new();
    for id in &request.verdicts {
        let record = match citing(log, id)? {
            Some(record) => record,
            None => lookup::find(log, id)?,
        };
        let (_, Some(Fact::Citation(citation))) = fact_at(log, record.seq)? else {
            return Err(Invalid::NotAVerdict(id.to_string()).into());
        };
        chosen.insert(record.seq, citation);
    }
    let Some(grader) = &request.grader else { return Ok(chosen) };
    let mut is_known = false;
    for row in log.scan(&graded_by(grader)) {
        let seq = row?.last_number();
        let (_, citation) = citation_at(log, seq)?;
        if is_same_grader(citation.grader.as_deref(), Some(grader)) {
            is_known = true;
            if request.period.contains(citation.time) {
                chosen.insert(seq, citation);
            }
        }
    }
    if is_known { Ok(chosen) } else { Err(Invalid::UnknownGrader(grader.to_string()).into()) }
}

/// Returns this node's retracted verdicts on `subjects`, each with its position.
pub(super) fn retracted_on(log: &Reader<'_>, subjects: &Subjects) -> Result<Vec<(u64, Citation)>> {
    let mut found = Vec::new();
    for key in Rows::for_indexing(log).own_keys() {
        for row in log.scan(&RETRACTED.key().digest(subjects.once_key(&key))) {
            let seq = row?.last_number();
            found.push((seq, citation_at(log, seq)?.1));
        }
    }
    Ok(found)
}

pub(super) fn is_same_grader(one: Option<&str>, other: Option<&str>) -> bool {
    one.map(fold_name) == other.map(fold_name)
}

pub(super) fn index_grader(log: &Writer<'_>, seq: u64, citation: &Citation) -> Result<()> {
    let Some(grader) = &citation.grader else { return Ok(()) };
    Ok(log.put(&graded_by(grader).number(seq), &[])?)
}

pub(super) fn index_retraction(log: &Writer<'_>, retraction: &Retraction) -> Result<()> {
    let rows = Rows::for_indexing(log);
    for id in &retraction.verdicts {
        // A verdict whose salt is lost has no row, and is not counted anyway.
        let Some(seq) = rows.cited_at(id)? else { continue };
        let (_, citation) = citation_at(log, seq)?;
        for subject in citation.facts.subjects.as_slice() {
            let entry = entry_at(log, &subject.peer, seq)?;
            let once_key = citation.facts.subjects.once_key(&entry.referee_key);
            if rows.taken(&once_key)? == Some(seq) {
                log.delete(&TAKEN.key().digest(once_key))?;
            }
            log.put(&RETRACTED.key().digest(once_key).number(seq), &[])?;
            withdraw_entry(log, &subject.peer, entry)?;
        }
    }
    Ok(())
}

/// Two names may share a short digest, so a reader compares each record's grader again.
fn graded_by(grader: &str) -> Key {
    GRADED.key().bytes(&Digest::of(fold_name(grader)).as_bytes()[..6])
}
