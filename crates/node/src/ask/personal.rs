//! Asking for a personal History, so that each answer is bound to the recipient's own request.

use hindlog_evidence_request::personal::{Definition, HistoryFile, Mode};
use hindlog_evidence_request::{Coverage, DerivationId, State, Subject};

use super::{Asked, Asker, Question, nonce};
use crate::Result;
use crate::verify::{Options, VerifyReport, personal};

impl Asker<'_> {
    /// Asks for every deal that `definition` selects, under one checkpoint: the pin, or else one that a history card
    /// proves. The first request that is not answered stops it, and is given in place of the History.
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
        // The card met these demands, and the answers hold no checkpoint that could.
        let options = Options { since: None, witnesses: Vec::new(), ..self.options.clone() };
        let (asker, mut exchanges) = (Asker { options, url: self.url.clone(), ..*self }, Vec::new());
        for request in definition.requests(anchor.digest(), &nonce()?) {
            match asker.exchange(request)? {
                Asked { state: State::ArtifactUnchecked, exchange: Some(exchange), .. } => exchanges.push(exchange),
                unanswered => return Ok(Err(unanswered.into())),
            }
        }
        let file = HistoryFile::new(definition.to_object(), exchanges);
        let mut report = personal::describe(&file, &asker.options, Mode::Asked);
        report.fact("state", if report.ok() { State::ArtifactUnchecked } else { State::ArtifactVerificationFailed });
        let of_card = card.report.checks.into_iter().filter(|check| !["signer", "request"].contains(&check.name));
        report.checks.extend(of_card);
        Ok(Ok((file, report)))
    }
}
