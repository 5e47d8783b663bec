//! Sealing: computes a capsule's id, signature and JSON line, and serializes its members only once.

use std::ops::Deref;

use hindlog_wire::json::{NotCanonical, Object, Value, write_string};
use hindlog_wire::{Digest, SigningKey};

use super::BuildError;
use crate::id::OUTSIDE_ID;
use crate::{Capsule, class1, sign_inline};

/// The bytes that the id, key and signature add to the preimage, plus room for a line end.
const SEAL_BYTES: usize = 540;

/// A newly built [`Capsule`], together with its canonical text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    capsule: Capsule,
    line: String,
}

impl Sealed {
    /// Returns the canonical text of the whole record, with no line end.
    pub fn line(&self) -> &str {
        &self.line
    }

    /// Splits this value into the capsule and its canonical text.
    pub fn into_parts(self) -> (Capsule, String) {
        (self.capsule, self.line)
    }
}

impl Deref for Sealed {
    type Target = Capsule;

    fn deref(&self) -> &Capsule {
        &self.capsule
    }
}

pub(super) fn seal(mut members: Object, key: Option<&SigningKey>) -> Result<Sealed, BuildError> {
    let (preimage, gaps) = write_preimage(&members)?;
    let id = Digest::of(&preimage);
    members.insert("capsule_id", id);
    if let Some(key) = key {
        sign_inline(&mut members, &id, key);
    }
    let value = Value::Object(members);
    if let Some(error) = class1::verify_built(&value, id).first_error() {
        return Err(BuildError::Check(error.clone()));
    }

    let mut line = String::with_capacity(preimage.len() + SEAL_BYTES);
    let mut copied = 0;
    for (name, gap) in OUTSIDE_ID.into_iter().zip(gaps) {
        let Some(hex) = value[name].as_str() else { continue };
        // `action_id` sorts before all three of these members, so each of them needs a leading comma.
        line.extend([&preimage[copied..gap], ",\"", name, "\":\"", hex, "\""]);
        copied = gap;
    }
    line.push_str(&preimage[copied..]);
    Ok(Sealed { capsule: Capsule { id, value, signer: key.map(SigningKey::public) }, line })
}

/// Returns the preimage of the id, and the offsets at which the members of [`OUTSIDE_ID`] must be inserted to get the
/// whole record.
fn write_preimage(members: &Object) -> Result<(String, [usize; 3]), NotCanonical> {
    let mut text = String::with_capacity(2048);
    let mut gaps = [0; 3];
    for (name, value) in members.iter() {
        text.push(if text.is_empty() { '{' } else { ',' });
        write_string(&mut text, name);
        text.push(':');
        value
            .write_canonical(&mut text)
            .map_err(|error| NotCanonical { path: format!(".{}{}", name.escape_debug(), error.path), ..error })?;
        // The names in `OUTSIDE_ID` are ASCII, so comparing bytes with them gives the canonical UTF-16 order.
        for (gap, _) in gaps.iter_mut().zip(OUTSIDE_ID).filter(|(_, outside)| name < *outside) {
            *gap = text.len();
        }
    }
    text.push('}');
    Ok((text, gaps))
}
