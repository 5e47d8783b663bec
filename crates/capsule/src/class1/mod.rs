//! The Class 1 checks (§6): everything that can be verified from a capsule's bytes, with no clock, model or network.
//!
//! Every check runs, even after an earlier one fails. A member whose value is `null` counts as present. These checks do
//! not verify the inline signature; [`Authorship`](crate::Authorship) does.

mod finding;
mod meaning;
mod numbers;
mod references;
mod retention;
mod structure;

use hindlog_wire::Digest;
use hindlog_wire::json::{MAX_DEPTH, Object, Value};
use serde::ser::{Serialize, SerializeStruct, Serializer};

pub use self::finding::{Class1Finding, Code, Severity};
pub(crate) use self::meaning::parent_missing;
pub use self::retention::DeclaredRetention;
use crate::{Derived, capsule_id};

/// The result of the checks on one capsule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class1Report {
    /// The findings, in the order of the checks.
    pub findings: Vec<Class1Finding>,
    /// The assurance that the content supports. `None` if the input is not an object, or is nested too deeply.
    pub derived: Option<Derived>,
    /// The id computed from the content. `None` if the content cannot be hashed, or if `capsule_id` is missing or
    /// malformed.
    pub recomputed_id: Option<Digest>,
    /// What the capsule's references declare about retention. None of it is verified (§5.5.6).
    pub declared_retention: Vec<DeclaredRetention>,
}

impl Class1Report {
    /// Whether no finding is an error.
    pub fn ok(&self) -> bool {
        self.first_error().is_none()
    }

    /// The first finding that fails the capsule.
    pub fn first_error(&self) -> Option<&Class1Finding> {
        self.findings.iter().find(|finding| finding.is_error())
    }

    fn only(finding: Class1Finding) -> Self {
        Self { findings: vec![finding], derived: None, recomputed_id: None, declared_retention: Vec::new() }
    }
}

/// Serializes as `{ok, capsule_id_recomputed, derived, findings}`, the form that the draft's test vectors use.
/// `declared_retention` follows if there is any.
impl Serialize for Class1Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report =
            serializer.serialize_struct("Class1Report", 4 + usize::from(!self.declared_retention.is_empty()))?;
        report.serialize_field("ok", &self.ok())?;
        report.serialize_field("capsule_id_recomputed", &self.recomputed_id)?;
        match &self.derived {
            Some(derived) => report.serialize_field("derived", derived)?,
            None => report.serialize_field("derived", &Object::new())?,
        }
        report.serialize_field("findings", &self.findings)?;
        if !self.declared_retention.is_empty() {
            report.serialize_field("declared_retention", &self.declared_retention)?;
        }
        report.end()
    }
}

/// Runs the checks on one capsule. If it has a `chain`, a finding notes that the parent's existence was not checked.
///
/// ```
/// use hindlog_capsule::class1::{self, Code};
///
/// let report = class1::verify(&hindlog_capsule::wire::json::parse(b"{}")?);
/// assert!(!report.ok());
/// assert_eq!(report.findings[0].code, Code::MissingRequiredField);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(capsule: &Value) -> Class1Report {
    run(capsule, None, None)
}

/// Runs the checks, including that the chain parent exists. `holds` returns whether the store has a record with the
/// given `capsule_id`.
pub fn verify_in_store(capsule: &Value, holds: impl Fn(&str) -> bool) -> Class1Report {
    run(capsule, Some(&holds), None)
}

/// Runs the checks on a newly built capsule whose id is known, without hashing it again. The parent is assumed to
/// exist.
pub(crate) fn verify_built(capsule: &Value, id: Digest) -> Class1Report {
    run(capsule, Some(&|_| true), Some(id))
}

type Store<'a> = Option<&'a dyn Fn(&str) -> bool>;

fn run(value: &Value, store: Store<'_>, known_id: Option<Digest>) -> Class1Report {
    let Some(capsule) = value.as_object() else {
        return Class1Report::only(Class1Finding::error(1, Code::NotAnObject, "a capsule is a JSON object"));
    };
    let Ok(numbers) = numbers::without_canonical_form(value) else {
        let detail = format!("nested more than {MAX_DEPTH} levels deep");
        return Class1Report::only(Class1Finding::unnumbered(Severity::Error, Code::VerifierInternalError, detail));
    };
    let mut checks = Checks::of(capsule);
    let carried_id = capsule["capsule_id"].as_digest();
    checks.structure(carried_id.is_some(), numbers);
    let recomputed_id = carried_id.and_then(|_| known_id.or_else(|| capsule_id(value).ok()));
    if let Some(id) = recomputed_id.filter(|id| Some(*id) != carried_id) {
        checks.error(2, Code::CapsuleIdMismatch, format!("`capsule_id` is not the digest of the content, {id}"));
    }
    checks.effect_binding();
    checks.chain(store);
    checks.assurance_claims();
    checks.registry_values();
    checks.provenance_mode();
    Class1Report {
        findings: checks.findings,
        derived: Some(checks.derived),
        recomputed_id,
        declared_retention: DeclaredRetention::all_in(value),
    }
}

/// The state of one run: the sections that several checks read, and the findings so far.
struct Checks<'a> {
    capsule: &'a Object,
    assurance: &'a Value,
    chain: &'a Value,
    disposition: &'a Value,
    effect: &'a Value,
    /// The items of `references`. Empty unless `format_version` is 4, because other formats do not define that member.
    references: &'a [Value],
    derived: Derived,
    findings: Vec<Class1Finding>,
}

impl<'a> Checks<'a> {
    fn of(capsule: &'a Object) -> Self {
        let references = capsule["references"].as_array().filter(|_| structure::is_current_format(capsule));
        Self {
            capsule,
            assurance: &capsule["assurance"],
            chain: &capsule["chain"],
            disposition: &capsule["disposition"],
            effect: &capsule["effect"],
            references: references.unwrap_or_default(),
            derived: Derived::of(capsule),
            findings: Vec::new(),
        }
    }

    #[cold]
    fn error(&mut self, check: u8, code: Code, detail: impl Into<std::borrow::Cow<'static, str>>) {
        self.findings.push(Class1Finding::error(check, code, detail));
    }

    fn info(&mut self, check: u8, code: Code, detail: impl Into<std::borrow::Cow<'static, str>>) {
        self.findings.push(Class1Finding::info(check, code, detail));
    }
}
