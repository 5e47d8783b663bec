//! The claims of a bundle, and the verdict that follows from them.

use hindlog_wire::tokens;
use serde::Serialize;

use crate::Finding;

tokens! {
    /// The overall result, as the existing implementations give it. It does not depend on who signed.
    Verdict {
        /// Every claim passes. Only a bundle that holds a whole interval of its log can get this verdict.
        Valid = "VALID",
        /// Nothing fails, but a claim is not shown. Removing a signature or a proof also gives this verdict.
        Incomplete = "INCOMPLETE",
        /// A claim or a witness's receipt fails.
        Invalid = "INVALID",
    }
}

tokens! {
    /// What a claim is about.
    ClaimName {
        /// Each record passes Class 1, and has the id that it states.
        Records = "records",
        /// Each record's inline signature verifies.
        Signatures = "signatures",
        /// What the root cites is carried, or declared missing, to the stated depth.
        GraphClosure = "graph_closure",
        /// The checkpoint's signature verifies, and the copies of its members agree with it.
        Checkpoint = "checkpoint",
        /// The stated entries are all of the log's entries in the interval.
        IntervalCoverage = "interval_coverage",
        /// Each record is at its stated position in the log.
        PerRecordMembership = "per_record_membership",
        /// Each disclosed value is the one that its record commits to.
        Disclosures = "disclosures",
    }
}

tokens! {
    /// How a claim ended. A claim is withheld if the bundle neither shows nor contradicts it.
    ClaimStatus { Pass = "pass", Withheld = "withheld", Fail = "fail" }
}

/// The result of checking one claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Claim {
    /// How the claim ended.
    pub status: ClaimStatus,
    /// The reasons, in an order that all implementations share.
    pub findings: Vec<Finding>,
}

impl Claim {
    pub(crate) fn pass() -> Self {
        Self::failing_on(Vec::new())
    }

    pub(crate) fn withheld(finding: impl Into<Finding>) -> Self {
        Self { status: ClaimStatus::Withheld, findings: vec![finding.into()] }
    }

    pub(crate) fn fail(finding: impl Into<Finding>) -> Self {
        Self::failing_on(vec![finding.into()])
    }

    /// Returns a claim that passes only if there is no finding.
    pub(crate) fn failing_on(findings: Vec<Finding>) -> Self {
        Self { status: if findings.is_empty() { ClaimStatus::Pass } else { ClaimStatus::Fail }, findings }
    }

    /// Whether the claim failed.
    pub fn failed(&self) -> bool {
        self.status == ClaimStatus::Fail
    }
}
