//! Asking for a personal History, so that each answer is bound to the recipient's own request.

use hindlog_evidence_request::personal::{Definition, HistoryFile, Mode};
use hindlog_evidence_request::{Coverage, DerivationId, State, Subject};
use hindlog_verify::{CheckName, VerifyReport, personal};

use super::{Asked, Asker, Question, nonce};
use crate::Result;

impl Asker<'_> {
    /// Asks for every deal that `definition` selects, under one checkpoint: the pin, or else one that a history card
    /// proves. The first request that is not answered ends the work, and is returned in place of the History.
    pub fn personal_history(
        &self,
        definition: &Definition,
        coverage: Coverage,
    ) -> Result<Result<(HistoryFile, VerifyReport), Box<Asked>>> {
        let derivation = Some(DerivationId::HistoryCard2);
        let card = self.ask(Question { subject: Subject::Checkpoints, coverage, derivation })?;
        let Some(anchor) = card.report.head.as_ref().and_then(|head| head.cose.as_ref()).filter(|_| card.report.ok())
        else {
            return Ok(Err(card.into()));
        };
        // The card met these two demands. The answers hold no checkpoint, so they could not meet them.
        let mut demands = self.demands.clone();
        demands.earlier = None;
        demands.witnesses.clear();
        let asker = Asker { demands, url: self.url.clone(), ..*self };
        let mut exchanges = Vec::new();
        for request in definition.requests(anchor.digest(), &nonce()?) {
            match asker.exchange(request)? {
                Asked { state: State::ArtifactUnchecked, exchange: Some(exchange), .. } => exchanges.push(exchange),
                unanswered => return Ok(Err(unanswered.into())),
            }
        }
        let file = HistoryFile::new(definition.to_object(), exchanges);
        let mut report = personal::check(&file, Mode::Asked, &asker.demands);
        report.facts.state =
            Some(if report.ok() { State::ArtifactUnchecked } else { State::ArtifactVerificationFailed });
        let of_card = card
            .report
            .checks
            .into_iter()
            .filter(|check| !matches!(check.name, CheckName::Signer | CheckName::Request));
        report.checks.extend(of_card);
        Ok(Ok((file, report)))
    }
}
