"""The session and the agent that `Log.session` has set for the current thread or task."""

from contextvars import ContextVar
from typing import NamedTuple


class Scope(NamedTuple):
    session: str | None = None
    agent: str | None = None


OUTSIDE = Scope()
current = ContextVar("hindlog_scope", default=OUTSIDE)
