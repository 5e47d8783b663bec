"""Keeps a gateway's copy of the blocks current, and declares its pools. No request ever waits for either."""

import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import datetime

from ._log import Log
from ._native import fold_name
from .errors import InvalidInput

logger = logging.getLogger("hindlog")

POLL_SECONDS = 0.25
START_SECONDS = 2
"""How long a gateway's start waits for the first list of blocks."""


class Routing:
    """Each job has its own thread, because declaring a pool can wait for the store's write lock."""

    def __init__(self, log: Log, pools: Callable[[], dict[str, list[str]]]) -> None:
        self._log = log
        self._pools = pools
        self._declared: dict[str, list[str]] = {}
        self._block_ends: dict[str, float] = {}
        self._start().wait(START_SECONDS)
        os.register_at_fork(after_in_child=self._start)

    def is_blocked(self, peer: str) -> bool:
        """Answers from the last list that was read. A block with an end lapses even while hindlog is down."""
        return bool(self._block_ends) and time.time() < self._block_ends.get(fold_name(peer), 0)

    def _start(self) -> threading.Event:
        """Returns an event that is set once the blocks have been asked for."""
        _repeat(self._declare_pools, "declare its pools")
        return _repeat(self._read_blocks, "read the blocks, and keeps the last known ones")

    def _read_blocks(self) -> None:
        self._block_ends = {fold_name(peer): _end(block["until"]) for peer, block in self._log.blocks().items()}

    def _declare_pools(self) -> None:
        for name, peers in self._pools().items():
            if self._declared.get(name) == peers:
                continue
            try:
                self._log.set_pool(name, peers)
            except InvalidInput as error:
                logger.warning("hindlog refused the model group %r as a pool: %s", name, error)
            self._declared[name] = peers


def _end(until: str | None) -> float:
    return float("inf") if until is None else datetime.fromisoformat(until.replace("Z", "+00:00")).timestamp()


def _repeat(job: Callable[[], None], purpose: str) -> threading.Event:
    """Runs `job` for ever in a thread, and logs when it starts and stops failing. The event is set after each run."""
    has_run = threading.Event()

    def loop() -> None:
        is_failing = False
        while True:
            try:
                job()
            except Exception as error:  # noqa: BLE001 - If this thread died, no new block would ever take effect.
                if not is_failing:
                    logger.warning("the gateway cannot %s: %s", purpose, error)
                is_failing = True
            else:
                if is_failing:
                    logger.warning("the gateway reaches hindlog again")
                is_failing = False
            has_run.set()
            time.sleep(POLL_SECONDS)

    threading.Thread(target=loop, name="hindlog-routing", daemon=True).start()
    return has_run
