//! The settings of the stop-routing rule. It is off until an operator sets it.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU32;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp, object};
use serde::{Deserialize, Serialize};

use crate::record::{list, optional, required, text};
use crate::{Block, Decided, Draft, Malformed, Minutes, Occasion, minutes};

/// The `compute_attestation` member that records a change of the rule.
pub(crate) const MEMBER: &str = "stop_routing_rule";
/// The rule's name, in records and to hosts.
pub(crate) const NAME: &str = "stop_routing_after_contradictions";
const DEFAULT_WINDOW: Minutes = Minutes::days(NonZeroU32::MIN.saturating_add(29));

/// The stop-routing rule: block a peer once referees have contradicted it `after` times within a window.
///
/// ```
/// use hindlog_history::Rule;
/// use hindlog_history::memory::Memory;
///
/// // By default, one referee alone cannot reach the threshold.
/// let rule = Rule::new(Rule::parse_setting("3")?);
/// assert_eq!(rule.cap(), 2);
///
/// let index = Memory::new([3; 32]);
/// let now = "2027-01-04T12:00:00Z".parse()?;
/// assert!(!rule.fires(&index, "provider-b", now)?);
/// assert!(rule.assess(&index, "provider-b", now)?.counted.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// The threshold: how many contradictions make the rule fire.
    pub after: NonZeroU32,
    /// The window in verdicts: only contradictions among the peer's last so many corroborated or contradicted verdicts
    /// count. Without it the rule is a plain count, which the busiest peer reaches first.
    pub of_last: Option<NonZeroU32>,
    /// The window in time: only contradictions from this long before now count.
    #[serde(flatten, with = "minutes::window")]
    pub window: Minutes,
    /// The most contradictions that count from one referee's key. See [`Rule::cap`] for the default.
    pub per_referee: Option<NonZeroU32>,
    /// Whether the cap spares the verdicts that the node issued itself. See [`Rule::for_referees`].
    #[serde(default)]
    pub own_uncapped: bool,
    /// How long a block lasts. With `None`, a block lasts until it is undone.
    #[serde(flatten, with = "minutes::block")]
    pub block_for: Option<Minutes>,
    /// The names of the peers for which the rule never fires.
    pub never_block: BTreeSet<String>,
}

/// Why a rule's settings are rejected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    /// A setting is not a number in range.
    #[error("{0:?} is not a whole number from 1 to 4294967295")]
    Setting(String),
    /// A length of time is zero, or not a whole number of minutes.
    #[error("a window or a block lasts a whole number of minutes from 1, and not {0} seconds")]
    NotWholeMinutes(i64),
    /// The threshold is higher than the window in verdicts.
    #[error("the rule could never fire: {after} contradictions do not fit among the last {of_last} verdicts")]
    WindowTooShort {
        /// The rule's threshold.
        after: NonZeroU32,
        /// The rule's window in verdicts.
        of_last: NonZeroU32,
    },
    /// No referee is trusted.
    #[error("the rule could never fire, because no referee is trusted; add one")]
    NoReferee,
    /// The referees together could not reach the threshold.
    #[error(
        "the rule could never fire: it needs {after} contradictions, and counts at most {cap} from each of {referees} \
         trusted key(s); add a referee, or raise the cap per referee to {needed}"
    )]
    OutOfReach {
        /// The rule's threshold.
        after: u32,
        /// The most contradictions that count from one key.
        cap: u32,
        /// The number of distinct trusted keys.
        referees: u32,
        /// The smallest cap with which these referees could reach the threshold.
        needed: u32,
    },
}

impl Rule {
    /// Creates a rule with the threshold `after`, a window of 30 days, and no other settings.
    pub fn new(after: NonZeroU32) -> Self {
        Self {
            after,
            of_last: None,
            window: DEFAULT_WINDOW,
            per_referee: None,
            own_uncapped: false,
            block_for: None,
            never_block: BTreeSet::new(),
        }
    }

    /// Reads one numeric setting: ASCII digits, with any white space around them.
    pub fn parse_setting(text: &str) -> Result<NonZeroU32, RuleError> {
        let digits = text.trim();
        digits.parse().ok().filter(|_| !digits.starts_with('+')).ok_or_else(|| RuleError::Setting(text.into()))
    }

    /// Returns the most contradictions that count from one key. The default is one less than the threshold, but at
    /// least 1, so that one referee alone cannot reach a threshold of two or more.
    pub fn cap(&self) -> u32 {
        self.per_referee.map_or((self.after.get() - 1).max(1), NonZeroU32::get)
    }

