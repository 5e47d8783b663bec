//! The types of record that a node seals, and which types an answer may hold.

use hindlog_evidence_layer::ledger::Pruning;
use hindlog_evidence_layer::{Disclosure, INLINE_HEADER, Lifecycle};
use hindlog_evidence_request::personal::StepKind;
use hindlog_halo_analysis::sealed;
use hindlog_verify::closure::Closure;
use hindlog_wire::json::Value;

pub(crate) const ACTION: &str = "action";
pub(crate) const REQUEST: &str = "evidence_request";
pub(crate) const RESPONSE: &str = "evidence_response";
pub(crate) const ABSENCE: &str = "recorded_absence";
pub(crate) const ANSWERED: &str = "evidence_request_answered";
pub(crate) const GRANT: &str = "evidence_grant";
pub(crate) const PROMISE: &str = "retention_commitment";
pub(crate) const WITNESS_TRUST: &str = "witness_trust";
pub(crate) const DEAL_OPENED: &str = "deal_opened";
pub(crate) const FILED_HALF: &str = "filed_half";
pub(crate) const SUCCESSION: &str = "succession";
pub(crate) const RESUMPTION: &str = "resumption";

/// The record types that an answer may hold. Every other type is private, so a new type is private until it is
/// listed here. The last five are types that the evidence layer's other implementations write.
const SERVABLE: [&str; 10] = [
    ACTION,
    Pruning::RECORD_TYPE,
    sealed::EVENT,
    sealed::RETRACTION,
    Lifecycle::RECORD_TYPE,
    "padding",
    "close",
    "acknowledgement",
    "rebuttal",
    "index_root",
];

/// Returns every type of record that a node seals.
pub(crate) fn sealed_by_nodes() -> Vec<String> {
    let own = [
        ACTION,
        REQUEST,
        RESPONSE,
        ABSENCE,
        ANSWERED,
        GRANT,
        PROMISE,
        WITNESS_TRUST,
        DEAL_OPENED,
        SUCCESSION,
        RESUMPTION,
        FILED_HALF,
        Pruning::RECORD_TYPE,
    ];
    let of_layers =
        [sealed::EVENT, sealed::RETRACTION, Lifecycle::RECORD_TYPE, Disclosure::RECORD_TYPE, Closure::RECORD_TYPE];
    let steps = StepKind::ALL.iter().map(|kind| kind.as_str());
    own.into_iter().chain(of_layers).chain(steps).map(String::from).chain(hindlog_history::record_types()).collect()
}

/// Whether an answer may hold this line. The line's content decides, so imported lines are judged like our own.
///
/// A capsule without a header has no type. It is an action, unless it holds a verdict or a routing choice, as
/// Mesh-LLM's capsules do.
pub(crate) fn is_servable(line: &Value) -> bool {
    stated_types(line).all(|name| SERVABLE.contains(&name)) && !hindlog_history::is_private(line)
}

fn stated_types(line: &Value) -> impl Iterator<Item = &str> {
    [&line[INLINE_HEADER]["record_type"], &line["record_type"]].into_iter().filter_map(Value::as_str)
}

/// Whether the correlation and exchange indexes have rows for this line.
///
/// This is part of the store's format, because an audit compares the rows with a rebuild. The format indexes the
/// types that only other implementations define, so a lookup must still apply [`is_servable`].
pub(crate) fn is_indexed_by_subject(line: &Value) -> bool {
    const NOT_INDEXED: [&str; 12] = [
        FILED_HALF,
        REQUEST,
        RESPONSE,
        ABSENCE,
        ANSWERED,
        GRANT,
        PROMISE,
        WITNESS_TRUST,
        DEAL_OPENED,
        SUCCESSION,
        "deal_step",
        Disclosure::RECORD_TYPE,
    ];
    let is_left_out = |name: &str| NOT_INDEXED.contains(&name) || name.parse::<StepKind>().is_ok();
    !stated_types(line).any(is_left_out) && !hindlog_history::is_private(line)
}

#[cfg(test)]
mod tests {
    use hindlog_wire::object;

    use super::*;

    #[test]
    fn a_type_is_private_unless_it_is_listed() {
        let of_type = |name: &str| Value::from(object! { INLINE_HEADER => object! { "record_type" => name } });
        assert!(is_servable(&of_type(ACTION)));
        assert!(is_servable(&object! { "action_id" => "no header" }.into()));
        assert!(!is_servable(&of_type(GRANT)));
        assert!(!is_servable(&of_type("a_type_that_nobody_listed")));
    }
}
