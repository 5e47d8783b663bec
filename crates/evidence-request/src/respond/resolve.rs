//! Resolves a request to an anchor and a selection of content, or to the refusal reason that takes precedence.

use hindlog_local_log::ReadError;
use hindlog_wire::{Digest, Timestamp};

use super::{Access, Anchor, Derivation, Derived, Holdings, Responder, Stop};
use crate::{Coverage, DerivationId, Reason, RefusalPolicy, Request, Subject};

/// The anchor and the content that were chosen for an answer.
#[derive(Clone, Debug)]
pub(crate) struct Resolution {
    /// The checkpoint that the answer is served under.
    pub anchor: Anchor,
    /// The envelope's `anchor.digest`: the digest of that checkpoint, or of the pinned half of an exchange.
    pub named_anchor: Digest,
    /// The content to serve.
    pub selection: Selection,
}

/// The content of an answer.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    /// The checkpoints up to the anchor, as a list or a card.
    Checkpoints,
    /// The records at these positions.
    Records(Vec<u64>),
    /// A derivation's result.
    Derived(Derived),
}

/// The kind of answer that the access check allowed.
enum Allowed<'a> {
    /// Checkpoints. `all` is false for a `history_card/2`, which lists only a logarithmic sample.
    Checkpoints {
        all: bool,
    },
    Records,
    Derived(&'a dyn Derivation),
}

impl Responder {
    /// Makes every decision that [`Responder::answer`] needs before it reads a record or a tree node.
    pub(crate) fn resolve(
        &self,
        request: &Request,
        holdings: &dyn Holdings,
        access: Access<'_>,
        derivation: Option<&dyn Derivation>,
        now: Timestamp,
    ) -> Result<Resolution, Stop> {
        #[cfg(feature = "conformance")]
        if request.derivation.as_ref().is_some_and(|id| self.withheld_cards.contains(id)) {
            return Err(Stop::Refuse(Reason::DerivationUnsupported));
        }
        if let Some(reason) = unsupported(request) {
            return Err(Stop::Refuse(reason));
        }
        let allowed = match self.allow(request, access, derivation) {
            // A record outside the granted ranges keeps the refusal that an unknown record gets.
            Err(_) if request.derivation.is_none() && access.opens_by_position(&request.subject, holdings)? => {
                Ok(Allowed::Records)
            }
            allowed => allowed,
        };
        let resolution = allowed.map_err(Stop::Refuse).and_then(|allowed| {
            self.locate(request, holdings, allowed).or_else(|stop| explain_loss(stop, request, holdings, now))
        });
        resolution.map_err(|stop| self.mask_reason(stop))
    }

    /// Under the uniform policy, replaces each reason that would reveal what is held or allowed (§12).
    pub(super) fn mask_reason(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Refuse(Reason::NotAuthorized | Reason::NoSuchSubject | Reason::CoverageUnsatisfiable)
                if self.refusals == RefusalPolicy::Uniform =>
            {
                Stop::Refuse(Reason::PolicyDeclined)
            }
            stop => stop,
        }
    }

    /// Checks access. This function has no access to the store, so neither its result nor its timing can reveal what is
    /// held.
    fn allow<'a>(
        &self,
        request: &Request,
        access: Access<'_>,
        derivation: Option<&'a dyn Derivation>,
    ) -> Result<Allowed<'a>, Reason> {
        let subject = &request.subject;
        match &request.derivation {
            None if !access.opens(subject) => Err(Reason::NotAuthorized),
            None if *subject == Subject::Checkpoints => Ok(Allowed::Checkpoints { all: true }),
            None => Ok(Allowed::Records),
            Some(DerivationId::Definition(id)) => match derivation.filter(|known| known.id() == *id) {
                #[cfg(feature = "conformance")]
                None if self.reveal_definitions => Err(Reason::DerivationUnsupported),
                // An unknown definition is refused like an ungranted one, so that nobody can probe for definitions.
                None if !access.opens_derivation(*id) => Err(Reason::NotAuthorized),
                None => Err(Reason::DerivationUnsupported),
                Some(known) if !known.admits(access, subject) => Err(Reason::NotAuthorized),
                Some(known) if !known.answers(subject.form()) => Err(Reason::NoSuchSubject),
                Some(known) => Ok(Allowed::Derived(known)),
            },
            Some(card) => Ok(Allowed::Checkpoints { all: *card == DerivationId::HistoryCard1 }),
        }
    }

    fn locate(&self, request: &Request, holdings: &dyn Holdings, allowed: Allowed<'_>) -> Result<Resolution, Stop> {
        let most = self.limits.records;
        let anchor = match request.coverage {
            Coverage::Pin(_) if request.pins_half() => half_anchor(holdings, &request.subject, most)?,
            Coverage::Pin(digest) => holdings.anchor(digest)?,
            Coverage::MinLeaves(floor) => holdings.newest_anchor()?.filter(|newest| newest.leaves >= floor),
            Coverage::MinTime(floor) => {
                holdings.newest_anchor()?.filter(|newest| newest.issued_at.floor_second() >= floor)
            }
        };
        let anchor = anchor.ok_or(Stop::Refuse(Reason::CoverageUnsatisfiable))?;
        let selection = match allowed {
            Allowed::Checkpoints { all: true } if anchor.position >= self.limits.checkpoints => {
                return Err(Stop::OverLimit);
            }
            Allowed::Checkpoints { .. } => Selection::Checkpoints,
            Allowed::Records => Selection::Records(select(holdings, &request.subject, &anchor, most)?),
            Allowed::Derived(derivation) => match derivation.derive(&request.subject, &anchor, most)? {
                derived if derived.records.len() as u64 > most => return Err(Stop::OverLimit),
                derived => Selection::Derived(derived),
            },
        };
        let named_anchor = if let Coverage::Pin(pin) = request.coverage { pin } else { anchor.digest };
        Ok(Resolution { anchor, named_anchor, selection })
    }
}

