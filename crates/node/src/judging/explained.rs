//! Verdicts as a person reads them: with the work that was judged, and with any retraction.

use hindlog_capsule::disclosure::Field;
use hindlog_history::{Index, Retraction};
use hindlog_store::{Reader, Space, Writer};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::decided::verdicts_about;
use super::opened::{Judged, OpenedVerdict};
use super::reasons::kept_reason;
use super::rows::{Rows, damaged};
use crate::private::Private;
use crate::{Node, Result};

/// Maps the position of a retracted verdict to the position of its retraction.
const WITHDRAWN: Space = Space::index("withdrawn");

/// A verdict on one peer's work.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExplainedVerdict {
    /// The verdict, checked again under today's keys.
    #[serde(flatten)]
    pub verdict: OpenedVerdict,
    /// The peer's record that the verdict judged.
    #[serde(flatten)]
    pub work: JudgedWork,
    /// The verdict's retraction, if it was retracted.
    pub retraction: Option<Withdrawal>,
}

/// A judged record, with the payloads that the store still has.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JudgedWork {
    /// The record's id.
    pub record: Digest,
    /// The record's input, if it was kept and is not erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The record's output, if it was kept and is not erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
}

/// The retraction of a verdict.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Withdrawal {
    /// The id of the retraction's record.
    pub record: Digest,
    /// When the retraction was sealed.
    pub time: Timestamp,
    /// The operator's reason, unless it was erased.
    pub reason: Option<String>,
}

impl Node {
    /// Returns the verdicts on this record that are counted, whether they judge it alone or compare it with another.
    pub fn verdicts_on(&self, record: Digest) -> Result<Vec<OpenedVerdict>> {
        self.read(|log| {
            let Some(judged) = super::halves::position(log, record)? else { return Ok(Vec::new()) };
            let verdicts = verdicts_about(log, judged).map(|seq| self.verdict_at(log, seq?));
            verdicts.filter(|verdict| !verdict.as_ref().is_ok_and(|verdict| verdict.not_counted.is_some())).collect()
        })
    }

    /// Returns the verdict with this id once for each record that it judges.
    pub fn explain_verdict(&self, id: Digest) -> Result<Vec<ExplainedVerdict>> {
        self.read(|log| self.explain_sides(log, id, None))
    }

    /// Returns the verdicts with these ids, each with the work of `peer` that it judged.
    pub(super) fn explain_verdicts(
        &self,
        log: &Reader<'_>,
        peer: &str,
        ids: &[Digest],
    ) -> Result<Vec<ExplainedVerdict>> {
        let mut explained = Vec::new();
        for id in ids {
            explained.extend(self.explain_sides(log, *id, Some(peer))?);
        }
        Ok(explained)
    }

    /// A verdict whose salt is lost can no longer be found by its id, and gives an empty result.
    fn explain_sides(&self, log: &Reader<'_>, id: Digest, only: Option<&str>) -> Result<Vec<ExplainedVerdict>> {
        let Some(seq) = self.rows(log).cited_at(&id)? else { return Ok(Vec::new()) };
        let verdict = self.verdict_at(log, seq)?;
        let retraction = withdrawal(log, seq)?;
        let sides = verdict.judged.iter().filter(|judged| only.is_none_or(|peer| judged.peer == peer));
        let explain = |judged| {
            Ok(ExplainedVerdict { verdict: verdict.clone(), work: work(log, judged)?, retraction: retraction.clone() })
        };
        sides.map(explain).collect()
    }

    fn verdict_at(&self, log: &Reader<'_>, seq: u64) -> Result<OpenedVerdict> {
        self.open_verdict(log, &log.record(seq)?, &Private::load(log, seq)?)?.ok_or_else(|| damaged("a verdict"))
    }
}

pub(super) fn index_withdrawals(log: &Writer<'_>, seq: u64, retraction: &Retraction) -> Result<()> {
    for id in &retraction.verdicts {
        if let Some(verdict) = Rows::for_indexing(log).cited_at(id)? {
            log.put_json(&WITHDRAWN.key().number(verdict), &seq)?;
        }
    }
    Ok(())
}

pub(super) fn withdrawal(log: &Reader<'_>, verdict: u64) -> Result<Option<Withdrawal>> {
    let Some(seq) = log.get_json(&WITHDRAWN.key().number(verdict))? else { return Ok(None) };
    let entry = log.entry(seq)?;
    Ok(Some(Withdrawal { record: entry.id, time: entry.time, reason: kept_reason(&Private::load(log, seq)?) }))
}

pub(super) fn work(log: &Reader<'_>, judged: &Judged) -> Result<JudgedWork> {
    let private = judged.seq.map(|seq| Private::load(log, seq)).transpose()?.unwrap_or_default();
    let kept = |field: Field| private.original(field.as_str()).cloned();
    Ok(JudgedWork { record: judged.record, input: kept(Field::AgentInput), output: kept(Field::AgentOutput) })
}
