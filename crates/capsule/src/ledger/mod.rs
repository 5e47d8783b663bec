//! The ledgers that capsule-emit writes: JSON Lines in which not every line is a capsule, and their manifest.
//!
//! Each line is one leaf of a log. A line that is no capsule is held to its exact members, because it is left out of
//! Class 1 and of every count, and a bad capsule could otherwise hide behind a `kind`.

mod manifest;

use hindlog_wire::json::{NotCanonical, Object, Text, Value};
use hindlog_wire::{Digest, hex, tokens};

pub use self::manifest::{Manifest, ManifestError, Segment};
use crate::class1::{Class1Finding, Class1Report};
use crate::id::OUTSIDE_ID;
use crate::store::{self, Summary};
use crate::{Authorship, Capsule, InvalidSignature, Rejected};

tokens! {
    /// What a line says that it is.
    LineKind {
        Capsule = "capsule",
        Stamp = "checkpoint_stamp",
        WitnessBackfill = "checkpoint_witness_backfill",
        Disclosure = "disclosure_record",
        Padding = "padding",
    }
}

/// A line, checked as far as this crate can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// A capsule, which may or may not pass.
    Capsule(CapsuleCheck),
    /// A checkpoint of the lines before it. The log layer must check it, and that `id` is its entry digest.
    Stamp {
        /// The carried id.
        id: Digest,
        /// The checkpoint, as JSON.
        checkpoint: &'a Value,
        /// The same checkpoint as a COSE_Sign1.
        cose: Option<Vec<u8>>,
    },
    /// A receipt that came after its stamp. The log layer must check it, and `id`.
    WitnessBackfill {
        /// The carried id.
        id: Digest,
        /// The id of the stamp.
        checkpoint_entry_digest: Digest,
        /// The witness's record.
        witness: &'a Value,
    },
    /// A note that payloads were disclosed. Its id is the digest of its content, and any signature holds.
    Disclosure {
        /// Its id.
        id: Digest,
        /// Authored or unclaimed.
        authorship: Authorship,
    },
    /// Padding, of which nothing has been checked. The evidence layer has its rules.
    Padding,
}

/// All that one capsule shows by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapsuleCheck {
    /// Class 1, with the parent taken as present.
    pub report: Class1Report,
    /// The inline signature.
    pub authorship: Authorship,
    /// For [`store::StoreCheck`], which looks for the parent.
    pub summary: Summary,
}

/// Why a line is not what it says that it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// Its `kind` is none that is known.
    #[error("the line's `kind` is not one that a ledger holds")]
    UnknownKind,
    /// It has a member that its kind does not.
    #[error("a {0} line cannot have the member {1:?}")]
    ExtraMember(LineKind, Text),
    /// A member is missing or of the wrong form.
    #[error("a {0} line needs `{1}` as {2}")]
    Member(LineKind, &'static str, &'static str),
    /// Its id is not the digest of its content.
    #[error("the line's `capsule_id` is not the digest of its content")]
    IdMismatch,
    /// Its content has no digest.
    #[error(transparent)]
    Number(#[from] NotCanonical),
    /// It claims a signature that does not hold.
    #[error(transparent)]
    Signature(#[from] InvalidSignature),
}

impl LineKind {
    /// Classifies a line. Whatever has neither a `kind` nor the `record_type` of padding is taken for a capsule.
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

    /// The findings of Class 1, then any on the signature.
    pub fn findings(&self) -> impl Iterator<Item = Class1Finding> {
        self.report.findings.iter().cloned().chain(self.authorship.finding())
    }

    /// The capsule's id, or the reason why it would not be a [`Capsule`].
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
        let cose = self.line.get("checkpoint_cose");
        let cose = cose.map(|_| self.read("checkpoint_cose", "hex", |text| hex::decode(text.as_str()?).ok()));
        Ok(Line::Stamp { id, checkpoint: self.object("checkpoint")?, cose: cose.transpose()? })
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
        TEXTS.into_iter().try_for_each(|name| self.read(name, "a string", Value::as_str).map(drop))?;
        LISTS.into_iter().try_for_each(|name| self.read(name, "an array", Value::as_array).map(drop))?;
        OBJECTS.into_iter().try_for_each(|name| self.object(name).map(drop))?;
        let content = without_empty_members(self.line).into_object().ok_or(LineError::IdMismatch)?;
        if Digest::of(content.canonical_without(&OUTSIDE_ID)?) != id {
            return Err(LineError::IdMismatch);
        }
        match Authorship::with_id(self.line, Some(id)) {
            Authorship::Invalid(why) => Err(why.into()),
            authorship => Ok(Line::Disclosure { id, authorship }),
        }
    }

    /// The carried id, if the line has no members but `own` and those of every kind.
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

/// The withdrawn `jcs-n` form: from the bottom up, members that are `null`, `[]` or `{}` go. Array items stay.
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
