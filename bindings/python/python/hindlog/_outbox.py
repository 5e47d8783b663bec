"""Seals in the background, so that a slow or absent hindlog never delays the program that it records."""

import logging
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from .errors import InvalidInput

logger = logging.getLogger("hindlog")

MOST_WAITING_BYTES = 64 << 20
MOST_BATCH_BYTES = 1 << 20
MOST_BATCH_ITEMS = 1000
GATHER_SECONDS = 0.02
"""Items that arrive within this time share a commit."""
RETRY_SECONDS = 0.5
STALL_SECONDS = 5
"""How long a program that has ended waits for hindlog to take a batch."""
EXIT_POLL_SECONDS = 0.1
REMINDER_SECONDS = 10
"""The least time between two log lines about the same trouble."""


class Rejected(NamedTuple):
    """The items of a batch that were refused for good, and the reason for the first."""

    number: int = 0
    reason: str = ""


class Outbox:
    """A bounded queue of encoded items. `send` must be safe to repeat, because a batch that failed is sent again.

    The sending thread exists only while items wait. It is a daemon, because a server can hang. A second thread holds
    the program's exit for it, also in a `multiprocessing` worker, where `atexit` handlers do not run.
    """

    def __init__(self, noun: str, send: Callable[[list[bytes]], Rejected]) -> None:
        self._noun = noun
        self._send = send
        self._reset()
        _outboxes.add(self)

    def _reset(self) -> None:
        self.lost = 0
        """The number of items that this process has given up on."""
        self._changed = threading.Condition()
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._finished = 0
        self._is_sending = False
        self._is_stalled = False
        self._has_program_ended = False
        self._hurry = threading.Event()
        self._last_said: dict[str, float] = {}
        self._lost_said = 0

    @property
    def waiting(self) -> int:
        """The number of items that are not durable yet."""
        return len(self._waiting)

    def put(self, item: bytes) -> None:
        """Queues an item, or counts it as lost if the queue is full. This never waits for hindlog."""
        with self._changed:
            if self._waiting_bytes + len(item) > MOST_WAITING_BYTES:
                self.lose(1, "the queue is full")
                return
            self._waiting.append(item)
            self._waiting_bytes += len(item)
            if self._is_sending:
                return
            self._is_sending = True
        try:
            threading.Thread(target=self._drain, name="hindlog-outbox", daemon=True).start()
            if not self._has_program_ended:
                _ExitHold(target=self._hold_exit, name="hindlog-exit", daemon=False).start()
        except RuntimeError:
            # Python 3.12 starts no thread once the interpreter is shutting down.
            self._drain(retries=False)
            return
        # An exit handler must wait here, because Python no longer waits for new threads by then.
        if threading.current_thread() is threading.main_thread() and not threading.main_thread().is_alive():
            self.finish()

    def flush(self, timeout: float) -> bool:
        """Waits for the items that are queued now, and returns whether each was sealed or given up on in time."""
        with self._changed:
            goal = self._finished + len(self._waiting)
            self._hurry.set()
            return self._changed.wait_for(lambda: self._finished >= goal, timeout)

    def wait_unless_stalled(self) -> int:
        """Waits for the items that are queued now, as long as hindlog takes some. Returns how many are left."""
        with self._changed:
            goal = self._finished + len(self._waiting)
            self._hurry.set()
            while self._finished < goal and not self._is_stalled:
                self._is_stalled = not self._changed.wait(STALL_SECONDS)
            return max(goal - self._finished, 0)

    def finish(self) -> None:
        """Waits, for a process that is about to end, and logs the full count of what stays unsealed."""
        unsealed = self.wait_unless_stalled() + self.lost
        if unsealed > self._lost_said:
            self._say_lost(unsealed, "the program is ending")

    def _hold_exit(self) -> None:
        """Keeps the process alive until the items that were queued before the program ended are sealed."""
        with self._changed:
            while not _is_program_over():
                if not self._is_sending:
                    return
                self._changed.wait(EXIT_POLL_SECONDS)
        self._has_program_ended = True
        self.finish()

    def lose(self, number: int, reason: str) -> None:
        """Counts items that will never be sealed."""
        with self._changed:
            self.lost += number
            if self._is_due("lost"):
                self._say_lost(self.lost, reason)

    def _say_lost(self, total: int, reason: str) -> None:
        self._lost_said = total
        logger.error("hindlog has left %d %s unsealed in this process: %s", total, self._noun, reason)

    def _is_due(self, trouble: str) -> bool:
        now = time.monotonic()
        if now < self._last_said.get(trouble, -REMINDER_SECONDS) + REMINDER_SECONDS:
            return False
        self._last_said[trouble] = now
        return True

    def _drain(self, retries: bool = True) -> None:
        while True:
            if len(self._waiting) < MOST_BATCH_ITEMS:
                self._hurry.wait(GATHER_SECONDS)
            with self._changed:
                batch = self._next_batch()
                if len(batch) == len(self._waiting):
                    self._hurry.clear()
                if not batch:
                    self._is_sending = False
                    self._changed.notify_all()
                    if self.lost > self._lost_said:
                        self._say_lost(self.lost, "see the earlier lines")
                    return
            self._deliver(batch, retries)
            with self._changed:
                self._waiting_bytes -= sum(len(self._waiting.popleft()) for _ in batch)
                self._finished += len(batch)
                self._is_stalled = False
                self._changed.notify_all()

    def _next_batch(self) -> list[bytes]:
        batch: list[bytes] = []
        size = 0
        for item in self._waiting:
            size += len(item)
            if batch and (size > MOST_BATCH_BYTES or len(batch) == MOST_BATCH_ITEMS):
                break
            batch.append(item)
        return batch

    def _deliver(self, batch: list[bytes], retries: bool) -> None:
        """Sends the batch until it is answered, or only once."""
        while True:
            try:
                rejected = self._send(batch)
            except InvalidInput as error:
                rejected = Rejected(len(batch), str(error))
            except Exception as error:  # noqa: BLE001 - If this thread died, nothing would be sealed or counted again.
                if retries:
                    if self._is_due("waiting"):
                        logger.warning("hindlog cannot seal now (waiting %s: %d): %s", self._noun, self.waiting, error)
                    time.sleep(RETRY_SECONDS)
                    continue
                rejected = Rejected(len(batch), str(error))
            if rejected.number:
                self.lose(*rejected)
            return


class _ExitHold(threading.Thread):
    """A thread that Python waits for on an outbox's behalf."""


def _is_program_over() -> bool:
    return all(
        thread.daemon or isinstance(thread, _ExitHold) or not thread.is_alive() for thread in threading.enumerate()
    )


_outboxes: weakref.WeakSet[Outbox] = weakref.WeakSet()


def _leave_items_to_parent() -> None:
    for outbox in _outboxes:
        outbox._reset()


os.register_at_fork(after_in_child=_leave_items_to_parent)
