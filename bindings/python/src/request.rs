//! Reads the JSON of a request into the operation's type.

use hindlog::Error;
use hindlog::input::{self, InputFault, Typed};
use hindlog::wire::json::{self, Object, Value};
use serde::de::DeserializeOwned;

use crate::failure::{Failure, Result};

pub fn members(body: &[u8]) -> Result<Value> {
    Ok(json::parse_captured(body).map_err(|error| Error::invalid(InputFault::Json(error)))?)
}

pub fn request<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    known(input::typed(&members(body)?)?)
}

/// A misspelt keyword must not widen a selection.
pub fn known<T>(request: Typed<T>) -> Result<T> {
    match request.unknown.first() {
        Some(name) => Err(Failure::InvalidInput(format!("there is no parameter {name:?}"))),
        None => Ok(request.value),
    }
}

/// A blank value would be read as an absent one, and so widen a selection too.
pub fn filled(selection: Value) -> Result<Value> {
    let labels = selection["labels"].as_object().into_iter().flat_map(Object::iter);
    let members = selection.as_object().into_iter().flat_map(Object::iter);
    if let Some((name, _)) = members.chain(labels).find(|(_, value)| input::is_empty(value)) {
        return Err(Failure::InvalidInput(format!("{name:?} needs a value")));
    }
    Ok(selection)
}
