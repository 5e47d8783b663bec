//! Decides what a request gets: an anchor and a selection, or the reason that takes precedence.

use hindlog_local_log::ReadError;
use hindlog_wire::{Digest, Timestamp};

use super::{Access, Anchor, Derivation, Derived, Holdings, Responder, Stop};
use crate::{Coverage, DerivationId, Reason, RefusalPolicy, Request, Subject};

/// What an answer will hold.
#[derive(Clone, Debug)]
pub(crate) struct Resolution {
    /// The checkpoint that it is served under.
    pub anchor: Anchor,
    /// What the envelope calls the anchor: that checkpoint's digest, or the half that was pinned.
    pub named_anchor: Digest,
    /// What is served.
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

/// What kind of answer the requester has been found to be allowed.
enum Allowed<'a> {
    /// Checkpoints; `all` unless the answer is a logarithmic sample.
    Checkpoints {
        all: bool,
    },
    Records,
    Derived(&'a dyn Derivation),
}

impl Responder {
    /// Everything that [`Responder::answer`] decides before it reads a record or a tree node.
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
        let resolution = self.allow(request, access, derivation).map_err(Stop::Refuse).and_then(|allowed| {
            self.locate(request, holdings, allowed).or_else(|stop| explain_loss(stop, request, holdings, now))
        });
        resolution.map_err(|stop| self.mask_reason(stop))
    }

    /// §12: under the uniform policy no reason tells what is held or allowed.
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

    /// It takes no holdings, so neither the reason nor the time taken can depend on them.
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

/// The positions of the records that `subject` names under `anchor`, ascending. More than `most` are
/// [`Stop::OverLimit`], found without listing them.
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

/// One more than `most` at most, which is enough to see that there are too many.
fn matches(holdings: &dyn Holdings, subject: &Subject, most: u64) -> Result<Vec<u64>, ReadError> {
    match subject {
        Subject::Record(digest) => Ok(holdings.position(*digest)?.into_iter().collect()),
        Subject::Correlation(id) => holdings.correlated(id, most.saturating_add(1)),
        Subject::Exchange(half) => holdings.citing(*half, most.saturating_add(1)),
        Subject::FullHistory | Subject::Checkpoints | Subject::Range(..) => Ok(Vec::new()),
    }
}

/// The earliest checkpoint that covers every checkpointed record which cites the half.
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

/// What is refused the same way to everyone, because the manifest already tells it.
fn unsupported(request: &Request) -> Option<Reason> {
    match request.derivation.as_ref()? {
        DerivationId::Definition(_) => None,
        DerivationId::HistoryCard1 | DerivationId::HistoryCard2 => {
            (!request.subject.is_stream()).then_some(Reason::NoSuchSubject)
        }
        DerivationId::Unknown(_) => Some(Reason::DerivationUnsupported),
    }
}

/// §4.2: a lapsed promise is not presented as never having held the evidence.
fn explain_loss<T>(stop: Stop, request: &Request, holdings: &dyn Holdings, now: Timestamp) -> Result<T, Stop> {
    let lapsed = matches!(stop, Stop::Refuse(Reason::NoSuchSubject))
        && holdings.commitment(&request.subject)?.is_some_and(|commitment| !commitment.in_force(now));
    Err(if lapsed { Stop::Refuse(Reason::RetentionExpired) } else { stop })
}
