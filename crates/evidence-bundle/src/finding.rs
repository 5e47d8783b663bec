//! Why a claim fails or is withheld. The codes are those of the existing implementations' strict mode.

use std::fmt;

use serde::{Serialize, Serializer};

/// One reason. `Display` and serde give the shared spelling, `<code>` or `<code>:<subject>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What was found.
    pub code: Code,
    /// Where in the bundle it was found.
    pub subject: Subject,
}

/// The part of a bundle that a finding is about. Each text is as the bundle spells it, and may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The claim as a whole.
    Whole,
    /// The record with this stated id.
    Record(String),
    /// The named payload of the record with this id.
    Payload(String, String),
    /// An element of a list, counted from 0.
    Index(usize),
    /// A position in the log, counted from 1.
    Position(u64),
    /// A member's name, or a witness's address.
    Name(String),
}

/// What was found. `Display` explains it in a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, thiserror::Error)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Code {
    #[error("this is not an Evidence Bundle of version 2")]
    NotAnEvidenceBundleV2,
    #[error("the bundle holds no record")]
    NoRecords,
    #[error("`records` is not a list")]
    RecordsMalformed,
    #[error("the record is not a JSON object")]
    RecordMalformed,
    #[error("the record was changed, is repeated, or is not a valid capsule")]
    RecordIdentityInvalid,
    #[error("the record is repeated")]
    RecordDuplicate,
    #[error("the record's signature does not verify under the key that the record names")]
    ProducerSignatureInvalid,
    #[error("the record is not signed")]
    ProducerSignatureUnclaimed,

    #[error("`root` is not the id of a valid record of the bundle")]
    RootNotSuppliedWithMatchingIdentity,
    #[error("`completeness` is not an object")]
    CompletenessMalformed,
    #[error("`closure_depth` is not a whole number")]
    ClosureDepthInvalid,
    #[error("`missing` is not a list of ids")]
    MissingMalformed,
    #[error("`missing` repeats an id")]
    MissingDuplicate,
    #[error("`records_mode` disagrees with `missing`")]
    RecordsModeMismatch,
    #[error("the record is cited, and is neither carried nor declared missing")]
    CitationDangling,
    #[error("the producer declares that cited records are missing")]
    DeclaredIncomplete,
    #[error("`completeness` does not describe an empty history")]
    EmptyHistoryCompletenessInvalid,
    #[error("an empty history cannot have this member")]
    EmptyHistoryCarries,

    #[error("the bundle has no signed checkpoint")]
    CheckpointSignatureAbsent,
    #[error("the signed checkpoint is not unpadded base64url")]
    CheckpointSignatureMalformed,
    #[error("the signed checkpoint does not verify")]
    CheckpointSignatureInvalid,
    #[error("the checkpoint's member differs from the signed value")]
    CheckpointFieldMismatch,
    #[error("the checkpoint lacks this member")]
    CheckpointFieldMissing,
    #[error("no verified checkpoint stands behind the proofs")]
    CheckpointUnverified,
    #[error("the signed checkpoint is not the one that the proofs are for")]
    CheckpointAuthenticationInvalid,

    #[error("the producer chose the records, so nothing shows that there are no others")]
    SelectionNotCheckable,
    #[error("the bundle has no proofs")]
    CompletenessEvidenceAbsent,
    #[error("the bundle's `selection` is of an unknown kind")]
    CertificateModeUnsupported,
    #[error("the proofs are malformed, or are for another checkpoint")]
    CompletenessCertificateInvalid,
    #[error("the proof of the interval does not lead to the checkpoint")]
    RangeProofInvalid,
    #[error("the bundle has no inclusion proofs")]
    MembershipsAbsent,
    #[error("there is a proof for this id, but no valid record")]
    MembershipRecordUnknown,
    #[error("the record's proof states no position")]
    MembershipCoordinatesMissing,
    #[error("the record's proof states an impossible position, or another log")]
    MembershipCoordinatesInvalid,
    #[error("two records claim this position")]
    MembershipSeqDuplicate,
    #[error("the record's inclusion proof does not lead to the checkpoint")]
    MembershipProofInvalid,
    #[error("the interval's record at this position is left out")]
    MembershipRecordMissing,
    #[error("the record has no inclusion proof")]
    MembershipRecordUnbound,
    #[error("`non_record_leaves` is not a list")]
    NonRecordLeavesMalformed,
    #[error("the element of `non_record_leaves` is not an object")]
    NonRecordLeafElementInvalid,
    #[error("the element of `non_record_leaves` states a position that is taken, or outside the interval")]
    NonRecordLeafSeqInvalid,
    #[error("the padding is malformed")]
    NonRecordLeafMalformed,
    #[error("the entry is neither a record nor padding")]
    NonRecordLeafTypeUnsupported,
    #[error("the padding is not the log's entry at its position")]
    NonRecordLeafMismatch,

    #[error("the revealed value is not the one that the record commits to")]
    DisclosureMismatch,
    #[error("a value is revealed, but the record commits to none")]
    DisclosureNoCommittedDigest,
    #[error("no value of this name can be revealed")]
    DisclosureIneligibleField,

    #[error("the bundle has no witness's receipt")]
    WitnessReceiptAbsent,
    #[error("the witness's receipt is malformed")]
    WitnessReceiptMalformed,
    #[error("no key is known for this witness")]
    WitnessUnverified,
    #[error("the receipt is not this witness's, or is for another checkpoint")]
    WitnessReceiptInvalid,
}

impl Code {
    /// Returns the machine-readable code, which is the same in every implementation.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn about(self, subject: Subject) -> Finding {
        Finding { code: self, subject }
    }

    pub(crate) fn of_record(self, id: &str) -> Finding {
        self.about(Subject::Record(id.into()))
    }

    pub(crate) fn named(self, name: &str) -> Finding {
        self.about(Subject::Name(name.into()))
    }
}

impl From<Code> for Finding {
    fn from(code: Code) -> Self {
        code.about(Subject::Whole)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code.as_str())?;
        match &self.subject {
            Subject::Whole => Ok(()),
            Subject::Record(text) | Subject::Name(text) => write!(f, ":{text}"),
            Subject::Payload(id, name) => write!(f, ":{id}:{name}"),
            Subject::Index(index) => write!(f, ":{index}"),
            Subject::Position(seq) => write!(f, ":{seq}"),
        }
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
