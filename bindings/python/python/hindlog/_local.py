"""A store on this machine, and what makes it safe to fork.

An SQLite connection must not cross a fork: the child would believe that it holds its parent's file locks. So a fork
waits for the calls in progress and closes every store, and each process then opens the database again for itself.
"""

import json
import logging
import os
import threading
import weakref

from . import _native
from ._json import Json, encode

# `logging` locks itself before a fork. Importing it first makes the hook below run earlier than that, so a call that the
# hook waits for can still log.
logger = logging.getLogger("hindlog")


class ForkGate:
    """Counts the calls into Rust that are in progress, and holds new ones back during a fork."""

    def __init__(self) -> None:
        self.stores: weakref.WeakSet[_native.Store] = weakref.WeakSet()
        self.reset()

    def reset(self) -> None:
        self._entry = threading.Lock()
        self._idle = threading.Condition()
        self._calls = 0

    def __enter__(self) -> None:
        with self._entry, self._idle:
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._idle:
            self._calls -= 1
            self._idle.notify()

    def shut(self) -> None:
        self._entry.acquire()
        with self._idle:
            self._idle.wait_for(lambda: self._calls == 0)
        for store in list(self.stores):
            store.close()

    def reopen(self) -> None:
        self._entry.release()


gate = ForkGate()
os.register_at_fork(before=gate.shut, after_in_parent=gate.reopen, after_in_child=gate.reset)


class LocalStore:
    may_resend = False

    def __init__(self, folder: str | None) -> None:
        with gate:
            self._store = _native.Store(folder)
            gate.stores.add(self._store)

    def send(self, operation: str, body: bytes) -> Json:
        with gate:
            reply: Json = json.loads(self._store.call(operation, body))
        return reply

    def ask(self, operation: str, request: Json) -> Json:
        return self.send(operation, encode(request))

    def close(self) -> None:
        with gate:
            self._store.close()


def verify_path(path: str | os.PathLike[str], request: Json) -> Json:
    # The path may be a store's folder, whose database is then open for the length of the call.
    with gate:
        report: Json = json.loads(_native.verify(path, encode(request)))
    return report
