//! From finished members to an id, a signature and a line, writing the canonical text once.

use std::ops::Deref;

use hindlog_wire::json::{NotCanonical, Object, Value, write_string};
use hindlog_wire::{Digest, SigningKey};

use super::BuildError;
use crate::id::OUTSIDE_ID;
use crate::{Capsule, class1, sign_inline};

/// What the id, the key and the signature add to a line, with a line end to spare.
const SEAL_BYTES: usize = 540;

/// A [`Capsule`] that was just made, with its canonical text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    capsule: Capsule,
    line: String,
}

impl Sealed {
    /// The canonical text of the whole record, with no line end.
    pub fn line(&self) -> &str {
        &self.line
    }

    /// The capsule and its line.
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
        // `action_id` sorts before all three, so each follows some member.
        line.extend([&preimage[copied..gap], ",\"", name, "\":\"", hex, "\""]);
        copied = gap;
    }
    line.push_str(&preimage[copied..]);
    Ok(Sealed { capsule: Capsule { id, value, signer: key.map(SigningKey::public) }, line })
}

/// The preimage, and the places in it where the members of [`OUTSIDE_ID`] belong.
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
        // Against an ASCII name, byte order is the canonical order.
        for (gap, _) in gaps.iter_mut().zip(OUTSIDE_ID).filter(|(_, outside)| name < *outside) {
            *gap = text.len();
        }
    }
    text.push('}');
    Ok((text, gaps))
}
