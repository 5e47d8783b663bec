"""Seal what an agent or a gateway does into a checkpointed log, and read it back as a History."""

import os
from collections.abc import Sequence

from ._call import Call
from ._local import LocalStore, verify_path
from ._log import Log
from ._native import __version__
from ._replies import HaloReport, Record, VerifyReport
from .errors import Error, InvalidInput, Refused, Unavailable

__all__ = [
    "Call",
    "Error",
    "HaloReport",
    "InvalidInput",
    "Log",
    "Record",
    "Refused",
    "Unavailable",
    "VerifyReport",
    "__version__",
    "connect",
    "from_environment",
    "open",
    "verify",
]


def open(folder: str | os.PathLike[str] | None = None) -> Log:
    """Opens the store in `folder`, and makes one if there is none. The default folder is the command's."""
    return Log(LocalStore(None if folder is None else os.path.expanduser(folder)))


def connect(url: str, token: str, *, timeout: float = 10, ca_file: str | None = None, allow_http: bool = False) -> Log:
    """Uses a running `hindlog serve --api`. Nothing is sent before the first call.

    `timeout` is in seconds, for each attempt. `ca_file` holds the certificates to trust in place of the system's.
    An `http` address off loopback needs `allow_http`, because the token and the payloads then travel in clear.
    """
    from ._remote import Server  # Importing urllib3 takes longer than opening a store.

    return Log(Server(url, token, timeout, ca_file, allow_http))


def from_environment() -> Log:
    """Connects to `HINDLOG_URL` with `HINDLOG_TOKEN`, or else opens `HINDLOG_STORE`."""
    setting = os.environ.get
    if url := setting("HINDLOG_URL"):
        allow_http = setting("HINDLOG_ALLOW_HTTP") == "1"
        return connect(url, setting("HINDLOG_TOKEN", ""), ca_file=setting("HINDLOG_CA_FILE"), allow_http=allow_http)
    if folder := setting("HINDLOG_STORE"):
        return open(folder)
    raise InvalidInput("set HINDLOG_STORE to a folder, or HINDLOG_URL and HINDLOG_TOKEN to a server and its token")


def verify(path: str | os.PathLike[str], *, key: str | os.PathLike[str] | Sequence[str] = ()) -> VerifyReport:
    """Checks a file or a folder of evidence, with no store. `key` is each key that may sign, in hex or as a PEM file."""
    keys = [key] if isinstance(key, (str, os.PathLike)) else key
    return VerifyReport(verify_path(path, {"keys": keys}))
