//! Which checkpoints a `history_card/2` lists (revision -03, §8.1.2).

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The windows that the draft allows.
pub(crate) const WINDOWS: RangeInclusive<u64> = 1..=64;
/// Ours. It is no setting, because a card's bytes under one anchor may never change (§5).
pub(crate) const WINDOW: u64 = 16;

/// The first checkpoint, those 1, 2, 4... before the one at `last`, and the last `window`, ascending.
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
