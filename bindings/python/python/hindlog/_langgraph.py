"""A LangGraph store that reports each write as a `remember` and each read as a `recall`.

Each becomes a span that only hindlog's own processor sees. It so joins the trace, the agent and the session of the run
by the same rules as the run's other spans, and is sealed in order with them.
"""

import json
import secrets
import time
from collections.abc import Iterable
from typing import Any

from langgraph.config import get_config
from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchOp
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan

from ._json import Json, encode, given, or_its_class
from ._spans import SpanSealer
from .errors import InvalidInput


class WatchedStore(BaseStore):
    """Every method of a `BaseStore` goes through `batch` or `abatch`, so only those are wrapped."""

    def __init__(self, store: BaseStore, sealer: SpanSealer) -> None:
        self._store = store
        self._sealer = sealer
        self.supports_ttl = store.supports_ttl
        self.ttl_config = store.ttl_config

    def __getattr__(self, name: str) -> Any:
        """Passes on what only the wrapped store has, such as `setup`."""
        return getattr(object.__getattribute__(self, "_store"), name)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        return self._report(ops, self._store.batch(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        return self._report(ops, await self._store.abatch(ops))

    def _report(self, ops: list[Op], results: list[Result]) -> list[Result]:
        for op, result in zip(ops, results):
            # A `PutOp` without a value deletes.
            if isinstance(op, PutOp) and op.value is not None:
                self._seal("remember", "store.put", _key(op), op.value)
            elif isinstance(op, (GetOp, SearchOp)):
                name = "store.get" if isinstance(op, GetOp) else "store.search"
                found = [item for item in (result if isinstance(result, list) else [result]) if isinstance(item, Item)]
                for item in found:
                    self._seal("recall", name, _key(item), item.value)
                if not found:
                    # With a key, this would link to a memory that has been deleted or has expired.
                    self._seal("recall", name, None, None)
        return results

    def _seal(self, step: str, name: str, key: str | None, value: object) -> None:
        try:
            payload = encode(value).decode()
        except InvalidInput:
            payload = json.dumps(or_its_class(repr, value))
        run = _current_span()
        trace_id = run.get_span_context().trace_id or secrets.randbits(128)
        context = trace.SpanContext(trace_id, secrets.randbits(64), is_remote=False)
        now = time.time_ns()
        metadata = _run_metadata()
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "hindlog.memory.step": step,
            "hindlog.memory.key": key,
            "gen_ai.tool.call.arguments" if step == "remember" else "gen_ai.tool.call.result": payload,
            "gen_ai.agent.name": metadata.get("lc_agent_name"),
            "session.id": metadata.get("session_id") or metadata.get("conversation_id") or metadata.get("thread_id"),
            "gen_ai.tool.call.id": metadata.get("lc_tool_call_id"),
        }
        if step == "recall":
            # One tool call can recall many memories, so each recall has an id of its own for later calls to link to.
            recall_id = attributes["gen_ai.tool.call.id"] = f"recall-{context.span_id:016x}"
            if key is not None:
                self._sealer.recalls.add(trace_id, recall_id, now, json.loads(payload), metadata.get("lc_tool_call_id"))
        resource = run.resource if isinstance(run, ReadableSpan) else Resource.create()
        attributes = given(**attributes) | self._sealer.scope_attributes()
        self._sealer.on_end(ReadableSpan(name, context, run.get_span_context(), resource, attributes, start_time=now))


def _key(memory: PutOp | Item) -> str:
    return json.dumps([*memory.namespace, memory.key], default=str)


def _current_span() -> trace.Span:
    """OpenInference does not make its spans current in OpenTelemetry's context, so it is asked first."""
    try:
        from openinference.instrumentation.langchain import get_current_span
    except ImportError:
        return trace.get_current_span()
    return get_current_span() or trace.get_current_span()


def _run_metadata() -> Json:
    try:
        return dict(get_config().get("metadata") or {})
    except RuntimeError:
        # The store is being used outside a graph's run.
        return {}
