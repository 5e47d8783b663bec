"""The context manager that `Log.call` returns."""

import logging
from collections.abc import Callable
from typing import Any, final

from ._json import or_its_class
from ._replies import Record
from .errors import Error

logger = logging.getLogger("hindlog")

ABSENT: Any = object()
"""Stands for a payload that was not given, because None is a payload like any other."""


@final
class Call:
    """One call in progress. Use it in `with` or `async with`, and set `output` inside the block."""

    def __init__(self, seal: Callable[["Call", bool], None]) -> None:
        self._seal = seal
        self.output: Any = ABSENT
        self.record: Record | None = None
        """The call's record, once the block has ended."""
        self.act: str | None = None
        """The id of the call's `act` event, once a block inside a session has ended."""
        self.outcome: str | None = None
        """The id of its `outcome` event."""

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self._seal(self, False)
            return
        self.output = {"error": type(error).__name__, "message": or_its_class(str, error)}
        try:
            self._seal(self, True)
        except Error as failure:
            # The caller's handlers are written for the call's own exception, so that is the one to raise.
            logger.error("a failed call was not sealed: %s", failure)

    async def __aenter__(self) -> "Call":
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        import asyncio  # A program without an event loop need not pay for this import.

        await asyncio.shield(asyncio.to_thread(self.__exit__, kind, error, traceback))