    /// Returns the most contradictions that count from the referee of `verdict`.
    pub(crate) fn cap_for(&self, verdict: &Decided) -> u32 {
        if self.own_uncapped && verdict.is_own { u32::MAX } else { self.cap() }
    }

    /// Returns the rule as it is sealed on a node with `other_keys` trusted keys besides its own.
    ///
    /// The default cap guards against one outside referee, so it spares the node's own verdicts. The exception is
    /// Mesh-LLM's rule, the plain count, on a node that has other referees: there every key is capped alike.
    #[must_use]
    pub fn for_referees(self, other_keys: usize) -> Self {
        let has_default_cap = self.per_referee.is_none() && self.cap() < self.after.get();
        let spares_own = has_default_cap && (self.of_last.is_some() || other_keys == 0);
        Self { own_uncapped: self.own_uncapped || spares_own, ..self }
    }

    /// Returns whether a firing at `now` replaces `current`, the peer's active block, with a longer one. `protected`
    /// means that someone else made that block on a host that [records requesters](crate::Host::records_requesters).
    pub fn lengthens(&self, current: Block, protected: bool, now: Timestamp) -> bool {
        !protected && Block::lasting(self.block_for, now).outlasts(current)
    }

    /// Fails if the referees with the keys `trusted` could never make the rule fire. Include the node's own key.
    pub fn check_within_reach(&self, trusted: impl IntoIterator<Item = PublicKey>) -> Result<(), RuleError> {
        if let Some(of_last) = self.of_last.filter(|of_last| *of_last < self.after) {
            return Err(RuleError::WindowTooShort { after: self.after, of_last });
        }
        let after = self.after.get();
        let cap = self.cap();
        match u32::try_from(BTreeSet::from_iter(trusted).len()).unwrap_or(u32::MAX) {
            0 => Err(RuleError::NoReferee),
            referees if self.own_uncapped || cap.saturating_mul(referees) >= after => Ok(()),
            referees => Err(RuleError::OutOfReach { after, cap, referees, needed: after.div_ceil(referees) }),
        }
    }

    /// Drafts the record that sets `rule` or, with `None`, turns the rule off.
    pub fn draft(rule: Option<&Self>, occasion: &Occasion<'_>) -> Draft {
        let settings = rule.map(|rule| {
            let mut settings = object! {
                "after" => rule.after.get(),
                "never_block" => rule.never_block.iter().collect::<Value>(),
                "per_referee" => rule.per_referee.map(NonZeroU32::get),
            };
            settings.insert_some("of_last", rule.of_last.map(NonZeroU32::get));
            settings.insert_some("own_uncapped", rule.own_uncapped.then_some(true));
            minutes::WINDOW.write(Some(rule.window), &mut settings);
            minutes::BLOCK.write(rule.block_for, &mut settings);
            settings
        });
        let capsule = occasion.numbered(MEMBER, ActionType::Decide, object! { "rule" => NAME, "settings" => settings });
        Draft { capsule, about: Description::new(MEMBER, EpistemicType::ProducerClaim) }
    }

    pub(crate) fn read(section: &Value) -> Result<Option<Self>, Malformed> {
        let settings = section.get("settings").ok_or(Malformed("settings"))?;
        if settings.is_null() {
            return Ok(None);
        }
        Ok(Some(Self {
            after: required(settings, "after", setting)?,
            of_last: optional(settings, "of_last", setting)?,
            window: minutes::WINDOW.read_required(settings)?,
            per_referee: optional(settings, "per_referee", setting)?,
            own_uncapped: optional(settings, "own_uncapped", Value::as_bool)?.unwrap_or(false),
            block_for: minutes::BLOCK.read(settings)?,
            never_block: required(settings, "never_block", |peers| list(peers, text))?,
        }))
    }
}

/// States the whole rule in one or two sentences.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |number: NonZeroU32| if number.get() == 1 { "" } else { "s" };
        match self.block_for {
            Some(length) => write!(f, "Block a peer for {length}")?,
            None => write!(f, "Block a peer until undone")?,
        }
        write!(f, " after {} contradiction{}", self.after, plural(self.after))?;
        if let Some(last) = self.of_last {
            write!(f, " among its last {last} verdict{}", plural(last))?;
        }
        let referee = if self.own_uncapped { "one outside referee" } else { "one referee" };
        write!(f, " in {}, counting at most {} from {referee}.", self.window, self.cap())?;
        if !self.never_block.is_empty() {
            write!(f, " Never block {}.", Vec::from_iter(self.never_block.iter().map(String::as_str)).join(", "))?;
        }
        Ok(())
    }
}

pub(crate) fn setting(value: &Value) -> Option<NonZeroU32> {
    NonZeroU32::new(value.as_u64()?.try_into().ok()?)
}
