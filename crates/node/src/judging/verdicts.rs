//! Issuing and receiving verdicts. The signed verdict is kept as a private value of the record that cites it.

use hindlog_history::{
    AskDocument, AskError, Citation, Exclusion, Index, Issued, Occasion, Received, Refusal, Ruling, SealedAsk,
    Subjects, Verdict, receive,
};
use hindlog_store::{Reader, random};
use hindlog_wire::json::Value;
use hindlog_wire::{Timestamp, object};
use schemars::JsonSchema;
use serde::Serialize;

use super::acting::Acted;
use super::asking::{Grading, ReadyJudgment, fitting};
use super::facts::citation_at;
use super::halves;
use super::notes::{keep_note, with_note};
use super::opened::OpenedVerdict;
use super::retracting::{is_same_grader, retracted_on};
use super::rows::VERDICT;
use crate::private::Private;
use crate::sealing::{PROVIDER, Sealer};
use crate::spellings::Namespace;
use crate::{Error, Node, Recorded, Refused, Result};

/// A verdict that is in the log, and what the rule did afterwards.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TakenVerdict {
    /// This node's record of the verdict.
    #[serde(flatten)]
    pub record: Recorded,
    /// The verdict. When a judgment repeats an earlier one, it is the earlier verdict, which stands.
    #[serde(flatten)]
    pub verdict: OpenedVerdict,
    /// What the rule did. It runs once for verdicts that share a commit, and is reported with the last of them.
    pub outcomes: Vec<Acted>,
}

impl Node {
    /// As the referee, signs a ruling and seals the record of it. Hand over the result's [`Verdict::delivery`].
    /// A verdict on someone else's ask never feeds this node's rule.
    pub fn issue_verdict(&self, ask: &AskDocument, ruling: &Ruling) -> Result<(Verdict, TakenVerdict)> {
        let ruling = fitting(ruling, &ask.ask().ask)?;
        let (verdict, mut taken) = self.write(|log| self.issue(log, ask.ask(), &ruling, &Grading::default()))?;
        if taken.verdict.not_counted == Some(Exclusion::Repeated) {
            log::warn!("this key has ruled on these records before, and an asker counts only the first that it gets");
        }
        self.then_run_rule(std::slice::from_mut(&mut taken));
        Ok((verdict, taken))
    }

    /// Reads a delivery, and checks that the referee that it names is on file and signed it.
    pub fn check_delivery(&self, delivery: Value) -> Result<Verdict> {
        Private::check_depth(&delivery)?;
        let verdict = Verdict::from_delivery(delivery).map_err(refused)?;
        self.read(|log| self.decide_on(log, &verdict, self.now()).map(drop))?;
        Ok(verdict)
    }

    /// Decides whether a verdict is new or held, and fails if it must be refused.
    fn decide_on(&self, log: &Reader<'_>, verdict: &Verdict, now: Timestamp) -> Result<Received> {
        match receive(&self.rows(log), verdict, now)? {
            Received::Refused(refusal) => Err(refused(refusal)),
            new @ Received::New(_) => halves::check_attribution(log, verdict).map(|()| new),
            held => Ok(held),
        }
    }

    /// Keeps and seals verdicts with one sync, then runs the rule for the peers that they are about. A verdict that
    /// the log holds already seals nothing. A verdict that was not asked for is sealed, and not counted.
    pub fn receive_verdicts(&self, verdicts: &[Verdict]) -> Result<Vec<TakenVerdict>> {
        self.take_all(verdicts, |log, verdict| match self.decide_on(log, verdict, log.now)? {
            Received::New(citation) => self.seal_verdict(log, verdict, &citation, None),
            Received::Held(seq) => self.held_verdict(log, seq),
            Received::Refused(refusal) => Err(refused(refusal)),
        })
    }

    /// As its own judge, seals an ask and a verdict for each judgment with one sync, then runs the rule.
    ///
    /// It is safe to repeat: a record that this node has judged is not judged again, and a verdict that was retracted
    /// does not come back if the same grader gives the same ruling.
    pub fn record_verdicts(&self, judgments: &[ReadyJudgment]) -> Result<Vec<TakenVerdict>> {
        self.take_all(judgments, |log, judgment| match self.retracted_like(log, judgment)? {
            Some(seq) => self.held_verdict(log, seq),
            None => self.seal_judgment(log, judgment),
        })
    }

