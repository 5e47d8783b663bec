//! The draft's closed lists of tokens.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object, tokens};

tokens! {
    /// How a record's content came to be known (§4.1). The type is set at commit and can never be upgraded.
    EpistemicType {
        /// The recorder observed the event directly.
        ObservedEvent = "observed_event",
        /// An external system of record states the fact.
        SystemOfRecordFact = "system_of_record_fact",
        /// The producer claims the content, and the store did not check it.
        ProducerClaim = "producer_claim",
        /// A person reported the content.
        HumanReport = "human_report",
        /// The content is an interpretation or a classification.
        SemanticJudgment = "semantic_judgment",
        /// The content was computed from other records.
        DerivedMetric = "derived_metric",
        /// The content is a ruling on another record.
        Adjudication = "adjudication",
        /// The record refers to an obligation, and does not fulfil it.
        ObligationReference = "obligation_reference",
    }
}

impl EpistemicType {
    /// Says in plain words what the recorder means by this label.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ObservedEvent => "the recorder says that it saw this happen",
            Self::SystemOfRecordFact => "the recorder says that an outside system states this",
            Self::ProducerClaim => "the recorder's own word, which nothing checked",
            Self::HumanReport => "the recorder says that a person reported this",
            Self::SemanticJudgment => "an interpretation, and not an observation",
            Self::DerivedMetric => "computed from other records",
            Self::Adjudication => "a ruling on another record",
            Self::ObligationReference => "a reference to an obligation, which does not fulfil it",
        }
    }
}

tokens! {
    /// How a record relates to an earlier one (§5).
    LinkType {
        /// The record relies on the target, but not on what the target cites.
        Cites = "cites",
        /// The record rules on the target's claim. Only an adjudication may have this link.
        Adjudicates = "adjudicates",
        /// The record replaces the target from now on.
        Supersedes = "supersedes",
        /// The record confirms receipt of the target, which does not imply agreement.
        Acknowledges = "acknowledges",
        /// The record disputes the target.
        Rebuts = "rebuts",
        /// The record marks the target as reconciled.
        Closes = "closes",
    }
}

tokens! {
    /// Whether a payload can still be retrieved (§6.1). The record keeps the payload's digest in every state.
    RetentionState {
        /// The whole payload can be retrieved.
        Available = "AVAILABLE",
        /// Part of the payload can be retrieved.
        Partial = "PARTIAL",
        /// This requester may not retrieve the payload, though the payload may exist.
        Withheld = "WITHHELD",
        /// The payload was permanently deleted.
        Deleted = "DELETED",
        /// The payload may not be deleted until the hold is lifted.
        LegalHold = "LEGAL_HOLD",
    }
}

tokens! {
    /// The result of comparing two stores' records of one exchange (§10). These states must not be combined into an
    /// overall judgment.
    PairState {
        /// Both stores hold a record, and the records agree.
        Matched = "MATCHED",
        /// Only store A holds a record.
        AOnly = "A_ONLY",
        /// Only store B holds a record.
        BOnly = "B_ONLY",
        /// Both stores hold a record, and the records disagree.
        Conflicting = "CONFLICTING",
        /// Something that the comparison needs is missing.
        Insufficient = "INSUFFICIENT",
        /// A record does not verify.
        Unresolved = "UNRESOLVED",
    }
}

tokens! {
    /// The counterparty's response to a Close, the record that ends a reconciliation (§10).
    CloseStatus {
        /// The counterparty rebuts the Close.
        Contested = "CONTESTED",
        /// The counterparty acknowledges the Close and does not rebut it.
        Agreed = "AGREED",
        /// The counterparty has neither acknowledged nor rebutted the Close.
        Unilateral = "UNILATERAL",
    }
}

/// A typed reference to another record. A link never modifies its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Link {
    /// How the linking record relates to the target.
    #[serde(rename = "type")]
    pub kind: LinkType,
    /// The other record's id.
    pub target: Digest,
}

impl Link {
    /// Creates a link of type `kind` to `target`.
    pub fn new(kind: LinkType, target: Digest) -> Self {
        Self { kind, target }
    }

    /// Creates a `cites` link to `target`.
    pub fn cites(target: Digest) -> Self {
        Self::new(LinkType::Cites, target)
    }
}

impl From<Link> for Value {
    fn from(link: Link) -> Self {
        object! { "target" => link.target, "type" => link.kind }.into()
    }
}
