//! Issuing and receiving verdicts. The signed verdict is kept as a private value of the record that cites it.

use hindlog_history::{
    AskDocument, AskError, Citation, Exclusion, Fact, Index, Issued, Occasion, Received, Refusal, Ruling, SealedAsk,
    Source, Verdict, receive,
};
use hindlog_store::{Reader, random};
use hindlog_wire::json::Value;
use hindlog_wire::object;
use serde::Serialize;

use super::acting::Acted;
use super::asking::{ReadyJudgment, fitting};
use super::facts::fact_at;
use super::opened::OpenedVerdict;
use super::rows::{VERDICT, damaged};
use crate::private::Private;
use crate::sealing::{PROVIDER, Sealer};
use crate::spellings::Namespace;
use crate::{Error, Refused, Result};
use crate::{Node, Recorded};

/// A verdict that is in the log, and what the rule did afterwards.
#[derive(Clone, Debug, Serialize)]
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
        let (verdict, mut taken) = self.write(|log| self.issue(log, ask.ask(), &ruling))?;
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
        match self.read(|log| receive(&self.rows(log), &verdict, self.now()))? {
            Received::Refused(refusal) => Err(refused(refusal)),
            _ => Ok(verdict),
        }
    }

    /// Keeps and seals verdicts with one sync, then runs the rule for the peers that they are about. A verdict that
    /// the log holds already seals nothing. A verdict that was not asked for is sealed, and not counted.
    pub fn receive_verdicts(&self, verdicts: &[Verdict]) -> Result<Vec<TakenVerdict>> {
        self.take_all(verdicts, |log, verdict| match receive(&self.rows(log), verdict, log.now)? {
            Received::New(citation) => self.seal_verdict(log, verdict, &citation),
            Received::Held(seq) => self.held_verdict(log, seq),
            Received::Refused(refusal) => Err(refused(refusal)),
        })
    }

    /// As its own judge, seals an ask and a verdict for each judgment with one sync, then runs the rule. A record
    /// that this node has judged is not judged again, so it is safe to repeat.
    pub fn record_verdicts(&self, judgments: &[ReadyJudgment]) -> Result<Vec<TakenVerdict>> {
        self.take_all(judgments, |log, ReadyJudgment { ask, ruling }| {
            let rows = self.rows(log);
            let earlier = rows.own_keys().find_map(|key| rows.taken(&ask.subjects().once_key(&key)).transpose());
            let Some(seq) = earlier.transpose()? else {
                let (_, sealed) = self.seal_ask(log, ask)?;
                return Ok(self.issue(log, &sealed, &fitting(ruling, &sealed.ask)?)?.1);
            };
            let first = self.held_verdict(log, seq)?;
            if first.verdict.ruling != *ruling {
                let id = first.verdict.verdict_capsule_id;
                let stands = &first.verdict.ruling;
                log::warn!(
                    "a record is judged once: the verdict {id:.12} stands as {stands}, and {ruling} is not sealed"
                );
            }
            Ok(first)
        })
    }

    fn take_all<T>(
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
        let ours = taken.iter().filter(|taken| taken.verdict.source != Source::IssuedForOthers);
        let peers = ours.flat_map(|taken| &taken.verdict.judged).map(|judged| judged.peer.clone()).collect();
        match (self.run_rule_for(peers), taken.last_mut()) {
            (Ok(outcomes), Some(last)) => last.outcomes = outcomes,
            (Ok(_), None) => {}
            (Err(error), _) => error.warn("the verdict is sealed, but the rule did not run and must be run again"),
        }
    }

    fn issue(&self, log: &mut Sealer<'_, '_>, ask: &SealedAsk, ruling: &Ruling) -> Result<(Verdict, TakenVerdict)> {
        let occasion = Occasion { producer: &self.producer(), provider: PROVIDER, now: log.now, position: 0 };
        let issued = ask.issue(ruling, &occasion, self.store.signing_key(), random()?);
        let Issued { verdict, citation } = issued.map_err(|error| match error {
            AskError::OtherReferee(_) => Error::refused(Refused::NotTheReferee(error)),
            error => Error::refused(error),
        })?;
        let taken = self.seal_verdict(log, &verdict, &citation)?;
        Ok((verdict, taken))
    }

    fn seal_verdict(&self, log: &mut Sealer<'_, '_>, verdict: &Verdict, citation: &Citation) -> Result<TakenVerdict> {
        citation.facts.subjects.peers().try_for_each(|peer| Namespace::Peer.note(log, peer))?;
        let private = Private(object! { VERDICT => verdict.capsule().value().clone() });
        let record = log.seal_draft(|occasion| citation.draft(occasion), &private)?;
        let verdict = self.describe_verdict(log, record.seq, citation)?;
        Ok(TakenVerdict { record: Recorded::from(&record), verdict, outcomes: Vec::new() })
    }

    fn held_verdict(&self, log: &Reader<'_>, seq: u64) -> Result<TakenVerdict> {
        let (record, Some(Fact::Citation(citation))) = fact_at(log, seq)? else { return Err(damaged("a verdict")) };
        let record = Recorded { repeated: true, ..Recorded::from(&record) };
        Ok(TakenVerdict { record, verdict: self.describe_verdict(log, seq, &citation)?, outcomes: Vec::new() })
    }
}

fn refused(refusal: Refusal) -> Error {
    if matches!(refusal, Refusal::Shape | Refusal::TooLong) { Error::invalid(refusal) } else { Error::refused(refusal) }
}