    /// Returns the position of the retracted verdict that `judgment` repeats, unless another verdict has replaced it.
    fn retracted_like(&self, log: &Reader<'_>, judgment: &ReadyJudgment) -> Result<Option<u64>> {
        let subjects = judgment.ask.subjects();
        let is_repeated = |(_, citation): &(u64, Citation)| {
            citation.facts.ruling == judgment.ruling
                && is_same_grader(citation.grader.as_deref(), judgment.grading.grader.as_deref())
        };
        let Some((seq, _)) = retracted_on(log, subjects)?.into_iter().find(is_repeated) else { return Ok(None) };
        Ok(self.own_verdict_on(log, subjects)?.is_none().then_some(seq))
    }

    /// Returns the position of this node's verdict on `subjects`, unless there is none or it was retracted.
    pub(super) fn own_verdict_on(&self, log: &Reader<'_>, subjects: &Subjects) -> Result<Option<u64>> {
        let rows = self.rows(log);
        rows.own_keys().find_map(|key| rows.taken(&subjects.once_key(&key)).transpose()).transpose()
    }

    /// Seals the verdict, and its ask if the log has none. If the records are judged already, returns that verdict.
    pub(super) fn seal_judgment(&self, log: &mut Sealer<'_, '_>, judgment: &ReadyJudgment) -> Result<TakenVerdict> {
        let ReadyJudgment { ask, ruling, grading } = judgment;
        let Some(seq) = self.own_verdict_on(log, ask.subjects())? else {
            let (_, sealed) = self.seal_ask(log, ask)?;
            return Ok(self.issue(log, &sealed, &fitting(ruling, &sealed.ask)?, grading)?.1);
        };
        let first = self.held_verdict(log, seq)?;
        if first.verdict.ruling != *ruling {
            let id = first.verdict.verdict_capsule_id;
            let stands = &first.verdict.ruling;
            log::warn!("a record is judged once: the verdict {id:.12} stands as {stands}, and {ruling} is not sealed");
        }
        Ok(first)
    }

    pub(super) fn take_all<T>(
        &self,
        items: &[T],
        take: impl Fn(&mut Sealer<'_, '_>, &T) -> Result<TakenVerdict>,
    ) -> Result<Vec<TakenVerdict>> {
        let mut taken: Vec<_> = self.write(|log| items.iter().map(|item| take(log, item)).collect())?;
        self.then_run_rule(&mut taken);
        Ok(taken)
    }

    /// The verdicts are durable by now, so a rule that cannot run does not fail them.
    fn then_run_rule(&self, taken: &mut [TakenVerdict]) {
        match (self.run_rule_for(taken), taken.last_mut()) {
            (Ok(outcomes), Some(last)) => last.outcomes = outcomes,
            (Ok(_), None) => {}
            (Err(error), _) => error.warn("the verdict is sealed, but the rule did not run and must be run again"),
        }
    }

    fn issue(
        &self,
        log: &mut Sealer<'_, '_>,
        ask: &SealedAsk,
        ruling: &Ruling,
        grading: &Grading,
    ) -> Result<(Verdict, TakenVerdict)> {
        let occasion = Occasion { producer: &self.producer(), provider: PROVIDER, now: log.now, position: 0 };
        let issued = ask.issue(ruling, &occasion, self.store.signing_key(), random()?);
        let Issued { verdict, citation } = issued.map_err(|error| match error {
            AskError::OtherReferee(_) => Error::refused(Refused::NotTheReferee(error)),
            error => Error::refused(error),
        })?;
        let citation = Citation { grader: grading.grader.as_deref().map(String::from), ..citation };
        let taken = self.seal_verdict(log, &verdict, &citation, grading.note.as_deref())?;
        Ok((verdict, taken))
    }

    fn seal_verdict(
        &self,
        log: &mut Sealer<'_, '_>,
        verdict: &Verdict,
        citation: &Citation,
        note: Option<&str>,
    ) -> Result<TakenVerdict> {
        citation.facts.subjects.peers().try_for_each(|peer| Namespace::Peer.note(log, peer))?;
        let mut private = Private(object! { VERDICT => verdict.capsule().value().clone() });
        let note = keep_note(&mut private, note)?;
        let record = log.seal_draft(|occasion| with_note(citation.draft(occasion), note), &private)?;
        let verdict = self.describe_verdict(log, record.seq, citation)?;
        Ok(TakenVerdict { record: Recorded::from(&record), verdict, outcomes: Vec::new() })
    }

    fn held_verdict(&self, log: &Reader<'_>, seq: u64) -> Result<TakenVerdict> {
        let (record, citation) = citation_at(log, seq)?;
        let record = Recorded { repeated: true, ..Recorded::from(&record) };
        Ok(TakenVerdict { record, verdict: self.describe_verdict(log, seq, &citation)?, outcomes: Vec::new() })
    }
}

fn refused(refusal: Refusal) -> Error {
    if matches!(refusal, Refusal::Shape | Refusal::TooLong) { Error::invalid(refusal) } else { Error::refused(refusal) }
}
