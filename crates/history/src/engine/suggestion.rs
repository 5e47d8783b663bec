//! Works out a rule of the form "N of the last M" from two shares that the operator states.
//!
//! Nothing here reads a log, so no share of any real peer is computed. Verdicts are taken to be independent, which
//! makes the number of contradictions in a window binomial.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::Serialize;

/// The longest window that is considered.
const MAX_WINDOW: u32 = 20_000;
/// The least chance that one window of a bad peer's verdicts fires the rule.
const CATCH_CHANCE: f64 = 0.95;

/// A share from 0 to 1. As text it is a percentage such as `1.5%`, or a fraction below one such as `0.015`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Share(f64);

/// What a rule must achieve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Goal {
    /// The share of contradictions that a healthy peer gets.
    pub usual: Share,
    /// The share of contradictions that the rule must catch.
    pub bad: Share,
    /// The highest acceptable chance of blocking a healthy peer within `per` verdicts.
    pub risk: Share,
    /// The number of verdicts on healthy peers, all together, that `risk` refers to.
    pub per: NonZeroU32,
}

/// The rule with the shortest window that meets a [`Goal`].
///
/// ```
/// use hindlog_history::Goal;
///
/// let suggestion = Goal::new("1%".parse()?, "15%".parse()?).suggest()?;
/// assert_eq!((suggestion.after.get(), suggestion.of_last.get()), (9, 93));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// The goal that the rule meets.
    #[serde(flatten)]
    pub goal: Goal,
    /// The threshold, N.
    pub after: NonZeroU32,
    /// The window, M.
    pub of_last: NonZeroU32,
    /// An upper bound on the chance of blocking a healthy peer within [`Goal::per`] verdicts.
    pub wrong_block_chance: Share,
    /// The chance of blocking a bad peer within `of_last` of its verdicts.
    pub catch_chance: Share,
    /// The number of its verdicts within which a bad peer is blocked half of the time.
    pub median_verdicts_to_catch: u32,
}

/// Why no rule is suggested.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SuggestionError {
    /// The text is not a [`Share`].
    #[error("{0:?} is not a share such as 1%, 0.5% or 0.15")]
    NotAShare(String),
    /// The two shares are equal or in the wrong order.
    #[error("the share to catch must be higher than the usual one")]
    NotWorse,
    /// The window would have to be too long.
    #[error("no window of up to {MAX_WINDOW} verdicts tells these two shares apart at this risk")]
    TooClose,
}

impl Goal {
    /// The default of [`Goal::risk`].
    pub const RISK: Share = Share(0.01);
    /// The default of [`Goal::per`].
    pub const PER: NonZeroU32 = NonZeroU32::MIN.saturating_add(99_999);

    /// Creates a goal that accepts a 1% chance of a wrong block in 100,000 verdicts.
    pub fn new(usual: Share, bad: Share) -> Self {
        Self { usual, bad, risk: Self::RISK, per: Self::PER }
    }

    /// Returns the rule with the shortest window that stays within the risk, and that blocks a bad peer within one
    /// window with a chance of at least 95%.
    pub fn suggest(self) -> Result<Suggestion, SuggestionError> {
        if self.bad <= self.usual {
            return Err(SuggestionError::NotWorse);
        }
        let binomial = Binomial::new();
        let mut after = NonZeroU32::MIN;
        let mut of_last = NonZeroU32::MIN;
        while of_last.get() <= MAX_WINDOW {
            let catch_chance = binomial.at_least(after.get(), of_last.get(), self.bad.0);
            if catch_chance < CATCH_CHANCE {
                of_last = of_last.saturating_add(1);
                continue;
            }
            // The rule first fires at a contradiction that has N - 1 others among the M - 1 verdicts before it. Adding
            // that chance up over all verdicts can only overstate the chance of one such event.
            let at_one_verdict = self.usual.0 * binomial.at_least(after.get() - 1, of_last.get() - 1, self.usual.0);
            let wrong_block_chance = Share((at_one_verdict * f64::from(self.per.get())).min(1.0));
            if wrong_block_chance > self.risk {
                after = after.saturating_add(1);
                continue;
            }
            let is_half_caught = |verdicts: &u32| binomial.at_least(after.get(), *verdicts, self.bad.0) >= 0.5;
            return Ok(Suggestion {
                goal: self,
                after,
                of_last,
                wrong_block_chance,
                catch_chance: Share(catch_chance),
                median_verdicts_to_catch: (after.get()..of_last.get()).find(is_half_caught).unwrap_or(of_last.get()),
            });
        }
        Err(SuggestionError::TooClose)
    }
}

