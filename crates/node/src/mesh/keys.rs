//! Referees' keys as users give them.

use std::path::Path;

use hindlog_verify::mesh::RefereeKeys;
use hindlog_wire::json::{self, Value};

use crate::input::{self, InputFault};
use crate::{Error, Invalid, Result};

/// Reads referees' keys. Each of `given` is `NODE=KEY`, or a JSON object from node id to key as the plugin's setting
/// `CAPSULES_PEER_KEYS` holds it, or the path of a file with such an object.
pub fn referee_keys(given: &[String]) -> Result<RefereeKeys> {
    let mut keys = RefereeKeys::new();
    // An unset `$CAPSULES_PEER_KEYS` gives a blank text, and the report then says that no key was given.
    for text in given.iter().filter(|text| !text.trim().is_empty()) {
        if text.trim_start().starts_with('{') {
            let object = json::parse(text.as_bytes()).map_err(|cause| Error::invalid(InputFault::Json(cause)))?;
            add_all(&mut keys, &object)?;
        } else if let Some((node, key)) = text.split_once('=').filter(|_| !Path::new(text).exists()) {
            add(&mut keys, node, key)?;
        } else if Path::new(text).exists() {
            input::document(Path::new(text), |object| add_all(&mut keys, &object))?;
        } else {
            return Err(Invalid::NotRefereeKeys(text.clone()).into());
        }
    }
    Ok(keys)
}

fn add_all(keys: &mut RefereeKeys, object: &Value) -> Result<()> {
    for (node, key) in object.as_object().ok_or(Invalid::NotAnObject)?.iter() {
        let wrong_type = || Invalid::WrongType { path: node.into(), expected: "a key in hex".into() };
        add(keys, node, key.as_str().ok_or_else(wrong_type)?)?;
    }
    Ok(())
}

fn add(keys: &mut RefereeKeys, node: &str, key: &str) -> Result<()> {
    let node = hindlog_history::clean_name(node).map_err(Error::invalid)?;
    keys.entry(node.into()).or_default().insert(input::public_key(key)?);
    Ok(())
}
