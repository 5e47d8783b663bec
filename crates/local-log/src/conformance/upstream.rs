//! Cases from a checkout of `action-state-group/checkpointed-local-log`. Only `cll-02-vectors` tests the draft.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog_conformance::{Case, CaseError, Checkout, Input, LoadError};
use hindlog_wire::{Digest, hex};
use serde_json::{Value, json};

use crate::Size;

type Cases = Result<Vec<Case>, CaseError>;
type Reader = fn(&Value) -> Cases;

const FILES: [(&str, Reader); 10] = [
    ("cll-02-vectors/vectors.json", draft),
    ("mmr-conformance-vectors/vectors.json", tree),
    ("commitment-conformance-vectors/vectors.json", commitments),
    ("checkpoint-conformance-vectors/vectors.json", records),
    ("checkpoint-conformance-vectors/cose-vectors.json", legacy_checkpoints),
    ("checkpoint-conformance-vectors/ed25519-vectors.json", signatures),
    ("checkpoint-conformance-vectors/receipt-vectors.json", receipts),
    ("mmr-profile-vectors/manifest.json", profile),
    ("backend-conformance-vectors/vectors.json", interfaces),
    ("runner-conformance-vectors/vectors.json", interfaces),
];

/// The seed of the key that signed all these files. Only their documentation states it.
const SEED: [u8; 32] = [7; 32];

pub(super) fn cases(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let mut all = Vec::new();
    for (path, read) in FILES {
        let Some(file) = checkout.json(path)? else { continue };
        let cases = read(&file).map_err(|(CaseError::Failed(why) | CaseError::Skip(why))| checkout.error(path, why))?;
        let prefix = path.trim_end_matches(".json").trim_end_matches("/vectors");
        all.extend(cases.into_iter().map(|case| Case { name: format!("{prefix}/{}", case.name), ..case }));
    }
    Ok(all)
}

/// Calls `convert` with each item of `file[list]` and its name, and collects the resulting cases.
fn each(file: &Value, list: &str, mut convert: impl FnMut(&str, &Value) -> Cases) -> Cases {
    let items = file[list].as_array().ok_or_else(|| CaseError::failed(format!("{list} is not a list")))?;
    let mut cases = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let name = item["name"].as_str().or(item["id"].as_str()).map_or(format!("{list}-{index}"), String::from);
        cases.extend(convert(&name, item)?);
    }
    Ok(cases)
}

/// Copies members of `source` into a new object. Each pair in `names` is `[new name, old name]`.
fn pick(source: &Value, names: &[[&str; 2]]) -> Value {
    names.iter().map(|[new, old]| (*new, source[old].clone())).collect()
}

fn draft(file: &Value) -> Cases {
    let entries: Vec<Digest> = file.field("entries")?;
    let identity = &file["conventions"]["log_identity"];
    let log = |count: usize| json!({"entries": Vec::from_iter(entries.iter().take(count))});
    let verify = |name: &str, item: &Value, expect| {
        Case::new(
            "checkpoint-verify-draft-02",
            name,
            json!({"cose": item["cose_hex"], "public_key": file["kid"]}),
            expect,
        )
    };
    let mut cases =
        vec![Case::new("mmr-build", "nodes", json!({"log": log(entries.len())}), pick(file, &[["nodes"; 2]]))];

    cases.extend(each(file, "sizes", |name, item| {
        let expect = pick(item, &[["size", "log_size"], ["peaks"; 2], ["commitment"; 2], ["commitment_sha256"; 2]]);
        Ok(vec![Case::new("mmr-build", name, json!({"log": log(item.field("leaf_count")?)}), expect)])
    })?);

    let mut statements = Vec::new();
    let mut outcomes = Vec::new();
    cases.extend(each(file, "checkpoints", |name, item| {
        let claims = &item["claims"];
        statements.push(item["cose_hex"].clone());
        outcomes.push(item["continuity"].clone());
        let input = json!({
            "seed": hex::encode(SEED),
            "log": log(item.field("leaves")?),
            "prev_count": claims.field::<Size>("prev_size")?.leaves(),
            "iss": identity["iss"],
            "log_id": identity["sub"],
            "issued_at": claims["issued_at"],
            "cadence": claims["cadence"],
            "with_leaf_count": claims.get("leaf_count").is_some(),
        });
        Ok(vec![
            Case::new("checkpoint-sign-draft-02", name, input, json!({"cose": item["cose_hex"]})),
            verify(name, item, json!({"valid": true, "log_size": claims["log_size"], "leaf_count": item["leaves"]})),
        ])
    })?);
    let input = json!({"form": "draft-02", "checkpoints": statements});
    cases.push(Case::new("registration", "in-order", input, json!({"outcomes": outcomes})));

    cases.extend(each(file, "negative", |name, item| {
        let outcome = &item[if item["expected_result"] == "FAIL" { "failure_code" } else { "expected_result" }];
        let held = &item["registered"];
        if held.is_null() {
            return Ok(vec![verify(name, item, json!({"valid": false, "error": outcome}))]);
        }
        let registered = json!({
            "iss": identity["iss"],
            "sub": identity["sub"],
            "public_key": file["kid"],
            "log_size": held["log_size"],
            "commitment": held["commitment"],
        });
        let input = json!({"form": "draft-02", "registered": registered, "checkpoints": [item["cose_hex"]]});
        Ok(vec![Case::new("registration", name, input, json!({"outcomes": [outcome]}))])
    })?);
    Ok(cases)
}

