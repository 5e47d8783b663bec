"""The replies that have a class. Any other reply is the dictionary that the command prints with `--json`."""

from dataclasses import dataclass

from ._json import Json


@dataclass(frozen=True)
class Record:
    """A record that is durable."""

    id: str
    seq: int
    """The record's position in the log, from 1."""
    repeated: bool = False
    """Whether the log already held the record under its `once` key, so that nothing was sealed."""
    key_reused: bool = False
    """Whether the `once` key had been used for other content."""

    def __str__(self) -> str:
        return self.id


@dataclass(frozen=True)
class VerifyReport:
    """The result of a check. It is true only if every check passed under a trusted key."""

    details: Json

    @property
    def ok(self) -> bool:
        """Whether no check failed. That is also so for evidence that anyone could have signed."""
        return bool(self.details["ok"])

    @property
    def complete(self) -> bool:
        """Whether a trusted key signed, and nothing was left unchecked."""
        return bool(self.details["complete"])

    def __bool__(self) -> bool:
        return self.ok and self.complete


@dataclass(frozen=True)
class HaloReport:
    """How far an agent's loop closes."""

    details: Json

    @property
    def level(self) -> int | None:
        """The level that the agent's events support, from 0 to 5, or None if it has no events."""
        level: int | None = self.details["level"]
        return level

    @property
    def next_step(self) -> str | None:
        """Which event or link the next level lacks, with the call that would log it. None at L5 or with no events."""
        step = self.details["next_step"]
        if step is None:
            return None
        members = dict(step["event"])
        arguments = [repr(members.pop("kind")), repr(members.pop("summary"))]
        arguments += [f"{name}={value!r}" for name, value in members.items()]
        return f"For L{step['level']}: {step['advice']}\n    log.event({', '.join(arguments)})"
