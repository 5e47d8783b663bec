//! Reads OTLP's JSON encoding. Unknown members are ignored, as the specification demands. A document that has only
//! unknown members is refused, because its sender would take it for sealed.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog_wire::json::{self, Object, Value};

use super::protobuf::STATUS_CODE_ERROR;
use super::{Emitter, Export, Span, litellm};
use crate::input::InputFault;
use crate::{Error, Invalid, Result};

pub(super) const RESOURCE_SPANS: &str = "resourceSpans";

impl Export {
    /// Reads an `ExportTraceServiceRequest` in the JSON encoding, or what LiteLLM's `generic_api` callback posts.
    pub fn from_json(body: &[u8]) -> Result<Self> {
        let mut export = Self::default();
        export.add_json(json::parse_captured(body).map_err(|error| Error::invalid(InputFault::Json(error)))?)?;
        Ok(export)
    }

    pub(super) fn add_json(&mut self, mut document: Value) -> Result<()> {
        if litellm::is_request(&document) {
            self.requests.push(document);
            return Ok(());
        }
        if let Value::Array(requests) = document {
            for request in requests {
                match litellm::is_request(&request) {
                    true => self.requests.push(request),
                    false => self.left_out.reject(Invalid::NotTelemetry.into()),
                }
            }
            return Ok(());
        }
        if !document.as_object().is_some_and(|members| members.is_empty() || members.contains(RESOURCE_SPANS)) {
            return Err(Invalid::NotTelemetry.into());
        }
        for mut of_resource in items(&mut document, RESOURCE_SPANS)? {
            let resource = Arc::new(object(&mut take(&mut of_resource, "resource"), "attributes")?);
            for mut of_scope in items(&mut of_resource, "scopeSpans")? {
                let scope = of_scope["scope"]["name"].parsed().unwrap_or_default();
                let emitter = Arc::new(Emitter { resource: Arc::clone(&resource), scope });
                items(&mut of_scope, "spans")?.into_iter().for_each(|given| self.push_read(span(given, &emitter)));
            }
        }
        Ok(())
    }
}

fn span(mut given: Value, emitter: &Arc<Emitter>) -> Result<Span> {
    let code = &given["status"]["code"];
    let mut span = Span {
        trace_id: id(&given["traceId"]),
        span_id: id(&given["spanId"]),
        name: given["name"].parsed().unwrap_or_default(),
        start: integer(&given["startTimeUnixNano"]).unwrap_or(0),
        failed: code.as_i64() == Some(STATUS_CODE_ERROR.into()) || *code == "STATUS_CODE_ERROR",
        attributes: object(&mut given, "attributes")?,
        emitter: Arc::clone(emitter),
    };
    for mut event in items(&mut given, "events")? {
        let attributes = object(&mut event, "attributes")?;
        span.add_event(event["name"].as_str().unwrap_or_default(), attributes);
    }
    Ok(span)
}

/// OTLP writes an id in hex. Protobuf's own JSON printer, which some exporters use, writes base64 with padding.
fn id(given: &Value) -> Vec<u8> {
    let text = given.as_str().unwrap_or_default();
    if text.ends_with('=') { BASE64_STANDARD.decode(text).ok() } else { const_hex::decode(text).ok() }
        .unwrap_or_default()
}

/// An integer of 64 bits may be written as a number or as a string.
fn integer<T: std::str::FromStr>(given: &Value) -> Option<T> {
    given.parsed().or_else(|| given.to_string().parse().ok())
}

pub(super) fn take(parent: &mut Value, name: &str) -> Value {
    parent.as_object_mut().and_then(|members| members.get_mut(name)).map(std::mem::take).unwrap_or_default()
}

fn items(parent: &mut Value, name: &str) -> Result<Vec<Value>> {
    match take(parent, name) {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(Invalid::WrongType { path: name.into(), expected: "an array".into() }.into()),
    }
}

fn object(parent: &mut Value, name: &str) -> Result<Object> {
    let mut members = Vec::new();
    for mut pair in items(parent, name)? {
        if let Value::String(key) = take(&mut pair, "key") {
            members.push((key, value(take(&mut pair, "value"))?));
        }
    }
    Ok(members.into_iter().collect())
}

fn value(any: Value) -> Result<Value> {
    for (kind, mut inner) in any.into_object().unwrap_or_default() {
        return match &*kind {
            _ if inner.is_null() => continue,
            "stringValue" | "boolValue" | "doubleValue" | "bytesValue" => Ok(inner),
            "intValue" => Ok(integer::<i64>(&inner).map_or(inner, Value::from)),
            "arrayValue" => items(&mut inner, "values")?.into_iter().map(value).collect(),
            "kvlistValue" => object(&mut inner, "values").map(Value::from),
            _ => continue,
        };
    }
    Ok(Value::Null)
}