fn templated_log(template: &str, count: u16) -> Value {
    json!({"entries": Vec::from_iter((1..=count).map(|seq| Digest::of(template.replace("{seq}", &seq.to_string()))))})
}

fn tree(file: &Value) -> Cases {
    let template = file["leaf_identity"].field("template")?;
    each(file, "cases", |name, item| {
        let kind: &str = item.field("kind")?;
        let log =
            templated_log(template, item.field(if kind == "consistency" { "leaf_count_b" } else { "leaf_count" })?);
        let (place, content): (&[_], &[_]) = match kind {
            "root" => {
                let expect = pick(item, &[["size"; 2], ["root", "root_hex"]]);
                return Ok(vec![Case::new("mmr-build", name, json!({"log": log}), expect)]);
            }
            "inclusion" => (&[["size"; 2], ["leaf_index"; 2]], &[["root", "root_hex"], ["entry", "body_digest_hex"]]),
            "consistency" => (&[["size_a"; 2], ["size_b"; 2]], &[["root_a", "root_a_hex"], ["root_b", "root_b_hex"]]),
            "range" => (
                &[["size"; 2], ["from_index"; 2], ["to_index"; 2]],
                &[["root", "root_hex"], ["entries", "body_digests"]],
            ),
            _ => return Ok(vec![Case::skipped(kind, name, "a kind of proof that this revision does not have")]),
        };
        let valid = item["expect"] != false;
        let input = pick(item, &[place, content, &[["proof"; 2]]].concat());
        let mut cases = vec![Case::new(&format!("{kind}-verify"), name, input, json!({"valid": valid}))];
        if valid {
            let mut input = pick(item, place);
            input["log"] = log;
            cases.push(Case::new(&format!("{kind}-prove"), name, input, json!({"ok": true, "proof": item["proof"]})));
        }
        Ok(cases)
    })
}

fn commitments(file: &Value) -> Cases {
    each(file, "cases", |name, item| {
        let input = pick(item, &[["peaks", "peak_hashes"], ["commitment", "commitment_hex"]]);
        Ok(vec![Case::new("legacy-commitment", name, input, json!({"valid": item["kind"] == "positive"}))])
    })
}

fn records(file: &Value) -> Cases {
    let members =
        ["v", "kind", "log_id", "mmr_size", "root", "prev_size", "prev_root", "key_id", "timestamp", "signature"];
    each(file, "cases", |name, item| {
        let text = pick(item, &members.map(|member| [member; 2])).to_string();
        let expect = json!({"valid": true, "digest": item["digest_hex"], "entry_digest": item["entry_digest_hex"]});
        let mut cases = vec![Case::new("record-verify", name, json!({"text": text}), expect)];
        if !item["consistency_proof"].is_null() {
            let old = [["root_a", "prev_root"], ["size_a", "prev_size"], ["proof", "consistency_proof"]];
            let input = pick(item, &[&old[..], &[["root_b", "root"], ["size_b", "mmr_size"]]].concat());
            cases.push(Case::new("consistency-verify", name, input, json!({"valid": true})));
        }
        Ok(cases)
    })
}

