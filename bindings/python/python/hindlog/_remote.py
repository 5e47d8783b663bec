"""A running `hindlog serve --api`."""

import json
import os
import re
from urllib.parse import quote, urlencode

import urllib3

from . import _native
from ._json import Json, encode, plain
from .errors import Error, InvalidInput, Refused, Unavailable

# A name in braces is the member of the request that goes into the path.
ROUTES = {
    "route": ("GET", "/v1/route"),
    "blocks": ("GET", "/v1/blocks"),
    "block": ("POST", "/v1/blocks"),
    "unblock": ("DELETE", "/v1/blocks/{peer}"),
    "pool": ("PUT", "/v1/pools/{name}"),
    "counts": ("GET", "/v1/counts"),
    "list": ("GET", "/v1/records"),
    "show": ("GET", "/v1/records/{id}"),
    "why": ("GET", "/v1/why/{peer}"),
    "status": ("GET", "/v1/status"),
    "halo": ("GET", "/v1/halo/report"),
}
# Whatever is sealed has an idempotency key, so any request can be sent again.
RETRIES = urllib3.Retry(
    total=2,
    redirect=False,
    allowed_methods=None,
    status_forcelist=[429, 503],
    backoff_factor=0.1,
    raise_on_status=False,
)
KEPT_CONNECTIONS = 16


class Server:
    may_resend = True

    def __init__(self, url: str, token: str, timeout: float, ca_file: str | None, allow_http: bool) -> None:
        if not _native.is_private_route(url) and not allow_http:
            raise InvalidInput(
                f"{url} would get the token and the payloads in clear; use https, or allow_http=True "
                "(HINDLOG_ALLOW_HTTP=1) on a network that encrypts them"
            )
        # An HTTP library quotes a header that it refuses, which would put the token in a log.
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise InvalidInput("the token is missing or malformed; make one with `hindlog token create`")
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        self._timeout = timeout
        self._ca_file = ca_file or None
        self._pools: dict[int, urllib3.PoolManager] = {}

    def send(self, operation: str, body: bytes) -> Json:
        return self._exchange("POST", f"/v1/{operation}", body)

    def ask(self, operation: str, request: Json) -> Json:
        if operation not in ROUTES:
            raise Refused(f"`{operation}` needs the store itself; use hindlog.open on the server's machine")
        method, template = ROUTES[operation]
        members = plain(request)
        path = re.sub(r"{(\w+)}", lambda name: quote(str(members.pop(name[1])), safe=""), template)
        if method in ("POST", "PUT"):
            return self._exchange(method, path, encode(members))
        members["label"] = [
            f"{key}={'' if value is None else value}" for key, value in members.pop("labels", {}).items()
        ]
        pairs = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in members.items()}
        return self._exchange(method, f"{path}?{urlencode(pairs, doseq=True)}", None)

    def close(self) -> None:
        self._pools.pop(os.getpid(), None)

    def _pool(self) -> urllib3.PoolManager:
        """Returns this process's connections. A forked child must not share its parent's sockets."""
        pool = self._pools.get(os.getpid())
        if pool is None:
            pool = urllib3.PoolManager(maxsize=KEPT_CONNECTIONS, timeout=self._timeout, ca_certs=self._ca_file)
            self._pools = {os.getpid(): pool}
        return pool

    def _exchange(self, method: str, path: str, body: bytes | None) -> Json:
        try:
            response = self._pool().request(
                method, self._url + path, body=body, headers=self._headers, retries=RETRIES, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise Unavailable(f"{self._url}: {getattr(error, 'reason', error)}") from None
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise Unavailable(f"{self._url} answered {response.status}, and not as hindlog's API does")
        if response.status >= 300:
            # The route for traces words its errors as OTLP does.
            message = reply.get("error") or reply.get("message") or f"{self._url} answered {response.status}: {reply}"
            raise _exception_for(response.status)(message)
        return reply


def _exception_for(status: int) -> type[Error]:
    if status in (400, 404, 413, 414, 422):
        return InvalidInput
    if status in (401, 403, 409, 410):
        return Refused
    return Unavailable
