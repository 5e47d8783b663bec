//! The ledgers that capsule-emit writes: JSON Lines in which not every line is a capsule, and their manifest.
//!
//! Each line is one leaf of a log. A line that is not a capsule skips Class 1 and is never counted, so it must have
//! exactly the members of its kind. Otherwise a bad capsule could avoid verification by adding a `kind`.

mod manifest;

use hindlog_wire::json::{NotCanonical, Object, Text, Value};
use hindlog_wire::{Digest, hex, tokens};

pub use self::manifest::{Manifest, ManifestError, Segment};
use crate::class1::{Class1Finding, Class1Report};
use crate::id::OUTSIDE_ID;
use crate::store::{self, Summary};
use crate::{Authorship, Capsule, InvalidSignature, Rejected};

tokens! {
    /// The kind that a ledger line declares.
    LineKind {
        Capsule = "capsule",
        Stamp = "checkpoint_stamp",
        WitnessBackfill = "checkpoint_witness_backfill",
        Disclosure = "disclosure_record",
        Padding = "padding",
    }
}

/// A ledger line after the checks that this crate can run. Some variants leave checks to the log or evidence layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// A capsule, which may or may not pass.
    Capsule(CapsuleCheck),
    /// A checkpoint of the lines before it. The log layer must check it, and that `id` is its entry digest.
    Stamp {
        /// The line's `capsule_id` member, which has not been verified.
        id: Digest,
        /// The checkpoint, as JSON.
        checkpoint: &'a Value,
        /// The same checkpoint as a COSE_Sign1.
        cose: Option<Vec<u8>>,
    },
    /// A witness receipt that arrived after its checkpoint was written. The log layer must verify the receipt and `id`.
    WitnessBackfill {
        /// The line's `capsule_id` member, which has not been verified.
        id: Digest,
        /// The id of the checkpoint line that the receipt belongs to.
        checkpoint_entry_digest: Digest,
        /// The witness's record.
        witness: &'a Value,
    },
    /// A record that payloads were disclosed. Its id and any signature have been verified.
    Disclosure {
        /// The digest of the line's content.
        id: Digest,
        /// Who signed the line, if anyone did. This is never [`Authorship::Invalid`].
        authorship: Authorship,
    },
    /// A padding record. Nothing has been checked, because the evidence layer defines the rules for padding.
    Padding,
}

/// The results of all checks that need only one capsule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapsuleCheck {
    /// The Class 1 report, which assumes that the chain parent exists.
    pub report: Class1Report,
    /// The result of verifying the inline signature.
    pub authorship: Authorship,
    /// The input for [`store::StoreCheck`], which checks that the parent exists.
    pub summary: Summary,
}

/// Why a line is not a valid line of its declared kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// The line's `kind` is unknown.
    #[error("the line's `kind` is not one that a ledger holds")]
    UnknownKind,
    /// The line has a member that its kind does not allow.
    #[error("a {0} line cannot have the member {1:?}")]
    ExtraMember(LineKind, Text),
    /// A member is missing or of the wrong form.
    #[error("a {0} line needs `{1}` as {2}")]
    Member(LineKind, &'static str, &'static str),
    /// The line's id is not the digest of its content.
    #[error("the line's `capsule_id` is not the digest of its content")]
    IdMismatch,
    /// The line holds a number that has no canonical form, so it cannot be hashed.
    #[error(transparent)]
    Number(#[from] NotCanonical),
    /// The line has an inline signature that does not verify.
    #[error(transparent)]
    Signature(#[from] InvalidSignature),
}

impl LineKind {
    /// Classifies a line. A line with neither a `kind` nor the `record_type` of padding is treated as a capsule.
    pub fn of(line: &Value) -> Result<Self, LineError> {
        match line.get("kind").map(Value::parsed) {
            None if line["record_type"] == Self::Padding.as_str() => Ok(Self::Padding),
            None => Ok(Self::Capsule),
            Some(Some(kind @ (Self::Stamp | Self::WitnessBackfill | Self::Disclosure))) => Ok(kind),
            Some(_) => Err(LineError::UnknownKind),
        }
    }
}

impl<'a> Line<'a> {
    /// Classifies and checks a line. It reads no other line, so lines can be checked in parallel.
    pub fn check(line: &'a Value) -> Result<Self, LineError> {
        let kind = LineKind::of(line)?;
        let members = Members { kind, line };
        match kind {
            LineKind::Capsule => Ok(Self::Capsule(CapsuleCheck::of(line))),
            LineKind::Padding => Ok(Self::Padding),
            LineKind::Stamp => members.stamp(),
            LineKind::WitnessBackfill => members.witness_backfill(),
            LineKind::Disclosure => members.disclosure(),
        }
    }
}

impl CapsuleCheck {
    /// Runs Class 1 and checks the inline signature, hashing the content once.
    pub fn of(capsule: &Value) -> Self {
        let (report, summary) = store::check_record(capsule);
        Self { authorship: Authorship::with_id(capsule, report.recomputed_id), report, summary }
    }

    /// Returns the Class 1 findings, followed by any finding on the signature.
    pub fn findings(&self) -> impl Iterator<Item = Class1Finding> {
        self.report.findings.iter().cloned().chain(self.authorship.finding())
    }

    /// Returns the capsule's id if it passed, and otherwise the error that [`Capsule::check_allowing_unsigned`] would give.
    pub fn passed(&self) -> Result<Digest, Rejected> {
        Capsule::id_if_sound(&self.report, self.authorship)
    }
}

struct Members<'a> {
    kind: LineKind,
    line: &'a Value,
}

