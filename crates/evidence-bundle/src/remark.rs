//! Warnings about a bundle that no claim covers. They never change the verdict, which must equal other verifiers'.

use std::collections::{BTreeSet, HashSet};

use hindlog_wire::{Digest, PublicKey};

use crate::members::{PRODUCER_KEY, references};
use crate::{PayloadsMode, Report};

/// Members that state something which this crate has no means to check.
const UNVERIFIED_MEMBERS: [&str; 3] = ["countersignatures", "disclosure_record", "category_coverage"];

/// Something that a reader should know, although no claim fails on it.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, thiserror::Error)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Remark {
    #[error("records are signed by {0}, which did not sign the checkpoint")]
    SignerDiffers(PublicKey),
    #[error("nothing proves that the record {0:.12} is in the log")]
    RecordNotLogged(Digest),
    #[error("the record {by:.12} refers to the capsule {cited:.12}, which the bundle does not carry")]
    ReferenceNotCarried { by: Digest, cited: Digest },
    #[error("`payloads_mode` says `{0}`, which is not what the bundle discloses")]
    PayloadsModeUntrue(PayloadsMode),
    #[error("`{0}` is listed as suppressed, and is disclosed")]
    SuppressedFieldDisclosed(String),
    #[error("the key that `{PRODUCER_KEY}` names signed nothing in the bundle")]
    ProducerKeyUnused,
    #[error("`{0}` is not verified, so anyone could have added it")]
    MemberUnverified(&'static str),
    #[error("the bundle has no digest, because it holds a number that has no canonical form")]
    NoDigest,
}

impl Remark {
    /// Returns a stable, machine-readable code.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl Report<'_> {
    /// Lists the warnings about this bundle that the verdict does not reflect.
    ///
    /// Two limits apply to every bundle, and are not listed. The verdict ignores who signed: see
    /// [`Report::is_proven_under`]. Nobody signs the bundle as a whole, so anyone can change `root`, `closure_depth`,
    /// `missing` and the order of the records.
    pub fn remarks(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        if self.records.is_empty() {
            return remarks;
        }
        let signers = self.signers();
        if self.checkpoint.is_some() {
            remarks.extend(signers.iter().skip(1).copied().map(Remark::SignerDiffers));
            let unlogged = self.records.iter().filter(|record| record.seq.is_none());
            remarks.extend(unlogged.filter_map(|record| record.id).map(Remark::RecordNotLogged));
        }
        self.remark_on_references(&mut remarks);
        self.remark_on_payloads(&mut remarks);
        if let Some(declared) = self.bundle["extensions"].get(PRODUCER_KEY)
            && declared["public_key"].parsed().is_none_or(|key| !signers.contains(&key))
        {
            remarks.push(Remark::ProducerKeyUnused);
        }
        let present = UNVERIFIED_MEMBERS.into_iter().filter(|name| self.bundle.get(name).is_some());
        remarks.extend(present.map(Remark::MemberUnverified));
        if self.digest.is_none() {
            remarks.push(Remark::NoDigest);
        }
        remarks
    }

    /// Lists the kinds of the extensions that this crate does not read. Nothing has checked their content.
    pub fn other_extensions(&self) -> impl Iterator<Item = &str> {
        let kinds = self.bundle["extensions"].as_object().into_iter().flat_map(|extensions| extensions.names());
        kinds.filter(|kind| *kind != PRODUCER_KEY)
    }

    /// The closure follows only references of the type `agent-action-capsule`, but some producers write `capsule`.
    fn remark_on_references(&self, remarks: &mut Vec<Remark>) {
        let carried: HashSet<_> = self.records.iter().filter_map(|record| record.id).collect();
        for record in &self.records {
            let Some(by) = record.id else { continue };
            let cited = references(record.value, "capsule").filter_map(|id| id.parse().ok());
            let absent = cited.filter(|cited| !carried.contains(cited));
            remarks.extend(absent.map(|cited| Remark::ReferenceNotCarried { by, cited }));
        }
    }

    fn remark_on_payloads(&self, remarks: &mut Vec<Remark>) {
        let completeness = &self.bundle["completeness"];
        let suppressed = completeness["suppressed_fields"].as_array().unwrap_or_default();
        let names = |is_shown: bool| -> BTreeSet<&str> {
            let payloads = self.disclosed.iter().filter(|payload| payload.result.is_some() == is_shown);
            payloads.map(|payload| payload.name).collect()
        };
        let suppressed: BTreeSet<_> = suppressed.iter().filter_map(|name| name.as_str()).collect();
        let shown = names(true);
        match completeness["payloads_mode"].parsed() {
            Some(mode @ PayloadsMode::All) if !names(false).is_subset(&suppressed) => {
                remarks.push(Remark::PayloadsModeUntrue(mode));
            }
            Some(mode @ PayloadsMode::None) if !shown.is_empty() => remarks.push(Remark::PayloadsModeUntrue(mode)),
            _ => {}
        }
        remarks.extend(shown.intersection(&suppressed).map(|name| Remark::SuppressedFieldDisclosed((*name).into())));
    }
}
