//! Leaving a host alone for a while after it refused a block.

use std::collections::HashMap;

use hindlog_wire::Timestamp;

const REFUSAL_WAIT_SECONDS: i64 = 3600;

/// A one-hour backoff for each peer that the host refused to block. It is kept only in memory, so a long-running
/// process backs off, while a run that an operator starts always asks the host.
#[derive(Clone, Debug, Default)]
pub struct RefusalWait(HashMap<String, Timestamp>);

impl RefusalWait {
    /// Returns when the backoff for `peer` ends, or `None` if there is no backoff at `now`.
    pub fn until(&self, peer: &str, now: Timestamp) -> Option<Timestamp> {
        self.0.get(peer).copied().filter(|until| now < *until)
    }

    /// Starts a backoff for each of `peers`, and forgets the backoffs that have ended.
    pub(super) fn start(&mut self, peers: impl Iterator<Item = String>, now: Timestamp) {
        self.0.retain(|_, until| now < *until);
        self.0.extend(peers.map(|peer| (peer, now.saturating_add_seconds(REFUSAL_WAIT_SECONDS))));
    }
}
