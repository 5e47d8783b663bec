//! The settings of the stop-routing rule. It is off until an operator sets it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp, object};
use serde::{Deserialize, Serialize};

use crate::record::{list, optional, required, text};
use crate::{Draft, Malformed, Occasion};

pub(crate) const BLOCK: &str = "stop_routing_rule";
/// The rule's name, in records and to hosts.
pub(crate) const NAME: &str = "stop_routing_after_contradictions";
const DEFAULT_WINDOW_DAYS: NonZeroU32 = NonZeroU32::MIN.saturating_add(29);

/// Block a peer once referees have contradicted it `after` times within `window_days`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// How many contradictions it takes.
    pub after: NonZeroU32,
    /// How recent they must be.
    pub window_days: NonZeroU32,
    /// The most that count from one referee's key. See [`Rule::cap`].
    pub per_referee: Option<NonZeroU32>,
    /// When a block lapses. Without it, a block holds until it is undone.
    pub block_days: Option<NonZeroU32>,
    /// Peers that the rule leaves alone.
    pub never_block: BTreeSet<String>,
}

/// Why a rule is not set.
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
        /// The threshold.
        after: u32,
        /// The cap per key.
        cap: u32,
        /// The number of different keys.
        referees: u32,
        /// The least cap that would do.
        needed: u32,
    },
}

impl Rule {
    /// The rule with a window of 30 days, and nothing else set.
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

    /// The most contradictions that count from one key. Unless it is set, one referee is never enough for a
    /// threshold of two or more.
    pub fn cap(&self) -> u32 {
        self.per_referee.map_or((self.after.get() - 1).max(1), NonZeroU32::get)
    }

    /// Fails if these referees could never meet the rule. The node's own key is one of them.
    pub fn check_within_reach(&self, trusted: impl IntoIterator<Item = PublicKey>) -> Result<(), RuleError> {
        let (after, cap) = (self.after.get(), self.cap());
        match u32::try_from(BTreeSet::from_iter(trusted).len()).unwrap_or(u32::MAX) {
            0 => Err(RuleError::NoReferee),
            referees if cap.saturating_mul(referees) >= after => Ok(()),
            referees => Err(RuleError::OutOfReach { after, cap, referees, needed: after.div_ceil(referees) }),
        }
    }

    /// The record that sets the rule, or with `None` turns it off.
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
        let capsule = occasion.numbered(BLOCK, ActionType::Decide, object! { "rule" => NAME, "settings" => settings });
        Draft { capsule, about: Description::new(BLOCK, EpistemicType::ProducerClaim) }
    }

    pub(crate) fn read(block: &Value) -> Result<Option<Self>, Malformed> {
        let settings = block.get("settings").ok_or(Malformed("settings"))?;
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

/// That many days after `time`, or before it, stopping at the ends of the calendar.
pub(crate) fn add_days(time: Timestamp, days: i64) -> Timestamp {
    time.saturating_add_seconds(days.saturating_mul(86_400))
}