/// Returns the positions of the records that `subject` names under `anchor`, in ascending order. If there are more than
/// `most`, fails with [`Stop::OverLimit`] without listing them all.
pub fn select(holdings: &dyn Holdings, subject: &Subject, anchor: &Anchor, most: u64) -> Result<Vec<u64>, Stop> {
    let span = |first: u64, last: u64| match last.checked_sub(first) {
        _ if last >= anchor.leaves => Err(Stop::Refuse(Reason::CoverageUnsatisfiable)),
        Some(further) if further < most => Ok((first..=last).collect()),
        _ => Err(Stop::OverLimit),
    };
    match *subject {
        Subject::Checkpoints => Ok(Vec::new()),
        Subject::FullHistory => span(0, anchor.leaves.saturating_sub(1)),
        Subject::Range(_, last) if last >= holdings.leaves()? => Err(Stop::Refuse(Reason::NoSuchSubject)),
        Subject::Range(first, last) => span(first, last),
        _ => anchor.clip(matches(holdings, subject, most)?, |leaf| *leaf, most),
    }
}

/// Looks up at most `most + 1` matching positions, which is enough to detect that there are too many.
fn matches(holdings: &dyn Holdings, subject: &Subject, most: u64) -> Result<Vec<u64>, ReadError> {
    match subject {
        Subject::Record(digest) => Ok(holdings.position(*digest)?.into_iter().collect()),
        Subject::Correlation(id) => holdings.correlated(id, most.saturating_add(1)),
        Subject::Exchange(half) => holdings.citing(*half, most.saturating_add(1)),
        Subject::FullHistory | Subject::Checkpoints | Subject::Range(..) => Ok(Vec::new()),
    }
}

/// Returns the earliest checkpoint that covers every checkpointed record which cites the exchange half.
fn half_anchor(holdings: &dyn Holdings, subject: &Subject, most: u64) -> Result<Option<Anchor>, Stop> {
    let citing = matches(holdings, subject, most)?;
    let newest = match holdings.newest_anchor()? {
        Some(newest) => newest,
        None if citing.is_empty() => return Err(Stop::Refuse(Reason::NoSuchSubject)),
        None => return Ok(None),
    };
    match newest.clip(citing, |leaf| *leaf, most)?.last() {
        Some(&leaf) => Ok(holdings.earliest_anchor_covering(leaf)?),
        None => Ok(None),
    }
}

/// Returns the reason to refuse a derivation that is not offered, or a card for the wrong subject. The manifest makes
/// both public, so these refusals need no access check.
fn unsupported(request: &Request) -> Option<Reason> {
    match request.derivation.as_ref()? {
        DerivationId::Definition(_) => None,
        DerivationId::HistoryCard1 | DerivationId::HistoryCard2 => {
            (!request.subject.is_stream()).then_some(Reason::NoSuchSubject)
        }
        DerivationId::Unknown(_) => Some(Reason::DerivationUnsupported),
    }
}

/// Replaces `no_such_subject` with `retention_expired` if a commitment for the subject has lapsed. §4.2 forbids
/// presenting expired evidence as never held.
fn explain_loss<T>(stop: Stop, request: &Request, holdings: &dyn Holdings, now: Timestamp) -> Result<T, Stop> {
    let lapsed = matches!(stop, Stop::Refuse(Reason::NoSuchSubject))
        && holdings.commitment(&request.subject)?.is_some_and(|commitment| !commitment.in_force(now));
    Err(if lapsed { Stop::Refuse(Reason::RetentionExpired) } else { stop })
}
