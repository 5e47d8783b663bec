//! Answering a request for evidence, whatever carried it.

use hindlog_evidence_request::{Access, Encoding, Limits, Responder, Response};

use super::holdings::Snapshot;
use crate::{Error, Node, Result};

/// Which checkpoints a request is answered from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answering {
    /// The operator runs this answer, so uncovered records get a checkpoint first if the store can sign.
    Fresh,
    /// Anyone may have sent the request, so a stranger's never causes a write.
    Unattended,
}

impl Node {
    /// The signed reply to a request's bytes: an artifact or a refusal. After an error, send nothing.
    ///
    /// Anyone gets checkpoints and history cards. Every other request of a stranger's is `not_authorized`.
    pub fn answer(&self, request: &[u8], encoding: Encoding, answering: Answering) -> Result<Response> {
        let (responder, now) = (self.responder(), self.now());
        let admitted = match responder.admit(request, encoding, now, |_| true) {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(refusal),
        };
        if answering == Answering::Fresh && !self.store.is_replica()? {
            self.checkpoint_or_warn();
        }
        self.read(|log| {
            responder.answer(&admitted, &Snapshot { log: *log }, Access::STRANGER, None, now).map_err(Error::refused)
        })
    }

    /// What one request may cost.
    pub fn answer_limits(&self) -> Limits {
        Limits {
            records: self.settings.answer_records.get(),
            checkpoints: self.settings.answer_checkpoints.get(),
            record_bytes: self.settings.answer_bytes.get().try_into().unwrap_or(usize::MAX),
            ..Limits::default()
        }
    }

    pub(in crate::node) fn responder(&self) -> Responder {
        let mut responder = Responder::new(self.store.signing_key().clone());
        responder.limits = self.answer_limits();
        responder
    }
}
