//! The draft's words: closed sets as enums, and registries (§12) as text with a constant per registered value.

use hindlog_wire::json::{Text, Value};

/// Defines an enum for a closed set of words, ordered as listed, with `as_str`, `parse`, `Display`, `Serialize` and
/// a conversion to JSON.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility enum $name {
            $($(#[$doc])* #[doc = concat!("`", $word, "`.")] $variant),+
        }

        impl $name {
            /// The word, as it is written.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }

            /// The member of the set that is spelled exactly so.
            pub fn parse(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)+ _ => None }
            }

            /// As [`Self::parse`], for a JSON value.
            pub fn of(value: &$crate::wire::json::Value) -> Option<Self> {
                Self::parse(value.as_str()?)
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl From<$name> for $crate::wire::json::Value {
            fn from(word: $name) -> Self {
                word.as_str().into()
            }
        }
    };
}

macro_rules! registry {
    ($(#[$meta:meta])* $name:ident { $($constant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        /// Any other text may be used too: an unregistered value is never an error.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(Text);

        impl $name {
            $(#[doc = concat!("`", $word, "`.")] pub const $constant: Self = Self(Text::const_new($word));)+

            /// Whether the registry holds `word`.
            pub fn is_registered(word: &str) -> bool {
                matches!(word, $($word)|+)
            }

            /// The word, as it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                Self(word.into())
            }
        }

        impl From<$name> for Value {
            fn from(word: $name) -> Self {
                word.0.into()
            }
        }

        impl PartialEq<$name> for Value {
            fn eq(&self, word: &$name) -> bool {
                *self == word.as_str()
            }
        }
    };
}

words! {
    /// Whether a decision was needed (§5.1).
    pub enum ActionType { Fyi = "fyi", Decide = "decide" }
}

words! {
    /// Who stands behind a disposition (§5.5).
    pub enum Approver { Human = "human", Policy = "policy", Counterparty = "counterparty" }
}

words! {
    /// What a record shows of its effect (§5.4).
    pub enum EffectMode {
        NotApplicable = "not_applicable",
        DispatchedUnconfirmed = "dispatched_unconfirmed",
        Confirmed = "confirmed",
    }
}

words! {
    /// Who attests to a record, weakest first (§5.4).
    pub enum AttestationMode { SelfAttested = "self_attested", Anchored = "anchored" }
}

words! {
    /// How a record is tied to others, weakest first (§5.4).
    pub enum LedgerMode { Standalone = "standalone", Chained = "chained", Anchored = "anchored" }
}

words! {
    /// How much of the other party's evidence a record holds, weakest first (§5.4.1).
    pub enum CrossPartyRung {
        UnilateralFallback = "unilateral_fallback",
        AcknowledgedReceipt = "acknowledged_receipt",
        FullBilateral = "full_bilateral",
    }
}

words! {
    /// Whether a record was made at the time or imported later (§5.4.3).
    pub enum ProvenanceMode { Contemporaneous = "contemporaneous", Backfilled = "backfilled" }
}

words! {
    /// Who vouches for a backfilled record's time, weakest first (§5.4.3).
    pub enum TimeRung { SelfAttested = "self_attested", Witnessed = "witnessed" }
}

registry! {
    /// `disposition.verdict_class`.
    VerdictClass {
        EXECUTED = "executed",
        TIMEOUT = "timeout",
        ERRORED = "errored",
        EPOCH_BOUNDARY = "epoch_boundary",
        BLOCKED = "blocked",
        HITL_DISPATCHED = "hitl_dispatched",
        DENIED = "denied",
        ENGINE_FAILURE = "engine_failure",
        DEFERRED = "deferred",
        NEEDS_DECISION = "needs_decision",
        EXPIRED = "expired",
        ESCALATED = "escalated",
        RESOLVED = "resolved",
    }
}

impl VerdictClass {
    /// Whether the class leaves an item waiting until a later capsule supersedes it.
    pub(crate) fn stays_open(class: &Value) -> bool {
        matches!(class.as_str(), Some("deferred" | "needs_decision" | "hitl_dispatched" | "escalated" | "blocked"))
    }

    pub(crate) fn never_dispatches(class: &Value) -> bool {
        Self::stays_open(class) || matches!(class.as_str(), Some("denied" | "engine_failure" | "expired" | "resolved"))
    }
}

registry! {
    /// `disposition.decision`.
    Decision { ACCEPT = "accept", REJECT = "reject", NEEDS_INPUT = "needs_input", DEFERRED = "deferred" }
}

registry! {
    /// `effect.type`.
    EffectType { WRITE_ORDER = "write_order", SEND_PAYMENT = "send_payment", INFERENCE_COMPLETION = "inference_completion" }
}

registry! {
    /// `effect.irreversibility_class`.
    Irreversibility {
        TWO_WAY = "two_way",
        ONE_WAY_RECOVERABLE = "one_way_recoverable",
        ONE_WAY_CONSEQUENTIAL = "one_way_consequential",
        ONE_WAY_TERMINAL = "one_way_terminal",
    }
}

registry! {
    /// `effect.effect_attestation`: who saw the effect.
    EffectAttestation {
        GATE_EXECUTED = "gate_executed",
        RUNTIME_CLAIMED = "runtime_claimed",
        HOST_SERVED_OBSERVED = "host_served_observed",
    }
}

registry! {
    /// `chain.relation`. Only `supersedes` closes the parent.
    Relation {
        FOLLOWS = "follows",
        CONFIRMS = "confirms",
        SUPERSEDES = "supersedes",
        EPOCH_OPENS = "epoch_opens",
        DUPLICATES = "duplicates",
    }
}

registry! {
    /// `references[].citation_purpose`.
    CitationPurpose {
        ACTED_ON = "acted_on",
        RESPONDS_TO = "responds_to",
        RAN_UNDER = "ran_under",
        CORROBORATES_SOURCE_TIME = "corroborates_source_time",
        COUNTERPARTY_HALF = "counterparty_half",
        COUNTERPARTY_INCLUSION = "counterparty_inclusion",
    }
}

/// The `type` of a reference to a capsule.
pub const CAPSULE_REFERENCE: &str = "agent-action-capsule";
/// The `digest_alg` of a reference to a capsule.
pub const SHA_256: &str = "SHA-256";
