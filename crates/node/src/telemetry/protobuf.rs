//! Reads OTLP's binary encoding. The messages have only the fields that are read, under the numbers of `trace.proto`
//! and `common.proto`.
//!
//! Text is declared as bytes, so that a prompt that was cut in the middle of a character does not fail its batch.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog_wire::json::{Object, Value};
use prost::bytes::Bytes;
use prost::{Message, Oneof};

use super::{Emitter, Export, Span};
use crate::{Error, Result};

pub(super) const STATUS_CODE_ERROR: i32 = 2;

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    resource_spans: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, optional, tag = "1")]
    resource: Option<KeyValueList>,
    #[prost(message, repeated, tag = "2")]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, optional, tag = "1")]
    scope: Option<Scope>,
    /// Each span is decoded by itself, so that it fails alone and only the calls stay in memory.
    #[prost(bytes = "bytes", repeated, tag = "2")]
    spans: Vec<Bytes>,
}

#[derive(Message)]
struct Scope {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
}

#[derive(Message)]
struct EncodedSpan {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    span_id: Vec<u8>,
    #[prost(bytes = "bytes", tag = "5")]
    name: Bytes,
    #[prost(fixed64, tag = "7")]
    start_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
    #[prost(message, optional, tag = "15")]
    status: Option<Status>,
}

#[derive(Message)]
struct Event {
    #[prost(bytes = "bytes", tag = "2")]
    name: Bytes,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct Status {
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Message)]
struct KeyValue {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

/// A `Resource` has the same first field.
#[derive(Message)]
struct KeyValueList {
    #[prost(message, repeated, tag = "1")]
    values: Vec<KeyValue>,
}

#[derive(Message)]
struct ArrayValue {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7")]
    kind: Option<Kind>,
}

#[derive(Oneof)]
enum Kind {
    #[prost(bytes = "bytes", tag = "1")]
    String(Bytes),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(message, tag = "5")]
    Array(ArrayValue),
    #[prost(message, tag = "6")]
    List(KeyValueList),
    #[prost(bytes = "bytes", tag = "7")]
    Bytes(Bytes),
}

impl Export {
    /// Reads an `ExportTraceServiceRequest` in the binary encoding.
    pub fn from_protobuf(body: Vec<u8>) -> Result<Self> {
        let mut export = Self::default();
        for of_resource in Request::decode(Bytes::from(body)).map_err(Error::invalid)?.resource_spans {
            let resource = Arc::new(object(of_resource.resource.unwrap_or_default().values));
            for of_scope in of_resource.scope_spans {
                let scope = String::from_utf8_lossy(&of_scope.scope.unwrap_or_default().name).into();
                let emitter = Arc::new(Emitter { resource: Arc::clone(&resource), scope });
                of_scope.spans.into_iter().for_each(|encoded| export.push_read(span(encoded, &emitter)));
            }
        }
        Ok(export)
    }
}

fn span(encoded: Bytes, emitter: &Arc<Emitter>) -> Result<Span> {
    let decoded = EncodedSpan::decode(encoded).map_err(Error::invalid)?;
    let mut span = Span {
        trace_id: decoded.trace_id,
        span_id: decoded.span_id,
        name: String::from_utf8_lossy(&decoded.name).into(),
        start: decoded.start_time_unix_nano,
        failed: decoded.status.is_some_and(|status| status.code == STATUS_CODE_ERROR),
        attributes: object(decoded.attributes),
        emitter: Arc::clone(emitter),
    };
    for event in decoded.events {
        span.add_event(&String::from_utf8_lossy(&event.name), object(event.attributes));
    }
    Ok(span)
}

fn object(pairs: Vec<KeyValue>) -> Object {
    let member = |pair: KeyValue| (String::from_utf8_lossy(&pair.key).into_owned(), pair.value.map(value));
    pairs.into_iter().map(member).collect()
}

fn value(any: AnyValue) -> Value {
    match any.kind {
        None => Value::Null,
        Some(Kind::String(text)) => (*String::from_utf8_lossy(&text)).into(),
        Some(Kind::Bool(value)) => value.into(),
        Some(Kind::Int(number)) => number.into(),
        Some(Kind::Double(number)) => Value::captured_float(number),
        Some(Kind::Array(array)) => array.values.into_iter().map(value).collect(),
        Some(Kind::List(list)) => object(list.values).into(),
        Some(Kind::Bytes(bytes)) => BASE64_STANDARD.encode(bytes).into(),
    }
}
