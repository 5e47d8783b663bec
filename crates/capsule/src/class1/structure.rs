//! Check 1: required members and their types.

use std::fmt::Display;

use hindlog_wire::json::{Object, Value};

use super::{Checks, Class1Finding, Code, Severity};
use crate::id::{CANONICALIZATION_ID, FORMAT_VERSION};
use crate::{ActionType, Approver};

const REQUIRED: [&str; 8] =
    ["spec_version", "format_version", "capsule_id", "action_id", "action_type", "operator", "developer", "timestamp"];
const SECTIONS: [&str; 7] =
    ["effect", "assurance", "disposition", "chain", "cross_party", "self_reported_reasoning", "provenance_mode"];
const STRINGS_IN_SECTIONS: [(&str, &[&str]); 6] = [
    ("disposition", &["decision", "verdict_class"]),
    ("effect", &["status", "type", "irreversibility_class", "effect_attestation", "external_ref"]),
    ("chain", &["relation"]),
    ("cross_party", &["correlator"]),
    ("assurance", &["effect_mode", "attestation_mode", "ledger_mode", "cross_party_rung"]),
    ("provenance_mode", &["source_asserted_at", "import_batch", "imported_at"]),
];

pub(super) fn is_current_format(capsule: &Object) -> bool {
    capsule["format_version"] == FORMAT_VERSION
}

fn is_other_than_string(member: Option<&Value>) -> bool {
    member.is_some_and(|value| value.as_str().is_none())
}

impl Checks<'_> {
    pub(super) fn structure(&mut self, id_is_well_formed: bool, numbers: Vec<Class1Finding>) {
        let capsule = self.capsule;
        for name in REQUIRED {
            self.required_string(capsule.get(name), name);
        }
        if !id_is_well_formed && capsule["capsule_id"].as_str().is_some() {
            self.error(1, Code::CapsuleIdMalformed, "`capsule_id` is not 64 lowercase hex digits");
        }
        if capsule["action_type"].as_str().is_some_and(|word| word.parse::<ActionType>().is_err()) {
            self.error(1, Code::ActionTypeInvalid, "`action_type` is neither `fyi` nor `decide`");
        }
        self.declarations();
        self.top_level_types();
        self.findings.extend(numbers);
        self.disposition_members();
        self.optional_string(capsule.get("epoch_id"), "epoch_id");
        for (section, names) in STRINGS_IN_SECTIONS {
            let Some(members) = capsule[section].as_object() else { continue };
            for name in names {
                self.optional_string(members.get(name), format_args!("{section}.{name}"));
            }
        }
        self.reference_members();
    }

    pub(super) fn required_string(&mut self, member: Option<&Value>, path: impl Display) {
        match member {
            None => self.error(1, Code::MissingRequiredField, format!("`{path}` is missing")),
            present => self.optional_string(present, path),
        }
    }

    pub(super) fn optional_string(&mut self, member: Option<&Value>, path: impl Display) {
        if is_other_than_string(member) {
            self.error(1, Code::FieldNotString, format!("`{path}` is not a string"));
        }
    }

    fn declarations(&mut self) {
        let Some(format) = self.capsule["format_version"].as_str() else { return };
        if format != FORMAT_VERSION {
            return self.error(1, Code::UnsupportedFormatVersion, "`format_version` is not \"4\"");
        }
        match self.capsule.get("canonicalization_id").map(Value::as_str) {
            Some(Some(CANONICALIZATION_ID)) => {}
            Some(Some(_)) => self.error(1, Code::CanonicalizationProfileMismatch, "`canonicalization_id` is not `jcs`"),
            Some(None) => self.error(1, Code::CanonicalizationIdNotString, "`canonicalization_id` is not a string"),
            None => self.error(1, Code::CanonicalizationIdMissing, "`canonicalization_id` is missing"),
        }
    }

    fn top_level_types(&mut self) {
        let capsule = self.capsule;
        for name in SECTIONS {
            if capsule.get(name).is_some_and(|section| section.as_object().is_none()) {
                self.error(1, Code::BlockNotObject, format!("`{name}` is not an object"));
            }
        }
        for (name, code) in [("domain", Code::DomainNotString), ("provenance", Code::ProvenanceNotString)] {
            if is_other_than_string(capsule.get(name)) {
                self.error(1, code, format!("`{name}` is not a string"));
            }
        }
        if capsule.get("constraints").is_some_and(|constraints| constraints.as_array().is_none()) {
            self.error(1, Code::ConstraintsNotArray, "`constraints` is not an array");
        }
    }

    fn disposition_members(&mut self) {
        let Some(disposition) = self.disposition.as_object() else { return };
        let approver = &disposition["approver"];
        self.required_string(Some(approver).filter(|value| !value.is_null()), "disposition.approver");
        if approver.as_str().is_some_and(|word| word.parse::<Approver>().is_err()) {
            self.error(1, Code::ApproverInvalid, "`disposition.approver` is not `human`, `policy` or `counterparty`");
        }
        if !disposition.contains("decision") {
            self.required_string(None, "disposition.decision");
        }
        match disposition["human_disposed"].as_bool() {
            None => self.error(1, Code::FieldNotBool, "`disposition.human_disposed` is not true or false"),
            Some(true) if approver.parsed() != Some(Approver::Human) => {
                let detail = "`disposition.human_disposed` is true, but the approver is not `human`";
                self.findings.push(Class1Finding::unnumbered(Severity::Warning, Code::DishonestHumanDisposed, detail));
            }
            Some(_) => {}
        }
    }
}
