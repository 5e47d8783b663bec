"""Follows LiteLLM's attempts, and describes each as a standard logging object, which Rust turns into an action.

LiteLLM makes such an object for a success, but for at most one failure of a request, however many attempts failed.
"""

import hashlib
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from litellm.litellm_core_utils.redact_messages import should_redact_message_logging
from litellm.utils import get_end_user_id_for_cost_tracking

from ._json import Json, encode

LATEST = "hindlog_attempt"
"""The member of a request's `model_call_details` that holds its latest attempt."""
PARALLEL = "hindlog_parallel"
"""The member that marks a request for several models at once, such as `a,b`."""
MOST_BYTES = 15 << 20
"""The longest object that is sent whole. hindlog reads no line over 16 MiB."""
# The whole object is some ten times as long, and holds the hashes of keys.
SEALED_MEMBERS = (
    *("id", "litellm_call_id", "trace_id", "session_id", "end_user", "startTime", "endTime"),
    *("call_type", "status", "cache_hit", "model", "model_id", "api_base", "messages", "response"),
)


@dataclass(repr=False)
class Attempt:
    """One call of one deployment."""

    call_type: str
    deployment: str | None
    model: str | None
    messages: object
    start: float = field(default_factory=time.time)
    is_open: bool = True

    @classmethod
    def of(cls, request: Mapping[str, Any], call_type: str) -> "Attempt":
        deployment = (request.get("model_info") or {}).get("id")
        messages = next((request[name] for name in ("messages", "input", "prompt") if name in request), None)
        return cls(call_type, deployment, request.get("model"), messages)

    def failure(self, details: Json, error: BaseException | None) -> Json:
        """Ends the attempt, and returns its logging object. `details` is the request's `model_call_details`."""
        # An error's text can quote the prompt or a key.
        cause = error and {"error": type(error).__name__, "status": getattr(error, "status_code", None)}
        return self._end(details, "failure", cause)

    def success(self, details: Json, response: object) -> Json:
        """Like `failure`, for an answer that LiteLLM does not report reliably. A stream's text is not known yet."""
        is_shown = hasattr(response, "model_dump") and not should_redact_message_logging(details)
        is_cached = getattr(response, "_hidden_params", {}).get("cache_hit")
        return self._end(details, "success", response if is_shown else None) | {"cache_hit": is_cached}

    def _end(self, details: Json, status: str, response: object) -> Json:
        self.is_open = False
        parameters = details.get("litellm_params") or {}
        return {
            "id": uuid.uuid4().hex,
            "litellm_call_id": details.get("litellm_call_id"),
            "trace_id": parameters.get("litellm_trace_id") or details.get("litellm_trace_id"),
            "session_id": parameters.get("litellm_session_id"),
            "end_user": get_end_user_id_for_cost_tracking(parameters) or details.get("user"),
            "startTime": self.start,
            "call_type": self.call_type,
            "status": status,
            "model": self.model,
            "model_id": self.deployment,
            "messages": None if should_redact_message_logging(details) else self.messages,
            "response": response,
        }


def reported(details: Json) -> Json:
    """Returns the members that are sealed of the logging object that LiteLLM made."""
    whole = details["standard_logging_object"]
    return {name: whole.get(name) for name in SEALED_MEMBERS}


def line(attempt: Json) -> bytes:
    """Encodes a logging object. If that is too long to be sealed, hashes stand for its payloads."""
    whole = encode(attempt)
    if len(whole) <= MOST_BYTES:
        return whole
    hashes = {name: {"sha256": hashlib.sha256(encode(attempt[name])).hexdigest()} for name in ("messages", "response")}
    return encode(attempt | hashes)
