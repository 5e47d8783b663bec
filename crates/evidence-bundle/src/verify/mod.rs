//! Checks every claim of a bundle. The verifier takes any JSON value, and ignores unknown members everywhere.

mod checkpoint;
mod closure;
mod disclosures;
mod membership;
mod range;
mod records;
mod witnesses;

use std::collections::{BTreeMap, BTreeSet};

use hindlog_local_log::{Checkpoint, Stamp};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};

pub use self::disclosures::Disclosed;
pub use self::records::Carried;
use self::records::Records;
use crate::members::{KIND, VERSION};
use crate::{Claim, ClaimName, ClaimStatus, Code, Finding, Verdict};

/// The caller's requirements and trusted witnesses.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Whether an unsigned record fails the bundle.
    pub require_signatures: bool,
    /// The witnesses that the caller trusts, each as an address and a key. An address may have several keys.
    pub witnesses: Vec<(String, PublicKey)>,
}

/// The result of verifying a bundle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The value that was verified.
    pub bundle: &'a Value,
    /// Each claim that the bundle makes.
    pub claims: BTreeMap<ClaimName, Claim>,
    /// The check of the witnesses' receipts. Only its failure changes the verdict.
    pub witnesses: Claim,
    /// The receipts that are well formed, verified or not.
    pub stamps: Vec<Stamp>,
    /// The [bundle digest](crate::digest).
    pub digest: Option<Digest>,
    /// The checkpoint, if its claim passed.
    pub checkpoint: Option<Checkpoint>,
    /// Each object in `records`, in the file's order.
    pub records: Vec<Carried<'a>>,
    /// The payloads that are withheld, followed by those that are disclosed.
    pub disclosed: Vec<Disclosed<'a>>,
}

/// Checks a bundle. The cost is linear in its size.
pub fn verify<'a>(bundle: &'a Value, policy: &Policy) -> Report<'a> {
    Report { digest: crate::digest(bundle), ..check_claims(bundle, policy) }
}

/// Like [`verify`], but leaves the digest out.
pub(crate) fn check_claims<'a>(bundle: &'a Value, policy: &Policy) -> Report<'a> {
    let mut report = Report {
        bundle,
        claims: BTreeMap::new(),
        witnesses: Claim::withheld(Code::WitnessReceiptAbsent),
        stamps: Vec::new(),
        digest: None,
        checkpoint: None,
        records: Vec::new(),
        disclosed: Vec::new(),
    };
    if !report.is_bundle() {
        report.claims.insert(ClaimName::Records, Claim::fail(Code::NotAnEvidenceBundleV2));
        return report;
    }
    let mut records = Records::read(&bundle["records"]);
    let (checkpoint, signed) = checkpoint::check(bundle);
    let (coverage, membership) = membership::check(bundle, &mut records, &checkpoint, signed.as_ref());
    report.checkpoint = signed.filter(|_| checkpoint.status == ClaimStatus::Pass);
    report.claims.extend([
        (ClaimName::Records, records.identity_claim()),
        (ClaimName::Signatures, records.signature_claim(policy.require_signatures)),
        (ClaimName::GraphClosure, closure::check(bundle, &records)),
        (ClaimName::Checkpoint, checkpoint),
        (ClaimName::IntervalCoverage, coverage),
        (ClaimName::PerRecordMembership, membership),
    ]);
    report.disclosed = disclosures::list(bundle, &records);
    if bundle.get("disclosures").is_some() {
        report.claims.insert(ClaimName::Disclosures, disclosures::claim(&report.disclosed));
    }
    (report.witnesses, report.stamps) = witnesses::check(bundle, report.checkpoint.as_ref(), policy);
    report.records = records.carried;
    report
}

impl Report<'_> {
    /// Whether the value declares itself a bundle of the version that this crate reads.
    pub fn is_bundle(&self) -> bool {
        self.bundle["bundle_kind"] == KIND && self.bundle["bundle_version"] == VERSION
    }

    /// Whether the bundle is the producer's unsigned statement that it has no records. Its verdict is still invalid.
    pub fn is_empty_history(&self) -> bool {
        self.is_bundle() && is_empty_history(self.bundle)
    }

    /// Returns the verdict that the existing implementations give. Anyone can make a bundle that is valid, so use
    /// [`Report::is_proven_under`] to decide whether to believe one.
    pub fn verdict(&self) -> Verdict {
        if self.witnesses.failed() || self.claims.values().any(Claim::failed) {
            Verdict::Invalid
        } else if self.claims.values().all(|claim| claim.status == ClaimStatus::Pass) {
            Verdict::Valid
        } else {
            Verdict::Incomplete
        }
    }

    /// Whether nothing fails, every record is proved to be in the log, and only `trusted` keys signed.
    pub fn is_proven_under(&self, trusted: &[PublicKey]) -> bool {
        self.verdict() != Verdict::Invalid
            && self.records.iter().all(|record| record.seq.is_some())
            && self.signers().iter().all(|signer| trusted.contains(signer))
    }

    /// Checks the inclusion proofs as those of selected records, whatever the bundle's `selection` says, and returns a
    /// finding for each false one. The verdict ignores the proofs under an unknown `selection`, and nobody signs that
    /// member.
    pub fn false_proofs(&self) -> Vec<Finding> {
        let Some(checkpoint) = self.claims.get(&ClaimName::Checkpoint) else { return Vec::new() };
        let mut findings = membership::selected(self.bundle, &mut self.records.clone(), checkpoint).findings;
        findings.retain(|finding| finding.code == Code::MembershipProofInvalid);
        findings
    }

    /// Returns each key with a valid signature in the bundle, once. The checkpoint's key comes first.
    pub fn signers(&self) -> Vec<PublicKey> {
        let of_log = self.checkpoint.as_ref().map(|checkpoint| *checkpoint.key());
        let of_records: BTreeSet<_> = self.records.iter().filter_map(|record| record.authorship.signer()).collect();
        of_log.into_iter().chain(of_records.into_iter().filter(|key| Some(*key) != of_log)).collect()
    }

    /// Whether each record names the checkpoint's key. `None` if there is no verified checkpoint, or no record.
    pub fn signer_matches_checkpoint(&self) -> Option<bool> {
        let key = Value::from(*self.checkpoint.as_ref().filter(|_| !self.records.is_empty())?.key());
        Some(self.records.iter().all(|record| record.value["key_id"] == key))
    }
}

fn is_empty_history(bundle: &Value) -> bool {
    bundle["records"].as_array().is_some_and(<[Value]>::is_empty) && bundle.get("root").is_none()
}
