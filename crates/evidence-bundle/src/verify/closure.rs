//! The claim that what the root cites is carried, or declared missing.

use std::collections::HashSet;
use std::convert::Infallible;

use hindlog_wire::json::Value;

use super::is_empty_history;
use super::records::Records;
use crate::members::{CERTIFICATE, citations, records_mode, walk_closure};
use crate::{Claim, Code, Finding, PayloadsMode, Plan};

pub(super) fn check(bundle: &Value, records: &Records<'_>) -> Claim {
    if is_empty_history(bundle) {
        return of_empty_history(bundle);
    }
    let mut findings = records.faults.clone();
    match walk(bundle, records, &mut findings) {
        Err(code) => findings.push(code.into()),
        Ok(missing) if missing > 0 && findings.is_empty() => return Claim::withheld(Code::DeclaredIncomplete),
        Ok(_) => {}
    }
    Claim::failing_on(findings)
}

/// Returns the number of ids that are declared missing. An error is a finding after which nothing more can be checked.
fn walk(bundle: &Value, records: &Records<'_>, findings: &mut Vec<Finding>) -> Result<usize, Code> {
    let root_id = bundle["root"].as_str().unwrap_or_default();
    let root = records.get(root_id).ok_or(Code::RootNotSuppliedWithMatchingIdentity)?;
    let completeness = bundle["completeness"].as_object().ok_or(Code::CompletenessMalformed)?;
    let depth = completeness.get("closure_depth").map_or(Some(Plan::DEFAULT_DEPTH), Value::as_u64);
    let depth = depth.ok_or(Code::ClosureDepthInvalid)?;
    let listed = completeness.get("missing").map_or(Some(&[][..]), Value::as_array);
    let listed = listed.filter(|ids| ids.iter().all(|id| id.as_digest().is_some())).ok_or(Code::MissingMalformed)?;

    let mut missing = HashSet::new();
    for id in listed.iter().filter_map(Value::as_str) {
        if !missing.insert(id) {
            findings.push(Code::MissingDuplicate.into());
        }
    }
    if completeness["records_mode"] != records_mode(missing.is_empty()) {
        findings.push(Code::RecordsModeMismatch.into());
    }
    let Ok(()) = walk_closure::<Infallible>(root_id, citations(root), depth, |id| {
        let record = records.get(id);
        if record.is_none() && !missing.contains(id) {
            findings.push(Code::CitationDangling.of_record(id));
        }
        Ok(record.map(citations).unwrap_or_default())
    });
    Ok(missing.len())
}

fn of_empty_history(bundle: &Value) -> Claim {
    let completeness = &bundle["completeness"];
    let is_described = completeness["records_mode"] == records_mode(true)
        && completeness["payloads_mode"] == PayloadsMode::None.as_str()
        && completeness.get("missing").is_none_or(|missing| missing.as_array().is_some_and(<[Value]>::is_empty));
    let mut findings = Vec::from_iter((!is_described).then(|| Code::EmptyHistoryCompletenessInvalid.into()));
    for name in [CERTIFICATE, "disclosures", "disclosure_record"] {
        findings.extend(bundle.get(name).map(|_| Code::EmptyHistoryCarries.named(name)));
    }
    Claim::failing_on(findings)
}
