//! What in a store's status needs the operator's attention. `status`, `/health` and the alerts all go by this list.

use hindlog_wire::tokens;
use serde::Serialize;

use crate::{Error, Status};

tokens! {
    /// The kinds of [`Problem`].
    ProblemKind {
        /// The store cannot seal or sign, or cannot be read.
        SignerStuck = "signer_stuck",
        /// A witness refused a checkpoint, or has failed for an hour.
        WitnessStuck = "witness_stuck",
        /// The newest checkpoint is dated in the future.
        ClockAhead = "clock_ahead",
        /// The time by which the newest checkpoint promised the next one has passed.
        CadenceMissed = "cadence_missed",
        /// The host gives no list of its blocks, or lacks a block in force.
        HostFailing = "host_failing",
        /// The rule fires for the last open member of a pool, and holds back.
        RuleHeldBack = "rule_held_back",
        /// Blocks have left a pool with no open member that the log has ever seen.
        PoolClosed = "pool_closed",
    }
}

/// Something that needs the operator's attention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// What is wrong.
    #[serde(rename = "problem")]
    pub kind: ProblemKind,
    /// The witness or the pool that is concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The problem in a sentence.
    pub detail: String,
}

impl Problem {
    /// The problem of a store that cannot sign, or whose status cannot be read.
    pub fn stuck(cause: &Error) -> Self {
        Self { kind: ProblemKind::SignerStuck, subject: None, detail: format!("the signer is stuck: {cause}") }
    }
}

impl Status {
    /// Returns everything that needs attention. `hindlog status` exits 1 unless this is empty.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.stuck.as_ref().map(Problem::stuck));
        let mut add = |kind, subject, detail| problems.push(Problem { kind, subject, detail });
        for delivery in self.witnesses.iter().filter(|delivery| delivery.stuck) {
            let url = delivery.witness.url.to_string();
            let detail = format!("the witness {url} is stuck: {}", delivery.last_error.as_deref().unwrap_or_default());
            add(ProblemKind::WitnessStuck, Some(url), detail);
        }
        if self.checkpoint_dated_ahead {
            add(ProblemKind::ClockAhead, None, "the newest checkpoint is dated in the future".into());
        }
        if let Some(promised) = self.next_checkpoint_by.filter(|_| self.cadence_missed) {
            add(ProblemKind::CadenceMissed, None, format!("a checkpoint was promised by {promised}, and none was cut"));
        }
        if let Some(error) = &self.host_error {
            add(ProblemKind::HostFailing, None, error.to_string());
        }
        for state in self.pools.iter().filter(|state| state.needs_attention()) {
            let pool = &state.pool.name;
            let (kind, detail) = match &state.held_back {
                Some(peer) => (
                    ProblemKind::RuleHeldBack,
                    format!("the rule fires for {peer}, and holds back for the last open member of the pool {pool}"),
                ),
                None => (ProblemKind::PoolClosed, format!("every known member of the pool {pool} is blocked")),
            };
            add(kind, Some(pool.clone()), detail);
        }
        problems
    }
}
