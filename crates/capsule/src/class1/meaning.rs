//! Checks 3 to 9: whether a capsule's parts agree with each other.

use std::fmt::Display;

use hindlog_wire::json::Value;

use super::references::cited_capsule;
use super::{Checks, Class1Finding, Code, Store};
use crate::assurance::{ARTIFACT_MEMBERS, Graded, is_filled};
use crate::vocabulary::*;

/// What a backfilled record must carry, and a contemporaneous one must not.
const BACKFILL_MEMBERS: [&str; 4] = ["source_ref", "source_asserted_at", "import_batch", "imported_at"];

pub(crate) fn parent_missing() -> Class1Finding {
    Class1Finding::error(6, Code::ChainParentMissing, "no record here has the id in `chain.parent_capsule_id`")
}

impl Checks<'_> {
    /// Checks 3 to 5: the effect's status agrees with its response digest, the verdict class and its attestation.
    pub(super) fn effect_binding(&mut self) {
        let mode = self.derived.effect_mode;
        let dispatched = mode != EffectMode::NotApplicable;
        if self.effect["status"] == "confirmed" && mode != EffectMode::Confirmed {
            self.error(3, Code::ConfirmedWithoutResponse, "a confirmed effect needs a digest in `response_digest`");
        }
        if dispatched && VerdictClass::never_dispatches(&self.disposition["verdict_class"]) {
            self.error(
                4,
                Code::VerdictEffectConflict,
                "an effect was dispatched, but this `verdict_class` allows none",
            );
        }
        match (dispatched, self.effect["effect_attestation"].is_null()) {
            (true, true) => self.error(5, Code::EffectAttestationMissing, "`effect.effect_attestation` is missing"),
            (false, false) => {
                self.error(5, Code::EffectAttestationPresent, "a planned effect must have no attestation")
            }
            _ => {}
        }
    }

    /// Check 6: the chain is well formed, its parent exists, and no reference repeats the parent.
    pub(super) fn chain(&mut self, store: Store<'_>) {
        let Some(chain) = self.chain.as_object() else { return };
        let parent = &chain["parent_capsule_id"];
        if parent.as_digest().is_none() {
            self.error(6, Code::ChainParentMalformed, "`chain.parent_capsule_id` is not a capsule id");
        }
        if !chain.contains("relation") {
            self.error(6, Code::MissingRequiredField, "`chain.relation` is missing");
        }
        match store {
            None => self.info(
                6,
                Code::ChainCheckStoreLevel,
                "the parent's existence was not checked, because no store was given",
            ),
            Some(holds) if parent.as_str().is_some_and(|id| !holds(id)) => self.findings.push(parent_missing()),
            Some(_) => {}
        }
        for (index, reference) in self.references.iter().enumerate() {
            if cited_capsule(reference).is_some_and(|id| *parent == id) {
                let detail = format!("`references[{index}]` cites the chain's parent");
                self.error(6, Code::ReferenceDuplicatesChainParent, detail);
            }
        }
    }

    /// Check 7: `assurance` claims no more than the content supports. Only an overclaimed effect mode is an error,
    /// because a receipt or a log outside the capsule could still support the other claims.
    pub(super) fn assurance_claims(&mut self) {
        let claims = self.assurance;
        let derived = self.derived;
        let detail = |name: &str| format!("`assurance.{name}` claims more than the capsule shows");
        let confirmed = Some(EffectMode::Confirmed);
        if claims["effect_mode"].parsed::<EffectMode>() == confirmed && Some(derived.effect_mode) != confirmed {
            self.error(7, Code::AssuranceOverclaim, detail("effect_mode"));
        }
        let rung = derived.cross_party_rung.unwrap_or(CrossPartyRung::UnilateralFallback);
        if derived.attestation_mode.is_exceeded_by(&claims["attestation_mode"]) {
            self.info(7, Code::AssuranceOverclaim, detail("attestation_mode"));
        }
        if derived.ledger_mode.is_exceeded_by(&claims["ledger_mode"]) {
            self.info(7, Code::AssuranceOverclaim, detail("ledger_mode"));
        }
        if rung.is_exceeded_by(&claims["cross_party_rung"]) {
            self.info(7, Code::AssuranceOverclaim, detail("cross_party_rung"));
        }
    }

    /// Check 8: reports values that are not in their registry. These findings never fail a capsule.
    pub(super) fn registry_values(&mut self) {
        let disposition = self.disposition;
        let effect = self.effect;
        let chain = self.chain;
        self.unregistered("disposition", disposition, "verdict_class", VerdictClass::is_registered);
        self.unregistered("disposition", disposition, "decision", Decision::is_registered);
        self.unregistered("effect", effect, "type", EffectType::is_registered);
        self.unregistered("effect", effect, "irreversibility_class", Irreversibility::is_registered);
        if self.unregistered("effect", effect, "effect_attestation", EffectAttestation::is_registered) {
            let detail = "an unknown attestation counts for no more than `runtime_claimed`";
            self.info(8, Code::EffectAttestationGradedFloor, detail);
        }
        self.unregistered("chain", chain, "relation", Relation::is_registered);
        for (index, reference) in self.references.iter().enumerate() {
            // An empty purpose has failed check 1 already.
            let known = |purpose: &str| purpose.is_empty() || CitationPurpose::is_registered(purpose);
            self.unregistered(format_args!("references[{index}]"), reference, "citation_purpose", known);
        }
    }

    fn unregistered(&mut self, path: impl Display, section: &Value, name: &str, known: fn(&str) -> bool) -> bool {
        let unknown = section[name].as_str().is_some_and(|word| !known(word));
        if unknown {
            self.info(8, Code::UnknownRegistryValue, format!("`{path}.{name}` is not a registered value"));
        }
        unknown
    }

    /// Check 9: `provenance_mode` has exactly the members that its mode requires.
    pub(super) fn provenance_mode(&mut self) {
        let section = &self.capsule["provenance_mode"];
        let has_backfill_members =
            || BACKFILL_MEMBERS.iter().chain(&["time_rung"]).any(|name| !section[name].is_null());
        match self.derived.provenance_mode {
            Some(ProvenanceMode::Backfilled) => self.backfill(section),
            Some(ProvenanceMode::Contemporaneous) if has_backfill_members() => {
                self.error(9, Code::ProvenanceModeInvalid, "a contemporaneous record has members of a backfilled one");
            }
            None if section.as_object().is_some() => {
                self.error(9, Code::ProvenanceModeInvalid, "the mode is neither `contemporaneous` nor `backfilled`");
            }
            _ => {}
        }
    }

    fn backfill(&mut self, section: &Value) {
        for name in BACKFILL_MEMBERS.into_iter().filter(|name| section[name].is_null() || section[name] == "") {
            self.error(9, Code::ProvenanceModeMissingRequiredField, format!("`provenance_mode.{name}` is missing"));
        }
        let malformed = Code::ProvenanceModeSourceRefMalformed;
        match section.get("source_ref") {
            Some(Value::Object(source)) => {
                for name in ARTIFACT_MEMBERS.into_iter().filter(|name| !is_filled(&source[name])) {
                    self.error(9, malformed, format!("`provenance_mode.source_ref.{name}` is not a non-empty string"));
                }
            }
            Some(_) => self.error(9, malformed, "`provenance_mode.source_ref` is not an object"),
            None => {}
        }
        if section["imported_at"].as_str().is_some_and(|imported| section["source_asserted_at"] == imported) {
            self.error(9, Code::ProvenanceTimeLaunderingShape, "`imported_at` equals `source_asserted_at`");
        }
        let claimed = section["time_rung"].parsed::<TimeRung>();
        if claimed.is_none() && !section["time_rung"].is_null() {
            self.error(9, Code::ProvenanceModeInvalid, "`time_rung` is neither `self_attested` nor `witnessed`");
        }
        if claimed == Some(TimeRung::Witnessed) && self.derived.provenance_time_rung != claimed {
            self.error(9, Code::ProvenanceTimeRungOverclaim, "`time_rung` is `witnessed`, but no reference shows it");
        }
    }
}
