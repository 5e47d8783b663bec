//! The settings of the stop-routing rule. It is off until an operator sets it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp, object};
use serde::{Deserialize, Serialize};

use crate::record::{list, optional, required, text};
use crate::{Block, Draft, Malformed, Occasion};

/// The `compute_attestation` member that records a change of the rule.
pub(crate) const MEMBER: &str = "stop_routing_rule";
/// The rule's name, in records and to hosts.
pub(crate) const NAME: &str = "stop_routing_after_contradictions";
const DEFAULT_WINDOW_DAYS: NonZeroU32 = NonZeroU32::MIN.saturating_add(29);

/// The stop-routing rule: block a peer once referees have contradicted it `after` times within `window_days`.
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
    /// The window: only contradictions from this many days before now count.
    pub window_days: NonZeroU32,
    /// The most contradictions that count from one referee's key. See [`Rule::cap`] for the default.
    pub per_referee: Option<NonZeroU32>,
    /// How many days a block lasts. With `None`, a block lasts until it is undone.
    pub block_days: Option<NonZeroU32>,
    /// The names of the peers for which the rule never fires.
    pub never_block: BTreeSet<String>,
}

/// Why a rule's settings are rejected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    /// A setting is not a number in range.
    #[error("{0:?} is not a whole number from 1 to 4294967295")]
    Setting(String),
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
            window_days: DEFAULT_WINDOW_DAYS,
            per_referee: None,
            block_days: None,
            never_block: BTreeSet::new(),
        }
    }

    /// Reads one numeric setting: ASCII digits, with any white space around them.
    pub fn parse_setting(text: &str) -> Result<NonZeroU32, RuleError> {
        let digits = text.trim();
        digits.parse().ok().filter(|_| !digits.starts_with('+')).ok_or_else(|| RuleError::Setting(text.into()))
    }

    /// Reads Mesh-LLM's two settings. Returns `None`, which means that the rule is off, if `after` is not set.
    #[cfg(feature = "conformance")]
    pub(crate) fn from_settings(after: Option<&str>, window_days: Option<&str>) -> Result<Option<Self>, RuleError> {
        let Some(after) = after else { return Ok(None) };
        let window_days = match window_days {
            Some(text) => Self::parse_setting(text)?,
            None => DEFAULT_WINDOW_DAYS,
        };
        Ok(Some(Self { window_days, ..Self::new(Self::parse_setting(after)?) }))
    }

    /// Returns the most contradictions that count from one key. The default is one less than the threshold, but at
    /// least 1, so that one referee alone cannot reach a threshold of two or more.
    pub fn cap(&self) -> u32 {
        self.per_referee.map_or((self.after.get() - 1).max(1), NonZeroU32::get)
    }

    /// Returns whether a firing at `now` replaces `current`, the peer's active block, with a longer one. `protected`
    /// means that someone else made that block on a host that [records requesters](crate::Host::records_requesters).
    pub fn lengthens(&self, current: Block, protected: bool, now: Timestamp) -> bool {
        !protected && Block::lasting(self.block_days, now).outlasts(current)
    }

    /// Fails if the referees with the keys `trusted` could never make the rule fire. Include the node's own key.
    pub fn check_within_reach(&self, trusted: impl IntoIterator<Item = PublicKey>) -> Result<(), RuleError> {
        let after = self.after.get();
        let cap = self.cap();
        match u32::try_from(BTreeSet::from_iter(trusted).len()).unwrap_or(u32::MAX) {
            0 => Err(RuleError::NoReferee),
            referees if cap.saturating_mul(referees) >= after => Ok(()),
            referees => Err(RuleError::OutOfReach { after, cap, referees, needed: after.div_ceil(referees) }),
        }
    }

    /// Drafts the record that sets `rule` or, with `None`, turns the rule off.
    pub fn draft(rule: Option<&Self>, occasion: &Occasion<'_>) -> Draft {
        let settings = rule.map(|rule| {
            object! {
                "after" => rule.after.get(),
                "block_days" => rule.block_days.map(NonZeroU32::get),
                "never_block" => rule.never_block.iter().collect::<Value>(),
                "per_referee" => rule.per_referee.map(NonZeroU32::get),
                "window_days" => rule.window_days.get(),
            }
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
            window_days: required(settings, "window_days", setting)?,
            per_referee: optional(settings, "per_referee", setting)?,
            block_days: optional(settings, "block_days", setting)?,
            never_block: required(settings, "never_block", |peers| list(peers, text))?,
        }))
    }
}

pub(crate) fn setting(value: &Value) -> Option<NonZeroU32> {
    NonZeroU32::new(value.as_u64()?.try_into().ok()?)
}

/// Adds `days`, which may be negative, and saturates at the earliest or latest supported time.
pub(crate) fn add_days(time: Timestamp, days: i64) -> Timestamp {
    time.saturating_add_seconds(days.saturating_mul(86_400))
}
