//! Follows a trusted key to the successors that it names in a ledger.

use hindlog_evidence_layer::ledger::LedgerCheck;
use hindlog_wire::{PublicKey, json};
use memchr::memmem::Finder;

use crate::closure::Closure;
use crate::report::VerifyReport;

/// More successions than any log has, so that a crafted ledger cannot fill the report.
const MOST_FOLLOWED: usize = 100;

pub(super) struct Successors {
    /// The keys that were given, and then the successors that those lead to.
    pub trusted: Vec<PublicKey>,
    /// Each closing record that counts, with its signer.
    closures: Vec<(PublicKey, Closure)>,
    finder: Finder<'static>,
}

impl Successors {
    pub fn of(keys: &[PublicKey]) -> Self {
        Self { trusted: keys.into(), closures: Vec::new(), finder: Finder::new(Closure::RECORD_TYPE) }
    }

    /// If `line` is a closing record under a trusted key, makes `check` trust the successor's key too.
    pub fn follow(&mut self, line: &[u8], check: &mut LedgerCheck) {
        if self.finder.find(line).is_none() || self.closures.len() == MOST_FOLLOWED {
            return;
        }
        let Some((signer, closure)) = json::parse(line).ok().as_ref().and_then(Closure::signed_in) else { return };
        if self.trusted.contains(&signer) {
            self.trusted.push(closure.key_id);
            check.also_trust(closure.key_id);
        } else if !self.trusted.is_empty() {
            return;
        }
        // Where the old key was lost, the successor signed the record itself, and that endorses nothing.
        if signer != closure.key_id {
            self.closures.push((signer, closure));
        }
    }

    pub fn describe(&self, report: &mut VerifyReport) {
        for (signer, closure) in &self.closures {
            closure.clone().describe(*signer, report);
        }
    }
}
