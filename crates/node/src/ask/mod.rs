//! Asking another party for evidence, and checking all that comes back. It works with or without a store.

mod exchange;
mod personal;

use std::time::Duration;

use hindlog_evidence_request::{Coverage, DerivationId, Encoding, Exchange, Reason, Request, State, Subject};
use hindlog_store::random;
use hindlog_wire::{Timestamp, hex};

use crate::transport::{Transport, Url};
use crate::verify::{Options, VerifyReport};
use crate::{Node, Result};

/// Where a responder takes requests, unless its address has a path of its own.
pub const PATH: &str = "/evidence-request";

/// What to ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// Which evidence.
    pub subject: Subject,
    /// Under which checkpoint.
    pub coverage: Coverage,
    /// The computation whose result is wanted, in place of the records.
    pub derivation: Option<DerivationId>,
}

/// Asks one responder.
pub struct Asker<'a> {
    /// With a node and a trusted key, each request and its outcome are sealed, answers are held against earlier ones,
    /// and a request that needs a grant is signed.
    pub node: Option<&'a Node>,
    /// What carries the requests.
    pub transport: &'a dyn Transport,
    /// The responder's address.
    pub url: Url,
    /// How replies are checked. The first key is the responder's.
    pub options: Options,
    /// How requests are written.
    pub encoding: Encoding,
    /// How long each request waits for its reply. A signed one can wait 299 seconds at most.
    pub window: Duration,
    /// The time, if it is not the machine's.
    pub now: Option<Timestamp>,
}

/// How a request ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Asked {
    /// Its outcome.
    pub state: State,
    /// Why it was refused, if it was.
    pub reason: Option<Reason>,
    /// What was checked.
    pub report: VerifyReport,
    /// The request and the reply, if one came. `hindlog verify` reads them back.
    pub exchange: Option<Exchange>,
}

impl Asker<'_> {
    /// Sends one request, and waits until it is answered or its window closes.
    pub fn ask(&self, question: Question) -> Result<Asked> {
        let Question { subject, coverage, derivation } = question;
        self.exchange(Request { derivation, ..Request::new(subject, coverage, nonce()?) })
    }

    /// Asks for `history_card/1`, and for `history_card/2` if that is refused as too large. A node remembers this of a
    /// responder, which would otherwise gather a refusal every time.
    pub fn history_card(&self, coverage: Coverage) -> Result<Asked> {
        let card = |id| self.ask(Question { subject: Subject::Checkpoints, coverage, derivation: Some(id) });
        let known = self.node.zip(self.options.keys.first()).map(|(node, key)| node.known_of(*key)).transpose()?;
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
