"""Writes an SDK's spans in OTLP's JSON encoding, which the store and the server both read."""

from collections.abc import Mapping, Sequence
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from ._json import Json, encode

SCALARS = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue", bytes: "bytesValue"}


def resource_spans(span: ReadableSpan, context: SpanContext, attributes: Mapping[str, Any]) -> bytes:
    """Returns one item of a request's `resourceSpans`. It has only the fields that hindlog reads."""
    encoded = {
        "traceId": f"{context.trace_id:032x}",
        "spanId": f"{context.span_id:016x}",
        "name": span.name,
        "startTimeUnixNano": str(span.start_time or 0),
        "status": {"code": span.status.status_code.value},
        "attributes": _pairs(attributes),
        "events": [{"name": event.name, "attributes": _pairs(event.attributes or {})} for event in span.events],
    }
    scope = {"name": span.instrumentation_scope.name if span.instrumentation_scope else ""}
    resource = {"attributes": _pairs(span.resource.attributes)}
    return encode({"resource": resource, "scopeSpans": [{"scope": scope, "spans": [encoded]}]})


def request(items: list[bytes]) -> bytes:
    return b'{"resourceSpans":[' + b",".join(items) + b"]}"


def _pairs(attributes: Mapping[str, Any]) -> list[Json]:
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value: Any) -> Json:
    if kind := SCALARS.get(type(value)):
        return {kind: value}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"stringValue": value}
