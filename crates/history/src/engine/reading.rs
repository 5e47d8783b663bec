//! Reads from an index the verdicts that a peer's window needs, and no more of the peer's history.

use hindlog_wire::Timestamp;

use super::window::Bounds;
use crate::gates::TrustNow;
use crate::{Decided, Index, Rule};

/// A peer's verdicts in log order, divided by whether their referee is trusted today.
#[derive(Default)]
pub(super) struct Recent {
    pub trusted: Vec<Decided>,
    pub untrusted: Vec<Decided>,
}

impl Recent {
    /// Adds `verdict` to one of the two lists, and returns whether its referee is trusted.
    fn push<I: Index>(&mut self, verdict: Decided, trust: &mut TrustNow<'_, I>) -> Result<bool, I::Error> {
        let is_trusted = trust.holds(verdict.referee_key)?;
        let list = if is_trusted { &mut self.trusted } else { &mut self.untrusted };
        list.push(verdict);
        Ok(is_trusted)
    }

    fn of<I: Index>(index: &I, verdicts: impl Iterator<Item = Result<Decided, I::Error>>) -> Result<Self, I::Error> {
        let mut recent = Self::default();
        let mut trust = TrustNow::new(index);
        for verdict in verdicts {
            recent.push(verdict?, &mut trust)?;
        }
        Ok(recent)
    }
}

impl Rule {
    /// Reads what the window holds at each position from `from` on. With [`Rule::of_last`], that is the verdicts after
    /// `from` and one window's worth before them. Otherwise it is every unspent contradiction.
    pub(super) fn read_recent<I: Index>(
        &self,
        index: &I,
        peer: &str,
        bounds: &Bounds,
        from: u64,
    ) -> Result<Recent, I::Error> {
        if self.of_last.is_some() {
            return self.read_backwards(index, index.decided(peer, bounds.floor()), from);
        }
        Recent::of(index, index.contradictions(peer, bounds.floor()).map(|entry| Ok(Decided::from(&entry?))))
    }

    /// Reads what the window held at the past time `then`. This reads all of the peer's later verdicts too.
    pub(super) fn read_past<I: Index>(
        &self,
        index: &I,
        peer: &str,
        bounds: &Bounds,
        then: Timestamp,
    ) -> Result<Recent, I::Error> {
        let is_later = |verdict: &Result<Decided, _>| verdict.as_ref().is_ok_and(|verdict| verdict.sealed > Some(then));
        self.read_backwards(index, index.decided(peer, bounds.floor()).skip_while(is_later), u64::MAX)
    }

    /// For a rule without [`Rule::of_last`], reads just enough contradictions to tell whether the threshold is met.
    pub(super) fn read_enough<I: Index>(&self, index: &I, peer: &str, bounds: &Bounds) -> Result<Recent, I::Error> {
        // A referee's entries beyond the cap do not count, and those beyond the threshold cannot change the answer.
        // Taking the earliest ones means that an entry timed in the future never displaces one that counts.
        let per_referee = if self.own_uncapped { self.after.get() } else { self.cap().min(self.after.get()) };
        let entries = index.earliest_contradictions(peer, bounds.floor(), bounds.earliest(), per_referee as usize)?;
        Recent::of(index, entries.iter().map(|entry| Ok(Decided::from(entry))))
    }

    fn read_backwards<I: Index>(
        &self,
        index: &I,
        newest_first: impl Iterator<Item = Result<Decided, I::Error>>,
        from: u64,
    ) -> Result<Recent, I::Error> {
        let mut recent = Recent::default();
        let mut trust = TrustNow::new(index);
        let mut missing = self.of_last.map_or(u64::MAX, |last| last.get().into());
        for verdict in newest_first {
            let verdict = verdict?;
            if !self.passes_over(&verdict) && recent.push(verdict, &mut trust)? && verdict.position <= from {
                missing -= 1;
            }
            if missing == 0 {
                break;
            }
        }
        recent.trusted.reverse();
        recent.untrusted.reverse();
        Ok(recent)
    }
}
