"""What a `Log` needs from a store or a server."""

from typing import Protocol

from ._json import Json


class Backend(Protocol):
    may_resend: bool
    """Whether a request can arrive twice, so that what it seals needs an idempotency key."""

    def send(self, operation: str, body: bytes) -> Json:
        """Seals the `records`, `events`, `verdicts` or `traces` in `body`, and returns once they are durable."""

    def ask(self, operation: str, request: Json) -> Json:
        """Runs any other operation."""

    def close(self) -> None:
        """Closes the connections. A later call opens them again."""
