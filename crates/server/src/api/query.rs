//! Reads a query string, a path and a small JSON body into an operation's typed request.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use hindlog::input::{Typed, is_empty};
use hindlog::wire::json::{Object, Value};
use hindlog::{Label, Labels};

use super::body::Posted;
use super::failure::{Failure, Reply};

/// A query's names and values, in order.
pub(super) struct Parameters(pub Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Parameters {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        Query::try_from_uri(&parts.uri).map(|Query(pairs)| Self(pairs)).map_err(|e| Failure::bad_request(e.body_text()))
    }
}

impl Parameters {
    /// Leaves out the blank values that a browser sends for the fields that nobody filled in.
    pub fn without_blanks(mut self) -> Self {
        self.0.retain(|(_, value)| !value.trim().is_empty());
        self
    }

    pub fn first(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| &**value)
    }

    pub fn required(&self, name: &str) -> Reply<&str> {
        self.first(name).ok_or_else(|| Failure::bad_request(format!("the parameter {name:?} is missing")))
    }

    /// Removes a parameter that may be repeated, and returns its values.
    pub fn take_all(&mut self, name: &str) -> Vec<String> {
        self.0.extract_if(.., |(given, _)| given == name).map(|(_, value)| value).collect()
    }

    /// Returns the parameters as members, with each `label` under `labels`. A blank or repeated one is refused, so that
    /// a script's mistake never widens a selection.
    pub fn into_members(mut self) -> Reply<Object> {
        let labels: Vec<Label> = self.take_all("label").iter().map(|label| label.parse()).collect::<Result<_, _>>()?;
        let labels = Labels::new(labels)?;
        let mut members = Object::new();
        members.insert_some("labels", (!labels.is_empty()).then(|| labels.iter().collect::<Object>()));
        for (name, value) in self.0 {
            let value = Value::from(value);
            if is_empty(&value) || members.contains(&name) {
                return Err(Failure::bad_request(format!("the parameter {name:?} needs exactly one value")));
            }
            members.insert(name, value);
        }
        Ok(members)
    }
}

/// The name or id at the end of a path. It may hold slashes, as an ARN does.
pub(super) struct Named(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(name)| Self(name)).map_err(|error| Failure::bad_request(error.body_text()))
    }
}

/// Returns the request, unless it had a member that the operation does not know. A misspelt `for` must not make a block
/// last for ever.
pub(super) fn known<T>(request: hindlog::Result<Typed<T>>) -> Reply<T> {
    let Typed { value, unknown } = request?;
    match unknown.first() {
        Some(name) => Err(Failure::bad_request(format!("there is no parameter {name:?}; /openapi.json lists them"))),
        None => Ok(value),
    }
}

/// Returns the members of a body that is one JSON object. An empty body has none.
pub(super) fn members_of(mut posted: Posted) -> Reply<Object> {
    let bytes = posted.take_bytes()?;
    if bytes.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    let body = hindlog::wire::json::parse_captured(&bytes).map_err(|error| Failure::bad_request(error.to_string()))?;
    body.into_object().ok_or_else(|| Failure::bad_request("the body must be a JSON object"))
}
