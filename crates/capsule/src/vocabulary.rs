//! The draft's vocabulary. Closed sets are enums. Open registries (§12) are string types with a constant per registered
//! value.

use hindlog_wire::json::{Text, Value};
use hindlog_wire::tokens;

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

            /// Returns the value as a capsule spells it.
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

tokens! {
    /// Whether a decision was needed (§5.1).
    ActionType { Fyi = "fyi", Decide = "decide" }
}

tokens! {
    /// Who has the authority to approve an action (§5.5).
    Approver { Human = "human", Policy = "policy", Counterparty = "counterparty" }
}

tokens! {
    /// What a record shows of its effect (§5.4).
    EffectMode {
        NotApplicable = "not_applicable",
        DispatchedUnconfirmed = "dispatched_unconfirmed",
        Confirmed = "confirmed",
    }
}

tokens! {
    /// Who attests to a record, weakest first (§5.4).
    AttestationMode { SelfAttested = "self_attested", Anchored = "anchored" }
}

tokens! {
    /// How a record is tied to others, weakest first (§5.4).
    LedgerMode { Standalone = "standalone", Chained = "chained", Anchored = "anchored" }
}

tokens! {
    /// How much of the other party's evidence a record holds, weakest first (§5.4.1).
    CrossPartyRung {
        UnilateralFallback = "unilateral_fallback",
        AcknowledgedReceipt = "acknowledged_receipt",
        FullBilateral = "full_bilateral",
    }
}

tokens! {
    /// Whether a record was made at the time or imported later (§5.4.3).
    ProvenanceMode { Contemporaneous = "contemporaneous", Backfilled = "backfilled" }
}

tokens! {
    /// Who vouches for a backfilled record's time, weakest first (§5.4.3).
    TimeRung { SelfAttested = "self_attested", Witnessed = "witnessed" }
}

registry! {
    /// How an action ended: the value of `disposition.verdict_class`.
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
    /// What was decided about an action: the value of `disposition.decision`.
    Decision { ACCEPT = "accept", REJECT = "reject", NEEDS_INPUT = "needs_input", DEFERRED = "deferred" }
}

registry! {
    /// What kind of effect an action had: the value of `effect.type`.
    EffectType { WRITE_ORDER = "write_order", SEND_PAYMENT = "send_payment", INFERENCE_COMPLETION = "inference_completion" }
}

registry! {
    /// How hard an effect is to undo: the value of `effect.irreversibility_class`.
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
    /// Why an artifact is cited: the value of `references[].citation_purpose`.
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
