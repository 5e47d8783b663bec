//! Tells which kinds of evidence a JSON document could be, by its outermost members alone.

use hindlog_evidence_request::personal;
use hindlog_halo_analysis::sealed::ProofFile;
use hindlog_wire::json;

use crate::kind::Kind;

/// A layout of JSON that holds evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// A capsule, or any other line of a ledger.
    Capsule,
    CheckpointLine,
    /// A reply that was saved with its request.
    Exchange,
    Reply,
    Opening,
    PersonalHistory,
    RetentionCommitment,
    LevelProof,
    Disclosure,
    Bundle,
}

impl Form {
    /// Returns every form that the document fits. A check reads only its own form's members, so a document that fits
    /// two could pass as one while a reader takes it for the other.
    pub fn all_of(document: &[u8]) -> Vec<Self> {
        let Ok(outline) = json::parse_outline(document) else { return Vec::new() };
        let has = |member| outline.get(member).is_some();
        let is_bundle = has("bundle_kind") || has("bundle_version");
        let forms = [
            (Self::Capsule, has("capsule_id") || (has("action_id") && has("action_type"))),
            (Self::CheckpointLine, has("mmr_size")),
            (Self::Exchange, has("request") && has("reply")),
            (Self::Reply, has("artifact_digest") || has("request_digest")),
            (Self::Opening, has("opening") && has("record")),
            (Self::PersonalHistory, outline["history"] == personal::NAME),
            (Self::RetentionCommitment, has("until") && has("evidence_stream")),
            (Self::LevelProof, ProofFile::is_proof(&outline)),
            (Self::Disclosure, has("disclosures") && (has("capsule") || !is_bundle)),
            (Self::Bundle, is_bundle),
        ];
        let fitting: Vec<_> = forms.into_iter().filter(|(_, fits)| *fits).map(|(form, _)| form).collect();
        // The summary beside an opening has an `action_id` too, so that member marks a damaged capsule only if no
        // other form fits.
        if fitting.is_empty() && has("action_id") { vec![Self::Capsule] } else { fitting }
    }

    /// The kind by which messages call this form.
    pub fn kind(self) -> Kind {
        match self {
            Self::Capsule => Kind::Capsule,
            Self::CheckpointLine => Kind::CheckpointLines,
            Self::Exchange | Self::Reply => Kind::Reply,
            Self::Opening => Kind::Opening,
            Self::PersonalHistory => Kind::PersonalHistory,
            Self::RetentionCommitment => Kind::RetentionCommitment,
            Self::LevelProof => Kind::LevelProof,
            Self::Disclosure => Kind::Disclosure,
            Self::Bundle => Kind::Bundle,
        }
    }

    /// Whether evidence of this kind can have this form.
    pub fn can_hold(self, kind: Kind) -> bool {
        let comes_in_replies = matches!(
            kind,
            Kind::HistoryCard | Kind::Records | Kind::Refusal | Kind::LevelProof | Kind::CheckpointLines
        );
        match self.kind() {
            Kind::Capsule => matches!(kind, Kind::Capsule | Kind::Ledger),
            Kind::Reply => kind == Kind::Reply || comes_in_replies,
            own => own == kind,
        }
    }
}