impl Share {
    /// Returns the share as a fraction from 0 to 1.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Share {
    type Err = SuggestionError;

    fn from_str(text: &str) -> Result<Self, SuggestionError> {
        let share = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().ok().map(|percent| percent / 100.0),
            // A bare `1` could mean 1% or 100%.
            None => text.trim().parse().ok().filter(|fraction| *fraction < 1.0),
        };
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share.map(|share| Self(share.abs())).ok_or_else(|| SuggestionError::NotAShare(text.into()))
    }
}

/// Writes a percentage with up to three significant digits.
impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded: f64 = format!("{:.2e}", self.0 * 100.0).parse().map_err(|_| fmt::Error)?;
        write!(f, "{rounded}%")
    }
}

/// Tails of binomial distributions with up to [`MAX_WINDOW`] trials.
struct Binomial {
    ln_factorials: Vec<f64>,
}

impl Binomial {
    fn new() -> Self {
        let running_sum = |sum: &mut f64, number: u32| {
            *sum += f64::from(number.max(1)).ln();
            Some(*sum)
        };
        Self { ln_factorials: (0..=MAX_WINDOW).scan(0.0, running_sum).collect() }
    }

    /// Returns the chance of at least `hits` hits in `trials` trials, each of which hits with `chance`.
    fn at_least(&self, hits: u32, trials: u32, chance: f64) -> f64 {
        if hits == 0 || (hits <= trials && chance >= 1.0) {
            1.0
        } else if hits > trials || chance <= 0.0 {
            0.0
        } else if f64::from(hits) > f64::from(trials) * chance {
            self.falling_tail(hits, trials, chance)
        } else {
            1.0 - self.falling_tail(trials - hits + 1, trials, 1.0 - chance)
        }
    }

    /// Like [`Binomial::at_least`], for `hits` above the mean. The terms then fall, so the sum can stop early.
    fn falling_tail(&self, hits: u32, trials: u32, chance: f64) -> f64 {
        let ln_factorial = |number: u32| self.ln_factorials[number as usize];
        let ln_ways = ln_factorial(trials) - ln_factorial(hits) - ln_factorial(trials - hits);
        let mut term = (ln_ways + f64::from(hits) * chance.ln() + f64::from(trials - hits) * (-chance).ln_1p()).exp();
        let mut sum = term;
        for done in hits..trials {
            term *= f64::from(trials - done) / f64::from(done + 1) * chance / (1.0 - chance);
            sum += term;
            if term <= sum * f64::EPSILON {
                break;
            }
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_agree_with_counting_every_outcome() {
        let binomial = Binomial::new();
        for (trials, chance) in [(1, 0.5_f64), (10, 0.0), (10, 0.01), (12, 0.15), (12, 0.9), (10, 1.0)] {
            for hits in 0..=trials + 1 {
                let outcomes = (0..1_u32 << trials).map(u32::count_ones).filter(|ones| *ones >= hits);
                let weigh = |ones: u32| chance.powi(ones as i32) * (1.0 - chance).powi((trials - ones) as i32);
                let expected: f64 = outcomes.map(weigh).sum();
                let found = binomial.at_least(hits, trials, chance);
                assert!((found - expected).abs() <= expected * 1e-9, "{hits} of {trials} at {chance}: {found}");
            }
        }
    }

    #[test]
    fn extreme_goals_get_a_rule_or_an_error() {
        let suggest = |usual: &str, bad: &str| {
            let suggestion = Goal::new(usual.parse()?, bad.parse()?).suggest()?;
            Ok((suggestion.after.get(), suggestion.of_last.get()))
        };
        assert_eq!(suggest("0%", "100%"), Ok((1, 1)));
        assert_eq!(suggest("0", "0.5"), Ok((1, 5)));
        assert_eq!(suggest("1 %", "100%"), Ok((4, 4)));
        assert_eq!(suggest("15%", "1%"), Err(SuggestionError::NotWorse));
        assert_eq!(suggest("50%", "50.1%"), Err(SuggestionError::TooClose));
        for unclear in ["1", "15", "101%", "-1%", "NaN", "inf%", ""] {
            assert_eq!(suggest(unclear, "15%"), Err(SuggestionError::NotAShare(unclear.into())));
        }
    }
}
