//! The draft's closed lists of tokens.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object, tokens};

tokens! {
    /// How a record's content came to be known (§4.1). It is set at commit, and nothing raises it later.
    EpistemicType {
        /// The recorder saw it.
        ObservedEvent = "observed_event",
        /// An outside system of record says so.
        SystemOfRecordFact = "system_of_record_fact",
        /// The producer's word, which the store did not check.
        ProducerClaim = "producer_claim",
        /// A person's word.
        HumanReport = "human_report",
        /// An interpretation or a classification.
        SemanticJudgment = "semantic_judgment",
        /// Computed from other records.
        DerivedMetric = "derived_metric",
        /// A ruling.
        Adjudication = "adjudication",
        /// Points to a duty that this record does not fulfil.
        ObligationReference = "obligation_reference",
    }
}

tokens! {
    /// How a record relates to an earlier one (§5).
    LinkType {
        /// Relies on the target, but not on what the target cites.
        Cites = "cites",
        /// Rules on the target's own claim. Only an adjudication may carry it.
        Adjudicates = "adjudicates",
        /// Takes the target's place from now on.
        Supersedes = "supersedes",
        /// Has received the target, which is not agreement.
        Acknowledges = "acknowledges",
        /// Disputes the target.
        Rebuts = "rebuts",
        /// Binds the target as reconciled.
        Closes = "closes",
    }
}

tokens! {
    /// Whether a payload can still be had (§6.1). The commitment to it stays, whatever the state.
    RetentionState {
        /// All of it can.
        Available = "AVAILABLE",
        /// Some of it can.
        Partial = "PARTIAL",
        /// Not by this requester. It may well exist.
        Withheld = "WITHHELD",
        /// It is gone for good.
        Deleted = "DELETED",
        /// It may not be deleted for now.
        LegalHold = "LEGAL_HOLD",
    }
}

tokens! {
    /// How one pairing of two stores' records compares (§10). These never add up to a judgment.
    PairState {
        /// Both hold a record, and they agree.
        Matched = "MATCHED",
        /// Only A holds one.
        AOnly = "A_ONLY",
        /// Only B holds one.
        BOnly = "B_ONLY",
        /// Both hold a record, and they disagree.
        Conflicting = "CONFLICTING",
        /// Something that the comparison needs is missing.
        Insufficient = "INSUFFICIENT",
        /// A record does not verify.
        Unresolved = "UNRESOLVED",
    }
}

tokens! {
    /// What the counterparty has said of a Close (§10).
    CloseStatus {
        /// It rebuts the Close.
        Contested = "CONTESTED",
        /// It acknowledges the Close and does not rebut it.
        Agreed = "AGREED",
        /// Neither.
        Unilateral = "UNILATERAL",
    }
}

/// A typed reference to another record, which it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Link {
    /// The relation.
    #[serde(rename = "type")]
    pub kind: LinkType,
    /// The other record's id.
    pub target: Digest,
}

impl Link {
    /// A link of this type to `target`.
    pub fn new(kind: LinkType, target: Digest) -> Self {
        Self { kind, target }
    }

    /// A `cites` link.
    pub fn cites(target: Digest) -> Self {
        Self::new(LinkType::Cites, target)
    }
}

impl From<Link> for Value {
    fn from(link: Link) -> Self {
        object! { "target" => link.target, "type" => link.kind }.into()
    }
}
