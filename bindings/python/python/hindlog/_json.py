"""Writes Python's values as JSON. NaN and half a surrogate pair are left for the Rust reader, which has the rule."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from .errors import InvalidInput

Json = dict[str, Any]


def encode(value: object) -> bytes:
    try:
        try:
            return _ENCODER.encode(value).encode()
        except TypeError:
            return _ENCODER.encode(_with_text_keys(value)).encode()
    except (RecursionError, ValueError) as error:
        raise InvalidInput(f"a value cannot be written as JSON: {error}") from None


def plain(value: object) -> Any:
    """Returns a copy of `value` that is made of JSON's types alone."""
    return json.loads(encode(value))


def given(**members: object) -> Json:
    """Returns the members that are not None."""
    return {name: value for name, value in members.items() if value is not None}


def or_its_class(describe: Callable[[Any], object], value: object) -> object:
    """Describes a value, or names its class if its own methods fail, as a closed database row's do."""
    try:
        return describe(value)
    except RecursionError:
        raise
    except Exception:  # noqa: BLE001 - A payload's fault must not cost the record, or reach the program.
        return f"<{type(value).__qualname__}>"


def _convert(value: object) -> object:
    return or_its_class(_closer_to_json, value)


def _closer_to_json(value: Any) -> object:
    if isinstance(value, type):
        return repr(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return base64.b64encode(bytes(value)).decode()
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, uuid.UUID, os.PathLike)):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        # A set's order differs between processes, and equal payloads must give equal bytes.
        return sorted(value, key=encode)
    if isinstance(value, deque):
        return list(value)
    if hasattr(type(value), "tolist"):
        return value.tolist()
    # Iterating over an unknown object could use up a stream that its owner still has to read.
    return repr(value)


def _with_text_keys(value: object) -> object:
    """The encoder takes only scalars as keys, so this writes any other key as text."""
    if isinstance(value, dict):
        return {_text_key(key): _with_text_keys(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_text_keys(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    return _with_text_keys(_convert(value))


def _text_key(key: object) -> str:
    converted = _with_text_keys(key)
    return converted if isinstance(converted, str) else _ENCODER.encode(converted)


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=_convert)
