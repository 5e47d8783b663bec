//! Cases from the referee parity corpus of `action-state-group/capsule-emit-mesh`.

use hindlog_conformance::{Case, Checkout, LoadError};
use serde_json::{Value, json};

/// The corpus and its answers: in a checkout, and in a flat copy.
const COUNTS: [(&str, &str); 2] = [
    ("tests/parity/referee/corpus/counts.json", "tests/parity/referee/rule_answers/counts.json"),
    ("counts-corpus.json", "counts-answers.json"),
];
/// `{"peer_keys", "verdicts"}`: signed verdicts from the corpus, all of which pass the check.
const VERDICTS: &str = "signed-verdicts.json";

pub(super) fn cases(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let mut cases = Vec::new();
    for (corpus_path, answers_path) in COUNTS {
        let Some(corpus) = checkout.json(corpus_path)? else { continue };
        let answers =
            checkout.json(answers_path)?.ok_or_else(|| checkout.error(answers_path, "the file is missing"))?;
        for case in
            corpus["cases"].as_array().ok_or_else(|| checkout.error(corpus_path, "it has no list of `cases`"))?
        {
            let name = case["name"].as_str().ok_or_else(|| checkout.error(corpus_path, "a case has no `name`"))?;
            let steps = answers["answers"].get(name);
            let steps = steps.ok_or_else(|| checkout.error(answers_path, format!("it has no answer for {name:?}")))?;
            let input = ["settings", "cited", "host", "steps"].map(|member| (member, case[member].clone()));
            cases.push(Case::new(
                "counts-and-rule",
                format!("upstream/{name}"),
                Value::from_iter(input),
                json!({ "steps": steps }),
            ));
        }
    }
    if let Some(signed) = checkout.json(VERDICTS)? {
        for (name, capsule) in signed["verdicts"].as_object().into_iter().flatten() {
            let input = json!({ "capsule": capsule, "peer_keys": signed["peer_keys"] });
            cases.push(Case::new(
                "verdict-check",
                format!("upstream/{name}"),
                input,
                json!({ "facts": stated_facts(capsule) }),
            ));
        }
    }
    Ok(cases)
}

fn stated_facts(capsule: &Value) -> Value {
    let section = &capsule["model_attestation"]["compute_attestation"]["adjudication"];
    let same_name = ["verdict", "referee_node_id", "twin_bracket_id", "selection_tier", "model_hash"];
    let mut facts = Value::from_iter(same_name.map(|member| (member, section[member].clone())));
    facts["verdict_capsule_id"] = capsule["capsule_id"].clone();
    facts["halves"] = json!([section["half_a_capsule_id"], section["half_b_capsule_id"]]);
    facts["half_node_ids"] = json!([section["half_a_node_id"], section["half_b_node_id"]]);
    facts
}
