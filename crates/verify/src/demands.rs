//! What the reader trusts, and what else the evidence must show.

use hindlog_evidence_request::{Commitment, RequestMessage, Trust};
use hindlog_local_log::Head;
use hindlog_wire::{PublicKey, Timestamp};

use crate::progress::Progress;
use crate::report::{CheckName, Kind, VerifyReport};

/// The keys that the reader trusts, and the further checks that the reader asks for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Demands {
    /// The keys that may sign. With none, a report is at best incomplete.
    pub keys: Vec<PublicKey>,
    /// A checkpoint that was verified earlier, which the log must extend.
    pub earlier: Option<Head>,
    /// The request that a reply must answer.
    pub request: Option<RequestMessage>,
    /// The witnesses that must have signed a receipt for the last checkpoint.
    pub witnesses: Vec<PinnedWitness>,
    /// The retention commitment that a refusal is compared with.
    pub commitment: Option<Commitment>,
    /// The kind that the evidence must be. Without it, the kind is told from the content.
    pub kind: Option<Kind>,
    /// The recipient that a personal History must name.
    pub recipient: Option<String>,
    /// The reader's time. A personal History that claims a later one gets a warning.
    pub now: Option<Timestamp>,
    /// Receives the progress of a long check.
    pub progress: Progress,
}

/// A witness whose key the reader trusts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PinnedWitness {
    /// The witness's address, by which receipts name it. A trailing slash makes no difference.
    pub url: String,
    /// The key that must have signed the receipts.
    pub key: PublicKey,
}

/// One of the optional demands. As an error, it says why the demand cannot apply to the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Demand {
    /// [`Demands::earlier`].
    #[error("the evidence holds no checkpoint")]
    Earlier,
    /// [`Demands::request`].
    #[error("the evidence is not a reply")]
    Request,
    /// [`Demands::witnesses`].
    #[error("the evidence cannot carry receipts")]
    Witnesses,
    /// [`Demands::commitment`].
    #[error("the evidence is not a refusal")]
    Commitment,
    /// [`Demands::recipient`].
    #[error("the evidence is not a personal History")]
    Recipient,
    /// [`Demands::kind`].
    #[error("the evidence is not of the kind `{}`", .0.name())]
    Kind(Kind),
}

impl Demands {
    /// Trusts these keys, and demands nothing else.
    pub fn trusting(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self { keys: keys.into_iter().collect(), ..Self::default() }
    }

    /// Returns the keys and witnesses in the form that the evidence-request checks take.
    pub fn trust(&self) -> Trust {
        let mut trust = if self.keys.is_empty() { Trust::nobody() } else { Trust::keys(self.keys.iter().copied()) };
        for witness in &self.witnesses {
            trust = trust.with_witness(&witness.url, witness.key);
        }
        trust
    }

    /// Fails if the report passed without checking one of the demands. A demand that was skipped in silence would
    /// make the report look stronger than it is.
    pub fn all_applied(&self, report: &VerifyReport) -> Result<(), Demand> {
        let is_reply = report.facts.properties.is_some();
        if let Some(wanted) = self.kind.filter(|wanted| report.ok() && !report.kind.meets(*wanted, is_reply)) {
            return Err(Demand::Kind(wanted));
        }
        let demands = [
            (self.earlier.is_some(), CheckName::Since, Demand::Earlier),
            (self.request.is_some(), CheckName::Request, Demand::Request),
            (!self.witnesses.is_empty(), CheckName::Witness, Demand::Witnesses),
            (self.commitment.is_some(), CheckName::Retention, Demand::Commitment),
            (self.recipient.is_some(), CheckName::Recipient, Demand::Recipient),
        ];
        for (is_given, name, demand) in demands {
            if is_given && report.ok() && report.checks.iter().all(|check| check.name != name) {
                return Err(demand);
            }
        }
        Ok(())
    }
}

impl PinnedWitness {
    /// Whether a receipt that names `url` claims to come from this witness.
    pub(crate) fn is_named_by(&self, url: &str) -> bool {
        url.trim_end_matches('/') == self.url.trim_end_matches('/')
    }
}
