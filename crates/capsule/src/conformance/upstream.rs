//! Cases from a checkout of `action-state-group/agent-action-capsule`.

use hindlog_conformance::{Case, Checkout, LoadError};
use hindlog_wire::{hex, json as strict};
use serde_json::{Value, json};

use super::{comparable, pick};

/// Turns one case's folder into cases.
type Reader = fn(&Folder<'_>) -> Result<Vec<Case>, LoadError>;

const COLLECTIONS: [(&str, Reader); 4] = [
    ("vectors/capsule", capsule),
    ("provenance-mode-vectors", capsule),
    ("vectors/producer-envelope", producer_envelope),
    ("vectors/disclosure-envelope", disclosure_envelope),
];
const NESTING: &str = "vectors/json-nesting/cases.json";

pub(super) fn cases(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let mut cases = Vec::new();
    for (collection, read) in COLLECTIONS {
        let path = format!("{collection}/vectors.json");
        for entry in listed(checkout, &path)? {
            let name = entry["name"].as_str().ok_or_else(|| checkout.error(&path, "a case has no `name`"))?;
            cases.extend(read(&Folder { checkout, path: format!("{collection}/{name}") })?);
        }
    }
    for entry in listed(checkout, NESTING)? {
        let id = entry["id"].as_str().ok_or_else(|| checkout.error(NESTING, "a case has no `id`"))?;
        let name = format!("vectors/json-nesting/{id}");
        let accepted = entry["accept"] == true;
        let expect = if accepted { json!({ "sha256": entry["jcs_sha256"] }) } else { json!({ "error": "malformed" }) };
        cases.push(Case::new("canonical-json", name, pick(&entry, &["json"]), expect));
    }
    Ok(cases)
}

fn listed(checkout: &Checkout, path: &str) -> Result<Vec<Value>, LoadError> {
    let Some(manifest) = checkout.json(path)? else { return Ok(Vec::new()) };
    manifest["cases"].as_array().cloned().ok_or_else(|| checkout.error(path, "it has no list of `cases`"))
}

struct Folder<'a> {
    checkout: &'a Checkout,
    path: String,
}

impl Folder<'_> {
    fn read<T>(&self, file: &str, read: fn(&Checkout, &str) -> Result<Option<T>, LoadError>) -> Result<T, LoadError> {
        let path = format!("{}/{file}", self.path);
        read(self.checkout, &path)?.ok_or_else(|| self.checkout.error(&path, "the file is missing"))
    }

    /// Returns `input.json` as text, and as the strict reader parses it, which keeps `-0`, floats and huge integers
    /// apart. The parsed value is `None` for a case whose input is malformed on purpose.
    fn input(&self) -> Result<(String, Option<strict::Value>), LoadError> {
        let text = self.read("input.json", Checkout::text)?;
        let value = strict::parse(text.as_bytes()).ok();
        Ok((text, value))
    }

    fn expected(&self) -> Result<Value, LoadError> {
        self.read("expected.json", Checkout::json)
    }

    fn case(&self, kind: &str, input: Value, expect: Value) -> Case {
        match later_revision_code(&expect) {
            Some(code) => Case::skipped(kind, &self.path, format!("it expects `{code}`, which -05 does not have")),
            None => Case::new(kind, &self.path, input, expect),
        }
    }
}

fn later_revision_code(expect: &Value) -> Option<&str> {
    let is_later = |code: &&str| {
        code.starts_with("supersedes_")
            || ["deferral_binding_not_evaluated", "reference_type_unresolved"].contains(code)
    };
    match expect {
        Value::Array(items) => items.iter().find_map(later_revision_code),
        Value::Object(members) => {
            expect["code"].as_str().filter(is_later).or_else(|| members.values().find_map(later_revision_code))
        }
        _ => None,
    }
}

fn capsule(folder: &Folder<'_>) -> Result<Vec<Case>, LoadError> {
    let (text, input) = folder.input()?;
    let expected = folder.expected()?;
    let ledger = input.as_ref().and_then(|input| input["ledger"].as_array());
    let mut cases = vec![if expected["kind"] == "canonical" {
        folder.case("capsule-id", json!({ "json": text }), json!({ "capsule_id": expected["capsule_id_recomputed"] }))
    } else if let Some(ledger) = ledger {
        let ledger: Vec<_> = ledger.iter().map(ToString::to_string).collect();
        let results: Vec<_> = expected["results"].as_array().into_iter().flatten().map(comparable).collect();
        folder.case("verify-store", json!({ "ledger": ledger }), json!({ "results": results }))
    } else {
        folder.case("verify", json!({ "json": text }), comparable(&expected))
    }];
    for (subject, preimage) in expected["canonical_preimages"].as_object().into_iter().flatten() {
        let Some(json) = preimage_subject(subject, &text, ledger) else { continue };
        let name = format!("{}#{subject}", folder.path);
        cases.push(Case::new("capsule-id", name, json!({ "json": json }), json!({ "preimage": preimage })));
    }
    Ok(cases)
}

/// Returns the JSON of the capsule that `subject` refers to: `capsule_id` or `ledger[N].capsule_id`.
fn preimage_subject(subject: &str, text: &str, ledger: Option<&[strict::Value]>) -> Option<String> {
    if subject == "capsule_id" {
        return Some(text.into());
    }
    let index: usize = subject.strip_prefix("ledger[")?.strip_suffix("].capsule_id")?.parse().ok()?;
    Some(ledger?.get(index)?.to_string())
}

fn producer_envelope(folder: &Folder<'_>) -> Result<Vec<Case>, LoadError> {
    let input = json!({
        "capsule_id": folder.read("capsule_id.txt", Checkout::text)?.trim_end_matches(['\r', '\n']),
        "envelope": hex::encode(folder.read("envelope.cose", Checkout::bytes)?),
    });
    let expect = pick(&folder.expected()?, &["ok", "finding_codes", "public_key_hex"]);
    Ok(vec![folder.case("envelope-verify", input, expect)])
}

fn disclosure_envelope(folder: &Folder<'_>) -> Result<Vec<Case>, LoadError> {
    let (_, input) = folder.input()?;
    let expected = folder.expected()?;
    let input = input.ok_or_else(|| folder.checkout.error(&folder.path, "`input.json` is not strict JSON"))?;
    let findings = expected["disclosure_findings"].as_array().into_iter().flatten();
    let mut expect = pick(&expected, &["ok", "disclosures_checked", "disclosures_matched"]);
    expect["disclosure_findings"] = findings.map(|finding| pick(finding, &["member", "code"])).collect();
    expect["capsule"] = comparable(&expected["capsule"]);
    Ok(vec![folder.case("disclosure", json!({ "json": input["envelope"].to_string() }), expect)])
}