fn legacy_verify(name: &str, item: &Value, valid: &Value) -> Case {
    Case::new("checkpoint-verify-legacy", name, json!({"cose": item["cose_hex"]}), json!({"valid": valid}))
}

/// Converts the legacy COSE vectors. Their headers are in the Python implementation's order, which this crate does not
/// write, so each statement is verified and only its claims are rebuilt.
fn legacy_checkpoints(file: &Value) -> Cases {
    // The file does not hold the signing inputs of its cases, so they are listed here in order.
    let mut inputs = [(0, 2, "2026-01-01T00:00:00Z"), (2, 7, "2026-01-01T00:05:00Z")].into_iter();
    each(file, "cases", |name, item| {
        let claims = inputs.next().map(|(prev_count, count, issued_at)| {
            let input = json!({
                "seed": hex::encode(SEED),
                "log": templated_log("asg-ledger-mmr-vector-leaf-{seq}", count),
                "prev_count": prev_count,
                "log_id": "asg-cll-conformance-log",
                "issued_at": issued_at,
            });
            Case::new("checkpoint-claims-legacy", name, input, json!({"claims": item["claims_hex"]}))
        });
        let unknown = || Case::skipped("checkpoint-claims-legacy", name, "its signing inputs are not published");
        Ok(vec![legacy_verify(name, item, &true.into()), claims.unwrap_or_else(unknown)])
    })
}

fn signatures(file: &Value) -> Cases {
    let mut cases = each(file, "ed25519_cases", |name, item| {
        let names = [["public_key", "public_key_hex"], ["message", "message_hex"], ["signature", "signature_hex"]];
        Ok(vec![Case::new("ed25519-verify", name, pick(item, &names), pick(item, &[["valid"; 2]]))])
    })?;
    cases.extend(each(file, "cose_cases", |name, item| Ok(vec![legacy_verify(name, item, &item["valid"])]))?);
    Ok(cases)
}

fn receipts(file: &Value) -> Cases {
    each(file, "cases", |name, item| {
        let mut input = pick(file, &[["entry", "entry_hash_hex"], ["public_key", "authority_public_key_hex"]]);
        input["receipt"] = hex::encode(BASE64_STANDARD.decode(item.field::<&str>("receipt_b64")?)?).into();
        let names = [["valid", "accept"], ["tree_size"; 2], ["leaf_index"; 2]];
        let expect = pick(item, if item["accept"] == true { &names } else { &names[..1] });
        Ok(vec![Case::new("receipt-verify", name, input, expect)])
    })
}

/// Converts the MMR profile's vectors. That profile hashes leaves differently from this log, so the cases start from
/// node hashes.
fn profile(file: &Value) -> Cases {
    each(file, "vectors", |name, item| {
        let case = &item["expected"];
        let expect = json!({"valid": item["expected"]["result"] == "VALID"});
        let skip = |reason| Case::skipped("mmr-profile", name, reason);
        Ok(vec![if name.starts_with("hazard-") {
            skip("it records a proof that the MMR profile accepts and should not")
        } else if case.get("consistency_proof_cbor").is_some() {
            let old = [["size_a", "tree_size_1"], ["peaks_a", "accumulator_from"]];
            let new = [["size_b", "tree_size_2"], ["peaks_b", "signed_accumulator"]];
            let input = pick(case, &[&old[..], &new, &[["proof", "consistency_proof_cbor"]]].concat());
            Case::new("consistency-verify-cbor", name, input, expect)
        } else if case.get("inclusion_proof_cbor").is_none() {
            skip("it tests the MMR profile's own pseudocode or leaves")
        } else if case["leaf_entry"].is_null() {
            skip("it proves an interior node, and this log proves only entries")
        } else {
            let names = [["leaf", "node_hash"], ["proof", "inclusion_proof_cbor"], ["peak", "receipt_payload"]];
            Case::new("inclusion-fold", name, pick(case, &names), expect)
        }])
    })
}

fn interfaces(file: &Value) -> Cases {
    let reason = "it tests the interfaces of upstream's library, which no specification defines";
    each(file, "cases", |name, _| Ok(vec![Case::skipped("library-interface", name, reason)]))
}
