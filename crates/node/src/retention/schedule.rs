//! Applies the retention settings as time passes, for a process that runs for long.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hindlog_wire::Timestamp;

use super::Pruned;
use crate::{Node, Result, Settings};

/// Each run seals a record, so runs are a tenth of the shorter retention apart, within these bounds.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const MOST_PAUSE: Duration = Duration::from_secs(3600);
/// How far the clock may run ahead of the time that has really passed.
const MOST_JUMP_SECONDS: i64 = 3600;

/// Runs a node's retention whenever it is due.
pub struct RetentionSchedule {
    node: Node,
    /// The start, by the node's clock and by one that cannot jump.
    start: (Timestamp, Instant),
    /// The time of the last run, and the settings that it went by.
    last: Option<(Instant, Arc<Settings>)>,
}

impl RetentionSchedule {
    /// Starts a schedule whose first run is due at once.
    pub fn new(node: &Node) -> Self {
        Self { node: node.clone(), start: (node.now(), Instant::now()), last: None }
    }

    /// Drops what has grown too old, if a run is due, and returns what that was. Call this every so often. The settings
    /// are read afresh each time, so turning one off takes effect at once.
    pub fn run_if_due(&mut self) -> Result<Option<Pruned>> {
        let settings = self.node.current_settings()?;
        let spans = [&settings.keep_records, &settings.keep_payloads].into_iter().filter_map(|keep| keep.span());
        let Some(shorter) = spans.min() else { return Ok(None) };
        let pause = Duration::from_secs(shorter.seconds().unsigned_abs() / 10).clamp(LEAST_PAUSE, MOST_PAUSE);
        if self.last.as_ref().is_some_and(|(last, then)| last.elapsed() < pause && *then == settings) {
            return Ok(None);
        }
        let plan = Pruned::by_settings(&settings, self.believable_now());
        self.last = Some((Instant::now(), settings));
        let done = self.node.drop_old(plan)?;
        if done.pruned + done.payloads > 0 {
            self.node.reclaim_or_warn();
        }
        Ok(Some(done))
    }

    /// Dropping cannot be undone, so a clock that jumps ahead must not make everything old at once.
    fn believable_now(&self) -> Timestamp {
        let (started_at, start) = self.start;
        let passed = i64::try_from(start.elapsed().as_secs()).unwrap_or(i64::MAX);
        let (now, expected) = (self.node.now(), started_at.saturating_add_seconds(passed));
        if now <= expected.saturating_add_seconds(MOST_JUMP_SECONDS) {
            return now;
        }
        log::warn!(
            "the clock has jumped ahead, so retention goes by {expected}; if the clock is right, start this process again"
        );
        expected
    }
}
