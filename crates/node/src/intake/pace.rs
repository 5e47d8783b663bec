//! Chooses how many lines share a commit. Other writers wait for a whole commit, and how long one takes depends on the
//! lines, the machine and the database, so the number follows the time that the last one took.

use std::time::Duration;

const TARGET: Duration = Duration::from_millis(130);
/// The size of the first commit, of which nothing is known yet.
const FIRST: usize = 256;
/// With fewer lines than this, a slow disk would spend all its time on syncs.
const LEAST: usize = 64;

pub(super) struct Pace {
    lines: usize,
    most: usize,
    has_committed: bool,
}

impl Pace {
    pub fn up_to(most: usize) -> Self {
        Self { lines: FIRST.min(most), most, has_committed: false }
    }

    /// The number of lines for the next commit.
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// Whether the next commit follows an earlier one of the same input.
    pub fn has_committed(&self) -> bool {
        self.has_committed
    }

    /// Notes how long a commit of this many lines took.
    pub fn note(&mut self, lines: usize, took: Duration) {
        self.has_committed = true;
        // A short commit is mostly its sync, which says nothing about how many lines would fit.
        if lines < self.lines && took < TARGET {
            return;
        }
        let fitting = lines as f64 * TARGET.div_duration_f64(took);
        self.lines = (fitting as usize).max(LEAST).min(self.most);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_grow_while_they_are_quick_and_shrink_once_they_are_slow() {
        let mut pace = Pace::up_to(2048);
        for (lines, took, next) in [
            (256, TARGET / 2, 512),
            (512, Duration::ZERO, 2048),
            (1, TARGET / 2, 2048),
            (2048, TARGET * 4, 512),
            (512, TARGET * 100, LEAST),
        ] {
            pace.note(lines, took);
            assert_eq!(pace.lines(), next);
        }
    }
}
