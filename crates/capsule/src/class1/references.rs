//! The part of check 1 that covers `references` (§5.5.5) and their `retention` (§5.5.6).

use std::fmt::Arguments;

use hindlog_wire::json::Value;

use super::structure::is_current_format;
use super::{Checks, Code};
use crate::assurance::{ARTIFACT_MEMBERS, is_filled};
use crate::{CAPSULE_REFERENCE, SHA_256};

/// Returns the `digest` text if `reference` cites a capsule and that text is not empty.
pub(super) fn cited_capsule(reference: &Value) -> Option<&str> {
    let cites_capsule = reference["type"] == CAPSULE_REFERENCE && reference["digest_alg"] == SHA_256;
    reference["digest"].as_str().filter(|digest| cites_capsule && !digest.is_empty())
}

impl Checks<'_> {
    pub(super) fn reference_members(&mut self) {
        let not_array = self.capsule.get("references").is_some_and(|references| references.as_array().is_none());
        if not_array && is_current_format(self.capsule) {
            self.error(1, Code::ReferencesMalformed, "`references` is not an array");
        }
        for (index, reference) in self.references.iter().enumerate() {
            self.reference(reference, format_args!("references[{index}]"));
        }
    }

    fn reference(&mut self, reference: &Value, path: Arguments<'_>) {
        if reference.as_object().is_none() {
            return self.error(1, Code::ReferenceMalformed, format!("`{path}` is not an object"));
        }
        for name in ARTIFACT_MEMBERS.into_iter().filter(|name| !is_filled(&reference[name])) {
            self.error(1, Code::ReferenceMalformed, format!("`{path}.{name}` is not a non-empty string"));
        }
        if cited_capsule(reference).is_some() && reference["digest"].as_digest().is_none() {
            self.error(1, Code::ReferenceMalformed, format!("`{path}.digest` is not a capsule id"));
        }
        if reference.get("citation_purpose").is_some_and(|purpose| !is_filled(purpose)) {
            self.error(1, Code::ReferenceMalformed, format!("`{path}.citation_purpose` is not a non-empty string"));
        }
        if let Some(retention) = reference.get("retention") {
            self.retention(retention, format_args!("{path}.retention"));
        }
        if let Some(coordinates) = reference.get("log_coordinates") {
            self.log_coordinates(coordinates, format_args!("{path}.log_coordinates"));
        }
    }

    fn retention(&mut self, retention: &Value, path: Arguments<'_>) {
        const BOUNDS: [&str; 2] = ["retained_until", "not_retained_after"];
        let Some(retention) = retention.as_object() else {
            return self.error(1, Code::FieldNotObject, format!("`{path}` is not an object"));
        };
        let declarant = retention.get("declarant").filter(|declarant| !declarant.is_null());
        self.required_string(declarant, format_args!("{path}.declarant"));
        for bound in BOUNDS {
            self.optional_string(retention.get(bound), format_args!("{path}.{bound}"));
        }
        if !BOUNDS.iter().any(|bound| retention.contains(bound)) {
            self.error(1, Code::RetentionEmpty, format!("`{path}` has no `retained_until` or `not_retained_after`"));
        }
    }

    fn log_coordinates(&mut self, coordinates: &Value, path: Arguments<'_>) {
        let code = Code::ReferenceLogCoordinatesMalformed;
        if coordinates.as_object().is_none() {
            return self.error(1, code, format!("`{path}` is not an object"));
        }
        for name in ["log_id", "leaf_index", "inclusion_proof"].into_iter().filter(|name| coordinates[name].is_null()) {
            self.error(1, code, format!("`{path}.{name}` is missing"));
        }
    }
}
