"""`Log`, which turns keyword arguments into the requests that the command and the HTTP API also take."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, final

from . import _scope
from ._backend import Backend
from ._call import ABSENT, Call
from ._json import Json, encode, given, plain
from ._replies import HaloReport, Record, VerifyReport
from .errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

    from ._frameworks import Framework
    from ._spans import SpanSealer

logger = logging.getLogger("hindlog")

Kind = Literal["observe", "remember", "recall", "act", "outcome", "revise"]
Ruling = Literal["corroborated", "contradicted", "inconclusive", "not_comparable", "pass", "fail"]
Status = Literal["ok", "failed", "denied"]
Trigger = Literal["request", "self"]


@final
class Log:
    """A store or a server. Get one from `hindlog.open` or `hindlog.connect`, and share it between threads and forks.

    A method that seals returns once the record is durable, and releases the GIL while it waits.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def record(
        self,
        action: str,
        *,
        input: object = ABSENT,
        output: object = ABSENT,
        peer: str | None = None,
        model: str | None = None,
        status: Status | None = None,
        labels: Mapping[str, object] | None = None,
        agent: str | None = None,
        session: str | None = None,
        keep: bool = False,
        once: str | None = None,
        correlation: str | None = None,
        cites: str | None = None,
    ) -> Record:
        """Seals one action. The record commits to `input` and `output`, and the store holds them only with `keep`."""
        line = given(action=action, peer=peer, model=model, status=status, labels=labels, keep=keep)
        line |= given(agent=agent, session=session, once=once, correlation=correlation, cites=cites)
        line |= {name: payload for name, payload in [("input", input), ("output", output)] if payload is not ABSENT}
        (sealed,) = self._seal("records", [self._completed(line)])
        return Record(sealed["id"], sealed["seq"], sealed.get("repeated", False), sealed.get("key_reused", False))

    def call(
        self,
        action: str,
        *,
        input: object = ABSENT,
        peer: str | None = None,
        model: str | None = None,
        labels: Mapping[str, object] | None = None,
        keep: bool = False,
        uses: Iterable[str] = (),
        trigger: Trigger = "request",
    ) -> Call:
        """Seals the call that a `with` block makes. An exception is sealed as a failure, and raised again.

        Inside `session`, the call is also logged as an act that draws on `uses`, and as that act's outcome.
        """
        # The call may change its own arguments, as an agent does when it appends to its messages.
        input = input if input is ABSENT else plain(input)
        act = {"id": "act", "kind": "act", "summary": f"{action} was called", "form": "execution"}
        act_links = {"uses": _names(uses), "trigger": trigger}

        def seal(call: Call, failed: bool) -> None:
            status: Status = "failed" if failed else "ok"
            call.record = self.record(
                action, input=input, output=call.output, peer=peer, model=model, status=status, labels=labels, keep=keep
            )
            if _scope.current.get() == _scope.OUTSIDE:
                return
            outcome = {"kind": "outcome", "summary": f"{action} {'failed' if failed else 'returned'}", "about": "act"}
            events = [self._completed({**event, "cites": [call.record.id]}) for event in (act | act_links, outcome)]
            call.act, call.outcome = (logged["id"] for logged in self._seal("events", events))

        return Call(seal)

    @contextmanager
    def session(self, session: str, *, agent: str | None = None) -> Iterator[None]:
        """Names the session and the agent of whatever this thread or task seals inside the block, spans included."""
        outer = _scope.current.set(_scope.Scope(session, agent or _scope.current.get().agent))
        try:
            yield
        finally:
            _scope.current.reset(outer)

    def event(
        self, kind: Kind, summary: str, *, uses: Iterable[str] = (), key: str | None = None, **members: object
    ) -> str:
        """Logs one HALO event, and returns its id. `uses` takes the ids of events and the keys of memories.

        `members` are the others that `hindlog halo log` takes, such as `trigger`, `about` and `session`.
        """
        event = given(kind=kind, summary=summary, uses=_names(uses), key=key, **members)
        (logged,) = self._seal("events", [self._completed(event)])
        return str(logged["id"])

    def verdict(
        self,
        record: Record | str | None,
        ruling: Ruling,
        *,
        note: str | None = None,
        request: str | None = None,
        peer: str | None = None,
        model: str | None = None,
        grader: str | None = None,
    ) -> Json:
        """Rules on a record, or with None on the one whose label `request` is given. Then the rule runs."""
        judgment = given(record=record and str(record), request=request, peer=peer, model=model)
        return self._seal("verdicts", [judgment | given(ruling=ruling, note=note, grader=grader)])[0]

    def route(self, peers: Iterable[str]) -> list[str]:
        """Returns those of `peers` that are not blocked, in the order given."""
        candidates = _names(peers)
        return list(self._backend.ask("route", {"peer": candidates})["peers"]) if candidates else []

    def blocks(self) -> dict[str, Json]:
        """Returns the blocks in force, by peer."""
        return dict(self._backend.ask("blocks", {})["blocks"])

    def block(self, peer: str, *, duration: str | None = None, reason: str | None = None) -> Json:
        """Blocks a peer by hand, until it is unblocked or for a `duration` such as `30m`."""
        return self._backend.ask("block", given(peer=peer, reason=reason, **{"for": duration}))

    def unblock(self, peer: str, *, reason: str | None = None) -> Json:
        """Undoes a block, whoever made it."""
        return self._backend.ask("unblock", given(peer=peer, reason=reason))

    def set_pool(self, name: str, peers: Iterable[str]) -> Json:
        """Declares peers that stand in for each other. The rule never blocks the last open one."""
        return self._backend.ask("pool", {"name": name, "peers": _names(peers)})

    def why(self, peer: str, *, at: str | datetime | None = None) -> Json:
        """Explains a peer's blocks down to their verdicts, or says why it was not blocked."""
        return self._backend.ask("why", given(peer=peer, at=at))

    def counts(
        self, peer: str | None = None, *, since: str | datetime | None = None, until: str | datetime | None = None
    ) -> Json:
        """Counts the verdicts on one peer, or on each."""
        return self._backend.ask("counts", given(peer=peer, since=since, until=until))

    def records(self, *, limit: int = 100, before: int | None = None, **selection: object) -> list[Json]:
        """Lists the last records before a position, oldest first.

        `selection` takes `type`, `peer`, `action`, `model`, `status`, `agent`, `session`, `labels`, `since` and `until`.
        """
        return list(self._backend.ask("list", given(limit=limit, before=before, **selection))["records"])

    def show(self, record: Record | str) -> Json:
        """Returns one record, with the private values that the store holds for it."""
        return self._backend.ask("show", {"id": str(record)})

    def status(self) -> Json:
        """Returns the store's size, key and health."""
        return self._backend.ask("status", {})

    def halo(
        self,
        agent: str | None = None,
        *,
        session: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        context: bool | None = None,
    ) -> HaloReport:
        """Reports how far an agent's loop closes, after it has waited for this process's spans to be sealed."""
        self.flush()
        agent = agent or _scope.current.get().agent
        request = given(agent=agent, session=session, since=since, until=until, context=context)
        return HaloReport(self._backend.ask("halo", request))

    def verify(self) -> VerifyReport:
        """Checks the whole store. A server does not offer this."""
        return VerifyReport(self._backend.ask("verify", {}))

    def share(
        self,
        file: str | os.PathLike[str],
        records: Iterable[Record | str] = (),
        *,
        reveal: Iterable[Literal["input", "output", "peer"]] = (),
        payloads: Iterable[Mapping[str, object]] = (),
        **selection: object,
    ) -> Json:
        """Writes a new file that proves the given or selected records. A server does not offer this.

        The file is an Evidence Bundle, inside a page that checks it if the name ends in `.html`. `payloads` supplies
        any that were not kept, each with `record` or `request`, and `input` or `output`.
        """
        request = given(file=os.fspath(file), ids=_names(records), reveal=_names(reveal), payloads=list(payloads))
        return self._backend.ask("share", request | {"selection": selection})

    def instrument(self, *frameworks: Framework, agent: str | None = None) -> Log:
        """Seals the model calls and tool calls of these frameworks, in the background, and returns this log.

        With no framework, it seals those that reach OpenTelemetry's global tracer provider. `agent` names the agent
        wherever `session` does not.
        """
        from ._frameworks import instrument

        self.span_processor.agent = agent or self.span_processor.agent
        instrument(self.span_processor, frameworks)
        return self

    @cached_property
    def span_processor(self) -> SpanSealer:
        """The OpenTelemetry span processor that seals into this log, for a tracer provider of your own."""
        from ._spans import SpanSealer

        return SpanSealer(self._backend)

    def watch_store(self, store: BaseStore) -> BaseStore:
        """Wraps a LangGraph store, so that each write is logged as a `remember` and each read as a `recall`."""
        from ._langgraph import WatchedStore

        return WatchedStore(store, self.span_processor)

    def flush(self, timeout: float = 30) -> bool:
        """Waits until the spans that have ended are durable. Returns False if that takes more than `timeout` seconds."""
        return "span_processor" not in vars(self) or self.span_processor.force_flush(int(timeout * 1000))

    def close(self) -> None:
        """Flushes, and closes the connections. A later call opens them again."""
        self.flush()
        self._backend.close()

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _completed(self, item: Json) -> Json:
        """Adds the current session and agent to a record or an event, and an idempotency key if it needs one."""
        session, agent = _scope.current.get()
        once = uuid.uuid4().hex if self._backend.may_resend else None
        return given(session=session, agent=agent, once=once) | item

    def _seal(self, operation: str, items: list[Json]) -> list[Json]:
        reply = self._backend.send(operation, b"\n".join(map(encode, items)))
        results: list[Json] = reply["results"]
        for result in results:
            if "error" in result:
                raise (Unavailable if result.get("retry") else InvalidInput)(result["error"])
        for source in (reply, *results):
            for warning in source.get("warnings", ()):
                logger.warning("%s", warning)
        return results


def _names(names: Iterable[Any]) -> list[str]:
    """A string is iterable too, and is meant as one name."""
    return [str(names)] if isinstance(names, (str, Record)) else [str(name) for name in names]
