//! Which checkpoints a `history_card/2` lists (revision -03, §8.1.2).

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The window sizes that the draft allows. The window is the number of most recent checkpoints that a card lists.
pub(crate) const WINDOWS: RangeInclusive<u64> = 1..=64;
/// The window size of the cards that this crate builds. It is not configurable, because a card's bytes under a given
/// anchor must never change (§5).
pub(crate) const WINDOW: u64 = 16;

/// Returns, in ascending order, the positions of the first checkpoint, of those 1, 2, 4... steps before `last`, and of
/// the last `window` checkpoints.
pub(crate) fn sampled_positions(last: u64, window: u64) -> Vec<u64> {
    let steps_back = (0..u64::BITS).map(|power| 1 << power).chain(0..window).chain([last]);
    steps_back.filter_map(|steps| last.checked_sub(steps)).collect::<BTreeSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::sampled_positions;

    #[test]
    fn the_sample_is_the_first_the_powers_of_two_back_and_the_window() {
        assert_eq!(sampled_positions(0, 8), [0]);
        assert_eq!(sampled_positions(9, 1), [0, 1, 5, 7, 8, 9]);
        assert_eq!(sampled_positions(63, 8), [0, 31, 47, 55, 56, 57, 58, 59, 60, 61, 62, 63]);
        assert_eq!(sampled_positions(1_000_000, 1).len(), 22);
    }
}
