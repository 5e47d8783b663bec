//! The state of one run, and its access to the journal and the host.
//!
//! A run works on batches of peers. For each batch it commits what it is about to ask of the host, then calls the host,
//! and then commits the results. So the host and the log stay consistent across a crash, and a record never claims a
//! change that the host did not confirm.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_wire::Timestamp;

use super::placement::OnHost;
use crate::{Act, Applied, Choice, Host, HostError, HostRequest, Journal, JournalWrite, Outcome, Placement, Step};

/// The most peers that share one commit and one change of the host. A larger batch rewrites a host's list less often,
/// but holds up the log's other writers for longer.
pub(super) const BATCH: usize = 2048;
/// The placeholder for a record's position in a [`Step`] until the commit. No record has this position.
pub(super) const UNCOMMITTED: u64 = 0;

/// One run of routing changes against a journal and a host. The whole run uses one value of the current time.
///
/// ```
/// use hindlog_history::memory::{BlockList, Memory};
/// use hindlog_history::{Actor, Step};
///
/// let mut journal = Memory::new([3; 32]);
/// let mut host = BlockList::default();
/// let mut actor = Actor::new(&mut journal, &mut host, "2027-01-04T12:00:00Z".parse()?);
/// actor.block("provider-b", None, None)?;
///
/// assert!(matches!(actor.finish()[0].step, Step::Blocked { position: 1, .. }));
/// assert!(host.0.contains_key("provider-b"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Actor<'a, J, H: ?Sized> {
    pub(super) journal: &'a mut J,
    pub(super) host: &'a mut H,
    pub(super) now: Timestamp,
    /// The error from listing the host's blocks. After one failure the host is not listed again in this run, so a host
    /// that hangs costs only one timeout.
    pub(super) list_error: Option<HostError>,
    /// The expired blocks that the host still listed.
    pub(super) lapsed: BTreeMap<String, OnHost>,
    /// The peers whose block the host did not take back. The host is asked once in each run.
    pub(super) unrestored: BTreeSet<String>,
    /// The writes of the next commit.
    writes: Vec<JournalWrite>,
    /// The steps that the next commit reports, each with whether it has a record among those writes.
    steps: Vec<(Outcome, bool)>,
    outcomes: Vec<Outcome>,
}

impl<'a, J: Journal, H: Host + ?Sized> Actor<'a, J, H> {
    /// Begins a run.
    pub fn new(journal: &'a mut J, host: &'a mut H, now: Timestamp) -> Self {
        Self {
            journal,
            host,
            now,
            list_error: None,
            lapsed: BTreeMap::new(),
            unrestored: BTreeSet::new(),
            writes: Vec::new(),
            steps: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    /// Ends the run, and returns its outcomes in order.
    pub fn finish(self) -> Vec<Outcome> {
        self.outcomes
    }

    pub(super) fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    pub(super) fn choice(&mut self, peer: &str, act: Act) -> Result<Choice, J::Error> {
        Ok(Choice { peer: peer.into(), salt: self.journal.salt()?, act, reason: None })
    }

    /// Adds a write to the next commit.
    pub(super) fn write(&mut self, write: JournalWrite) {
        self.writes.push(write);
    }

    /// Adds the peer's new placement to the next commit.
    pub(super) fn place(&mut self, peer: &str, placement: Option<Placement>) {
        self.write(JournalWrite::Place(peer.into(), placement));
    }

    /// Adds the record of `choice` to the next commit, which reports the record as `step`.
    pub(super) fn seal(&mut self, choice: Choice, step: Step) {
        self.steps.push((Outcome { peer: choice.peer.clone(), step }, true));
        self.write(JournalWrite::Seal(choice));
    }

    /// Adds a step that has no record to those that the next commit reports.
    pub(super) fn report(&mut self, peer: &str, step: Step) {
        self.steps.push((Outcome { peer: peer.into(), step }, false));
    }

    /// Makes the pending writes durable, and only then adds the pending steps to the run's outcomes.
    pub(super) fn commit(&mut self) -> Result<(), J::Error> {
        let writes = std::mem::take(&mut self.writes);
        let steps = std::mem::take(&mut self.steps);
        let positions = if writes.is_empty() { Vec::new() } else { self.journal.commit(&writes, self.now)? };
        let mut positions = positions.into_iter();
        for (mut outcome, has_record) in steps {
            if has_record && let Some(position) = positions.next() {
                outcome.step.set_position(position);
            }
            self.outcomes.push(outcome);
        }
        Ok(())
    }

    /// Commits the pending writes, then sends `requests` to the host.
    pub(super) fn commit_and_ask(&mut self, requests: &[HostRequest]) -> Result<Answers, J::Error> {
        self.commit()?;
        let answers = if requests.is_empty() { Vec::new() } else { self.host.apply(requests, self.now) };
        Ok(Answers(answers.into_iter()))
    }
}

/// A host's answers to a batch of requests.
pub(super) struct Answers(std::vec::IntoIter<Result<Applied, HostError>>);

impl Answers {
    /// Returns the answer to the next request. If the host gave too few answers, the change may still have been made.
    pub fn take(&mut self) -> Result<Applied, HostError> {
        self.0.next().unwrap_or_else(|| Err(HostError::Unclear("it did not answer every request".into())))
    }
}
