//! The claim that each disclosed value is the one that its record commits to.

use hindlog_capsule::disclosure::{self, Code as Comparison};
use hindlog_wire::json::Value;

use super::records::Records;
use crate::members::committed_payloads;
use crate::{Claim, Code, Subject};

/// One payload, whether the bundle discloses it or withholds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disclosed<'a> {
    /// The record's id as the bundle spells it. It is empty if `disclosures` is not an object.
    pub id: &'a str,
    /// The payload's name. It is empty if the record's whole entry is at fault.
    pub name: &'a str,
    /// How the value compares with the record, or `None` if the value is withheld.
    pub result: Option<Comparison>,
}

pub(super) fn list<'a>(bundle: &'a Value, records: &Records<'a>) -> Vec<Disclosed<'a>> {
    let mismatch = |id| Disclosed { id, name: "", result: Some(Comparison::Mismatch) };
    let mut listed = Vec::new();
    for (&id, &index) in &records.sound {
        let entry = bundle["disclosures"].get(id);
        if entry.is_none_or(|entry| entry.as_object().is_some()) {
            let names = committed_payloads(records.carried[index].value).map(|field| field.as_str());
            let withheld = names.filter(|name| entry.is_none_or(|entry| entry.get(name).is_none()));
            listed.extend(withheld.map(|name| Disclosed { id, name, result: None }));
        }
    }
    let Some(disclosures) = bundle.get("disclosures") else { return listed };
    let Some(disclosures) = disclosures.as_object() else {
        listed.push(mismatch(""));
        return listed;
    };
    for (id, entry) in disclosures.iter() {
        let (Some(record), Some(values)) = (records.get(id), entry.as_object()) else {
            listed.push(mismatch(id));
            continue;
        };
        let results = values.names().zip(disclosure::compare(record, values));
        listed.extend(results.map(|(name, found)| Disclosed { id, name, result: Some(found.code) }));
    }
    listed
}

pub(super) fn claim(listed: &[Disclosed<'_>]) -> Claim {
    let finding = |payload: &Disclosed<'_>| {
        let code = match payload.result? {
            Comparison::Match => return None,
            Comparison::Mismatch => Code::DisclosureMismatch,
            Comparison::NoCommittedDigest => Code::DisclosureNoCommittedDigest,
            Comparison::IneligibleField => Code::DisclosureIneligibleField,
        };
        Some(code.about(Subject::Payload(payload.id.into(), payload.name.into())))
    };
    Claim::failing_on(listed.iter().filter_map(finding).collect())
}
