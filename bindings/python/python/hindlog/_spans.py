"""The OpenTelemetry span processor. Which spans are calls, and what they show, is decided in Rust."""

import multiprocessing

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from . import _otlp, _scope
from ._backend import Backend
from ._json import Json, given
from ._outbox import Outbox, Rejected
from ._recalls import Recalls


class SpanSealer(SpanProcessor):
    """Seals each model call and tool call in the background. `Log.span_processor` is one of these."""

    def __init__(self, backend: Backend) -> None:
        self.agent: str | None = None
        self.recalls = Recalls()
        self._backend = backend
        self._outbox = Outbox("spans", self._send)

    @property
    def lost(self) -> int:
        """The number of spans that this process has given up on."""
        return self._outbox.lost

    def scope_attributes(self) -> Json:
        """The attributes that name the current session and agent, where the program has named them."""
        session, agent = _scope.current.get()
        return given(**{"hindlog.session": session, "hindlog.agent": agent or self.agent})

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if attributes := self.scope_attributes():
            span.set_attributes(attributes)

    def on_end(self, span: ReadableSpan) -> None:
        context = span.context
        if context is None:
            return
        try:
            attributes = span.attributes or {}
            if used := self.recalls.given_to(context.trace_id, span.start_time or 0, attributes):
                attributes = {**attributes, "hindlog.uses": used}
            if span.parent is None:
                self.recalls.forget(context.trace_id)
            self._outbox.put(_otlp.resource_spans(span, context, attributes))
            # A `multiprocessing.Pool` kills its workers as soon as it has their results, so a run there waits.
            if span.parent is None and multiprocessing.current_process().daemon:
                self._outbox.wait_unless_stalled()
        except Exception as error:  # noqa: BLE001 - The SDK would raise it in the agent's own code.
            self._outbox.lose(1, repr(error))

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._outbox.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self._outbox.finish()

    def _send(self, batch: list[bytes]) -> Rejected:
        partial = self._backend.send("traces", _otlp.request(batch)).get("partialSuccess") or {}
        return Rejected(int(partial.get("rejectedSpans", 0)), partial.get("errorMessage", ""))
