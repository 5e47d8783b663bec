//! OTLP/HTTP for traces. A reply has the encoding of its request, as the specification demands.

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use hindlog::telemetry::Export;
use prost::Message;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Shared;
use super::body::Posted;
use super::failure::{Failure, Reply};
use crate::guard::{JSON, media_type};

pub(super) const PATH: &str = "/v1/traces";
pub(super) const PROTOBUF: &str = "application/x-protobuf";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Protobuf,
    Json,
    /// Neither. A reply is then written as JSON.
    Other,
}

/// OTLP's `ExportTraceServiceResponse`.
#[derive(Message, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExportResponse {
    /// Present if some spans were rejected. The others are durable.
    #[prost(message, optional, tag = "1")]
    #[serde(skip_serializing_if = "Option::is_none")]
    partial_success: Option<PartialSuccess>,
}

#[derive(Message, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    #[serde(serialize_with = "as_digits")]
    #[schemars(with = "String")]
    rejected_spans: u64,
    #[prost(string, tag = "2")]
    error_message: String,
}

/// `google.rpc.Status`, which is the body of every failure of OTLP.
#[derive(Message, Serialize, JsonSchema)]
pub(super) struct RpcStatus {
    #[prost(string, tag = "2")]
    message: String,
}

/// Protobuf's JSON writes an integer of 64 bits as a string.
fn as_digits<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Self {
        match &*media_type(headers) {
            PROTOBUF | "application/protobuf" => Self::Protobuf,
            JSON => Self::Json,
            _ => Self::Other,
        }
    }

    fn write(self, message: &(impl Message + Serialize), mut response: Response) -> Response {
        let (media_type, bytes) = match self {
            Self::Protobuf => (PROTOBUF, message.encode_to_vec()),
            Self::Json | Self::Other => (JSON, serde_json::json!(message).to_string().into()),
        };
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        response.map(|_| Body::from(bytes))
    }
}

pub(super) async fn traces(State(api): Shared, headers: HeaderMap, mut posted: Posted) -> Reply {
    let encoding = Encoding::of(&headers);
    if encoding == Encoding::Other {
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {PROTOBUF} or {JSON}")));
    }
    let seal = move |node: &hindlog::Node| {
        let bytes = posted.take_bytes()?;
        let export = if encoding == Encoding::Json { Export::from_json(&bytes) } else { Export::from_protobuf(bytes) };
        Ok(node.record_telemetry(export?)?)
    };
    let done = api.sealing.reply(seal).await?;
    api.metrics.count_items(PATH, done.counts.sealed + done.counts.repeated, done.counts.rejected);
    api.metrics.count_ignored_spans(done.counts.ignored);
    let rejected_spans = done.counts.rejected;
    let partial_success =
        done.first_error.map(|error| PartialSuccess { rejected_spans, error_message: error.to_string() });
    Ok(encoding.write(&ExportResponse { partial_success }, Response::default()))
}

/// Puts OTLP's own body into the reply to a request that failed.
pub(super) fn as_status(response: Response, failure: &Failure, encoding: Encoding) -> Response {
    encoding.write(&RpcStatus { message: failure.error.clone() }, response)
}
