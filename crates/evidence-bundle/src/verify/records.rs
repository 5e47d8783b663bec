//! The claims about each record alone: its identity and its signature.

use std::collections::{BTreeMap, HashSet};

use hindlog_capsule::{Authorship, class1};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use crate::{Claim, ClaimStatus, Code, Finding, Subject};

/// One object in a bundle's `records`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Carried<'a> {
    /// The record as the bundle has it.
    pub value: &'a Value,
    /// The record's `capsule_id`, or the empty string if that member is not a string.
    pub stated_id: &'a str,
    /// The record's id, if the record is sound: it passes Class 1, and no earlier sound record has this id.
    pub id: Option<Digest>,
    /// The result of verifying the record's inline signature.
    pub authorship: Authorship,
    /// The record's position, from 1, if the record is sound and is proved to be there under a verified checkpoint.
    pub seq: Option<u64>,
}

pub(super) struct Records<'a> {
    pub carried: Vec<Carried<'a>>,
    /// Maps the id of each sound record to its index in `carried`.
    pub sound: BTreeMap<&'a str, usize>,
    /// Why the other elements are not sound. The closure claim reports these.
    pub faults: Vec<Finding>,
}

impl<'a> Records<'a> {
    pub fn read(list: &'a Value) -> Self {
        let mut records = Self { carried: Vec::new(), sound: BTreeMap::new(), faults: Vec::new() };
        let Some(list) = list.as_array() else {
            records.faults.push(Code::RecordsMalformed.into());
            return records;
        };
        for (index, value) in list.iter().enumerate() {
            if value.as_object().is_some() {
                records.add(index, value);
            } else {
                records.faults.push(Code::RecordMalformed.about(Subject::Index(index)));
            }
        }
        records
    }

    fn add(&mut self, index: usize, value: &'a Value) {
        let stated_id = value["capsule_id"].as_str().unwrap_or_default();
        let class1 = class1::verify(value);
        let id = match stated_id.parse::<Digest>() {
            Err(_) => Err(Code::RecordIdentityInvalid.about(Subject::Index(index))),
            Ok(_) if self.sound.contains_key(stated_id) => Err(Code::RecordDuplicate.of_record(stated_id)),
            Ok(id) if class1.ok() && class1.recomputed_id == Some(id) => Ok(id),
            Ok(_) => Err(Code::RecordIdentityInvalid.of_record(stated_id)),
        };
        match &id {
            Ok(_) => {
                self.sound.insert(stated_id, self.carried.len());
            }
            Err(fault) => self.faults.push(fault.clone()),
        }
        let authorship = Authorship::with_id(value, class1.recomputed_id);
        self.carried.push(Carried { value, stated_id, id: id.ok(), authorship, seq: None });
    }

    /// Returns the sound record with this id.
    pub fn get(&self, id: &str) -> Option<&'a Value> {
        self.sound.get(id).map(|&index| self.carried[index].value)
    }

    pub fn identity_claim(&self) -> Claim {
        if self.carried.is_empty() {
            return Claim::fail(Code::NoRecords);
        }
        let mut seen = HashSet::new();
        let invalid = self.carried.iter().filter(|record| !seen.insert(record.stated_id) || record.id.is_none());
        Claim::failing_on(invalid.map(|record| Code::RecordIdentityInvalid.of_record(record.stated_id)).collect())
    }

    pub fn signature_claim(&self, are_required: bool) -> Claim {
        let mut findings = Vec::new();
        let mut unsigned = Vec::new();
        for Carried { authorship, stated_id, .. } in &self.carried {
            match authorship {
                Authorship::Authored(_) => {}
                Authorship::Invalid(_) => findings.push(Code::ProducerSignatureInvalid.of_record(stated_id)),
                Authorship::Unclaimed => unsigned.push(Code::ProducerSignatureUnclaimed.of_record(stated_id)),
            }
        }
        let status = if !findings.is_empty() || self.carried.is_empty() || (are_required && !unsigned.is_empty()) {
            ClaimStatus::Fail
        } else if unsigned.is_empty() {
            ClaimStatus::Pass
        } else {
            ClaimStatus::Withheld
        };
        findings.extend(unsigned);
        Claim { status, findings }
    }
}