impl<'a> Members<'a> {
    fn stamp(&self) -> Result<Line<'a>, LineError> {
        let id = self.id_if_only(&["checkpoint", "checkpoint_cose"])?;
        let checkpoint = self.object("checkpoint")?;
        let cose = match self.line.get("checkpoint_cose") {
            Some(_) => Some(self.read("checkpoint_cose", "hex", |text| hex::decode(text.as_str()?).ok())?),
            None => None,
        };
        Ok(Line::Stamp { id, checkpoint, cose })
    }

    fn witness_backfill(&self) -> Result<Line<'a>, LineError> {
        Ok(Line::WitnessBackfill {
            id: self.id_if_only(&["checkpoint_entry_digest", "witness"])?,
            checkpoint_entry_digest: self.read("checkpoint_entry_digest", "a digest", Value::as_digest)?,
            witness: self.object("witness")?,
        })
    }

    fn disclosure(&self) -> Result<Line<'a>, LineError> {
        const TEXTS: [&str; 3] = ["audience", "selector", "timestamp"];
        const LISTS: [&str; 2] = ["disclosed_capsule_ids", "suppressed_fields"];
        const OBJECTS: [&str; 2] = ["completeness", "disclosed_fields"];
        let id = self.id_if_only(&[&TEXTS[..], &LISTS, &OBJECTS, &OUTSIDE_ID].concat())?;
        for name in TEXTS {
            self.read(name, "a string", Value::as_str)?;
        }
        for name in LISTS {
            self.read(name, "an array", Value::as_array)?;
        }
        for name in OBJECTS {
            self.object(name)?;
        }
        let content = without_empty_members(self.line).into_object().ok_or(LineError::IdMismatch)?;
        if Digest::of(content.canonical_without(&OUTSIDE_ID)?) != id {
            return Err(LineError::IdMismatch);
        }
        match Authorship::with_id(self.line, Some(id)) {
            Authorship::Invalid(why) => Err(why.into()),
            authorship => Ok(Line::Disclosure { id, authorship }),
        }
    }

    /// Returns the line's `capsule_id`, after checking that `v` is 1 and that the line has no members other than `own`,
    /// `capsule_id`, `kind` and `v`.
    fn id_if_only(&self, own: &[&str]) -> Result<Digest, LineError> {
        let mut names = self.line.as_object().into_iter().flat_map(Object::names);
        if let Some(name) = names.find(|name| !own.contains(name) && !["capsule_id", "kind", "v"].contains(name)) {
            return Err(LineError::ExtraMember(self.kind, name.into()));
        }
        self.read("v", "the number 1", |v| v.as_u64().filter(|v| *v == 1))?;
        self.read("capsule_id", "a digest", Value::as_digest)
    }

    fn object(&self, name: &'static str) -> Result<&'a Value, LineError> {
        self.read(name, "an object", |value| value.as_object().and(Some(value)))
    }

    fn read<T>(
        &self,
        name: &'static str,
        form: &'static str,
        read: fn(&'a Value) -> Option<T>,
    ) -> Result<T, LineError> {
        read(&self.line[name]).ok_or(LineError::Member(self.kind, name, form))
    }
}

/// Applies the withdrawn `jcs-n` normalisation, under which disclosure lines are hashed. From the bottom up, it removes
/// members that are `null`, `[]` or `{}`. It keeps all array items.
fn without_empty_members(value: &Value) -> Value {
    let is_empty = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(<[_]>::is_empty)
            || value.as_object().is_some_and(Object::is_empty)
    };
    match value {
        Value::Array(items) => items.iter().map(without_empty_members).collect(),
        Value::Object(members) => {
            let members = members.iter().map(|(name, member)| (name, without_empty_members(member)));
            members.filter(|(_, member)| !is_empty(member)).collect::<Object>().into()
        }
        other => other.clone(),
    }
}
