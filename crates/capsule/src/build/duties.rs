//! The draft's requirements on producers that neither the builder's types nor Class 1 enforce.

use hindlog_wire::json::{Object, Value};

use crate::assurance::is_filled;
use crate::{ActionType, Decision, Derived, EffectMode, Relation, VerdictClass};

/// The only constraint that the draft itself names, and so the only one that needs no prefix (§9.1).
const SEEDED_CONSTRAINT: &str = "value_grounded";

/// Returns the description of the first requirement that `capsule` violates.
pub(super) fn first_broken(capsule: &Object, derived: &Derived) -> Option<&'static str> {
    let disposition = &capsule["disposition"];
    let class = &disposition["verdict_class"];
    let is_fyi = capsule["action_type"] == ActionType::Fyi.as_str();
    let defers = disposition["decision"] == Decision::DEFERRED || *class == VerdictClass::DEFERRED;
    let any = |list: &str, is_bad: fn(&Value) -> bool| capsule[list].as_array().unwrap_or_default().iter().any(is_bad);
    let duties = [
        (
            ["action_id", "operator", "developer"].iter().any(|name| !is_filled(&capsule[name])),
            "`action_id`, `operator` and `developer` cannot be empty",
        ),
        (
            *class == VerdictClass::ERRORED && derived.effect_mode != EffectMode::DispatchedUnconfirmed,
            "the verdict class `errored` needs an effect that was dispatched and not confirmed",
        ),
        (
            *class == VerdictClass::EPOCH_BOUNDARY && !(is_fyi && derived.effect_mode == EffectMode::NotApplicable),
            "a capsule of the class `epoch_boundary` must be `fyi` and dispatch no effect",
        ),
        (
            capsule["chain"]["relation"] == Relation::EPOCH_OPENS && !(is_fyi && is_filled(&capsule["epoch_id"])),
            "a capsule that opens an epoch must be `fyi` and have the new `epoch_id`",
        ),
        (!disposition["expiry_policy"].is_null() && !defers, "only a deferral can have an `expiry_policy`"),
        (capsule["cross_party"]["correlator"] == "", "a counterparty's half needs a correlator"),
        (any("constraints", has_bare_name), "a constraint's `id` and `check_type` need a reverse-DNS or URI prefix"),
        (any("references", proves_another_leaf), "`log_coordinates.leaf_index` differs from that of its proof"),
    ];
    duties.into_iter().find(|(broken, _)| *broken).map(|(_, duty)| duty)
}

fn has_bare_name(constraint: &Value) -> bool {
    let mut names = [&constraint["id"], &constraint["check_type"]].into_iter().filter_map(Value::as_str);
    names.any(|name| name != SEEDED_CONSTRAINT && !name.contains(['.', ':']))
}

fn proves_another_leaf(reference: &Value) -> bool {
    let coordinates = &reference["log_coordinates"];
    coordinates["inclusion_proof"].get("leaf_index").is_some_and(|index| *index != coordinates["leaf_index"])
}
