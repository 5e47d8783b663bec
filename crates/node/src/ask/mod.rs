//! Asking another party for evidence, and checking all that comes back. It works with or without a store.

mod exchange;
mod outcome;
mod personal;

use std::time::Duration;

use hindlog_evidence_request::{Coverage, DerivationId, Encoding, Exchange, Reason, Request, State, Subject};
use hindlog_store::random;
use hindlog_verify::{Demands, VerifyReport};
use hindlog_wire::{Digest, hex};
use serde::Serialize;

pub use crate::exchange::Conflict;
use crate::transport::{Transport, Url};
use crate::{Clock, Node, Result};

/// Where a responder takes requests, unless its address has a path of its own.
pub const PATH: &str = "/evidence-request";

/// What to ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// The evidence that is wanted.
    pub subject: Subject,
    /// The checkpoint that the answer must be served under.
    pub coverage: Coverage,
    /// The computation whose result is wanted, in place of the records.
    pub derivation: Option<DerivationId>,
}

/// Asks one responder.
pub struct Asker<'a> {
    /// With a node and a trusted key, each request and its outcome are sealed, answers are compared with earlier ones,
    /// and a request that needs a grant is signed.
    pub node: Option<&'a Node>,
    /// What carries the requests.
    pub transport: &'a dyn Transport,
    /// The responder's address.
    pub url: Url,
    /// How replies are checked. The first key is the responder's.
    pub demands: Demands,
    /// How requests are written.
    pub encoding: Encoding,
    /// How long each request waits for its reply. A signed request can wait 299 seconds at most.
    pub window: Duration,
    /// The clock that dates the requests.
    pub clock: &'a dyn Clock,
}

/// How a request ended. It serializes as its report, with the ids of its records.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Asked {
    /// The request's outcome.
    #[serde(skip)]
    pub state: State,
    /// The responder's reason, if it refused.
    #[serde(skip)]
    pub reason: Option<Reason>,
    /// What was checked.
    #[serde(flatten)]
    pub report: VerifyReport,
    /// The id of the request's record, if the request was sealed.
    pub request_record: Option<Digest>,
    /// The id of the outcome's record, if the outcome was sealed.
    pub outcome_record: Option<Digest>,
    /// The proof, if the answer contradicts an earlier one of the same responder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Conflict>,
    /// The request and the reply, if a reply came. The verifier reads them back.
    #[serde(skip)]
    pub exchange: Option<Exchange>,
}

impl Asker<'_> {
    /// Sends one request, and waits until it is answered or its window closes.
    pub fn ask(&self, question: Question) -> Result<Asked> {
        let Question { subject, coverage, derivation } = question;
        self.exchange(Request { derivation, ..Request::new(subject, coverage, nonce()?) })
    }

    /// Asks for `history_card/1`, and for `history_card/2` if that is refused as too large. A node remembers such a
    /// refusal, so that the responder is not charged with a new one at every ask.
    pub fn history_card(&self, coverage: Coverage) -> Result<Asked> {
        let card = |id| self.ask(Question { subject: Subject::Checkpoints, coverage, derivation: Some(id) });
        let known = self.node.zip(self.demands.keys.first()).map(|(node, key)| node.known_of(*key)).transpose()?;
        if !known.is_some_and(|known| known.sampled) {
            let whole = card(DerivationId::HistoryCard1)?;
            if !matches!(whole.reason, Some(Reason::PolicyDeclined | Reason::CapacityExceeded)) {
                return Ok(whole);
            }
            log::warn!("history_card/1 was declined, as it is when it grows too large; asking for history_card/2");
        }
        card(DerivationId::HistoryCard2)
    }
}

fn nonce() -> Result<String> {
    Ok(hex::encode(random::<16>()?))
}
